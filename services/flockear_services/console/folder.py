"""The console's data folder: one SQLite database, a file for each clip, and the login's secrets."""

import os
import secrets
import sqlite3
import threading
from pathlib import Path

from flockear.errors import InputError
from flockear_services.console.schema import FORMAT, MIGRATIONS, SCHEMA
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
                self.db.executescript(SCHEMA)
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

    def recall(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM remembered WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else None

    def remember(self, name: str, value: str) -> None:
        """It commits, together with whatever else this thread has written."""
        with self.db as db:
            db.execute("INSERT OR REPLACE INTO remembered VALUES (?, ?)", (name, value))

    def secret(self, name: str, size: int) -> str:
        """The text of a file that only its owner can read. If there is none, `size` random bytes are put in it."""
        path = self.path / name
        if not path.exists() or not path.read_text("utf-8").strip():
            path.unlink(missing_ok=True)
            with open(path, "x", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                file.write(secrets.token_urlsafe(size) + "\n")
        return path.read_text("utf-8").strip()
