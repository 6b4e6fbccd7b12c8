"""Times in names, logs and attributes. One that states no zone comes back without one."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from halocline.errors import InputError

_CLOCK = r"(?P<H>\d\d)(?:(?P<colon>[-_.:]?)|h)(?P<M>\d\d)(?(colon)(?P=colon)|m)(?P<S>\d\d)"
_TAIL = (
    r"(?:(?P<mark>[-_.]?)(?P<fraction>\d{3}|\d{6}(?<![-_]\d{6})|\d{6}(?=Z)))?(?!\d)"
    r"(?:(?P<utc>Z)(?![a-z])|(?:[_ ]?(?:UTC|GMT))?(?P<offset>[+-](?:0\d|1[0-4]):?(?:00|30|45)"
    r"|(?:\+|(?<=UTC|GMT)-)(?:1[0-4]|0?\d))(?![\d+]))?"
)
_DATE = r"(?<!\d)(?P<Y>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
_SHORT_DATE = r"(?P<Y>\d\d)(?P<m>\d\d)(?P<d>\d\d)"
_TO_THE_MINUTE = r"(?:199|20[0-4])\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d"  # also twelve digits
_IN_NAMES = [
    re.compile(date + _CLOCK + _TAIL)
    for date in (
        _DATE + r"(?:[T_ .$-]{0,3}|[_ ]at[_ ])",
        r"(?<=\d\.)" + _SHORT_DATE,  # after a SoundTrap's serial number
        rf"(?<!\d)(?!{_TO_THE_MINUTE}){_SHORT_DATE}[T_ -]?",
    )
]
_DAY_FOLDER = re.compile(_DATE + r"(?!\d)")
_TIME_OF_DAY = re.compile(r"(?<!\d)" + _CLOCK + _TAIL)
# Abbreviations that stand for one zone only, in hours ahead of UTC.
_ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}
_ZONES |= {"AKST": -9, "AKDT": -8, "CET": 1, "CEST": 2, "AEST": 10, "AEDT": 11, "NZST": 12}
_ZONE_WORD = re.compile(rf"(?<![A-Za-z])({'|'.join(_ZONES)})(?![A-Za-z])")
_DIRECTIVES = {"Y": r"\d{4}", "j": r"\d{3}", "f": r"\d{1,6}", "b": "[A-Za-z]{3}", "p": "[AaPp][Mm]"}
_DIRECTIVES |= dict.fromkeys("ymdHIMS", r"\d\d?") | {"z": r"Z|[+-]\d\d:?\d\d"}
_WRITTEN = re.compile(
    r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[T ]+(\d\d?)(?::(\d\d?)(?::(\d\d?(?:[.,]\d*)?))?)?)?"
    r"\s*(?:([AP])\.?M\.?)?\s*\(?(Z|UTC|GMT)?\s*([+-]\d\d?(?::?\d\d)?)?\)?",
    re.IGNORECASE,
)


class Named(NamedTuple):
    """The start time in a file's name."""

    time: datetime
    rest: str  # the name without it
    resolution_s: float = 1.0
    counter: str = ""  # three digits that were read as milliseconds, but may count something
    assumption: str = ""  # a notice of what had to be taken for granted
    is_weak: bool = False  # the digits may be no time at all
    has_short_year: bool = False


def time_in_name(path: Path) -> Named | None:
    """A date and time in the name, or a time of day in a folder that is named by its date."""
    name = path.name
    for form, pattern in enumerate(_IN_NAMES):
        position = 0
        while match := pattern.search(name, position):
            if named := _named(match, match, has_short_year=form == 2):
                return named
            position = match.start() + 1
    if (match := _TIME_OF_DAY.search(name)) and (day := _DAY_FOLDER.search(path.parent.name)):
        named = _named(day, match, has_short_year=False)
        return named and named._replace(is_weak=True)
    return None


