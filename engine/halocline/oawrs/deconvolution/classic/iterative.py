"""Deconvolution without training: cross-checks for the networks.

Both estimate what stands above each row's floor. Without that bound, they ring round every strong
feature and dig holes beside it. Both fit speckle if left to run, so the number of iterations
follows the number of looks.
"""

import math
from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.deconvolution.pattern import Rows, blur, lag_window
from halocline.oawrs.deconvolution.tapers import taper_weights

Update = Callable[[Rows, Float64s], Float64s]  # from the modelled image to the estimate's factor

_MOST_OPENING_STEPS = 5
_LEAST_START = 0.05  # of the floor: multiplying cannot lift an excess of zero


def richardson_lucy(rows: Rows, iterations: int | None) -> Float64s:
    count = iterations or _iterations(rows.looks, recorded=40, exact=100)
    return _iterated(rows, repeat(_poisson, count), momentum=False)


def am_dcv(rows: Rows, iterations: int | None) -> Float64s:
    """Maximum likelihood, taking the beams for independent gamma variables.

    That likelihood is slow to raise a strong peak, so a few Richardson-Lucy steps come first.
    """
    count = iterations or _iterations(rows.looks, recorded=12, exact=400)
    opening = min(count // 2, _MOST_OPENING_STEPS)
    updates = [*repeat(_poisson, opening), *repeat(_gamma, count - opening)]
    return _iterated(rows, updates, momentum=True)


def _poisson(rows: Rows, model: Float64s) -> Float64s:
    return blur(rows.image / model, rows.window)


def _gamma(rows: Rows, model: Float64s) -> Float64s:
    return blur(rows.image / model**2, rows.window) / blur(1 / model, rows.window)


def _iterations(looks: float, *, recorded: int, exact: int) -> int:
    """However many its looks, a `recorded` image holds the array's own errors."""
    return exact if math.isinf(looks) else round(min(1.2 * math.sqrt(looks), recorded))


def _floor(rows: Rows) -> Float64s:
    """The image's lowest level [row, 1], once its sidelobes are as low as a Hann taper's."""
    image, hann = rows.image, lag_window(taper_weights("hann", len(rows.window)))
    if rows.window.sum() > hann.sum():  # else its own taper is the heavier
        image = blur(image, hann / np.maximum(rows.window, hann / 2))
    return image.min(1, keepdims=True)


def _iterated(rows: Rows, updates: Iterable[Update], *, momentum: bool) -> Float64s:
    """Multiplicative updates. `momentum` extrapolates the logarithm, as in Nesterov's method."""
    floor, lowest = _floor(rows), 1e-4 * rows.image.min(1, keepdims=True)
    excess = ahead = np.maximum(blur(rows.image, rows.window) - floor, _LEAST_START * floor)
    for done, update in enumerate(updates):
        updated = np.maximum(ahead * update(rows, floor + blur(ahead, rows.window)), lowest)
        ahead = updated
        if momentum:
            ahead = updated * (updated / excess).clip(0.5, 2) ** (done / (done + 3))
        excess = updated
    return floor + excess
