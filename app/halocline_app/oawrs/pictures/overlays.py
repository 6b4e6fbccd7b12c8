"""What is drawn over the pictures: guides, the truth, the cursor and the analyst's shapes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg

from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import guides
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.making import TRUTH
from halocline_app.oawrs.work import Shape
from halocline_app.widgets import theme
from halocline_app.widgets.panes.image_pane import ImagePane

_RING = "#58e8eef4"


class Overlays:
    def __init__(self, model: OawrsModel, panes: Sequence[ImagePane]) -> None:
        self._model, self._panes = model, panes
        model.cursor.listen(self._draw_cursor)
        model.shapes.listen(self._draw_shapes)

    def redraw(self) -> None:
        self._draw_guides()
        self._draw_truth()
        self._draw_cursor()
        self._draw_shapes()

    def preview(self, shape: Shape | None) -> None:
        """The shape being drawn."""
        self._draw("preview", [shape] if shape else [], named=False)

    def _drawn(self) -> list[ImagePane]:
        return [pane for pane in self._panes if pane.picture is not None]

    def _draw_guides(self) -> None:
        cbf, on_map = self._model.cbf.value, self._model.on_map
        for pane in self._panes:
            pane.layers.remove("rings", "ring labels", "axis", "tow", "array", "source", "aliased")
        if cbf is None:
            return
        beams, placing, pose = cbf.beams, cbf.placing, cbf.placing.pose
        limits: list[guides.Line] = []
        if beams.bearing_deg[-1] > beams.unambiguous_deg:
            rows = np.linspace(beams.row_edges[0], beams.row_edges[-1], 64)
            limits = [(np.full(64, sign * beams.unambiguous_deg), rows) for sign in (-1, 1)]
        rings, unit = guides.rings(placing, beams) if on_map else [], RowUnit.of(beams)
        labels = []
        for distance_m, arcs in rings[1::2] if len(rings) > 3 else rings:
            east_m, north_m = arcs[0]
            end = np.flatnonzero(~np.isnan(east_m))[-1]
            labels.append((east_m[end], north_m[end], f"{distance_m / unit.size:g} {unit.name}"))
        poses = [frame.pose for frame in beams.frames]
        tow = np.transpose([(p.east_m, p.north_m) for p in poses])
        sources = np.transpose([(p.source_east_m, p.source_north_m) for p in poses])
        for pane in self._drawn():
            drawn = guides.onto_map(placing, limits) if on_map else limits
            pane.layers.lines("aliased", drawn, theme.DETECTION, dashed=True)
            if not (on_map and self._model.view.value.rings):
                continue
            pane.layers.lines("rings", [arc for _, arcs in rings for arc in arcs], _RING, width=1)
            pane.layers.labels("ring labels", labels, "#dde4ec", anchor=(0.5, 0.5))
            axis = guides.axis_line(pose, 0.16 * beams.row_edges[-1])
            pane.layers.lines("axis", [axis], theme.DETECTION, width=2)
            pane.layers.lines("tow", [tuple(tow)], theme.DETECTION, width=1, dashed=True)
            pane.layers.custom("array", partial(_arrow, axis[0][1], axis[1][1], pose.axis_deg))
            pane.layers.points(
                "source", sources[0], sources[1], theme.DETECTION, symbol="star", size=13
            )

    def _draw_truth(self) -> None:
        model, cbf = self._model, self._model.cbf.value
        for pane in self._panes:
            pane.layers.remove("truth", "targets")
        if cbf is None or not model.view.value.truth:
            return
        truth = cbf.source.truth
        lines = [line for p in model.shown() if p.name == TRUTH for line in p.outlines]
        x, y = truth.get("target_east_m", np.empty(0)), truth.get("target_north_m", np.empty(0))
        if not cbf.beams.active:
            lines = [(track, truth["track_time_s"]) for track in truth.get("track_bearing_deg", [])]
        elif model.on_map:
            lines = guides.onto_map(cbf.placing, lines)
        else:
            y, x, _ = cbf.placing.to_polar(x, y)
        for pane in self._drawn():
            pane.layers.lines("truth", lines, theme.TRUTH, width=1, dashed=not cbf.beams.active)
            pane.layers.points("targets", x, y, theme.TRUTH, size=14)

    def _draw_cursor(self) -> None:
        cbf, cursor = self._model.cbf.value, self._model.cursor.value
        if cbf is None or cursor is None:
            return
        places = [(np.array(cursor[:1]), np.array(cursor[1:]))]
        if self._model.on_map:
            places = guides.onto_map(cbf.placing, places)
        x, y = np.concatenate(places, axis=1)
        for pane in self._drawn():
            pane.layers.points("cursor", x, y, theme.SELECTION, symbol="s", size=17)

    def _draw_shapes(self) -> None:
        self._draw("shapes", list(self._model.shapes.value), named=True)

    def _draw(self, layer: str, shapes: list[Shape], *, named: bool) -> None:
        if (cbf := self._model.cbf.value) is None:
            return
        on_map = self._model.on_map
        outlines = [guides.outline(shape, cbf.placing, on_map=on_map) for shape in shapes]
        labels = []
        for shape, (*_, (x, y)) in zip(shapes, outlines, strict=True):
            if named and np.isfinite(y).any():
                labels.append((x[np.nanargmax(y)], np.nanmax(y), shape.name))
        for pane in self._drawn():
            pane.layers.lines(
                layer, [line for lines in outlines for line in lines], theme.SELECTION
            )
            pane.layers.labels(f"{layer} labels", labels, theme.SELECTION)


def _arrow(east_m: float, north_m: float, compass_deg: float) -> list[pg.ArrowItem]:
    """Points from the first element towards the last."""
    return [
        pg.ArrowItem(
            pos=(east_m, north_m),
            angle=compass_deg + 90,
            headLen=11,
            tipAngle=45,
            pen=None,
            brush=theme.DETECTION,
        )
    ]
