"""Write one run's event log as Chrome trace JSON, for Perfetto or chrome://tracing.

SOURCE is an event log, as `gclab exec --log FILE` keeps, or a results folder. From a folder, choose
one of the runs whose log was kept; if the choice fits several, they are listed.
"""

import argparse
import sys
from pathlib import Path

from gclab import files, results
from gclab.analysis import chrome, eventlog
from gclab.analysis.metrics import Unit
from gclab.errors import UsageError, unknown
from gclab.files import Json
from gclab.report import text

MOST_LISTED = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a log or a results folder")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE",
                        help="write here instead of to standard output")
    choice = parser.add_argument_group("choosing a run of a folder")
    choice.add_argument("--run", dest="id", metavar="ID", help="by its id in runs.jsonl")
    choice.add_argument("-c", "--collector", metavar="NAME", help="by its collector")
    choice.add_argument("-w", "--workload", metavar="NAME", help="by its workload")
    choice.add_argument("--mutators", type=int, metavar="N", help="by its mutator count")


def run(args: argparse.Namespace) -> int:
    wanted = {name: value for name in ("id", "collector", "workload", "mutators")
              if (value := getattr(args, name)) is not None}
    path, title = args.source, ""
    if path.is_dir():
        record = _choose(path, wanted)
        path, title = path / record["log"], _describe(record)
    elif wanted:
        raise UsageError(f"{path} is not a results folder, so there is no run to choose")
    log = eventlog.read(path)
    if not args.output:
        chrome.write(log, title or log.collector, sys.stdout)
    elif args.output.exists() and args.output.samefile(path):
        raise UsageError(f"{args.output} is the log itself; name another file to write")
    elif not args.output.parent.is_dir() or args.output.is_dir():
        raise UsageError(f"cannot write {args.output}: name a file in a folder that exists")
    else:
        with files.replacing(args.output) as partial, partial.open("w", encoding="utf-8") as out:
            chrome.write(log, title or log.collector, out)
    return 0


def _choose(folder: Path, wanted: Json) -> Json:
    runs = results.load(folder).runs
    for name, value in wanted.items():
        if all(run.get(name) != value for run in runs):
            raise unknown("run" if name == "id" else name, str(value),
                          (str(run.get(name)) for run in runs))
    kept = [run for run in runs if wanted.items() <= run.items()
            and run.get("log") and (folder / run["log"]).is_file()]
    if not kept:
        raise UsageError(f"{folder} holds no log of such a run; `logs = \"all\"` in an experiment "
                         "keeps every one")
    if len(kept) > 1:
        lines = [f"  --run {run['id']}: {_describe(run)}" for run in kept[:MOST_LISTED]]
        lines += ["  ..."] * (len(kept) > MOST_LISTED)
        raise UsageError("\n".join([f"{len(kept)} runs fit; choose with --collector, --workload, "
                                    "--mutators or --run:", *lines]))
    return kept[0]


def _describe(run: Json) -> str:
    heap = text.amount(run["heap_bytes"], Unit.BYTES) if run.get("heap_bytes") else "growing"
    return text.plain(f"{run['workload']} on {run['collector']}, mutators {run['mutators']}, "
                      f"heap {heap}, {run['status']}")
