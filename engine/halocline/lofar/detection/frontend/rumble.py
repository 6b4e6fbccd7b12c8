"""Swell, tide and drift: sound below the searched cells that is loud enough to leak into them."""

import numpy as np
from scipy.linalg import solveh_banded

from halocline.array_types import Floats, Mask
from halocline.lofar.detection.frontend.frames import middle

_POINTS_PER_STEP = 16
_CORNER_CELLS = 1.8  # where half is taken; of a line at 3 cells, 0.15 dB
_ORDER = 4  # of the differences that the trend keeps small
_LOUD = 10.0  # the trend's size over that of the rest, both below 8 cells
_ALIASED = 0.15  # a higher tone folds into the trend at less than this share of its size


def rumble_in(sound: Floats, valid: Mask, step_samples: int) -> Floats | None:
    """The slow trend of `sound` [copy, sample], if that drowns the rest. Gaps hold zeros.

    The trend is Whittaker's smoother, which unlike a filter does not ring at ends and gaps.
    """
    size = step_samples // _POINTS_PER_STEP
    whole = len(valid) // size * size
    known = np.asarray(valid[:whole].reshape(-1, size).all(axis=1))
    if np.count_nonzero(known) < _POINTS_PER_STEP:
        return None
    means = sound[:, :whole].reshape(len(sound), -1, size).mean(axis=2, dtype=float)
    trends = _smoothed(means, known, _CORNER_CELLS * size / step_samples)
    trend, rest = middle(abs(trends[0, known])), middle(abs(means - trends)[0, known])
    if trend < _LOUD * rest or trend < _ALIASED * abs(sound[0]).mean(where=valid):
        return None
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

    spline = CubicSpline((np.arange(len(known)) + 0.5) * size - 0.5, trends, axis=1)
    return np.where(valid, spline(np.arange(len(valid))), 0).astype(np.float32)


def _smoothed(values: Floats, known: Mask, corner_cycles: float) -> Floats:
    """The curves that follow the `known` values of each row up to a corner, in cycles a value."""
    difference = np.diff(np.eye(_ORDER + 1), _ORDER)[:, 0]
    rows = np.ones(len(known) - _ORDER)
    bands = np.zeros((_ORDER + 1, len(known)))
    for lag, band in enumerate(bands):
        products = difference[lag:] * difference[: len(difference) - lag]
        band[: len(band) - lag] = np.convolve(rows, products)
    bands /= (2 * np.sin(np.pi * corner_cycles)) ** (2 * _ORDER)
    bands[0] += known + 1e-9  # which keeps a long gap solvable
    return solveh_banded(bands, (values * known).T, lower=True).T
