"""The transmission loss that the survey assumed, against range and depth."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QDialog, QHBoxLayout, QVBoxLayout, QWidget

from halocline_app.oawrs.survey.surveyor import Surveyor
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.text import plain_label


class LossView(QDialog):
    def __init__(self, surveyor: Surveyor, parent: QWidget) -> None:
        super().__init__(parent)
        self._surveyor = surveyor
        self.setWindowTitle("Transmission loss")
        self.resize(820, 440)
        self.direction = QComboBox()
        axes = Axis("Range from the source", "m"), Axis("Depth", "m")
        self.pane = ImagePane("One way, as a gain", *axes, unit="dB re 1 m", y_down=True)
        self.pane.follow(surveyor.job)
        layout, row = QVBoxLayout(self), QHBoxLayout()
        row.addWidget(plain_label("Towards"))
        row.addWidget(self.direction)
        row.addStretch()
        layout.addLayout(row)
        layout.addWidget(self.pane, 1)
        self.direction.activated.connect(self._render)
        surveyor.found.listen(self._render)
        self._render()

    def _render(self) -> None:
        survey = self._surveyor.found.value
        if survey is None or (loss_db := survey.map.loss_db) is None:
            self.direction.clear()
            self.pane.clear("The loss appears here once a survey has been made in a known sea.")
            return
        if self.direction.count() != (count := len(loss_db)):
            self.direction.clear()
            names = [f"{(90 - 360 * index // count) % 360:03d}° true" for index in range(count)]
            self.direction.addItems(names if count > 1 else ["Any direction"])
        gain_db = -loss_db[self.direction.currentIndex()]
        low_db, high_db = np.nanpercentile(np.maximum(gain_db, -120), [2, 98])
        axes = survey.map.loss_range_m, survey.map.loss_depth_m
        self.pane.show_image(gain_db, *axes, levels=(low_db, high_db))
