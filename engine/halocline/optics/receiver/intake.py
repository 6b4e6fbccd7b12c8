"""From raw frames to clean binned views: faulty cameras are flagged, and made harmless."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import binning_factor
from halocline.optics.decoding import CameraFault
from halocline.optics.receiver.binning import bin_view

MAX_DELAY_FRAMES = 8
MAX_FAULTS = 200
_MOST_LEAD_FRAMES, _FEWEST_FRAMES, _LEAD_NATS = 3, 16, 18.0
_SCENERY_FRAMES = 1024
_LIVELY_FRAMES = 8  # A view that has changed for this long has noise, so a repeat is a fault.


class Intake:
    """Bins the smallest block of the grid that holds every camera in use.

    Views come out as the change since their first good frame, so that a camera which is off or
    blank is simply a view in which nothing happens.
    """

    def __init__(self, frame_shape: tuple[int, ...], cameras: NDArray[np.bool_]) -> None:
        rows, cols = np.nonzero(cameras)
        self.block = slice(rows.min(), rows.max() + 1), slice(cols.min(), cols.max() + 1)
        self.in_use = cameras[self.block]
        self.numbers = cameras * np.arange(1, cameras.size + 1).reshape(cameras.shape)
        self.factor = binning_factor(frame_shape[2], frame_shape[3], self.in_use.size)
        self.size = frame_shape[2] // self.factor, frame_shape[3] // self.factor
        self.faults: deque[CameraFault] = deque(maxlen=MAX_FAULTS)
        self.frames_seen = 0
        grid = self.in_use.shape
        self._previous = np.zeros(grid + self.size, np.float32)
        self._first = np.zeros_like(self._previous)
        self._usual = np.zeros_like(self._previous)  # a running mean, which stands in for a blank
        # A much longer mean, updated in place. Weights are made from it, and a short one would
        # share enough of the latest frames' noise to make those look lit.
        self.scenery = np.zeros_like(self._previous)
        self._started, self._blank = np.zeros(grid, bool), np.zeros(grid, bool)
        self._changing_for, self._delays = np.zeros(grid, int), np.zeros(grid, int)
        self._recent: deque[Float32s] = deque(maxlen=MAX_DELAY_FRAMES + 1)
        self._textured = False

    def bin(self, frame: NDArray[Any]) -> Float32s:
        views, binned = frame[self.block], np.zeros_like(self._previous)
        for at in zip(*np.nonzero(self.in_use), strict=True):
            bin_view(views[at], self.factor, binned[at])
        return binned

    def clean(self, binned: Float32s) -> Float32s:
        """Check the next binned frame, and return the views to decode."""
        lost = ~np.isfinite(binned)
        if lost.any():
            binned = np.where(lost, self._usual, binned)
        blank = self.in_use & (self._looks_blank(binned) | lost.all(axis=(2, 3)))
        self._note(blank & ~self._blank, "blank")
        self._blank = blank

        changed = (binned != self._previous).any(axis=(2, 3))
        if changed.any():
            lively = self._changing_for >= _LIVELY_FRAMES
            self._note(lively & ~changed & ~blank, "repeated a frame")
        self._changing_for = (self._changing_for + 1) * changed
        self._previous = binned

        starting = ~self._started & ~blank
        self._first[starting] = self._usual[starting] = binned[starting]
        self._started |= starting
        views = binned.copy()
        views[blank] = self._usual[blank]
        self._usual += (views - self._usual) / 16
        self.scenery += (views - self.scenery) / min(self.frames_seen + 1, _SCENERY_FRAMES)
        views -= self._first
        self._recent.append(views)
        self.frames_seen += 1
        if self._delays.any():
            views = views.copy()
            for at in zip(*np.nonzero(self._delays), strict=True):
                views[at] = self._recent[-1 - self._delays[at]][at]
        return views

    def delay(self, at: tuple[int, int], frames: int, since_frame: int) -> bool:
        """Hold back a view that has run ahead of the others. False if it is too far ahead."""
        if self._delays[at] + frames > MAX_DELAY_FRAMES:
            return False
        self._delays[at] += frames
        self._flag(at, since_frame, "dropped a frame")
        return True

    def _looks_blank(self, binned: Float32s) -> NDArray[np.bool_]:
        # A clean picture of a dark room is uniform too, until the lamp lights a small part of it.
        if not self._textured:
            self._textured = bool((np.diff(binned) != 0).sum() > binned[self.in_use].size / 4)
        level, usual = binned.mean(axis=(2, 3)), self._usual.mean(axis=(2, 3))
        uniform = self._textured & (np.ptp(binned, axis=(2, 3)) == 0)
        if uniform[self.in_use].all():
            return uniform & (level < usual)  # A flash may saturate every view.
        others_lit = (level > usual / 2)[self.in_use].mean() > 0.5
        return uniform | (self._textured & others_lit & (usual > 0) & (level < usual / 10))

    def _note(self, cameras: NDArray[np.bool_], kind: str) -> None:
        for row, col in np.argwhere(cameras):
            self._flag((row, col), self.frames_seen, kind)

    def _flag(self, at: tuple[int, int], frame: int, kind: str) -> None:
        row, col = (int(side.start + index) for side, index in zip(self.block, at, strict=True))
        camera = int(self.numbers[row, col])
        self.faults.append(CameraFault(row=row, col=col, camera=camera, frame=frame, kind=kind))


def view_ahead(traces: Float64s) -> tuple[tuple[int, int], int, int] | None:
    """Find a view of traces [time, row, col] that runs ahead of the rest, having dropped frames.

    Returns its row and column, by how many frames it leads, and from which of these frames on.
    """
    steps = np.diff(traces, axis=0)  # Differences leave out slow clutter.
    frames = len(steps) - _MOST_LEAD_FRAMES
    if frames < _FEWEST_FRAMES:
        return None
    best, found = _LEAD_NATS, None
    for row, col in np.ndindex(traces.shape[1:]):
        seen, others = steps[:frames, row, col], steps.sum(axis=(1, 2)) - steps[:, row, col]
        products = seen * np.lib.stride_tricks.sliding_window_view(others, frames)  # [lead, time]
        gains = np.cumsum((products - products[0])[:, ::-1], axis=1)[:, ::-1]
        lead, since = divmod(int(gains.argmax()), frames)
        count = frames - since
        if count < _FEWEST_FRAMES:
            continue
        scale = np.linalg.norm(seen[since:]) * np.linalg.norm(others[since:]) + 1e-30
        correlations = products[[0, lead], since:].sum(axis=1) / scale
        # The dark ring of a saturated spot is in step too, though upside down.
        correlations = np.clip([abs(correlations[0]), correlations[1]], 0, 0.95)
        steady, moved = -count / 2 * np.log1p(-(correlations**2))
        if moved - steady > best:
            best, found = moved - steady, ((row, col), lead, since)
    return found
