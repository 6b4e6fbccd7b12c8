"""The long view's axes: frequency on either scale, and time with its gaps shown or closed."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.lofar.deployment.long_average import Ruler
from halocline.lofar.levels.bands import lowest_drawn_hz
from halocline.lofar.lofargram.coverage import cells_touched
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display.time_axis import (
    DAY_S,
    TICK_PX,
    Ticks,
    clock_text,
    round_spacing_s,
    time_axis,
)
from halocline_app.widgets.panes.view_box import Axis

_LABEL_PX = 22
_MANTISSAS = (tuple(range(1, 10)), (1, 2, 5), (1, 3), (1,))
_FEW_RUNS = 4


@dataclass(frozen=True)
class FrequencyScale:
    logarithmic: bool
    nyquist_hz: float

    def height(self, frequency_hz: ArrayLike) -> Float64s:
        # The band at 0 Hz is put where its edge with the next comes out at 0.5 Hz.
        given_hz = np.asarray(frequency_hz, float)
        return np.log10(np.maximum(given_hz, 0.25)) if self.logarithmic else given_hz

    def frequency_hz(self, height: float) -> float:
        return 10 ** min(height, 30) if self.logarithmic else height

    @property
    def whole(self) -> Span:
        low, high = self.height([0.5 * self.logarithmic, self.nyquist_hz]).tolist()
        return low, high

    @property
    def usual(self) -> Span:
        lowest_hz = lowest_drawn_hz(self.nyquist_hz) * self.logarithmic
        return float(self.height(lowest_hz)), self.whole[1]

    def axis(self) -> Axis:
        if not self.logarithmic:
            return Axis("Frequency", "Hz")
        return Axis("Frequency", "Hz", text=lambda at, _: f"{10**at:.6g}", ticks=_decade_ticks)


def _decade_ticks(low: float, high: float, length_px: float) -> Ticks:
    decade_px = length_px / max(high - low, 1e-9)
    if high - low < 0.7:
        least_hz = 10**high * math.log(10) * 2 * _LABEL_PX / max(decade_px, 1)
        power = 10.0 ** math.floor(math.log10(least_hz))
        step_hz = next(power * each for each in (1, 2, 5, 10) if power * each >= least_hz)
        steps = np.arange(math.ceil(10**low / step_hz), 10**high / step_hz)
        return [(1, np.log10(steps * step_hz).tolist())]
    roomy = (m for m in _MANTISSAS if np.diff(np.log10([*m, 10])).min() * decade_px > _LABEL_PX)
    decades = np.arange(math.floor(low), high)
    ticks = np.add.outer(decades, np.log10(next(roomy, (1,)))).ravel()
    return [(1, ticks[(ticks >= low) & (ticks <= high)].tolist())]


def ruler_axis(ruler: Ruler, start: datetime | None) -> Axis:
    if not ruler.closed or len(ruler.coverage.starts_s) == 1:
        return time_axis(start)
    clock = _ClosedClock(ruler, start)
    title = f"UTC (first day {start:%Y-%m-%d})" if start else "Time (s)"
    return Axis(f"{title}, with the gaps closed", text=clock.text, ticks=clock.ticks)


class _ClosedClock:
    """A round time that falls in a gap moves to the sound after it, and names that."""

    def __init__(self, ruler: Ruler, start: datetime | None) -> None:
        self._ruler, self._start = ruler, start
        self._origin_s = start.timestamp() if start else 0.0
        self._dated: set[float] = set()

    def ticks(self, low_s: float, high_s: float, length_px: float) -> Ticks:
        coverage, (start_s, end_s) = self._ruler.coverage, self._ruler.span_s((low_s, high_s))
        seen = (coverage.ends_s > start_s) & (coverage.starts_s < end_s)
        starts_s = np.maximum(coverage.starts_s[seen], start_s)
        ends_s = np.minimum(coverage.ends_s[seen], end_s)
        apart_s, stretch = (high_s - low_s) * TICK_PX / max(length_px, TICK_PX), 1.0
        if len(starts_s) > _FEW_RUNS:
            stretch = float(np.median(np.diff(starts_s)) / np.mean(ends_s - starts_s))
        spacing_s = round_spacing_s(apart_s * max(stretch, 1))
        firsts, lasts = (np.array([starts_s, ends_s]) + self._origin_s) // spacing_s
        steps = cells_touched(firsts.astype(np.int64), lasts.astype(np.int64) + 1)
        times_s = steps * spacing_s - self._origin_s
        places_s: list[float] = []
        for place_s in coverage.to_sound_s(times_s[times_s >= start_s]).tolist():
            if place_s < coverage.sound_s and (
                not places_s or place_s > places_s[-1] + 0.7 * apart_s
            ):
                places_s.append(place_s)
        days = (self._ruler.time_s([low_s, *places_s]) + self._origin_s) // DAY_S
        self._dated = {place for place, new in zip(places_s, np.diff(days), strict=True) if new}
        self._dated = self._dated or set(places_s[len(places_s) // 2 :][:1])
        return [(spacing_s, places_s)]

    def text(self, place_s: float, spacing_s: float) -> str:
        time_s = float(self._ruler.time_s(place_s))
        if self._start is None:
            return f"{time_s:.0f}"
        text, date = (clock_text(self._origin_s, time_s, each) for each in (spacing_s, DAY_S))
        return f"{date} {text}" if place_s in self._dated and text != date else text


def moment_text(start: datetime | None, time_s: float) -> str:
    return f"{start + timedelta(seconds=time_s):%Y-%m-%d %H:%M:%S}" if start else f"{time_s:.0f} s"


def duration_text(duration_s: float) -> str:
    for unit_s, name in ((DAY_S, "days"), (3600, "h"), (60, "min")):
        if duration_s >= unit_s * (3 if name == "days" else 1):
            return f"{duration_s / unit_s:.3g} {name}"
    return f"{duration_s:.2g} s"
