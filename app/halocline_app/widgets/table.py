"""The one list of the window: sortable, filterable, with rows that open. Cells are plain text."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent, QPixmap
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QTableView, QVBoxLayout, QWidget

from halocline.io.writing.output import as_text
from halocline_app.widgets.table_rows import Arrangement, Column
from halocline_app.widgets.text import plain_label, tooltip
from halocline_app.widgets.theme import icon

__all__ = ["Column", "Table", "TablePanel"]

_ARROW_PX = 12
_TYPING_PAUSE_MS = 150
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_ALIGNMENTS = {
    False: Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
    True: Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
}


class _Model(QAbstractTableModel):
    def __init__(self, arranged: Arrangement, colour: Callable[[Any], str | None]) -> None:
        super().__init__()
        self.arranged, self.columns, self.colour = arranged, arranged.columns, colour

    @property
    def rows(self) -> list[Any]:
        return self.arranged.shown

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.arranged.shown)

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
        if role == _Role.DecorationRole and index.column() == 0 and self.arranged.children:
            return self._arrow(index.row())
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

    def _arrow(self, place: int) -> Any:
        """Rows with no arrow get a blank, which is wider for a child and so indents it."""
        arranged = self.arranged
        if arranged.opens(place):
            is_open = arranged.key(arranged.shown[place]) in arranged.opened
            return icon("expanded" if is_open else "collapsed")
        blank = QPixmap(_ARROW_PX * (2 if place in arranged.child_places else 1), _ARROW_PX)
        blank.fill(Qt.GlobalColor.transparent)
        return blank


class Table(QTableView):
    """`key` tells which rows are the same after an update, so that they stay selected and open.

    `children` gives the rows that a row opens into, which share its columns. They are drawn as
    rows of a flat table, because a tree view asks Python about every row at each change.
    """

    chosen = Signal(object)  # the row that the user moved to, by mouse or keyboard
    rearranged = Signal()

    def __init__(
        self,
        columns: Sequence[Column],
        *,
        key: Callable[[Any], Any] = id,
        colour: Callable[[Any], str | None] = lambda row: None,
        children: Callable[[Any], Sequence[Any]] | None = None,
    ) -> None:
        super().__init__()
        self._arranged = Arrangement(columns, key, children)
        self._model = _Model(self._arranged, colour)
        self._updating = False
        self.setModel(self._model)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setIconSize(QSize(_ARROW_PX, _ARROW_PX))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(20)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sectionClicked.connect(lambda: header.setSortIndicatorShown(True))
        header.sortIndicatorChanged.connect(self._sort)
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.resizeColumnsToContents()

    @property
    def rows(self) -> list[Any]:
        """In the order shown, with the children of open rows and without what is filtered out."""
        return self._arranged.shown

    @property
    def counts(self) -> tuple[int, int]:
        """How many rows pass the filter, and how many there are. Children are not counted."""
        return len(self.rows) - len(self._arranged.child_places), len(self._arranged.given)

    def place_of(self, row: Any) -> int | None:
        """Where in `rows` the row with the same key is."""
        return self._arranged.place(row)

    def show_rows(self, rows: Sequence[Any]) -> None:
        was_empty, self._arranged.given = not self._arranged.given, list(rows)
        self._rearrange()
        if was_empty and self.rows:
            self.resizeColumnsToContents()

    def update_rows(self, rows: Iterable[Any]) -> None:
        """Exchange rows for those with the same keys. They stay in place, so this is quick."""
        if self._arranged.exchange(rows):
            self.viewport().update()

    def set_filter(self, text: str) -> None:
        """Keep the rows that hold every word, and meet comparisons such as `snr>6`."""
        self._arranged.filter = text
        self._rearrange()

    def set_open(self, row: Any, is_open: bool = True) -> None:
        key, opened = self._arranged.key(row), self._arranged.opened
        if is_open != (key in opened):
            opened ^= {key}
            self._rearrange()

    def reveal(self, row: Any) -> None:
        """Select a row and scroll to it, after opening its parent. `chosen` is not emitted."""
        if self.place_of(row) is None and (parent := self._arranged.parent(row)) is not None:
            self.set_open(parent)
        self.select_rows([row])
        if self.place_of(row) is not None:
            self.scrollTo(self.currentIndex())

    def selected_rows(self) -> list[Any]:
        selection = self.selectionModel().selection()
        blocks = map(selection.at, range(selection.count()))
        runs = (range(block.top(), block.bottom() + 1) for block in blocks)
        return [self.rows[place] for place in sorted(set().union(*runs))]

    def select_rows(self, rows: Sequence[Any]) -> None:
        """Select without emitting `chosen`."""
        model, selection, runs = self._model, self.selectionModel(), QItemSelection()
        places = sorted({place for row in rows if (place := self.place_of(row)) is not None})
        for _, run in groupby(enumerate(places), lambda counted: counted[1] - counted[0]):
            joined = [place for _, place in run]
            runs.select(model.index(joined[0], 0), model.index(joined[-1], model.columnCount() - 1))
        self._updating = True
        if not runs.isEmpty():
            selection.setCurrentIndex(runs.last().topLeft(), selection.SelectionFlag.NoUpdate)
        selection.select(runs, selection.SelectionFlag.ClearAndSelect)
        self._updating = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        place = self.rowAt(point.y())
        on_arrow = point.x() - self.columnViewportPosition(0) < 2 * _ARROW_PX
        if place >= 0 and on_arrow and self._arranged.opens(place):
            row = self.rows[place]
            self.set_open(row, self._arranged.key(row) not in self._arranged.opened)
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        place, sideways = self.currentIndex().row(), (Qt.Key.Key_Left, Qt.Key.Key_Right)
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif event.key() in sideways and place >= 0 and self._arranged.opens(place):
            self.set_open(self.rows[place], event.key() == Qt.Key.Key_Right)
        else:
            super().keyPressEvent(event)

    def _sort(self, section: int, order: Qt.SortOrder) -> None:
        columns = self._arranged.columns
        self._arranged.sorted_by = columns[section] if 0 <= section < len(columns) else None
        self._arranged.falling = order == Qt.SortOrder.DescendingOrder
        self._rearrange()

    def _rearrange(self) -> None:
        selected = self.selected_rows()
        self._model.beginResetModel()
        self._arranged.arrange()
        self._model.endResetModel()
        self.select_rows(selected)
        self.rearranged.emit()

    def _copy(self) -> None:
        columns, text = self._model.columns, io.StringIO()
        writer = csv.writer(text, "excel-tab")
        writer.writerow(as_text(column.title) for column in columns)
        for row in self.selected_rows():
            writer.writerow(
                as_text(c.shown(row)) if isinstance(c.value(row), str) else c.shown(row)
                for c in columns
            )
        QGuiApplication.clipboard().setText(text.getvalue())

    def _moved(self, current: QModelIndex) -> None:
        if current.isValid() and not self._updating:
            self.chosen.emit(self.rows[current.row()])


class TablePanel(QWidget):
    """A table under its filter and its count. Put it in a splitter, so that it can be resized."""

    def __init__(self, table: Table, *beside: QWidget) -> None:
        super().__init__()
        self.table = table
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter.setToolTip(tooltip("Words that a row must hold, or a test such as score>5."))
        self.filter.setMaximumWidth(220)
        self._count = plain_label(role="muted")
        self.bar = QHBoxLayout()  # the owner may add its own buttons
        self.bar.addWidget(self.filter, 3)
        self.bar.addWidget(self._count, 1)
        for widget in beside:
            self.bar.addWidget(widget)
        layout = self.column = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(self.bar)
        layout.addWidget(table, 1)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._apply_filter)
        self.filter.textChanged.connect(self._typed)
        table.rearranged.connect(self._render)
        self._render()

    def _typed(self) -> None:
        self._pause.start()

    def _apply_filter(self) -> None:
        self.table.set_filter(self.filter.text())

    def _render(self) -> None:
        passed, given = self.table.counts
        self._count.setText(f"{passed:,} of {given:,}" if passed < given else "")
