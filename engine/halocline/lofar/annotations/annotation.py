"""The analyst's record: lines and boxes on the timeline, with labels and decisions."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from halocline.io.writing.output import plain
from halocline.lofar.detection import Track

Decision = Literal["", "accepted", "rejected", "noise"]
_PATH = ("times_s", "frequencies_hz")


@dataclass(frozen=True, kw_only=True, eq=False)
class Annotation:
    """A box in time and frequency; a line has its path too."""

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    channel: int = 0
    source: str = "drawn"  # or "imported", or the method that detected it
    decision: Decision = ""
    label: str = ""
    times_s: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    frequencies_hz: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    drift_hz_per_s: float | None = None
    snr_db: float | None = None
    score: float | None = None  # a detected line's, on the scale of `Detection.score`
    level_dbfs: float | None = None  # uncalibrated, so that a later calibration applies to it
    fundamental_hz: float | None = None
    family: int | None = None
    harmonic: int | None = None
    notes: Mapping[str, str] = field(default_factory=dict)  # an imported table's free columns
    identity: object = field(default_factory=object, repr=False)  # edited copies share it

    @classmethod
    def of_track(cls, track: Track, *, resolution_hz: float, **details: Any) -> Self:
        frequencies_hz = np.asarray(track.frequencies_hz, float)
        return cls(
            start_s=float(track.start_s),
            end_s=float(track.end_s),
            low_hz=max(float(frequencies_hz.min()) - resolution_hz / 2, 0),
            high_hz=float(frequencies_hz.max()) + resolution_hz / 2,
            times_s=np.asarray(track.times_s, float),
            frequencies_hz=frequencies_hz,
            drift_hz_per_s=track.drift_hz_per_s,
            snr_db=track.snr_db,
            level_dbfs=track.level_db,
            fundamental_hz=track.fundamental_hz,
            family=track.family,
            harmonic=track.harmonic,
            **details,
        )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        path = {name: np.frombuffer(b64decode(values[name]), "<f8") for name in _PATH}
        return cls(**{**values, **path})

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """Every field in JSON's types. A path is Base64 text, which is quick to save."""
        names = (each.name for each in fields(self) if each.name not in (*_PATH, "identity"))
        packed = {name: getattr(self, name).astype("<f8").tobytes() for name in _PATH}
        path = {name: b64encode(data).decode() for name, data in packed.items()}
        return plain({name: getattr(self, name) for name in names}) | path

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


def undecided(
    detected: Iterable[Annotation], annotations: Sequence[Annotation], *, tolerance_hz: float
) -> list[Annotation]:
    """Return the detected lines that no annotation stands for.

    So a decision outlives the run on which it was made: a later run that finds the same line does
    not bring it back. A line counts as known when annotations follow nine tenths of it.
    """
    lines = [each for each in annotations if each.is_line]
    judged = {each.identity for each in lines}
    boxes = np.array([(a.low_hz, a.high_hz, a.start_s, a.end_s, a.channel) for a in lines])
    low_hz, high_hz, start_s, end_s, channel = boxes.reshape(-1, 5).T

    def known(line: Annotation) -> bool:
        near = (low_hz <= line.high_hz) & (high_hz >= line.low_hz) & (channel == line.channel)
        followed = np.zeros(len(line.times_s), bool)
        for index in np.flatnonzero(near & (start_s < line.end_s) & (end_s > line.start_s)):
            other = lines[index]
            other_hz = np.interp(line.times_s, other.times_s, other.frequencies_hz)
            during = (line.times_s >= other.start_s) & (line.times_s <= other.end_s)
            followed |= during & (np.abs(other_hz - line.frequencies_hz) <= tolerance_hz)
        return bool(np.count_nonzero(followed) >= 0.9 * len(followed))

    return [each for each in detected if not (lines and (each.identity in judged or known(each)))]
