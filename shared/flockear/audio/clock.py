"""Reads the time and the zone that a user gives for a recorder's clock."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flockear.audio.pcm import RATE
from flockear.errors import InputError

LAST_YEAR = 2098  # a recording must end before 2100, where the messages' times do
MAX_OFFSET_H = 14  # Kiribati's
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)


def parse_zone(text: str) -> tzinfo:
    """From a name such as Europe/Berlin, or an offset such as +08:00 or UTC-5. Raises InputError."""
    text = text.strip()
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if (match := _OFFSET.fullmatch(text)) and int(match[2]) <= MAX_OFFSET_H:
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--timezone is {text!r}; write a zone such as Europe/Berlin, UTC or +08:00") from None


def parse_start(start: str | datetime, zone: tzinfo) -> int:
    """As a sample. A time without an offset is in `zone`. Raises InputError."""
    time = start
    if isinstance(start, str):
        try:
            time = datetime.now(zone) if start == "now" else datetime.fromisoformat(start.strip())
        except ValueError:
            time = start
    if not isinstance(time, datetime) or not 1970 <= time.year <= LAST_YEAR or to_sample(time, zone) < 0:
        raise InputError(f"--start is {start!r}; write a time such as 2026-03-01T04:30:00, or now")
    return to_sample(time, zone)


def to_sample(time: datetime, zone: tzinfo) -> int:
    return round(time.replace(tzinfo=time.tzinfo or zone).timestamp() * RATE)


def iso_time(sample: int, timezone: tzinfo) -> str:
    return datetime.fromtimestamp(sample / RATE, timezone).isoformat(timespec="milliseconds")
