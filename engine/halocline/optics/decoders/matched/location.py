"""Where a source is: the spot and the halo that best match its signature in all the views."""

import math
from dataclasses import astuple, replace

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import COARSE, Blob, Channels
from halocline.optics.decoders.matched.paths import centroid
from halocline.optics.decoders.matched.signature import SPOT_STRENGTH
from halocline.optics.decoders.matched.spot import SPOT_SIGMA, Spot

_SEEN_STRENGTH = 3.0
_LEAST_ERROR = 0.05  # cells, of a spot's centroid in one view


def find_halo(strength: Float32s, channels: Channels) -> tuple[Blob, float]:
    """The blob that matches a signature best, and the standard error of its disparity."""
    mosaic = channels.mosaic(strength)
    halo = _climb(mosaic, channels, channels.brightest_blob(strength), (0, 1, 2, 3))
    response = float(np.sum(channels.template(halo) * channels.coarse_views(strength)))
    lever = math.sqrt(np.mean(abs(channels.steps - channels.steps.mean()) ** 2))
    return halo, math.sqrt(2) * halo.sigma / max(response * lever, 1e-9)


def halo_round(spot: Spot, halo: Blob, strength: Float32s, channels: Channels) -> Blob:
    """The halo moved on to a spot, with its width fitted again."""
    place, disparity = (
        spot.path.mean(),
        halo.disparity if spot.disparity is None else spot.disparity,
    )
    centred = Blob(place.real, place.imag, disparity, halo.sigma)
    return _climb(channels.mosaic(strength), channels, centred, (3,))


def energy_map(strength: Float32s, halo: Blob, spot: Spot | None, channels: Channels) -> Float32s:
    """The strength of the signal in each cell [y, x], focused and blurred like the source."""
    ys, xs = (np.arange(n, dtype=np.float64) for n in channels.size)
    cell, views = (1, channels.sharp_views) if spot else (COARSE, channels.coarse_views)
    sigma = SPOT_SIGMA if spot else halo.sigma
    down, across = channels.profiles(xs, ys, halo.disparity, sigma, cell)
    mosaic = views(strength).swapaxes(1, 2).reshape(down[0].size, -1)
    return down.reshape(len(ys), -1) @ mosaic @ across.reshape(len(xs), -1).T


def _climb(mosaic: Float32s, channels: Channels, blob: Blob, free: tuple[int, ...]) -> Blob:
    """Adjust the `free` fields of a blob until it matches the coarse views best."""

    def response(values: Float64s) -> float:
        down, across = channels.profiles(values[:1], values[1:2], values[2], values[3])
        return float(down.ravel() @ mosaic @ across.ravel())

    (height, width), (nearest, farthest) = channels.size, channels.disparities
    low = 0, 0, nearest, COARSE / 2
    high = width - 1, height - 1, farthest, max(height, width, COARSE) / 2
    values = np.clip(astuple(blob), low, high)
    best = response(values)
    for step in blob.sigma * np.repeat([0.4, 0.2, 0.1, 0.04], 2):
        for move in np.eye(4)[list(free)]:
            for sign in 1, -1:
                trial = np.clip(values + sign * step * move, low, high)
                if (reached := response(trial)) > best:
                    best, values = reached, trial
                    break
    return Blob(*values.tolist())


def find_spot(
    views: Float32s, channels: Channels, likely_disparity: float, known: Spot | None
) -> Spot | None:
    """The point whose images line up with the most peaks in strengths [view, y, x].

    It keeps the path of a `known` spot, and is looked for where that ends.
    """
    steps, (low, high) = channels.steps, channels.disparities
    tops = [complex(*divmod(int(view.argmax()), views.shape[2])[::-1]) for view in views]
    near = tops if known is None else known.path[-1] + known.shifts
    places, peaks = np.transpose(list(map(centroid, views, near)))
    peaks = peaks.real * (1 if known is None else known.weights > 0)
    if peaks.max() < SPOT_STRENGTH:
        return None
    anchor = int(peaks.argmax())
    # Bubbles glint with the lamp, so among them it is only looked for where it was.
    crowded = known is not None and known.crowded and known.disparity is not None
    if crowded:
        low, high = likely_disparity - 1, likely_disparity + 1
    disparities = np.append(np.arange(low, high, 0.25), high)
    lines = places[anchor] + disparities * (steps[anchor] - steps)[:, None]  # [view, disparity]
    along = np.array(
        [
            cv2.remap(view, line.real[None], line.imag[None], cv2.INTER_LINEAR)[0]
            for view, line in zip(views, lines.astype(np.complex64), strict=True)
        ]
    )
    agreement = np.sqrt(np.maximum(along - _SEEN_STRENGTH, 0)).sum(axis=0)
    best = int(np.argmax(agreement - 0.05 * abs(disparities - likely_disparity)))
    places, heights = np.transpose(list(map(centroid, views, lines[:, best])))
    heights, highest = heights.real * (along[:, best] > _SEEN_STRENGTH), views.max(axis=(1, 2))
    # A camera that could not be aligned sees the lamp plainly, but somewhere else.
    for view in np.flatnonzero(
        (not crowded) * highest > np.maximum(3 * heights, 0.3 * peaks.max() + 6)
    ):
        places[view], heights[view] = centroid(views[view], tops[view])
    heights[anchor] = max(heights[anchor], peaks[anchor])

    # Least squares over the centroids of the spot's images gives a small fraction of a cell.
    seen, weights = heights > 0, heights**2 / np.sum(heights**2)
    lever, disparity, error = steps - weights @ steps, float(disparities[best]), 0.0
    reach = float(weights @ abs(lever) ** 2)
    if parallax := np.count_nonzero(heights > 0.15 * heights.max()) > 1:
        disparity = -float((weights @ (places * lever.conj())).real) / reach
    place = weights @ (places + disparity * steps)
    if parallax:
        count = 1 / np.sum(weights**2)
        scatter = weights @ abs(places - place + disparity * steps) ** 2 / max(2 - 3 / count, 0.5)
        noise = _LEAST_ERROR**2 + 1 / float(weights @ heights**2)
        error = math.sqrt(max(scatter, noise) / count / reach)
    elif crowded:
        return known
    known = known or Spot.still(place, steps, heights)
    return replace(
        known,
        path=known.path + place - known.path[-1],
        shifts=np.where(heights > SPOT_STRENGTH, places - place, -disparity * steps),
        weights=np.maximum(
            seen * heights / heights.max(), crowded * np.minimum(known.weights, 0.7)
        ),
        disparity=disparity if parallax else None,
        disparity_error=error,
    )
