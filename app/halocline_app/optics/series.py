"""The source's brightness and the signed score, against time."""

import time

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from halocline_app.optics.model import OpticsModel
from halocline_app.widgets.panes.layers import pen
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, SELECTION

MOST_MARKED_BITS = 400
REDRAW_EVERY_S = 0.12  # While playing: curves cost as much to draw as the pictures do.
SCORE_AXIS = Axis("Score", ticks=lambda *_: [(1, [-1, 0, 1])])


class TimePlot(PlotPane):
    """Fits the time axis too, which a linked plot otherwise leaves to an image."""

    def _refit(self) -> None:
        super()._refit()
        if self.fitted and (extent := self.extent()) is not None:
            self._show_range(extent[0], None)


class TracePlots(QSplitter):
    """While the video plays, the curves stop at the frame on screen."""

    def __init__(self, model: OpticsModel) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._model = model
        self._seconds_per_frame, self._drawn_at_s = 1.0, 0.0
        self.trace = TimePlot("Source's trace", Axis("Time", "s"), Axis("Level"))
        self.score = TimePlot("Bit score", Axis("Time", "s"), SCORE_AXIS)
        self.trace.axis_items["bottom"].hide()
        self._heads = []
        for pane in (self.trace, self.score):
            self.addWidget(pane)
            pane.axis_items["left"].setWidth(52)
            pane.view.setMouseEnabled(y=False)
            pane.follow(model.aligning)
            pane.clicked.connect(self._seek)
            self._heads.append(pg.InfiniteLine(pen=pen(SELECTION)))
            pane.view.addItem(self._heads[-1], ignoreBounds=True)
        self._bit_marks = pg.ScatterPlotItem(pen=None, brush=DETECTION, size=4)
        self.score.view.addItem(self._bit_marks, ignoreBounds=True)
        self.trace.link(self.score, "x")
        self.setSizes([800, 1200])
        for value in (model.array, model.point_trace, model.playing, model.chosen):
            value.listen(self._render)
        model.reception.decoding.listen(self._render_in_time)
        model.index.listen(self._render_playhead)

    def _seek(self, time_s: float, _: float) -> None:
        if array := self._model.array.value:
            frame = round(time_s / self._seconds_per_frame)
            self._model.index.set(min(max(frame, 0), array.shape[0] - 1))

    def _render_playhead(self) -> None:
        if self._model.playing.value:
            self._render_in_time()
        else:
            self._place_heads()

    def _place_heads(self) -> None:
        for head in self._heads:
            head.setPos(self._model.index.value * self._seconds_per_frame)

    def _render_in_time(self) -> None:
        if not self._model.playing.value or time.monotonic() - self._drawn_at_s > REDRAW_EVERY_S:
            self._render()

    def _render(self) -> None:
        model, array = self._model, self._model.array.value
        decoding, point = model.reception.decoding.value, model.point_trace.value
        self._drawn_at_s = time.monotonic()
        rate_hz = array.rig.frame_rate_hz if array else None
        self._seconds_per_frame = step_s = 1 / (rate_hz or 1)
        if (axis := Axis("Time", "s") if rate_hz else Axis("Frame")) != self.score.x_axis:
            for pane in (self.trace, self.score):
                pane.set_axes(axis, pane.y_axis)
        count = array.shape[0] if array else 1
        last = model.index.value if model.playing.value else count

        def curve(frames: NDArray[np.int64], values: NDArray[np.float32], colour: int) -> Trace:
            seen = frames <= last
            return Trace(frames[seen] * step_s, values[seen], colour=colour)

        traces, scores, title = [], [], "Source's trace"
        transmitter = model.message.transmitter if model.message else 1
        if decoding is not None:
            traces = [curve(decoding.series_frames, decoding.trace, 0)]
            scores = [curve(decoding.series_frames, decoding.score, 2)]
            levels = decoding.transmitter_levels()
            if len(levels) > 1 and transmitter in levels:
                traces, scores = [curve(decoding.series_frames, levels[transmitter], 0)], []
                title = f"Trace of transmitter {transmitter}"
            title = title if decoding.present else "Trace of what changes most"
        if point is not None:
            traces = [curve(np.arange(len(point.levels)), point.levels, 1)]
            title = "Grey level at ({:.0f}, {:.0f})".format(*point.point_px)
        self.trace.title.setText(title)
        self.trace.show_traces(traces, x=(0, count * step_s), y=_padded_range(traces))
        self.score.show_traces(scores, x=(0, count * step_s), y=(-1.25, 1.25))
        self._mark_bits(last, transmitter)
        self._place_heads()

    def _mark_bits(self, last: int, transmitter: int) -> None:
        messages = [each for each in self._model.messages if each.transmitter == transmitter]
        starts, ends, bits = (
            np.concatenate([[], *parts])
            for parts in (
                [message.edges[:-1] for message in messages],
                [message.edges[1:] for message in messages],
                [message.bits for message in messages],
            )
        )
        shown = np.flatnonzero(ends <= last + 1)[-MOST_MARKED_BITS:]
        times_s, sides = starts[shown] * self._seconds_per_frame, 2.2 * bits[shown] - 1.1
        self._bit_marks.setData(times_s, sides)


def _padded_range(traces: list[Trace]) -> tuple[float, float]:
    """Wide enough that so low a plot still labels the dark and the lit level."""
    levels = np.concatenate([[], *(np.ravel(trace.y) for trace in traces)])
    levels = levels[np.isfinite(levels)]
    low, high = (levels.min(), levels.max()) if levels.size else (0.0, 1.0)
    margin = 0.2 * (high - low) or 0.5
    return low - margin, high + margin
