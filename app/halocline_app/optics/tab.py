"""The Optics tab: its layout, controls, tools and exports."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QSplitter, QVBoxLayout, QWidget

from halocline.io.recordings import CameraRecording, Recording
from halocline.learning.task import Task
from halocline.optics import Decoding
from halocline.optics.decoders.cnn_bilstm.clips import ClipSettings
from halocline.optics.evaluation.sweep import TurbiditySweep, sweep_turbidity
from halocline.optics.evaluation.takes import Takes, chart_takes
from halocline.optics.exports import UNKNOWN_RATE_HZ
from halocline.optics.storing import FINDINGS, PICTURES, RIG
from halocline.results.result import BaseResult
from halocline_app.optics import exporting
from halocline_app.optics.camera_switches import CameraSwitches
from halocline_app.optics.commands import TRAININGS
from halocline_app.optics.lists import message_table
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.pages import Pages
from halocline_app.optics.pictures import Pictures
from halocline_app.optics.readout import Readout
from halocline_app.optics.series import TracePlots
from halocline_app.shell.slot import SIMULATOR_SECTION
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.dialogs.sweep_dialog import SweepDialog
from halocline_app.widgets.dialogs.training_dialog import TrainingDialog
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.table import TablePanel
from halocline_app.widgets.text import plain_label
from halocline_app.widgets.transport import TransportBar

NETWORK = "cnn-bilstm"


class OpticsTab(Tab):
    def __init__(self) -> None:
        super().__init__()
        self.model = model = OpticsModel(self.new_job)
        self.show_truth = Value(False)
        self.pictures = Pictures(model, self.show_truth)
        self.transport = TransportBar(model.index)
        self.readout, self.series = Readout(model), TracePlots(model)
        self.pages, self.messages = Pages(model, self.series), TablePanel(message_table(model))
        self._lay_out()
        self._add_controls()
        self._add_tools()
        self._add_exports()

        self.transport.playing.listen(lambda: model.playing.set(self.transport.playing.value))
        for value in (
            model.array,
            model.following,
            model.point_px,
            model.point_trace,
            model.tracing.state,
            model.decode,
            model.mapping_depth,
        ):
            value.listen(self._render_controls)
        for cause in (model.reception.finished, model.known):
            cause.listen(self._render_score)
        model.reception.decoding.listen(self._render_findings)
        self._render_controls()

    def open(self, recording: Recording) -> None:
        assert isinstance(recording, CameraRecording)
        self.transport.playing.set(False)
        self.model.open(recording, self.reopen)

    def refresh(self) -> None:
        self.model.refresh()

    def result(self) -> Decoding | None:
        return self.model.result()

    def show_result(self, result: BaseResult) -> None:
        assert isinstance(result, Decoding)
        self.model.show_stored(result)

    @property
    def saved_panes(self) -> dict[str, Pane]:
        pictures, series = self.pictures, self.series
        return {
            "views": pictures.views,
            "refocused": pictures.refocused,
            "trace": series.trace,
            "score": series.score,
            **self.pages.panes,
        }

    def position(self) -> dict[str, Any]:
        return {"frame": self.model.index.value}

    def restore_position(self, position: Mapping[str, Any]) -> None:
        self.pages.build_panes()  # Their zoom is restored next.
        if self.model.recording is not None:
            last = self.model.recording.frames.shape[0] - 1
            self.model.index.set(min(max(int(position.get("frame", 0)), 0), last))

    def _training_dialog(self) -> TrainingDialog:
        model = self.model

        def prepare(chosen: ClipSettings) -> Callable[[], Task]:
            return partial(TRAININGS[NETWORK].task, chosen)

        def use(weights: Path) -> None:
            model.decode.set(replace(model.decode.value, method=NETWORK, weights=str(weights)))

        def suggest() -> dict[str, Any]:
            """The link's present format and, if one file is open, that file."""
            paths = model.recording.paths if model.recording else ()
            own = {"recordings": tuple(map(str, paths if len(paths) == 1 else ()))}
            return model.decode.value.values() | model.known.value.values() | own

        return TrainingDialog(self, NETWORK, ClipSettings(), prepare, use, suggest=suggest)

    def _lay_out(self) -> None:
        # From the outside in, since Qt restyles all that a widget holds each time that it moves.
        self.set_body(body := QSplitter(Qt.Orientation.Vertical))
        upper, lower = QWidget(body), QSplitter(body)
        above = QVBoxLayout(upper)
        above.setContentsMargins(0, 0, 0, 0)
        above.setSpacing(2)
        above.addWidget(self.pictures, 1)
        above.addWidget(self.transport)
        above.addWidget(self.readout)
        lower.addWidget(self.pages)
        lower.addWidget(self.messages)
        lower.setSizes([1000, 1100])
        body.setSizes([2000, 1050])

    def _add_controls(self) -> None:
        model = self.model
        link = ("code", "preamble", "checksum", "polarity")
        self._decoding_form = self.add_settings("Decoding", model.decode, without=link)
        from_screen = ("disparity_px", "picture_frame", "grey_levels")
        self.add_settings("Refocusing", model.focusing, without=from_screen)
        self.score = plain_label(role="muted", wrap=True)
        self.controls.section(SIMULATOR_SECTION).add(self.score)
        self._framing_form = self.add_settings(
            "Code and framing", model.decode, only=link, expanded=False
        )
        self.add_settings("Known message", model.known, expanded=False)
        self.switches = CameraSwitches(model)
        self.controls.section("Cameras", expanded=False).add(self.switches)
        self.add_settings("Cameras", model.mounting, without=("cameras_off",))
        self.add_settings("Geometry", model.setup, expanded=False)
        self.add_settings("Geometry", model.corrections)

    def _add_tools(self) -> None:
        model = self.model
        self.follow = self.add_toggle(
            "Follow file",
            model.following.set,
            tip="Keep decoding an HDF5 file while it is being recorded",
        )
        self.trace_point = self.add_toggle(
            "Trace point",
            model.trace_point,
            tip="Click a point of the picture, then plot its brightness",
        )
        self.depth_map = self.add_toggle(
            "Depth map", model.mapping_depth.set, tip="Show each pixel's depth, and all in focus"
        )
        self.known_distance = self.add_tool(
            "Known distance…",
            self._ask_distance,
            tip="Say how far away the clicked point or the backdrop is, to make depths absolute",
        )
        self.truth = self.add_toggle(
            "Truth", self.show_truth.set, "T", "Mark where the simulator put the lamp"
        )
        self.add_dialog(
            "Bit errors against SNR…",
            lambda: SweepDialog(self, "Bit errors against SNR", Takes(), chart_takes),
        )
        self.add_dialog(
            "Turbidity sweep…",
            lambda: SweepDialog(self, "Turbidity sweep", TurbiditySweep(), sweep_turbidity),
        )
        self.add_dialog("Train the CNN-BiLSTM…", self._training_dialog)

    def _add_exports(self) -> None:
        model, levels = self.model, self.pictures.refocused.scale.levels
        self.add_formats("Decoding", FINDINGS, partial(exporting.decoding, model))
        self.add_formats("Views", PICTURES, partial(exporting.pictures, model, levels))
        self.add_formats("Calibration", RIG, partial(exporting.cameras, model))

    def _render_controls(self) -> None:
        model, array = self.model, self.model.array.value
        self.truth.setVisible(bool(model.recording and model.recording.truth))
        self.follow.setVisible(model.can_follow)
        self.follow.setChecked(model.following.value)
        self.trace_point.setChecked(model.point_trace.value is not None or model.tracing.busy)
        self.transport.endless = model.following.value
        settings = model.decode.value
        spread, morse = (settings.modulation == name for name in ("code", "morse"))
        unused = {"weights": settings.method != NETWORK, "method": not spread, "code": not spread}
        unused |= dict.fromkeys(("message_bits", "preamble", "checksum"), morse)
        hidden = {name for name, useless in unused.items() if useless}
        self._framing_form.set_hidden(hidden)
        self.depth_map.setChecked(model.mapping_depth.value)
        if array is not None:
            self.depth_map.setVisible(int(array.cameras.sum()) > 1)
            self.known_distance.setEnabled(self.depth_map.isVisible() and array.rig.has_geometry)
            moving = array.shape[0] > 1 or model.following.value
            sections = map(self.controls.section, ("Decoding", "Code and framing", "Known message"))
            for part in (self.transport, self.readout, self.messages, *sections):
                part.setVisible(moving)
            several = array.cameras.size > 1
            for part in (self.switches, self.controls.section("Refocusing")):
                part.setVisible(several)
            hidden |= set() if several else {"views"}
            self.trace_point.setVisible(moving)
            self.trace_point.setEnabled(model.point_px.value is not None)
            self.pages.offer_pages(moving=moving, several_views=several)
            self.transport.set_range(array.shape[0], array.rig.frame_rate_hz or UNKNOWN_RATE_HZ)
        self._decoding_form.set_hidden(hidden)

    def _render_findings(self) -> None:
        found, message = self.model.reception.decoding.value, self.model.message
        self.banner.set_notice(self, "\n".join(found.doubts if found else ()))
        settled = message if message and message.settled else None
        self._decoding_form.show_chosen("frames_per_chip", settled and settled.frames_per_chip)
        self._decoding_form.show_chosen("message_bits", settled and len(settled.bits))

    def _ask_distance(self) -> None:
        point, known_mm = self.model.point_px.value, self.model.corrections.value.backdrop_mm
        what = "the point at ({:.0f}, {:.0f})".format(*point) if point else "the backdrop"
        distance_mm, given = QInputDialog.getDouble(
            self, "Known distance", f"Distance to {what}, in mm:", known_mm or 1000, 1, 1e7, 0
        )
        if given:
            self.model.set_known_distance(distance_mm)

    def _render_score(self) -> None:
        score = self.model.score
        unknown = "" if self.model.known_bits else "Only the bits of a lone lamp are scored."
        self.score.setText(str(score) if score else unknown)
