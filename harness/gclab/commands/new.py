"""Start a collector of your own in a new folder.

By default it is an assignment: a skeleton with the algorithm left to write, and a guide. With
--from it is a working copy of another collector. Either way it takes the folder's name, and every
command that takes a collector takes the folder.
"""

import argparse
import os
import re
import shlex
import shutil
from pathlib import Path

from gclab import collectors, paths
from gclab.check import assignment as assignments
from gclab.check.subject import LOG_LISTING_FILE
from gclab.errors import UsageError

GUIDE = paths.ROOT / "docs" / "writing-a-collector.md"
DEFINITION = re.compile(rb"\bgc_collector_type\s+gc_collector\s*=\s*\{.*?\}\s*;", re.DOTALL)
NAME = re.compile(rb'(\.name\s*=\s*)"(?:[^"\\]|\\.)*"')


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path,
                        help="where to put it; it must be new or empty")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--assignment", metavar="NAME", choices=assignments.names(),
                      help=f"one of {', '.join(assignments.names())} (default semispace)")
    what.add_argument("--from", dest="source", metavar="COLLECTOR",
                      help="copy this collector, by name or folder")


def run(args: argparse.Namespace) -> int:
    folder: Path = paths.typed(args.folder)
    assignment = assignments.named(args.assignment or "semispace") if args.source is None else None
    source = assignment.skeleton if assignment else collectors.resolve(args.source).folder
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{str(folder)!r} already exists; name a new or empty folder")
    # A copy is made to be changed, so it is not held to what the original logs.
    files = {name: (source / name).read_bytes() for name in collectors.file_names(source)
             if name != Path(LOG_LISTING_FILE)}
    files = _renamed(files, folder.resolve().name, source)
    if assignment:
        files[Path(assignments.MARKER)] = assignments.marker_text(assignment).encode()
    try:
        _write(folder, files)
    except OSError as error:
        raise UsageError(f"cannot write {str(folder)!r}: {error.strerror}") from None

    typed = shlex.quote(os.path.join(".", folder))
    if assignment:
        print(f"Made {typed}, an assignment. Write the functions left in {assignment.name}.c.")
    else:
        print(f"Made {typed}, a copy of {source.name}.")
    print(f"The guide: {assignment.guide if assignment else GUIDE}")
    print(f"Next: gclab check {typed} --quick")
    return 0


def _renamed(files: dict[Path, bytes], name: str, source: Path) -> dict[Path, bytes]:
    def rename(definition: re.Match[bytes]) -> bytes:
        return NAME.sub(lambda found: found[1] + _c_string(name), definition[0], count=1)

    defining = [path for path, text in files.items() if path.suffix == ".c"
                and (found := DEFINITION.search(text)) and NAME.search(found[0])]
    if not defining:
        raise UsageError(f"cannot rename {str(source)!r}: none of its C files defines gc_collector "
                         'with .name = "..."')
    return files | {path: DEFINITION.sub(rename, files[path]) for path in defining}


def _c_string(text: str) -> bytes:
    return b'"%s"' % re.sub(rb"[^\w .+-]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(text))


def _write(folder: Path, files: dict[Path, bytes]) -> None:
    """New files, so that a copy of a read-only installation can be edited."""
    is_ours = not folder.exists()
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(text)
    except FileExistsError:
        raise  # another process is filling the same folder
    except OSError:
        if is_ours:
            shutil.rmtree(folder, ignore_errors=True)
        raise
