"""Choosing between the smooth floor and the learned one, and making a tile's noise white."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.ndimage import correlate1d, maximum_filter, maximum_filter1d, uniform_filter1d

from halocline.array_types import Floats, Indices, Mask
from halocline.lofar.detection.floor.relief import FINE_FRAME_STEPS, FOLD, FRAME_STEPS, relief
from halocline.lofar.detection.floor.smooth import smooth_floor
from halocline.lofar.detection.frontend.frames import (
    join,
    middle,
    running_median,
    spectrogram,
    split,
)
from halocline.lofar.detection.tile import Tile

_FEWEST_ROWS = 6  # for the network
_CLIP = 6.0  # power over the learned floor beyond which a cell is a line's, and tells nothing
_CHANCE_GAIN = 0.0045  # in a bin, which the network wins by following the noise a little
_ROUGH = 60.0  # the log likelihood ratio beyond that at which the data reject the smooth floor
_BURST_CELLS, _BURST_LEVEL = 13, 1.6  # the level is a logarithm, at four deviations of noise
_CALL_STEPS, _CALL_BINS, _CALL_RISE = 9, 11, 8.0  # a call lasts under half of those steps
_FLOW_CELLS, _FLOW_RISE = 7, 1.5
_ROAMING_BINS = 33  # within which a fast line lasts
_WIDEST_MARGIN = 0.35  # the learned floor is raised by its standard error, up to this logarithm


@dataclass(frozen=True, eq=False)
class Floor:
    """The expected power of the noise in a spectrogram; infinite where there is no sound."""

    levels: Floats  # [half frame, bin]
    learned: bool  # if so its frames last FRAME_STEPS, and if not, one step

    def flattened(self, tile: Tile) -> Tile:
        """The tile with noise of unit variance, and with the phases of its lines intact."""
        spectra = fft.fft(split(tile.samples, self.levels.shape[1])) / np.sqrt(self.levels)
        return replace(tile, samples=join(fft.ifft(spectra), len(tile.samples)))

    def per_cell(self) -> Floats:
        """The floor under `Tile.spectrogram`."""
        if not self.learned:
            return self.levels
        cells = correlate1d(self.levels, [0.1, 0.25, 0.3, 0.25, 0.1], axis=1)[:, ::FRAME_STEPS]
        cells = np.where(np.isfinite(cells), cells, self.levels[:, ::FRAME_STEPS])
        halves = cells.repeat(2, axis=0)
        return (halves[:-1] + halves[1:]) / 2


def noise_floor(tile: Tile) -> Floor:
    """The smooth floor, which hides no line, unless the data reject it for the learned one."""
    coarse = tile.spectrogram()
    smooth = Floor(_over_bursts(smooth_floor(tile, coarse), coarse, 1), learned=False)
    presence = np.convolve(tile.present, [0.5, 0.5])
    rows = np.flatnonzero((presence > 0.9) & np.isfinite(smooth.levels[::2]).any(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return smooth
    bins = slice(FRAME_STEPS * tile.heard.start, FRAME_STEPS * tile.heard.stop - 1)
    whole = spectrogram(tile.samples, FRAME_STEPS * tile.width)
    power = whole[rows, bins]
    rounding = np.float32(1e-13) * power.max()  # the FFT's own
    power += rounding
    log_floor, errors = relief(power, _fine_power(tile, rows, bins) + rounding)
    rival = smooth.levels[:, tile.heard].repeat(FRAME_STEPS, axis=1)[:, :-1]
    if _gain(power, log_floor, rival, 2 * rows) < _ROUGH:
        return smooth
    # Too low a floor makes lines, and too high a one only dims them.
    raised = np.exp(log_floor + np.minimum(errors, _WIDEST_MARGIN))
    raised = np.maximum(raised, _calls(log_floor, power))
    # Flow noise and swell can fall away from 0 Hz more steeply than the network follows.
    low = slice(max(FRAME_STEPS * (_FLOW_CELLS - tile.origin - tile.heard.start), 0))
    raised[:, low] = np.clip(rival[2 * rows, low], raised[:, low], _FLOW_RISE * raised[:, low])
    levels = np.full((tile.steps + 1, FRAME_STEPS * tile.width), np.inf, np.float32)
    sounding = np.flatnonzero(presence > 0.2)
    levels[sounding, bins] = raised[np.searchsorted(rows, sounding).clip(max=len(rows) - 1)]
    return Floor(_over_bursts(levels, whole, FRAME_STEPS), learned=True)


def refitted(floor: Floor, tile: Tile, rest: Tile, known: Mask) -> Floor:
    """The floor for the `rest` of a tile, whose loud lines are gone from all but the `known` cells.

    They had lifted a smooth floor, and their sudden ends have left bursts.
    """
    levels = floor.levels if floor.learned else smooth_floor(tile, tile.spectrogram(), known)
    power = spectrogram(rest.samples, levels.shape[1])
    return replace(floor, levels=_over_bursts(levels, power, levels.shape[1] // tile.width))


def _over_bursts(levels: Floats, power: Floats, frame_steps: int) -> Floats:
    """The floor, raised wherever a frame stands far above it over many cells, as no line does."""
    ratios = np.log((power / levels).clip(1e-2)) + np.float32(np.euler_gamma)
    wide = uniform_filter1d(ratios, _BURST_CELLS * frame_steps, axis=1)
    wide -= middle(wide.T).clip(0)  # the skirts of a loud line last
    bursts = maximum_filter1d(wide, _BURST_CELLS * frame_steps // 2, axis=1)
    return levels * np.exp(bursts * (bursts > _BURST_LEVEL / frame_steps**0.5))


def _calls(log_floor: Floats, power: Floats) -> Floats:
    """The power that does not last, round each brief peak of the floor or of the sound.

    The network may draw a loud call 10 dB too low, which would link a train of them into a line.
    """
    nearby = maximum_filter1d(power, 3, axis=1)
    lasting = running_median(maximum_filter1d(power, _ROAMING_BINS, axis=1).T, _CALL_STEPS).T
    peaks = log_floor - running_median(log_floor.T, _CALL_STEPS).T > np.log(_CALL_RISE)
    peaks |= power > _CALL_RISE * lasting
    return np.asarray(nearby * (nearby > 2 * lasting) * maximum_filter(peaks, (3, _CALL_BINS)))


def _fine_power(tile: Tile, rows: Indices, bins: slice) -> Floats:
    """The long frame that ends each FOLD of `rows`, scaled for what gaps take from it."""
    power = spectrogram(tile.samples, FINE_FRAME_STEPS * tile.width)
    shares = np.square(split(tile.present, FINE_FRAME_STEPS)).mean(axis=1) * 2
    nearest = np.rint((rows[::FOLD] + FOLD - 1) / FOLD).astype(int).clip(1, max(len(power) - 2, 1))
    chosen = power[nearest, FOLD * bins.start : FOLD * bins.stop]
    return chosen / shares[nearest, None].clip(0.1).astype(np.float32)


def _gain(power: Floats, log_floor: Floats, smooth: Floats, halves: Indices) -> float:
    """The log likelihood ratio of the learned floor to the smooth one, in its best band."""
    rival = uniform_filter1d(np.where(np.isfinite(smooth), smooth, 0), 3, axis=0)[halves]
    ratios = power * np.exp(-log_floor)
    over = (log_floor - np.log(rival.clip(1e-30))).clip(-3, 3)
    gains = np.minimum(ratios, _CLIP) * np.expm1(over) - over
    # Neighbouring bins share half their noise.
    so_far = np.cumsum(np.append(0, (gains / 2 - _CHANCE_GAIN).sum(axis=0, dtype=float)))
    return float((so_far - np.minimum.accumulate(so_far)).max())
