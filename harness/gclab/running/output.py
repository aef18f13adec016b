"""What the harness keeps of a program's output, however much of it there is."""

import hashlib
import re
from collections.abc import Iterable
from typing import BinaryIO

from gclab.process import Sink

_LONGEST_LINE = 1 << 20
_TAIL = 16384


class Checksum:
    """A hash of standard output, without the lines in which any of the patterns is found."""

    def __init__(self, ignore_lines: Iterable[str], echo: Sink | None) -> None:
        self._patterns = [re.compile(pattern) for pattern in ignore_lines]
        self._echo = echo
        self._hash = hashlib.sha256()
        self._unfinished = b""

    def __call__(self, chunk: bytes) -> None:
        if self._echo:
            self._echo(chunk)
        if not self._patterns:
            self._hash.update(chunk)
            return
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            self._add(line, b"\n")
        if len(self._unfinished) > _LONGEST_LINE:
            self._hash.update(self._unfinished)
            self._unfinished = b""

    def finish(self) -> str:
        self._add(self._unfinished, b"")
        return self._hash.hexdigest()[:16]

    def _add(self, line: bytes, ending: bytes) -> None:
        text = line.decode(errors="replace")
        if not any(pattern.search(text) for pattern in self._patterns):
            self._hash.update(line + ending)


class LastLine:
    """The end of standard error, which usually says why a program failed."""

    def __init__(self, echo: Sink | None) -> None:
        self._echo = echo
        self.tail = b""

    def __call__(self, chunk: bytes) -> None:
        if self._echo:
            self._echo(chunk)
        self.tail = (self.tail + chunk)[-_TAIL:]

    def __str__(self) -> str:
        return self.tail.decode(errors="replace").strip().rpartition("\n")[2][:400]


def unbuffered(stream: BinaryIO) -> Sink:
    def write(chunk: bytes) -> None:
        stream.write(chunk)
        stream.flush()
    return write
