"""Messages to the user, and the errors that end a command with one instead of a traceback."""

import difflib
import sys
from collections.abc import Iterable

_LEAST_LIKENESS = 0.75  # half of what equal names get


class Failure(Exception):
    """The job was understood but could not be done: exit status 1."""

    status = 1


class UsageError(Failure):
    """Bad input: exit status 2."""

    status = 2


def say(message: str) -> None:
    print(f"gclab: {message}", file=sys.stderr)


def unknown(kind: str, name: str, valid: Iterable[str]) -> UsageError:
    """The error for a name that is not among the valid ones, suggesting one that is near."""
    def likeness(candidate: str) -> float:
        # The second term ignores order, so that swapped letters beat a wrong one.
        matcher = difflib.SequenceMatcher(a=candidate.casefold(), b=name.casefold()[:100])
        return matcher.ratio() + matcher.quick_ratio() / 2

    choices = list(valid)
    nearest = max(choices, key=likeness, default=None)
    if nearest is None:
        advice = "there are none to choose from"
    elif likeness(nearest) >= _LEAST_LIKENESS:
        advice = f"did you mean {nearest!r}?"
    else:
        advice = f"choose from {', '.join(map(repr, choices))}"
    return UsageError(f"unknown {kind} {name!r}; {advice}")


def check_version(place: object, stated: object, newest: int) -> None:
    """Every version of a stored format up to the newest is read, and no other."""
    if type(stated) is not int or stated < 1:
        raise UsageError(f"{place}: a format version is a whole number from 1, not {stated!r:.60}")
    if stated > newest:
        raise UsageError(f"{place}: format version {stated} needs a newer gclab; this one reads "
                         f"version {newest}")
