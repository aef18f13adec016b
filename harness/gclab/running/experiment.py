"""Reading an experiment file. docs/experiments.md describes the format."""

import fnmatch
import glob
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gclab import build, collectors, paths, tomlfile, units, workloads
from gclab.collectors import Collector
from gclab.errors import UsageError, unknown
from gclab.files import Json
from gclab.running import options
from gclab.running.minheap import Precision
from gclab.tomlfile import Node
from gclab.workloads import Catalogue, Workload

KEYS = ("name", "summary", "collectors", "workloads", "options", "reference", "mutators",
        "thread_models", "heap", "repetitions", "seed", "timeout", "time_limit", "logs")
COLLECTOR_KEYS = ("name", "label", "options")
WORKLOAD_KEYS = ("name", "label", "set", "mutators", "args", "input", "ignore_lines")
HEAP_KEYS = ("multiples", "scaling_multiples", "sizes", "of", "precision", "other_precision",
             "confirmations")
THREAD_MODELS = ("native", "user", "combined")
DEFAULT_MULTIPLES = [1.25, 1.5, 2, 2.5, 3, 4, 6]
GROWING = "growing"
MOST_RUNS = 1_000_000
SMALLEST_HEAP = 64 << 10
_SET_ELSEWHERE = {"heap": "the [heap] table", "threads": "thread_models", "events": "logs"}

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True, eq=False)
class CollectorEntry:
    label: str
    collector: Collector
    options: Mapping[str, str]
    description: Json
    node: Node


@dataclass(frozen=True, eq=False)
class WorkloadEntry:
    label: str
    workload: Workload
    mutators: list[int]
    node: Node


@dataclass(frozen=True)
class Heaps:
    """Either multiples of a minimum, or sizes, among which None is a growing heap."""

    multiples: list[float]
    scaling_multiples: list[float]
    sizes: list[int | None]
    precision: Precision
    of: str = "smallest"


@dataclass(frozen=True)
class Experiment:
    name: str
    summary: str
    path: Path
    collectors: list[CollectorEntry]
    workloads: list[WorkloadEntry]
    reference: CollectorEntry
    thread_models: list[str]
    heaps: Heaps
    repetitions: int
    seed: int
    timeout_s: float
    time_limit_s: float | None
    logs: str


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(paths.EXPERIMENTS.glob("*.toml"))}


def find(name_or_file: str) -> Path:
    named = shipped() | {path.stem: path for path in sorted(paths.LESSONS.glob("*.toml"))}
    if name_or_file in named:
        return named[name_or_file]
    path = Path(name_or_file)
    if path.is_file() or path.suffix or "/" in name_or_file:
        return path
    raise unknown("experiment", name_or_file, named)


def load(path: Path) -> Experiment:
    """Reads and checks the file, which builds the collectors that it names in order to ask them."""
    top = tomlfile.load(path, KEYS)
    heaps = _heaps(top.get("heap", {}))
    entries = _collectors(top)
    by_label = {entry.label: entry for entry in entries}
    first = next((each for each in entries if not each.description["baseline"]), entries[0])
    time_limit = top.get("time_limit")
    return Experiment(
        name=top.get("name", path.stem).text(), summary=top.get("summary", "").text(), path=path,
        collectors=entries, workloads=_workloads(top, Catalogue(entries[0].collector)),
        reference=by_label[top.get("reference", first.label).choice("reference", by_label)],
        thread_models=_distinct(top.get("thread_models", "native"),
                                lambda node: node.choice("thread model", THREAD_MODELS)),
        heaps=heaps, repetitions=top.get("repetitions", 10).integer(1, MOST_RUNS),
        seed=top.get("seed", 1).integer(0, 2**63 - 1),
        timeout_s=top.get("timeout", 300).number(0.001, 1e7),
        time_limit_s=None if time_limit.value is None else time_limit.number(0.001, 1e9),
        logs=top.get("logs", "sample").choice("choice of logs", ("all", "sample", "none")))


def _distinct(node: Node, read: Callable[[Node], T]) -> list[T]:
    return list(dict.fromkeys(map(read, node.items())))


def _heaps(node: Node) -> Heaps:
    given = node.table(HEAP_KEYS)
    precision = Precision(node.get("precision", Precision.smallest).number(0.001, 1),
                          node.get("other_precision", Precision.others).number(0.001, 1),
                          node.get("confirmations", Precision.confirmations).integer(1, 100))
    if "sizes" in given:
        for key in given.keys() - {"sizes"}:
            raise given[key].error(f"{key!r} is for multiples of the minimum, not for 'sizes'")
        return Heaps([], [], _distinct(given["sizes"], _size), precision)
    multiples = sorted(_distinct(node.get("multiples", DEFAULT_MULTIPLES), _multiple))
    scaling = sorted(_distinct(node.get("scaling_multiples", multiples), _multiple))
    if not set(scaling) <= set(multiples):
        raise given["scaling_multiples"].error("each of 'scaling_multiples' must be in 'multiples'")
    of = node.get("of", "smallest").choice("minimum", ("smallest", "largest"))
    return Heaps(multiples, scaling, [], precision, of)


def _multiple(node: Node) -> float:
    return node.number(0.01, 10_000)


def _size(node: Node) -> int | None:
    text = node.setting()
    if text.casefold() == GROWING:
        return None
    with node.blamed():
        size = units.parse_size(text)
    if size < SMALLEST_HEAP:
        raise node.error(f"a heap of {units.counted(size, 'byte')} is below the least, "
                         f'{units.format_size(SMALLEST_HEAP)}; sizes are written like "16M"')
    return size


