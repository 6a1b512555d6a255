"""The tables of the console's database, and the migrations from earlier formats."""

_ADDED_IN_3 = [
    "CREATE UNIQUE INDEX IF NOT EXISTS by_form ON visits (form)",
    "CREATE TABLE IF NOT EXISTS remembered (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS diary (
  form TEXT PRIMARY KEY,  -- as for a visit
  house TEXT NOT NULL,  -- here and below, the first id that it had
  entry BLOB NOT NULL
)""",
    """CREATE TABLE IF NOT EXISTS house_days (
  house TEXT NOT NULL,
  day TEXT NOT NULL,  -- in the farm's time zone
  cages INTEGER NOT NULL,
  dark_bouts REAL NOT NULL,
  dark_heard_h REAL NOT NULL,  -- hours times hearing, as the mean over the house's cages
  light_bouts REAL NOT NULL,
  light_heard_h REAL NOT NULL,
  calls TEXT NOT NULL,  -- JSON, by behaviour
  PRIMARY KEY (house, day)
)""",
    """CREATE TABLE IF NOT EXISTS aisle_days (
  house TEXT NOT NULL,
  day TEXT NOT NULL,  -- the first
  days INTEGER NOT NULL,  -- that it is the sum of
  aisle TEXT NOT NULL,
  columns INTEGER NOT NULL,
  tiers INTEGER NOT NULL,
  cages BLOB NOT NULL,  -- see flock/archive.py
  PRIMARY KEY (house, day, days, aisle)
)""",
    """CREATE TABLE IF NOT EXISTS incidents (
  id TEXT PRIMARY KEY,
  house TEXT NOT NULL,
  since_s REAL NOT NULL,
  ended_s REAL,
  course BLOB NOT NULL  -- see flock/incidents.py
)""",
    """CREATE TABLE IF NOT EXISTS messages (
  id TEXT PRIMARY KEY,
  at_s REAL NOT NULL,
  tone TEXT NOT NULL,
  title TEXT NOT NULL,
  body TEXT NOT NULL,
  path TEXT NOT NULL  -- of the page that it links to
)""",
    """CREATE TABLE IF NOT EXISTS deliveries (
  message TEXT NOT NULL,
  destination TEXT NOT NULL,  -- a hash of its URL, which is a secret
  at_s REAL NOT NULL,
  PRIMARY KEY (message, destination)
)""",
]

# The statements that bring a database of each older format to the next. To change the format, edit SCHEMA, which new
# folders get, and add an entry here.
MIGRATIONS = {
    1: [
        "DROP INDEX untold",
        "ALTER TABLE sounds RENAME COLUMN untold TO needs_sync",
        "CREATE INDEX needs_sync ON sounds (id) WHERE needs_sync",
    ],
    2: ["ALTER TABLE visits ADD COLUMN form TEXT", *_ADDED_IN_3],
}
FORMAT = max(MIGRATIONS) + 1

SCHEMA = f"""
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
  spike TEXT NOT NULL,  -- empty if there was none
  place TEXT NOT NULL,  -- a cage, an aisle or a house
  at_s REAL NOT NULL,
  finding TEXT NOT NULL,
  note TEXT NOT NULL,
  form TEXT  -- the id of the form that it came from, so that sending that again adds nothing
);
CREATE TABLE IF NOT EXISTS adaptations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  network TEXT NOT NULL,
  at_s REAL NOT NULL,
  outcome BLOB NOT NULL,
  standing INTEGER NOT NULL  -- it was accepted, and has not been rolled back
);
CREATE TABLE IF NOT EXISTS logins (token_hash TEXT PRIMARY KEY, until_s REAL NOT NULL);
{";".join(_ADDED_IN_3)};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
