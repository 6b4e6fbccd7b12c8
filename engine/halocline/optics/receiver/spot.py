"""Follow a sharp spot as it drifts and as leaves open and close its views.

It goes by where the light varies, not by the bits, so it holds on past the last symbol read.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s, Indices
from halocline.optics.decoders.matched.channels import Blob, Channels
from halocline.optics.decoders.matched.location import SPOT_SIGMA
from halocline.optics.decoders.matched.signature import Signature, clutter_modes

_REACH = 5  # cells either way
_OFFSETS = np.arange(-2 * _REACH, 2 * _REACH + 1) / 2
_BLOCK_FRAMES = 12  # The spot may move by half a cell in each.
_MOVE_NATS = 1.0


@dataclass(frozen=True, eq=False)
class Combiner:
    """A weighted sum of channels. A channel may be listed more than once."""

    channels: Indices
    weights: Float32s
    offset: float

    def trace(self, rows: Float32s) -> Float64s:
        return (rows[:, self.channels] @ self.weights).astype(np.float64) + self.offset

    def plus(self, other: "Combiner", weight: float) -> "Combiner":
        return Combiner(
            np.append(self.channels, other.channels),
            np.append(self.weights, weight * other.weights),
            self.offset + weight * other.offset,
        )


@dataclass(frozen=True, eq=False)
class SpotTrack:
    views: Float64s  # [time, row, col]: the spot in each view, freed of clutter
    trace: Float64s  # [time]: their sum, each view weighted by how open it is just then
    onward: Combiner  # continues `trace` with the latest position and weights


def track_spot(rows: Float32s, spot: Blob, signature: Signature, channels: Channels) -> SpotTrack:
    """Track through frames [time, channel], near where the signature places the spot."""
    cells, down, across = _patches(spot, channels)
    patches = rows[:, cells.ravel()]
    clutter = np.setdiff1d(signature.clutter, cells)  # The spot may since have moved into some.
    pool = rows[:, clutter]
    mixing = clutter_modes(pool - pool.mean(axis=0))
    design = np.hstack([pool @ mixing, np.ones((len(rows), 1), np.float32)])
    block = np.arange(len(rows)) * -(-len(rows) // _BLOCK_FRAMES) // len(rows)

    def cleaned(quiet: slice | Indices) -> tuple[Float32s, Float32s]:
        leak = np.asarray(np.linalg.pinv(design[quiet]) @ patches[quiet], np.float32)
        return leak, np.asarray(patches - design @ leak, np.float32).reshape(-1, *cells.shape)

    def blobs(views: Float32s) -> Float32s:
        return down[:, None] @ views @ across.swapaxes(1, 2)[None]

    seen = blobs(signature.strength[cells])[..., 2 * _REACH, 2 * _REACH]
    weights = np.maximum(seen, 0) / (abs(seen).max() + 1e-30) + 0.3  # Closed views may open.
    clean = cleaned(slice(None))[1]
    mosaic = (
        (clean * weights[..., None, None]).swapaxes(2, 3).reshape(len(rows), -1, across[:, 0].size)
    )
    movie = np.hstack(list(down)) @ (mosaic @ np.hstack(list(across)).T)
    ys, xs, noise = _path(movie, block)
    ys, xs = ys[block], xs[block]

    # The background under the spot shows only in the frames where the light is off.
    lit = _fast(movie[np.arange(len(rows)), ys, xs].astype(np.float64)) > 1.5 * noise
    leak, clean = cleaned(np.flatnonzero(~lit))
    views = np.einsum("rty,trcyx,ctx->trc", down[:, ys], clean, across[:, xs], optimize=True)
    openness = _openness(views.astype(np.float64), weights)

    latest = np.einsum("rc,ry,cx->rcyx", openness[-1], down[:, ys[-1]], across[:, xs[-1]]).ravel()
    cancelling = -leak @ latest
    onward = Combiner(
        np.concatenate([cells.ravel(), clutter]),
        np.concatenate([latest, mixing @ cancelling[:-1]], dtype=np.float32),
        float(cancelling[-1]),
    )
    return SpotTrack(views, np.sum(views * openness, axis=(1, 2)), onward)


def _patches(spot: Blob, channels: Channels) -> tuple[Indices, Float32s, Float32s]:
    """The sharp channels [row, col, y, x] about a spot, and its profile at each offset in them."""
    sides = []
    for centre, steps, length in zip(
        (spot.y, spot.x), (channels.row_offsets, channels.col_offsets), channels.size, strict=True
    ):
        centres = centre - spot.disparity * steps[:, None]
        at = np.rint(centres).astype(int) + np.arange(-_REACH - 2, _REACH + 3)
        distance = (at - centres)[:, None] - _OFFSETS[:, None]  # [view, offset, cell]
        profile = np.exp(-0.5 * (distance / SPOT_SIGMA) ** 2) * (abs(distance) < 3)
        profile *= ((at >= 0) & (at < length))[:, None] / np.linalg.norm(profile, axis=2)[..., None]
        sides.append((np.clip(at, 0, length - 1), profile.astype(np.float32)))
    (ys, down), (xs, across) = sides
    rows, cols = np.indices(channels.grid)[..., None, None]
    at = rows, cols, ys[:, None, :, None], xs[None, :, None, :]
    return np.ravel_multi_index(at, channels.grid + channels.size), down, across


def _path(movie: Float32s, block: Indices) -> tuple[Indices, Indices, float]:
    """The liveliest slow path through a movie: its y and x in each block, and the movie's noise."""
    starts, counts = np.unique(block, return_index=True, return_counts=True)[1:]
    counts = counts[:, None, None]
    means = np.add.reduceat(movie, starts) / counts
    variances = np.add.reduceat((movie - means[block]) ** 2, starts) / counts
    noise = float(np.median(variances) + 1e-4 * variances.max() + 1e-30)
    away = np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS))
    totals = counts / 2 * np.log1p(variances / noise) - 0.15 * away
    for now in range(1, len(totals)):
        moved = cv2.dilate(totals[now - 1], np.ones((3, 3), np.uint8)) - _MOVE_NATS
        totals[now] += np.maximum(totals[now - 1], moved)
    path = [divmod(int(totals[-1].argmax()), len(_OFFSETS))]
    for before in totals[-2::-1]:
        y, x = path[-1]
        before[y, x] += _MOVE_NATS
        top, left = max(y - 1, 0), max(x - 1, 0)
        near = before[top : y + 2, left : x + 2]
        down, right = divmod(int(near.argmax()), near.shape[1])
        path.append((top + down, left + right))
    ys, xs = np.array(path[::-1]).T
    return ys, xs, noise**0.5


def _openness(views: Float64s, weights: Float32s) -> Float64s:
    """Unit-norm weights [time, row, col]: how each view varies, just then, with their sum."""
    fast = _fast(views.reshape(len(views), -1))
    shared = np.maximum(_smoothed(fast * (fast @ weights.ravel())[:, None], 12), 0)
    return (shared / (np.linalg.norm(shared, axis=1, keepdims=True) + 1e-30)).reshape(views.shape)


def _smoothed(series: Float64s, frames: float) -> Float64s:
    size = 1, 2 * round(2.5 * frames) + 1
    blurred = cv2.GaussianBlur(series.reshape(len(series), -1), size, frames)
    return np.asarray(blurred, np.float64).reshape(series.shape)


def _fast(series: Float64s) -> Float64s:
    return series - _smoothed(series, 10)
