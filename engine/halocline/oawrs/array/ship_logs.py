"""A ship's positions and headings, from NMEA sentences, GPX or a table."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import check_limit
from halocline.io.readers.tables import Column, Table, read_table

DAY_S = 86_400.0
_MOST_BYTES = 1 << 30
_SNIFFED_BYTES = 1 << 16
_SENTENCE = re.compile(r"\$[A-Z]{2}(?:GGA|GLL|GNS|RMC|ZDA|HDT|HDG|THS),[\w.,+-]*(?:\*\w\w)?")
_MATLAB_DAY_OF_1970, _EXCEL_DAY_OF_1970 = 719_529, 25_569
_DAYS: tuple[str, ...] = (
    "%d-%b-%Y",
    "%d %b %Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%Y-%m-%d",
)
_DAYS += ("%d-%m-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y")
_CLOCK = re.compile(r"(?:(.*?)[ T,]+)?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([AP]M)?(?: ?UTC|Z)?")


def _named(name: str, *short: str) -> tuple[str, ...]:
    carriers = ("", "boat ", "ship ", "vessel ", "gps ")
    return tuple(carrier + word for carrier in carriers for word in (name, *short))


_TIME = Column("Time (s)", ("time utc", "utc", "utc time", "date time", "timestamp", "gps time"))
_LATITUDE = Column("Latitude (deg)", _named("latitude", "lat"))
_LONGITUDE = Column("Longitude (deg)", _named("longitude", "lon", "long", "lng"))
_HEADING = Column("Heading (deg)", _named("heading", "hdg", "true heading"), required=False)
_DATE = Column("Date", ("date utc",), required=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class ShipLog:
    """Times rise, and are in seconds from the recording's start."""

    name: str
    time_s: Float64s
    latitude_deg: Float64s
    longitude_deg: Float64s
    heading_time_s: Float64s
    heading_deg: Float64s  # true; there may be none


def read_log(path: Path, start: datetime | None) -> ShipLog:
    """`start` is the recording's. It also settles a missing date, and whether days come first."""
    with naming(path):
        check_limit(path.stat().st_size, _MOST_BYTES, "bytes")
        with path.open(encoding="latin-1") as file:
            opening = file.read(_SNIFFED_BYTES)
    if "<gpx" in opening:
        with naming(path):
            fixes, headings = _gpx(path, _start_s(start))
    elif _SENTENCE.search(opening):
        with naming(path):
            fixes, headings = _nmea(path, _start_s(start))
    else:
        fixes, headings = _table(path, start)
    # A receiver with no fix may report 0° N 0° E.
    fixes = _in_order(fixes[fixes[:, 1:].any(axis=1)])
    if not len(fixes):
        raise InputError(f"{path.name} holds no valid position with a time.")
    if np.abs(fixes[:, 1]).max() > 90 or np.abs(fixes[:, 2]).max() > 360:
        raise InputError(f"{path.name}: Latitudes and longitudes must be in decimal degrees.")
    (time_s, latitude_deg, longitude_deg), headings = fixes.T, _in_order(headings)
    return ShipLog(
        name=path.name,
        time_s=time_s,
        latitude_deg=latitude_deg,
        longitude_deg=longitude_deg,
        heading_time_s=headings[:, 0],
        heading_deg=headings[:, 1],
    )


def _in_order(records: Float64s) -> Float64s:
    """The first whole record of each time."""
    whole = records[np.isfinite(records).all(axis=1)]
    return whole[np.unique(whole[:, 0], return_index=True)[1]]


def _start_s(start: datetime | None) -> float:
    if start is None:
        raise InputError(
            "The log cannot be matched to a recording that has no start time. Give its start in "
            "UTC, or put times in its files' names."
        )
    return start.timestamp()


def _nearest(rivals: Sequence[Float64s]) -> Float64s:
    """The reading of the times that comes nearest to the recording's start, which is 0."""
    return min(rivals, key=lambda time_s: np.nanmin(np.abs(time_s)))


def _on_the_day(clock_s: Float64s, start_s: float) -> Float64s:
    """Times of day with no date. A log of under a day can overlap the start in only one way."""
    running_s = np.unwrap(clock_s, period=DAY_S) - start_s % DAY_S
    if np.ptp(running_s) > DAY_S:
        raise InputError(
            "It spans over a day but has no dates. Cut it down to the recording's day."
        )
    return _nearest([running_s + days * DAY_S for days in (-1, 0, 1)])


