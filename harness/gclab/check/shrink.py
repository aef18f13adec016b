"""Shrinking a failing scenario to the few lines that matter."""

import itertools
import re
import string
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from gclab.check.subject import Subject, Verdict
from gclab.check.watchdog import Patience

Lines = list[str]
Test = Callable[[Lines], bool]

BUDGET_S = 20
# A candidate is judged in haste. If that misleads, the last, patient run finds out.
HASTE = Patience(cpu_s=2, asleep_s=0.3)
SIMPLIFICATIONS = ((r" pinned| atomic| timely| resurrect| minor", ""), (r" with \S+", ""),
                   (r" bytes=\d+", ""), (r" slots=\d+", ""), (r" each=\d+", ""),
                   (r"^step \d+", "step"), (r"^garbage \d+", "garbage 1"))


def minimise(lines: Lines, fails: Test) -> Lines:
    """Removes ever smaller runs of lines, until no single line can go."""
    size = max(len(lines) // 2, 1)
    while True:
        before = len(lines)
        for start in reversed(range(0, len(lines), size)):
            if fails(shorter := lines[:start] + lines[start + size:]):
                lines = shorter
        if size == 1 and len(lines) == before:
            return lines
        size = max(min(size, len(lines)) // 2, 1)


def simplify(lines: Lines, fails: Test) -> Lines:
    for index, (pattern, plainer) in itertools.product(range(len(lines)), SIMPLIFICATIONS):
        line = re.sub(pattern, plainer, lines[index])
        if line != lines[index] and fails(simpler := [*lines[:index], line, *lines[index + 1:]]):
            lines = simpler
    return lines


def rename(lines: Lines) -> Lines:
    """Calls the objects a, b, c... in order of appearance."""
    generated = re.compile(r"\b[oe]\d+\b")
    found: list[str] = generated.findall("\n".join(lines))
    names = dict(zip(dict.fromkeys(found), _short_names()))
    return [generated.sub(lambda match: names[match[0]], line) for line in lines]


def _short_names() -> Iterator[str]:
    for suffix in itertools.chain([""], map(str, itertools.count(2))):
        yield from (letter + suffix for letter in string.ascii_lowercase)


def _one_option_a_line(lines: Lines) -> Iterator[str]:
    for line in lines:
        verb, *pairs = re.split("[ ,]", line)
        yield from (f"{verb} {pair}" for pair in pairs) if verb in ("options", "tune") else [line]


def shrink(subject: Subject, program: str, options: str, hung: bool, path: Path,
           patience: Patience) -> Verdict | None:
    """Leaves a short scenario at `path` and tells how it fails; None if it no longer does."""
    version, *body = program.splitlines()
    deadline = time.monotonic() + BUDGET_S

    def play(lines: Lines, how: Patience, *flags: str) -> Verdict:
        path.write_text("\n".join([version, *lines, ""]), encoding="utf-8")
        return subject.run([subject.scenario, path, *flags], "", how)

    def fails(lines: Lines) -> bool:
        wanted = ("failed", "crashed", "hung") if hung else ("failed", "crashed")
        return time.monotonic() < deadline and play(lines, HASTE, "--lenient").status in wanted

    lines = list(_one_option_a_line([f"tune {options}", *body] if options else body))
    lines = rename(minimise(simplify(minimise(lines, fails), fails), fails))
    # Out of time, it may still have lines that the lenient runs were passing over.
    while (verdict := play(lines, patience)).status == "refused":
        if not (place := re.search(r"\.scenario:(\d+): ", verdict.message)):
            break
        del lines[int(place[1]) - 2]
    if verdict.is_failure and verdict.status != "refused":
        return verdict
    path.unlink()
    return None
