"""Learn the weighted sum of channels that follows the source best and cancels its clutter."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from halocline.array_types import Complex128s, Float32s, Float64s, Indices
from halocline.optics.decoders.matched.channels import Blob, Channels
from halocline.optics.decoders.matched.drift import drifting_spot
from halocline.optics.decoders.matched.location import find_halo, find_spot, halo_round
from halocline.optics.decoders.matched.signature import Signature
from halocline.optics.decoders.matched.spot import (
    SPOT_SIGMA,
    BlockAmplitudes,
    Measured,
    Onward,
    Spot,
    measured_spot,
    misfit,
)

_MOST_TERMS = 16
_FAINTEST_VIEW = 0.15
_DETAIL, _HALO = 0, 1  # the first two terms: the spot or else the shadows, and the whole halo
_SHADOW_CELLS = 5.0  # Wider changes of brightness are the water's, and not things in the way.
_SHADOW_LUCK_NATS = 1.5
_GOOD_MISFIT = 0.2
_SIMPLER = 0.8  # A spot is taken to roam only if that leaves this share of the misfit, or less.


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """What some frames and the bits read in them say about the source."""

    signature: Signature
    strength: Float32s  # [channel]: the signature's, but with a moving spot held still
    halo: Blob
    halo_error: float  # of its disparity
    spot: Spot | None  # if unscattered light arrives
    waveform: Float64s  # [time in the span]
    views: Float64s  # [time in the span, view]: its spot, or else its halo, in each view
    trace: Float64s  # [time]: its brightness, about 0 when dark and 1 when lit
    onward: Onward  # continues `trace` through later frames

    @property
    def view_weights(self) -> Float64s:
        """The signal in each view, over the best view's."""
        sent = self.waveform - ndimage.uniform_filter1d(self.waveform, 15)  # not slow clutter
        signal, lit = sent @ (self.views - self.views.mean(axis=0)), self.waveform > 0.5
        if self.spot and self.spot.crowded and 0 < lit.mean() < 1:
            signal = np.median(self.views[lit], axis=0) - np.median(self.views[~lit], axis=0)
        return np.maximum(signal, 0) / max(signal.max(), 1e-30)

    @property
    def blur(self) -> float:
        return SPOT_SIGMA if self.spot else self.halo.sigma

    @property
    def disparity(self) -> tuple[float, float] | None:
        """With its standard error, if two views see the source."""
        if self.spot and self.spot.disparity is not None:
            return self.spot.disparity, self.spot.disparity_error
        parallax = np.count_nonzero(self.view_weights >= _FAINTEST_VIEW) > 1
        return (self.halo.disparity, self.halo_error) if parallax else None

    def places(self, frames: Indices) -> Complex128s:
        still = np.full(len(frames), complex(self.halo.x, self.halo.y))
        return self.spot.at(frames) if self.spot else still


