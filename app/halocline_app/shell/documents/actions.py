"""What the File menu does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from halocline.errors import InputError
from halocline.io import ImportOptions
from halocline.io.identity import KnownFile
from halocline.io.origin import Origin
from halocline.io.writing.output import refuse_overwriting
from halocline.results.protection import refuse_recording
from halocline_app.cli.batch.records import batch_folder
from halocline_app.failures import Failure, explain
from halocline_app.project import SUFFIX, Project
from halocline_app.project.listing import write_work
from halocline_app.project.shelf import lost
from halocline_app.shell.documents.project_file import ProjectFile
from halocline_app.shell.documents.questions import Button, ask, ask_where, confirm
from halocline_app.shell.documents.recovery import RecoveryFile, abandoned_work
from halocline_app.shell.preferences import preferences, remember_recent
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.saving import ask_save_path

_PROJECTS = f"Halocline projects (*{SUFFIX})"
_RECOVERY_DELAY_MS = 250
_CHECKS, _MERGE, _MISSING, _RESULT = "checks", "merge", "missing", "result"  # sources of notices


class Documents(QObject):
    changed = Signal()  # the project's path, its work, or whether there is anything to save
    _protected = Signal(str)  # from the thread that writes the recovery file: what went wrong

    def __init__(self, window: QWidget, workspace: Workspace, banner: Banner) -> None:
        super().__init__(window)
        self.unsaved = False
        self._window, self._workspace, self._banner = window, workspace, banner
        self._file = ProjectFile()
        self._recovery = RecoveryFile()
        self._soon = QTimer(self, singleShot=True, interval=_RECOVERY_DELAY_MS)
        self._soon.timeout.connect(self._protect)
        self._protected.connect(self._report_protection)
        workspace.edited.connect(self._edited)
        workspace.opened.connect(self._opened)
        workspace.needs_mapping.connect(self.ask_for_mapping)
        workspace.needs_recording.connect(self._offer_search)

    @property
    def path(self) -> Path | None:
        return self._file.path

    def open_paths(self, paths: Sequence[Path]) -> None:
        self.open(Origin(paths=tuple(path.absolute() for path in paths)))

    def open(self, source: Origin, settings: Mapping[str, Any] | None = None) -> None:
        if source.paths[0].suffix.lower() == SUFFIX:
            self.open_project(source.paths[0])
        elif len(source.paths) == 1 and (folder := batch_folder(source.paths[0])):
            self._workspace.review(folder)
            remember_recent(source)
        else:
            self._workspace.open(source, settings)

    def ask_to_open(self) -> None:
        title, folder = "Open recordings, a result or a project", self._last_folder
        if names := QFileDialog.getOpenFileNames(self._window, title, folder)[0]:
            self.open_paths([Path(name) for name in names])

    def ask_to_open_folder(self) -> None:
        title = "Open a folder of recordings, or a batch's results"
        if name := QFileDialog.getExistingDirectory(self._window, title, self._last_folder):
            self.open_paths([Path(name)])

    def ask_for_mapping(self, source: Origin) -> None:
        from halocline_app.importing.dialog import ImportDialog

        options = ImportOptions.from_values(source.options)
        dialog = ImportDialog(source.paths, source.kind, options, source.overrides, self._window)

        def reopen() -> None:
            kind, options, overrides = dialog.choice()
            self.open(replace(source, kind=kind, options=options.values(), overrides=overrides))

        dialog.accepted.connect(reopen)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def new_project(self) -> None:
        if self.may_discard():
            self._adopt(Project(current_tab=self._workspace.current), ProjectFile())

    def open_project(self, path: Path) -> None:
        # The question comes first, because answering Save may write this very file.
        if self.may_discard() and (file := self._read(path)) is not None:
            self._adopt(file.saved, file)
            remember_recent(Origin(paths=(path,)))

    def save(self) -> bool:
        return self.save_as(self.path)

    def save_as(self, path: Path | None = None) -> bool:
        stem = self.path.stem if self.path else "Untitled"
        if (path := path or ask_save_path(self._window, "Save project", _PROJECTS, stem)) is None:
            return False
        path, project = path.absolute(), self._workspace.snapshot()
        try:
            refuse_overwriting(path, self._workspace.input_paths())
            refuse_recording(path)
            if path.suffix.lower() != SUFFIX:
                raise InputError(f"A project's name ends in {SUFFIX}.")
            file = self._file.save(project, path, self._may_prevail)
        except (InputError, OSError) as error:
            self._banner.set_error(self, Failure(f"Not saved. {explain(error).message}"))
            return False
        if file is None:
            return False
        self._banner.set_error(self, None)
        if file.merged:
            self._workspace.take_merged(file.saved)
            file = replace(file, saved=replace(file.saved, tabs=self._workspace.snapshot().tabs))
        joined = "Another window had saved this project too. Its work is now joined with yours."
        self._banner.set_notice(_MERGE, joined * file.merged)
        self._file = file
        self._workspace.keep_results(path)
        remember_recent(Origin(paths=(path,)))
        self._protect()
        return True

    def export_work(self) -> None:
        stem, tables = self.path.stem if self.path else "Untitled", "Table (*.csv);;JSON (*.json)"
        if (path := ask_save_path(self._window, "Export all work", tables, stem)) is None:
            return
        try:
            refuse_overwriting(path, self._workspace.input_paths())
            _, omissions = write_work(self._workspace.snapshot(), path)
        except (InputError, OSError) as error:
            self._banner.set_error(self, explain(error))
        else:
            self._banner.set_error(self, None)
            self._banner.set_notice(_CHECKS, "\n".join(omissions))

    def ask_to_relink(self, old: Path | None = None) -> None:
        """By default it asks for the first missing recording."""
        if (old := old or next(iter(self._workspace.missing), None)) is None:
            return
        works = self._workspace.stores.shelf.works.values()
        absent = [file for work in works for file in lost(work) if file.path == old]
        is_file = bool(old.suffix) or any(file.identity for file in absent)
        if (new := ask_where(self._window, old.name, folder=not is_file)) is None:
            return
        same = [KnownFile(new, file.identity).is_at(new) for file in absent if file.identity]
        differs = new.is_file() and bool(same) and not any(same)
        question = f"{new.name} is not the file that the work was done on. Put the work on it?"
        if not differs or confirm(self._window, question):
            self._workspace.relink(old, new, despite_identity=differs)
            self._report_missing()

    def offer_recovery(self) -> None:
        if (abandoned := abandoned_work()) is None:
            return
        question = "Halocline closed with unsaved work. Bring it back?"
        buttons = Button.Yes | Button.Discard | Button.Cancel
        answer = ask(self._window, question, buttons, "Ask next time")
        if answer == Button.Discard:
            abandoned.discard()
        elif answer == Button.Yes and (copy := self._read(abandoned.path)) is not None:
            self._recovery.discard()
            self._recovery = abandoned
            self._adopt(copy.saved, ProjectFile.behind(copy.saved))
        else:
            abandoned.release()

    def may_discard(self) -> bool:
        """Whether what is open may go, after asking if that would lose anything."""
        exporting = any(slot.tab.exporting for slot in self._workspace.slots.values())
        if exporting and not confirm(self._window, "An export is still being written. Abandon it?"):
            return False
        self._protect()
        if not self.unsaved:
            if self.path is not None:  # a search may have finished since the last save
                self._workspace.keep_results(self.path)
            return True
        buttons = Button.Save | Button.Discard | Button.Cancel
        answer = ask(self._window, "Save your work before closing it?", buttons)
        return self.save() if answer == Button.Save else answer == Button.Discard

    def close(self) -> None:
        self._soon.stop()
        self._recovery.discard()

    @property
    def _last_folder(self) -> str:
        return str(preferences().value("open_folder", ""))

    def _may_prevail(self, conflicts: list[str]) -> bool:
        return confirm(
            self._window,
            f"Another window has saved this project with other values for {', '.join(conflicts)}. "
            "Save yours in their place? The marks of both windows are kept.",
        )

    def _read(self, path: Path) -> ProjectFile | None:
        try:
            file = ProjectFile.read(path.absolute())
        except (InputError, OSError) as error:
            self._banner.set_error(self, explain(error))
            return None
        self._banner.set_error(self, None)
        return file

    def _adopt(self, project: Project, file: ProjectFile) -> None:
        self._file = file
        self._banner.dismiss()
        self._workspace.load(project, file.path)
        self._banner.set_notice(_CHECKS, "\n".join(project.problems))
        self._report_missing()
        self._protect()

    def _opened(self, source: Origin) -> None:
        if self._workspace.batch not in source.paths[0].parents:
            remember_recent(source)
        self._banner.set_notice(_RESULT, "")
        self._report_missing()

    def _offer_search(self, result: Origin, why: str, folder: bool) -> None:
        def search() -> None:
            if (place := ask_where(self._window, "its recording", folder=folder)) is not None:
                self._workspace.open(result, recording_at=place)

        self._banner.set_notice(_RESULT, why, ("Find it…", search))

    def _report_missing(self) -> None:
        missing = self._workspace.missing
        names = ", ".join(path.name for path in missing[:3]) + " and more" * (len(missing) > 3)
        notice = f"Not found: {names}. Your work is kept: see File > Work in this project."
        relink = ("Relink…", partial(self.ask_to_relink, None))
        self._banner.set_notice(_MISSING, notice if missing else "", relink)

    def _edited(self) -> None:
        if not self._soon.isActive():  # not restarted: a run of edits must not put off the copy
            self._soon.start()

    def _protect(self) -> None:
        project = self._workspace.snapshot()
        self.unsaved = self._file.differs(project)
        if self.unsaved:
            self._recovery.write(self._file.as_copy(project), self._protected.emit)
        else:
            self._recovery.discard()
        self.changed.emit()

    def _report_protection(self, cause: str) -> None:
        problem = f"Unsaved work cannot be protected against a crash. {cause}"
        self._banner.set_notice(RecoveryFile, problem if cause else "")
