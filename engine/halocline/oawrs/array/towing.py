"""A tow as it was recorded: pings cut from continuous sound, each with its place from a log."""

import math
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float64s, Indices
from halocline.errors import InputError
from halocline.io.lazy import Box, BoxArray, box_shape, indices
from halocline.io.recordings import ArrayRecording, LazyArray, full_scale
from halocline.oawrs.array import blasts
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.array.voyage import Voyage
from halocline.oawrs.beamforming.bands import Band, matched_band
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

_LONGEST_PING_S = 120.0  # a longer file is taken to be continuous
_MOST_PINGS = 1_000_000
_TIMING_CHANNELS, _LEANING_CHANNELS = 5, 32
_CLEAR_LEAN = 0.3


@dataclass(frozen=True, kw_only=True, eq=False)
class Tow(ArrayRecording):
    track: TowTrack | None = None
    remarks: tuple[str, ...] = ()  # on how its pings and their places were found


def towed(recording: ArrayRecording, recipe: Recipe, progress: Progress = silent) -> ArrayRecording:
    """Cut a continuous recording into pings, and give each its place from the navigation log.

    `image` does this by itself. To image many pings, do it once and pass the result on.

    Parameters
    ----------
    recipe
        Its `tow` settings say how, and its `echo` settings describe the pulse.

    Returns
    -------
    The pings, which are read on demand, with their `navigation`. A recording that needs neither
    step, or has had them, is returned as it is.

    Examples
    --------
    >>> values = {"sample_rate_hz": 500, "element_spacing_m": 1, "sound_speed_mps": 1500}
    >>> pulse = {"centre_frequency_hz": 100, "bandwidth_hz": 50, "pulse_s": 1}
    >>> minute = io.ArrayRecording.from_samples(np.zeros((30_000, 4)), **values, **pulse)
    >>> schedule = oawrs.Recipe().updated({"ping_interval_s": 20, "first_ping_s": 0})
    >>> oawrs.towed(minute, schedule).samples.shape
    (3, 10000, 4)
    """
    settings, active = recipe.tow, recording.setup.active or bool(recipe.echo.replica)
    cutting = active and _needs_cutting(recording, recipe)
    if isinstance(recording, Tow) or not (cutting or settings.navigation or settings.start_utc):
        return recording
    tow = Tow(**{field.name: getattr(recording, field.name) for field in fields(recording)})
    if settings.start_utc:
        tow = replace(tow, start_time=_utc(settings.start_utc))
    voyage = (
        Voyage(settings, tow.start_time, _span_s(tow), tow.setup) if settings.navigation else None
    )
    if cutting:
        tow = _cut(tow, recipe, voyage, portion(progress, 0, 0.9))
    if voyage is not None:
        tow = _navigated(tow, recipe, voyage, active=active)
    return tow


def _needs_cutting(recording: ArrayRecording, recipe: Recipe) -> bool:
    settings, (pings, length, _) = recipe.tow, recording.samples.shape
    if settings.pings_from != "auto":
        return settings.pings_from == "blasts"
    if settings.ping_interval_s is not None:
        if pings > 1:
            raise InputError(f"It is {pings} pings already. Clear the ping interval.")
        return True
    joined = len(recording.paths) > 1 and recording.start_time is not None
    long = length / recording.setup.sample_rate_hz > _LONGEST_PING_S
    return (
        pings == 1 and not recording.setup.start_s and (joined or long or bool(settings.navigation))
    )


def _utc(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().removesuffix("UTC").strip())
    except ValueError:
        raise InputError(
            f"The start “{text}” is no time. Write it like 2024-05-17 09:30:00."
        ) from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _first_samples_s(recording: ArrayRecording) -> Float64s:
    """When each ping's record begins, from the recording's start."""
    if "time_s" in recording.navigation:
        return recording.navigation["time_s"]
    if recording.samples.shape[0] > 1:
        raise InputError(
            "The pings have no times, so a log cannot place them. Put times in their files' "
            "names, or in /navigation/time_s."
        )
    return np.zeros(1)


def _span_s(recording: ArrayRecording) -> tuple[float, float]:
    first_s, setup = _first_samples_s(recording), recording.setup
    last_s = first_s.max() + recording.samples.shape[1] / setup.sample_rate_hz
    return float(first_s.min() - max(setup.start_s, 0)), float(last_s)


