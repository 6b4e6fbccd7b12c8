"""How well the detector tells a simulated scene's line cells from its noise."""

from halocline_app.lofar.model import LofarModel
from halocline_app.widgets.panes.roc_pane import RocPane


class CellRoc(RocPane):
    def __init__(self, model: LofarModel) -> None:
        labels = "Share of noise cells marked", "Line cells found"
        super().__init__("ROC of this scene's cells", *labels, widest=0.05)
        self._model = model
        self.follow(model.searcher.job)
        model.searcher.findings.listen(self._render)
        self._render()

    def _render(self) -> None:
        findings = self._model.searcher.findings.value
        score = findings.score if findings else None
        self.show_curve((score.false_cells, score.found_cells) if score else None)
