"""Turns a results folder into a table on the terminal, summary.csv, plots/ and report.html."""

from collections.abc import Sequence
from pathlib import Path

from gclab import files, results
from gclab.analysis import metrics
from gclab.analysis.overhead import LowerBound
from gclab.analysis.study import Study
from gclab.errors import UsageError
from gclab.report import gnuplot, page, spreadsheet, svg, terminal
from gclab.report.charts import Charts


def write_report(folder: Path) -> Path:
    """Reports on all of a folder, into that folder. Returns the path of the page."""
    return report_on(Study(results.load(folder)), folder)


def report_on(study: Study, out: Path, formats: Sequence[str] = ()) -> Path:
    """`formats` are drawn besides SVG."""
    if not study.cases:
        raise UsageError(f"{study.results.folder} holds no runs to report on")
    plots = out / "plots"
    plots.mkdir(parents=True, exist_ok=True)
    print(terminal.summary(study), flush=True)
    bounds = [LowerBound(study, total) for total in (metrics.WALL, metrics.CPU)]
    with files.replacing(out / "summary.csv") as partial:
        spreadsheet.write(study, bounds, partial)

    charts = Charts(study)
    contents = page.sections(charts, bounds)
    pictures = {}
    for figure in page.figures(contents):
        script = gnuplot.Script(figure)
        script.save(plots)
        drawn = gnuplot.draw(script, plots, "svg")
        pictures[figure.name] = svg.compact(drawn, script.plotted, figure.title)
        for kind in formats:
            gnuplot.draw(script, plots, kind)
    path = out / "report.html"
    with files.replacing(path) as partial:
        partial.write_text(page.render(charts, contents, pictures), "utf-8", errors="replace")
    print(f"\nThe report is {path}")
    return path
