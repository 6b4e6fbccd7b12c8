"""Compiled loops that lay symbols along a trace, by dynamic programming over where each begins."""

import math

import numpy as np

from halocline.array_types import Float64s, Int64s
from halocline.compiling import compiled

_SHAPE_OFFSET_NATS = 1.3  # Noise averages 0.5 a symbol, and a barely readable code 2.


@compiled(fastmath=True)
def shape_scores(chips: Float64s, steps: int, contrast: Float64s) -> Float64s:
    """Score a symbol at each step by its shape alone, whatever its brightness and background.

    `chips[p]` is the trace's mean over a chip that begins at step p, and a chip lasts `steps`.
    """
    length = len(contrast)
    scores = np.empty(max(0, len(chips) - (length - 1) * steps))
    norm = 0.0
    for k in range(length):
        norm += contrast[k] ** 2
    for p in range(len(scores)):
        dot = total = squares = 0.0
        for k in range(length):
            chip = chips[p + k * steps]
            dot, total, squares = dot + contrast[k] * chip, total + chip, squares + chip * chip
        share = dot * dot / (norm * (squares * (1 + 1e-9) - total * total / length) + 1e-30)
        scores[p] = -(length - 2) / 2 * math.log(1 - 0.9 * min(share, 1.0)) - _SHAPE_OFFSET_NATS
    return scores


@compiled(fastmath=True)
def likelihood_scores(
    chips: Float64s, steps: int, lost_steps: int, weights: Float64s, offsets: Float64s
) -> tuple[Float64s, Float64s, Int64s]:
    """Score a symbol at each step as the better bit's sum of `weights * chips + offsets`.

    Also return its score if a frame was lost during it, and the first chip that then comes early.
    """
    length = weights.shape[1]
    count = max(0, len(chips) - (length - 1) * steps)
    whole, broken, early = np.full(count, -1e9), np.full(count, -1e9), np.zeros(count, np.int64)
    for p in range(count):
        for bit in range(2):
            total = -math.log(2)
            for k in range(length):
                total += weights[bit, k] * chips[p + k * steps] + offsets[bit, k]
            whole[p] = max(whole[p], total)
            for k in range(length - 1, -1, -1):
                at = p + k * steps
                unseen = lost_steps / steps * (weights[bit, k] * chips[at] + offsets[bit, k])
                if total - unseen > broken[p]:
                    broken[p], early[p] = total - unseen, k + 1
                if k:
                    total += weights[bit, k] * (chips[at - lost_steps] - chips[at])
    return whole, broken, early


@compiled()
def best_run(
    whole: Float64s,
    broken: Float64s,
    period: int,
    lost_steps: int,
    slip_nats: float,
    lost_nats: float,
    start_nats: float,
    fade_nats: float,
    most: int,
) -> tuple[Int64s, Int64s, float, bool]:
    """Find the run of symbols with the highest total score.

    Each lasts `period` steps, give or take one, less `lost_steps` if a frame was lost. Once a run
    is worth `start_nats`, it is over when it falls `fade_nats` below its best or holds `most`
    symbols. Returns each symbol's step, whether it lost a frame, the total, and whether it is over.
    """
    size = len(whole) + period + 2
    totals = np.zeros(size)  # of the best run after which a symbol would begin here
    origins, counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
    lost = np.zeros(size, np.int64)
    top, alive, over = 0, 0, False
    for p in range(size):
        if totals[p] > totals[top]:
            top = p
        if totals[p] > totals[top] - fade_nats:
            alive = p
        if totals[top] > start_nats and p < len(whole) + period - 2 * lost_steps:
            over = p - alive > period or (counts[top] >= most and p - top > period // 2)
            if over:
                break
        if p >= len(whole):
            continue
        for losing in range(2):
            total = totals[p] + (broken[p] - lost_nats if losing else whole[p])
            for slip in range(-1, 2):
                to = p + period + slip - losing * lost_steps
                if total - slip_nats * abs(slip) > totals[to]:
                    totals[to] = total - slip_nats * abs(slip)
                    origins[to], counts[to], lost[to] = p, counts[p] + 1, losing
    starts, losses = np.empty(counts[top], np.int64), np.empty(counts[top], np.int64)
    p = top
    for symbol in range(len(starts) - 1, -1, -1):
        starts[symbol], losses[symbol] = origins[p], lost[p]
        p = origins[p]
    return starts, losses, totals[top], over


@compiled()
def best_clock(
    integral: Float64s,
    rates: Float64s,
    steps: int,
    contrast: Float64s,
    fewest: int,
    slip_nats: float,
    lost_nats: float,
) -> tuple[float, Int64s]:
    """The rate whose best run, by shape alone, scores highest, and its symbols' steps."""
    best_total, best_rate, best_starts = 0.0, 0.0, np.zeros(0, np.int64)
    frames, period = len(integral) - 1, len(contrast) * steps
    for rate in rates:
        step = rate / steps
        sums = np.empty(math.ceil(frames / step) + 1)
        for p in range(len(sums)):
            time = min(p * step, frames)
            frame = min(int(time), frames - 1)
            sums[p] = integral[frame] + (time - frame) * (integral[frame + 1] - integral[frame])
        scores = shape_scores(sums[steps:] - sums[:-steps], steps, contrast)
        starts, _, total, _ = best_run(
            scores, scores, period, max(1, round(1 / step)), slip_nats, lost_nats, math.inf, 0.0, 0
        )
        if total > best_total and len(starts) >= fewest:
            best_total, best_rate, best_starts = total, rate, starts
    return best_rate, best_starts
