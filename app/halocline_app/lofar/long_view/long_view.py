"""The long view: the long-term average, with its spectra, its band level and its contacts."""

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QSplitter

from halocline.lofar.levels.bands import decidecades
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.long_view.calendar_pane import CalendarPane, HourlyContacts
from halocline_app.lofar.long_view.long_axes import FrequencyScale, ruler_axis
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.long_view.long_pane import LongPane
from halocline_app.lofar.long_view.side_panes import BandPane, PercentilePane
from halocline_app.widgets.panes.view_box import Axis

_FOLLOW_MS = 80
_AXIS_PX = 58
_CLICK_REACH_PX, _MARKS_PX = 3, 14
_SHORTEST_VIEW_S = 1.0


class LongView(QSplitter):
    zoomed_in = Signal()
    moment_chosen = Signal(float)  # on the timeline

    def __init__(self, model: LongModel) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._model = model
        self.pane, self.percentiles = LongPane(model), PercentilePane(model)
        self.band, self.calendar = BandPane(model), CalendarPane()
        self._time_axis = Axis("")
        self._placing = False
        self._length_s = 0.0
        self._rows = QSplitter(), QSplitter()
        panes = ((self.pane, self.percentiles), (self.band, self.calendar))
        for row, other, pair in zip(self._rows, self._rows[::-1], panes, strict=True):
            self.addWidget(row)
            for pane in pair:
                row.addWidget(pane)
            row.setSizes([770, 250])
            row.splitterMoved.connect(lambda *_, a=row, b=other: b.setSizes(a.sizes()))
            pair[0].axis_items["left"].setWidth(_AXIS_PX)
            pair[0].view.wheel_axis = 0
        self.setSizes([720, 280])
        self.pane.link(self.percentiles, "x")
        self.pane.link(self.band, "y")

        # It is not restarted by further moves, so the picture keeps up during a long drag.
        self._following = QTimer(self, singleShot=True, interval=_FOLLOW_MS)
        self._following.timeout.connect(self._follow)
        self._single_click = QTimer(self, singleShot=True)
        self._single_click.timeout.connect(lambda: self._go_to(*self._clicked_at))
        self._clicked_at: tuple[float | None, float] = (None, 0.0)
        self.pane.view_changed.connect(self._view_changed)
        self.pane.view.sigResized.connect(lambda: QTimer.singleShot(0, self, self._line_up))
        self.pane.dragged.connect(self._dragged)
        self.pane.clicked.connect(self._clicked)
        self.band.clicked.connect(lambda _, place_s: self._clicked(None, place_s))
        for pane in (self.pane, self.band):
            pane.view.double_clicked.connect(self._single_click.stop)
            pane.view.double_clicked.connect(lambda: self.show_places(None))
        self.percentiles.clicked.connect(self._choose_band)
        self.calendar.clicked.connect(self._go_to_hour)
        for source in (model.ruler, model.look):
            source.listen(self._set_axes)
        for picture in (model.whole, model.detail):
            picture.listen(self._show_picture)
        model.spectra.listen(self._show_spectra)
        model.selection.listen(self.pane.show_marks)
        self._set_axes()

    @property
    def band_hz(self) -> Span:
        low, high = self.pane.view_range()[0]
        return self.pane.frequencies.frequency_hz(low), self.pane.frequencies.frequency_hz(high)

    @property
    def places_s(self) -> Span:
        return self.pane.view_range()[1]

    def show_places(self, places_s: Span | None) -> None:
        """None shows everything."""
        self._placing = True
        if places_s is None:
            self.pane.fit()
        else:
            self.pane.set_view(y=places_s)
        self._placing = False
        self._follow()

    def show_contacts(self, hourly: HourlyContacts) -> None:
        self.calendar.show_hourly(hourly)
        self.pane.moments_s = np.array([each.middle_s for each in hourly.sightings])
        self.pane.show_marks()

    def _set_axes(self) -> None:
        model, pane = self._model, self.pane
        if model.recording is None or (ruler := model.ruler.value) is None:
            self._show_picture()
            return
        logarithmic = model.look.value.frequency_axis == "logarithmic"
        scale = FrequencyScale(logarithmic, model.recording.rate_hz / 2)
        places_s, heights, self._placing = model.view_s, pane.view_range()[0], True
        if scale != pane.frequencies:
            same_sound = scale.nyquist_hz == pane.frequencies.nyquist_hz
            zoomed = same_sound and not np.allclose(heights, pane.frequencies.usual)
            heights = tuple(scale.height(self.band_hz)) if zoomed else scale.usual
        pane.frequencies, pane.whole = scale, (scale.usual, (0, ruler.length_s))
        for each in (pane, self.band):
            each.view.setLimits(xMin=0, xMax=ruler.length_s, minXRange=_SHORTEST_VIEW_S)
        pane.view.setLimits(yMin=scale.whole[0], yMax=scale.whole[1])
        self._time_axis = ruler_axis(ruler, model.recording.start_time)
        pane.set_axes(scale.axis(), self._time_axis)
        pane.set_view(heights, places_s or (0, ruler.length_s))
        self._placing = False
        self._show_picture()
        self._show_spectra()

    def _show_picture(self) -> None:
        self.pane.show_picture()
        self.pane.show_marks()
        self.band.show_band(self._time_axis)

    def _show_spectra(self) -> None:
        self.percentiles.show_spectra(self.pane.frequencies, self.pane.view_range()[0])

    def _line_up(self) -> None:
        """The band level has no colour bar, so it leaves the room of one."""
        left, top, _, bottom = self.band.canvas.ci.layout.getContentsMargins()
        right = self.pane.canvas.width() - self.pane.view.sceneBoundingRect().right()
        self.band.canvas.ci.setContentsMargins(left, top, max(right, 0), bottom)

    def _view_changed(self) -> None:
        length_s = self.places_s[1] - self.places_s[0]
        closer, self._length_s = length_s < 0.999 * self._length_s, length_s
        if not self._placing and not self._following.isActive():
            self._following.start()
        if closer and not self._placing:
            self.zoomed_in.emit()

    def _follow(self) -> None:
        if (ruler := self._model.ruler.value) is None or self._model.recording is None:
            return
        start_s, end_s = self.places_s
        everything = end_s - start_s > 0.999 * ruler.length_s
        self._model.look_at(None if everything else (start_s, end_s))
        self._show_picture()

    def _dragged(self, _from: float, from_s: float, _to: float, to_s: float, done: bool) -> None:
        places_s = min(from_s, to_s), max(from_s, to_s)
        self.pane.show_selection(places_s)
        if done and (ruler := self._model.ruler.value):
            self._model.selection.set(ruler.span_s(places_s) if from_s != to_s else None)

    def _clicked(self, height: float | None, place_s: float) -> None:
        """A click drops the selection, or else goes there unless it is half of a double click."""
        if self._model.selection.value:
            self._model.selection.set(None)
        else:
            self._clicked_at = height, place_s
            self._single_click.start(QApplication.doubleClickInterval() * 3 // 4)

    def _go_to(self, height: float | None, place_s: float) -> None:
        pane, ruler = self.pane, self._model.ruler.value
        (low, high), (start_s, end_s) = pane.view_range()
        reach_s = _CLICK_REACH_PX * (end_s - start_s) / pane.view.width()
        on_marks = (
            height is not None and high - height < _MARKS_PX * (high - low) / pane.view.height()
        )
        if ruler and on_marks and len(pane.moments_s):
            misses_s = np.abs(ruler.place_s(pane.moments_s) - place_s)
            if misses_s.min() < 2 * reach_s:
                self.moment_chosen.emit(pane.moments_s[misses_s.argmin()])
                return
        frequency_hz = None if height is None else pane.frequencies.frequency_hz(height)
        reach_s = reach_s if reach_s > ROW_S / 2 else 0.1
        found_s = self._model.loudest_s((place_s - reach_s, place_s + reach_s), frequency_hz)
        if found_s is not None:
            self.moment_chosen.emit(found_s)

    def _go_to_hour(self, day: float, hour_of_day: float) -> None:
        hourly, hour = self.calendar.hourly, self.calendar.hour_at(day, hour_of_day)
        if hourly is None or hour is None:
            return
        start_s = float(hourly.starts_s[hour])
        end_s = start_s + 3600
        heard = [each for each in hourly.sightings if each.start_s < end_s and each.end_s > start_s]
        if heard:
            longest = max(
                heard, key=lambda each: min(each.end_s, end_s) - max(each.start_s, start_s)
            )
            self.moment_chosen.emit(min(max(longest.middle_s, start_s), end_s))
        elif ruler := self._model.ruler.value:
            middle_s = ruler.coverage.to_sound_s([start_s, end_s]).mean()
            self.moment_chosen.emit(float(ruler.coverage.to_time_s(middle_s)))

    def _choose_band(self, height: float, _level_db: float) -> None:
        """A second click on the same decidecade goes back to the whole band."""
        scale, settings = self.pane.frequencies, self._model.settings
        bounds_hz = decidecades(scale.nyquist_hz).bounds_hz.round(1)
        if len(bounds_hz):
            found = bounds_hz[:-1, 1].searchsorted(scale.frequency_hz(height))
            band_hz = tuple(bounds_hz[found].tolist())
            again = band_hz == settings.value.broadband_hz
            settings.set(settings.value.updated({"broadband_hz": None if again else band_hz}))
