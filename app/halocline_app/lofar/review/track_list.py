"""The table of tracks and annotations, with the analyst's verdicts."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractItemDelegate, QInputDialog, QWidget

from halocline.lofar import Annotation
from halocline.lofar.annotations.annotation import Decision
from halocline_app.lofar.display.time_axis import clock_text
from halocline_app.lofar.model import LofarModel, Row
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.theme import appearance


class TrackList(Table):
    choice_changed = Signal()

    def __init__(self, model: LofarModel) -> None:
        self._lofar = model
        self._shape: object = None
        super().__init__(self._columns(), key=lambda row: row.annotation.id, colour=_colour)
        for source in (model.rows, model.look):
            source.listen(self._render)
        self.selectionModel().selectionChanged.connect(self._choice_moved)

    @property
    def choice(self) -> list[Annotation]:
        return [row.annotation for row in self.selected_rows()]

    def choose(self, row: Row | None) -> None:
        """Select a row that was picked on the picture."""
        self.select_rows([row] if row else [])
        self.scrollTo(self.currentIndex())
        self.choice_changed.emit()

    def decide(self, decision: Decision) -> None:
        """Judge the chosen rows. After a single one, move on to the next."""
        rows = self.selected_rows()
        following = self.rows[self.rows.index(rows[0]) + 1 :][:1] if len(rows) == 1 else []
        self._lofar.notebook.decide([row.annotation for row in rows], decision)
        if following:
            self.choose(following[0])
            self.chosen.emit(following[0])

    def ask_label(self) -> None:
        if choice := self.choice:
            label, given = QInputDialog.getText(self, "Label", "Label:", text=choice[0].label)
            if given:
                self._lofar.notebook.label(choice, label.strip())

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        self._render()

    def _columns(self) -> list[Column]:
        def field(name: str) -> Callable[[Row], Any]:
            return lambda row: getattr(row.annotation, name)

        def relabel(row: Row, text: str) -> None:
            self._lofar.notebook.label([row.annotation], text.strip())

        return [
            Column("Start", field("start_s"), self._time_text),
            Column("End", field("end_s"), self._time_text),
            Column("Frequency (Hz)", field("frequency_hz"), ".2f"),
            Column("Drift (Hz/s)", field("drift_hz_per_s"), "+z.4f"),
            Column("SNR (dB)", field("snr_db"), "z.1f"),
            Column("Score", field("score"), ".0f"),
            Column("Level", lambda row: row.level_db, self._level_text),
            Column("Family", _family, _family_text),
            Column("Source", field("source")),
            Column("Decision", field("decision")),
            Column("Label", field("label"), edit=relabel),
        ]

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
        self.show_rows(self._lofar.rows.value)
        # Fitting the columns is slow, and they need it only when the kind of text changes.
        rows, model = self.rows, self._lofar
        shape = (
            (model.recording, model.clock_start, model.calibration.value, len(rows).bit_length()),
            len(self._time_text(max((row.annotation.end_s for row in rows), default=0))),
            any(map(_family, rows)),
            {row.annotation.decision for row in rows},
        )
        if shape != self._shape:
            self._shape = shape
            for column in range(self.model().columnCount() - 1):  # the label's takes the rest
                self.resizeColumnToContents(column)
        self.choice_changed.emit()

    def _choice_moved(self) -> None:
        if not self._updating:
            self.choice_changed.emit()


def _colour(row: Row) -> str | None:
    return appearance().theme.muted if row.annotation.decision == "rejected" else None


def _family(row: Row) -> tuple[float, int] | None:
    mark = row.annotation
    return (round(mark.fundamental_hz, 2), mark.harmonic or 0) if mark.fundamental_hz else None


def _family_text(family: tuple[float, int]) -> str:
    return f"{family[1]} × {family[0]:.2f} Hz"
