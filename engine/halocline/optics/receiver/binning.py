"""Average blocks of pixels. It is the only step of the receiver that reads every pixel."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.compiling import compiled
from halocline.errors import InputError


def bin_view(view: NDArray[Any], factor: int, out: NDArray[np.float32]) -> None:
    """Fill `out` [y // factor, x // factor] with the block means of one view [y, x(, RGB)].

    Colours are averaged too. Pixels past the last whole block are left out.
    """
    if view.dtype.kind not in "buif":
        raise InputError(f"Frames must hold real numbers, not {view.dtype}.")
    if factor == 1 and view.ndim == 2:
        out[:] = view[: out.shape[0], : out.shape[1]]
        return
    whole = view.dtype in (np.uint8, np.uint16)
    lines = np.ascontiguousarray(view, None if whole else np.float32).reshape(len(view), -1)
    lines.flags.writeable = False  # One compiled version then serves both kinds of array.
    narrow = view.dtype == np.uint8 and factor <= 256  # Narrow sums add twice as many at a time.
    sums = np.empty(lines.shape[1], np.uint16 if narrow else np.uint32 if whole else np.float32)
    _block_means(lines, factor, factor * lines.shape[1] // view.shape[1], sums, out)


def pooled(views: NDArray[np.float32], factor: int) -> NDArray[np.float32]:
    """The block means of views [view, y, x] whose sides are multiples of `factor`."""
    if factor == 1:
        return views
    count, height, width = views.shape
    size = width // factor, count * height // factor
    means = cv2.resize(views.reshape(-1, width), size, interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32).reshape(count, -1, size[0])


@compiled()
def _block_means(
    lines: NDArray[Any], down: int, across: int, sums: NDArray[Any], out: NDArray[np.float32]
) -> None:
    scale = 1 / (down * across)
    for y in range(out.shape[0]):
        for x in range(len(sums)):
            sums[x] = 0
        for offset in range(down):
            line = lines[y * down + offset]
            for x in range(len(sums)):
                sums[x] += line[x]
        for x in range(out.shape[1]):
            total = sums[np.uint64(x * across)]  # Whole numbers stay so: they add faster.
            for offset in range(1, across):
                total += sums[np.uint64(x * across + offset)]
            out[y, x] = total * scale
