"""What the window asks before it would lose or misplace work."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton


def ask(window: QWidget, text: str, buttons: Button, cancel_text: str = "") -> int:
    box = QMessageBox(QMessageBox.Icon.Question, "Halocline", "", buttons, window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    if cancel_text:
        box.button(Button.Cancel).setText(cancel_text)
    answer = box.exec()
    box.deleteLater()
    return answer


def confirm(window: QWidget, text: str) -> bool:
    return ask(window, text, Button.Yes | Button.No) == Button.Yes


def ask_where(window: QWidget, name: str, *, folder: bool) -> Path | None:
    title = f"Where is {name} now?"
    if folder:
        chosen = QFileDialog.getExistingDirectory(window, title)
    else:
        chosen = QFileDialog.getOpenFileName(window, title)[0]
    return Path(chosen) if chosen else None
