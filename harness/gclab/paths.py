"""Where the sources are, and where the harness may write."""

import hashlib
import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "workloads"
EXPERIMENTS = WORKLOADS / "experiments"
LESSONS = ROOT / "docs/lessons"


def version() -> str:
    return (ROOT / "VERSION").read_text(encoding="utf-8").strip()


def scenarios() -> list[Path]:
    """Those that can be shown by name."""
    return [*WORKLOADS.glob("scenarios/*.scenario"), *LESSONS.glob("*.scenario")]


def is_checkout() -> bool:
    """An installed tree has no Makefile of its own, and is never written to."""
    return (ROOT / "Makefile").exists() and os.access(ROOT, os.W_OK)


def workspace() -> Path:
    """Where make runs: the checkout, or a folder of links to the sources in the user's cache."""
    if is_checkout():
        return ROOT
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # Installing keeps the sources' dates, so make would not notice a new installation by itself.
    installed = (ROOT / "VERSION").stat().st_ctime_ns
    folder = cache.absolute() / "gclab" / f"{version()}-{_short_hash(ROOT / str(installed))}"
    for source in ROOT.iterdir():
        if source.name != "build":
            link(folder / source.name, source)
    return folder


def scratch(name: str) -> Path:
    """A folder for things that can be made again, which `make clean` removes."""
    folder = workspace() / "build" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def typed(text: str | Path, base: Path = Path()) -> Path:
    """A path from a user, where ~ is a home folder if there is one, and otherwise a letter."""
    return base / os.path.expanduser(text)


def safe_name(path: Path) -> str:
    """A name unique to `path` that means nothing to make or a shell."""
    return re.sub(r"[^A-Za-z0-9_]", "_", path.stem)[:32] + "-" + _short_hash(path)


def link(place: Path, target: Path) -> None:
    """Makes a symbolic link, unless this or another process already has."""
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        place.symlink_to(target)
    except FileExistsError:
        pass


def _short_hash(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:10]
