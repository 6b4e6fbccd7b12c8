"""The compiled loops: a filter over frequency and phase, and Viterbi's search."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from halocline.compiling import compiled

Array = NDArray[Any]
_compiled = compiled(fastmath=True, error_model="numpy")
_inlined = njit(fastmath=True, error_model="numpy", inline="always")
_f = np.float32

REACH = 5  # states that a line can move in one frame


@_inlined
def _bessel(u: Any) -> Any:
    """I0(2 sqrt(u)). Cutting the series short also tempers the pull of one very loud frame."""
    tail = _f(1 / 14400) + u * (_f(1 / 518400) + u * _f(1 / 25401600))
    return _f(1) + u * (_f(1) + u * (_f(1 / 4) + u * (_f(1 / 36) + u * (_f(1 / 576) + u * tail))))


@_inlined
def _bessel_slope(u: Any) -> Any:
    """The derivative of `_bessel`."""
    tail = _f(1 / 2880) + u * (_f(1 / 86400) + u * _f(1 / 3628800))
    return _f(1) + u * (_f(1 / 2) + u * (_f(1 / 12) + u * (_f(1 / 144) + u * tail)))


@_compiled
def _spread(padded: Array, taps: Array, out: Array) -> None:
    t0, t1, t2, t3, t4, t5 = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5]
    for i in range(len(out)):
        out[i] = (
            t0 * padded[i + 5]
            + t1 * (padded[i + 4] + padded[i + 6])
            + t2 * (padded[i + 3] + padded[i + 7])
            + t3 * (padded[i + 2] + padded[i + 8])
            + t4 * (padded[i + 1] + padded[i + 9])
            + t5 * (padded[i] + padded[i + 10])
        )


@_compiled
def _foresee(real: Array, imag: Array, scale: Array, cos: Array, sin: Array, keep: Any) -> None:
    """From weighted mean phasors to half their von Mises concentration, half a frame later."""
    for i in range(len(real)):
        x, y = real[i] * (keep * scale[i]), imag[i] * (keep * scale[i])
        length = x * x + y * y
        gain = (_f(1) - _f(0.5) * length) / (_f(1) - length)  # inverts I1 / I0, within 6 %
        real[i] = gain * (x * cos[i] - y * sin[i])
        imag[i] = gain * (x * sin[i] + y * cos[i])


@_compiled
def _observe(real: Array, imag: Array, seen: Array, weight: Array, amplitude: Any) -> None:
    """Weigh each state by its frame's spectrum, and leave the mean phasor that follows."""
    for i in range(len(real)):
        before = _bessel(real[i] * real[i] + imag[i] * imag[i])
        x, y = real[i] + amplitude * seen[2 * i], imag[i] + amplitude * seen[2 * i + 1]
        after = _bessel(x * x + y * y)
        inverse = _f(1) / (before * after)
        weight[i] *= after * after * inverse
        gain = _bessel_slope(x * x + y * y) * before * inverse
        real[i], imag[i] = gain * x, gain * y


@_compiled
def _turn(real: Array, imag: Array, cos: Array, sin: Array) -> None:
    for i in range(len(real)):
        x, y = real[i], imag[i]
        real[i], imag[i] = x * cos[i] - y * sin[i], x * sin[i] + y * cos[i]


@_compiled
def _multiply(left: Array, right: Array, padded: Array) -> None:
    for i in range(len(left)):
        padded[i + 5] = left[i] * right[i]


