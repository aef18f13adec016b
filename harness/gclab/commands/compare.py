"""Say what changed beyond noise between two results folders.

Configurations are matched by workload, collector, mutators, thread model and heap. However many
there are, the chance that the noise between rounds is reported as any change is at most 5%.
"""

import argparse
import json
import math
from pathlib import Path

from gclab import results
from gclab.analysis import changes
from gclab.analysis.changes import Change, Comparison
from gclab.analysis.metrics import Unit
from gclab.analysis.study import Key, Study
from gclab.errors import UsageError
from gclab.files import Json
from gclab.report import terminal, text
from gclab.units import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the results before")
    parser.add_argument("new", type=Path, metavar="NEW", help="the results after")
    parser.add_argument("--threshold", type=float, default=2, metavar="PERCENT",
                        help="report only what clearly changed by more than this (default: 2)")
    parser.add_argument("--check", action="store_true",
                        help="exit with status 1 if anything got worse")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    if not 0 <= args.threshold < math.inf:
        raise UsageError("--threshold must be a percentage, 0 or more")
    old, new = Study(results.load(args.old)), Study(results.load(args.new))
    found = changes.compare(old, new, args.threshold / 100)
    if not found.shared:
        raise UsageError("; ".join([f"{args.old} and {args.new} have no configuration in common",
                                    *map(text.plain, found.warnings)]))
    print(json.dumps(_as_json(new, found), indent=1) if args.json else _as_text(new, found))
    worse = (any(change.log_ratio.value > 0 for change in found.changes)
             or any(after != "ok" for _, _, after in found.outcomes))
    return int(args.check and worse)


def _where(study: Study, key: Key) -> str:
    return f"{study.title(key.case)}, heap {text.heap(study, key.heap)}"


def _scope(study: Study, change: Change) -> str:
    return _where(study, change.key) if change.key else change.workload or "all workloads"


def _as_text(study: Study, found: Comparison) -> str:
    parts = []
    if found.changes:
        rows = [["worse" if change.log_ratio.value > 0 else "better", study.name(change.contender),
                 _scope(study, change), change.metric.title,
                 text.with_interval(change.log_ratio.exponential(), Unit.RATIO)]
                for change in found.changes]
        head = ["", "collector", "where", "figure", "new / old [95% interval]"]
        parts.append(terminal.aligned([head, *rows], left=len(head)))
    if found.outcomes:
        parts.append(terminal.aligned(
            [["better" if after == "ok" else "worse", study.name(key.contender), _where(study, key),
              f"{before} -> {after}"] for key, before, after in found.outcomes], left=4))
    count = len(found.changes) + len(found.outcomes)
    verdict = counted(count, "change") if count else "No change"
    lines = [f"{verdict} beyond noise in {counted(len(found.shared), 'configuration')} "
             f"({counted(found.tests, 'test')}).",
             *(f"warning: {text.plain(warning)}" for warning in found.warnings)]
    return "\n\n".join([*parts, "\n".join(lines)])


def _as_json(study: Study, found: Comparison) -> Json:
    def place(key: Key | None) -> Json:
        run = study.cells[key].runs[0] if key else {}
        return {name: run.get(name) for name in ("mutators", "heap_multiple", "heap_bytes")}

    def described(change: Change) -> Json:
        ratio = change.log_ratio.exponential()
        return {**change.contender._asdict(), "workload": change.workload, **place(change.key),
                "figure": change.metric.key, "ratio": ratio.value, "low": ratio.low,
                "high": ratio.high}

    return {"configurations": len(found.shared), "tests": found.tests,
            "changes": list(map(described, found.changes)),
            "outcomes": [{**key.contender._asdict(), "workload": key.case.workload, **place(key),
                          "old": before, "new": after} for key, before, after in found.outcomes],
            "warnings": found.warnings}
