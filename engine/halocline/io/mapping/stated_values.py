"""Finds the values that a foreign file states: rate, pitch, sound speed, pulse and geometry."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from halocline.io.mapping.start_times import parse_time
from halocline.io.readers.containers import Container, Node

# In lower case, without separators or units.
_USUAL_NAMES = {
    "sample_rate_hz": "fs sr srate rate fsamp fsample samprate samplerate samplingrate samplefreq "
    "samplingfreq samplefrequency samplingfrequency outputdatarate",
    "sample_interval_s": "dt deltat sampleinterval samplinginterval sampleperiod samplingperiod",
    "element_spacing_m": "elementspacing elementpitch sensorspacing channelspacing "
    "hydrophonespacing spatialsamplinginterval",
    "sound_speed_mps": "c c0 soundspeed speedofsound soundvelocity phvelocity",
    "centre_frequency_hz": "fc centrefreq centerfreq centrefrequency centerfrequency "
    "carrierfrequency",
    "bandwidth_hz": "b bw bandwidth",
    "pulse_s": "tp pulselength pulseduration pulsewidth",
    "start_s": "t0",
    "frame_rate_hz": "fps framerate",
}
_FIELD_OF_NAME = {name: field for field, names in _USUAL_NAMES.items() for name in names.split()}
_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "millisecond": 1e-3, "us": 1e-6}
_SECONDS |= {"µs": 1e-6, "microsecond": 1e-6, "ns": 1e-9, "nanosecond": 1e-9}
_SECONDS |= {"minute": 60.0, "hour": 3600.0, "day": 86400.0}
_UNITS = {
    "hz": {"hz": 1.0, "hertz": 1.0, "1/s": 1.0, "sps": 1.0, "fps": 1.0, "khz": 1e3, "mhz": 1e6},
    "s": _SECONDS,
    "m": {"m": 1.0, "meter": 1.0, "metre": 1.0, "cm": 1e-2, "mm": 1e-3},
    "mps": {"m/s": 1.0, "mps": 1.0, "m s-1": 1.0, "km/s": 1e3},
}
_UNIT_SUFFIX = re.compile(r"_(hz|khz|mhz|s|ms|us|ns|m|cm|mm|mps)$")
# A short name outside these ranges means something else, or has another unit.
_PLAUSIBLE = {"sound_speed_mps": (200.0, 2e4), "start_s": (-1e3, 1e3), "pulse_s": (0.0, 1e2)}
_PLAUSIBLE |= {"centre_frequency_hz": (1.0, 1e9), "bandwidth_hz": (1.0, 1e9)}
_QUANTITY = re.compile(r"\s*([+-]?\d+\.?\d*(?:[eE][+-]?\d+)?)\s*([^\d,.].*)?")
_TIME_NAMES = {"t", "time", "times", "timestamp", "timestamps", "timevector", "timeaxis"}
_POSITION_NAMES = {"elxc", "elementx", "elementpositions", "elementposition"}
_MATLAB_DAYS = (693_962, 800_000)  # datenum from 1900 on
_PROBE_VALUES = 512
_OWN_DATA_VALUES = 256


@dataclass(frozen=True, slots=True)
class Stated:
    value: Any
    source: str  # where in the file
    nearness: float = 0  # the nearest statement to the dataset wins


@dataclass(frozen=True, slots=True)
class Clock:
    """What an evenly spaced time vector says."""

    source: str
    rate_hz: float
    first_s: float
    start_time: datetime | None


def stated_values(
    dataset: Node, nodes: Sequence[Node], fields: Sequence[str]
) -> dict[str, list[Stated]]:
    """Return, for each of `fields` that the file mentions, its nearest distinct statements."""
    found: dict[str, list[Stated]] = {}
    for name, value, unit, place in _scalars(dataset, nodes):
        field, number = (name, value) if name in fields else _recognise(name, value, unit)
        if field == "sample_interval_s" and not isinstance(number, str):
            field, number = "sample_rate_hz", 1 / number
        if field in fields:
            nearness = place.nearness + (0.25 if name == field else 0)
            found.setdefault(field, []).append(Stated(_number(number), place.source, nearness))
    return {field: _nearest(statements) for field, statements in found.items()}


def is_time_vector(node: Node) -> bool:
    name = _split_unit(node.name)[0]
    return node.numeric and len(node.long_axes) == 1 and name in _TIME_NAMES


def time_vector(dataset: Node, nodes: Sequence[Node]) -> Node | None:
    """The nearest time vector that is as long as one of the dataset's axes."""
    vectors = [node for node in nodes if is_time_vector(node) and node.path != dataset.path]
    fitting = [node for node in vectors if node.size > 1 and node.size in (dataset.shape or ())]
    return max(fitting, key=lambda node: _shared_depth(node.path, dataset.path), default=None)


