"""Learn the weighted sum of channels that follows the source best and cancels its clutter."""

import math
from dataclasses import dataclass, replace

import numpy as np

from halocline.optics.receiver.channels import Channels, Floats, Indices, Reals
from halocline.optics.receiver.location import Location, Signature
from halocline.optics.receiver.search import strongest

_MOST_TERMS = 24
_CLUTTER_CELLS, _SOURCE_CELLS = 200, 150
_MOST_LEAD_FRAMES = 3
_LEAD_NATS = 20.0


@dataclass(frozen=True, eq=False)
class Combiner:
    channels: Indices
    weights: Floats
    offset: float

    def trace(self, rows: Floats) -> Reals:
        """The brightness in frames [time, channel]: about 0 when dark and 1 when lit."""
        return (rows[:, self.channels] @ self.weights).astype(np.float64) + self.offset


def view_traces(rows: Floats, location: Location, channels: Channels) -> Reals:
    """The source's spot, or else its halo, as each view saw it: [time, row, col]."""
    if location.spot is None:
        views, template = channels.coarse_views(rows), channels.template(location.halo)
    else:
        views, template = channels.sharp_views(rows), channels.template(location.spot, cell=1)
    traces = np.zeros((len(rows), *channels.grid))
    for row, col in np.ndindex(channels.grid):
        ys, xs = np.nonzero(template[row, col])
        traces[:, row, col] = views[:, row, col, ys, xs] @ template[row, col, ys, xs]
    return traces


def learn_combiner(
    rows: Floats, waveform: Reals, signature: Signature, location: Location, channels: Channels
) -> Combiner:
    """Regress the waveform on matched sums and on single channels, a few significant terms only.

    A faint source gets its fitted halo and nothing else, so noise cannot confirm wrong bits.
    A clearer one also gets a weight for each view, and terms that cancel flicker, leaves and lamps.
    """
    index = np.arange(channels.count)
    significance = signature.amplitude / signature.noise
    near = np.zeros(channels.count, bool)
    if location.spot:
        around = channels.template(replace(location.spot, sigma=0.55), cell=1)
        near[channels.sharp] = around.ravel() > 0
    brightest = strongest(significance[channels.sharp], _SOURCE_CELLS)
    near[brightest[significance[brightest] > 5]] = True
    near[strongest(signature.noise[channels.sharp], _CLUTTER_CELLS)] = True
    near[channels.coarse.start :] = True
    used = index[near]

    spot = np.where(significance > 3, significance / signature.noise, 0)[channels.sharp]
    sums = []
    for group, weights in (
        (channels.sharp, spot),
        (channels.coarse, channels.template(location.halo)),
    ):
        inside = (used >= group.start) & (used < group.stop)
        cells = used[inside] - group.start
        view = cells // (weights.size // math.prod(channels.grid))
        each = np.zeros((math.prod(channels.grid), len(used)), np.float32)
        each[view, np.flatnonzero(inside)] = weights.ravel()[cells]
        sums += [each.sum(axis=0), *each]
    matched = np.array(sums)

    seen = rows[:, used]
    features = np.hstack([seen @ matched.T, seen])
    chosen, coefficients = _forward_select(features, waveform, len(matched))
    terms = np.zeros(features.shape[1], np.float32)
    terms[chosen] = coefficients
    weights = terms[: len(matched)] @ matched + terms[len(matched) :]
    fitted = seen @ weights
    gain = max(float(np.cov(fitted, waveform, ddof=0)[0, 1] / (waveform.var() + 1e-9)), 1e-6)
    kept = np.flatnonzero(weights)
    return Combiner(used[kept], weights[kept] / gain, float(waveform.mean() - fitted.mean() / gain))


def _forward_select(features: Floats, target: Reals, favoured: int) -> tuple[list[int], Reals]:
    """Add one column at a time, while the best explains more than the luckiest would by chance.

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
        gain = -(frames - len(chosen)) / 2 * np.log1p(-np.minimum(share, 0.9999)) - luck
        best = int(gain.argmax())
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


def views_ahead(traces: Reals, waveform: Reals) -> dict[tuple[int, int], tuple[int, int]]:
    """Find views [time, row, col] that dropped frames: how many, and from which of these frames."""
    reach, frames = _MOST_LEAD_FRAMES, len(traces) - 1 - 2 * _MOST_LEAD_FRAMES
    if frames < 16:
        return {}
    steps = np.diff(waveform)  # Differences leave out slow clutter.
    shifted = np.array([steps[lag : lag + frames] for lag in range(2 * reach + 1)])
    found = {}
    for row, col in np.ndindex(traces.shape[1:]):
        seen = np.diff(traces[:, row, col])[reach:-reach]
        products = shifted * seen
        gains = np.cumsum((products - products[reach])[:, ::-1], axis=1)[:, ::-1]
        lag, since = divmod(int(gains.argmax()), frames)
        scale = np.linalg.norm(seen) * np.linalg.norm(shifted[reach]) + 1e-30
        correlations = (products[reach].sum() + np.array([0, gains[lag, since]])) / scale
        steady, moved = -frames / 2 * np.log1p(-(np.clip(correlations, 0, 0.95) ** 2))
        if moved > steady + _LEAD_NATS:
            found[row, col] = lag - reach, since + reach
        elif steady > _LEAD_NATS:
            found[row, col] = 0, 0
    if not found:
        return {}
    # The waveform itself may be following the faulty view, so the majority sets the standard.
    usual, usual_since = sorted(found.values())[(len(found) - 1) // 2]
    return {
        at: (lag - usual, max(since, usual_since))
        for at, (lag, since) in found.items()
        if lag > usual
    }
