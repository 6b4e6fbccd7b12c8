"""The user's image or element data, checked, guarded and cut into the `Rows` that methods take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Complex128s, Float64s, Indices, Mask
from halocline.errors import InputError
from halocline.oawrs.deconvolution import guards
from halocline.oawrs.deconvolution.grids import BearingGrid, ImageReader
from halocline.oawrs.deconvolution.looks import MOST_LOOKS, believed_looks, independent_share
from halocline.oawrs.deconvolution.pattern import (
    LookGroup,
    Rows,
    conventional_image,
    conventional_lags,
    group_window,
    lag_window,
    positive,
)

_SURVEYED_ROWS = 160  # enough to measure the looks to a few per cent
_SURVEYED_VALUES = 2**20
_FEWEST_ROWS_TO_COMPARE = 8


class RowSource(ABC):
    """Each row is divided by its `scale`, which is zero for silence and NaN for a gap."""

    scale: Float64s  # [row]
    grid: BearingGrid
    taper: Float64s
    dead_channels: int

    @abstractmethod
    def believed_looks(self, stated: float | None) -> float: ...

    @abstractmethod
    def rows(self, chosen: Indices, looks: float) -> Rows: ...

    @abstractmethod
    def images(self, chosen: Indices) -> Float64s:
        """The `image` of `rows`."""

    @abstractmethod
    def conventional(self, chosen: Indices) -> Float64s:
        """The conventional image on the user's bearings."""

    def gaps(self, chosen: Indices | slice) -> Mask | bool:
        """The user's cells that hold no data."""
        return False

    @cached_property
    def usable(self) -> Indices:
        return np.flatnonzero(self.scale > 0)

    def _surveyed(self, most: int = _SURVEYED_ROWS) -> Indices:
        return self.usable[:: math.ceil(len(self.usable) / most)]


