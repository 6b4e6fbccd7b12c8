"""A comb of harmonics over a pane whose x is frequency. Any tooth drags the whole comb."""

import math
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import Qt

from halocline_app.shell.value import Value
from halocline_app.widgets.forms.number_box import NumberBox
from halocline_app.widgets.panes.layers import pen
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.theme import SELECTION

_MOST_TEETH = 48
_LEAST_HZ = 0.01
_LABEL_PX = 20
_TOOTH = f"#b0{SELECTION[1:]}"  # translucent, so that the line under it shows


class HarmonicCursor:
    """A `labelled` comb numbers its teeth, and has a field for its spacing in the pane's header."""

    def __init__(
        self, pane: Pane, fundamental_hz: Value[float | None], *, labelled: bool = True
    ) -> None:
        self._labelled = labelled
        self.field = NumberBox(low=_LEAST_HZ, unit="Hz")
        self.field.setFixedWidth(110)
        self.field.setToolTip("The harmonic cursor's fundamental")
        self.field.edited.connect(self._typed)
        self.field.hide()
        pane.header.addWidget(self.field)
        self.teeth: dict[int, pg.InfiniteLine] = {}
        self._pane, self._fundamental_hz = pane, fundamental_hz
        fundamental_hz.listen(self.render)
        pane.view_changed.connect(self.render)

    def render(self) -> None:
        fundamental_hz, numbers = self._fundamental_hz.value or 0.0, range(0)
        self.field.setVisible(self._labelled and fundamental_hz > 0)
        self.field.set_value(float(f"{fundamental_hz:.6g}"))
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
            tooth.label.setVisible(self._labelled and number % math.ceil(_LABEL_PX / apart_px) == 0)

    def _new_tooth(self, number: int, angle: int) -> pg.InfiniteLine:
        tooth = pg.InfiniteLine(
            angle=angle,
            movable=True,
            pen=pen(_TOOTH, dashed=True),
            hoverPen=pen(SELECTION, 3),
            label=str(number),
            labelOpts={
                "position": 0.94,
                "anchors": [(0.5, 0.5)] * 2,
                "color": SELECTION,
                "fill": (10, 14, 20, 190),
            },
        )
        tooth.label.textItem.document().setDocumentMargin(1)
        tooth.setCursor(Qt.CursorShape.SizeHorCursor if angle else Qt.CursorShape.SizeVerCursor)
        tooth.setZValue(15)
        tooth.sigDragged.connect(partial(self._dragged, number))
        self._pane.view.addItem(tooth, ignoreBounds=True)
        return tooth

    def _typed(self) -> None:
        typed_hz = self.field.value
        self._fundamental_hz.set(max(typed_hz, _LEAST_HZ) if typed_hz else None)
        self.render()

    def _dragged(self, number: int, tooth: pg.InfiniteLine) -> None:
        self._fundamental_hz.set(max(float(f"{tooth.value() / number:.5g}"), _LEAST_HZ))
