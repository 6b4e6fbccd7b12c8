"""A comb of harmonics over a pane whose x is frequency. Any tooth drags the whole comb."""

import math
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import Qt

from halocline_app.shell.value import Value
from halocline_app.widgets.layers import pen
from halocline_app.widgets.pane import Pane
from halocline_app.widgets.theme import SELECTION

_MOST_TEETH = 48
_LEAST_HZ = 0.01
_LABEL_PX = 16


class HarmonicCursor:
    def __init__(self, pane: Pane, fundamental_hz: Value[float | None]) -> None:
        self.teeth: dict[int, pg.InfiniteLine] = {}
        self._pane, self._fundamental_hz = pane, fundamental_hz
        fundamental_hz.listen(self.render)
        pane.view_changed.connect(self.render)

    def render(self) -> None:
        fundamental_hz, numbers = self._fundamental_hz.value or 0.0, range(0)
        low_hz, high_hz = self._pane.view_range()[0]
        if fundamental_hz:
            first = max(math.ceil(low_hz / fundamental_hz), 1)
            numbers = range(first, int(high_hz / fundamental_hz) + 1)[:_MOST_TEETH]
        angle = 0 if self._pane.layers.transposed else 90
        for number, tooth in list(self.teeth.items()):
            if (number not in numbers or tooth.angle != angle) and not tooth.moving:
                self._pane.view.removeItem(self.teeth.pop(number))
        length_px = self._pane.view.width() if angle else self._pane.view.height()
        apart_px = max(fundamental_hz / (high_hz - low_hz) * length_px, 1)
        for number in numbers:
            if number not in self.teeth:
                self.teeth[number] = self._new_tooth(number, angle)
            tooth = self.teeth[number]
            tooth.setPos(number * fundamental_hz)
            tooth.label.setFormat(f"{fundamental_hz:.6g} Hz" if number == 1 else str(number))
            tooth.label.setVisible((number - 1) % math.ceil(_LABEL_PX / apart_px) == 0)

    def _new_tooth(self, number: int, angle: int) -> pg.InfiniteLine:
        tooth = pg.InfiniteLine(
            angle=angle,
            movable=True,
            pen=pen(SELECTION, dashed=True),
            hoverPen=pen(SELECTION, 3),
            label="",
            labelOpts={"position": 0.94, "color": SELECTION, "fill": (10, 14, 20, 190)},
        )
        tooth.label.textItem.document().setDocumentMargin(1)
        tooth.setCursor(Qt.CursorShape.SizeHorCursor if angle else Qt.CursorShape.SizeVerCursor)
        tooth.setZValue(15)
        tooth.sigDragged.connect(partial(self._dragged, number))
        self._pane.view.addItem(tooth, ignoreBounds=True)
        return tooth

    def _dragged(self, number: int, tooth: pg.InfiniteLine) -> None:
        self._fundamental_hz.set(max(float(f"{tooth.value() / number:.5g}"), _LEAST_HZ))
