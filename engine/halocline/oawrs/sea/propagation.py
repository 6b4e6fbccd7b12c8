"""Transmission loss, delay and arrival angles from one place, by adiabatic modes added in power.

A pulse's band averages out the interference between modes. Each mode keeps its number as the depth
changes, and is lost where the water becomes too shallow to trap it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from halocline.array_types import Complexes, Float32s, Float64s, Floats
from halocline.errors import InputError
from halocline.oawrs.sea.modes import (
    DEPTH_STEPS,
    Modes,
    Seabed,
    SpeedProfile,
    layer_means,
    trapped_modes,
)

LAYERS = 10  # equal shares of the water's depth
DEEPEST_WAVELENGTHS = 400
# An arrival's wavenumber along the sea over the beamformer's.
COSINES = np.cos(np.radians([0.0, 6, 10, 14, 19, 26, 36]))[::-1]
_DEPTH_RATIO = 1.08  # between the depths at which modes are solved
_RANGES, _RADIALS = 120, 72
_LOST_PER_M = 0.05  # the decay of a mode that is cut off


@dataclass(frozen=True, kw_only=True, eq=False)
class ModeFan:
    """Each mode that leaves one place, along evenly spread directions anticlockwise from east."""

    centre: complex
    range_m: Float64s  # even steps from 0
    power: Float32s  # [radial, range, mode], times the range
    by_layer: Float32s  # [radial, range, mode, layer]: the mode's mean intensity in each
    lag_m: Float32s  # [radial, range, mode]: its extra path
    cosine: Float64s  # [mode], at the centre


@dataclass(frozen=True, kw_only=True, eq=False)
class Radials:
    """Sound from or to one place, with its modes added up."""

    centre: complex
    range_m: Float64s  # even steps from 0
    strength: Float32s  # [radial, range, layer]: mean square over that at 1 m, times the range
    lag_m: Float32s  # [radial, range]: the mean extra path of the modes
    lag_variance_m2: Float32s
    cosine_shares: Float64s  # [range, cosine]: the share of power that arrives at each of COSINES

    @classmethod
    def of_modes(cls, fan: ModeFan) -> Self:
        share = fan.power / fan.power.sum(axis=2, keepdims=True)
        lag_m = (share * fan.lag_m).sum(axis=2)
        nearest = np.array([np.interp(fan.cosine, COSINES, row) for row in np.eye(len(COSINES))])
        return cls(
            centre=fan.centre,
            range_m=fan.range_m,
            strength=(fan.power[:, :, None] @ fan.by_layer)[:, :, 0],
            lag_m=lag_m,
            lag_variance_m2=(share * (fan.lag_m - lag_m[..., None]) ** 2).sum(axis=2),
            cosine_shares=share.mean(axis=0) @ nearest.T,
        )

    @classmethod
    def of_loss(cls, centre: complex, reach_m: float, loss_db: Callable[[Floats], Floats]) -> Self:
        """The same loss in every direction, of sound that travels level."""
        range_m = np.linspace(0, reach_m, _RANGES)
        heard_m = np.maximum(range_m, range_m[1])
        strength = (heard_m * 10 ** (-loss_db(heard_m) / 10)).astype(np.float32)
        none = np.zeros((1, _RANGES), np.float32)
        return cls(
            centre=centre,
            range_m=range_m,
            strength=strength[None, :, None],
            lag_m=none,
            lag_variance_m2=none,
            cosine_shares=np.tile(COSINES == 1, (_RANGES, 1)).astype(float),
        )

    def at(self, table: Float32s, places: Complexes) -> Float32s:
        """One of this object's tables, on the nearest radial."""
        offset = places - self.centre
        radial = np.rint(np.angle(offset) * (len(table) / (2 * np.pi))).astype(np.intp) % len(table)
        steps = np.minimum(np.abs(offset) / self.range_m[1], len(self.range_m) - 1.001)
        before = steps.astype(np.intp)
        past = (steps - before).astype(np.float32).reshape(steps.shape + (1,) * (table.ndim - 2))
        flat, entry = table.reshape(-1, *table.shape[2:]), radial * table.shape[1] + before
        return flat.take(entry, axis=0) * (1 - past) + flat.take(entry + 1, axis=0) * past

    def gain(self, places: Complexes) -> Float32s:
        """[..., layer]: the mean square pressure over that at 1 m from the source."""
        range_m = np.maximum(np.abs(places - self.centre), self.range_m[1]).astype(np.float32)
        return self.at(self.strength, places) / range_m[..., None]


