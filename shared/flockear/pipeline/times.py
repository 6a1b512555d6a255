"""Reads the times in a table, as programs and spreadsheets write them."""

import re
from datetime import datetime, tzinfo
from typing import Literal

from dateutil import parser

from flockear.errors import InputError

DateOrder = Literal["dmy", "mdy"]
EXAMPLE = "2026-03-01T04:30:00Z"
OUT_OF_ORDER_S = 600  # a row this far behind the one before, in the hour that the clocks repeat, is in its second round

_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
_NAMED_OR_YEAR_FIRST = re.compile(r"(\d{4}[/.-]\d{1,2}[/.-]\d|.*[A-Za-z]{3}.*\b\d{4}\b|\d{1,2}-[A-Za-z]{3,9}-\d\d\b)")
_CLOCK = re.compile(r"\d:\d\d")
_ZONE_NAME = re.compile(r"\d:\d\d.*\b(?!UTC|GMT|AM|PM)([A-Z]{2,5})$")


def date_order_shown(text: str) -> DateOrder | None:
    """What a date such as 13/03/2026 proves about its table. With dots, the day always comes first."""
    if match := _NUMERIC_DATE.match(text):
        if match[2] == "." or int(match[1]) > 12:
            return "dmy"
        if int(match[3]) > 12:
            return "mdy"
    return None


def parse_time(text: str, timezone: tzinfo, *, order: DateOrder | None, previous_s: float) -> float:
    """Seconds since 1970. A time with no offset is in `timezone`; `previous_s` is the row before."""
    try:
        moment = _parse(text, order)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=timezone)
            again = moment.replace(fold=1)
            if moment.timestamp() < min(previous_s - OUT_OF_ORDER_S, again.timestamp()):
                moment = again
        return moment.timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"time is {text!r}; write a date and time such as {EXAMPLE}") from None


def _parse(text: str, order: DateOrder | None) -> datetime:
    if _ISO.match(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    numeric = _NUMERIC_DATE.match(text)
    if not (numeric or _NAMED_OR_YEAR_FIRST.match(text)) or not _CLOCK.search(text) or _ZONE_NAME.search(text):
        raise ValueError(text)
    if numeric and order is None:
        raise InputError(f"time is {text!r}, where the day or the month could come first; add --date-order dmy or mdy")
    if numeric and date_order_shown(text) not in (None, order):
        raise InputError(f"time is {text!r}, but the dates are being read as {order}; write them all one way")
    # dateutil takes "UTC+1" as POSIX does, for an hour behind.
    return parser.parse(re.sub(r"(UTC|GMT)(?=[+-])", "", text), dayfirst=bool(numeric) and order == "dmy")
