"""Following each line from its loose ends into the tiles beside it, however faint it grows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from halocline.lofar.detection.frontend.frames import middle
from halocline.lofar.detection.joining.linking import Piece
from halocline.lofar.detection.tile import Line

_KEPT_STRETCHES = 4  # so far back can a line be followed
_FEWEST_STEPS, _FARTHEST_STEPS = 12, 64  # of a sequel, and from the loose end to its tile
_SAME_CELLS = 1.0


@dataclass(frozen=True, eq=False)
class Searched:
    """A tile whose lines are known, and in which more can be looked for."""

    steps: range  # of the recording
    cells: range  # from 0 Hz
    pieces: list[Piece]
    follow: Callable[[Line], list[Piece]]  # its guide is in steps of the tile, and cells from 0 Hz
    # Its pieces that belong to sure lines, each with the way in time that it is followed.
    ends: list[tuple[Piece, int]] = field(default_factory=list)
    tried: set[tuple[Piece, int]] = field(default_factory=set)


class Sequels:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._recent: deque[list[Searched]] = deque(maxlen=_KEPT_STRETCHES)

    def after(self, tiles: list[Searched]) -> Iterator[Piece]:
        """The sequels that the next stretch's tiles bring to light, in it or before it."""
        self._recent.append(tiles)
        for tile in tiles:
            sure = (piece for piece in tile.pieces if piece.standing >= self._threshold)
            tile.ends.extend(product(sure, (1, -1)))
        for band in zip(*(each for each in self._recent if each), strict=True):
            ends = [end for tile in band for end in tile.ends]
            while ends:
                piece, way = end = ends.pop()
                for tile in band[::way]:
                    if end in tile.tried or not (guide := _guide(piece, way, tile)):
                        continue
                    tile.tried.add(end)
                    # A piece that is too faint to stand alone may carry the line on already.
                    home, heirs = _heirs(guide, way, tile, band)
                    if not heirs:
                        heirs = tile.follow(guide)
                        tile.pieces.extend(heirs)
                        yield from heirs
                    fresh = [(heir, way) for heir in heirs if (heir, way) not in home.ends]
                    home.ends.extend(fresh)
                    ends += fresh


def _guide(piece: Piece, way: int, tile: Searched) -> Line | None:
    """Where in the tile the piece would go on, forwards or backwards."""
    first, last = tile.steps.start, tile.steps.stop
    end, at = (piece.stop, -1) if way > 0 else (piece.start, 0)
    start, stop = (max(end, first), last) if way > 0 else (first, min(end, last))
    if stop - start < _FEWEST_STEPS or max(start - end, end - stop) > _FARTHEST_STEPS:
        return None
    cell = float(middle(piece.cells[::way][-5:]))
    if round(cell) not in tile.cells:
        return None
    return Line(
        steps=np.zeros(1),
        cells=np.array([cell]),
        span=(start - first, stop - first),
        score=0,
        coherence_steps=piece.coherence_steps[at],
    )


def _heirs(
    guide: Line, way: int, tile: Searched, band: Sequence[Searched]
) -> tuple[Searched, list[Piece]]:
    """A known piece that goes on along the tile's guide, if there is one, and its own tile."""
    start, stop = (tile.steps.start + int(step) for step in guide.span)
    near = _SAME_CELLS + 1 / guide.coherence_steps
    for home in band:
        for other in home.pieces:
            low, high = max(other.start, start) - other.start, min(other.stop, stop) - other.start
            meeting = low if way > 0 else high - 1
            if high - low > _FEWEST_STEPS / 2 and abs(other.cells[meeting] - guide.cells[0]) < near:
                return home, [other]
    return tile, []
