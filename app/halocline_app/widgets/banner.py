"""Errors and notices, shown in place above the work."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QMessageBox, QToolButton, QWidget

from halocline_app.failures import Failure
from halocline_app.home import home_folder
from halocline_app.widgets.text import plain_label

_MOST_SHOWN = 3
Remedy = tuple[str, Callable[[], object]]
"""The text of a button, and what it does."""


class Banner(QFrame):
    """Holds one message for each source; errors come before notices."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._errors: dict[object, Failure] = {}
        self._notices: dict[object, str] = {}
        self._remedies: dict[object, Remedy] = {}
        self.lines: list[str] = []
        self.remedy = QToolButton()
        self.remedy.clicked.connect(self._remedy)
        self.label = plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._details, dismiss = QToolButton(), QToolButton()
        self._details.setText("Details…")
        self._details.clicked.connect(self._show_details)
        dismiss.setText("Dismiss")
        dismiss.clicked.connect(self.dismiss)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 3, 4, 3)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.remedy)
        layout.addWidget(self._details)
        layout.addWidget(dismiss)
        self.hide()

    @property
    def errors(self) -> list[Failure]:
        return list(self._errors.values())

    def set_error(self, source: object, failure: Failure | None) -> None:
        if self._errors.get(source) != failure:
            self._errors.pop(source, None)
            self._errors |= {source: failure} if failure else {}
            self._render()

    def set_notice(self, source: object, text: str, remedy: Remedy | None = None) -> None:
        """An empty `text` withdraws that source's notice. The latest remedy gets the button."""
        self._remedies.pop(source, None)
        self._remedies |= {source: remedy} if text and remedy else {}
        if self._notices.get(source, "") != text:
            self._notices.pop(source, None)
            self._notices |= {source: text} if text else {}
            self._render()

    def dismiss(self) -> None:
        self._errors, self._notices, self._remedies = {}, {}, {}
        self._render()

    def _render(self) -> None:
        offered = list(self._remedies)[-1:]  # its notice must not be among those cut off
        notices = [self._notices[source] for source in (*offered, *self._notices)]
        messages = [failure.message for failure in self.errors] + notices
        self.remedy.setVisible(bool(offered))
        self.remedy.setText(self._remedies[offered[0]][0] if offered else "")
        lines = list(dict.fromkeys(line for text in messages for line in text.splitlines()))
        more = [f"… and {len(lines) - _MOST_SHOWN} more."] if len(lines) > _MOST_SHOWN else []
        self.lines = lines
        self.label.setText("\n".join(lines[:_MOST_SHOWN] + more))
        self._details.setVisible(bool(more) or any(failure.details for failure in self.errors))
        self.setProperty("role", "error" if self._errors else "warning")
        self.style().polish(self)
        self.setVisible(bool(lines))

    def _remedy(self) -> None:
        for _, act in list(self._remedies.values())[-1:]:
            act()

    def _show_details(self) -> None:
        details = [failure.details for failure in self.errors if failure.details]
        show_failure(self, Failure(self.lines[0], "\n".join(self.lines + details)))


def show_failure(parent: QWidget | None, failure: Failure) -> QMessageBox:
    """A dialog whose details can be copied. It does not block."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Halocline", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{failure.message}\n\nThe log is in {home_folder()}.")
    box.setDetailedText(failure.details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box
