"""Find the two levels of a keyed light, which drift with the exposure and the water."""

import numpy as np
from scipy import ndimage

from halocline.array_types import Float64s, Mask

FEWEST_SWITCHES = 8
_WINDOW_FRAMES, _WINDOW_HOLDS = 65, 8  # Levels are taken over the longer of these.


def two_levels(trace: Float64s) -> Float64s | None:
    """The trace scaled so that it is 0 when low and 1 when high. None if it never switches."""
    smooth = ndimage.uniform_filter1d(trace, 2)
    turns = np.flatnonzero(np.diff(smooth > (smooth.min() + smooth.max()) / 2))
    hold = np.median(np.diff(turns)) if len(turns) >= FEWEST_SWITCHES else 0
    window = max(_WINDOW_FRAMES, int(_WINDOW_HOLDS * hold))
    middle = ndimage.uniform_filter1d(smooth, window)
    power = ndimage.uniform_filter1d((smooth - middle) ** 2, window // 2)
    busy = np.flatnonzero(power > 0.6 * np.percentile(power, 97))
    if not len(busy):
        return None
    high, low = (ndimage.percentile_filter(smooth, q, window)[busy] for q in (92, 8))
    lit = smooth > np.interp(np.arange(len(trace)), busy, (high + low) / 2)
    for _ in range(2):
        if lit.all() or not lit.any():
            return None
        low, high = (_level(trace, side, window) for side in (~lit, lit))
        scaled = (trace - low) / np.maximum(high - low, 0.3 * abs(np.median(high - low)) + 1e-30)
        lit = _softened(scaled) > 0.5
    return scaled.clip(-0.25, 1.25)


def shortest_holds(scaled: Float64s) -> float | None:
    """About how many frames its shorter stays at one level last. None if it hardly switches."""
    scaled = _softened(scaled)
    clear = np.flatnonzero(abs(scaled - 0.5) > 0.15)
    turns = np.flatnonzero(np.diff(scaled[clear] > 0.5))
    if len(turns) < FEWEST_SWITCHES:
        return None
    before, after = clear[turns], clear[turns + 1]
    crossings = before + (after - before) * (0.5 - scaled[before]) / (
        scaled[after] - scaled[before]
    )
    holds = np.diff(crossings)
    return float(holds[holds < 1.5 * np.percentile(holds, 25)].mean())


def _softened(scaled: Float64s) -> Float64s:
    """With less noise, though a chip of one frame still crosses the middle."""
    return np.asarray(ndimage.convolve1d(scaled, [0.17, 0.66, 0.17]))


def _level(trace: Float64s, chosen: Mask, window: int) -> Float64s:
    """The local mean of the chosen frames, carried across the stretches that have none."""
    # Frames next to a switch are only partly lit.
    weights = chosen * np.where(ndimage.binary_erosion(chosen), 1, 0.05)
    shares, sums = ndimage.gaussian_filter1d([weights, weights * trace], window / 4)
    known = np.flatnonzero(chosen)
    return np.interp(np.arange(len(trace)), known, sums[known] / shares[known])
