"""Impulse suppression for real sound, which is offset, coloured, drifting and full of tones.

A nonlinearity works only on white noise of known scale, and it distorts strong tones. So the sound
is whitened, its strong tones are set aside, and only the rest passes the nonlinearity. The change
is coloured again and added to the sound, which so keeps its units, colour and tone levels.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from halocline.array_types import Complexes, Floats, Mask
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.frontend.frames import (
    join,
    middle,
    running_median,
    sine_window,
    split,
)
from halocline.lofar.detection.frontend.suppressors import SUPPRESSORS, Weighting, ainp_weights

_FEWEST_SAMPLES = 256  # fewer tell too little about the noise, and are left as they are
_FITTED_SAMPLES = 40_000
_COLOUR_FRAMES, _HIGHEST_ORDER = 256, 32
_FILTER_FRAME, _RINGING_SAMPLES = 16_384, 2048  # the last is room for the colour to die away
_DEEPEST_COLOUR = 1e-7  # whitening lifts no band by more than this, in power
_KEPT_BLOCKS = 8
_TONE_OVER_FLOOR = 18.0  # noise passes this once in 10^8 cells
_HARMLESS_TONE_SHARE = 0.01  # of the power: such a tone's harmonics lie 90 dB under the noise


@dataclass(frozen=True)
class NoiseFit:
    alpha: float
    predictor: Floats  # the filter that whitens the noise

    def log_colour(self, cycles_per_sample: Floats) -> Floats:
        response = np.polyval(self.predictor, np.exp(2j * np.pi * cycles_per_sample))
        return -2 * np.log(np.abs(response))


@dataclass(frozen=True)
class _Noise:
    """What is left of a block after whitening and the removal of strong tones."""

    samples: Floats
    magnitudes: Floats  # in units of their running median
    fitted: Floats  # some of the magnitudes, none from a gap
    predictor: Floats  # the filter that whitened it


def suppress(samples: Floats, rate_hz: float, suppression: str) -> NDArray[np.float32]:
    """Suppress the impulses in one block of sound, such as the snaps of shrimp.

    Parameters
    ----------
    samples
        [time], with NaN in gaps.
    suppression
        "adaptive", "ainp", "gaussian" or "off".

    Returns
    -------
    The sound in its own units. Gaps stay, and lines keep their level.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=20_000)
    >>> noise[5000] = 1000
    >>> bool(abs(lofar.suppress(noise, 1000, "adaptive")).max() < 10)
    True
    """
    return _suppress_and_fit(samples, rate_hz, suppression)[0]


def _suppress_and_fit(
    samples: Floats, rate_hz: float, suppression: str
) -> tuple[NDArray[np.float32], NoiseFit]:
    sound, fit = np.asarray(samples, np.float32), SUPPRESSORS.named(suppression).fit
    noise = _isolate_noise(sound, rate_hz)
    if noise is None:
        return sound, NoiseFit(np.nan, np.ones(1))
    if fit is not None:
        weighting = fit(noise.fitted)
        weights = weighting(noise.magnitudes) / _weak_signal_gain(weighting, noise.fitted)
        change = noise.samples * (weights - 1)
        change = _filtered(change, noise.predictor, inverse=True)
        sound = np.add(sound, change, dtype=np.float32)
    return sound, NoiseFit(_alpha(noise.fitted), noise.predictor)


def read_suppressed(
    recording: SoundRecording, start: int, stop: int, channel: int, suppression: str
) -> NDArray[np.float32]:
    """`recording.read` with impulses suppressed. A sample's value does not depend on the span."""
    if suppression == "off":
        return recording.read(start, stop, channel)
    return SuppressedSound(recording, channel, suppression).read(start, stop)[0]


@dataclass
class _Block:
    lock: threading.Lock
    sounds: NDArray[np.float32] | None = None  # [suppressed or as recorded, sample]
    fit: NoiseFit | None = None


