"""The project's work on every recording, with the marks whose file is missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from PySide6.QtWidgets import QDialog, QPushButton, QVBoxLayout, QWidget

from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline_app.cli.console import listed
from halocline_app.project import Work
from halocline_app.project.listing import file_state, mark_rows
from halocline_app.project.marks import Mark
from halocline_app.project.shelf import lost
from halocline_app.shell.documents.actions import Documents
from halocline_app.shell.documents.questions import confirm
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.table import Column, Table, TablePanel
from halocline_app.widgets.theme import appearance


@dataclass(frozen=True)
class _Line:
    """The work on a recording, or one of its marks. Only what comes into view is worked out."""

    work: Work
    mark: Mark | None = None

    @property
    def id(self) -> str:
        return (self.mark or self.work).id

    @cached_property
    def marks(self) -> "list[_Line]":
        return [] if self.mark else [_Line(self.work, mark) for mark in self.work.marks]

    @cached_property
    def absent(self) -> dict[KnownFile, int]:
        return lost(replace(self.work, marks=(self.mark,)) if self.mark else self.work)

    @property
    def lost_path(self) -> Path | None:
        paths = [*self.work.source.missing, *(file.path for file in self.absent)]
        return paths[0] if self.absent else None

    @property
    def name(self) -> str:
        return self.mark.file.path.name if self.mark and self.mark.file else self.work.source.name

    @cached_property
    def state(self) -> str:
        state = ", ".join(sorted({file_state(file) for file in self.absent})) or "found"
        is_part = not self.mark and 0 < sum(self.absent.values()) < len(self.work.marks)
        return f"{state} for {sum(self.absent.values()):,} of its marks" if is_part else state

    @cached_property
    def details(self) -> str:
        work, count = self.work, len(self.work.marks)
        if self.mark is not None:
            try:
                return listed(mark_rows(replace(work, marks=(self.mark,)))[0])
            except InputError as error:
                return str(error)
        held = [
            f"{count:,} mark{'s' * (count != 1)}" if count else "",
            "marks from an earlier release" if work.format_1 else "",
            "calibration or corrections" if work.settings else "",
            work.verdict,
        ]
        return ", ".join(filter(None, held))


class WorkList(QDialog):
    def __init__(self, workspace: Workspace, documents: Documents, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Work in this project")
        self.resize(900, 440)
        self._workspace, self._documents = workspace, documents
        columns = [
            Column("Recording", lambda line: line.name),
            Column("File", lambda line: line.state),
            Column("Work", lambda line: line.details),
        ]
        self.table = Table(
            columns,
            key=lambda line: line.id,
            colour=lambda line: appearance().theme.warning if line.absent else None,
            children=lambda line: line.marks,
        )
        self._open = self._button("Open", self.open_chosen)
        self._relink = self._button("Relink…", self.relink_chosen)
        self._delete = self._button("Delete…", self.delete_chosen)
        QVBoxLayout(self).addWidget(TablePanel(self.table, self._open, self._relink, self._delete))
        self.table.selectionModel().selectionChanged.connect(self._render_buttons)
        self.table.doubleClicked.connect(self.open_chosen)
        documents.changed.connect(self._render)

    def present(self) -> None:
        self.show()
        self.raise_()
        self._render()
        self.table.setColumnWidth(0, 260)

    def open_chosen(self) -> None:
        for work in [line.work for line in self.table.selected_rows()][:1]:
            if work.source.paths:
                self._workspace.open(work.source)
            else:
                self._workspace.open_scene(work.tab, work.source)

    def relink_chosen(self) -> None:
        for line in self.table.selected_rows()[:1]:
            self._documents.ask_to_relink(line.lost_path)

    def delete_chosen(self) -> None:
        ids = {line.id for line in self.table.selected_rows()}
        if ids and confirm(self, "Delete the chosen work from the project? It cannot be undone."):
            self._workspace.change_shelf(lambda shelf: shelf.delete(ids))

    def _button(self, text: str, act: Callable[[], None]) -> QPushButton:
        button = QPushButton(text, autoDefault=False)
        button.clicked.connect(act)
        return button

    def _render(self) -> None:
        if self.isVisible():
            self.table.show_rows([_Line(w) for w in self._workspace.stores.shelf.works.values()])
            self._render_buttons()

    def _render_buttons(self) -> None:
        chosen = self.table.selected_rows()
        self._open.setEnabled(len(chosen) == 1 and not chosen[0].work.source.missing)
        self._relink.setEnabled(len(chosen) == 1 and chosen[0].lost_path is not None)
        self._delete.setEnabled(bool(chosen))
