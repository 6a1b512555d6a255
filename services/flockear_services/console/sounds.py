"""The sounds that the console knows. A cough's cage and its clip arrive apart, in either order and perhaps twice."""

import sqlite3
import time
import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.messages import Clip, Located, decode, encode
from flockear_services.console.folder import Folder

NIGHT_TURNS = timedelta(hours=12)  # a night runs from noon to noon, so that no dark period is split
ROW_BYTES = 300  # of a sound in the database and its indexes, without its embedding
BLOCK_BYTES = 4096  # that a file is rounded up to

Row = sqlite3.Row


def night_of(sample: int, timezone: tzinfo) -> str:
    """The date on which the night began."""
    return (datetime.fromtimestamp(sample / RATE, timezone) - NIGHT_TURNS).date().isoformat()


def add_located(folder: Folder, located: Located, timezone: tzinfo) -> None:
    with folder.db as db:
        db.execute(
            "UPDATE sounds SET called = 1, cage = ?, cage_probability = ? WHERE id = ? AND cage IS NULL",
            (located.cage, located.cage_probability, _row(db, located, timezone)["id"]),
        )


def add_clip(folder: Folder, clip: Clip, timezone: tzinfo) -> None:
    """The first clip of a sound stays. If the disk is full, this raises OSError or sqlite3.Error and keeps nothing."""
    with folder.db as db:
        row = _row(db, clip, timezone)
        if row["network"] is not None:
            return
        data, path = encode(clip), folder.clip_path(row["id"])
        size = ROW_BYTES + len(clip.embedding) - (-len(data) // BLOCK_BYTES) * BLOCK_BYTES
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
            db.execute(
                "UPDATE sounds SET network = ?, embedding = ?, bytes = ? WHERE id = ?",
                (clip.network, clip.embedding, size, row["id"]),
            )
            db.commit()
        except (OSError, sqlite3.Error):
            path.unlink(missing_ok=True)
            raise


def _row(db: sqlite3.Connection, sound: Clip | Located, timezone: tzinfo) -> Row:
    db.execute("BEGIN IMMEDIATE")  # so that it is not evicted between being found and being changed
    find, key = "SELECT id, network FROM sounds WHERE array = ? AND start_sample = ?", (sound.array, sound.start_sample)
    row: Row | None = db.execute(find, key).fetchone()
    if row:
        return row
    called = isinstance(sound, Located) or sound.label == "cough"
    values = (sound.end_sample, night_of(sound.start_sample, timezone), time.time(), called, sound.cough_probability)
    added: list[Row] = db.execute(
        """INSERT INTO sounds
        (array, start_sample, end_sample, night, arrived_s, called, cough_probability, model, shuffle, bytes)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id, network""",
        (*key, *values, sound.model, zlib.crc32(sound.id.encode()), ROW_BYTES),
    ).fetchall()
    return added[0]


def find_sound(folder: Folder, sound_id: int) -> Row | None:
    row: Row | None = folder.db.execute("SELECT * FROM sounds WHERE id = ?", (sound_id,)).fetchone()
    return row


def read_clip(folder: Folder, sound_id: int) -> Clip | None:
    """None if it was never stored, has been evicted, or was damaged by a power cut."""
    try:
        return decode(folder.clip_path(sound_id).read_bytes(), Clip)
    except (FileNotFoundError, InputError):
        return None


def is_playable(folder: Folder, sound_id: int) -> bool:
    """Whether it has a clip that may be heard and exported."""
    query = "SELECT 1 FROM sounds WHERE id = ? AND network IS NOT NULL"
    return folder.db.execute(query, (sound_id,)).fetchone() is not None


def coughs_of(folder: Folder, cage: str, *, before_sample: int, limit: int) -> list[Row]:
    """The latest first."""
    query = "SELECT * FROM sounds WHERE cage = ? AND start_sample < ? ORDER BY start_sample DESC LIMIT ?"
    return folder.db.execute(query, (cage, before_sample, limit)).fetchall()


def count_verdicts(folder: Folder, cages: Sequence[str], since_sample: int) -> list[Row]:
    """`cage`, `verdict`, `coughs` and `last_id`, for each verdict that each cage's coughs have."""
    query = """SELECT cage, verdict, count(*) AS coughs, max(id) AS last_id FROM sounds
    WHERE cage = ? AND start_sample >= ? GROUP BY verdict"""
    return [row for cage in cages for row in folder.db.execute(query, (cage, since_sample))]


def latest_model(folder: Folder) -> Row | None:
    """The `model` and `network` that judged the newest clip."""
    query = "SELECT model, network FROM sounds WHERE network IS NOT NULL ORDER BY id DESC LIMIT 1"
    row: Row | None = folder.db.execute(query).fetchone()
    return row
