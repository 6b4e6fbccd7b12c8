"""What the simulator puts in the sea. The same description later scores an image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.cells import cell_edges
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.maps.geometry import Pose, rebin
from halocline.oawrs.simulation.survey_scene import waveguide_density
from halocline.settings import Settings, setting

Truth = Mapping[str, NDArray[Any]]
Surface = NDArray[Any]  # single precision, in which drawing a sea takes a third of the time
PAPER_SCENES = (*deconvolution.PRESETS, "square")
PAPER_SUBAPERTURE = 32
FLOOR_PER_S = 1e-3  # mean square of the plain seabed's echo at 1 km, for each second and unit sine
_RASTER = 512
_TARGETS = ((-12, 0.2), (33, 0.33), (-28, 0.5), (62, 0.62), (-26, 0.74))  # bearing, share of range
_SQUARE_CENTRE_M, _SQUARE_SIDE_M = (-31_000.0, 28_000.0), 7_000.0

SCENES = {
    "sea": "Fish shoals, a shelf edge, seabed ridges and point targets.",
    "points": "Point targets, two of them a close pair, on an even seabed.",
    **{name: f"The paper's {name.replace('-', ' target at ')}." for name in deconvolution.PRESETS},
    "square": "The paper's 7 x 7 km feature, 31 km west and 28 km north.",
    "survey": "A tow through two turns in shallow water, with shoals of a known number of fish. It "
    "has an array and a pulse of its own, at 415 Hz.",
    "ships": "Passive: ships that cross, each with broadband noise and tonal lines.",
}


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Settings):
    """What `simulate` puts in the sea, and the array and pulse that sound it.

    Examples
    --------
    >>> oawrs.SceneSettings(scene="points", pings=3).ping_count
    3
    """

    scene: str = setting("sea", help="What is in the water.", choices=SCENES)
    snr_db: float = setting(
        20.0, help="The strongest features over the background.", label="SNR", low=0.0, high=80.0
    )
    noise_db: float = setting(
        -10.0,
        help="Ambient noise over the seabed's echo at the furthest range, in active scenes.",
        low=-80.0,
        high=60.0,
    )
    seed: int = setting(0, help="Another seed gives another sea.", low=0, high=2**31 - 1)
    pings: int | None = setting(
        None,
        help="Pings of an active scene, from a moving array. By default one, or nine in a survey.",
        low=1,
        high=1000,
    )
    duration_s: float | None = setting(
        None, help="Length of each ping's record.", low=1e-4, high=3600.0, advanced=True
    )
    elements: int = setting(96, help="Elements in the array.", low=2, high=512, advanced=True)
    element_spacing_m: float = setting(
        0.4167, help="Distance between elements.", low=1e-4, high=100.0, advanced=True
    )
    centre_frequency_hz: float = setting(
        1800.0, help="Centre of the pulse.", low=1.0, high=1e7, advanced=True
    )
    bandwidth_hz: float = setting(200.0, help="Width of its rising sweep.", low=0.1, advanced=True)
    pulse_s: float = setting(1.0, help="Length of the pulse.", low=1e-5, high=60.0, advanced=True)
    sample_rate_hz: float = setting(8000.0, help="Samples a second.", low=10.0, advanced=True)
    baseline_m: float = setting(
        900.0, help="Distance from the array to the source.", low=0.0, high=1e5, advanced=True
    )
    speed_mps: float = setting(2.0, help="Towing speed.", low=0.0, high=20.0, advanced=True)
    turn_deg: float = setting(
        3.0, help="Change of heading from ping to ping.", low=-90.0, high=90.0, advanced=True
    )
    dead_channels: int = setting(0, help="Channels that record nothing.", low=0, advanced=True)
    channel_error_db: float = setting(
        0.2, help="Spread of the channels' gains.", low=0.0, high=6.0, advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        half_hz = 0.6 * self.bandwidth_hz
        if not half_hz < self.centre_frequency_hz < self.sample_rate_hz / 2 - half_hz:
            raise InputError("The pulse's band must lie between 0 Hz and half the sample rate.")
        if self.dead_channels > self.elements - 2:
            raise InputError("At least two channels must stay alive. Choose fewer dead ones.")

    @property
    def ping_count(self) -> int:
        return self.pings or (9 if self.scene == "survey" else 1)

    @property
    def from_paper(self) -> bool:
        return self.scene in PAPER_SCENES


def seabed(settings: SceneSettings, reach_m: float, rng: np.random.Generator) -> dict[str, Any]:
    """Scattering strength over the plain seabed's: on the map, or by bearing alone."""
    peak = 10 ** (settings.snr_db / 10) - 1
    if settings.scene in deconvolution.PRESETS:
        sines = (np.arange(8000) + 0.5) / 4000 - 1
        profile = deconvolution.preset_field(settings.scene, sines, snr_db=settings.snr_db)
        return {"bearing_strength": profile, "spreading_db": np.array(0.0)}
    framed = {}
    if settings.scene == "square":
        across = np.linspace(-0.75, 0.75, _RASTER)
        inside = np.maximum(np.abs(across), np.abs(across)[:, None]) < 0.5
        # It fills one side of two, so twice the strength gives the stated contrast.
        strength = 1 + 2 * peak * inside * 10 ** (0.25 * _fractal(rng, 2.0, 4) - 0.3)
        east_m, north_m = (centre + across * _SQUARE_SIDE_M for centre in _SQUARE_CENTRE_M)
        framed["frame_m"] = np.array([east_m[[0, -1]], north_m[[0, -1]]])
    else:
        across = np.linspace(-1, 1, _RASTER)
        east_m = north_m = across * reach_m
        strength = np.ones((_RASTER, _RASTER))
        if settings.scene == "sea":
            strength = _sea(across.astype(np.float32), 2 * peak, rng)
    return framed | {
        "strength": strength.astype(np.float32),
        "east_m": east_m,
        "north_m": north_m,
        "spreading_db": np.array(4.0 if settings.scene == "sea" else 0.0),
    }


