"""miniSEED and full SEED. libmseed indexes blocks of records, and decodes those that are read."""

import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from mmap import ACCESS_READ, mmap
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymseed import MiniSEEDError, MS3Record, MS3TraceList, PymseedError, get_error_messages

from halocline.io.faults import FileFault, naming, some_of
from halocline.io.lazy import Box, BoxArray, box_shape, indices
from halocline.io.limits import MAX_CHANNELS, MAX_SAMPLES, check_limit
from halocline.io.readers.formats import MINISEED_RECORD, natural_key
from halocline.io.timeline.stretches import Stretch
from halocline.parallel import map_blocks
from halocline.progress import Progress

_BLOCK_BYTES = 2**19
_CHECKED_BYTES = 2**24  # a recording this small is decoded as it opens, so damage is known at once
_CACHED_BYTES = 2**26
_LONGEST_RECORD_BYTES = 2**17
_HEADER_BYTES = 56
_MAX_FALSE_STARTS = 1000
_RATE_TOLERANCE = 1e-4  # libmseed's own, within which records belong to one series
_NO_SAMPLES = re.compile(rb"[0-9]{6}[VAST ][ *]")  # SEED's control headers, and its filling
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Block(NamedTuple):
    """Whole records that follow one another in a file."""

    path: Path
    first_byte: int
    stop_byte: int


class _Piece(NamedTuple):
    """A block's unbroken samples of one channel."""

    time_ns: int
    length: int
    block: _Block
    number: int  # among the pieces of its block


@dataclass(frozen=True, eq=False)
class _Channel:
    pieces: list[_Piece]
    starts: NDArray[np.int64]  # on the timeline, rising
    stops: NDArray[np.int64]
    reach: NDArray[np.int64]  # the latest stop so far


