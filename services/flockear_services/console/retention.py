"""Keeps sounds within limits of age and disk, the oldest going first. One that was heard and reviewed never goes."""

import json
from collections.abc import Collection

from flockear_services.console.folder import Folder

BATCH = 200  # sounds in one transaction, so that no review waits long
SPARED = 100  # the latest coughs of a cage in an open spike, which are the last to make room


def stored_bytes(folder: Folder) -> int:
    return int(folder.db.execute("SELECT total(bytes) FROM sounds INDEXED BY by_age").fetchone()[0])


def evict(folder: Folder, *, arrived_before_s: float, max_bytes: int, spiking: Collection[str] = ()) -> int:
    """Returns how many bytes are still stored."""
    latest = "SELECT id FROM sounds WHERE cage = ? ORDER BY start_sample DESC LIMIT ?"
    spared = [row["id"] for cage in spiking for row in folder.db.execute(latest, (cage, SPARED))]
    stored = stored_bytes(folder)
    for keep in (spared, []) if spared else ([],):
        while freed := _evict_batch(folder, arrived_before_s, stored - max_bytes, keep):
            stored -= freed
    return stored


def _evict_batch(folder: Folder, arrived_before_s: float, excess_bytes: int, spared: list[int]) -> int:
    freed = 0
    with folder.db as db:
        db.execute("BEGIN IMMEDIATE")  # or a sound could be reviewed between being chosen and being deleted
        oldest = db.execute(
            """SELECT id, bytes, arrived_s FROM sounds WHERE coalesce(verdict, 'dismissed') = 'dismissed'
            AND NOT needs_sync AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY arrived_s LIMIT ?""",
            (json.dumps(spared), BATCH),
        )
        for sound_id, size, arrived_s in oldest.fetchall():
            if freed >= excess_bytes and arrived_s >= arrived_before_s:
                break
            folder.clip_path(sound_id).unlink(missing_ok=True)
            db.execute("DELETE FROM sounds WHERE id = ?", (sound_id,))
            freed += size
    return freed
