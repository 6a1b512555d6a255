"""What someone found on walking to a spike."""

import time

from flockear.outbreaks.spike import Spike
from flockear_services.console.folder import Folder
from flockear_services.console.sounds import Row

FINDINGS = {"sick": "Sick birds found", "nothing": "Nothing found"}
MAX_NOTE = 500  # characters
RECENT = 10  # visits that a page shows


def place_of(spike: Spike) -> str:
    return spike.cages[0] if spike.cages else spike.house


def add_visit(folder: Folder, *, spike: str, place: str, finding: str, note: str) -> None:
    with folder.db as db:
        insert = "INSERT INTO visits (spike, place, at_s, finding, note) VALUES (?, ?, ?, ?, ?)"
        db.execute(insert, (spike, place, time.time(), finding, note))


def remove_visit(folder: Folder, visit_id: int) -> None:
    with folder.db as db:
        db.execute("DELETE FROM visits WHERE id = ?", (visit_id,))


def recent_visits(folder: Folder, *, place: str = "", spike: str = "") -> list[Row]:
    """Those to the place or to the spike, the latest first."""
    query = "SELECT * FROM visits WHERE place = ? OR spike = ? ORDER BY id DESC LIMIT ?"
    return folder.db.execute(query, (place, spike, RECENT)).fetchall()


def all_visits(folder: Folder) -> list[Row]:
    return folder.db.execute("SELECT * FROM visits ORDER BY id").fetchall()
