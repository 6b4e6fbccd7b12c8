"""Follow a sharp spot as it moves, and measure it as leaves, snow and bubbles pass before it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from halocline.array_types import Complex128s, Float32s, Float64s, Indices
from halocline.optics.decoders.matched import paths
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.signature import clutter_modes

SPOT_SIGMA = 0.7  # cells
_COASTING_FRAMES = 60  # A spot is taken to keep its speed for this long after it was last seen.
_CLEAR_BLOCK = 6.0  # A block in which it stands this far above the noise shows where it is.
_STILL_CELLS = 1.0
_SWIFT = 0.06  # cells a frame: more than a drifting spot can move
_REACH, _SWIFT_REACH = 4, 8  # cells from where it was thought to be
_SIDE = np.arange(-2, 3)

Onward = Callable[[Float32s, int], Float64s]  # of frames [time, channel], and the first's number


@dataclass(frozen=True, kw_only=True, eq=False)
class Spot:
    """A place is x + iy in cells. Views are the grid's, row by row."""

    frames: Float64s  # [point]
    path: Complex128s  # [point]: where it is in the centre view
    shifts: Complex128s  # [view]: how far from there each view sees it
    weights: Float64s  # [view]: how clearly, from 0 to 1
    crowded: bool = False  # whether snow or bubbles pass before it
    disparity: float | None = None
    disparity_error: float = 0.0

    @classmethod
    def still(cls, place: complex, shifts: Complex128s, weights: Float64s) -> Self:
        return cls(frames=np.zeros(1), path=np.array([place]), shifts=shifts, weights=weights)

    @property
    def moving(self) -> bool:
        return bool(abs(self.path - self.path.mean()).max() > _STILL_CELLS)

    @property
    def swift(self) -> bool:
        """Whether it does more than drift. Speed is taken over a few blocks, against noise."""
        steps = abs(self.path[3:] - self.path[:-3]) / (self.frames[3:] - self.frames[:-3])
        return bool(len(steps) and np.median(steps) > _SWIFT)

    @property
    def roams(self) -> bool:
        """Whether it does what a drifting spot cannot: go fast or far, or pass among snow."""
        return self.swift or self.crowded or bool(abs(self.path - self.path.mean()).max() > _REACH)

    def at(self, frames: Float64s | Indices) -> Complex128s:
        places = np.interp(frames, self.frames, self.path)
        if self.swift:
            for end, inner in (0, 2), (-1, -3):
                speed = (self.path[end] - self.path[inner]) / (
                    self.frames[end] - self.frames[inner]
                )
                beyond = (frames - self.frames[end]).clip(-_COASTING_FRAMES, _COASTING_FRAMES)
                places += speed * (beyond.clip(0) if end else beyond.clip(max=0))
        return np.asarray(places, np.complex128)

    def level(self, rows: Float32s, first: int, channels: Channels) -> Float64s:
        """Its brightness in frames [time, channel] that begin at frame `first`."""
        cells, shape = self.apertures(first, len(rows), channels)
        seen = rows[np.arange(len(rows))[:, None, None], cells]
        if self.crowded and not self.moving and len(rows) > 2 * paths.BLOCK_FRAMES:
            usual = np.median(seen, axis=0)
            return self.joined(seen - usual, shape) + self.joined(usual[None], shape[:1])
        return self.joined(seen, shape)

    def joined(self, seen: Float32s, shape: Float32s) -> Float64s:
        """One level from the cells [time, view, cell] round it.

        In a crowded scene each view counts by how calm those cells are just then, since a fleck or
        a bubble is before the lamp in only some of the views at a time.
        """
        views = _levels(seen * shape)
        if not self.crowded:
            return views @ self.weights / np.linalg.norm(self.weights)
        used = self.weights > 0.3
        unrest, gains = np.mean(seen[:, used] ** 2, axis=2, dtype=float), self.weights[used]
        calm = np.maximum(np.quantile(unrest, 0.25, axis=1, keepdims=True), np.median(unrest))
        trust = gains * np.minimum((calm + 1e-30) / (unrest + 1e-30), 1) ** 2
        return np.asarray(np.sum(trust * views[:, used], axis=1) / (trust @ gains))

    def apertures(self, first: int, count: int, channels: Channels) -> tuple[Indices, Float32s]:
        """The sharp channels [time, view, cell] round it, and its profile in them."""
        places = self.at(first + np.arange(count))[:, None] + self.shifts
        sides = []
        for centres, length in zip((places.imag, places.real), channels.size, strict=True):
            at = np.rint(centres).astype(np.intp)[..., None] + _SIDE
            profile = np.exp(-0.5 * ((at - centres[..., None]) / SPOT_SIGMA) ** 2)
            profile *= ((at >= 0) & (at < length)) / np.linalg.norm(profile, axis=2, keepdims=True)
            sides.append((at.clip(0, length - 1), profile.astype(np.float32)))
        (ys, down), (xs, across), (height, width) = *sides, channels.size
        lines = (np.arange(len(self.shifts))[:, None] * height + ys) * width
        cells, shape = lines[..., None] + xs[:, :, None], down[..., None] * across[:, :, None]
        return cells.reshape(*places.shape, -1), shape.reshape(*places.shape, -1)


