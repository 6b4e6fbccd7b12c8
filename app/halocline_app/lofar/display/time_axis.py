"""A time axis in seconds from the start, or in UTC."""

import math
from datetime import UTC, datetime

import numpy as np

from halocline_app.widgets.panes.view_box import Axis

Ticks = list[tuple[float, list[float]]]  # their spacing, and their places

DAY_S = 86_400
_SPACINGS_S = (
    *(step * 10.0**power for power in range(-4, 0) for step in (1, 2, 5)),
    *(step * unit_s for unit_s in (1, 60) for step in (1, 2, 5, 10, 15, 30)),
    *(step * 3600 for step in (1, 2, 3, 6, 12)),
    *(step * DAY_S for step in (1, 2, 7, 14, 30, 90, 365)),
)
TICK_PX, _UPRIGHT_TICK_PX = 85, 28
_LAST_TIMESTAMP_S = 2.5e11  # datetime ends with the year 9999


def time_axis(start: datetime | None, *, upright: bool = False) -> Axis:
    if start is None:
        return Axis("Time", "s")
    clock = _Clock(start.timestamp(), upright)
    return Axis(f"UTC (first day {start:%Y-%m-%d})", text=clock.text, ticks=clock.ticks)


def round_spacing_s(least_s: float) -> float:
    """The shortest interval that a clock has a round name for, and that is no shorter."""
    return next((each for each in _SPACINGS_S if each >= least_s), least_s)


def clock_text(origin_s: float, time_s: float, spacing_s: float) -> str:
    """A time of day, as exact as `spacing_s` needs. At midnight it is the date."""
    digits = min(max(math.ceil(-math.log10(spacing_s) - 1e-9), 0), 6)
    stamp_s = round(origin_s + time_s, digits)
    if not 0 <= stamp_s < _LAST_TIMESTAMP_S:
        return ""
    moment = datetime.fromtimestamp(stamp_s, UTC)
    if spacing_s >= 60:
        return f"{moment:%H:%M}" if stamp_s % DAY_S and spacing_s < DAY_S else f"{moment:%d %b}"
    return f"{moment:%H:%M:%S.%f}"[: 9 + digits].rstrip(".")


class _Clock:
    """Away from the first day, which the title names, one tick carries the date."""

    def __init__(self, origin_s: float, upright: bool) -> None:
        self._origin_s, self._upright = origin_s, upright
        self._dated_s: float | None = None

    def ticks(self, first_s: float, last_s: float, length_px: float) -> Ticks:
        low_s, high_s = sorted((first_s, last_s))
        apart_px = _UPRIGHT_TICK_PX if self._upright else TICK_PX
        spacing_s = round_spacing_s((high_s - low_s) * apart_px / max(length_px, apart_px))
        phase_s = self._origin_s % spacing_s
        steps = range(
            math.ceil((low_s + phase_s) / spacing_s), int((high_s + phase_s) // spacing_s) + 1
        )
        ticks_s = [step * spacing_s - phase_s for step in steps]
        days = (self._origin_s + np.array([0, low_s, high_s])) // DAY_S
        later = days[0] != days[1] == days[2]
        self._dated_s = ticks_s[len(ticks_s) // 2] if later and ticks_s else None
        return [(spacing_s, ticks_s)]

    def text(self, time_s: float, spacing_s: float) -> str:
        text = clock_text(self._origin_s, time_s, spacing_s)
        if time_s != self._dated_s:
            return text
        return clock_text(self._origin_s, time_s, DAY_S) + ("\n" if self._upright else " ") + text
