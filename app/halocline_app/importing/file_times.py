"""When each file is taken to start, so that a wrong zone or pattern shows before it is accepted."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from halocline.errors import InputError
from halocline.io import ImportOptions, Recording, SoundRecording
from halocline.io.readers.folders import gather
from halocline.io.timeline.start_times import names_of


class FileTime(NamedTuple):
    name: str
    start: str


def file_times(
    paths: Sequence[Path], kind: str | None, options: ImportOptions, opened: Recording | None
) -> tuple[FileTime, ...]:
    """From the timeline if there is one, and otherwise what each name says."""
    if kind == "cameras":
        return ()
    if isinstance(opened, SoundRecording):
        starts: dict[Path | None, datetime | None] = {}
        for segment in opened.segments:
            after = timedelta(seconds=(segment.start - segment.file_offset) / opened.rate_hz)
            starts.setdefault(segment.path, opened.start_time and opened.start_time + after)
        return tuple(FileTime(path.name, _text(time)) for path, time in starts.items() if path)
    try:
        files = opened.paths if opened else gather(paths, kind).files
        names = names_of(files, options.time_pattern)
    except InputError:
        return ()
    return tuple(
        FileTime(path.name, _text(name.time if name else None))
        for path, name in zip(files, names, strict=True)
    )


def _text(time: datetime | None) -> str:
    if time is None:
        return "no time found"
    clock = f"{time:%Y-%m-%d %H:%M:%S.%f}"[:-3].removesuffix(".000")
    return f"{clock} {time.tzname() or ''}".strip()
