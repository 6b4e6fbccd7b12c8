"""The frame on screen: read, refocused and made ready to draw on a worker."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.optics import AlignedArray, refocus
from halocline.optics.exports import to_bytes
from halocline_app.shell.jobs import Job
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import Levels

MOSAIC_EVERY_S = 0.04  # In faster playback, only the refocused picture shows every frame.
LEVEL_SAMPLES = 20_000


@dataclass(frozen=True, kw_only=True)
class FrameRequest:
    array: AlignedArray
    index: int
    disparity_px: float
    combine: str
    # While playing, the views and the refocused picture are shrunk this much, to fit the screen.
    reductions: tuple[int, int] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class ShownFrame:
    request: FrameRequest
    views: NDArray[Any]  # [row, col, y, x(, RGB)]
    mosaic: NDArray[Any]  # The views side by side, perhaps reduced.
    mosaic_at_s: float
    refocused: NDArray[Any]
    levels: Levels


class Player:
    """Finishes each frame and then takes the latest request, so that fast input starves nothing."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.shown: Value[ShownFrame | None] = Value(None)
        self._wanted: FrameRequest | None = None

    def clear(self) -> None:
        self.job.reset()
        self._wanted = None
        self.shown.set(None)

    def show(self, request: FrameRequest) -> None:
        self._wanted = request
        if not self.job.busy:
            self.job.reset()  # A frame that was cancelled, or unreadable, is no longer wanted.
            self._start()

    def _start(self) -> None:
        request, last = self._wanted, self.shown.value
        if request is not None and (last is None or last.request != request):
            self.job.submit(lambda _: render(request, last), self._deliver)

    def _deliver(self, frame: ShownFrame) -> None:
        self.shown.set(frame)
        self._start()


def render(request: FrameRequest, last: ShownFrame | None) -> ShownFrame:
    """Whatever `last` shares with the request is reused: a change of depth reads nothing."""
    array, now_s = request.array, time.monotonic()
    kept = last is not None and (last.request.array, last.request.index) == (array, request.index)
    views = last.views if last and kept else array.views(request.index)
    view_factor, picture_factor = request.reductions or (1, 1)
    if last and (
        (kept and last.request.reductions is None)
        or (request.reductions and now_s - last.mosaic_at_s < MOSAIC_EVERY_S)
    ):
        mosaic, levels, now_s = last.mosaic, last.levels, last.mosaic_at_s
    else:
        levels = _levels(views, last.levels if last else None)
        mosaic = drawable(_mosaic(views, view_factor), levels)
    refocused = refocus(views, request.disparity_px, method=request.combine, cameras=array.cameras)
    return ShownFrame(
        request=request,
        views=views,
        mosaic=mosaic,
        mosaic_at_s=now_s,
        refocused=drawable(_mosaic(refocused[None, None], picture_factor), levels),
        levels=levels,
    )


def _levels(views: NDArray[Any], earlier: Levels | None) -> Levels:
    """Levels only ever widen during a recording, or else they would cancel the blinking."""
    if views.ndim == 5 and views.dtype == np.uint8:
        return 0.0, 255.0
    step = max(1, int(np.sqrt(np.prod(views.shape[:4]) / LEVEL_SAMPLES)))
    sample = views[:, :, ::step, ::step].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    low, high = map(float, np.percentile(sample, (0.2, 99.9)) if sample.size else (0, 0))
    if earlier is not None and earlier[0] <= low and high <= earlier[1]:
        return earlier
    span = high - low or 1.0
    low, high = max(low - 0.1 * span, min(low, 0)), high + 0.25 * span  # Leave room for the light.
    return (min(low, earlier[0]), max(high, earlier[1])) if earlier else (low, high)


def drawable(picture: NDArray[Any], levels: Levels) -> NDArray[Any]:
    if picture.ndim == 2 or picture.dtype == np.uint8:
        return picture
    return to_bytes(picture, (min(levels[0], 0), levels[1]))


def _mosaic(views: NDArray[Any], factor: int) -> NDArray[Any]:
    """Reduction keeps each block's peak, so that a light of one pixel stays in sight."""
    factor = min(factor, *views.shape[2:4])
    if factor > 1:
        rows, cols, height, width, *colour = views.shape
        bands = views[:, :, : height - height % factor].reshape(
            rows, cols, -1, factor, width, *colour
        )
        lines = bands.max(axis=3)[:, :, :, : width - width % factor]
        views = lines[:, :, :, ::factor].copy()
        for column in range(1, factor):
            np.maximum(views, lines[:, :, :, column::factor], out=views)
    rows, cols, height, width, *colour = views.shape
    return views.swapaxes(1, 2).reshape(rows * height, cols * width, *colour)
