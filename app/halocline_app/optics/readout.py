"""The bits received by the frame on screen."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QResizeEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout

from halocline.optics import MODULATIONS, DecodeSettings
from halocline.optics.receiver import bits_to_hex, bits_to_text
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.reception import Heard
from halocline_app.widgets.text import ElidedLabel
from halocline_app.widgets.theme import appearance

DOUBTFUL_BELOW = 0.99
BYTES_SHARE = 2 / 3  # of the strip's width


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
        layout.addWidget(self.bytes, 2)
        self.text.ensurePolished()
        self.setMinimumHeight(self.sizeHint().height())  # or the pictures would jump
        reception = model.reception
        for value in (
            model.index,
            model.reviewed,
            model.known,
            reception.decoding,
            reception.job.state,
        ):
            value.listen(self._render)
        appearance().changed.connect(self._render)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._render()

    def _render(self) -> None:
        model = self._model
        reviewed, index = model.reviewed.value, model.index.value
        heard = Heard.of(reviewed, index) if reviewed else model.reception.heard_at(index)
        self.status.setText(self._status(heard))
        for part in (self.text, self.bytes):  # With no bits, the status has the whole strip.
            part.setVisible(heard is not None)
        byte_width = self.bytes.fontMetrics().horizontalAdvance("0" * 9)
        fitting = max(1, int(BYTES_SHARE * (self.width() - 30)) // byte_width)
        shown = (heard, model.known.value, appearance().theme, fitting)
        if shown != self._shown:
            self._shown = shown
            self.text.setText(bits_to_text(list(heard.bits)) if heard else "")
            self.bytes.setText(_bytes_html(heard, model.known_bits, fitting) if heard else "")

    def _status(self, heard: Heard | None) -> str:
        model = self._model
        decoding, busy = model.reception.decoding.value, model.reception.job.busy
        ended = model.reception.finished.value or model.following.value
        behind = not (ended or model.reviewed.value)
        if decoding is not None and behind and model.index.value >= decoding.frames_seen:
            return f"Decoding {'is' if busy else 'stopped'} at frame {decoding.frames_seen}"
        if heard is not None:
            doubtful = int((heard.confidence < DOUBTFUL_BELOW).sum())
            state = "Received" if heard.settled else "Receiving"
            if message := model.reviewed.value:
                told = [f"{len(message.bits)} bits", *message.doubts]
                return f"The message that starts here: {', '.join(told)}"
            return f"{state}: {len(heard.bits)} bits" + f", {doubtful} doubtful" * (doubtful > 0)
        if decoding is not None and decoding.present:
            return "No message yet. Play, or choose one in the table."
        if busy:
            return "Searching for a signal…"
        return _no_signal(model.decode.value) if model.reception.finished.value else ""


def _no_signal(settings: DecodeSettings) -> str:
    if settings.modulation != "code":
        return f"No signal: nothing sends {MODULATIONS[settings.modulation].label}."
    rate = f"{settings.frames_per_chip:g}" if settings.frames_per_chip else "1 to 6"
    nothing = f"nothing blinks the code {settings.code} at {rate} frames per chip"
    return f"No signal: {nothing}. Is the modulation right?"


def _bytes_html(heard: Heard, known: list[int], most_bytes: int) -> str:
    """The newest bytes, each in binary over its hex and its letter."""
    theme, cells = appearance().theme, []
    for start in range(0, len(heard.bits), 8)[-most_bytes:]:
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
