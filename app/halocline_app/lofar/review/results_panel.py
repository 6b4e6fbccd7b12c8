"""What lies under the lofargram: the list, an approach, DEMON, and a simulation's ROC curve."""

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

from halocline_app.lofar.display.pictures import View
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.review.contact_panel import ContactPanel
from halocline_app.lofar.review.track_list import TrackList
from halocline_app.lofar.search.roc_pane import CellRoc
from halocline_app.lofar.sound.demon_panel import DemonPanel
from halocline_app.widgets.table import TablePanel
from halocline_app.widgets.text import ElidedLabel

_PAGES: dict[str, type[TrackList | ContactPanel | DemonPanel | CellRoc]] = {
    "Contacts": TrackList,
    "Approach": ContactPanel,
    "DEMON": DemonPanel,
    "ROC": CellRoc,
}


class ResultsPanel(QWidget):
    def __init__(self, model: LofarModel) -> None:
        super().__init__()
        self._model = model
        self.table = TrackList(model)
        self.pages, self._stack = QTabBar(), QStackedWidget()
        self.buttons = QToolBar()
        self._list = TablePanel(self.table, self.buttons)
        self._stack.addWidget(self._list)
        self.pages.setDrawBase(False)
        self.pages.setUsesScrollButtons(False)
        self.pages.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        for title in _PAGES:
            self.pages.addTab(title)
        self.pages.currentChanged.connect(self._turn_to)
        self.summary = ElidedLabel(role="muted")
        row = QHBoxLayout()
        row.setSpacing(12)
        row.addWidget(self.pages)
        row.addWidget(self.summary, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row)
        layout.addWidget(self._stack, 1)
        for source in (model.searcher.findings, model.searcher.job.state, model.selection):
            source.listen(self._show_summary)
        for pictures in (model.recorded, model.suppressed):
            pictures.drawn.listen(self._show_summary)
            pictures.detail.listen(self._show_summary)
        for settings in (model.detector, model.look):  # they choose the picture that is measured
            settings.listen(self._show_summary)
        model.searcher.findings.listen(self._offer_roc)
        self._offer_roc()

    @property
    def page(self) -> QWidget | None:
        return self._stack.currentWidget()

    def show_buttons(self, actions: list[QAction]) -> None:
        if actions != self.buttons.actions():
            self.buttons.clear()
            self.buttons.addActions(actions)

    def _turn_to(self, index: int) -> None:
        """A page is built when it is first shown, so that the tab opens sooner."""
        kind = _PAGES[self.pages.tabText(index)]
        page = self._list if kind is TrackList else self._stack.findChild(kind)
        if page is None:
            self._stack.addWidget(page := kind(self._model))
        self._stack.setCurrentWidget(page)

    def _show_summary(self) -> None:
        findings, state = self._model.searcher.findings.value, self._model.searcher.job.state.value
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

    def _offer_roc(self) -> None:
        findings = self._model.searcher.findings.value
        if findings is None or findings.score is None:
            self.pages.removeTab(list(_PAGES).index("ROC"))
        elif self.pages.count() < len(_PAGES):
            self.pages.addTab("ROC")
