"""Minimum-variance beams (Capon, 1969), from the elements' own covariance."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halocline.array_types import Float64s
from halocline.oawrs.deconvolution.pattern import Rows, blur, lag_window
from halocline.oawrs.deconvolution.tapers import taper_weights

_LOADING = 0.3  # of the row's floor
_LEAST, _LEAST_WIDTH = 0.1, 0.12  # of the loaded power, and of a beam
_MISMATCH = 0.01  # of the row's power: keeps a strong wave from cancelling itself


def mvdr(rows: Rows) -> Float64s:
    """On the scale of CBF: a flat field and a lone point both read as they do there.

    Overlapping parts of the array, forwards and backwards, make up for a shortage of looks. They
    also keep coherent echoes from cancelling each other.
    """
    elements, cells = len(rows.window), rows.image.shape[1]
    size = round(elements * (1 + rows.looks / (rows.looks + elements / 2)) / 2)
    sums = np.zeros((len(rows.image), size, size), complex)
    pairs = np.zeros((size, size))
    for group in rows.groups:
        whole = group.snapshots.mT @ group.snapshots.conj()
        sums += np.trace(sliding_window_view(whole, (size, size), (1, 2)), axis1=1, axis2=2)
        parts = sliding_window_view(group.live.astype(float), size)
        pairs += group.share * parts.T @ parts
    sums, pairs = sums + sums[:, ::-1, ::-1].conj(), pairs + pairs[::-1, ::-1]
    # Scaling both sides alike makes up for dead channels, and keeps the matrix positive.
    gain = 1 / np.sqrt(np.maximum(np.diag(pairs), 1e-9))
    covariance = sums * np.outer(gain, gain)
    hann = lag_window(taper_weights("hann", elements))
    quiet = blur(rows.image, hann / np.maximum(rows.window, hann / 2))
    floor = np.quantile(quiet, 0.25, axis=1)
    loading = _LOADING * floor + _MISMATCH * rows.image.mean(axis=1)
    inverse = np.linalg.inv(covariance + loading[:, None, None] * np.eye(size))
    power = _with_peaks(_steered(inverse, cells), cells / elements) * size
    power = np.maximum(power - loading[:, None], _LEAST * power)
    # Noise gains less from a part than from the whole array, and a point does not.
    level = np.quantile(power, 0.25, axis=1, keepdims=True)
    return np.where(power > level, (power - level) * elements / size + level, power)


def _with_peaks(steered: Float64s, beam: float) -> Float64s:
    """1 / `steered`. A loud source's peak is narrower than a cell, so it is found and widened."""
    before, after = np.roll(steered, 1, 1), np.roll(steered, -1, 1)
    rows, cells = np.nonzero((steered < before) & (steered <= after))
    low, slope, bend = (
        v[rows, cells] for v in (steered, (after - before) / 2, before + after - 2 * steered)
    )
    height, place = 1 / np.maximum(low - slope**2 / bend / 2, low / 1e3), -slope / bend
    power, width = 1 / steered, _LEAST_WIDTH * beam
    for shift in range(-round(3 * width), round(3 * width) + 1):
        there = rows, (cells + shift) % steered.shape[1]
        np.maximum.at(power, there, height * np.exp(-(((shift - place) / width) ** 2)))
    return power


def _steered(matrices: np.ndarray, cells: int) -> Float64s:
    """a'Ma [row, cell], from the sums of M's diagonals."""
    lags = [np.trace(matrices, -lag, 1, 2) for lag in range(matrices.shape[1])]
    return np.fft.hfft(np.transpose(lags), cells)
