"""The dates that the first release gave to recordings, which tell whether it sent a file that is now dated otherwise.

It read one form of time in a name and nothing inside a file. These rules describe stored data, so they never change.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path

from flockear.audio.clock import to_sample
from flockear.audio.dating import BY_NAME, Dated, by_modification, move_apart
from flockear.audio.recordings import Stored
from flockear.errors import InputError

_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T $]?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(\.\d{1,6})?"
    r"(Z(?![a-zA-Z])|\+\d\d:?\d\d|-\d\d:\d\d|(?<=T\d{6})-(?:0[2-9]|1[01])[03]0)?(?!\d)"
)


def release_1_dates(paths: Iterable[Path], zone: tzinfo) -> dict[Stored, Dated]:
    """Of the files of one folder. Only those that were dated by their modification time have a length."""
    named: dict[Stored, Dated] = {}
    unnamed: dict[Stored, Dated] = {}
    for path in paths:
        if time := _time_in(path.stem):
            named[path] = Dated(to_sample(time, zone), 0, BY_NAME)
        else:
            with suppress(InputError):  # it could not be sent then either
                unnamed[path] = by_modification(path)
    return named | move_apart(unnamed)


def _time_in(stem: str) -> datetime | None:
    for match in _TIME_IN_NAME.finditer(stem):
        with suppress(ValueError):
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}{}".format(*match.groups("")))
    return None
