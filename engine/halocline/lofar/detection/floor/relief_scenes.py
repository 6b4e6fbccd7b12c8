"""Simulated tiles whose floor is known, for training the floor's network.

Frequency is in cells and time in steps. Whatever is not a sustained line belongs to the floor.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter, maximum_filter, uniform_filter

from halocline.array_types import Complexes, Floats
from halocline.lofar.detection.floor.relief import FRAME_STEPS
from halocline.lofar.detection.frontend.frames import join, spectrogram, split
from halocline.lofar.simulation.shallow_water import Passage, interference
from halocline.lofar.simulation.signals import slow_drift

_LONGEST_LAG_STEPS = 0.45


def scene(seed: int, steps: int, cells: int) -> tuple[Complexes, Floats]:
    """Baseband samples, and the floor of their spectrogram with frames of FRAME_STEPS."""
    draw = _Draw(np.random.default_rng(seed), steps, cells)
    rng, size = draw.rng, FRAME_STEPS * cells
    floor = np.ones((steps + 1, size), np.float32)
    calm = rng.random() < 0.12
    if not calm:
        makers = [draw.passage, draw.waveguide, draw.echoes]
        for _ in range(rng.choice(3, p=(0.17, 0.68, 0.15))):
            floor += makers[rng.choice(3, p=(0.48, 0.26, 0.26))]()
        for maker, chance in ((draw.humps, 0.3), (draw.swells, 0.3), (draw.bursts, 0.25)):
            floor *= maker() if rng.random() < chance else 1
    colour = draw.colour()
    noise = rng.standard_normal(2 * steps * cells, np.float32).view(np.complex64) / np.float32(
        2**0.5
    )
    sound = join(fft.ifft(fft.fft(split(noise, size)) * np.sqrt(floor * colour)), len(noise))
    floor *= colour
    sound += draw.lines(floor)
    for events, chance, reach in ((draw.calls, 0.25, (1, 1)), (draw.pulses, 0.18, (3, 7))):
        if not calm and rng.random() < chance:
            added = events(floor)
            sound += added
            floor += uniform_filter(maximum_filter(spectrogram(added, size), reach), (1, 3)).clip(0)
    return sound, floor


class _Draw:
    def __init__(self, rng: np.random.Generator, steps: int, cells: int) -> None:
        self.rng, self.steps, self.cells = rng, steps, cells
        self.rows = np.arange(steps + 1.0)
        self.bins = np.arange(FRAME_STEPS * cells, dtype=np.float32) / FRAME_STEPS
        self.times = np.arange(steps * cells) / cells
        self.origin = 0.0 if rng.random() < 0.5 else 500 * rng.random() ** 2

    def between(self, low: float, high: float) -> float:
        """Evenly in the logarithm."""
        return float(low * (high / low) ** self.rng.random())

    def passage(self) -> Floats:
        rng, cell_hz, water_m = self.rng, self.rng.choice([0.5, 1, 1, 1, 2]), self.between(20, 220)
        closest_m, speed_mps = self.between(120, 1800), rng.uniform(2.5, 12)
        course = Passage(
            closest_s=self.steps / 2 / cell_hz + rng.normal(0, 1.6) * closest_m / speed_mps,
            closest_m=closest_m,
            speed_mps=speed_mps,
            water_m=water_m,
            source_m=rng.uniform(2, 11),
            hydrophone_m=water_m * rng.uniform(0.3, 0.99),
            seabed_reflection=rng.uniform(0.35, 0.92),
        )
        delays_s, amplitudes = course.paths(self.rows / cell_hz)
        short = (delays_s - delays_s[0]).max(axis=1) * cell_hz < _LONGEST_LAG_STEPS
        heard = interference(
            delays_s[short], amplitudes[short], cell_hz * (self.origin + self.bins)
        )
        return self.between(2, 300) * np.square(np.abs(heard))

    def waveguide(self) -> Floats:
        """Many modes, whose pattern stretches in proportion to the range."""
        rng, count = self.rng, self.rng.integers(3, 12)
        lags = self.between(0.06, _LONGEST_LAG_STEPS) * rng.random(count) ** rng.uniform(1, 2)
        rate = self.between(0.02, 1.2) / (self.origin + self.cells / 2) * rng.choice([-1, 1])
        since = self.rows - self.steps / 2
        stretch = np.exp(rate * since * (1 + rng.normal(0, 0.004) * since)).clip(0.3, 1.3)
        sizes = rng.normal(size=(count, 1)) / count**0.5
        heard = interference(np.outer(lags, stretch), sizes, self.origin + self.bins)
        return self.between(0.7, 60) * np.square(np.abs(heard))

    def echoes(self) -> Floats:
        """Evenly spaced, as between two walls, or not."""
        rng, order = self.rng, np.arange(self.rng.integers(2, 7))
        spacing = rng.uniform(0.015, min(0.2, _LONGEST_LAG_STEPS / order[-1]))
        lags = spacing * (order if rng.random() < 0.75 else rng.uniform(0, order[-1], len(order)))
        drift = 1 + rng.normal(0, 4e-4) * (rng.random() < 0.3) * self.rows
        sizes = (rng.uniform(0.45, 0.92) * rng.choice([1, 1, -1])) ** order
        sizes *= rng.uniform(0.8, 1.2, len(order))
        heard = interference(np.outer(lags, drift), sizes[:, None], self.origin + self.bins)
        return self.between(0.3, 40) * np.square(np.abs(heard))

    def humps(self) -> Floats:
        """Resonances and bands of noise, some of which come and go."""
        rng, total = self.rng, np.ones((len(self.rows), len(self.bins)), np.float32)
        for _ in range(rng.integers(1, 5)):
            offsets = (self.bins - rng.uniform(0, self.cells)) / self.between(3.5, 20)
            swell = rng.random() ** 2 * 1.5 * slow_drift(rng, len(self.rows), self.between(3, 60))
            shape = 1 / (1 + np.abs(offsets).clip(max=50) ** rng.uniform(2, 8))
            total += self.between(0.5, 50) * np.outer(np.exp(swell), shape)
        return total

    def swells(self) -> Floats:
        field = self.rng.standard_normal((len(self.rows), len(self.bins)), np.float32)
        field = gaussian_filter(field, (self.between(1, 16), self.between(3.5, 20)), truncate=2.5)
        return np.exp(self.rng.uniform(0.1, 0.8) * field / field.std())

    def bursts(self) -> Floats:
        """Air guns, knocks and flow noise: brief, and wide."""
        rng, count = self.rng, len(self.rows)
        offsets = (self.bins - rng.uniform(-0.1, 1) * self.cells) / self.between(6, 200)
        sizes = self.between(1, 100) * rng.exponential(size=count) ** 2
        sizes *= rng.random(count) < self.between(0.02, 0.4)
        sizes = np.convolve(sizes, [0.3 * rng.random(), 1, 0.6 * rng.random()], "same")
        return 1 + np.outer(sizes, 1 / (1 + offsets**4))

    def colour(self) -> Floats:
        """The recorder's response and gain, and the rise of sea noise towards 0 Hz."""
        rng, count = self.rng, len(self.bins)
        levels = rng.uniform(0, 1.3) * np.sin(self.bins / self.between(12, 100) + 7 * rng.random())
        if rng.random() < 0.3:
            levels -= rng.uniform(-1.5, 3) * np.log(self.bins + self.between(1, 20))
        if rng.random() < 0.1:
            edge = (self.bins - self.cells * rng.uniform(0.6, 1)) / self.between(1, 8)
            levels -= np.logaddexp(0, edge).clip(max=rng.uniform(3, 9))
        gain = rng.random() ** 2 * slow_drift(rng, len(self.rows), self.between(8, 100))
        shape = (len(self.rows), count)
        return np.exp(np.broadcast_to(levels + gain[:, None], shape), dtype=np.float32)

    def lines(self, floor: Floats) -> Complexes:
        """Lone lines and harmonic families: steady, hunting, wandering, fading or blurred."""
        rng, sound = self.rng, np.zeros(len(self.times), np.complex64)
        for _ in range(rng.choice([0, 1, 2, 3, 5, 9])):
            wander = self.between(0.002, 1.5)
            path = rng.uniform(0, self.cells) + self._walk(wander)
            lowest_db = -9 if wander < 0.1 else -3
            level_db = lowest_db + rng.exponential(8 if rng.random() < 0.93 else 25)
            sound += self._line(floor, path, min(level_db, 70), rng.random() < 0.15)
        if rng.random() < 0.35:
            spacing, top = self.between(1.7, 40), self.origin + self.cells
            walk = self._walk(self.between(0.003, min(1.5, spacing / 8))) / top
            level_db, spread_db = rng.uniform(-5, 10), rng.uniform(3, 9) if spacing < 12 else 2
            blurred = spacing > 6 and rng.random() < 0.25
            numbers = np.arange(self.origin // spacing + 1, top / spacing)[: rng.integers(3, 36)]
            for number in numbers[rng.random(len(numbers)) < rng.uniform(0.5, 1.2)]:
                path = number * spacing * (1 + walk) - self.origin
                sound += self._line(floor, path, rng.normal(level_db, spread_db), blurred)
        return sound + self._boat(floor) if rng.random() < 0.22 else sound

    def _boat(self, floor: Floats) -> Complexes:
        """One engine or two, whose speed shakes so fast that the harmonics are cells wide."""
        rng, sound = self.rng, np.zeros(len(self.times), np.complex64)
        firing, top, count = self.between(11, 70), self.origin + self.cells, 4 * self.steps + 1
        for _ in range(rng.integers(1, 4)):
            rate = firing * rng.normal(1, 0.04)
            shake = self.between(0.3, 1.8) * slow_drift(rng, count, self.between(1, 6))
            walk = (shake + self._walk(self.between(0.005, 0.2))) / top
            numbers = np.arange(self.origin // rate + 1, top / rate)
            for number in numbers[rng.random(len(numbers)) < 0.75]:
                path = number * rate * (1 + walk) - self.origin
                sound += self._line(floor, path, rng.normal(9, 6), rng.random() < 0.6)
        return sound

    def _walk(self, wander: float) -> Floats:
        """Four values a step."""
        rng, count = self.rng, 4 * self.steps + 1
        if rng.random() < 0.6:
            return np.cumsum(rng.normal(0, wander / 2, count))
        hunting = wander * slow_drift(rng, count, self.between(8, 120))
        return hunting + wander * rng.normal(0, 0.1) * np.arange(count)

    def _line(self, floor: Floats, path: Floats, level_db: float, blurred: bool) -> Complexes:
        rng, knots = self.rng, np.arange(len(path)) / 4
        under = floor[knots.astype(int), (FRAME_STEPS * path).astype(int) % floor.shape[1]]
        # A ship's own lines fade with its noise, and those of another source do not.
        under = uniform_filter(under, 17).clip(1e-9) if rng.random() < 0.4 else np.median(under)
        size = np.sqrt(under * 10 ** (level_db / 10) / self.cells) * np.ones(len(path), complex)
        size *= np.exp(rng.random() ** 2 * 0.7 * slow_drift(rng, len(path), self.between(16, 200)))
        if blurred:
            period = self.between(1.5, 16)
            size *= slow_drift(rng, len(path), period) + 1j * slow_drift(rng, len(path), period)
        if rng.random() < 0.25 and self.steps > 20:
            size *= (knots - rng.uniform(12, self.steps - 12)) * rng.choice([-1, 1]) > 0
        return self._tone(np.interp(self.times, knots, path), np.interp(self.times, knots, size))

    def _tone(self, path: Floats, size: Floats | Complexes) -> Complexes:
        turns = np.cumsum(path) / self.cells + self.rng.random()
        angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        return (size * (np.cos(angles) + 1j * np.sin(angles))).astype(np.complex64)

    def calls(self, floor: Floats) -> Complexes:
        """Sweeps and moans of up to a few steps, repeated or scattered."""
        rng, sound = self.rng, np.zeros(len(self.times), np.complex64)
        for _ in range(rng.integers(1, 4)):
            length, centre = self.between(0.4, 2.5), rng.uniform(0, self.cells)
            shape = np.linspace(-0.5, 0.5, round(length * self.cells))
            sweep, scatter = rng.normal(0, 7), 15 * rng.random() ** 4
            power = self.between(4, 1000) * np.median(floor[:, int(FRAME_STEPS * centre)])
            size = np.sqrt(power / self.cells) * np.cos(np.pi * shape) ** 2
            gaps = self.between(2.5 * length + 1, 30) * rng.uniform(0.85, 1.15, self.steps)
            for start in ((np.cumsum(gaps) - gaps[0] * rng.random()) * self.cells).astype(int):
                if start + len(shape) > len(sound):
                    break
                path = rng.normal(centre, scatter) + sweep * shape
                sound[start : start + len(shape)] += self._tone(path, rng.uniform(0.5, 1.4) * size)
        return sound

    def pulses(self, floor: Floats) -> Complexes:
        """A train of like thumps. Its spectrum is a comb that looks like many close lines."""
        rng, count = self.rng, len(self.times)
        gaps = self.between(0.27, 1.5) * np.exp(
            self.between(0.002, 0.25) * rng.normal(size=4 * self.steps)
            + self.between(0.01, 0.15) * slow_drift(rng, 4 * self.steps, 60)
        )
        starts = np.cumsum(gaps)
        starts = starts[
            (starts - rng.uniform(-self.steps, self.steps)) % 140 < rng.uniform(25, 140)
        ]
        train = np.zeros(count, np.complex64)
        places = (starts[starts < self.steps] * self.cells).astype(int)
        train[places] = rng.uniform(0.7, 1.3, len(places))
        cells = np.arange(count) / self.steps
        shape = np.exp(-np.square((cells - rng.uniform(0, self.cells)) / self.between(8, 90)))
        lags = rng.uniform(0, 0.15, (rng.integers(1, 5), 1))
        shape = shape * interference(lags, np.ones_like(lags) / len(lags) ** 0.5, cells)[0]
        size = np.sqrt(self.between(0.4, 100) * np.median(floor) * self.cells * gaps.mean())
        return fft.ifft(fft.fft(train) * shape * size).astype(np.complex64)
