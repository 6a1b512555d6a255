"""Messages are stored before they are sent and ticked off after, so a crash or an outage can only repeat one."""

import contextlib
import time
from typing import Literal, NamedTuple

from flockear.errors import OutageError
from flockear_services.console.folder import Folder
from flockear_services.console.messages.destinations import TIMEOUT_S, Destination
from flockear_services.counts.notices import Claim, Notices

TRIED_S = 7 * 86_400  # for this long; by then it is news to nobody
KEPT_S = 40 * 86_400  # longer than alerting lists an incident that has ended, so that none is told again
CAUGHT_UP_S = 86_400  # a new destination gets this much of the past, so that correcting a wrong URL loses nothing
CLAIM_S = TIMEOUT_S + 10  # until another replica sends what one that was killed had begun to

Tone = Literal["info", "success", "warning", "failure"]  # Apprise's types of message


class Message(NamedTuple):
    id: str  # the same on every attempt and from every replica, so that a receiver can drop repeats
    at_s: float
    tone: Tone
    title: str
    body: str
    path: str  # of the page that it links to


class Route(NamedTuple):
    """How a destination is doing."""

    name: str
    waiting: int  # messages
    stuck: bool  # it did not take the first of them
    delivered_s: float | None  # when it last took one


def post(folder: Folder, message: Message) -> None:
    """It does nothing if that id has been posted before."""
    with folder.db as db:
        db.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?)", message)


def is_posted(folder: Folder, message_id: str) -> bool:
    return folder.db.execute("SELECT 1 FROM messages WHERE id = ?", (message_id,)).fetchone() is not None


def latest(folder: Folder, count: int) -> list[Message]:
    return [Message(*row) for row in folder.db.execute("SELECT * FROM messages ORDER BY rowid DESC LIMIT ?", (count,))]


def waiting(folder: Folder, destination: Destination) -> list[Message]:
    """The oldest first."""
    if (since_s := folder.recall(f"destination {destination.key}")) is None:
        folder.remember(f"destination {destination.key}", since_s := str(time.time() - CAUGHT_UP_S))
    query = """SELECT * FROM messages WHERE at_s >= ?
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE message = id AND destination = ?) ORDER BY rowid"""
    rows = folder.db.execute(query, (max(float(since_s), time.time() - TRIED_S), destination.key))
    return [Message(*row) for row in rows]


def route(folder: Folder, destination: Destination) -> Route:
    query = "SELECT max(at_s) FROM deliveries WHERE destination = ?"
    (delivered_s,) = folder.db.execute(query, (destination.key,)).fetchone()
    left = waiting(folder, destination)
    stuck = bool(left) and folder.recall(f"refused {destination.key}") == left[0].id
    return Route(destination.name, len(left), stuck, delivered_s)


def deliver(folder: Folder, notices: Notices, destination: Destination, console_url: str) -> bool:
    """Send what waits, in order. False if the destination refused one, or could not be reached."""
    for message in waiting(folder, destination):
        name = f"{destination.key}:{message.id}"
        claim: Claim = "ours"
        with contextlib.suppress(OutageError):  # without Redis, twice is better than never
            claim = notices.claim(name, for_s=CLAIM_S)
        if claim == "taken":
            break
        if claim == "ours":
            body = f"{message.body}\n\n{console_url.rstrip('/')}{message.path}\nId: {message.id}"
            sent = destination.send(message.title, body, message.tone)
            with contextlib.suppress(OutageError):
                notices.finish(name, for_s=KEPT_S) if sent else notices.release(name)
            if not sent:
                folder.remember(f"refused {destination.key}", message.id)
                return False
        with folder.db as db:
            db.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?, ?)", (message.id, destination.key, time.time()))
    return True


def forget_old(folder: Folder) -> None:
    with folder.db as db:
        db.execute("DELETE FROM messages WHERE at_s < ?", (time.time() - KEPT_S,))
        db.execute("DELETE FROM deliveries WHERE message NOT IN (SELECT id FROM messages)")
