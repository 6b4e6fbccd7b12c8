"""What a source's voices, its passage and its modulation say about it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.annotations.annotation import Annotation, no_points
from halocline.lofar.contacts.approach import Approach
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.loudness import summed_levels_db
from halocline.lofar.contacts.modulation import Demon
from halocline.lofar.contacts.series import Points, Series
from halocline.lofar.contacts.voices import Voice, voices_of

_LEVEL_POINTS, _STRETCHES = 300, 5
# Echoes from the surface and the seabed bend every line's curve alike, which no fit can see. These
# deviations of t0 / T, ln T and ln M are checked by tests/benchmarks/contact_scores.py.
_MULTIPATH_SDS = np.array([0.005, 0.04, 0.015])
_LOOSEST = 0.3  # a figure that is less sure than this share of itself is left out
_UNKNOWN_DOPPLER = 0.004  # of a vessel that comes or goes at 6 m/s
_FASTEST_SHAFT_HZ = 25.0  # 1,500 turns a minute; only DEMON can vouch for a faster one
_FEWEST_SHAFT_HARMONICS = 3
_SAME_RATE = 0.01  # Doppler may part the rates of the lines and of DEMON by this share
_BLADES = range(3, 8)
_BLADE_MARGIN_DB = 3.0


def measured(voices: Sequence[Voice], approach: Approach | None, sound_speed_mps: float) -> Contact:
    """All that the lines themselves tell."""
    lines = [line for voice in voices for line in voice.lines]
    start_s, end_s = min(v.start_s for v in voices), max(v.end_s for v in voices)
    points = min(_LEVEL_POINTS, max(len(line.times_s) for line in lines))
    times_s = np.linspace(start_s, end_s, 2 * points + 1)[1::2]
    return Contact(
        start_s=start_s,
        end_s=end_s,
        channel=lines[0].channel,
        score=max((line.score for line in lines if line.score is not None), default=None),
        times_s=times_s,
        levels_dbfs=summed_levels_db(lines, times_s),
        **(_closest_point(approach, start_s, end_s, sound_speed_mps) if approach else {}),
        **_rates(voices, approach),
    )


def with_modulation(contact: Contact, demon: Demon, *, alone: bool) -> Contact:
    """Add what DEMON heard while the contact was loudest. `alone` says that no other sounded."""
    propeller, fundamental_hz = demon.propeller, contact.fundamental_hz
    if demon.pulses_hz and fundamental_hz and _times(fundamental_hz, demon.pulses_hz):
        return _with_propeller(contact, None, None, None)  # its lines are the pulses' harmonics
    if propeller is None:
        return contact
    if propeller.blades is None:  # its one rate is the blades' if the lines show a slower shaft
        blades = _times(propeller.shaft_hz, fundamental_hz or np.inf)
        if blades not in _BLADES:
            return contact
        return _with_propeller(contact, fundamental_hz, contact.fundamental_sd_hz, blades)
    if fundamental_hz and (turns := _times(fundamental_hz, propeller.shaft_hz)):
        sd_hz = (contact.fundamental_sd_hz or 0) / turns
        return _with_propeller(contact, fundamental_hz / turns, sd_hz, propeller.blades)
    if alone and contact.shaft_hz is None and contact.closest_s is not None:
        sd_hz = float(np.hypot(propeller.shaft_sd_hz, _UNKNOWN_DOPPLER * propeller.shaft_hz))
        return _with_propeller(contact, propeller.shaft_hz, sd_hz, propeller.blades)
    return contact


def closing_speeds(
    contact: Contact, lines: Sequence[Annotation], sound_speed_mps: float
) -> tuple[Points, Points | None]:
    """How fast the range closes, in m/s, by the lines' pitch and by the fitted passage if any.

    Pitch tells only its changes, so it is centred on the fit, or else on zero.
    """
    voices = voices_of(line for line in lines if line.stands)
    pitches = [voice.pitch for voice in voices if voice.pitch is not None]
    if not pitches:
        return (no_points(), no_points()), None

    def fitted_mps(times_s: Float64s) -> Float64s:
        if contact.closest_s is None or not (contact.speed_mps and contact.closest_m):
            return np.zeros(len(times_s))
        along_m = contact.speed_mps * (contact.closest_s - times_s)
        return contact.speed_mps * along_m / np.hypot(along_m, contact.closest_m)

    def heard_mps(pitch: Series) -> Float64s:
        rates_mps = sound_speed_mps * pitch.values
        return rates_mps - np.median(rates_mps - fitted_mps(pitch.times_s))

    def doubt(pitch: Series) -> float:
        return float(
            np.std(heard_mps(pitch) - fitted_mps(pitch.times_s)) / np.ptp(pitch.times_s) ** 2
        )

    steadiest = min(pitches, key=doubt)
    fit = (contact.times_s, fitted_mps(contact.times_s))
    return (steadiest.times_s, heard_mps(steadiest)), fit if fit[1].any() else None


def _closest_point(
    approach: Approach, start_s: float, end_s: float, sound_speed_mps: float
) -> dict[str, Any]:
    """Nothing, unless the vessel was heard both coming and going."""
    passing_s = approach.passing_s
    covariance = approach.covariance + np.diag(np.square(_MULTIPATH_SDS * (passing_s, 1, 1)))
    time_sd_s, _, speed_share = np.sqrt(np.diag(covariance)).tolist()
    range_share = float(np.sqrt(covariance[1:, 1:].sum()))
    heard_s = min(approach.closest_s - start_s, end_s - approach.closest_s)
    if heard_s < 2 * time_sd_s or time_sd_s > _LOOSEST * passing_s:
        return {}
    speed_mps = float(np.exp(approach.mean[2])) * sound_speed_mps
    closest_m = speed_mps * passing_s
    told = {"closest_s": approach.closest_s, "closest_sd_s": time_sd_s}
    if speed_share < _LOOSEST:
        told |= {"speed_mps": speed_mps, "speed_sd_mps": speed_mps * speed_share}
    if range_share < _LOOSEST:
        told |= {"closest_m": closest_m, "closest_sd_m": closest_m * range_share}
    return told


def _rates(voices: Sequence[Voice], approach: Approach | None) -> dict[str, Any]:
    family = max(voices, key=lambda voice: len(voice.harmonics))
    if len(family.harmonics) < 2:
        return {}
    # A shaft hunts, so its mean is as sure as that of a few long stretches. In each of those the
    # lines vote, since one of them may be a stranger.
    heard_s = family.pitch.times_s[[0, -1]] if family.pitch else (family.start_s, family.end_s)
    stretches = []
    for first_s, last_s in pairwise(np.linspace(heard_s[0], heard_s[1], _STRETCHES + 1)):
        votes = []
        for line in (line for line in family.lines if line.harmonic):
            inside = (line.times_s >= first_s) & (line.times_s <= last_s)
            if inside.any():
                shift = approach.shift(line.times_s[inside]) if approach else 0
                votes.append(
                    np.mean(np.log(line.frequencies_hz[inside] / (line.harmonic or 1)) - shift)
                )
        stretches += [np.median(votes)] if votes else []
    if len(stretches) < 2:
        return {}
    doppler = _UNKNOWN_DOPPLER
    if approach is not None:
        doppler = np.exp(approach.mean[2]) * np.sqrt(
            approach.covariance[2, 2] + _MULTIPATH_SDS[2] ** 2
        )
    share = np.hypot(np.std(stretches, ddof=1) / np.sqrt(len(stretches)), doppler)
    fundamental_hz = float(np.exp(np.mean(stretches)))
    sd_hz = fundamental_hz * float(share)
    told = {"fundamental_hz": fundamental_hz, "fundamental_sd_hz": sd_hz}
    if fundamental_hz > _FASTEST_SHAFT_HZ or len(family.harmonics) < _FEWEST_SHAFT_HARMONICS:
        return told
    # A shaft is seldom heard at its own rate, so a family that begins with 1 may be the blades'.
    if (blades := _blades(family)) is None and 1 in family.harmonics:
        return told
    return told | _propeller(fundamental_hz, sd_hz, blades)


def _blades(family: Voice) -> int | None:
    """The blade rate's first three harmonics must all stand well above the shaft's others."""
    snrs_db: dict[int, float] = {}
    for line in sorted(family.lines, key=lambda line: line.end_s - line.start_s):
        if line.harmonic and line.snr_db is not None:
            snrs_db[line.harmonic] = line.snr_db
    for blades in _BLADES:
        others_db = [snr_db for number, snr_db in snrs_db.items() if number % blades]
        weakest_db = min(snrs_db.get(blades * multiple, -np.inf) for multiple in (1, 2, 3))
        if others_db and weakest_db > max(others_db) + _BLADE_MARGIN_DB:
            return blades
    return None


def _times(rate_hz: float, slower_hz: float) -> int:
    """How many times the slower rate goes into the other; 0 unless that is a small whole number."""
    count = round(rate_hz / slower_hz)
    fits = 1 <= count <= _BLADES[-1] and abs(rate_hz / slower_hz / count - 1) < _SAME_RATE
    return count if fits else 0


def _with_propeller(
    contact: Contact, shaft_hz: float | None, sd_hz: float | None, blades: int | None
) -> Contact:
    return replace(contact, **_propeller(shaft_hz, sd_hz, blades))


def _propeller(shaft_hz: float | None, sd_hz: float | None, blades: int | None) -> dict[str, Any]:
    return {
        "shaft_hz": shaft_hz,
        "shaft_sd_hz": sd_hz,
        "blades": blades,
        "blade_hz": blades and shaft_hz and blades * shaft_hz,
        "blade_sd_hz": blades and sd_hz and blades * sd_hz,
    }
