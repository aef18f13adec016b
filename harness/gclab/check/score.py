"""The staged score, for people and as JSON."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gclab.check.plan import Stage
from gclab.check.suite import CaseResult
from gclab.files import Json

FORMAT_VERSION = 1
OUTPUT_LINES = 40
SCENARIO_LINES = 40


@dataclass(frozen=True)
class StageResult:
    stage: Stage
    cases: Sequence[CaseResult]  # empty if the stage was not reached

    @property
    def failures(self) -> list[CaseResult]:
        return [case for case in self.cases if case.verdict.is_failure]

    @property
    def status(self) -> str:
        return "not run" if not self.cases else "failed" if self.failures else "passed"


def tally(results: Sequence[StageResult]) -> Counter[str]:
    return Counter("failed" if case.verdict.is_failure else case.verdict.status
                   for result in results for case in result.cases)


def stages_passed(results: Sequence[StageResult]) -> int:
    return next((index for index, result in enumerate(results) if result.status != "passed"),
                len(results))


def percent(results: Sequence[StageResult]) -> int:
    """Stages weigh the same. The first to fail earns its passing share; later ones earn nothing."""
    climbed = stages_passed(results)
    counts = tally(results[climbed:climbed + 1])
    share = counts["passed"] / max(counts["passed"] + counts["failed"], 1)
    return int(100 * (climbed + share) / len(results))


def counts_text(results: Sequence[StageResult]) -> str:
    counts = tally(results)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    return f"{counts['passed']} passed, {counts['failed']} failed{skipped}"


def stage_text(number: int, result: StageResult) -> str:
    mark = {"passed": "ok", "failed": "FAIL", "not run": "-"}[result.status]
    counts = counts_text([result]) if result.cases else "not run"
    return f"{mark:>4}  {number:2}. {result.stage.name:12} {result.stage.summary:40} {counts}"


def failure_text(result: CaseResult, typed_name: str) -> str:
    verdict = result.verdict
    details = [f"{verdict.status}: {verdict.message}", *verdict.output.splitlines()[:OUTPUT_LINES]]
    if result.shrunk:
        lines = result.shrunk.read_text(encoding="utf-8").splitlines()
        details += [f"shrunk to {result.shrunk}:",
                    *(f"  {number:3}  {line}" for number, line in enumerate(lines, 1)
                      if number <= SCENARIO_LINES),
                    "watch it: " + shlex.join(["gclab", "show", str(result.shrunk), "-c",
                                               typed_name, "-o", "failure.html"])]
    details.append(f"run it again: {result.reproduce}")
    heading = f"{result.case.name} ({result.case.summary})"
    return textwrap.indent(f"\n{heading}\n" + textwrap.indent("\n".join(details), "  "), " " * 6)


def as_json(results: Sequence[StageResult]) -> Json:
    counts = tally(results)
    return {
        "status": "failed" if counts["failed"] else "passed",
        "score": percent(results),
        "stages_passed": stages_passed(results),
        "passed": counts["passed"], "failed": counts["failed"], "skipped": counts["skipped"],
        "stages": [{"name": result.stage.name, "summary": result.stage.summary,
                    "status": result.status, "cases": [_case_json(case) for case in result.cases]}
                   for result in results],
    }


def _case_json(result: CaseResult) -> Json:
    return {"name": result.case.name, "summary": result.case.summary,
            "status": result.verdict.status, "runs": result.runs,
            "message": result.verdict.message,
            "seed": result.trial.seed if result.trial else None,
            "reproduce": result.reproduce or None,
            "scenario": str(result.shrunk) if result.shrunk else None}
