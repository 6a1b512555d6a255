"""Reads the time in a recording's name. docs/recordings.md lists the forms, and who writes each."""

import re
from datetime import UTC, datetime

from flockear.audio.clock import parse_zone
from flockear.errors import InputError

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_BETWEEN = r"(?:[-_T $]|-birdnet-| at | - |, )"
_HALF_DAY = r"(?:[\s_]?(?P<half>(?i:[ap]m))(?![a-zA-Z]))?"
_ZONE = (
    r"(?:[-_ ]?\(?(?P<named_zone>(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?)(?![a-zA-Z])"
    r"|\((?P<bracketed>[+-]\d{4})\)"
    # After any other time, -0002 is more often a file's number.
    r"|(?P<offset>Z(?![a-zA-Z])|\+\d\d:?\d\d|-\d\d:\d\d|(?:(?<=T\d{6})|(?<=\.\d{3})|(?<=\.\d{6}))-(?:0[2-9]|1[01])[03]0))?"
)
_SECONDS = r"(?P<second>\d\d)(?P<fraction>\.\d{1,6})?s?"
_END = rf"{_HALF_DAY}{_ZONE}(?!\d)"
_CLOCK = rf"(?P<hour>\d\d|\d(?=[.:]))[-_.:h]?(?P<minute>\d\d)[-_.:m]?{_SECONDS}{_END}"
_DATE = rf"(?<!\d){_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)"
_SHORT_DATE = r"(?<!\d)(?P<year>00|70|80|[1-4]\d)(?P<month>\d\d)(?P<day>\d\d)"

_FORMS = [
    re.compile(form)
    for form in (
        rf"{_DATE}{_BETWEEN}?{_CLOCK}",
        rf"{_SHORT_DATE}[-_T]?(?P<hour>\d\d)(?P<minute>\d\d){_SECONDS}{_END}",
        # Without seconds. After a date and an underscore, four bare digits are as often a take's number.
        rf"{_DATE}{_BETWEEN}(?P<hour>\d\d?)[.:h](?P<minute>\d\d){_END}",
        rf"{_DATE}[T ](?P<hour>\d\d)[-_]?(?P<minute>\d\d){_END}",
        rf"(?<!\d){_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)[-_](?P<hour>\d\d)-(?P<minute>\d\d){_END}",
        rf"(?<!\d){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?P<hour>\d\d)(?P<minute>\d\d){_END}",
        rf"(?<!\d)(?P<day>\d\d?)(?P<mark>[-_.])(?P<month>\d\d?)(?P=mark){_YEAR}{_BETWEEN}{_CLOCK}",
    )
]
_UNIX = re.compile(r"(?<![0-9A-Za-z])(1[5-9]\d{8})(\d{3})?(?![0-9A-Za-z])")  # 2017 to 2033
_AUDIOMOTH_HEX = re.compile(r"[56][0-9A-F]{7}")


def time_in_name(stem: str) -> datetime | None:
    """It has a zone only if the name gives one. Raises InputError where the day or the month could come first."""
    for form in _FORMS:
        for match in form.finditer(stem):
            if time := _time(match.groupdict("")):
                return time
    if match_unix := _UNIX.search(stem):
        return datetime.fromtimestamp(int(match_unix[1]) + int(match_unix[2] or 0) / 1000, UTC)
    return datetime.fromtimestamp(int(stem, 16), UTC) if _AUDIOMOTH_HEX.fullmatch(stem) else None


def _time(parts: dict[str, str]) -> datetime | None:
    year, month, day, hour, minute = (int(parts[name]) for name in ("year", "month", "day", "hour", "minute"))
    if year < 100:
        year += 1900 if year >= 70 else 2000
    if parts.get("mark", ".") != ".":  # with dots, the day always comes first
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month:
            raise InputError("the day or the month could come first in its name; give its time with --start")
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    microsecond = round(float(parts.get("fraction") or 0) * 1e6)
    try:
        zone = parse_zone(text) if (text := parts["named_zone"] or parts["bracketed"] or parts["offset"]) else None
        return datetime(year, month, day, hour, minute, int(parts.get("second") or 0), microsecond, zone)
    except (ValueError, InputError):
        return None
