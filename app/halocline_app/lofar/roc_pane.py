"""How well the detector tells a simulated scene's line cells from its noise."""

from halocline_app.lofar.model import LofarModel
from halocline_app.widgets.plot_pane import PlotPane, Trace
from halocline_app.widgets.view_box import Axis


class RocPane(PlotPane):
    def __init__(self, model: LofarModel) -> None:
        axes = Axis("Share of noise cells marked"), Axis("Line cells found")
        super().__init__("ROC of this scene's cells", *axes)
        self._model = model
        self.follow(model.detection_job)
        model.findings.listen(self._render)
        self._render()

    def _render(self) -> None:
        findings = self._model.findings.value
        score = findings.score if findings else None
        traces = [Trace(score.false_cells, score.found_cells)] if score else []
        self.show_traces(traces, x=(0, 0.05), y=(0, 1.02))
