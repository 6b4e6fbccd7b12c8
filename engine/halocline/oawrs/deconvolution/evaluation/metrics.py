"""How close and how sharp an estimate is. All inputs are linear intensity."""

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.errors import InputError

_DEEPEST_DB = -120.0  # below the truth, so that one exact zero does not decide a score


def mean_square_db(estimate: ArrayLike, truth: ArrayLike) -> float:
    """The mean squared error in dB², where both are known and the truth is above zero."""
    return float(np.mean(_errors_db(estimate, truth)[0] ** 2))


def gain_over_cbf(estimate: ArrayLike, cbf: ArrayLike, truth: ArrayLike) -> float:
    """CBF's mean squared dB error over the estimate's, which is the ratio of their NMSEs."""
    return mean_square_db(cbf, truth) / max(mean_square_db(estimate, truth), 1e-30)


def nmse(estimate: ArrayLike, truth: ArrayLike, reference: ArrayLike | None = None) -> float:
    """The paper's equation 12, with levels in dB over `reference` (by default the lowest truth).

    The paper's own reference is the lowest level in each row of the CBF image.
    """
    over = np.asarray(1.0 if reference is None else reference)
    errors_db, known = _errors_db(np.asarray(estimate) / over, np.asarray(truth) / over)
    levels_db = 10 * np.log10(known / known.min() if reference is None else known)
    return float(np.sum(errors_db**2) / np.sum(levels_db**2)) if levels_db.any() else np.nan


def _errors_db(estimate: ArrayLike, truth: ArrayLike) -> tuple[Float64s, Float64s]:
    found, true = np.broadcast_arrays(np.asarray(estimate, float), np.asarray(truth, float))
    known = np.isfinite(found) & np.isfinite(true) & (true > 0)
    if not known.any():
        raise InputError("The estimate and the truth have no cell in common to compare.")
    ratio = np.maximum(found[known] / true[known], 10 ** (_DEEPEST_DB / 10))
    return 10 * np.log10(ratio), true[known]


def width_3db(cut: ArrayLike, axis: ArrayLike, near: float | None = None) -> float:
    """The half-power width of the highest peak, or of the one uphill of `near`, in `axis` units.

    It is NaN if the cut does not fall to half on both sides.
    """
    values, positions = np.asarray(cut, float), np.asarray(axis, float)
    peak = _peak(values, positions, near)
    edges = []
    for side in (slice(peak, None), slice(peak, None, -1)):
        flank, places = (
            values[side] / values[peak] if values[peak] > 0 else values[:0],
            positions[side],
        )
        below = np.flatnonzero(~(flank > 0.5))
        if not len(below):
            return np.nan
        crossing = [below[0], below[0] - 1]
        edges.append(np.interp(0.5, flank[crossing], places[crossing]))
    return float(abs(edges[0] - edges[1]))


def peak_position(cut: ArrayLike, axis: ArrayLike, near: float | None = None) -> float:
    """Where that peak lies: the centroid of its upper three quarters, over the cut's floor."""
    values, positions = np.asarray(cut, float), np.asarray(axis, float)
    peak = _peak(values, positions, near)
    if not values[peak] > 0:
        return np.nan
    floor = min(np.nanmedian(values), values[peak] / 2)
    excess = values - floor - (values[peak] - floor) / 4
    outside = np.flatnonzero(~(excess > 0))
    lobe = slice(
        outside[outside < peak].max(initial=-1) + 1,
        outside[outside > peak].min(initial=len(values)),
    )
    return float(np.average(positions[lobe], weights=excess[lobe]))


def _peak(values: Float64s, positions: Float64s, near: float | None) -> int:
    heights = np.pad(np.nan_to_num(values, nan=-np.inf), 1, constant_values=-np.inf)
    if near is None:
        return int(heights[1:-1].argmax())
    place = int(np.abs(positions - near).argmin()) + 1
    while (around := heights[place - 1 : place + 2]).max() > heights[place]:
        place += int(around.argmax()) - 1
    return place - 1
