"""Which tracks are harmonics of one fundamental."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Floats
from halocline.lofar.detection.tracks import Track

_HIGHEST_ANCHOR = 24  # the highest harmonic number that is tried for a family's strongest track
_HIGHEST_HARMONIC = 64
_LOWEST_FUNDAMENTAL_CELLS = 2.5
_TOLERANCE_CELLS, _WIDEST_CELLS = 0.06, 0.8
_MISSING_COST = 0.3  # log odds against each harmonic that is absent below the highest one found
_SOUNDING_SHARE = 0.5  # of a true family's teeth
_SURE_LOG_ODDS = 2.0
_COMPARED_TIMES = 33


def with_families(tracks: Sequence[Track], cell_hz: float) -> tuple[Track, ...]:
    """The same tracks, numbered where their frequencies keep whole ratios beyond chance."""
    result, family = list(tracks), 0
    starts_s = np.array([track.start_s for track in tracks])
    ends_s = np.array([track.end_s for track in tracks])
    free = np.ones(len(tracks), bool)
    energies_db = [track.snr_db + 10 * np.log10(track.end_s - track.start_s) for track in tracks]
    for anchor in np.argsort(energies_db)[::-1].tolist():
        if not free[anchor]:
            continue
        shared_s = np.minimum(ends_s, ends_s[anchor]) - np.maximum(starts_s, starts_s[anchor])
        shorter_s = np.minimum(ends_s - starts_s, ends_s[anchor] - starts_s[anchor])
        others = np.flatnonzero(free & (shared_s >= 0.5 * shorter_s))
        ratios, doubt_hz = np.array([_ratio(tracks[anchor], tracks[int(k)]) for k in others]).T
        numbers = _best_comb(tracks[anchor].frequency_hz / cell_hz, ratios, doubt_hz / cell_hz)
        if not numbers.any():
            continue
        family += 1
        fundamental_hz = tracks[anchor].frequency_hz / numbers[others == anchor][0]
        for k, number in zip(others[numbers > 0], numbers[numbers > 0], strict=True):
            free[k] = False
            result[k] = replace(
                tracks[k], family=family, harmonic=int(number), fundamental_hz=float(fundamental_hz)
            )
    return tuple(result)


def _ratio(anchor: Track, other: Track) -> tuple[float, float]:
    """The ratio of two paths while both last, and by how many hertz the second may be off."""
    start_s, end_s = max(anchor.start_s, other.start_s), min(anchor.end_s, other.end_s)
    times_s = np.linspace(start_s, end_s, _COMPARED_TIMES)
    base, path = (np.interp(times_s, t.times_s, t.frequencies_hz) for t in (anchor, other))
    ratio = float(np.median(path / base))
    return ratio, float(np.median(np.abs(path - ratio * base))) + 0.5 / (end_s - start_s)


def _best_comb(anchor_cells: float, ratios: Floats, doubt_cells: Floats) -> Floats:
    """Each track's harmonic number in the likeliest comb through the anchor; 0 for none."""
    best, best_odds = np.zeros(len(ratios)), _SURE_LOG_ODDS
    tolerance = _TOLERANCE_CELLS * np.maximum(ratios, 1) ** 0.5 + doubt_cells
    for own in range(1, _HIGHEST_ANCHOR + 1):
        spacing = anchor_cells / own
        if spacing < _LOWEST_FUNDAMENTAL_CELLS:
            break
        numbers = np.rint(ratios * own)
        fits = (np.abs(ratios * own - numbers) * spacing < tolerance) & (tolerance < _WIDEST_CELLS)
        numbers = np.where(fits & (numbers <= _HIGHEST_HARMONIC), numbers, 0)
        found = [number for number in np.unique(numbers) if number not in (0, own)]
        # A track falls on a tooth by chance as often as the teeth are wide, and any may have.
        crowd = len(ratios) / (len(found) + 1) / _SOUNDING_SHARE
        worth = [np.log(spacing / (2 * crowd * tolerance[numbers == n].min())) for n in found]
        missing = np.maximum(found, own) - np.arange(len(found)) - 2
        odds = np.cumsum(worth) - _MISSING_COST * missing
        if found and odds.max() > best_odds:
            highest = max(found[np.argmax(odds)], own)
            best, best_odds = np.where(numbers <= highest, numbers, 0), odds.max()
    return best
