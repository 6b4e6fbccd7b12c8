"""The times that recorders write in headers and logs: HARP, SoundTrap, AudioMoth, GUANO and BWF."""

import os
import re
import struct
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from halocline.io.timeline.stretches import Run
from halocline.io.timeline.time_texts import parse_time, time_in_name

_HARP_HEADER_BYTES, _HARP_ENTRY = 56, struct.Struct("<6BHIIII")
_AUDIOMOTH = re.compile(rb"Recorded at ([\d:.]{8,12}) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+\d:]*)\)")
_GUANO = re.compile(rb"^Timestamp:\s*([^\r\n\0]+)", re.MULTILINE)
_LOG_BYTES = 2**24
_LOG_EVENT = re.compile(r'(?:<PROC_EVENT ID="(\d+)">\s*)?<WavFileHandler (\w+)\s*=\s*"([^"]*)"')
_STREAM = re.compile(r'<CFG ID="(\d+)"')
_GAP = re.compile(r"Sampling Gap (\d{1,15}) us at sample (\d{1,15})")
# Shorter pauses are saved up: each break costs a whole row of a lofargram.
_SHORTEST_PAUSE_S = 0.05


def stated_clock(
    path: Path,
    chunks: Mapping[bytes, bytes],
    shape: tuple[int, ...],
    sample_bytes: int,
    rate_hz: float,
) -> dict[str, Any]:
    """The fields of a `Stretch` that the header or the log gives. Any text is under LIST."""
    if b"harp" in chunks:
        return _harp(path, chunks[b"harp"], shape, sample_bytes)
    if logged := _soundtrap(path, shape[0], rate_hz):
        return logged
    time = None
    if match := _AUDIOMOTH.search(chunks.get(b"LIST", b"")):
        clock, day, month, year, zone = (part.decode() for part in match.groups())
        time = parse_time(f"{year}-{month}-{day} {clock} {zone}")
    elif match := _GUANO.search(chunks.get(b"guan", b"")):
        time = parse_time(match[1].decode("latin-1"))
    if time:
        return {"start_time": time, "resolution_s": 0.1 if time.microsecond else 1.0}
    return _broadcast(chunks[b"bext"], rate_hz) if b"bext" in chunks else {}