@_compiled
def follow_phase(
    spectra: Array,
    points: Array,
    turns: Array,
    keeps: Array,
    taps: Array,
    amplitude: float,
    presence: Array,
    birth: float,
    history: Array,
) -> Array:
    """The log likelihood ratio, up to each frame, of a comb of lines that is alive in that frame.

    A state is a frequency of the comb, which takes a random walk by `taps`. Each state holds its
    weight and, for each tooth, a von Mises belief about the phase; so a line adds up coherently
    for just as long as its wander allows.

    `spectra` [frame, point] is complex64 seen as uint64, with unit noise. `points` [tooth, state]
    says where each tooth falls, `turns` [cos or sin, tooth, state] how far it turns in half a
    frame, and `keeps` [tooth] how much of its phase survives a frame. `birth` weighs a start after
    the first frame. Unless it is empty, `history` [frame, 1 + 2 teeth, state] gets the weights and
    the halved concentrations as they were foreseen, before each frame was seen.
    """
    teeth, states = points.shape
    carried = np.zeros((1 + 2 * teeth, states + 2 * REACH), np.float32)
    now = np.zeros((1 + 2 * teeth, states), np.float32)
    weight, scale = now[0], np.zeros(states, np.float32)
    gathered = np.zeros(states, np.uint64)
    seen = gathered.view(np.float32)
    log_mass, total = np.zeros(len(spectra)), 0.0
    for frame in range(len(spectra)):
        for row in range(len(now)):
            _spread(carried[row], taps, now[row])
        born = _f(max((birth if frame else 1.0) * np.exp(-total) / states, 1e-20))
        for i in range(states):
            weight[i] += born
            scale[i] = _f(1) / weight[i]
        for tooth in range(teeth):
            real, imag = now[1 + 2 * tooth], now[2 + 2 * tooth]
            _foresee(real, imag, scale, turns[0, tooth], turns[1, tooth], keeps[tooth])
        if len(history):
            for row in range(len(now)):
                for i in range(states):
                    history[frame, row, i] = now[row, i]
        spectrum = spectra[frame]
        for tooth in range(teeth):
            real, imag, where = now[1 + 2 * tooth], now[2 + 2 * tooth], points[tooth]
            for i in range(states):
                gathered[i] = spectrum[where[i]]
            _observe(real, imag, seen, weight, _f(amplitude))
            _turn(real, imag, turns[0, tooth], turns[1, tooth])
        mass = _f(0)
        for i in range(states):
            mass += weight[i]
        total += np.log(mass) - teeth * amplitude**2 * presence[frame]
        log_mass[frame] = total
        kept, inverse = carried[0], _f(1) / mass
        for i in range(states):
            weight[i] *= inverse
            kept[i + 5] = weight[i]
        for row in range(1, len(now)):
            _multiply(now[row], weight, carried[row])
    return log_mass


@_compiled
def join_filters(
    spectra: Array, points: Array, amplitude: float, ahead: Array, behind: Array
) -> Array:
    """The chance of each state in each frame, from the histories of a forward and a backward run.

    The backward run saw the frames reversed and conjugated.
    """
    teeth, states = points.shape
    chance, row = np.zeros((len(spectra), states), np.float32), np.zeros(states)
    gathered = np.zeros(states, np.uint64)
    seen, gain = gathered.view(np.float32), _f(amplitude)
    for frame in range(len(spectra)):
        past, future = ahead[frame], behind[len(spectra) - 1 - frame]
        for i in range(states):
            row[i] = np.float64(past[0, i]) * future[0, i]
        for tooth in range(teeth):
            for i in range(states):
                gathered[i] = spectra[frame, points[tooth, i]]
            a, b = past[1 + 2 * tooth], past[2 + 2 * tooth]
            c, d = future[1 + 2 * tooth], future[2 + 2 * tooth]
            for i in range(states):
                x, y = a[i] + c[i] + gain * seen[2 * i], b[i] - d[i] + gain * seen[2 * i + 1]
                apart = _bessel(a[i] * a[i] + b[i] * b[i]) * _bessel(c[i] * c[i] + d[i] * d[i])
                row[i] *= _bessel(x * x + y * y) / apart
        total = 0.0
        for i in range(states):
            total += row[i]
        for i in range(states):
            chance[frame, i] = max(row[i] / total, 1e-20)
    return chance


@_compiled
def viterbi(evidence: Array, costs: Array, end_cost: float) -> tuple[float, int, Array]:
    """The best path through `evidence` [frame, state]: its total, first frame and states.

    `costs[k]` is the price of a move by k states, and `end_cost` that of a start after the first
    frame or an end before the last.
    """
    frames, states = evidence.shape
    reach = len(costs) - 1
    totals = np.full((frames + 1, states + 2 * reach), -1e30, np.float32)
    best, last, state = _f(-1e30), 0, 0
    for frame in range(frames):
        row = totals[frame + 1, reach : reach + states]
        row[:] = -end_cost if frame else 0
        for move in range(2 * reach + 1):
            earlier, cost = totals[frame, move : move + states], costs[abs(move - reach)]
            for i in range(states):
                row[i] = max(row[i], earlier[i] - cost)
        top, at = _f(-1e30), 0
        for i in range(states):
            row[i] += evidence[frame, i]
            if row[i] > top:
                top, at = row[i], i
        top -= _f(end_cost if frame < frames - 1 else 0)
        if top > best:
            best, last, state = top, frame, at
    path, first = np.zeros(frames, np.int64), last
    while True:
        path[first] = state
        top, came_from = _f(-end_cost), -1
        for move in range(2 * reach + 1):
            if totals[first, state + move] - costs[abs(move - reach)] > top:
                top = totals[first, state + move] - costs[abs(move - reach)]
                came_from = state + move - reach
        if came_from < 0:
            return float(best), first, path[first : last + 1]
        first, state = first - 1, came_from
