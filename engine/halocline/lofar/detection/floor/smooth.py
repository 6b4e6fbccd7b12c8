"""The floor of calm noise: one colour, times a gain for each half step.

An error of a few per cent in the floor looks like a wandering line, but a floor that follows every
ripple swallows such lines. So the colour is only as detailed as the data show it must be.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from halocline.array_types import Floats, Mask
from halocline.lofar.detection.frontend.frames import middle, running_median
from halocline.lofar.detection.tile import Tile

_MEDIAN_CELLS = 13
_CELLS_PER_TERM = 5  # the colour's polynomial never follows features narrower than this
_TERM_PENALTY = 7.0  # a term must explain this many variances
_CLIP = 4.0  # power beyond this, in units of the floor, counts no further: lines barely lift it
_CLIPPED_MEAN = 1 - np.exp(-_CLIP)
_SLOPE_MARGIN = np.float32(0.25)  # on a steep slope, a cell is not level within itself
_LEAKAGE = np.float32(1e-3)
_OVERSTATED = 1.5
_CORRELATED_CELLS = 2.0  # Hann cells that carry as much as one independent value


def smooth_floor(tile: Tile, power: Floats, known: Mask | None = None) -> Floats:
    """The expected noise in each cell of the tile's spectrogram `power`; infinite where there is
    no sound. Only cells that are `known` are looked at."""
    heard = power[:, tile.heard]
    sounding = (tile.row_presence > 0.2) & (middle(heard) > 0)
    floor = np.full(power.shape, np.inf, np.float32)
    if not sounding.any():
        return floor
    heard = heard[sounding] + np.float32(1e-13) * heard.max()  # the FFT's own rounding
    counted = np.ones(heard.shape, np.float32)
    if known is not None:
        counted *= known[sounding, tile.heard]
    colour = running_median(middle(heard.T), _MEDIAN_CELLS, keep_ends=True)
    gain = middle(heard / colour)[:, None]
    colour = running_median(middle((heard / gain).T), _MEDIAN_CELLS, keep_ends=True) / np.float32(
        np.log(2)
    )
    gain = gain * _clipped_mean(heard / (gain * colour), counted, 1)[:, None]
    colour = colour * _clipped_mean(heard / (gain * colour), counted, 0)
    guesses = [0.0] if tile.log_colour is None else [0.0, tile.log_colour[tile.heard]]
    fitted = _smooth_colour(colour, counted.sum(axis=0), guesses)
    # Past a filter's edge, little is left but what the window leaks from beside it.
    colour = np.maximum(fitted, _LEAKAGE * maximum_filter1d(fitted, 2 * _MEDIAN_CELLS))
    colour *= 1 + _SLOPE_MARGIN * np.square(np.gradient(np.log(colour)))
    # Cells that are overstated on purpose would drag the floor down beside them, and so make lines.
    counted *= colour < _OVERSTATED * fitted
    found = colour * gain * _clipped_mean(heard / (gain * colour), counted, 1)[:, None]
    # A row that is partly gap holds less noise, which must not be made up by gain.
    floor[sounding, tile.heard] = found / tile.row_presence[sounding, None].astype(np.float32)
    return floor


def _clipped_mean(ratios: Floats, counted: Floats, axis: int) -> Floats:
    total = (np.minimum(ratios, _CLIP) * counted).sum(axis=axis) / np.float32(_CLIPPED_MEAN)
    return (total + 1e-2) / (counted.sum(axis=axis) + 1e-2)


def _smooth_colour(spectrum: Floats, rows: Floats, guesses: list[Any]) -> Floats:
    """The simplest fit to the spectrum without its lines, from the best of some guesses at its
    logarithm."""
    levels, cells = np.log(spectrum), np.arange(len(spectrum))
    enough = rows >= 0.3 * rows.max()
    levels = np.interp(cells, cells[enough], levels[enough])
    spread = 1.05 / np.sqrt(max(rows.max(), 1))
    fits = [(guess, *_fitted(levels - guess, spread)) for guess in guesses]
    guess, smooth, _ = min(fits, key=lambda fit: fit[2])
    return np.exp(guess + smooth).astype(np.float32)


def _fitted(levels: Floats, spread: float) -> tuple[Floats, float]:
    """The polynomial of the degree that costs least, and that cost."""
    local = running_median(levels, _MEDIAN_CELLS, keep_ends=True)
    line = levels > local + 3 * spread
    line[1:-1] |= (line[:-2] | line[2:]) & (levels > local)[1:-1]
    levels = np.where(line, local, levels)
    basis = _polynomials(len(levels))
    terms = levels @ basis
    misfits = (levels @ levels - np.cumsum(np.square(terms))) / (spread**2 * _CORRELATED_CELLS)
    costs = misfits + _TERM_PENALTY * (np.arange(len(terms)) + line.sum() / _CORRELATED_CELLS)
    count = 1 + np.argmin(costs)
    smooth = basis[:, :count] @ terms[:count]
    # What a polynomial cannot follow, such as a filter's edge, must not be left standing.
    excess = running_median(levels, 7, keep_ends=True) - smooth
    return smooth + excess * _beyond_chance(abs(excess), 2.2 * spread), float(costs.min())


@lru_cache(maxsize=8)
def _polynomials(cells: int) -> Floats:
    """Orthonormal, [cell, degree]. They are finest at the ends, as is real noise near 0 Hz."""
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, cells), cells // _CELLS_PER_TERM)
    return np.linalg.qr(terms)[0]


def _beyond_chance(excess: Floats, limit: Floats | float) -> Floats:
    """0 up to `limit`, then rising quickly to 1."""
    return 1 - np.square(np.square(limit / np.maximum(excess, limit)))
