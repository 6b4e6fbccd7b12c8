"""Working along a known path: taking its line out of the sound, and measuring it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from halocline.array_types import Complexes, Floats, Mask
from halocline.lofar.detection.frontend.frames import middle, sine_window, split
from halocline.lofar.detection.tile import Line, Tile

_NARROWEST_NOTCH, _WIDEST_NOTCH = 0.75, 8.0  # cells on each side
_SHOULDER_CELLS = 12
_MARGIN_STEPS = 1.5  # a notch reaches this far past its line's birth and death
_LINE_BINS = np.arange(-2, 3)  # hold all but 0.01 dB of a tone under a Hann window
_FLOOR_BINS = np.r_[-24:-4, 5:25]


@dataclass(frozen=True)
class _Strength:
    power: float  # the line's mean square
    noise: float  # the floor's, in one cell
    error: float  # the standard error of `power`


def without(tile: Tile, line: Line) -> tuple[Tile, float]:
    """The tile with a notch that follows the line, and that notch's half width in cells.

    The notch widens until it meets the floor, so a strong line takes its skirts with it.
    """
    part = _part(tile, line, _MARGIN_STEPS + 2)
    carrier = _carrier(tile, line, part)
    size = fft.next_fast_len(len(carrier) + 4 * tile.width)
    still = tile.samples[part] * carrier.conj()
    offsets = np.abs(fft.fftfreq(size, 1 / tile.width))
    taper = np.minimum(1, 4 * sine_window(len(still))) ** 2
    power = np.square(np.abs(fft.fft(still * taper, size)))
    rings = (2 * offsets).astype(np.intp)
    profile = (np.bincount(rings, power) / np.bincount(rings).clip(1))[: 2 * _SHOULDER_CELLS]
    reach = max(_skirt_cells(profile, size / tile.width), 0.5 / line.coherence_steps)
    half_width = float(np.clip(reach, _NARROWEST_NOTCH, _WIDEST_NOTCH))
    passed = np.sin(np.pi / 2 * np.clip(1 + (half_width - offsets) / 0.5, 0, 1)) ** 2
    taken = fft.ifft(fft.fft(still, size) * passed.astype(np.float32))[: len(still)]
    steps = np.arange(part.start, part.stop) / tile.width
    inside = np.minimum(steps - line.span[0], line.span[1] - steps) + _MARGIN_STEPS
    samples = tile.samples.copy()
    samples[part] -= taken * carrier * inside.clip(0, 1).astype(np.float32)
    return replace(tile, samples=samples), half_width + 0.5


def _skirt_cells(profile: Floats, values_per_ring: float) -> float:
    """Where power in rings of half a cell meets the floor, or rises again to another line."""
    quiet = profile < middle(profile[_SHOULDER_CELLS:]) * (1.25 + 3 / np.sqrt(values_per_ring))
    ends = quiet | (profile > 10 * np.minimum.accumulate(profile))
    if not ends.any():
        return _WIDEST_NOTCH
    end = int(np.argmax(ends))
    return (end if quiet[end] else int(np.argmin(profile[:end]))) / 2


def near(tile: Tile, line: Line, cells: float) -> Mask:
    """The cells of the tile's spectrogram that lie within `cells` of the line."""
    steps = np.arange(2 * tile.steps + 1) / 2
    alive = (steps > line.span[0] - _MARGIN_STEPS) & (steps < line.span[1] + _MARGIN_STEPS)
    path = np.interp(steps, line.steps, line.cells)
    return alive[:, None] & (np.abs(np.arange(tile.width) - path[:, None]) <= cells)


def beside(ratios: Floats, line: Line, offsets: tuple[int, ...]) -> Floats:
    """A spectrogram's values [row, offset] at so many cells from the line, while it lasts."""
    rows = np.arange(int(2 * line.span[0]), int(2 * line.span[1]) + 1)
    cells = np.rint(np.interp(rows / 2, line.steps, line.cells)).astype(np.intp)
    return ratios[rows[:, None], (cells[:, None] + offsets).clip(0, ratios.shape[1] - 1)]


def measure(tile: Tile, recorded: Tile, line: Line) -> tuple[float, float]:
    """The line's SNR in one cell of the suppressed `tile`, and its mean square as `recorded`.

    Where impulses drown the recorded line, its level is read after suppression, whose gain for so
    weak a line is one.
    """
    clean, raw = _strength(tile, line), _strength(recorded, line)
    power = max(clean.power, clean.error / 2)
    drowned = raw.power < 10 * raw.error and raw.error > 1.2 * clean.error
    return power / clean.noise, tile.unit**2 * (power if drowned else max(raw.power, raw.error / 2))


def _strength(tile: Tile, line: Line) -> _Strength:
    """The line's power above the floor beside it. Frames that an impulse drowns count for less."""
    part = _part(tile, line, 0)
    still = tile.samples[part] * _carrier(tile, line, part).conj()
    steps = max(1, min(round(line.coherence_steps), len(still) // tile.width // 4))
    size = steps * tile.width
    rows = split(still, size)
    shares = np.repeat(tile.present, tile.width)[part]
    whole = (split(shares < 0.99, size).sum(axis=1) == 0)[1 : 2 * len(still) // size]
    rows = rows[1 : 2 * len(still) // size][whole] if whole.any() else rows
    power = np.square(np.abs(fft.fft(rows * sine_window(size))), dtype=float) / (0.375 * size**2)
    cells = np.median(line.cells) + _FLOOR_BINS / steps
    heard = (cells >= tile.heard.start) & (cells < tile.heard.stop)
    around = power[:, _FLOOR_BINS[heard] if heard.any() else _FLOOR_BINS]
    quiet = around <= 9 * middle(around)[:, None]  # not another line
    floors = around.mean(axis=1, where=quiet) + 1e-60
    totals = power[:, _LINE_BINS].sum(axis=1)
    weights = np.square(1 / (1 + floors / middle(totals + floors)))
    weights /= weights.sum()
    error = np.sqrt(2 * len(_LINE_BINS) * np.square(weights * floors).sum())
    excess = weights @ (totals - len(_LINE_BINS) * floors)
    return _Strength(float(excess), float(steps * weights @ floors), float(error))


def _part(tile: Tile, line: Line, margin_steps: float) -> slice:
    start = max(0, round((line.span[0] - margin_steps) * tile.width))
    return slice(start, min(len(tile.samples), round((line.span[1] + margin_steps) * tile.width)))


def _carrier(tile: Tile, line: Line, part: slice) -> Complexes:
    cells = np.interp(np.arange(part.start, part.stop) / tile.width, line.steps, line.cells)
    turns = np.cumsum(cells) / tile.width
    angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)
