"""Lays the tab out, and connects its controls to the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from halocline import oawrs
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage, Recording
from halocline.oawrs.result import ALL_PINGS_FORMATS, SHOWN_FORMATS
from halocline.results.formats import Formats
from halocline.results.result import BaseResult
from halocline_app.oawrs import dialogs
from halocline_app.oawrs.contacts.contact_list import ContactList
from halocline_app.oawrs.controls import Controls
from halocline_app.oawrs.measurements import shapes
from halocline_app.oawrs.measurements.tools import ShapeTools
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.cuts import CutsView
from halocline_app.oawrs.pictures.panes import ImagesView
from halocline_app.oawrs.survey.loss_view import LossView
from halocline_app.oawrs.survey.shoal_list import ShoalList
from halocline_app.oawrs.work import mark_of, shape_of
from halocline_app.project.marks import Mark
from halocline_app.shell.jobs import Write
from halocline_app.shell.tab import Export, Tab
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.table import TablePanel
from halocline_app.widgets.transport import TransportBar

_PINGS_PER_S = 2.0


class OawrsTab(Tab):
    def __init__(self) -> None:
        super().__init__()
        model = self.model = OawrsModel(self.new_job)
        self.images, self.cuts = ImagesView(model, self.new_job), CutsView(model)
        self.contacts = ContactList(model, self.images.show_contact)
        self.shoals = ShoalList(model.surveyor, self.images.show_shoal)
        self.tables = QTabWidget()
        self._add_views()
        self.shape_tools = ShapeTools(
            self, model, self.images, lambda: self.tables.setCurrentIndex(3)
        )
        self.transport = TransportBar(model.ping, noun="Ping", ready=lambda: not self.busy)
        self.transport.playing.listen(self._playing_changed)
        self._lay_out()
        self.forms = Controls(self, model)
        self.add_separator()
        combine = "Combine a run of pings into one map, and list its shoals"
        self.add_toggle("Survey", model.show_survey, "S", combine)
        ring = "Ring the contacts in the pictures"
        self.add_toggle("Contacts", lambda shown: model.change_view(contacts=shown), "C", ring)
        outline = "Outline what the simulator put in the scene"
        self.add_toggle("Truth", lambda shown: model.change_view(truth=shown), "T", outline)

        self._listen = self.add_tool("Send this beam to the lofargram", self._send_beam, "Ctrl+B")
        self.listen_button = self.contacts.listen_button
        self.listen_button.clicked.connect(self._send_beam)
        self._compare = self.add_tool(
            "Compare 32 deconvolved elements with the whole array", model.compare_as_in_paper
        )
        dialogs.add_to(self, model)
        self.add_dialog("Transmission loss…", lambda: LossView(model.surveyor, self))
        self.add_formats("Result", SHOWN_FORMATS, model.result)
        named = (replace(each, label=each.label.partition(",")[0]) for each in ALL_PINGS_FORMATS)
        self.add_formats("All pings", Formats(*named), model.result)
        for label, suffix, write in (
            ("CSV", "csv", shapes.write_table),
            ("GeoJSON", "geojson", shapes.write_geojson),
        ):
            prepare = partial(self._prepare_measurements, write)
            title, kind = f"Measurements as {label}", f"{label} (*.{suffix})"
            self.exports.append(Export(title, kind, prepare, "Measurements"))
        self._marks: dict[str, Mark] = {}
        for value in (model.cbf, model.view, model.cursor, model.source, model.towed):
            value.listen(self._render)
        for listed in (model.contacts.found, model.contacts.chosen):
            listed.listen(self._render)
        model.surveyor.wanted.listen(self._survey_wanted)
        model.surveyor.found.listen(self._render)
        self._render()

    def open(self, recording: Recording) -> None:
        assert isinstance(recording, ArrayRecording | BeamformedImage)
        self.transport.playing.set(False)
        self.tables.setCurrentIndex(0)
        self._marks = {}
        self.model.open(recording)

    @property
    def panes(self) -> list[Pane]:
        """Projects keep views in this order, and the first format had no survey pane."""
        return sorted(super().panes, key=lambda pane: pane is self.images.survey)

    def refresh(self) -> None:
        self.model.refresh()

    def marks(self) -> Sequence[Mark]:
        measured = {reading.shape.id: reading.record for reading in self.model.readings.value}
        for shape in self.model.shapes.value:
            before = self._marks.get(shape.id)
            last = before.values.get("measured", {}) if before else {}
            if (mark := mark_of(shape, measured.get(shape.id) or last)) != before:
                self._marks[shape.id] = mark
        return [self._marks[shape.id] for shape in self.model.shapes.value]

    def restore_marks(self, marks: Sequence[Mark]) -> None:
        self._marks = {mark.id: mark for mark in marks}
        self.model.shapes.set(tuple(map(shape_of, marks)))

    def result(self) -> oawrs.Result | None:
        try:
            result = self.model.result()
        except InputError:
            return None
        return result if "deconvolved" in result.images else None

    def show_result(self, result: BaseResult) -> None:
        if isinstance(result, oawrs.Result):  # a list alone has no pictures to show
            self.model.show_stored(result)

    def hear_back(self, name: str, result: BaseResult) -> None:
        self.model.contacts.hear(name, result.rows())

    @property
    def saved_panes(self) -> dict[str, Pane]:
        images = dict(zip(("cbf", "deconvolved", "third"), self.images.panes, strict=False))
        return {"row_cut": self.cuts.rows, "bearing_cut": self.cuts.bearing, **images}

    def position(self) -> dict[str, Any]:
        return {"cursor": self.model.cursor.value}

    def restore_position(self, position: Mapping[str, Any]) -> None:
        if position.get("cursor"):
            bearing_deg, row = position["cursor"]
            self.model.cursor.set((float(bearing_deg), float(row)))

    def _lay_out(self) -> None:
        """From the outside in: Qt restyles all that a widget holds whenever its parent changes."""
        self.set_body(body := QWidget())
        layout = QVBoxLayout(body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(rows := QSplitter(Qt.Orientation.Vertical), 1)
        layout.addWidget(self.transport)
        rows.addWidget(self.images)
        rows.addWidget(below := QSplitter())
        rows.setSizes([6900, 3100])
        rows.setCollapsible(0, False)
        for widget in (self.cuts.bearing, self.cuts.rows, self.tables):
            below.addWidget(widget)
        below.setSizes([2900, 2400, 5200])
        self.tables.setDocumentMode(True)
        self.tables.addTab(self.contacts, "Contacts")
        self.tables.addTab(TablePanel(self.shoals), "Shoals")
        self.tables.addTab(self.cuts.table, "Methods")
        self.tables.addTab(TablePanel(self.shape_tools.table), "Measurements")

    def _add_views(self) -> None:
        views = QActionGroup(self)
        for name, tip in (
            ("Map", "North-up map"),
            ("True", "Bearing from north, steady through a turn"),
            ("Polar", "Bearing from broadside"),
        ):
            key = "N" if name == "True" else name[0]
            views.addAction(self.add_toggle(name, partial(self._show_view, name), key, tip))
        self.add_separator()

    def _show_view(self, name: str, checked: bool) -> None:
        if self.model.active:
            self.model.change_view(view="polar" if name == "Polar" else "map")
        else:
            self.model.change_view(true_bearing=name == "True")

    def _render(self) -> None:
        model, commands, view = self.model, self.commands, self.model.view.value
        source, cursor = model.towed.value or model.source.value, model.cursor.value
        shape = source.samples.shape if isinstance(source, ArrayRecording) else (1, 0, 0)
        commands["Map"].setVisible(model.active)
        commands["True"].setVisible(not model.active)
        commands["Map" if model.on_map else "True" if model.from_north else "Polar"].setChecked(
            True
        )
        commands["Truth"].setVisible(bool(source and source.truth))
        commands["Truth"].setChecked(view.truth)
        commands["Contacts"].setChecked(view.contacts)
        count = len({contact.id for contact in model.contacts.found.value})
        self.tables.setTabText(0, f"Contacts ({count})" if count else "Contacts")
        survey = model.surveyor.found.value
        moving = model.active and shape[0] > 1 and bool(model.cbf.value and model.cbf.value.track)
        commands["Survey"].setVisible(moving or model.surveyor.wanted.value)
        commands["Survey"].setChecked(model.shows_survey)
        self.tables.setTabVisible(1, model.surveyor.wanted.value)
        self.tables.setTabText(1, f"Shoals ({len(survey.shoals)})" if survey else "Shoals")
        if self.transport.count != shape[0]:
            self.transport.set_range(shape[0], _PINGS_PER_S)
        self.transport.setVisible(shape[0] > 1)
        self._compare.setEnabled(shape[2] > 32)
        self._listen.setEnabled(shape[2] > 0 and cursor is not None)
        self.listen_button.setVisible(not model.active and cursor is not None)
        if cursor is not None:
            chosen = model.contacts.chosen.value
            beam = f"contact {chosen.id}" if chosen else f"the {cursor[0]:+.1f}° beam"
            self.listen_button.setText(f"Send {beam} to the lofargram")

    def _survey_wanted(self) -> None:
        self._render()
        if self.model.surveyor.wanted.value and self.tables.currentIndex() == 0:
            self.tables.setCurrentIndex(1)

    def _playing_changed(self) -> None:
        self.model.fill_in = not self.transport.playing.value

    def _send_beam(self) -> None:
        self.model.send_beam(self.handed_over.emit)

    def _prepare_measurements(self, write: Callable[..., None]) -> Write:
        (cbf, after), drawn = self.model.finished(), self.model.shapes.value
        if not drawn:
            raise InputError("There are no measurements yet. Draw a ruler, a box or a lasso.")
        survey = self.model.surveyor.found.value
        return lambda path, progress: write(
            path, shapes.read_shapes(drawn, cbf, after, survey, progress), after or cbf
        )
