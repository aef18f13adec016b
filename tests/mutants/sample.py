"""Draw mechanical mutants at random, and see which of them the checks catch.

Each is judged as cheaply as it can be: only on collectors that execute its line, by the quickest
judge first, and no further than the first failure. A sample keeps its own copy of the sources and
its log, so a run that is interrupted goes on where it was, whatever has been edited since.
"""
import argparse
import json
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import operators
import reach
from operators import Change
from tree import NO_VERDICT, QUICK, ROOT, VIEWER, DoesNotCompile, Tree, case_flags

from gclab.check import watchdog

BASELINES = ("libgc", "malloc", "nogc")
# A judge is flags for gclab check, or one of the first two.
FIRST, UNIT = ("first-schedules",), ("unit-tests",)
FULL, ALL_SCHEDULES = (), ("--case", "schedules")
SANITIZERS = ("asan", "tsan")
FIRST_SCHEDULES = 120
SKIPPED = 4  # the simulator's exit status
UNIT_PATIENCE = watchdog.Patience(cpu_s=20, asleep_s=4)  # which a busy machine does not try


@dataclass
class Judge:
    tree: Tree
    candidates: list[str]  # for a change to code that collectors share
    users: reach.Reach
    most_collectors: int
    depth: str  # triage, quick or full

    def verdict(self, change: Change) -> tuple[str, str]:
        source = self.tree.read(change.file)
        collectors = self._collectors(change.file, reach.line_names(source)[change.line - 1])
        for name in collectors:
            self._build(name, name == collectors[0])
        try:
            with self.tree.changed(change.file, change.applied_to(source), change.function):
                caught = next(((name, flags, failure)
                               for name, flags in self._trials(change, collectors)
                               if (failure := self._failure(name, flags))), None)
        except DoesNotCompile:
            return "invalid", "it does not compile"
        if not caught:
            return "pending" if self.depth == "triage" else "survived", " ".join(collectors)
        name, flags, failure = caught
        self._require_sound(name, flags, failure)
        return "caught", f"{name} {' '.join(flags)}: {failure}"

    def _collectors(self, file: str, line: str) -> list[str]:
        """Those that execute the line most. A baseline skips many cases, so it comes last."""
        if file.startswith("collectors/"):
            return [file.split("/")[1]]
        users = reach.users_of(self.users, file, line)
        ranked = sorted(self.candidates,
                        key=lambda name: (not users[name], name in BASELINES, -users[name]))
        return [name for name in ranked[:self.most_collectors] if users[name]] or ranked[:1]

    def _build(self, collector: str, is_first: bool) -> None:
        """Before the change, or the fault would stay in whatever was first compiled with it."""
        targets = [] if collector in BASELINES else [f"simulated/{collector}/bin/simulate"]
        if self.depth != "triage":
            variants = ["release", *(SANITIZERS if is_first and self.depth == "full" else ())]
            targets += [f"{variant}/{collector}/bin/{program}" for variant in variants
                        for program in ("check", "scenario", "describe")]
            targets += [f"release/{collector}/test/unit"]
            targets += [] if collector in BASELINES else [f"show/{collector}/bin/show"]
        for target in targets:
            if not (self.tree.root / "build" / target).exists():
                self.tree.make(f"build/{target}")

    def _require_sound(self, collector: str, flags: Sequence[str], failure: str) -> None:
        """A failure counts only if the same case passes without the fault."""
        if flags not in (FIRST, UNIT) and not failure.startswith((NO_VERDICT, VIEWER)):
            flags = [*(() if flags == ALL_SCHEDULES else flags), *case_flags(failure.split()[:1])]
        self.tree.require_once(" ".join([collector, *flags]),
                               lambda: self._failure(collector, flags))

    def _trials(self, change: Change, collectors: list[str]) -> list[tuple[str, Sequence[str]]]:
        """Each collector with each judge, the cheapest first."""
        judges: list[Sequence[str]] = [FIRST] if self.depth == "triage" else [FIRST, QUICK, UNIT]
        trials = [(name, judge) for judge in judges for name in collectors]
        if self.depth == "full":
            sanitized = [(*QUICK, "--variant", variant) for variant in SANITIZERS]
            return trials + [(collectors[0], judge) for judge in (*sanitized, FULL)]
        if self.depth == "quick" and change.operator == "split":
            return [*trials, (collectors[0], ALL_SCHEDULES)]
        return trials

    def _failure(self, collector: str, judge: Sequence[str]) -> str | None:
        if judge == FIRST:
            return self._first_schedules(collector)
        if judge == UNIT:
            return self._unit_tests(collector)
        return self.tree.first_failure(collector, judge)

    def _first_schedules(self, collector: str) -> str | None:
        """This needs one build and no harness, and is the end of half of all mutants."""
        if collector in BASELINES:
            return None
        program = f"build/simulated/{collector}/bin/simulate"
        self.tree.make(program)
        for model in ("user", "native"):
            done = self.tree.run(program, "random", "1", str(FIRST_SCHEDULES // 2), "/dev/null",
                                 GCLAB_OPTIONS=f"threads={model}")
            if done.returncode not in (0, SKIPPED):
                return done.stderr.partition("\n")[0] or f"exit status {done.returncode}"
        return None

    def _unit_tests(self, collector: str) -> str | None:
        program = f"build/release/{collector}/test/unit"
        self.tree.make(program)
        ending = watchdog.run([self.tree.root / program], {}, UNIT_PATIENCE)
        failed = [line for line in ending.stdout.splitlines() if "FAILED" in line]
        return f"{ending.hang or failed[:1]}" if ending.code else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("count", type=int, help="how many mutants that compile")
    add("--seed", type=int, default=1)
    add("--collectors", type=int, default=1, help="the most that one mutant is checked on")
    add("--depth", choices=("triage", "quick", "full"), default="quick",
        help="triage uses only the first judge, and leaves the mutants that pass it pending; "
             "full adds the sanitizers and the check at its full size")
    add("--only", action="append", metavar="TEXT",
        help="judge only the mutants whose descriptions contain this")
    add("--again", action="store_true", help="with --only, judge survivors once more")
    add("--on", action="append", default=[], metavar="COLLECTOR",
        help="judge shared code only on this collector; may be repeated")
    add("--seconds", type=float, default=float("inf"),
        help="begin no mutant after this long, and exit with status 3 if any is left")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    folder = ROOT / f"build/mutants/sample-{args.seed}"
    tree, log = Tree.at(folder / "tree"), folder / "log.jsonl"
    candidates = args.on or sorted(path.parent.name
                                   for path in tree.root.glob("collectors/*/gc_fast_paths.h"))
    users = reach.load(candidates) if len(candidates) > 1 else {}
    judge = Judge(tree, candidates, users, args.collectors, args.depth)
    lines = log.read_text(encoding="utf-8").splitlines() if log.exists() else []
    known = {(each["mutant"], each["start"]): each["outcome"] for each in map(json.loads, lines)}
    changes = operators.every_change(tree.root)
    random.Random(args.seed).shuffle(changes)

    tally: Counter[str] = Counter()
    with log.open("a", encoding="utf-8", buffering=1) as out:
        for change in changes:
            if tally.total() - tally["invalid"] == args.count:
                break
            outcome = known.get((str(change), change.start))
            is_due = not outcome or (outcome == "pending" and args.depth != "triage")
            if args.only:
                is_due = (is_due or (outcome == "survived" and args.again)) and any(
                    text in str(change) for text in args.only)
            if is_due:
                if time.monotonic() > deadline:
                    return 3
                start = sum(os.times()[:4])
                outcome, how = judge.verdict(change)
                seconds = round(sum(os.times()[:4]) - start, 1)
                print(f"{outcome:10} {seconds:4} s  {change}  {how[:120]}", flush=True)
                print(json.dumps({"mutant": str(change), "start": change.start, "outcome": outcome,
                                  "how": how, "processor_seconds": seconds}), file=out)
            tally[outcome or "not judged"] += 1
    print(f"of {len(changes)} mutants: "
          + ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
