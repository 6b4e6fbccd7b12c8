"""How many independent looks lie behind the data.

Told of three times too many, a network takes speckle for targets. So a stated number is believed
only as far as the data bear it out.
"""

import math
from typing import NamedTuple

import numpy as np

from halocline.array_types import Complex128s, Float64s, Mask
from halocline.oawrs.deconvolution.pattern import MEDIAN_SQUARE, sidelobe_leakage
from halocline.oawrs.deconvolution.tapers import taper_weights

MOST_LOOKS = 4096.0  # the most that the networks were trained on
_FEWEST_FOR_EXACT = 60.0  # the paper's "exact" images hold speckle worth about 200 looks
_TOLERANCE = 1.35  # by which a stated number may exceed a precise estimate
_LOOKS_COMPARED = 64
# Orthogonal polynomials of degree 1 to 4 over five beams: the scene fills the first three, and
# speckle fills all alike.
_POLYNOMIALS = np.array(
    [[-2, -1, 0, 1, 2], [2, -1, -2, -1, 2], [-1, 2, 0, -2, 1], [1, -4, 6, -4, 1]]
)
_POLYNOMIALS = _POLYNOMIALS / np.linalg.norm(_POLYNOMIALS, axis=1, keepdims=True)


class Speckle(NamedTuple):
    looks: float
    scatter: float  # the factor by which chance may have moved `looks`
    busy: float  # the factor by which the scene's own detail may have lowered it


def believed_looks(stated: float | None, image: Float64s, window: Float64s, seen: Mask) -> float:
    """The `stated` looks, unless the speckle of `image` shows that there are clearly fewer."""
    looks, scatter, busy = measured_speckle(image, window, seen)
    if stated is None:  # too few cost only sharpness, so lean that way
        return max(1.0, looks / scatter**0.3)
    if stated == math.inf:
        if looks * scatter * busy**2 > _FEWEST_FOR_EXACT and _is_realisable(image, window):
            return stated
        return min(looks * busy, MOST_LOOKS)
    return looks * busy if stated > _TOLERANCE * looks * scatter * busy else stated


def _is_realisable(image: Float64s, window: Float64s) -> bool:
    """Whether fields that are nowhere negative blur to these rows. Speckle seldom does."""
    count = int(np.argmin(np.append(window, 0) > 1e-4))  # weaker lags hold mostly rounding
    lags = np.fft.rfft(image[:: 1 + len(image) // 16])[:, :count] / window[:count]
    toeplitz = lags[:, np.abs(np.subtract.outer(range(count), range(count)))]
    return bool((np.linalg.eigvalsh(toeplitz, "L")[:, 0] > -1e-3 * lags[:, 0].real).all())


def measured_speckle(image: Float64s, window: Float64s, seen: Mask) -> Speckle:
    """The looks of an image [row, cell] on the phase grid.

    The logarithm of a mean of L looks has a variance of trigamma(L). It is measured by the fourth
    difference of adjacent beams, where the scene is flattest and not filled by sidelobes, which
    move together. `seen` [cell] is false where the image was filled in.
    """
    cells = image.shape[1]
    pattern = np.fft.hfft(window, cells)
    beam = math.ceil(cells / pattern[0])
    centres = np.arange(0, cells, max(beam // 4, 1))
    taps = (centres[:, None] + beam * np.arange(-2, 3)) % cells
    taps = taps[seen[taps].all(1)]
    if not len(taps):
        return Speckle(1.0, math.inf, 1.0)
    shapes = np.log(image)[:, taps] @ _POLYNOMIALS.T
    leakage = sidelobe_leakage(image, window)[:, taps].sum(2) / image[:, taps].sum(2)
    clean = leakage <= max(0.3, np.quantile(leakage, 0.2))
    structure, speckle = (shapes[clean, :3] ** 2).sum(1), shapes[clean, 3] ** 2
    flattest = structure <= np.quantile(structure, 0.4)
    correlation = pattern[beam * np.abs(np.arange(5)[:, None] - np.arange(5)) % cells] / pattern[0]
    gain = _POLYNOMIALS[3] @ correlation @ _POLYNOMIALS[3]
    variance = max(np.median(speckle[flattest]) / MEDIAN_SQUARE / gain, 1 / MOST_LOOKS)
    # Speckle alone leaves as much in the structure chosen. Where far more is left, part of what
    # was measured is the scene.
    busy = max(1.0, np.median(structure[flattest]) / (3 * variance))
    scatter = math.exp(10 / math.sqrt(flattest.sum()))  # about 2.5 standard errors
    return Speckle(float(np.clip(1 / variance + 0.2, 1, MOST_LOOKS)), scatter, float(busy))


def independent_share(snapshots: Complex128s) -> float:
    """The share of the looks of [row, look, element] that count as independent.

    Overlapping sub-apertures and oversampled range cells correlate looks in the same way in every
    row, and the scene has no part in it. It takes several rows.
    """
    chosen = snapshots[:, :_LOOKS_COMPARED]
    rows, looks, elements = chosen.shape
    beams = np.fft.fft(chosen * taper_weights("tukey", elements)).transpose(2, 0, 1)
    beams /= np.sqrt(np.mean(np.abs(beams) ** 2, 2, keepdims=True)) + 1e-150
    power = np.abs(beams) ** 2
    # Leaving out each row's product with itself removes the bias of a short average.
    squared = np.abs(beams.mT @ beams.conj()) ** 2 - power.mT @ power
    own = np.trace(squared, axis1=1, axis2=2)
    redundancy = np.median(squared.sum((1, 2)) / np.maximum(own, 1e-150))
    chance = 1 + 4 / (rows * math.sqrt(elements))
    return 1.0 if redundancy < chance else max(1 / float(redundancy), 1 / looks)
