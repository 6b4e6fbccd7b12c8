"""The tab's two pages, the lofargram and the long view, and the way from one to the other."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from halocline.lofar.deployment.long_average import Ruler, long_average
from halocline.lofar.lofargram.coverage import DEPLOYMENT_S, is_deployment
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.deployment import hand_over
from halocline_app.lofar.deployment.dissolve import Dissolve
from halocline_app.lofar.display.panes import Display
from halocline_app.lofar.display.pictures import View
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.long_view.long_view import LongView
from halocline_app.lofar.model import LofarModel
from halocline_app.widgets.panes.pane import Pane

_SETTLE_MS, _TURN_MS = 150, 20
_SURROUNDINGS_S, _STRIP_COLUMNS = 6 * 3600, 720


class Pages(QStackedWidget):
    """The long view is built when it is first shown."""

    settled = Signal()  # the page has changed, or the lofargram's view has stopped moving

    def __init__(self, model: LofarModel, long: LongModel, display: Display, body: QWidget) -> None:
        super().__init__()
        self.addWidget(body)
        self._holder = QStackedWidget()  # of the long view, and of a blank until that is built
        self._holder.addWidget(QWidget())
        self.addWidget(self._holder)
        self.long_view: LongView | None = None
        self._model, self._long, self._display = model, long, display
        self._dissolve = Dissolve(self)
        self._last: View | None = None  # the lofargram's last view that it could draw
        self._moving, self._length_before_s = False, 0.0
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._settle)
        for pane in display.panes:
            pane.view_changed.connect(self._lofargram_moved)
            pane.view.sigRangeChangedManually.connect(self._lofargram_zoomed)
            for picture in (pane.pictures.drawn, pane.pictures.detail):
                picture.listen(self._release)
        long.whole.listen(self._settling.start)

    @property
    def long_shown(self) -> bool:
        return self.currentIndex() == 1

    @property
    def deployed(self) -> bool:
        return self._model.recording is not None and is_deployment(self._model.recording)

    def open(self) -> None:
        self._dissolve.drop()
        self._last = self._model.opening_view()
        self.setCurrentIndex(0)
        if self.deployed and self.long_view is None:
            # Opening, building and first painting would together stall the window.
            self._long.wake()
            self.setCurrentIndex(1)
            QTimer.singleShot(_TURN_MS, self, self._build_then_show)
        elif self.deployed:
            self.show_long(None)

    def show_long(self, places_s: Span | None) -> None:
        """None shows everything."""
        self._long.wake()
        self._holder.setCurrentWidget(view := self._built())
        self.setCurrentIndex(1)
        view.show_places(places_s)
        self.settled.emit()

    def _built(self) -> LongView:
        if self.long_view is None:
            self.long_view = view = LongView(self._long)
            self._holder.addWidget(view)
            view.zoomed_in.connect(self._long_zoomed)
            view.moment_chosen.connect(self.go_to)
        return self.long_view

    def _build_then_show(self) -> None:
        def show() -> None:
            if self.long_shown and self._holder.currentWidget() is not view:
                self.show_long(None)

        view = self._built()
        QTimer.singleShot(_TURN_MS, self, show)

    def show_lofargram(self, span_s: Span) -> None:
        """It keeps to the frequencies that the long view shows, and goes to them if need be."""
        model, view = self._model, self._built()
        (low_hz, high_hz), seen_hz = model.band_hz, view.band_hz
        if seen_hz[0] >= high_hz or seen_hz[1] <= low_hz:
            low_hz, high_hz = float(np.floor(seen_hz[0])), float(np.ceil(seen_hz[1]))
            model.lofargram.set(replace(model.lofargram.value, band_hz=(low_hz, high_hz)))
        if not np.allclose(view.pane.view_range()[0], view.pane.frequencies.usual):
            low_hz, high_hz = max(low_hz, seen_hz[0]), min(high_hz, seen_hz[1])
        if self.long_shown and (ruler := self._long.ruler.value):
            heights, before = view.pane.frequencies.height([low_hz, high_hz]), self.grab()
            self.setCurrentIndex(0)
            self._dissolve.hold(before, self._area(view.pane, heights, ruler.place_s(span_s)))
        self._place(View(span_s, (low_hz, high_hz)))
        model.look_at(self._display.main.in_view)
        self._release()
        self._settle()

    def restore_lofargram(self) -> None:
        """Its saved view is put back after this, so nothing is searched until that has settled."""
        self.setCurrentIndex(0)
        self._settling.start()

    def go_to(self, time_s: float) -> None:
        if ruler := self._long.ruler.value:
            self.show_lofargram(hand_over.span_around_s(ruler.coverage, time_s))

    def turn(self, to_long: bool) -> None:
        """Each page is as it was left, unless the other has been moved away from it since."""
        if self._model.recording is None or to_long == self.long_shown:
            return
        ruler, (start_s, end_s) = self._long.ruler.value, self._display.main.in_view.span_s
        first_s, last_s = ruler.span_s(self._long.places_s) if ruler else (start_s, end_s)
        together = first_s < end_s and start_s < last_s
        if to_long:
            places_s = self._long.view_s
            if ruler and places_s and not together:
                shift_s = float(ruler.place_s(start_s)) - sum(places_s) / 2
                places_s = places_s[0] + shift_s, places_s[1] + shift_s
            near = ruler and places_s and hand_over.lofargram_span_s(ruler, places_s)
            self.show_long(None if near else places_s)
        elif together or ruler is None:
            self.show_lofargram((start_s, end_s))
        else:
            self.go_to(float(ruler.time_s(sum(self._long.places_s) / 2)))

    def _place(self, view: View) -> None:
        self._moving, self._last = True, view
        self._display.show_view(view)
        self._moving = False

    def _long_zoomed(self) -> None:
        ruler, view = self._long.ruler.value, self.long_view
        if ruler and view and self.long_shown and self.deployed:
            span_s = hand_over.lofargram_span_s(ruler, view.places_s)
            if span_s is not None:
                self.show_lofargram(span_s)

    def _lofargram_zoomed(self) -> None:
        ruler, span_s = self._long.ruler.value, self._display.main.in_view.span_s
        wider = span_s[1] - span_s[0] > 1.001 * self._length_before_s
        if ruler and self.deployed and wider and hand_over.outgrown(ruler, span_s):
            self._leave(hand_over.long_places_s(ruler, span_s))

    def _lofargram_moved(self) -> None:
        view, ruler = self._display.main.in_view, self._long.ruler.value
        if self._moving or not self.deployed or ruler is None or view == self._last:
            return
        if view.span_s[1] - view.span_s[0] <= DEPLOYMENT_S:
            before_s = (self._last or view).span_s
            self._length_before_s, self._last = before_s[1] - before_s[0], view
            self._settling.start()
        else:
            QTimer.singleShot(0, self, self._leave_if_too_long)

    def _leave_if_too_long(self) -> None:
        """As after a double click, which asks for everything."""
        span_s, ruler = self._display.main.in_view.span_s, self._long.ruler.value
        if ruler and self._last and self.deployed and span_s[1] - span_s[0] > DEPLOYMENT_S:
            self._place(self._last)
            start_s, end_s = ruler.place_s(span_s).tolist()
            self._leave((start_s, end_s) if end_s > start_s else None)

    def _leave(self, places_s: Span | None) -> None:
        if not self.long_shown:
            before = self.grab()
            self.show_long(places_s)
            self._dissolve.hold(before)
            self._dissolve.release()

    def _release(self) -> None:
        main = self._display.main
        if self._dissolve.holding and main.pictures.shows(main.in_view):
            self._dissolve.release(
                self._area(main, *main.view_range()) if main.layers.transposed else None
            )

    def _area(self, pane: Pane, x: ArrayLike, y: ArrayLike) -> QRectF:
        """Where a part of a pane's picture lies on the page."""
        across, up = pane.layers.oriented(x, y)
        corners = [
            pane.view.mapViewToScene(QPointF(*each)) for each in zip(across, up, strict=True)
        ]
        area = QRectF(*corners).normalized() & pane.view.sceneBoundingRect()
        return area.translated(pane.canvas.mapTo(self, QPointF(0, 0)))

    def _settle(self) -> None:
        self.settled.emit()
        whole, (start_s, end_s) = self._long.whole.value, self._display.main.in_view.span_s
        if whole is None or self.long_shown or not self.deployed:
            return
        # The strip moves on by thirds, so that it stands still under a short drag.
        third_s, ruler = _SURROUNDINGS_S / 3, Ruler(whole.ruler.coverage, closed=False)
        first_s = max(((start_s + end_s) / 2 // third_s - 1) * third_s, 0)
        edges_s = ruler.column_edges_s((first_s, first_s + _SURROUNDINGS_S), _STRIP_COLUMNS)
        levels = whole.levels.during((edges_s[0], edges_s[-1]))
        if len(levels.table):
            average = long_average(levels, ruler, edges_s)
            self._display.overview.show_surroundings(levels, average, self._model.band_hz)
