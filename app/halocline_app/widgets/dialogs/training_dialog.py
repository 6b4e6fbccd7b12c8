"""Train a network from the window, watch it learn, and use the result."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QShowEvent

from halocline.errors import InputError
from halocline.learning.task import Task, TrainingSettings
from halocline.settings import Settings
from halocline_app.failures import explain
from halocline_app.shell.jobs import Reporter
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.dialogs.task_dialog import TaskDialog
from halocline_app.widgets.forms.form import SettingsForm
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis

if TYPE_CHECKING:
    from halocline.learning.trainer import TrainingReport


class TrainingDialog(TaskDialog):
    """`prepare(settings)` runs on the window's thread, where it may read the tab's work or raise
    ValueError, and returns the function that builds the task on a worker. `use(path)` loads the
    new weights into the tab. `suggest()` gives values that suit what the tab has open.
    """

    def __init__(
        self,
        tab: Tab,
        network: str,
        settings: Settings,
        prepare: Callable[[Any], Callable[[], Task]],
        use: Callable[[Path], object],
        *,
        run: TrainingSettings | None = None,
        suggest: Callable[[], Mapping[str, Any]] = dict,
    ) -> None:
        super().__init__(tab, f"Train {network}", "Training")
        self.settings, self.run = Value(settings), Value(run or TrainingSettings())
        self.weights: Path | None = None
        self._network, self._prepare, self._suggest = network, prepare, suggest
        self._suggested: Mapping[str, Any] = {}
        self._reports: list[TrainingReport] = []
        self.controls.section("Run").add(SettingsForm(self.run))
        self.controls.section("Network and examples").add(SettingsForm(self.settings))
        time = Axis("Training time", "min")
        self._loss = PlotPane("Loss", time, Axis(""))
        self._validation = PlotPane("Validation", time, Axis(""))
        self.results.addWidget(self._loss, 1)
        self.results.addWidget(self._validation, 1)
        self.use_button = self.add_button(
            "Use these weights", lambda: self.weights and use(self.weights)
        )
        self.use_button.clicked.connect(self.accept)
        self.use_button.setEnabled(False)

    def showEvent(self, event: QShowEvent) -> None:
        if (suggested := self._suggest()) != self._suggested and not self.job.busy:
            self._suggested = suggested
            self.settings.set(self.settings.value.updated(suggested))
        super().showEvent(event)

    def start(self, path: Path | None = None) -> None:
        try:
            build = self._prepare(self.settings.value)
        except InputError as error:
            self.banner.set_error(self.job, explain(error))
            return
        output = self.output_path("Save weights", "Weights (*.safetensors)", self._network, path)
        if output is None:
            return
        run = self.run.value
        if not run.resume:
            self._reports = []

        def work(reporter: Reporter) -> Path:
            from halocline.learning.trainer import train

            train(build(), output, run, progress=reporter, on_report=reporter.publish)
            return output

        self.job.submit(work, self._trained, self._show_report)

    def _trained(self, weights: Path) -> None:
        self.weights = weights
        self.use_button.setEnabled(True)

    def _show_report(self, report: "TrainingReport") -> None:
        self._reports.append(report)
        minutes = [each.seconds / 60 for each in self._reports]
        self._loss.show_traces(
            [Trace(minutes, [each.loss for each in self._reports], markers=True)]
        )
        scores = {
            name: [each.validation.get(name, float("nan")) for each in self._reports]
            for name in report.validation
        }
        self._validation.show_traces(
            [
                Trace(minutes, values, name.replace("_", " "), markers=True)
                for name, values in scores.items()
            ]
        )
