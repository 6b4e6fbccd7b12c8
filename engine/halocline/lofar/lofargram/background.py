"""Split-window normalisation: each cell against the noise on either side of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_GAP_BINS = 3  # covers the main lobe of a line, so that it does not raise its own background
# Over the geometric mean; 0.4 % of single-spectrum noise cells exceed it, which costs 0.1 dB.
_LINE_RATIO = 10.0
_TINY = np.float32(1e-36)
_HIGHEST_RATIO = np.float32(1e20)  # a computed tone may have no noise beside it at all
_CHUNK_CELLS = 2**17  # stays in the cache
# A float's leading bits are its logarithm, to a quarter of an octave: enough to tell a line.
_DROPPED_BITS, _STEPS_PER_OCTAVE = 21, 4


def normalised(power: NDArray[np.float32], *, side_bins: int) -> NDArray[np.float32]:
    """Return `power` [row, bin] over its background, which is 1 on average for noise.

    The first pass, in logarithms, finds the lines. The second leaves them out, so that a strong
    line casts no dark lane over a weak one beside it.
    """
    bins, margin = power.shape[1], 2 * (side_bins + _GAP_BINS)
    ratio, rows = np.empty_like(power), max(_CHUNK_CELLS // (bins + 2 * margin), 1)
    columns = np.pad(np.arange(bins), margin, mode="symmetric")
    for first in range(0, len(power), rows):
        part, out = power[first : first + rows], ratio[first : first + rows]
        edges = part[:, columns[:margin]], part[:, columns[-margin:]]
        background = _background(np.concatenate([edges[0], part, edges[1]], axis=1), side_bins)
        with np.errstate(over="ignore"):
            np.divide(part, background, out=out)
        if np.fmax.reduce(out, axis=None) > _HIGHEST_RATIO:
            np.minimum(out, _HIGHEST_RATIO, out=out)
    return ratio


def _background(padded: NDArray[np.float32], side_bins: int) -> NDArray[np.float32]:
    """Each of the two passes uses up half of the padding."""
    reach, count = side_bins + _GAP_BINS, 2 * side_bins
    narrowest = np.min_scalar_type(count * 1100)  # the steps stay under 1024, plus the ratio's
    logarithm = (padded.view(np.uint32) >> _DROPPED_BITS).astype(narrowest)
    limit = _beside(logarithm, side_bins)
    limit += round(count * _STEPS_PER_OCTAVE * math.log2(_LINE_RATIO))
    logarithm *= count
    noise = logarithm[:, reach:-reach] < limit
    background = _beside(padded[:, reach:-reach] * noise, side_bins)
    counts = _beside(noise.astype(np.min_scalar_type(count)), side_bins)
    counts += counts == 0
    background += _TINY
    background /= counts
    return background


def _beside(values: NDArray[Any], side_bins: int) -> NDArray[Any]:
    """The sum of `side_bins` cells on each side, beyond a gap around the cell."""
    sums, apart = _running_sums(values, side_bins), side_bins + 2 * _GAP_BINS + 1
    return sums[:, :-apart] + sums[:, apart:]


def _running_sums(values: NDArray[Any], length: int) -> NDArray[Any]:
    """Sums of `length` neighbours, by doubling: unlike a cumulative sum, it cancels nothing."""
    if length == 1:
        return values
    half = length // 2
    halves = _running_sums(values, half)
    sums = halves[:, :-half] + halves[:, half:]
    return sums[:, :-1] + values[:, length - 1 :] if length % 2 else sums
