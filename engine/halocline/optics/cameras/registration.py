"""Measure how each camera points, from what its view shares with the centre one.

A place is a complex number, x + iy, counted from the middle of the picture. Camera v sees a point
that is at z in the centre view, with disparity d, at `turn[v] * (z - d * step[v]) + offset[v]`.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float32s, Float64s, Mask

_PATCH_PX = 13
_MOST_POINTS = 300
_FEWEST_POINTS = 10
_LIKE_ENOUGH = 0.7  # correlation of two patches
_ROLLS_DEG = 0, -3, 3, -6, 6


@dataclass(frozen=True, eq=False)
class Bundle:
    """Cameras and points that agree. Adding to every disparity is undone by the offsets."""

    measured: Mask  # [view]
    turns: Complex128s  # [view]: roll and magnification
    offsets: Complex128s  # [view]
    points: Complex128s  # [point]
    disparities: Float64s  # [point]
    error_px: float  # of one match, in x or y


def middle(shape: tuple[int, ...]) -> complex:
    return complex(shape[-1] - 1, shape[-2] - 1) / 2


def scene_matches(views: Float32s, centre: int) -> Complex128s:
    """Where the centre view's corners lie in each of the views [view, y, x]. NaN where unseen."""
    details = [_detail(view) for view in views]
    spacing = max(3.0, float(np.sqrt(views[0].size / _MOST_POINTS)) * 0.7)
    corners = cv2.goodFeaturesToTrack(details[centre], _MOST_POINTS, 0.02, spacing, blockSize=7)
    if corners is None or min(views.shape[1:]) < 2 * _PATCH_PX:
        return np.zeros((len(views), 0), complex)
    points = corners.reshape(-1, 2).astype(float) @ [1, 1j]
    matches = [
        points if view == centre else _matched(details[centre], detail, points)
        for view, detail in enumerate(details)
    ]
    return np.array(matches) - middle(views.shape)


def adjusted(matches: Complex128s, steps: Complex128s, centre: int) -> Bundle | None:
    """Fit cameras and disparities to matches [view, point]. None if too few views share enough."""
    seen = np.isfinite(matches)
    measured = seen.sum(axis=1) >= _FEWEST_POINTS
    if not measured[centre] or measured.sum() < 2:
        return None
    # Points that most views share tie those views to one scale of disparity.
    shared = seen[measured].sum(axis=0) >= max(2, 0.5 * measured.sum())
    points, seen, matches = matches[centre, shared], seen[:, shared], matches[:, shared]
    measured = seen.sum(axis=1) >= _FEWEST_POINTS
    if measured.sum() < 2:
        return None
    seen &= measured[:, None]
    moves = np.where(seen, matches - points, 0)
    turns, offsets = np.ones(len(steps), complex), np.zeros(len(steps), complex)
    for view in np.flatnonzero(measured):
        offsets[view] = _median(moves[view, seen[view]])
    steps, weights = (steps - steps[centre])[:, None], 1.0 * seen
    matches, others = np.where(seen, matches, 0), seen & (steps != 0)
    for _ in range(40):
        left = (matches - offsets[:, None]) / turns[:, None] - points
        reach = (weights * abs(steps) ** 2).sum(axis=0) + 1e-9
        disparities = -(weights * (left * steps.conj()).real).sum(axis=0) / reach
        ideal = points - disparities * steps
        errors = abs(turns[:, None] * ideal + offsets[:, None] - matches)
        error_px = max(float(np.median(errors[others])), 0.02)
        weights = seen / (1 + (errors / (2 * error_px)) ** 2) ** 2
        for view in np.flatnonzero(measured):
            share = weights[view] / weights[view].sum()
            here, there = ideal[view] - share @ ideal[view], matches[view] - share @ matches[view]
            turns[view] = share @ (there * here.conj()) / (share @ abs(here) ** 2 + 1e-9)
            offsets[view] = share @ (matches[view] - turns[view] * ideal[view])
    agreeing = seen & (errors < min(4 * error_px, 1.0))
    kept = agreeing.sum(axis=0) >= max(2, 0.5 * measured.sum())
    measured &= (agreeing & kept).sum(axis=1) >= _FEWEST_POINTS
    if measured.sum() < 2:
        return None
    return Bundle(measured, turns, offsets, points[kept], disparities[kept], error_px)


