"""Ties annotations and contacts to their files, so that they stay on their sound.

A timeline changes when a file is added or removed, and stretches when the rate is corrected. So
what is stored counts its times from the start of its own file, and says at which rate.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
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
    file_start_utc: datetime | None = None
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


def retimed(item: Moved, when: Callable[[Any], Any], stretch: float = 1.0) -> Moved:
    """The item with each time `t` at `when(t)`. Its sound now lasts `stretch` times as long."""
    changes = {}
    for name in item.__dataclass_fields__:
        if (value := getattr(item, name)) is None:
            continue
        if name in _MOMENTS:
            changes[name] = when(value) if name == "times_s" else float(when(value))
        elif stretch != 1 and (ending := next(filter(name.endswith, _POWERS), None)):
            changes[name] = value * stretch ** _POWERS[ending]
    return replace(item, **changes)


class Anchors:
    """Takes items off one recording's timeline, and puts them on it."""

    def __init__(self, recording: SoundRecording) -> None:
        self._recording, self._clock = recording, FileClock(recording)
        self._starts_s = {file.path: file.timeline_s for file in reversed(self._clock.files)}
        self._paths = sorted(self._starts_s, key=self._starts_s.__getitem__)
        self._ordered_s = sorted(self._starts_s.values())

    def tied(self, item: Item) -> tuple[Path | None, dict[str, Any]]:
        """The file in which it begins, and its values in that file's time."""
        path = self._clock.locate(item.start_s)[0].path
        zero_s, began = self._starts_s[path], self._recording.start_time
        first, last = bisect_left(self._ordered_s, zero_s), bisect_left(self._ordered_s, item.end_s)
        anchor = Anchor(
            kind="contact" if isinstance(item, Contact) else "annotation",
            rate_hz=self._recording.rate_hz,
            file_start_utc=began and began + timedelta(seconds=zero_s),
            later_files=tuple(
                (_identity(later), self._starts_s[later] - zero_s)
                for later in self._paths[first + 1 : last]
            ),
        )
        return path, packed(anchor) | packed(retimed(item, lambda time_s: time_s - zero_s))

    def placed(self, path: Path | None, values: Mapping[str, Any]) -> Item:
        """It stops short where one of its later files no longer follows."""
        item, anchor = read_anchored(values)
        stretch = anchor.rate_hz / self._recording.rate_hz
        old_s, new_s = [0.0], [self._starts_s.get(path, 0.0)]
        following = map(self._paths.__getitem__, self._places_after(new_s[0]))
        for identity, start_s in anchor.later_files:
            found = next((each for each in following if _identity(each) == identity), None)
            if found is None:
                item = _cut_at(item, start_s)
                break
            old_s.append(start_s)
            new_s.append(self._starts_s[found])
        olds, news = np.array(old_s), np.array(new_s)

        def when(time_s: Any) -> Any:
            part = np.maximum(olds.searchsorted(time_s) - 1, 0)
            return news[part] + (time_s - olds[part]) * stretch

        return retimed(item, when, stretch)

    def _places_after(self, start_s: float) -> range:
        return range(bisect_left(self._ordered_s, start_s) + 1, len(self._paths))


def _identity(path: Path | None) -> str:
    return KnownFile.of(path).identity if path else ""


def _cut_at(item: Item, end_s: float) -> Item:
    points = max(int(item.times_s.searchsorted(end_s)), 1)
    arrays = {n: v[:points] for n, v in vars(item).items() if isinstance(v, np.ndarray)}
    return replace(item, end_s=max(end_s, item.start_s), **arrays)
