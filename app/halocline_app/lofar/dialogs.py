"""The sweep and the training of DRNet, each in a dialog of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from halocline.errors import InputError
from halocline.learning.task import Task, TrainingSettings
from halocline.lofar.detection.drnet.labels import LabelledRecording
from halocline.lofar.detection.settings import DRNetSettings
from halocline.settings import setting
from halocline_app.lofar.model import LofarModel
from halocline_app.shell.tab import Tab
from halocline_app.widgets.dialogs.sweep_dialog import SweepDialog
from halocline_app.widgets.dialogs.training_dialog import TrainingDialog


@dataclass(frozen=True, kw_only=True)
class FineTuning(DRNetSettings):
    use_annotations: bool = setting(
        True,
        label="Learn from my annotations",
        help="Mix this recording's accepted tracks and marked noise into the simulated examples.",
    )


def sweep(tab: Tab, model: LofarModel) -> SweepDialog:
    from halocline.lofar.detection.evaluation import sweeps

    settings = sweeps.SweepSettings().updated({"method": model.detector.value.method})
    return SweepDialog(tab, "Detection against alpha and MSNR", settings, sweeps.sweep)


def training(tab: Tab, model: LofarModel) -> TrainingDialog:
    def prepare(settings: FineTuning) -> Callable[[], Task]:
        recording = model.recording
        detection = replace(model.detection_settings(), channel=model.channel, all_channels=False)
        noise_s = model.notebook.noise_spans_s(model.channel)
        tracks = [
            (each.times_s, each.frequencies_hz)
            for each in model.notebook.annotations
            if each.is_line and (each.decision, each.channel) == ("accepted", model.channel)
        ]
        if settings.use_annotations and not (tracks or noise_s):
            raise InputError(
                "Accept some tracks or mark some noise first, or turn off “Learn from my "
                "annotations” to train on simulated sound alone."
            )

        def build() -> Task:
            from halocline.lofar.detection.drnet.training import DRNetTask

            if recording is None or not settings.use_annotations:
                return DRNetTask(settings)
            own = LabelledRecording(recording, detection, tracks, noise_s)
            return DRNetTask(settings, labelled=[own])

        return build

    def use(weights: Path) -> None:
        model.detector.set(replace(model.detector.value, method="drnet", weights=str(weights)))

    run = TrainingSettings(start_from="shipped")
    return TrainingDialog(tab, "drnet", FineTuning(), prepare, use, run=run)
