"""Following each line from its loose ends into the tiles beside it, however faint it grows."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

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
    tried: set[tuple[Piece, int]] = field(default_factory=set)


class Sequels:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._recent: deque[list[Searched]] = deque(maxlen=_KEPT_STRETCHES)

    def after(self, tiles: list[Searched]) -> Iterator[Piece]:
        """The sequels that the next stretch's tiles bring to light, in it or before it."""
        self._recent.append(tiles)
        for band in zip(*(each for each in self._recent if each), strict=True):
            known = [piece for tile in band for piece in tile.pieces]
            ends = [(p, way) for p in known for way in (1, -1) if p.standing >= self._threshold]
            while ends:
                piece, way = ends.pop()
                for tile in band[::way]:
                    if (piece, way) in tile.tried or not (guide := _guide(piece, way, tile, known)):
                        continue
                    tile.tried.add((piece, way))
                    found = tile.follow(guide)
                    tile.pieces.extend(found)
                    known += found
                    ends += [(each, way) for each in found]
                    yield from found


def _guide(piece: Piece, way: int, tile: Searched, known: list[Piece]) -> Line | None:
    """Where in the tile the piece would go on, forwards or backwards, unless another does so."""
    first, last = tile.steps.start, tile.steps.stop
    end, at = (piece.stop, -1) if way > 0 else (piece.start, 0)
    start, stop = (max(end, first), last) if way > 0 else (first, min(end, last))
    if stop - start < _FEWEST_STEPS or max(start - end, end - stop) > _FARTHEST_STEPS:
        return None
    cell = float(middle(piece.cells[::way][-5:]))
    near = _SAME_CELLS + 1 / piece.coherence_steps[at]
    for other in known:
        low, high = max(other.start, start) - other.start, min(other.stop, stop) - other.start
        if (
            high - low > _FEWEST_STEPS / 2
            and abs(other.cells[low if way > 0 else high - 1] - cell) < near
        ):
            return None
    if round(cell) not in tile.cells:
        return None
    return Line(
        steps=np.zeros(1),
        cells=np.array([cell]),
        span=(start - first, stop - first),
        score=0,
        coherence_steps=piece.coherence_steps[at],
    )
