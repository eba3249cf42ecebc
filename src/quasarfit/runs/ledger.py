"""Which spectra a run should hold, and which shard holds each.

The ledger is a temporary SQLite database, rebuilt from the shards at each start. It spills to disk, so a
million spectra take no more memory than a thousand.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from quasarfit.catalog.rows import distinct_id
from quasarfit.errors import RunError
from quasarfit.runs.folder import SHARD_FILES, SHARDS
from quasarfit.runs.shards import KEY_FIELDS, read_shard

TABLES = """
CREATE TABLE files (path BLOB);
CREATE TABLE inputs (source TEXT, path BLOB, count INTEGER);
CREATE TABLE shards (name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE done (
    source TEXT, count INTEGER, position INTEGER, id TEXT, ok INTEGER, shard TEXT, row INTEGER,
    PRIMARY KEY (source, count, position)
) WITHOUT ROWID;
"""
# A spectrum fitted twice counts once: a fit beats a failure, and otherwise the newer shard wins.
RECORD = """
INSERT INTO done VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (source, count, position) DO UPDATE
SET id = excluded.id, ok = excluded.ok, shard = excluded.shard, row = excluded.row
WHERE (excluded.ok, excluded.shard) > (ok, shard)
"""


class Source(NamedTuple):
    """An input file. The key changes with its path, its content and the run's settings."""

    key: str
    path: str
    n_spectra: int


@contextmanager
def open_ledger(run: Path) -> Iterator["Ledger"]:
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(TABLES)
            ledger = Ledger(run / SHARDS, database)
            ledger.scan()
            yield ledger
    except sqlite3.OperationalError as error:
        raise RunError(
            f"The temporary list of the run's spectra cannot be written: {error}. Free some space, or set "
            "TMPDIR to a larger disk, and give the same command again."
        ) from error


class Ledger:
    def __init__(self, shards: Path, database: sqlite3.Connection) -> None:
        self._shards = shards
        self._db = database

    def scan(self) -> None:
        """Take in the shards that have appeared since the last scan. An unreadable one is work not done."""
        for path in self._shards.glob(SHARD_FILES):
            if self._db.execute("INSERT OR IGNORE INTO shards VALUES (?)", [path.name]).rowcount:
                try:
                    keys = zip(*read_shard(path, KEY_FIELDS).to_pydict().values(), strict=True)
                except RunError:
                    continue
                self._db.executemany(RECORD, [(*key, path.name, row) for row, key in enumerate(keys)])

    def forget(self) -> None:
        """The shards have been removed."""
        self._db.executescript("DELETE FROM shards; DELETE FROM done;")

    def list_files(self, paths: Iterable[str]) -> int:
        self._db.executemany("INSERT INTO files VALUES (?)", ([os.fsencode(path)] for path in paths))
        return self._count("files")

    def files(self, start: int, stop: int) -> Iterator[str]:
        query = "SELECT path FROM files WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
        return (os.fsdecode(path) for (path,) in self._db.execute(query, [start, stop]))

    def known_count(self, key: str) -> int | None:
        """The number of spectra in an input, if an earlier run could read it."""
        found = self._db.execute("SELECT count FROM done WHERE source = ? AND ok LIMIT 1", [key]).fetchone()
        return found[0] if found else None

    def set_inputs(self, sources: Iterable[Source]) -> None:
        self._db.execute("DELETE FROM inputs")
        rows = ((source.key, os.fsencode(source.path), source.n_spectra) for source in sources)
        self._db.executemany("INSERT INTO inputs VALUES (?, ?, ?)", rows)

    def inputs(self) -> Iterator[Source]:
        for key, path, count in self._db.execute("SELECT source, path, count FROM inputs ORDER BY rowid"):
            yield Source(key, os.fsdecode(path), count)

    def pending(self, retry_failed: bool = False) -> Iterator[tuple[Source, int]]:
        """Each spectrum still to be fitted, as its file and its position there."""
        query = "SELECT position FROM done WHERE source = ? AND count = ? AND ok >= ?"
        for source in self.inputs():
            done = {row[0] for row in self._db.execute(query, [source.key, source.n_spectra, retry_failed])}
            yield from ((source, position) for position in range(source.n_spectra) if position not in done)

    def any_ok(self) -> bool:
        return self._count("done WHERE ok") > 0

    def n_left_out(self) -> int:
        """How many finished spectra belong to no present input, and have not been replaced by one."""
        present = "SELECT id FROM inputs JOIN done USING (source, count)"
        return self._count(f"done WHERE ok AND id NOT IN ({present})")

    def index(self, every_row: bool = False) -> Iterator[tuple[str, str, int]]:
        """Distinct id, shard and row of the inputs' spectra in input order, or of all, as written."""
        rows = "inputs JOIN done USING (source, count) ORDER BY inputs.rowid, position"
        if every_row:
            rows = "done ORDER BY shard, row"
        self._db.executescript(f"""
            DROP TABLE IF EXISTS catalog;
            CREATE TABLE catalog AS SELECT id, shard, row FROM {rows};
            CREATE INDEX claims ON catalog (id);
        """)
        numbered = "SELECT *, row_number() OVER (PARTITION BY id ORDER BY rowid) FROM catalog ORDER BY rowid"
        for claimed, shard, row, occurrence in self._db.execute(numbered):
            yield distinct_id(claimed, occurrence, self._is_claimed), shard, row

    def _is_claimed(self, candidate: str) -> bool:
        return self._db.execute("SELECT 1 FROM catalog WHERE id = ?", [candidate]).fetchone() is not None

    def _count(self, rows: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])
