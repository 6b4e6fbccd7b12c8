"""Tracks: the pieces that tiles find, joined through time and sorted into harmonic families."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from halocline.array_types import Floats, Mask

_BRIDGED_STEPS = 30  # a line may fade for this long and stay one track
_SAME_LINE_CELLS, _LONGEST_JUMP_CELLS = 1.0, 12.0
_END_STEPS = 6  # the part of a piece that says where it is heading


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    times_s: Floats
    frequencies_hz: Floats
    start_s: float
    end_s: float
    snr_db: float  # the line's power over the noise in one cell, after suppression
    level_db: float  # its mean square as recorded, in dB re one sample unit squared
    score: float = 0.0  # on the scale of `Detection.score`
    family: int | None = None
    harmonic: int | None = None
    fundamental_hz: float | None = None
    channel: int = 0
    resolution_hz: float | None = None  # the width of the bins that suit this line best
    levels_db: Floats = field(default_factory=lambda: np.empty(0))  # at each of `times_s`

    @property
    def frequency_hz(self) -> float:
        return float(np.median(self.frequencies_hz))

    @property
    def drift_hz_per_s(self) -> float:
        """The slope of the straight line that fits the path best."""
        times_s = self.times_s - self.times_s.mean()
        return float(times_s @ self.frequencies_hz / max(times_s @ times_s, 1e-30))


@dataclass(frozen=True, kw_only=True, eq=False)
class Piece:
    """A line within one tile: a frequency, in cells from 0 Hz, for each step from `start`."""

    start: int
    cells: Floats
    score: float
    snr: float
    power: float

    @property
    def stop(self) -> int:
        return self.start + len(self.cells)


def link(
    pieces: Sequence[Piece], gaps: Mask, threshold: float, cell_hz: float, duration_s: float
) -> list[Track]:
    """The chains of pieces in which some piece passes `threshold`. No chain crosses a gap."""
    gaps_before = np.append(0, np.cumsum(gaps))
    chains: list[list[Piece]] = []
    tails: dict[int, Piece] = {}  # of each chain that may go on, the piece that reaches furthest
    for piece in sorted(pieces, key=lambda piece: (piece.start, -piece.score)):
        tails = {k: tail for k, tail in tails.items() if tail.stop + _BRIDGED_STEPS >= piece.start}
        misses = {
            k: _miss(tail, piece)
            for k, tail in tails.items()
            if gaps_before[piece.start] <= gaps_before[tail.stop]
        }
        nearest = min(misses, key=misses.__getitem__, default=None)
        if nearest is None or misses[nearest] > 1:
            nearest = len(chains)
            chains.append([])
        chains[nearest].append(piece)
        if nearest not in tails or piece.stop > tails[nearest].stop:
            tails[nearest] = piece
    tracks = [
        _track(chain, cell_hz, duration_s)
        for chain in chains
        if max(piece.score for piece in chain) > threshold
    ]
    return sorted(tracks, key=lambda track: (track.start_s, track.frequency_hz))


def _miss(tail: Piece, piece: Piece) -> float:
    """How far `piece` lies from where `tail` leads, in units of what one line could do."""
    shared = min(tail.stop, piece.stop) - piece.start
    if shared > 0:
        before = tail.cells[piece.start - tail.start :][:shared]
        return float(np.median(np.abs(before - piece.cells[:shared]))) / (1.5 * _SAME_LINE_CELLS)
    if abs(tail.cells[-1] - piece.cells[0]) > _LONGEST_JUMP_CELLS:
        return np.inf
    # Both sides must be restless to excuse a jump.
    ends = tail.cells[-3 * _END_STEPS :], piece.cells[: 3 * _END_STEPS]
    wander = min(np.sqrt(np.square(np.diff(end)).sum() / len(end)) for end in ends)
    jump = abs(np.median(ends[0][-3:]) - np.median(ends[1][:3]))
    return float(jump / (_SAME_LINE_CELLS + 3 * wander * np.sqrt(min(3 - shared, _END_STEPS))))


def _track(chain: list[Piece], cell_hz: float, duration_s: float) -> Track:
    start, stop = chain[0].start, max(piece.stop for piece in chain)
    cells, power, snr = np.full((3, stop - start), np.nan)
    for piece in sorted(chain, key=lambda piece: piece.power):  # the strongest wins an overlap
        part = slice(piece.start - start, piece.stop - start)
        cells[part], power[part], snr[part] = piece.cells, piece.power, piece.snr
    steps, found = np.arange(start, stop) + 0.5, np.isfinite(cells)
    return Track(
        times_s=np.minimum(steps / cell_hz, duration_s),
        frequencies_hz=np.interp(steps, steps[found], cells[found]) * cell_hz,
        start_s=start / cell_hz,
        end_s=min(stop / cell_hz, duration_s),
        snr_db=float(10 * np.log10(snr[found].mean())),
        level_db=float(10 * np.log10(power[found].mean())),
        score=max(piece.score for piece in chain),
        levels_db=10 * np.log10(np.interp(steps, steps[found], power[found])),
    )
