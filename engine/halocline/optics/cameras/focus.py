"""Find the depth of what lies at a pixel, from how well the views agree there."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.optics.cameras.refocusing import cameras_in_use, seen_at
from halocline.optics.cameras.rig import Rig
from halocline.progress import Progress, silent

COARSE_STEP_PX = 0.5
FINE_STEP_PX = 0.05


@dataclass(frozen=True, slots=True, kw_only=True)
class FocusCurve:
    """Agreement of the views round one pixel, from 0 (none) to 1, at each disparity.

    `focus_curve` makes it, and `best_disparity_px` is its peak, to a twentieth of a pixel.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((40, 60))
    >>> curve = optics.focus_curve(np.array([[wall, wall]]), optics.Rig(), x_px=30, y_px=20)
    >>> round(float(curve.agreement.max()), 2)
    1.0
    """

    x_px: float
    y_px: float
    disparity_px: NDArray[np.float64]
    agreement: NDArray[np.float64]
    best_disparity_px: float


def focus_curve(
    views: NDArray[Any],
    rig: Rig,
    *,
    x_px: float,
    y_px: float,
    cameras: NDArray[np.bool_] | None = None,
    progress: Progress = silent,
) -> FocusCurve:
    """Sweep the focus at a pixel of the refocused picture.

    Parameters
    ----------
    views
        [row, col, y, x], with colour last if they have it.
    cameras
        [row, col]: which are on. By default, all.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((40, 60))
    >>> pair = np.array([[wall[:, :-4], wall[:, 4:]]])
    >>> round(optics.focus_curve(pair, optics.Rig(), x_px=28, y_px=20).best_disparity_px)
    4
    """
    rows, cols, height, width = views.shape[:4]
    mask = cameras_in_use(cameras, (rows, cols))
    if mask.sum() < 2:
        raise InputError("Finding depth needs at least two cameras turned on.")
    if not (-0.5 <= x_px <= width - 0.5 and -0.5 <= y_px <= height - 0.5):
        raise InputError(f"The point ({x_px:.0f}, {y_px:.0f}) lies outside the picture.")
    images = [view.astype(np.float32) for view in views[mask]]
    if views.dtype.kind == "f":
        images = [np.nan_to_num(image, posinf=0, neginf=0) for image in images]
    side = 2 * max(5, min(height, width) // 50) + 1
    taper = np.hanning(side + 2)[1:-1]
    window = (np.outer(taper, taper) / taper.sum() ** 2).astype(np.float32).reshape(-1, 1)

    def agreement(disparity_px: float) -> float:
        centres = seen_at(mask, x_px, y_px, disparity_px)
        inside = ((centres >= -0.5) & (centres <= (width - 0.5, height - 0.5))).all(axis=1)
        patches = [
            cv2.getRectSubPix(images[index], (side, side), centres[index]).reshape(side**2, -1)
            for index in np.flatnonzero(inside)
        ]
        if len(patches) < 2:
            return 0.0
        # A few views agree by chance far more easily than all of them.
        return _agreement(np.array(patches), window) * float(inside.mean()) ** 0.25

    low_px, high_px = rig.disparity_range_px(height, width)
    disparities_px = np.arange(low_px, high_px, COARSE_STEP_PX)
    curve = np.empty(len(disparities_px))
    for index, disparity_px in enumerate(disparities_px):
        progress(index / len(curve))
        curve[index] = agreement(disparity_px)
    if curve.max() < 0.05:
        raise InputError("The views share no detail at that point. Click on an edge or a light.")
    fine_px = disparities_px[curve.argmax()] + FINE_STEP_PX * np.arange(-10, 11)
    best_px = float(max(fine_px, key=agreement))
    return FocusCurve(
        x_px=x_px,
        y_px=y_px,
        disparity_px=disparities_px,
        agreement=curve,
        best_disparity_px=best_px,
    )


def _agreement(patches: NDArray[np.float32], window: NDArray[np.float32]) -> float:
    """Mean likeness of pairs of patches [view, pixel, colour]: 1 if they differ only in level.

    Each pair counts the same, so a view that something bright blocks spoils only its own pairs.
    """
    detail = ((patches - window.T @ patches) * np.sqrt(window)).reshape(len(patches), -1)
    products = detail @ detail.T
    energy = products.diagonal() + 1e-9 * np.square(patches[:, 0]).max() + 1e-30
    likeness = 2 * products / np.add.outer(energy, energy)
    return float(likeness.sum() - likeness.trace()) / (len(patches) * (len(patches) - 1))
