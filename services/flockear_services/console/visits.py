"""What someone found on walking to a cage, an aisle or a house."""

import math
import time

from flockear.farm import House
from flockear.outbreaks.spike import Spike
from flockear_services.console.folder import Folder
from flockear_services.console.sounds import Row

FINDINGS = {"sick": "Sick birds found", "nothing": "Nothing found"}
MAX_NOTE = 500  # characters
RECENT = 10  # visits that a page shows


def add_visit(folder: Folder, *, form: str, spike: str, place: str, finding: str, note: str) -> None:
    """A `form` that has been sent before corrects its visit, and adds no second one."""
    with folder.db as db:
        db.execute(
            """INSERT INTO visits (form, spike, place, at_s, finding, note) VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (form) DO UPDATE SET finding = excluded.finding, note = excluded.note""",
            (form, spike, place, time.time(), finding, note),
        )


def remove_visit(folder: Folder, visit_id: int) -> None:
    with folder.db as db:
        db.execute("DELETE FROM visits WHERE id = ?", (visit_id,))


def visits_during(folder: Folder, spike: Spike) -> list[Row]:
    """The latest first."""
    query = "SELECT * FROM visits WHERE spike = ? ORDER BY id DESC LIMIT ?"
    return folder.db.execute(query, (spike.id, RECENT)).fetchall()


def visits_to(folder: Folder, place: str, *, except_during: Spike | None = None) -> list[Row]:
    """The latest first."""
    query = "SELECT * FROM visits WHERE place = ? AND spike IS NOT ? ORDER BY id DESC LIMIT ?"
    return folder.db.execute(query, (place, except_during and except_during.id, RECENT)).fetchall()


def all_visits(folder: Folder, start_s: float = -math.inf, end_s: float = math.inf) -> list[Row]:
    query = "SELECT * FROM visits WHERE at_s >= ? AND at_s < ? ORDER BY id"
    return folder.db.execute(query, (start_s, end_s)).fetchall()


def visits_in(folder: Folder, house: House, start_s: float, end_s: float) -> list[Row]:
    return [visit for visit in all_visits(folder, start_s, end_s) if visit["place"].partition("/")[0] in house.ids]
