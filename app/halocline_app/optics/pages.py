"""The evidence beside the list: traces, the signal's energy and eye, focus, errors and the rig."""

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from halocline.optics import Message, Source, eye_diagram
from halocline.optics.evaluation.eye import EYE_CHIPS, EYE_LEVELS
from halocline.roc import roc_curve
from halocline_app.optics.lists import rig_page
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.pictures import X_AXIS, Y_AXIS, show_spanning
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.roc_pane import RocPane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, SELECTION

FARTHEST_SHOWN = 4  # Times the depth in focus: depth runs to infinity at the horizon.
MOST_EYE_POINTS = 3000
TRACE, ENERGY, FOCUS, ROC, EYE, RIG = range(6)


class Pages(QTabWidget):
    """Its plots are a third of the tab's cost, so they are built when one is first wanted."""

    def __init__(self, model: OpticsModel, traces: QWidget) -> None:
        super().__init__()
        self._model = model
        self._moving = True
        self.panes: dict[str, Pane] = {}
        self.setDocumentMode(True)
        self.addTab(traces, "Trace")
        titles = "Energy", "Focus", "Errors", "Eye", "Rig"
        self._holders = [QStackedWidget() for _ in titles]
        for holder, title in zip(self._holders, titles, strict=True):
            self.addTab(holder, title)
        self.currentChanged.connect(self.build_panes)
        model.curve.listen(self._show_new_curve)

    def build_panes(self) -> None:
        if not self.panes:
            kinds = {"energy": EnergyPane, "focus": FocusPane, "roc": BitRoc, "eye": EyePane}
            self.panes = {name: kind(self._model) for name, kind in kinds.items()}
            pages = *self.panes.values(), rig_page(self._model)
            for holder, page in zip(self._holders, pages, strict=True):
                holder.addWidget(page)

    def offer_pages(self, *, moving: bool, several_views: bool) -> None:
        """Still pictures send no bits, and a single camera has no focus to sweep."""
        self.setTabVisible(FOCUS, several_views or not moving)
        self.setTabVisible(RIG, several_views)
        for page in (TRACE, ENERGY, ROC, EYE):
            self.setTabVisible(page, moving)
        if moving != self._moving:
            self.setCurrentIndex(TRACE if moving else FOCUS)
        self._moving = moving

    def _show_new_curve(self) -> None:
        if self._model.curve.value is not None:
            self.setCurrentIndex(FOCUS)


class EyePane(PlotPane):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__("Eye diagram", Axis("Time", "chips"), Axis("Level"))
        self._model = model
        self._drawn: Message | None = None
        for value in (model.reception.decoding, model.chosen):
            value.listen(self._render)
        self._render()

    def _render(self) -> None:
        message = self._model.message
        if message is None:
            self.layers.remove("eye")
        elif message is not self._drawn and message.settled:
            chips, levels = (each[:MOST_EYE_POINTS] for each in eye_diagram(message))
            self.layers.points("eye", chips, levels, 0, size=3)
        self._drawn = message
        self.show_traces([], x=(0, EYE_CHIPS), y=EYE_LEVELS)


class EnergyPane(ImagePane):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__(
            "Where the signal is",
            X_AXIS,
            Y_AXIS,
            unit="Amplitude / noise",
            square=True,
            y_down=True,
        )
        self._model = model
        self._mapped: Source | None = None
        for value in (model.reception.decoding, model.chosen):
            value.listen(self._render)
        self._render()

    def _render(self) -> None:
        source, array = self._model.source, self._model.array.value
        if source is self._mapped and source is not None:
            return
        self._mapped = source
        if source is None or array is None:
            self.clear("The map appears once a message is found.")
        elif source.energy_map is None:
            self.clear("Only the latest messages keep their maps.")
        else:
            levels = 0, float(source.energy_map.max())
            show_spanning(self, source.energy_map, array.shape[3:], levels)
            self.layers.points("source", source.x_px, source.y_px, DETECTION, size=20)


class FocusPane(PlotPane):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__("Focus curve", Axis("Disparity", "px"), Axis("Agreement"))
        self._model = model
        self.follow(model.sweeping)
        self.clicked.connect(self._focus_at)
        model.curve.listen(self._render)
        model.disparity_px.listen(self._mark_focus)
        self._render()

    def _along_axis(self, disparity_px: float) -> float:
        array = self._model.array.value
        if array is None or not array.gives_depth:
            return disparity_px
        return array.rig.depth_mm(disparity_px)

    def _render(self) -> None:
        curve, array = self._model.curve.value, self._model.array.value
        self._mark_focus()
        if curve is None or array is None:
            self.title.setText("Click the refocused picture to sweep the focus there")
            self.show_traces([])
            return
        axis = Axis("Depth", "mm") if array.gives_depth else Axis("Disparity", "px")
        along = np.array([self._along_axis(value) for value in curve.disparity_px])
        best, finite = self._along_axis(curve.best_disparity_px), np.isfinite(along)
        span = None
        if array.gives_depth and np.isfinite(best):
            span = (along.min(), min(along[finite].max(), FARTHEST_SHOWN * best))
        place = f"({curve.x_px:.0f}, {curve.y_px:.0f})"
        self.title.setText(
            f"Sharpest at {round(best, 0 if span else 2):g} {axis.unit}, for {place}"
        )
        self.set_axes(axis, self.y_axis)
        self.show_traces([Trace(along[finite], curve.agreement[finite])], x=span, y=(-0.2, 1.05))
        self.fit()

    def _mark_focus(self) -> None:
        at = self._along_axis(self._model.disparity_px.value)
        lines = [((at, at), (-1, 2))] if self._model.curve.value and np.isfinite(at) else []
        self.layers.lines("focus", lines, SELECTION, width=1)

    def _focus_at(self, at: float, _: float) -> None:
        array = self._model.array.value
        if array is None or self._model.curve.value is None:
            return
        if not array.gives_depth:
            self._model.focus_at(at)
        elif at > 0:
            self._model.focus_at(array.rig.disparity_px(at))


class BitRoc(RocPane):
    def __init__(self, model: OpticsModel) -> None:
        super().__init__("ROC", "0s called 1", "1s called 1")
        self._model = model
        for cause in (model.reception.finished, model.known):
            cause.listen(self._render)
        self._render()

    def _render(self) -> None:
        score = self._model.score
        self.title.setText(str(score) if score else "Type the known bits or text to score them")
        self.show_curve(roc_curve(*score.by_bit) if score else None)
