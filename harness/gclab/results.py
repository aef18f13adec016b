"""The results folder, whose layout docs/experiments.md describes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from gclab import files
from gclab.errors import UsageError
from gclab.files import Json

VERSION = 1
EXPERIMENT = "experiment.json"
MINIMUM_HEAPS = "minheap.jsonl"
PROFILES = "profiles.jsonl"
SESSIONS = "sessions.jsonl"
RUNS = "runs.jsonl"
LOGS = "logs"
STATUSES = ("ok", "oom", "timeout", "crash", "wrong", "unsupported")
# The fields that tell one configuration from another. Its runs differ only in their round.
CONFIGURATION = ("workload", "collector", "mutators", "thread_model", "heap_bytes")


@dataclass(frozen=True)
class Results:
    folder: Path
    experiment: Json
    runs: list[Json]
    minimum_heaps: list[Json]
    profiles: list[Json]
    sessions: list[Json]

    @property
    def warnings(self) -> list[str]:
        """What a reader of these figures should know, each said once."""
        found = [warning for session in self.sessions for warning in session.get("warnings", [])]
        if busy := sum(bool(run.get("busy")) for run in self.runs):
            found.append(f"the machine was busy with other work during {busy} of "
                         f"{len(self.runs)} runs")
        if (planned := self.experiment.get("planned_runs", 0)) > len(self.runs):
            found.append(f"only {len(self.runs)} of {planned} runs have been made")
        return list(dict.fromkeys(found))


def load(folder: Path, *shards: Path) -> Results:
    """Merges the folder's shards, and those in further folders, and marks wrong checksums."""
    experiment = read_experiment(folder)
    runs, sessions = _read_all(folder, RUNS), _read_all(folder, SESSIONS)
    for shard in shards:
        if read_experiment(shard).get("plan") != experiment.get("plan"):
            raise UsageError(f"{shard} and {folder} differ in experiment, binaries or heap sizes")
        runs += [run | {"log": run.get("log") and str(shard.absolute() / run["log"])}
                 for run in _read_all(shard, RUNS)]
        sessions += _read_all(shard, SESSIONS)
    if any(run.get("plan") != experiment.get("plan") for run in runs):
        raise UsageError(f"{folder} mixes runs of different experiments, binaries or heap sizes")
    runs = _unique(runs)
    _mark_wrong_checksums(runs)
    return Results(folder, experiment, runs, _read_all(folder, MINIMUM_HEAPS),
                   _read_all(folder, PROFILES), sessions)


def read_experiment(folder: Path) -> Json:
    if not (folder / EXPERIMENT).is_file():
        raise UsageError(f"{folder} is not a results folder: it has no {EXPERIMENT}")
    experiment = files.read_json(folder / EXPERIMENT)
    if experiment.get("version") != VERSION:
        raise UsageError(f"{folder / EXPERIMENT}: format version {experiment.get('version')!r} "
                         f"is not one that this gclab reads ({VERSION})")
    return experiment


def _read_all(folder: Path, name: str) -> list[Json]:
    """The lines of NAME.jsonl and of each shard's NAME-I-of-N.jsonl."""
    shards = sorted(folder.glob(name.replace(".", "*.")))
    return [line for path in shards for line in files.read_lines(path)]


def _unique(runs: list[Json]) -> list[Json]:
    """Shards that overlap may each have made the same run."""
    first: dict[object, Json] = {}
    for number, run in enumerate(runs):
        first.setdefault(run.get("id", number), run)
    return list(first.values())


def _mark_wrong_checksums(runs: list[Json]) -> None:
    """Each collector has a vote. With no clear majority nobody can be trusted."""
    groups = defaultdict(list)
    for run in runs:
        if run.get("status") == "ok" and run.get("checksum") is not None:
            groups[run.get("workload"), run.get("mutators")].append(run)
    for group in groups.values():
        ballots = {(run["checksum"], run.get("collector")) for run in group}
        votes = Counter(checksum for checksum, _ in ballots)
        uses = Counter(run["checksum"] for run in group)
        strength = {checksum: (votes[checksum], uses[checksum]) for checksum in votes}
        most = max(strength.values())
        leaders = [checksum for checksum in strength if strength[checksum] == most]
        for run in group:
            if leaders != [run["checksum"]]:
                other = next(checksum for checksum in leaders if checksum != run["checksum"])
                run["status"] = "wrong"
                run["detail"] = f"checksum {run['checksum']}, where other runs gave {other}"
