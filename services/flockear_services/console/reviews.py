"""What people say of sounds. A verdict is stored first and sent to Redis after, so an outage only delays it."""

import contextlib
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.messages import LABELS, Label, Located
from flockear.training.adaptation.outcome import Review
from flockear_services.console.folder import Folder
from flockear_services.console.sounds import read_clip
from flockear_services.counts.keys import RAW_TTL_S
from flockear_services.counts.store import Store

# A `dismissed` cough was rejected unheard, with the rest of its spike. It and `unsure` teach the model nothing.
Verdict = Label | Literal["unsure", "dismissed"]
REJECTIONS = ("normal", "noise", "dismissed")
SAID = {
    "cough": "a cough",
    "normal": "a hen call",
    "noise": "noise",
    "unsure": "not sure",
    "dismissed": "rejected unheard",
    None: "the answer was taken back",
}

_syncing = threading.Lock()  # or an older verdict could reach Redis after a newer one


def set_verdict(folder: Folder, sound_id: int, verdict: Verdict | None, *, seen: str | None = None) -> bool:
    """None takes the verdict back. `seen` is the one that the reviewer was shown, so that nobody overwrites another.

    False if there is no such sound, or it has a third verdict by now. A repeat is true, and changes nothing.
    """
    with contextlib.suppress(FileNotFoundError), folder.clip_path(sound_id).open("rb") as clip:
        os.fsync(clip.fileno())  # from now on it must survive a power cut
    with folder.db as db:
        change = "UPDATE sounds SET verdict = ?, reviewed_s = ?, needs_sync = 1 WHERE id = ? AND verdict IS ?"
        db.execute(change, (verdict, time.time(), sound_id, seen))
        return (
            db.execute("SELECT 1 FROM sounds WHERE id = ? AND verdict IS ?", (sound_id, verdict)).fetchone() is not None
        )


def dismiss(folder: Folder, cages: Sequence[str], *, since_sample: int, last_id: int) -> None:
    """Reject the cages' coughs that have no verdict, but none that arrived after the sound `last_id`."""
    with folder.db as db:
        db.executemany(
            """UPDATE sounds SET verdict = 'dismissed', reviewed_s = ?, needs_sync = 1
            WHERE cage = ? AND start_sample >= ? AND id <= ? AND verdict IS NULL""",
            [(now_s, cage, since_sample, last_id) for now_s in [time.time()] for cage in cages],
        )


def latest_dismissal(folder: Folder, cage: str) -> float | None:
    """When it was made, which names it."""
    query = "SELECT max(reviewed_s) FROM sounds WHERE cage = ? AND verdict = 'dismissed'"
    at_s: float | None = folder.db.execute(query, (cage,)).fetchone()[0]
    return at_s


def undo_dismissal(folder: Folder, at_s: float) -> None:
    """Take back the `dismiss` of that moment, in all the cages that it covered."""
    with folder.db as db:
        db.execute(
            "UPDATE sounds SET verdict = NULL, needs_sync = 1 WHERE verdict = 'dismissed' AND reviewed_s = ?", (at_s,)
        )


def resync_rejections(folder: Folder) -> None:
    """Have every rejection that still matters sent again, in case Redis has been emptied."""
    with folder.db as db:
        change = "UPDATE sounds SET needs_sync = 1 WHERE verdict IN (?, ?, ?) AND start_sample > ?"
        db.execute(change, (*REJECTIONS, (time.time() - RAW_TTL_S) * RATE))


def sync_verdicts(folder: Folder, store: Store, limit: int) -> int:
    """Send Redis up to `limit` verdicts, and return how many there were. Raises OutageError."""
    with _syncing:
        rows = folder.db.execute("SELECT * FROM sounds WHERE needs_sync LIMIT ?", (limit,)).fetchall()
        for row in rows:
            span = {key: row[key] for key in ("array", "start_sample", "end_sample", "cough_probability", "model")}
            if row["array"] in store.farm.sites:
                with contextlib.suppress(InputError):  # dated in the future, and so never counted
                    (store.reject if row["verdict"] in REJECTIONS else store.restore)(
                        Located(**span, outcome="unclear")
                    )
        if rows:
            with folder.db as db:
                sent = [(row["id"], row["verdict"]) for row in rows]
                db.executemany("UPDATE sounds SET needs_sync = 0 WHERE id = ? AND verdict IS ?", sent)
    return len(rows)


def count_reviews(folder: Folder) -> tuple[Counter[str], Counter[str]]:
    """By verdict, and by night."""
    verdicts: Counter[str] = Counter()
    nights: Counter[str] = Counter()
    query = "SELECT verdict, night, count(*) FROM sounds INDEXED BY reviewed WHERE verdict != 'dismissed' GROUP BY 1, 2"
    for verdict, night, count in folder.db.execute(query):
        verdicts[verdict] += count
        nights[night] += count
    return verdicts, nights


def labels_before(folder: Folder, at_s: float) -> dict[int, Label]:
    """By sound, those that were given by then and have not been changed since."""
    query = "SELECT id, verdict FROM sounds WHERE verdict != 'dismissed' AND reviewed_s <= ?"
    return {sound_id: verdict for sound_id, verdict in folder.db.execute(query, (at_s,)) if verdict in LABELS}


def labelled_clips(folder: Folder) -> Iterator[Review]:
    """All that a model can learn from, in order of review."""
    query = "SELECT id, night, verdict, cage FROM sounds WHERE verdict != 'dismissed' ORDER BY reviewed_s"
    for sound_id, night, verdict, cage in folder.db.execute(query).fetchall():
        if verdict in LABELS and (clip := read_clip(folder, sound_id)):
            yield Review(sound_id, night, verdict, cage, clip)
