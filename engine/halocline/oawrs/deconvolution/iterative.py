"""Deconvolution without training: cross-checks for the networks.

Both fit speckle if left to run, so the number of iterations follows the number of looks.
"""

import math
from collections.abc import Callable

import numpy as np

from halocline.oawrs.deconvolution.beams import Floats, Rows, blur


def richardson_lucy(rows: Rows, iterations: int | None) -> Floats:
    def factor(model: Floats) -> Floats:
        return blur(rows.image / model, rows.window)

    return _iterated(rows, factor, iterations or _iterations(rows.looks, 40), momentum=False)


def am_dcv(rows: Rows, iterations: int | None) -> Floats:
    """Maximum likelihood, taking the beams for independent gamma variables."""

    def factor(model: Floats) -> Floats:
        return blur(rows.image / model**2, rows.window) / blur(1 / model, rows.window)

    return _iterated(rows, factor, iterations or _iterations(rows.looks, 200), momentum=True)


def _iterations(looks: float, most: int) -> int:
    return round(min(1.2 * math.sqrt(looks), most))


def _iterated(
    rows: Rows, factor: Callable[[Floats], Floats], iterations: int, *, momentum: bool
) -> Floats:
    """Multiplicative updates. `momentum` extrapolates the logarithm, as in Nesterov's method."""
    estimate = ahead = blur(rows.image, rows.window)
    lowest = 1e-4 * rows.image.min(1, keepdims=True)
    for done in range(iterations):
        updated = np.maximum(ahead * factor(blur(ahead, rows.window)), lowest)
        ahead = updated
        if momentum:
            ahead = updated * (updated / estimate).clip(0.5, 2) ** (done / (done + 3))
        estimate = updated
    return estimate
