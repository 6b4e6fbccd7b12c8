"""The classical hidden Markov line tracker: Viterbi's best path through the lofargram."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from halocline.array_types import Floats
from halocline.lofar.detection.frontend.floor import noise_floor
from halocline.lofar.detection.frontend.frames import runs
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import TILE_STEPS, Cloud, Finder, Findings, Line, Tile
from halocline.lofar.detection.tracker.loops import viterbi

POINTS_PER_CELL = 2
_MOVES = np.arange(7.0)  # points in half a step
_END_COST = 5.0
_WEAK_SNR, _WEAK_MOVE_COSTS = 1.6, (0.25 + 0.25 * _MOVES**2) * (_MOVES > 0)
_LOUD_SNR, _LOUD_MOVE_COSTS = 150.0, 0.8 * _MOVES
_HOP_ROWS, _HOP_CELLS = 3, 3
_CLEAR_RATIO = 6.0
_MOST_LINES = 48
_SURE_EVIDENCE = 3.0  # in one row; more grows only as its logarithm, so a click is not a line
# `tests/benchmarks/calibrate_lines.py` fits this.
_NOISE_LAW = NoiseLaw((2.5, 5.5, 10.6, 15.0, 18.8), 2.9)


def prepare(_weights: str | None) -> tuple[Finder, NoiseLaw]:
    return find_lines, _NOISE_LAW


def find_lines(tile: Tile) -> Findings:
    """Take the best path, blank it, and search again."""
    power = tile.spectrogram(POINTS_PER_CELL)
    ratios = _over_floor(power, noise_floor(tile, power[:, ::POINTS_PER_CELL]))
    area = tile.steps * (tile.searched.stop - tile.searched.start) / TILE_STEPS**2
    findings = Findings(score=-np.inf)
    for _ in range(_MOST_LINES):
        line = _best_line(tile, power, ratios, _WEAK_SNR, _WEAK_MOVE_COSTS, -float(np.log(area)))
        if findings.lines and _NOISE_LAW.rarity(line.score) < 1:
            break
        findings.lines.append(line)
        findings.clouds.append(path_cloud(line, tile))
        findings.score = max(findings.score, line.score)
        _blank(ratios, line)
    return findings


def loudest_line(tile: Tile, power: Floats, floor: Floats) -> Line:
    """The best path for a line that stands clear of the floor in every row."""
    return _best_line(tile, power, _over_floor(power, floor), _LOUD_SNR, _LOUD_MOVE_COSTS, 0.0)


def _over_floor(power: Floats, floor: Floats) -> Floats:
    """A spectrogram of POINTS_PER_CELL over a floor of one point a cell."""
    return power / np.repeat(floor, POINTS_PER_CELL, axis=1)


def path_cloud(line: Line, tile: Tile) -> Cloud:
    """Certainty along a path."""
    steps = np.arange(tile.steps) + 0.5
    alive = (steps > line.span[0]) & (steps < line.span[1])
    cells = np.interp(steps, line.steps, line.cells)
    return Cloud(probability=alive[:, None] * 1.0, frame_steps=1.0, cells=cells[:, None])


def _best_line(
    tile: Tile, power: Floats, ratios: Floats, snr: float, costs: Floats, offset: float
) -> Line:
    first_point = POINTS_PER_CELL * tile.searched.start
    searched = ratios[:, first_point : POINTS_PER_CELL * tile.searched.stop - 1]
    evidence = searched * (snr / (1 + snr)) - float(np.log1p(snr))
    evidence = np.minimum(evidence, _SURE_EVIDENCE + np.log1p((evidence - _SURE_EVIDENCE).clip(0)))
    evidence *= (tile.row_presence[:, None] > 0.2).astype(np.float32)
    total, first, states = viterbi(evidence, costs.astype(np.float32), _END_COST)
    rows = first + np.arange(len(states))
    gains = evidence[rows, states]
    part = without_hops(states / POINTS_PER_CELL, gains)
    if total > 0:
        total *= float(gains[part].sum() / gains.sum())
    rows, points = rows[part], first_point + states[part]
    # Strong lines lift the floor around them, so their best ratio may lie beside their peak.
    uphill = np.argmax(power[rows[:, None], points[:, None] + np.arange(-1, 2)], axis=1) - 1
    points = points + uphill * (np.median(ratios[rows, points]) > _CLEAR_RATIO)
    left, peak, right = (np.log(power[rows, points + side] + 1e-30) for side in (-1, 0, 1))
    vertex = 0.5 * (right - left) / np.maximum(2 * peak - left - right, 1e-3)
    # Rows where the line fades, or a gap begins, say little about its frequency.
    trust = np.minimum(ratios[rows, points], 100) * tile.row_presence[rows] ** 8 + 1e-9
    cells = (points + vertex.clip(-1, 1)) / POINTS_PER_CELL
    cells = gaussian_filter1d(cells * trust, 1.0) / gaussian_filter1d(trust, 1.0)
    span = max(0.0, rows[0] / 2 - 0.25), min(float(tile.steps), rows[-1] / 2 + 0.25)
    return Line(steps=rows / 2, cells=cells, span=span, score=total + offset)


def without_hops(cells: Floats, gains: Floats) -> slice:
    """The best part of a path that does not cross the noise from one line to another."""
    hopping = np.zeros(len(cells), bool)
    leaps = np.abs(cells[_HOP_ROWS:] - cells[:-_HOP_ROWS]) >= _HOP_CELLS
    for row in np.flatnonzero(leaps):
        leap = slice(row, row + _HOP_ROWS + 1)
        if gains[leap].min() < 0 and gains.mean() > 1:
            hopping[row + 1 : row + _HOP_ROWS] = True
    return slice(*max(runs(~hopping), key=lambda run: gains[slice(*run)].sum()))


def _blank(ratios: Floats, line: Line) -> None:
    """Clear the line's main lobe, which is wider the stronger it is."""
    rows = np.rint(2 * line.steps).astype(np.intp)
    points = POINTS_PER_CELL * line.cells
    peak = float(np.median(ratios[rows, np.rint(points).astype(np.intp)]))
    reach = POINTS_PER_CELL * (1.5 + (peak / 1000) ** (1 / 6))
    ratios[rows] *= np.abs(np.arange(ratios.shape[1]) - points[:, None]) > reach
