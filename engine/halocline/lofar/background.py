"""Split-window normalisation: each cell against the noise on either side of it."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

_GAP_BINS = 3  # covers the main lobe of a line, so that it does not raise its own background
# Over the geometric mean; 0.4 % of single-spectrum noise cells exceed it, which costs 0.1 dB.
_LINE_RATIO = 10.0
_TINY = np.float32(1e-36)


def normalised(power: NDArray[np.float32], *, side_bins: int) -> NDArray[np.float32]:
    """Return `power` [row, bin] over its background, which is 1 on average for noise.

    The first pass, in logarithms, finds the lines. The second leaves them out, so that a strong
    line casts no dark lane over a weak one beside it.
    """
    logarithm = np.log(power + _TINY)
    noise = logarithm < _split_mean(logarithm, side_bins) + np.log(_LINE_RATIO)
    share = _split_mean(noise.astype(np.float32), side_bins)
    total = _split_mean(np.where(noise, power, 0), side_bins)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where((total > 0) & (share > 0), power * share / total, np.sign(power))
    return np.asarray(ratio, np.float32)


def _split_mean(values: NDArray[np.float32], side_bins: int) -> NDArray[np.float32]:
    """The mean of `side_bins` cells on each side, beyond a gap around the cell."""
    reach, bins = side_bins + _GAP_BINS, values.shape[1]
    padded = np.pad(values, ((0, 0), (reach, reach)), mode="symmetric")
    ahead = uniform_filter1d(padded, side_bins, axis=1, origin=-(side_bins // 2))
    right = reach + _GAP_BINS + 1
    return np.asarray((ahead[:, :bins] + ahead[:, right : right + bins]) / 2)
