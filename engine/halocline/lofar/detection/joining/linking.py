"""From the pieces that tiles find to whole tracks, through the joins of tiles and through fades."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from halocline.array_types import Floats
from halocline.lofar.detection.frontend.frames import middle
from halocline.lofar.detection.tracks import Track

_BRIEF_FADE_STEPS, _LONGEST_FADE_STEPS = 30, 240
_END_STEPS = 18  # the part of a piece that says where it is heading
_SHARED_STEPS = 6  # a shorter overlap says less than the ends do
_DRIFT_SHARE = 0.003  # of its frequency, by which a machine may have drifted in a long fade
_DOPPLER_SHARE = 0.014  # and by which a vessel's line may have fallen, if it passed meanwhile
_FAINTEST_SNR = 0.03  # in one cell; a level is not read lower than this


@dataclass(frozen=True, kw_only=True, eq=False)
class Piece:
    """Part of a line, with values for each step from `start`."""

    start: int
    cells: Floats  # from 0 Hz
    strength: Floats  # [2, step]: its mean square, and that of the noise in one cell
    coherence_steps: Floats
    score: float = 0.0  # its own
    standing: float = 0.0  # the score that counts against the threshold

    @property
    def stop(self) -> int:
        return self.start + len(self.cells)


def link(
    pieces: Sequence[Piece], gaps: Sequence[int], threshold: float, cell_hz: float, end_s: float
) -> list[Track]:
    """The chains of pieces in which some piece passes `threshold`.

    `gaps` holds the rising steps at which the sound stops. No chain crosses one.
    """
    lines = [_merged(chain) for chain in _chained(pieces, gaps, _overlap_miss, 0)]
    for fade_steps in (_BRIEF_FADE_STEPS, _LONGEST_FADE_STEPS):
        lines = [_merged(chain) for chain in _chained(lines, gaps, _miss, fade_steps)]
    tracks = [_track(line, cell_hz, end_s) for line in lines if line.standing > threshold]
    return sorted(tracks, key=lambda track: (track.start_s, track.frequency_hz))


def levels_db(strength: Floats) -> tuple[float, float]:
    """A line's level and SNR over all the steps of a `Piece.strength`."""
    power, noise = strength
    quiet = float(np.exp(np.log(noise).mean() + 0.05))  # which no burst of noise sways
    level = max(float(power.mean()), _FAINTEST_SNR * quiet)
    return float(10 * np.log10(level)), float(10 * np.log10(level / quiet))


def _chained(
    pieces: Sequence[Piece],
    gaps: Sequence[int],
    miss: Callable[[Piece, Piece], float],
    fade_steps: int,
) -> list[list[Piece]]:
    """Each piece follows the earlier one that it misses least, if that is by less than one."""
    chains: list[list[Piece]] = []
    recent: list[tuple[Piece, float, float, list[Piece]]] = []
    for piece in sorted(pieces, key=lambda piece: (piece.start, -piece.standing)):
        gap = bisect_left(gaps, piece.start)
        earliest = max(piece.start - fade_steps, gaps[gap - 1] + 1 if gap else 0)
        recent = [each for each in recent if each[0].stop >= earliest]
        low, high = float(piece.cells.min()), float(piece.cells.max())
        reach = 2 + (6 + _DOPPLER_SHARE * high) * (fade_steps > 0)
        misses = [
            (miss(before, piece), chain)
            for before, lowest, highest, chain in recent
            if lowest - reach < high
            and low < highest + reach
            # A line that has gone on elsewhere is not the one that returns here.
            and (before.stop > piece.start or before.stop == max(p.stop for p in chain[-4:]))
        ]
        least, chain = min(misses, key=lambda pair: pair[0], default=(np.inf, []))
        if least >= 1:
            chains.append(chain := [])
        chain.append(piece)
        recent.append((piece, low, high, chain))
    return chains


def _blur_cells(before: Piece, after: Piece) -> float:
    """How far apart two accounts of one line may lie."""
    return float(0.12 + 1 / np.sqrt(before.coherence_steps[-1] * after.coherence_steps[0]))


