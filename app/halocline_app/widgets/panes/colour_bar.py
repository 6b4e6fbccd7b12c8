"""The colour bar beside an image, which also sets its levels."""

import numpy as np
import pyqtgraph as pg

from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.raster import Raster
from halocline_app.widgets.panes.resampling import Sheet
from halocline_app.widgets.panes.view_box import AxisItem, ViewBox

_PLOT_ROW, _FIRST_FREE_COLUMN = 0, 2
_WIDTHS_PX = (8, 11)  # the gap and the ramp


class ColourBar:
    def __init__(self, scale: ColourScale, sheet: pg.GraphicsLayout) -> None:
        self.view = ViewBox()
        self.axis = AxisItem("right", self.view)
        self._scale, self._grid, self._ramp = scale, sheet.layout, Raster(peak=False)
        self.view.setMouseEnabled(x=False)
        self.view.setToolTip("Drag to shift the levels, scroll to stretch, double-click to reset")
        self.view.addItem(self._ramp, ignoreBounds=True)
        sheet.addItem(self.view, _PLOT_ROW, _FIRST_FREE_COLUMN + 1)
        sheet.addItem(self.axis, _PLOT_ROW, _FIRST_FREE_COLUMN + 2)
        self.view.sigRangeChangedManually.connect(self._moved)
        self.view.double_clicked.connect(scale.set_automatic)
        self._fit_columns(True)

    def hide(self) -> None:
        """For a pane that shares another's bar."""
        self.view.hide()
        self.axis.hide()
        self._fit_columns(False)

    def show_ramp(self, shown: bool) -> None:
        """A colour picture has no levels; the bar keeps its place, so that nothing jumps."""
        self.view.setOpacity(shown)
        self.axis.setOpacity(shown)

    def show_colours(self, colours: str) -> None:
        levels = self._scale.levels.value
        ramp = np.linspace(*levels, 256)
        self._ramp.set_colours(colours, levels)
        self._ramp.set_picture(Sheet.of(ramp[:, None], y=ramp))
        self.view.setRange(xRange=(-0.5, 0.5), yRange=levels, padding=0)

    def _fit_columns(self, shown: bool) -> None:
        for column, width in enumerate(_WIDTHS_PX, _FIRST_FREE_COLUMN):
            self._grid.setColumnFixedWidth(column, width * shown)

    def _moved(self) -> None:
        self._scale.set_manual(*self.view.viewRange()[1])
