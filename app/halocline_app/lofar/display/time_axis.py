"""A time axis in seconds from the start, or in UTC."""

import math
from datetime import UTC, datetime
from functools import partial

from halocline_app.widgets.view_box import Axis

_DAY_S = 86_400
_SPACINGS_S = (
    *(step * 10.0**power for power in range(-4, 0) for step in (1, 2, 5)),
    *(step * unit_s for unit_s in (1, 60) for step in (1, 2, 5, 10, 15, 30)),
    *(step * 3600 for step in (1, 2, 3, 6, 12)),
    *(step * _DAY_S for step in (1, 2, 7, 14, 30, 90, 365)),
)
_TICK_PX, _UPRIGHT_TICK_PX = 85, 28
_LAST_TIMESTAMP_S = 2.5e11  # datetime ends with the year 9999


def time_axis(start: datetime | None, *, upright: bool = False) -> Axis:
    if start is None:
        return Axis("Time", "s")
    origin_s = start.timestamp()
    return Axis(
        f"UTC, from {start:%Y-%m-%d}",
        text=partial(clock_text, origin_s),
        ticks=partial(_clock_ticks, origin_s, _UPRIGHT_TICK_PX if upright else _TICK_PX),
    )


def clock_text(origin_s: float, time_s: float, spacing_s: float) -> str:
    """A time of day, as exact as `spacing_s` needs. At midnight it is the date."""
    digits = min(max(math.ceil(-math.log10(spacing_s) - 1e-9), 0), 6)
    stamp_s = round(origin_s + time_s, digits)
    if not 0 <= stamp_s < _LAST_TIMESTAMP_S:
        return ""
    moment = datetime.fromtimestamp(stamp_s, UTC)
    if spacing_s >= 60:
        return f"{moment:%H:%M}" if stamp_s % _DAY_S else f"{moment:%d %b}"
    return f"{moment:%H:%M:%S.%f}"[: 9 + digits].rstrip(".")


def _clock_ticks(
    origin_s: float, apart_px: float, first_s: float, last_s: float, length_px: float
) -> list[tuple[float, list[float]]]:
    low_s, high_s = sorted((first_s, last_s))
    least_s = (high_s - low_s) * apart_px / max(length_px, apart_px)
    spacing_s = next((each for each in _SPACINGS_S if each >= least_s), least_s)
    phase_s = origin_s % spacing_s
    steps = range(
        math.ceil((low_s + phase_s) / spacing_s), int((high_s + phase_s) // spacing_s) + 1
    )
    return [(spacing_s, [step * spacing_s - phase_s for step in steps])]