def _nmea(path: Path, start_s: float) -> tuple[Float64s, Float64s]:
    """Sentences with a wrong checksum, or that report no fix, are passed over."""
    clock_s: list[float] = []
    dated: dict[int, date] = {}
    fixes, headings, variation_deg = [], [], None
    for place, said in enumerate(_sentences(path)):
        kind = said.sentence_type
        # The library gives a field that it cannot convert as text, and an empty one as None.
        with suppress(ValueError, TypeError, AttributeError):
            if kind in ("HDT", "THS"):
                if said.data[1] != "V":
                    headings.append((place, float(said.data[0])))
            elif kind == "HDG":
                magnetic_deg = float(said.heading) + (_east(said.deviation, said.dev_dir) or 0)
                own_deg = _east(said.variation, said.var_dir)
                if (east_deg := variation_deg if own_deg is None else own_deg) is not None:
                    headings.append((place, magnetic_deg + east_deg))
            elif kind == "ZDA" or _has_fix(said):
                at = said.timestamp
                clock = at.hour * 3600 + at.minute * 60 + at.second + at.microsecond / 1e6
                position = (np.nan, np.nan) if kind == "ZDA" else (said.latitude, said.longitude)
                clock_s.append(clock)
                fixes.append((place, *position))
                if kind == "RMC":
                    variation_deg = _east(said.mag_variation, said.mag_var_dir)
                if kind in ("RMC", "ZDA") and isinstance(day := said.datestamp, date):
                    dated[len(clock_s) - 1] = day.replace(day.year + 2000 * (day.year < 100))
    if not fixes:
        return np.empty((0, 3)), np.empty((0, 2))
    places, *position_deg = np.transpose(fixes)
    if dated:
        # Each sentence lies within half a day of the last one that had a date.
        known = np.array(list(dated))
        known_s = np.array([(day - date(1970, 1, 1)).days * DAY_S for day in dated.values()])
        clock, last = np.array(clock_s), np.searchsorted(known, range(len(clock_s)), "right")
        last = np.maximum(last - 1, 0)
        time_s = known_s[last] + clock + DAY_S * np.rint((clock[known[last]] - clock) / DAY_S)
        time_s -= start_s
    else:
        time_s = _on_the_day(np.array(clock_s), start_s)
    # A heading carries no time, and so takes one from its place among the sentences that do.
    fresh = np.diff(time_s, prepend=np.nan) != 0
    heard, heading_deg = np.reshape(headings, (-1, 2)).T
    heading_time_s = np.interp(heard, places[fresh], time_s[fresh])
    return np.column_stack([time_s, *position_deg]), np.column_stack([heading_time_s, heading_deg])


def _sentences(path: Path) -> Iterator[Any]:
    import pynmea2

    with path.open(encoding="latin-1") as lines:
        for line in lines:
            for text in _SENTENCE.findall(line):
                if text[3:6] == "THS":  # as HDT, but with a mode; the library does not know it
                    body, _, checksum = text[1:].partition("*")
                    if checksum.upper() in ("", f"{pynmea2.NMEASentence.checksum(body):02X}"):
                        yield pynmea2.HDT(body[:2], "THS", [*body.split(",")[1:], ""])
                    continue
                with suppress(pynmea2.ParseError):
                    yield pynmea2.parse(text)


def _has_fix(said: Any) -> bool:
    if not (said.lat and said.lon and said.lat_dir in ("N", "S") and said.lon_dir in ("E", "W")):
        return False
    if said.sentence_type == "GNS":
        return bool(said.mode_indicator.strip("N"))
    return bool(said.gps_qual if said.sentence_type == "GGA" else said.status == "A")


def _east(angle_deg: Any, direction: str) -> float | None:
    return None if angle_deg in (None, "") else float(angle_deg) * (-1 if direction == "W" else 1)


def _gpx(path: Path, start_s: float) -> tuple[Float64s, Float64s]:
    import gpxpy.gpx

    try:
        tracks = gpxpy.parse(path.read_text(encoding="utf-8-sig")).tracks
    except (gpxpy.gpx.GPXException, UnicodeDecodeError) as error:
        raise InputError(f"It is not valid GPX ({error}). Export it again.") from error
    points = (point for track in tracks for part in track.segments for point in part.points)
    fixes = [(_posix_s(p.time) - start_s, p.latitude, p.longitude) for p in points if p.time]
    return np.reshape(fixes, (-1, 3)), np.empty((0, 2))


def _posix_s(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _table(path: Path, start: datetime | None) -> tuple[Float64s, Float64s]:
    table = read_table(path, [_TIME, _LATITUDE, _LONGITUDE, _HEADING, _DATE])
    if not len(table):
        return np.empty((0, 3)), np.empty((0, 2))
    latitude_deg, longitude_deg, heading_deg = (
        table.numbers(column.name, blank=math.nan)
        if column.name in table
        else np.full(len(table), np.nan)
        for column in (_LATITUDE, _LONGITUDE, _HEADING)
    )
    if any(":" in text for text in table.texts(_TIME.name)):
        time_s = _written_times(table, _start_s(start))
    else:
        time_s = _counted_times(table.numbers(_TIME.name), start)
    return np.column_stack([time_s, latitude_deg, longitude_deg]), np.c_[time_s, heading_deg]


def _counted_times(numbers: Float64s, start: datetime | None) -> Float64s:
    """Seconds from the recording's start or from 1970, or MATLAB's or Excel's days."""
    if start is None:
        return numbers
    days = (_MATLAB_DAY_OF_1970, _EXCEL_DAY_OF_1970)
    counts = [numbers, *((numbers - day) * DAY_S for day in days)]
    return _nearest([numbers, *(count - start.timestamp() for count in counts)])


def _written_times(table: Table, start_s: float) -> Float64s:
    texts = table.texts(_TIME.name)
    if _DATE.name in table:
        texts = [f"{day} {text}" for day, text in zip(table.texts(_DATE.name), texts, strict=True)]
    with suppress(ValueError):
        return np.array([_posix_s(datetime.fromisoformat(text)) for text in texts]) - start_s
    days, clock_s = [], np.empty(len(texts))
    for index, text in enumerate(texts):
        if (parts := _CLOCK.fullmatch(text)) is None:
            raise table.fault(index, f"“{text}” is no time. Write it like 2024-05-17 09:30:00.")
        day, hour, minute, second, half = parts.groups()
        hour = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
        clock_s[index] = hour * 3600 + int(minute) * 60 + float((second or "0").replace(",", "."))
        days.append(day or "")
    if not any(days):
        with naming(table.path):
            return _on_the_day(clock_s, start_s)
    rivals = []
    for form in _DAYS:
        with suppress(ValueError):
            midnight_s = {day: _posix_s(datetime.strptime(day, form)) for day in set(days)}
            rivals.append(clock_s + [midnight_s[day] for day in days] - start_s)
    if not rivals:
        raise table.fault(0, "the dates are not all in one known form. Write them like 2024-05-17.")
    return _nearest(rivals)