def _named(day: re.Match[str], clock: re.Match[str], *, has_short_year: bool) -> Named | None:
    year, assumption = int(day["Y"]), ""
    if year < 100:
        year += 1900 if year >= 90 else 2000
    if has_short_year:
        assumption = "Six-digit dates in file names are read as year, month, day."
        if year > datetime.now(UTC).year:
            return None
    rest = clock.string[: clock.start()] + clock.string[clock.end() :]
    zone = UTC if clock["utc"] else _zone(clock["offset"])
    if zone is None and (word := _ZONE_WORD.search(rest)):
        zone = timezone(timedelta(hours=_ZONES[word[1]]), word[1])
        if _ZONES[word[1]]:
            assumption = f"{word[1]} in file names is taken as UTC{_ZONES[word[1]]:+}."
    fraction = clock["fraction"] or ""
    fields = (*day.group("m", "d"), *clock.group("H", "M", "S"), fraction.ljust(6, "0"))
    month, date, hour, minute, second, microsecond = map(int, fields)
    try:
        time = datetime(year, month, date, hour, minute, second, microsecond, zone)
    except ValueError:  # digits that only look like a date
        return None
    counter = fraction if clock["mark"] in ("_", "-") and not clock["utc"] else ""
    return Named(time, rest, 0.1 if fraction else 1.0, counter, assumption, False, has_short_year)


def time_by_pattern(path: Path, pattern: str) -> Named | None:
    """`pattern` is in the codes of `strftime`; * stands for any text, and / reaches a folder."""
    finder, codes = _finder(pattern)
    text = "/".join(path.parts[-1 - pattern.count("/") :])
    position = 0
    while match := finder.search(text, position):
        try:
            time = datetime.strptime(" ".join(match.groups()), codes)
        except ValueError:
            position = match.start() + 1
            continue
        resolution_s = 0.1 if "%f" in codes else 1.0 if "%S" in codes else 60.0
        rest = "".join(
            c for k, c in enumerate(text) if not any(a <= k < b for a, b in match.regs[1:])
        )
        return Named(time, rest, resolution_s)
    return None


@lru_cache(8)
def _finder(pattern: str) -> tuple[re.Pattern[str], str]:
    codes = re.findall(r"%(.?)", pattern)
    has_date = {"Y", "y"} & set(codes) and {"d", "j"} & set(codes)
    if not has_date or len(set(codes)) < len(codes) or set(codes) - _DIRECTIVES.keys():
        raise InputError(
            "A time pattern needs a year and a day, and takes each of "
            f"{' '.join(f'%{code}' for code in _DIRECTIVES)} once at most, as in %d%m%Y_%H%M%S."
        )
    words, parts = re.findall(r"%.|\*+|.", pattern), []
    are_digits = [False, *(word[0] == "%" and word[1] not in "bpz" for word in words), False]
    for place, word in enumerate(words):
        if word[0] != "%":
            parts.append("[^/]*?" if word[0] == "*" else re.escape(word))
        else:  # a number that touches another has its full width
            touches, digits = are_digits[place] or are_digits[place + 2], _DIRECTIVES[word[1]]
            parts.append(f"({digits.removesuffix('?') if touches else digits})")
    return re.compile(rf"(?<!\d){''.join(parts)}(?!\d)"), " ".join(f"%{code}" for code in codes)


def parse_time(text: str, near: datetime | None = None) -> datetime | None:
    """Read ISO 8601, its looser forms in netCDF, or a date that ends in its year.

    Where day and month can change places, only a time within a day of `near` is given.
    """
    match = _WRITTEN.fullmatch(text.strip())
    if match is None:
        try:
            return datetime.fromisoformat(text.strip()) if len(text) > 10 else None
        except ValueError:
            return None
    first, middle, last, hour, minute = (int(number or 0) for number in match.groups()[:5])
    if match[7]:
        hour = hour % 12 + 12 * (match[7].upper() == "P")
    seconds = float((match[6] or "0").replace(",", "."))
    zone = _zone(match[9]) or (UTC if match[8] else None)
    dates = {(last, first, middle), (last, middle, first)} if len(match[3]) == 4 else set()
    readings = []
    for date in dates or ([(first, middle, last)] if len(match[1]) == 4 else []):
        try:
            readings.append(datetime(*date, hour, minute, tzinfo=zone) + timedelta(seconds=seconds))
        except (ValueError, OverflowError):
            continue
    if len(readings) > 1 and near is not None:
        wall = near.replace(tzinfo=zone)
        readings = [time for time in readings if abs(time - wall) < timedelta(days=1)]
    return readings[0] if len(readings) == 1 else None


def _zone(offset: str | None) -> timezone | None:
    if not offset:
        return None
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
    ahead = timedelta(hours=int(hours) % 24, minutes=int(minutes) % 60)
    return timezone(-ahead if offset[0] == "-" else ahead)
