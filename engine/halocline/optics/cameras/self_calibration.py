"""From matches between the views to the corrections that make them an ideal grid."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float32s, Mask
from halocline.errors import InputError
from halocline.optics.cameras.refocusing import cameras_in_use, checked_views, grid_steps
from halocline.optics.cameras.registration import Bundle, adjusted, middle, scene_matches
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.rig_fit import RigFit

_SCENE_PIXELS = 40_000  # Larger views are reduced to about this many.
_TRUE_WITHIN_PX = 0.4  # of those pixels: moving a view by less would only blur it
_NEAREST_POINTS = 5


def measure_rig(
    views: NDArray[Any], rig: Rig | None = None, *, cameras: Mask | None = None
) -> RigFit:
    """Measure how the cameras point, on whatever scene one frame shows.

    Parameters
    ----------
    views
        [row, col, y, x], with colour last if they have it.
    rig
        Its `backdrop_mm`, checkerboard or saved rig make depth absolute.
    cameras
        [row, col]: which are on. By default, all.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((80, 110))
    >>> optics.measure_rig(np.array([[wall[:, :-6], wall[:, 6:]]]))
    <RigFit: views true>
    """
    views, rig = checked_views(views), rig or Rig()
    cameras, (height, width) = cameras_in_use(cameras, views.shape[:2]), views.shape[2:4]
    factor = 1 if rig.checkerboard else math.ceil(math.sqrt(height * width / _SCENE_PIXELS))
    factor = min(factor, height, width)
    size = width // factor, height // factor
    reduced = [
        cv2.resize(
            view[: factor * size[1], : factor * size[0]].astype(np.float32),
            size,
            interpolation=cv2.INTER_AREA,
        ).reshape(*size[::-1], -1)
        for view in views[cameras]
    ]
    scene = np.nan_to_num(np.mean(reduced, axis=3), posinf=0, neginf=0)
    return fit_to_scene(scene, cameras, rig, factor, (height, width))


def fit_to_scene(
    scene: Float32s, cameras: Mask, rig: Rig, factor: int, size_px: tuple[int, ...]
) -> RigFit:
    """`scene` [view, y, x] has the cameras that are on, reduced by `factor`."""
    fit = RigFit.unknown(cameras.shape, size_px)
    if rig.saved_rig:
        saved = RigFit.read(Path(rig.saved_rig), cameras.shape, size_px)
        fit = replace(saved, corrected=bool(np.isfinite(saved.rolls_deg).any()))
    if not rig.align_views or len(scene) < 2:
        return fit
    steps = grid_steps(cameras.shape)[cameras]
    centre = int(np.lexsort((-scene.std(axis=(1, 2)), abs(steps), scene.std(axis=(1, 2)) == 0))[0])
    matches = _corners(scene, rig) if rig.checkerboard else scene_matches(scene, centre)
    bundle = adjusted(matches, steps, centre)
    if bundle is None:
        return fit
    known = bundle.measured
    # Offsets that grow evenly across the grid are the same thing as disparity.
    expected = fit.placement()[1][cameras] / factor
    along = bundle.turns * (steps - steps[centre])
    plane, spread = _even_part((bundle.offsets - expected)[known], along[known])
    leverage = math.sqrt(np.sum(abs(steps[known] - steps[known].mean()) ** 2))
    uncertainty = math.hypot(spread / leverage, (fit.disparity_uncertainty_px or 0) / factor)
    if (told := _known_plane(bundle, rig, factor, middle(scene.shape))) is not None:
        plane, uncertainty = told
    offsets = bundle.offsets + plane * along
    errors = abs(offsets - offsets[known].mean()) + abs(bundle.turns - 1) * scene.shape[2] / 3
    limit_px = max(_TRUE_WITHIN_PX, 2 * bundle.error_px)

    def placed(values: NDArray[Any], earlier: NDArray[Any]) -> NDArray[Any]:
        filled = earlier.copy()
        filled[*np.argwhere(cameras)[known].T] = values[known]
        return filled

    low_px, high_px = factor * (np.percentile(bundle.disparities, (2, 98)) + plane)
    return replace(
        fit,
        offsets_px=placed(factor * np.c_[offsets.real, offsets.imag], fit.offsets_px),
        rolls_deg=placed(np.angle(bundle.turns, deg=True), fit.rolls_deg),
        scales=placed(abs(bundle.turns), fit.scales),
        corrected=told is not None or fit.corrected or bool(errors[known].mean() > limit_px),
        disparity_uncertainty_px=factor * uncertainty,
        scene_disparities_px=(float(low_px), float(high_px)),
    )


def _even_part(offsets: Complex128s, steps: Complex128s) -> tuple[float, float]:
    """The disparity that best explains offsets, and the spread in x or y of what it leaves."""
    offsets, steps = offsets - offsets.mean(), steps - steps.mean()
    disparity = -float((offsets @ steps.conj()).real / np.sum(abs(steps) ** 2))
    left = np.sum(abs(offsets + disparity * steps) ** 2)
    return disparity, math.sqrt(left / (2 * len(steps) - 3))


def _known_plane(
    bundle: Bundle, rig: Rig, factor: int, pivot: complex
) -> tuple[float, float] | None:
    """What a known distance adds to the bundle's disparities, and the standard error of that."""
    disparities = bundle.disparities
    if rig.checkerboard:
        wanted = _board_disparities(bundle.points, rig, factor)
    elif rig.backdrop_mm is not None:
        wanted = np.array(rig.disparity_px(rig.backdrop_mm) / factor)
    else:
        return None
    if rig.backdrop_point_px is not None and not rig.checkerboard:
        point = (complex(*rig.backdrop_point_px) + 0.5 + 0.5j) / factor - 0.5 - 0.5j - pivot
        disparities = disparities[np.argsort(abs(bundle.points - point))[:_NEAREST_POINTS]]
    plane = float(np.median(wanted - disparities))
    # A backdrop that slopes has no one distance, and its spread says so.
    spread = 1.5 * float(np.median(abs(wanted - disparities - plane)))
    return plane, math.hypot(spread, 0.02)


