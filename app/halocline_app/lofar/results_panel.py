"""What lies under the lofargram: the tracks, DEMON, and for a simulated scene its ROC curve."""

import math

from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QHBoxLayout,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from halocline_app.lofar.demon_panel import DemonPanel
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.pictures import View
from halocline_app.lofar.track_list import TrackList
from halocline_app.widgets.plot_pane import PlotPane, Trace
from halocline_app.widgets.text import ElidedLabel
from halocline_app.widgets.view_box import Axis

_TITLES = ("Tracks", "DEMON", "ROC")


class ResultsPanel(QWidget):
    def __init__(self, model: LofarModel) -> None:
        super().__init__()
        self._model = model
        self.table, self.demon = TrackList(model), DemonPanel(model)
        self.roc = PlotPane(
            "ROC of this scene's cells",
            Axis("Share of noise cells marked"),
            Axis("Line cells found"),
        )
        self.roc.follow(model.detection_job)
        self.pages, stack = QTabBar(), QStackedWidget()
        self.pages.setDrawBase(False)
        self.pages.setUsesScrollButtons(False)
        self.pages.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        for title, page in zip(_TITLES, (self.table, self.demon, self.roc), strict=True):
            self.pages.addTab(title)
            stack.addWidget(page)
        self.pages.currentChanged.connect(stack.setCurrentIndex)
        self.summary, self.buttons = ElidedLabel(role="muted"), QToolBar()
        row = QHBoxLayout()
        row.setSpacing(12)
        row.addWidget(self.pages)
        row.addWidget(self.summary, 1)
        row.addWidget(self.buttons)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row)
        layout.addWidget(stack, 1)
        for source in (model.findings, model.detection_job.state, model.selection):
            source.listen(self._show_summary)
        for pictures in (model.recorded, model.suppressed):
            pictures.drawn.listen(self._show_summary)
            pictures.detail.listen(self._show_summary)
        for settings in (model.detector, model.look):  # they choose the picture that is measured
            settings.listen(self._show_summary)
        model.findings.listen(self._show_roc)
        self._show_roc()

    def show_buttons(self, actions: list[QAction]) -> None:
        if actions != self.buttons.actions():
            self.buttons.clear()
            self.buttons.addActions(actions)

    def _show_summary(self) -> None:
        findings, state = self._model.findings.value, self._model.detection_job.state.value
        if (selection := self._model.selection.value) is not None:
            text = self._describe(selection)
        elif state.busy and state.stale:
            text = "Finding lines…"
        elif state.failure or not findings:
            text = ""
        else:
            text = "Stopped: F5 searches again" if state.stale else findings.summary()
        self.summary.setText(text)

    def _describe(self, selection: View) -> str:
        (start_s, end_s), (low_hz, high_hz) = selection.span_s, selection.band_hz
        parts = [f"Selection: {end_s - start_s:.1f} s", f"{low_hz:.2f}–{high_hz:.2f} Hz"]
        for pictures in self._model.shown:
            drawn, picture = (
                pictures.drawn.value,
                pictures.sharpest(selection.span_s, selection.band_hz),
            )
            level_db = (
                picture.band_level_db(selection.band_hz, selection.span_s) if picture else math.nan
            )
            if drawn and math.isfinite(level_db):
                after = " after suppression" * (drawn.lofargram.suppression != "off")
                parts.append(f"{level_db:.2f} {drawn.lofargram.calibration.level_unit}{after}")
        return "  ·  ".join(parts)

    def _show_roc(self) -> None:
        findings = self._model.findings.value
        score = findings.score if findings else None
        if score is None:
            self.pages.removeTab(_TITLES.index("ROC"))
        elif self.pages.count() < len(_TITLES):
            self.pages.addTab("ROC")
        traces = [Trace(score.false_cells, score.found_cells)] if score else []
        self.roc.show_traces(traces, x=(0, 0.05), y=(0, 1.02))
