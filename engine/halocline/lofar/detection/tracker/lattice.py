"""Viterbi's best paths through a lofargram of one resolution."""

from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Floats, Indices
from halocline.lofar.detection.frontend.frames import middle, runs
from halocline.lofar.detection.tile import Cloud, Line, Tile
from halocline.lofar.detection.tracker.loops import viterbi

POINTS_PER_BIN = 2
_END_COST = 5.0
_SURE_EVIDENCE = 3.0  # in one row; more grows only as its logarithm, so a click is not a line
_SMOOTHING = np.array([1.0, 4, 6, 4, 1])
_HOP_BINS = 3.0
_LEAP_ROWS, _LEAP_BINS = 8, 2.0  # twice as far as its wander carries a line in so many rows
_CLEAR_RATIO = 5.0  # over the floor
_NOISE_RATIO = 2.1  # what a path gathers from noise alone, by picking its peaks


@dataclass(frozen=True)
class Gait:
    """The kind of line that a lattice looks for."""

    frame_steps: int
    snr: float  # in one bin
    move_costs: tuple[float, ...]  # of staying, and of moving by 1, 2... points in half a frame


@dataclass(frozen=True, eq=False)
class Route:
    line: Line  # its score is the log likelihood ratio of this one path
    energy: float  # over the noise; the same line has the same at every resolution that suits it
    peak: float  # its usual height over the floor


class Lattice:
    """`ratios` [half frame, point] is a spectrogram of the tile over its floor."""

    def __init__(self, tile: Tile, ratios: Floats, gait: Gait) -> None:
        self.gait, self._tile, self._ratios = gait, tile, ratios
        self._per_cell = POINTS_PER_BIN * gait.frame_steps
        self._costs = np.array(gait.move_costs, np.float32)
        self._steps = np.arange(len(ratios)) * gait.frame_steps / 2
        half = gait.frame_steps / 2
        self._presence = tile.presence(self._steps - half, self._steps + half) / gait.frame_steps
        self._empty = (np.log1p(gait.snr) * self._presence).astype(np.float32)[:, None]
        evidence = ratios * np.float32(gait.snr / (1 + gait.snr)) - self._empty
        sure = np.flatnonzero(evidence > _SURE_EVIDENCE)
        evidence.flat[sure] = _SURE_EVIDENCE + np.log1p(evidence.flat[sure] - _SURE_EVIDENCE)
        self._evidence = evidence

    def best(self, within: tuple[float, float] = (-np.inf, np.inf)) -> Route:
        """The best path of one line among the searched cells that lie `within` some others."""
        route = self._route(within)
        while route.line.score > _END_COST and (
            sides := sides_of_leap(route.line.cells, self.gait.frame_steps, within)
        ):
            apart = [self._route(side) for side in sides]
            # One line that changes speed leaves nothing behind; two lines sound together.
            starts, stops = zip(*(each.line.span for each in apart), strict=True)
            together = min(stops) - max(starts) > _LEAP_ROWS * self.gait.frame_steps / 2
            scores = [each.line.score for each in apart]
            if not together or sum(scores) < route.line.score + _END_COST:
                break
            route, within = apart[np.argmax(scores)], sides[np.argmax(scores)]
        return route

    def _route(self, within: tuple[float, float]) -> Route:
        searched = self._tile.searched
        low, high = (
            int(self._per_cell * min(max(end, searched.start), searched.stop - 0.5))
            for end in within
        )
        low = min(low, high - 1)
        evidence = np.ascontiguousarray(self._evidence[:, low:high])
        total, first, states = viterbi(evidence, self._costs, _END_COST)
        rows, points = first + np.arange(len(states)), low + states
        gains = self._evidence[rows, points]
        part = without_hops(points / POINTS_PER_BIN, gains)
        if total > 0:
            total *= float(gains[part].sum() / gains.sum())
        rows, points = rows[part], points[part]
        part = self._sounding(rows, self._ratios[rows, points])
        rows, points = rows[part], points[part]
        heights = self._ratios[rows, points]
        line = replace(self._line(rows, points), score=total)
        return Route(line, float((heights - _NOISE_RATIO).sum()), float(middle(heights)))

    def blank(self, route: Route, cells: float = 0) -> None:
        """Clear so many cells on each side of a path, and its main lobe, which grows with it."""
        line, half = route.line, self.gait.frame_steps / 2
        rows = np.flatnonzero(
            (self._steps > line.span[0] - half) & (self._steps < line.span[1] + half)
        )
        coarsest = min(self.gait.frame_steps, line.coherence_steps)
        lobe_cells = (1.5 + (max(route.peak, 0) / 1000) ** (1 / 6)) / coarsest
        reach = int(self._per_cell * max(cells, lobe_cells))
        path = np.rint(self._per_cell * np.interp(self._steps[rows], line.steps, line.cells))
        points = (path.astype(np.intp)[:, None] + np.arange(-reach, reach + 1)).clip(
            0, self._evidence.shape[1] - 1
        )
        self._evidence[rows[:, None], points] = -self._empty[rows]

    def _sounding(self, rows: Indices, heights: Floats) -> slice:
        """The path without the noise before a sudden birth, or after a sudden death."""
        gains = np.minimum(heights, _CLEAR_RATIO + 1) - _NOISE_RATIO * self._presence[rows]
        _, first, states = viterbi(
            gains[:, None].astype(np.float32), self._costs[:1], _END_COST / 4
        )
        inside = heights[first : first + len(states)]
        born, dead = (middle(end) > _CLEAR_RATIO for end in (inside[:5], inside[-5:]))
        return slice(first if born else None, first + len(states) if dead else None)

    def _line(self, rows: Indices, points: Indices) -> Line:
        """The path, placed between the points and smoothed."""
        around = self._ratios[rows[:, None], points[:, None] + np.arange(-1, 2)]
        if middle(around[:, 1]) > _CLEAR_RATIO:  # its evidence is too level to show its peak
            points = (points + np.argmax(around, axis=1) - 1).clip(1, self._ratios.shape[1] - 2)
            around = self._ratios[rows[:, None], points[:, None] + np.arange(-1, 2)]
        left, peak, right = np.log(around.T.astype(float) + 1e-30)
        vertex = 0.5 * (right - left) / np.maximum(2 * peak - left - right, 1e-3)
        # Rows where the line fades, or a gap begins, say little about its frequency.
        trust = np.minimum(around[:, 1], 100) * self._presence[rows] ** 8 + 1e-9
        cells = (points + vertex.clip(-1, 1)) / self._per_cell
        cells = np.convolve(cells * trust, _SMOOTHING)[2:-2] / np.convolve(trust, _SMOOTHING)[2:-2]
        steps, frame_steps = self._steps[rows], self.gait.frame_steps
        start, stop = float(steps[0] - frame_steps / 4), float(steps[-1] + frame_steps / 4)
        span = max(start, 0), min(stop, self._tile.steps)
        return Line(steps=steps, cells=cells, span=span, score=0, coherence_steps=frame_steps)


