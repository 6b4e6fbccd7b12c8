"""What is drawn over the pictures: guides, the truth, contacts, the cursor and shapes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg

from halocline.oawrs import BearingContact, EchoContact
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import guides
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.view_settings import TRUTH
from halocline_app.oawrs.work import Shape
from halocline_app.widgets import theme
from halocline_app.widgets.panes.image_pane import ImagePane

_RING, _OWN_SHIP = "#58e8eef4", "#dde4ec"
_SURE, _FAINT = 0.99, "#90" + theme.DETECTION[1:]
_RINGS_ON_A_TRACK, _MOST_LABELS = 12, 12


class Overlays:
    def __init__(self, model: OawrsModel, panes: Sequence[ImagePane]) -> None:
        self._model, self._panes = model, panes
        self._guided: object = None
        model.cursor.listen(self._draw_cursor)
        for value in (model.contacts.found, model.contacts.chosen):
            value.listen(self._draw_contacts)
        model.contacts.chosen.listen(self._draw_cursor)
        model.shapes.listen(self._draw_shapes)

    def redraw(self) -> None:
        self._draw_guides()
        self._draw_truth()
        self._draw_marked_rows()
        self._draw_contacts()
        self._draw_cursor()
        self._draw_shapes()

    def preview(self, shape: Shape | None) -> None:
        """The shape being drawn."""
        self._draw("preview", [shape] if shape else [], named=False)

    def _drawn(self) -> list[ImagePane]:
        return [pane for pane in self._panes if pane.picture is not None and not pane.isHidden()]

    def _draw_guides(self) -> None:
        """They cost the most to draw, and seldom change."""
        cbf, on_map = self._model.cbf.value, self._model.on_map
        wanted = cbf and (cbf.formed, cbf.recipe.map.side), self._model.view.value
        if wanted == self._guided and all("aliased" in pane.layers for pane in self._drawn()):
            return
        self._guided = wanted
        for pane in self._panes:
            pane.layers.remove("rings", "ring labels", "axis", "tow", "array", "source")
            pane.layers.remove("aliased", "source track")
        if cbf is None or (projection := self._model.projection) is None:
            return
        beams, placing, pose = cbf.beams, cbf.placing, cbf.placing.pose
        limits: list[guides.Line] = []
        if beams.bearing_deg[-1] > beams.unambiguous_deg and not beams.full_circle:
            rows = np.linspace(beams.row_edges[0], beams.row_edges[-1], 64)
            limits = [(np.full(64, sign * beams.unambiguous_deg), rows) for sign in (-1, 1)]
        reach_m = cbf.reach_m or beams.row_edges[-1]
        rings, unit = guides.rings(placing, beams, reach_m) if on_map else [], RowUnit.of(beams)
        labels = []
        for distance_m, arcs in rings[1::2] if len(rings) > 3 else rings:
            east_m, north_m = arcs[0]
            end = np.flatnonzero(~np.isnan(east_m))[-1]
            labels.append((east_m[end], north_m[end], f"{distance_m / unit.size:g} {unit.name}"))
        poses = [frame.pose for frame in beams.frames]
        track = cbf.track
        sources = np.transpose([(p.source_east_m, p.source_north_m) for p in poses])
        for pane in self._drawn():
            pane.layers.lines("aliased", projection.lines(limits), _OWN_SHIP, dashed=True)
            if not (on_map and self._model.view.value.rings):
                continue
            pane.layers.lines("rings", [arc for _, arcs in rings for arc in arcs], _RING, width=1)
            pane.layers.labels("ring labels", labels, _OWN_SHIP, anchor=(0.5, 0.5))
            axis = guides.axis_line(pose, 0.16 * reach_m)
            pane.layers.lines("axis", [axis], _OWN_SHIP, width=2)
            if track is not None:
                pane.layers.lines("tow", [(track.east_m, track.north_m)], _OWN_SHIP, width=1)
                source_path = track.source_east_m, track.source_north_m
                pane.layers.lines("source track", [source_path], _OWN_SHIP, width=1, dashed=True)
            pane.layers.custom("array", partial(_arrow, axis[0][1], axis[1][1], pose.axis_deg))
            pane.layers.points("source", sources[0], sources[1], _OWN_SHIP, symbol="star", size=13)

    def _draw_truth(self) -> None:
        model, cbf = self._model, self._model.cbf.value
        for pane in self._panes:
            pane.layers.remove("truth", "targets")
        if cbf is None or (projection := model.projection) is None or not model.view.value.truth:
            return
        truth = cbf.source.truth
        lines = [line for p in model.shown() if p.name == TRUTH for line in p.outlines]
        x, y = truth.get("target_east_m", np.empty(0)), truth.get("target_north_m", np.empty(0))
        if not cbf.beams.active:
            lines = [(track, truth["track_time_s"]) for track in truth.get("track_bearing_deg", [])]
        elif not model.on_map:
            y, x, _ = cbf.placing.to_polar(x, y)
        lines = projection.lines(lines)
        for pane in self._drawn():
            pane.layers.lines("truth", lines, theme.TRUTH, width=1, dashed=not cbf.beams.active)
            pane.layers.points("targets", x, y, theme.TRUTH, size=14)

    def _draw_marked_rows(self) -> None:
        """A tick at the edge of each row that fell back to CBF or was clipped."""
        picture, pane = self._model.deconvolved.value, self._panes[1]
        pane.layers.remove("marked rows")
        if picture and picture.doubt and len(rows := picture.doubt.rows) and pane.picture:
            edge = np.full(len(rows), picture.beams.bearing_deg[0]), rows
            x, y = self._model.projection_of(picture).lines([edge])[0]
            x = np.zeros(len(y)) if self._model.from_north else x
            pane.layers.points("marked rows", x, y, theme.SELECTION, symbol="t2", size=8)

    def _draw_contacts(self) -> None:
        """Rings go round a contact, and are fainter where it is less sure."""
        model, chosen = self._model, self._model.contacts.chosen.value
        if (projection := model.projection) is None:
            return
        rings: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
        labels, beside = [], []
        for contact in model.contacts.found.value if model.view.value.contacts else ():
            if isinstance(contact, EchoContact):
                places = [projection.echo(contact)]
            else:
                every = max(1, len(projection.beams.rows) // _RINGS_ON_A_TRACK)
                paths = projection.path(contact)
                places = [p for x, y in paths for p in zip(x[::every], y[::every], strict=True)]
                if contact == chosen:
                    half_deg = 0.8 * float(
                        np.median(projection.beams.width_deg(contact.bearings_deg))
                    )
                    beside = [(x + off, y) for x, y in paths for off in (-half_deg, half_deg)]
            rings[contact.score >= _SURE] += places
            if isinstance(contact, BearingContact) and contact.id <= _MOST_LABELS:
                heard = ", ".join(f"{hz:g}" for hz in contact.lines_hz[:3])
                labels.append(
                    (*places[-1], f"{contact.id}: {heard} Hz" if heard else str(contact.id))
                )
        for pane in self._drawn():
            for sure, colour in ((True, theme.DETECTION), (False, _FAINT)):
                x, y = np.reshape(rings[sure], (-1, 2)).T
                pane.layers.points("contacts" if sure else "faint contacts", x, y, colour, size=15)
            pane.layers.labels("contact labels", labels, theme.DETECTION, anchor=(-0.3, 1))
            pane.layers.lines("chosen contact", beside, theme.SELECTION, width=1)

    def _draw_cursor(self) -> None:
        model, cursor = self._model, self._model.cursor.value
        if (projection := model.projection) is None or cursor is None:
            return
        x, y = np.concatenate(projection.lines([(np.array(cursor[:1]), np.array(cursor[1:]))]), 1)
        if isinstance(chosen := model.contacts.chosen.value, EchoContact):
            x, y = projection.echo(chosen)
        for pane in self._drawn():
            pane.layers.points("cursor", x, y, theme.SELECTION, symbol="s", size=21)
        if chosen is None:  # the cursor's two places would be mirror images on a map without any
            self._panes[-1].layers.remove("cursor")

    def _draw_shapes(self) -> None:
        self._draw("shapes", list(self._model.shapes.value), named=True)

    def _draw(self, layer: str, shapes: list[Shape], *, named: bool) -> None:
        if (cbf := self._model.cbf.value) is None:
            return
        on_map = self._model.on_map
        outlines = [guides.outline(shape, cbf.placing, on_map=on_map) for shape in shapes]
        if self._model.from_north and (projection := self._model.projection):
            outlines = [projection.lines([guides.finely(lines[0])]) for lines in outlines]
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
            brush=_OWN_SHIP,
        )
    ]
