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

# These were set on simulated ships and on the two land arrays that the manual names.
_FIRST_RATE, _MOST_FIRST_DEG = (
    0.3,
    2.0,
)  # the doubt in a new track's rate: beams, and degrees, a row
_STEADY_TURN = 0.004  # beams a row, by which the rate changes from row to row
_WIDEST_DEG = 20.0  # sources move no more because the beams are wider still
_PLACING = 0.35  # of a beam: the doubt in a peak's bearing, times its height
_WANDER = 0.12  # of a beam, by which the medium moves even a loud source
_LEVEL_SPREAD, _LEAP = 0.7, 2.0  # of the logarithm of a source's level, from row to row
_GATE = 3.5  # standard deviations
_RESOLVED = 0.2  # the power of others in a peak, over its own source's
_DETECTED = 0.8  # the chance of a peak, for a source that nothing hides
_SCEPTICISM = 1.3  # makes a peak of noise count against a track, on average
_SURE, _GIVEN_UP = 12.0, 14.0  # the logarithm of the ratio that allows coasting, and its fall
_COASTING = 3  # rows unseen, at most, for each row in which it was seen
_LOST_BEAMS = 4.0  # the doubt in bearing at which coasting ends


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
    last: int  # the row of its latest peak
    state: Float64s  # bearing and rate
    doubt: Float64s  # their covariance
    strength: float  # a running mean of the logarithm of its intensity, less the floor
    evidence: float
    best: float = 0.0
    predicted: list[tuple[Float64s, Float64s]] = field(default_factory=list)
    filtered: list[tuple[Float64s, Float64s]] = field(default_factory=list)
    hits: dict[int, RowPeak] = field(default_factory=dict)  # the peaks that were its alone

    @property
    def sure(self) -> bool:
        return self.evidence > _SURE and len(self.hits) > 2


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
    push_deg = _STEADY_TURN * min(_width_deg(record, bearing_deg), _WIDEST_DEG) + 1.5 * swerve_deg
    push_deg += 0.02 * abs(rate_deg) + 2 * math.radians(rate_deg) * rate_deg
    one.state, one.doubt = _STEP @ one.state, _STEP @ one.doubt @ _STEP.T + push_deg**2 * _PUSH
    one.predicted.append((one.state, one.doubt))


class _Pairing:
    """How well each of a row's peaks suits each track. Its tables are [track, peak]."""

    def __init__(self, live: list[_Follower], record: Record, row: int) -> None:
        self.peaks, self.faintest = record.peaks(row)
        measured = [(peak.bearing_deg, peak.level, peak.height) for peak in self.peaks]
        at_deg, level, height = np.reshape(measured, (-1, 3)).T
        width_deg = self.width_deg = np.array([_width_deg(record, deg) for deg in at_deg])
        self.excess = np.maximum(level - record.floor[row], 1e-3 * level)
        self.surprise = _surprise(height)
        wander_deg = _WANDER * np.minimum(width_deg, _WIDEST_DEG)
        self.own_deg = np.hypot(_PLACING * width_deg / (height + 1), wander_deg)

        self.expected_deg = np.array([one.state[0] for one in live])
        self.sure = np.array([one.sure for one in live], bool)
        power, sure = np.exp([one.strength for one in live])[:, None], self.sure[:, None]
        self.off_deg = _turned(at_deg - self.expected_deg[:, None])
        # A neighbour within a beam or two drags a peak towards itself, as long as it sounds.
        drag = sure * power * np.exp(-((self.off_deg / width_deg / 1.1) ** 2))
        self.others = np.clip(self.excess / power - 0.5, 0, (drag.sum(axis=0) - drag) / power)
        dragged_deg = 0.8 * width_deg * np.minimum(self.others, 1.5)
        doubt = np.array([one.doubt[0, 0] for one in live])[:, None]
        self.spread = doubt + self.own_deg**2 + dragged_deg**2
        self.changed = np.log(self.excess / (power * (1 + self.others)))
        misfit = self.off_deg**2 / self.spread
        density = _DETECTED * width_deg / np.sqrt(2 * np.pi * self.spread)
        self.gain = self.surprise + np.log(density) - misfit / 2
        # A peak that is suddenly far louder or fainter is another source, unless it fits closely.
        self._allowed = (
            misfit < np.where(np.abs(self.changed) > _LEAP, _GATE / 2 * sure, _GATE) ** 2
        )
        # Where two tracks claim one peak, it goes to the surer, and then to the louder.
        self._claim = self.gain - np.minimum((self.changed / _LEVEL_SPREAD) ** 2 / 2, 6) + 8 * sure
        self._claim += np.log(power / power.max(initial=0)) / 2

    def assigned(self) -> dict[int, int]:
        """The peak of each track that has one."""
        from scipy.optimize import linear_sum_assignment

        best = linear_sum_assignment(np.where(self._allowed, self._claim + 100, 0), maximize=True)
        return {int(t): int(p) for t, p in zip(*best, strict=True) if self._allowed[t, p]}


