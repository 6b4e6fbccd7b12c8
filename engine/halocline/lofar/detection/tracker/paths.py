"""Working along a known path: taking its line out of the sound, and measuring it."""

from dataclasses import dataclass, replace
from math import ceil, floor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from halocline.array_types import Complexes, Floats, Indices, Mask
from halocline.lofar.detection.frontend.frames import (
    middle,
    running_median,
    sine_window,
    spectrogram,
)
from halocline.lofar.detection.tile import Line, Tile

_NARROWEST_NOTCH, _WIDEST_NOTCH = 0.25, 8.0  # cells on each side
_FLAWLESS_PEAK = 3e6  # over the floor; such a line needs a notch of one cell
_SHOULDER_CELLS = 12  # how far beside a line its strip reaches
_MARGIN_STEPS = 1.5  # a notch reaches this far past its line's birth and death
_LONGEST_FRAME_STEPS = 8  # of a measurement; a longer one loses the wander that the path missed
_LINE_BINS = np.arange(-2, 3)  # hold all but 0.01 dB of a tone under a Hann window
_MASKING, _MASKING_FRAMES = 8.0, 13  # a rise in the noise beside a line, over that of these frames
_FLOOR_BINS = np.r_[-12:-2, 3:13]


@dataclass(frozen=True)
class _Strip:
    """The cells round a line, shifted so that the line stands still at zero."""

    still: Complexes
    rate: int  # samples in a step
    carrier: Complexes
    bins: Indices  # where it lies in the tile's spectrum


class Residue:
    """A tile as one spectrum. Work on a line touches only a narrow strip of it, and so is cheap."""

    def __init__(self, tile: Tile) -> None:
        self._tile, self._spectrum = tile, _spectrum(tile.samples, tile)

    def tile(self) -> Tile:
        return replace(self._tile, samples=fft.ifft(self._spectrum)[: len(self._tile.samples)])

    def around(self, line: Line) -> Tile:
        """A narrow tile over the line's span, in whose middle the line stands still."""
        strip = _strip(self._spectrum, self._tile.width, line)
        start, stop = int(line.span[0]), ceil(line.span[1])
        samples = strip.still[start * strip.rate : stop * strip.rate]
        samples *= (
            np.float32(self._tile.width / strip.rate) ** 0.5
        )  # which keeps white noise's power
        samples[1::2] *= -1
        cells, present = slice(0, strip.rate), self._tile.present[start:stop]
        return Tile(
            samples=samples,
            width=strip.rate,
            origin=0,
            heard=cells,
            searched=cells,
            present=present,
        )

    def reach(self, line: Line) -> float:
        """How many cells on each side hold the line's power: a strong one has wide skirts."""
        strip = _strip(self._spectrum, self._tile.width, line)
        start, stop = (
            line.span[0] - _MARGIN_STEPS,
            min(line.span[1] + _MARGIN_STEPS, self._tile.steps),
        )
        still = strip.still[max(round(start * strip.rate), 0) : round(stop * strip.rate)]
        size = fft.next_fast_len(len(still))
        taper = np.minimum(1, 4 * np.sin(np.linspace(0, np.pi, len(still), dtype=np.float32))) ** 2
        power = np.square(np.abs(fft.fft(still * taper, size)))
        ring_cells = max(_NARROWEST_NOTCH, 2 * strip.rate / size)
        rings = (np.abs(fft.fftfreq(size, 1 / strip.rate)) / ring_cells).astype(np.intp)
        profile = (np.bincount(rings, power) / np.bincount(rings))[
            : ceil(_SHOULDER_CELLS / ring_cells)
        ]
        skirt = ring_cells * _skirt_rings(profile, 2 * ring_cells * size / strip.rate)
        least = float(np.clip(0.8 / line.coherence_steps, _NARROWEST_NOTCH, 1))
        # The least error in the path of a very loud line leaves sidebands beyond its skirts.
        sidebands = float(profile[0] / (_FLAWLESS_PEAK * middle(profile) + 1e-30)) ** 0.2
        return min(max(skirt, least, sidebands), _WIDEST_NOTCH)

    def remove(self, line: Line, reach: float) -> None:
        """Cut a notch that follows the line, `reach` cells on each side."""
        strip = _strip(self._spectrum, self._tile.width, line)
        offsets = np.abs(fft.fftfreq(len(strip.still), 1 / strip.rate))
        passed = np.sin(np.pi / 2 * np.clip(1 + (reach - offsets) / (0.2 + 0.3 * reach), 0, 1)) ** 2
        passed, trust = passed.astype(np.float32), _trust(strip)
        if trust is None:
            taken = fft.ifft(fft.fft(strip.still) * passed)
        else:
            taken, weight = fft.ifft(fft.fft([strip.still * trust, trust]) * passed)
            taken /= weight.real.clip(0.3)
        steps = np.arange(len(taken)) / strip.rate
        inside = np.minimum(steps - line.span[0], line.span[1] - steps) + _MARGIN_STEPS
        taken *= inside.clip(0, 1).astype(np.float32)
        # A sudden end has wide skirts. Cut off sharply at the strip's edges, they would ring there.
        edges = np.minimum(1, 3 * sine_window(len(taken))) ** 2 * (self._tile.width / strip.rate)
        self._spectrum[strip.bins] -= fft.fft(taken * strip.carrier) * edges


def _spectrum(samples: Complexes, tile: Tile) -> Complexes:
    return fft.fft(samples, fft.next_fast_len(tile.steps + 4) * tile.width)


