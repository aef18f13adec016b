"""The collector under test, built in one variant, and what one run of it means."""

import re
import signal
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gclab import build
from gclab.check import watchdog
from gclab.collectors import Collector
from gclab.errors import UsageError
from gclab.files import Json
from gclab.running import options as heap_options

Status = Literal["passed", "skipped", "refused", "failed", "crashed", "hung"]

OPTION_SETS_FILE = "check-options"
LOG_LISTING_FILE = "check-log"
# A baseline that keeps garbage cannot live in the small heaps that the cases ask for.
ROOM_FOR_GARBAGE = "initial-heap=1M,heap=4G"


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    output: str = ""  # the rest of what it printed, such as a sanitizer's stack trace

    @property
    def is_failure(self) -> bool:
        return self.status not in ("passed", "skipped")


@dataclass(frozen=True)
class Subject:
    collector: Collector
    variant: str
    check: Path
    scenario: Path
    describe: Path
    description: Json

    @staticmethod
    def build(collector: Collector, variant: str) -> "Subject":
        names = ["check", "scenario", "describe"]
        built = build.programs([collector], names, variant)
        check, scenario, describe = (built[collector, name] for name in names)
        return Subject(collector, variant, check, scenario, describe, dict(build.ask(describe)))

    def validate(self, options: str) -> None:
        settings = dict(pair.partition("=")[::2] for pair in options.split(",") if pair)
        for key in settings:
            heap_options.check_key(self.description, key)
        if settings and (reason := heap_options.refusal(self.describe, settings)):
            raise UsageError(reason)

    def option_sets(self) -> list[str]:
        """The collector's other configurations that need checking, one on each line of a file."""
        path = self.collector.folder / OPTION_SETS_FILE
        if not path.exists():
            return []
        sets = []
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            text = re.sub(r"\s*=\s*", "=", line.partition("#")[0]).replace(",", " ")
            if options := ",".join(text.split()):
                try:
                    self.validate(options)
                except UsageError as error:
                    raise UsageError(f"{path}:{number}: {error}") from None
                sets.append(options)
        return sets

    def run(self, argv: Sequence[str | Path], options: str, patience: watchdog.Patience,
            cancel: threading.Event | None = None) -> Verdict:
        room = "" if self.description["precise"] else ROOM_FOR_GARBAGE
        # The cases drop objects without discarding them, which only a collector can make good.
        finds_leaks = int(not self.description["explicit_free"])
        env = {"GCLAB_OPTIONS": ",".join(filter(None, [room, options])),
               "GCLAB_CHECK_LOG": str(self.collector.folder / LOG_LISTING_FILE),
               "ASAN_OPTIONS": f"allocator_may_return_null=1:detect_leaks={finds_leaks}",
               "UBSAN_OPTIONS": "print_stacktrace=1",
               "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0:allocator_may_return_null=1"}
        return _judge(watchdog.run(argv, env, patience, cancel))


def _judge(ending: watchdog.Ending) -> Verdict:
    first, _, rest = ending.stderr.strip().partition("\n")
    if ending.hang:
        return Verdict("hung", ending.hang, ending.stderr)
    if ending.code == 0:
        return Verdict("passed", output=ending.stdout)
    if report := re.search(r"SUMMARY: (\w+Sanitizer.*)|(.*: runtime error: .*)", ending.stderr):
        return Verdict("crashed", report[1] or report[2], ending.stderr)
    if ending.code < 0:
        return Verdict("crashed", first or signal.strsignal(-ending.code) or "a signal", rest)
    status: Status = "skipped" if ending.code == 4 else "refused" if ending.code == 2 else "failed"
    return Verdict(status, first or f"exit status {ending.code}", rest)