def sides_of_leap(
    cells: Floats, frame_steps: float, within: tuple[float, float]
) -> tuple[tuple[float, float], ...]:
    """The two bands between which a path leaps once, if it does: they may hold a line each."""
    if len(cells) <= _LEAP_ROWS:
        return ()
    # The band that is left empty if the path is cut at each row, for a rising and a falling leap.
    both = (cells, cells[::-1])
    below = np.concatenate([np.maximum.accumulate(each)[:-_LEAP_ROWS] for each in both])
    above = np.concatenate([np.minimum.accumulate(each[::-1])[::-1][_LEAP_ROWS:] for each in both])
    widest = np.argmax(above - below)
    gap = above[widest] - below[widest]
    if gap * frame_steps < _LEAP_BINS:
        return ()
    return (
        (max(cells.min() - gap / 4, within[0]), below[widest] + gap / 4),
        (above[widest] - gap / 4, min(cells.max() + gap / 4, within[1])),
    )


def without_hops(bins: Floats, gains: Floats) -> slice:
    """The best part of a path that does not cross the noise from one line to another."""
    hopping = np.zeros(len(bins), bool)
    if gains.mean() > 1:
        weak = np.minimum(gains, np.convolve(gains, np.ones(3))[1:-1] - gains.mean()) < 0
        for start, stop in runs(weak):
            crossed = bins[max(start - 1, 0) : stop + 1].tolist()
            hopping[start:stop] = max(crossed) - min(crossed) >= _HOP_BINS
    return slice(*max(runs(~hopping), key=lambda run: gains[slice(*run)].sum()))


def path_cloud(line: Line, tile: Tile) -> Cloud:
    """Certainty along a path."""
    steps = np.arange(tile.steps) + 0.5
    alive = (steps > line.span[0]) & (steps < line.span[1])
    cells = np.interp(steps, line.steps, line.cells)
    return Cloud(probability=alive[:, None] * 1.0, frame_steps=1.0, cells=cells[:, None])
