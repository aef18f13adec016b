"""A copy of the source tree in which to plant faults, and the judges of each."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOT_COPIED = ("build", "results")
NO_VERDICT = "the check stopped: "
VIEWER = "viewer"  # in the place of a case's name
QUICK = ("--quick",)


class DoesNotCompile(Exception):
    pass


def case_flags(names: Sequence[str]) -> list[str]:
    return [word for name in names for word in ("--case", name)]


@dataclass(frozen=True)
class Tree:
    root: Path
    environment: Mapping[str, str]

    @staticmethod
    def at(folder: Path, **environment: str) -> "Tree":
        """The copy in this folder. One that exists is kept, so its sources stay as they were."""
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.copytree(ROOT, partial, dirs_exist_ok=True, ignore=lambda parent, names: [
                name for name in names
                if Path(parent) == ROOT and (name in NOT_COPIED or name.startswith("."))])
            partial.rename(folder)
        if shutil.which("ld.lld"):  # each mutant is linked several times
            environment.setdefault("LDFLAGS", "-fuse-ld=lld -Wl,--threads=1")
        tree = Tree(folder, environment)
        tree.restore()
        return tree

    def run(self, *command: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.root, stdin=subprocess.DEVNULL, check=False,
                              env={**os.environ, **self.environment, **environment},
                              capture_output=True, encoding="utf-8", errors="replace")

    def make(self, *targets: str) -> None:
        """They are all of one variant."""
        done = self.run("make", "-s", f"-j{len(os.sched_getaffinity(0))}",
                        f"VARIANT={Path(targets[0]).parts[1]}", *targets)
        if done.returncode:
            raise DoesNotCompile(done.stderr)

    def read(self, file: str) -> str:
        return (self.root / file).read_text(encoding="utf-8")

    @contextmanager
    def changed(self, file: str, text: str, function: str = "") -> Iterator[None]:
        """If only one function changes, only the objects that hold its code are compiled again."""
        source = self.root / file
        times = source.stat()
        for path in [*self._objects_of(file, function), source]:
            saved = self._saved / path.relative_to(self.root)
            saved.parent.mkdir(parents=True, exist_ok=True)
            path.rename(saved)
            path.touch()
            os.utime(path, (1, 1))  # make would not miss an object, but it replaces an old one
        source.write_text(text, encoding="utf-8")
        os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
        try:
            yield
        finally:
            self.restore()

    def restore(self) -> None:
        """Undoes a change, even one that an interrupted run has left."""
        for saved in [path for path in self._saved.rglob("*") if path.is_file()]:
            path = saved.replace(self.root / saved.relative_to(self._saved))
            if path.suffix == ".o":
                path.touch()
        shutil.rmtree(self._saved, ignore_errors=True)

    @property
    def _saved(self) -> Path:
        return self.root / "unchanged"

    def _objects_of(self, file: str, function: str) -> list[Path]:
        """The debugging information names each function that an object holds, inline or not."""
        built = [rules.with_suffix(".o") for rules in (self.root / "build").rglob("*.d")
                 if file.encode() in rules.read_bytes()]
        return [path for path in built if path.exists()
                and (file.endswith(".c") or function.encode() in path.read_bytes())]

    def first_failure(self, collector: str, flags: Sequence[str] = QUICK) -> str | None:
        done = self.run("./gclab", "check", collector, "--fail-fast", "--no-shrink", "--json",
                        "--seed", "1", *flags)
        if "the build failed" in done.stderr:
            raise DoesNotCompile(done.stderr)
        if not done.stdout:  # as when the collector cannot even describe itself
            return NO_VERDICT + done.stderr.strip().rpartition("\n")[2]
        result = json.loads(done.stdout)
        if result["viewer"] and result["viewer"]["status"] == "failed":
            return f"{VIEWER} failed: {result['viewer']['complaints'][0]}"
        return next((f"{case['name']} {case['status']}: {case['message']}"
                     for stage in result["stages"] for case in stage["cases"]
                     if case["status"] not in ("passed", "skipped")), None)

    def require_sound(self, collector: str, flags: Sequence[str] = QUICK) -> None:
        """This also builds all that the check needs, which must be done before any change."""
        self.require_once(" ".join([collector, *flags]),
                          lambda: self.first_failure(collector, flags))

    def require_once(self, name: str, judge: Callable[[], str | None]) -> None:
        proof = self.root / "sound" / name.replace("/", "_")
        if proof.exists():
            return
        if failure := judge():
            sys.exit(f"{name} fails with no fault applied: {failure}")
        proof.parent.mkdir(exist_ok=True)
        proof.touch()


@contextmanager
def copied_tree(folder: Path | None = None, **environment: str) -> Iterator[Tree]:
    """Without a folder, the copy is temporary."""
    with tempfile.TemporaryDirectory(prefix="gclab-mutants-") as scratch:
        yield Tree.at(folder or Path(scratch, "tree"), **environment)
