"""What happened to each house's flock. The database holds it, and Redis gets a copy for alerting to obey."""

import threading
from collections.abc import Sequence
from datetime import date, timedelta

import msgspec

from flockear.farm import House
from flockear.outbreaks.diary import Entry, entries_of
from flockear_services.console.flock.days import Days
from flockear_services.console.folder import Folder
from flockear_services.counts.store import Store

KINDS = {
    "placement": "Placement",
    "vaccination": "Vaccination",
    "treatment": "Treatment",
    "note": "Note",
    "empty": "Empty house",
}

_syncing = threading.Lock()  # or an older diary could reach Redis after a newer one


def add(folder: Folder, house: House, entry: Entry) -> None:
    """An id that has been added before corrects its entry, and adds no second one."""
    with folder.db as db:
        db.execute("REPLACE INTO diary VALUES (?, ?, ?)", (entry.id, house.first_id, msgspec.msgpack.encode(entry)))


def remove(folder: Folder, house: House, entry_id: str) -> None:
    with folder.db as db:
        db.execute("DELETE FROM diary WHERE form = ? AND house = ?", (entry_id, house.first_id))


def entered(folder: Folder, house: House) -> list[Entry]:
    rows = folder.db.execute("SELECT entry FROM diary WHERE house = ? ORDER BY rowid", (house.first_id,))
    return [msgspec.msgpack.decode(entry, type=Entry) for (entry,) in rows]


def entries(folder: Folder, house: House) -> list[Entry]:
    """With those of the farm file, by their first day."""
    return entries_of(house, entered(folder, house))


def sync(folder: Folder, store: Store) -> None:
    """Raises OutageError."""
    with _syncing:
        for house in store.farm.houses:
            store.set_diary(house.id, entered(folder, house))


def empty_spans(diary: Sequence[Entry]) -> list[tuple[date, date]]:
    """The first and last day of each."""
    spans = []
    for entry in diary:
        if entry.kind == "empty":
            later = [
                e.first_day - timedelta(1) for e in diary if e.kind == "placement" and e.first_day >= entry.first_day
            ]
            spans.append((entry.first_day, min([*later, entry.last_day or date.max])))
    return spans


def during(diary: Sequence[Entry], days: Days) -> list[Entry]:
    return [e for e in diary if e.first_day <= days.last and (e.last_day or e.first_day) >= days.first]


def letter(kind: str) -> str:
    """It marks an entry on a chart."""
    return KINDS[kind][0]


def sentence(entry: Entry) -> str:
    """Without its first day."""
    parts = [KINDS[entry.kind]]
    if entry.hens:
        parts.append(f"of {entry.hens:,} hens")
    if entry.age_weeks is not None:
        parts.append(f"at {entry.age_weeks:g} weeks of age")
    if entry.last_day and entry.last_day != entry.first_day:
        parts.append(f"until {entry.last_day.day} {entry.last_day:%b %Y}")
    return " ".join(parts) + (f". {entry.note}" if entry.note else "")
