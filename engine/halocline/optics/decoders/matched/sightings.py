"""Spots that no single channel shows: one that moves, and a faint one among snow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s, Mask
from halocline.optics.cameras.refocusing import refocus
from halocline.optics.decoders.matched import paths
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.spot import Spot

_TAKEN_CELLS = 5  # So near a light that is being read, no other is looked for.
_CROWDED_SHARE = 0.004  # of the cells, changing by far more than noise from frame to frame
_SAMPLED_FRAMES = 40
_PICKS = 12


def blinking_paths(
    rows: Float32s, first: int, channels: Channels, taken: Sequence[Spot] = ()
) -> list[tuple[float, Spot]]:
    """For each view alone, the slow path along which the light switches most, and its score.

    Snow and bubbles outshine a lamp, but they leave streaks and do not keep to so slow a path.
    """
    parts, middles = paths.blocks(len(rows) - 1)
    energies = []
    for part in parts:
        steps = np.diff(rows[part.start : part.stop + 1, channels.sharp], axis=0)
        energies.append(np.einsum("tc,tc->c", steps, steps).reshape(-1, *channels.size))
    ys, xs = np.indices(channels.size)
    found = []
    for view, maps in enumerate(np.swapaxes(energies, 0, 1)):
        maps = maps / paths.spread(maps)
        for spot in taken:
            places = spot.at(first + middles) + spot.shifts[view]
            maps[abs(xs + 1j * ys - places[:, None, None]) < _TAKEN_CELLS] = 0
        surroundings = np.array([cv2.blur(block, (9, 9)) for block in maps])
        path, total = paths.best_path(np.log1p(maps / (surroundings + 1)))
        places, heights = np.transpose(list(map(paths.centroid, maps, path)))
        clear = heights.real >= 0.2 * np.percentile(heights.real, 60)
        alone = 1.0 * (np.arange(len(channels.steps)) == view)
        spot = Spot.still(0, np.zeros(len(alone), complex), alone)
        found.append((total, replace(spot, frames=first + middles[clear], path=places[clear])))
    return found


def agreed_spots(rows: Float32s, channels: Channels) -> Iterator[Spot]:
    """In a crowded scene, the points that keep blinking at some depth in the views that are calm.

    A fleck at another depth is in only a few of the views, and one at that depth soon moves on.
    """
    change = rows[-1, channels.sharp] - rows[-3, channels.sharp]
    live = np.count_nonzero(change.reshape(len(channels.steps), -1), axis=1) > 0
    if live.sum() < 4 or np.mean(abs(change) > 6 * paths.spread(change)) < _CROWDED_SHARE:
        return
    picked = np.unique(np.linspace(0, len(rows) - 1, _SAMPLED_FRAMES).astype(int))
    views = channels.sharp_views(rows[picked])
    views = views - np.sort(views, axis=0)[len(views) // 2]
    unrest = cv2.blur(np.square(views).reshape(-1, channels.size[1]), (5, 5)).reshape(views.shape)
    trust = np.maximum(1.48 * unrest / paths.spread(unrest), 1) ** -2
    # Frames stand side by side as colours do, so that each depth takes one call.
    trusted, trust = (np.moveaxis(each, 0, -1).copy() for each in (views * trust, trust))
    cameras, (low, high) = live.reshape(channels.grid), channels.disparities
    disparities, layers = np.arange(low, high + 0.5), []
    for disparity in disparities:
        sums, shares = (refocus(each, disparity, cameras=cameras) for each in (trusted, trust))
        levels = np.sort(cv2.GaussianBlur(sums / (shares + 0.05), (3, 3), 0.6), axis=2)
        swing = levels[..., -1 - len(picked) // 4] - levels[..., len(picked) // 4]
        layers.append(swing * np.sqrt(_covering(channels, live, disparity)))
    lively = np.max(layers, axis=0).astype(np.float32)
    peaks = np.argwhere(lively == cv2.dilate(lively, np.ones((5, 5), np.uint8)))
    for y, x in peaks[np.argsort(-lively[*peaks.T])[:_PICKS]]:
        best = int(np.argmax([layer[y, x] for layer in layers]))
        place, _ = paths.centroid(layers[best] - np.median(layers[best]), complex(x, y))
        place += disparities[best] * channels.steps.mean()
        spot = Spot.still(place, -disparities[best] * channels.steps, live.astype(np.float64))
        yield replace(spot, crowded=True, disparity=disparities[best], disparity_error=0.5)


def _covering(channels: Channels, live: Mask, disparity: float) -> Float64s:
    """How many of the live views cover each cell [y, x] at a disparity."""
    shifts = -disparity * (channels.steps - channels.steps.mean())[live, None]
    down, across = (
        1.0 * (abs(np.arange(size) + shift - (size - 1) / 2) <= (size - 1) / 2)
        for size, shift in zip(channels.size, (shifts.imag, shifts.real), strict=True)
    )
    return down.T @ across
