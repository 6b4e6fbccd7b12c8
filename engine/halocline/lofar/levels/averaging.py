"""One pass over a recording for its levels, which takes from the store what is already there."""

import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from halocline import __version__
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.calibration import Calibration
from halocline.lofar.deployment.store import Fingerprints, open_store
from halocline.lofar.levels.band_levels import BandLevels, LevelSettings
from halocline.lofar.levels.minutes import Welch, plan_minutes
from halocline.lofar.levels.table import LevelTable
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

_SHOWING_INTERVAL_S = 1.0


def band_levels(
    recording: SoundRecording,
    settings: LevelSettings | None = None,
    calibration: Calibration | None = None,
    *,
    store: str | PathLike[str] | None = None,
    progress: Progress = silent,
    partial: Callable[[BandLevels], None] | None = None,
) -> BandLevels:
    """Measure each minute's spectrum in hybrid millidecade bands. Gaps cost nothing.

    Parameters
    ----------
    calibration
        Without one, levels are relative to full scale.
    store
        A folder that keeps the minutes as they are computed. A later call computes only those
        that it lacks, whatever the calibration.
    partial
        Is shown the levels so far, about once a second.

    Returns
    -------
    The levels, with a row for each minute that holds a second of sound or more.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.01, 60_000)
    >>> recording = io.SoundRecording.from_samples(noise, 1000)
    >>> levels = lofar.band_levels(recording, calibration=lofar.Calibration(sensitivity_db=-170))
    >>> round(float(levels.psd_db.mean())), levels.density_unit
    (103, 'dB re 1 µPa²/Hz')
    """
    settings, calibration = settings or LevelSettings(), calibration or Calibration()
    minutes = plan_minutes(recording, on_clock=settings.clock_minutes)
    welch = Welch(recording, settings.channel)
    settings.broadband_below(recording.rate_hz / 2)  # refused before the long work
    table = LevelTable.blank(welch.bands, minutes.starts_s)
    offsets_db = calibration.offset_db(welch.bands.centres_hz)
    packed = np.dtype(
        [("sound_s", "<f4"), ("clipped_s", "<f4"), ("steps", "<i2", len(welch.bands))]
    )

    def compute(rows: slice) -> bytes:
        means = welch.spectra(minutes.samples[rows].tolist())
        return np.array([(m.sound_s, m.clipped_s, m.steps) for m in means], packed).tobytes()

    def enter(rows: slice, value: bytes) -> None:
        records = np.frombuffer(value, packed)
        for name in ("steps", "clipped_s", "sound_s"):
            getattr(table, name)[rows] = records[name]

    with open_store(Path(store) if store else None, recording) as kept:
        fingerprints = Fingerprints(recording, kept, "levels", __version__, settings.channel)
        result = BandLevels(
            origin=fingerprints.origin,
            settings=(settings, calibration),
            table=table,
            offsets_db=offsets_db,
            start_time=recording.start_time,
        )
        missing, done = [], 0
        for rows in minutes.blocks:
            progress(done / len(table))
            span = int(minutes.samples[rows.start, 0]), int(minutes.samples[rows.stop - 1, 1])
            key = fingerprints.of(*span)
            value = kept.get(key)
            if value is not None and len(value) == packed.itemsize * (rows.stop - rows.start):
                enter(rows, value)
                done += rows.stop - rows.start
            else:
                missing.append((rows, key))
        shown_at_s = -np.inf
        values = map_blocks(compute, (rows for rows, _ in missing))
        for (rows, key), value in zip(missing, values, strict=True):
            enter(rows, value)
            if store:
                kept.put(key, value)
            done += rows.stop - rows.start
            progress(done / len(table))
            if partial and time.monotonic() > shown_at_s + _SHOWING_INTERVAL_S:
                partial(replace(result, table=table.part(slice(None))))
                shown_at_s = time.monotonic()
    if not table.sound_s.any():
        raise InputError(
            f"Channel {settings.channel} of {recording.name} holds no sound: its samples are "
            "missing or all alike. Choose another channel or file."
        )
    return result