class SuppressedSound:
    """One channel, suppressed in blocks that lie fixed on the timeline. Threads may share it."""

    def __init__(self, recording: SoundRecording, channel: int, suppression: str) -> None:
        self._recording, self._channel, self._suppression = recording, channel, suppression
        self._margin = _tone_frame(recording.rate_hz)
        self._core = max(2**18, 16 * self._margin) - 2 * self._margin
        self._kept = lru_cache(_KEPT_BLOCKS)(lambda _index: _Block(threading.Lock()))

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        """[suppressed or as recorded, sample], with NaN in gaps."""
        out = np.full((2, stop - start), np.nan, np.float32)
        for index in self._blocks(start, stop):
            first = max(start, index * self._core)
            sounds = self._block(index)[0][
                :, first - index * self._core : stop - index * self._core
            ]
            out[:, first - start : first - start + sounds.shape[1]] = sounds
        return out

    def fits(self, start: int, stop: int) -> list[NoiseFit]:
        """Of the blocks that hold enough sound between two samples."""
        fits = (self._block(index)[1] for index in self._blocks(start, stop))
        return [fit for fit in fits if np.isfinite(fit.alpha)]

    def _blocks(self, start: int, stop: int) -> range:
        return range(
            max(start, 0) // self._core, -(-min(stop, self._recording.length) // self._core)
        )

    def _block(self, index: int) -> tuple[NDArray[np.float32], NoiseFit]:
        block, recording, start = self._kept(index), self._recording, index * self._core
        with block.lock:
            if block.sounds is None or block.fit is None:
                last = min(start + self._core + self._margin, recording.length)
                first = max(
                    0, min(start - self._margin, last - self._core // 4)
                )  # a short one borrows
                samples = recording.read(first, last, self._channel)
                sound, block.fit = _suppress_and_fit(samples, recording.rate_hz, self._suppression)
                block.sounds = np.stack([sound, samples])[:, start - first :][:, : self._core]
            return block.sounds, block.fit


def centred(samples: Floats, valid: Mask) -> Floats:
    """Without the offset, and with zeros in the gaps."""
    known = samples if valid.all() else samples[valid]
    if not len(known):
        return np.zeros_like(samples)
    offset = middle(known[:: 1 + len(known) // _FITTED_SAMPLES])
    return np.where(valid, samples - offset, np.float32(0))


def _isolate_noise(sound: Floats, rate_hz: float) -> _Noise | None:
    valid = np.isfinite(sound)
    white = centred(sound, valid)
    if np.count_nonzero(white) < _FEWEST_SAMPLES:
        return None
    valid &= ~silent_stretches(white)
    predictor = _prediction_error_filter(white, _tone_frame(rate_hz) // 2)
    white = _filtered(white, predictor) * valid
    chunk = max(512, round(rate_hz / 8))
    clipped = white * ainp_weights(_magnitudes(white, valid, chunk, follow_bursts=True) / 2)
    rest = (white - _strong_tones(white, clipped, _tone_frame(rate_hz))) * valid
    magnitudes = _magnitudes(rest, valid, chunk, follow_bursts=False)
    fitted = magnitudes[valid][:: 1 + np.count_nonzero(valid) // _FITTED_SAMPLES]
    if len(fitted) < _FEWEST_SAMPLES:
        return None
    return _Noise(rest, magnitudes, fitted, predictor)


def _filtered(sound: Floats, taps: Floats, *, inverse: bool = False) -> Floats:
    """By overlap and add, since many short transforms are much faster than one long one."""
    if len(taps) == 1:
        return sound
    response = fft.rfft(taps.astype(np.float32), _FILTER_FRAME)
    hop = _FILTER_FRAME - _RINGING_SAMPLES
    rows = np.pad(sound, (0, -len(sound) % hop)).reshape(-1, hop)
    rows = fft.irfft(fft.rfft(rows, _FILTER_FRAME) * (1 / response if inverse else response))
    rows[1:, :_RINGING_SAMPLES] += rows[:-1, hop:]
    return rows[:, :hop].ravel()[: len(sound)]


def silent_stretches(sound: Floats, chunk: int = 128) -> Mask:
    """True where a recorder wrote one value over and over."""
    rows = np.pad(sound, (0, -len(sound) % chunk), "edge").reshape(-1, chunk)
    return np.repeat((rows == rows[:, :1]).all(axis=1), chunk)[: len(sound)]


def _prediction_error_filter(sound: Floats, frame: int) -> Floats:
    """The shortest causal filter that whitens the floor under the lines.

    Being causal, it turns an impulse that rang through the recorder's response back into one
    sample.
    """
    size = min(frame, len(sound) // 8 * 2)
    frames = sound[: len(sound) // size * size].reshape(-1, size)
    frames = frames[frames.any(axis=1)]
    frames = frames[:: 1 + len(frames) // _COLOUR_FRAMES]
    if not len(frames):
        return np.ones(1)
    frames = frames / np.abs(frames).max(axis=1, keepdims=True)
    power = np.square(np.abs(fft.rfft(frames * np.square(sine_window(size))))) + 1e-20
    # Each frame counts alike, so that neither a loud event nor a sweep passes for colour.
    spectrum = middle((power / np.exp(np.log(power).mean(axis=1, keepdims=True))).T)
    floor = running_median(spectrum, 21)
    spectrum = np.where(spectrum > (1.5 + 4 / np.sqrt(len(frames))) * floor, floor, spectrum)
    lags = fft.irfft(spectrum.astype(np.float64) + _DEEPEST_COLOUR * spectrum.max())
    # Levinson's recursion, with the order chosen by a penalty like BIC's.
    predictor, error = np.ones(1), lags[0]
    best, least_cost, penalty = predictor, np.log(error), 45 / frames.size
    for order in range(1, min(_HIGHEST_ORDER, size // 4) + 1):
        reflection = -(predictor @ lags[order:0:-1]) / error
        predictor = np.append(predictor, 0)
        predictor = predictor + reflection * predictor[::-1]
        error *= 1 - reflection**2
        if (cost := np.log(error) + order * penalty) < least_cost:
            best, least_cost = predictor, cost
    return best


def _magnitudes(sound: Floats, valid: Mask, chunk: int, *, follow_bursts: bool) -> Floats:
    """|sound| over its running median. `follow_bursts` lets one loud chunk raise that median."""
    magnitudes, spare = np.abs(sound), (0, -len(sound) % chunk)
    stride = chunk // 512
    counted = np.pad(valid, spare).reshape(-1, chunk)[:, ::stride]
    ordered = np.sort(np.pad(magnitudes, spare).reshape(-1, chunk)[:, ::stride])
    counts = counted.sum(axis=1)  # the gaps' zeros sort to the front
    own = ordered[np.arange(len(ordered)), ordered.shape[1] - 1 - counts // 2]
    known = np.flatnonzero((counts >= 32) & (own > 0))
    if not len(known):
        return np.zeros_like(magnitudes)
    scale = running_median(own[known], 5)
    if follow_bursts:
        scale = np.maximum(scale, own[known])
    inverse = np.interp(np.arange(len(own)), known, 1 / scale).astype(np.float32)
    return magnitudes * np.repeat(inverse, chunk)[: len(sound)]


def _tone_frame(rate_hz: float) -> int:
    return int(2 ** np.clip(np.round(np.log2(rate_hz / 4)), 11, 15))


def _strong_tones(white: Floats, clipped: Floats, size: int) -> Floats | float:
    """The part of the sound in those few cells that hold enough power to be distorted.

    Clipping lets a tone show in a frame that an impulse would drown. But it distorts the peaks of
    a rich comb, so it is used only in the frames whose floor it lowers.
    """
    margin = float(np.sqrt(max(_TONE_OVER_FLOOR, _HARMLESS_TONE_SHARE * size / 2.5) / np.log(2)))

    def analysed(sound: Floats) -> tuple[Complexes, Floats, Mask]:
        spectra = fft.rfft(split(sound, size))
        levels = np.abs(spectra)
        floors = middle(levels[:, :: size // 1024])
        return spectra, floors, levels > margin * floors[:, None]

    spectra, floors, strong = analysed(clipped)
    if not strong.any():
        return 0.0
    whole_spectra, whole_floors, whole_strong = analysed(white)
    calm = whole_floors < 1.2 * floors
    spectra[calm], strong[calm] = whole_spectra[calm], whole_strong[calm]
    for _ in range(2):  # the window's skirts
        strong[:, 1:] |= strong[:, :-1]
        strong[:, :-1] |= strong[:, 1:]
    return join(fft.irfft(spectra * strong), len(white))


def _weak_signal_gain(weighting: Weighting, magnitudes: Floats, step: float = 0.25) -> float:
    """The nonlinearity's mean slope, which is the factor that it applies to a weak line."""
    up, down = magnitudes + step, magnitudes - step
    rise = up * weighting(up) - down * weighting(np.abs(down))
    return max(float(rise.mean()) / (2 * step), 1e-3)


def _alpha(magnitudes: Floats) -> float:
    """From two points of the characteristic function, which is exp(-|c t|^alpha)."""
    low, high = 0.25, 0.9
    decays = [-np.log(np.clip(np.cos(t * magnitudes).mean(), 1e-6, 1 - 1e-6)) for t in (low, high)]
    return float(np.clip(np.log(decays[1] / decays[0]) / np.log(high / low), 0.1, 2))
