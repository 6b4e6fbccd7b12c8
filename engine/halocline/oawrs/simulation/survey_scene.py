"""A tow through two turns in shallow water, past shoals and point targets of known strength.

Each scatterer is heard through one mode out and one mode back, drawn by their shares of the power.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complexes, Float64s, Floats
from halocline.cells import cell_edges
from halocline.io.setups import ArraySetup
from halocline.oawrs.maps.geometry import Pose, towards
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.modes import SpeedProfile
from halocline.oawrs.sea.paths import TwoWay, pulse_peak_share
from halocline.oawrs.sea.propagation import ModeFan, Radials, Waveguide
from halocline.oawrs.sea.sea_settings import SEDIMENTS

FISH_STRENGTH_DB, FULL_SCALE_DB = -42.0, 180.0
ELEMENTS, DURATION_S = 64, 10.0
_SPACING_M, _CENTRE_HZ, _BANDWIDTH_HZ = 1.5, 415.0, 50.0
_SEABED, _SEABED_DB = SEDIMENTS["sand"], -54.0
SETUP = ArraySetup(
    sample_rate_hz=1200,
    element_spacing_m=_SPACING_M,
    sound_speed_mps=1500,
    centre_frequency_hz=_CENTRE_HZ,
    bandwidth_hz=_BANDWIDTH_HZ,
    pulse_s=1,
    source_level_db=215,
    source_depth_m=60,
    array_depth_m=70,
    water_depth_m=130,
    seabed_speed_mps=_SEABED.speed_mps,
    seabed_density_ratio=_SEABED.density_ratio,
    seabed_loss_db_per_wavelength=_SEABED.loss_db_per_wavelength,
)
_REACH_M, _CELL_M, _STEP_M = 8000.0, 25.0, 150.0
_SCATTERERS, _PATHS_A_TARGET = 300_000, 20
_TURNS_DEG = (0, 30, 60, 30)  # three pings on each


def navigation(pings: int, first_axis_deg: float) -> dict[str, Float64s]:
    axis_deg = first_axis_deg + np.resize(np.repeat(_TURNS_DEG, 3), pings).astype(float)
    steps_m = _STEP_M * np.array(towards(axis_deg))
    east_m, north_m = np.cumsum(steps_m, axis=1) - steps_m
    source_east, source_north = 700 * np.array(towards(first_axis_deg + 280))
    return {
        "axis_deg": axis_deg,
        "array_east_m": east_m,
        "array_north_m": north_m,
        "source_east_m": source_east + east_m[min(4, pings - 1)] - east_m,
        "source_north_m": source_north + north_m[min(4, pings - 1)] - north_m,
    }


def survey_truth(
    poses: Sequence[Pose],
    contrast_db: float,
    noise_db: float,
    rng: np.random.Generator,
    sea: Mapping[str, Callable[[Complexes], NDArray[Any]]],
) -> dict[str, NDArray[Any]]:
    """A patchy seabed under even water, with four shoals and three point targets.

    Each of `sea` gives another value of the truth, from the places of its grid.
    """
    from scipy.ndimage import gaussian_filter, zoom

    track = np.array([complex(pose.east_m, pose.north_m) for pose in poses])
    grid = MapGrid.around(track, _REACH_M, _CELL_M)

    def rough(scale_cells: int) -> Floats:
        coarse = rng.standard_normal([size // scale_cells + 2 for size in grid.shape])
        coarse = gaussian_filter(coarse, 1.5)
        return zoom(coarse / coarse.std(), np.divide(grid.shape, coarse.shape), order=1)

    strength, ragged = 10 ** (0.07 * rough(24)), rough(4)
    angles = 2 * np.pi * (rng.random() + np.arange(7) / 7)
    places = track[min(4, len(track) - 1)] + rng.uniform(2300, 4400, 7) * np.exp(1j * angles)
    fish = []
    for centre, below_db in zip(places[::2], (0, 3, 6, 9), strict=True):
        offset = (grid.places - centre) * np.exp(2j * np.pi * rng.random()) / rng.uniform(260, 450)
        inside = np.hypot(offset.real / 1.5, offset.imag) * 10 ** (0.05 * ragged) < 1
        shoal = inside * 10 ** ((contrast_db - below_db + 1.5 * rough(4)) / 10)
        strength += shoal
        fish.append(shoal.sum() * _CELL_M**2 * 10 ** ((_SEABED_DB - FISH_STRENGTH_DB) / 10))
    truth = (
        {
            "strength": strength.astype(np.float32),
            "east_m": grid.east_m,
            "north_m": grid.north_m,
            "seabed_db": np.array(_SEABED_DB),
            "water_depth_m": np.array(SETUP.water_depth_m),  # or a grid like `strength`
            "speed_profile": np.array([[0.0], [SETUP.sound_speed_mps]]),  # depths, and speeds
            "shoal_east_m": places[::2].real,
            "shoal_north_m": places[::2].imag,
            "shoal_fish": np.array(fish),
            "target_east_m": places[1::2].real,
            "target_north_m": places[1::2].imag,
            "target_strength_db": _SEABED_DB + contrast_db + rng.uniform(41, 47, 3),
            "target_mean_square": np.zeros(3),  # they arrive through the modes, with the seabed
        }
        | {name: value(grid.places) for name, value in sea.items()}
    )
    # The noise is set against the seabed's echo in a beam, at the furthest range.
    far_m = np.array([0.93, 0.95, 0.97]) * DURATION_S * SETUP.sound_speed_mps / 2
    far = waveguide_density(truth, poses[0], far_m, np.linspace(-0.9, 0.9, 19))
    beam_sine = SETUP.sound_speed_mps / _CENTRE_HZ / (ELEMENTS * _SPACING_M)
    noise_per_hz = np.median(far) * beam_sine * ELEMENTS / _BANDWIDTH_HZ * 10 ** (noise_db / 10)
    return truth | {"noise_per_hz": np.array(noise_per_hz)}


def waveguide_density(
    truth: Mapping[str, NDArray[Any]], pose: Pose, range_m: Float64s, sines: Float64s
) -> Float64s:
    """[range, sine]: mean square of the echo for each second of travel and unit sine."""
    rng = np.random.default_rng(int(abs(pose.east_m) + abs(pose.north_m)))
    first = complex(truth["east_m"][0], truth["north_m"][0])
    grid = MapGrid(first=first, cell_m=_CELL_M, shape=truth["strength"].shape)
    centre, source = (
        complex(pose.east_m, pose.north_m),
        complex(pose.source_east_m, pose.source_north_m),
    )
    index = np.arange(_SCATTERERS) + 0.5
    reach_m = max(_REACH_M, (DURATION_S * SETUP.sound_speed_mps + pose.baseline_m) / 2)
    distance_m = reach_m * index / _SCATTERERS
    places = centre + distance_m * np.exp(1j * np.pi * (3 - 5**0.5) * index)
    section_m2 = grid.sample(truth["strength"], places) * 10 ** (truth["seabed_db"] / 10)
    section_m2 *= 2 * np.pi * distance_m * reach_m / _SCATTERERS
    targets = truth["target_east_m"] + 1j * truth["target_north_m"]
    places = np.r_[places, targets.repeat(_PATHS_A_TARGET)]
    each_m2 = 10 ** (truth["target_strength_db"] / 10) / _PATHS_A_TARGET
    section_m2 = np.r_[section_m2, each_m2.repeat(_PATHS_A_TARGET)]

    depth_m, (depths_m, speeds_mps) = truth["water_depth_m"], map(tuple, truth["speed_profile"])
    sea = Waveguide(
        _CENTRE_HZ,
        partial(grid.sample, depth_m) if depth_m.ndim else float(depth_m),
        SpeedProfile(depth_m=depths_m, speed_mps=speeds_mps),
        _SEABED,
    )
    out, back = (
        sea.modes(place, own_m or 0, _REACH_M + pose.baseline_m, SETUP.sound_speed_mps)
        for place, own_m in ((source, SETUP.source_depth_m), (centre, SETUP.array_depth_m))
    )
    gain = TwoWay(out=Radials.of_modes(out), back=Radials.of_modes(back)).gain(places)
    (out_m, _), (back_m, cosine) = _draw(out, places, rng), _draw(back, places, rng)
    sine = cosine * np.sin(np.radians(pose.to_polar(places.real, places.imag)[1]))
    level = 10 ** (((SETUP.source_level_db or 0) - FULL_SCALE_DB) / 10) * pulse_peak_share(0.25)
    edges = cell_edges(range_m), cell_edges(sines)
    power, *_ = np.histogram2d((out_m + back_m) / 2, sine, edges, weights=level * gain * section_m2)
    return power / np.outer(2 * np.diff(edges[0]) / SETUP.sound_speed_mps, np.diff(edges[1]))


def _draw(fan: ModeFan, places: Complexes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The path and the cosine of one mode for each place."""
    radials, ranges, modes = fan.power.shape
    distance_m = np.abs(places - fan.centre)
    radial = np.rint(np.angle(places - fan.centre) * radials / (2 * np.pi)).astype(int) % radials
    step = np.rint(distance_m / fan.range_m[1]).astype(int).clip(1, ranges - 1)
    shares = fan.power / fan.power.sum(axis=2, keepdims=True)
    cell = radial * ranges + step
    drawn = np.searchsorted(shares.cumsum(dtype=float), cell + rng.random(len(cell)))
    mode = (drawn - cell * modes).clip(0, modes - 1)
    lag_m = fan.lag_m[radial, step, mode] * distance_m / fan.range_m[step]
    return distance_m + lag_m, fan.cosine[mode]
