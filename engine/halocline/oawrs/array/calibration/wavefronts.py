"""Finds the one wavefront that best explains a moment: its bearing, distance and speed."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.calibration.spectra import Moment

_NEARER = 1.6  # from one distance that is tried to the next
_SLOWEST = 1.2  # a wave may cross the array this much slower than the stated speed of sound
_MOST_GUESSES = 12_000  # of bearing and speed
_MOST_DELAYS = 1 << 22
_WIDE = 0.2  # of its length: a narrower array cannot tell a wave's speed from its bearing
_CLEARLY_CURVED = 1.25
_CLIMBING_STEPS, _HALVINGS = 16, 3


class Wavefront(NamedTuple):
    bearing_deg: float
    nearness: float  # one over the distance in metres; below zero, as on the inside of a bend
    slowness: float  # the speed of sound over the speed across the array
    power: float  # as `Moment.beam_power`

    @property
    def distance_m(self) -> float:
        return 1 / self.nearness if self.nearness else math.inf


class Wavefronts:
    """A coarse table of guesses, the distant and level ones first, from which to climb."""

    def __init__(
        self,
        aperture: Aperture,
        frequency_hz: float,
        *,
        near: bool,
        steep: bool,
        bent: bool = False,
    ) -> None:
        self._aperture, length_m = aperture, aperture.length_m
        wavelength_m = aperture.sound_speed_mps / frequency_hz
        narrow_m, long_m = np.linalg.svd(aperture.place_m[:, :2], compute_uv=False)[::-1]
        self.steep = steep and not aperture.bowed and narrow_m > _WIDE * long_m
        self._step = min(wavelength_m / length_m / 2, 0.1)  # half a beam, in sine
        if self.steep:
            self._step = max(self._step, _SLOWEST * math.sqrt(math.pi / _MOST_GUESSES))
        # From a quarter turn of curvature at the array's ends, to half its length away.
        self._furthest = 2 * wavelength_m / length_m**2
        rungs = math.log(max(length_m / wavelength_m, 1), _NEARER) + 1 if near else 0
        self.near, self._nearest = near, 4 / length_m * np.array([-1.0 * bent, 1])
        ladder = self._furthest * _NEARER ** np.arange(int(rungs))
        rings = [(0.0, 1.0), *((n, 1.0) for n in [*ladder, *(-ladder if bent else ())])]
        if self.steep:
            rings += [(0.0, s) for s in np.arange(self._step / 2, _SLOWEST, self._step)]
        most = max(16, _MOST_DELAYS // (len(rings) * aperture.elements))
        tables = [np.broadcast_arrays(self._bearings_deg(s, most), n, s) for n, s in rings]
        self._guesses, self.level = np.hstack(tables), len(tables[0][0])
        self.delays_s = self._delays_s(self._guesses)

    def _bearings_deg(self, slowness: float, most: int) -> Float64s:
        if self._aperture.is_line:
            count = min(math.ceil(2 / self._step), most)
            return np.degrees(np.arcsin((2 * np.arange(count) + 1) / count - 1))
        count = min(math.ceil(2 * np.pi * slowness / self._step), most)
        return np.arange(count) * 360 / count

    def _delays_s(self, guesses: Float64s) -> Float64s:
        bearing_deg, nearness, slowness = guesses
        with np.errstate(divide="ignore"):
            return self._aperture.delays_s(bearing_deg, 1 / nearness, slowness)

    def best(self, moment: Moment, power: Float64s) -> Wavefront:
        """Climb from the guess of highest `power`."""
        found = self._climbed(moment, int(power.argmax()), near=self.near, steep=self.steep)
        if not (self.steep and found.nearness):
            return found
        # Uneven ground bends any wavefront a little, and a curve fitted to that moves its bearing.
        start = int(np.where(self._guesses[1] == 0, power, 0).argmax())
        distant = self._climbed(moment, start, near=False, steep=True)
        return found if found.power > _CLEARLY_CURVED * distant.power else distant

    def best_level(self, moment: Moment, power: Float64s) -> Wavefront:
        """The best wave that is distant and crosses the array at the speed of sound."""
        return self._climbed(moment, int(power[: self.level].argmax()), near=False, steep=False)

    def _climbed(self, moment: Moment, start: int, *, near: bool, steep: bool) -> Wavefront:
        here = self._guesses[:, start]
        along = abs(math.cos(math.radians(here[0]))) if self._aperture.is_line else here[2]
        steps = np.array(
            [
                math.degrees(self._step / max(along, 0.2)) / 2,
                max(abs(here[1]) / 4, self._furthest / 2) * near,
                self._step / 2 * steep,
            ]
        )
        moves = np.array(list(itertools.product(*((0, -1, 1) if s else (0,) for s in steps)))).T
        lowest, highest = np.transpose([(-np.inf, np.inf), self._nearest, (0, _SLOWEST)])[..., None]
        finest = steps[0] / 2**_HALVINGS
        for _ in range(_CLIMBING_STEPS):
            tried = np.clip(here[:, None] + moves * steps[:, None], lowest, highest)
            power = moment.beam_power(self._delays_s(tried))
            here, steps = tried[:, power.argmax()], steps * (1 if power.argmax() else 0.5)
            if steps[0] < finest:
                break
        bearing_deg, nearness, slowness = here.tolist()
        if self._aperture.is_line:
            bearing_deg = math.degrees(math.asin(math.sin(math.radians(bearing_deg))))
        return Wavefront(bearing_deg, nearness, slowness, float(power.max()))
