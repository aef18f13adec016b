"""An event log as Chrome trace events, which Perfetto and chrome://tracing display."""

import json
from collections.abc import Iterator
from typing import TextIO

from gclab.analysis.eventlog import EventLog, Kind
from gclab.files import Json

NS_PER_US = 1000


def write(log: EventLog, title: str, out: TextIO) -> None:
    """Writes an event at a time, since a log may hold millions of requests."""
    out.write('{"displayTimeUnit":"ms","otherData":' + json.dumps(log.options) + ',"traceEvents":[')
    for index, event in enumerate(_events(log, title)):
        out.write(",\n" if index else "\n")
        out.write(json.dumps(event | {"pid": 1}, separators=(",", ":")))
    out.write("\n]}\n")


def _events(log: EventLog, title: str) -> Iterator[Json]:
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    yield from _spans(log)
    for time, held, size, *_ in log[Kind.HEAP].tolist():
        yield {"ph": "C", "name": "heap", "ts": time / NS_PER_US,
               "args": {"held": held, "size": size}}
    for time, value, _, _, _, name in log[Kind.COUNTER].tolist():
        yield {"ph": "C", "name": log.name(name), "ts": time / NS_PER_US, "args": {"value": value}}
    for time, allocated, survived, _, _, name in log[Kind.COLLECTION].tolist():
        yield _instant(f"{log.name(name)} collection ends", time,
                       {"allocated_bytes": allocated, "survived_bytes": survived})
    for time, size, _, thread, *_ in log[Kind.FAILED_ALLOCATION].tolist():
        yield _instant("allocation failed", time, {"bytes": size, "mutator": thread})


def _instant(name: str, time: int, details: Json) -> Json:
    return {"ph": "i", "s": "p", "name": name, "ts": time / NS_PER_US, "args": details}


def _spans(log: EventLog) -> Iterator[Json]:
    """A track for each mutator, with requests around pauses around phases.

    Spans on a track must nest. The collector's own threads all log as thread 0 and may overlap, so
    each of their phases takes the first collector track that is free.
    """
    mutators = {thread for kind in (Kind.THREAD_START, Kind.REQUEST, Kind.PAUSE, Kind.PHASE)
                for thread in log[kind]["thread"].tolist()} - {0}
    first_collector_track = max(mutators, default=0) + 1
    busy_until: list[int] = []
    for kind, detail in ((Kind.REQUEST, None), (Kind.PAUSE, "to_safepoint_ns"),
                         (Kind.PHASE, "cpu_ns")):
        for time, length, extra, track, _, name in log[kind].tolist():
            if track == 0:
                lane = next((lane for lane, end in enumerate(busy_until) if end <= time),
                            len(busy_until))
                busy_until[lane:lane + 1] = [time + length]
                track = first_collector_track + lane
            category = kind.name.lower()
            yield {"ph": "X", "cat": category, "tid": track,
                   "name": f"{category}: {log.name(name)}" if detail else category,
                   "ts": time / NS_PER_US, "dur": length / NS_PER_US,
                   "args": {detail: extra} if detail else {}}
    names = {thread: f"mutator {thread}" for thread in sorted(mutators)}
    names |= {first_collector_track + lane: "collector" for lane in range(len(busy_until))}
    for track, text in names.items():
        yield {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": text}}
