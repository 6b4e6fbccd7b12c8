"""What a vector of times says: the rate, the start, and where the recording paused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.readers.containers.tree import Container, Node, shared_depth, unit_beside
from halocline.io.timeline.stretches import Run
from halocline.io.timeline.time_texts import parse_time
from halocline.io.units import split_unit, unit_scale

_TIME_NAME = re.compile(r"t|tt|time(vector|vec|axis|coord)|.*(?<!vs)time(s|stamps?)?")
_MATLAB_DAYS = (693_962, 800_000)  # datenum from 1900 on
_SINCE_1970_S = (6e8, 4e9)  # 1989 to 2096
_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PROBE_VALUES = 512
_MOST_LOADED_VALUES = 2**26
_SAMPLES_A_PAUSE = 50  # at least, on average


@dataclass(frozen=True, slots=True)
class Clock:
    source: str
    rate_hz: float
    first_s: float
    start_time: datetime | None
    is_unit_known: bool
    runs: tuple[Run, ...] = ()


def is_time_vector(node: Node) -> bool:
    if not node.numeric or len(node.long_axes) != 1:
        return False
    by_name = _TIME_NAME.fullmatch(split_unit(node.name)[0])
    return bool(by_name) or " since " in unit_beside(node.attributes)


def time_vector(dataset: Node, nodes: Sequence[Node], lengths: Sequence[int]) -> Node | None:
    """The nearest time vector that has one of these lengths."""
    vectors = [node for node in nodes if node.size in lengths and node.path != dataset.path]
    return max(
        filter(is_time_vector, vectors),
        key=lambda node: (shared_depth(node.path, dataset.path), node.name in dataset.axis_names),
        default=None,
    )


def epoch_time(
    first: float, unit: str, calendar: str = "standard"
) -> tuple[float | None, datetime | None]:
    """Return the seconds in one of `unit`, and the time that `first` stands for, if known.

    A number with no epoch is a time only if it is a recent one in seconds to nanoseconds from 1970.
    """
    unit, *since = re.split(r"\s+since\s+", unit.strip(), maxsplit=1)
    seconds = unit_scale("s", unit)
    if since:
        epoch = parse_time(since[0])
        if not (seconds and epoch and calendar in _REAL_CALENDARS and abs(first * seconds) < 1e11):
            return seconds, None
        if epoch.year <= 1582 and calendar != "proleptic_gregorian":  # it counts Julian days
            return seconds, None
        try:
            return seconds, epoch.replace(tzinfo=epoch.tzinfo or UTC) + timedelta(
                seconds=first * seconds
            )
        except OverflowError:
            return seconds, None
    for scale in [seconds] if unit else [1.0, 1e-3, 1e-6, 1e-9]:
        if scale and _SINCE_1970_S[0] < first * scale < _SINCE_1970_S[1]:
            return scale, _EPOCH + timedelta(seconds=first * scale)
    return seconds if unit else None, None


def read_times(
    container: Container, vector: Node
) -> tuple[NDArray[np.float64], datetime | None] | None:
    """Each time in seconds after the first, and the first in UTC if it is known."""
    values = np.ravel(container.array(vector.path)[...]).real
    seconds, start_time = _epoch(vector, float(values[0]))
    if seconds is None or not np.isfinite(values).all():
        return None
    return (values - values[0]).astype(np.float64) * seconds, start_time


def read_clock(container: Container, vector: Node) -> Clock | None:
    """Return None for a vector that is irregular, or whose unit is in doubt."""
    index: list[Any] = [0] * len(vector.shape or ())
    places = np.unique(np.linspace(0, vector.size - 1, 9).astype(np.int64))
    array, stored = container.array(vector.path), []
    for place in places.tolist():
        index[vector.long_axes[0]] = slice(place, place + _PROBE_VALUES)
        stored.append(np.asarray(array[tuple(index)]).real)
    counts = np.concatenate([p + np.arange(len(s)) for p, s in zip(places, stored, strict=True)])
    values = np.concatenate(stored)
    if not np.isfinite(values).all() or values[-1] <= values[0]:
        return None
    first, elapsed = float(values[0]), (values - values[0]).astype(np.float64)
    step, runs = float(elapsed[-1] / (vector.size - 1)), tuple[Run, ...]()
    rounding = float(np.spacing(np.abs(values).max())) if values.dtype.kind == "f" else 1.0
    error = np.abs(elapsed - counts * step).max()
    if error > step / 2 + 2 * rounding:
        if vector.size > _MOST_LOADED_VALUES or not (paused := _pauses(np.ravel(array[...]).real)):
            return None
        step, runs = paused
    seconds, start_time = _epoch(vector, first)
    has_unit = bool(_unit(vector))
    if seconds is None and (has_unit or step >= 1 or _MATLAB_DAYS[0] < first < _MATLAB_DAYS[1]):
        return None  # sample numbers, milliseconds or days
    doubt = rounding / elapsed[-1] if error else 0
    rate_hz = _simplest(1 / (step * (seconds or 1)), max(doubt, 1e-10))
    return Clock(
        vector.path, rate_hz, first * (seconds or 1), start_time, seconds is not None, runs
    )


def _unit(vector: Node) -> str:
    return unit_beside(vector.attributes) or split_unit(vector.name)[1]


def _epoch(vector: Node, first: float) -> tuple[float | None, datetime | None]:
    return epoch_time(
        first, _unit(vector), str(vector.attributes.get("calendar", "standard")).lower()
    )


def _pauses(values: NDArray[Any]) -> tuple[float, tuple[Run, ...]] | None:
    """The step and the unbroken runs of times that are even but for a few jumps forward."""
    elapsed = (values - values[0]).astype(np.float64)
    steps = np.diff(elapsed)
    usual = np.median(steps)
    jumps = steps > 1.5 * usual
    if not (
        usual > 0 and (steps > usual / 2).all() and 0 < jumps.sum() <= len(steps) / _SAMPLES_A_PAUSE
    ):
        return None
    step, firsts = float(steps[~jumps].mean()), [0, *(np.flatnonzero(jumps) + 1).tolist()]
    stops = [*firsts[1:], len(values)]
    runs = (Run(a, b, round(elapsed[a] / step)) for a, b in zip(firsts, stops, strict=True))
    return step, tuple(runs)


def _simplest(value: float, tolerance: float) -> float:
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 13))
    return next((each for each in rounded if abs(each / value - 1) <= tolerance), value)
