"""The pages beside the plots: messages, the code's energy, the focus curve and the ROC."""

import numpy as np
from PySide6.QtWidgets import QTabWidget

from halocline.optics import Source
from halocline.optics.metrics import roc
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.pictures import X_AXIS, Y_AXIS, show_spanning
from halocline_app.optics.readout import message_table
from halocline_app.widgets.image_pane import ImagePane
from halocline_app.widgets.plot_pane import PlotPane, Trace
from halocline_app.widgets.theme import DETECTION, GUIDE, SELECTION
from halocline_app.widgets.view_box import Axis

FARTHEST_SHOWN = 4  # Times the depth in focus: depth runs to infinity at the horizon.


class Analysis(QTabWidget):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__()
        self._model = model
        self._moving = True
        self._mapped: Source | None = None
        self.setDocumentMode(True)
        self.table = message_table(model)
        self.energy = ImagePane(
            "Where the code is", X_AXIS, Y_AXIS, unit="Amplitude / noise", square=True, y_down=True
        )
        self.curve = PlotPane("Focus curve", Axis("Disparity", "px"), Axis("Agreement"))
        self.curve.follow(model.sweeping)
        self.curve.clicked.connect(self._focus_on_curve)
        self.roc = PlotPane("ROC", Axis("0s called 1"), Axis("1s called 1"))
        pages = {"Messages": self.table, "Code energy": self.energy, "Focus": self.curve}
        for title, page in (pages | {"ROC": self.roc}).items():
            self.addTab(page, title)
        for value in (model.reception.decoding, model.chosen):
            value.listen(self._render_energy)
        for cause in (model.reception.finished, model.known):
            cause.listen(self._render_roc)
        model.curve.listen(self._render_curve)
        model.disparity_px.listen(self._mark_focus)
        self._render_energy()
        self._render_roc()
        self._render_curve()

    def set_moving(self, moving: bool) -> None:
        """Still pictures send no bits, so they have the focus curve alone."""
        for page in (self.table, self.energy, self.roc):
            self.setTabVisible(self.indexOf(page), moving)
        if moving and not self._moving:
            self.setCurrentWidget(self.table)
        self._moving = moving

    def _render_energy(self) -> None:
        source, array = self._model.source, self._model.array.value
        if source is self._mapped and source is not None:
            return
        self._mapped = source
        if source is None or source.energy_map is None or array is None:
            self.energy.clear("The map appears once a message is found.")
            return
        levels = 0, float(source.energy_map.max())
        show_spanning(self.energy, source.energy_map, array.shape[3:], levels)
        self.energy.layers.points("source", source.x_px, source.y_px, DETECTION, size=20)

    def _render_roc(self) -> None:
        score = self._model.score
        self.roc.title.setText(str(score) if score else "Type the known bits or text to score them")
        traces = [Trace((0, 1), (0, 1), colour=GUIDE, dashed=True)]
        if score is not None:
            traces.append(Trace(*roc(score.sent, score.scores), colour=0))
        self.roc.show_traces(traces, x=(-0.03, 1.03), y=(-0.05, 1.05))

    def _along_axis(self, disparity_px: float) -> float:
        array = self._model.array.value
        return (
            array.rig.depth_mm(disparity_px) if array and array.rig.has_geometry else disparity_px
        )

    def _render_curve(self) -> None:
        curve, array = self._model.curve.value, self._model.array.value
        self._mark_focus()
        if curve is None or array is None:
            self.curve.title.setText("Click the refocused picture to sweep the focus there")
            self.curve.show_traces([])
            return
        axis = Axis("Depth", "mm") if array.rig.has_geometry else Axis("Disparity", "px")
        along = np.array([self._along_axis(value) for value in curve.disparity_px])
        best, finite = self._along_axis(curve.best_disparity_px), np.isfinite(along)
        span = None
        if array.rig.has_geometry and np.isfinite(best):
            span = (along.min(), min(along[finite].max(), FARTHEST_SHOWN * best))
        place = f"({curve.x_px:.0f}, {curve.y_px:.0f})"
        self.curve.title.setText(f"Sharpest at {best:.4g} {axis.unit}, for {place}")
        self.curve.set_axes(axis, self.curve.y_axis)
        self.curve.show_traces(
            [Trace(along[finite], curve.agreement[finite])], x=span, y=(-0.2, 1.05)
        )
        self.curve.fit()
        self.setCurrentWidget(self.curve)

    def _mark_focus(self) -> None:
        at = self._along_axis(self._model.disparity_px.value)
        lines = [((at, at), (-1, 2))] if self._model.curve.value and np.isfinite(at) else []
        self.curve.layers.lines("focus", lines, SELECTION, width=1)

    def _focus_on_curve(self, at: float, _: float) -> None:
        array = self._model.array.value
        if array is None or self._model.curve.value is None:
            return
        if not array.rig.has_geometry:
            self._model.focus_at(at)
        elif at > 0:
            self._model.focus_at(array.rig.disparity_px(at))
