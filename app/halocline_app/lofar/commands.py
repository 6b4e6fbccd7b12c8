"""`halocline lines`, `halocline simulate lofar` and `halocline train drnet|floor`."""

from dataclasses import replace

from halocline import lofar
from halocline.io.recordings import SoundRecording
from halocline.learning.task import Task
from halocline.lofar.detection.settings import DRNetSettings, FloorSettings
from halocline.lofar.lofargram.clipping import clipped_seconds
from halocline.progress import Progress, portion
from halocline_app.cli.declarations import Job, Simulator, Training


def find_lines(
    recording: SoundRecording,
    progress: Progress,
    settings: lofar.DetectionSettings,
    calibration: lofar.Calibration,
    contacts: lofar.ContactSettings,
) -> lofar.Report:
    report = lofar.detect_recording(
        recording, settings, calibration, contacts, progress=portion(progress, 0, 0.95)
    )
    clipped = clipped_seconds(recording, settings.channel, portion(progress, 0.95, 1))
    return replace(report, clipped_seconds=clipped)


def drnet_task(settings: DRNetSettings) -> Task:
    from halocline.lofar.detection.drnet.training import DRNetTask

    return DRNetTask(settings)


def floor_task(settings: FloorSettings) -> Task:
    from halocline.lofar.detection.floor.relief_training import FloorTask

    return FloorTask(settings)


JOB = Job(
    settings=(lofar.DetectionSettings, lofar.Calibration, lofar.ContactSettings),
    result=lofar.Report,
    run=find_lines,
)
SIMULATOR = Simulator(
    settings=lofar.SceneSettings,
    run=lambda settings, progress: lofar.simulate(settings),
    opening={"scene": "passage", "alpha": 1.9, "duration_s": 300.0},
)
TRAININGS = {
    "drnet": Training(settings=DRNetSettings, task=drnet_task),
    "floor": Training(settings=FloorSettings, task=floor_task),
}
