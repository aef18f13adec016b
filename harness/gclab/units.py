"""Sizes, counts and durations as people type and read them."""

import re

from gclab.errors import UsageError

_PREFIXES = "KMGT"
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(?:i?B)?|B)?\s*", re.IGNORECASE | re.ASCII)
_LARGEST_SIZE = 1 << 60


def parse_size(text: str) -> int:
    """Bytes, from the forms that heap options take: 4096, 64M, 1.5gib."""
    if match := _SIZE.fullmatch(text):
        power = _PREFIXES.index(match[2].upper()) + 1 if match[2] else 0
        size = float(match[1]) * (1 << 10 * power)
        if 1 <= size <= _LARGEST_SIZE:
            return int(size)
    raise UsageError(f"{text!r} is not a size such as 512K, 64M or 1.5G")


def format_size(size: float) -> str:
    """Three or four digits, in a form that `parse_size` reads."""
    prefix = ""
    for larger in _PREFIXES:
        if size >= 1024:
            size, prefix = size / 1024, larger
    return f"{size:.{4 if size >= 999.5 else 3}g}{prefix}"


def counted(count: float, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def format_duration(seconds: float) -> str:
    for length, unit, below in ((1e-6, "us", 999.5), (1e-3, "ms", 999.5), (1, "s", 120),
                                (60, "min", 120)):
        if seconds / length < below:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds / 3600:.1f} h"
