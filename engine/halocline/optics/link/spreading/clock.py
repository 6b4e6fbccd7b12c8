"""Find and follow the transmitter's clock in one brightness trace."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.optics.link.runs import HIDDEN_NATS, SYMBOL_NATS, Run, chip_means
from halocline.optics.link.spreading import clock_loops

Code = NDArray[np.int64]

SEARCHED_RATES = np.geomspace(1, 6, 61)  # frames per chip, 3 % apart
_FEWEST_CHECK_CHIPS = 30  # Random chips pass as many checks once in a thousand million tries.
_SEARCH_STEPS, _TRACK_STEPS = 4, 8  # timing steps in a chip
# What it costs to suppose a timing step, and a lost frame. Cameras on the lamp's own clock seldom
# have either, and a cheap loss would let noise beside a faint message pass for its first bit.
_FREE_CLOCK_NATS, _LOCKED_CLOCK_NATS = (1.5, 5.0), (3.0, 9.0)
_CLEAR_NATS = 44.0  # A symbol this strong stands 9 standard deviations above darkness.
_START_NATS = 2.6 * SYMBOL_NATS


@dataclass(frozen=True)
class Levels:
    """How a source shows in its trace. Variances are for a source of amplitude 1."""

    dark: float  # or whichever level is idle
    amplitude: float  # negative if that is the higher
    chip_variance: float
    symbol_variance: float  # of a symbol's mean, which slow clutter disturbs as well
    fading: float  # how much its amplitude varies from symbol to symbol, noise apart

    @classmethod
    def measured(cls, trace: Float64s, run: Run) -> Self:
        chips, lit = chip_means(trace, run.chip_starts, run.rate), run.lit
        code = lit[0]  # or its complement, which serves as well here
        amplitudes = np.abs(chips @ contrast(code)) / _energy(code)
        # Symbols during which the light was hidden say nothing of it. Noise is not so far below.
        spread = 1.5 * np.median(abs(amplitudes - np.median(amplitudes)))
        seen = amplitudes >= np.median(amplitudes) - max(4 * spread, np.median(amplitudes) / 2)
        chips, lit, amplitudes = chips[seen], lit[seen], amplitudes[seen]
        amplitude = max(float(amplitudes.mean()), 1e-12)
        dark = float(np.mean(chips - amplitude * lit))
        errors = (chips - dark) / amplitude - lit
        chip_variance = max(float(errors.var(axis=1, ddof=1).mean()), 1e-4)
        # A few dozen symbols overstate either excess as often as not, so each is marked down.
        white = chip_variance / len(code)
        slow = max(errors.mean(axis=1).var() * (1 + 2 / len(run)) - 1.3 * white, 0)
        fading = max(np.var(amplitudes / amplitude) - 1.3 * chip_variance / _energy(code), 0)
        return cls(dark, amplitude, chip_variance, white + slow, math.sqrt(fading))

    @property
    def idle(self) -> int:
        return int(self.amplitude < 0)

    def upside_down(self) -> Self:
        return replace(self, dark=self.dark + self.amplitude, amplitude=-self.amplitude)

    def likelihood(self, code: Code, of_level: float = 1.0) -> tuple[Float64s, Float64s]:
        """Weights and offsets [bit, chip] that give each bit's log odds against darkness."""
        lit = np.array([1 - code, code])
        mean = lit.mean(axis=1, keepdims=True)
        weights = (lit - mean) / self.chip_variance
        weights += of_level * mean / len(code) / self.symbol_variance
        return weights, -weights * lit / 2

    def tempered_likelihood(self, code: Code) -> tuple[Float64s, Float64s]:
        """The same, limited to `SYMBOL_NATS`, for telling symbols from darkness.

        A clear source is told by its shape alone and is allowed to dim. Only a faint one needs
        its mean level as well, which slow clutter disturbs.
        """
        shape_nats = _energy(code) / 2 / self.chip_variance
        of_level = float(np.clip((_CLEAR_NATS - shape_nats) * 8 * self.symbol_variance, 0, 1))
        weights, offsets = self.likelihood(code, of_level)
        nats = -offsets.sum(axis=1).mean()
        dimmest = np.clip(min(math.sqrt(_CLEAR_NATS / 2 / nats), 1 - 2 * self.fading), 0.7, 1)
        temper = min(1.0, SYMBOL_NATS / nats)
        return temper * weights / dimmest, temper * offsets

    def normalised(self, values: Float64s) -> Float64s:
        return (values - self.dark) / self.amplitude


def fewest_symbols(code: Code) -> int:
    """The shortest message that can be told from a lamp that blinks at random."""
    return max(3, math.ceil(_FEWEST_CHECK_CHIPS / (len(code) - 1)))


