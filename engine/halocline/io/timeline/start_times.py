"""When each file began, in UTC. The computer's own zone plays no part."""

from bisect import bisect
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from halocline.io.faults import NeedsMapping
from halocline.io.options import ImportOptions
from halocline.io.timeline.stretches import Stretch
from halocline.io.timeline.time_texts import Named, time_by_pattern, time_in_name

_YEARS = range(1905, 2200)
_ZONE_STEP = timedelta(minutes=15)
_MOST_AHEAD = timedelta(hours=14)
_AGREEMENT = timedelta(seconds=2)


class Start(NamedTuple):
    time: datetime
    resolution_s: float
    is_weak: bool = False  # it may be no start time at all


def names_of(paths: Sequence[Path], pattern: str | None) -> list[Named | None]:
    """The time in each name, judged with the other names in view."""
    if pattern:
        return [None if pattern == "none" else time_by_pattern(path, pattern) for path in paths]
    names = list(map(time_in_name, paths))
    found = [name for name in dict(zip(paths, names, strict=True)).values() if name]
    short = [name.time for name in found if name.has_short_year]
    if len({time.year for time in short}) > 1 and len({time.day for time in short}) == 1:
        raise NeedsMapping(
            f"{paths[0].name}: The dates in the names may begin with the day or with the year. "
            "Give --time-pattern, such as %d%m%y_%H%M%S."
        )
    numbered = [name for name in found if name.counter]
    seconds = {(name.time.replace(microsecond=0), name.rest) for name in numbered}
    steps = {int(after.counter) - int(before.counter) for before, after in pairwise(numbered)}
    if len(seconds) == len(numbered) and steps != {1}:
        return names
    return [
        Named(name.time.replace(microsecond=0), name.rest + name.counter)
        if name and name.counter
        else name
        for name in names
    ]


def start_times(
    stretches: Sequence[Stretch], options: ImportOptions, notices: list[str]
) -> list[Start | None]:
    """What a file or its log states beats its name, unless a pattern is given."""
    names = names_of([stretch.path for stretch in stretches], options.time_pattern)
    starts: list[Start | None] = []
    for stretch, name in zip(stretches, names, strict=True):
        stated = None if options.time_pattern else stretch.start_time
        if stated and stated.year not in _YEARS:  # an unset clock, or a model's
            stated = None
        if stated and name and stretch.may_be_edit_time and not _agree(stated, name.time):
            stated = None
        if stated:
            is_weak = stretch.may_be_edit_time and not name
            starts.append(Start(stated, stretch.resolution_s, is_weak))
        elif name:
            time = name.time + timedelta(seconds=stretch.file_offset / stretch.rate_hz)
            if options.utc_offset_h is not None and (time.tzname() or "UTC")[:3] != "UTC":
                time = time.replace(tzinfo=None)  # a typed offset beats an abbreviation
            elif name.assumption:
                notices.append(name.assumption)
            starts.append(Start(time, name.resolution_s, name.is_weak))
        else:
            starts.append(None)
    if options.time_pattern not in (None, "", "none") and not any(starts):
        raise NeedsMapping(f"{stretches[0].path.name}: Its name does not fit the time pattern.")
    return _in_utc(starts, names, stretches, options.utc_offset_h, notices)


def _agree(stated: datetime, named: datetime) -> bool:
    return named.tzinfo is None and abs(stated - named) <= _AGREEMENT


def _in_utc(
    starts: list[Start | None],
    names: Sequence[Named | None],
    stretches: Sequence[Stretch],
    offset_h: float | None,
    notices: list[str],
) -> list[Start | None]:
    """Files that have both a local name and a true time show the zone of those that have not."""
    local = [place for place, start in enumerate(starts) if start and not start.time.tzinfo]
    zoned = [(s.time, n) for s, n in zip(starts, names, strict=True) if s and s.time.tzinfo]
    ahead = dict.fromkeys(local, timedelta(hours=offset_h or 0))
    if local and offset_h is None and not zoned:
        notices.append("Times that state no zone are taken as UTC; if local, set the offset.")
    elif local and offset_h is None:
        known = sorted(
            (name.time, round((name.time.replace(tzinfo=UTC) - time) / _ZONE_STEP) * _ZONE_STEP)
            for time, name in zoned
            if name and not name.time.tzinfo
        )
        for place in local:
            start = starts[place]
            assert start is not None
            after = bisect(known, start.time, key=lambda pair: pair[0])
            either_side = {offset for _, offset in known[max(after - 1, 0) : after + 1]}
            if len(either_side) != 1 or abs(min(either_side)) > _MOST_AHEAD:
                raise NeedsMapping(
                    f"{stretches[place].path.name}: Its time states no zone, unlike those of other "
                    "files. Give --utc-offset-h, or 0 if it is in UTC."
                )
            ahead[place] = either_side.pop()
        hours = " or ".join(f"{h:+g}" for h in {d.total_seconds() / 3600 for d in ahead.values()})
        notices.append(
            f"{len(local):,} file(s) state no zone. They are taken as UTC{hours}, as the logs or "
            "headers of their neighbours show."
        )
    return [
        start and Start(_shifted(start.time, ahead.get(place)), start.resolution_s, start.is_weak)
        for place, start in enumerate(starts)
    ]


def _shifted(time: datetime, ahead: timedelta | None) -> datetime:
    return time.astimezone(UTC) if ahead is None else time.replace(tzinfo=UTC) - ahead
