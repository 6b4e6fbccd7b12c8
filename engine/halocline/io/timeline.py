"""Puts stretches of sound from one or many files on one timeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.faults import FileFault, naming
from halocline.io.lazy import Box, BoxArray, Converted
from halocline.io.limits import MAX_CHANNELS, MAX_SAMPLES, check_limit
from halocline.io.mapping.start_times import start_time
from halocline.io.recordings import LazyArray, Segment, SoundRecording

_NAME_RESOLUTION_S = 1.0
_MAX_CLOCK_DRIFT_S = 2.0
_RATE_TOLERANCE = 1e-5
_OFFSET_PROBE_SAMPLES = 1024
_LARGE_OFFSET = 1e3  # times the spread: single precision then leaves the signal 14 bits


@dataclass(frozen=True, kw_only=True, eq=False)
class Stretch:
    """Unbroken sound from one file."""

    path: Path
    samples: LazyArray  # [time, channel]
    rate_hz: float
    scale: float = 1.0
    start_time: datetime | None = None  # if the file states it to the sample
    notices: tuple[str, ...] = ()


def join(
    stretches: Sequence[Stretch], *, name: str, rate_hz: float | None, utc_offset_h: float | None
) -> SoundRecording:
    """Order by start time, or as given if none has one. `rate_hz` beats the files' own."""
    notices = [notice for stretch in stretches for notice in stretch.notices]
    _check_alike(stretches, compare_rates=rate_hz is None)
    rate_hz = rate_hz or stretches[0].rate_hz
    starts = _start_times(stretches, utc_offset_h, notices)
    order = sorted(range(len(starts)), key=starts.__getitem__) or range(len(stretches))
    origin = min(starts, default=None)
    segments: list[Segment] = []
    for position in order:
        stretch = stretches[position]
        start = segments[-1].stop if segments else 0
        if origin is not None:
            stated = round((starts[position] - origin) / timedelta(seconds=1) * rate_hz)
            slack = 1 if stretch.start_time else _NAME_RESOLUTION_S * rate_hz - 1
            if stated < start - slack:
                segments[-1] = _make_room(segments[-1], stretch, stated, rate_hz, notices)
            if abs(stated - start) > slack:
                start = stated
        segments.append(
            Segment(start=start, samples=stretch.samples, scale=stretch.scale, path=stretch.path)
        )
    with naming(stretches[0].path):
        check_limit(segments[-1].stop, MAX_SAMPLES, "samples from its start to its end")
        check_limit(stretches[0].samples.shape[1], MAX_CHANNELS, "channels")
    return SoundRecording(
        name=name,
        paths=tuple(dict.fromkeys(stretches[position].path for position in order)),
        segments=tuple(_without_large_offset(segments, notices)),
        rate_hz=rate_hz,
        start_time=origin,
        notices=tuple(dict.fromkeys(notices)),
    )


def _check_alike(stretches: Sequence[Stretch], *, compare_rates: bool) -> None:
    first = stretches[0]
    for other in stretches[1:]:
        rates_differ = compare_rates and abs(other.rate_hz / first.rate_hz - 1) > _RATE_TOLERANCE
        if rates_differ or other.samples.shape[1] != first.samples.shape[1]:
            raise FileFault(
                f"{other.path.name}: It has {_format(other)}, but {first.path.name} has "
                f"{_format(first)}. Open together only the files of one recorder."
            )


def _format(stretch: Stretch) -> str:
    channels = stretch.samples.shape[1]
    return f"{channels} channel{'s' * (channels != 1)} at {stretch.rate_hz:g} Hz"


def _start_times(
    stretches: Sequence[Stretch], utc_offset_h: float | None, notices: list[str]
) -> list[datetime]:
    """Return every stretch's start, or nothing if they are to follow one another."""
    found = [
        (stretch.start_time, True) if stretch.start_time else start_time(stretch.path, utc_offset_h)
        for stretch in stretches
    ]
    starts = [time for time, _ in found if time is not None]
    if not starts and len({stretch.path for stretch in stretches}) > 1:
        notices.append("The names hold no start times, so the files are joined in name order.")
    if not all(certain for _, certain in found):
        notices.append("Times in file names are taken as UTC; if they are local, set the offset.")
    for stretch, (time, _) in zip(stretches, found, strict=True):
        if starts and time is None:
            raise FileFault(
                f"{stretch.path.name}: Its name has no start time, unlike those of the other "
                "files. Leave it out, or add one such as _20190604_182000."
            )
    return starts


def _make_room(
    earlier: Segment, later: Stretch, start: int, rate_hz: float, notices: list[str]
) -> Segment:
    """A sample clock that runs fast makes files overlap a little; true times matter more."""
    assert earlier.path is not None
    overlap_s = (earlier.stop - start) / rate_hz
    if start <= earlier.start or (overlap_s > _MAX_CLOCK_DRIFT_S and not later.start_time):
        raise FileFault(
            f"{later.path.name}: It overlaps {earlier.path.name} by {overlap_s:g} s. "
            "Open together only the files of one recorder, each once."
        )
    notices.append(f"The last {overlap_s:.3g} s of {earlier.path.name} overlap the next file.")
    return replace(earlier, samples=_Head(earlier.samples, start - earlier.start))


class _Head(BoxArray):
    def __init__(self, source: LazyArray, length: int) -> None:
        super().__init__((length, *source.shape[1:]), source.dtype)
        self._source = source

    def read(self, box: Box) -> NDArray[Any]:
        return self._source[box]


def _without_large_offset(segments: list[Segment], notices: list[str]) -> list[Segment]:
    """Analysis is in single precision, where a pressure sensor's offset would swamp its signal."""
    if np.can_cast(segments[0].samples.dtype, np.float32):
        return segments
    probe = np.ma.masked_invalid(segments[0].samples[:_OFFSET_PROBE_SAMPLES].astype(np.float64))
    level, spread = probe.mean(axis=0).filled(0), probe.std(axis=0).filled(0)
    offsets = np.where((spread > 0) & (np.abs(level) > _LARGE_OFFSET * spread), level, 0)
    if not offsets.any():
        return segments
    notices.append(f"A steady offset of up to {np.abs(offsets).max():.6g} was removed.")

    def centre(block: NDArray[Any], box: Box) -> NDArray[Any]:
        return block - offsets[box[1]]

    return [replace(s, samples=Converted(s.samples, centre, np.float64)) for s in segments]
