"""From the source to a scatterer and back to the array, through the sea that the user described."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from halocline.array_types import Complexes, Float32s, Float64s, Floats
from halocline.errors import InputError
from halocline.io.readers.tables import Column, read_table
from halocline.io.setups import ArraySetup
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.modes import Seabed, SpeedProfile
from halocline.oawrs.sea.propagation import DEEPEST_WAVELENGTHS, LAYERS, Radials, Waveguide
from halocline.oawrs.sea.sea_settings import SEDIMENTS, SeaSettings

_DEPTH = Column("Depth (m)", ("z",))
_SPEED = Column("Sound speed (m/s)", ("speed", "c", "sound velocity", "velocity", "sv"))
_RANGE = Column("Range (m)", ("distance", "r"))
_LOSS = Column("Loss (dB)", ("transmission loss", "propagation loss", "TL"))
_SHELF_DEPTH_M = 100.0
_ANY_SEABED = "a sediment or all three of the seabed's numbers"
_NEEDED = {
    "source_depth_m": "the source's depth",
    "array_depth_m": "the array's depth",
    "water_depth_m": "the water's depth or a bathymetry grid",
    "seabed_speed_mps": _ANY_SEABED,
    "seabed_density_ratio": _ANY_SEABED,
    "seabed_loss_db_per_wavelength": _ANY_SEABED,
}


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoWay:
    out: Radials
    back: Radials
    layer_shares: Callable[[Complexes], Float32s] | None = None  # None: scatterers fill the water

    def gain(self, places: Complexes) -> Float32s:
        """The mean over the scatterers' depths of both legs' gains."""
        both = self.out.gain(places) * self.back.gain(places)
        if self.layer_shares is None or both.shape[-1] == 1:
            return both @ np.full(both.shape[-1], 1 / both.shape[-1], np.float32)
        return np.einsum("...l,...l->...", both, self.layer_shares(places))

    def lag(self, places: Complexes) -> tuple[Float32s, Float32s]:
        """The mean and the variance of the modes' extra path, in metres."""
        legs = self.out, self.back
        total = sum(
            leg.at(np.stack([leg.lag_m, leg.lag_variance_m2], axis=2), places) for leg in legs
        )
        mean_m, variance_m2 = np.moveaxis(np.asarray(total), -1, 0)
        return mean_m, variance_m2

    def cosine_shares(self, distance_m: float) -> Float64s:
        return self.back.cosine_shares[np.abs(self.back.range_m - distance_m).argmin()]


def pulse_peak_share(taper: float) -> float:
    """A Tukey pulse's mean square over that of its flat top, which the source level describes."""
    return 1 - 5 / 8 * taper


def missing_values(setup: ArraySetup, settings: SeaSettings) -> list[str]:
    """What the model of the sea still needs, in words."""
    given = {"water": settings.bathymetry, "seabed": settings.sediment}
    missing = (
        words
        for name, words in _NEEDED.items()
        if getattr(setup, name) is None and not given.get(name.partition("_")[0])
    )
    return list(dict.fromkeys(missing))


class Sea:
    """`depth_m` is the bathymetry on `grid`, if there is any.

    Where the sea is not modelled, `angles_from` may stand in for its modes' delays and angles.
    """

    def __init__(
        self,
        setup: ArraySetup,
        settings: SeaSettings,
        frequency_hz: float,
        grid: MapGrid,
        depth_m: Floats | None,
        angles_from: Waveguide | None = None,
    ) -> None:
        self._angles_from = angles_from
        self._setup, self._layer_m = setup, settings.scatterer_depth_m
        self._table = _loss_curve(Path(settings.loss_table)) if settings.loss_table else None
        self.waveguide: Waveguide | None = None
        if self._table is None and not missing_values(setup, settings):
            depth_at = setup.water_depth_m if depth_m is None else partial(grid.sample, depth_m)
            assert depth_at is not None
            profile = _profile(settings.speed_profile, setup.sound_speed_mps)
            self.waveguide = Waveguide(frequency_hz, depth_at, profile, _seabed(setup, settings))
        self._leg = lru_cache(maxsize=4)(self._new_leg)  # a moored source is the same in every ping

    @property
    def is_known(self) -> bool:
        return self.waveguide is not None or self._table is not None

    def _new_leg(self, place: complex, depth_m: float, reach_m: float) -> Radials:
        if self.waveguide is not None:
            speed_mps = self._setup.sound_speed_mps
            return Radials.of_modes(self.waveguide.modes(place, depth_m, reach_m, speed_mps))
        # An unknown sea spreads sound between a cylinder and a sphere, until the echoes tell more.
        level = Radials.of_loss(place, reach_m, self._table or (lambda r: 15 * np.log10(r)))
        if self._angles_from is None:
            return level
        fan = self._angles_from.modes(
            place, _SHELF_DEPTH_M / 2, reach_m, self._setup.sound_speed_mps
        )
        return replace(Radials.of_modes(fan), strength=level.strength)

    def paths(self, pose: Pose, reach_m: float) -> TwoWay:
        setup = self._setup
        source = complex(round(pose.source_east_m, 3), round(pose.source_north_m, 3))
        return TwoWay(
            out=self._leg(source, setup.source_depth_m or 0.0, reach_m),
            back=self._leg(complex(pose.east_m, pose.north_m), setup.array_depth_m or 0.0, reach_m),
            layer_shares=self._layer_shares if self._layer_m else None,
        )

    def counts_by_depth(self, pose: Pose, reach_m: float, places: Complexes) -> Float32s:
        """[place, third of the water]: the count if fish keep to it, over that if they do not."""
        paths = self.paths(pose, reach_m)
        both = paths.out.gain(places) * paths.back.gain(places)
        if self._layer_m or both.shape[-1] == 1:
            return np.ones((len(places), 3), np.float32)
        thirds = np.stack([part.mean(axis=-1) for part in np.array_split(both, 3, axis=-1)], -1)
        return np.asarray(both.mean(axis=-1, keepdims=True) / thirds.clip(1e-30))

    def loss_from_source(
        self, source: complex, reach_m: float, radials: int, depths: int
    ) -> tuple[Float64s, Float64s, Float32s]:
        """Ranges, depths, and the one-way loss [radial, depth, range]: NaN below the seabed."""
        own_m, speed_mps = self._setup.source_depth_m or 0.0, self._setup.sound_speed_mps
        if self.waveguide is None:
            leg = self._leg(source, own_m, reach_m)
        else:
            fan = self.waveguide.modes(
                source, own_m, reach_m, speed_mps, layers=depths, radials=radials
            )
            leg = Radials.of_modes(fan)
        count = len(leg.strength)
        places = source + np.exp(2j * np.pi * np.arange(count) / count)[:, None] * leg.range_m[1:]
        loss_db = -10 * np.log10(leg.gain(places).clip(1e-20)).swapaxes(1, 2)
        if self.waveguide is None:
            return leg.range_m[1:], np.zeros(1), loss_db
        water_m = np.maximum(self.waveguide.depth_m(places), 1e-3)[:, None]
        depth_m = (np.arange(depths) + 0.5) / depths * water_m.max()
        layer = (depth_m[:, None] / water_m * depths).astype(np.intp)
        charted_db = np.take_along_axis(loss_db, layer.clip(0, depths - 1), axis=1)
        return leg.range_m[1:], depth_m, np.where(layer < depths, charted_db, np.nan)

    def _layer_shares(self, places: Complexes) -> Float32s:
        """Where the water is shallower than the fish's layer, they lie on the seabed."""
        assert self.waveguide is not None and self._layer_m is not None
        layer_m = np.maximum(self.waveguide.depth_m(places), 1e-3)[..., None] / LAYERS
        top = np.minimum(self._layer_m[0] / layer_m, LAYERS - 0.5)
        edges = np.arange(LAYERS + 1).clip(top, np.minimum(self._layer_m[1] / layer_m, LAYERS))
        shares = np.diff(edges).astype(np.float32)
        return shares / shares.sum(axis=-1, keepdims=True)


