"""A collector's bin/simulate, and what its answers mean."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gclab import build, paths
from gclab.check.subject import LOG_LISTING_FILE, ROOM_FOR_GARBAGE, Status, Verdict
from gclab.collectors import Collector
from gclab.files import Json

# sim_verdict, of simulator/machine/machine.h.
PASSED, REFUSED, SKIPPED, DEADLOCK, LIVELOCK, CRASHED, WASTEFUL = 0, 2, 4, 5, 6, 7, 8
STATUSES: dict[int, Status] = {PASSED: "passed", REFUSED: "refused", SKIPPED: "skipped",
                               DEADLOCK: "hung", LIVELOCK: "hung", CRASHED: "crashed"}
INCLUDE_LINE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Answer:
    code: int
    messages: str
    records: list[Json]

    @property
    def verdict(self) -> Verdict:
        first, _, rest = self.messages.strip().partition("\n")
        return Verdict(STATUSES.get(self.code, "failed"), first, rest)


@dataclass(frozen=True)
class Simulator:
    collector: Collector
    binary: Path
    room: str  # options for a collector that keeps garbage

    @staticmethod
    def build(collector: Collector, description: Json) -> "Simulator":
        return Simulator(collector, build.program(collector, "simulate", "simulated"),
                         "" if description["precise"] else ROOM_FOR_GARBAGE)

    def run(self, words: Sequence[str | Path], options: str = "", may_leak: bool = False) -> Answer:
        done = subprocess.run([self.binary, *words], env=self.environment(options, may_leak),
                              stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                              errors="replace", check=False)
        # A collector may print things of its own.
        lines = [line for line in done.stdout.splitlines() if line.startswith('{"simulator": ')]
        return Answer(done.returncode, done.stderr, [json.loads(line) for line in lines])

    def environment(self, options: str, may_leak: bool = False) -> dict[str, str]:
        return {**os.environ, "GCLAB_OPTIONS": ",".join(filter(None, [self.room, options])),
                "GCLAB_CHECK_LOG": str(self.collector.folder / LOG_LISTING_FILE),
                **({"GCLAB_MAY_LEAK": "yes"} if may_leak else {})}


def why_unfit(description: Json) -> str | None:
    if description["thread_models"] == ["native"]:
        return "it needs kernel threads, and the simulator's are coroutines"
    return None


def predates_costs(collector: Collector) -> bool:
    """Whether it is written against the headers of 1.0, whose check did not ask about waste."""
    return collector.is_external and any(
        (paths.ROOT / "compat" / name).is_file() for source in collector.folder.rglob("*.[ch]")
        for name in INCLUDE_LINE.findall(source.read_text(encoding="utf-8", errors="replace")))
