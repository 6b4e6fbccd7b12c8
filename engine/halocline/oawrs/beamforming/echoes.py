"""One ping after its matched filter, ready to be steered to any bearing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s, Mask
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import Baseband, Signals
from halocline.oawrs.beamforming.beamformer import Beamformer
from halocline.oawrs.beamforming.corrections.doppler import Doppler
from halocline.oawrs.beamforming.focusing import mean_distance_m, runs, zone_keys
from halocline.oawrs.beamforming.snapshots import DeferredLooks, Looks, completed, stacked
from halocline.oawrs.beamforming.uneven.stand_in import StandIn
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.settings import BeamSettings
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

Piece = TypeVar("Piece")
_BEAM_SAMPLES_AT_ONCE = 1 << 21


@dataclass(frozen=True, kw_only=True, eq=False)
class Echoes:
    """Each echo is focused at its own range, and an echo of the pulse peaks at its mean square."""

    signals: Baseband
    span: range  # each row's first sample
    range_m: Float64s  # of each row's centre: half the path
    aperture: Aperture  # after its channels and its shape were checked
    band: Band
    pose: Pose
    settings: BeamSettings
    doppler: Doppler | None
    recorded: Float64s  # share of each row's echo that is in the recording
    lost: Mask  # rows whose echo fell in a gap
    clipped: Mask
    notices: tuple[str, ...]

    @property
    def rate_hz(self) -> float:
        return self.signals.rate_hz

    @property
    def step_m(self) -> float:
        """Of range, from one sample to the next."""
        return self.aperture.sound_speed_mps / 2 / self.rate_hz

    @property
    def first_m(self) -> float:
        return float(self.range_m[0] - (self.span.step - 1) / 2 * self.step_m)

    @cached_property
    def former(self) -> Beamformer:
        return Beamformer(self.aperture, self.band, self.settings, self.doppler)

    @cached_property
    def shading(self) -> Float64s:
        """The whole array's weights [element], as `steer` uses them."""
        return self.aperture.shading(self.settings.taper, self.band.centre_hz, slice(None))

    def steer(self, bearing_deg: Float64s) -> Signals:
        """Complex beams [sample, bearing] of the whole array, over all the rows."""

        def form(zone: slice) -> Signals:
            rows, sides = self.span[zone], self.aperture.sides_deg(bearing_deg)
            first, *other = (
                self.former.steered(self.signals, rows, b, self._focus_m(zone, b), self.shading)
                for b in sides
            )
            return np.where(np.abs(first) > np.abs(other[0]), first, other[0]) if other else first

        return np.concatenate(list(self._by_zone(form, len(bearing_deg), silent)))

    def cbf(self, bearing_deg: Float64s, progress: Progress = silent) -> NDArray[np.float32]:
        """Intensity [row, bearing]."""

        def form(zone: slice) -> NDArray[np.float32]:
            rows, sides = self.span[zone], self.aperture.sides_deg(bearing_deg)
            images = [
                self.former.image(self.signals, rows, b, self._focus_m(zone, b)) for b in sides
            ]
            return np.asarray(np.max(images, axis=0))

        image = np.concatenate(list(self._by_zone(form, len(bearing_deg), progress)))
        image[self.lost] = np.nan
        return image

    def even_looks(self, progress: Progress) -> Looks:
        former, whole = self.former, completed(self.signals, self.aperture)
        bearing_deg = np.degrees(np.arcsin(np.clip(former.virtual.sines, -1, 1)))

        def form(zone: slice) -> Looks:
            return former.looks(whole, self.span[zone], self._focus_m(zone, bearing_deg))

        return self._looks(form, len(bearing_deg), progress)

    def deferred_looks(self, cbf: NDArray[np.float32], bearing_deg: Float64s) -> DeferredLooks:
        line = StandIn([self.former], 1.0, cbf, bearing_deg)

        def form(zone: slice) -> Looks:
            return line.looks(
                [self.signals], [self.span[zone]], 1, lambda b: self._focus_m(zone, b)
            )

        independent = line.independent([self.signals], [self.span.step])
        columns = 16 * line.elements
        return line.deferred(lambda step: self._looks(form, columns, step), independent)

    def _looks(self, form: Callable[[slice], Looks], columns: int, progress: Progress) -> Looks:
        looks = stacked(list(self._by_zone(form, columns, progress)))
        looks.snapshots[self.lost] = 0
        return looks

    def _by_zone(
        self, form: Callable[[slice], Piece], columns: int, progress: Progress
    ) -> Iterator[Piece]:
        """`form` of each run of rows for which one focus will do."""
        wavelength_m = self.aperture.sound_speed_mps / self.band.centre_hz
        keys = zone_keys(self.range_m, self.pose, self.aperture.length_m, wavelength_m)
        keys *= self.settings.near_field and self.settings.focus_m is None
        zones = list(runs(keys, max(1, _BEAM_SAMPLES_AT_ONCE // (self.span.step * columns))))
        for zone, piece in zip(zones, map_blocks(form, zones), strict=True):
            yield piece
            progress(zone.stop / len(keys))

    def _focus_m(self, zone: slice, bearing_deg: Float64s) -> ArrayLike:
        if not self.settings.near_field or self.settings.focus_m:
            return self.settings.fixed_focus_m
        sides, length_m = (-1,) if self.aperture.full_circle else (-1, 1), self.aperture.length_m
        return mean_distance_m(self.pose, self.range_m[zone], bearing_deg, length_m, sides)
