"""A sortable table of any objects. Its cells are always plain text."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QTableView

from halocline.io.writing.output import as_text
from halocline_app.widgets.text import tooltip

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_ALIGNMENTS = {
    False: Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
    True: Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
}


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Any], Any]  # a row's value, by which it sorts; None or NaN is left blank
    text: str | Callable[[Any], str] = ""  # a format such as ".2f", or a function of the value
    edit: Callable[[Any, str], None] | None = None  # takes the row and what the user typed

    @property
    def numeric(self) -> bool:
        return bool(self.text)

    def shown(self, row: Any) -> str:
        value = self.value(row)
        if _blank(value):
            return ""
        return format(value, self.text) if isinstance(self.text, str) else self.text(value)


class _Model(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column], colour: Callable[[Any], str | None]) -> None:
        super().__init__()
        self.columns, self.colour = columns, colour
        self.rows: list[Any] = []

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == _Role.TextAlignmentRole:
            return _ALIGNMENTS[self.columns[section].numeric]
        named = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return self.columns[section].title if named else None

    def data(self, index: _Index, role: int = 0) -> Any:
        row, column = self.rows[index.row()], self.columns[index.column()]
        if role in (_Role.DisplayRole, _Role.EditRole):
            return column.shown(row)
        if role == _Role.ToolTipRole:
            return tooltip(column.shown(row))
        if role == _Role.ForegroundRole and (colour := self.colour(row)):
            return QColor(colour)
        return _ALIGNMENTS[column.numeric] if role == _Role.TextAlignmentRole else None

    def flags(self, index: _Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if self.columns[index.column()].edit else flags

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        row, column = self.rows[index.row()], self.columns[index.column()]
        if column.edit is not None and value != column.shown(row):
            column.edit(row, value)
        return True


class Table(QTableView):
    """`key` tells which rows are the same after an update, so that they stay selected."""

    chosen = Signal(object)  # the row that the user moved to, by mouse or keyboard

    def __init__(
        self,
        columns: Sequence[Column],
        *,
        key: Callable[[Any], Any] = id,
        colour: Callable[[Any], str | None] = lambda row: None,
    ) -> None:
        super().__init__()
        self._model, self._key = _Model(columns, colour), key
        self._updating = False
        self.setModel(self._model)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(20)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sectionClicked.connect(lambda: header.setSortIndicatorShown(True))
        header.sortIndicatorChanged.connect(lambda: self.show_rows(self.rows))
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.resizeColumnsToContents()

    @property
    def rows(self) -> list[Any]:
        """In the order shown."""
        return self._model.rows

    def show_rows(self, rows: Sequence[Any]) -> None:
        selected, was_empty = self.selected_rows(), not self.rows
        header, ordered = self.horizontalHeader(), list(rows)
        if 0 <= header.sortIndicatorSection() < len(self._model.columns):
            value = self._model.columns[header.sortIndicatorSection()].value
            falling = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
            filled = sorted(
                (row for row in rows if not _blank(value(row))), key=value, reverse=falling
            )
            ordered = filled + [row for row in rows if _blank(value(row))]
        self._model.beginResetModel()
        self._model.rows = ordered
        self._model.endResetModel()
        self.select_rows(selected)
        if was_empty and ordered:
            self.resizeColumnsToContents()

    def selected_rows(self) -> list[Any]:
        selection = self.selectionModel().selection()
        blocks = map(selection.at, range(selection.count()))
        runs = (range(block.top(), block.bottom() + 1) for block in blocks)
        return [self.rows[place] for place in sorted(set().union(*runs))]

    def select_rows(self, rows: Sequence[Any]) -> None:
        """Select without emitting `chosen`."""
        wanted, model, selection = set(map(self._key, rows)), self._model, self.selectionModel()
        runs, first = QItemSelection(), 0
        for chosen, run in groupby(self.rows if wanted else (), lambda r: self._key(r) in wanted):
            stop = first + len(list(run))
            if chosen:
                runs.select(model.index(first, 0), model.index(stop - 1, model.columnCount() - 1))
            first = stop
        self._updating = True
        if not runs.isEmpty():
            selection.setCurrentIndex(runs.last().topLeft(), selection.SelectionFlag.NoUpdate)
        selection.select(runs, selection.SelectionFlag.ClearAndSelect)
        self._updating = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        columns, text = self._model.columns, io.StringIO()
        writer = csv.writer(text, "excel-tab")
        writer.writerow(column.title for column in columns)
        for row in self.selected_rows():
            writer.writerow(
                as_text(c.shown(row)) if isinstance(c.value(row), str) else c.shown(row)
                for c in columns
            )
        QGuiApplication.clipboard().setText(text.getvalue())

    def _moved(self, current: QModelIndex) -> None:
        if current.isValid() and not self._updating:
            self.chosen.emit(self.rows[current.row()])


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
