"""Where the elements are, how they are weighted, and when each hears a wave."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s, Mask
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.deconvolution.pattern import FEWEST_ELEMENTS
from halocline.oawrs.settings import BeamSettings, ChannelSettings

_NOISY = 100.0  # times the median channel's power
_MOST_MISSING = 1 / 6  # of an even line's places; the network was trained on an eighth
_FEWEST_IN_A_NEST = 8
_SAME_SPACING = 0.02


@dataclass(frozen=True, kw_only=True, eq=False)
class Aperture:
    """The elements in use. Those of a line lie along x, in their order."""

    channel: NDArray[np.int64]  # the file's channel at each element, or -1 for an empty place
    gain: Float64s  # 0 where an element is left out, and negative where it is reversed
    place_m: Float64s  # [element, 3], about the array's centre
    spacing_m: float | None  # of an evenly spaced cable
    sound_speed_mps: float
    turn_deg: float = 0.0  # from the recording's x axis clockwise to this one's
    bowed: bool = False  # whether the places were estimated from the sound
    side_known: bool = True  # if not, the bow may as well be to the other side
    dead_channels: tuple[int, ...] = ()  # those that were found, not declared

    @property
    def elements(self) -> int:
        return len(self.channel)

    @property
    def live(self) -> Mask:
        return self.gain != 0

    @property
    def missing(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(~self.live).tolist())

    @property
    def reversed_channels(self) -> tuple[int, ...]:
        return tuple(sorted(self.channel[self.gain < 0].tolist()))

    @property
    def position_m(self) -> Float64s:
        """Along the axis."""
        return self.place_m[:, 0]

    @property
    def is_line(self) -> bool:
        return not self.place_m[:, 1:].any()

    @property
    def full_circle(self) -> bool:
        """Whether it tells its left from its right."""
        return self.side_known and not self.is_line

    def sides_deg(self, bearing_deg: Float64s) -> list[Float64s]:
        """Where to steer to hear these bearings: both sides, if the bow's own is not known."""
        return [bearing_deg] if self.side_known else [bearing_deg, 180 - bearing_deg]

    @property
    def is_even(self) -> bool:
        """Whether it is straight, evenly spaced, not tiny and nearly whole: the quick case."""
        whole = len(self.missing) <= max(1, _MOST_MISSING * self.elements)
        return (
            self.is_line
            and self.spacing_m is not None
            and whole
            and self.elements >= FEWEST_ELEMENTS
        )

    @cached_property
    def neighbour_m(self) -> float:
        """The usual distance from an element to the nearest other."""
        if self.spacing_m is not None:
            return self.spacing_m
        nearest_m = [
            np.min(d, where=d > 0, initial=np.inf) for d in map(self.apart_m, self.place_m)
        ]
        return float(np.median(nearest_m))

    @cached_property
    def length_m(self) -> float:
        return 2 * float(np.linalg.norm(self.place_m, axis=1).max()) + self.neighbour_m

    def apart_m(self, place_m: Float64s) -> Float64s:
        return np.asarray(np.linalg.norm(self.place_m - place_m, axis=1))

    def spacing_wavelengths(self, frequency_hz: float) -> float:
        """Uneven spacings repeat no bearing, like a spacing of half a wavelength."""
        if self.spacing_m is None:
            return 0.5
        return self.spacing_m * frequency_hz / self.sound_speed_mps

    def delays_s(
        self, bearing_deg: ArrayLike, distance_m: ArrayLike = math.inf, slowness: ArrayLike = 1.0
    ) -> Float64s:
        """[element, beam]: how much later than the array's centre each element hears a source.

        `slowness` is the speed of sound over the speed at which the wave crosses the array: the
        cosine of its elevation.
        """
        paths_m = extra_paths_m(self.place_m, bearing_deg, distance_m, slowness)
        return paths_m / self.sound_speed_mps

    def weights(
        self, taper: str = "rect", frequency_hz: float | None = None, part: slice = slice(None)
    ) -> Float64s:
        """[element]: a beam that passes its own direction unchanged, with the gains applied."""
        return self.shading(taper, frequency_hz, part) * self.gain

    def shading(self, taper: str, frequency_hz: float | None, part: slice) -> Float64s:
        """As `weights`, for elements that are all alike."""
        used = np.zeros(self.elements, bool)
        used[part] = True
        shading = np.zeros(self.elements)
        if self.spacing_m is not None:
            shading[used] = deconvolution.taper_weights(taper, int(used.sum()))
        else:
            if frequency_hz is not None and used.all():
                used = self._nest_for(frequency_hz)
            place_m = self.place_m[used]
            middle_m = (place_m.min(axis=0) + place_m.max(axis=0)) / 2
            radius_m = np.linalg.norm(place_m - middle_m, axis=1)
            outwards = radius_m / (radius_m.max() + self.neighbour_m / 2)
            half = deconvolution.taper_weights(taper, 512)[256:]
            shading[used] = np.interp(outwards, np.linspace(0, 1, 256), half)
        return shading * self.live / (shading @ self.live)

    def _nest_for(self, frequency_hz: float) -> Mask:
        """The longest even part of a nested line that does not alias; else all elements."""
        nests = {d: nest for d, nest in self._nests.items() if (nest & self.live).sum() >= 2}
        if len(nests) < 2:
            return np.ones(self.elements, bool)
        fitting = [d for d in nests if d * frequency_hz <= 0.505 * self.sound_speed_mps]
        return nests[max(fitting, key=lambda d: d * nests[d].sum(), default=min(nests))]

    @cached_property
    def _nests(self) -> dict[float, Mask]:
        """The longest evenly spaced chain at each spacing that is common between neighbours."""
        if not self.is_line:
            return {}
        x, nests = self.position_m, {}
        gaps = np.diff(x)
        rest = np.sort(gaps[gaps > 0])
        while len(rest):
            alike = rest <= rest[0] * (1 + 2 * _SAME_SPACING)
            spacing_m, rest = float(np.median(rest[alike])), rest[~alike]
            if alike.sum() < _FEWEST_IN_A_NEST // 2:
                continue
            after = np.searchsorted(x, x + spacing_m * (1 - _SAME_SPACING)).clip(max=len(x) - 1)
            linked = np.abs(x[after] - x - spacing_m) <= _SAME_SPACING * spacing_m
            chains = [[index] for index in range(len(x))]
            for index in np.flatnonzero(linked)[::-1]:
                chains[index] += chains[after[index]]
            if len(chain := max(chains, key=len)) >= _FEWEST_IN_A_NEST:
                nests[spacing_m] = np.isin(np.arange(len(x)), chain)
        return nests

    def checked(self, power: Float64s, settings: ChannelSettings) -> Self:
        """Leave out dead and noisy elements and equalise the rest, by their power in the band."""
        heard = self.live & (power > 0)
        if heard.sum() < 2:
            raise InputError(
                "Fewer than two channels hold any sound in the band. Check the band, the sample "
                "rate and the channel map."
            )
        live = self.live.copy()
        if settings.find_dead:
            live &= heard
            live[heard] = deconvolution.find_live_channels(power[heard])
        if settings.find_dead and not settings.equalise:
            # One roaring channel would drown every beam. Many are a difference of gain.
            noisy = live & (power > _NOISY * np.median(power[live]))
            live &= ~noisy | (4 * noisy.sum() > live.sum())
        gain = live.astype(float)
        if settings.equalise:
            gain[live & heard] = np.sqrt(np.median(power[live & heard]) / power[live & heard])
        dead = tuple(self.channel[self.live & ~live].tolist())
        return replace(self, gain=gain, dead_channels=dead)

    def subapertures(self, settings: BeamSettings) -> list[slice]:
        """Evenly spread parts of the array that hold at least two live elements."""
        size = settings.subaperture_elements or self.elements
        if size > self.elements:
            raise InputError(
                f"A sub-aperture of {size} does not fit in {self.elements} elements. Shorten it."
            )
        hop = max(1.0, size * (1 - settings.subaperture_overlap))
        starts = np.linspace(0, self.elements - size, int((self.elements - size) / hop + 0.5) + 1)
        parts = [slice(start, start + size) for start in np.rint(starts).astype(int).tolist()]
        usable = [part for part in parts if self.live[part].sum() >= 2]
        if not usable:
            raise InputError("No sub-aperture has two live elements. Make them larger.")
        return usable


def extra_paths_m(
    place_m: Float64s,
    bearing_deg: ArrayLike,
    distance_m: ArrayLike = math.inf,
    slowness: ArrayLike = 1.0,
) -> Float64s:
    """[element, beam]: how much further a source is from each place than from the origin.

    Bearings run clockwise from y towards x. The last three arguments broadcast together.
    """
    bearing_rad, distance_m, level = np.broadcast_arrays(
        np.radians(np.atleast_1d(bearing_deg)), distance_m, slowness
    )
    upwards = np.sqrt(np.maximum(1 - np.square(level), 0))
    towards_m = place_m @ [level * np.sin(bearing_rad), level * np.cos(bearing_rad), upwards]
    nearness = 1 / np.asarray(distance_m, float)
    if not nearness.any():
        return -towards_m
    # sqrt(r^2 - 2 r p.u + p.p) - r, in a form that keeps its digits at any distance.
    lead = (place_m**2).sum(axis=1)[:, None] * nearness - 2 * towards_m
    return np.asarray(lead / (1 + np.sqrt(np.maximum(1 + lead * nearness, 0))))
