"""The linked pictures and their read-outs."""

from functools import partial
from itertools import combinations

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from halocline.array_types import Float64s
from halocline.oawrs import BearingContact, EchoContact, Shoal
from halocline.oawrs.contacts.contact import Contact
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.charting import Bounds
from halocline.oawrs.maps.measuring import Point
from halocline.oawrs.simulation import scoring
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import readout
from halocline_app.oawrs.pictures.close_ups import CloseUps
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.oawrs.pictures.overlays import Overlays
from halocline_app.oawrs.survey.map_pane import SurveyPane
from halocline_app.shell.jobs import NewJob
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.text import ElidedLabel

BEARING = Axis("Bearing", "°")
_DOUBT, _DOUBT_OPACITY = "#808890", 0.6
_SNAP_PX = 8


def row_axis(picture: MethodPicture) -> Axis:
    unit = RowUnit.of(picture.beams)
    label = "Half path" if picture.bistatic else "Range" if picture.beams.active else "Time"
    return Axis(label, unit.name, text=unit.tick)


def _worth_seeing(cbf: MethodPicture, *, on_map: bool) -> Bounds | None:
    """The part of the picture to fit in its pane, if that is not all of it."""
    if cbf.reach_m is None:
        return scoring.frame_m(cbf.source) if on_map else None
    if not on_map:
        return tuple(cbf.beams.bearing_edges_deg[[0, -1]]), (cbf.beams.row_edges[0], cbf.reach_m)
    places_m = np.array([(frame.pose.east_m, frame.pose.north_m) for frame in cbf.beams.frames])
    (west, south), (east, north) = places_m.min(0) - cbf.reach_m, places_m.max(0) + cbf.reach_m
    return (west, east), (south, north)


