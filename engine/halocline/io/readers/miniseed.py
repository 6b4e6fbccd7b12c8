"""miniSEED: records are indexed once, and decoded only when their samples are read."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pymseed import DataEncoding, MiniSEEDError, MS3Record, MS3TraceList, PymseedError

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming
from halocline.io.lazy import Box, BoxArray, box_shape, indices
from halocline.io.limits import MAX_CHANNELS, MAX_SAMPLES, check_limit
from halocline.io.readers.formats import MINISEED_RECORD
from halocline.io.timeline import Stretch
from halocline.progress import Progress

_RECORD = np.dtype([(name, np.int64) for name in ("time_ns", "count", "file", "offset", "size")])
_RATE_TOLERANCE = 1e-4  # libmseed's own, within which records belong to one series
_MAX_DAMAGED_PLACES = 1000
_SEARCH_BYTES = 2**20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class _Channel:
    records: NDArray[np.void]
    starts: NDArray[np.int64]  # on the timeline, rising
    reach: NDArray[np.int64]  # the latest end of any record so far


def read_miniseed(paths: Sequence[Path], progress: Progress) -> list[Stretch]:
    """Return the stretches in which any channel has samples; the others are NaN there."""
    found, notices = _index(paths, progress)
    if not found:
        raise FileFault(f"{paths[0].name}: It is damaged, or holds no samples.")
    rate_hz = max(rate for _, rate in found)
    kept = sorted(key for key in found if key[1] > rate_hz * (1 - _RATE_TOLERANCE))
    names = list(dict.fromkeys(name for name, _ in kept))
    if left_out := sorted({f"{n} at {rate:g} Hz" for n, rate in found.keys() - set(kept)}):
        notices.append(f"Slower channels are left out: {', '.join(left_out)}.")
    if len(names) > 1:
        notices.append(f"Channels: {', '.join(f'{i} is {n}' for i, n in enumerate(names))}.")
    notices.append("miniSEED has no full scale: levels are relative to one count.")
    by_name = defaultdict(list)
    for key in kept:
        by_name[key[0]].append(np.frombuffer(found[key], _RECORD))
    tables = [np.sort(np.concatenate(parts), order="time_ns") for parts in by_name.values()]
    origin_ns = min(int(table["time_ns"][0]) for table in tables)
    with naming(paths[0]):
        check_limit(len(names), MAX_CHANNELS, "channels")
        span_s = (max(int(table["time_ns"][-1]) for table in tables) - origin_ns) / 1e9
        check_limit(span_s * rate_hz, MAX_SAMPLES, "samples from its start to its end")
    channels = [_place(table, origin_ns, rate_hz) for table in tables]
    origin = _EPOCH + timedelta(microseconds=origin_ns // 1000)
    return [
        Stretch(
            path=paths[file],
            samples=_Samples(paths, channels, start, stop),
            rate_hz=rate_hz,
            start_time=origin + timedelta(seconds=start / rate_hz),
            notices=tuple(notices),
        )
        for file, start, stop in _runs(channels)
    ]


def _index(
    paths: Sequence[Path], progress: Progress
) -> tuple[dict[tuple[str, float], "array[int]"], list[str]]:
    found: dict[tuple[str, float], array[int]] = defaultdict(lambda: array("q"))
    notices = []
    for file, path in enumerate(paths):
        progress(file / len(paths))
        lost_bytes = 0
        with naming(path, PymseedError), path.open("rb") as stream:
            position = 0
            for offset, record in _records(stream):
                count, size, rate_hz = record.samplecnt, record.reclen, record.samprate
                if count > 0 and rate_hz > 0 and record.encoding != DataEncoding.TEXT:
                    key = (record.sourceid.removeprefix("FDSN:"), rate_hz)
                    found[key].extend((record.starttime, count, file, offset, size))
                lost_bytes, position = lost_bytes + offset - position, offset + size
            lost_bytes += path.stat().st_size - position
        if lost_bytes:
            notices.append(f"{path.name} is damaged: {lost_bytes:,} bytes are left out.")
    return found, notices


def _records(stream: BinaryIO) -> Iterator[tuple[int, MS3Record]]:
    """Yield each record's header and offset; after damage, go on from the next record."""
    offset = 0
    for _ in range(_MAX_DAMAGED_PLACES):
        stream.seek(offset)
        try:
            for record in MS3Record.from_filelike(stream):
                yield offset, record
                offset += record.reclen
            return
        except MiniSEEDError:
            stream.seek(offset + 1)
            if (following := MINISEED_RECORD.search(stream.read(_SEARCH_BYTES))) is None:
                return
            offset += 1 + following.start()


