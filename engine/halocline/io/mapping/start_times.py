"""When a recording began, from its name or its log. The computer's zone plays no part."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

_SOUNDTRAP = re.compile(r"(?<![\d.])\d+\.(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?!\d)")
_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[T_ .-]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)"
    r"(?:[._](?P<fraction>\d{3}|\d{6})(?=Z)|\.(?P<decimals>\d{3}|\d{6}))?(?!\d)(?P<utc>Z?)"
)
_LOGGED_START = re.compile(rb'SamplingStartTimeUTC\s*=\s*"([^"]{10,40})"')
_LOG_BYTES = 2**20


def start_time(path: Path, utc_offset_h: float | None) -> tuple[datetime | None, bool]:
    """Return the start in UTC, and whether its zone is certain rather than assumed."""
    if (logged := _logged_start(path)) is not None:
        return logged, True
    if match := _DATE_AND_TIME.search(path.stem):
        century, is_utc = 0, bool(match["utc"])
        fraction_s = float(f"0.{match['fraction'] or match['decimals'] or 0}")
    elif match := _SOUNDTRAP.search(path.stem):
        century, is_utc, fraction_s = 2000, False, 0.0
    else:
        return None, True
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    try:
        named = datetime(century + year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:  # digits that only look like a date
        return None, True
    shift = timedelta(seconds=fraction_s, hours=0 if is_utc else -(utc_offset_h or 0))
    return named + shift, is_utc or utc_offset_h is not None


def parse_time(text: str) -> datetime | None:
    """Read an ISO 8601 time, which is in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(text.strip().removesuffix("UTC").strip())
    except ValueError:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _logged_start(path: Path) -> datetime | None:
    log = path.with_suffix(".log.xml")
    if not log.is_file():
        return None
    with log.open("rb") as file:
        match = _LOGGED_START.search(file.read(_LOG_BYTES))
    return parse_time(match[1].decode("latin-1")) if match else None
