"""Average blocks of pixels. It is the only step of the receiver that reads every pixel."""

from typing import Any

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
    means = np.zeros((count, height // factor, width // factor), np.float32)
    _pool(
        np.ascontiguousarray(views).reshape(-1, width), factor, means.reshape(-1, width // factor)
    )
    return means


@compiled(fastmath=True)
def _pool(lines: NDArray[np.float32], factor: int, out: NDArray[np.float32]) -> None:
    scale = np.float32(1 / factor**2)
    for y in range(len(lines)):
        line, means = lines[y], out[y // factor]
        if factor == 2:  # The usual case. With a constant stride, the loop is vectorised.
            for x in range(len(means)):
                means[x] += scale * (line[2 * x] + line[2 * x + 1])
        else:
            for x in range(len(means)):
                for offset in range(factor):
                    means[x] += scale * line[factor * x + offset]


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
