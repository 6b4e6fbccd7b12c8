"""The array as its beams use it: where its elements are, and the pattern that they give."""

import numpy as np
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from halocline_app.oawrs.model import OawrsModel
from halocline_app.widgets import theme
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.text import plain_label

_DEEPEST_DB = -45


class ArrayView(QDialog):
    def __init__(self, parent: QWidget, model: OawrsModel) -> None:
        super().__init__(parent)
        self._model = model
        self.setWindowTitle("Array shape and beam pattern")
        self.resize(640, 600)
        self.shape = PlotPane("", Axis("Along the axis", "m"), Axis("To its left", "m"))
        self.shape.view.setAspectLocked(True)
        self.pattern = PlotPane("", Axis("Bearing", "°"), Axis("Level", "dB"))
        self.facts = plain_label(role="muted", wrap=True)
        layout = QVBoxLayout(self)
        layout.addWidget(self.shape, 3)
        layout.addWidget(self.pattern, 2)
        layout.addWidget(self.facts)
        for value in (model.cbf, model.cursor):
            value.listen(self._render)
        self._render()

    def _render(self) -> None:
        cbf, cursor = self._model.cbf.value, self._model.cursor.value
        self.shape.layers.clear()
        if cbf is None or cursor is None or (response := cbf.beams.response) is None:
            for pane in (self.shape, self.pattern):
                pane.show_traces([])
            self.facts.setText("The array is not known.")
            return
        beams, used = cbf.beams, np.asarray(response.shading.any(axis=0))
        x_m, y_m = (np.zeros((len(used), 3)) if beams.element_m is None else beams.element_m).T[:2]
        known = beams.element_m is not None
        estimated = "Shape, estimated from the sound" if beams.bowed else "Shape, as given"
        self.shape.title.setText(estimated if known else "Shape: not recorded with this image")
        spans = [
            (v.min() - (pad := 0.06 * np.hypot(np.ptp(x_m), np.ptp(y_m)) + 1e-9), v.max() + pad)
            for v in (x_m, y_m)
        ]
        self.shape.show_traces([], x=spans[0], y=spans[1])
        if known:
            self.shape.layers.points("used", x_m[used], y_m[used], 0, size=7)
            self.shape.layers.points(
                "unused", x_m[~used], y_m[~used], theme.DETECTION, symbol="x", size=9
            )
        level_db = 10 * np.log10(np.maximum(beams.pattern(cursor[0]), 1e-9))
        self.pattern.title.setText(f"CBF of a plane wave from {cursor[0]:+.1f}°")
        self.pattern.show_traces([Trace(beams.bearing_deg, level_db)], y=(_DEEPEST_DB, 2))
        counted = f"{used.sum()} of {len(used)} elements are in use"
        crosses = "; a cross marks each of the others" * (not used.all())
        width = f"A beam there is {float(beams.width_deg(cursor[0])):.2g}° wide."
        self.facts.setText(" ".join([f"{counted}{crosses}.", width, *cbf.notices]))
