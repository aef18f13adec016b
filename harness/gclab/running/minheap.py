"""The smallest heap in which a job finishes.

Every trial is kept in a cache, under the job's fingerprint, and the next trial follows from those
made so far. An interrupted search therefore goes on where it stopped, a coarse one can be refined,
and a repeated one runs nothing. Only running out of memory shows that a heap is too small: a crash
or a time-out ends the search with that status.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gclab import files, paths, units
from gclab.files import Json
from gclab.running import machine
from gclab.running.measure import Job, outcome

PAGE = 4096
SMALLEST_HEAP = 16 * PAGE
FIRST_GUESS = 16 << 20


@dataclass(frozen=True)
class Precision:
    """The gap left between a heap that failed and one that passed, as a fraction of the first."""

    smallest: float = 0.02
    others: float = 0.1
    confirmations: int = 3


class Search:
    """`attempt` runs the job in a heap of so many bytes and gives its status and detail."""

    def __init__(self, attempt: Callable[[int], Json], cache: Path, largest: int) -> None:
        self._attempt = attempt
        self._cache = cache
        self._largest = largest
        self._passes: Counter[int] = Counter()
        self._trouble: list[Json] = []
        self.too_small = 0
        self.trials = 0
        for _, trial in files.read_lines(cache) if cache.exists() else []:
            self._learn(trial)

    @staticmethod
    def of(job: Job, afresh: bool = False) -> "Search":
        # The number of cores decides how many threads a collector starts.
        cache = paths.scratch("minheap") / f"{job.fingerprint()}-{machine.cores()}.jsonl"
        if afresh:
            cache.unlink(missing_ok=True)
        return Search(lambda heap: outcome(job.with_options(heap=heap)), cache,
                      machine.memory_bytes() // 2)

    @property
    def enough(self) -> int | None:
        """The smallest heap that has passed, above every one that has ever failed."""
        return min((heap for heap in self._passes if heap > self.too_small), default=None)

    def narrow(self, precision: float, confirmations: int, guess: int = FIRST_GUESS) -> None:
        while heap := self._next_heap(precision, confirmations, guess):
            record = self._attempt(heap)
            trial = {"heap": heap, "status": record["status"], "detail": record["detail"]}
            self.trials += 1
            self._learn(trial)
            if trial["status"] in ("ok", "oom"):
                files.append_line(self._cache, trial)

    def result(self) -> Json:
        """Unless the status is ok, `bytes` is only a heap that is known to be enough, or None."""
        status, detail = "ok", ""
        if self._trouble:
            first = self._trouble[0]
            status = first["status"]
            detail = f"in a heap of {units.format_size(first['heap'])}: {first['detail']}"
        elif self.enough is None:
            status = "oom"
            detail = f"no heap up to {units.format_size(self.too_small)} is enough"
        return {"status": status, "detail": detail, "bytes": self.enough,
                "too_small": self.too_small}

    def _learn(self, trial: Json) -> None:
        if trial["status"] == "ok":
            self._passes[trial["heap"]] += 1
        elif trial["status"] == "oom":
            self.too_small = max(self.too_small, trial["heap"])
        else:
            self._trouble.append(trial)

    def _next_heap(self, precision: float, confirmations: int, guess: int) -> int | None:
        low, high = self.too_small, self.enough
        if self._trouble:
            return self._heap_past_trouble()
        if high is None:
            # A repeat that fails is close to the minimum, so step up gently from one.
            growth = 1 + 2 * precision if low in self._passes else 2
            return None if low >= self._largest else _pages(low * growth if low else guess)
        if not low and high > SMALLEST_HEAP:
            return max(_pages(high / 2), SMALLEST_HEAP)
        if low and high > low * (1 + precision) and _pages(math.sqrt(low * high)) < high:
            return _pages(math.sqrt(low * high))
        return high if self._passes[high] < confirmations else None

    def _heap_past_trouble(self) -> int | None:
        """One try in a roomy heap, in case the collector only thrashed or failed for want of it."""
        first = self._trouble[0]
        roomy = max(4 * first["heap"], 2 * self.too_small)
        if (self.enough or len(self._trouble) > 1 or first["status"] == "unsupported"
                or roomy > self._largest):
            return None
        return int(roomy)


def find_smallest(searches: Sequence[Search], precision: Precision) -> int | None:
    """The least minimum among rivals. Only those that may hold it are searched finely."""
    def smallest() -> int | None:
        return min((search.enough for search in searches if search.enough), default=None)

    for search in searches:
        # Starting well above the best so far avoids the slow runs just over a minimum.
        best = smallest()
        search.narrow(max(precision.others, precision.smallest), 1,
                      _pages(best * 1.5) if best else FIRST_GUESS)
    unrefined = list(searches)
    while best := smallest():
        rivals = [search for search in unrefined if search.enough and (
            search.enough == best or search.too_small * (1 + precision.smallest) < best)]
        if not rivals:
            break
        leader = min(rivals, key=lambda search: search.enough or 0)
        leader.narrow(precision.smallest, precision.confirmations)
        unrefined.remove(leader)
    return best


def find_largest(searches: Sequence[Search], precision: Precision) -> int | None:
    """The least heap in which all the rivals that can finish do."""
    guess = FIRST_GUESS
    for search in searches:
        search.narrow(precision.smallest, precision.confirmations, guess)
        guess = _pages(search.enough * 1.5) if search.enough else guess
    return max((search.enough for search in searches if search.enough), default=None)


def _pages(size: float) -> int:
    return math.ceil(size / PAGE) * PAGE
