"""The Lofargram tab: its controls, actions and exports around the pictures and the table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QFileDialog, QSplitter

from halocline.errors import InputError
from halocline.io.recordings import Recording, SoundRecording
from halocline.lofar import Report
from halocline.lofar.lofargram.listening import write_wav
from halocline.progress import Progress, silent
from halocline.results.formats import Format, Formats
from halocline.results.result import BaseResult
from halocline_app.lofar import dialogs
from halocline_app.lofar.deployment.deployment_tools import Deployment
from halocline_app.lofar.display.panes import Display
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.review.listing import Row
from halocline_app.lofar.review.results_panel import ResultsPanel
from halocline_app.lofar.work import Marker
from halocline_app.project.marks import Mark
from halocline_app.shell.jobs import Write
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.pane import Pane

_PAGE = "Contact's page as PDF"


class LofarTab(Tab):
    def __init__(self) -> None:
        super().__init__()
        self.model = model = LofarModel(self.new_job, self.commit)
        self.display, self.results = Display(model), ResultsPanel(model)
        self.table = self.results.table
        self._marker: Marker | None = None
        self._body = QSplitter(Qt.Orientation.Vertical)
        self.deployment = Deployment(self, model, self.display, self._body)
        self.set_body(self.deployment.pages)
        self._body.addWidget(self.display)
        self._body.addWidget(self.results)
        self._body.setStretchFactor(0, 1)
        self._add_controls()
        for add_tools in (self._add_toolbar, self._add_annotation_actions, self._add_files):
            add_tools()
            self.add_separator()
        self.deployment.add_tools()
        self.add_separator()
        self.add_dialog("Sweep alpha and MSNR…", partial(dialogs.sweep, self, model))
        self.add_dialog("Train DRNet…", partial(dialogs.training, self, model))

        self.table.chosen.connect(self.display.reveal)
        self.table.choice_changed.connect(self._show_choice)
        self.display.row_clicked.connect(self.table.choose)
        self.results.pages.currentChanged.connect(self._share_height)
        watched = (
            model.detector,
            model.look,
            model.selection,
            model.comb_hz,
            model.player.job.state,
        )
        for source in watched:
            source.listen(self._show_state)
        for pictures in (model.recorded, model.suppressed):
            pictures.drawn.listen(self._show_clipping)
            pictures.drawn.listen(self._show_automatic)
        model.detector.listen(self._show_automatic)
        model.demon.result.listen(self._show_automatic)
        for notice in (model.player.notice, model.import_notice, model.searcher.notice):
            notice.listen(partial(self._show_notice, notice))
        model.searcher.findings.listen(self._show_outside)
        model.listing.rows.listen(self._offer_settings)
        self._share_height()
        self._show_state()

    def open(self, recording: Recording) -> None:
        assert isinstance(recording, SoundRecording)
        self._marker = Marker(recording)
        self.model.open(recording)
        self.display.open()
        self.deployment.open(recording)
        self._offer_settings()
        self._show_state()
        self._detector_form.set_hidden(["all_channels"] * (recording.channels == 1))
        self._view_form.set_hidden(["utc"] * (recording.start_time is None))
        self._lofargram_form.set_hidden(["channel"] * (recording.channels == 1))

    def refresh(self) -> None:
        self.model.refresh()
        self.deployment.refresh()

    def marks(self) -> Sequence[Mark]:
        return self._marker.marks(self.model.notebook.items.values()) if self._marker else ()

    def restore_marks(self, marks: Sequence[Mark]) -> None:
        self.model.notebook.replace_all(self._marker.items(marks) if self._marker else ())

    def result(self) -> Report | None:
        return self.model.result()

    def show_result(self, result: BaseResult) -> None:
        if isinstance(result, Report):
            self.model.show_result(result)
        self.deployment.show_result(result)

    @property
    def saved_panes(self) -> dict[str, Pane]:
        return {n: getattr(self.display, n) for n in ("overview", "spectrum", "after", "before")}

    def position(self) -> dict[str, Any]:
        return {"comb_hz": self.model.comb_hz.value} | self.deployment.position()

    def restore_position(self, position: Mapping[str, Any]) -> None:
        self.model.comb_hz.set(position.get("comb_hz"))
        self.deployment.restore_position(position)

    def _add_controls(self) -> None:
        model = self.model
        self._lofargram_form = self.add_settings("Lofargram", model.lofargram)
        self._search_form = self.add_settings("Lines", model.search)
        self._detector_form = self.add_settings(
            "Lines", model.detector, without=["band_hz", "channel"]
        )
        self.add_settings("Contacts", model.searcher.contact_settings)
        self._view_form = self.add_settings(
            "View", model.look, without=["compare", "show_truth"], expanded=False
        )
        self.add_settings("Calibration", model.calibration, expanded=False)
        self._demon_form = self.add_settings("DEMON", model.demon.settings, expanded=False)
        self.add_settings("Listening", model.player.settings, expanded=False)

    def _add_toolbar(self) -> None:
        model, toggle, drags = self.model, self.add_toggle, QActionGroup(self)
        drags.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)

        def drag_with(tool: str) -> Callable[[bool], None]:
            return lambda on: self.display.set_tool(tool if on else "")

        def show(name: str) -> Callable[[bool], None]:
            return lambda on: model.look.set(model.look.value.updated({name: on}))

        toggle("AINP", model.set_ainp, "I", "Suppress impulses with AINP, in picture and detector")
        toggle("Compare", show("compare"), "C", "Before and after suppression, side by side")
        toggle("Harmonics", self._show_comb, "H", "A harmonic cursor: drag any of its lines")
        self.add_separator()
        select = toggle("Select", drag_with("select"), "S", "Drag a box to hear or annotate")
        drags.addAction(select)
        drags.addAction(toggle("Draw", drag_with("line"), "D", "Drag along a line to add it"))
        toggle("Listen", self._listen, "Space", "Play the selection, or what is in view")
        toggle("Truth", show("show_truth"), "", "Draw the lines that the simulator put in")
        self.add_tool("Show or hide tracks", self._toggle_tracks, "T")
        self.add_tool("Earlier", partial(self.display.page, -0.8), "[")
        self.add_tool("Later", partial(self.display.page, 0.8), "]")

    def _add_annotation_actions(self) -> None:
        model, table, editor, tool = self.model, self.table, self.model.editor, self.add_tool

        def on_choice(text: str, edit: Callable[[list[Row]], None], keys: str, tip: str) -> QAction:
            def run() -> None:
                try:
                    self.banner.set_notice(editor, "")
                    edit(table.choice)
                except InputError as refusal:
                    self.banner.set_notice(editor, str(refusal))

            return tool(text, run, keys, tip)

        def split(rows: list[Row]) -> None:
            clicked_s = () if model.clicked_s is None else (model.clicked_s,)
            editor.split(rows, model.selection.value.span_s if model.selection.value else clicked_s)

        def trim(rows: list[Row]) -> None:
            editor.trim(rows, model.selection.value.span_s if model.selection.value else None)

        self._row_actions = [
            tool("Accept", lambda: table.decide("accepted"), "A", "Accept the chosen rows"),
            tool("Reject", lambda: table.decide("rejected"), "R", "Reject the chosen rows"),
            tool("Name…", table.ask_label, "L", "Name the chosen rows"),
            on_choice("Merge", editor.merge, "M", "Join the chosen pieces into one line"),
            on_choice("Split", split, "X", "Cut the line where you clicked, or at the selection"),
            on_choice("Trim", trim, "K", "Keep the line only within the selection"),
            on_choice("Group", editor.group, "G", "Make the chosen rows one contact"),
            on_choice("Ungroup", editor.ungroup, "U", "Take the chosen lines out of their contact"),
            on_choice("Ignore", editor.ignore, "O", "List as self-noise, for every recording"),
            on_choice("Delete", editor.remove, "Del", "Delete your work on the chosen rows"),
        ]
        table.addActions(self._row_actions)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        keep = model.keep_selection
        self._box_actions = [
            tool("Add box", keep, "B", "Keep the selection as an annotation"),
            tool("Mark noise", lambda: keep(as_noise=True), "N", "Mark this time as free of lines"),
        ]
        tool("Page…", partial(self.export, _PAGE), "P", "Write the contact's page as PDF")
        tool("Enlarge", self._share_height, "E", "Give the list most of the tab").setCheckable(True)

    def _add_files(self) -> None:
        made_late = (replace(each, write=partial(_write, each)) for each in Report.formats())
        self.add_formats("Contacts and lines", Formats(*made_late), self._prepare_report)
        self.add_export(_PAGE, "PDF (*.pdf)", self._prepare_pages)
        self.add_export("Selection as sound", "WAV (*.wav)", self._prepare_sound)
        self.add_tool("Import Raven selections…", partial(self._import, audacity=False))
        self.add_tool("Import Audacity labels…", partial(self._import, audacity=True))

    def _prepare_report(self) -> Callable[[Progress], Report]:
        return self.model.report(self.deployment.searching.whole_report())

    def _prepare_pages(self) -> Write:
        """Of the chosen contacts, or else of all that are not rejected."""
        from halocline_app.lofar.review.contact_page import write_pages

        report, picture = self.model.report()(silent), self.model.lofargram.value
        chosen = {row.item.id for row in self.model.chosen_contacts()}
        standing = [each for each in report.contacts if each.decision != "rejected"]
        contacts = [each for each in report.contacts if each.id in chosen] or standing
        if not contacts:
            raise InputError("There is no contact. Choose the lines of one, and Group them.")
        return lambda path, progress: write_pages(path, report, contacts, picture, progress)

    def _prepare_sound(self) -> Write:
        make = self.model.sound()
        return lambda path, progress: write_wav(path, make(progress))

    def _import(self, *, audacity: bool) -> None:
        paths = self.model.recording.paths if self.model.recording else ()
        folder = str(paths[0].parent) if paths else ""
        name, _ = QFileDialog.getOpenFileName(self, "Import", folder, "Tables (*.txt *.csv *.tsv)")
        if name:
            self.model.import_annotations(Path(name), audacity=audacity)

    def _listen(self, on: bool) -> None:
        if on and self.model.recording is not None:
            self.model.player.play(self.model.sound())
        else:
            self.model.player.stop()
        self._show_state()

    def _toggle_tracks(self) -> None:
        look = self.model.look
        look.set(replace(look.value, show_tracks=not look.value.show_tracks))

    def _show_comb(self, on: bool) -> None:
        """The comb starts on the chosen track's family, or else where it shows several teeth."""
        low_hz, high_hz = self.display.main.in_view.band_hz
        suggested = [r.item.fundamental_hz or r.marks[0].frequency_hz for r in self.table.choice]
        self.model.comb_hz.set([*suggested, (high_hz - low_hz) / 8][0] if on else None)

    def _show_choice(self) -> None:
        self.model.chosen.set(tuple(self.table.choice))
        self._show_state()

    def _show_state(self) -> None:
        model = self.model
        self.commands["AINP"].setChecked(model.detector.value.suppression == "ainp")
        self.commands["Compare"].setChecked(model.look.value.compare)
        self.commands["Truth"].setChecked(model.look.value.show_truth)
        self.commands["Truth"].setVisible(bool(model.recording and model.recording.truth))
        self.commands["Harmonics"].setChecked(model.comb_hz.value is not None)
        self.commands["Listen"].setChecked(model.player.job.busy)
        chosen, selected = model.chosen.value, model.selection.value is not None
        for action in self._row_actions:
            action.setEnabled(bool(chosen))
        for action in self._box_actions:
            action.setEnabled(selected)
        self.commands["Page…"].setEnabled(bool(model.listing.contacts))
        offered = ["Add box", "Mark noise"] if selected else ["Accept", "Reject", "Name…"]
        offered += ["Split", "Trim"] * (selected and bool(chosen))
        offered += ["Merge", "Group"] * (len(chosen) > 1)
        self.results.show_buttons([self.commands[name] for name in (*offered, "Page…", "Enlarge")])

    def _show_automatic(self) -> None:
        model = self.model
        drawn, demon = model.shown[0].drawn.value, model.demon.result.value
        self._lofargram_form.show_chosen("bin_hz", drawn and drawn.lofargram.grid.bin_hz)
        self._lofargram_form.show_chosen("integration_s", drawn and drawn.lofargram.grid.step_s)
        self._detector_form.show_chosen("suppression", model.detector.value.suppressor)
        self._demon_form.show_chosen("cavitation_band_hz", demon and demon.cavitation_band_hz)
        self._demon_form.show_chosen("rate_resolution_hz", demon and demon.picture.bin_hz)

    def _offer_settings(self) -> None:
        marked = self.model.notebook.noise_spans_s(self.model.channel)
        self._search_form.set_hidden([] if marked else ["recalibrate"])

    def _show_outside(self) -> None:
        findings = self.model.searcher.findings.value
        text = ""
        if findings and (strong := findings.report.strong_lines_outside):
            text = (
                f"Only {findings.report.searched} was searched, and there are strong lines at "
                f"{strong}. Change the band or the channel to take them in."
            )
        self.banner.set_notice("outside", text)

    def _show_clipping(self) -> None:
        drawn = self.model.shown[0].drawn.value
        count = len(drawn.lofargram.clipped_seconds) if drawn else 0
        text = (
            f"The recording clips in {count} of its seconds, marked red in the overview. "
            "There, levels read low and strong lines gain false harmonics."
        )
        self.banner.set_notice("clipping", text if count else "")

    def _show_notice(self, notice: Value[str]) -> None:
        self.banner.set_notice(notice, notice.value)

    def _share_height(self) -> None:
        """Plots need more height than the table."""
        height = max(self._body.height(), 650)
        share = 0.29 if self.results.pages.currentIndex() == 0 else 0.42
        lower = round(height * (0.6 if self.commands["Enlarge"].isChecked() else share))
        self._body.setSizes([height - lower, lower])


def _write(chosen: Format, make: Callable[[Progress], Report], path: Path) -> None:
    chosen.write(make(silent), path)
