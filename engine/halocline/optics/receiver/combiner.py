"""Learn the weighted sum of channels that follows the source best and cancels its clutter."""

import math
from dataclasses import dataclass

import numpy as np

from halocline.optics.receiver.channels import Channels, Floats, Reals
from halocline.optics.receiver.location import Location, locate
from halocline.optics.receiver.signature import Signature
from halocline.optics.receiver.spot import Combiner, track_spot

_MOST_TERMS = 16
_FAINTEST_VIEW = 0.15


@dataclass(frozen=True, eq=False)
class Fit:
    """What some frames and the bits read in them say about the source."""

    signature: Signature
    location: Location
    waveform: Reals  # [time in the span]
    views: Reals  # [time in the span, row, col]: its spot, or else its halo, in each view
    trace: Reals  # [time]: its brightness, about 0 when dark and 1 when lit
    onward: Combiner  # continues `trace` through later frames

    @property
    def view_weights(self) -> Reals:
        """The signal in each view [row, col], over the best view's."""
        seen = np.tensordot(np.diff(self.waveform), np.diff(self.views, axis=0), 1)
        return np.maximum(seen, 0) / max(seen.max(), 1e-30)

    @property
    def has_parallax(self) -> bool:
        return bool(np.count_nonzero(self.view_weights >= _FAINTEST_VIEW) > 1)


def fit_source(rows: Floats, span: slice, waveform: Reals, channels: Channels) -> Fit:
    """Fit frames [time, channel], within `span` of which the light sent `waveform`.

    The waveform is regressed on spot, halo and single channels, with significant terms only.
    A faint source gets its halo and nothing else, so noise cannot confirm wrong bits. A clearer
    one also gets a weight for each view, and terms that cancel flicker, leaves and other lamps.
    """
    signature = Signature.measured(rows[span], waveform, channels)
    location = locate(signature, channels)
    halo = channels.template(location.halo)
    halos = np.einsum("trcyx,rcyx->trc", channels.coarse_views(rows), halo)
    spot = location.spot and track_spot(rows, location.spot, signature, channels)
    sums = np.column_stack(
        [
            spot.trace if spot else np.zeros(len(rows)),
            halos.sum(axis=(1, 2)),
            halos.reshape(len(rows), -1),
        ]
    ).astype(np.float32)
    singles = np.arange(channels.coarse.start, channels.count)
    features = np.hstack([sums[span], rows[span, channels.blurred]])
    terms = np.zeros(features.shape[1], np.float32)
    chosen, coefficients = _forward_select(features, waveform, sums.shape[1], 0 if spot else 1)
    terms[chosen] = coefficients
    fitted = features[:, chosen] @ terms[chosen]
    gain = max(float(np.cov(fitted, waveform, ddof=0)[0, 1] / (waveform.var() + 1e-9)), 1e-6)
    offset = float(waveform.mean() - fitted.mean() / gain)
    of_sums, weights = np.split(terms / gain, [sums.shape[1]])
    weights[: halo.size] += (
        halo * (of_sums[1] + of_sums[2:].reshape(*channels.grid, 1, 1))
    ).ravel()
    onward = Combiner(singles[weights != 0], weights[weights != 0], offset)
    trace = onward.trace(rows)
    if spot:
        trace += of_sums[0] * spot.trace
        onward = Combiner(
            np.append(onward.channels, spot.onward.channels),
            np.append(onward.weights, of_sums[0] * spot.onward.weights),
            offset + float(of_sums[0]) * spot.onward.offset,
        )
    return Fit(signature, location, waveform, (spot.views if spot else halos)[span], trace, onward)


def _forward_select(
    features: Floats, target: Reals, favoured: int, first: int
) -> tuple[list[int], Reals]:
    """Begin with one column, and add more while the best explains more than chance would.

    The first `favoured` columns are few, so they have less luck to allow for.
    """
    frames, count = features.shape
    features = features - features.mean(axis=0)
    rest = (target - target.mean()).astype(np.float32)
    energy = np.einsum("tc,tc->c", features, features)
    left, overlap = energy.copy(), rest @ features
    luck = np.where(np.arange(count) < favoured, math.log(favoured), math.log(count)) + 3
    chosen: list[int] = []
    basis = np.zeros((0, frames), np.float32)
    while len(chosen) < min(_MOST_TERMS, max(frames // 8, 1)) and rest @ rest > 1e-4 * frames:
        share = (left > 1e-4 * energy) * overlap**2 / (np.maximum(left, 1e-30) * (rest @ rest))
        # Errors that carry over from frame to frame leave fewer independent ones.
        free = (frames - len(chosen)) / max(1, 1 + 2 * rest[1:] @ rest[:-1] / (rest @ rest))
        gain = -free / 2 * np.log1p(-np.minimum(share, 0.9999)) - luck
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