class Waveguide:
    """`depth_at` gives the water's depth at places on the map, or is one number."""

    def __init__(
        self,
        frequency_hz: float,
        depth_at: Callable[[Complexes], Floats] | float,
        profile: SpeedProfile,
        seabed: Seabed,
    ) -> None:
        if seabed.speed_mps <= min(profile.speed_mps) * 1.002:
            raise InputError(
                f"A seabed of {seabed.speed_mps:g} m/s is no faster than the water, and so traps "
                "no sound. Check its speed, or give a table of transmission loss."
            )
        self._frequency_hz, self._depth_at = frequency_hz, depth_at
        self._wavelength_m = min(profile.speed_mps) / frequency_hz
        self._modes_at = lambda depth_m: trapped_modes(frequency_hz, depth_m, profile, seabed)

    def depth_m(self, places: Complexes) -> Floats:
        given = self._depth_at
        return given(places) if callable(given) else np.full(np.shape(places), given)

    def modes(
        self,
        centre: complex,
        depth_m: float,
        reach_m: float,
        speed_mps: float,
        *,
        layers: int = LAYERS,
        radials: int = _RADIALS,
    ) -> ModeFan:
        """Sound from `depth_m` below `centre`. Lags and angles are against `speed_mps`."""
        range_m, count = (
            np.linspace(0, reach_m, _RANGES),
            radials if callable(self._depth_at) else 1,
        )
        water_m = self.depth_m(
            centre + np.exp(2j * np.pi * np.arange(count) / count)[:, None] * range_m
        )
        nodes_m = self._nodes_m(water_m, depth_m)
        solved = [self._modes_at(node_m) for node_m in nodes_m]
        position = np.interp(
            np.log(np.maximum(water_m, 1e-3)), np.log(nodes_m), range(len(nodes_m))
        )
        lower = position.astype(np.intp)
        upper, past = np.minimum(lower + 1, len(solved) - 1), (position - lower).astype(np.float32)
        own = solved[round(position[0, 0])]
        if not (modes := len(own.wavenumber)):
            raise InputError(f"Water {water_m[0, 0]:g} m deep traps no sound of this frequency.")

        def along(pick: Callable[[Modes], Float64s], missing: float) -> Float32s:
            table = np.array([_padded(pick(each), modes, missing) for each in solved], np.float32)
            share = past.reshape(past.shape + (1,) * (table.ndim - 1))
            return table[lower] * (1 - share) + table[upper] * share

        def summed(per_m: Float32s) -> Float32s:
            return (np.cumsum(per_m, axis=1) - (per_m + per_m[:, :1]) / 2) * np.float32(range_m[1])

        decay = along(lambda each: each.decay_per_m, _LOST_PER_M)
        decay[water_m < nodes_m[0] / _DEPTH_RATIO] = _LOST_PER_M
        source = own.intensity[int(depth_m / water_m[0, 0] * DEPTH_STEPS)]
        power = np.exp(-np.minimum(2 * summed(decay), 60))
        power *= (2 * np.pi * source / own.wavenumber).astype(np.float32)
        return ModeFan(
            centre=centre,
            range_m=range_m,
            power=power,
            by_layer=along(lambda each: layer_means(each.intensity, layers).T, 0),
            lag_m=summed(along(lambda each: each.slowness * speed_mps - 1, 0)),
            cosine=own.wavenumber * speed_mps / (2 * np.pi * self._frequency_hz),
        )

    def _nodes_m(self, water_m: Floats, depth_m: float) -> list[float]:
        """The depths at which to solve. They are the same from every place, and so are kept."""
        if not 0 < depth_m < water_m[0, 0]:
            raise InputError(
                f"A source or an array at {depth_m:g} m is not in water that is "
                f"{water_m[0, 0]:.4g} m deep. Check the depths and the positions."
            )
        if water_m.max() > DEEPEST_WAVELENGTHS * self._wavelength_m:
            raise InputError(
                f"The water is up to {water_m.max():,.0f} m deep, and the model serves "
                f"{DEEPEST_WAVELENGTHS * self._wavelength_m:,.4g} m at this frequency. Give a "
                "table of transmission loss, or image fewer ranges."
            )
        if not callable(self._depth_at):
            return [self._depth_at]
        ends_m = np.maximum([water_m.min(), water_m.max()], self._wavelength_m)
        low, high = np.log(ends_m) / np.log(_DEPTH_RATIO)
        return (_DEPTH_RATIO ** np.arange(np.floor(low), np.ceil(high) + 1)).tolist()


def _padded(values: Float64s, modes: int, missing: float) -> Float64s:
    out = np.full((modes, *values.shape[1:]), missing, float)
    out[: len(values)] = values[:modes]
    return out
