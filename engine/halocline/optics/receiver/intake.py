"""From raw frames to steady, aligned, binned views, with faulty cameras made harmless."""

from collections import deque
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Mask
from halocline.optics.cameras.registration import middle
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.rig_fit import RigFit, warp_matrix
from halocline.optics.cameras.self_calibration import fit_to_scene
from halocline.optics.decoders.matched.channels import binning_factor
from halocline.optics.decoding import CameraFault
from halocline.optics.receiver.binning import bin_view, pooled
from halocline.optics.receiver.faults import FaultWatch
from halocline.optics.receiver.steadying import Steadier

MAX_FAULTS = 200
_OPENING_FRAMES = 15  # Their median is the scene, without the snow, on which views are aligned.
_SCENERY_FRAMES = 1024
_REFRESH_FRAMES = 32


class Intake:
    """Bins the smallest block of the grid that holds every camera in use.

    Views come out as the change since the opening scene, so that a camera which is off or blank is
    simply a view in which nothing happens. They are moved at twice the resolution of the cells,
    because interpolating the cells themselves would leave the scene's texture behind as noise.
    """

    def __init__(
        self, frame_shape: tuple[int, ...], cameras: Mask, rig: Rig, *, keep_motion: bool
    ) -> None:
        rows, cols = np.nonzero(cameras)
        self.block = slice(rows.min(), rows.max() + 1), slice(cols.min(), cols.max() + 1)
        self.in_use, self._cameras, self._rig = cameras[self.block], cameras, rig
        self.numbers = cameras * np.arange(1, cameras.size + 1).reshape(cameras.shape)
        self._size_px = frame_shape[2:4]
        factor = binning_factor(frame_shape[2], frame_shape[3], self.in_use.size)
        self._pool = factor if factor <= 3 else 2
        self._first_factor = factor // self._pool
        self.factor = self._first_factor * self._pool
        self.size = frame_shape[2] // self.factor, frame_shape[3] // self.factor
        self.faults: deque[CameraFault] = deque(maxlen=MAX_FAULTS)
        self.frames_seen = 0
        self.fit = RigFit.unknown(cameras.shape, self._size_px)
        # A long mean, updated in place. Weights are made from it, and a short one would share
        # enough of the latest frames' noise to make those look lit.
        self.scenery = np.zeros(self.in_use.shape + self.size, np.float32)

        count = len(rows)
        self._fine_shape = count, self.size[0] * self._pool, self.size[1] * self._pool
        self._watch, self._steadier = FaultWatch(count, self.size), Steadier(count, self.size)
        self._opening: list[tuple[Float32s, Mask, NDArray[np.float64]]] | None = []
        self._started, self.ever_blank = np.zeros((2, count), bool)
        self._first = np.zeros((count, *self.size), np.float32)
        self._usual = np.zeros(self._fine_shape, np.float32)  # stands in for what a view misses
        self._placement = np.ones(count, complex), np.zeros(count, complex)
        self._motions: list[Float32s] | None = [] if keep_motion else None
        self._sums, self._made = np.zeros((2, count, 2)), 0

    def bin(self, frame: NDArray[Any]) -> Float32s:
        """The only step that reads every pixel. It keeps no state, so threads may share it."""
        fine = np.empty(self._fine_shape, np.float32)
        for at, out in zip(np.argwhere(self._cameras), fine, strict=True):
            bin_view(frame[*at], self._first_factor, out)
        return fine

    def take(self, fine: Float32s) -> list[Float32s]:
        """Take the next binned frame, and return the views [row, col, y, x] that are now ready."""
        cells, unreadable = pooled(fine, self._pool), np.zeros(len(fine), bool)
        if not np.isfinite(cells).all():
            lost = ~np.isfinite(fine)
            fine, unreadable = np.where(lost, self._usual, fine), np.asarray(lost.all(axis=(1, 2)))
            cells = pooled(fine, self._pool)
        for kind, views in self._watch.check(cells, unreadable).items():
            for view in np.flatnonzero(views).tolist():
                self.flag(view, self.frames_seen, kind)
        usable = ~self._watch.blank
        self.ever_blank |= self._watch.blank
        if self._steadier.lost:
            self._steadier.restart()
            self._started[:] = False
        for view in np.flatnonzero(usable & ~self._started).tolist():
            self._steadier.hold_to(view, cells[view])
            self._usual[view] = fine[view]
            self._usual[view] = self._moved(fine, view, np.zeros(3))
            self._first[view] = pooled(self._usual[view, None], self._pool)[0]
        self._started |= usable
        if self._rig.steady_views:
            self._steadier.follow(cells, usable)
        motion = self._steadier.motion.copy()
        self._note(motion)
        self.frames_seen += 1
        if self._opening is None:
            return [self._views(fine, usable, motion, cells)]
        self._opening.append((fine, usable, motion))
        return self.flush() if len(self._opening) == _OPENING_FRAMES else []

    def flush(self) -> list[Float32s]:
        """Align the views on the opening frames, if they are still held, and return those."""
        opening, self._opening = self._opening, None
        if not opening:
            return []
        scene = self._usual.copy()
        for view in np.flatnonzero(self._started).tolist():
            steady = [self._moved(fine, view, at[view]) for fine, ok, at in opening if ok[view]]
            scene[view] = np.sort(steady, axis=0)[len(steady) // 2]
            self._steadier.hold_to(view, pooled(scene[view, None], self._pool)[0])
        self.fit = fit_to_scene(scene, self._cameras, self._rig, self._first_factor, self._size_px)
        turns, offsets = (each[self._cameras] for each in self.fit.placement())
        self._placement, self._usual = (turns, offsets / self._first_factor), scene
        self._usual = np.array([self._moved(scene, v, np.zeros(3)) for v in range(len(scene))])
        self._first = pooled(self._usual, self._pool).copy()
        return [self._views(*held) for held in opening]

    def measured(self, *, with_motion: bool) -> RigFit:
        """The fit, with the shake so far."""
        mean, square = self._sums / max(self.frames_seen, 1)
        shake_px = self.factor * float(np.sqrt(np.median(np.maximum(square - mean**2, 0))))
        motion = None
        if with_motion and self._motions and square.any():
            motion = np.zeros((len(self._motions), *self._cameras.shape, 3), np.float32)
            motion[:, self._cameras] = np.round(
                np.array(self._motions) * (self.factor, self.factor, 180 / np.pi), 2
            )
        return replace(self.fit, shake_px=shake_px, motion=motion)

    def flag(self, view: int, frame: int, kind: str) -> None:
        """Note a fault of one of the cameras in use."""
        row, col = np.argwhere(self._cameras)[view].tolist()
        camera = int(self.numbers[row, col])
        self.faults.append(CameraFault(row=row, col=col, camera=camera, frame=frame, kind=kind))

    def _note(self, motion: NDArray[np.float64]) -> None:
        self._sums += motion[:, :2], motion[:, :2] ** 2
        if self._motions is not None:
            self._motions.append(motion.astype(np.float32))

    def _views(
        self,
        fine: Float32s,
        usable: Mask,
        motion: NDArray[np.float64],
        cells: Float32s | None = None,
    ) -> Float32s:
        if cells is None or self.fit.corrected or motion.any() or not usable.all():
            fine = np.array(
                [
                    self._moved(fine, view, motion[view]) if ok else self._usual[view]
                    for view, ok in enumerate(usable)
                ]
            )
            cells = pooled(fine, self._pool)
        self._made += 1
        if self._made % 4 == 0:
            cv2.accumulateWeighted(
                fine.reshape(len(fine), -1), self._usual.reshape(len(fine), -1), 0.1
            )
        if self._made % _REFRESH_FRAMES == 0 and not (self.fit.corrected or motion.any()):
            for view, scene in enumerate(pooled(self._usual, self._pool)):
                self._steadier.hold_to(view, scene)
        views = np.zeros_like(self.scenery)
        views[self.in_use] = cells
        self.scenery += (views - self.scenery) / min(self._made, _SCENERY_FRAMES)
        views[self.in_use] -= self._first
        return views

    def _moved(self, fine: Float32s, view: int, motion: NDArray[np.float64]) -> Float32s:
        """One view as the ideal camera would have seen it."""
        roll, (turns, offsets) = np.exp(1j * motion[2]), self._placement
        turn, offset = roll * turns[view], roll * offsets[view] + self._pool * complex(*motion[:2])
        if turn == 1 and offset == 0:
            return fine[view]
        out, matrix = self._usual[view].copy(), warp_matrix(turn, offset, middle(fine.shape))
        how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(fine[view], matrix, out.shape[::-1], out, how, cv2.BORDER_TRANSPARENT)
        return out
