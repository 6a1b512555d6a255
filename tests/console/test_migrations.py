import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from flockear.errors import InputError
from flockear_services.console.folder import DATABASE, Folder
from flockear_services.console.schema import FORMAT, MIGRATIONS


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/v1/console.tar.gz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return next((tmp_path / "old").rglob(DATABASE)).parent


def ask(path, query):
    with closing(sqlite3.connect(path / DATABASE)) as db:
        return db.execute(query).fetchall()


def layout(path):
    names = ask(path, "SELECT type, name FROM sqlite_schema WHERE type IN ('table', 'index')")
    return {name: ask(path, f"PRAGMA {kind}_xinfo({name})") for kind, name in names}


def test_a_released_folder_gets_the_layout_of_a_new_one_and_keeps_its_rows(released, tmp_path):
    rows = ask(released, "SELECT * FROM sounds")
    assert ask(released, "PRAGMA user_version") == [(1,)]
    for _ in range(2):
        Folder(released)
    assert ask(released, "PRAGMA user_version") == [(FORMAT,)]
    assert layout(released) == layout(Folder(tmp_path / "new").path)
    assert [row[: len(rows[0])] for row in ask(released, "SELECT * FROM sounds")] == rows


def test_a_migration_that_fails_changes_nothing(released, monkeypatch):
    before = layout(released)
    monkeypatch.setitem(MIGRATIONS, FORMAT - 1, [*MIGRATIONS[FORMAT - 1], "DROP TABLE missing"])
    with pytest.raises(InputError, match="no such table"):
        Folder(released)
    assert (layout(released), ask(released, "PRAGMA user_version")) == (before, [(1,)])
