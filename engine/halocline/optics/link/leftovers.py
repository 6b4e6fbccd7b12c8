"""Blinking beside a message that was too brief or broken to read. It may have been part of it."""

import math

import numpy as np
from scipy.special import expit

from halocline.array_types import Float64s
from halocline.optics.link.runs import Run, chip_means

NEAR_CHIPS = 50
_LEAST_VARIANCE = 0.02  # of a chip's level: clutter is no quieter than this beside a clean message
_SWITCH_NATS = 3.5  # One switch counts for no more, so that a flash or a fleck proves little.
_LEFTOVER_NATS = 8.0  # against there being any


def chip_variance(trace: Float64s, run: Run) -> float:
    """The noise in a chip's mean level, in a trace that runs from 0 to 1."""
    errors = chip_means(trace, run.chip_starts.ravel(), run.rate) - run.lit.ravel()
    return max(float(np.median(abs(errors - np.median(errors))) * 1.48) ** 2, _LEAST_VARIANCE)


def leftover_chance(beside: Float64s, rate: float, variance: float, odds: float) -> float:
    """The chance that the light was still switching somewhere in a stretch of its trace.

    `odds` says how much likelier than usual that is, on other evidence.
    """
    starts = np.arange(0, len(beside) - 2 * rate, rate / 2, dtype=np.float64)
    steps = abs(chip_means(beside, starts + rate, rate) - chip_means(beside, starts, rate))
    nats = np.minimum((2 * steps - 1) / (4 * variance), _SWITCH_NATS)
    totals = np.cumsum(np.r_[0, np.logaddexp(math.log(0.75), math.log(0.25) + nats)])
    return float(
        expit(np.max(totals - np.minimum.accumulate(totals)) - _LEFTOVER_NATS + math.log(odds))
    )