def read_clock(container: Container, vector: Node) -> Clock | None:
    """Return None for a vector that is uneven, or whose unit is in doubt."""
    unit, _, since = (_unit_of(vector) or _split_unit(vector.name)[1]).partition(" since ")
    seconds = _scale("s", unit)
    index: list[Any] = [0] * len(vector.shape or ())
    places = np.unique(np.linspace(0, vector.size - 1, 9).astype(np.int64))
    stored = []
    for place in places.tolist():
        index[vector.long_axes[0]] = slice(place, place + _PROBE_VALUES)
        stored.append(np.asarray(container.array(vector.path)[tuple(index)]).real)
    counts = np.concatenate([p + np.arange(len(s)) for p, s in zip(places, stored, strict=True)])
    values = np.concatenate(stored)
    if seconds is None or not np.isfinite(values).all() or values[-1] <= values[0]:
        return None
    first, elapsed = float(values[0]), (values - values[0]).astype(np.float64)
    step = float(elapsed[-1] / (vector.size - 1))
    rounding = float(np.spacing(np.abs(values).max())) if values.dtype.kind == "f" else 1.0
    if np.abs(elapsed - counts * step).max() > step / 2 + 2 * rounding:
        return None
    if not unit and (step >= 1 or _MATLAB_DAYS[0] < first < _MATLAB_DAYS[1]):
        return None  # sample numbers, milliseconds or days
    epoch = parse_time(since) if abs(first * seconds) < 1e11 else None
    start_time = epoch + timedelta(seconds=first * seconds) if epoch else None
    return Clock(vector.path, float(f"{1 / (step * seconds):.10g}"), first * seconds, start_time)


def element_spacing(container: Container, nodes: Sequence[Node], count: int) -> Stated | None:
    """The step of a vector of evenly spaced element positions."""
    for node in nodes:
        if node.numeric and node.size == count > 1 and _split_unit(node.name)[0] in _POSITION_NAMES:
            metres = _scale("m", _unit_of(node) or _split_unit(node.name)[1])
            steps = np.diff(np.ravel(container.array(node.path)[...]).real.astype(np.float64))
            if metres and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0):
                return Stated(float(f"{steps.mean() * metres:.10g}"), node.path)
    return None


def _scalars(dataset: Node, nodes: Sequence[Node]) -> Iterator[tuple[str, Any, str, Stated]]:
    """Yield name, value, unit and place. What sits beside other data describes that data."""
    others = [
        node
        for node in nodes
        if node.size >= _OWN_DATA_VALUES and node.path != dataset.path and not is_time_vector(node)
    ]
    taken = {node.path for node in others} | {node.path.rpartition("/")[0] for node in others}
    taken = {path for path in taken if not dataset.path.startswith(f"{path}/")}
    for node in nodes:
        if node.path in taken or node.path.rpartition("/")[0] in taken:
            continue
        nearness = _shared_depth(node.path, dataset.path)
        if node.value is not None:
            yield node.name, node.value, _unit_of(node), Stated(None, node.path, nearness)
        for name, value in node.attributes.items():
            place = Stated(None, f"{node.path.rstrip('/')}@{name}", nearness)
            yield name, value, _unit_beside(node.attributes, name), place


def _recognise(name: str, value: Any, unit: str) -> tuple[str, float | str]:
    """Return the field that a usual name stands for, or "", and the value in the field's unit.

    A value in an unknown unit comes back as text.
    """
    plain, suffix = _split_unit(name)
    field = _FIELD_OF_NAME.get(plain, "")
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value)):
        value, unit = float(match[1]), match[2] or unit
    if not field or isinstance(value, bool) or not isinstance(value, int | float):
        return "", math.nan
    scale = _scale(field.rpartition("_")[2], unit or suffix)
    low, high = _PLAUSIBLE.get(field, (1e-10, 1e10))
    if scale is None:
        return field, f"{value:g} {unit or suffix}"
    if not low <= value * scale <= high:
        return "", math.nan
    return field, value * scale


def _number(value: Any) -> Any:
    match = _QUANTITY.fullmatch(value) if isinstance(value, str) else None
    return float(match[1]) if match and not match[2] else value


def _nearest(statements: list[Stated]) -> list[Stated]:
    nearness = max(statement.nearness for statement in statements)
    distinct = {
        f"{s.value:.6g}" if isinstance(s.value, int | float) else str(s.value): s
        for s in reversed(statements)
        if s.nearness == nearness
    }
    return list(distinct.values())[::-1]


def _scale(dimension: str, unit: str) -> float | None:
    unit = unit.strip().lower()
    known = _UNITS[dimension]
    return known.get(unit, known.get(unit.removesuffix("s"))) if unit else 1.0


def _split_unit(name: str) -> tuple[str, str]:
    match = _UNIT_SUFFIX.search(name.lower())
    if match is None or name.lower() == "f_s":
        return _plain(name), ""
    return _plain(name[: match.start()]), match[1]


def _unit_of(node: Node) -> str:
    return _unit_beside(node.attributes, "")


def _unit_beside(attributes: Mapping[str, Any], name: str) -> str:
    wanted = (f"{name}{joint}unit{plural}".lower() for joint in ("", "_") for plural in ("", "s"))
    lowered = {key.lower(): value for key, value in attributes.items()}
    return next((str(lowered[key]) for key in wanted if key in lowered), "")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _shared_depth(path: str, other: str) -> int:
    pairs = list(zip(path.split("/"), other.split("/"), strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))