def _expand(listing: Node, keys: Iterable[str],
            matches: Callable[[str], list[str]]) -> list[tuple[str, Node, Node]]:
    """Each entry's name, the node of that name, and its table, with wildcards spelled out.

    A wildcard leaves out whatever another entry lists under its own name.
    """
    entries = []
    for item in listing.items():
        table = item if isinstance(item.value, dict) else replace(item, value={})
        table.table(keys)
        name = table.get("name") if table is item else item
        entries.append((name.text(), name, table))
    taken = {text for text, _, table in entries if "label" not in table.value}
    expanded = []
    for text, name, table in entries:
        found = matches(text) if glob.escape(text) != text else [text]
        if found != [text]:
            if not found:
                raise name.error(f"nothing matches {text!r}")
            if "label" in table.value:
                raise table.get("label").error("a wildcard cannot have a label")
            found = [each for each in found if each not in taken]
            taken.update(found)
        expanded += [(each, name, table) for each in found]
    return expanded


def _matcher(names: Callable[[], Iterable[str]], base: Path) -> Callable[[str], list[str]]:
    """A pattern with a slash matches files; one without, the names that gclab lists."""
    def matches(pattern: str) -> list[str]:
        path = paths.typed(pattern)
        if (base / path).exists():
            return [pattern]
        if "/" not in pattern:
            return fnmatch.filter(names(), pattern)
        return sorted(str(base.absolute() / each) for each in glob.glob(str(path), root_dir=base))
    return matches


def _settings(node: Node) -> dict[str, str]:
    for key, child in node.table().items():
        if key in _SET_ELSEWHERE:
            raise child.error(f"an experiment sets {key!r} through {_SET_ELSEWHERE[key]}")
    return {key: child.setting() for key, child in node.table().items()}


def _label(table: Node, name: str, settings: Mapping[str, str]) -> str:
    """By default the name, with the entry's own settings if it has any."""
    default = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
    label = table.get("label", default)
    if not label.text().strip():
        raise label.error("a label cannot be empty")
    return label.text()


def _check_labels(entries: Iterable[CollectorEntry | WorkloadEntry]) -> None:
    seen = set()
    for entry in entries:
        if entry.label in seen:
            raise entry.node.error(f"{entry.label!r} is listed twice; give one of them a label")
        seen.add(entry.label)


def _collectors(top: Node) -> list[CollectorEntry]:
    base = top.path.parent
    matches = _matcher(lambda: [each.name for each in collectors.builtin()], base)
    found = []
    for text, name, table in _expand(top.get("collectors"), COLLECTOR_KEYS, matches):
        with name.blamed():
            found.append((collectors.resolve(text, base), name, table))
    describers = build.programs([collector for collector, _, _ in found], ["describe"])
    entries = []
    for collector, name, table in found:
        describe = describers[collector, "describe"]
        description = build.ask(describe)
        shared, own = top.get("options", {}), table.get("options", {})
        settings = _settings(shared) | _settings(own)
        for key, node in (shared.table() | own.table()).items():
            with node.blamed():
                options.check_key(description, key)
                if reason := options.refusal(describe, {key: settings[key]}):
                    raise UsageError(reason)
        entries.append(CollectorEntry(_label(table, collector.name, _settings(own)), collector,
                                      settings, description, name))
    _check_labels(entries)
    return entries


def _workloads(top: Node, catalogue: Catalogue) -> list[WorkloadEntry]:
    base = top.path.parent
    shared_mutators = _mutators(top.get("mutators", 1))
    found = _expand(top.get("workloads"), WORKLOAD_KEYS, _matcher(catalogue.names, base))
    names = [text for text, _, _ in found]
    entries = []
    for text, name, table in found:
        with name.blamed():
            workload = catalogue.resolve(text, base)
        workload = _with_details(workload, table)
        mutators = shared_mutators if workload.takes_mutators else [1]
        if "mutators" in table.value:
            mutators = _mutators(table.get("mutators"))
            with table.get("mutators").blamed():
                workload.check_mutators(max(mutators))
        settings = {key: node.setting() for key, node in table.get("set", {}).table().items()}
        label = _label(table, workload.name, settings if names.count(text) > 1 else {})
        entries.append(WorkloadEntry(label, workload, mutators, name))
    _check_labels(entries)
    return entries


def _mutators(node: Node) -> list[int]:
    return sorted(_distinct(node, lambda count: count.integer(1, workloads.MOST_MUTATORS)))


def _with_details(workload: Workload, table: Node) -> Workload:
    workload = workload.with_table(table.get("set", {}))
    words = [node.setting() for node in table.get("args", []).items(may_be_empty=True)]
    with table.get("args").blamed():
        workload = workload.with_arguments(words)
    if "input" in table.value:
        path = paths.typed(table.get("input").text(), table.path.parent)
        if not path.is_file():
            raise table.get("input").error(f"{path}: no such file")
        workload = replace(workload, input=path.absolute())
    patterns = table.get("ignore_lines", []).items(may_be_empty=True)
    return replace(workload, ignore_lines=tuple(map(_pattern, patterns)))


def _pattern(node: Node) -> str:
    try:
        return re.compile(node.text()).pattern
    except re.error as error:
        raise node.error(f"{node.text()!r} is not a regular expression: {error}") from None
