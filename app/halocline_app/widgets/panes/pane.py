"""What every picture and plot has: a title, axes, zoom, a cursor with a read-out, and layers."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QCursor, QGuiApplication
from PySide6.QtWidgets import QFrame, QHBoxLayout, QMenu, QSizePolicy, QVBoxLayout

from halocline_app.shell.jobs import Job
from halocline_app.widgets.panes.layers import Layers, pen
from halocline_app.widgets.panes.view_box import Axis, AxisItem, ViewBox
from halocline_app.widgets.text import ElidedLabel, plain_label
from halocline_app.widgets.theme import GUIDE, appearance

Range = tuple[float, float]
_STALE_OPACITY = 0.4


class Pane(QFrame):
    """All coordinates are the data's x and y, also when the pane is transposed.

    The view fits the data until the user or `set_view` moves it; a double click fits it again.
    """

    view_changed = Signal()
    cursor_moved = Signal(float, float)  # also in linked panes
    clicked = Signal(float, float)
    dragged = Signal(float, float, float, float, bool)  # from x, y to x, y; finished

    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.setMinimumSize(120, 90)
        self.fitted = True
        self.describe: Callable[[float, float], str] = self.describe_point  # the read-out's text
        self.x_axis, self.y_axis = x, y
        self._links: list[tuple[Pane, str]] = []
        self._jobs: list[Job] = []
        self._moving = False

        self.view = ViewBox()
        self.axis_items = {side: AxisItem(side, self.view) for side in ("left", "bottom")}
        self.view.disableAutoRange()
        self.canvas = pg.GraphicsLayoutWidget()
        self.canvas.ci.setContentsMargins(3, 7, 7, 3)
        self.canvas.ci.setSpacing(0)
        # Not a PlotItem: each of those builds a hidden menu of some eighty widgets.
        self.canvas.addItem(self.view, 0, 1)
        self.canvas.addItem(self.axis_items["left"], 0, 0)
        self.canvas.addItem(self.axis_items["bottom"], 1, 1)
        self.canvas.ci.layout.setColumnStretchFactor(1, 100)
        self.canvas.ci.layout.setRowStretchFactor(0, 100)
        self.canvas.setAcceptDrops(False)  # dropped files are the window's
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.layers = Layers(self.view)
        self._hairs = [pg.InfiniteLine(angle=angle, pen=pen(GUIDE)) for angle in (90, 0)]
        for hair in self._hairs:
            hair.setZValue(20)
            hair.hide()
            self.view.addItem(hair, ignoreBounds=True)

        self.title = ElidedLabel(title, role="title")
        self.readout = ElidedLabel(role="muted")
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._stale_mark = plain_label(role="warning")
        self.header = QHBoxLayout()
        self.header.setContentsMargins(8, 4, 8, 0)
        self.header.setSpacing(8)
        self.header.addWidget(self.title)
        self.header.addWidget(self._stale_mark)
        self.header.addWidget(self.readout, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(1, 1, 1, 1)
        layout.setSpacing(0)
        layout.addLayout(self.header)
        layout.addWidget(self.canvas, 1)

        self.view.sigRangeChanged.connect(self._range_changed)
        self.view.sigRangeChangedManually.connect(self._moved_by_user)
        self.view.sigResized.connect(self._refit)
        self.view.clicked.connect(self._clicked)
        self.view.dragged.connect(self._dragged)
        self.view.double_clicked.connect(self.fit)
        self.view.menu_wanted.connect(self._show_menu)
        self.canvas.scene().sigMouseMoved.connect(self._mouse_moved)
        appearance().changed.connect(self._restyle)

    def set_axes(self, x: Axis, y: Axis) -> None:
        self.x_axis, self.y_axis = x, y
        for side, axis in zip(("bottom", "left"), self.layers.oriented(x, y), strict=True):
            self.axis_items[side].show_axis(axis)
        self.canvas.setBackground(appearance().theme.canvas)

    def set_drawing(self, drawing: bool) -> None:
        """While drawing, a drag with the left button emits `dragged` and does not pan."""
        self.view.drawing = drawing
        self.canvas.setCursor(Qt.CursorShape.CrossCursor if drawing else Qt.CursorShape.ArrowCursor)

    def link(self, other: "Pane", axes: str = "xy") -> None:
        """Share zoom and cursor along `axes`. Link each pair that should move together."""
        self._links.append((other, axes))
        other._links.append((self, axes))

    def follow(self, job: Job) -> None:
        """Look stale while the last result of `job` answers an older request."""
        self._jobs.append(job)
        job.state.listen(self._show_staleness)

    def extent(self) -> tuple[Range, Range] | None:
        """What `fit` shows."""
        raise NotImplementedError

    def view_range(self) -> tuple[Range, Range]:
        across, up = self.view.viewRange()
        return self.layers.oriented(tuple(across), tuple(up))

    def set_view(self, x: Range | None = None, y: Range | None = None) -> None:
        self._moved_by_user()
        self._show_range(x, y)

    def fit(self) -> None:
        for pane in (self, *(other for other, _ in self._links)):
            pane.fitted = True
        self._refit()

    def describe_point(self, x: float, y: float) -> str:
        ranges = self.view_range()
        parts = zip((self.x_axis, self.y_axis), (x, y), ranges, strict=True)
        return "   ".join(_reading(axis, value, high - low) for axis, value, (low, high) in parts)

    def move_cursor(self, x: float, y: float, axes: str = "xy") -> None:
        for hair, value, name in zip(self.layers.oriented(*self._hairs), (x, y), "xy", strict=True):
            hair.setPos(value)
            hair.setVisible(name in axes)
        self.readout.setText(self.describe(x, y) if axes == "xy" else "")
        if axes == "xy":
            self.cursor_moved.emit(x, y)

    def saved_view(self) -> dict[str, Any]:
        return {} if self.fitted else {"range": self.view_range()}

    def restore_view(self, saved: Mapping[str, Any]) -> None:
        if "range" in saved:
            self.set_view(*saved["range"])

    def reset_view(self) -> None:
        self.fit()

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Fit to data", self.fit)
        menu.addAction("Copy picture", lambda: QGuiApplication.clipboard().setPixmap(self.grab()))

    def leaveEvent(self, event: QEvent) -> None:
        self._share_cursor(0, 0, "")

    def _restyle(self) -> None:
        self.set_axes(self.x_axis, self.y_axis)
        self.layers.redraw()

    def _refit(self) -> None:
        if self.fitted and (extent := self.extent()) is not None:
            self._show_range(*extent)

    def _show_range(self, x: Range | None, y: Range | None) -> None:
        across, up = self.layers.oriented(x, y)
        self.view.setRange(xRange=across, yRange=up, padding=0)

    def _moved_by_user(self) -> None:
        for pane in (self, *(other for other, _ in self._links)):
            pane.fitted = False

    def _range_changed(self) -> None:
        if self._moving:
            return
        self._moving = True
        try:
            x, y = self.view_range()
            for other, axes in self._links:
                # A hidden pane has no true size, so its locked aspect would distort the others.
                if not other._moving and (self.isVisible() or not other.isVisible()):
                    other._show_range(x if "x" in axes else None, y if "y" in axes else None)
        finally:
            self._moving = False
        self.view_changed.emit()

    def _mouse_moved(self, position: QPointF) -> None:
        inside = self.view.sceneBoundingRect().contains(position)
        self._share_cursor(*self._data(self.view.mapSceneToView(position)), "xy" if inside else "")

    def _share_cursor(self, x: float, y: float, axes: str) -> None:
        self.move_cursor(x, y, axes)
        for other, shared in self._links:
            other.move_cursor(x, y, shared if axes else "")

    def _data(self, point: QPointF) -> tuple[float, float]:
        return self.layers.oriented(point.x(), point.y())

    def _clicked(self, point: QPointF) -> None:
        self.clicked.emit(*self._data(point))

    def _dragged(self, start: QPointF, end: QPointF, finished: bool) -> None:
        self.dragged.emit(*self._data(start), *self._data(end), finished)

    def _show_menu(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_menu(menu)
        menu.popup(QCursor.pos())

    def _show_staleness(self) -> None:
        stale = [job for job in self._jobs if job.state.value.stale]
        self.view.childGroup.setOpacity(_STALE_OPACITY if stale else 1)
        waiting = any(job.busy for job in stale)
        self._stale_mark.setText("updating…" if waiting else "out of date" if stale else "")


def _reading(axis: Axis, value: float, span: float) -> str:
    step = max(span, 1e-12) / 500
    if axis.text is not None:
        return axis.text(value, step)
    number = f"{value:.{max(0, math.ceil(-math.log10(step)))}f}"
    return number + axis.unit if axis.unit == "°" else f"{number} {axis.unit}".rstrip()