def _band(recording: ArrayRecording, recipe: Recipe) -> Band:
    return matched_band(recording.setup, recipe.echo, baseband=recording.samples.dtype.kind == "c")


def _middle_channels(recording: ArrayRecording, count: int) -> Indices:
    places_m = recording.positions_m
    return np.sort(np.linalg.norm(places_m - places_m.mean(axis=0), axis=1).argsort()[:count])


def _cut(tow: Tow, recipe: Recipe, voyage: Voyage | None, progress: Progress) -> Tow:
    settings, setup, (files, length, _) = recipe.tow, tow.setup, tow.samples.shape
    rate_hz, interval_s = setup.sample_rate_hz, settings.ping_interval_s
    scheduled = settings.pings_from == "auto" and interval_s is not None
    if scheduled and settings.first_ping_s is not None:
        parts, sent_s = np.zeros(1, np.intp), np.array([settings.first_ping_s])
    else:
        parts, sent_s = _sent_before_blasts(tow, recipe, voyage, progress)
    if not len(sent_s):
        if settings.pings_from == "auto" and not scheduled:
            return replace(tow, remarks=("No direct blast was found, so the file is one ping.",))
        raise InputError(
            "No direct blast was found. Check the pulse and its sweep, or give the ping interval "
            "and the time of the first ping."
        )
    if scheduled and interval_s is not None:
        if (count := length / rate_hz / interval_s) > _MOST_PINGS:
            raise InputError(f"That interval makes over {_MOST_PINGS:,} pings. Check it.")
        first_s = sent_s[0] if settings.first_ping_s is not None else _phase_s(sent_s, interval_s)
        sent_s = first_s + interval_s * np.arange(math.ceil(count) + 1)
        sent_s = sent_s[sent_s + setup.start_s + (setup.pulse_s or 0) < length / rate_hz]
        if not len(sent_s):
            raise InputError(
                f"The recording ends at {length / rate_hz:g} s, before the first ping."
            )
        parts = np.zeros(len(sent_s), np.intp)
    starts = np.rint((sent_s + setup.start_s) * rate_hz).astype(np.intp)
    followed = np.r_[parts[1:] == parts[:-1], False]
    stops = np.where(followed, np.roll(starts, -1), length)
    spans = (stops - starts)[followed if followed.any() else slice(None)]
    navigation = {name: values[parts] for name, values in tow.navigation.items()}
    if files == 1 or "time_s" in navigation:
        navigation["time_s"] = _first_samples_s(tow)[parts] + starts / rate_hz
    how = "on the schedule" if scheduled else "by their direct blasts"
    return replace(
        tow,
        samples=_CutPings(tow.samples, parts, starts, stops, int(np.median(spans))),
        navigation=navigation,
        remarks=(f"{len(starts)} ping{'s' * (len(starts) > 1)} cut {how}.",),
    )


def _phase_s(sent_s: Float64s, interval_s: float) -> float:
    """The first time of the schedule that the blasts keep to."""
    late_s = (sent_s - sent_s[0] + interval_s / 2) % interval_s - interval_s / 2
    first_s = float(sent_s[0] + np.median(late_s))
    return first_s if first_s < 0 else first_s % interval_s


def _sent_before_blasts(
    tow: Tow, recipe: Recipe, voyage: Voyage | None, progress: Progress
) -> tuple[Indices, Float64s]:
    """For each blast, the stored ping that holds it, and when in that it left the source."""
    setup, band, files = tow.setup, _band(tow, recipe), tow.samples.shape[0]
    channels, parts, sent_s = _middle_channels(tow, _TIMING_CHANNELS), [], []
    for part in range(files):
        step = portion(progress, part / files, (part + 1) / files)
        heard_s = blasts.find_blasts(tow, part, channels, band, step)
        travel_s: Float64s | float = pose_at(tow, part).baseline_m / setup.sound_speed_mps
        if voyage is not None:
            at_s = _first_samples_s(tow)[part] + heard_s + band.length_s / 2
            travel_s, opening = voyage.direct_travel_s(at_s)
            travel_s = travel_s + opening * _delay_per_mach_s(band)
        parts += [part] * len(heard_s)
        sent_s += (heard_s - travel_s).tolist()
    return np.array(parts, np.intp), np.array(sent_s)


