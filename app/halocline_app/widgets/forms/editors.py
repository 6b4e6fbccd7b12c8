"""The input widget for each kind of setting."""

import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QToolButton,
    QWidget,
)

from halocline.errors import InputError
from halocline.settings import Spec
from halocline_app.widgets.forms.number_box import NumberBox
from halocline_app.widgets.text import spelt_out, tooltip

_LONGEST_RANGE = 100_000


class Editor(QWidget):
    edited = Signal()  # by the user, never by `show_value`
    rejected = Signal(str)

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.placeholder = spec.unset if spec.optional else "required" if spec.required else ""
        self.row = QBoxLayout(QBoxLayout.Direction.LeftToRight, self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.setSpacing(4)
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def value(self) -> Any:
        """What the user has entered, unchecked. Raises InputError if it cannot be read."""
        raise NotImplementedError

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def show_chosen(self, texts: Sequence[str]) -> None:
        """Say what the unset value came to, with a text for each box. With none, say nothing."""


class SwitchEditor(Editor):
    def build(self) -> None:
        self.box = QCheckBox(self.spec.label)
        self.box.clicked.connect(self.edited)
        self.row.addWidget(self.box)

    def value(self) -> bool:
        return self.box.isChecked()

    def show_value(self, value: Any) -> None:
        self.box.setChecked(bool(value))


class ComboBox(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past a field must not change it


class ChoiceEditor(Editor):
    def build(self) -> None:
        self.box = ComboBox()
        if self.spec.optional:
            self.box.addItem(spelt_out(self.spec.unset, {}), None)
        for choice in self.spec.choices:
            self.box.addItem(spelt_out(choice, self.spec.choice_labels), choice)
            self.refuse(choice, None)
        self.box.currentIndexChanged.connect(self.edited)
        self.row.addWidget(self.box)

    def refuse(self, choice: str, reason: str | None) -> None:
        """Grey a choice out and say why, or with None offer it again."""
        model = self.box.model()
        assert isinstance(model, QStandardItemModel)
        item = model.item(self.box.findData(choice))
        item.setEnabled(reason is None)
        item.setToolTip(tooltip(reason or self.spec.choices[choice]))

    def value(self) -> Any:
        return self.box.currentData()

    def show_value(self, value: Any) -> None:
        self.box.blockSignals(True)
        self.box.setCurrentIndex(0 if value is None else self.box.findData(value))
        self.box.blockSignals(False)

    def show_chosen(self, texts: Sequence[str]) -> None:
        if self.spec.optional:
            chosen = [f"({spelt_out(text, self.spec.choice_labels)})" for text in texts]
            self.box.setItemText(0, " ".join([spelt_out(self.spec.unset, {}), *chosen]))


class SeveralChoicesEditor(Editor):
    def build(self) -> None:
        self.row.setDirection(QBoxLayout.Direction.TopToBottom)
        self.boxes = {
            choice: QCheckBox(spelt_out(choice, self.spec.choice_labels))
            for choice in self.spec.choices
        }
        for choice, box in self.boxes.items():
            box.clicked.connect(self.edited)
            self.row.addWidget(box)
            self.refuse(choice, None)

    def refuse(self, choice: str, reason: str | None) -> None:
        box = self.boxes[choice]
        box.setEnabled(reason is None or box.isChecked())
        box.setToolTip(tooltip(reason or self.spec.choices[choice]))

    def value(self) -> tuple[str, ...]:
        return tuple(choice for choice, box in self.boxes.items() if box.isChecked())

    def show_value(self, value: Any) -> None:
        for choice, box in self.boxes.items():
            box.setChecked(choice in (value or ()))


class NumbersEditor(Editor):
    """One number, or a fixed count of them such as a band's two ends."""

    def build(self) -> None:
        spec = self.spec
        self.boxes = []
        for _ in range(spec.length or 1):
            unit = "" if spec.length else spec.unit  # a pair has room for it only in the label
            box = NumberBox(
                low=spec.low,
                high=spec.high,
                whole=spec.kind is int,
                unit=unit,
                placeholder=self.placeholder,
            )
            box.edited.connect(self.edited)
            box.rejected.connect(self.rejected)
            self.row.addWidget(box)
            self.boxes.append(box)

    def value(self) -> Any:
        numbers = tuple(box.value for box in self.boxes)
        if all(number is None for number in numbers):
            return None
        if None in numbers:
            raise InputError(f"{self.spec.label} needs all of its values.")
        return numbers if self.spec.length else numbers[0]

    def show_value(self, value: Any) -> None:
        numbers = value if self.spec.length and value is not None else [value] * len(self.boxes)
        for box, number in zip(self.boxes, numbers, strict=True):
            box.set_value(number)

    def show_chosen(self, texts: Sequence[str]) -> None:
        if len(self.boxes) == 1:  # a pair has no room for the word
            texts = [f"{self.placeholder} ({text} {self.spec.unit}".strip() + ")" for text in texts]
        for box, text in zip(
            self.boxes, texts or [self.placeholder] * len(self.boxes), strict=True
        ):
            box.lineEdit().setPlaceholderText(text)


class TextEditor(Editor):
    """Text, paths, or a list of numbers such as "3, 7, 10-12"."""

    def build(self) -> None:
        self.box = QLineEdit()
        self.box.setPlaceholderText(
            self.placeholder or ("none" if self.spec.length is None else "")
        )
        self.box.editingFinished.connect(self.edited)
        self.row.addWidget(self.box)
        if self.spec.file is not None:
            browse = QToolButton()
            browse.setText("…")
            browse.clicked.connect(self._browse)
            self.row.addWidget(browse)

    def value(self) -> Any:
        text = self.box.text()
        if self.spec.optional and not text.strip():
            return None
        if self.spec.length == 0:
            return text
        if self.spec.kind is str:
            return tuple(part.strip() for part in text.split(" | ") if part.strip())
        try:
            return tuple(n for part in re.findall(r"[^,;\s]+", text) for n in self._numbers(part))
        except ValueError:
            raise InputError(f"{self.spec.label} takes a list such as 3, 7, 10-12.") from None

    def show_value(self, value: Any) -> None:
        if isinstance(value, tuple | list):
            value = (
                " | ".join(value)
                if self.spec.kind is str
                else ", ".join(f"{n:.10g}" for n in value)
            )
        self.box.setText(value or "")
        if self.spec.file is None:  # a list is known by its start, and a path by its end
            self.box.setCursorPosition(0)

    def _numbers(self, part: str) -> range | list[float]:
        if (ends := re.fullmatch(r"(\d+)[-–](\d+)", part)) is None:
            return [float(part)]
        first, last = map(int, ends.groups())
        if abs(last - first) > _LONGEST_RANGE:
            raise InputError(part)
        step = 1 if last >= first else -1
        return range(first, last + step, step)

    def _browse(self) -> None:
        asked = (self, self.spec.label, "", f"{self.spec.file};;All files (*)")
        if self.spec.length == 0:
            chosen: Any = QFileDialog.getOpenFileName(*asked)[0]
        else:
            chosen = QFileDialog.getOpenFileNames(*asked)[0]
        if chosen:
            self.show_value(chosen)
            self.edited.emit()


def editor_for(spec: Spec) -> Editor:
    if spec.choices:
        return ChoiceEditor(spec) if spec.length == 0 else SeveralChoicesEditor(spec)
    if spec.kind is bool:
        return SwitchEditor(spec)
    return TextEditor(spec) if spec.kind is str or spec.length is None else NumbersEditor(spec)