def _median(places: Complex128s) -> complex:
    return complex(np.median(places.real), np.median(places.imag))


def _detail(view: Float32s) -> NDArray[Any]:
    """Bytes that show a view's texture alike at any gain and under any veil."""
    fine = cv2.GaussianBlur(view, (0, 0), 0.7) - cv2.GaussianBlur(view, (0, 0), 4)
    power = cv2.GaussianBlur(fine * fine, (0, 0), 8)
    scaled = fine / np.sqrt(power + 0.1 * power.mean() + 1e-30)
    return np.asarray((128 + 40 * scaled).clip(0, 255), np.uint8)


def _matched(centre: NDArray[Any], view: NDArray[Any], points: Complex128s) -> Complex128s:
    """Try each likely shift of the whole picture, and keep each point's best match."""
    best, likeness = np.full(len(points), np.nan, complex), np.full(len(points), _LIKE_ENOUGH)
    ours = _patches(centre, points)
    for guess in _guesses(centre, view, points):
        start, end = (np.c_[z.real, z.imag].astype(np.float32) for z in (points, guess))
        flow = cv2.calcOpticalFlowPyrLK(
            centre,
            view,
            start,
            end,
            winSize=(_PATCH_PX, _PATCH_PX),
            maxLevel=1,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        found = flow[0].reshape(-1, 2).astype(float) @ [1, 1j]
        like = (ours * _patches(view, found)).sum(axis=1)
        better = like > likeness
        best[better], likeness[better] = found[better], like[better]
    return best


def _guesses(centre: NDArray[Any], view: NDArray[Any], points: Complex128s) -> list[Complex128s]:
    """The points moved by the two best shifts, at the best roll: a scene may have two planes."""
    from scipy import fft

    height, width = centre.shape
    size = [cv2.getOptimalDFTSize(side * 3 // 2) for side in centre.shape]
    pivot = middle(centre.shape)

    def spectrum(picture: NDArray[Any]) -> NDArray[Any]:
        return fft.rfft2(picture.astype(np.float32) - 128, size)

    theirs, tries = spectrum(view), []
    for roll_deg in _ROLLS_DEG:
        turn = cv2.getRotationMatrix2D((pivot.real, pivot.imag), -roll_deg, 1)
        turned = cv2.warpAffine(centre, turn, (width, height), borderValue=[128])
        tries.append((fft.irfft2(theirs * spectrum(turned).conj(), size), roll_deg))
    likeness, roll_deg = max(tries, key=lambda each: each[0].max())
    rolled = pivot + (points - pivot) * np.exp(1j * np.radians(roll_deg))
    likeness, guesses = fft.fftshift(likeness), []
    for _ in range(2):
        y, x = divmod(int(likeness.argmax()), size[1])
        guesses.append(rolled + complex(x - size[1] // 2, y - size[0] // 2))
        likeness[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = -np.inf
    return guesses


def _patches(picture: NDArray[Any], places: Complex128s) -> Float32s:
    """[place, pixel], each with no mean and unit norm. One that leaves the picture is zero."""
    side = np.arange(_PATCH_PX) - _PATCH_PX // 2
    at = places[:, None] + (side + 1j * side[:, None]).ravel()
    xs, ys = at.real.astype(np.float32), at.imag.astype(np.float32)
    values = cv2.remap(picture, xs, ys, cv2.INTER_LINEAR).astype(np.float32)
    values -= values.mean(axis=1, keepdims=True)
    inside = (xs >= 0) & (ys >= 0) & (xs <= picture.shape[1] - 1) & (ys <= picture.shape[0] - 1)
    norms = np.linalg.norm(values, axis=1, keepdims=True) + 1e-9
    return np.asarray(inside.all(axis=1, keepdims=True) * values / norms, np.float32)
