"""Lays the tab out, and connects its controls to the model."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QPushButton, QSplitter, QTabWidget, QVBoxLayout, QWidget

from halocline import oawrs
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage, Recording
from halocline.io.writing.output import write_csv
from halocline.oawrs.export import checked_origin_deg, recorded_settings
from halocline.oawrs.imaging import present
from halocline.progress import Progress
from halocline_app.oawrs import dialogs
from halocline_app.oawrs.controls import Controls
from halocline_app.oawrs.cuts import CutsView
from halocline_app.oawrs.images import ImagesView
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.shapes import Shape, read_shapes, spreadsheet
from halocline_app.oawrs.tools import ShapeTools
from halocline_app.shell.jobs import Write
from halocline_app.shell.tab import Tab
from halocline_app.widgets.transport import TransportBar

_PINGS_PER_S = 2.0


class OawrsTab(Tab):
    def __init__(self) -> None:
        super().__init__()
        model = self.model = OawrsModel(self.new_job)
        self.images, self.cuts = ImagesView(model, self.new_job), CutsView(model)
        self.tables = QTabWidget()
        self._add_views()
        self.shape_tools = ShapeTools(
            self, model, self.images, lambda: self.tables.setCurrentIndex(1)
        )
        self.transport = TransportBar(model.ping, noun="Ping", ready=lambda: not self.busy)
        self.transport.playing.listen(self._playing_changed)
        self._lay_out()
        self.forms = Controls(self, model)
        self.add_separator()
        outline = "Outline what the simulator put in the scene"
        self.add_toggle("Truth", lambda shown: model.change_view(truth=shown), "T", outline)

        self._listen = self.add_tool("Send this beam to the lofargram", self._send_beam, "Ctrl+B")
        self.listen_button = QPushButton()
        self.listen_button.clicked.connect(self._send_beam)
        self.controls.section("Image").add(self.listen_button)
        self._compare = self.add_tool(
            "Compare 32 deconvolved elements with the whole array", model.compare_as_in_paper
        )
        dialogs.add_to(self, model)
        self.add_export("Images", "HDF5 (*.h5)", partial(self._prepare, oawrs.write_hdf5))
        self.add_export("Map", "GeoTIFF (*.tif)", partial(self._prepare, oawrs.write_geotiff))
        self.add_export("Measurements", "Table (*.csv)", self._prepare_measurements)
        for value in (model.cbf, model.view, model.cursor, model.source):
            value.listen(self._render)
        self._render()

    def open(self, recording: Recording) -> None:
        assert isinstance(recording, ArrayRecording | BeamformedImage)
        self.transport.playing.set(False)
        self.tables.setCurrentIndex(0)
        self.model.open(recording)

    def refresh(self) -> None:
        self.model.refresh()

    def work(self) -> dict[str, Any]:
        shapes = self.model.shapes.value
        return {"shapes": [asdict(shape) for shape in shapes]} if shapes else {}

    def restore_work(self, work: Mapping[str, Any]) -> None:
        self.model.shapes.set(tuple(map(Shape.from_saved, work.get("shapes", []))))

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
        rows.setSizes([7200, 2800])
        rows.setCollapsible(0, False)
        for widget in (self.cuts.bearing, self.cuts.rows, self.tables):
            below.addWidget(widget)
        below.setSizes([3400, 2700, 4300])
        self.tables.setDocumentMode(True)
        self.tables.addTab(self.cuts.table, "Methods")
        self.tables.addTab(self.shape_tools.table, "Measurements")

    def _add_views(self) -> None:
        views, change = QActionGroup(self), self.model.change_view
        for name, tip in (("map", "North-up map"), ("polar", "Range by bearing")):
            show = partial(lambda view, _: change(view=view), name)
            views.addAction(self.add_toggle(name.capitalize(), show, name[0].upper(), tip))
        self.add_separator()

    def _render(self) -> None:
        model = self.model
        source, cursor = model.source.value, model.cursor.value
        shape = source.samples.shape if isinstance(source, ArrayRecording) else (1, 0, 0)
        self.commands["Map"].setEnabled(model.active)
        self.commands["Map" if model.on_map else "Polar"].setChecked(True)
        self.commands["Truth"].setVisible(bool(source and source.truth))
        self.commands["Truth"].setChecked(model.view.value.truth)
        if self.transport.count != shape[0]:
            self.transport.set_range(shape[0], _PINGS_PER_S)
        self.transport.setVisible(shape[0] > 1)
        self._compare.setEnabled(shape[2] > 32)
        self._listen.setEnabled(shape[2] > 0 and cursor is not None)
        self.listen_button.setVisible(not model.active and cursor is not None)
        if cursor is not None:
            self.listen_button.setText(f"Send the {cursor[0]:+.1f}° beam to the lofargram")

    def _playing_changed(self) -> None:
        self.model.fill_in = not self.transport.playing.value

    def _send_beam(self) -> None:
        self.model.send_beam(self.handed_over.emit)

    def _prepare(self, write: Callable[[Path, oawrs.Result], None]) -> Write:
        cbf, after = self.model.finished()
        if write is oawrs.write_geotiff:
            checked_origin_deg(cbf.beams)
        images = {"cbf": cbf.images} | ({"deconvolved": after.images} if after else {})
        recipe = replace(cbf.recipe, method=after.recipe.method) if after else cbf.recipe

        def run(path: Path, progress: Progress) -> None:
            write(path, present(cbf.source, recipe, cbf.beams, images, progress))

        return run

    def _prepare_measurements(self) -> Write:
        (cbf, after), shapes = self.model.finished(), self.model.shapes.value
        if not shapes:
            raise InputError("There are no measurements yet. Draw a ruler, a box or a lasso.")
        settings = recorded_settings(cbf.source, after.recipe if after else cbf.recipe)

        def run(path: Path, progress: Progress) -> None:
            table = spreadsheet(read_shapes(shapes, cbf, after, progress), cbf)
            write_csv(path, *table, settings=settings)

        return run
