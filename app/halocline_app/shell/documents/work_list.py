"""The project's work on every recording, with the marks whose file is missing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PySide6.QtWidgets import QDialog, QPushButton, QVBoxLayout, QWidget

from halocline_app.project import Work
from halocline_app.project.listing import file_state, mark_rows
from halocline_app.project.shelf import lost
from halocline_app.shell.documents.actions import Documents
from halocline_app.shell.documents.questions import confirm
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.table import Column, Table, TablePanel
from halocline_app.widgets.theme import appearance

_MOST_DETAILS = 6


@dataclass(frozen=True)
class _Line:
    work: Work
    id: str
    name: str
    state: str  # of its file, if that is not as it was
    details: str
    lost_path: Path | None

    @cached_property
    def marks(self) -> "list[_Line]":
        work, lines = self.work, []
        if self.id != work.id:
            return []
        for mark, row in zip(work.marks, mark_rows(work), strict=True):
            state = file_state(mark.file) if mark.file else self.state
            told = (
                f"{name} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
                for name, value in row.items()
                if value not in (None, "") and name != "kind"
            )
            details = ", ".join([*told][:_MOST_DETAILS])
            path = mark.file.path if mark.file else self.lost_path
            name = f"{row.get('kind', 'mark')}" + (
                f" in {mark.file.path.name}" if mark.file else ""
            )
            lines.append(_Line(work, mark.id, name, state, details, path if state else None))
        return lines


class WorkList(QDialog):
    def __init__(self, workspace: Workspace, documents: Documents, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Work in this project")
        self.resize(900, 440)
        self._workspace, self._documents = workspace, documents
        columns = [
            Column("Recording", lambda line: line.name),
            Column("File", lambda line: line.state or "found"),
            Column("Work", lambda line: line.details),
        ]
        self.table = Table(
            columns,
            key=lambda line: line.id,
            colour=lambda line: appearance().theme.warning if line.state else None,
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
            self.table.show_rows([_line(w) for w in self._workspace.stores.shelf.works.values()])
            self.table.setColumnWidth(0, 280)
            self._render_buttons()

    def _render_buttons(self) -> None:
        chosen = self.table.selected_rows()
        self._open.setEnabled(len(chosen) == 1 and not chosen[0].work.source.missing)
        self._relink.setEnabled(len(chosen) == 1 and chosen[0].lost_path is not None)
        self._delete.setEnabled(bool(chosen))


def _line(work: Work) -> _Line:
    absent, count = lost(work), len(work.marks)
    state = ", ".join(sorted({file_state(file) for file in absent}))
    if 0 < sum(absent.values()) < count:
        state += f" for {sum(absent.values()):,} of its marks"
    held = [
        f"{count:,} mark{'s' * (count != 1)}" if count else "",
        "marks from an earlier release" if work.format_1 else "",
        "calibration or corrections" if work.settings else "",
        work.verdict,
    ]
    paths = [*work.source.missing, *(file.path for file in absent), None]
    return _Line(work, work.id, work.source.name, state, ", ".join(filter(None, held)), paths[0])
