"""Follow each view's shake against its own earlier picture of the scene."""

import math

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s, Mask
from halocline.compiling import compiled

_SEARCH_CELLS = 5  # A view may jump this far from one frame to the next.
_POINTS, _FEWEST_POINTS = 1000, 200  # In a smaller picture, the lamp would be the scene.
_MATCHED = 0.8  # A view shows its scene if that leaves this share of its detail unexplained.
_LUCK = 6.0  # Few points must fit better still, or plain noise would seem to shake.
_BETTER = 0.9  # A move must leave this share of the misfit, or less, to show that a view shakes.
_SHAKING_FRAMES = 32  # and for so long after that, smaller moves are believed too
_LOST_FRAMES = 64


class Steadier:
    """Motions are x and y in cells, and roll in radians, about the middle of the picture."""

    def __init__(self, views: int, size: tuple[int, int]) -> None:
        self.motion = np.zeros((views, 3))
        self._middle = (size[1] - 1) / 2, (size[0] - 1) / 2
        every = max(1, round(size[0] * size[1] / _POINTS))
        ys, xs = np.divmod(np.arange(size[0] * size[1]), size[1])
        inner = (ys > 1) & (xs > 1) & (ys < size[0] - 2) & (xs < size[1] - 2)
        self._at = ys[inner][:: every | 1], xs[inner][:: every | 1]
        # For each point: x and y from the middle, the scene's detail, and its two slopes.
        self._points = np.zeros((views, len(self._at[0]), 5), np.float32)
        self._misfits, self._turn = np.zeros(views), 0
        self._shaking_for, self._lost_for = np.zeros(views, int), np.zeros(views, int)

    @property
    def lost(self) -> bool:
        """Whether the cameras have left the scene that they were steadied on."""
        far = np.hypot(*self.motion[:, :2].T) > 0.6 * min(self._middle)
        return bool(np.mean(far | (self._lost_for > _LOST_FRAMES)) > 0.5)

    def hold_to(self, view: int, scene: Float32s) -> None:
        if not len(self._at[0]):
            return
        detail = _detail(scene)
        down, across = (np.asarray(np.gradient(detail, axis=axis)) for axis in (0, 1))
        ys, xs = self._at
        places = xs - self._middle[0], ys - self._middle[1]
        self._points[view] = np.c_[*places, detail[ys, xs], across[ys, xs], down[ys, xs]]

    def restart(self) -> None:
        self.motion[:], self._lost_for[:], self._shaking_for[:] = 0, 0, 0

    def follow(self, views: Float32s, usable: Mask) -> None:
        """Update `motion` from the next views [view, y, x]."""
        if len(self._at[0]) < _FEWEST_POINTS or not usable.any():
            return
        # On a rig that stands still, the views take turns to keep watch.
        order = np.roll(np.flatnonzero(usable), self._turn).tolist()
        self._turn += 1
        for view in order:
            self._track(view, views[view])
            if not (self._shaking_for[usable].max() > 0 or self.motion[usable].any()):
                break

    def _track(self, view: int, picture: Float32s) -> None:
        motion = self.motion[view].copy()
        still, misfit, unrelated = _tracked(
            _detail(picture), self._points[view], motion, self._misfits[view]
        )
        self._misfits[view] = misfit
        matched = misfit < unrelated * min(1 - _LUCK / math.sqrt(len(self._at[0])), _MATCHED)
        self._shaking_for[view] -= 1
        if matched and misfit < _BETTER * still:
            self._shaking_for[view] = _SHAKING_FRAMES
        if matched:
            self.motion[view] = motion if self._shaking_for[view] > 0 else 0
        adrift = not matched and self.motion[view].any()
        self._lost_for[view] = adrift * (self._lost_for[view] + 1)


def _detail(view: Float32s) -> Float32s:
    """Without the finest noise, and without what is wide, such as a halo or flicker."""
    smooth = cv2.GaussianBlur(view, (3, 3), 0)
    return np.asarray(smooth - cv2.blur(smooth, (9, 9)), np.float32)


@compiled(fastmath=True, inline="always")
def _sampled(picture: Float32s, x: float, y: float) -> float:
    left, top = int(x), int(y)
    right, down = x - left, y - top
    upper = picture[top, left] + right * (picture[top, left + 1] - picture[top, left])
    lower = picture[top + 1, left] + right * (picture[top + 1, left + 1] - picture[top + 1, left])
    return float(upper + down * (lower - upper))


@compiled(fastmath=True)
def _misfit(
    picture: Float32s,
    points: Float32s,
    motion: Float64s,
    gain: float,
    scale: float,
    normal: Float64s,
) -> float:
    """The mean error, with flecks limited to `scale`. Given room, `normal` gets the equations."""
    height, width = picture.shape
    cos, sin = math.cos(motion[2]), math.sin(motion[2])
    total, count = 0.0, 0
    row = np.empty(5)
    normal[:] = 0
    for point in range(len(points)):
        x, y, detail = points[point, 0], points[point, 1], points[point, 2]
        seen_x = cos * x - sin * y + motion[0] + (width - 1) / 2
        seen_y = sin * x + cos * y + motion[1] + (height - 1) / 2
        if not (1 <= seen_x < width - 2 and 1 <= seen_y < height - 2):
            continue
        error = _sampled(picture, seen_x, seen_y) - gain * detail
        total, count = total + min(abs(error), scale), count + 1
        if len(normal):
            weight = 1 / (1 + (2 * error / scale) ** 2) ** 2
            row[0], row[1] = -gain * points[point, 3], -gain * points[point, 4]
            row[2], row[3], row[4] = x * row[1] - y * row[0], detail, error
            for i in range(4):
                for j in range(5):
                    normal[i, j] += weight * row[i] * row[j]
    return total / count if 3 * count > len(points) else scale


@compiled(fastmath=True)
def _tracked(
    picture: Float32s, points: Float32s, motion: Float64s, last_misfit: float
) -> tuple[float, float, float]:
    """Improve `motion`. Returns the misfit with none, with it, and with no scene at all."""
    none, normal = np.empty((0, 5)), np.empty((4, 5))
    scale = 3 * np.median(np.abs(points[::5, 2])) + 1e-20
    gain = 1.0
    half = points[::2].copy()
    if _misfit(picture, half, motion, gain, scale, none) > 1.25 * last_misfit:
        start, trial, few = motion.copy(), motion.copy(), points[::7].copy()
        best = 0.9 * _misfit(picture, few, motion, gain, scale, none)
        for down in range(-_SEARCH_CELLS, _SEARCH_CELLS + 1):
            for right in range(-_SEARCH_CELLS, _SEARCH_CELLS + 1):
                trial[0], trial[1] = start[0] + right, start[1] + down
                misfit = _misfit(picture, few, trial, gain, scale, none)
                if misfit < best:
                    best, motion[:] = misfit, trial
    for _ in range(6):
        _misfit(picture, points, motion, gain, scale, normal)
        for i in range(4):
            normal[i, i] = 1.001 * normal[i, i] + 1e-30
        for i in range(4):  # Gauss-Jordan: the equations are positive definite.
            normal[i] /= normal[i, i]
            for j in range(4):
                if j != i:
                    normal[j] -= normal[j, i] * normal[i]
        motion += normal[:3, 4]
        gain = min(max(gain + normal[3, 4], 0.3), 3.0)
        if abs(normal[0, 4]) + abs(normal[1, 4]) < 0.03:
            break
    return (
        _misfit(picture, half, np.zeros(3), gain, scale, none),
        _misfit(picture, half, motion, gain, scale, none),
        _misfit(picture, half, motion, 0.0, scale, none),
    )