def fit_source(
    rows: Float32s,
    first: int,
    span: slice,
    waveform: Float64s,
    channels: Channels,
    scenery: Float32s,
    spot: Spot | None,
) -> Fit:
    """Fit frames [time, channel] from frame `first` on. Within `span` the light sent `waveform`.

    The waveform is regressed on spot, halo and single channels, with significant terms only.
    A faint source gets its halo and the shadows on it, so noise cannot confirm wrong bits. A
    clearer one also gets a weight for each view, and terms that cancel flicker, leaves and other
    lamps. `scenery` is what the binned views usually show, and `spot` is what is known of it.
    """
    signature = Signature.measured(rows[span], waveform, channels)
    blob, halo_error = find_halo(signature.strength, channels)
    likely = blob.disparity if spot is None or spot.disparity is None else spot.disparity
    found, strength = _spot(rows, first, span, waveform, channels, signature, likely, spot)
    spot = found.spot if found else None
    if spot:
        blob = halo_round(spot, blob, strength, channels)
    halo = channels.template(blob)
    halos = np.einsum("trcyx,rcyx->trc", channels.coarse_views(rows), halo).reshape(len(rows), -1)
    if found:
        views, detail, detail_onward = found.views, found.trace, found.onward
    else:
        shadows = _shadows(blob, scenery, channels)

        def detail_onward(rows: Float32s, first: int) -> Float64s:
            return (rows[:, : len(shadows)] @ shadows).astype(np.float64)

        views, detail = halos, detail_onward(rows, first)
    sums = np.column_stack([detail, halos.sum(axis=1), halos])
    features = np.hstack([sums[span], rows[span, channels.blurred]], dtype=np.float32)
    # The more candidates there are of a kind, the better the luckiest of them fits by chance.
    luck_nats = np.full(features.shape[1], math.log(features.shape[1]) + 3)
    luck_nats[: sums.shape[1]] = math.log(sums.shape[1]) + 3
    if spot and spot.roams:  # What helps now would be elsewhere a moment later.
        luck_nats[:] = math.inf
    luck_nats[_DETAIL] = _SHADOW_LUCK_NATS
    chosen, coefficients = _forward_select(
        features, waveform, luck_nats, _DETAIL if spot else _HALO
    )

    terms = np.zeros(features.shape[1], np.float32)
    terms[chosen] = coefficients
    fitted = features[:, chosen] @ terms[chosen]
    gain = max(float(np.cov(fitted, waveform, ddof=0)[0, 1] / (waveform.var() + 1e-9)), 1e-6)
    offset = float(waveform.mean() - fitted.mean() / gain)
    of_sums, weights = np.split(terms / gain, [sums.shape[1]])
    of_views = of_sums[_HALO] + of_sums[_HALO + 1 :].reshape(*channels.grid, 1, 1)
    weights[: halo.size] += (halo * of_views).ravel()
    of_detail = float(of_sums[_DETAIL])

    def onward(rows: Float32s, first: int) -> Float64s:
        return rows[:, channels.blurred] @ weights + offset + of_detail * detail_onward(rows, first)

    return Fit(
        signature=signature,
        strength=strength,
        halo=blob,
        halo_error=halo_error,
        spot=spot,
        waveform=waveform,
        views=views[span],
        trace=rows[:, channels.blurred] @ weights + offset + of_detail * detail,
        onward=onward,
    )


def _spot(
    rows: Float32s,
    first: int,
    span: slice,
    waveform: Float64s,
    channels: Channels,
    signature: Signature,
    likely_disparity: float,
    known: Spot | None,
) -> tuple[Measured | None, Float32s]:
    """The spot, if there is one, and the strengths [channel] in which it shows.

    It either drifts behind leaves, or roams: it moves fast, or among snow. What it did before is
    tried first, and the other only if that follows the waveform badly.
    """
    strength, clutter = signature.strength.copy(), signature.clutter
    sharp = strength[channels.sharp].reshape(-1, *channels.size)
    still = find_spot(sharp, channels, likely_disparity, None)

    def drifting() -> Measured | None:
        return drifting_spot(rows, first, still, clutter, channels) if still else None

    def roaming() -> Measured | None:
        if (spot := known or still) is None:
            return None
        amplitudes = BlockAmplitudes(rows, first, span, waveform, channels)
        spot = amplitudes.tracked(spot)
        sharp[:] = amplitudes.strength(spot)
        spot = find_spot(sharp, channels, likely_disparity, spot) or spot
        return measured_spot(rows, first, spot, span, waveform, clutter, channels)

    best, least = None, math.inf
    for way in (roaming, drifting) if known and known.roams else (drifting, roaming):
        found = way()
        if found and (way is drifting or found.spot.roams or (found.spot.moving and not still)):
            left = misfit(found.trace[span], waveform) / (_SIMPLER if way is roaming else 1)
            if left < least:
                best, least = found, left
        if least < _GOOD_MISFIT:
            break
    return best, strength if best and (best.spot.roams or not still) else signature.strength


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
