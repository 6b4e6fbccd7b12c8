"""The one image pane: a picture with a colour bar, sharper detail and translucent overlays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QWidget, QWidgetAction

from halocline_app.widgets.forms.number_box import NumberBox
from halocline_app.widgets.panes.colour_bar import ColourBar
from halocline_app.widgets.panes.colour_scale import ColourScale, Levels
from halocline_app.widgets.panes.pane import Pane, Range
from halocline_app.widgets.panes.raster import Raster
from halocline_app.widgets.panes.resampling import Sheet
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.text import plain_label
from halocline_app.widgets.theme import appearance


class ImagePane(Pane):
    """Images are [y, x] with the centres of their cells as axes; NaN is left blank.

    `square` keeps both axes to one scale. Panes given one `scale` share their levels. `colours`
    fixes a colour map, as for camera frames; otherwise the user's choice applies. With `peak`, a
    screen pixel shows the highest of the cells that it covers, and without it the middle one.
    """

    def __init__(
        self,
        title: str,
        x: Axis,
        y: Axis,
        *,
        unit: str,
        scale: ColourScale | None = None,
        square: bool = False,
        y_down: bool = False,
        colours: str | None = None,
        peak: bool = True,
    ) -> None:
        super().__init__(title, x, y)
        self.scale = scale or ColourScale()
        self.unit = unit
        self.whole: tuple[Range, Range] | None = None  # what to fit, if not the image's extent
        self._colours = colours
        self._image, self._detail = Raster(peak=peak), Raster(peak=peak)
        self._overlays: dict[str, Raster] = {}
        for raster in (self._image, self._detail):
            self.view.addItem(raster, ignoreBounds=True)

        self.bar = ColourBar(self.scale, self.canvas.ci)
        self.bar.view.menu_wanted.connect(self._show_menu)

        self._message = plain_label(role="muted", wrap=True)
        self._message.setParent(self)
        self._message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._message.hide()
        self.scale.levels.listen(self._recolour)
        self.set_geometry(square=square, y_down=y_down)

    @property
    def picture(self) -> Sheet | None:
        return self._image.picture

    def set_geometry(
        self, *, square: bool = False, y_down: bool = False, transposed: bool = False
    ) -> None:
        """`transposed` draws x upright and y across. `y_down` applies to the upright axis."""
        x, y = self.view_range()
        self.layers.transposed = transposed
        self.view.setAspectLocked(square)
        self.view.invertY(y_down)
        for raster in (self._image, self._detail, *self._overlays.values()):
            raster.set_picture(raster.picture, transposed=transposed)
        self._restyle()
        self._show_range(x, y)
        self._refit()

    def set_unit(self, unit: str) -> None:
        self.unit = unit
        self.bar.axis.show_axis(Axis(unit))

    def show_image(
        self,
        values: NDArray[Any],
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        *,
        levels: Levels | None = None,
    ) -> None:
        """The array is not copied. `levels` replaces the robust estimate of automatic levels."""
        before = self.extent()
        self._image.set_picture(Sheet.of(values, x, y), transposed=self.layers.transposed)
        self._message.hide()
        self.bar.show_ramp(values.ndim == 2)
        if values.ndim == 2:
            self.scale.propose(self, levels or self.scale.robust_levels(values))
        if self.extent() != before:
            self._refit()

    def show_detail(
        self, values: NDArray[Any] | None, x: ArrayLike | None = None, y: ArrayLike | None = None
    ) -> None:
        """A sharper copy of part of the image, in the same colours. None removes it."""
        picture = None if values is None else Sheet.of(values, x, y)
        self._detail.set_picture(picture, transposed=self.layers.transposed)

    def show_overlay(
        self,
        name: str,
        opacity: NDArray[Any] | None,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        *,
        colour: str = "#ffffff",
    ) -> None:
        """Tint each cell by its `opacity`, 0 to 1. None removes the overlay."""
        if name not in self._overlays:
            self._overlays[name] = Raster()
            self._overlays[name].setZValue(5)
            self.view.addItem(self._overlays[name], ignoreBounds=True)
        picture = None if opacity is None else Sheet.of(opacity, x, y)
        self._overlays[name].set_colours(colour, (0, 1))
        self._overlays[name].set_picture(picture, transposed=self.layers.transposed)

    def clear(self, message: str = "") -> None:
        """Remove the image, its overlays and the layers, and say why."""
        for raster in (self._image, self._detail, *self._overlays.values()):
            raster.set_picture(None)
        self.layers.clear()
        self.scale.propose(self, None)
        self._message.setText(message)
        self._message.setVisible(bool(message))

    def extent(self) -> tuple[Range, Range] | None:
        if self.whole is not None or self.picture is None:
            return self.whole
        x, y = self.picture.x_edges, self.picture.y_edges
        return (x[0], x[-1]), (y[0], y[-1])

    def describe_point(self, x: float, y: float) -> str:
        pictures = filter(None, (self._detail.picture, self.picture))
        value: Any = next((v for p in pictures if (v := p.at(x, y)) is not None), np.nan)
        place = super().describe_point(x, y)
        if np.ndim(value):
            return f"{place}   RGB {', '.join(map(str, value[:3]))}"
        return f"{place}   {value:.4g} {self.unit}" if np.isfinite(value) else place

    def saved_view(self) -> dict[str, Any]:
        levels = {} if self.scale.automatic else {"levels": self.scale.levels.value}
        return super().saved_view() | levels

    def restore_view(self, saved: Mapping[str, Any]) -> None:
        super().restore_view(saved)
        if "levels" in saved:
            self.scale.set_manual(*saved["levels"])

    def reset_view(self) -> None:
        super().reset_view()
        self.scale.set_automatic()

    def fill_menu(self, menu: QMenu) -> None:
        super().fill_menu(menu)
        menu.addSeparator()
        menu.addAction("Automatic levels", self.scale.set_automatic)
        row, boxes = QWidget(), (NumberBox(), NumberBox())
        layout = QHBoxLayout(row)
        layout.addWidget(plain_label("Levels"))
        for box, level in zip(boxes, self.scale.levels.value, strict=True):
            box.set_value(float(f"{level:.4g}"))
            box.edited.connect(lambda: self.scale.set_manual(*(b.value or 0 for b in boxes)))
            layout.addWidget(box)
        action = QWidgetAction(menu)
        action.setDefaultWidget(row)
        menu.addAction(action)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._message.setGeometry(self.rect().adjusted(60, 30, -60, -40))

    def _restyle(self) -> None:
        super()._restyle()
        self.set_unit(self.unit)
        self._recolour()

    def _recolour(self) -> None:
        colours, levels = self._colours or appearance().colour_map, self.scale.levels.value
        for raster in (self._image, self._detail):
            raster.set_colours(colours, levels)
        self.bar.show_colours(colours)
