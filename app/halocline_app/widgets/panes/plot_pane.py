"""A pane of curves with a legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike

from halocline_app.widgets.panes.layers import Colour, pen, qcolour
from halocline_app.widgets.panes.pane import Pane, Range
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import appearance

_MARGIN = 0.06
_GRID_ALPHA = 38


@dataclass(frozen=True, eq=False)
class Trace:
    x: ArrayLike
    y: ArrayLike
    name: str = ""  # for the legend
    colour: Colour | None = None  # by default the theme's, in order
    dashed: bool = False
    markers: bool = False


class PlotPane(Pane):
    """With `transposed`, x runs upright, as for a spectrum beside a sideways image."""

    def __init__(self, title: str, x: Axis, y: Axis, *, transposed: bool = False) -> None:
        super().__init__(title, x, y)
        self.traces: Sequence[Trace] = ()
        self._fixed: tuple[Range | None, Range | None] = (None, None)
        self._curves: list[pg.PlotDataItem] = []
        self._looks: list[tuple[Any, ...]] = []
        self._legend = pg.LegendItem(offset=(-6, 4), verSpacing=-6)
        self._legend.setParentItem(self.view)
        for axis in self.axis_items.values():
            axis.setGrid(_GRID_ALPHA)
        self.set_transposed(transposed)

    def set_transposed(self, transposed: bool) -> None:
        self.layers.transposed = transposed
        self._restyle()

    def show_traces(
        self, traces: Sequence[Trace], *, x: Range | None = None, y: Range | None = None
    ) -> None:
        """Replace the curves; this is quick enough to call on every move of a cursor.

        `x` and `y` are the ranges to fit, by default the data's.
        """
        self.traces, self._fixed = traces, (x, y)
        looks = [(trace.name, trace.colour, trace.dashed, trace.markers) for trace in traces]
        if looks != self._looks:
            self._looks = looks
            self._rebuild_curves()
        for curve, trace in zip(self._curves, traces, strict=True):
            across, up = self.layers.oriented(
                np.asarray(trace.x, float), np.asarray(trace.y, float)
            )
            curve.setData(across, up, connect="finite", antialias=len(across) < 1000)
        self._refit()

    def extent(self) -> tuple[Range, Range] | None:
        marked = any(trace.markers for trace in self.traces)
        x = self._fixed[0] or _span([trace.x for trace in self.traces], _MARGIN * marked)
        y = self._fixed[1] or _span([trace.y for trace in self.traces], _MARGIN)
        return (x, y) if x and y else None

    def _refit(self) -> None:
        """An axis that is shared with another pane is that pane's to set."""
        shared = "".join(axes for _, axes in self._links)
        if (self.fitted or shared) and shared != "xy" and (extent := self.extent()) is not None:
            self._show_range(
                *(None if a in shared else r for a, r in zip("xy", extent, strict=True))
            )

    def _restyle(self) -> None:
        super()._restyle()
        self._looks = [()]
        self.show_traces(self.traces, x=self._fixed[0], y=self._fixed[1])

    def _rebuild_curves(self) -> None:
        theme = appearance().theme
        for curve in self._curves:
            self.view.removeItem(curve)
        self._curves = []
        self._legend.clear()
        self._legend.setLabelTextColor(theme.text)
        self._legend.setBrush(qcolour(theme.canvas, 0.75))
        for index, trace in enumerate(self.traces):
            colour = index if trace.colour is None else trace.colour
            curve = pg.PlotDataItem(
                pen=pen(colour, 1.8 if trace.markers else 1, dashed=trace.dashed)
            )
            if trace.markers:
                curve.opts.update(
                    symbol="o", symbolSize=6, symbolPen=None, symbolBrush=qcolour(colour)
                )
            self.view.addItem(curve, ignoreBounds=True)
            self._curves.append(curve)
            if trace.name:
                self._legend.addItem(curve, escape(trace.name))
        self._legend.setVisible(any(trace.name for trace in self.traces))


def _span(arrays: Sequence[ArrayLike], margin: float) -> Range | None:
    values = np.concatenate([np.ravel(array) for array in arrays] or [np.empty(0)]).astype(float)
    values = values[np.isfinite(values)]
    if values.size == 0:
        return None
    low, high = float(values.min()), float(values.max())
    pad = margin * (high - low) if high > low else 0.5
    return low - pad, high + pad
