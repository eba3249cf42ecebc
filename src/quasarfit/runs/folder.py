"""The files of a run folder, and who may write to it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock, Timeout

from quasarfit.catalog.atomic import PARTIAL_FILES
from quasarfit.errors import RunError

RECORD = "run.json"
MODEL = "model.json"
INDEX = "index.parquet"
SHARDS = "shards"
PARTS = "parts"
SHARD_FILES = "shard-*.parquet"
PART_FILES = "part-*.jsonl"
LOCKS = ".locks"
CATALOGS = {"fits": "catalog.fits", "parquet": "catalog.parquet", "csv": "catalog.csv", "dr16q": "dr16q.fits"}
OWN_FILES = (RECORD, MODEL, INDEX, *CATALOGS.values())
REPORT = "report"
REPORT_ROWS = "rows.js"  # a report folder without it is the user's own
WHOLE_RUN = "all"


def is_output(file: str) -> bool:
    """Whether a run wrote this file. A search of the folder around a run must not take it for a spectrum."""
    run, name = os.path.split(file)
    if fnmatch(name, SHARD_FILES):
        run = os.path.dirname(run)
    elif name not in OWN_FILES:
        return False
    return os.path.exists(os.path.join(run, RECORD))


def clear(path: Path) -> None:
    """Remove a run's results, and nothing that the user has put beside them."""
    patterns = [INDEX, *CATALOGS.values(), f"{PARTS}/{PART_FILES}", f"{SHARDS}/{SHARD_FILES}"]
    if (path / REPORT / REPORT_ROWS).exists():
        patterns += [f"{REPORT}/{name}" for name in ("index.html", "objects/[0-9]*.js", REPORT_ROWS)]
    for pattern in patterns:
        for file in path.glob(pattern):
            file.unlink()


@contextmanager
def gate(path: Path) -> Iterator[None]:
    """Held briefly, while a process sets up the folder or writes its catalogue."""
    try:
        for name in (LOCKS, SHARDS):
            (path / name).mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / LOCKS / "gate").acquire()
    except OSError as error:
        raise RunError(f"Cannot write to {path}: {error.strerror or error}.") from error
    with lock:
        yield


def claim(path: Path, part: str, until: ExitStack) -> bool:
    """With the gate held, claim `part` of the run. Returns whether no other process is at work there.

    The system drops the lock when its process ends, so a killed run leaves nothing to clean by hand.
    """
    busy = {lock.stem for lock in (path / LOCKS).glob("*.lock") if _is_held(lock)}
    if busy and (WHOLE_RUN in {part, *busy} or part in busy):
        raise RunError(f"Another quasarfit process is writing to {path}. Wait for it, or stop it.")
    until.enter_context(FileLock(path / LOCKS / f"{part}.lock"))
    if not busy:
        for place in (path, path / SHARDS, path / PARTS):
            for partial in place.glob(PARTIAL_FILES):
                partial.unlink(missing_ok=True)
    return not busy


def _is_held(lock: Path) -> bool:
    with suppress(Timeout), FileLock(lock, timeout=0):
        return False
    return True
