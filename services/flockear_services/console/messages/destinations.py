"""Where messages go. An Apprise URL holds a password or a token, so none is ever shown, stored or logged."""

import hashlib
import logging
from dataclasses import dataclass, field

from apprise import Apprise, NotifyFormat, OverflowMode

from flockear.errors import InputError

TIMEOUT_S = 20  # for one message, however many recipients the URL names; a service has 30 s in which to stop
QUOTING_LOGGERS = ("apprise", "urllib3")  # their warnings quote URLs


@dataclass(frozen=True)
class Destination:
    name: str  # its place in the list and its kind, such as `2: Telegram`
    key: str  # stands for its URL in the database and in Redis
    sender: Apprise = field(repr=False)

    def send(self, title: str, body: str, tone: str) -> bool:
        """Blocks for at most TIMEOUT_S. Apprise escapes the text for a service that takes HTML."""
        return bool(self.sender.notify(body, title, tone, body_format=NotifyFormat.TEXT, timeout=TIMEOUT_S))


def parse_destinations(urls: str) -> list[Destination]:
    """From URLs that white space parts. Raises InputError."""
    for name in QUOTING_LOGGERS:
        logging.getLogger(name).propagate = False
    destinations = []
    for number, url in enumerate(dict.fromkeys(url.strip("\"'").rstrip(",") for url in urls.split()), 1):
        sender = Apprise()
        if not sender.add(url):
            raise InputError(
                f"address {number} in --notify is not one that Apprise knows; try `apprise -v -b test URL`"
            )
        sender[0].overflow_mode = OverflowMode.SPLIT  # or a long digest would be refused, and hold up the rest
        key = hashlib.scrypt(url.encode(), salt=b"flockear", n=2**14, r=8, p=1, dklen=12).hex()
        destinations.append(Destination(f"{number}: {sender[0].service_name}", key, sender))
    return destinations