def _slices(array: np.ndarray) -> Iterator[slice]:
    """Runs of rows that are small enough to convert to double precision."""
    step = max(1, _SURVEYED_VALUES // math.prod(array.shape[1:]))
    return (slice(start, start + step) for start in range(0, len(array), step))


class ImageSource(RowSource):
    def __init__(self, image: np.ndarray, grid: BearingGrid, taper: Float64s) -> None:
        self._image, self.grid, self.taper, self._window = image, grid, taper, lag_window(taper)
        self.dead_channels = int(np.count_nonzero(taper[1:-1] == 0))
        self.scale = np.empty(len(image))
        for part in _slices(image):
            values = np.where(np.isfinite(image[part]), image[part], np.nan).astype(float)
            self.scale[part] = peak = np.fmax.reduce(values, 1)
            if (values < -1e-6 * np.abs(peak)[:, None]).any():  # rounding may dip just below zero
                raise InputError(
                    "The image has negative values. Give linear intensity, not decibels."
                )

    @cached_property
    def _reader(self) -> ImageReader:
        return ImageReader(self.grid, len(self.taper))

    def believed_looks(self, stated: float | None) -> float:
        surveyed = self.conventional(self._surveyed())
        image, seen = self._reader(surveyed), self._reader.seen
        if stated != math.inf and self._reader.keeps_detail:  # an exact image may well be smooth
            guards.require_matching_taper(image, self._window, seen)
        if stated == math.inf and not self._reader.is_band_limited(surveyed):
            stated = MOST_LOOKS
        return believed_looks(stated, image, self._window, seen)

    def rows(self, chosen: Indices, looks: float) -> Rows:
        image, seen = self.images(chosen), None if self._reader.seen.all() else self._reader.seen
        return Rows(image=image, window=self._window, looks=looks, groups=[], seen=seen)

    def images(self, chosen: Indices) -> Float64s:
        return self._reader(self.conventional(chosen))

    def conventional(self, chosen: Indices) -> Float64s:
        image, gaps = self._image[chosen] / self.scale[chosen, None], self.gaps(chosen)
        for row in np.flatnonzero(gaps.any(1)):
            known = np.flatnonzero(~gaps[row])
            image[row] = np.interp(np.arange(image.shape[1]), known, image[row, known])
        return positive(image)

    def gaps(self, chosen: Indices | slice) -> Mask:
        return ~np.isfinite(self._image[chosen])


class ElementSource(RowSource):
    def __init__(
        self, snapshots: np.ndarray, grid: BearingGrid, taper: Float64s, *, live: ArrayLike | None
    ) -> None:
        self._snapshots, self.grid, self.taper = snapshots, grid, taper
        self._live, self._is_factor = self._live_channels(live)  # [look, element]
        self.dead_channels = int((~self._live).sum(1)[self._live.any(1)].max(initial=0))
        self.scale = np.empty(len(snapshots))
        for part in _slices(snapshots):
            peak = np.where(self._live, np.abs(snapshots[part]), 0).max((1, 2)).astype(float)
            self.scale[part] = np.where(peak < 1e150, peak, np.nan) ** 2

    def _live_channels(self, declared: ArrayLike | None) -> tuple[Mask, bool]:
        """Also whether the looks are a triangular factor, whose zeros are no dead channels."""
        _, looks, elements = self._snapshots.shape
        live = np.ones((looks, elements), bool)
        if declared is not None:
            if np.shape(declared) not in ((elements,), live.shape):
                raise InputError("`live` needs a flag for each element, or each look and element.")
            live &= np.asarray(declared, bool)
        power, broken, heard = np.zeros(live.shape), np.zeros(live.shape), 0
        for part in _slices(self._snapshots):
            size = np.abs(self._snapshots[part]).astype(float)
            missing = ~np.isfinite(size)
            size[missing] = 0
            typical = np.quantile(size, 0.75, axis=(1, 2), keepdims=True, method="higher")
            sounding = typical[:, 0, 0] > 0  # every such row has an equal say
            power += np.sum((size[sounding] / typical[sounding]).clip(max=10) ** 2, 0)
            broken += missing[sounding].sum(0)
            heard += int(sounding.sum())
        if not heard:
            return live, False
        # Looks and rows may repeat one another, so fewer samples are counted than there are.
        live &= guards.find_live_channels(power.sum(0), heard * min(looks, 4))
        live &= broken <= heard / 2
        in_each = live & guards.find_live_channels(power, heard / 4)
        is_factor = bool((in_each.any(1) & (2 * in_each.sum(1) < live.sum(1))).any())
        return live if is_factor else in_each, is_factor

    def believed_looks(self, stated: float | None) -> float:
        used = self._live.any(1)
        given = float(used.sum())
        surveyed = self._surveyed(max(16, _SURVEYED_VALUES // 8 // self._live.size))
        if self._is_factor:
            given = stated or given
        elif len(surveyed) >= _FEWEST_ROWS_TO_COMPARE:
            shown = given * independent_share(self._normalised(surveyed)[:, used])
            return max(1.0, min(stated or given, shown))
        groups = self._groups(surveyed, fill=True)
        image, window = conventional_image(groups, self.taper), group_window(groups, self.taper)
        seen = np.ones(self.grid.cells, bool)
        return believed_looks(min(stated or given, given), image, window, seen)

    def rows(self, chosen: Indices, looks: float) -> Rows:
        groups = self._groups(chosen, fill=True)
        image, window = conventional_image(groups, self.taper), group_window(groups, self.taper)
        return Rows(image=image, window=window, looks=looks, groups=groups)

    def images(self, chosen: Indices) -> Float64s:
        return conventional_image(self._groups(chosen, fill=True), self.taper)

    def conventional(self, chosen: Indices) -> Float64s:
        return self.grid.beams(conventional_lags(self._groups(chosen, fill=False), self.taper))

    def _normalised(self, chosen: Indices) -> Complex128s:
        snapshots = np.where(self._live, self._snapshots[chosen], 0).astype(complex)
        return snapshots / np.sqrt(self.scale[chosen, None, None])

    def _groups(self, chosen: Indices, *, fill: bool) -> list[LookGroup]:
        snapshots = self._normalised(chosen)
        if fill:
            snapshots = guards.with_filled_sector(snapshots, self.grid.spacing_wavelengths, chosen)
        total, groups = self._live.any(1).sum(), []
        for live in np.unique(self._live[self._live.any(1)], axis=0):
            members = (self._live == live).all(1)
            vectors = snapshots[:, members] * (live / math.sqrt(total))
            if members.sum() > len(live):  # fewer vectors with the same outer products
                vectors = np.linalg.qr(vectors, mode="r")
            groups.append(LookGroup(vectors, live, members.sum() / total))
        return groups


class StandInSource(ElementSource):
    """An even line worked out from another array. Its channels were judged before that."""

    def _live_channels(self, declared: ArrayLike | None) -> tuple[Mask, bool]:
        return np.ones(self._snapshots.shape[1:], bool), True
