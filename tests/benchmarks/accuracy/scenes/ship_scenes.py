"""Ten minutes of one hydrophone in shallow water: passing vessels, and things that are not lines.

Each vessel's noise arrives along surface and bottom paths, which stripe its spectrum with moving
striations and make its lines fade. `echoes`, `striations` and `calls` hold no line at all.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, resample, sosfilt

Floats = NDArray[np.float64]
RATE_HZ, SECONDS, SPEED_MPS, BAND_HZ = 1000, 600, 1500.0, (0, 400)
KINDS = ("echoes", "striations", "calls", "passage", "traffic")
_TIME = np.arange(RATE_HZ * SECONDS) / RATE_HZ
_TICK = np.arange(-10, 10 * SECONDS + 1) / 10
_SECOND = np.arange(SECONDS) + 0.5
_FULL_SCALE = 1e4


@dataclass(frozen=True)
class Vessel:
    closest_s: float
    closest_m: float
    speed_mps: float
    shaft_hz: float
    broadband_db: float  # over the ambient noise, at the closest point
    images_m: Floats  # depth of each mirror image of the source, from the hydrophone
    reflections: Floats

    def paths(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Delay and amplitude, each [path, time]. Power at the closest point is about one."""
        range_m = np.hypot(self.closest_m, self.speed_mps * (time_s - self.closest_s))
        length_m = np.hypot(range_m, self.images_m[:, None])
        scale = np.linalg.norm(self.reflections / np.hypot(self.closest_m, self.images_m))
        return length_m / SPEED_MPS, self.reflections[:, None] / length_m / scale

    def response(self, hertz: Floats | float, time_s: Floats) -> NDArray[np.complex128]:
        delay_s, amplitude = self.paths(time_s)
        return np.sum(amplitude * np.exp(-2j * np.pi * hertz * (delay_s - delay_s[0])), axis=0)


@dataclass(frozen=True)
class Line:
    vessel: int
    harmonic: int | None  # of the shaft rate; None for a generator's line
    frequency_hz: Floats  # in each second, as are the next two
    power: Floats  # mean square, in shares of full scale
    snr_db: Floats  # over all noise in one hertz


@dataclass(frozen=True)
class Recording:
    samples: Floats
    vessels: list[Vessel] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


def make(kind: str, seed: int) -> Recording:
    rng = np.random.default_rng(seed)
    sound = rng.standard_t(rng.uniform(3, 12), len(_TIME))  # shrimp make the tails heavy
    sound /= sound.std()
    vessels, lines = [], []
    if kind == "echoes":
        noise, step = 4 * rng.normal(size=len(_TIME)), rng.integers(30, 130)
        sound += sum(rng.uniform(0.6, 0.85) ** n * np.roll(noise, n * step) for n in range(4))
    elif kind == "calls":
        sound += _calls(rng)
    else:
        times_s = (
            (*rng.uniform(-30, 30, 2), 170, 430) if kind == "traffic" else [rng.uniform(230, 370)]
        )
        vessels = [_vessel(rng, closest_s) for closest_s in times_s]
    for vessel in vessels:
        sound += _broadband(rng, vessel)
    for index in range(len(vessels) * (kind != "striations")):
        for tone, line in _tones(rng, vessels, index):
            sound += tone
            lines.append(line)
    return Recording(sound / _FULL_SCALE, vessels, lines)


def noise_density(vessels: list[Vessel], hertz: Floats | float, time_s: Floats) -> Floats:
    """What an oracle knows of the floor, as a multiple of the ambient noise."""
    return 1 + sum(
        10 ** (v.broadband_db / 10) * abs(v.response(hertz, time_s)) ** 2 for v in vessels
    )


def _vessel(rng: np.random.Generator, closest_s: float) -> Vessel:
    water_m, source_m, bounces = (
        rng.uniform(40, 150),
        rng.uniform(5, 10),
        np.array([0, -1, 1, -2, 2]),
    )
    hydrophone_m, bottom = water_m * rng.uniform(0.5, 0.98), rng.uniform(0.4, 0.8)
    images_m = 2 * water_m * bounces - hydrophone_m + [[source_m], [-source_m]]
    reflections = (-bottom) ** abs(bounces) * [[1], [-0.85]]
    return Vessel(
        closest_s=closest_s,
        closest_m=rng.uniform(250, 700),
        speed_mps=rng.uniform(4, 10),
        shaft_hz=rng.uniform(5.5, 12),
        broadband_db=rng.uniform(10, 22),
        images_m=images_m.ravel(),
        reflections=reflections.ravel(),
    )


