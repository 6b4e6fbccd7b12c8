"""The SNR and level of a path that an analyst has drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Floats
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.frontend.frames import runs
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.joining.linking import levels_db
from halocline.lofar.detection.settings import DetectionSettings
from halocline.lofar.detection.tile import Line
from halocline.lofar.detection.tracker.paths import Meter
from halocline.lofar.detection.tracks import Track


def measure_track(
    recording: SoundRecording,
    times_s: Sequence[float] | Floats,
    frequencies_hz: Sequence[float] | Floats,
    settings: DetectionSettings,
) -> Track:
    """A path drawn by hand, with its SNR and level. They are NaN where there is no sound."""
    order = np.argsort(times_s)
    times, path_hz = np.asarray(times_s, float)[order], np.asarray(frequencies_hz, float)[order]
    nyquist_hz = recording.rate_hz / 2
    if not (
        len(times) > 1 and times[0] < times[-1] and 0 < path_hz.min() <= path_hz.max() < nyquist_hz
    ):
        raise InputError(f"A track needs two times or more, between 0 and {nyquist_hz:g} Hz.")
    band_hz = path_hz.min(), min(path_hz.max() * 1.001, nyquist_hz)
    front = FrontEnd(recording, replace(settings, band_hz=band_hz, time_step_s=None))
    found = []
    for stretch in front.stretches(times[0] - front.step_s / 2, times[-1] + front.step_s / 2):
        steps = np.arange(stretch.stop - stretch.start) + 0.5
        cells = np.interp((stretch.start + steps) * front.step_s, times, path_hz) / front.cell_hz
        for band, tile, raw in zip(front.bands, *front.tiles(stretch)[:2], strict=True):
            inside = (cells >= band.core[0] - 1) & (cells < band.core[1]) & (tile.present > 0)
            for span in runs(inside):
                line = Line(steps=steps, cells=cells - tile.origin, span=span, score=0)
                found.append(Meter(tile, raw).measure(line))
    level_db, snr_db = levels_db(np.hstack(found)) if found else (np.nan, np.nan)
    return Track(
        times_s=times,
        frequencies_hz=path_hz,
        start_s=float(times[0]),
        end_s=float(times[-1]),
        snr_db=snr_db,
        level_db=level_db,
        channel=settings.channel,
    )
