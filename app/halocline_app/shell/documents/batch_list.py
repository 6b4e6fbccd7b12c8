"""A batch's results, as a list to step through and judge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QToolButton, QWidget

from halocline.io.origin import Origin
from halocline_app.cli.batch.records import Record, read_records
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.table import Column, Table, TablePanel
from halocline_app.widgets.theme import appearance, icon

_LEAST_WIDTH_PX = 240


@dataclass(frozen=True)
class _Entry:
    record: Record
    verdict: str = ""
    marks: int | None = None


class BatchList(QDockWidget):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__("Batch", window)
        self.setObjectName("batch")
        self.setFeatures(self.DockWidgetFeature.DockWidgetClosable)
        self.setMinimumWidth(_LEAST_WIDTH_PX)
        self._workspace = workspace
        self._lines: list[_Entry] = []
        self._shown_source: Origin | None = None  # of the line whose recording is in the tab
        self.table = Table([])
        self._steps = [
            self._action("Previous recording", "Ctrl+Up", partial(self.step, -1), "previous"),
            self._action("Next recording", "Ctrl+Down", partial(self.step, 1), "next"),
        ]
        self._verdicts = [
            self._action("Keep", "Ctrl+K", partial(self.judge, "kept")),
            self._action("Pass over", "Ctrl+D", partial(self.judge, "passed over")),
        ]
        workspace.batch_changed.connect(self._load)
        workspace.opened.connect(self._opened)
        workspace.shown.connect(self._render_actions)
        self.hide()

    def step(self, by: int) -> None:
        """Open the next result in the list as it is sorted and filtered."""
        rows, selected = self.table.rows, self.table.selected_rows()
        place = self.table.place_of(selected[0]) if selected else None
        ahead = rows if place is None else rows[place::by][1:]
        if (line := next((line for line in ahead if not line.record.error), None)) is not None:
            self.table.reveal(line)
            self._open(line)

    def judge(self, verdict: str) -> None:
        """Giving the same verdict again takes it back."""
        if self._in_view:
            taken_back = self._workspace.slot.verdict == verdict
            self._workspace.judge("" if taken_back else verdict)
            self.show_work()
            if not taken_back:
                self.step(1)

    def show_work(self) -> None:
        if self._lines:
            works = self._workspace.stores.shelf.works.values()
            by_input = {str(work.source.paths[0]): work for work in works if work.source.paths}
            for place, line in enumerate(self._lines):
                work = by_input.get(line.record.input)
                marks = len(work.marks) or None if work else None
                self._lines[place] = _Entry(line.record, work.verdict if work else "", marks)
            self.table.update_rows(self._lines)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._workspace.review(None)

    @property
    def _in_view(self) -> bool:
        workspace = self._workspace
        return self._shown_source is not None and self._shown_source is workspace.source

    def _action(self, text: str, keys: str, act: Callable[[], None], picture: str = "") -> QAction:
        action = QAction(icon(picture), text, self) if picture else QAction(text, self)
        action.setShortcut(keys)
        action.setToolTip(f"{text} ({keys})" if picture else f"{text} this recording ({keys})")
        action.triggered.connect(lambda: act())
        self.addAction(action)
        return action

    def _load(self, open_first: bool) -> None:
        folder = self._workspace.batch
        records = sorted(read_records(folder)[0].values(), key=lambda r: r.input) if folder else []
        self._lines, self._shown_source = [_Entry(record) for record in records], None
        self.setVisible(folder is not None)
        if folder is None:
            return
        self.setWindowTitle(f"Batch: {folder.name}".replace("&", "&&"))
        self.table = Table(_columns(records), key=lambda line: line.record.output, colour=_colour)
        panel, buttons = TablePanel(self.table), QHBoxLayout()
        for action in (*self._steps, *self._verdicts):
            buttons.addWidget(button := QToolButton())
            button.setDefaultAction(action)
        buttons.insertStretch(len(self._steps))
        panel.column.addLayout(buttons)
        if (old := self.widget()) is not None:
            old.deleteLater()
        self.setWidget(panel)
        self.table.show_rows(self._lines)
        self.table.setColumnWidth(1, self.fontMetrics().horizontalAdvance("passed over") + 16)
        self.table.chosen.connect(self._open)
        self.show_work()
        self._render_actions()
        if open_first:
            self.step(1)

    def _path(self, record: Record) -> Path:
        return (self._workspace.batch or Path()) / (record.whole or record.output)

    def _open(self, line: _Entry) -> None:
        """A recording that failed is opened itself, which shows why."""
        record = line.record
        path = Path(record.input) if record.error else self._path(record)
        self._workspace.open(Origin(paths=(path,)))

    def _opened(self, asked: Origin) -> None:
        source, self._shown_source = self._workspace.source, None
        for place, line in enumerate(self._lines):
            record = line.record
            if (
                source
                and source.paths
                and asked.paths[0] in (self._path(record), Path(record.input))
            ):
                moved = replace(record, input=str(source.paths[0]))
                self._lines[place], self._shown_source = replace(line, record=moved), source
                self.table.reveal(line)
                break
        self._render_actions()

    def _render_actions(self) -> None:
        for action in self._verdicts:
            action.setEnabled(self._in_view)


def _columns(records: list[Record]) -> list[Column]:
    def summary(name: str) -> Column:
        values = [r.summary[name] for r in records if r.summary.get(name) is not None]
        numeric = all(type(value) in (int, float) for value in values)

        def value(line: _Entry) -> Any:
            told = line.record.summary.get(name)
            if numeric or told is None:
                return told
            return ("no", "yes")[told] if isinstance(told, bool) else str(told)

        return Column(name.replace("_", " ").capitalize(), value, ".6g" if numeric else "")

    return [
        Column("Recording", lambda line: Path(line.record.input).name),
        Column("Verdict", lambda line: "failed" if line.record.error else line.verdict),
        *map(summary, dict.fromkeys(name for record in records for name in record.summary)),
        Column("Marks", lambda line: line.marks, "d"),
        Column("Error", lambda line: line.record.error),
    ]


def _colour(line: _Entry) -> str | None:
    return appearance().theme.muted if line.record.error or line.verdict == "passed over" else None
