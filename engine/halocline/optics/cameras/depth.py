"""The depth of every pixel, by sweeping a plane through the views."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float32s, Mask
from halocline.errors import InputError
from halocline.optics.cameras.refocusing import cameras_in_use, checked_views, grid_steps
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.self_calibration import measure_rig
from halocline.progress import Progress, silent

_MOST_PIXELS = 400_000  # Larger views are swept at about this many.
_MOST_PLANES = 96
_PLANE_STEP_PX = 0.4  # in the outermost view
_WINDOW = 9, 9


@dataclass(frozen=True, kw_only=True, eq=False)
class DepthMap:
    """Arrays [y, x] in the centre view's pixels.

    Attributes
    ----------
    depth_mm
        None without the rig's geometry.
    sure
        Where one depth fits plainly better than most. Open water and blank walls have none.
    all_in_focus
        The views joined with each pixel at its own depth, with colour last if they have it.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((40, 60))
    >>> optics.depth_map(np.array([[wall, wall]])).all_in_focus.shape
    (40, 60)
    """

    disparity_px: Float32s
    depth_mm: Float32s | None
    sure: Mask
    all_in_focus: Float32s


def depth_map(
    views: NDArray[Any],
    rig: Rig | None = None,
    *,
    cameras: Mask | None = None,
    disparities_px: tuple[float, float] | None = None,
    progress: Progress = silent,
) -> DepthMap:
    """Find the depth of every pixel, and a picture that is sharp all over.

    Parameters
    ----------
    views
        [row, col, y, x], with colour last if they have it. They must be aligned.
    cameras
        [row, col]: which are on. By default, all.
    disparities_px
        The least and the greatest to try. By default, a little more than the scene's details span.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((60, 80))
    >>> found = optics.depth_map(np.array([[wall[:, :-4], wall[:, 4:]]]))
    >>> round(float(np.median(found.disparity_px)))
    4
    """
    views, rig = checked_views(views), rig or Rig()
    cameras, (height, width) = cameras_in_use(cameras, views.shape[:2]), views.shape[2:4]
    if cameras.sum() < 2:
        raise InputError("A depth map needs at least two cameras turned on.")
    if disparities_px is None:
        scene_px = measure_rig(views, cameras=cameras).scene_disparities_px
        disparities_px = widened(scene_px) if scene_px else rig.disparity_range_px(height, width)
    pictures = np.nan_to_num(views[cameras].astype(np.float32), posinf=0, neginf=0)
    steps = grid_steps(cameras.shape)[cameras]
    factor = math.ceil(math.sqrt(height * width / _MOST_PIXELS))
    size = max(width // factor, 1), max(height // factor, 1)
    greys = [
        cv2.resize(p.mean(axis=2) if p.ndim == 3 else p, size, interpolation=cv2.INTER_AREA)
        for p in pictures
    ]
    low, high = np.array(disparities_px) / factor
    reach = float(abs(steps - steps[abs(steps).argmin()]).max()) / math.sqrt(2)
    planes = np.linspace(
        low, high, int(np.clip((high - low) * reach / _PLANE_STEP_PX, 5, _MOST_PLANES))
    )
    costs, cost_at = np.empty((len(planes), *size[::-1]), np.float32), _plane_cost(greys, steps)
    for index, plane in enumerate(planes):
        progress(index / len(planes))
        costs[index] = cost_at(plane)

    best = costs[1:-1].argmin(axis=0)[None] + 1
    before, least, after = (np.take_along_axis(costs, best + n, 0)[0] for n in (-1, 0, 1))
    between = (before - after) / (2 * np.maximum(before + after - 2 * least, 1e-12))
    found = planes[best[0]] + between.clip(-1, 1) * (planes[1] - planes[0])
    smooth = cv2.medianBlur((factor * found).astype(np.float32), 5)
    disparity_px = np.asarray(cv2.resize(smooth, (width, height)), np.float32)
    plain = (least < 0.75 * costs.mean(axis=0)).astype(np.uint8)
    depth_mm = None
    if rig.has_geometry:
        known, places = np.unique(disparity_px.round(3), return_inverse=True)
        depth_mm = np.array([rig.depth_mm(float(px)) for px in known], np.float32)[places]
    return DepthMap(
        disparity_px=disparity_px,
        depth_mm=depth_mm,
        sure=cv2.resize(plain, (width, height)) > 0,
        all_in_focus=_all_in_focus(pictures, steps, disparity_px),
    )


def widened(scene_px: tuple[float, float]) -> tuple[float, float]:
    """The scene's disparities, with room for what has too little detail to be among them."""
    margin_px = 0.3 * (scene_px[1] - scene_px[0]) + 1.5
    return scene_px[0] - margin_px, scene_px[1] + margin_px


def _plane_cost(greys: list[NDArray[Any]], steps: Complex128s) -> Callable[[float], Float32s]:
    """How badly the views disagree round each pixel, as a function of disparity."""
    centre = int(abs(steps).argmin())
    unit, features = float(greys[centre].std()) or 1.0, []
    for grey in greys:
        level = (grey - grey.mean()) / (float(grey.std()) or unit)
        slopes = (cv2.Sobel(level, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        features.append(cv2.merge([0.3 * level, *slopes]))
    limit = max(3 * float(abs(features[centre][..., 1:]).mean()), 1e-6)
    others = [view for view in range(len(steps)) if view != centre]
    # Beside an edge, what lies behind is hidden from the cameras on one side, but not the other.
    sides = [((steps - steps[centre]) * way).real > 0 for way in (1, 1j, -1, -1j)]
    groups = [np.flatnonzero(side[others]) for side in sides if side.any()]

    def cost_at(disparity: float) -> Float32s:
        def focused(view: int) -> NDArray[Any]:
            shift = disparity * steps[view]
            matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            size, border = features[view].shape[1::-1], cv2.BORDER_REPLICATE
            return cv2.warpAffine(features[view], matrix, size, borderMode=border)

        ours = focused(centre)
        misfits = (cv2.transform(cv2.absdiff(focused(v), ours), np.ones((1, 3))) for v in others)
        each = np.minimum(list(misfits), np.float32(limit))
        best_side = np.min([each[group].mean(axis=0) for group in groups], axis=0)
        return _guided(best_side + each.mean(axis=0), ours[..., 0].copy())

    return cost_at


def _guided(cost: NDArray[Any], guide: NDArray[Any]) -> Float32s:
    """Smooth a cost within the guide's regions, and not across its edges."""
    level, mean = cv2.blur(guide, _WINDOW), cv2.blur(cost, _WINDOW)
    variance = cv2.blur(guide * guide, _WINDOW) - level * level
    slope = (cv2.blur(guide * cost, _WINDOW) - level * mean) / (variance + 1e-4)
    smooth = cv2.blur(slope, _WINDOW) * guide + cv2.blur(mean - slope * level, _WINDOW)
    return np.asarray(smooth, np.float32)


def _all_in_focus(pictures: Float32s, steps: Complex128s, disparity_px: Float32s) -> Float32s:
    ys, xs = np.indices(disparity_px.shape, np.float32)
    focused = [
        cv2.remap(
            picture,
            xs - float(step.real) * disparity_px,
            ys - float(step.imag) * disparity_px,
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for picture, step in zip(pictures, steps, strict=True)
    ]
    return np.asarray(np.median(focused, axis=0), np.float32)
