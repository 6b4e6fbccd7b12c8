"""One box for each axis of a dataset, to say what it is."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from halocline.io.mapping.axes import SPARE
from halocline_app.widgets.forms.editors import ComboBox
from halocline_app.widgets.text import plain_label

_PER_ROW = 3


class AxesEditor(QWidget):
    edited = Signal(str)  # as `ImportOptions.axes`

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[ComboBox] = []
        self._axes: list[str] = []
        self._offered: object = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)

    def show_axes(self, shape: Sequence[int], roles: Sequence[str], axes: Sequence[str]) -> None:
        if self._offered != (shape, roles):
            self._offered = (shape, roles)
            self._rebuild(shape, roles)
        self._axes = list(axes) if len(axes) == len(shape) else [SPARE] * len(shape)
        for box, role in zip(self.boxes, self._axes, strict=True):
            with QSignalBlocker(box):
                box.setCurrentIndex(box.findText(role))

    def _rebuild(self, shape: Sequence[int], roles: Sequence[str]) -> None:
        while (item := self._grid.takeAt(0)) is not None:
            if (widget := item.widget()) is not None:
                widget.hide()
                widget.deleteLater()
        self.boxes = [ComboBox() for _ in shape]
        for axis, (box, length) in enumerate(zip(self.boxes, shape, strict=True)):
            box.addItems([*roles, SPARE] if length == 1 else list(roles))
            box.setAccessibleName(f"Axis {axis}")
            box.currentTextChanged.connect(partial(self._chosen, axis))
            row, column = divmod(axis, _PER_ROW)
            label = plain_label(f"{length:,} along", role="muted")
            self._grid.addWidget(label, 2 * row, column)
            self._grid.addWidget(box, 2 * row + 1, column)

    def _chosen(self, axis: int, role: str) -> None:
        """A role that another axis has changes places with this one's."""
        if role != SPARE and role in self._axes:
            self._axes[self._axes.index(role)] = self._axes[axis]
        self._axes[axis] = role
        self.edited.emit(",".join(self._axes))
