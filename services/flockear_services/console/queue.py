"""Which sound to review next.

A sound that fools the model does so confidently, so the model's doubt would never find it. The queue asks for the sound
that stands for the most others unlike any reviewed so far. It takes the nights in turn, because a model is judged on
nights that it did not learn from.
"""

import threading
import time
from collections.abc import Collection

import numpy as np

from flockear.ndarrays import Floats
from flockear.training.adaptation.likeness import distances
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import count_reviews
from flockear_services.console.sounds import Row, find_sound

NIGHTS = 7  # the latest that have sounds waiting
POOL = 300  # of a night's sounds, drawn at random; a sound that makes 2% of the coughs is all but sure to be in it
REMEMBERED = 500  # the latest reviews, which a sound should differ from
MISS_EVERY = 5  # every fifth sound is one that was not called a cough
OFFERED_S = 120  # that a sound is kept for the reviewer who was asked

_WAITING = "verdict IS NULL AND network IS NOT NULL"


class Offers:
    """The sound that each reviewer has before them, so that two who review at once are not asked the same."""

    def __init__(self) -> None:
        self._offers: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def next_for(self, reviewer: str, folder: Folder) -> Row | None:
        with self._lock:
            now_s = time.monotonic()
            self._offers = {who: offer for who, offer in self._offers.items() if offer[1] > now_s}
            sound = find_sound(folder, self._offers.pop(reviewer, (0, 0))[0])
            if not sound or sound["verdict"]:
                sound = next_sound(folder, taken={sound_id for sound_id, _ in self._offers.values()})
            if sound:
                self._offers[reviewer] = sound["id"], now_s + OFFERED_S
            return sound


def next_sound(folder: Folder, *, taken: Collection[int] = ()) -> Row | None:
    """The same until a review or a sound is added. None once nothing waits but the `taken` ones."""
    _, reviewed = count_reviews(folder)
    miss = reviewed.total() % MISS_EVERY == MISS_EVERY - 1
    query = f"SELECT * FROM sounds WHERE {_WAITING} AND night = ? AND called = ? ORDER BY shuffle LIMIT {POOL}"
    pools = (
        [row for row in folder.db.execute(query, (night, called)) if row["id"] not in taken]
        for night in sorted(_waiting_nights(folder), key=lambda night: reviewed[night])
        for called in (not miss, miss)
    )
    if not (pool := next(filter(None, pools), None)):
        return None
    newest = max(pool, key=lambda row: row["id"])
    known = folder.db.execute(
        "SELECT embedding FROM sounds WHERE verdict != 'dismissed' AND network = ? ORDER BY reviewed_s DESC LIMIT ?",
        (newest["network"], REMEMBERED),
    ).fetchall()
    pool = [row for row in pool if row["network"] == newest["network"]]
    size = len(newest["embedding"])
    chosen: Row = pool[most_informative(_embeddings(pool, size), _embeddings(known, size))]
    return chosen


def most_informative(pool: Floats, known: Floats) -> int:
    """The row of `pool` whose review would bring the pool nearest to reviewed sounds."""
    apart = distances(pool, pool)
    nearest = distances(pool, known).min(axis=1, initial=apart.max())
    return int(np.maximum(nearest - apart, 0).sum(axis=1).argmax())


def _embeddings(rows: list[Row], size: int) -> Floats:
    """An embedding that is not `size` bytes long, as none of one network should be, is cut or padded."""
    data = b"".join(row["embedding"][:size].ljust(size, b"\0") for row in rows)
    return np.frombuffer(data, "<f2").reshape(len(rows), size // 2).astype(np.float32)


def _waiting_nights(folder: Folder) -> list[str]:
    """The latest first."""
    nights: list[str] = []
    query = f"SELECT max(night) FROM sounds WHERE {_WAITING} AND night < ?"
    while len(nights) < NIGHTS and (night := folder.db.execute(query, (min(nights, default="9"),)).fetchone()[0]):
        nights.append(night)
    return nights