def _corners(scene: Float32s, rig: Rig) -> Complex128s:
    """The checkerboard's inner corners [view, corner], in one order in every view."""
    assert rig.checkerboard is not None
    found = np.full((len(scene), math.prod(rig.checkerboard)), np.nan, complex)
    for view, corners in zip(scene, found, strict=True):
        picture = (255 * (view - view.min()) / (np.ptp(view) or 1)).astype(np.uint8)
        seen, places = cv2.findChessboardCornersSB(picture, rig.checkerboard)
        if seen:
            corners[:] = places.reshape(-1, 2) @ [1, 1j] - middle(scene.shape)
    whole = found[np.isfinite(found[:, 0])]
    if len(whole) < len(scene):
        raise InputError(
            f"A checkerboard of {rig.checkerboard[0]} x {rig.checkerboard[1]} inner corners shows "
            f"in only {len(whole)} of the {len(scene)} views. Every camera must see all of it."
        )
    backwards = (np.diff(found[:, [0, -1]]) * np.diff(found[0, [0, -1]]).conj()).real < 0
    return np.where(backwards, found[:, ::-1], found)


def _board_disparities(points: Complex128s, rig: Rig, factor: int) -> NDArray[np.float64]:
    """The size of the squares in the picture gives each corner's distance."""
    assert rig.checkerboard is not None and rig.square_mm is not None
    columns, rows = rig.checkerboard
    if len(points) < rows * columns:
        raise InputError("The views disagree on the checkerboard. Hold it still, and flat.")
    down, across = np.divmod(np.arange(rows * columns), columns)
    board = rig.square_mm * np.c_[across, down, 0 * down]
    lens = np.diag([rig.focal_px / factor] * 2 + [1])
    _, turn, shift = cv2.solvePnP(board, np.c_[points.real, points.imag], lens, np.zeros(4))
    apparent_mm = board @ cv2.Rodrigues(turn)[0][2] + shift[2]
    return (rig.parallax_px_mm / apparent_mm + rig.disparity_offset_px) / factor
