"""The brightness of one point over time, for lights that send something other than the code."""

import numpy as np
from numpy.typing import NDArray

from halocline.optics.alignment import AlignedArray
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
    frames, (count, rows, cols, height, width) = array.mono, array.shape
    reach = max(1, min(height, width) // 200)
    steps = np.argwhere(array.cameras) - (np.array([rows, cols]) - 1) / 2
    centres = np.rint(np.array([y_px, x_px]) - steps * disparity_px).astype(int)
    patches = [
        (row, col, slice(max(y - reach, 0), y + reach + 1), slice(max(x - reach, 0), x + reach + 1))
        for (row, col), (y, x) in zip(np.argwhere(array.cameras), centres, strict=True)
        if 0 <= y < height and 0 <= x < width
    ]
    if not patches:
        raise ValueError(f"No camera that is on sees the point ({x_px:.0f}, {y_px:.0f}).")
    trace = np.empty(count, np.float32)
    for index in range(count):
        progress(index / count)
        views = frames[index]
        trace[index] = np.mean([views[patch].mean() for patch in patches])
    return trace
