"""SEG-Y, through segyio: each field record is a ping, and each of its traces a channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import segyio
from numpy.typing import NDArray
from segyio import BinField, TraceField

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.lazy import Box, Fetched, box_shape, indices
from halocline.io.readers.containers.tree import ListedContainer

_FORMAT_BYTE = 3224  # where the code of the samples' type stands; it is under 256
_FEET, _ARC_SECONDS, _DEGREES = 2, 2, 3
_IN_UTC = (2, 4)


def open_segy(path: Path, head: bytes) -> ListedContainer:
    endian = "little" if head[_FORMAT_BYTE : _FORMAT_BYTE + 1].strip(b"\0") else "big"

    @contextmanager
    def opened() -> Iterator[Any]:
        with naming(path, RuntimeError, ValueError, IndexError):
            try:
                file = segyio.open(str(path), ignore_geometry=True, endian=endian)
            except RuntimeError as error:
                raise InputError("It is cut short, or its traces differ in length.") from error
            with file:
                yield file

    with opened() as file:
        records = file.attributes(TraceField.FieldRecord)[:]
        changes = np.flatnonzero(np.diff(records)) + 1
        width = int(changes[0]) if len(changes) else len(records)
        is_even = np.array_equal(changes, np.arange(width, len(records), width))
        width = width if is_even and width > 1 and not len(records) % width else len(records)
        shape, dtype = (len(records) // width, width, len(file.samples)), file.dtype
        container = ListedContainer(path, _attributes(file))
        _add_positions(container, file, width)
        if shape[0] > 1 and all(times := list(map(_start_time, file.header[::width]))):
            seconds = [(time - times[0]).total_seconds() for time in times if time and times[0]]
            container.add("ping_time", np.array(seconds), {"units": "s"})

    def fetch(box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box), dtype)
        with opened() as file:
            for traces, ping in zip(out, indices(box[0]), strict=True):
                for trace, channel in zip(traces, indices(box[1]), strict=True):
                    trace[:] = file.trace[ping * width + channel, box[2]]
        return out

    container.add("traces", Fetched(shape, dtype, fetch), axis_names=("ping", "channel", "time"))
    return container


def _attributes(file: Any) -> dict[str, Any]:
    first, attributes = file.header[0], dict[str, Any]()
    stated_us = (file.bin[BinField.Interval], first[TraceField.TRACE_SAMPLE_INTERVAL])
    for name, interval_us in zip(
        ("sample_interval_us", "sampling_interval_us"), stated_us, strict=True
    ):
        if interval_us:
            attributes[name] = interval_us % 2**16
    if delay_ms := first[TraceField.DelayRecordingTime]:
        attributes["t0_ms"] = delay_ms
    if start := _start_time(first):
        zone = "Z" * (first[TraceField.TimeBaseCode] in _IN_UTC)
        attributes["start_time"] = start.isoformat() + zone
    return attributes


def _start_time(header: Any) -> datetime | None:
    year, day = header[TraceField.YearDataRecorded], header[TraceField.DayOfYear]
    if not (1950 < year < 2200 and 1 <= day <= 366):
        return None
    return datetime(year, 1, 1) + timedelta(
        days=day - 1,
        hours=header[TraceField.HourOfDay],
        minutes=header[TraceField.MinuteOfHour],
        seconds=header[TraceField.SecondOfMinute],
    )


def _add_positions(container: ListedContainer, file: Any, count: int) -> None:
    """Those of the first record's receivers, and of the source if the file has them."""
    first = file.header[0]
    scalar = first[TraceField.SourceGroupScalar] or 1
    scale = -1 / scalar if scalar < 0 else float(scalar)
    names, unit = (
        ("easting", "northing"),
        "ft" if file.bin[BinField.MeasurementSystem] == _FEET else "m",
    )
    if (code := first[TraceField.CoordinateUnits]) in (_ARC_SECONDS, _DEGREES):
        names, unit = ("longitude", "latitude"), "deg"
        scale /= 3600 if code == _ARC_SECONDS else 1
    fields = (TraceField.GroupX, TraceField.GroupY)
    places = np.array([file.attributes(field)[:count] for field in fields]) * scale
    if np.ptp(places, axis=1).any():
        for name, values in zip(names, places, strict=True):
            container.add(name, values, {"units": unit})
    if any(source := [first[TraceField.SourceX], first[TraceField.SourceY]]):
        container.add("source_position", np.array(source) * scale, {"units": unit})
