"""The table of contacts: one for echoes and one for passive data."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QPushButton, QStackedWidget

from halocline.oawrs import BearingContact, EchoContact
from halocline.oawrs.contacts.contact import Contact
from halocline_app.oawrs.contacts.finder import key
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.widgets.table import Column, Table, TablePanel

_TIP = (
    "SNR is over the background nearby. Score is the chance that background alone gives nothing as "
    "convincing.\nAn echo whose side is not known is listed on both, under one number."
)
_PING_COLUMN, _STRENGTH_COLUMN, _LINES_COLUMN = 7, 8, 8


class ContactList(QStackedWidget):
    def __init__(self, model: OawrsModel, show: Callable[[Contact], object]) -> None:
        super().__init__()
        self._model, self.listen_button = model, QPushButton()
        shared = [
            Column("dB", lambda c: c.level_db, ".1f"),
            Column("SNR", lambda c: c.snr_db, ".1f"),
            Column("Score", lambda c: c.score, ".2f"),
        ]
        number = Column("No.", lambda c: c.id, "d")
        self.echoes = Table(
            [
                number,
                Column("Distance", lambda c: c.distance_m, self._distance),
                Column("True", lambda c: c.azimuth_deg, _compass),
                *shared,
                Column("Side", lambda c: c.side + " ?" * (not c.side_known)),
                Column("Ping", lambda c: c.ping, "d"),
                Column("Target strength", lambda c: c.target_strength_db, ".1f"),
            ],
            key=key,
        )
        self.tracks = Table(
            [
                number,
                Column("Bearing", lambda c: _middle(c.bearings_deg), lambda deg: f"{deg:+.1f}°"),
                Column("True", lambda c: c.azimuths_deg and _middle(c.azimuths_deg), _compass),
                Column("From (s)", lambda c: c.times_s[0], ".5g"),
                Column("To (s)", lambda c: c.times_s[-1], ".5g"),
                *shared,
                Column("Lines (Hz)", lambda c: ", ".join(f"{hz:g}" for hz in c.lines_hz)),
            ],
            key=key,
        )
        self.addWidget(TablePanel(self.echoes))
        self.addWidget(TablePanel(self.tracks, self.listen_button))
        for table in (self.echoes, self.tracks):
            table.horizontalHeader().setToolTip(_TIP)
            table.chosen.connect(show)
        for value in (model.contacts.found, model.cbf):
            value.listen(self._render)
        model.contacts.chosen.listen(self._reveal)

    @property
    def table(self) -> Table:
        return self.tracks if self.currentIndex() else self.echoes

    def _distance(self, distance_m: float) -> str:
        cbf = self._model.cbf.value
        return RowUnit.of(cbf.beams).text(distance_m) if cbf else ""

    def _render(self) -> None:
        found = self._model.contacts.found.value
        echoes = [contact for contact in found if isinstance(contact, EchoContact)]
        tracks = [contact for contact in found if isinstance(contact, BearingContact)]
        self.setCurrentIndex(0 if self._model.active else 1)
        self.echoes.setColumnHidden(_PING_COLUMN, len({echo.ping for echo in echoes}) < 2)
        measured = any(echo.target_strength_db is not None for echo in echoes)
        self.echoes.setColumnHidden(_STRENGTH_COLUMN, not measured)
        self.tracks.setColumnHidden(_LINES_COLUMN, not any(track.lines_hz for track in tracks))
        self.echoes.show_rows(echoes)
        self.tracks.show_rows(tracks)

    def _reveal(self) -> None:
        if (chosen := self._model.contacts.chosen.value) is None:
            self.table.select_rows([])
        else:
            self.table.reveal(chosen)


def _compass(azimuth_deg: float) -> str:
    return f"{azimuth_deg:05.1f}°"


def _middle(path_deg: Sequence[float]) -> float:
    return path_deg[len(path_deg) // 2]
