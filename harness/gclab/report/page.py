"""report.html: which figures and tables it has, in what order."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import jinja2

from gclab.analysis import metrics
from gclab.analysis.overhead import LowerBound
from gclab.analysis.study import FAULTS, Study
from gclab.report import resources, responsiveness, tables, text, throughput
from gclab.report.charts import Charts
from gclab.report.figure import Figure
from gclab.report.svg import Picture
from gclab.report.tables import Table

SHORT_RUN_S = 0.05


@dataclass(frozen=True)
class Section:
    """`details` start folded."""

    title: str
    items: list[Figure | Table]
    details: list[Figure | Table] = field(default_factory=list)


def _worth_showing(items: Iterable[Figure | Table]) -> list[Figure | Table]:
    return [item for item in items
            if (item.rows if isinstance(item, Table)
                else any(series.points for panel in item.panels for series in panel.series))]


def sections(charts: Charts, bounds: list[LowerBound]) -> list[Section]:
    study = charts.study

    def means(*shown: metrics.Metric) -> list[Table]:
        return [tables.means(study, metric) for metric in shown]

    everything = [
        Section("The answer", [tables.answer(study), tables.overall(study)]),
        Section("Time",
                [*throughput.time(charts, metrics.WALL), tables.relative_time(study),
                 *throughput.scaling(charts), *throughput.lower_bound(charts, bounds)],
                [*throughput.time(charts, metrics.CPU), *map(tables.overhead, bounds),
                 *means(metrics.WALL, metrics.CPU, *metrics.HARDWARE)]),
        Section("Pauses",
                [*responsiveness.pauses(charts), *responsiveness.utilisation(charts, "mmu")],
                [*responsiveness.utilisation(charts, "bmu"), *throughput.causes(charts),
                 *means(metrics.MAX_PAUSE, metrics.PAUSE_COUNT, metrics.WORST_THREAD,
                        metrics.SAFEPOINT)]),
        Section("Latency",
                [*responsiveness.latency(charts, "simple"),
                 *responsiveness.latency(charts, "metered"), *responsiveness.frontier(charts)]),
        Section("Phases", [*throughput.phases(charts)], [*means(metrics.COLLECTIONS)]),
        Section("Memory", [tables.minimum_heaps(study), *resources.timeline(charts)],
                [*means(metrics.PEAK_RSS)]),
        Section("Locks", [*resources.locks(charts)]),
        Section("Workloads", [tables.workloads(study)], [*resources.sizes(charts)]),
        Section("Failures", [tables.failures(study, *FAULTS, "oom", "unsupported")]),
        Section("Provenance", [tables.provenance(study), *tables.participants(study)]),
    ]
    shown = [Section(each.title, _worth_showing(each.items), _worth_showing(each.details))
             for each in everything]
    return [section for section in shown if section.items or section.details]


def figures(contents: list[Section]) -> list[Figure]:
    return [item for section in contents for item in (*section.items, *section.details)
            if isinstance(item, Figure)]


def render(charts: Charts, contents: list[Section], pictures: dict[str, Picture]) -> str:
    study = charts.study
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True,
        lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.tests["figure"] = lambda item: isinstance(item, Figure)
    environment.filters["plain"] = text.plain
    counts = study.outcomes
    return environment.get_template("report.html.j2").render(
        study=study, experiment=study.results.experiment, sections=contents, pictures=pictures,
        markers=next((picture.markers for picture in pictures.values()), ""), styles=charts.styles,
        counts=counts, warnings=_warnings(study, counts), abridged=charts.cases != study.cases)


def _warnings(study: Study, counts: Counter[str]) -> list[str]:
    warnings = list(study.results.warnings)
    if faults := [f"{counts[status]} {status}" for status in FAULTS if counts[status]]:
        warnings.insert(0, f"some runs failed for more than lack of memory: {', '.join(faults)}")
    finished = [cell for case in study.cases for each in filter(study.collects, study.contenders)
                if (cell := study.cell(case, each)).finished]
    where = f"of the {len(finished)} configurations {text.in_heap(study, study.focus)}"
    if idle := sum(all(run.get("collections") == 0 for run in cell.runs) for cell in finished):
        warnings.append(f"{idle} {where} never finished a collection, so say little about one")
    if short := sum(min(cell.sample(metrics.WALL.read).values(), default=1) < SHORT_RUN_S
                    for cell in finished):
        warnings.append(f"{short} {where} ran in under {SHORT_RUN_S * 1000:g} ms, where start-up "
                        "and page faults weigh heavily")
    rounds = max(len(cell.runs) for cell in study.cells.values())
    if rounds < 3:
        warnings.append("one round gives no intervals, so no difference in time is clear"
                        if rounds == 1 else "two rounds give very wide intervals")
    return warnings
