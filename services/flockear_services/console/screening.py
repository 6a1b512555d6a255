"""Applies the speech rule to the clips that an earlier release stored. Classifiers apply it to every new one."""

from flockear.recognition.speech import is_speech_like
from flockear_services.console.folder import Folder
from flockear_services.console.sounds import ROW_BYTES, read_clip

PROGRESS = "clips unscreened up to"
BATCH = 200  # clips


def screen_some(folder: Folder) -> bool:
    """False once all are done. A clip like speech is deleted. If it was reviewed, it is kept for adapting alone."""
    left = folder.recall(PROGRESS)
    last = int(left or folder.db.execute("SELECT coalesce(max(id), 0) FROM sounds").fetchone()[0])
    query = "SELECT id FROM sounds WHERE id <= ? AND network IS NOT NULL ORDER BY id DESC LIMIT ?"
    batch = [row["id"] for row in folder.db.execute(query, (last, BATCH))]
    for sound_id in batch:
        if (clip := read_clip(folder, sound_id)) and is_speech_like(clip.pcm.audio()[:, 0]):
            _withhold(folder, sound_id)
    if left != (rest := str(batch[-1] - 1 if batch else 0)):
        folder.remember(PROGRESS, rest)
    return bool(batch)


def _withhold(folder: Folder, sound_id: int) -> None:
    with folder.db as db:
        db.execute("UPDATE sounds SET network = NULL, embedding = NULL WHERE id = ?", (sound_id,))
        unreviewed = "UPDATE sounds SET bytes = ? WHERE id = ? AND coalesce(verdict, 'dismissed') = 'dismissed'"
        if db.execute(unreviewed, (ROW_BYTES, sound_id)).rowcount:
            folder.clip_path(sound_id).unlink(missing_ok=True)
