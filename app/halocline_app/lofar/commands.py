"""`halocline lines`, `halocline simulate lofar` and `halocline train drnet`."""

from pathlib import Path
from typing import Any

from halocline import lofar
from halocline.io.recordings import SoundRecording
from halocline.learning.task import Task
from halocline.lofar.detection.settings import DRNetSettings
from halocline.lofar.lofargram.clipping import clipped_seconds
from halocline.progress import Progress, portion
from halocline_app.cli.declarations import Job, Simulator, Training

_WRITERS = {".csv": lofar.Report.write_csv, ".txt": lofar.Report.write_raven}


def find_lines(
    recording: SoundRecording,
    output: Path,
    progress: Progress,
    settings: lofar.DetectionSettings,
    calibration: lofar.Calibration,
) -> dict[str, Any]:
    """Write JSON, or by the output's suffix a CSV file or (.txt) a Raven selection table."""
    calibration.offset_db(0)  # a bad curve is refused before the long work
    detection = lofar.detect_recording(recording, settings, progress=portion(progress, 0, 0.95))
    report = lofar.Report(
        recording=recording,
        annotations=lofar.detected_lines(detection, settings),
        settings=settings,
        calibration=calibration,
        detection=detection,
        clipped_seconds=clipped_seconds(recording, settings.channel, portion(progress, 0.95, 1)),
    )
    _WRITERS.get(output.suffix.lower(), lofar.Report.write_json)(report, output)
    return {
        "present": detection.present,
        "tracks": len(detection.tracks),
        "alpha": round(detection.alpha, 2),
        "clipped_s": len(report.clipped_seconds),
    }


def drnet_task(settings: DRNetSettings) -> Task:
    from halocline.lofar.detection.drnet.training import DRNetTask

    return DRNetTask(settings)


JOB = Job(settings=(lofar.DetectionSettings, lofar.Calibration), suffix=".json", run=find_lines)
SIMULATOR = Simulator(
    settings=lofar.SceneSettings, run=lambda settings, progress: lofar.simulate(settings)
)
TRAININGS = {"drnet": Training(settings=DRNetSettings, task=drnet_task)}
