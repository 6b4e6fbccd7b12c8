"""The ruler and region tools, and the table of what they measure."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence

from halocline.oawrs.maps.measuring import Point, snapped
from halocline_app.oawrs.measurements.shapes import Reading, next_name
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import guides
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.panes import ImagesView
from halocline_app.oawrs.pictures.projections import NorthUp
from halocline_app.oawrs.survey.shoal_list import area_text, count_text, interval_text
from halocline_app.oawrs.work import Shape
from halocline_app.shell.tab import Tab
from halocline_app.widgets.table import Column, Table

_TOOLS = {
    "Ruler": ("R", "Drag between two points to measure the distance"),
    "Box": ("B", "Drag a box to integrate the level inside it"),
    "Lasso": ("L", "Draw round a feature to integrate its level"),
}
_MOST_CORNERS = 64


class ShapeTools:
    def __init__(
        self,
        parent: Tab,
        model: OawrsModel,
        images: ImagesView,
        on_drawn: Callable[[], object],
    ) -> None:
        self._model, self._images, self._on_drawn = model, images, on_drawn
        self._commit = parent.commit
        self._path: list[Point] = []
        self._group = QActionGroup(parent)
        self._group.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for name, (key, tip) in _TOOLS.items():
            self._group.addAction(parent.add_toggle(name, lambda _: self._tool_changed(), key, tip))
        for pane in images.panes:
            pane.dragged.connect(self._dragged)

        self.table = Table(
            [
                Column("Name", lambda row: row.shape.name, edit=self._rename),
                Column("CBF", lambda row: self._level(row, "cbf"), ".1f"),
                Column("Deconvolved", lambda row: self._level(row, "deconvolved"), ".1f"),
                Column("Area", lambda row: row.record["area_m2"], area_text),
                Column("Measure", self._measure),
            ],
            key=lambda row: row.shape.id,
        )
        self.table.horizontalHeader().setToolTip(
            "A region's integrated level in dB: that of one echo with all its energy. Passive data "
            "gives the mean.\nDouble-click a name to change it; Delete removes it."
        )
        delete = QAction("Delete", self.table)
        delete.setShortcuts([QKeySequence("Delete"), QKeySequence("Backspace")])
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        delete.triggered.connect(self.delete_selected)
        self.table.addAction(delete)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.table.chosen.connect(self._point_at)
        model.readings.listen(lambda: self.table.show_rows(model.readings.value))

    def delete_selected(self) -> None:
        if chosen := {row.shape for row in self.table.selected_rows()}:
            kept = tuple(shape for shape in self._model.shapes.value if shape not in chosen)
            self._commit("Delete measurement", self._model.shapes, kept)

    def _point_at(self, row: Reading) -> None:
        if (cbf := self._model.cbf.value) is not None and (
            cbf.beams.active or not row.shape.on_map
        ):
            x, y = np.mean(row.shape.points, axis=0).tolist()
            polar = NorthUp(cbf).to_polar(x, y) if row.shape.on_map else (x, y)
            self._model.point_at(snapped(cbf.beams, *polar))

    def _tool_changed(self) -> None:
        for pane in self._images.panes:
            pane.set_drawing(self._group.checkedAction() is not None)

    def _dragged(self, x0: float, y0: float, x1: float, y1: float, finished: bool) -> None:
        tool, shapes = self._group.checkedAction(), self._model.shapes.value
        if tool is None or self._model.cbf.value is None:
            return
        start, end = (x0, y0), (x1, y1)
        self._path.append(end)
        lasso = (start, *self._path[:: math.ceil(len(self._path) / _MOST_CORNERS)], end)
        points = {"Ruler": (start, end), "Box": guides.box(start, end), "Lasso": lasso}[tool.text()]
        if self._model.from_north and (projection := self._model.projection):
            # It is kept by bearing from the array, in which its edges bend as the array turns.
            corners = np.array([*points, points[0]]).T
            edge = (
                points
                if len(points) != 4
                else np.transpose(guides.finely((corners[0], corners[1])))[:-1].tolist()
            )
            polar = tuple(projection.to_polar(x, y) for x, y in edge)
            if not np.isfinite(polar).all():  # it reaches a side that is not shown
                self._images.overlays.preview(None)
                self._path = [] if finished else self._path
                return
            points = polar
        name = next_name(shapes, "Ruler" if len(points) == 2 else "Region")
        shape = Shape(name=name, points=points, on_map=self._model.on_map)
        self._images.overlays.preview(None if finished else shape)
        if finished:
            self._path = []
            tool.setChecked(False)
            self._tool_changed()
            self._commit(f"Draw {name.lower()}", self._model.shapes, (*shapes, shape))
            self._on_drawn()

    def _rename(self, row: Reading, name: str) -> None:
        shapes = (replace(s, name=name) if s == row.shape else s for s in self._model.shapes.value)
        self._commit("Rename measurement", self._model.shapes, tuple(shapes))

    def _level(self, row: Reading, image: str) -> float:
        level = getattr(row, image)
        return float(level.mean_db if math.isnan(level.integrated_db) else level.integrated_db)

    def _measure(self, row: Reading) -> str:
        cbf, span = self._model.cbf.value, row.span
        if cbf is None:
            return ""
        if (fish := row.record.get("fish")) is not None:
            interval = interval_text(row.record["fish_low"], row.record["fish_high"])
            return f"{count_text(fish)} fish ({interval})"
        if span is None:
            kind = "mean" if math.isnan(row.cbf.integrated_db) else "integrated"
            return "no data inside" if math.isnan(row.cbf.mean_db) else f"{kind}, {cbf.levels.unit}"
        unit = RowUnit.of(cbf.beams)
        if math.isnan(span.length_m):
            return f"{span.bearing_change_deg:+.1f}° in {unit.length(span.row_change)}"
        assumed = " if on the right" * (not row.shape.on_map and cbf.recipe.map.side == "both")
        return f"{unit.length(span.length_m)} towards {span.compass_deg:05.1f}°T{assumed}"
