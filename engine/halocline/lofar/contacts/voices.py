"""A voice is one machine as it is heard: a harmonic family, or a line by itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.contacts.series import Series

_LEAST_SD_HZ, _LEAST_SD_DB = 0.005, 0.5  # no track is truer than this over a few seconds
_LONGEST_FADE_S = 90.0
_SAME_PITCH = 0.003  # how far, as a share, a machine may drift during a fade
_TRACKING_HZ = 0.25  # how far a faint track may lie from its line
_SURE_HARMONIC = 24
_END_POINTS = 8
_FEWEST_RIVAL_LINES = 3  # that make a second machine, where fewer have only strayed


@dataclass(frozen=True, eq=False)
class Voice:
    lines: tuple[Annotation, ...]

    @cached_property
    def start_s(self) -> float:
        return min(line.start_s for line in self.lines)

    @cached_property
    def end_s(self) -> float:
        return max(line.end_s for line in self.lines)

    @cached_property
    def harmonics(self) -> set[int]:
        return {line.harmonic for line in self.lines if line.harmonic}

    @cached_property
    def pitch(self) -> Series | None:
        """The logarithm of its frequency, which Doppler shifts alike for every line."""
        parts = [(line.times_s, np.log(_pitch_hz(line))) for line in self.lines]
        return Series.pooled(parts, [_LEAST_SD_HZ / line.frequency_hz for line in self.lines])

    @cached_property
    def level(self) -> Series | None:
        parts = [(line.times_s, line.levels_dbfs) for line in self.lines if len(line.levels_dbfs)]
        return Series.pooled(parts, [_LEAST_SD_DB] * len(parts))

    def meets(self, other: "Voice") -> bool:
        return self.start_s < other.end_s and other.start_s < self.end_s

    def pitch_hz_at(self, *, end: bool) -> float:
        """Its fundamental, or its one frequency, as it begins or ends."""
        lines = [line for line in self.lines if line.harmonic] or self.lines
        if end:
            return float(np.median(_pitch_hz(max(lines, key=_end_s))[-_END_POINTS:]))
        return float(np.median(_pitch_hz(min(lines, key=_start_s))[:_END_POINTS]))


def voices_of(lines: Iterable[Annotation]) -> list[Voice]:
    """In order of their start. One that comes back after a fade is still the same voice."""
    families: dict[object, list[Annotation]] = {}
    for line in lines:
        numbered = line.family is not None and line.harmonic
        families.setdefault((line.family, line.fundamental_hz) if numbered else line.id, []).append(
            line
        )
    ended: list[Voice] = []
    sounding: list[Voice] = []
    machines = (lines for family in families.values() for lines in _in_tune(family))
    for voice in sorted(map(Voice, machines), key=_start_s):
        ended += [each for each in sounding if each.end_s + _LONGEST_FADE_S < voice.start_s]
        sounding = [each for each in sounding if each.end_s + _LONGEST_FADE_S >= voice.start_s]
        if (earlier := _continued(voice, sounding)) is not None:
            sounding.remove(earlier)
            voice = Voice(earlier.lines + voice.lines)
        sounding.append(voice)
    return sorted(ended + sounding, key=_start_s)


def _in_tune(family: Sequence[Annotation]) -> list[tuple[Annotation, ...]]:
    """Another vessel's line can lie on a family's tooth by chance, but it does not move with it."""
    leaders: list[Annotation] = []
    for line in sorted(family, key=lambda line: (line.start_s - line.end_s) * line.frequency_hz):
        if not any(_discord(line, leader) <= _leeway(line, leader) for leader in leaders):
            leaders.append(line)
    # A low, faint line fits any leader, so it goes with the one that most lines follow.
    followers = [
        [line for line in family if _discord(line, leader) <= _leeway(line, leader)]
        for leader in leaders
    ]
    machines: list[list[Annotation]] = []
    for lines in sorted(followers, key=len, reverse=True):
        left = [line for line in lines if not any(line in each for each in machines)]
        strays = bool(machines) and len(left) < _FEWEST_RIVAL_LINES
        machines += [[line] for line in left] if strays else [left]
    return [_in_lowest_terms(lines) for lines in machines]


def _in_lowest_terms(lines: Sequence[Annotation]) -> tuple[Annotation, ...]:
    """A stranger can have forced a finer comb on a family than its own lines need."""
    numbers = sorted(line.harmonic or 1 for line in lines)
    # Among high numbers the teeth are so close that one line proves nothing.
    doubtful = [n for n in numbers if n > _SURE_HARMONIC and len(numbers) > 4]
    factor = max(gcd(*(n for n in numbers if n != odd)) for odd in (0, *doubtful))
    if factor <= 1 or len(set(numbers)) < 4:
        return tuple(lines)
    return tuple(
        replace(line, harmonic=number // factor, fundamental_hz=factor * (line.fundamental_hz or 0))
        if (number := line.harmonic or 1) % factor == 0
        else unnumbered(line)
        for line in lines
    )


def unnumbered(line: Annotation) -> Annotation:
    return replace(line, family=None, harmonic=None, fundamental_hz=None)


def _discord(line: Annotation, leader: Annotation) -> float:
    """By what share their pitches part in the time that they share."""
    shared = (line.times_s >= leader.start_s) & (line.times_s <= leader.end_s)
    if not shared.any():
        return _leeway(line, leader)
    led_hz = np.interp(line.times_s[shared], leader.times_s, _pitch_hz(leader))
    return float(np.percentile(np.abs(_pitch_hz(line)[shared] / led_hz - 1), 75))


def _leeway(line: Annotation, leader: Annotation) -> float:
    return _SAME_PITCH / 3 + _TRACKING_HZ / min(line.frequency_hz, leader.frequency_hz)


def _continued(voice: Voice, earlier: Sequence[Voice]) -> Voice | None:
    first_hz = voice.pitch_hz_at(end=False)
    misses = {
        each: abs(each.pitch_hz_at(end=True) / first_hz - 1)
        for each in earlier
        if each.end_s < voice.start_s + 0.2 * (voice.end_s - voice.start_s)
        and bool(each.harmonics) == bool(voice.harmonics)
    }
    nearest = min(misses, key=misses.__getitem__, default=None)
    return nearest if nearest is not None and misses[nearest] < _SAME_PITCH else None


def _pitch_hz(line: Annotation) -> Float64s:
    return np.maximum(line.frequencies_hz, 1e-9) / (line.harmonic or 1)


def _start_s(item: Annotation | Voice) -> float:
    return item.start_s


def _end_s(item: Annotation | Voice) -> float:
    return item.end_s
