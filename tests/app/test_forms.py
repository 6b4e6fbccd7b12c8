from dataclasses import dataclass

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence, QTextDocument
from PySide6.QtWidgets import QComboBox, QLineEdit, QToolButton, QVBoxLayout, QWidget

from halocline.errors import InputError
from halocline.methods import Method
from halocline.settings import Settings, setting
from halocline_app.shell.value import Value
from halocline_app.widgets.forms.form import SettingsForm
from halocline_app.widgets.table import Column, Table


@dataclass(frozen=True, kw_only=True)
class Example(Settings):
    rate_hz: float | None = setting(100.0, help="", low=1, high=1000)
    band_hz: tuple[float, float] = setting((0.0, 10.0), help="")
    channels: tuple[int, ...] = setting((), help="")

    def __post_init__(self):
        super().__post_init__()
        if self.band_hz[0] >= self.band_hz[1]:
            raise InputError("The band must rise.")


@pytest.fixture
def form(qtbot, styled):
    qtbot.addWidget(made := SettingsForm(Value(Example())))
    made.show()
    return made


@pytest.fixture
def enter(qtbot):
    def type_into(box, text):
        box.selectAll()
        qtbot.keyClick(box, Qt.Key.Key_Delete)
        qtbot.keyClicks(box, text)
        qtbot.keyClick(box, Qt.Key.Key_Return)

    return type_into


def test_a_field_that_comes_into_view_late_is_current_and_in_its_place(qtbot, styled):
    @dataclass(frozen=True, kw_only=True)
    class Folded(Example):
        method: str = setting(
            "cbf",
            help="",
            choices={"cbf": "", "unet": Method(label="U-Net", help="")},
            advanced=True,
        )

    qtbot.addWidget(page := QWidget())
    column = QVBoxLayout(page)
    column.addWidget(form := SettingsForm(Value(Folded())))
    column.addWidget(after := QLineEdit())
    form.set_hidden(["rate_hz"])
    page.show()
    form.settings.set(Folded(method="unet", rate_hz=7))
    form.refuse("method", "cbf", "Not here.")
    assert form.findChild(QComboBox) is None
    form.set_hidden([])
    (more := form.findChild(QToolButton)).click()
    choice, rate = form.findChild(QComboBox), form.editors["rate_hz"].boxes[0]
    assert (choice.currentText(), rate.value) == ("U-Net", 7)
    assert not choice.model().item(0).isEnabled()
    rate.setFocus()
    visited = [page.focusNextChild() and page.focusWidget() for _ in range(6)]
    assert visited == [
        *form.editors["band_hz"].boxes,
        form.editors["channels"].box,
        choice,
        more,
        after,
    ]


@pytest.mark.parametrize(
    ("text", "value"), [("2.5", 2.5), ("2,5 Hz", 2.5), ("1e2", 100), ("", None)]
)
def test_a_typed_number_applies_at_once(form, enter, text, value):
    enter(form.editors["rate_hz"].boxes[0], text)
    assert form.settings.value.rate_hz == value


@pytest.mark.parametrize(
    ("text", "words"), [("5000", "at most 1000 Hz"), ("1,500", "plain number")]
)
def test_a_bad_number_is_refused_in_place_and_not_clamped(form, enter, text, words):
    enter(form.editors["rate_hz"].boxes[0], text)
    assert words in form.error.text() and form.error.isVisible()
    assert form.settings.value.rate_hz == 100


def test_a_band_can_be_moved_one_end_at_a_time(form, enter):
    low, high = form.editors["band_hz"].boxes
    enter(low, "50")
    assert form.error.text() == "The band must rise."
    enter(high, "60")
    assert form.settings.value.band_hz == (50, 60) and not form.error.isVisible()


def test_a_list_takes_ranges_in_either_direction(form, enter):
    enter(form.editors["channels"].box, "3, 7-5 10")
    assert form.settings.value.channels == (3, 7, 6, 5, 10)


def test_the_arrows_undo_each_other_across_a_power_of_ten(form):
    box = form.editors["rate_hz"].boxes[0]
    box.stepBy(-1)
    assert form.settings.value.rate_hz == 99
    box.stepBy(1)
    assert form.settings.value.rate_hz == 100


@pytest.fixture
def table(qtbot, styled):
    columns = [Column("Label", lambda row: row[0]), Column("Level", lambda row: row[1], ".1f")]
    qtbot.addWidget(made := Table(columns, key=lambda row: row[0]))
    made.show_rows([("<b>x", 10.0), ("=1+1", None), ("c", -9.0)])
    return made


def test_a_table_sorts_by_value_and_keeps_its_selection(table):
    table.select_rows([("c", 0)])
    table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.AscendingOrder)
    assert [row[1] for row in table.rows] == [-9, 10, None]
    assert table.selected_rows() == [("c", -9)]


def test_users_text_stays_text_in_tooltips_and_on_the_clipboard(table, qtbot):
    shown = QTextDocument()
    shown.setHtml(table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole))
    assert shown.toPlainText() == "<b>x"
    table.selectAll()
    qtbot.keySequence(table, QKeySequence(QKeySequence.StandardKey.Copy))
    assert QGuiApplication.clipboard().text().splitlines()[2:] == ["'=1+1\t", "c\t-9.0"]


def test_an_automatic_setting_shows_what_it_came_to(qtbot):
    qtbot.addWidget(form := SettingsForm(Value(Example(rate_hz=None))))
    form.show_chosen("rate_hz", 0.24414)  # before the field is built
    field = form.editors["rate_hz"].boxes[0].lineEdit()
    assert field.placeholderText() == "auto (0.244 Hz)"
    form.show_chosen("rate_hz", None)
    assert field.placeholderText() == "auto"