def _place(records: NDArray[np.void], origin_ns: int, rate_hz: float) -> _Channel:
    """A record that starts within a sample of the last one's end follows it without a gap."""
    stated = (records["time_ns"] - origin_ns) * (rate_hz / 1e9)
    starts, end = np.empty(len(records), np.int64), -np.inf
    for position, (start, count) in enumerate(
        zip(stated.tolist(), records["count"].tolist(), strict=True)
    ):
        starts[position] = placed = end if abs(start - end) < 0.9 else round(start)
        end = placed + count
    return _Channel(records, starts, np.maximum.accumulate(starts + records["count"]))


def _runs(channels: list[_Channel]) -> list[tuple[int, int, int]]:
    starts = np.concatenate([channel.starts for channel in channels])
    records = np.concatenate([channel.records for channel in channels])
    order = np.argsort(starts, kind="stable")
    starts, files = starts[order], records["file"][order]
    reach = np.maximum.accumulate(starts + records["count"][order])
    gaps = starts[1:] > reach[:-1]
    next_file = (starts[1:] == reach[:-1]) & (files[1:] != files[:-1])
    firsts = np.flatnonzero(np.r_[True, gaps | next_file])
    stops = reach[np.r_[firsts[1:], len(starts)] - 1]
    return list(zip(files[firsts].tolist(), starts[firsts].tolist(), stops.tolist(), strict=True))


class _Samples(BoxArray):
    def __init__(
        self, paths: Sequence[Path], channels: list[_Channel], start: int, stop: int
    ) -> None:
        super().__init__((stop - start, len(channels)), np.float64)
        self._paths, self._channels, self._start = paths, channels, start

    def read(self, box: Box) -> NDArray[np.float64]:
        out = np.empty(box_shape(box))
        start, stop = box[0].start + self._start, box[0].stop + self._start
        for column, number in enumerate(indices(box[1])):
            out[:, column] = self._decode(self._channels[number], start, stop)[:: box[0].step]
        return out

    def _decode(self, channel: _Channel, start: int, stop: int) -> NDArray[np.float64]:
        out = np.full(stop - start, np.nan)
        chosen = slice(
            channel.reach.searchsorted(start, "right"), channel.starts.searchsorted(stop)
        )
        records, starts = channel.records[chosen], channel.starts[chosen]
        follows = (starts[1:] == starts[:-1] + records["count"][:-1]) & (
            np.diff(records["file"]) == 0
        )
        edges = [0, *(np.flatnonzero(~follows) + 1).tolist(), len(records)] if len(records) else []
        for low, high in pairwise(edges):
            first = int(starts[low])
            values = self._unpack(records[low:high])[max(start - first, 0) : max(stop - first, 0)]
            place = max(first - start, 0)
            out[place : place + len(values)] = values
        return out

    def _unpack(self, records: NDArray[np.void]) -> NDArray[Any]:
        """Decode records that follow one another, in one call to libmseed."""
        path = self._paths[records["file"][0]]
        with naming(path, PymseedError), path.open("rb") as stream:
            stored = bytearray()
            for offset, size in records[["offset", "size"]].tolist():
                stream.seek(offset)
                stored += stream.read(size)
            traces = MS3TraceList.from_buffer(stored, unpack_data=True)
            parts = [segment.np_datasamples for trace in traces for segment in trace]
            if sum(map(len, parts)) != records["count"].sum():
                raise InputError("It is damaged, or has changed since it was opened.")
            return np.concatenate(parts)
