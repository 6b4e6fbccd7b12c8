"""Qt reads labels and tooltips as HTML if they look like it. Users' text must stay text."""

from collections.abc import Mapping
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

# Names that capitalising would misspell.
_SPELLINGS = {name.lower(): name for name in ("BGR", "CRC-16", "CRC-8", "RGB", "SNR")} | {
    "blackman-harris": "Blackman–Harris",
    "rect": "Rectangular",
}


def spelt_out(choice: str, labels: Mapping[str, str]) -> str:
    """A setting's value, which is typed in lower case, as the window shows it."""
    return labels.get(choice) or _SPELLINGS.get(choice) or choice.replace("-", " ").capitalize()


def tooltip(text: str) -> str:
    """`text` as a tooltip that shows it literally and wraps it."""
    return f"<p>{escape(text).replace(chr(10), '<br>')}</p>" if text else ""


def plain_label(text: str = "", *, role: str = "", wrap: bool = False) -> QLabel:
    """A label for any text. The theme styles the roles title, muted, warning, error and badge."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


class ElidedLabel(QLabel):
    """One line of plain text that shortens itself and never makes its parent wider."""

    def __init__(self, text: str = "", *, role: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, area.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)
