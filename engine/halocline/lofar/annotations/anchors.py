"""Ties annotations and contacts to their files, so that they stay on their sound.

A timeline changes when a file is added or removed, and stretches when the rate is corrected. So
what is stored counts its times from the start of its own file, and says at which rate.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline.io.recordings import SoundRecording
from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.annotations.file_clock import FileClock
from halocline.lofar.annotations.packing import packed, unpacked
from halocline.lofar.contacts.contact import Contact

Item = Annotation | Contact
Moved = TypeVar("Moved", bound=Item)
_MOMENTS = ("start_s", "end_s", "closest_s", "times_s")
# How each figure follows a stretching of time, by the end of its name. A speed does not.
_POWERS = {"_hz": -1, "_hz_per_s": -2, "_sd_s": 1, "_m": 1}


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """What is stored beside an item's own values."""

    kind: Literal["annotation", "contact"]
    rate_hz: float
    start_utc: datetime | None = None
    later_files: tuple[tuple[str, float], ...] = ()  # that it runs into: identity, and start

    def __post_init__(self) -> None:
        if not 0 < self.rate_hz < np.inf:
            raise InputError("The sample rate must be positive.")


def read_anchored(values: Mapping[str, Any]) -> tuple[Item, Anchor]:
    """The item, in its file's time. Raises InputError unless every value is sound."""
    anchor = unpacked(Anchor, values)
    if anchor.kind == "contact":
        return unpacked(Contact, values), anchor
    return unpacked(Annotation, values), anchor


def retimed(
    item: Moved,
    when: Callable[[Any], Any],
    stretch: float = 1.0,
    *,
    when_ending: Callable[[Any], Any] | None = None,
) -> Moved:
    """The item with each time `t` at `when(t)`. Its sound now lasts `stretch` times as long."""
    changes: dict[str, Any] = {}
    for name in item.__dataclass_fields__:
        if (value := getattr(item, name)) is None:
            continue
        if name in _MOMENTS:
            changes[name] = when(value) if name == "times_s" else float(when(value))
        elif stretch != 1 and (ending := next(filter(name.endswith, _POWERS), None)):
            changes[name] = value * stretch ** _POWERS[ending]
    if when_ending is not None:
        changes["end_s"] = max(float(when_ending(item.end_s)), changes["start_s"])
    return replace(item, **changes)


class Anchors:
    """Takes items off one recording's timeline, and puts them on it."""

    def __init__(self, recording: SoundRecording) -> None:
        self._recording, self._clock = recording, FileClock(recording)
        self._places = {file.path: place for place, file in enumerate(self._clock.files)}

    def tied(self, item: Item) -> tuple[Path | None, dict[str, Any]]:
        """The file in which it begins, and its values in that file's time."""
        clock, began = self._clock, self._recording.start_time
        joined = retimed(
            item, clock.joined_times_s, when_ending=partial(clock.joined_times_s, ending=True)
        )
        first, *later = clock.files_in(joined.start_s, joined.end_s)
        anchor = Anchor(
            kind="contact" if isinstance(item, Contact) else "annotation",
            rate_hz=self._recording.rate_hz,
            start_utc=began and began + timedelta(seconds=item.start_s),
            later_files=tuple((_identity(f.path), f.joined_s - first.joined_s) for f in later),
        )
        return first.path, packed(anchor) | packed(retimed(joined, lambda t: t - first.joined_s))

    def placed(self, path: Path | None, values: Mapping[str, Any]) -> Item:
        """It stops short where one of its later files no longer follows."""
        item, anchor = read_anchored(values)
        stretch, first = anchor.rate_hz / self._recording.rate_hz, self._places.get(path, 0)
        files, zeros_s = [self._clock.files[first]], [0.0]
        following = islice(self._clock.files, first + 1, None)
        for identity, zero_s in anchor.later_files:
            found = next((each for each in following if _identity(each.path) == identity), None)
            if found is None:
                item = _cut_at(item, zero_s)
                break
            files.append(found)
            zeros_s.append(zero_s)

        def when(time_s: Any, ending: bool = False) -> Any:
            placed_s = files[0].timeline_s(time_s * stretch, ending=ending)
            for file, zero_s in zip(files[1:], zeros_s[1:], strict=True):
                inside = time_s > zero_s if ending else time_s >= zero_s
                later_s = file.timeline_s((time_s - zero_s) * stretch, ending=ending)
                placed_s = np.where(inside, later_s, placed_s)
            return placed_s

        return retimed(item, when, stretch, when_ending=partial(when, ending=True))


def _identity(path: Path | None) -> str:
    return KnownFile.of(path).identity if path else ""


def _cut_at(item: Item, end_s: float) -> Item:
    points = max(int(item.times_s.searchsorted(end_s)), 1)
    values = {name: getattr(item, name) for name in item.__dataclass_fields__}
    arrays: dict[str, Any] = {n: v[:points] for n, v in values.items() if isinstance(v, np.ndarray)}
    return replace(item, end_s=max(end_s, item.start_s), **arrays)
