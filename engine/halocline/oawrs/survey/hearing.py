"""Each ping's beams at the survey's resolution, and the noise that was in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.response import Response
from halocline.oawrs.beamforming.active import read_echoes
from halocline.oawrs.beamforming.bands import Band, listening_bands, matched_band
from halocline.oawrs.beamforming.baseband import recorded_band_hz
from halocline.oawrs.beamforming.beamformer import response_of
from halocline.oawrs.beamforming.echoes import Echoes
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.sea.paths import pulse_peak_share
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress

_FEWEST_CELLS, _MOST_CELLS = 150, 400  # in the furthest range
_SHOAL_CELL_M = 100.0  # in coarser cells, a shoal of a few hundred metres looks like a point
_CELLS_A_ROW = 1.5
_BEAMS_A_WIDTH, _MOST_BEAMS = 2, 400  # on each side
_BESIDE = (0.75, 1.15)  # from the pulse's centre, in its bandwidths: where noise is measured


@dataclass(frozen=True, kw_only=True, eq=False)
class HeardPing:
    pose: Pose
    row_edges_m: Float64s  # half the path
    bearing_deg: Float64s
    intensity: Float32s  # [row, beam]; NaN where no whole echo was heard
    noise: Float32s  # [beam]
    looks: float  # independent ones in a row
    unit_echo: float  # a row's intensity from a scatterer of 1 m² with no loss
    response: Response
    band: Band
    speed_mps: float


class Hearing:
    def __init__(self, recording: ArrayRecording, recipe: Recipe) -> None:
        setup, echo = recording.setup, recipe.echo
        self._recording = recording
        self.band = band = matched_band(setup, echo, baseband=recording.samples.dtype.kind == "c")
        last_s = setup.start_s + recording.samples.shape[1] / setup.sample_rate_hz
        self.furthest_m = min(
            last_s * setup.sound_speed_mps / 2, (echo.range_m or (0, math.inf))[1]
        )
        resolution_m = setup.sound_speed_mps / (2 * band.width_hz)
        fine_m = np.clip(_SHOAL_CELL_M, *self.furthest_m / np.array([_MOST_CELLS, _FEWEST_CELLS]))
        automatic_m = float(f"{max(fine_m, resolution_m):.2g}")
        self.cell_m = recipe.survey.survey_cell_m or automatic_m
        looks = min(max(round(_CELLS_A_ROW * self.cell_m / resolution_m), 1), 1000)
        self._recipe = recipe.updated({"looks": looks})

        levels = {
            "the source level": setup.source_level_db,
            "the full scale": recipe.level.full_scale_db,
        }
        if recipe.level.full_scale_db is None:
            levels["the full scale"] = recording.full_scale_db
        self.missing_levels = [name for name, level_db in levels.items() if level_db is None]
        source_db, full_scale_db = (level_db or 0.0 for level_db in levels.values())
        taper = 0.0 if echo.replica or not setup.pulse_s else echo.pulse_taper
        self._echo_peak = 10 ** ((source_db - full_scale_db) / 10) * pulse_peak_share(taper)

        low_hz, high_hz = recorded_band_hz(recording)
        beside = (sorted(band.centre_hz + s * band.width_hz * np.array(_BESIDE)) for s in (-1, 1))
        margin_hz = 0.05 * (high_hz - low_hz)  # the recorder's own filter falls there
        self.noise_bands = [
            listening_bands(low, high)[0]
            for low, high in beside
            if low_hz + margin_hz < low and high < high_hz - margin_hz
        ]

    def hear_all(
        self, pings: range, apertures: Sequence[Aperture], progress: Progress
    ) -> list[HeardPing]:
        """`apertures` holds each ping's array, with its channels and shape checked."""
        heard: list[HeardPing] = []
        for ping, aperture in zip(pings, apertures, strict=True):
            progress(len(heard) / len(pings))
            heard.append(self._hear(ping, aperture))
        if not any((ping.intensity > 0).any() for ping in heard):
            raise InputError(
                "No whole echo follows the direct sound, so there is nothing to survey. Check the "
                "source's position, the start time and the pulse's length."
            )
        return [ping for ping in heard if (ping.intensity > 0).any()]

    def _hear(self, ping: int, aperture: Aperture) -> HeardPing:
        echoes = read_echoes(self._recording, ping, aperture, self.band, self._recipe, checked=True)
        band, step_m = echoes.band, echoes.span.step * echoes.step_m
        response = response_of(aperture, [band], [echoes.former.shadings], 1.0)
        beams = int(np.clip(_BEAMS_A_WIDTH * np.pi * response.wavelengths_long, 16, _MOST_BEAMS))
        bearing_deg = (np.arange(beams * (1 + aperture.full_circle)) + 0.5) * 180 / beams - 90
        intensity = echoes.cbf(bearing_deg)
        # For one pulse's length, the compressed direct sound covers every echo.
        clear_m = (echoes.pose.baseline_m + band.length_s * aperture.sound_speed_mps + step_m) / 2
        intensity[(echoes.range_m < clear_m) | (echoes.recorded < 0.99) | echoes.clipped] = np.nan
        return HeardPing(
            pose=echoes.pose,
            row_edges_m=echoes.range_m[0] + (np.arange(len(intensity) + 1) - 0.5) * step_m,
            bearing_deg=bearing_deg,
            intensity=intensity,
            noise=self._noise(ping, echoes, bearing_deg, intensity),
            looks=band.independent_looks(echoes.span.step, echoes.rate_hz),
            unit_echo=self._echo_peak * band.echo_width_s * echoes.rate_hz / echoes.span.step,
            response=response,
            band=band,
            speed_mps=aperture.sound_speed_mps,
        )

    def _noise(
        self, ping: int, echoes: Echoes, bearing_deg: Float64s, intensity: Float32s
    ) -> Float32s:
        """What each beam hears beside the pulse's band, and no more than its quietest rows."""
        heard = intensity[np.isfinite(intensity).all(axis=1)]
        if not len(heard):
            return np.zeros(len(bearing_deg), np.float32)
        quietest = np.min(
            [part.mean(axis=0) for part in np.array_split(heard, min(len(heard), 5))], axis=0
        )
        far_m = echoes.range_m[np.isfinite(intensity[:, 0])][[len(heard) // 2, -1]]
        far_m[0] -= 2 * echoes.span.step * echoes.step_m / (_BESIDE[1] - _BESIDE[0])
        recipe = replace(
            self._recipe, echo=replace(self._recipe.echo, range_m=tuple(far_m.clip(0)))
        )
        levels = []
        for band in self.noise_bands:
            beside = read_echoes(self._recording, ping, echoes.aperture, band, recipe, checked=True)
            per_hz = np.nanmean(beside.cbf(bearing_deg), axis=0) / band.noise_width_hz
            levels.append(per_hz * echoes.band.noise_width_hz)
        measured = np.prod(np.power(levels, 1 / len(levels)), axis=0) if levels else quietest / 2
        return np.fmin(measured, quietest).astype(np.float32)
