"""The brightness of one point over time, for lights that send something other than the code."""

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.optics.cameras.alignment import AlignedArray
from halocline.optics.cameras.refocusing import seen_at
from halocline.progress import Progress, silent


def brightness_trace(
    array: AlignedArray,
    *,
    x_px: float,
    y_px: float,
    disparity_px: float,
    progress: Progress = silent,
) -> NDArray[np.float32]:
    """The grey level in each frame, over a small patch of the refocused picture."""
    frames, (count, _, _, height, width) = array.mono, array.shape
    reach = max(1, min(height, width) // 200)
    centres = np.rint(seen_at(array.cameras, x_px, y_px, disparity_px)).astype(int)
    patches = [
        (row, col, slice(max(y - reach, 0), y + reach + 1), slice(max(x - reach, 0), x + reach + 1))
        for (row, col), (x, y) in zip(np.argwhere(array.cameras), centres, strict=True)
        if 0 <= y < height and 0 <= x < width
    ]
    if not patches:
        raise InputError(f"No camera that is on sees the point ({x_px:.0f}, {y_px:.0f}).")
    trace = np.empty(count, np.float32)
    for index in range(count):
        progress(index / count)
        views = frames[index]
        trace[index] = np.mean([views[patch].mean() for patch in patches])
    return trace