def _strip(spectrum: Complexes, width: int, line: Line) -> _Strip:
    steps, low = spectrum.shape[-1] // width, floor(line.cells.min()) - _SHOULDER_CELLS - 1
    rate = min(16 * ceil((line.cells.max() + _SHOULDER_CELLS + 1 - low) / 16), width)
    bins = np.arange(low * steps, (low + rate) * steps)
    if low < 0 or low + rate > width:
        bins %= spectrum.shape[-1]
    turns = np.cumsum(np.interp(np.arange(len(bins)) / rate, line.steps, line.cells - low)) / rate
    angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    carrier = np.cos(angles) + 1j * np.sin(angles)
    still = fft.ifft(spectrum.take(bins, axis=-1)) * (carrier.conj() * (rate / width))
    return _Strip(still, rate, carrier, bins)


def _trust(strip: _Strip) -> Floats | None:
    """Weights that leave out each loud call, which a narrow notch would smear along the line."""
    power = np.square(np.abs(strip.still)).reshape(-1, strip.rate // 2).mean(axis=1)
    limit = _MASKING * running_median(power, _MASKING_FRAMES)
    if not (power > limit).any():
        return None
    trust = minimum_filter1d(limit / np.maximum(power, limit + np.float32(1e-30)), 3)
    return uniform_filter1d(trust.repeat(strip.rate // 2), strip.rate // 2)


def _skirt_rings(profile: Floats, values_per_ring: float) -> float:
    """Where power in rings round a line meets the floor, or rises again to another line."""
    quiet = profile < middle(profile[len(profile) // 2 :]) * (1.25 + 3 / np.sqrt(values_per_ring))
    ends = quiet | (profile > (2 + 12 / np.sqrt(values_per_ring)) * np.minimum.accumulate(profile))
    if not ends.any():
        return np.inf
    end = int(np.argmax(ends))
    return end if quiet[end] else int(np.argmin(profile[:end]))


def near(tile: Tile, line: Line, cells: float) -> Mask:
    """The cells of the tile's spectrogram that lie within `cells` of the line."""
    steps = np.arange(2 * tile.steps + 1) / 2
    alive = (steps > line.span[0] - _MARGIN_STEPS) & (steps < line.span[1] + _MARGIN_STEPS)
    path = np.interp(steps, line.steps, line.cells)
    return alive[:, None] & (np.abs(np.arange(tile.width) - path[:, None]) <= cells)


class Meter:
    """Measures lines in a tile whose impulses are suppressed, and in the same tile as recorded."""

    def __init__(self, tile: Tile, recorded: Tile) -> None:
        self._tile, self._spectra = (
            tile,
            _spectrum(np.stack([tile.samples, recorded.samples]), tile),
        )

    def measure(self, line: Line) -> Floats:
        """The mean square of the line, and of the noise in one cell: [2, step of the line].

        The line is read as recorded, except where impulses drown it. There it is read after
        suppression, whose gain for so weak a line is one. Single values may fall below zero.
        """
        tile, strip = self._tile, _strip(self._spectra, self._tile.width, line)
        start, stop = (round(end) for end in line.span)
        steps = max(1, min(round(line.coherence_steps), _LONGEST_FRAME_STEPS, (stop - start) // 4))
        size = steps * strip.rate
        power = spectrogram(strip.still[:, start * strip.rate : stop * strip.rate], size)
        centres = start + steps * np.arange(power.shape[1]) / 2
        heard = tile.presence(
            np.maximum(centres - steps / 2, start), np.minimum(centres + steps / 2, stop)
        )
        whole = heard >= 0.98 * heard.max()
        power, centres = power[:, whole].astype(float) / size + 1e-60, centres[whole]
        floors = power[..., _quiet_bins(power[0], tile, line, steps)].mean(axis=2)
        clean, raw = power[..., _LINE_BINS].sum(axis=2) - len(_LINE_BINS) * floors
        drowned = (floors[1] > 1.5 * floors[0]) & (30 * floors[1] > clean.mean())
        levels = np.where(drowned, clean, raw)
        clear = ~_masked(levels, floors[0])
        # Frames are half a step apart at least, and each must count.
        quarters = np.arange(start + 0.25, stop, 0.5)
        values = (levels[clear], steps * floors[0, clear])
        halves = np.array([np.interp(quarters, centres[clear], each) for each in values])
        return tile.unit**2 * (halves[:, ::2] + halves[:, 1::2]) / 2


def _masked(levels: Floats, floors: Floats) -> Mask:
    """The frames in which a call or a burst covers the line, whose level they cannot tell."""
    padded = np.pad([floors, levels], ((0, 0), (_MASKING_FRAMES // 2,) * 2), "symmetric")
    nearby = np.sort(sliding_window_view(padded, _MASKING_FRAMES, axis=1))
    usual_floors, usual_levels = nearby[..., _MASKING_FRAMES // 4]
    return np.asarray((floors > _MASKING * usual_floors) & (_MASKING * floors > usual_levels))


def _quiet_bins(power: Floats, tile: Tile, line: Line, frame_steps: int) -> Indices:
    """The bins beside a line that hold sound, but no other line."""
    cells = middle(line.cells) + _FLOOR_BINS / frame_steps
    heard = (cells >= tile.heard.start) & (cells < tile.heard.stop)
    bins = _FLOOR_BINS[heard] if heard.any() else _FLOOR_BINS
    usual = np.log(power[:, bins]).mean(axis=0)
    return bins[usual <= np.sort(usual)[len(bins) // 3] + 0.2 + 4 / np.sqrt(len(power))]
