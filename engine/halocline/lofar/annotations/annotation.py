"""The analyst's record: lines and boxes on the timeline, with labels and decisions."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal, Self

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.lofar.detection import Track

Decision = Literal["", "accepted", "rejected", "noise", "ignored"]
_ID_BYTES = 6


def new_id() -> str:
    return "h" + secrets.token_hex(_ID_BYTES)  # the letter keeps a spreadsheet from reading 12e3


def id_of(*facts: object) -> str:
    """An id that is the same whenever the same thing is found."""
    return "h" + blake2b(repr(facts).encode(), digest_size=_ID_BYTES).hexdigest()


def no_points() -> Float64s:
    return np.empty(0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Annotation:
    """A box in time and frequency; a line has its path too.

    Times are seconds on the recording's timeline. `id` lasts through every edit, save and export.

    Examples
    --------
    >>> call = lofar.Annotation(start_s=12, end_s=14, low_hz=80, high_hz=160, label="upcall")
    >>> call.frequency_hz, call.is_line
    (120.0, False)
    """

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    channel: int = 0
    source: str = "drawn"  # or "imported", or the method that detected it
    decision: Decision = ""
    label: str = ""
    times_s: Float64s = field(default_factory=no_points, repr=False)
    frequencies_hz: Float64s = field(default_factory=no_points, repr=False)
    levels_dbfs: Float64s = field(default_factory=no_points, repr=False)  # at `times_s`, if known
    drift_hz_per_s: float | None = None
    snr_db: float | None = None
    score: float | None = None  # a detected line's, on the scale of `Detection.score`
    level_dbfs: float | None = None  # uncalibrated, so that a later calibration applies to it
    resolution_hz: float | None = None  # at which it was found
    fundamental_hz: float | None = None
    family: int | None = None
    harmonic: int | None = None
    contact: str | None = None  # the id of the contact that the line belongs to
    notes: Mapping[str, str] = field(default_factory=dict)  # an imported table's free columns
    id: str = field(default_factory=new_id)

    def __post_init__(self) -> None:
        in_order = self.start_s <= self.end_s and self.low_hz <= self.high_hz
        if not (in_order and math.isfinite(self.end_s - self.start_s + self.high_hz - self.low_hz)):
            raise InputError("An annotation needs a start before its end, in time and frequency.")
        points = len(self.times_s)
        if len(self.frequencies_hz) != points or len(self.levels_dbfs) not in (0, points):
            raise InputError("A line needs one frequency for each of its times.")

    @classmethod
    def of_track(cls, track: Track, *, resolution_hz: float, **details: Any) -> Self:
        frequencies_hz = np.asarray(track.frequencies_hz, float)
        resolution_hz = track.resolution_hz or resolution_hz
        return cls(
            start_s=float(track.start_s),
            end_s=float(track.end_s),
            low_hz=max(float(frequencies_hz.min()) - resolution_hz / 2, 0),
            high_hz=float(frequencies_hz.max()) + resolution_hz / 2,
            times_s=np.asarray(track.times_s, float),
            frequencies_hz=frequencies_hz,
            levels_dbfs=np.asarray(track.levels_db, float),
            drift_hz_per_s=track.drift_hz_per_s,
            snr_db=track.snr_db,
            level_dbfs=track.level_db,
            fundamental_hz=track.fundamental_hz,
            resolution_hz=track.resolution_hz,
            family=track.family,
            harmonic=track.harmonic,
            **details,
        )

    def as_track(self) -> Track:
        """A line, in the detector's terms."""
        return Track(
            times_s=self.times_s,
            frequencies_hz=self.frequencies_hz,
            start_s=self.start_s,
            end_s=self.end_s,
            snr_db=np.nan if self.snr_db is None else self.snr_db,
            level_db=np.nan if self.level_dbfs is None else self.level_dbfs,
            score=self.score or 0.0,
            channel=self.channel,
            resolution_hz=self.resolution_hz,
            levels_db=self.levels_dbfs,
            family=self.family,
            harmonic=self.harmonic,
            fundamental_hz=self.fundamental_hz,
        )

    @property
    def stands(self) -> bool:
        """Whether it is a line that is neither rejected nor ignored."""
        return self.is_line and self.decision not in ("rejected", "ignored")

    @property
    def is_line(self) -> bool:
        return len(self.times_s) > 0

    @cached_property
    def frequency_hz(self) -> float:
        """The median of a line; the middle of a box."""
        if self.is_line:
            return float(np.median(self.frequencies_hz))
        return (self.low_hz + self.high_hz) / 2

    def distance_hz(self, time_s: float, frequency_hz: float) -> float:
        """How far a point lies from the line, or outside the box, at that time."""
        if self.is_line:
            return abs(float(np.interp(time_s, self.times_s, self.frequencies_hz)) - frequency_hz)
        return max(self.low_hz - frequency_hz, frequency_hz - self.high_hz, 0)
