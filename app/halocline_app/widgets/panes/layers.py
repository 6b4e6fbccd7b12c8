"""Named lines, points, labels and bands over a pane."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication

from halocline_app.widgets.theme import series_colour

Colour = str | int  # "#rrggbb", "#aarrggbb", or the number of one of the theme's curve colours


def pen(colour: Colour, width: float = 1, *, dashed: bool = False) -> Any:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    ratio = QGuiApplication.primaryScreen().devicePixelRatio()  # these pens count device pixels
    return pg.mkPen(qcolour(colour), width=width * ratio, style=style)


def qcolour(colour: Colour, opacity: float = 1) -> QColor:
    made = QColor(series_colour(colour) if isinstance(colour, int) else colour)
    made.setAlphaF(made.alphaF() * opacity)
    return made


class Layers:
    """Each call replaces the layer of that name. Layers follow the theme and a swap of axes."""

    def __init__(self, view: pg.ViewBox) -> None:
        self.transposed = False
        self._view = view
        self._makers: dict[str, Callable[[], list[Any]]] = {}
        self._items: dict[str, list[Any]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._makers

    def oriented(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Turn data coordinates into the view's, or back."""
        return (y, x) if self.transposed else (x, y)

    def lines(
        self,
        name: str,
        lines: Iterable[tuple[ArrayLike, ArrayLike]],
        colour: Colour,
        *,
        width: float = 1.5,
        dashed: bool = False,
    ) -> None:
        """Any number of (x, y) polylines, drawn as one item. NaN breaks a line."""
        parts = [np.vstack([np.column_stack(line), [np.nan, np.nan]]) for line in lines]
        x, y = np.concatenate(parts or [np.empty((0, 2))]).T

        def make() -> list[Any]:
            style = pen(colour, width, dashed=dashed)
            smooth = len(x) < 3000  # smoothing many segments would slow panning
            return [
                pg.PlotCurveItem(
                    *self.oriented(x, y), pen=style, connect="finite", antialias=smooth
                )
            ]

        self.custom(name, make)

    def points(
        self,
        name: str,
        x: ArrayLike,
        y: ArrayLike,
        colour: Colour,
        *,
        symbol: str = "o",
        size: float = 11,
    ) -> None:
        """Hollow markers; `symbol` is one of pyqtgraph's: o, s, t1, d, +, x, star."""

        def make() -> list[Any]:
            across, up = self.oriented(np.atleast_1d(x), np.atleast_1d(y))
            look = {"pen": pen(colour, 1.5), "brush": None, "symbol": symbol, "size": size}
            return [pg.ScatterPlotItem(across, up, antialias=True, **look)]

        self.custom(name, make)

    def labels(
        self,
        name: str,
        labels: Iterable[tuple[float, float, str]],
        colour: Colour = "#ffffff",
        *,
        anchor: tuple[float, float] = (0, 1),
    ) -> None:
        """(x, y, text), as plain text on a dark plate."""
        placed = list(labels)

        def make() -> list[Any]:
            items = []
            for x, y, text in placed:
                item = pg.TextItem(text, qcolour(colour), anchor=anchor, fill=(10, 14, 20, 170))
                item.textItem.document().setDocumentMargin(2)
                item.setPos(*self.oriented(x, y))
                items.append(item)
            return items

        self.custom(name, make)

    def bands(
        self,
        name: str,
        spans: Iterable[tuple[float, float]],
        colour: Colour,
        *,
        axis: str = "x",
        opacity: float = 0.25,
    ) -> None:
        """Shade each (from, to) along `axis`, right across the other axis."""
        placed = list(spans)

        def make() -> list[Any]:
            direction = "vertical" if (axis == "x") != self.transposed else "horizontal"
            look = {"brush": qcolour(colour, opacity), "pen": pen(colour), "movable": False}
            return [pg.LinearRegionItem(span, direction, **look) for span in placed]

        self.custom(name, make)

    def custom(self, name: str, make: Callable[[], list[Any]]) -> None:
        """Any pyqtgraph items. `make` is called again whenever the layer must be redrawn."""
        self.remove(name)
        self._makers[name], self._items[name] = make, make()
        for item in self._items[name]:
            item.setZValue(10)
            self._view.addItem(item, ignoreBounds=True)

    def remove(self, *names: str) -> None:
        for name in names:
            self._makers.pop(name, None)
            for item in self._items.pop(name, []):
                self._view.removeItem(item)

    def clear(self) -> None:
        self.remove(*self._makers)

    def redraw(self) -> None:
        for name, make in list(self._makers.items()):
            self.custom(name, make)