def _delay_per_mach_s(band: Band) -> float:
    """How late a sweep compresses, over the speed at which its source recedes in units of c."""
    step_hz = 0.02 / max(band.length_s, 1 / band.width_hz)
    hz = band.centre_hz + np.linspace(-0.3, 0.3, 256)[:, None] * band.width_hz
    response = band.response((hz + np.array([0, step_hz])).ravel()).reshape(-1, 2)
    passed_s = np.angle(response[:, 1] * response[:, 0].conj()) / (2 * np.pi * step_hz)
    is_sweep = band.width_hz * band.length_s > 4
    return float(band.centre_hz * np.polyfit(hz[:, 0] - band.centre_hz, passed_s, 1)[0]) * is_sweep


def _navigated(tow: Tow, recipe: Recipe, voyage: Voyage, *, active: bool) -> Tow:
    setup, remarks = tow.setup, [*tow.remarks, *voyage.remarks]
    middle_s = _first_samples_s(tow) + active * ((setup.pulse_s or 0) / 2 - setup.start_s)
    offset_deg = recipe.tow.heading_offset_deg
    if offset_deg is None:
        offset_deg = 180.0 * (active and _first_element_leads(tow, recipe, voyage, middle_s))
        if offset_deg:
            remarks.append("The direct blast shows that the first element leads.")
    if not active:  # its record runs on, and may outlast a late first fix
        middle_s = voyage.first_covered_s(middle_s)
    navigation, track = voyage.placed(middle_s, offset_deg)
    if lost := np.count_nonzero(np.isnan(navigation["axis_deg"])):
        remarks.append(f"{Path(recipe.tow.navigation).name} has no fix for {lost} of the pings.")
    navigation["time_s"] = _first_samples_s(tow)
    return replace(tow, navigation=navigation, track=track, remarks=tuple(remarks))


def _first_element_leads(tow: Tow, recipe: Recipe, voyage: Voyage, middle_s: Float64s) -> bool:
    """Whether blasts that should come from ahead come from the first element's end, and so on."""
    navigation, _ = voyage.placed(middle_s, 0.0, tracked=False)
    source_m: Complex128s = navigation["source_east_m"] + 1j * navigation["source_north_m"]
    expected = np.sin(np.radians(navigation["axis_deg"]) + np.angle(source_m))
    telling = (np.abs(expected) > _CLEAR_LEAN) & (
        np.abs(source_m) > np.ptp(tow.positions_m[:, 0]) / 2
    )
    band, channels = _band(tow, recipe), _middle_channels(tow, _LEANING_CHANNELS)
    votes = []
    for ping in np.flatnonzero(telling)[:3].tolist():
        due_s = abs(source_m[ping]) / tow.setup.sound_speed_mps - tow.setup.start_s
        if 0 <= due_s < tow.samples.shape[1] / tow.setup.sample_rate_hz:
            lean = blasts.lean_of_blast(tow, ping, due_s, channels, band)
            votes.append(abs(lean + expected[ping]) < _CLEAR_LEAN)
    return bool(votes) and all(votes)


class _CutPings(BoxArray):
    """[ping, time, element] in shares of full scale; NaN past a ping's end and the recording's."""

    def __init__(
        self, stored: LazyArray, parts: Indices, starts: Indices, stops: Indices, length: int
    ) -> None:
        super().__init__(
            (len(parts), length, stored.shape[2]), "c8" if stored.dtype.kind == "c" else "f4"
        )
        self._stored, self._cuts = stored, np.column_stack([parts, starts, stops]).tolist()

    def read(self, box: Box) -> NDArray[Any]:
        out, span = np.full(box_shape(box), np.nan, self.dtype), box[1]
        middle, half_range = full_scale(self._stored.dtype)
        for row, ping in zip(out, indices(box[0]), strict=True):
            part, start, stop = self._cuts[ping]
            skipped = max(0, -((start + span.start) // span.step))
            wanted = range(start + span.start, min(start + span.stop, stop), span.step)[skipped:]
            if wanted:
                block = self._stored[part, wanted.start : wanted.stop : wanted.step, box[2]]
                row[skipped : skipped + len(wanted)] = block
        if half_range != 1:
            out -= middle
            out /= half_range
        return out
