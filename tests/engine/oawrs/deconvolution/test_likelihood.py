import numpy as np
import pytest
import torch

from halocline.oawrs.deconvolution.networks import likelihood

ELEMENTS, CELLS = 9, 48
STEERING = np.exp(2j * np.pi / CELLS * np.outer(range(ELEMENTS), range(CELLS)))


def covariance(field):
    return STEERING * field @ STEERING.conj().T / CELLS


def steered(matrix):
    return np.einsum("mc,mn,nc->c", STEERING.conj(), matrix, STEERING).real


def lags(field):
    return likelihood.to_lags(torch.tensor(field)[None], ELEMENTS)


@pytest.fixture
def field(sea):
    return 10 ** sea.rng.uniform(0, 2, CELLS)


@pytest.mark.parametrize("dead", [[], [2, 8]])
def test_element_gradient_is_that_of_the_dense_likelihood(sea, field, dead):
    live = np.setdiff1d(range(ELEMENTS), dead)
    inverse = np.zeros((ELEMENTS, ELEMENTS), complex)
    inverse[np.ix_(live, live)] = np.linalg.inv(covariance(field)[np.ix_(live, live)])
    snapshots = sea.noise(4, ELEMENTS)
    slots = np.vstack([np.eye(ELEMENTS)[dead], np.zeros(ELEMENTS)])
    looks = likelihood.LookTensors(torch.tensor(snapshots)[None], torch.tensor(slots)[None], 1.0)
    sensitivity, gradient = likelihood.gradient_from_elements(lags(field), [looks], CELLS)
    expected = steered(inverse @ snapshots.T @ snapshots.conj() @ inverse - inverse)
    np.testing.assert_allclose(sensitivity[0], steered(inverse), rtol=1e-6)
    np.testing.assert_allclose(gradient[0], expected, atol=1e-6)


def test_image_gradient_is_that_of_the_dense_likelihood(sea, field):
    error, inverse = sea.rng.normal(size=CELLS), np.linalg.inv(covariance(field))
    _, gradient = likelihood.gradient_from_image(lags(field), lags(error), CELLS)
    np.testing.assert_allclose(
        gradient[0], steered(inverse @ covariance(error) @ inverse), atol=1e-8
    )


def test_smallest_correction_removes_the_misfit(sea, field):
    misfit = lags(sea.rng.normal(size=CELLS))
    change = likelihood.smallest_correction(misfit, torch.tensor(field**2)[None])
    np.testing.assert_allclose(likelihood.to_lags(change, ELEMENTS), misfit, atol=1e-8)
