"""Split-window normalisation: each cell against the noise on either side of it."""

import math

import numpy as np
from numpy.typing import NDArray

_GAP_BINS = 3  # covers the main lobe of a line, so that it does not raise its own background
# Over the geometric mean; 0.4 % of single-spectrum noise cells exceed it, which costs 0.1 dB.
_LINE_RATIO = 10.0
_TINY = np.float32(1e-36)
_HIGHEST_RATIO = np.float32(1e20)  # a computed tone may have no noise beside it at all
_CHUNK_CELLS = 2**16  # stays in the cache


def normalised(power: NDArray[np.float32], *, side_bins: int) -> NDArray[np.float32]:
    """Return `power` [row, bin] over its background, which is 1 on average for noise.

    The first pass, in logarithms, finds the lines. The second leaves them out, so that a strong
    line casts no dark lane over a weak one beside it.
    """
    ratio, rows = np.empty_like(power), max(_CHUNK_CELLS // power.shape[1], 1)
    reach = side_bins + _GAP_BINS
    columns = np.pad(np.arange(power.shape[1]), reach, mode="symmetric")

    def beside(values: NDArray[np.float32]) -> NDArray[np.float32]:
        """The sum of `side_bins` cells on each side, beyond a gap around the cell."""
        edges = values[:, columns[:reach]], values[:, columns[-reach:]]
        sums = _running_sums(np.concatenate([edges[0], values, edges[1]], axis=1), side_bins)
        return sums[:, : values.shape[1]] + sums[:, -values.shape[1] :]

    for first in range(0, len(power), rows):
        part = power[first : first + rows]
        logarithm = np.log(part + _TINY)
        limit = beside(logarithm) / (2 * side_bins) + math.log(_LINE_RATIO)
        noise = (logarithm < limit).astype(np.float32)
        background = (beside(part * noise) + _TINY) / np.maximum(beside(noise), 1)
        with np.errstate(over="ignore"):
            np.minimum(part / background, _HIGHEST_RATIO, out=ratio[first : first + rows])
    return ratio


def _running_sums(values: NDArray[np.float32], length: int) -> NDArray[np.float32]:
    """Sums of `length` neighbours, by doubling: unlike a cumulative sum, it cancels nothing."""
    if length == 1:
        return values
    half = length // 2
    halves = _running_sums(values, half)
    sums = halves[:, :-half] + halves[:, half:]
    return sums[:, :-1] + values[:, length - 1 :] if length % 2 else sums