def point_targets(
    settings: SceneSettings, pose: Pose, reach_m: float, rng: np.random.Generator
) -> Float64s:
    """[east or north, target]. The last two lie a beam apart, and CBF merges them."""
    if settings.scene not in ("sea", "points"):
        return np.zeros((2, 0))
    bearing_deg, share = np.transpose(_TARGETS)
    bearing_deg = bearing_deg + rng.uniform(-3, 3, len(share))
    bearing_deg = np.append(bearing_deg, bearing_deg[-1] + min(122 / settings.elements, 20))
    range_m = pose.baseline_m / 2 + np.append(share, share[-1]) * (reach_m - pose.baseline_m / 2)
    return np.array(pose.to_map(range_m, bearing_deg, 1))


def echo_density(truth: Truth, pose: Pose, range_m: Float64s, sines: Float64s) -> Float64s:
    """[range, sine]: mean square of the diffuse echo for each second of travel and unit sine."""
    if "seabed_db" in truth:
        return waveguide_density(truth, pose, range_m, sines)
    if "bearing_strength" in truth:
        profile, edges = truth["bearing_strength"], np.clip(cell_edges(sines), -1, 1)
        areas = profile * 2 / len(profile)
        strength = rebin(areas, np.linspace(-1, 1, len(profile) + 1), edges, 0) / np.diff(edges)
    else:
        bearing_deg = np.degrees(np.arcsin(sines))
        places = (pose.to_map(range_m[:, None], bearing_deg, side) for side in (-1, 1))
        strength = np.mean([_strength_at(truth, *place) for place in places], axis=0)
    arrived = 2 * range_m > pose.baseline_m
    return np.asarray((arrived * floor_density(truth, range_m))[:, None] * strength)


def floor_density(truth: Truth, range_m: Float64s) -> Float64s:
    spreading = (np.maximum(range_m, 100) / 1000) ** (-float(truth["spreading_db"]) / 10)
    return np.asarray(FLOOR_PER_S * spreading)


def _strength_at(truth: Truth, east_m: Float64s, north_m: Float64s) -> Float64s:
    """The nearest cell's, or the edge's beyond it."""
    cells = []
    for place_m, axis_m in ((north_m, truth["north_m"]), (east_m, truth["east_m"])):
        cell = np.nan_to_num((place_m - axis_m[0]) / (axis_m[1] - axis_m[0])) + 0.5
        cells.append(np.clip(cell, 0, len(axis_m) - 1).astype(np.intp))
    return np.asarray(truth["strength"][cells[0], cells[1]], float)


def _sea(x: Surface, peak: float, rng: np.random.Generator) -> Surface:
    """Features over a square from -1 to 1."""
    y = x[:, None]
    broad, patchy, fine = _fractal(rng, 2.4, 2), _fractal(rng, 1.9, 7), _fractal(rng, 1.6, 20)
    features = np.zeros_like(broad)

    def frame(distance: float, heading_rad: float, turn_rad: float) -> tuple[Surface, Surface]:
        east, north = x - distance * math.sin(heading_rad), y - distance * math.cos(heading_rad)
        sine, cosine = math.sin(heading_rad + turn_rad), math.cos(heading_rad + turn_rad)
        return east * sine + north * cosine, east * cosine - north * sine

    # The array starts out heading about north-east, so these all lie to its right.
    start_rad = math.radians(135 + rng.uniform(-8, 8))
    along, across = frame(0.62, start_rad + 0.85, 0.55)
    across = across + 0.035 * broad + 0.006 * patchy
    shelf = np.exp(-((across / 0.008) ** 2)) + 0.05 * np.exp(-(((across - 0.03) / 0.04) ** 2))
    features += 0.5 * shelf * np.exp(-np.square((along / 0.33) ** 2)) * 10 ** (0.25 * fine)
    along, across = frame(0.72, start_rad - 0.62, rng.uniform(-0.25, 0.25))
    across = across + 0.012 * broad + 0.003 * patchy
    ridges = np.abs(np.cos(np.pi * across / 0.036)) ** 12 * np.exp(-(np.abs(across / 0.085) ** 6))
    features += 0.7 * ridges * np.exp(-np.square((along / 0.13) ** 2)) * 10 ** (0.15 * patchy)
    shoals = ((0.42, -0.1, 0.11), (0.74, 0.12, 0.12), (0.58, -0.27, 0.045), (0.36, -0.85, 0.05))
    for distance, offset_rad, size in shoals:
        along, across = frame(distance, start_rad + offset_rad, rng.uniform(0, np.pi))
        inside = 1 - np.hypot(along / size, across / (0.55 * size)) + 0.3 * patchy + 0.1 * fine
        features += rng.uniform(0.3, 0.7) * (1 + np.tanh(14 * inside)) / 2 * 10 ** (0.2 * fine)
    return np.asarray(10 ** (0.07 * broad + 0.04 * patchy) * (1 + peak * features))


def _fractal(rng: np.random.Generator, slope: float, lowest_cycles: float) -> Surface:
    """A random surface of unit spread, whose amplitude falls as a power of frequency."""
    cycles = _RASTER * np.hypot(np.fft.fftfreq(_RASTER)[:, None], np.fft.rfftfreq(_RASTER))
    amplitude = (cycles**2 + lowest_cycles**2) ** (-slope / 2) * (cycles > 0)
    white = rng.standard_normal((*cycles.shape, 2)).view(complex)[..., 0]
    surface = np.fft.irfft2(amplitude * white)
    return np.asarray(surface / surface.std(), np.float32)