@dataclass(frozen=True, eq=False)
class Measured:
    spot: Spot
    views: Float64s  # [time, view]: its level in each
    trace: Float64s  # [time]: its level in all
    onward: Onward  # continues `trace` through later frames


def misfit(trace: Float64s, waveform: Float64s) -> float:
    """The share of a trace's variance that a waveform does not explain."""
    likeness = np.mean(trace * (waveform - waveform.mean()))
    return float(1 - likeness**2 / (trace.var() * waveform.var() + 1e-30))


class BlockAmplitudes:
    """How strongly each sharp cell follows a known waveform, in each short block of frames."""

    def __init__(
        self, rows: Float32s, first: int, span: slice, waveform: Float64s, channels: Channels
    ) -> None:
        self._sharp, self._first, self._span = rows[:, channels.sharp], first, span
        self._shape = len(channels.steps), *channels.size
        parts, middles = paths.blocks(len(waveform))
        busy = [at for at, part in enumerate(parts) if waveform[part].std() > 0.2] or [0]
        maps = []
        for part in (parts[at] for at in busy):
            shape = (waveform[part] - waveform[part].mean()).astype(np.float32)
            block = self._sharp[span][part]
            amplitude, energy = (
                shape / (np.linalg.norm(shape) + 1e-9) @ block,
                block.var(0) * len(block),
            )
            # A fleck or a brighter lamp may follow the waveform a little, but does much else too.
            explained = (amplitude**2 + 1.5 * np.median(energy[::7])) / (energy + 1e-30)
            maps.append(amplitude * np.minimum(explained, 1) ** 3)
        self._maps = np.reshape(maps, (len(busy), *self._shape))
        self._frames = first + span.start + middles[busy]

    def _onward(self) -> Iterator[tuple[float, Float32s]]:
        """After the last bit that was read, how much each cell varies beyond its noise."""
        later = self._sharp[self._span.stop :][:_COASTING_FRAMES]
        for part, middle in zip(*paths.blocks(len(later)), strict=True):
            if len(later) >= paths.BLOCK_FRAMES / 2:
                energy = later[part].var(axis=0) * len(later[part])
                excess = np.sqrt(np.maximum(energy - np.median(energy[::7]), 0))
                yield self._first + self._span.stop + middle, excess.reshape(self._shape)

    def tracked(self, spot: Spot) -> Spot:
        """The spot on its likeliest path near the one that it had."""
        views = np.flatnonzero(spot.weights > (0.4 if spot.crowded else 0.1))
        # One that moves may turn, and no bit can be read until it is found again.
        known = [
            *zip(self._frames, self._maps, strict=True),
            *(self._onward() if spot.swift else ()),
        ]
        times = np.array([time for time, _ in known])
        focused = []
        for _, block in known:
            each = np.array([paths.shifted(block[view], spot.shifts[view]) for view in views])
            weights = spot.weights[views]
            joint = np.median(each, 0) if spot.crowded else np.tensordot(weights, each, 1)
            focused.append(cv2.GaussianBlur(joint.astype(np.float32), (5, 5), SPOT_SIGMA))
        maps = np.array(focused) / paths.spread(np.array(focused[: len(self._maps)]))
        ys, xs = np.indices(maps.shape[1:])
        away = abs(xs + 1j * ys - spot.at(times)[:, None, None])
        scores = np.where(
            away <= (_SWIFT_REACH if spot.swift else _REACH),
            np.log1p(maps.clip(0) ** 2 / 4) - 0.02 * away,
            -9,
        )
        path, _ = paths.best_path(scores.astype(np.float32))
        places, heights = np.transpose(list(map(paths.centroid, maps, path)))
        clear = heights.real > max(_CLEAR_BLOCK, 0.35 * np.median(heights.real[: len(self._maps)]))
        if clear.sum() < 2:
            return spot
        frames, places = times[clear], places[clear]
        if len(places) > 2:  # One block may be pulled aside by something that passes.
            between = (places[:-2] + places[2:]) / 2
            even = abs(np.diff(frames, 2)) < 3
            places[1:-1] = np.where(even, (places[1:-1] + between) / 2, places[1:-1])
        return replace(spot, frames=frames, path=places)

    def strength(self, spot: Spot) -> Float32s:
        """The amplitude over its noise [view, y, x], with the spot held where it was last."""
        moves = spot.at(self._frames) - spot.path[-1]
        held = np.array(
            [
                [paths.shifted(view, move) for view in block] if spot.moving else block
                for block, move in zip(self._maps[-12:], moves[-12:], strict=True)
            ]
        )
        typical = np.sort(held, axis=0)[(len(held) - 1) // 2 : len(held) // 2 + 1].mean(axis=0)
        return np.asarray(typical / paths.spread(typical), np.float32)


def measured_spot(
    rows: Float32s,
    first: int,
    spot: Spot,
    span: slice,
    waveform: Float64s,
    clutter: Indices,
    channels: Channels,
) -> Measured:
    """Its level in each view and in all, by whichever way of joining them follows the waveform.

    The plain sum has the least noise, and is freed of clutter that shows elsewhere too.
    """
    cells, shape = spot.apertures(first, len(rows), channels)
    used, places = np.unique(cells, return_inverse=True)
    patches, when = rows[:, used], np.arange(len(rows))[:, None, None]

    def without(background: Float32s | Float64s) -> Float32s:
        return np.asarray((patches - background)[when, places.reshape(cells.shape)], np.float32)

    # The background under the spot shows only in the frames where the light is off.
    rough = spot.level(rows, first, channels)
    middle = (np.percentile(rough[span], 15) + np.percentile(rough[span], 85)) / 2
    quiet = np.flatnonzero(rough <= middle)
    pool = rows[:, np.setdiff1d(clutter, used)]
    modes = (pool @ clutter_modes(pool - pool.mean(axis=0)))[:, : len(quiet) // 8]
    design = np.hstack([modes, np.ones((len(rows), 1), np.float32)])
    views = _levels(without(design @ (np.linalg.pinv(design[quiet]) @ patches[quiet])) * shape)
    trace = np.sum(views * openness(views, spot.weights), axis=1)
    enough = 1.3 if spot.crowded else 0.7
    spot, crowded = (replace(spot, crowded=each) for each in (False, True))
    if np.count_nonzero(spot.weights > 0.3) > 2:
        seen = without(np.median(patches[quiet[:: len(quiet) // 32 + 1]], axis=0))
        calm = crowded.joined(seen, shape)
        if misfit(calm[span], waveform) < enough * misfit(trace[span], waveform):
            spot, views, trace = crowded, _levels(seen * shape), calm
    # Later frames get its plain level, raised to match the cleaned one over the latest.
    recent = max(len(rows) - 24, 0)
    offset = np.median(trace[recent:] - spot.level(rows[recent:], first + recent, channels))
    return Measured(spot, views, trace, lambda rows, at: spot.level(rows, at, channels) + offset)


def _levels(weighted: Float32s) -> Float64s:
    return np.asarray(weighted.sum(axis=-1), np.float64)


def openness(views: Float64s, weights: Float64s) -> Float64s:
    """Unit-norm weights [time, view]: how each view varies, just then, with their sum."""
    fast = views - smoothed(views, 10)
    shared = fast * (fast @ (weights + 0.3))[:, None]  # Closed views may open.
    # While the light rests, the weights stay as they were on the whole.
    shared = np.maximum(smoothed(shared, 12), 0) + 0.05 * np.maximum(shared.mean(axis=0), 0)
    return np.asarray(shared / (np.linalg.norm(shared, axis=1, keepdims=True) + 1e-30))


def smoothed(series: Float64s, frames: float) -> Float64s:
    size = 1, 2 * round(2.5 * frames) + 1
    return np.asarray(cv2.GaussianBlur(series, size, frames), np.float64).reshape(series.shape)
