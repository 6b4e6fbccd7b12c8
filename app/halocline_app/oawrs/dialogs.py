"""The dialogs for the array's shape, the paper's sweeps, and training a network on the array."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from halocline.learning.task import Task
from halocline.oawrs import deconvolution
from halocline.oawrs.deconvolution.evaluation.sweep import SweepSettings, run_sweep
from halocline.oawrs.deconvolution.pattern import FEWEST_ELEMENTS, MOST_ELEMENTS
from halocline.settings import Settings
from halocline_app.oawrs.commands import TRAININGS
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.array_view import ArrayView
from halocline_app.shell.tab import Tab
from halocline_app.widgets.dialogs.sweep_dialog import SweepDialog
from halocline_app.widgets.dialogs.training_dialog import TrainingDialog


def add_to(tab: Tab, model: OawrsModel) -> None:
    tab.add_dialog("Array shape and beam pattern…", lambda: ArrayView(tab, model))
    tab.add_dialog(
        "Sweep SNR, elements or bearing…",
        lambda: SweepDialog(tab, "Compare methods", SweepSettings(), run_sweep),
    )
    for network in TRAININGS:
        text = f"Train for this array: {deconvolution.METHODS[network].label}…"
        tab.add_dialog(text, partial(_training, tab, model, network))


def _training(tab: Tab, model: OawrsModel, network: str) -> TrainingDialog:
    training = TRAININGS[network]

    def use(weights: Path) -> None:
        model.change(method=network, weights=str(weights))

    def suggest() -> dict[str, object]:
        beams = model.cbf.value.beams if model.cbf.value else None
        if beams is None or not FEWEST_ELEMENTS <= (beams.elements or 0) <= MOST_ELEMENTS:
            return {}
        spacing = round(min(max(beams.spacing_wavelengths, 0.05), 50), 3)
        return {"elements": beams.elements, "taper": beams.taper, "spacing_wavelengths": spacing}

    def prepare(settings: Settings) -> Callable[[], Task]:
        return partial(training.task, settings)

    return TrainingDialog(tab, network, training.settings(), prepare, use, suggest=suggest)
