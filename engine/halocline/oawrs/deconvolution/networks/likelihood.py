"""What the data say about an estimate: the physics between the unrolled network's stages.

Circular Gaussian waves of intensity `field` give the elements a Toeplitz covariance R. With G its
inverse, C the sample covariance and a(u) the steering vector, the log-likelihood's gradient is
a'GCGa - a'Ga. One Cholesky factor and a few solves give both terms: G is never formed.
Everything here is in double precision, since R's eigenvalues span as many decades as the scene.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_LOADING = 1e-8  # of the mean power, on R's diagonal


class LookTensors(NamedTuple):
    """The tensors of a `LookGroup`."""

    snapshots: Tensor  # [row, look, element]
    dead: Tensor  # [row or 1, slot, element]: a unit vector for each dead channel, or zeros
    share: float


def to_lags(field: Tensor, count: int) -> Tensor:
    return torch.fft.rfft(field)[..., :count].conj_physical() / field.shape[-1]


def from_lags(lags: Tensor, cells: int) -> Tensor:
    return torch.fft.irfft(lags.conj_physical() * cells, cells)


def blurred(field: Tensor, window: Tensor) -> Tensor:
    lags = torch.fft.rfft(field)[..., : window.shape[-1]]
    return torch.fft.irfft(lags * window, field.shape[-1])


def lag_windows(tapers: Tensor) -> Tensor:
    elements = tapers.shape[-1]
    windows = to_lags(_power(tapers), elements).real
    return windows / windows[..., :1]


def beam_power(snapshots: Tensor, cells: int) -> Tensor:
    """The sum over looks of |a'x|^2, [..., cell]."""
    return _refined(_power(snapshots).sum(-2), cells)


def toeplitz(lags: Tensor) -> Tensor:
    return _two_sided(lags).unfold(-1, lags.shape[-1], 1).flip(-1)


def toeplitz_root(lags: Tensor, loading: float = _LOADING) -> Tensor:
    """The lower Cholesky factor of the loaded Toeplitz matrix."""
    loaded = torch.cat([lags[..., :1].real * (1 + loading), lags[..., 1:]], -1)
    return torch.linalg.cholesky_ex(toeplitz(loaded)).L


def gradient_from_elements(
    lags: Tensor, groups: list[LookTensors], cells: int
) -> tuple[Tensor, Tensor]:
    """The sensitivity a'Ga and the gradient, each [row, cell]."""
    root = toeplitz_root(lags)
    column = _solved(root, _first_unit(lags))[:, 0]
    sensitivity = _steered_inverse(column, column) / column[:, :1].real
    fit = torch.zeros_like(sensitivity)
    for snapshots, dead, share in groups:
        whitened = _forward(root, snapshots.mT)
        if dead.shape[1]:  # inverting the live channels alone is a projection, once whitened
            basis = _orthonormal(_forward(root, dead.mT.to(root.dtype)), dead)
            whitened = whitened - basis @ (basis.mH @ whitened)
            sensitivity = sensitivity - share * _power(_backward(root, basis).mT).sum(1)
        fit = fit + _power(_backward(root, whitened).mT).sum(1)
    return _refined(sensitivity, cells), _refined(fit - sensitivity, cells)


def gradient_from_image(lags: Tensor, misfit: Tensor, cells: int) -> tuple[Tensor, Tensor]:
    """The same, where only the lags of C - R are known: minus the change of a'Ga along them."""
    root = toeplitz_root(lags)
    column = _solved(root, _first_unit(lags))[:, 0]
    change = _solved(root, (toeplitz(misfit) @ column[..., None]).mT)[:, 0]
    corner = column[:, :1].real
    sensitivity = _steered_inverse(column, column) / corner
    gradient = (2 * _steered_inverse(column, change) - sensitivity * change[:, :1].real) / corner
    return _refined(sensitivity, cells), _refined(gradient, cells)


def smallest_correction(misfit: Tensor, variance: Tensor) -> Tensor:
    """The change of field that has the lags `misfit` and the least sum of change^2 / variance."""
    elements, cells = misfit.shape[-1], variance.shape[-1]
    root = toeplitz_root(to_lags(variance, 2 * elements - 1), loading=1e-12)
    multipliers = _solved(root, _two_sided(misfit)[:, None])[:, 0, elements - 1 :]
    return variance * from_lags(multipliers, cells)


def _two_sided(lags: Tensor) -> Tensor:
    return torch.cat([lags[..., 1:].flip(-1).conj(), lags], -1)


def _first_unit(lags: Tensor) -> Tensor:
    return F.pad(torch.ones_like(lags[:, None, :1]), (0, lags.shape[1] - 1))


def _forward(root: Tensor, columns: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(root, columns, upper=False)


def _backward(root: Tensor, columns: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(root.mH, columns, upper=True)


def _solved(root: Tensor, vectors: Tensor) -> Tensor:
    return _backward(root, _forward(root, vectors.mT)).mT


def _orthonormal(columns: Tensor, dead: Tensor) -> Tensor:
    unused = torch.diag_embed(1 - dead.sum(-1))  # keeps the columns of empty slots at zero
    return _forward(torch.linalg.cholesky_ex(columns.mH @ columns + unused).L, columns.mH).mH


def _spectrum(vectors: Tensor) -> Tensor:
    """a'x on the coarsest grid that determines |a'x|^2."""
    return torch.fft.fft(vectors, 2 * vectors.shape[-1])


def _power(vectors: Tensor) -> Tensor:
    spectrum = _spectrum(vectors)
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


def _refined(coarse: Tensor, cells: int) -> Tensor:
    return torch.fft.irfft(torch.fft.rfft(coarse, norm="forward"), cells, norm="forward")


def _steered_inverse(first: Tensor, second: Tensor) -> Tensor:
    """The Gohberg-Semencul form, bilinear: a'Ga times G[0, 0] when both are G's first column."""
    elements = first.shape[-1]
    ramp = elements / 2 - torch.arange(elements, device=first.device)
    x, x_ramped, y, y_ramped = _spectrum(torch.stack([first, ramp * first, second, ramp * second]))
    return (x_ramped * y.conj() + x * y_ramped.conj()).real
