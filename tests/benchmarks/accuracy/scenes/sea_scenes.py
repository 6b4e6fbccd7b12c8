"""Element data from arrays as they are towed: nested, sparse, bowed, turning, and in a waveguide.

Files are in the product's array layout. Samples are in pascals.
Places are complex: east + j north on the map, and x + j y (y to the left) in the array's frame.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.signal.windows import tukey

Floats, Places = NDArray[np.float64], NDArray[np.complex128]
RATE_HZ, SECONDS, SPEED_MPS, SPACING_M = 1200, 10, 1500.0, 1.5
CENTRE_HZ, BANDWIDTH_HZ, PULSE_S = 415.0, 50.0, 1.0
SOURCE_LEVEL_DB, FISH_STRENGTH_DB = 215.0, -42.0
SHAPES = ("straight", "nested", "sparse", "bowed", "bowed-unknown")
_GRID_HZ = 3000  # echoes are placed on a grid this fine before the pulse is laid on them
_GOLDEN_DEG = 180 * (3 - 5**0.5)
_SCATTERERS, _REACH_M = 150_000, 8000.0
_PULSE = {
    "centre_frequency_hz": CENTRE_HZ,
    "bandwidth_hz": BANDWIDTH_HZ,
    "pulse_s": PULSE_S,
    "start_s": 0.0,
}


@dataclass(frozen=True)
class Truth:
    targets: Places
    mirrors: Places = field(default_factory=lambda: np.zeros(0, complex))
    shoals: list[tuple[complex, float, float]] = field(default_factory=list)  # centre, radius, fish
    seabed_db: float = np.nan  # scattering strength of a square metre


def ping(path: Path, shape: str, seed: int, target_db: float | None = 25) -> Truth:
    """One ping in free space over an even seabed, with the direct blast and four point targets.

    `target_db` is a target's level over the seabed, both in a 150 m row of the broadside beam of
    64 elements in a line. `bowed-unknown` states only a spacing, as if the array were straight.
    """
    rng = np.random.default_rng(seed)
    local, axis_deg = _positions(rng, shape), rng.uniform(0, 360)
    ahead = _towards(axis_deg)
    source = (
        ahead * np.exp(1j * rng.choice([-1, 1]) * rng.uniform(0.9, 2.2)) * rng.uniform(500, 900)
    )
    angles = np.radians(90 - rng.permutation([-45, -15, 15, 45]) + rng.uniform(-8, 8, 4))
    ranges = np.array([2200, 3200, 4200, 5200]) + rng.uniform(-200, 200, 4)
    seen = (ranges * np.exp(1j * angles * rng.choice([-1, 1], 4)))[: 0 if target_db is None else 4]
    places, _ = _seabed(rng, 0)
    cell = _SCATTERERS * 150 / _REACH_M * SPEED_MPS / CENTRE_HZ / (64 * SPACING_M) / np.pi
    places = np.r_[places, seen * ahead, source]
    amplitude = np.r_[
        _gaussian(rng, _SCATTERERS) / np.sqrt(cell),
        np.full(len(seen), 10 ** ((target_db or 0) / 20)),
        10 ** (60 / 20),
    ]
    delay_s = (abs(places - source)[:, None] + abs(places[:, None] - local * ahead)) / SPEED_MPS
    samples = _echoes(delay_s, amplitude) + rng.normal(0, 10, (SECONDS * RATE_HZ, len(local)))
    values = {"axis_deg": axis_deg, "source_east_m": source.real, "source_north_m": source.imag}
    _write(
        path, samples, None if shape in ("straight", "bowed-unknown") else local, _PULSE | values
    )
    path_m, mirrored = abs(seen * ahead - source) + abs(seen), seen.conj() / abs(seen) * ahead
    mirror_m = (path_m**2 - abs(source) ** 2) / (2 * (path_m - (source / mirrored).real))
    return Truth(seen * ahead, mirror_m * mirrored)


def passive(path: Path, seed: int) -> tuple[Floats, NDArray[np.bool_]]:
    """Two minutes of four distant, moving ships, and a loud boat close by for ten seconds.

    Returns the ships' bearings [ship, second], and the seconds in which the boat is heard.
    """
    rng = np.random.default_rng(seed)
    x, seconds = _positions(rng, "straight").real, np.arange(120)
    bearing_deg = np.array([-40, -12, 2, 38])[:, None] + rng.uniform(-3, 3, (4, 1))
    bearing_deg = bearing_deg + np.array([[0.05], [0.2], [-0.04], [-0.08]]) * seconds  # two cross
    boat = (seconds >= (start := rng.integers(5, 25))) & (seconds < start + 10)
    near = rng.uniform(120, 200) * np.exp(1j * rng.uniform(0.9, 2.2))
    hertz, levels_db = np.fft.rfftfreq(RATE_HZ, 1 / RATE_HZ)[:, None], rng.uniform(-20, -8, 4)
    blocks = []
    for second in seconds:
        paths_m = [-x * np.sin(np.radians(bearing)) for bearing in bearing_deg[:, second]]
        heard = [*zip(paths_m, levels_db, strict=True), *[(abs(near - x), 12)] * int(boat[second])]
        spectrum = _gaussian(rng, (len(hertz), len(x)))
        for path_m, level_db in heard:
            wave = np.exp(-2j * np.pi * hertz * path_m / SPEED_MPS)
            spectrum += 10 ** (level_db / 20) * _gaussian(rng, hertz.shape) * wave
        blocks.append(np.fft.irfft(spectrum, axis=0))
    _write(path, np.concatenate(blocks), None, {})
    return bearing_deg, boat


def survey(path: Path, seed: int) -> Truth:
    """Nine pings on three headings in shallow water, with three shoals and three point targets.

    The source is moored. The map's origin is the array's centre at the first ping.
    """
    rng = np.random.default_rng(seed)
    sea = Waveguide(rng.uniform(70, 180), rng.uniform(1620, 1800), 1.9, rng.uniform(0.4, 0.9))
    source_depth_m, array_depth_m = sea.depth_m * rng.uniform(0.3, 0.7, 2)
    axis_deg = rng.uniform(0, 360) + np.repeat([-30, 0, 30], 3) + rng.normal(0, 1.5, 9)
    track = np.r_[0, np.cumsum(150 * _towards(axis_deg[:-1]))]
    source, middle = track[4] + 700 * _towards(rng.uniform(0, 360)), track[4]
    around = middle + rng.uniform(2400, 4300, 6) * _towards(rng.uniform(0, 360) + 60 * np.arange(6))
    seabed_db, local = rng.uniform(-58, -50), _positions(rng, "straight")
    radii_m, excess_db = rng.uniform(250, 500, 3), rng.uniform(12, 22, 3)
    targets, pings = around[1::2], []
    for centre, ahead in zip(track, _towards(axis_deg), strict=True):
        places, area_m2 = _seabed(rng, centre)
        strength = np.ones(len(places))
        for shoal, radius_m, over_db in zip(around[::2], radii_m, excess_db, strict=True):
            strength += 10 ** (over_db / 10) * (abs(places - shoal) < radius_m)
        places = np.r_[places, np.repeat(targets, 20)]  # each target is heard in many modes
        section_m2 = 10 ** (seabed_db / 10) * np.r_[strength * area_m2, np.full(60, 5e6 / 20)]
        depth_m = rng.uniform(0, sea.depth_m, len(places))
        out_m, back_m = np.maximum(abs(places - source), 50), abs(places - centre)
        out, out_cos = sea.draw(rng, out_m, depth_m, source_depth_m)
        back, back_cos = sea.draw(rng, back_m, depth_m, array_depth_m)
        across_m = abs(places[:, None] - centre - local * ahead) - back_m[:, None]
        path_m = (out_m / out_cos + back_m / back_cos)[:, None] + across_m * back_cos[:, None]
        power = 10 ** ((SOURCE_LEVEL_DB - 120) / 10) * out * back * section_m2
        samples = _echoes(path_m / SPEED_MPS, np.sqrt(power) * _gaussian(rng, len(places)))
        pings.append(samples + rng.normal(0, 0.02, samples.shape))
    values = {
        "full_scale_db": 120.0,
        "source_level_db": SOURCE_LEVEL_DB,
        "source_depth_m": source_depth_m,
        "array_depth_m": array_depth_m,
        "water_depth_m": sea.depth_m,
        "seabed_speed_mps": sea.seabed_mps,
        "seabed_density_ratio": sea.density_ratio,
        "seabed_loss_db_per_wavelength": sea.loss_db,
    }
    navigation = {
        "axis_deg": axis_deg % 360,
        "array_east_m": track.real,
        "array_north_m": track.imag,
    }
    navigation |= {"source_east_m": (source - track).real, "source_north_m": (source - track).imag}
    _write(path, np.array(pings), None, _PULSE | values, navigation)
    fish = np.pi * radii_m**2 * 10 ** ((seabed_db + excess_db - FISH_STRENGTH_DB) / 10)
    return Truth(
        targets, shoals=list(zip(around[::2], radii_m, fish, strict=True)), seabed_db=seabed_db
    )


class Waveguide:
    """The normal modes of even water over a lossy fluid seabed (Pekeris), added in power."""

    def __init__(
        self, depth_m: float, seabed_mps: float, density_ratio: float, loss_db: float
    ) -> None:
        self.depth_m, self.seabed_mps = depth_m, seabed_mps
        self.density_ratio, self.loss_db = density_ratio, loss_db
        water, seabed = 2 * np.pi * CENTRE_HZ / np.array([SPEED_MPS, seabed_mps])
        limit = np.sqrt(water**2 - seabed**2)

        def phase(vertical: float, mode: int) -> float:
            lag = np.arctan2(density_ratio * vertical, np.sqrt(max(limit**2 - vertical**2, 0)))
            return vertical * depth_m + lag - mode * np.pi

        modes = range(1, int(limit * depth_m / np.pi + 0.5) + 1)
        self.vertical = np.array([brentq(phase, 0, limit, (mode,)) for mode in modes])
        self.horizontal, decay = (
            np.sqrt(water**2 - self.vertical**2),
            np.sqrt(limit**2 - self.vertical**2),
        )
        below = np.sin(self.vertical * depth_m) ** 2 / (2 * decay * density_ratio)
        self.norm = depth_m / 2 - np.sin(2 * self.vertical * depth_m) / (4 * self.vertical) + below
        nepers_per_m = loss_db / 8.686 * seabed / (2 * np.pi)
        self.loss = nepers_per_m * seabed / self.horizontal * below / self.norm
        self.cosine = self.horizontal / water

    def modal_gain(self, range_m: Floats, depth_m: Floats, own_depth_m: float) -> Floats:
        """[place, mode]: mean square pressure over that at 1 m from the source."""
        shapes = (
            np.sin(self.vertical * depth_m[:, None]) * np.sin(self.vertical * own_depth_m)
        ) ** 2
        spread = np.exp(-2 * self.loss * range_m[:, None]) / (range_m[:, None] * self.horizontal)
        return 2 * np.pi * shapes / self.norm**2 * spread

    def draw(self, rng: np.random.Generator, range_m: Floats, depth_m: Floats, own_depth_m: float):
        """Each place's whole gain, and the cosine of one mode's angle, drawn by its share."""
        total = np.cumsum(self.modal_gain(range_m, depth_m, own_depth_m), axis=1)
        mode = np.sum(total < rng.random((len(total), 1)) * total[:, -1:], axis=1)
        return total[:, -1], self.cosine[mode]


def _positions(rng: np.random.Generator, shape: str) -> Places:
    steps = np.arange(64.0)
    if shape == "nested":  # three sub-arrays of 32 that share their centre
        steps = np.unique([scale * np.arange(-16, 16) for scale in (0.5, 1, 2)])
    elif shape == "sparse":  # on no grid, with gaps of up to five spacings
        steps = np.cumsum(np.exp(rng.uniform(np.log(0.6), np.log(5), 28)))
    local = SPACING_M * steps + 0j
    if shape.startswith("bowed"):  # by one to three wavelengths, and not quite evenly
        along = np.linspace(-1, 1, 63)
        slope = (
            rng.choice([-1, 1])
            * rng.uniform(0.15, 0.45)
            * (along + rng.uniform(-0.3, 0.3) * along**2)
        )
        local = SPACING_M * np.r_[0, np.cumsum(np.exp(1j * slope))]
        local *= np.exp(-1j * np.angle(local[-1]))
    return local - local.mean()


def _seabed(rng: np.random.Generator, centre: complex) -> tuple[Places, Floats]:
    """Scatterers, and the area for which each stands. Spread evenly, they give Gaussian echoes."""
    index = np.arange(_SCATTERERS)
    range_m = 100 + _REACH_M * index / _SCATTERERS
    area_m2 = 2 * np.pi * range_m * _REACH_M / _SCATTERERS
    return centre + range_m * _towards(rng.uniform(0, 360) + _GOLDEN_DEG * index), area_m2


def _echoes(delay_s: Floats, amplitude: Places) -> Floats:
    """[time, element]. An echo's mean square, where the pulse is flat, is its |amplitude|^2."""
    span_s, count = SECONDS + 2, (SECONDS + 2) * RATE_HZ
    t = np.arange(int(PULSE_S * RATE_HZ)) / RATE_HZ
    sweep = np.exp(2j * np.pi * BANDWIDTH_HZ * t * (t / PULSE_S - 1) / 2)
    pulse, offset = (
        np.fft.fft(tukey(len(t), 0.25) * sweep, count),
        np.arange(-60 * span_s, 60 * span_s),
    )
    spectra = np.zeros((count, delay_s.shape[1]), complex)
    for element, delays in enumerate(delay_s.T):
        heard = delays < SECONDS
        place = np.rint(delays[heard] * _GRID_HZ).astype(int)
        wave = amplitude[heard] * np.exp(-2j * np.pi * CENTRE_HZ * delays[heard])
        grid = [np.bincount(place, part, span_s * _GRID_HZ) for part in (wave.real, wave.imag)]
        carried = offset + round(CENTRE_HZ * span_s)
        spectra[carried, element] = np.fft.fft(grid[0] + 1j * grid[1])[offset] * pulse[offset]
    return np.sqrt(2) * np.fft.ifft(spectra, axis=0).real[: SECONDS * RATE_HZ]


def _write(
    path: Path, samples: Floats, local: Places | None, values: dict[str, Any], navigation=None
):
    with h5py.File(path, "w") as file:
        file["samples"] = samples.astype(np.float32)
        file.attrs.update(values, sample_rate_hz=RATE_HZ, sound_speed_mps=SPEED_MPS)
        if local is None:
            file.attrs["element_spacing_m"] = SPACING_M
        else:
            file["element_position_m"] = np.c_[local.real, local.imag]
        for name, by_ping in (navigation or {}).items():
            file[f"navigation/{name}"] = by_ping


def _gaussian(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Places:
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def _towards(compass_deg: Floats | float) -> Places:
    return np.exp(1j * np.radians(90 - np.asarray(compass_deg)))
