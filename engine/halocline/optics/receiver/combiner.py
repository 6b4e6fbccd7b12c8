"""Learn the weighted sum of channels that follows the source best and cancels its clutter."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import Blob, Channels
from halocline.optics.decoders.matched.location import Location, locate
from halocline.optics.decoders.matched.signature import Signature
from halocline.optics.receiver.spot import Combiner, track_spot

_MOST_TERMS = 16
_FAINTEST_VIEW = 0.15
_DETAIL, _HALO = 0, 1  # the first two terms: the spot or else the shadows, and the whole halo
_SHADOW_CELLS = 5.0  # Wider changes of brightness are the water's, and not things in the way.
_SHADOW_LUCK_NATS = 1.5


@dataclass(frozen=True, eq=False)
class Fit:
    """What some frames and the bits read in them say about the source."""

    signature: Signature
    location: Location
    waveform: Float64s  # [time in the span]
    views: Float64s  # [time in the span, row, col]: its spot, or else its halo, in each view
    trace: Float64s  # [time]: its brightness, about 0 when dark and 1 when lit
    onward: Combiner  # continues `trace` through later frames

    @property
    def view_weights(self) -> Float64s:
        """The signal in each view [row, col], over the best view's."""
        seen = np.tensordot(np.diff(self.waveform), np.diff(self.views, axis=0), 1)
        return np.maximum(seen, 0) / max(seen.max(), 1e-30)

    @property
    def has_parallax(self) -> bool:
        return bool(np.count_nonzero(self.view_weights >= _FAINTEST_VIEW) > 1)


def fit_source(
    rows: Float32s, span: slice, waveform: Float64s, channels: Channels, scenery: Float32s
) -> Fit:
    """Fit frames [time, channel], within `span` of which the light sent `waveform`.

    The waveform is regressed on spot, halo and single channels, with significant terms only.
    A faint source gets its halo and the shadows on it, so noise cannot confirm wrong bits. A
    clearer one also gets a weight for each view, and terms that cancel flicker, leaves and other
    lamps. `scenery` is what the binned views usually show.
    """
    signature = Signature.measured(rows[span], waveform, channels)
    location = locate(signature, channels)
    halo = channels.template(location.halo)
    halos = np.einsum("trcyx,rcyx->trc", channels.coarse_views(rows), halo)
    if location.spot:
        spot = track_spot(rows, location.spot, signature, channels)
        views, detail, detail_onward = spot.views, spot.trace, spot.onward
    else:
        shadows = _shadows(location.halo, scenery, channels)
        views, detail = halos, (rows[:, : len(shadows)] @ shadows).astype(np.float64)
        detail_onward = Combiner(np.flatnonzero(shadows), shadows[shadows != 0], 0.0)
    sums = np.column_stack([detail, halos.sum(axis=(1, 2)), halos.reshape(len(rows), -1)])
    features = np.hstack([sums[span], rows[span, channels.blurred]], dtype=np.float32)
    # The more candidates there are of a kind, the better the luckiest of them fits by chance.
    luck_nats = np.full(features.shape[1], math.log(features.shape[1]) + 3)
    luck_nats[: sums.shape[1]] = math.log(sums.shape[1]) + 3
    luck_nats[_DETAIL] = _SHADOW_LUCK_NATS
    first = _DETAIL if location.spot else _HALO
    chosen, coefficients = _forward_select(features, waveform, luck_nats, first)

    terms = np.zeros(features.shape[1], np.float32)
    terms[chosen] = coefficients
    fitted = features[:, chosen] @ terms[chosen]
    gain = max(float(np.cov(fitted, waveform, ddof=0)[0, 1] / (waveform.var() + 1e-9)), 1e-6)
    offset = float(waveform.mean() - fitted.mean() / gain)
    of_sums, weights = np.split(terms / gain, [sums.shape[1]])
    of_views = of_sums[_HALO] + of_sums[_HALO + 1 :].reshape(*channels.grid, 1, 1)
    weights[: halo.size] += (halo * of_views).ravel()
    blurred = Combiner(
        channels.blurred.start + np.flatnonzero(weights), weights[weights != 0], offset
    )
    of_detail = float(of_sums[_DETAIL])
    trace = blurred.trace(rows) + of_detail * detail
    onward = blurred.plus(detail_onward, of_detail)
    return Fit(signature, location, waveform, views[span], trace, onward)


def _shadows(halo: Blob, scenery: Float32s, channels: Channels) -> Float32s:
    """Weights that see how a halo varies with the scenery's detail.

    Whatever stands before the lamp shows in the picture, and hides part of the halo there.
    """
    contrast = np.empty_like(scenery)
    for at in np.ndindex(channels.grid):
        contrast[at] = scenery[at] - cv2.GaussianBlur(scenery[at], (0, 0), _SHADOW_CELLS)
    weights = channels.weights_like(contrast * channels.template(halo, cell=1))
    return weights / max(float(np.linalg.norm(weights)), 1e-30)


def _forward_select(
    features: Float32s, target: Float64s, luck_nats: Float64s, first: int
) -> tuple[list[int], Float64s]:
    """Begin with one column, and add more while the best explains more than its luck would."""
    frames = len(features)
    features = features - features.mean(axis=0)
    rest = (target - target.mean()).astype(np.float32)
    energy = np.einsum("tc,tc->c", features, features)
    left, overlap = energy.copy(), rest @ features
    chosen: list[int] = []
    basis = np.zeros((0, frames), np.float32)
    while len(chosen) < min(_MOST_TERMS, max(frames // 8, 1)) and rest @ rest > 1e-4 * frames:
        share = (left > 1e-4 * energy) * overlap**2 / (np.maximum(left, 1e-30) * (rest @ rest))
        # Errors that carry over from frame to frame leave fewer independent ones.
        free = (frames - len(chosen)) / max(1, 1 + 2 * rest[1:] @ rest[:-1] / (rest @ rest))
        gain = -free / 2 * np.log1p(-np.minimum(share, 0.9999)) - luck_nats
        best = int(gain.argmax()) if chosen or not share[first] else first
        if share[best] == 0 or (gain[best] < 0 and chosen):
            break
        direction = features[:, best] - (basis @ features[:, best]) @ basis
        direction /= np.linalg.norm(direction)
        projections, explained = direction @ features, direction @ rest
        left, overlap = left - projections**2, overlap - explained * projections
        rest, basis = rest - explained * direction, np.vstack([basis, direction])
        chosen.append(best)
    scale = np.sqrt(energy[chosen])
    return chosen, np.linalg.lstsq(features[:, chosen] / scale, target - target.mean())[0] / scale