def _update(live: list[_Follower], record: Record, row: int) -> list[_Follower]:
    """Share the row's peaks among the tracks. Returns the new ones that the rest begin."""
    pairing = _Pairing(live, record, row)
    taken = pairing.assigned()
    for index, one in enumerate(live):
        if index not in taken:
            if not _is_hidden(one, index, pairing, record, row):
                one.evidence += math.log(1 - _DETECTED)
            continue
        pair = index, taken[index]
        weight = one.doubt[:, 0] / pairing.spread[pair]
        one.state = one.state + weight * pairing.off_deg[pair]
        one.doubt = one.doubt - np.outer(weight, one.doubt[0])
        if pairing.others[pair] < _RESOLVED:
            one.hits[row] = pairing.peaks[pair[1]]
            one.evidence += pairing.gain[pair]
            one.strength += max(0.2, 1 / len(one.hits)) * np.clip(pairing.changed[pair], -2, 2)
        one.last = row

    born = []
    for peak in sorted(set(range(len(pairing.peaks))) - set(taken.values())):
        rate_deg = min(_FIRST_RATE * pairing.width_deg[peak], _MOST_FIRST_DEG)
        state = np.array([pairing.peaks[peak].bearing_deg, 0.0])
        doubt = np.diag([pairing.own_deg[peak], rate_deg]) ** 2
        born.append(
            _Follower(
                first=row,
                last=row,
                state=state,
                doubt=doubt,
                strength=math.log(pairing.excess[peak]),
                evidence=float(pairing.surprise[peak]),
                predicted=[(state, doubt)],
                hits={row: pairing.peaks[peak]},
            )
        )
    return born


def _is_hidden(one: _Follower, index: int, pairing: _Pairing, record: Record, row: int) -> bool:
    """Whether another's main lobe, or its sidelobes, excuse a sure track's going unseen."""
    if not one.sure or row - one.last >= _COASTING * len(one.hits):
        return False
    column, power = record.column(one.state[0]), math.exp(one.strength)
    near = np.abs(_turned(pairing.expected_deg - one.state[0])) < 2 * record.width_deg[column]
    near[index] = False
    outshone = (np.abs(pairing.off_deg[index]) < 2 * pairing.width_deg) & (
        pairing.excess > 3 * power
    )
    faintest, noise = pairing.faintest[column], record.floor[row] * record.spread
    return bool(
        (near & pairing.sure).any() or outshone.any() or faintest > max(power / 2, 4 * noise)
    )


def _surprise(height: Float64s) -> Float64s:
    """The logarithm of how rare such a peak is in a beam of noise, which has heavy tails at sea."""
    gaussian = np.minimum(height, 3)
    return np.asarray(gaussian**2 / 2 + 0.7 * (height - gaussian) - _SCEPTICISM)


def _turned(angle_deg: Float64s) -> Float64s:
    return (angle_deg + 180) % 360 - 180


def _is_lost(one: _Follower, record: Record) -> bool:
    faded = one.evidence < max(one.best - _GIVEN_UP, 0)
    return faded or one.doubt[0, 0] > (_LOST_BEAMS * _width_deg(record, one.state[0])) ** 2


def _finished(one: _Follower, record: Record, false_tracks: float) -> BearingTrack:
    """Smoothed backwards (Rauch, Tung and Striebel), so a crossing is bridged from both ends."""
    count = one.last - one.first + 1
    states = [one.filtered[count - 1][0]]
    for index in range(count - 2, -1, -1):
        (state, doubt), (ahead, doubt_ahead) = one.filtered[index], one.predicted[index + 1]
        states.append(state + doubt @ _STEP.T @ np.linalg.solve(doubt_ahead, states[-1] - ahead))
    rows = range(one.first, one.first + count)
    return BearingTrack(
        rows=rows,
        bearing_deg=np.array(states)[::-1, 0],
        resolved=np.isin(rows, list(one.hits)),
        level=float(np.median([peak.level for peak in one.hits.values()])),
        over_background=float(
            np.median([p.level / record.floor[row] for row, p in one.hits.items()])
        ),
        false_tracks=false_tracks,
    )