def _overlap_miss(before: Piece, after: Piece) -> float:
    shared = min(before.stop, after.stop) - after.start
    if shared < _SHARED_STEPS:
        return np.inf
    apart = before.cells[after.start - before.start :][:shared] - after.cells[:shared]
    return float(middle(np.abs(apart)) / _blur_cells(before, after))


def _miss(before: Piece, after: Piece) -> float:
    """How far `after` lies from where `before` leads, in units of what one line could do."""
    fade = after.start - before.stop
    if -fade >= _SHARED_STEPS:
        return min(_overlap_miss(before, after), _handover_miss(before, after))
    if fade > max(_BRIEF_FADE_STEPS, len(before.cells) + len(after.cells)):
        return np.inf
    ends = before.cells[-_END_STEPS:], after.cells[:_END_STEPS]
    # Both sides must be restless to excuse a jump.
    wander = min(np.sqrt(np.square(np.diff(end)).sum() / len(end)) for end in ends)
    level, rise = ends[0][-1], middle(ends[1][:5]) - middle(ends[0][-5:])
    drift = level * min(max(fade, 0) / _BRIEF_FADE_STEPS, 1) * _DRIFT_SHARE
    drift += level * min(max(fade, 0) / 120, 1) * _DOPPLER_SHARE * (rise < 0)
    allowed = (
        0.3 + _blur_cells(before, after) + drift + 3 * wander * np.sqrt(np.clip(fade + 3, 1, 6))
    )
    return float(abs(rise) / allowed + 0.1 * fade / _LONGEST_FADE_STEPS)


def _handover_miss(before: Piece, after: Piece) -> float:
    """For pieces that overlap only where the line is faint, and where both paths so stray."""
    if before.stop - after.start > 2 * _BRIEF_FADE_STEPS or after.stop <= before.stop:
        return np.inf
    leaving, arriving = (
        before.cells[after.start - before.start],
        after.cells[before.stop - after.start],
    )
    return float(
        abs(arriving - leaving) / (0.3 + _blur_cells(before, after) + _DRIFT_SHARE * leaving)
    )


def _merged(chain: list[Piece]) -> Piece:
    """Where pieces overlap, each is best far from its own ends."""
    if len(chain) == 1:
        return chain[0]
    start, stop = chain[0].start, max(piece.stop for piece in chain)
    values, ranks = np.zeros((4, stop - start)), np.zeros(stop - start)
    for piece in chain:
        steps = np.arange(piece.start, piece.stop) - start
        rank = np.minimum(steps - steps[0], steps[-1] - steps) + 1.0
        wins = rank > ranks[steps]
        values[:, steps[wins]] = np.vstack([piece.cells, piece.strength, piece.coherence_steps])[
            :, wins
        ]
        ranks[steps[wins]] = rank[wins]
    steps, found = np.arange(stop - start), ranks > 0
    for row in (0, 2, 3):  # in a fade, the power alone stays at nothing
        values[row] = np.interp(steps, steps[found], values[row, found])
    return Piece(
        start=start,
        cells=values[0],
        strength=values[1:3],
        coherence_steps=values[3],
        score=max(piece.score for piece in chain),
        standing=max(piece.standing for piece in chain),
    )


def _track(line: Piece, cell_hz: float, end_s: float) -> Track:
    level_db, snr_db = levels_db(line.strength)
    smoothing_steps = float(np.clip(6 / 10 ** (snr_db / 10), 1.5, 16))
    power, noise = gaussian_filter1d(line.strength, smoothing_steps, axis=1)
    return Track(
        times_s=np.minimum((np.arange(line.start, line.stop) + 0.5) / cell_hz, end_s),
        frequencies_hz=line.cells * cell_hz,
        start_s=line.start / cell_hz,
        end_s=min(line.stop / cell_hz, end_s),
        snr_db=snr_db,
        level_db=level_db,
        score=line.score,
        resolution_hz=cell_hz / float(np.quantile(line.coherence_steps, 0.5, method="lower")),
        levels_db=10 * np.log10(np.maximum(power, _FAINTEST_SNR * noise)),
    )
