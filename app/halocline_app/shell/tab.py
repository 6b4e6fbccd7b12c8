"""What the three tabs have in common."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QUndoCommand, QUndoStack
from PySide6.QtWidgets import QDialog, QToolBar, QVBoxLayout, QWidget

from halocline.errors import InputError
from halocline.io.recordings import Recording
from halocline.io.writing.output import provenance, refuse_overwriting
from halocline.progress import Progress
from halocline.results.formats import Format, Formats
from halocline.results.protection import check_output
from halocline.results.result import BaseResult
from halocline.settings import files_named
from halocline_app.failures import explain
from halocline_app.project.marks import Mark
from halocline_app.shell.dispatch import Dispatcher
from halocline_app.shell.jobs import Job, JobPool, Write
from halocline_app.shell.value import Value
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.forms.control_panel import ControlPanel
from halocline_app.widgets.forms.form import SettingsForm
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.saving import ask_save_path, suffixes_of, write_png


@dataclass(frozen=True)
class Export:
    title: str
    file_filter: str
    # Runs on the window's thread, gathers what is needed, and returns the function that writes it
    # on a worker. It raises InputError, saying why, if there is nothing to export.
    prepare: Callable[[], Write]
    group: str = ""  # the submenu that it shares with the same thing's other formats


class _Change(QUndoCommand):
    def __init__(self, text: str, target: Value[Any], after: Any) -> None:
        super().__init__(text)
        self._target, self._before, self._after = target, target.value, after

    def redo(self) -> None:
        self._target.set(self._after)

    def undo(self) -> None:
        self._target.set(self._before)


class Tab(QWidget):
    """A subclass lays itself out with the `add_` methods, and implements `open` and `refresh`.

    The window opens files and runs the simulator, and shows the controls, errors and progress.
    """

    handed_over = Signal(object)  # emit a Recording to open it in the tab that suits it
    activity_changed = Signal()
    edited = Signal()  # a setting or the user's work has changed
    said = Signal(str)  # a passing remark for the status bar

    def __init__(self) -> None:
        super().__init__()
        self.recording: Recording | None = None
        self.reopen: Callable[[], Recording] | None = None  # reads its files afresh, on any thread
        self.input_paths: Callable[[], list[Path]] = self.own_paths  # of all tabs, in a window
        self.controls = ControlPanel()
        self.toolbar = QToolBar()  # shown beside the tab bar: room for about six short buttons
        self.banner = Banner()
        self.undo_stack = QUndoStack(self)
        self.jobs: list[Job] = []
        self.settings: dict[str, Value[Any]] = {}
        self.exports: list[Export] = []
        self.tools: list[QAction] = []
        self.commands: dict[str, QAction] = {}  # the same, by their text
        self._damage = 0  # how many damaged parts of the recording have been told of
        self._dispatcher = Dispatcher(self)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(6, 6, 0, 0)
        self._layout.addWidget(self.banner)
        self._export_jobs = JobPool("Exporting", self.new_job)
        self.dialogs: dict[str, QDialog] = {}
        self.undo_stack.indexChanged.connect(self.edited)
        self.add_export("Picture", "PNG image (*.png)", self._prepare_picture)

    def open(self, recording: Recording) -> None:
        """Show a new recording: drop the old one's results and work, and start the jobs."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Run again whatever was cancelled or failed, and so is out of date."""
        raise NotImplementedError

    def marks(self) -> Sequence[Mark]:
        """The user's annotations, decisions and measurements on this recording.

        They are saved in the project, kept when another recording opens, and recovered after a
        crash. Change them through `commit`.
        """
        return ()

    def restore_marks(self, marks: Sequence[Mark]) -> None:
        """Replace all marks with these checked ones, whose files are all in the recording.

        It is called after `open`, and again whenever work is merged in.
        """

    def result(self) -> BaseResult | None:
        """The finished result for the settings in force, which is kept with the project."""
        return None

    def show_result(self, result: BaseResult) -> None:
        """Show a stored result in place of computing it.

        It is called after `open` and after the result's settings have been applied, before any
        job's result has arrived.
        """
        raise NotImplementedError

    def hear_back(self, name: str, result: BaseResult) -> None:
        """What another tab made of the recording of that name, which this one handed over.

        It is called whenever the user returns while that recording is still open there.
        """

    def position(self) -> dict[str, Any]:
        """Where the user is, beyond the settings and the panes' zoom: the ping or frame, say."""
        return {}

    def restore_position(self, position: Mapping[str, Any]) -> None:
        """Called after `open`, before any result has arrived."""

    def prepare_screenshot(self) -> None:
        """Called once when the jobs are done, before `--screenshot`; it may start more."""

    def close_jobs(self, *, wait: bool = True) -> None:
        for job in self.jobs:  # stop them all before waiting for any
            job.close(wait=False)
        for job in self.jobs:
            job.close(wait=wait)

    def set_body(self, body: QWidget) -> None:
        self._layout.addWidget(body, 1)

    def new_job(self, title: str, *, banner: Banner | None = None) -> Job:
        """Its errors appear in `banner`, by default the tab's own."""
        job = Job(title, self._dispatcher.post)
        job.state.listen(partial(self._job_changed, job, banner or self.banner))
        self.jobs.append(job)
        return job

    def keep(self, settings: Value[Any]) -> None:
        """Save these settings with the project. Their class declares the stored key."""
        key = settings.value.key
        if self.settings.get(key) is not settings:
            self.settings[key] = settings
            settings.listen(self.edited.emit)

    def add_settings(
        self,
        section: str,
        settings: Value[Any],
        *,
        only: Collection[str] | None = None,
        without: Collection[str] = (),
        expanded: bool = True,
    ) -> SettingsForm:
        """Add a form to a section of the dock, and `keep` its settings."""
        self.keep(settings)
        form = SettingsForm(settings, only=only, without=without)
        self.controls.section(section, expanded=expanded).add(form)
        return form

    def add_export(self, title: str, file_filter: str, prepare: Callable[[], Write]) -> None:
        """An entry of File > Export."""
        self.exports.append(Export(title, file_filter, prepare))

    def add_formats(self, title: str, formats: Formats, prepare: Callable[[], Any]) -> None:
        """A submenu of File > Export, with each format. `prepare` returns what they write."""

        def prepared(chosen: Format) -> Write:
            result = prepare()
            if chosen.slow:
                return partial(chosen.write, result)
            return lambda path, _: chosen.write(result, path)

        for each in formats:
            name = f"{title} as {each.label}"
            self.exports.append(Export(name, each.file_filter, partial(prepared, each), title))

    def add_tool(
        self, text: str, action: Callable[[], object], keys: str = "", tip: str = ""
    ) -> QAction:
        """An entry of the Tools menu, which is active only while this tab is shown."""
        made = self.commands[text] = QAction(text, self)
        made.setShortcut(keys)
        made.setToolTip(f"{tip or text} ({keys})" if keys else tip)
        made.triggered.connect(lambda: action())
        self.tools.append(made)
        return made

    def add_toggle(
        self, text: str, switch: Callable[[bool], object], keys: str = "", tip: str = ""
    ) -> QAction:
        """A tool that is on or off, with a button on the toolbar."""
        made = self.add_tool(text, lambda: switch(made.isChecked()), keys, tip)
        made.setCheckable(True)
        self.toolbar.addAction(made)
        return made

    def add_separator(self) -> None:
        """End a group of tools, in the menu and on the toolbar."""
        if self.tools[-1] in self.toolbar.actions():
            self.toolbar.addSeparator()
        self.tools.append(line := QAction(self))
        line.setSeparator(True)

    def add_dialog(self, text: str, make: Callable[[], QDialog]) -> QAction:
        """A tool whose dialog is made when first asked for, and then kept with its results."""

        def show() -> None:
            if text not in self.dialogs:
                self.dialogs[text] = make()
            self.dialogs[text].show()
            self.dialogs[text].raise_()

        return self.add_tool(text, show)

    def commit(self, step: str, target: Value[Any], after: Any) -> None:
        """Change the user's work, as one named step that can be undone."""
        self.undo_stack.push(_Change(step, target, after))

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self.jobs)

    @property
    def exporting(self) -> bool:
        return any(job.busy for job in self._export_jobs.jobs)

    @property
    def panes(self) -> list[Pane]:
        return [pane for pane in self.findChildren(Pane) if pane.window() is self.window()]

    @property
    def saved_panes(self) -> Mapping[str, Pane]:
        """Those whose zoom a project keeps, under lasting names."""
        return {}

    def export(self, title: str, path: Path | None = None) -> None:
        """Run the export of that title, asking for a path if none is given."""
        export = next(export for export in self.exports if export.title == title)
        job = self._export_jobs.idle_job()
        try:
            write = export.prepare()
        except InputError as reason:
            self.banner.set_error(job, explain(reason))
            return
        stem = (
            f"{Path(self.recording.name).stem if self.recording else 'halocline'} {title.lower()}"
        )
        target = path or ask_save_path(self, f"Export {title.lower()}", export.file_filter, stem)
        if target is None:
            return
        inputs = self.input_paths()

        def run(progress: Progress) -> None:
            refuse_overwriting(target, inputs)
            # The format is chosen already, so a.tif will do for a.stack.tif.
            endings = (Path(f"a{suffix}").suffix for suffix in suffixes_of(export.file_filter))
            check_output(target, list(dict.fromkeys(endings)))
            write(target, progress)

        job.submit(run, lambda _: self.said.emit(f"Exported {target}"))

    def own_paths(self) -> list[Path]:
        """The files that nothing may overwrite."""
        named = files_named(*(value.value for value in self.settings.values()))
        return [*(self.recording.paths if self.recording else ()), *named]

    def _prepare_picture(self) -> Write:
        image = self.grab().toImage()
        record = provenance(*(value.value for value in self.settings.values()))
        return lambda path, _: write_png(image, path, record)

    def _job_changed(self, job: Job, banner: Banner) -> None:
        banner.set_error(job, job.state.value.failure)
        if (
            self.recording is not None
            and not job.busy
            and self._damage != len(self.recording.damage)
        ):
            self._damage = len(self.recording.damage)
            self.banner.set_notice("damage", "\n".join(self.recording.damage))
        self.activity_changed.emit()
