"""The beam pattern as an operator on one period of element phase.

Every method works on this phase grid, where cell `c` of `cells` holds the plane wave that advances
by `2 pi c / cells` from one element to the next. There the blur is a circular convolution, whatever
the spacing, and it multiplies the field's first `elements` Fourier coefficients, its lags.
"""

from dataclasses import dataclass

import numpy as np

from halocline.array_types import Complex128s, Float64s, Mask

FEWEST_ELEMENTS, MOST_ELEMENTS = 8, 256
CELLS_PER_BEAM = 20
_COARSEST_STRIDE = 16  # of both networks
MEDIAN_SQUARE = 0.455  # of a standard normal variable
_DEEPEST_NULL = 1e-12  # of a row's peak; below it lies only rounding


def phase_cells(elements: int) -> int:
    """The grid grows with the array, so that a beam always spans about the same cells."""
    return -(-CELLS_PER_BEAM * elements // _COARSEST_STRIDE) * _COARSEST_STRIDE


def lag_window(taper: Float64s) -> Float64s:
    """The taper's autocorrelation [lag], scaled so that a flat field S beamforms to S."""
    window = np.correlate(taper, taper, "full")[len(taper) - 1 :]
    return window / window[0]


def blur(field: Float64s, window: Float64s) -> Float64s:
    """The expected conventional image [..., cell] of a field."""
    lags = np.fft.rfft(field)[..., : len(window)]
    return positive(np.fft.irfft(lags * window, field.shape[-1]))


def sidelobe_leakage(image: Float64s, window: Float64s) -> Float64s:
    """About how much of each beam [..., cell] came in through its sidelobes."""
    cells = image.shape[-1]
    pattern = np.fft.hfft(window, cells) / cells
    sidelobes = pattern * (np.abs(np.fft.fftfreq(cells, 1 / cells)) > 1 / pattern[0])
    return np.fft.irfft(np.fft.rfft(image) * np.fft.rfft(sidelobes), cells)


def positive(image: Float64s) -> Float64s:
    """Lift exact nulls, and what rounding left below them, so that logarithms are finite."""
    return np.maximum(image, _DEEPEST_NULL * image.max(-1, keepdims=True))


@dataclass(frozen=True)
class LookGroup:
    """Looks that share their dead channels. Sub-apertures each make a group of their own."""

    snapshots: Complex128s  # [row, look, element], scaled so that their outer products sum to
    # `share` of the covariance; dead channels hold zeros
    live: Mask  # [element]
    share: float  # of all looks


def group_window(groups: list[LookGroup], taper: Float64s) -> Float64s:
    """The lag window of the image that `conventional_image` forms."""
    gains = [group.share * np.sum((taper * group.live) ** 2) for group in groups]
    return np.average([lag_window(taper * group.live) for group in groups], 0, gains)


def _white_gain(groups: list[LookGroup], taper: Float64s) -> float:
    return sum(group.share * float(np.sum((taper * group.live) ** 2)) for group in groups)


def conventional_lags(groups: list[LookGroup], taper: Float64s) -> Complex128s:
    """The lags [row, lag] of the mean beam power."""
    elements = len(taper)
    beams = np.fft.fft(np.concatenate([g.snapshots for g in groups], axis=1) * taper, 2 * elements)
    power = (beams.real**2 + beams.imag**2).sum(axis=1) / _white_gain(groups, taper)
    return np.fft.ihfft(power)[:, :elements]


def conventional_image(groups: list[LookGroup], taper: Float64s) -> Float64s:
    """The mean beam power [row, cell] on the phase grid."""
    return positive(np.fft.hfft(conventional_lags(groups, taper), phase_cells(len(taper))))


@dataclass(frozen=True, kw_only=True)
class Rows:
    """A block of independent problems, as every method receives it. Each row is normalised."""

    image: Float64s  # [row, cell] on the phase grid, above zero
    window: Float64s  # [lag] of the beam pattern behind `image`
    looks: float  # independent ones; infinite for an exact convolution
    groups: list[LookGroup]  # empty without element data
    seen: Mask | None = None  # [cell], if the rest of `image` is only filled in
    looks_by_cell: Float64s | None = None  # [row, cell], where neighbouring rows lent theirs
    # The share of `image` that they lent, and their part of it: [2, row, cell].
    borrowed: Float64s | None = None