class ImagesView(QWidget):
    def __init__(self, model: OawrsModel, new_job: NewJob) -> None:
        super().__init__()
        self._model = model
        scale, rows, layout = ColourScale(), QVBoxLayout(self), QHBoxLayout()
        self.place = ElidedLabel(role="muted")
        self.place.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.place.setIndent(8)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(2)
        rows.addLayout(layout, 1)
        rows.addWidget(self.place)
        layout.setSpacing(6)
        self.panes = [
            ImagePane(title, Axis("East", "m"), Axis("North", "m"), unit="dBFS", scale=scale)
            for title in ("CBF", "Deconvolved", "")
        ]
        self.cbf, self.deconvolved, self.third = self.panes
        self.survey = SurveyPane(model)
        self.panes.append(self.survey)
        self.overlays = Overlays(model, self.panes)
        self._shown: dict[ImagePane, MethodPicture | None] = {}
        self._close_ups = CloseUps(self.cbf, new_job("Redrawing the map"))
        self._frame: tuple[object, ...] = ()
        for pane in (self.cbf, self.deconvolved, self.survey, self.third):
            layout.addWidget(pane, 1)
            pane.follow(model.beam_job)
            if pane is not self.survey:
                pane.describe = partial(self._describe, pane)
            pane.clicked.connect(partial(self._clicked, pane))
        self.cbf.cursor_moved.connect(self._hovered)
        model.surveyor.wanted.listen(self._render)
        model.surveyor.found.listen(self._surveyed)
        model.surveyor.chosen.listen(self.survey.draw_shoals)
        for first, second in combinations(self.panes, 2):
            first.link(second)
        self.deconvolved.follow(model.method_job)
        self.third.follow(model.companion_job)
        for value in (model.cbf, model.deconvolved, model.companions, model.view, model.source):
            value.listen(self._render)
        for job in (model.beam_job, model.method_job):
            job.state.listen(self._explain_blanks)
        model.cursor.listen(self._describe_cursor)
        model.contacts.chosen.listen(self._describe_cursor)
        self._render()

    def show_contact(self, contact: Contact) -> None:
        """Choose it, and bring it into view."""
        self._model.choose(contact)
        projection, cursor = self._model.projection, self._model.cursor.value
        if projection is None or cursor is None or self.cbf.fitted:
            return
        if isinstance(contact, EchoContact):
            place = projection.echo(contact)
        else:
            x, y = projection.path(contact)[0]
            place = x[np.nanargmin(np.abs(y - cursor[1]))], cursor[1]
        self._bring_into_view(place)

    def show_shoal(self, shoal: Shoal) -> None:
        self._model.show_survey(True)
        self._model.surveyor.chosen.set(shoal)
        self._bring_into_view((shoal.east_m, shoal.north_m))

    def _bring_into_view(self, place: Point) -> None:
        spans = np.array(self.cbf.view_range())
        if ((spans[:, 0] > place) | (spans[:, 1] < place)).any():
            self.cbf.set_view(*(spans + (place - spans.mean(axis=1))[:, None]))

    def _third_picture(self) -> MethodPicture | None:
        name = self._model.view.value.third
        found = (p for p in self._model.companions.value if p.name == name)
        return next((p for p in found if p.map or not p.beams.active), None)

    def _render(self) -> None:
        model, cbf = self._model, self._model.cbf.value
        third = model.view.value.third
        self.third.setVisible(third != "none" and not model.refusal(third))
        axes = cbf and (row_axis(cbf).title, model.on_map or cbf.beams.full_circle)
        frame = (model.source.value, type(model.projection), axes)
        if reframed := frame != self._frame:
            self._frame, self._shown = frame, {}
        wanted = (cbf, model.deconvolved.value, self._third_picture())
        for pane, picture in zip(self.panes, wanted, strict=False):
            if pane not in self._shown or self._shown[pane] is not picture:
                self._shown[pane] = picture
                self._show(pane, picture, cbf if reframed else None)
        self.deconvolved.setVisible(not model.shows_survey)
        self.survey.setVisible(model.shows_survey)
        self.survey.render_survey()
        if reframed:
            self.cbf.fit()
        self._explain_blanks()
        self._describe_cursor()
        self.overlays.redraw()

    def _surveyed(self) -> None:
        had_picture = self.survey.picture is not None
        self.survey.render_survey()
        if not had_picture:
            self.overlays.redraw()

    def _show(
        self, pane: ImagePane, picture: MethodPicture | None, frame_like: MethodPicture | None
    ) -> None:
        model, on_map = self._model, self._model.on_map
        if frame_like is not None:
            rows = row_axis(frame_like)
            compass = Axis("East", rows.unit, rows.text), Axis("North", rows.unit, rows.text)
            pane.clear()
            across = Axis("True bearing", "°") if model.from_north else BEARING
            pane.set_axes(*(compass if on_map else (across, rows)))
            pane.set_geometry(square=on_map)
        # It may still be the last beams' picture, so it is laid out as they were.
        projection = model.projection_of(picture) if picture else None
        raster = projection.raster(picture) if projection and picture else None
        if picture is None or projection is None or raster is None:
            pane.clear()
            self._close_ups.replace(pane, None)
            return
        beams, cbf, shade = picture.beams, model.cbf.value, projection.shade(picture)
        parts = beams.subapertures
        detail = (
            f", {len(parts)} × {parts[0].stop - parts[0].start} elements" if len(parts) > 1 else ""
        )
        pane.title.setText(picture.label + detail * (pane is self.cbf))
        pane.set_unit(picture.levels.unit)
        pane.whole = _worth_seeing(cbf or picture, on_map=on_map)
        pane.show_image(*raster, levels=cbf.colour_levels if cbf else None)
        self._close_ups.replace(pane, picture if on_map else None)
        shade = None if shade is None else _DOUBT_OPACITY * shade
        pane.show_overlay("doubt", shade, raster[1], raster[2], colour=_DOUBT)

    def _explain_blanks(self) -> None:
        model = self._model
        for pane, job in ((self.cbf, model.beam_job), (self.deconvolved, model.method_job)):
            if pane.picture is None:
                failure = job.state.value.failure
                pane.clear(f"{job.title}…" if job.busy else failure.message if failure else "")

    def _polar(self, x: float, y: float) -> Point | None:
        projection = self._model.projection
        polar = projection and projection.to_polar(x, y)
        return polar if polar and np.isfinite(polar).all() else None

    def _clicked(self, pane: ImagePane, x: float, y: float) -> None:
        """It snaps to a contact or else to the nearest peak, unless Shift is held."""
        model, polar = self._model, self._polar(x, y)
        picture = self._shown.get(self.cbf if pane is self.survey else pane)
        if picture is None or polar is None:
            return
        if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            model.point_at(measuring.snapped(picture.beams, *polar))
            return
        reach = _SNAP_PX * np.array(pane.view.viewPixelSize())
        contact = self._contact_near((x, y), reach)
        if contact is not None:
            model.choose(contact, polar[1])
            return
        around = (self._polar(x + dx * reach[0], y + dy * reach[1]) for dx, dy in ((1, 0), (0, 1)))
        bearing_deg, row = np.abs(np.subtract([p or polar for p in around], polar)).max(axis=0)
        model.point_at(
            measuring.nearest_peak(picture.beams, picture.polar, polar, (bearing_deg, row))
        )

    def _contact_near(self, place: Point, reach: Float64s) -> Contact | None:
        model = self._model
        nearest: tuple[float, Contact | None] = 1.0, None
        if (projection := model.projection) is None or not model.view.value.contacts:
            return None
        for contact in model.contacts.found.value:
            if isinstance(contact, BearingContact):
                x, y = np.concatenate(projection.path(contact), axis=1)
                y = np.clip(
                    place[1], *(y + side * projection.beams.row_step / 2 for side in (-1, 1))
                )
            else:
                x, y = np.array(projection.echo(contact))[:, None]
            away = np.nanmin(
                np.hypot((x - place[0]) / reach[0], (y - place[1]) / reach[1]), initial=2
            )
            nearest = (away, contact) if away < nearest[0] else nearest
        return nearest[1]

    def _hovered(self, x: float, y: float) -> None:
        model, polar = self._model, self._polar(x, y)
        if (picture := model.deconvolved.value or model.cbf.value) is None or polar is None:
            return
        if model.view.value.follow_mouse:
            model.point_at(measuring.snapped(picture.beams, *polar))
        self.place.setText(readout.place_text(picture, polar, (x, y) if model.on_map else None))

    def _describe_cursor(self) -> None:
        model, chosen = self._model, self._model.contacts.chosen.value
        picture = next(reversed(model.shown()[:2]), None)
        polar, place = model.cursor.value, None
        if isinstance(chosen, EchoContact):
            polar, place = (chosen.bearing_deg, chosen.range_m), (chosen.east_m, chosen.north_m)
        self.place.setText(readout.place_text(picture, polar, place) if picture and polar else " ")

    def leaveEvent(self, event: QEvent) -> None:
        self._describe_cursor()

    def _describe(self, pane: ImagePane, x: float, y: float) -> str:
        level = pane.picture.at(x, y) if pane.picture else None
        return f"{level:.1f} {pane.unit}" if level is not None and np.isfinite(level) else ""
