"""Compiled refocusing loops. A line is one image row, with any colour channels interleaved.

A tap is an offset into a flat array and a weight. Each loop fills the lines `top` to `bottom` of
`out`, so that threads can share a picture.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Int64s
from halocline.compiling import compiled

Taps = tuple[Int64s, Float32s]

_TAPS_A_PASS = 5  # Three cameras in a row: two taps for each outer one, and one for the middle.
_SORTED_AT_ONCE = 512  # So many pixels of nine lines fit in the fastest cache.


@compiled()
def _shifts(
    count: int, disparity_px: float, length: int, channels: int
) -> tuple[Int64s, Float32s, Int64s]:
    """For cameras in a row: whole shifts, fractions, and the outputs [camera, 2] they cover."""
    wholes, fractions = np.empty(count, np.int64), np.empty(count, np.float32)
    spans = np.empty((count, 2), np.int64)
    for camera in range(count):
        shift = -(camera - (count - 1) / 2) * disparity_px
        wholes[camera] = math.floor(shift) * channels
        fractions[camera] = shift - math.floor(shift)
        spans[camera, 0] = -wholes[camera]
        spans[camera, 1] = length - math.ceil(shift) * channels
    return wholes, fractions, spans


@compiled()
def _stretches(spans: Int64s, length: int, longest: int) -> list[tuple[int, int]]:
    """Cut a line into pieces, in each of which the same cameras cover every pixel."""
    pieces, start = [], 0
    while start < length:
        stop = min(start + longest, length)
        for edge in spans.flat:
            stop = int(edge) if start < edge < stop else stop
        pieces.append((start, stop))
        start = stop
    return pieces


@compiled(inline="always")
def _add_taps(taps: Taps, count: int, near: int, far: int, fraction: float, weight: float) -> int:
    """Append the taps that interpolate between two offsets, and return the new count."""
    offsets, weights = taps
    offsets[count], weights[count] = near, weight * (1 - fraction)
    offsets[count + 1], weights[count + 1] = far, weight * fraction
    return count + (2 if fraction > 0 else 1)


@compiled(fastmath={"contract"}, inline="always")
def _blend(
    out: Float32s, at: int, length: int, source: NDArray[Any], taps: Taps, count: int
) -> None:
    """Set `length` values of `out`, from `at` on, to the sum of `count` taps on `source`."""
    offsets, weights = taps
    if count == 0:
        for x in range(length):
            out[np.uint64(at + x)] = 0
    for first in range(0, count, _TAPS_A_PASS):
        for spare in range(count, first + _TAPS_A_PASS):
            offsets[spare], weights[spare] = offsets[first], 0
        a, b, c = offsets[first], offsets[first + 1], offsets[first + 2]
        d, e = offsets[first + 3], offsets[first + 4]
        of_a, of_b, of_c = weights[first], weights[first + 1], weights[first + 2]
        of_d, of_e = weights[first + 3], weights[first + 4]
        for x in range(length):  # Unsigned indices cannot wrap round, so the loop is vectorised.
            total = (
                of_a * np.float32(source[np.uint64(a + x)])
                + of_b * np.float32(source[np.uint64(b + x)])
                + of_c * np.float32(source[np.uint64(c + x)])
                + of_d * np.float32(source[np.uint64(d + x)])
                + of_e * np.float32(source[np.uint64(e + x)])
            )
            out[np.uint64(at + x)] = total + out[np.uint64(at + x)] if first else total


@compiled(fastmath={"contract"})
def mean_of_views(
    views: NDArray[Any],
    cameras: NDArray[np.bool_],
    disparity_px: float,
    channels: int,
    out: Float32s,
    top: int,
    bottom: int,
) -> None:
    """Fill `out` with the mean of the shifted views that cover each pixel.

    Cameras in one grid row share a vertical shift, so their lines are summed before blending
    vertically, and each sum serves two output lines: 20 taps a pixel in place of 36.
    """
    rows, cols, height, length = views.shape
    down, down_fractions, row_spans = _shifts(rows, disparity_px, height, 1)
    across, across_fractions, col_spans = _shifts(cols, disparity_px, length, channels)
    pixels, picture = views.reshape(-1), out.reshape(-1)
    sums, summed = np.empty(rows * 2 * length, np.float32), np.full((rows, 2), -1)
    room = 2 * max(rows, cols) + _TAPS_A_PASS
    taps = np.empty(room, np.int64), np.empty(room, np.float32)
    stretches = _stretches(col_spans, length, length)
    for y in range(top, bottom):
        for row in range(rows):
            if not row_spans[row, 0] <= y < row_spans[row, 1]:
                continue
            for source in range(y + down[row], y + down[row] + 1 + (down_fractions[row] > 0)):
                if summed[row, source % 2] == source:
                    continue
                summed[row, source % 2] = source
                for start, stop in stretches:
                    count = 0
                    for col in range(cols):
                        if cameras[row, col] and col_spans[col, 0] <= start < col_spans[col, 1]:
                            line = ((row * cols + col) * height + source) * length
                            near = line + start + across[col]
                            fraction = across_fractions[col]
                            count = _add_taps(taps, count, near, near + channels, fraction, 1.0)
                    at = (2 * row + source % 2) * length + start
                    _blend(sums, at, stop - start, pixels, taps, count)
        for start, stop in stretches:
            count = covering = 0
            for row in range(rows):
                if row_spans[row, 0] <= y < row_spans[row, 1]:
                    for col in range(cols):
                        covers = col_spans[col, 0] <= start < col_spans[col, 1]
                        covering += cameras[row, col] and covers
                    near = (2 * row + (y + down[row]) % 2) * length + start
                    far = (2 * row + (y + down[row] + 1) % 2) * length + start
                    count = _add_taps(taps, count, near, far, down_fractions[row], 1.0)
            for tap in range(count):
                taps[1][tap] /= max(covering, 1)
            _blend(picture, y * length + start, stop - start, sums, taps, count)


@compiled(fastmath=True)
def _order(pieces: Float32s, places: Int64s, low: int, high: int, length: int) -> None:
    """Put two pieces in order, pixel by pixel. `places` says where each piece now lies.

    The results go to the last two places, which are spare. Written in place, they compile to
    masked stores, which take four times as long on some processors.
    """
    first, second, lesser, greater = places[low], places[high], places[-2], places[-1]
    for x in range(length):
        a, b = pieces[np.uint64(first + x)], pieces[np.uint64(second + x)]
        pieces[np.uint64(lesser + x)], pieces[np.uint64(greater + x)] = min(a, b), max(a, b)
    places[low], places[high], places[-2], places[-1] = lesser, greater, first, second


@compiled(fastmath=True)
def median_of_views(
    views: NDArray[Any],
    cameras: NDArray[np.bool_],
    disparity_px: float,
    channels: int,
    out: Float32s,
    top: int,
    bottom: int,
) -> None:
    """Fill `out` with the median of the shifted views that cover each pixel."""
    rows, cols, height, length = views.shape
    down, down_fractions, row_spans = _shifts(rows, disparity_px, height, 1)
    across, across_fractions, col_spans = _shifts(cols, disparity_px, length, channels)
    pixels, picture = views.reshape(-1), out.reshape(-1)
    pieces = np.empty((rows * cols + 2) * _SORTED_AT_ONCE, np.float32)
    places = np.arange(0, len(pieces), _SORTED_AT_ONCE)
    taps = np.empty(_TAPS_A_PASS, np.int64), np.empty(_TAPS_A_PASS, np.float32)
    stretches = _stretches(col_spans, length, _SORTED_AT_ONCE)
    for y in range(top, bottom):
        for start, stop in stretches:
            size, seen = stop - start, 0
            for row in range(rows):
                if not row_spans[row, 0] <= y < row_spans[row, 1]:
                    continue
                for col in range(cols):
                    if cameras[row, col] and col_spans[col, 0] <= start < col_spans[col, 1]:
                        line = ((row * cols + col) * height + y + down[row]) * length
                        near = line + start + across[col]
                        right, below = across_fractions[col], down_fractions[row]
                        count = _add_taps(taps, 0, near, near + channels, right, 1 - below)
                        if below > 0:
                            near += length
                            count = _add_taps(taps, count, near, near + channels, right, below)
                        _blend(pieces, places[seen], size, pixels, taps, count)
                        seen += 1
            for rank in range(seen // 2 + 1):  # Only the lower half needs sorting.
                for other in range(rank + 1, seen):
                    _order(pieces, places, rank, other, size)
            lower, upper = places[(seen - 1) // 2], places[seen // 2]
            count = _add_taps(taps, 0, lower, upper, 0.5, 1.0) if seen else 0
            _blend(picture, y * length + start, size, pieces, taps, count)
