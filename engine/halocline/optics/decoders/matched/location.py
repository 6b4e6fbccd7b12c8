"""Where a source is: the spot and the halo that best match its signature in all the views."""

from dataclasses import astuple, dataclass, replace

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import COARSE, Blob, Channels
from halocline.optics.decoders.matched.signature import SPOT_STRENGTH, Signature

SPOT_SIGMA = 0.7  # cells
_SEEN_STRENGTH = 3.0


@dataclass(frozen=True)
class Location:
    halo: Blob
    spot: Blob | None  # if unscattered light arrives

    @property
    def sharpest(self) -> Blob:
        return self.spot or self.halo


def locate(signature: Signature, channels: Channels) -> Location:
    strength = signature.strength
    mosaic = channels.mosaic(strength)
    halo = _climb(mosaic, channels, channels.brightest_blob(strength), (0, 1, 2, 3))
    spot = _spot(channels.sharp_views(strength), channels, halo.disparity)
    if spot:
        halo = _climb(mosaic, channels, replace(spot, sigma=halo.sigma), (3,))
    return Location(halo, spot)


def energy_map(signature: Signature, location: Location, channels: Channels) -> Float32s:
    """The strength of the code in each cell [y, x], focused and blurred like the source."""
    blob = location.sharpest
    ys, xs = (np.arange(n, dtype=np.float64) for n in channels.size)
    cell, views = (1, channels.sharp_views) if location.spot else (COARSE, channels.coarse_views)
    down, across = channels.profiles(xs, ys, blob.disparity, blob.sigma, cell)
    mosaic = views(signature.strength).swapaxes(1, 2).reshape(down[0].size, -1)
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


def _spot(views: Float32s, channels: Channels, likely_disparity: float) -> Blob | None:
    """Find the point whose images line up with the most peaks in the sharp views."""
    flat = views.reshape(-1, *channels.size)
    peaks = flat.max(axis=(1, 2))
    if peaks.max() < SPOT_STRENGTH:
        return None
    rows, cols = np.meshgrid(channels.row_offsets, channels.col_offsets, indexing="ij")
    offsets = np.stack([cols.ravel(), rows.ravel()], axis=1)  # [view, x and y]
    low, high = channels.disparities
    disparities = np.append(np.arange(low, high, 0.25), high)
    anchor = int(peaks.argmax())
    peak = np.array(divmod(int(flat[anchor].argmax()), channels.size[1]))[::-1]
    places = peak + disparities[:, None] * (offsets[anchor] - offsets)[:, None]  # [view, disparity]
    seen = np.array(
        [
            cv2.remap(view, place[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
            for view, place in zip(flat, places, strict=True)
        ]
    )
    agreement = np.sqrt(np.maximum(seen - _SEEN_STRENGTH, 0)).sum(axis=0)
    best = int(np.argmax(agreement - 0.05 * abs(disparities - likely_disparity)))

    # Least squares over the centroids of the spot's images gives a small fraction of a cell.
    design, targets = [[0.0, 0.0, 1e-3]], [1e-3 * disparities[best]]
    for view in np.flatnonzero(seen[:, best] > _SEEN_STRENGTH):
        centre, weight = _centroid(flat[view], places[view, best])
        weight /= peaks.max()
        design += [[weight, 0, -weight * offsets[view, 0]], [0, weight, -weight * offsets[view, 1]]]
        targets += list(weight * centre)
    disparity = float(np.clip(np.linalg.lstsq(design, targets)[0][2], low, high))
    matrix = np.array(design)
    x, y = np.linalg.lstsq(matrix[:, :2], targets - disparity * matrix[:, 2])[0]
    return Blob(float(x), float(y), disparity, SPOT_SIGMA)


def _centroid(view: Float32s, near: Float64s) -> tuple[Float64s, float]:
    x, y = np.rint(near).astype(int)
    ys, xs = np.mgrid[
        max(y - 2, 0) : min(y + 3, view.shape[0]), max(x - 2, 0) : min(x + 3, view.shape[1])
    ]
    patch = view[ys, xs]
    weights = np.maximum(patch - patch.max() / 5, 0)
    return np.array([np.sum(weights * xs), np.sum(weights * ys)]) / weights.sum(), patch.max()
