"""Request latency, simple and metered, and the percentiles that describe it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gclab.analysis.eventlog import Integers

METERING_WINDOW_NS = 100_000_000


def percentiles(values: Integers | NDArray[np.float64], ranks: Sequence[float]) -> list[float]:
    """Nearest-rank percentiles: each is a value that occurred, and the 100th is the largest."""
    # Rounding keeps 99.9% of 1,000 at rank 999, where floating point gives a hair more.
    positions = np.ceil(np.round(np.array(ranks) * len(values) / 100, 6)).astype(int)
    return [float(value) for value in np.sort(values)[np.maximum(positions, 1) - 1]]


def metering_reach(starts: Integers, window_ns: int = METERING_WINDOW_NS) -> int:
    """How many requests to take on each side, for a window of `window_ns` at the average rate."""
    span = int(starts[-1] - starts[0])
    gaps = len(starts) - 1
    return max(1, min(gaps, round(gaps * window_ns / max(span, 1) / 2)))


def metered(starts: Integers, lengths: Integers, reach: int) -> NDArray[np.float64]:
    """Each request's latency had requests arrived evenly, and queued while the program paused.

    `starts` ascend. A request's synthetic start is interpolated between the starts of the requests
    `reach` before and after it (or the run's first and last); the earlier start counts.
    """
    index = np.arange(len(starts))
    first, last = np.maximum(index - reach, 0), np.minimum(index + reach, len(starts) - 1)
    share = (index - first) / np.maximum(last - first, 1)
    synthetic = starts[first] + (starts[last] - starts[first]) * share
    latency: NDArray[np.float64] = lengths + np.maximum(starts - synthetic, 0)
    return latency
