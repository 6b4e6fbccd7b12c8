"""An image item that draws at the screen's own resolution."""

import math
from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QTransform

from halocline_app.widgets.panes.resampling import Sheet

_SHADES = 255  # the last of the 256 indices is transparent, for NaN
_COLOUR_FORMATS = {3: QImage.Format.Format_RGB888, 4: QImage.Format.Format_RGBA8888}


@cache
def colour_table(name: str) -> tuple[int, ...]:
    """A colour map by its name, or for "#rrggbb" that colour fading in from transparent."""
    ramp = np.linspace(0, 255, _SHADES).round().astype(int)
    if name.startswith("#"):
        return (*(int(alpha) << 24 | QColor(name).rgb() & 0xFFFFFF for alpha in ramp), 0)
    if name.endswith("grey"):
        rgb = np.repeat((ramp if name == "grey" else ramp[::-1])[:, None], 3, axis=1)
    else:
        rgb = pg.colormap.get(name).getLookupTable(nPts=_SHADES, alpha=False)
    return (*(QColor(*map(int, colour)).rgba() for colour in rgb), 0)


class Raster(pg.GraphicsObject):
    def __init__(self, *, peak: bool = True) -> None:
        super().__init__()
        self.picture: Sheet | None = None
        self._peak = peak
        self._transposed = False
        self._levels = (0.0, 1.0)
        self._colours = "grey"
        self._drawn: tuple[object, QImage] | None = None

    def set_picture(self, picture: Sheet | None, *, transposed: bool = False) -> None:
        self.prepareGeometryChange()
        self.picture, self._transposed, self._drawn = picture, transposed, None
        self.update()

    def set_colours(self, colours: str, levels: tuple[float, float]) -> None:
        if (colours, levels) != (self._colours, self._levels):
            self._colours, self._levels, self._drawn = colours, levels, None
            self.update()

    def boundingRect(self) -> QRectF:
        if self.picture is None:
            return QRectF()
        x, y = self.picture.x_edges, self.picture.y_edges
        if self._transposed:
            x, y = y, x
        return QRectF(x[0], y[0], x[-1] - x[0], y[-1] - y[0])

    def paint(self, painter: QPainter, *_: object) -> None:
        view = self.getViewBox()
        if self.picture is None or view is None:
            return
        ratio = painter.device().devicePixelRatioF()
        to_pixels = painter.transform() * QTransform.fromScale(ratio, ratio)
        shown = to_pixels.mapRect(self.boundingRect().intersected(view.viewRect()))
        if shown.isEmpty():
            return
        left, top = math.floor(shown.left()), math.floor(shown.top())
        right, bottom = math.ceil(shown.right()), math.ceil(shown.bottom())
        key = (to_pixels, left, top, right, bottom)
        if self._drawn is None or self._drawn[0] != key:
            across = (np.arange(left, right + 1) - to_pixels.dx()) / to_pixels.m11()
            down = (np.arange(top, bottom + 1) - to_pixels.dy()) / to_pixels.m22()
            self._drawn = key, self._render(self.picture, across, down)
        painter.setTransform(QTransform.fromScale(1 / ratio, 1 / ratio))
        painter.drawImage(left, top, self._drawn[1])

    def _render(self, picture: Sheet, across: NDArray[Any], down: NDArray[Any]) -> QImage:
        if self._transposed:
            values, columns, rows = picture.under_pixels(down, across, peak=self._peak)
            values = values.swapaxes(0, 1)
        else:
            values, rows, columns = picture.under_pixels(across, down, peak=self._peak)
        if values.ndim == 2:
            values = self._shades(values)
        pixels = np.ascontiguousarray(values.take(columns, axis=1).take(rows, axis=0))
        layout = (
            _COLOUR_FORMATS[pixels.shape[2]] if pixels.ndim == 3 else QImage.Format.Format_Indexed8
        )
        image = QImage(pixels.data, len(columns), len(rows), pixels.strides[0], layout)
        if pixels.ndim == 2:
            image.setColorTable(colour_table(self._colours))
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)  # owns its memory

    def _shades(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        low, high = self._levels
        scaled = np.subtract(values, low, dtype=np.float32)
        scaled *= _SHADES / (high - low)
        np.clip(scaled, 0, _SHADES - 1, out=scaled)
        return np.fmin(scaled, _SHADES, out=scaled).astype(np.uint8)  # only NaN becomes _SHADES
