"""Measure a spot that stays put or drifts, as leaves open and close its views.

It goes by where the light varies once the clutter is out, and not by the bits, so it holds on past
the last symbol that was read.
"""

from dataclasses import replace

import numpy as np

from halocline.array_types import Float32s, Indices
from halocline.optics.decoders.matched import paths
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.signature import clutter_modes
from halocline.optics.decoders.matched.spot import SPOT_SIGMA, Measured, Spot, openness, smoothed

_REACH = 5  # cells either way
_OFFSETS = np.arange(-2 * _REACH, 2 * _REACH + 1) / 2  # It may move by one of these in a block.
_MOVE_NATS, _AWAY_NATS = 1.0, 0.15


def drifting_spot(
    rows: Float32s, first: int, spot: Spot, clutter: Indices, channels: Channels
) -> Measured:
    """Track a still spot through frames [time, channel] that begin at frame `first`."""
    cells, down, across = _patches(spot, channels)
    patches = rows[:, cells.ravel()]
    clutter = np.setdiff1d(clutter, cells)  # The spot may since have moved into some.
    pool = rows[:, clutter]
    mixing = clutter_modes(pool - pool.mean(axis=0))
    design = np.hstack([pool @ mixing, np.ones((len(rows), 1), np.float32)])
    parts, middles = paths.blocks(len(rows))
    block = np.repeat(np.arange(len(parts)), [part.stop - part.start for part in parts])

    def cleaned(quiet: slice | Indices) -> tuple[Float32s, Float32s]:
        leak = np.asarray(np.linalg.pinv(design[quiet]) @ patches[quiet], np.float32)
        return leak, np.asarray(patches - design @ leak, np.float32).reshape(-1, *cells.shape)

    # Closed views may open.
    weighted = down * (spot.weights + 0.3).astype(np.float32)[:, None, None]
    lines = (weighted @ cleaned(slice(None))[1]).swapaxes(1, 2).reshape(-1, across[:, 0].size)
    movie = (lines @ np.hstack(list(across)).T).reshape(len(rows), len(_OFFSETS), -1)
    ys, xs, noise = _path(movie, parts)
    spot = replace(
        spot, frames=first + middles, path=spot.path[0] + _OFFSETS[xs] + 1j * _OFFSETS[ys]
    )
    ys, xs = ys[block], xs[block]

    # The background under the spot shows only in the frames where the light is off.
    level = movie[np.arange(len(rows)), ys, xs].astype(np.float64)
    leak, clean = cleaned(np.flatnonzero(level - smoothed(level, 10) <= 1.5 * noise))
    views = np.einsum("vty,tvyx,vtx->tv", down[:, ys], clean, across[:, xs], dtype=np.float64)
    shares = openness(views, spot.weights)

    latest = np.einsum("v,vy,vx->vyx", shares[-1], down[:, ys[-1]], across[:, xs[-1]]).ravel()
    cancelling = -leak @ latest
    used, weights = np.append(cells, clutter), np.append(latest, mixing @ cancelling[:-1])
    trace = np.sum(views * shares, axis=1)
    return Measured(spot, views, trace, lambda rows, _: rows[:, used] @ weights + cancelling[-1])


def _patches(spot: Spot, channels: Channels) -> tuple[Indices, Float32s, Float32s]:
    """The sharp channels [view, y, x] about a spot, and its profiles [view, offset, cell] there."""
    places, sides = (spot.path[0] + spot.shifts)[:, None], []
    for centres, length in zip((places.imag, places.real), channels.size, strict=True):
        at = np.rint(centres).astype(int) + np.arange(-_REACH - 2, _REACH + 3)
        distance = (at - centres)[:, None] - _OFFSETS[:, None]
        profile = np.exp(-0.5 * (distance / SPOT_SIGMA) ** 2) * (abs(distance) < 3)
        profile *= ((at >= 0) & (at < length))[:, None] / np.linalg.norm(profile, axis=2)[..., None]
        sides.append((np.clip(at, 0, length - 1), profile.astype(np.float32)))
    (ys, down), (xs, across), (height, width) = *sides, channels.size
    lines = (np.arange(len(places))[:, None] * height + ys) * width
    return lines[:, :, None] + xs[:, None], down, across


def _path(movie: Float32s, parts: list[slice]) -> tuple[Indices, Indices, float]:
    """The liveliest slow path through a movie: its y and x in each block, and the movie's noise."""
    variances = np.array([movie[part].var(axis=0) for part in parts])
    noise = float(np.median(variances) + 1e-4 * variances.max() + 1e-30)
    away = np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS))
    scores = paths.BLOCK_FRAMES / 2 * np.log1p(variances / noise) - _AWAY_NATS * away
    path, _ = paths.best_path(scores.astype(np.float32), 1, _MOVE_NATS)
    return path.imag.astype(np.intp), path.real.astype(np.intp), noise**0.5