def _harp(path: Path, chunk: bytes, shape: tuple[int, ...], sample_bytes: int) -> dict[str, Any]:
    """The table gives the time, size and true rate of each raw file. They lie end to end."""
    (length, channels), count = shape, int.from_bytes(chunk[36:38], "little")
    extra = 4 * channels if chunk[0] in (2, ord("2")) else 0  # version 2 adds a value a channel
    try:
        entries = [
            _HARP_ENTRY.unpack_from(chunk, _HARP_HEADER_BYTES + extra + number * (32 + extra))
            for number in range(count)
        ]
        times = [
            datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC)
            + timedelta(milliseconds=ticks)
            for year, month, day, hour, minute, second, ticks, *_ in entries
        ]
        sizes, (rate_hz,) = [entry[8] for entry in entries], {entry[10] for entry in entries}
    except (struct.error, ValueError):
        rate_hz = 0
    if not rate_hz:
        return {"notices": (f"The timing table of {path.name} is unreadable, and is not used.",)}
    runs: list[Run] = []
    first, frame_bytes = 0, channels * sample_bytes
    for time, size in zip(times, sizes, strict=True):
        stop = min(first + size // frame_bytes, length)
        pause_s = (time - times[0]).total_seconds() - _end(runs) / rate_hz
        if pause_s < -1:
            return {
                "notices": (f"The timing table of {path.name} runs backwards: it is not used.",)
            }
        _extend(runs, first, stop, round(pause_s * rate_hz) if pause_s >= _SHORTEST_PAUSE_S else 0)
        first = stop
    _extend(runs, first, length, 0)
    return {"start_time": times[0], "resolution_s": 0.1, "runs": tuple(runs), "rate_hz": rate_hz}


def _end(runs: list[Run]) -> int:
    return runs[-1].place + runs[-1].stop - runs[-1].first if runs else 0


def _extend(runs: list[Run], first: int, stop: int, pause: int) -> None:
    """Add the samples `first` to `stop`, which follow the last run after `pause` samples."""
    if first < stop and runs and not pause and runs[-1].stop == first:
        runs[-1] = runs[-1]._replace(stop=stop)
    elif first < stop:
        runs.append(Run(first, stop, _end(runs) + pause))


def _soundtrap(path: Path, length: int, rate_hz: float) -> dict[str, Any]:
    try:
        with open(str(path).rpartition(".")[0] + ".log.xml", "rb") as log:  # noqa: PTH123  (speed)
            text = log.read(min(os.fstat(log.fileno()).st_size, _LOG_BYTES)).decode("latin-1")
    except OSError:
        return {}
    streams: dict[str, list[tuple[str, str]]] = defaultdict(list)
    stream = ""
    for number, key, value in _LOG_EVENT.findall(text, max(text.find("<PROC_EVENT"), 0)):
        streams[stream := number or stream].append((key, value))
    # The click detector's snippets have times and gaps of their own.
    about, has_clicks, _ = text.partition("dwv")
    clicks = _STREAM.findall(about, max(about.rfind("<CFG "), 0)) if has_clicks else []
    sounds = [events for number, events in streams.items() if number not in clicks]
    counted = (events for events in sounds if ("SampleCount", str(length)) in events)
    events = next(counted, sounds[0] if sounds else [])
    values, named = dict(events), time_in_name(path)
    start, stop = (
        parse_time(values.get(f"Sampling{edge}TimeUTC", ""), named and named.time)
        for edge in ("Start", "Stop")
    )
    span_s = (stop - start).total_seconds() if start and stop else None
    remarks = " ".join(value for key, value in events if key == "Info")
    found = _logged_gaps(path, remarks, length, rate_hz, span_s)
    if start is None:
        return found
    if fraction := re.fullmatch(r"(\d{1,6}) us", values.get("SamplingStartTimeSubS", "")):
        start += timedelta(microseconds=int(fraction[1]))
    start = start if start.tzinfo else start.replace(tzinfo=UTC)
    return found | {"start_time": start, "resolution_s": 0.1 if fraction else 1.0}


def _logged_gaps(
    path: Path, remarks: str, length: int, rate_hz: float, span_s: float | None
) -> dict[str, Any]:
    """The offloading program may have filled the gaps with zeros, which are no sound either."""
    gaps = sorted((int(at), round(int(us) * rate_hz / 1e6)) for us, at in _GAP.findall(remarks))
    lost = sum(size for _, size in gaps)
    missing_s = None if span_s is None else span_s - length / rate_hz
    if not lost:
        if missing_s is None or missing_s < 2 + 1e-3 * length / rate_hz:
            return {}
        return {"notices": (f"{path.name} is {missing_s:.0f} s shorter than its log says.",)}
    are_filled = "zeros" in remarks
    if missing_s is not None and lost > 4 * rate_hz:
        are_filled = missing_s < lost / rate_hz / 2
    runs: list[Run] = []
    first, pause, owed = 0, 0, 0
    for at, size in gaps:
        owed = size if are_filled else owed + size
        if owed >= _SHORTEST_PAUSE_S * rate_hz and first <= at < length:
            _extend(runs, first, at, pause)
            pause = owed + pause * (first == at)
            first, owed = at + size * are_filled, 0
    _extend(runs, first, length, pause)
    notice = f"The log of {path.name} shows {lost / rate_hz:.3g} s lost in {len(gaps)} gap(s)."
    return {"runs": tuple(runs), "notices": (notice,) if pause else ()}


def _broadcast(chunk: bytes, rate_hz: float) -> dict[str, Any]:
    """The date and time of making, and a count of samples since midnight. Neither has a zone."""
    digits = re.findall(rb"\d+", chunk[320:330]) + re.findall(rb"\d+", chunk[330:338])
    with suppress(ValueError):
        year, month, day, hour, minute, second = map(int, [*digits, b"0", b"0", b"0"][:6])
        midnight = datetime(year, month, day)
        made = midnight.replace(hour=hour, minute=minute, second=second)
        counted_s = int.from_bytes(chunk[338:346], "little") / rate_hz
        counted = midnight + timedelta(seconds=min(counted_s, 86_400))
        exact = 0 < counted_s < 86_400 and (made == midnight or abs(counted - made).seconds < 2)
        if year > 1990:  # an unset clock starts in 1970 or 1980
            time, resolution_s = (counted, 0.0) if exact else (made, 1.0)
            return {"start_time": time, "resolution_s": resolution_s, "may_be_edit_time": True}
    return {}
