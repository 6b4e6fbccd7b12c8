"""Is a run of symbols a message, or something that only resembles one?"""

import math

import numpy as np

from halocline.optics.receiver.channels import Reals
from halocline.optics.receiver.clock import Code, Levels, Run, acquire, follow

_NOISE_ORDER = 3
_NOISE_NATS = 17.0
_BLINKER_NATS = 8.0
_NEAR_MISS_NATS = 12.0


def detect(trace: Reals, code: Code, rates: Reals) -> Run | None:
    """Return the symbols in a trace, if they pass the false-alarm gate."""
    run = acquire(trace, code, rates)
    if run is None:
        return None
    margin = margin_nats(trace, run, code, len(rates))
    if -_NEAR_MISS_NATS < margin <= 0:  # Knowing the levels, more of a faint message shows.
        levels = Levels.measured(trace, run, code)
        run = follow(trace, code, run.rate, levels, None, len(trace))[0] or run
        margin = margin_nats(trace, run, code, len(rates))
    return run if margin > 0 else None


def margin_nats(trace: Reals, run: Run, code: Code, rates_searched: int) -> float:
    """Return by how much the evidence for a message passes the false-alarm gate.

    The code, after paying for its bits and its timing, must explain the trace better than two
    rivals do: noise of any colour, and a lamp that blinks as it likes.
    """
    start, stop = max(run.span[0], 0), min(run.span[1], len(trace))
    seen = trace[start:stop]
    if len(seen) < 4 * _NOISE_ORDER + 4 or not seen.std() > 0:
        return -math.inf
    seen = (seen - seen.mean()) / seen.std()
    cost = len(run) * math.log(2) + 2.0 * np.count_nonzero(abs(run.slips()) > 1e-6)
    coded = _log_likelihood(seen, run.waveform(code, start, stop)) - cost
    noise = _log_likelihood(seen) + _NOISE_NATS + math.log(rates_searched)
    lit = seen > (seen[seen > 0].mean() + seen[seen <= 0].mean()) / 2
    blinker = _log_likelihood(seen, lit * 1.0) - _switching_nats(lit * 1.0) + _BLINKER_NATS
    return coded - max(noise, blinker)


def _log_likelihood(seen: Reals, waveform: Reals | None = None) -> float:
    """Fit each frame from the frames before it, and from the waveform of a light."""
    lags = np.arange(_NOISE_ORDER, len(seen))[:, None] - np.arange(_NOISE_ORDER + 1)
    columns = [np.ones((len(lags), 1)), seen[lags[:, 1:]]]
    design = np.hstack(columns if waveform is None else [*columns, waveform[lags]])
    target = seen[_NOISE_ORDER:]
    errors = target - design @ np.linalg.lstsq(design, target)[0]
    variance = errors @ errors / (len(target) - design.shape[1]) + 1e-4
    return -len(target) / 2 * math.log(variance)


def _switching_nats(lit: Reals) -> float:
    """What it costs to say when a lamp switched, if it does so at random."""
    share = (np.count_nonzero(np.diff(lit)) + 0.5) / len(lit)
    return -len(lit) * (share * math.log(share) + (1 - share) * math.log(1 - share))
