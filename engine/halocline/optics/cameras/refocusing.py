"""Synthetic-aperture refocusing: shift every view by its share of a disparity, and combine."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.methods import Method, Methods
from halocline.parallel import map_blocks, usable_cores

# Each entry is a compiled loop that fills some lines of the picture.
REFOCUS_METHODS = Methods(
    "The refocus method",
    {
        "mean": Method(
            label="Mean",
            help="Has the least noise.",
            entry="halocline.optics.cameras.refocus_loops:mean_of_views",
        ),
        "median": Method(
            label="Median",
            help="Drops what only a few views see, such as a leaf.",
            entry="halocline.optics.cameras.refocus_loops:median_of_views",
        ),
    },
)
MAX_GRID_SIDE = 32
_SAMPLES_A_THREAD = 4_000_000  # Any fewer take less time than starting the thread does.


def cameras_in_use(cameras: NDArray[np.bool_] | None, grid: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return a checked on/off mask [row, col]; None turns every camera on."""
    mask = np.ones(grid, bool) if cameras is None else np.array(cameras, bool, order="C")
    if mask.shape != grid:
        raise InputError(f"The camera mask has shape {mask.shape}, but the grid is {grid}.")
    if not mask.any():
        raise InputError("Every camera is turned off. Turn at least one on.")
    return mask


def checked_views(views: NDArray[Any]) -> NDArray[Any]:
    views = np.asarray(views)
    if views.ndim not in (4, 5) or views.dtype.kind not in "buif" or not views.size:
        raise InputError(
            f"Views must be real numbers shaped [row, col, y, x], got {views.dtype} {views.shape}."
        )
    if max(views.shape[:2]) > MAX_GRID_SIDE:
        raise InputError(
            f"A grid of {views.shape[0]} x {views.shape[1]} cameras is past the limit of "
            f"{MAX_GRID_SIDE} a side. The axes must be [row, col, y, x]."
        )
    return views


def grid_steps(grid: tuple[int, ...]) -> NDArray[np.complex128]:
    """Each camera's place [row, col] from the middle of the grid, as columns + i rows."""
    rows, cols = (np.arange(count) - (count - 1) / 2 for count in grid)
    return np.asarray(cols + 1j * rows[:, None], np.complex128)


def seen_at(
    cameras: NDArray[np.bool_], x_px: float, y_px: float, disparity_px: float
) -> NDArray[np.float64]:
    """Where a point of the refocused picture lies in each view that is on: [view, x and y]."""
    steps = np.argwhere(cameras) - (np.array(cameras.shape) - 1) / 2
    return np.array([x_px, y_px]) - steps[:, ::-1] * disparity_px


def refocus(
    views: NDArray[Any],
    disparity_px: float,
    *,
    method: str = "mean",
    cameras: NDArray[np.bool_] | None = None,
) -> NDArray[np.float32]:
    """Focus the views on one plane.

    Parameters
    ----------
    views
        [row, col, y, x], with colour last if they have it.
    disparity_px
        How far a point in that plane moves from one view to the next.
    method
        One of `REFOCUS_METHODS`.
    cameras
        [row, col]: which are on. By default, all.

    Returns
    -------
    [y, x(, colour)], in the views' grey levels and the centre view's pixels. Each pixel is the mean
    or median of the views that cover it, or 0 where none does.

    Examples
    --------
    >>> pair = np.array([[[[0, 0, 8]], [[8, 0, 0]]]], "u1")
    >>> optics.refocus(pair, 2).tolist()
    [[0.0, 8.0, 0.0]]
    """
    views = checked_views(views)
    loop = REFOCUS_METHODS.named(method).load()
    if not math.isfinite(disparity_px):
        raise InputError(f"The disparity must be a finite number of pixels, got {disparity_px}.")
    mask = cameras_in_use(cameras, views.shape[:2])
    dtype = views.dtype if views.dtype in (np.uint8, np.uint16) else np.float32
    lines = np.ascontiguousarray(views, dtype).reshape(*views.shape[:3], -1)
    lines.flags.writeable = False  # One compiled version then serves both kinds of array.
    out = np.empty(lines.shape[2:], np.float32)
    reach_px = 2.0 * max(views.shape[2:4])  # Any larger shift is as far out of frame.
    disparity_px = min(max(float(disparity_px), -reach_px), reach_px)
    channels, workers = math.prod(views.shape[4:]), max(lines.size // _SAMPLES_A_THREAD, 1)
    workers = min(workers, usable_cores())

    def fill(band: tuple[int, int]) -> None:
        loop(lines, mask, disparity_px, channels, out, *band)

    bands = pairwise(len(out) * part // workers for part in range(workers + 1))
    list(map_blocks(fill, bands, workers=workers))
    return out.reshape(views.shape[2:])
