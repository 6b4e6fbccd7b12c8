"""The focus control: a slider and a number, in millimetres or, with no geometry, in pixels."""

import math

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QToolButton, QWidget

from halocline.optics.cameras.depth import widened
from halocline_app.optics.model import OpticsModel
from halocline_app.widgets.forms.number_box import NumberBox
from halocline_app.widgets.text import plain_label

STEPS = 2000


class DepthBar(QWidget):
    """With geometry, even steps of the slider are even steps of sharpness, from near to far.

    Without it they span the scene, or are finest round zero if that could not be measured.
    """

    def __init__(self, model: OpticsModel) -> None:
        super().__init__()
        self._model = model
        self._stops_px = np.zeros(STEPS)
        self._label = plain_label("Depth", role="muted")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(STEPS - 1)
        self.slider.setSingleStep(STEPS // 500)
        self.slider.setPageStep(STEPS // 50)
        self.slider.setAccessibleName("Focus")
        self.depth_box, self.disparity_box = NumberBox(low=1, unit="mm"), NumberBox(unit="px")
        self.disparity_box.setToolTip("Disparity: the shift between neighbouring views")
        self.on_source = QToolButton()
        self.on_source.setText("On source")
        self.on_source.setCheckable(True)
        self.on_source.setToolTip("Keep the light that was decoded in focus")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 2, 8, 4)
        for widget in (
            self._label,
            self.slider,
            self.depth_box,
            self.disparity_box,
            self.on_source,
        ):
            layout.addWidget(widget, widget is self.slider)
        for box in (self.depth_box, self.disparity_box):
            box.setFixedWidth(self.fontMetrics().horizontalAdvance("-000.00 mm") + 24)
            box.rejected.connect(self._render)
        self.slider.valueChanged.connect(lambda step: model.focus_at(float(self._stops_px[step])))
        self.depth_box.edited.connect(self._type_depth)
        self.disparity_box.edited.connect(self._type_disparity)
        self.on_source.clicked.connect(
            lambda on: model.focus_at(None if on else model.disparity_px.value)
        )
        for value in (model.array, model.disparity_px, model.focusing):
            value.listen(self._render)
        self._render()

    def _type_depth(self) -> None:
        array, depth_mm = self._model.array.value, self.depth_box.value
        if array is not None and depth_mm is not None and depth_mm > 0:
            self._model.focus_at(array.rig.disparity_px(depth_mm))
        self._render()

    def _type_disparity(self) -> None:
        if self.disparity_box.value is None or math.isfinite(self.disparity_box.value):
            self._model.focus_at(self.disparity_box.value)
        self._render()

    def _sources_px(self) -> list[float]:
        found = (message.source.disparity_px for message in self._model.messages)
        return [disparity_px for disparity_px in found if disparity_px is not None]

    def _render(self) -> None:
        array, disparity_px = self._model.array.value, self._model.disparity_px.value
        self.setEnabled(array is not None and int(array.cameras.sum()) > 1)
        if array is None:
            return
        rig = array.rig
        low_px, high_px = rig.disparity_range_px(*array.shape[3:])
        if array.gives_depth:
            self._stops_px = np.linspace(high_px, low_px, STEPS, endpoint=False)
            depth_mm = rig.depth_mm(disparity_px)
            self.depth_box.set_value(round(depth_mm) if math.isfinite(depth_mm) else None)
        elif array.fit and array.fit.scene_disparities_px:  # A lamp may be far from the scenery.
            known_px = *array.fit.scene_disparities_px, *self._sources_px()
            self._stops_px = np.linspace(*widened((min(known_px), max(known_px))), STEPS)
        else:
            self._stops_px = high_px * np.sinh(np.linspace(-4, 4, STEPS)) / math.sinh(4)
        self._label.setText("Depth" if array.gives_depth else "Disparity")
        self.depth_box.setVisible(array.gives_depth)
        self.disparity_box.setVisible(not array.gives_depth)
        self.disparity_box.set_value(round(disparity_px, 2))
        self.on_source.setVisible(array.shape[0] > 1)
        self.on_source.setChecked(self._model.focusing.value.disparity_px is None)
        with QSignalBlocker(self.slider):
            self.slider.setValue(int(np.abs(self._stops_px - disparity_px).argmin()))
