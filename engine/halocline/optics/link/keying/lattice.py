"""Compiled loops that lay a grammar's chips along a trace, over every timing at once."""

import math

import numpy as np

from halocline.array_types import Float64s, Int64s, Mask
from halocline.compiling import compiled

STEPS = 6  # timing steps in a chip
MOST_SLIP = 2  # steps by which one chip may be longer or shorter


@compiled()
def best_path(
    evidence: Float64s, levels: Int64s, moves: Int64s, costs: Float64s, slip_nats: float
) -> tuple[Int64s, Int64s, float]:
    """The likeliest chips: the step at which each begins, its state, and the total score.

    `evidence[p]` is the log odds, summed up to step p, of level 1 against level 0. `moves`
    [move, 2] says which state may follow which, and `costs` what each of those costs.
    """
    size = len(evidence)
    totals = np.full((size, len(levels)), -np.inf)  # of the best path whose last chip ends here
    came_by = np.full((size, len(levels)), -1, np.int32)
    lengths = np.zeros((size, len(levels)), np.int8)
    for p in range(min(STEPS, size)):
        totals[p] = (levels - 0.5) * (evidence[p] - evidence[0])
    for p in range(size):
        for move in range(len(moves)):
            state, before = moves[move, 1], totals[p, moves[move, 0]] - costs[move]
            for slip in range(-MOST_SLIP, MOST_SLIP + 1):
                to = p + STEPS + slip
                if to < size:
                    heard = (levels[state] - 0.5) * (evidence[to] - evidence[p])
                    total = before + heard - slip_nats * slip * slip
                    if total > totals[to, state]:
                        totals[to, state] = total
                        came_by[to, state], lengths[to, state] = move, STEPS + slip
    best, end, state = -np.inf, 0, 0
    for p in range(max(size - STEPS, 0), size):
        for last in range(len(levels)):
            total = totals[p, last] + abs(evidence[-1] - evidence[p]) / 2
            if total > best:
                best, end, state = total, p, last
    starts, states, count = np.empty(size, np.int64), np.empty(size, np.int64), 0
    while came_by[end, state] >= 0:
        move, end = came_by[end, state], end - lengths[end, state]
        starts[count], states[count] = end, state
        state, count = moves[move, 0], count + 1
    return starts[:count][::-1].copy(), states[:count][::-1].copy(), best


@compiled()
def summed_paths(
    evidence: Float64s,
    levels: Int64s,
    moves: Int64s,
    costs: Float64s,
    slip_nats: float,
    allowed: Mask,
) -> float:
    """The log likelihood of all paths together whose chips have their middles where `allowed`."""
    size = len(evidence)
    totals = np.full((size, len(levels)), -np.inf)
    for p in range(min(STEPS, size)):
        totals[p] = (levels - 0.5) * (evidence[p] - evidence[0])
    for p in range(size):
        negligible = totals[p].max() - 60
        for move in range(len(moves)):
            state, before = moves[move, 1], totals[p, moves[move, 0]] - costs[move]
            if not before > negligible:
                continue
            for slip in range(-MOST_SLIP, MOST_SLIP + 1):
                to = p + STEPS + slip
                if to < size and allowed[(p + to) // 2, state]:
                    heard = (levels[state] - 0.5) * (evidence[to] - evidence[p])
                    total = before + heard - slip_nats * slip * slip
                    totals[to, state] = np.logaddexp(totals[to, state], total)
    summed = -math.inf
    for p in range(max(size - STEPS, 0), size):
        for last in range(len(levels)):
            summed = np.logaddexp(summed, totals[p, last] + abs(evidence[-1] - evidence[p]) / 2)
    return summed
