"""Arrays that read only the part that is asked for, and views of them."""

import operator
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from halocline.io.faults import Damaged
from halocline.io.recordings import LazyArray

Box = tuple[slice, ...]


def indices(span: slice) -> range:
    return range(span.start, span.stop, span.step)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(len(indices(span)) for span in box)


class BoxArray(ABC):
    """Gives NumPy's indexing by integers and slices to anything that can read a box."""

    def __init__(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)

    @abstractmethod
    def read(self, box: Box) -> NDArray[Any]:
        """Return a box: one rising, non-empty slice within bounds for every axis."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def __getitem__(self, index: Any, /) -> Any:
        spans: list[slice] = []
        picks: list[int | slice] = []
        for item, size in zip(self._one_per_axis(index), self.shape, strict=True):
            if isinstance(item, slice):
                chosen = range(size)[item]
                picks.append(slice(None, None, 1 if chosen.step > 0 else -1))
                rising = chosen[picks[-1]]
                assert isinstance(rising, range)
                spans.append(slice(rising[0], rising[-1] + 1, rising.step) if rising else _EMPTY)
            else:
                position = range(size)[operator.index(item)]
                spans.append(slice(position, position + 1, 1))
                picks.append(0)
        box = tuple(spans)
        block = np.empty(box_shape(box), self.dtype) if _EMPTY in box else self.read(box)
        return block[tuple(picks)]

    def _one_per_axis(self, index: Any) -> list[Any]:
        items = list(index) if isinstance(index, tuple) else [index]
        gap = next((place for place, item in enumerate(items) if item is ...), len(items))
        del items[gap : gap + 1]
        if len(items) > self.ndim:
            raise IndexError(f"{len(items)} indices for {self.ndim} axes.")
        return items[:gap] + [slice(None)] * (self.ndim - len(items)) + items[gap:]


_EMPTY = slice(0, 0, 1)


class Rearranged(BoxArray):
    """`source` with its axes in `order`, where None adds an axis of length 1.

    An axis that `order` leaves out is held at its index in `fixed`, or at 0.
    """

    def __init__(
        self,
        source: LazyArray,
        order: Sequence[int | None],
        fixed: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(
            [1 if axis is None else source.shape[axis] for axis in order], source.dtype
        )
        self._source, self._order, self._fixed = source, tuple(order), fixed or {}

    def read(self, box: Box) -> NDArray[Any]:
        spans = dict(zip(self._order, box, strict=True))
        index = [spans.get(a, self._fixed.get(a, 0)) for a in range(len(self._source.shape))]
        kept = [axis for axis in self._order if axis is not None]
        block = np.asarray(self._source[tuple(index)])
        return block.transpose([sorted(kept).index(axis) for axis in kept]).reshape(box_shape(box))


class Converted(BoxArray):
    """`source` with `convert(block, box)` applied to every block that is read."""

    def __init__(
        self,
        source: LazyArray,
        convert: Callable[[NDArray[Any], Box], NDArray[Any]],
        dtype: DTypeLike,
    ) -> None:
        super().__init__(source.shape, dtype)
        self._source, self._convert = source, convert

    def read(self, box: Box) -> NDArray[Any]:
        return self._convert(np.asarray(self._source[box]), box).astype(self.dtype, copy=False)


class Picked(BoxArray):
    """The entries `picks` of one axis of `source`, which may repeat or come in any order."""

    def __init__(self, source: LazyArray, axis: int, picks: NDArray[np.int64]) -> None:
        shape = list(source.shape)
        shape[axis] = len(picks)
        super().__init__(shape, source.dtype)
        self._source, self._axis, self._picks = source, axis, picks

    def read(self, box: Box) -> NDArray[Any]:
        picks = self._picks[box[self._axis]]
        spans = list(box)
        spans[self._axis] = slice(int(picks.min()), int(picks.max()) + 1, 1)
        return np.take(self._source[tuple(spans)], picks - picks.min(), axis=self._axis)


class Stacked(BoxArray):
    """Arrays of one shape along a new first axis."""

    def __init__(self, parts: Sequence[LazyArray]) -> None:
        super().__init__((len(parts), *parts[0].shape), parts[0].dtype)
        self._parts = parts

    def read(self, box: Box) -> NDArray[Any]:
        blocks = [self._parts[position][box[1:]] for position in indices(box[0])]
        return blocks[0][None] if len(blocks) == 1 else np.stack(blocks)


class EndToEnd(BoxArray):
    """`source` with its first two axes made one."""

    def __init__(self, source: LazyArray) -> None:
        super().__init__((source.shape[0] * source.shape[1], *source.shape[2:]), source.dtype)
        self._source = source

    def read(self, box: Box) -> NDArray[Any]:
        span, length = box[0], self._source.shape[1]
        first, last = span.start // length, (span.stop - 1) // length
        start, stop = span.start - first * length, span.stop - first * length
        if first == last:
            return self._source[first, start : stop : span.step, *box[1:]]
        blocks = self._source[first : last + 1, :, *box[1:]]
        return blocks.reshape(-1, *blocks.shape[2:])[start : stop : span.step]


class Part(BoxArray):
    """The entries `first` to `stop` of the first axis of `source`."""

    def __init__(self, source: LazyArray, first: int, stop: int) -> None:
        super().__init__((stop - first, *source.shape[1:]), source.dtype)
        self._source, self._first = source, first

    def read(self, box: Box) -> NDArray[Any]:
        span = slice(box[0].start + self._first, box[0].stop + self._first, box[0].step)
        return self._source[span, *box[1:]]


class Fetched(BoxArray):
    """An array whose boxes a function reads."""

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, fetch: Callable[[Box], NDArray[Any]]
    ) -> None:
        super().__init__(shape, np.dtype(dtype).newbyteorder("="))
        self._fetch = fetch

    def read(self, box: Box) -> NDArray[Any]:
        return self._fetch(box).astype(self.dtype, copy=False)


class Salvaged(BoxArray):
    """`source` with NaN for each `grain` of its first axis that cannot be decoded.

    The first such read adds a notice about the file called `name` to `damage`.
    """

    def __init__(self, source: LazyArray, grain: int, name: str, damage: list[str]) -> None:
        super().__init__(source.shape, np.result_type(source.dtype, np.float32))
        self._source, self._grain, self._name, self._damage = source, grain, name, damage

    def read(self, box: Box) -> NDArray[Any]:
        try:
            return np.asarray(self._source[box], self.dtype)
        except Damaged:
            rows = indices(box[0])
        first, last = rows[0] // self._grain, rows[-1] // self._grain
        if first < last:
            edge = bisect_left(rows, (first + last + 1) // 2 * self._grain)
            halves = (slice(own[0], own[-1] + 1, own.step) for own in (rows[:edge], rows[edge:]))
            return np.concatenate([self.read((half, *box[1:])) for half in halves])
        notice = f"{self._name} is damaged: what cannot be decoded is a gap."
        if notice not in self._damage:
            self._damage.append(notice)
        return np.full(box_shape(box), np.nan, self.dtype)
