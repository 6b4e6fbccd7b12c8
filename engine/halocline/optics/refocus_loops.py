"""Compiled refocusing loops. A line is one image row, with any colour channels interleaved."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@njit(cache=True, nogil=True)
def _taps(index: int, count: int, disparity_px: float, size: int) -> tuple[int, float, int, int]:
    """Return the whole shift, its fraction, and the span of outputs that a camera covers."""
    shift = -(index - (count - 1) / 2) * disparity_px
    whole = math.floor(shift)
    fraction = shift - whole
    stop = size - whole - (1 if fraction > 0 else 0)
    return whole, fraction, min(max(-whole, 0), size), max(min(stop, size), 0)


@njit(cache=True, nogil=True, fastmath=True)
def _add_blend(out: Floats, near: NDArray[Any], far: NDArray[Any], a: float, b: float) -> None:
    near_weight, far_weight = np.float32(a), np.float32(b)
    for x in range(len(out)):
        out[x] += near_weight * np.float32(near[x]) + far_weight * np.float32(far[x])


@njit(cache=True, nogil=True)
def _add_shifted(
    out: Floats,
    line: NDArray[Any],
    taps: tuple[int, float, int, int],
    channels: int,
    weight: float,
) -> None:
    whole, fraction, start, stop = taps
    if stop > start:
        near = (start + whole) * channels
        far = near + (channels if fraction > 0 else 0)
        target = out[start * channels : stop * channels]
        _add_blend(target, line[near:], line[far:], weight * (1 - fraction), weight * fraction)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def mean_of_views(
    views: NDArray[Any], cameras: NDArray[np.bool_], disparity_px: float, channels: int, out: Floats
) -> None:
    """Fill `out` with the mean of the shifted views that cover each pixel.

    Cameras in one grid row share a vertical shift, so their lines are summed before blending
    vertically, and each sum serves two output rows: 15 taps a pixel in place of 36.
    """
    rows, cols, height, length = views.shape
    width = length // channels
    coverage = np.zeros((rows, length), np.float32)
    for row in range(rows):
        for col in range(cols):
            _, _, start, stop = _taps(col, cols, disparity_px, width)
            for x in range(start * channels, stop * channels):
                coverage[row, x] += cameras[row, col]
    sums = np.zeros((rows, 2, length), np.float32)
    summed = np.full((rows, 2), -1)
    scale = np.zeros(length, np.float32)
    scaled_rows = -1
    for y in range(height):
        line = out[y]
        line.fill(0)
        covering_rows = 0
        for row in range(rows):
            whole, fraction, start, stop = _taps(row, rows, disparity_px, height)
            if not start <= y < stop:
                continue
            covering_rows |= 1 << row
            near = y + whole
            far = near + (1 if fraction > 0 else 0)
            for source in range(near, far + 1):
                if summed[row, source % 2] != source:
                    summed[row, source % 2] = source
                    total = sums[row, source % 2]
                    total.fill(0)
                    for col in range(cols):
                        if cameras[row, col]:
                            taps = _taps(col, cols, disparity_px, width)
                            _add_shifted(total, views[row, col, source], taps, channels, 1.0)
            _add_blend(line, sums[row, near % 2], sums[row, far % 2], 1 - fraction, fraction)
        if covering_rows != scaled_rows:
            scaled_rows = covering_rows
            for x in range(length):
                count = 0.0
                for row in range(rows):
                    count += coverage[row, x] * (covering_rows >> row & 1)
                scale[x] = 1 / max(count, 1.0)
        for x in range(length):
            line[x] *= scale[x]


@njit(cache=True, nogil=True, fastmath=True)
def _order(low: Floats, high: Floats) -> None:
    for x in range(len(low)):
        a, b = low[x], high[x]
        low[x], high[x] = min(a, b), max(a, b)


@njit(cache=True, nogil=True)
def median_of_views(
    views: NDArray[Any], cameras: NDArray[np.bool_], disparity_px: float, channels: int, out: Floats
) -> None:
    """Fill `out` with the median of the shifted views that cover each pixel."""
    rows, cols, height, length = views.shape
    lines = np.zeros((rows * cols, length), np.float32)
    counts = np.zeros(length, np.int32)
    for y in range(height):
        used = 0
        counts.fill(0)
        for row in range(rows):
            whole, fraction, top, bottom = _taps(row, rows, disparity_px, height)
            for col in range(cols):
                if not (cameras[row, col] and top <= y < bottom):
                    continue
                taps = _taps(col, cols, disparity_px, length // channels)
                line = lines[used]
                used += 1
                line.fill(3e38)  # Uncovered pixels sort last.
                line[taps[2] * channels : taps[3] * channels].fill(0)
                covered = counts[taps[2] * channels : taps[3] * channels]
                for x in range(len(covered)):
                    covered[x] += 1
                _add_shifted(line, views[row, col, y + whole], taps, channels, 1 - fraction)
                if fraction > 0:
                    _add_shifted(line, views[row, col, y + whole + 1], taps, channels, fraction)
        for rank in range(used // 2 + 1):  # Only the lower half needs sorting.
            for other in range(rank + 1, used):
                _order(lines[rank], lines[other])
        for x in range(length):
            count = counts[x]
            out[y, x] = (lines[(count - 1) >> 1, x] + lines[count >> 1, x]) / 2 if count else 0
