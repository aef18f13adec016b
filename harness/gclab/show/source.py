"""The line of C behind a step."""

import functools
import textwrap
from dataclasses import dataclass
from pathlib import PurePath

from gclab import paths
from gclab.show.story import Source

_HOOK = "GC_SHOW_STEP"


@dataclass(frozen=True)
class Excerpt:
    place: str
    lines: tuple[str, ...]
    chosen: int


@functools.cache
def _code_lines(file: str) -> list[tuple[int, str]]:
    """Numbered, without the hooks and the empty lines."""
    text = (paths.workspace() / file).read_text(encoding="utf-8-sig", errors="replace")
    lines, in_hook = [], False
    for number, line in enumerate(text.expandtabs(4).split("\n"), 1):
        in_hook |= _HOOK in line
        if line.strip() and not in_hook:
            lines.append((number, line.rstrip()))
        in_hook &= ";" not in line
    return lines


def excerpt(source: Source) -> Excerpt:
    """A hook stands next to the line that it describes, which is shown between its neighbours."""
    lines = _code_lines(source.file)
    before = sum(number <= source.line for number, _ in lines) - 1
    at = min(before + (source.leads and lines[before][0] != source.line), len(lines) - 1)
    first = max(0, at - 1)
    shown = textwrap.dedent("\n".join(line for _, line in lines[first:first + 3])).split("\n")
    path = PurePath(source.file)
    if path.is_relative_to("build/external"):
        path = PurePath(*path.parts[3:])
    return Excerpt(f"{path}:{lines[at][0]}", tuple(shown), at - first)
