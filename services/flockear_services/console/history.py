"""Every attempt to adapt. The head in service is that of the latest one that still stands, for the same network."""

import time
from typing import NamedTuple

import msgspec

from flockear.recognition.bundle import Head
from flockear.recognition.model import Model
from flockear.training.adaptation.outcome import Outcome
from flockear_services.console.folder import Folder

SHOWN = 10  # attempts


class Attempt(NamedTuple):
    id: int
    network: str
    at_s: float
    standing: bool
    outcome: Outcome


def record(folder: Folder, base: Model, outcome: Outcome) -> None:
    """An outcome that has a head goes into service."""
    with folder.db as db:
        db.execute(
            "INSERT INTO adaptations (network, at_s, outcome, standing) VALUES (?, ?, ?, ?)",
            (base.network_id, time.time(), msgspec.msgpack.encode(outcome), outcome.head is not None),
        )


def roll_back(folder: Folder, attempt_id: int) -> None:
    with folder.db as db:
        db.execute("UPDATE adaptations SET standing = 0 WHERE id = ?", (attempt_id,))


def standing(folder: Folder, base: Model) -> Attempt | None:
    return next(iter(_attempts(folder, "WHERE standing AND network = ?", base.network_id, 1)), None)


def head_in_service(folder: Folder, base: Model) -> Head | None:
    """None for the bundle's own."""
    attempt = standing(folder, base)
    return attempt.outcome.head if attempt else None


def needs_refit(folder: Folder, base: Model) -> bool:
    """Whether the farm last ran an adapted model of another network, and nothing has been tried on this one since."""
    query = """SELECT max(id) FILTER (WHERE standing AND network != ?1)
    > coalesce(max(id) FILTER (WHERE network = ?1), 0) FROM adaptations"""
    return not standing(folder, base) and bool(folder.db.execute(query, (base.network_id,)).fetchone()[0])


def recent(folder: Folder) -> list[Attempt]:
    """The latest first."""
    return _attempts(folder, "", SHOWN)


def _attempts(folder: Folder, where: str, *values: str | int) -> list[Attempt]:
    query = f"SELECT id, network, at_s, standing, outcome FROM adaptations {where} ORDER BY id DESC LIMIT ?"
    return [
        Attempt(number, network, at_s, bool(stands), msgspec.msgpack.decode(outcome, type=Outcome))
        for number, network, at_s, stands, outcome in folder.db.execute(query, values)
    ]
