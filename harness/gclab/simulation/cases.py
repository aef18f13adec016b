"""The simulated stages, and the searches that each of their cases makes."""

import argparse
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gclab import paths
from gclab.check.plan import Case, Plan, Stage
from gclab.errors import UsageError
from gclab.running.arguments import bounded

SUFFIX = ".schedule"
FOLDER = paths.WORKLOADS / "schedules"
SCHEDULES_A_PROCESS = 250
QUICK_SCHEDULES, FULL_SCHEDULES = 240, 3000
QUICK_SAMPLE, FULL_SAMPLE = 12, 10000  # of each small program's schedules, in place of all of them


@dataclass(frozen=True)
class SimulatedCase(Case):
    kind: str = ""  # random, races, faults, costs, pauses, or sample for a user's file


@dataclass(frozen=True)
class Search:
    """One process of bin/simulate."""

    words: Sequence[str]
    seed: int
    threads: str
    options: str


@dataclass(frozen=True)
class Depth:
    """How far to search. None leaves it to `quick`."""

    quick: bool
    schedules: int | None
    preemptions: int | None
    flags: Sequence[str] = ()  # all on the command line that shapes a search, except its seed

    @property
    def is_chosen(self) -> bool:
        return self.schedules is not None or self.preemptions is not None


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--schedules", type=bounded(int, 1, 10**9), metavar="N",
        help="instead of the suite, search for races in N schedules of random programs, or of "
             "the given files")
    add("--preemptions", type=bounded(int, 0, 4), metavar="N",
        help="instead of the suite, search for races in every schedule with at most N "
             "preemptions, of the built-in small programs or of the given files")
    add("--gdb", action="store_true", help=f"replay a {SUFFIX} file under gdb")


def is_schedule(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def depth_of(args: argparse.Namespace) -> Depth:
    flags = ["--quick"] * args.quick + [word for each in args.gc for word in ("--gc", each)]
    for name in ("schedules", "preemptions", "threads"):
        if vars(args)[name] not in (None, "mixed"):
            flags += [f"--{name}", str(vars(args)[name])]
    depth = Depth(args.quick, args.schedules, args.preemptions, flags)
    files = [is_schedule(path) for path in args.scenarios]
    if (depth.is_chosen or any(files)) and (args.variant != "release" or args.soak):
        raise UsageError("schedules run in a build of their own, without --variant or --soak")
    if (depth.is_chosen or any(files)) and not all(files):
        raise UsageError(f"a scenario's threads take turns, so give only {SUFFIX} files here")
    if args.gdb and (files != [True] or depth.is_chosen):
        raise UsageError(f"--gdb replays one {SUFFIX} file")
    return depth


def stages(depth: Depth, files: Sequence[Path] = ()) -> list[Stage]:
    """With --schedules or --preemptions, only the stage that those ask for."""
    random = [SimulatedCase("random-schedules", "random programs under PCT", kind="random")]
    small = _cases_in("races")
    if files:
        random, small = ([SimulatedCase(str(path), summary, file=path, kind=kind) for path in files]
                         for kind, summary in (("sample", "under PCT"), ("races", "exhaustively")))
    if depth.is_chosen:
        random, small = random * bool(depth.schedules), small * (depth.preemptions is not None)
    races = Stage("schedules", "threads that switch at any step", [*small, *random])
    return [races] if depth.is_chosen else [
        races, Stage("faults", "the system refuses, and nothing leaks", _cases_in("faults")),
        Stage("costs", "work and memory, counted", _cases_in("costs")),
        Stage("pauses", "every wait is logged, and all work", _cases_in("pauses"))]


def _cases_in(kind: str) -> list[SimulatedCase]:
    """A file's second line is a comment that says what it asks."""
    return [SimulatedCase(path.stem, path.read_text(encoding="utf-8").split("\n")[1].lstrip("# "),
                          advanced=kind == "pauses", file=path, kind=kind)
            for path in sorted((FOLDER / kind).glob(f"*{SUFFIX}"))]


def _own_thread_model(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return re.findall(r"^\s*options\b[^#\n]*\bthreads=(\w+)", text, re.MULTILINE | re.I)[-1:]


def searches_of(case: SimulatedCase, plan: Plan, depth: Depth) -> Iterator[Search]:
    """Successive searches take the thread models in turn, and the collector's other options."""
    first = plan.seed + zlib.crc32(case.name.encode()) % 1000
    models, option_sets = plan.thread_models, ["", *plan.option_sets]
    if case.file and len(models) > 1:
        models = _own_thread_model(case.file) or models

    def search(number: int, *words: object, model: str = "") -> Search:
        options = option_sets[number // len(models) % len(option_sets)]
        return Search([str(word) for word in words], plan.seed,
                      model or models[(first + number) % len(models)],
                      ",".join(filter(None, [options, plan.options])))

    if case.kind in ("random", "sample"):
        total = depth.schedules or (QUICK_SCHEDULES if depth.quick else FULL_SCHEDULES)
        size = min(SCHEDULES_A_PROCESS, -(-total // (len(models) * len(option_sets))))
        command = [case.kind, case.file] if case.file else [case.kind]
        for number, done in enumerate(range(0, total, size)):
            seed = (first * 1000003 + number) % 2**63
            yield search(number, *command, seed, min(size, total - done))
    elif case.kind == "races" and depth.quick and not depth.is_chosen:
        yield search(0, "sample", case.file, first, QUICK_SAMPLE)
    elif case.kind == "races":
        # The threads that run user-level ones multiply the schedules, so they need --threads.
        bounds = (1, FULL_SAMPLE) if depth.preemptions is None else (depth.preemptions, 0)
        yield search(0, "exhaust", case.file, *bounds, model=models[0])
    elif case.kind == "pauses":
        # These start only kernel threads, and a collector's listing names its own options.
        is_once = depth.quick or case.name.startswith("listed-")
        for number in range(1 if is_once else len(option_sets)):
            yield search(number * len(models), "sample", case.file, 0, 1, model=models[0])
    else:
        words = ("refuse", case.file) if case.kind == "faults" else ("sample", case.file, 0, 1)
        count = 1 if depth.quick else len(models) * len(option_sets)
        # The last model has the most that can fail, and the first the least noise in its counts.
        model = "" if not depth.quick else models[-1 if case.kind == "faults" else 0]
        yield from (search(number, *words, model=model) for number in range(count))
