"""Test a collector against the conformance suite, or run scenarios on it.

The suite runs in stages, from allocation to racing threads, and stops after the first stage that
fails. Each failure is reported with its seed and, if possible, a short scenario for `gclab show`.
For an assignment that `gclab new` made, the stages are the steps of its guide.
"""

import argparse
import json
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gclab import collectors
from gclab.check import assignment as assignments
from gclab.check import plan, score
from gclab.check.expectations import warn_of_unknown_collectors
from gclab.check.plan import Plan, Stage
from gclab.check.score import StageResult
from gclab.check.subject import Subject
from gclab.check.suite import CaseResult, Suite
from gclab.errors import UsageError
from gclab.running.arguments import bounded, heap_options
from gclab.show import conformance
from gclab.simulation import cases as simulated
from gclab.simulation import replay
from gclab.simulation.simulator import predates_costs
from gclab.simulation.suite import SimulatingSuite
from gclab.units import counted

QUICK_SEED = 1
SOAKED_STAGES = ("threads", "monitors")  # besides every random case
SOAK_RUNS = 4  # of each random case in a lap


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("collector", metavar="COLLECTOR", help="a collector's name or folder")
    add("scenarios", metavar="SCENARIO", nargs="*", type=Path,
        help="run these .scenario or .schedule files instead of the suite")
    add("--quick", action="store_true",
        help="use small sizes and a fixed seed, and end in seconds")
    add("--seed", type=bounded(int, 0, 2**62), metavar="N",
        help="the random seed (default: a new one each time)")
    add("--variant", choices=("release", "asan", "tsan"), default="release",
        help="the build: asan has AddressSanitizer and UBSan, tsan has ThreadSanitizer")
    add("--threads", metavar="MODEL", default="mixed",
        help="native, user or combined; or `mixed` (the default) to vary the thread model from "
             "run to run; or `each` to run the whole suite under every model")
    add("--gc", action="append", default=[], metavar="KEY=V",
        help="an option for every heap, overriding the cases' own; may be repeated")
    add("--case", action="append", default=[], metavar="NAME",
        help="run only this case or stage; may be repeated")
    add("--list", action="store_true", help="list the stages and their cases")
    add("--assignment", metavar="NAME", choices=[*assignments.names(), assignments.NONE],
        help="score it as this assignment, or with `none` as an ordinary collector (default: "
             "the assignment that the folder names)")
    add("--keep-going", action="store_true", help="go on after a stage has failed")
    add("--fail-fast", action="store_true", help="stop at the first case that fails")
    add("--runs", type=bounded(int, 1, 100000), metavar="N",
        help="run each case N times, with seeds that count up from --seed")
    add("--effort", type=bounded(int, 1, 100), metavar="PERCENT",
        help="scale the cases to this share of their full size")
    add("--mutators", type=bounded(int, 2, 64), metavar="N",
        help="the most threads in a random program (default 8, or 32 in a soak)")
    add("--soak", type=bounded(float, 0.1, 10**7), metavar="SECONDS",
        help="repeat the random and threaded cases with new seeds for this long")
    simulated.add_flags(parser)
    add("-o", "--output", type=Path, default=Path("results/check"), metavar="DIR",
        help="where shrunk scenarios are written (default results/check)")
    add("--no-shrink", action="store_true", help="do not reduce a failure to a short scenario")
    add("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    depth = simulated.depth_of(args)
    subject = Subject.build(collectors.resolve(args.collector), args.variant)
    plans = _plans(args, subject)
    if args.scenarios and not depth.is_chosen:
        play = replay.play if simulated.is_schedule(args.scenarios[0]) else _play
        return play(args, subject, plans[0])
    is_scored = not args.case and not args.soak and not depth.is_chosen
    assignment = assignments.of_folder(subject.collector.folder, args.assignment)
    if not is_scored or args.list:
        assignment = None
    stages = [] if depth.is_chosen else plan.stages(subject)
    if args.variant == "release" and not args.soak and not assignment:
        stages += simulated.stages(depth, args.scenarios)
    if assignment or (predates_costs(subject.collector) and not args.case):
        stages = plan.without_advanced(stages)
    stages = plan.chosen(stages, args.case)
    if args.list:
        for stage in stages:
            print(f"{stage.name}: {stage.summary}")
            print("".join(f"  {case.name:34}{case.summary}\n" for case in stage.cases), end="")
        return 0
    if assignment:
        stages = assignment.stages(subject.collector, stages)

    out = sys.stderr if args.json else sys.stdout
    print(f"checking {subject.collector.name} ({args.variant}) with seed {plans[0].seed}",
          file=out, flush=True)
    suite = SimulatingSuite(subject, args.collector, args.mutators or (32 if args.soak else 8),
                            None if args.no_shrink else args.output, depth=depth)
    results: list[StageResult] = []
    for result in (_soak if args.soak else _climb)(args, suite, plans, stages):
        results.append(result)
        failures = [score.failure_text(case, args.collector) for case in result.failures]
        print(score.stage_text(len(results), result), *failures, sep="\n",
              end="\n\n" if failures else "\n", file=out, flush=True)
    failed = bool(score.tally(results)["failed"])
    viewer = None
    if is_scored and not assignment and not failed and args.variant == "release":
        viewer = conformance.check(subject, args.quick, args.collector, out)
    if is_scored:
        print(score.score_text(results, assignment), file=out)
    failed |= bool(viewer and viewer["status"] == "failed")
    runs = sum(case.runs for result in results for case in result.cases)
    print(f"{score.counts_text(results)}, in {counted(runs, 'run')}", file=out)
    if args.json:
        print(json.dumps({"version": score.FORMAT_VERSION, "collector": subject.collector.name,
                          "variant": args.variant, "seed": plans[0].seed,
                          **score.as_json(results, assignment), "viewer": viewer,
                          "status": "failed" if failed else "passed"}))
    return int(failed)


def _plans(args: argparse.Namespace, subject: Subject) -> list[Plan]:
    settings = heap_options(args)
    threads, known = settings.pop("threads", args.threads), subject.description["thread_models"]
    if threads not in ("mixed", "each", *known):
        raise UsageError(f"{subject.collector.name} has no thread model {threads!r}; choose from "
                         + ", ".join([*known, "mixed", "each"]))
    options = ",".join(f"{key}={value}" for key, value in settings.items())
    subject.validate(options)
    effort = plan.effort_for(args.variant, args.quick)
    effort = replace(effort, percent=args.effort or effort.percent)
    seed = args.seed
    if seed is None:
        seed = QUICK_SEED if args.quick and not args.soak else secrets.randbelow(10**9)
    groups = {"mixed": [known], "each": [[model] for model in known]}.get(threads, [[threads]])
    option_sets = subject.option_sets()
    return [Plan(seed, effort, models, options, option_sets, args.runs) for models in groups]


def _climb(args: argparse.Namespace, suite: Suite, plans: Sequence[Plan],
           stages: Sequence[Stage]) -> Iterator[StageResult]:
    stopped = False
    for stage in stages:
        is_step = stage.rounds and stage is not stages[-1]
        its_plans = [each.for_step(stage) for each in plans] if is_step else plans
        cases: list[CaseResult] = []
        singly = [[case] for case in stage.cases]
        for batch in singly if args.fail_fast else stage.rounds or [stage.cases]:
            if not stopped:
                cases += suite.run(its_plans, batch)
                stopped = not args.keep_going and any(case.verdict.is_failure for case in cases)
        yield StageResult(stage, cases)


def _soak(args: argparse.Namespace, suite: Suite, plans: Sequence[Plan],
          stages: Sequence[Stage]) -> Iterator[StageResult]:
    cases = [case for stage in stages for case in stage.cases
             if args.case or case.random or stage.name in SOAKED_STAGES]
    totals = {case: CaseResult(case) for case in cases}
    deadline = time.monotonic() + args.soak
    while time.monotonic() < deadline and not any(each.trial for each in totals.values()):
        plans = [replace(each, seed=each.seed + 1009, effort=replace(
            each.effort, scenarios=SOAK_RUNS, races=2 * SOAK_RUNS, repeats=1,
            percent=args.effort or min(each.effort.percent, 30))) for each in plans]
        for result in suite.run(plans, cases):
            totals[result.case] = replace(result, runs=result.runs + totals[result.case].runs)
    yield StageResult(Stage("soak", "random and threaded cases, again and again", cases),
                      list(totals.values()))


def _play(args: argparse.Namespace, subject: Subject, chosen: Plan) -> int:
    options = chosen.options
    if len(chosen.thread_models) == 1:
        options = f"threads={chosen.thread_models[0]},{options}".rstrip(",")
    reports = []
    for path in args.scenarios:
        verdict = subject.run([subject.scenario, path], options, chosen.effort.patience)
        if verdict.status == "refused":
            raise UsageError(verdict.message.removeprefix("scenario: "))
        warn_of_unknown_collectors(path, [subject.collector])
        reports.append({"file": str(path), "status": verdict.status, "message": verdict.message})
        if not args.json:
            detail = verdict.message.replace(f"{path}:", "line ")
            print(*verdict.output.splitlines(),
                  f"{path}: {verdict.status}" + (f": {detail}" if detail else ""), sep="\n")
    failed = any(report["status"] not in ("passed", "skipped") for report in reports)
    if args.json:
        print(json.dumps({"version": score.FORMAT_VERSION, "collector": subject.collector.name,
                          "status": "failed" if failed else "passed", "scenarios": reports}))
    return int(failed)
