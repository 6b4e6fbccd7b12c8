"""The bits received by the frame on screen, and the table of a recording's messages."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout

from halocline.optics import Message
from halocline.optics.receiver import bits_to_binary, bits_to_hex, bits_to_text
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.reception import Heard
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.text import ElidedLabel
from halocline_app.widgets.theme import appearance

DOUBTFUL_BELOW = 0.99
BYTES_SHOWN = 6  # The newest; the table holds the whole message.


class Readout(QFrame):
    """Doubtful bits take the warning colour, and bits known to be wrong are underlined."""

    def __init__(self, model: OpticsModel) -> None:
        super().__init__()
        self.setObjectName("pane")
        self._model = model
        self._shown: tuple[object, ...] = ()
        self.text = ElidedLabel(role="title")
        self.text.setStyleSheet("font-size: 15pt")
        self.status = ElidedLabel(role="muted")
        self.bytes = QLabel(textFormat=Qt.TextFormat.RichText)
        self.bytes.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.bytes.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bytes.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.bytes.setToolTip("Bits so far. Doubtful ones are coloured; wrong ones are underlined.")
        words = QVBoxLayout()
        words.setSpacing(0)
        words.addWidget(self.text)
        words.addWidget(self.status)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 3, 10, 3)
        layout.addLayout(words, 1)
        layout.addWidget(self.bytes, 1)
        reception = model.reception
        for value in (model.index, model.known, reception.decoding, reception.job.state):
            value.listen(self._render)
        appearance().changed.connect(self._render)

    def _render(self) -> None:
        model = self._model
        heard = model.reception.heard_at(model.index.value)
        self.status.setText(self._status(heard))
        shown = (heard, model.known.value, appearance().theme)
        if shown != self._shown:
            self._shown = shown
            self.text.setText(bits_to_text(list(heard.bits)) if heard else "")
            self.bytes.setText(_bytes_html(heard, model.known_bits) if heard else "")

    def _status(self, heard: Heard | None) -> str:
        model = self._model
        decoding, busy = model.reception.decoding.value, model.reception.job.busy
        ended = model.reception.finished.value or model.following.value
        if decoding is not None and not ended and model.index.value >= decoding.frames_seen:
            return f"Decoding {'is' if busy else 'stopped'} at frame {decoding.frames_seen}"
        if heard is not None:
            doubtful = int((heard.confidence < DOUBTFUL_BELOW).sum())
            state = "Received" if heard.settled else "Receiving"
            return f"{state}: {len(heard.bits)} bits" + f", {doubtful} doubtful" * (doubtful > 0)
        if decoding is not None and decoding.present:
            return "No message yet. Play, or choose one in the table."
        if busy:
            return "Searching for the code…"
        return "No signal: nothing blinks this code." if model.reception.finished.value else ""


def _bytes_html(heard: Heard, known: list[int]) -> str:
    theme, cells = appearance().theme, []
    for start in range(0, len(heard.bits), 8)[-BYTES_SHOWN:]:
        byte, digits = list(heard.bits[start : start + 8]), ""
        for place, bit in enumerate(byte, start):
            wrong = place < len(known) and known[place] != bit
            doubt = theme.warning if heard.confidence[place] < DOUBTFUL_BELOW else theme.text
            digit = f"<u>{bit}</u>" if wrong else str(bit)
            digits += f"<font color='{theme.error if wrong else doubt}'>{digit}</font>"
        below = f"{bits_to_hex(byte)} {escape(bits_to_text(byte))}" if len(byte) == 8 else "&nbsp;"
        cells.append(
            f"<td align=center>{digits}<br><font color='{theme.muted}'>{below}</font></td>"
        )
    return f"<table cellspacing=0 cellpadding=3 align=right><tr>{''.join(cells)}</tr></table>"


def message_table(model: OpticsModel) -> Table:
    def of_bits(show: Callable[[list[int]], str]) -> Callable[[Message], str]:
        return lambda message: show(message.bits)

    table = Table(
        [
            Column("Frame", lambda message: int(message.edges[0]) + 1),
            Column("Text", of_bits(bits_to_text)),
            Column("Bits", lambda message: len(message.bits)),
            Column("Confidence", _confidence, ".1%"),
            Column("Depth (mm)", lambda message: message.source.depth_mm, ".0f"),
            Column("Check", _check),
            Column("SNR (dB)", lambda message: message.snr_db, ".1f"),
            Column("Hex", of_bits(bits_to_hex)),
            Column("Binary", of_bits(bits_to_binary)),
        ],
        key=lambda message: round(message.edges[0]),
    )
    table.chosen.connect(model.jump_to)
    table.clicked.connect(lambda cell: model.jump_to(table.rows[cell.row()]))

    def render() -> None:
        if set(table.rows) != set(model.messages):
            table.show_rows(model.messages)
            table.resizeColumnsToContents()

    model.reception.decoding.listen(render)
    return table


def _confidence(message: Message) -> float:
    """The chance that the whole message is right."""
    aligned = 1.0 if message.alignment_confidence is None else message.alignment_confidence
    return aligned * float(message.confidence.prod())


def _check(message: Message) -> str:
    if not message.settled:
        return "arriving"
    if not message.complete:
        return "cut short"
    if message.preamble_ok is False:
        return "bad preamble"
    return {None: "", True: "passed", False: "failed"}[message.checksum_ok]
