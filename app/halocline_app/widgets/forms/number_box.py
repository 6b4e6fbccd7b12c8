"""A number field for any magnitude, which may also be left empty."""

import math

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QSizePolicy

from halocline.io.readers.tables import parse_number


class NumberBox(QAbstractSpinBox):
    """Emits `edited` when the user commits a value, and `rejected` if the text is no number.

    A typed value is never clamped, so that its owner can refuse it in words.
    """

    edited = Signal()
    rejected = Signal(str)

    def __init__(
        self,
        *,
        low: float | None = None,
        high: float | None = None,
        whole: bool = False,
        unit: str = "",
        placeholder: str = "",
    ) -> None:
        super().__init__()
        self.value: float | None = None
        self._low = -math.inf if low is None else low
        self._high = math.inf if high is None else high
        self._whole, self._unit = whole, unit
        self.lineEdit().setPlaceholderText(placeholder)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.editingFinished.connect(self._commit)

    def set_value(self, value: float | None) -> None:
        self.value = value
        self.lineEdit().setText(self._text())
        self.lineEdit().setCursorPosition(0)

    def stepBy(self, steps: int) -> None:
        self._commit()
        now = self.value if self.value is not None and math.isfinite(self.value) else 0.0
        # A unit of the second digit; a step back undoes a step forward, also across a power of ten.
        size = abs(now) * (0.999 if steps * now < 0 else 1.001)
        step = 10.0 ** (math.floor(math.log10(size)) - 1) if size else 1.0
        if self._low < 0:  # signed values must be able to cross zero
            step = max(step, 0.1)
        stepped = now + steps * (1 if self._whole else step)
        self.set_value(float(f"{min(max(stepped, self._low), self._high):.10g}"))
        self.edited.emit()

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def minimumSizeHint(self) -> QSize:
        return QSize(56, super().minimumSizeHint().height())

    def sizeHint(self) -> QSize:
        return QSize(96, super().sizeHint().height())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:  # scrolling past a field must not change it
            event.ignore()

    def _text(self) -> str:
        if self.value is None:
            return ""
        gap = "" if self._unit in ("", "°") else " "
        return f"{self.value:.10g}{gap}{self._unit}"

    def _number(self, typed: str) -> float:
        return math.inf if typed in ("inf", "∞") else parse_number(typed)

    def _commit(self) -> None:
        if self.text() == self._text():
            return
        typed = self.text().strip().removesuffix(self._unit).strip()
        try:
            self.set_value(self._number(typed) if typed else None)
        except ValueError:
            self.set_value(self.value)
            self.rejected.emit(f"“{typed}” is not a plain number. Write it like 1234.5.")
        else:
            self.edited.emit()
