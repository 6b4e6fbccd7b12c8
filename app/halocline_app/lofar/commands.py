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
    channels = range(recording.channels) if settings.all_channels else [settings.channel]
    clipped = {
        s for c in channels for s in clipped_seconds(recording, c, portion(progress, 0.95, 1))
    }
    return replace(report, clipped_seconds=sorted(clipped))


def drnet_task(settings: DRNetSettings) -> Task:
    from halocline.lofar.detection.drnet.training import DRNetTask

    return DRNetTask(settings)


def floor_task(settings: FloorSettings) -> Task:
    from halocline.lofar.detection.floor.relief_training import FloorTask

    return FloorTask(settings)


def _unused(scene: lofar.SceneSettings) -> tuple[str, ...]:
    of_vessels = ("vessels", "vessel_db")
    of_lines = ("lines", "msnr_db", "first_line_db", "wander_hz", "fading_db", "line_band_hz")
    return {"passage": of_lines, "noise": of_lines + of_vessels}.get(scene.scene, of_vessels)


JOB = Job(
    settings=(lofar.DetectionSettings, lofar.Calibration, lofar.ContactSettings),
    result=lofar.Report,
    run=find_lines,
)
SIMULATOR = Simulator(
    settings=lofar.SceneSettings,
    run=lambda settings, progress: lofar.simulate(settings),
    opening={"scene": "passage", "alpha": 1.9, "duration_s": 300.0},
    unused=_unused,
)
TRAININGS = {
    "drnet": Training(settings=DRNetSettings, task=drnet_task),
    "floor": Training(settings=FloorSettings, task=floor_task),
}