def possible_seas(
    setup: ArraySetup,
    settings: SeaSettings,
    frequency_hz: float,
    grid: MapGrid,
    depth_m: Floats | None,
) -> list[Sea]:
    """The sea as described. Failing that, open water and a sandy shelf to choose from."""
    seas = [Sea(setup, settings, frequency_hz, grid, depth_m)]
    wavelengths = _SHELF_DEPTH_M * frequency_hz / setup.sound_speed_mps
    guided = (
        min(grid.shape) * grid.cell_m > 20 * _SHELF_DEPTH_M
        and 2 < wavelengths < DEEPEST_WAVELENGTHS
    )
    if seas[0].waveguide is None and guided and setup.sound_speed_mps < 1600:
        shelf = Waveguide(
            frequency_hz, _SHELF_DEPTH_M, _profile("", setup.sound_speed_mps), SEDIMENTS["sand"]
        )
        seas.append(Sea(setup, settings, frequency_hz, grid, depth_m, shelf))
    return seas


def _seabed(setup: ArraySetup, settings: SeaSettings) -> Seabed:
    if settings.sediment:
        return SEDIMENTS[settings.sediment]
    names = ("speed_mps", "density_ratio", "loss_db_per_wavelength")
    return Seabed(**{name: getattr(setup, f"seabed_{name}") for name in names})


def _profile(path: str, speed_mps: float) -> SpeedProfile:
    if not path:
        return SpeedProfile(depth_m=(0.0,), speed_mps=(speed_mps,))
    table = read_table(path, (_DEPTH, _SPEED))
    depth_m, speeds_mps = np.abs(table.numbers(_DEPTH.name)), table.numbers(_SPEED.name)
    if not len(table):
        raise InputError(f"{Path(path).name} holds no sound speeds.")
    for row in np.flatnonzero((speeds_mps < 1380) | (speeds_mps > 1650)):
        raise table.fault(int(row), f"{speeds_mps[row]:g} m/s is no speed of sound in the sea.")
    order = np.argsort(depth_m, kind="stable")
    return SpeedProfile(depth_m=tuple(depth_m[order]), speed_mps=tuple(speeds_mps[order]))


def _loss_curve(path: Path) -> Callable[[Floats], Floats]:
    table = read_table(path, (_RANGE, _LOSS))
    range_m, loss_db = table.numbers(_RANGE.name), np.abs(table.numbers(_LOSS.name))
    order = np.argsort(range_m)[np.sort(range_m) > 0]
    if len(order) < 2:
        raise InputError(f"{path.name} needs the loss at two ranges or more.")
    range_m, loss_db = range_m[order], loss_db[order]

    def loss_at(wanted_m: Floats) -> Floats:
        if wanted_m.max() > 1.25 * range_m[-1]:
            raise InputError(
                f"{path.name} ends at {range_m[-1]:,g} m, but echoes come from "
                f"{wanted_m.max():,.0f} m. Extend it, in metres, or image fewer ranges."
            )
        # Beyond either end, sound spreads in a cylinder.
        return np.interp(wanted_m, range_m, loss_db - 10 * np.log10(range_m)) + 10 * np.log10(
            wanted_m
        )

    return loss_at
