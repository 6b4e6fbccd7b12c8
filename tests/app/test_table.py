from collections import namedtuple

import pytest
from PySide6.QtCore import QPoint, Qt

from halocline_app.widgets.table import Column, Table, TablePanel

Row = namedtuple("Row", "name score parts", defaults=[()])
TUG = Row("tug", 9.0, (Row("shaft", 3.0), Row("blade", 7.0)))
ROWS = [Row("ferry", 4.0), TUG, Row("buoy", None)]


@pytest.fixture
def table(qtbot, styled):
    columns = [Column("Name", lambda row: row.name), Column("Score", lambda row: row.score, ".1f")]
    made = Table(columns, key=lambda row: row.name, children=lambda row: row.parts)
    made.panel = TablePanel(made)
    qtbot.addWidget(made.panel)
    made.panel.show()
    made.show_rows(ROWS)
    return made


def names(table):
    return [row.name for row in table.rows]


def test_children_sort_beneath_their_parent_and_blanks_go_last(table, qtbot):
    arrow = QPoint(8, table.rowViewportPosition(1) + 5)
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=arrow)
    assert names(table) == ["ferry", "tug", "shaft", "blade", "buoy"]
    table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert names(table) == ["tug", "blade", "shaft", "ferry", "buoy"]


def test_revealing_a_child_opens_its_parent(table):
    table.reveal(TUG.parts[1])
    assert table.selected_rows() == [TUG.parts[1]]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [("FER", ["ferry"]), ("blade", ["tug"]), ("score > 5", ["tug"]), ("sc<5 y", ["ferry"])],
)
def test_the_filter_takes_words_and_comparisons(table, qtbot, typed, kept):
    table.panel.filter.setText(typed)
    qtbot.waitUntil(lambda: names(table) == kept)


def test_changing_one_row_reads_no_other(qtbot):
    read = []
    table = Table([Column("Name", str)], key=lambda row: read.append(row) or row[0])
    qtbot.addWidget(table)
    table.show_rows([(number, "old") for number in range(20_000)])
    read.clear()
    table.update_rows([(12_345, "new")])
    table.select_rows([(12_345, "")])
    assert table.selected_rows() == [(12_345, "new")]
    assert len(read) < 5
