"""Focuses each passive row on its loudest sources, and on nothing else.

A source's own wave is taken from the elements, and put back as if it came from far away at the
speed of sound. So every other bearing and time stays as it was. A line that bends for a while, as
in a turn, curves each source's wavefront much as nearness does, and is served alike.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.calibration.spectra import Moment
from halocline.oawrs.array.calibration.wavefronts import Wavefront, Wavefronts
from halocline.oawrs.beamforming.baseband import Baseband, Signals
from halocline.oawrs.beamforming.corrections.calibrating import loud_spectra
from halocline.oawrs.beamforming.steering import FILTER_TAIL, advance_and_sum
from halocline.oawrs.settings import Recipe

_LEAST_GAIN = 1.05  # to the beam, beyond chance
_WORTH_CLIMBING = 0.97  # of the best level wave: the coarse guesses may miss the top by so much
_LEAST_WAVELENGTHS = 0.25  # across the array: a wave from straight above or below has no bearing
_LOOKS = 4
_MOST_SOURCES = 4


class Refocuser:
    def __init__(self, aperture: Aperture, frequency_hz: float, recipe: Recipe) -> None:
        self._aperture, self._weights = aperture, aperture.gain / aperture.live.sum()
        self._fronts = Wavefronts(
            aperture,
            frequency_hz,
            near=recipe.beam.near_field and recipe.beam.focus_m is None,
            steep=recipe.passive.find_speed and math.isinf(recipe.beam.fixed_focus_m),
            bent=recipe.beam.array_shape == "auto" and (aperture.is_line or aperture.bowed),
        )

    def refocus(self, bands: Sequence[Baseband], rows: Sequence[range]) -> Float64s:
        """Change `bands` in place. Gives [row, 3]: the loudest's bearing, distance and speed.

        They are NaN in a row that was left alone.
        """
        fronts, speed_mps = self._fronts, self._aperture.sound_speed_mps
        loudest = np.full((len(rows[0]), 3), np.nan)
        waiting = list(range(len(rows[0]))) if fronts.level < fronts.delays_s.shape[1] else []
        restored: list[tuple[Baseband, slice, Signals]] = []
        for source in range(_MOST_SOURCES):
            found, waves = self._loudest(bands, rows, waiting), []
            for row, front in found.items():
                for signals, span in zip(bands, rows, strict=True):
                    own = _own(signals, span, row)
                    waves.append((signals, own, *self._waves(signals, own, front)))
                if source == 0:
                    distance_m = front.distance_m if front.nearness > 0 else math.inf
                    speed = speed_mps / front.slowness if fronts.steep else np.nan
                    loudest[row] = front.bearing_deg, distance_m, speed
            for signals, own, heard, level in waves:  # only now: each row reads into the next
                signals.samples[own] -= heard
                restored.append((signals, own, level))
            waiting = list(found)
        for signals, own, level in restored:
            signals.samples[own] += level
        return loudest

    def _loudest(
        self, bands: Sequence[Baseband], rows: Sequence[range], chosen: list[int]
    ) -> dict[int, Wavefront]:
        """The wavefront of each chosen row's loudest source, where that is clearly not level."""
        fronts, aperture, found = self._fronts, self._aperture, dict[int, Wavefront]()
        if not chosen:
            return found
        hz, values = loud_spectra(bands, rows, aperture, _LOOKS, chosen)
        powers = Moment(hz, values, 1).beam_power(fronts.delays_s)
        for row, power, own_values in zip(chosen, powers, values.swapaxes(0, 1), strict=True):
            if not power[fronts.level :].max() > _WORTH_CLIMBING * power[: fronts.level].max():
                continue
            moment = Moment(hz, own_values, 1)
            level, front = fronts.best_level(moment, power), fronts.best(moment, power)
            across = front.slowness * aperture.length_m * hz.max() / aperture.sound_speed_mps
            if front.power > _LEAST_GAIN * level.power and across > _LEAST_WAVELENGTHS:
                own = [_own(signals, span, row) for signals, span in zip(bands, rows, strict=True)]
                if self._is_better(bands, own, front, level):
                    found[row] = front
        return found

    def _is_better(
        self, bands: Sequence[Baseband], own: Sequence[slice], front: Wavefront, level: Wavefront
    ) -> bool:
        """Whether all the row's sound bears out what a few of its frequencies suggested."""
        delays_s = self._aperture.delays_s(
            [front.bearing_deg, front.bearing_deg, level.bearing_deg],
            [front.distance_m, math.inf, math.inf],
            [front.slowness, 1, 1],
        )
        power, by_chance, scatter = np.zeros(3), 0.0, 0.0
        for signals, part in zip(bands, own, strict=True):
            beams = advance_and_sum(
                signals, delays_s, self._weights[:, None], part.start, part.stop
            )
            power += (np.abs(beams) ** 2).mean(axis=0)
            noise = float((np.abs(signals.samples[part] * self._weights) ** 2).mean(axis=0).sum())
            by_chance += noise
            scatter += noise**2 / _looks(signals, part)
        margin = math.sqrt(scatter)
        rival = _LEAST_GAIN * power[1:].max()
        return bool(power[0] > max(rival + 3 * margin, by_chance + 8 * margin))

    def _waves(self, signals: Baseband, own: slice, front: Wavefront) -> tuple[Signals, Signals]:
        """The wave that was heard and its level stand-in, each [sample, element] as recorded."""
        aperture, live = self._aperture, self._aperture.live
        delays_s = aperture.delays_s(
            front.bearing_deg, [front.distance_m, math.inf], [front.slowness, 1]
        )
        guard = FILTER_TAIL + math.ceil(np.abs(delays_s).max() * signals.rate_hz)
        sound = advance_and_sum(
            signals, delays_s[:, :1], self._weights[:, None], own.start - guard, own.stop + guard
        )
        waves = advance_and_sum(
            replace(signals, samples=sound),
            -delays_s.T.reshape(1, -1),
            np.ones(1),
            guard,
            len(sound) - guard,
        )
        heard, level = np.split(waves.astype(complex), 2, axis=1)
        # A near source is louder at the near end, so each element's own share is measured.
        samples, energy = signals.samples[own] * aperture.gain, (np.abs(heard) ** 2).sum(0) + 1e-300
        excess = (samples * heard.conj()).sum(axis=0) / energy - 1
        chance = (
            (np.abs(samples - (1 + excess) * heard) ** 2).sum(0) / energy / _looks(signals, own)
        )
        spread = float(np.mean(np.abs(excess[live]) ** 2)) + 1e-300
        shares = 1 + excess * max(0.0, 1 - 2 * chance[live].mean() / spread)
        undone = live / np.where(live, aperture.gain, 1)
        return (shares * undone * heard).astype(np.complex64), (undone * level).astype(np.complex64)


def _own(signals: Baseband, rows: range, row: int) -> slice:
    """A row's samples. The first and the last also take the margin that their beams reach into."""
    start = rows[row] if row else max(0, rows[0] - FILTER_TAIL // 2)
    stop = rows[row] + rows.step + FILTER_TAIL // 2 * (row == len(rows) - 1)
    return slice(start, min(stop, len(signals.samples)))


def _looks(signals: Baseband, part: slice) -> float:
    return max(1.0, (part.stop - part.start) * signals.occupied_hz / signals.rate_hz)
