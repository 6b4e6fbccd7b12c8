"""Time-varying gain, calibration and decibels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.settings import LevelSettings

_MOST_GAIN_DB = 200.0  # single precision holds this on top of any level


@dataclass(frozen=True, kw_only=True, eq=False)
class LevelScale:
    row_gain: NDArray[np.float32]
    offset_db: float
    unit: str

    @classmethod
    def of(
        cls, source: ArrayRecording | BeamformedImage | None, beams: Beams, settings: LevelSettings
    ) -> Self:
        unit, offset_db = "dBFS", 0.0
        if isinstance(source, BeamformedImage):
            unit = str(source.attributes.get("level_unit", "dB"))
        full_scale_db = settings.full_scale_db
        if full_scale_db is None and isinstance(source, ArrayRecording):
            full_scale_db = source.full_scale_db
        if full_scale_db is not None and "µPa" not in unit:
            unit, offset_db = "dB re 1 µPa", full_scale_db
        gain_db = np.zeros(len(beams.rows))
        if beams.active and (settings.spreading_db or settings.absorption_db_per_km):
            range_m = np.maximum(beams.rows, beams.row_step / 8)
            gain_db = settings.spreading_db * np.log10(range_m)
            gain_db += settings.absorption_db_per_km * 2 * range_m / 1000
            # The mean goes into the offset, so that intensities stay within single precision.
            middle_db = float(gain_db.max() + gain_db.min()) / 2
            gain_db, offset_db, unit = gain_db - middle_db, offset_db + middle_db, f"{unit} + TVG"
            if gain_db.max() > _MOST_GAIN_DB / 2:
                raise InputError(
                    f"The time-varying gain spans over {_MOST_GAIN_DB:g} dB. Lower the absorption."
                )
        row_gain = np.power(10, gain_db / 10).astype(np.float32)
        return cls(row_gain=row_gain, offset_db=offset_db, unit=unit)

    def gained(self, image: Image) -> Image:
        return image * self.row_gain[:, None]

    def db(self, intensity: NDArray[np.floating]) -> Image:
        """Decibels of gained intensity. Silence has no level, and so is NaN like a gap."""
        level = np.log10(np.where(intensity > 0, intensity, np.nan), dtype=np.float32)
        return np.asarray(10 * level + np.float32(self.offset_db))

    def intensity(self, level_db: Image) -> Image:
        """Undo `db` and `gained`."""
        gained = np.power(10, (level_db - np.float32(self.offset_db)) / 10)
        return np.asarray(gained / self.row_gain[:, None], np.float32)


def colour_range_db(level_db: Image) -> tuple[float, float] | None:
    """From just under the background to the strong echoes, however few cells those fill."""
    sample = level_db.ravel()[:: max(1, level_db.size // 40_000) | 1]
    sample = sample[np.isfinite(sample)]
    if not len(sample):
        return None
    background, strong = np.percentile(sample, [15, 99.9])
    high = np.clip(np.nanmax(level_db), background + 10, max(strong + 4, background + 25))
    return float(round(max(background - 2, high - 60))), float(round(high))
