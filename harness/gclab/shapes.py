"""Checks that a results folder, which people merge and edit, has the shape that analysis reads.

A shape is a type, a tuple of alternatives, a list of one shape for any number of items, a list of
several for exactly those, or a dict of fields in which ANY stands for every key.
"""

from types import NoneType

from gclab import results
from gclab.errors import UsageError

ANY = "*"
NUMBER = (int, float)
FIGURE = (*NUMBER, NoneType)


def _optional(shape: object) -> tuple[object, ...]:
    return shape, NoneType


HISTORY = ({"peak": int, "at": [int], "held": [int]}, {"peak": int, "low": [int], "high": [int]})
EVENTS = {"pauses": _optional({"causes": _optional({ANY: [NUMBER] * 3})}),
          "phases": _optional({ANY: [NUMBER] * 2}), "counters": _optional({ANY: NUMBER}),
          "heap": _optional(HISTORY)}
PLACE: dict[str, object] = {"workload": str, "collector": str, "mutators": int,
                            "thread_model": str, "status": str}
FIGURES: dict[str, object] = {
    "heap_bytes": FIGURE, "heap_multiple": FIGURE, "wall_s": FIGURE, "cpu_s": FIGURE,
    "allocated_bytes": FIGURE, "options": _optional(dict), "parameters": _optional(dict),
    "events": _optional(EVENTS)}
NAMED = {"label": str, "name": str, "options": _optional(dict), "parameters": _optional(dict)}
EXPERIMENT = {"name": str, "collectors": [NAMED], "workloads": [NAMED],
              "thread_models": _optional([str])}


def check(found: results.Results) -> None:
    for file, records, shape in (
            (results.EXPERIMENT, [found.experiment], EXPERIMENT),
            (results.RUNS, found.runs, PLACE | FIGURES | {"round": int}),
            (results.PROFILES, found.profiles, FIGURES | {"workload": str, "status": str}),
            (results.MINIMUM_HEAPS, found.minimum_heaps,
             PLACE | {"bytes": FIGURE, "too_small": NUMBER})):
        for number, record in enumerate(records, 1):
            if (path := _misfit(record, shape)) is not None:
                raise UsageError(f"{found.folder / file}: record {record.get('id', number)} has no "
                                 f"valid {'.'.join(map(str, path))}")


def _misfit(value: object, shape: object) -> list[object] | None:
    """The path to the first part of `value` that does not fit, or None if all of it does."""
    if isinstance(shape, type):
        return None if isinstance(value, shape) else []
    if isinstance(shape, tuple):
        misfits = [_misfit(value, each) for each in shape]
        return None if None in misfits else misfits[0]
    parts: list[tuple[object, object, object]]
    if isinstance(shape, dict) and isinstance(value, dict):
        fields = dict.fromkeys(value, shape[ANY]) if ANY in shape else shape
        parts = [(key, value.get(key), each) for key, each in fields.items()]
    elif isinstance(shape, list) and isinstance(value, list) and len(shape) in (1, len(value)):
        parts = [(index, item, shape[index % len(shape)]) for index, item in enumerate(value)]
    else:
        return []
    for key, part, each in parts:
        if (path := _misfit(part, each)) is not None:
            return [key, *path]
    return None
