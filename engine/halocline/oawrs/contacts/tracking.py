"""Follows sources through a bearing-time record, and through each other's bearings.

Each has a Kalman filter of its bearing and rate, and a running likelihood ratio against noise. A
source that a louder one hides loses nothing by going unseen, so it coasts through a crossing.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from halocline.array_types import Float64s, Mask
from halocline.oawrs.contacts.row_peaks import Record, RowPeak
from halocline.progress import Progress, silent

# Rates are in beams a row.
_FIRST_RATE, _STEADY_TURN = 0.3, 0.004
_GATE = 3.5  # standard deviations
_DETECTED = 0.8  # the chance of a peak, for a source that nothing hides
_GIVEN_UP = 14.0  # fall of the logarithm of the ratio, from its best
_SURE = 12.0  # that logarithm, for a track that may coast
_LOST_BEAMS = 4.0  # the doubt in bearing at which coasting ends
_LEVEL_SPREAD = 0.7  # of the logarithm of a source's rise, from row to row
_FALSE_PEAKS = 0.3  # in a beam's width of noise, above no height at all (Rice)


@dataclass(frozen=True, kw_only=True, eq=False)
class BearingTrack:
    rows: range
    bearing_deg: Float64s  # smoothed, at each of the rows; it may run past 360°
    resolved: Mask
    level: float  # the median intensity
    over_background: float
    false_tracks: float  # how many as convincing a record of noise holds at most, on average


@dataclass(eq=False)
class _Follower:
    first: int
    state: Float64s  # bearing and rate
    doubt: Float64s  # their covariance
    strength: float  # a running mean of the logarithm of its level over the floor's
    evidence: float
    best: float = 0.0
    predicted: list[tuple[Float64s, Float64s]] = field(default_factory=list)
    filtered: list[tuple[Float64s, Float64s]] = field(default_factory=list)
    hits: dict[int, tuple[RowPeak, bool]] = field(default_factory=dict)  # and whether resolved


_STEP = np.array([[1.0, 1.0], [0.0, 1.0]])
_PUSH = np.array([[1 / 3, 1 / 2], [1 / 2, 1.0]])


def follow(
    record: Record, axis_deg: Float64s, false_tracks: float, progress: Progress = silent
) -> list[BearingTrack]:
    """The loudest first. `axis_deg` is the array's direction at each row."""
    live: list[_Follower] = []
    done: list[_Follower] = []
    turns_deg = np.nan_to_num((np.diff(axis_deg, prepend=axis_deg[0]) + 180) % 360 - 180)
    swerves_deg = np.abs(np.diff(turns_deg, prepend=0))
    least = math.log(len(axis_deg) * record.beam_count / false_tracks)
    for row, swerve_deg in enumerate(swerves_deg.tolist()):
        progress(row / len(axis_deg))
        for one in live:
            _predict(one, record, swerve_deg)
        if np.isfinite(record.floor[row]):
            live += _update(live, record, row)
        for one in live:
            one.filtered.append((one.state, one.doubt))
            one.best = max(one.best, one.evidence)
        ended = [one for one in live if _is_lost(one, record)]
        done += [one for one in ended if one.best > least]
        live = [one for one in live if one not in ended]
    kept = [
        _finished(one, record, false_tracks * math.exp(least - one.best))
        for one in done + live
        if one.best > least
    ]
    return sorted(kept, key=lambda track: -track.level)


def _width_deg(record: Record, bearing_deg: float) -> float:
    return float(record.width_deg[record.column(bearing_deg)])


def _predict(one: _Follower, record: Record, swerve_deg: float) -> None:
    """A straight course bends in bearing as the square of its rate, and as the array turns."""
    bearing_deg, rate_deg = one.state
    push_deg = _STEADY_TURN * _width_deg(record, bearing_deg) + 1.5 * swerve_deg
    push_deg += 0.02 * abs(rate_deg) + 2 * math.radians(rate_deg) * rate_deg
    one.state, one.doubt = _STEP @ one.state, _STEP @ one.doubt @ _STEP.T + push_deg**2 * _PUSH
    one.predicted.append((one.state, one.doubt))


