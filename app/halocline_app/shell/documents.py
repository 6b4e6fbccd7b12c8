"""Opening, saving and recovering, with the questions that they put to the user."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from halocline.errors import InputError
from halocline.io import ImportOptions
from halocline.io.origin import Origin
from halocline.io.writing.output import plain, refuse_overwriting
from halocline_app.failures import explain
from halocline_app.project import SUFFIX, Project, load_project, save_project
from halocline_app.shell.preferences import preferences, remember_recent
from halocline_app.shell.recovery import RecoveryFile, abandoned_work
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.saving import ask_save_path

_PROJECTS = f"Halocline projects (*{SUFFIX})"
_RECOVERY_DELAY_MS = 250
_Button = QMessageBox.StandardButton


class Documents(QObject):
    changed = Signal()  # the project's path, or whether there is anything to save

    def __init__(self, window: QWidget, workspace: Workspace, banner: Banner) -> None:
        super().__init__(window)
        self.path: Path | None = None
        self.unsaved = False
        self._window, self._workspace, self._banner = window, workspace, banner
        self._saved = Project()
        self._recovery = RecoveryFile()
        self._soon = QTimer(self, singleShot=True, interval=_RECOVERY_DELAY_MS)
        self._soon.timeout.connect(self._protect)
        workspace.edited.connect(self._edited)
        workspace.opened.connect(remember_recent)
        workspace.needs_mapping.connect(self.ask_for_mapping)

    def open_paths(self, paths: Sequence[Path]) -> None:
        self.open(Origin(paths=tuple(path.absolute() for path in paths)))

    def open(self, source: Origin, settings: Mapping[str, Any] | None = None) -> None:
        if source.paths[0].suffix.lower() == SUFFIX:
            self.open_project(source.paths[0])
        else:
            self._workspace.open(source, settings)

    def ask_to_open(self) -> None:
        folder = str(preferences().value("open_folder", ""))
        names = QFileDialog.getOpenFileNames(self._window, "Open recordings or a project", folder)[
            0
        ]
        if names:
            self.open_paths([Path(name) for name in names])

    def ask_to_open_folder(self) -> None:
        folder = str(preferences().value("open_folder", ""))
        if name := QFileDialog.getExistingDirectory(self._window, "Open a folder", folder):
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
            self._adopt(Project(current_tab=self._workspace.current), None)

    def open_project(self, path: Path) -> None:
        # The question comes first, because answering Save may write this very file.
        if self.may_discard() and (project := self._read(path)) is not None:
            self._adopt(project, path)
            remember_recent(Origin(paths=(path,)))

    def save(self) -> bool:
        return self.save_as(self.path)

    def save_as(self, path: Path | None = None) -> bool:
        stem = self.path.stem if self.path else "Untitled"
        if (path := path or ask_save_path(self._window, "Save project", _PROJECTS, stem)) is None:
            return False
        project = self._workspace.snapshot()
        try:
            refuse_overwriting(path, [p for tab in project.tabs.values() for p in tab.source.paths])
            save_project(project, path)
        except (OSError, ValueError) as error:
            self._banner.set_error(
                self, explain(InputError(f"Not saved. {explain(error).message}"))
            )
            return False
        self._banner.set_error(self, None)
        self.path, self._saved = path, project
        remember_recent(Origin(paths=(path.absolute(),)))
        self._protect()
        return True

    def ask_to_relink(self) -> None:
        if missing := self._workspace.missing:
            title = f"Where is {missing[0].name} now?"
            if missing[0].suffix:
                name = QFileDialog.getOpenFileName(self._window, title)[0]
            else:
                name = QFileDialog.getExistingDirectory(self._window, title)
            if name and self._no_export_running():
                self._workspace.relink(missing[0], Path(name))
                self._report_missing()

    def offer_recovery(self) -> None:
        if (abandoned := abandoned_work()) is None:
            return
        question = "Halocline closed with unsaved work. Bring it back?"
        answer = self._ask(
            question, _Button.Yes | _Button.Discard | _Button.Cancel, "Ask next time"
        )
        if answer == _Button.Discard:
            abandoned.discard()
        elif answer == _Button.Yes and (project := self._read(abandoned.path)) is not None:
            self._recovery = abandoned
            self._adopt(project, None, saved=Project())
        else:
            abandoned.release()

    def may_discard(self) -> bool:
        """Whether what is open may go, after asking if that would lose anything."""
        if not self._no_export_running():
            return False
        self._protect()
        if not self.unsaved:
            return True
        buttons = _Button.Save | _Button.Discard | _Button.Cancel
        answer = self._ask("Save your work before closing it?", buttons)
        return self.save() if answer == _Button.Save else answer == _Button.Discard

    def close(self) -> None:
        self._soon.stop()
        self._recovery.discard()

    def _no_export_running(self) -> bool:
        if not any(slot.tab.exporting for slot in self._workspace.slots.values()):
            return True
        question = "An export is still being written. Abandon it?"
        return self._ask(question, _Button.Yes | _Button.No) == _Button.Yes

    def _ask(self, text: str, buttons: _Button, cancel_text: str = "") -> int:
        box = QMessageBox(QMessageBox.Icon.Question, "Halocline", text, buttons, self._window)
        if cancel_text:
            box.button(_Button.Cancel).setText(cancel_text)
        answer = box.exec()
        box.deleteLater()
        return answer

    def _read(self, path: Path) -> Project | None:
        try:
            project = load_project(path)
        except (OSError, ValueError) as error:
            self._banner.set_error(self, explain(error))
            return None
        self._banner.set_error(self, None)
        return project

    def _adopt(self, project: Project, path: Path | None, saved: Project | None = None) -> None:
        self.path, self._saved = path, saved or project
        self._workspace.load(project)
        self._report_missing()
        self._protect()

    def _report_missing(self) -> None:
        names = ", ".join(path.name for path in self._workspace.missing[:3])
        notice = f"Not found: {names}. Your work is kept: use File > Relink recording."
        self._banner.set_notice(self, notice if names else "")

    def _edited(self) -> None:
        if not self._soon.isActive():  # not restarted: a run of edits must not put off the copy
            self._soon.start()

    def _protect(self) -> None:
        project = self._workspace.snapshot()
        self.unsaved = self._differs(project)
        try:
            if self.unsaved:
                self._recovery.write(project)
            else:
                self._recovery.discard()
        except (OSError, ValueError) as error:
            problem = f"Unsaved work cannot be protected against a crash. {explain(error).message}"
            self._banner.set_notice(self._recovery, problem)
        self.changed.emit()

    def _differs(self, project: Project) -> bool:
        """Annotations always count; recordings and settings count once there is a project."""

        def essentials(version: Project) -> object:
            work = {item.source.identity: item.content for item in version.work}
            tabs = {
                name: (asdict(tab.source), tab.settings)
                for name, tab in version.tabs.items()
                if self.path and (name in self._saved.tabs or tab.source.paths)
            }
            return plain([work, tabs])

        return essentials(project) != essentials(self._saved)
