"""Where on its timeline a recording has sound."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s, Int64s
from halocline.io.recordings import SoundRecording

DEPLOYMENT_S = 2 * 3600
# The window asks many times, and a year's files take 10 ms to go through.
_RUNS: WeakKeyDictionary[SoundRecording, Int64s] = WeakKeyDictionary()


def is_deployment(recording: SoundRecording) -> bool:
    """Whether its files span too long a time to be drawn or searched in one piece."""
    return bool(recording.paths) and recording.duration_s > DEPLOYMENT_S


def unbroken_runs(recording: SoundRecording) -> Int64s:
    """Return [run, (start, stop)] in samples. Files that follow without a gap make one run."""
    if (runs := _RUNS.get(recording)) is None:
        starts, stops = np.array([(s.start, s.stop) for s in recording.segments], np.int64).T
        broken = starts[1:] > stops[:-1]
        runs = np.column_stack([starts[np.append(True, broken)], stops[np.append(broken, True)]])
        runs.flags.writeable = False
        _RUNS[recording] = runs
    return runs


def cells_touched(firsts: Int64s, stops: Int64s) -> Int64s:
    """Return every whole number of the ranges from `firsts` to `stops`, once and in order."""
    counts = np.maximum(stops - firsts, 0)
    before = np.cumsum(counts) - counts
    return np.unique(np.repeat(firsts - before, counts) + np.arange(counts.sum()))


@dataclass(frozen=True, eq=False)
class Coverage:
    """Converts between the timeline and the seconds of sound recorded so far."""

    starts_s: Float64s
    ends_s: Float64s

    @classmethod
    def of(cls, recording: SoundRecording) -> Self:
        starts_s, ends_s = np.ascontiguousarray(unbroken_runs(recording).T) / recording.rate_hz
        return cls(starts_s, ends_s)

    @cached_property
    def sound_before_s(self) -> Float64s:
        """The sound before each run, and last the sound of them all."""
        return np.append(0, np.cumsum(self.ends_s - self.starts_s))

    @property
    def sound_s(self) -> float:
        return float(self.sound_before_s[-1])

    def to_sound_s(self, time_s: ArrayLike) -> Float64s:
        """Return the seconds of sound that lie before each time."""
        run = np.maximum(np.searchsorted(self.starts_s, time_s, "right") - 1, 0)
        within_s = np.clip(time_s, self.starts_s[run], self.ends_s[run]) - self.starts_s[run]
        return self.sound_before_s[run] + within_s

    def to_time_s(self, sound_s: ArrayLike) -> Float64s:
        """The inverse of `to_sound_s`. A join between two runs is the start of the later one."""
        run = np.maximum(np.searchsorted(self.sound_before_s[:-1], sound_s, "right") - 1, 0)
        return self.starts_s[run] + np.subtract(sound_s, self.sound_before_s[run])

    def sound_in_s(self, span_s: tuple[float, float]) -> float:
        return float(np.diff(self.to_sound_s(span_s))[0])

    def past_gap_s(self, span_s: tuple[float, float], *, later: bool) -> tuple[float, float]:
        """The span itself if it holds sound, or else as long a span of the next or last sound."""
        length_s, following = span_s[1] - span_s[0], self.starts_s.searchsorted(span_s[0])
        if self.sound_in_s(span_s) or not 0 < following < len(self.starts_s):
            return span_s
        start_s = self.starts_s[following] if later else self.ends_s[following - 1] - length_s
        return float(start_s), float(start_s + length_s)

    def nearest_run_s(self, time_s: float) -> tuple[float, float]:
        run = np.argmin(np.maximum(self.starts_s - time_s, time_s - self.ends_s))
        return float(self.starts_s[run]), float(self.ends_s[run])
