"""The dialogs for the paper's sweeps and for training a network on the open array."""

from functools import partial
from pathlib import Path

from halocline.oawrs import deconvolution
from halocline.oawrs.deconvolution.beams import FEWEST_ELEMENTS, MOST_ELEMENTS
from halocline.oawrs.deconvolution.sweep import SweepSettings, run_sweep
from halocline_app.oawrs.commands import TRAININGS
from halocline_app.oawrs.model import OawrsModel
from halocline_app.shell.tab import Tab
from halocline_app.widgets.sweep_dialog import SweepDialog
from halocline_app.widgets.training_dialog import TrainingDialog


class Studies:
    """A dialog is made when first asked for and then kept, with its results."""

    def __init__(self, tab: Tab, model: OawrsModel) -> None:
        self._tab, self._model = tab, model
        self._sweep: SweepDialog | None = None
        self._trainings: dict[str, TrainingDialog] = {}
        tab.add_tool("Sweep SNR, elements or bearing…", self.sweep)
        for network in TRAININGS:
            label = deconvolution.METHODS[network].label
            tab.add_tool(f"Train for this array: {label}…", partial(self.train, network))

    def sweep(self) -> SweepDialog:
        if self._sweep is None:
            self._sweep = SweepDialog(self._tab, "Compare methods", SweepSettings(), run_sweep)
        self._sweep.show()
        return self._sweep

    def train(self, network: str) -> TrainingDialog:
        training = TRAININGS[network]

        def use(weights: Path) -> None:
            self._model.change(method=network, weights=str(weights))

        if network not in self._trainings:
            self._trainings[network] = TrainingDialog(
                self._tab,
                network,
                training.settings(),
                lambda settings: partial(training.task, settings),
                use,
            )
        dialog, cbf = self._trainings[network], self._model.cbf.value
        if cbf is not None and not dialog.job.busy:
            beams = cbf.beams
            pattern: dict[str, object] = {"elements": beams.elements, "taper": beams.taper}
            pattern["spacing_wavelengths"] = round(min(max(beams.spacing_wavelengths, 0.05), 50), 3)
            if FEWEST_ELEMENTS <= (beams.elements or 0) <= MOST_ELEMENTS:
                dialog.settings.set(dialog.settings.value.updated(pattern))
        dialog.show()
        return dialog
