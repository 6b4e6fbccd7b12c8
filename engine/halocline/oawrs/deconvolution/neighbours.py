"""Borrows looks from neighbouring ranges wherever they show the same scene.

Within one row, a feature as weak as the speckle cannot be told from it and is smoothed away. One
that lasts over several rows stands out of their mean.
"""

from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.deconvolution.pattern import (
    CELLS_PER_BEAM,
    MEDIAN_SQUARE,
    Rows,
    sidelobe_leakage,
)

OFFSETS = (0, -3, -2, -1, 1, 2, 3)
_STRIDE = 4
_BEAM = CELLS_PER_BEAM // _STRIDE
# Each pair is where borrowing begins to fade, and where it has stopped.
_DIFFERENT_SIGMAS = (2.4, 3.2)
_UNLIKE_SHARE = (0.2, 0.35)  # of a row; beyond it, any likeness is chance
_STRONG_CONTRAST = (8.0, 16.0)  # within three beams; there a row's own looks resolve more
_LEAKED_SHARE = (0.3, 0.5)


def with_borrowed_looks(rows: Rows, around: Float64s) -> Rows:
    """`around` [row, offset, cell] holds the images at OFFSETS, each on any scale."""
    seen = np.ones(around.shape[2] // _STRIDE, bool) if rows.seen is None else rows.seen[::_STRIDE]
    roots = np.cbrt(around[..., ::_STRIDE].astype(np.float32))  # makes speckle nearly normal
    gain = np.median((roots[:, :1] / roots)[..., seen], axis=2, keepdims=True)
    roots *= gain  # each row keeps its own overall level
    typical = np.sort(roots, axis=1)[:, len(OFFSETS) // 2]
    sigmas = (roots / typical[:, None] - 1) * np.float32(3 * rows.looks**0.5)
    broad = _smoothed(sigmas, 2 * _BEAM) * 2  # four beams halve the scatter
    alike = _fading(np.maximum(np.abs(sigmas), np.abs(broad)), _DIFFERENT_SIGMAS)
    alike *= _fading(1 - alike[..., seen].mean(2, keepdims=True), _UNLIKE_SHARE)

    scene = _smoothed(typical**3, _BEAM // 2)
    contrast = _highest(scene, 3 * _BEAM) * _highest(1 / scene, 3 * _BEAM)
    leaked = sidelobe_leakage(np.maximum(scene, roots[:, 0] ** 3), rows.window) / scene
    weak = _fading(contrast, _STRONG_CONTRAST) * _fading(leaked, _LEAKED_SHARE)
    wanted = alike * (alike[:, 0] * weak)[:, None]
    weights = _smoothed(-_highest(-wanted, _BEAM + _BEAM // 2), _BEAM // 2)
    weights[:, 0] = 1

    # Rows that share samples differ by less than speckle would, and lend fewer looks.
    steps = np.diff(sigmas[:, np.argsort(OFFSETS)][..., seen], axis=1)
    fresh = np.minimum(1.3 * np.median(steps**2, axis=(1, 2)) / (2 * MEDIAN_SQUARE), 1)
    lent = weights.sum(1) ** 2 / (weights**2).sum(1) - 1
    weights /= weights.sum(1, keepdims=True)
    parts = np.repeat(weights * gain**3, _STRIDE, axis=2) * around
    share, looks = np.repeat([1 - weights[:, 0], 1 + fresh[:, None] * lent], _STRIDE, axis=2)
    borrowed = np.stack([share, parts[:, 1:].sum(1)])
    return replace(rows, image=parts.sum(1), looks_by_cell=rows.looks * looks, borrowed=borrowed)


def _fading(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    full, none = limits
    return ((none - values) / (none - full)).clip(0, 1)


def _smoothed(values: np.ndarray, reach: int) -> np.ndarray:
    return _running(np.add, values, reach) / (2 * reach + 1)


def _highest(values: np.ndarray, reach: int) -> np.ndarray:
    return _running(np.maximum, values, reach)


def _running(combine: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """Over `reach` cells on either side, round the circle. SciPy's filters are slow to load."""
    cells = values.shape[-1]
    wrapped = values.take(np.arange(-reach, cells + reach), axis=-1, mode="wrap")
    combined = wrapped[..., :cells].copy()
    for shift in range(1, 2 * reach + 1):
        combine(combined, wrapped[..., shift : shift + cells], out=combined)
    return combined