def contrast(code: Code) -> Float64s:
    return code - code.mean()


def measured_rate(run: Run) -> float:
    slips = run.slips()
    drift = slips[slips > -_lost_frames(run.rate)]  # The others lost a frame.
    rate = run.rate + drift.sum() / (len(drift) + 1) / run.chip_starts.shape[1]
    return 1.0 if rate < 1.003 else float(rate)


def end_costs(run: Run, symbols: int) -> Float64s:
    """For each symbol, what lost frames cost that only its being part of the run calls for.

    Noise beside a message fits a symbol more easily if a frame may be supposed lost between them.
    """
    costs, chips = np.zeros(len(run)), run.lit.shape[1]
    lost = np.flatnonzero(np.diff(run.chip_starts.ravel()) - run.rate < -_lost_frames(run.rate))
    outer = np.where(lost < symbols * chips, lost, lost + 1) // chips
    costs[outer[(outer < symbols) | (outer >= len(run) - symbols)]] = _costs(run.rate)[1]
    return costs


def acquire(trace: Float64s, code: Code, rates: Float64s) -> Run | None:
    """Return the most code-like run in a trace of unknown scale, at the best of `rates`."""
    shape, fewest = contrast(code), fewest_symbols(code)
    integral = np.append(0, np.cumsum(trace - trace.mean()))
    fitting = rates[rates * len(code) * fewest <= len(trace)]
    rate, starts = clock_loops.best_clock(
        integral, fitting, _SEARCH_STEPS, shape, fewest, *_FREE_CLOCK_NATS
    )
    if not len(starts):
        return None
    chip_starts = rate * (starts[:, None] / _SEARCH_STEPS + np.arange(len(code)))
    ones = chip_means(trace - trace.mean(), chip_starts, rate) @ shape > 0
    return Run(chip_starts, np.where(ones[:, None], code, 1 - code), rate)


def follow(
    trace: Float64s, code: Code, rate: float, levels: Levels, expected: int | None, most: int
) -> tuple[Run | None, bool]:
    """Return the first message in a trace whose levels are known, and whether it is over."""
    step = rate / _TRACK_STEPS
    lost_steps = max(1, round(1 / step))
    times = step * np.arange(-_TRACK_STEPS / 2, (len(trace) - rate / 2) / step, dtype=np.float64)
    chips = chip_means(levels.normalised(trace), times, rate)
    weights, offsets = levels.tempered_likelihood(code)
    whole, broken, early = clock_loops.likelihood_scores(
        chips, _TRACK_STEPS, lost_steps, weights, offsets
    )
    whole = np.maximum(whole, -HIDDEN_NATS)
    clock = whole, broken, len(code) * _TRACK_STEPS, lost_steps, *_costs(rate), _START_NATS
    while True:
        starts, lost, _, over = clock_loops.best_run(*clock, 2.55 * HIDDEN_NATS, most)
        if over and expected and len(starts) < expected - 1:  # It may only have faded for a while.
            starts, lost, _, over = clock_loops.best_run(*clock, 6.5 * HIDDEN_NATS, most)
        if len(starts) >= fewest_symbols(code):
            break
        if not over:
            return None, False
        # A burst that is too brief to be a message must not hide one that follows it.
        whole[: starts[-1] + _TRACK_STEPS] = broken[: starts[-1] + _TRACK_STEPS] = -HIDDEN_NATS
    chip = np.arange(len(code))
    comes_early = lost[:, None] * (chip >= early[starts, None])
    at = starts[:, None] + _TRACK_STEPS * chip - lost_steps * comes_early
    ones = (chips[at] @ weights.T + offsets.sum(axis=1)) @ [-1, 1] > 0
    lit = np.where(ones[:, None], code, 1 - code) ^ levels.idle
    return Run(times[at], lit, rate, idle=levels.idle), over


def code_correlation(trace: Float64s, code: Code, rate: float) -> Float64s:
    """The correlation, -1 to 1, of the code with a symbol that begins at each frame."""
    starts = np.arange(len(trace))[:, None] + rate * np.arange(len(code))
    chips = chip_means(trace, starts, rate)
    scale = np.sqrt(chips.var(axis=1) * len(code) * _energy(code))
    inside = starts[:, -1] + rate <= len(trace)
    return inside * (chips @ contrast(code)) / (scale + 1e-9)


def _energy(code: Code) -> float:
    return float(np.sum(contrast(code) ** 2))


def _costs(rate: float) -> tuple[float, float]:
    return _LOCKED_CLOCK_NATS if rate == 1 else _FREE_CLOCK_NATS


def _lost_frames(rate: float) -> float:
    """A chip that comes this early has lost a frame, and not merely slipped."""
    return max(0.6, rate / 3.5)
