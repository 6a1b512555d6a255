"""The console's data folder: one SQLite database, a file for each clip, and the login's secrets."""

import os
import secrets
import sqlite3
import threading
from pathlib import Path

from flockear.errors import InputError
from flockear_services.runtime.options import PATH, setting

DATABASE = "console.sqlite"
BUSY_S = 10  # that a write waits for another
CLIPS_IN_A_FOLDER = 10_000

data_option = setting(
    "--console-data",
    "data_path",
    type=PATH,
    default="~/.local/state/flockear/console",
    help="The folder for clips, reviews and adapted models.",
)

# The statements that bring a database of each older format to the next. To change the format, edit _SCHEMA, which new
# folders get, and add an entry here.
MIGRATIONS = {
    1: [
        "DROP INDEX untold",
        "ALTER TABLE sounds RENAME COLUMN untold TO needs_sync",
        "CREATE INDEX needs_sync ON sounds (id) WHERE needs_sync",
    ],
}
FORMAT = max(MIGRATIONS) + 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sounds (
  id INTEGER PRIMARY KEY AUTOINCREMENT,  -- in order of arrival, and never used twice
  array TEXT NOT NULL,
  start_sample INTEGER NOT NULL,
  end_sample INTEGER NOT NULL,
  night TEXT NOT NULL,
  arrived_s REAL NOT NULL,
  called INTEGER NOT NULL,  -- the model called it a cough
  cough_probability REAL NOT NULL,
  model TEXT NOT NULL,
  shuffle INTEGER NOT NULL,  -- orders a night's sounds at random
  bytes INTEGER NOT NULL,  -- on disk, with its clip
  cage TEXT,
  cage_probability REAL,
  verdict TEXT,
  reviewed_s REAL,
  needs_sync INTEGER NOT NULL DEFAULT 0,  -- the verdict has yet to reach Redis
  network TEXT,  -- this and the embedding are NULL without a clip
  embedding BLOB,
  UNIQUE (array, start_sample)
);
CREATE INDEX IF NOT EXISTS by_cage ON sounds (cage, start_sample) WHERE cage IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_age ON sounds (arrived_s, bytes);
CREATE INDEX IF NOT EXISTS waiting ON sounds (night, called, shuffle) WHERE verdict IS NULL AND network IS NOT NULL;
CREATE INDEX IF NOT EXISTS reviewed ON sounds (reviewed_s) WHERE verdict != 'dismissed';
CREATE INDEX IF NOT EXISTS needs_sync ON sounds (id) WHERE needs_sync;
CREATE TABLE IF NOT EXISTS visits (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  spike TEXT NOT NULL,
  place TEXT NOT NULL,  -- the spike's first cage, or its house
  at_s REAL NOT NULL,
  finding TEXT NOT NULL,
  note TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS adaptations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  network TEXT NOT NULL,
  at_s REAL NOT NULL,
  outcome BLOB NOT NULL,
  standing INTEGER NOT NULL  -- it was accepted, and has not been rolled back
);
CREATE TABLE IF NOT EXISTS logins (token_hash TEXT PRIMARY KEY, until_s REAL NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Folder:
    """Safe from several threads and processes. Raises InputError for a folder that this release cannot use."""

    def __init__(self, path: Path, *, create: bool = True, durable: bool = True) -> None:
        """Unless `durable`, a power cut may lose the last writes, but a write does not wait for the disk."""
        self.path, self._durable, self._threads = path.expanduser(), durable, threading.local()
        database = self.path / DATABASE
        if not create and not database.is_file():
            raise InputError(f"{self.path} holds no reviews; set --console-data to the folder that the console uses")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / "clips").mkdir(mode=0o700, exist_ok=True)
        try:
            if not database.exists():
                database.touch(0o600)
            (found,) = self.db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise InputError(f"{database} has format {found} and this release reads {FORMAT}; upgrade it")
            if not found:
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.executescript(_SCHEMA)
            elif found < FORMAT:
                self._migrate()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{database}: {error}") from error

    def _migrate(self) -> None:
        """In one transaction, so a failure or a power cut leaves the old format whole."""
        with self.db as db:
            db.execute("BEGIN IMMEDIATE")
            (found,) = db.execute("PRAGMA user_version").fetchone()  # another process may have come first
            for version in range(found, FORMAT):
                for statement in MIGRATIONS[version]:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {version + 1}")

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection. `with folder.db as db` is a transaction."""
        if not hasattr(self._threads, "db"):
            self._threads.db = sqlite3.connect(self.path / DATABASE, timeout=BUSY_S, isolation_level="IMMEDIATE")
            self._threads.db.row_factory = sqlite3.Row
            self._threads.db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection: sqlite3.Connection = self._threads.db
        return connection

    def clip_path(self, sound_id: int) -> Path:
        return self.path / "clips" / str(sound_id // CLIPS_IN_A_FOLDER) / f"{sound_id}.clip"

    def secret(self, name: str, size: int) -> str:
        """The text of a file that only its owner can read. If there is none, `size` random bytes are put in it."""
        path = self.path / name
        if not path.exists() or not path.read_text("utf-8").strip():
            path.unlink(missing_ok=True)
            with open(path, "x", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                file.write(secrets.token_urlsafe(size) + "\n")
        return path.read_text("utf-8").strip()
