"""Which tracks are harmonics of one fundamental.

Each comb through a track is weighed against tracks that lie at random. A tooth that a track fits
closely speaks for the comb, and a tooth that is silent speaks against it.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Floats, Indices
from halocline.lofar.detection.frontend.frames import middle
from halocline.lofar.detection.tracks import Track

_HIGHEST_ANCHOR = (
    24  # the highest harmonic number that is tried for the track that a comb is laid on
)
_HIGHEST_HARMONIC = 64
_LOWEST_FUNDAMENTAL_CELLS = 1.5
_SOUNDING_SHARE = 0.35  # of a true family's teeth
_SURE_LOG_ODDS = 4.0
_COMPARED_TIMES = 33
_NARROWEST_BAND_CELLS = 100.0  # over which the tracks are taken to be strewn


@dataclass(frozen=True)
class _Numbering:
    log_odds: float
    own: int  # the anchor's harmonic number
    numbers: Indices  # those of the other tracks
    worths: Floats  # the log odds that each of those adds; 0 if it is no member


def with_families(tracks: Sequence[Track], cell_hz: float) -> tuple[Track, ...]:
    """The same tracks, numbered where their frequencies keep whole ratios beyond chance."""
    result, family = list(tracks), 0
    worths = np.zeros(len(tracks))  # what each track says for the family that it is in
    starts_s = np.array([track.start_s for track in tracks])
    ends_s = np.array([track.end_s for track in tracks])
    # The surest family goes first. Taking its tracks only lowers the odds of the others.
    queue = [(-np.inf, anchor) for anchor in range(len(tracks))]
    while queue:
        _, anchor = heapq.heappop(queue)
        if worths[anchor]:
            continue
        shared_s = np.minimum(ends_s, ends_s[anchor]) - np.maximum(starts_s, starts_s[anchor])
        shorter_s = np.minimum(ends_s - starts_s, ends_s[anchor] - starts_s[anchor])
        others = np.flatnonzero(shared_s >= 0.5 * shorter_s)
        others = others[others != anchor]
        if worths[others].all():
            continue
        comb = _best_comb(tracks[anchor], [tracks[k] for k in others], worths[others], cell_hz)
        if comb.log_odds < _SURE_LOG_ODDS:
            continue
        if queue and comb.log_odds < -queue[0][0]:
            heapq.heappush(queue, (-comb.log_odds, anchor))
            continue
        family += 1
        fundamental_hz = tracks[anchor].frequency_hz / comb.own
        members = [(anchor, comb.own, np.inf), *zip(others, comb.numbers, comb.worths, strict=True)]
        for k, number, worth in members:
            if worth > worths[k]:
                worths[k] = worth
                result[k] = replace(
                    tracks[k], family=family, harmonic=int(number), fundamental_hz=fundamental_hz
                )
    return tuple(result)


def _ratios(anchor: Track, others: Sequence[Track], cell_hz: float) -> tuple[Floats, Floats]:
    """Each path over the anchor's while both last, and by how many hertz it may be off."""
    spans_s = np.array([(t.start_s, t.end_s) for t in others]).clip(anchor.start_s, anchor.end_s)
    times_s = np.linspace(spans_s[:, 0], spans_s[:, 1], _COMPARED_TIMES, axis=1)
    base = np.interp(times_s, anchor.times_s, anchor.frequencies_hz)
    paths = np.array(
        [np.interp(at, t.times_s, t.frequencies_hz) for at, t in zip(times_s, others, strict=True)]
    )
    ratios = middle(paths / base)
    scatter_hz = middle(np.abs(paths - ratios[:, None] * base))
    finest_hz = 0.003 * cell_hz + 0.4 / np.diff(spans_s)[:, 0]
    return ratios, 0.35 * scatter_hz + finest_hz * np.sqrt(np.maximum(ratios, 1))


def _best_comb(
    anchor: Track, others: Sequence[Track], claims: Floats, cell_hz: float
) -> _Numbering:
    """A track counts only for what it says beyond the `claims` of its present family."""
    ratios, errors_hz = _ratios(anchor, others, cell_hz)
    anchor_hz = anchor.frequency_hz
    crowding = (len(others) + 1) / max(
        anchor_hz * max(ratios.max(), 1), _NARROWEST_BAND_CELLS * cell_hz
    )
    highest = int(np.clip(anchor_hz / cell_hz / _LOWEST_FUNDAMENTAL_CELLS, 1, _HIGHEST_ANCHOR))
    owns = np.arange(1, highest + 1)[:, None]
    numbers = np.rint(ratios * owns).astype(np.intp)
    misses = (ratios - numbers / owns) * anchor_hz / errors_hz
    density = 0.37 / errors_hz / np.square(1 + np.square(misses) / 3)  # Student's, for stray paths
    worth = np.log(density / crowding * _SOUNDING_SHARE / (1 - _SOUNDING_SHARE))
    fits = (worth > 0) & (numbers > 0) & (numbers <= _HIGHEST_HARMONIC)
    teeth = np.zeros((highest, _HIGHEST_HARMONIC + 1))
    np.maximum.at(teeth, (np.nonzero(fits)[0], numbers[fits]), (worth - claims)[fits])
    teeth[owns - 1, owns] = 0  # the anchor fits any comb that is laid on it
    tops = np.arange(_HIGHEST_HARMONIC + 1)
    odds = np.cumsum(teeth, axis=1) + (np.maximum(tops, owns) - 1) * np.log1p(-_SOUNDING_SHARE)
    row, top = divmod(int(np.argmax(odds)), odds.shape[1])
    members = fits[row] & (numbers[row] <= max(top, row + 1))
    return _Numbering(float(odds[row, top]), row + 1, numbers[row], worth[row] * members)
