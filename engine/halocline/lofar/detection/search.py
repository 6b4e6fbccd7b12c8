"""One method run over a recording's tiles, with each tile's findings in the recording's terms."""

import threading
from collections.abc import Generator
from dataclasses import dataclass, field, replace

import numpy as np

from halocline.array_types import Floats, Mask
from halocline.errors import InputError
from halocline.lofar.detection.drawing import Patch, covering, draw
from halocline.lofar.detection.frontend.frames import runs
from halocline.lofar.detection.frontend.tiling import FrontEnd, Stretch
from halocline.lofar.detection.settings import METHODS
from halocline.lofar.detection.tile import TILE_STEPS, Line, Tile
from halocline.lofar.detection.tracker.paths import measure
from halocline.lofar.detection.tracks import Piece
from halocline.parallel import map_blocks
from halocline.progress import Cancelled, Progress, portion

_FOLLOWED_RATE = 0.1  # a track is followed into tiles where noise scores as much this often
_AREAS = (1e-3, 4.0)  # in tiles. A very fine time step adds cells, but no chances of a false alarm
_PRESENT_SHARE = 0.75  # a step with less sound than this is a gap
_FEWEST_NOISE_STEPS = 16
_FEWEST_MEASURED_STEPS = 8


@dataclass
class Part:
    """What the tiles of one stretch of time gave."""

    stretch: Stretch
    gaps: Mask  # [step]
    alphas: list[float]
    tile_scores: list[float] = field(default_factory=list)  # on the method's own scale
    score: float = -np.inf
    pieces: list[Piece] = field(default_factory=list)
    images: list[tuple[Patch, Floats]] = field(default_factory=list)


class Search:
    def __init__(self, front: FrontEnd) -> None:
        self.front = front
        self.threshold = -float(np.log(front.settings.false_alarm))
        self._find, self._law = METHODS[front.settings.method].prepare(front.settings.weights)

    def recalibrate(self, noise_s: tuple[float, float], progress: Progress) -> None:
        parts = list(self.parts(self.front.stretches(*noise_s), progress))
        scores = [score for part in parts for score in part.tile_scores if np.isfinite(score)]
        if not scores or sum(np.count_nonzero(~part.gaps) for part in parts) < _FEWEST_NOISE_STEPS:
            raise InputError(
                f"The noise stretch from {noise_s[0]:g} to {noise_s[1]:g} s holds too little sound."
                f" Mark at least {_FEWEST_NOISE_STEPS * self.front.step_s:.3g} s of the recording."
            )
        self._law = self._law.recalibrated(scores)

    def parts(self, stretches: list[Stretch], progress: Progress) -> Generator[Part, None, None]:
        """In order. Closing the generator stops the tiles that are under way."""
        stopped, caller, done = threading.Event(), threading.current_thread(), 0

        def check(fraction: float) -> None:
            if threading.current_thread() is caller:
                progress((done + fraction) / len(stretches))
            elif stopped.is_set():
                raise Cancelled

        workers = 1 if len(stretches) == 1 else None
        parts = map_blocks(lambda stretch: self._part(stretch, check), stretches, workers=workers)
        try:
            progress(0)
            for part in parts:
                done += 1
                progress(done / len(stretches))
                yield part
        finally:
            stopped.set()

    def _part(self, stretch: Stretch, progress: Progress) -> Part:
        tiles, recorded, alphas = self.front.tiles(stretch, portion(progress, 0, 0.5))
        part = Part(stretch, tiles[0].present < _PRESENT_SHARE, alphas)
        for index, band in enumerate(() if part.gaps.all() else self.front.bands):
            progress(0.5 + 0.5 * index / len(tiles))
            self._add_tile(part, band, tiles[index], recorded[index])
        return part

    def _add_tile(self, part: Part, band: Stretch, tile: Tile, recorded: Tile) -> None:
        front, findings = self.front, self._find(tile)
        steps = np.arange(tile.steps) + 0.5
        # A tile answers for its core alone, so overlaps and joins add no false alarms.
        # The smaller that is, the fewer it is allowed, and the rarer a finding must be.
        core = ~part.gaps & _within(part.stretch.start + steps, part.stretch.core)
        cells = core.sum() * (band.core[1] - band.core[0]) / front.time_step_s / front.resolution_hz
        log_area = float(np.log(np.clip(cells / TILE_STEPS**2, *_AREAS)))
        part.tile_scores.append(findings.score)
        # Only a line that is shown may lift the score past the threshold.
        if (score := self._law.rarity(findings.score) + log_area) <= self.threshold:
            part.score = max(part.score, score)
        for line in findings.lines:
            score = self._law.rarity(line.score) + log_area
            if score > min(self.threshold, log_area - np.log(_FOLLOWED_RATE)):
                pieces = self._pieces(replace(line, score=score), core, tile, recorded)
                part.pieces += [replace(p, start=p.start + part.stretch.start) for p in pieces]
                part.score = max(part.score, score if pieces else -np.inf)
        patch = self._patch(part.stretch, band, tile)
        middles = (patch.step_edges[:-1] + patch.step_edges[1:]) / 2
        sounding = np.interp(middles, steps, ~part.gaps) > 0.5
        part.images.append((patch, draw(findings.clouds, patch) * sounding[:, None]))

    def _pieces(self, line: Line, core: Mask, tile: Tile, recorded: Tile) -> list[Piece]:
        steps = np.arange(tile.steps) + 0.5
        path = np.interp(steps, line.steps, line.cells)
        pieces = []
        for first, last in runs(core & _within(steps, line.span) & tile.searches(path)):
            span = (first, last) if last - first >= _FEWEST_MEASURED_STEPS else line.span
            snr, power = measure(tile, recorded, replace(line, span=span))
            snr *= self.front.cell_hz / self.front.resolution_hz
            cells = path[first:last] + tile.origin
            pieces.append(Piece(start=first, cells=cells, score=line.score, snr=snr, power=power))
        return pieces

    def _patch(self, stretch: Stretch, band: Stretch, tile: Tile) -> Patch:
        """The part of the result's grid that a tile's core touches."""
        front = self.front
        row_steps = front.time_step_s / front.step_s
        column_cells = front.resolution_hz / front.cell_hz
        lowest_edge = front.band_hz[0] / front.cell_hz - column_cells / 2
        rows = covering(*stretch.core, row_steps, front.shape[0])
        low, high = (edge - 0.5 - lowest_edge for edge in band.core)
        columns = covering(low, high, column_cells, front.shape[1])
        step_edges = np.arange(rows.start, rows.stop + 1) * row_steps - stretch.start
        cell_edges = lowest_edge + np.arange(columns.start, columns.stop + 1) * column_cells
        return Patch(rows, columns, step_edges.clip(0, tile.steps), cell_edges - tile.origin)


def _within(values: Floats, span: tuple[float, float]) -> Mask:
    return (values >= span[0]) & (values < span[1])
