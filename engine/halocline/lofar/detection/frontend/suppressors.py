"""The rival nonlinearities against impulsive noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Floats
from halocline.methods import Method, Methods

Weighting = Callable[[Floats], Floats]
"""From magnitudes, in units of their median, to the factors that the samples are multiplied by."""

_AINP_LIMIT = 1 + 2 * 1.5  # Equation 3 of the paper, with its coefficient of 1.5
_GAUSSIAN_WIDTH = 2 / 0.6745  # two standard deviations of the noise's Gaussian core
_KNOTS, _KNOTS_PER_E_FOLD = 12, 2.5
_RIDGE = 20.0  # keeps the knots that few samples reach near zero
_TABLE_STEPS, _TABLE_END = 32, 96  # entries per median, and the magnitude where the table ends


@dataclass(frozen=True, kw_only=True)
class Suppressor(Method):
    fit: Callable[[Floats], Weighting] | None  # takes a sample of the noise's magnitudes


def ainp_weights(magnitudes: Floats) -> Floats:
    """Equation 2 of the paper: samples past the limit shrink by the square of their excess."""
    return np.square(_AINP_LIMIT / np.maximum(magnitudes, _AINP_LIMIT))


def _gaussian_weights(magnitudes: Floats) -> Floats:
    return np.exp(-0.5 * np.square(np.minimum(magnitudes / _GAUSSIAN_WIDTH, 10)))


def _fit_score_function(magnitudes: Floats) -> Weighting:
    """The noise's own -p'/p, which is the best nonlinearity for a weak signal.

    It is piecewise linear in asinh(magnitude), and is fitted by score matching: minimising
    E[g^2 - 2 g'] needs no estimate of the density.
    """
    magnitudes = magnitudes[magnitudes < _TABLE_END]
    position = _KNOTS_PER_E_FOLD * np.arcsinh(magnitudes)
    below = position.astype(np.intp)
    above_share = position - below
    slope = _KNOTS_PER_E_FOLD / np.sqrt(1 + np.square(magnitudes))

    def total(values: Floats, shift: int = 0) -> Floats:
        return np.bincount(below + shift, values, _KNOTS + 3)[1 : _KNOTS + 1].astype(float)

    diagonal = total(np.square(1 - above_share)) + total(np.square(above_share), 1) + _RIDGE
    beside = np.diag(total(above_share * (1 - above_share))[:-1], 1)
    heights = np.linalg.solve(np.diag(diagonal) + beside + beside.T, total(slope, 1) - total(slope))
    grid = (np.arange(_TABLE_STEPS * _TABLE_END) + 0.5) / _TABLE_STEPS
    knots = np.pad(heights.clip(0), 1)
    table = np.interp(_KNOTS_PER_E_FOLD * np.arcsinh(grid), np.arange(len(knots)), knots) / grid
    factors = table.astype(np.float32)
    return lambda new: factors.take(np.minimum(new * _TABLE_STEPS, len(grid) - 1).astype(np.intp))


SUPPRESSORS = Methods(
    "Suppression",
    {
        "ainp": Suppressor(
            label="AINP",
            help="The paper's preprocessor: samples beyond four median magnitudes are shrunk.",
            fit=lambda _: ainp_weights,
        ),
        "adaptive": Suppressor(
            label="Adaptive",
            help="The noise's own score function, fitted as it goes. It loses the least signal.",
            fit=_fit_score_function,
        ),
        "gaussian": Suppressor(
            label="Gaussian function",
            help="Samples are weighted by a Gaussian of their size, two standard deviations wide.",
            fit=lambda _: _gaussian_weights,
        ),
        "off": Suppressor(label="Off", help="The sound as it was recorded.", fit=None),
    },
)
