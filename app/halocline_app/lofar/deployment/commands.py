"""`halocline levels`."""

from dataclasses import dataclass

from halocline import lofar
from halocline.io.recordings import SoundRecording
from halocline.progress import Progress
from halocline.settings import Settings, setting
from halocline_app.cli.declarations import Job


@dataclass(frozen=True, kw_only=True)
class StoreSettings(Settings, key="store"):
    store: str | None = setting(
        None,
        help="A folder that keeps the minutes as they are computed, so that a stopped run resumes "
        "and a later one reads only new files. The window can use the same folder.",
        unset="none",
    )


def measure_levels(
    recording: SoundRecording,
    progress: Progress,
    settings: lofar.LevelSettings,
    calibration: lofar.Calibration,
    keeping: StoreSettings,
) -> lofar.BandLevels:
    return lofar.band_levels(
        recording, settings, calibration, store=keeping.store, progress=progress
    )


JOB = Job(
    settings=(lofar.LevelSettings, lofar.Calibration, StoreSettings),
    result=lofar.BandLevels,
    run=measure_levels,
)