def _update(live: list[_Follower], record: Record, row: int) -> list[_Follower]:
    """Share the row's peaks among the tracks. Returns the new ones that the rest begin."""
    from scipy.optimize import linear_sum_assignment

    peaks, faintest = record.peaks(row)
    floor = float(record.floor[row])
    at_deg, level, height = np.reshape(
        [(p.bearing_deg, p.level, p.height) for p in peaks], (-1, 3)
    ).T
    width_deg = np.array([_width_deg(record, bearing_deg) for bearing_deg in at_deg])
    excess, surprise = np.maximum(level - floor, 1e-3 * level), _surprise(height)
    own_deg = width_deg * (0.03 + 0.5 / (height + 1))
    expected_deg = np.array([one.state[0] for one in live])
    power = np.exp([one.strength for one in live])
    sure = np.array([one.evidence > _SURE for one in live], bool)
    off_deg = _turned(at_deg - expected_deg[:, None])
    # A neighbour within a beam or two drags a peak towards itself, by its share of the power.
    beams_off = np.abs(off_deg) / width_deg
    drag = (sure * power)[:, None] * np.exp(-((beams_off / 1.1) ** 2))
    others = (drag.sum(axis=0) - drag) / power[:, None]
    variance = own_deg**2 + (0.8 * width_deg * np.minimum(others, 1.5)) ** 2
    spread = np.array([one.doubt[0, 0] for one in live])[:, None] + variance
    changed = np.log(excess) - np.log(power[:, None] * (1 + others))
    gain = (
        surprise
        + np.log(_DETECTED * width_deg / np.sqrt(2 * np.pi * spread))
        - off_deg**2 / (2 * spread)
    )
    preference = gain - np.minimum((changed / _LEVEL_SPREAD) ** 2 / 2, 6) + 8 * sure[:, None]
    preference += np.minimum(np.log(power / power.max(initial=0)), 0)[:, None] / 2
    allowed = off_deg**2 < _GATE**2 * spread
    pairs = zip(
        *linear_sum_assignment(np.where(allowed, preference + 100, 0), maximize=True), strict=True
    )
    taken = {int(track): int(peak) for track, peak in pairs if allowed[track, peak]}

    for index, one in enumerate(live):
        if (peak := taken.get(index)) is None:
            column = record.column(one.state[0])
            near = np.abs(_turned(expected_deg - one.state[0])) < 2 * record.width_deg[column]
            near[index] = False
            crowded = (near & sure).any() or (beams_off[index] < 2)[excess > 3 * power[index]].any()
            if not (
                sure[index]
                and (crowded or power[index] < 2 * faintest[column] > 8 * floor * record.spread)
            ):
                one.evidence += math.log(1 - _DETECTED)
            continue
        weight = one.doubt[:, 0] / spread[index, peak]
        one.state = one.state + weight * off_deg[index, peak]
        one.doubt = one.doubt - np.outer(weight, one.doubt[0])
        resolved = bool(others[index, peak] < 0.2)
        one.hits[row] = peaks[peak], resolved
        if resolved:
            one.evidence += gain[index, peak]
            one.strength += max(0.2, 1 / len(one.hits)) * np.clip(changed[index, peak], -2, 2)

    born = []
    for peak in set(range(len(peaks))) - set(taken.values()):
        one = _Follower(
            first=row,
            state=np.array([at_deg[peak], 0.0]),
            doubt=np.diag([own_deg[peak], _FIRST_RATE * width_deg[peak]]) ** 2,
            strength=math.log(excess[peak]),
            evidence=float(surprise[peak]),
            hits={row: (peaks[peak], True)},
        )
        one.predicted.append((one.state, one.doubt))
        born.append(one)
    return born


def _surprise(height: Float64s) -> Float64s:
    """The logarithm of how rare such a peak is in a beam of noise, which has heavy tails at sea."""
    gaussian = np.minimum(height, 4)
    return np.asarray(gaussian**2 / 2 + 2 * np.sqrt(height - gaussian) - np.log(_FALSE_PEAKS) - 2.5)


def _turned(angle_deg: Float64s) -> Float64s:
    return (angle_deg + 180) % 360 - 180


def _is_lost(one: _Follower, record: Record) -> bool:
    faded = one.evidence < max(one.best - _GIVEN_UP, 0)
    return faded or one.doubt[0, 0] > (_LOST_BEAMS * _width_deg(record, one.state[0])) ** 2


def _finished(one: _Follower, record: Record, false_tracks: float) -> BearingTrack:
    """Smoothed backwards (Rauch, Tung and Striebel), so a crossing is bridged from both ends."""
    count = max(one.hits) - one.first + 1
    states = [one.filtered[count - 1][0]]
    for index in range(count - 2, -1, -1):
        (state, doubt), (ahead, doubt_ahead) = one.filtered[index], one.predicted[index + 1]
        states.append(state + doubt @ _STEP.T @ np.linalg.solve(doubt_ahead, states[-1] - ahead))
    rows = range(one.first, one.first + count)
    clear = {row: peak for row, (peak, resolved) in one.hits.items() if resolved}
    return BearingTrack(
        rows=rows,
        bearing_deg=np.array(states)[::-1, 0],
        resolved=np.isin(rows, list(clear)),
        level=float(np.median([peak.level for peak in clear.values()])),
        over_background=float(np.median([p.level / record.floor[row] for row, p in clear.items()])),
        false_tracks=false_tracks,
    )
