"""Whether an estimate explains the covariance of the elements that it came from.

An estimate says that its bearings send independent waves. One wave that is out of focus, or seen
by a bent array, has about the same beams as a shoal or a cluster of points, and a network draws it
as one. But then all those beams rise and fall together. So each strong feature's beams are
whitened by the covariance that the estimate gives them. If the estimate is right, no pattern is
left that holds most of their power.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from halocline.array_types import Complex128s, Float64s, Indices, Mask
from halocline.oawrs.deconvolution.pattern import Rows, blur, lag_window
from halocline.oawrs.deconvolution.tapers import taper_weights

_STRONG = 3.0  # times the row's floor
_WEAKEST_PART = 0.01  # of a feature; below it lie the array's own errors
_OWN_SHARE = 0.55
_MOSTLY = 0.6  # of the whitened power
_MOST_BEAMS = 96
_FEWEST_LOOKS = 3  # in one look, everything rises and falls together
_CHANCE = 1e-3


def unexplained(estimate: Float64s, rows: Rows) -> Mask:
    """The cells [row, cell] of the features that are one wave, though the estimate has several."""
    elements, cells = len(rows.window), estimate.shape[1]
    beam, found = cells / elements, np.zeros(estimate.shape, bool)
    if rows.looks < _FEWEST_LOOKS:
        return found
    seen = blur(estimate, lag_window(taper_weights("hann", elements)))
    floors = np.quantile(seen[:, :: cells // elements], 0.1, axis=1)
    # Where most of a beam is a louder feature's sidelobes, it says nothing about its own bearing.
    clear = seen > _OWN_SHARE * blur(estimate, rows.window)
    live = np.average([group.live for group in rows.groups], 0, [g.share for g in rows.groups])
    kernel, turns = np.fft.fft(live, cells), np.exp(-2j * np.pi / cells * np.arange(cells))
    snapshots = np.concatenate([group.snapshots for group in rows.groups], axis=1)
    for row, least in enumerate(_STRONG * floors):
        for feature in _features(seen[row], least):
            field = estimate[row, feature]
            if not clear[row, feature[field.argmax()]] or _spread(field - floors[row]) < beam / 8:
                continue
            steered = feature[:: math.ceil(max(beam, len(feature) / _MOST_BEAMS))]
            response = kernel[(steered[:, None] - feature) % cells]
            model = (response * field) @ response.conj().T / cells
            beams = turns[np.outer(steered, range(elements)) % cells] @ snapshots[row].T
            parts, share = _whitened(beams, model, least * live.sum())
            doubtful = parts > 2 or (parts == 2 and _is_split(field, beam))
            if doubtful and share > max(_MOSTLY, _by_chance(parts, rows.looks)):
                found[row, feature] = True
    return found


def _by_chance(parts: int, looks: float) -> float:
    """The most of the power that one pattern takes by chance.

    That is the Marchenko-Pastur edge, but for few parts no more than the exact figure for two.
    """
    of_two = (1 + math.sqrt(1 - _CHANCE ** (1 / (looks - 1)))) / 2
    return min((1 + math.sqrt(parts / looks)) ** 2 / parts, of_two)


def _features(level: Float64s, least: float) -> Iterator[Indices]:
    """Runs of cells above `least`, round the circle, that somewhere reach twice that."""
    if level.max() < 2 * least:
        return
    order = np.roll(np.arange(len(level)), -int(level.argmin()))
    edges = np.flatnonzero(np.diff(level[order] > least, append=False)) + 1
    for start, stop in edges.reshape(-1, 2):
        if level[order[start:stop]].max() >= 2 * least:
            yield order[start:stop]


def _spread(excess: Float64s) -> float:
    """The standard deviation of its place, in cells."""
    weights, place = np.maximum(excess, 1e-300), np.arange(len(excess))
    weights = weights / weights.sum()
    return math.sqrt(weights @ (place - weights @ place) ** 2)


def _whitened(beams: Complex128s, model: Complex128s, least: float) -> tuple[int, float]:
    """How many independent parts the model has, and the share of the data's largest one."""
    powers, patterns = np.linalg.eigh(model)
    kept = powers > max(least, _WEAKEST_PART * powers[-1])
    if kept.sum() < 2:
        return 1, 1.0
    white = (patterns[:, kept] / np.sqrt(powers[kept])).conj().T @ beams
    found = np.linalg.eigvalsh(white @ white.conj().T)
    return int(kept.sum()), float(found[-1] / (found.sum() + 1e-300))


def _is_split(field: Float64s, beam: float) -> bool:
    """Whether it has three peaks or more, or two closer than coherent waves can be told apart."""
    inner = field[1:-1]
    is_peak = (inner > field[:-2]) & (inner >= field[2:]) & (inner > _WEAKEST_PART * field.max())
    peaks = 1 + np.flatnonzero(is_peak)
    dips = [2 * field[a:b].min() < min(field[a], field[b]) for a, b in pairwise(peaks)]
    return sum(dips) > 1 or (any(dips) and int(np.ptp(peaks)) < 0.8 * beam)
