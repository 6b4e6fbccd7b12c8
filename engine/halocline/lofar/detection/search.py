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
from halocline.lofar.detection.joining.linking import Piece
from halocline.lofar.detection.joining.sequels import Searched, Sequels
from halocline.lofar.detection.settings import METHODS
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import TILE_STEPS, Cloud, Line, Tile
from halocline.lofar.detection.tracker.paths import Meter
from halocline.parallel import map_blocks
from halocline.progress import Cancelled, Progress, portion

_FOLLOWED_RATE = 0.1  # a track is followed into tiles where noise scores as much this often
_AREAS = (1e-3, 4.0)  # in tiles. A very fine time step adds cells, but no chances of a false alarm
_PRESENT_SHARE = 0.75  # a step with less sound than this is a gap
_FEWEST_NOISE_STEPS = 16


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
    searched: list[Searched] = field(default_factory=list)


class Search:
    def __init__(self, front: FrontEnd) -> None:
        self.front = front
        self.threshold = front.settings.threshold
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

        sequels = Sequels(self.threshold)
        workers = 1 if len(stretches) == 1 else None
        parts = map_blocks(lambda stretch: self._part(stretch, check), stretches, workers=workers)
        try:
            progress(0)
            for part in parts:
                part.pieces += sequels.after(part.searched)
                part.searched = []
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
        findings = self._find(tile)
        placed = _Placed(self.front, self._law, part, band, tile, recorded)
        part.tile_scores.append(findings.score)
        # Only a line that is shown may lift the score past the threshold.
        if (score := placed.rarity(findings.score)) <= self.threshold:
            part.score = max(part.score, score)
        followed = min(self.threshold, placed.log_area - np.log(_FOLLOWED_RATE))
        pieces: list[Piece] = []
        for line in findings.lines:
            if (score := placed.rarity(line.score)) > followed:
                pieces += placed.pieces(line, score, self.threshold)
        part.score = max([part.score, *(piece.standing for piece in pieces)])
        for line in findings.harmonics:  # they stand or fall with the lines that led to them
            pieces += placed.pieces(
                line, max((p.standing for p in pieces), default=0), self.threshold
            )
        part.pieces += pieces
        part.images.append(placed.image(findings.clouds))
        if (sequel := findings.sequel) is None:
            return

        def follow(guide: Line) -> list[Piece]:
            line = sequel(replace(guide, cells=guide.cells - tile.origin))
            return placed.pieces(line, self.threshold, self.threshold) if line else []

        steps = range(part.stretch.start, part.stretch.stop)
        part.searched.append(Searched(steps, range(band.start, band.stop), pieces, follow))


class _Placed:
    """A tile in its place in the recording.

    Tiles overlap, and each answers only for its core, so joins add no false alarms. The smaller
    the core is, the fewer it is allowed, and the rarer a finding must be.
    """

    def __init__(
        self, front: FrontEnd, law: NoiseLaw, part: Part, band: Stretch, tile: Tile, recorded: Tile
    ) -> None:
        self._front, self._law, self._band, self._tile = front, law, band, tile
        self._stretch, self._gaps, self._meter = part.stretch, part.gaps, Meter(tile, recorded)
        self._steps = np.arange(tile.steps) + 0.5
        self._core = ~part.gaps & _within(part.stretch.start + self._steps, part.stretch.core)
        cells = self._core.sum() * np.ptp(band.core) / front.time_step_s / front.resolution_hz
        self.log_area = float(np.log(np.clip(cells / TILE_STEPS**2, *_AREAS)))

    def rarity(self, score: float) -> float:
        return self._law.rarity(score) + self.log_area

    def pieces(self, line: Line, standing: float, threshold: float) -> list[Piece]:
        """The line between gaps and within the band. Outside the core, it cannot pass alone."""
        path = np.interp(self._steps, line.steps, line.cells)
        heard = ~self._gaps & _within(self._steps, line.span) & self._tile.searches(path)
        return [
            Piece(
                start=self._stretch.start + first,
                cells=path[first:last] + self._tile.origin,
                strength=self._meter.measure(replace(line, span=(first, last))),
                coherence_steps=np.full(last - first, line.coherence_steps),
                score=self.rarity(line.score * line.share),
                standing=standing if self._core[first:last].any() else min(standing, threshold),
            )
            for first, last in runs(heard)
        ]

    def image(self, clouds: list[Cloud]) -> tuple[Patch, Floats]:
        """The part of the result's grid that the core touches, and the chances there."""
        front, stretch, tile = self._front, self._stretch, self._tile
        row_steps = front.time_step_s / front.step_s
        column_cells = front.resolution_hz / front.cell_hz
        lowest_edge = front.band_hz[0] / front.cell_hz - column_cells / 2
        rows = covering(*stretch.core, row_steps, front.shape[0])
        low, high = (edge - 0.5 - lowest_edge for edge in self._band.core)
        columns = covering(low, high, column_cells, front.shape[1])
        step_edges = np.arange(rows.start, rows.stop + 1) * row_steps - stretch.start
        cell_edges = lowest_edge + np.arange(columns.start, columns.stop + 1) * column_cells
        patch = Patch(rows, columns, step_edges.clip(0, tile.steps), cell_edges - tile.origin)
        middles = (patch.step_edges[:-1] + patch.step_edges[1:]) / 2
        sounding = np.interp(middles, self._steps, ~self._gaps) > 0.5
        return patch, draw(clouds, patch) * sounding[:, None]


def _within(values: Floats, span: tuple[float, float]) -> Mask:
    return (values >= span[0]) & (values < span[1])
