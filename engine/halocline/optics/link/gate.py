"""Is a run of symbols a message, or something that only resembles one?"""

import math
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.optics.link.runs import HIDDEN_NATS, Run

_NOISE_ORDER = 3
_HARMONICS = 5
_FRAMES_PER_CHIP = 3.2
_TIMING_MISFIT = 0.08  # Chips are placed to a quarter of their length, which a lamp need not be.
_NOISE_NATS, _BLINKER_NATS, _STROBE_NATS = 22.0, 12.0, 8.0
_LONG_CHIPS = 150  # A true message leads by more the longer it is, and a similar code does not.
_CLOCK_NATS = 4.1  # Some sixty rates are tried.
NEAR_MISS_NATS = 14.0


def margin_nats(
    trace: Float64s, run: Run, *, clock_searched: bool = False, found: bool = True
) -> float:
    """Return by how much the evidence for a message passes the false-alarm gate.

    The run, after paying for its bits and its timing, must explain the trace better than three
    rivals do: noise of any colour, a regular strobe, and a lamp that blinks as it likes. A source
    that has already been `found` need only tie with that lamp, while its run is short, and it may
    have been out of sight for some of its symbols.
    """
    if (step := int(run.rate / _FRAMES_PER_CHIP)) > 1:  # A slow hand is judged as a quick one is.
        trace = trace[: len(trace) // step * step].reshape(-1, step).mean(axis=1)
        run = replace(run, chip_starts=run.chip_starts / step, rate=run.rate / step)
    margin = _margin_nats(trace, run, clock_searched, found)
    if found and margin <= 0:
        seen, hidden = run.without_hidden(trace)
        if hidden:
            return max(margin, _margin_nats(trace, seen, False, True) - HIDDEN_NATS * hidden)
    return margin


def _margin_nats(trace: Float64s, run: Run, clock_searched: bool, found: bool) -> float:
    start, stop = max(run.span[0], 0), min(run.span[1], len(trace))
    seen = trace[start:stop]
    if len(seen) < 4 * _NOISE_ORDER + 4 or not seen.std() > 0:
        return -math.inf
    seen = (seen - seen.mean()) / seen.std()
    coded = _misfit(seen, _lagged(run.waveform(start, stop)))
    cost = run.cost_nats

    def lead_nats(rival: float, floor: float) -> float:
        return (len(seen) - _NOISE_ORDER) / 2 * math.log((rival + floor) / (coded + floor))

    margin = lead_nats(_misfit(seen), 1e-4) - cost - _NOISE_NATS - _CLOCK_NATS * clock_searched
    if margin < -NEAR_MISS_NATS:
        return margin
    # A message of equal bits is periodic as well, so this rival must win outright.
    if lead_nats(_misfit(seen, _harmonics(seen)), _TIMING_MISFIT) < -_STROBE_NATS:
        return -math.inf
    lit = 1.0 * (seen > (seen[seen > 0].mean() + seen[seen <= 0].mean()) / 2)
    blinker = lead_nats(_misfit(seen, _lagged(lit)), _TIMING_MISFIT) + _switching_nats(lit)
    excused = found and run.lit.size < _LONG_CHIPS
    return min(margin, blinker - cost - _BLINKER_NATS * (not excused))


def _misfit(seen: Float64s, *explanations: Float64s) -> float:
    """The variance left when each frame is fitted from the frames before it and further columns."""
    target, past = np.hsplit(_lagged(seen), [1])
    design = np.hstack([np.ones_like(target), past, *explanations])
    errors = target - design @ np.linalg.lstsq(design, target)[0]
    return float(np.sum(errors**2)) / max(len(target) - design.shape[1], 1)


def _lagged(series: Float64s) -> Float64s:
    return series[np.arange(_NOISE_ORDER, len(series))[:, None] - np.arange(_NOISE_ORDER + 1)]


def _harmonics(seen: Float64s) -> Float64s:
    """Sines and cosines at the multiples of the strongest frequency."""
    size = 32 * len(seen)
    cycles = np.argmax(abs(np.fft.rfft(seen, size))) / size * np.arange(1, _HARMONICS + 1)
    phases = 2 * np.pi * np.arange(_NOISE_ORDER, len(seen))[:, None] * cycles
    return np.hstack([np.sin(phases), np.cos(phases)])


def _switching_nats(lit: Float64s) -> float:
    """What it costs to say when a lamp switched, if it does so at random."""
    share = (np.count_nonzero(np.diff(lit)) + 0.5) / len(lit)
    return -len(lit) * (share * math.log(share) + (1 - share) * math.log(1 - share))
