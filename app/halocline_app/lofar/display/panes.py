"""The pictures of the tab: overview strip, lofargram before and after suppression, spectrum."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from halocline.lofar.detection import SUPPRESSORS
from halocline.lofar.lofargram.coverage import Coverage
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display import marks
from halocline_app.lofar.display.lofargram_pane import FREQUENCY, LofargramPane
from halocline_app.lofar.display.overview import Overview
from halocline_app.lofar.display.pictures import View
from halocline_app.lofar.display.spectrum_pane import SpectrumPane
from halocline_app.lofar.display.time_axis import time_axis
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.review.listing import Row
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.theme import SELECTION

_SETTLE_MS = 120
_CLICK_REACH = 0.015  # of the band in view
_LEFT_AXIS_PX = 74


class Display(QWidget):
    row_clicked = Signal(object)  # a Row, or None for a click on nothing

    def __init__(self, model: LofarModel) -> None:
        super().__init__()
        self._model = model
        self._tool = ""
        self._stroke: list[Span] = []
        self._scaling: object = None
        self._band_hz = model.band_hz
        self.scale = ColourScale()
        self.before = LofargramPane(model, model.recorded, self.scale)
        self.after = LofargramPane(model, model.suppressed, self.scale)
        self.panes = (self.before, self.after)
        self.overview = Overview()
        self.spectrum = SpectrumPane(model)
        self._images, self._split = QSplitter(), QSplitter()
        self._split.addWidget(self._images)
        self._split.addWidget(self.spectrum)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.overview)
        layout.addWidget(self._split, 1)

        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._settle)
        self.before.link(self.after)
        for pane in self.panes:
            self._images.addWidget(pane)
            pane.link(self.spectrum, "x")
            pane.view_changed.connect(self._view_changed)
            pane.view.sigResized.connect(self._line_up_spectrum)
            pane.clicked.connect(self._clicked)
            pane.dragged.connect(partial(self._dragged, pane))
            pane.pictures.drawn.listen(self._show_drawn)
            pane.pictures.detail.listen(self._show_spectrum)
        self.overview.span_chosen.connect(lambda *span_s: self.main.set_view(y=span_s))
        model.selection.listen(self._show_spectrum)
        model.lofargram.listen(self._follow_band)
        for settings in (model.look, model.detector):
            settings.listen(self._arrange)
        self._arrange()

    @property
    def shown(self) -> list[LofargramPane]:
        return [pane for pane in self.panes if pane.pictures in self._model.shown]

    @property
    def main(self) -> LofargramPane:
        return self.shown[0]

    def open(self) -> None:
        """Follow the model to a new recording."""
        self._set_extent()
        self._arrange()

    def show_view(self, view: View) -> None:
        self.main.set_view(view.band_hz, view.span_s)

    def reveal(self, row: Row) -> None:
        """Move the view to a row's lines or box, and zoom only as much as that needs."""
        lofargram, shown = self._model.lofargram, row.marks
        lofargram.set(replace(lofargram.value, channel=row.item.channel))
        if (whole := self.main.whole) is not None:
            view = self.main.in_view
            wanted_hz = min(mark.low_hz for mark in shown), max(mark.high_hz for mark in shown)
            band_hz = _containing(view.band_hz, wanted_hz, whole[0])
            span_s = _containing(view.span_s, (row.item.start_s, row.item.end_s), whole[1])
            if View(span_s, band_hz) != view:
                self.show_view(View(span_s, band_hz))

    def page(self, pages: float) -> None:
        """Scroll along time, passing over gaps and stopping at the recording's ends."""
        if (whole := self.main.whole) is not None and (recording := self._model.recording):
            start_s, end_s = self.main.in_view.span_s
            shift_s = pages * (end_s - start_s)
            span_s = start_s + shift_s, end_s + shift_s
            span_s = Coverage.of(recording).past_gap_s(span_s, later=pages > 0)
            self.main.set_view(y=_within(span_s, whole[1]))

    def set_tool(self, tool: str) -> None:
        """What a drag does: "select", "line", or with "" pan."""
        self._tool = tool
        for pane in self.panes:
            pane.set_drawing(bool(tool))

    def _arrange(self) -> None:
        look = self._model.look.value
        sideways = look.layout == "sideways"
        if sideways != self.before.layers.transposed or self.before.whole is None:
            self._turn(sideways)
        self.overview.set_time_axis(time_axis(self._model.clock_start))
        for pane in self.panes:
            pane.set_axes(FREQUENCY, time_axis(self._model.clock_start, upright=not sideways))
            pane.setVisible(pane in self.shown)
        self._images.setSizes([1000, 1000])
        self.spectrum.setVisible(look.show_spectrum)
        self._line_up_spectrum()
        self._show_drawn()
        self._settling.start()

    def _line_up_spectrum(self) -> None:
        # By the event loop's next turn the layouts have placed both.
        QTimer.singleShot(0, self, lambda: self.spectrum.line_up(self.shown))

    def _turn(self, sideways: bool) -> None:
        view, fitted = self.main.in_view, self.main.fitted
        self.spectrum.set_transposed(sideways)
        for pane in self.panes:
            pane.set_geometry(transposed=sideways)
            pane.axis_items["left"].setWidth(None if sideways else _LEFT_AXIS_PX)
        self.show_view(view)
        if fitted:
            self.main.fit()
        self.spectrum.axis_items["left"].setWidth(None if sideways else _LEFT_AXIS_PX)
        self._split.setOrientation(
            Qt.Orientation.Horizontal if sideways else Qt.Orientation.Vertical
        )
        self._split.setSizes([850, 150] if sideways else [740, 260])

    def _set_extent(self) -> None:
        self._band_hz = self._model.band_hz
        if (recording := self._model.recording) is not None:
            for pane in self.panes:
                pane.whole = self._band_hz, (0, recording.duration_s)

    def _follow_band(self) -> None:
        if self._model.band_hz != self._band_hz and self._model.recording is not None:
            self._set_extent()
            fitted = self.main.fitted
            self.main.set_view(x=self._band_hz)
            if fitted:
                self.main.fit()

    def _view_changed(self) -> None:
        self.overview.show_span(self.main.in_view.span_s)
        self._settling.start()

    def _settle(self) -> None:
        if self._model.recording is not None:
            self._model.look_at(self.main.in_view)
            for pane in self.panes:
                pane.settle()
            self._show_spectrum()

    def _show_drawn(self) -> None:
        drawn = self.main.pictures.drawn.value
        if drawn is not None and drawn.picture.unit != self._scaling:
            self._scaling = drawn.picture.unit
            self.scale.set_automatic()  # levels set by hand mean nothing in another unit
        self.overview.show_drawn(drawn)
        suppressor = SUPPRESSORS[self._model.picture_suppression].label
        for pane, title in zip(self.panes, ("As recorded", f"After {suppressor}"), strict=True):
            # Side by side, the read-out needs the room.
            if (own := pane.pictures.drawn.value) is not None and len(self.shown) == 1:
                grid = own.lofargram.grid
                title += f"  ·  {grid.bin_hz:.3g} Hz × {grid.step_s:.3g} s"
            pane.title.setText(title)
        self._show_spectrum()

    def _show_spectrum(self) -> None:
        self.spectrum.show_view(self.main.in_view)

    def _clicked(self, frequency_hz: float, time_s: float) -> None:
        low_hz, high_hz = self.main.in_view.band_hz
        self._model.selection.set(None)
        reach_hz = _CLICK_REACH * (high_hz - low_hz)
        self._model.clicked_s, channel = time_s, self._model.channel
        self.row_clicked.emit(self._model.listing.row_at(time_s, frequency_hz, reach_hz, channel))

    def _dragged(
        self, pane: LofargramPane, from_hz: float, from_s: float, hz: float, s: float, done: bool
    ) -> None:
        if self._tool == "select":
            marks.draw_selection(pane.layers, View((from_s, s), (from_hz, hz)))
            if done:
                self._model.select((from_s, from_hz), (s, hz))
                marks.draw_selection(pane.layers, self._model.selection.value)
            return
        self._stroke = [*(self._stroke or [(from_s, from_hz)]), (s, hz)]
        times_s, frequencies_hz = zip(*self._stroke, strict=True)
        pane.layers.lines("stroke", [] if done else [(frequencies_hz, times_s)], SELECTION)
        if done:
            self._model.draw_line(self._stroke)
            self._stroke = []


def _containing(view: Span, wanted: Span, limits: Span) -> Span:
    wanted = max(wanted[0], limits[0]), min(wanted[1], limits[1])
    if wanted[0] > wanted[1] or (view[0] <= wanted[0] and wanted[1] <= view[1]):
        return view
    half = max(view[1] - view[0], 1.2 * (wanted[1] - wanted[0])) / 2
    return _within((sum(wanted) / 2 - half, sum(wanted) / 2 + half), limits)


def _within(span: Span, limits: Span) -> Span:
    """Slide a span, and if need be shorten it, to lie between limits."""
    length = min(span[1] - span[0], limits[1] - limits[0])
    start = min(max(span[0], limits[0]), limits[1] - length)
    return start, start + length
