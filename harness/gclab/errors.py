"""Errors that end a command with a message instead of a traceback."""

import difflib
from collections.abc import Iterable


class Failure(Exception):
    """The job was understood but could not be done: exit status 1."""

    status = 1


class UsageError(Failure):
    """Bad input: exit status 2."""

    status = 2


def unknown(kind: str, name: str, valid: Iterable[str]) -> UsageError:
    """The error for a name that is not among the valid ones, suggesting the nearest."""
    by_folded_case = {each.casefold(): each for each in valid}
    if not by_folded_case:
        return UsageError(f"unknown {kind} {name!r}; there are none to choose from")
    nearest = difflib.get_close_matches(name.casefold(), by_folded_case, n=1, cutoff=0)[0]
    return UsageError(f"unknown {kind} {name!r}; did you mean {by_folded_case[nearest]!r}?")
