"""Brings the films of a grid of cameras into step as [time, row, col, y, x(, RGB)]."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import FileFault, Unstated, naming
from halocline.io.lazy import Box, BoxArray, box_shape, indices
from halocline.io.limits import MAX_FRAME_PIXELS, check_limit
from halocline.parallel import map_blocks

_MAX_STRETCH = 10  # steps in time for each frame that is there
_LISTED_FRAMES = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Film:
    """What one camera took."""

    path: Path
    frame: Callable[[int], NDArray[Any]]  # [y, x(, RGB)]; thread-safe
    stamps: NDArray[np.int64]  # rising: steps in time, or the numbers in file names
    rate_hz: float | None = None
    notices: tuple[str, ...] = ()


def grid_of(count: int, stated: tuple[int, int] | None) -> tuple[int, int]:
    """The rows and columns of `count` views: as stated, or a square, or a pair side by side."""
    side = math.isqrt(count)
    grid = stated or ((1, 2) if count == 2 else (side, side))
    if math.prod(grid) == count:
        return grid
    if stated:
        raise InputError(f"It has {count} views, which do not fill {grid[0]} × {grid[1]}.")
    raise Unstated(f"It does not say how its {count} views are laid out. Give --grid ROWS COLUMNS.")


def camera_grid(films: Sequence[Film], grid: tuple[int, int]) -> tuple[BoxArray, list[str]]:
    """Return the frames, and notices of those that were dropped. Films come row by row."""
    with naming(films[0].path):
        n_pixels = len(films) * math.prod(films[0].frame(0).shape[:2])
        check_limit(n_pixels, MAX_FRAME_PIXELS, "pixels a frame")
    firsts = [film.frame(0) for film in films]
    for film, first in zip(films, firsts, strict=True):
        if (first.shape, first.dtype) != (firsts[0].shape, firsts[0].dtype):
            raise FileFault(
                f"{film.path.name}: It is {describe(first)}, but {films[0].path.name} is "
                f"{describe(firsts[0])}. All views must be alike."
            )
        if not math.isclose(film.rate_hz or 0, films[0].rate_hz or 0, rel_tol=0.01):
            raise FileFault(
                f"{film.path.name}: It has {film.rate_hz:g} frames a second, but "
                f"{films[0].path.name} has {films[0].rate_hz:g}. All views must be alike."
            )
    steps = _time_steps(films)
    length = max(int(own[-1]) for own in steps) + 1
    notices = [notice for film in films for notice in film.notices]
    for film, own in zip(films, steps, strict=True):
        if len(dropped := np.setdiff1d(np.arange(length), own)):
            listed = ", ".join(map(str, dropped[:_LISTED_FRAMES]))
            notices.append(
                f"{film.path.name} dropped {len(dropped)} of {length} frames (at {listed}"
                f"{' …' * (len(dropped) > _LISTED_FRAMES)}); the frame before stands in for each."
            )
    return _Grid(films, steps, (length, *grid), firsts[0]), notices


def describe(picture: NDArray[Any]) -> str:
    colour = "colour" if picture.ndim == 3 else "mono"
    return f"{picture.shape[1]} × {picture.shape[0]}, {8 * picture.itemsize}-bit {colour}"


def _time_steps(films: Sequence[Film]) -> list[NDArray[np.int64]]:
    """Number each film's frames on a common clock; a long interval is a dropped frame."""
    counts = [np.arange(len(film.stamps)) for film in films]
    intervals = np.concatenate([np.diff(film.stamps) for film in films])
    usual = np.quantile(intervals, 0.5, method="lower") if len(intervals) else 0
    if usual <= 0:
        return counts
    late = np.rint([(film.stamps[0] - min(f.stamps[0] for f in films)) / usual for film in films])
    if late.max() > min(map(len, counts)) / 2:  # each camera has a counter of its own
        late[:] = 0
    steps = [
        np.cumsum(np.r_[first, np.maximum(np.rint(np.diff(film.stamps) / usual), 1)])
        for film, first in zip(films, late, strict=True)
    ]
    if max(own[-1] for own in steps) > _MAX_STRETCH * max(map(len, counts)):
        return counts  # numbers that are no clock
    return [own.astype(np.int64) for own in steps]


class _Grid(BoxArray):
    def __init__(
        self,
        films: Sequence[Film],
        steps: list[NDArray[np.int64]],
        shape: tuple[int, int, int],
        first: NDArray[Any],
    ) -> None:
        super().__init__((*shape, *first.shape), first.dtype)
        self._films, self._steps, self._first = films, steps, first

    def read(self, box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box), self.dtype)

        def fill(place: tuple[int, ...]) -> None:
            camera = indices(box[1])[place[0]] * self.shape[2] + indices(box[2])[place[1]]
            film = self._films[camera]
            latest = self._steps[camera].searchsorted(indices(box[0]), "right") - 1
            for time, number in enumerate(np.maximum(latest, 0).tolist()):
                picture = film.frame(number)
                if (picture.shape, picture.dtype) != (self._first.shape, self.dtype):
                    raise FileFault(
                        f"{film.path.name}: Frame {number} is {describe(picture)}, but the first "
                        f"is {describe(self._first)}. All frames must be alike."
                    )
                out[time, *place] = picture[box[3:]]

        places = list(np.ndindex(out.shape[1:3]))
        list(map_blocks(fill, places, workers=1 if len(places) == 1 else None))
        return out
