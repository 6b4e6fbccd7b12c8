"""A button for each camera, laid out as the grid is."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton, QWidget

from halocline_app.optics.model import OpticsModel


class CameraSwitches(QWidget):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__()
        self._model = model
        self.buttons: dict[int, QToolButton] = {}
        self._numbers: list[list[int]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        model.array.listen(self._render)
        model.mounting.listen(self._render)

    def _render(self) -> None:
        array = self._model.array.value
        if array is not None and array.numbers.tolist() != self._numbers:
            self._numbers = array.numbers.tolist()
            for button in self.buttons.values():
                button.hide()
                button.deleteLater()
            self.buttons = {
                int(number): self._add_button(int(number), *place)
                for place, number in np.ndenumerate(array.numbers)
            }
        for number, button in self.buttons.items():
            button.setChecked(number not in self._model.mounting.value.cameras_off)

    def _add_button(self, number: int, row: int, col: int) -> QToolButton:
        button = QToolButton()
        button.setText(str(number))
        button.setCheckable(True)
        button.setToolTip(f"Turn camera {number} on or off")
        button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        button.clicked.connect(lambda: self._model.toggle_camera(number))
        self._grid.addWidget(button, row, col)
        return button
