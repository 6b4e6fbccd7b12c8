"""The table of contacts, which open into their lines, and of everything that belongs to none."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractItemDelegate, QInputDialog, QWidget

from halocline.lofar import Contact
from halocline.lofar.annotations.annotation import Decision
from halocline_app.lofar.display.time_axis import clock_text
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.review.listing import Row
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.theme import appearance

_NAME_PX = 120


class _Figure(float):
    """Sorts and filters as its value, and shows with its uncertainty."""

    text: str


class TrackList(Table):
    choice_changed = Signal()

    def __init__(self, model: LofarModel) -> None:
        self._lofar = model
        self._shape: object = None
        self.columns = self._columns()
        super().__init__(
            self.columns,
            key=lambda row: row.item.id,
            colour=_colour,
            children=lambda row: row.lines,
        )
        for source in (model.listing.rows, model.look):
            source.listen(self._render)
        model.listing.edited.listen(self._repaint)
        self.selectionModel().selectionChanged.connect(self._choice_moved)
        self._render()

    @property
    def choice(self) -> list[Row]:
        return self.selected_rows()

    def choose(self, row: Row | None) -> None:
        """Select a row that was picked on the picture."""
        if row is None:
            self.select_rows([])
        else:
            self.reveal(row)
        self.choice_changed.emit()

    def decide(self, decision: Decision) -> None:
        """Judge the chosen rows. After a single one, move on to the next that it does not hold."""
        rows, following = self.choice, None
        if len(rows) == 1 and (place := self.place_of(rows[0])) is not None:
            later = self.rows[place + 1 : place + 2 + len(rows[0].lines)]
            following = next((row for row in later if row not in rows[0].lines), None)
        self._lofar.editor.decide(rows, decision)
        if following is not None:
            self.choose(following)
            self.chosen.emit(following)

    def ask_label(self) -> None:
        if choice := self.choice:
            label, given = QInputDialog.getText(self, "Name", "Name:", text=choice[0].item.label)
            if given:
                self._lofar.editor.label(self.choice, label.strip())

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        self._render()

    def _columns(self) -> list[Column]:
        def field(name: str) -> Callable[[Row], Any]:
            return lambda row: getattr(row.item, name, None)

        def figure(title: str, name: str) -> Column:
            return Column(title, lambda row: _figure(row, name), lambda value: value.text)

        def rename(row: Row, text: str) -> None:
            if (listed := self._lofar.listing.by_id.get(row.item.id)) is not None:
                self._lofar.editor.label([listed], text.strip())

        return [
            Column("Name", lambda row: row.name, edit=rename),
            Column("Decision", field("decision")),
            Column("Channel", field("channel"), "d"),
            Column("Start", field("start_s"), self._time_text),
            Column("End", field("end_s"), self._time_text),
            figure("Shaft (Hz)", "shaft_hz"),
            Column("Spacing (Hz)", _spacing, lambda value: value.text),
            Column("Blades", field("blades"), "d"),
            Column("Closest", self._closest, lambda value: value.text),
            figure("Range (m)", "closest_m"),
            figure("Speed (m/s)", "speed_mps"),
            Column("Line (Hz)", field("frequency_hz"), ".2f"),
            Column("SNR (dB)", field("snr_db"), "z.1f"),
            Column("Score", field("score"), "z.0f"),
            Column("Level", lambda row: row.level_db, self._level_text),
            Column("Lines", lambda row: len(row.lines) or None, "d"),
            Column("Drift (Hz/s)", field("drift_hz_per_s"), "+z.4f"),
            Column("Source", field("source")),
        ]

    def _closest(self, row: Row) -> _Figure | None:
        if (closest := _figure(row, "closest_s")) is not None:
            if self._lofar.clock_start is not None:
                closest.text = f"{self._time_text(closest)[:-2]} ±{closest.text.partition('±')[2]}"
            closest.text += " s"
        return closest

    def _time_text(self, time_s: float) -> str:
        recording, start = self._lofar.recording, self._lofar.clock_start
        if recording is None or start is None:
            return f"{time_s:.1f} s"
        origin_s = start.timestamp()
        midnight_s = (origin_s + time_s) // 86_400 * 86_400
        day = f"{clock_text(midnight_s, 0, 86_400)} " * (recording.duration_s > 86_400)
        return day + clock_text(origin_s, time_s, 0.1)

    def _level_text(self, level_db: float) -> str:
        return f"{level_db:.1f} {self._lofar.calibration.value.level_unit}"

    def _render(self) -> None:
        if self.state() == self.State.EditingState:  # new rows would throw away what is being typed
            return
        self.show_rows(self._lofar.listing.rows.value)
        self._fit_columns()
        self.choice_changed.emit()

    def _repaint(self) -> None:
        if any(row.lines for row in self._lofar.listing.edited.value):
            self._fit_columns()
        self.viewport().update()

    def _fit_columns(self) -> None:
        """Hide the figures that no contact has. Fitting is slow, so it waits for a real change."""
        model, listing = self._lofar, self._lofar.listing
        of_contacts = self.columns[5:11]
        unused = [c for c in of_contacts if all(c.value(row) is None for row in listing.contacts)]
        if model.listed_channel is not None:
            unused.append(self.columns[2])
        shape = (model.recording, model.clock_start, model.calibration.value, unused)
        if (shape, len(listing.by_id).bit_length()) != self._shape:
            self._shape = shape, len(listing.by_id).bit_length()
            for place, column in enumerate(self.columns):
                self.setColumnHidden(place, column in unused)
                self.resizeColumnToContents(place)
            self.setColumnWidth(0, _NAME_PX)
            self.setColumnWidth(1, self.fontMetrics().horizontalAdvance("accepted") + 16)

    def _choice_moved(self) -> None:
        if not self._updating:
            self.choice_changed.emit()


def _figure(row: Row, name: str) -> _Figure | None:
    if not isinstance(row.item, Contact) or (value := getattr(row.item, name)) is None:
        return None
    figure = _Figure(value)
    figure.text = row.item.figure(name)
    return figure


def _spacing(row: Row) -> _Figure | None:
    """Of harmonics that are not known to be a shaft's."""
    return None if _figure(row, "shaft_hz") else _figure(row, "fundamental_hz")


def _colour(row: Row) -> str | None:
    return appearance().theme.muted if row.item.decision == "rejected" else None
