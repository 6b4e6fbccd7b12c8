"""The tracker's first stage: lines that show plainly at one of three resolutions.

Each is followed at the resolution that explains it best, and is then notched out, so that its
skirts hide nothing and the costly bank is left only the faint lines.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from halocline.array_types import Floats
from halocline.lofar.detection.floor.flattening import Floor, noise_floor, refitted
from halocline.lofar.detection.floor.smooth import smooth_floor
from halocline.lofar.detection.frontend.frames import middle, spectrogram
from halocline.lofar.detection.tile import Line, Tile
from halocline.lofar.detection.tracker.lattice import POINTS_PER_BIN, Gait, Lattice, Route
from halocline.lofar.detection.tracker.paths import Residue, near

# Each gait, and the score that its best path typically has in a tile of noise.
_GAITS = {
    Gait(1, 6.0, (0, 0.8, 1.6, 2.4, 3.2, 4, 4.8)): -2.0,
    Gait(4, 2.0, (0, 0.6, 1.6, 3.2, 5.6)): 1.0,
    Gait(16, 2.5, (0, 0.7, 1.6, 3.1)): 4.0,
}
_PLAIN_SCORE = 18.0  # over that; noise does not come near it
_MOST_LINES = 128
_ROUND_RANGE = 50.0  # lines that are fainter than this share of a loud one wait for its notch
_LOUD_PEAK = 100.0
_ALONE_SHARE, _PAIR_SHARE = 0.65, 0.85  # of a path's energy that one finer path, or two, must hold
_CLEAR_PEAK = 10.0  # a line that stands this high needs no frames of 16 steps
# In calm noise, fainter lines are left to the bank, which adds up harmonics and weighs every path.
_CALM_PEAK = 8.0
_IN_TUNE_CELLS, _BLUR_CELLS = 0.4, 1.5  # how far from a tooth a harmonic's middle and ends may lie


def take_plain_lines(tile: Tile) -> tuple[list[Line], Tile]:
    """The lines, and the tile without them and flattened."""
    floor, residue = noise_floor(tile), Residue(tile)
    # The skirts of a line in the margin would reach into the searched band.
    everywhere = slice(max(tile.heard.start, 2 - tile.origin), tile.heard.stop)
    lines: list[Line] = []
    flat, known = floor.flattened(tile), np.ones((2 * tile.steps + 1, tile.width), bool)
    while True:
        lattices = _lattices(replace(flat, searched=everywhere))
        whitened, loudest, unspent = Residue(flat), 0.0, list(lattices)
        for _ in range(_MOST_LINES - len(lines)):
            lowest_peak = max(loudest / _ROUND_RANGE, 0 if floor.learned else _CALM_PEAK)
            if (route := _next_line(unspent, lowest_peak)) is None:
                break
            # Flattening widens a loud line, just as a ridge under it would without flattening.
            reach = whitened.reach(route.line)
            if _cell_peak(route) > _CALM_PEAK:
                reach = min(reach, residue.reach(route.line))
            residue.remove(route.line, reach)
            lines.append(route.line)
            for lattice in lattices:
                lattice.blank(route, reach)
            if (peak := _cell_peak(route)) > _LOUD_PEAK:
                loudest = max(loudest, peak)
                known &= ~near(tile, route.line, reach + 1)
        if lines:
            rest = residue.tile()
            floor = refitted(floor, tile, rest, known) if loudest else floor
            flat = floor.flattened(rest)
        if not loudest:
            if floor.learned:
                lines += _blurred_harmonics(tile, lines)
            return lines, flat


def _blurred_harmonics(tile: Tile, lines: list[Line]) -> list[Line]:
    """The next harmonics of a shaking engine, which are so wide that they pass for ridges.

    They are looked for over the smooth floor, and only where two lines agree that they must lie.
    """
    taken, found = [float(middle(line.cells)) + tile.origin for line in lines], list[Line]()
    guides = [
        (line, cell)
        for line, own in zip(lines, taken, strict=True)
        if line.coherence_steps == 1
        for cell in _next_teeth(own, taken)
        if tile.searches(cell - tile.origin)
    ]
    if not guides:
        return []
    flat = Floor(smooth_floor(tile, tile.spectrogram()), learned=False).flattened(tile)
    lattice = Lattice(flat, flat.spectrogram(POINTS_PER_BIN), next(iter(_GAITS)))
    for leader, cell in guides:
        near_cells = cell - tile.origin + np.array([-_BLUR_CELLS, _BLUR_CELLS])
        line = _scored(lattice.best(tuple(near_cells)), lattice).line
        centred = abs(middle(line.cells) + tile.origin - cell) < _IN_TUNE_CELLS
        lasting = np.ptp(line.span) > 0.4 * np.ptp(leader.span)
        free = np.abs(np.subtract(taken, cell)).min() > _BLUR_CELLS
        if line.score > _PLAIN_SCORE and centred and lasting and free:
            # Where it fades, the engine runs on.
            path = (leader.cells + tile.origin) * cell / middle(leader.cells + tile.origin)
            found.append(replace(leader, cells=path - tile.origin, score=line.score))
            taken.append(cell)
    return found


def _next_teeth(own: float, others: list[float]) -> Floats:
    """Of the widest comb on which another line is the tooth next to this one."""
    for number, side in product(range(2, 6), (-1, 1)):
        if np.abs(np.subtract(others, own * (number + side) / number)).min() < _IN_TUNE_CELLS:
            return own / number * np.arange(number + 1, number + 4)
    return np.zeros(0)


def _lattices(flat: Tile) -> list[Lattice]:
    return [
        Lattice(
            flat, spectrogram(flat.samples, gait.frame_steps * flat.width, POINTS_PER_BIN), gait
        )
        for gait in _GAITS
        if gait.frame_steps == 1 or flat.present.sum() >= 3 * gait.frame_steps
    ]


def _cell_peak(route: Route) -> float:
    return route.peak / route.line.coherence_steps


def _scored(route: Route, lattice: Lattice) -> Route:
    return replace(route, line=replace(route.line, score=route.line.score - _GAITS[lattice.gait]))


def _next_line(unspent: list[Lattice], lowest_peak: float) -> Route | None:
    """From the coarsest lattice that holds one. Those that hold none are dropped from the list."""
    while unspent:
        route = _scored(unspent[0].best(), unspent[0])
        if route.line.score > _PLAIN_SCORE:
            return _sharpened(route, unspent[1:]) if _cell_peak(route) >= lowest_peak else None
        del unspent[0]
    return None


def _sharpened(route: Route, finer: list[Lattice]) -> Route:
    """The path at the finest resolution that loses little of it. It may turn out to be two lines,
    which lay too close to tell apart, or between which it hopped."""
    for lattice in finer:
        brief = np.ptp(route.line.span) < 2 * lattice.gait.frame_steps
        if brief or (route.line.coherence_steps > 1 and route.peak > _CLEAR_PEAK):
            break
        low, high = route.line.cells.min() - 1, route.line.cells.max() + 1
        sharp = _scored(lattice.best((low, high)), lattice)
        if sharp.energy < _ALONE_SHARE * route.energy:
            clear = 2 / lattice.gait.frame_steps
            sides = (low, sharp.line.cells.min() - clear), (sharp.line.cells.max() + clear, high)
            other = max((lattice.best(s).energy for s in sides if s[0] < s[1]), default=0)
            if sharp.energy + other < _PAIR_SHARE * route.energy:
                break
        score = max(sharp.line.score, _PLAIN_SCORE)
        route = replace(sharp, line=replace(sharp.line, score=score))
    return route
