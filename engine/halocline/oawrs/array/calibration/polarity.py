"""Finds channels that were wired the wrong way round.

Once a loud wave is lined up, such a channel opposes its neighbours. A bend or a near source turns
the phase too, but never all at once.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Complex128s, Indices, Mask
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.calibration.spectra import Moment
from halocline.oawrs.array.calibration.wavefronts import Wavefronts

_FEW_ELEMENTS = 12  # among so few, one reversed channel can move the best bearing anywhere
_LEAST_COHERENCE = 0.3
_EXPLAINED = 0.7  # of the coherence between neighbours, by the beam of the whole array
_LEAST_POWER = 0.4  # of the median: between two coherent waves, the sign turns in the nulls


def reversed_elements(aperture: Aperture, moments: Sequence[Moment]) -> Mask:
    """Judged on the most coherent of the `moments`; none, unless the evidence is clear."""
    none, live = np.zeros(aperture.elements, bool), np.flatnonzero(aperture.live)
    if aperture.spacing_m and len(live) > _FEW_ELEMENTS:
        # Neighbours are the judges here: on a bowed line, no plane wave fits any moment.
        steadiness = [_steadiness_if_kinked(moment, live) for moment in moments]
        clear = max(steadiness, default=0) > _LEAST_COHERENCE
        moments = [moments[int(np.argmax(steadiness))]] if clear else []
    if len(live) < 4 or not moments:
        return none
    top_hz = max(float(np.average(one.hz)) for one in moments)
    fronts = Wavefronts(aperture, top_hz, near=False, steep=True)
    # Each row leaves the channels as they are, or turns one.
    signs = 1 - 2 * np.eye(
        1 + aperture.elements * (len(live) <= _FEW_ELEMENTS), len(none), -1, "f4"
    )
    trials = []
    for one in moments:
        turned_once = replace(one, values=one.values[:, None] * signs[:, None])
        trials.append(turned_once.beam_power(fronts.delays_s) / (one.element_power + 1e-300))
    which, sign = np.unravel_index(np.max(trials, axis=2).argmax(), (len(moments), len(signs)))
    moment = moments[which]
    front = fronts.best(replace(moment, values=moment.values * signs[sign]), trials[which][sign])
    aligned = moment.aligned(aperture.delays_s(front.bearing_deg, math.inf, front.slowness)[:, 0])

    child, parent = _nearest_tree(aperture, live)
    power = (np.abs(aligned) ** 2).sum(axis=0) + 1e-37
    links = np.einsum("le,le->e", aligned[:, child], aligned[:, parent].conj()).astype(complex)
    links /= np.sqrt(power[child].astype(float) * power[parent])
    if aperture.is_line and len(live) > _FEW_ELEMENTS:
        links = _straightened(links)
    least = np.clip(3 / math.sqrt(moment.looks), _LEAST_COHERENCE, 2 * _LEAST_COHERENCE)
    loud = np.minimum(power[child], power[parent]) > _LEAST_POWER * np.median(power[live])
    opposed = loud & (links.real < -np.maximum(least, np.abs(links.imag)))
    if np.median(np.abs(links.real)) < least or not 0 < opposed.sum() <= max(3, len(live) // 4):
        return none
    turned = none.copy()
    for element, before, flips in zip(child, parent, opposed, strict=True):
        turned[element] = turned[before] ^ flips
    if 2 * turned.sum() > len(live):
        turned = aperture.live & ~turned
    # Unless each is opposed on both sides in an even line, one wave must explain the mended array.
    if not aperture.spacing_m or opposed.sum() < 2 * turned.sum():
        mended = replace(moment, values=moment.values * np.where(turned, -1, 1).astype(np.float32))
        as_is, then = (
            fronts.best(m, m.beam_power(fronts.delays_s)).power for m in (moment, mended)
        )
        expected = _EXPLAINED * np.median(np.abs(links)) * moment.element_power
        if then < max(expected, as_is * (1 + 2 * turned.sum() / len(live))):
            return none
    return turned


def _steadiness_if_kinked(moment: Moment, live: Indices) -> float:
    """How steadily a wave's phase mostly turns along an even line, or 0 if it nowhere jumps."""
    values = moment.values[..., live]
    links = (values[..., 1:] * values[..., :-1].conj()).sum(axis=1, dtype=complex)
    bends = links[:, 1:] * links[:, :-1].conj()
    steady = bends.real.sum(axis=0) / (np.abs(bends).sum(axis=0) + 1e-300)
    return float(np.median(steady)) if steady.min() < 0 else 0.0


def _nearest_tree(aperture: Aperture, live: Indices) -> tuple[Indices, Indices]:
    """The links of the shortest tree through the live elements, each after its parent's."""
    if aperture.is_line:
        return live[1:], live[:-1]
    apart_m, parent = (
        aperture.apart_m(aperture.place_m[live[0]]),
        np.full(aperture.elements, live[0]),
    )
    waiting, order = aperture.live.copy(), []
    waiting[live[0]] = False
    while waiting.any():
        order.append(element := int(np.where(waiting, apart_m, np.inf).argmin()))
        waiting[element] = False
        from_here_m = aperture.apart_m(aperture.place_m[element])
        closer = waiting & (from_here_m < apart_m)
        apart_m[closer], parent[closer] = from_here_m[closer], element
    return np.array(order), parent[order]


def _straightened(links: Complex128s) -> Complex128s:
    """Without the phase that turns smoothly along a line. Squaring hides the polarity from it."""
    smooth = np.unwrap(np.angle(np.convolve(links**2, np.ones(7), "same"))) / 2
    links = links * np.exp(-1j * smooth)
    return np.asarray(links * (np.sign(np.median(links.real)) or 1))