def _broadband(rng: np.random.Generator, vessel: Vessel) -> Floats:
    fine = resample(rng.normal(size=len(_TIME)), 8 * len(_TIME))
    heard = np.zeros(len(_TIME))
    for delay_s, amplitude in zip(*vessel.paths(_TICK), strict=True):
        sent = np.rint(8 * RATE_HZ * (_TIME - np.interp(_TIME, _TICK, delay_s))).astype(int)
        heard += np.interp(_TIME, _TICK, amplitude) * fine[sent]
    return 10 ** (vessel.broadband_db / 20) * heard


def _tones(rng: np.random.Generator, vessels: list[Vessel], index: int):
    """Harmonics of a hunting shaft, and two steady lines of a generator."""
    vessel, swings = vessels[index], rng.uniform((15, 0), (120, 1), (4, 2))
    hunting = sum(np.sin(2 * np.pi * (_TICK / period + phase)) for period, phase in swings)
    shaft_hz = vessel.shaft_hz * (1 + 10 ** rng.uniform(-3.5, -2.7) * hunting)
    sent = [(int(n), n * shaft_hz) for n in rng.choice(np.arange(2, 15), 6, replace=False)]
    sent += [(None, np.full(len(_TICK), rng.uniform(*span))) for span in ((190, 280), (290, 390))]
    for harmonic, sent_hz in sent:
        cycles = np.cumsum(sent_hz) / 10 + rng.random()
        cycles = np.interp(_TICK - vessel.paths(_TICK)[0][0], _TICK, cycles)
        over_db = rng.uniform(-4, 12) if harmonic else rng.uniform(8, 16)  # its own broadband noise
        power = 10 ** ((vessel.broadband_db + over_db) / 10) / (RATE_HZ / 2)
        gain = np.sqrt(2 * power) * vessel.response(sent_hz, _TICK)
        tone = (
            np.interp(_TIME, _TICK, gain) * np.exp(2j * np.pi * np.interp(_TIME, _TICK, cycles))
        ).real
        heard_hz = np.interp(_SECOND, _TICK[20:], np.gradient(cycles, _TICK)[20:])
        heard = np.interp(_SECOND, _TICK, abs(gain) ** 2 / 2)
        snr_db = 10 * np.log10(heard * RATE_HZ / 2 / noise_density(vessels, heard_hz, _SECOND))
        yield tone, Line(index, harmonic, heard_hz, heard / _FULL_SCALE**2, snr_db)


def _calls(rng: np.random.Generator) -> Floats:
    """A whale's downsweeps, trains of thumps, and a survey's air gun."""
    sound, t = np.zeros(len(_TIME) + 3 * RATE_HZ), np.arange(RATE_HZ) / RATE_HZ

    def repeat(call, starts_s: Floats, size: float) -> None:
        for start in (starts_s[starts_s < SECONDS] * RATE_HZ).astype(int):
            shape = call()
            sound[start : start + len(shape)] += size * rng.uniform(0.6, 1.4) * shape

    top_hz, thump_hz = rng.uniform(22, 30), rng.uniform(70, 250)
    sweep = np.hanning(len(t)) * np.sin(2 * np.pi * (top_hz * t - 4 * t**2))
    repeat(lambda: sweep, np.cumsum(rng.normal(rng.uniform(9, 20), 0.4, 80)), rng.uniform(1, 5))
    thump = np.hanning(70) * np.sin(2 * np.pi * thump_hz * t[:70])
    starts_s = np.cumsum(rng.uniform(0.25, 0.55, 1600))
    repeat(lambda: thump, starts_s[starts_s % 110 < 45], rng.uniform(1, 4))
    low = butter(2, (15, 90), "bandpass", fs=RATE_HZ, output="sos")
    shots_s = np.cumsum(rng.normal(11, 0.3, 60))
    repeat(
        lambda: sosfilt(low, rng.normal(size=len(t)) * np.exp(-4 * t)), shots_s, rng.uniform(0, 25)
    )
    return sound[: len(_TIME)]
