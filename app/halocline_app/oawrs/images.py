"""The linked pictures, and all that is drawn over them."""

from functools import partial
from itertools import combinations

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QHBoxLayout, QWidget

from halocline.oawrs import deconvolution, measuring
from halocline.oawrs.geometry import SIDES
from halocline_app.oawrs import guides
from halocline_app.oawrs.close_ups import CloseUps
from halocline_app.oawrs.guides import RowUnit
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import TRUTH, Picture
from halocline_app.oawrs.shapes import Shape
from halocline_app.shell.jobs import NewJob
from halocline_app.widgets import theme
from halocline_app.widgets.colour_scale import ColourScale
from halocline_app.widgets.image_pane import ImagePane
from halocline_app.widgets.view_box import Axis

BEARING = Axis("Bearing", "°")
_RING = "#58e8eef4"
_DOUBT, _DOUBT_OPACITY = "#808890", 0.6


def row_axis(picture: Picture) -> Axis:
    unit = RowUnit.of(picture.beams)
    return Axis("Range" if picture.beams.active else "Time", unit.name, text=unit.tick)


class ImagesView(QWidget):
    def __init__(self, model: OawrsModel, new_job: NewJob) -> None:
        super().__init__()
        self._model = model
        scale, layout = ColourScale(), QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.panes = [
            ImagePane(title, Axis("East", "m"), Axis("North", "m"), unit="dBFS", scale=scale)
            for title in ("CBF", "Deconvolved", "")
        ]
        self.cbf, self.deconvolved, self.third = self.panes
        self._shown: dict[ImagePane, Picture | None] = {}
        self._close_ups = CloseUps(self.cbf, new_job("Redrawing the map"))
        self._frame: tuple[object, ...] = ()
        for pane in self.panes:
            layout.addWidget(pane, 1)
            pane.follow(model.beam_job)
            pane.describe = partial(self._describe, pane)
            pane.clicked.connect(self._place_cursor)
        self.cbf.cursor_moved.connect(self._hovered)
        for first, second in combinations(self.panes, 2):
            first.link(second)
        self.deconvolved.follow(model.method_job)
        self.third.follow(model.companion_job)
        for value in (model.cbf, model.deconvolved, model.companions, model.view, model.source):
            value.listen(self._render)
        for job in (model.beam_job, model.method_job):
            job.state.listen(self._explain_blanks)
        model.cursor.listen(self._draw_cursor)
        model.shapes.listen(self._draw_shapes)
        self._render()

    def preview(self, shape: Shape | None) -> None:
        """The shape being drawn."""
        self._draw("preview", [shape] if shape else [], named=False)

    def _third_picture(self) -> Picture | None:
        name = self._model.view.value.third
        found = (p for p in self._model.companions.value if p.name == name)
        return next((p for p in found if p.map or not p.beams.active), None)

    def _render(self) -> None:
        model, cbf = self._model, self._model.cbf.value
        third = model.view.value.third
        self.third.setVisible(third != "none" and not model.refusal(third))
        frame = (model.source.value, model.on_map, cbf and row_axis(cbf).title)
        if reframed := frame != self._frame:
            self._frame, self._shown = frame, {}
        wanted = (cbf, model.deconvolved.value, self._third_picture())
        for pane, picture in zip(self.panes, wanted, strict=True):
            if pane not in self._shown or self._shown[pane] is not picture:
                self._shown[pane] = picture
                self._show(pane, picture, cbf if reframed else None)
        if reframed:
            self.cbf.fit()
        self._explain_blanks()
        self._draw_guides()
        self._draw_truth()
        self._draw_cursor()
        self._draw_shapes()

    def _show(self, pane: ImagePane, picture: Picture | None, frame_like: Picture | None) -> None:
        on_map = self._model.on_map
        if frame_like is not None:
            rows = row_axis(frame_like)
            compass = Axis("East", rows.unit, rows.text), Axis("North", rows.unit, rows.text)
            pane.clear()
            pane.set_axes(*(compass if on_map else (BEARING, rows)))
            pane.set_geometry(square=on_map)
        if picture is None or (on_map and picture.map is None):
            pane.clear()
            self._close_ups.replace(pane, None)
            return
        beams, doubt = picture.beams, picture.doubt
        parts = len(beams.subapertures)
        detail = f", {parts} × {beams.elements} elements" if parts > 1 and pane is self.cbf else ""
        pane.title.setText(picture.label + detail)
        pane.set_unit(picture.levels.unit)
        values, x, y = picture.polar, beams.bearing_deg, beams.rows
        shade = None if doubt is None else (doubt.flags > 0).astype(np.float32)
        if on_map and picture.map is not None:
            values, x, y = picture.map.images[picture.name], picture.map.east_m, picture.map.north_m
            shade = None if doubt is None else doubt.map
        cbf = self._model.cbf.value
        pane.show_image(values, x, y, levels=cbf.colour_levels if cbf else None)
        self._close_ups.replace(pane, picture if on_map else None)
        shade = None if shade is None else _DOUBT_OPACITY * shade
        pane.show_overlay("doubt", shade, x, y, colour=_DOUBT)

    def _explain_blanks(self) -> None:
        model = self._model
        for pane, job in ((self.cbf, model.beam_job), (self.deconvolved, model.method_job)):
            if pane.picture is None:
                failure = job.state.value.failure
                pane.clear(f"{job.title}…" if job.busy else failure.message if failure else "")

    def _drawn(self) -> list[ImagePane]:
        return [pane for pane in self.panes if pane.picture is not None]

    def _draw_guides(self) -> None:
        cbf, on_map = self._model.cbf.value, self._model.on_map
        for pane in self.panes:
            pane.layers.remove("rings", "ring labels", "axis", "tow", "array", "source", "aliased")
        if cbf is None:
            return
        beams, side, pose = cbf.beams, cbf.recipe.map.side, cbf.beams.frames[0].pose
        limits: list[guides.Line] = []
        if beams.bearing_deg[-1] > beams.unambiguous_deg:
            rows = np.linspace(beams.row_edges[0], beams.row_edges[-1], 64)
            limits = [(np.full(64, sign * beams.unambiguous_deg), rows) for sign in (-1, 1)]
        rings, unit = guides.rings(pose, beams, side) if on_map else [], RowUnit.of(beams)
        labels = []
        for distance_m, arcs in rings[1::2] if len(rings) > 3 else rings:
            east_m, north_m = arcs[0]
            end = np.flatnonzero(~np.isnan(east_m))[-1]
            labels.append((east_m[end], north_m[end], f"{distance_m / unit.size:g} {unit.name}"))
        poses = [frame.pose for frame in beams.frames]
        tow = np.transpose([(p.east_m, p.north_m) for p in poses])
        sources = np.transpose([(p.source_east_m, p.source_north_m) for p in poses])
        for pane in self._drawn():
            drawn = guides.onto_map(pose, limits, side) if on_map else limits
            pane.layers.lines("aliased", drawn, theme.DETECTION, dashed=True)
            if not (on_map and self._model.view.value.rings):
                continue
            pane.layers.lines("rings", [arc for _, arcs in rings for arc in arcs], _RING, width=1)
            pane.layers.labels("ring labels", labels, "#dde4ec", anchor=(0.5, 0.5))
            axis = guides.axis_line(pose, 0.16 * beams.row_edges[-1])
            pane.layers.lines("axis", [axis], "#ffffff", width=2)
            pane.layers.lines("tow", [tuple(tow)], "#ffffff", width=1, dashed=True)
            pane.layers.custom("array", partial(_arrow, axis[0][1], axis[1][1], pose.axis_deg))
            pane.layers.points(
                "source", sources[0], sources[1], theme.DETECTION, symbol="star", size=13
            )

    def _draw_truth(self) -> None:
        model, cbf = self._model, self._model.cbf.value
        for pane in self.panes:
            pane.layers.remove("truth", "targets")
        if cbf is None or not model.view.value.truth:
            return
        truth, pose = cbf.source.truth, cbf.beams.frames[0].pose
        lines = [line for p in model.shown() if p.name == TRUTH for line in p.outlines]
        x, y = truth.get("target_east_m", np.empty(0)), truth.get("target_north_m", np.empty(0))
        if not cbf.beams.active:
            lines = [(track, truth["track_time_s"]) for track in truth.get("track_bearing_deg", [])]
        elif model.on_map:
            lines = guides.onto_map(pose, lines, cbf.recipe.map.side)
        else:
            y, x, _ = pose.to_polar(x, y)
        for pane in self._drawn():
            pane.layers.lines("truth", lines, theme.TRUTH, width=1, dashed=not cbf.beams.active)
            pane.layers.points("targets", x, y, theme.TRUTH, size=14)

    def _draw_cursor(self) -> None:
        cbf, cursor = self._model.cbf.value, self._model.cursor.value
        if cbf is None or cursor is None:
            return
        places = [(np.array(cursor[:1]), np.array(cursor[1:]))]
        if self._model.on_map:
            places = guides.onto_map(cbf.beams.frames[0].pose, places, cbf.recipe.map.side)
        x, y = np.concatenate(places, axis=1)
        for pane in self._drawn():
            pane.layers.points("cursor", x, y, theme.SELECTION, symbol="s", size=17)

    def _draw_shapes(self) -> None:
        self._draw("shapes", list(self._model.shapes.value), named=True)

    def _draw(self, layer: str, shapes: list[Shape], *, named: bool) -> None:
        if (cbf := self._model.cbf.value) is None:
            return
        pose, side, on_map = cbf.beams.frames[0].pose, cbf.recipe.map.side, self._model.on_map
        outlines = [guides.outline(shape, pose, side, on_map=on_map) for shape in shapes]
        labels = []
        for shape, ((x, y), *_) in zip(shapes, outlines, strict=True):
            if named and np.isfinite(y).any():
                labels.append((x[np.nanargmax(y)], np.nanmax(y), shape.name))
        for pane in self._drawn():
            pane.layers.lines(
                layer, [line for lines in outlines for line in lines], theme.SELECTION
            )
            pane.layers.labels(f"{layer} labels", labels, theme.SELECTION)

    def _polar(self, cbf: Picture, x: float, y: float) -> tuple[float, float]:
        if not self._model.on_map:
            return x, y
        range_m, bearing_deg, _ = cbf.beams.frames[0].pose.to_polar(x, y)
        return float(bearing_deg), float(range_m)

    def _place_cursor(self, x: float, y: float) -> None:
        if (cbf := self._model.cbf.value) is not None:
            self._model.cursor.set(measuring.snapped(cbf.beams, *self._polar(cbf, x, y)))

    def _hovered(self, x: float, y: float) -> None:
        if self._model.view.value.follow_mouse:
            self._place_cursor(x, y)

    def _describe(self, pane: ImagePane, x: float, y: float) -> str:
        picture = self._shown.get(pane)
        if picture is None or pane.picture is None:
            return ""
        beams, unit, pose = picture.beams, RowUnit.of(picture.beams), picture.beams.frames[0].pose
        bearing_deg, row = self._polar(picture, x, y)
        level = pane.picture.at(x, y)
        parts = [f"{level:.1f} dB"] if level is not None and np.isfinite(level) else []
        parts += [f"{bearing_deg:+.1f}°", unit.text(row)]
        if self._model.on_map:
            compass_deg = pose.compass_deg(bearing_deg, int(pose.to_polar(x, y)[2]))
            parts.append(f"{compass_deg:05.1f}°T")
        elif len(sides := SIDES[picture.recipe.map.side]) == 1:
            parts.append(f"{pose.compass_deg(bearing_deg, sides[0]):05.1f}°T")
        if picture.doubt is not None and level is not None:
            flags = int(picture.doubt.flags[measuring.cell_at(beams, bearing_deg, row)])
            parts += [str(mark.name).lower() for mark in deconvolution.Mark if flags & mark]
        return "   ".join(parts)


def _arrow(east_m: float, north_m: float, compass_deg: float) -> list[pg.ArrowItem]:
    """Points from the first element towards the last."""
    return [
        pg.ArrowItem(
            pos=(east_m, north_m),
            angle=compass_deg + 90,
            headLen=11,
            tipAngle=45,
            pen=None,
            brush="w",
        )
    ]
