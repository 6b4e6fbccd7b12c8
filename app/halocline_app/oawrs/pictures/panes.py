"""The linked pictures and their read-outs."""

from functools import partial
from itertools import combinations

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QWidget

from halocline.oawrs import deconvolution
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.geometry import SIDES
from halocline.oawrs.simulation import scoring
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.close_ups import CloseUps
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.oawrs.pictures.overlays import Overlays
from halocline_app.shell.jobs import NewJob
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis

BEARING = Axis("Bearing", "°")
_DOUBT, _DOUBT_OPACITY = "#808890", 0.6


def row_axis(picture: MethodPicture) -> Axis:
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
        self.overlays = Overlays(model, self.panes)
        self._shown: dict[ImagePane, MethodPicture | None] = {}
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
        self._render()

    def _third_picture(self) -> MethodPicture | None:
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
        self.overlays.redraw()

    def _show(
        self, pane: ImagePane, picture: MethodPicture | None, frame_like: MethodPicture | None
    ) -> None:
        on_map = self._model.on_map
        if frame_like is not None:
            rows = row_axis(frame_like)
            compass = Axis("East", rows.unit, rows.text), Axis("North", rows.unit, rows.text)
            pane.clear()
            pane.whole = scoring.frame_m(frame_like.source) if on_map else None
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
        flags = doubt.flags if doubt else None
        shade = None if flags is None else (flags > 0).astype(np.float32)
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

    def _polar(self, cbf: MethodPicture, x: float, y: float) -> tuple[float, float]:
        if not self._model.on_map:
            return x, y
        range_m, bearing_deg, _ = cbf.placing.to_polar(x, y)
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
        if picture.doubt and picture.doubt.flags is not None and level is not None:
            flags = int(picture.doubt.flags[measuring.cell_at(beams, bearing_deg, row)])
            parts += [str(mark.name).lower() for mark in deconvolution.Mark if flags & mark]
        return "   ".join(parts)