def read_miniseed(paths: Sequence[Path], damage: list[str], progress: Progress) -> list[Stretch]:
    """Return the stretches in which any channel has samples; the others are NaN there."""
    found, notices = _index(paths, progress)
    if not found:
        raise FileFault(f"{paths[0].name}: It has no record with samples that libmseed can read.")
    rate_hz = max(rate for _, rate in found)
    by_name: dict[str, list[_Piece]] = defaultdict(list)
    slower = []
    for (name, rate), pieces in sorted(found.items(), key=lambda item: natural_key(item[0][0])):
        if rate > rate_hz * (1 - _RATE_TOLERANCE):
            by_name[name] += pieces
        else:
            slower.append(f"{name} at {rate:g} Hz")
    names = _in_channel_order(by_name, paths)
    if slower:
        notices.append(f"Slower channels are left out: {some_of(slower)}.")
    if len(names) > 1:
        notices.append(f"Channels: {', '.join(f'{i} is {n}' for i, n in enumerate(names))}.")
    notices.append("miniSEED has no full scale: levels are relative to one count.")
    times_ns = [piece.time_ns for pieces in by_name.values() for piece in pieces]
    origin_ns = min(times_ns)
    with naming(paths[0]):
        check_limit(len(names), MAX_CHANNELS, "channels")
        span_s = (max(times_ns) - origin_ns) / 1e9
        check_limit(span_s * rate_hz, MAX_SAMPLES, "samples from its start to its end")
    channels = [_place(sorted(by_name[name]), origin_ns, rate_hz) for name in names]
    decoder = _Decoder(damage)
    blocks = sorted({piece.block for channel in channels for piece in channel.pieces})
    if sum(block.stop_byte - block.first_byte for block in blocks) <= _CHECKED_BYTES:
        list(map_blocks(decoder.pieces_of, blocks, workers=1 if len(blocks) < 3 else None))
        notices += damage
        damage.clear()
    # Only a large offset needs more than single precision.
    firsts = [decoder.samples_of(channel.pieces[0])[:1] for channel in channels]
    is_large = any(first.itemsize > 4 or abs(float(first[0])) > 2**16 for first in firsts)
    origin, file_starts = _EPOCH + timedelta(microseconds=origin_ns // 1000), dict[Path, int]()
    return [
        Stretch(
            path=path,
            samples=_Records(decoder, channels, range(start, stop), "f8" if is_large else "f4"),
            rate_hz=rate_hz,
            start_time=origin + timedelta(seconds=start / rate_hz),
            file_offset=start - file_starts.setdefault(path, start),
            channel_names=tuple(names),
            notices=() if start else tuple(notices),
        )
        for path, start, stop in _runs(channels)
    ]


def _in_channel_order(by_name: dict[str, list[_Piece]], paths: Sequence[Path]) -> list[str]:
    """By the files' names where each file is a channel, and otherwise by the channels' own."""
    files = {name: {piece.block.path for piece in pieces} for name, pieces in by_name.items()}
    owners = {path: name for name, own in files.items() for path in own}
    one_each = len(owners) == len(files) == sum(map(len, files.values()))
    return [owners[path] for path in paths if path in owners] if one_each else list(by_name)


def _index(
    paths: Sequence[Path], progress: Progress
) -> tuple[dict[tuple[str, float], list[_Piece]], list[str]]:
    found: dict[tuple[str, float], list[_Piece]] = defaultdict(list)
    notices: list[str] = []
    for number, path in enumerate(paths):
        progress(number / len(paths))
        try:
            with (
                naming(path, PymseedError, ValueError),
                path.open("rb") as file,
                mmap(file.fileno(), 0, access=ACCESS_READ) as stored,
            ):
                lost_bytes = _index_file(path, stored, found)
        except FileFault as fault:
            if len(paths) == 1:
                raise
            notices.append(f"Left out {fault}")
            continue
        if lost_bytes:
            notices.append(f"{path.name} is damaged: {lost_bytes:,} bytes are left out.")
    return found, notices


def _index_file(path: Path, stored: mmap, found: dict[tuple[str, float], list[_Piece]]) -> int:
    """Add the file's pieces to `found`, and return how many bytes are lost."""
    position = lost_bytes = 0
    while position < len(stored):
        first = _next_record(stored, position)
        if first > position and not _NO_SAMPLES.match(stored, position):
            lost_bytes += first - position
        if first == len(stored):
            break
        stop = _next_record(stored, first + _BLOCK_BYTES)
        try:
            traces = _traces(stored[first:stop])
            whole = _ends_with_a_record(stored, first, stop)
        except MiniSEEDError:
            whole = False
        if not whole:
            stop = first + sum(len(record) for record in _records(stored[first:stop]))
            stop = max(stop, first + _record_bytes(stored, first))
            traces = _traces(stored[first:stop])
        block, position = _Block(path, first, stop), stop
        segments = [(trace.sourceid, segment) for trace in traces for segment in trace]
        for number, (source, segment) in enumerate(segments):
            if segment.samplecnt > 0 and segment.samprate > 0:
                piece = _Piece(segment.starttime, segment.samplecnt, block, number)
                found[_seed_name(source), segment.samprate].append(piece)
    return lost_bytes


def _traces(stored: bytes, *, unpack: bool = False) -> MS3TraceList:
    return MS3TraceList.from_buffer(_closed(stored), unpack_data=unpack)


def _closed(stored: bytes) -> bytes:
    """The records of early SEED do not state their length: only a following header shows it."""
    return stored + stored[:_HEADER_BYTES]


def _seed_name(source: str) -> str:
    """FDSN:XX_OBS_00_E_D_H becomes XX.OBS.00.EDH."""
    parts = source.removeprefix("FDSN:").split("_")
    return ".".join([*parts[:3], "".join(parts[3:])]) if len(parts) > 3 else source


def _record_bytes(stored: mmap | bytes, position: int) -> int:
    """The length of the record that begins here, or 0 if no whole one does."""
    for most_bytes in (4096, _LONGEST_RECORD_BYTES):
        try:
            packed = stored[position : position + most_bytes]
            size = int(MS3Record.parse(_closed(packed)).reclen)
            return size if size <= len(packed) else 0
        except MiniSEEDError:
            continue
    return 0


def _next_record(stored: mmap, position: int) -> int:
    for _ in range(_MAX_FALSE_STARTS):
        if position >= len(stored) or not (match := MINISEED_RECORD.search(stored, position)):
            break
        if _record_bytes(stored, match.start()):
            return match.start()
        position = match.start() + 1
    return len(stored)


def _ends_with_a_record(stored: mmap, first: int, stop: int) -> bool:
    """libmseed passes over a cut record at the end of a buffer in silence."""
    last = max(stop - _record_bytes(stored, first), first)
    return last + _record_bytes(stored, last) == stop


def _records(stored: bytes) -> Iterator[bytes]:
    """Yield the records up to the first that is damaged."""
    position = 0
    try:
        for record in MS3Record.from_buffer(stored):
            yield stored[position : position + record.reclen]
            position += record.reclen
    except MiniSEEDError:
        return


def _place(pieces: list[_Piece], origin_ns: int, rate_hz: float) -> _Channel:
    """A piece that starts within a sample of the last one's end follows it without a gap."""
    edges, end = [], -np.inf
    for piece in pieces:
        stated = (piece.time_ns - origin_ns) * rate_hz / 1e9
        start = end if abs(stated - end) < 0.9 else round(stated)
        edges.append((start, end := start + piece.length))
    starts, stops = np.array(edges, np.int64).T
    return _Channel(pieces, starts, stops, np.maximum.accumulate(stops))


def _runs(channels: list[_Channel]) -> list[tuple[Path, int, int]]:
    starts = np.concatenate([channel.starts for channel in channels])
    order = np.argsort(starts, kind="stable")
    files = np.array([p.block.path for channel in channels for p in channel.pieces], object)[order]
    reach = np.maximum.accumulate(np.concatenate([channel.stops for channel in channels])[order])
    starts = starts[order]
    next_file = (starts[1:] == reach[:-1]) & (files[1:] != files[:-1])
    firsts = np.flatnonzero(np.r_[True, (starts[1:] > reach[:-1]) | next_file])
    stops = reach[np.r_[firsts[1:], len(starts)] - 1]
    return list(zip(files[firsts].tolist(), starts[firsts].tolist(), stops.tolist(), strict=True))


class _Decoder:
    """Keeps the blocks that were read last: each may hold many channels, and serve many reads."""

    def __init__(self, damage: list[str]) -> None:
        self._damage, self._lock = damage, Lock()
        self._kept: OrderedDict[_Block, list[NDArray[Any]]] = OrderedDict()
        self._kept_bytes = 0
        self._reported: set[Path] = set()

    def samples_of(self, piece: _Piece) -> NDArray[Any]:
        found = self.pieces_of(piece.block)[piece.number : piece.number + 1]
        if not found or len(found[0]) != piece.length:
            raise FileFault(f"{piece.block.path.name}: It has changed since it was opened.")
        return found[0]

    def pieces_of(self, block: _Block) -> list[NDArray[Any]]:
        with self._lock:
            if block in self._kept:
                self._kept.move_to_end(block)
                return self._kept[block]
        with naming(block.path, PymseedError), block.path.open("rb") as file:
            file.seek(block.first_byte)
            stored = file.read(block.stop_byte - block.first_byte)
            pieces = _unpack(stored) or self._salvage(block.path, stored)
        with self._lock:
            if self._kept.setdefault(block, pieces) is pieces:
                self._kept_bytes += sum(piece.nbytes for piece in pieces)
            while self._kept_bytes > _CACHED_BYTES:
                self._kept_bytes -= sum(piece.nbytes for piece in self._kept.popitem(False)[1])
        return pieces

    def _salvage(self, path: Path, stored: bytes) -> list[NDArray[Any]]:
        """Decode record by record, and leave NaN for those that fail."""
        traces = _traces(stored)
        segments = [(trace.sourceid, segment) for trace in traces for segment in trace]
        pieces = [np.full(segment.samplecnt, np.nan) for _, segment in segments]
        for packed in _records(stored):
            record, values = MS3Record.parse(packed), _unpack(packed)
            for (source, segment), piece in zip(segments, pieces, strict=True):
                first = round((record.starttime - segment.starttime) * segment.samprate / 1e9)
                if values and source == record.sourceid and 0 <= first < len(piece):
                    piece[first : first + len(values[0])] = values[0][: len(piece) - first]
        if path not in self._reported:
            self._reported.add(path)
            self._damage.append(f"{path.name} is damaged: records that fail their check are gaps.")
        return pieces


def _unpack(stored: bytes) -> list[NDArray[Any]] | None:
    """None if any record cannot be decoded, or Steim's last sample is not the one it states."""
    try:
        traces = _traces(stored, unpack=True)
    except MiniSEEDError:
        return None
    if any("integrity" in message for message in get_error_messages()):
        return None
    return [
        segment.take_np_datasamples() if segment.sampletype in ("i", "f", "d") else np.empty(0)
        for trace in traces
        for segment in trace
    ]


class _Records(BoxArray):
    def __init__(
        self, decoder: _Decoder, channels: list[_Channel], span: range, dtype: str
    ) -> None:
        super().__init__((len(span), len(channels)), dtype)
        self._decoder, self._channels, self._start = decoder, channels, span.start

    def read(self, box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box)[::-1], self.dtype)
        start, stop, step = box[0].start + self._start, box[0].stop + self._start, box[0].step
        tasks = []
        for row, number in zip(out, indices(box[1]), strict=True):
            channel, filled = self._channels[number], 0
            after = int(channel.reach.searchsorted(start, "right"))
            for place in range(after, int(channel.starts.searchsorted(stop))):
                first, end = int(channel.starts[place]), min(int(channel.stops[place]), stop)
                low, high = max(-((start - first) // step), filled), -((start - end) // step)
                if low < high:
                    row[filled:low], filled = np.nan, high
                    tasks.append((channel.pieces[place], start + low * step - first, row[low:high]))
            row[filled:] = np.nan

        def copy(task: tuple[_Piece, int, NDArray[Any]]) -> None:
            piece, first, target = task
            target[:] = self._decoder.samples_of(piece)[first::step][: len(target)]

        tasks.sort(key=lambda task: task[0].block)
        blocks = {task[0].block for task in tasks}
        list(map_blocks(copy, tasks, workers=1 if len(blocks) < 3 else None))
        return out.T
