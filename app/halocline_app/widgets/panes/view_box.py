"""The mouse and the axes of a pane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication

from halocline_app.widgets.theme import Theme, appearance


@dataclass(frozen=True)
class Axis:
    label: str
    unit: str = ""
    # text(value, spacing) replaces the plain number, in ticks and in the read-out.
    text: Callable[[float, float], str] | None = None
    # ticks(low, high, length_px) gives [(spacing, values), ...], the labelled level first.
    ticks: Callable[[float, float, float], Any] | None = None

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


class AxisItem(pg.AxisItem):
    def __init__(self, side: str, view: pg.ViewBox) -> None:
        self.axis = Axis("")
        self._theme: Theme | None = None
        super().__init__(side, linkView=view, maxTickLength=4)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=1, maxTextLevel=0, tickTextOffset=3)
        self.setTickDensity(1.4)
        font = QGuiApplication.font()
        font.setPointSizeF(0.92 * font.pointSizeF())
        self.setTickFont(font)
        self.label.setFont(font)

    def set_shown(self, shown: bool) -> None:
        """Unlike `setVisible`, this also gives up or takes back the axis's room."""
        (self.show if shown else self.hide)()

    def show_axis(self, axis: Axis) -> None:
        theme = appearance().theme
        if (axis, theme) == (self.axis, self._theme):  # each call below lays the label out again
            return
        if theme != self._theme:
            self.setPen(theme.border)
            self.setTickPen(theme.muted)
            self.setTextPen(theme.muted)
        self.axis, self._theme = axis, theme
        self.setLabel(escape(axis.title), color=theme.muted)
        self.showLabel(bool(axis.title))

    def tickValues(self, low: float, high: float, length_px: float) -> Any:
        return (self.axis.ticks or super().tickValues)(low, high, length_px)

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.axis.text is not None:
            return [self.axis.text(value, spacing) for value in values]
        return [f"{round(value / spacing) * spacing + 0.0:.10g}" for value in values]


class ViewBox(pg.ViewBox):
    """The wheel zooms (with Ctrl only across, with Shift only up and down) and dragging pans.

    While `drawing`, the left button reports its drags instead, and the middle button pans.
    """

    clicked = Signal(object)
    double_clicked = Signal()
    dragged = Signal(object, object, bool)
    menu_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.drawing = False
        self.wheel_axis: int | None = None  # the one axis that a plain wheel zooms

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        only = {Qt.KeyboardModifier.ControlModifier: 0, Qt.KeyboardModifier.ShiftModifier: 1}
        super().wheelEvent(
            event, only.get(event.modifiers(), self.wheel_axis if axis is None else axis)
        )

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        if event.button() == Qt.MouseButton.RightButton:
            self.menu_wanted.emit()
        elif event.double():
            self.double_clicked.emit()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.mapToView(event.pos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self.drawing and axis is None and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            start, end = self.mapToView(event.buttonDownPos()), self.mapToView(event.pos())
            self.dragged.emit(start, end, event.isFinish())
        else:
            super().mouseDragEvent(event, axis)
