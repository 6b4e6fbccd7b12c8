"""The whole timeline in a strip, with the part in view as a window that can be dragged."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QLabel

from halocline.array_types import Float64s
from halocline.lofar import BandLevels
from halocline.lofar.deployment.long_average import LongAverage
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.coverage import is_deployment
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display import marks
from halocline_app.lofar.display.pictures import Drawn
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.layers import pen, qcolour
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import SELECTION, THEMES

_HEIGHT_PX = 64
_CELLS = (1500, 32)


class Overview(ImagePane):
    span_chosen = Signal(float, float)

    def __init__(self) -> None:
        super().__init__("", Axis(""), Axis(""), unit="", scale=ColourScale((20, 99.5), 8))
        self.set_geometry(transposed=True)
        self.setFixedHeight(_HEIGHT_PX)
        self.setToolTip("Drag the window or its edges, or click to go there.")
        self.header.setContentsMargins(0, 0, 0, 0)
        for label in self.findChildren(QLabel):
            label.hide()
        self.bar.hide()
        self.axis_items["left"].hide()
        self.view.setMouseEnabled(False, False)
        self.window_item = pg.LinearRegionItem(
            brush=qcolour(SELECTION, 0.12),
            hoverBrush=qcolour(SELECTION, 0.25),
            pen=pen(SELECTION, 2),
        )
        self.window_item.setZValue(15)
        self.view.addItem(self.window_item, ignoreBounds=True)
        self.window_item.sigRegionChanged.connect(self._window_moved)
        self.clicked.connect(self._centre_on)

    def set_time_axis(self, axis: Axis) -> None:
        self.set_axes(Axis(""), Axis("", text=axis.text, ticks=axis.ticks))

    def show_span(self, span_s: Span) -> None:
        with QSignalBlocker(self):
            self.window_item.setRegion(span_s)

    def show_drawn(self, drawn: Drawn | None) -> None:
        if drawn is None:
            self.clear()
            return
        picture, recording = drawn.picture, drawn.lofargram.recording
        if not is_deployment(recording):
            self.whole = picture.band_hz, (0, recording.duration_s)
            strip = picture.thumbnail(*_CELLS)
            self.show_image(strip.levels_db, *strip.centres())
            self.fit()
            marks.draw_gaps(self.layers, marks.gaps_s(recording), picture.band_hz)
            self._mark_clipping(np.array(drawn.lofargram.clipped_seconds, float), 1)

    def show_surroundings(self, levels: BandLevels, average: LongAverage, band_hz: Span) -> None:
        """Of a deployment it shows the hours around the view, from the stored levels."""
        frequencies_hz, edges_s = levels.frequencies_hz, average.edges_s
        first, stop = frequencies_hz.searchsorted(band_hz)
        seen = slice(min(max(first, 1), len(frequencies_hz) - 1), stop + 1)
        self.whole = band_hz, (edges_s[0], edges_s[-1])
        self.show_image(average.levels_db[:, seen], frequencies_hz[seen], average.centres_s)
        self.fit()
        turns_s = edges_s[np.diff(average.recorded, prepend=True, append=True)].tolist()
        marks.draw_gaps(self.layers, list(zip(turns_s[::2], turns_s[1::2], strict=True)), band_hz)
        self._mark_clipping(levels.times_s[levels.table.clipped_s > 0], ROW_S)

    def _mark_clipping(self, starts_s: Float64s, lasting_s: float) -> None:
        assert self.whole is not None
        (low_hz, high_hz), (first_s, last_s) = self.whole
        top_hz = (high_hz - (high_hz - low_hz) / 5, high_hz)
        # One mark for each pixel at most, however much of the recording clips.
        apart = np.unique(starts_s * _CELLS[0] // (last_s - first_s), return_index=True)[1]
        clipped = [(top_hz, (start_s, start_s + lasting_s)) for start_s in starts_s[apart]]
        marks.fill_boxes(self.layers, "clipping", clipped, THEMES["dark"].error, opacity=1)

    def _window_moved(self) -> None:
        self.span_chosen.emit(*self.window_item.getRegion())

    def _centre_on(self, _frequency_hz: float, time_s: float) -> None:
        start_s, end_s = self.window_item.getRegion()
        self.span_chosen.emit(time_s - (end_s - start_s) / 2, time_s + (end_s - start_s) / 2)
