"""The result of `halocline levels`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from halocline.array_types import Float32s, Float64s, Floats
from halocline.errors import InputError
from halocline.lofar.calibration import Calibration
from halocline.lofar.levels.bands import Bands, decidecades
from halocline.lofar.levels.distribution import PERCENTS, Distribution, distribution_of
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.levels.table import STEP_DB, LevelTable
from halocline.lofar.lofargram.grid import usable_band
from halocline.progress import Progress, silent
from halocline.results.formats import Formats
from halocline.results.result import BaseResult, Variable
from halocline.settings import Settings, setting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BROADBAND_FROM_HZ, _SLOW_NYQUIST_HZ = 10.0, 100.0


@dataclass(frozen=True, kw_only=True)
class LevelSettings(Settings, key="levels"):
    """What `band_levels` measures.

    Examples
    --------
    >>> lofar.LevelSettings(broadband_hz=(20, 1000)).broadband_hz
    (20.0, 1000.0)
    """

    channel: int = setting(0, help="The channel to measure, counted from 0.", low=0)
    broadband_hz: tuple[float, float] | None = setting(
        None,
        label="Level band",
        help="The band of the broadband level. By default from 10 Hz (1 Hz below 200 samples a "
        "second) to half the sample rate.",
        low=0,
        high=1e7,
    )
    clock_minutes: bool = setting(
        True,
        help="Begin each row on a minute of UTC, as exchanged levels do. Otherwise the minutes "
        "count from the first sample.",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.broadband_hz and self.broadband_hz[0] >= self.broadband_hz[1]:
            raise InputError("The broadband's upper frequency must be above its lower one.")

    def broadband_below(self, nyquist_hz: float) -> tuple[float, float]:
        usual_hz = _BROADBAND_FROM_HZ if nyquist_hz >= _SLOW_NYQUIST_HZ else 1.0
        return _cut_at(nyquist_hz, self.broadband_hz or (usual_hz, nyquist_hz))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BandLevels(BaseResult):
    """A spectrum for each minute that holds sound, and the levels that follow from those.

    Densities are in `density_unit` and band levels in `level_unit`. A minute whose samples are
    all missing or all alike has NaN for its levels.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 120_000)
    >>> levels = lofar.band_levels(io.SoundRecording.from_samples(noise, 1000))
    >>> levels.psd_db.shape, levels.sound_s.tolist()
    ((2, 496), [60.0, 60.0])
    >>> levels.band_level_db((0, 500)).round().tolist()
    [-20.0, -20.0]
    """

    job = "levels"

    table: LevelTable
    offsets_db: Float64s  # [band]: the calibration, as it was when the levels were made
    start_time: datetime | None  # of the timeline

    @classmethod
    def formats(cls) -> Formats:
        from halocline.lofar.levels.level_files import FORMATS

        return FORMATS

    @property
    def level_settings(self) -> LevelSettings:
        return next(each for each in self.settings if isinstance(each, LevelSettings))

    @property
    def calibration(self) -> Calibration:
        return next(each for each in self.settings if isinstance(each, Calibration))

    @property
    def density_unit(self) -> str:
        return self.calibration.density_unit

    @property
    def level_unit(self) -> str:
        return self.calibration.level_unit

    @property
    def times_s(self) -> Float64s:
        """When each row's minute begins, in seconds after `start_time`."""
        return self.table.starts_s

    @property
    def sound_s(self) -> Float32s:
        """The seconds of sound that stand behind each row."""
        return self.table.sound_s

    @property
    def frequencies_hz(self) -> Float64s:
        """The centres of the hybrid millidecade bands."""
        return self.table.bands.centres_hz

    @property
    def band_edges_hz(self) -> Float64s:
        """The edges of the hybrid millidecade bands: one more than the centres."""
        return self.table.bands.edges_hz

    @property
    def psd_db(self) -> Float32s:
        """The spectral density [row, band], to a hundredth of a decibel."""
        return self.psd_rows_db(slice(None))

    @property
    def broadband_hz(self) -> tuple[float, float]:
        return self.level_settings.broadband_below(float(self.band_edges_hz[-1]))

    @cached_property
    def broadband_db(self) -> Float64s:
        """Each row's level in `broadband_hz`."""
        return self.band_level_db(self.broadband_hz)

    @property
    def decidecades(self) -> Bands:
        """The `centres_hz` and `edges_hz` of the decidecade (third-octave) bands."""
        return decidecades(float(self.band_edges_hz[-1]))

    @cached_property
    def decidecade_db(self) -> Float64s:
        """The level [row, band] in each of the `decidecades`."""
        return self._levels_db(self.decidecades.edges_hz)

    def psd_rows_db(self, rows: slice) -> Float32s:
        """Some rows of `psd_db`, for a deployment too long to unpack at once."""
        levels_db = self.table.steps[rows] * np.float32(STEP_DB)
        levels_db += self.offsets_db.astype(np.float32)
        levels_db[self.sound_s[rows] == 0] = np.nan
        return levels_db

    def band_level_db(self, band_hz: tuple[float, float]) -> Float64s:
        """Each row's level in any band."""
        return self._levels_db(np.array(_cut_at(self.band_edges_hz[-1], band_hz), float))[:, 0]

    def distribution(
        self, percents: Sequence[float] = PERCENTS, progress: Progress = silent
    ) -> Distribution:
        """The mean spectrum, the percentile spectra and the spectral probability density."""
        if not all(0 <= percent <= 100 for percent in percents):
            raise InputError(f"Percentiles lie from 0 to 100, not at {list(percents)}.")
        return distribution_of(self.table, self.offsets_db, percents, progress)

    def during(self, span_s: tuple[float, float]) -> Self:
        """The rows whose minutes overlap a span of the timeline."""
        first = np.searchsorted(self.times_s, span_s[0] - ROW_S, "right")
        rows = slice(first, np.searchsorted(self.times_s, span_s[1]))
        return replace(self, table=self.table.part(rows))

    def calibrated(self, calibration: Calibration) -> Self:
        """The same levels under another calibration. No sound is read."""
        settings = self.level_settings, calibration
        return replace(
            self, settings=settings, offsets_db=calibration.offset_db(self.frequencies_hz)
        )

    def utc(self, time_s: float) -> datetime | None:
        return self.start_time and self.start_time + timedelta(seconds=time_s)

    def summary(self) -> dict[str, Any]:
        heard, sound_s = self.sound_s > 0, float(self.sound_s.sum(dtype=float))
        power = 10 ** (self.broadband_db[heard] / 10) @ self.sound_s[heard]
        return {
            "minutes": len(self.table),
            "sound_s": round(sound_s, 1),
            "bands": len(self.table.bands),
            "broadband_db": round(10 * float(np.log10(power / sound_s)), 2) if sound_s else None,
            "level_unit": self.level_unit,
            "clipped_s": float(self.table.clipped_s.sum(dtype=float)),
        }

    def rows(self) -> Sequence[Mapping[str, Any]]:
        """Each minute's time, seconds of sound, broadband level and decidecade levels."""
        names = ["start_s", "sound_s", "clipped_s", "broadband_db"]
        names += [f"decidecade_{centre_hz:.5g}_hz" for centre_hz in self.decidecades.centres_hz]
        columns: list[Floats] = [
            self.times_s,
            self.sound_s,
            self.table.clipped_s,
            self.broadband_db,
        ]
        values = np.column_stack([*columns, self.decidecade_db]).round(3).tolist()
        return [
            {"start_utc": self.utc(time_s), **dict(zip(names, row, strict=True))}
            for time_s, row in zip(self.times_s.tolist(), values, strict=True)
        ]

    def variables(self) -> Mapping[str, Variable]:
        time = Variable(("time",), self.times_s, "s")
        if self.start_time is not None:
            start = np.datetime64(self.start_time.replace(tzinfo=None), "ns")
            time = Variable(("time",), start + np.rint(self.times_s * 1e6).astype("m8[us]"))
        psd = Variable(("time", "frequency"), self.psd_db, self.density_unit)
        return {"time": time, "psd": psd, **self.lesser_variables()}

    def lesser_variables(self) -> dict[str, Variable]:
        """All of `variables` but the times and the densities."""
        spread, thirds, density = self.distribution(), self.decidecades, self.density_unit
        return {
            "frequency": Variable(("frequency",), self.frequencies_hz, "Hz"),
            "frequency_bounds": Variable(("frequency", "bound"), self.table.bands.bounds_hz, "Hz"),
            "effort": Variable(("time",), self.sound_s, "s"),
            "clipped": Variable(("time",), self.table.clipped_s, "s"),
            "calibration": Variable(("frequency",), self.offsets_db, "dB"),
            "broadband_level": Variable(("time",), self.broadband_db, self.level_unit),
            "decidecade": Variable(("decidecade",), thirds.centres_hz, "Hz"),
            "decidecade_bounds": Variable(("decidecade", "bound"), thirds.bounds_hz, "Hz"),
            "decidecade_level": Variable(
                ("time", "decidecade"), self.decidecade_db, self.level_unit
            ),
            "psd_mean": Variable(("frequency",), spread.mean_db, density),
            "percentile": Variable(("percentile",), np.array(spread.percents, float), "percent"),
            "psd_percentile": Variable(("percentile", "frequency"), spread.percentiles_db, density),
            "psd_bin": Variable(("psd_bin",), spread.levels_db, density),
            "spectral_probability_density": Variable(
                ("psd_bin", "frequency"), spread.probability, "1"
            ),
        }

    def draw(self, figure: "Figure") -> None:
        from halocline.lofar.levels.figure import draw_levels

        draw_levels(self, figure)

    def _levels_db(self, edges_hz: Float64s) -> Float64s:
        power = np.empty((len(self.table), len(edges_hz) - 1))
        if not power.size:
            return power
        lows_hz, highs_hz = self.table.bands.bounds_hz.T[:, :, None]
        shared_hz = np.minimum(highs_hz, edges_hz[1:]) - np.maximum(lows_hz, edges_hz[:-1])
        first, last = np.flatnonzero((shared_hz > 0).any(axis=1))[[0, -1]]
        used = slice(first, last + 1)
        weights = np.maximum(shared_hz[used], 0) * 10 ** (self.offsets_db[used, None] / 10)
        for rows in self.table.chunks():
            power[rows] = self.table.density(rows, used) @ weights
        power[self.sound_s == 0] = np.nan
        return 10 * np.log10(power)


def _cut_at(nyquist_hz: float, band_hz: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= band_hz[0] < band_hz[1]:
        raise InputError(f"A band must rise from 0 Hz or more, unlike {band_hz}.")
    return usable_band(band_hz, 2 * nyquist_hz)
