"""The files of a run folder, the record of its settings, and who may write to it."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from quasarfit.catalog.atomic import PARTIAL_FILES, atomic_file
from quasarfit.errors import RunError

FORMAT_VERSION = 1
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
REPORT_DATA = ("report/index.html", "report/rows.js", "report/objects/[0-9]*.js")
IDENTITY = ("package_version", "settings", "read_options", "templates", "columns")
WHOLE_RUN = "all"

Record = dict[str, Any]


def read_record(path: Path) -> Record:
    try:
        record: Record = json.loads((path / RECORD).read_bytes())
        version = record["quasarfit_format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(f"{path} is not a run folder: it has no {RECORD} that quasarfit wrote.") from error
    if version > FORMAT_VERSION:
        raise RunError(f"{path} has format {version}, from a newer quasarfit. Upgrade to open it.")
    return record


def write_record(path: Path, record: Record) -> None:
    for name, content in ((RECORD, record), (MODEL, record["settings"]["model"])):
        with atomic_file(path / name) as stream:
            stream.write(json.dumps(content, indent=1).encode())


def identity(record: Record) -> str:
    """A digest of everything but the input that decides a row."""
    return sha256(json.dumps([record[key] for key in IDENTITY], sort_keys=True).encode()).hexdigest()


def describe_difference(old: Record, new: Record) -> str:
    """What differs between two records, as a phrase; empty when their rows may be mixed."""
    found = [text for key in IDENTITY[:-1] for text in _differences(key, old[key], new[key])]
    if not found and old["columns"] != new["columns"]:
        return "the columns differ"
    more = f"; and {len(found) - 5} more" if len(found) > 5 else ""
    return "; ".join(found[:5]) + more


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        prefix = "" if place in ("settings", "read_options") else f"{place}."
        for key in sorted(old | new, key=lambda key: key == "model"):  # the model's may be many
            yield from _differences(f"{prefix}{key}", old.get(key), new.get(key))
    elif old != new:
        yield f"{place} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def is_output(file: str) -> bool:
    """Whether a run wrote this file. A search of the folder around a run must not take it for a spectrum."""
    run, name = os.path.split(file)
    if fnmatch(name, SHARD_FILES):
        run = os.path.dirname(run)
    elif name not in OWN_FILES:
        return False
    return os.path.exists(os.path.join(run, RECORD))


def refuse_foreign_files(path: Path) -> None:
    """A folder that is not yet a run must hold nothing that a run would replace."""
    if path.exists() and not path.is_dir():
        raise RunError(f"{path} is a file; -o names the folder for the results.")
    taken = [name for name in OWN_FILES if (path / name).exists()]
    if (path / RECORD).exists():
        read_record(path)
    elif taken:
        raise RunError(f"{path} holds a {taken[0]} that is not from a quasarfit run. Choose another folder.")


def clear(path: Path) -> None:
    """Remove a run's results, and nothing that the user has put beside them."""
    for pattern in (
        INDEX,
        *CATALOGS.values(),
        *REPORT_DATA,
        f"{PARTS}/{PART_FILES}",
        f"{SHARDS}/{SHARD_FILES}",
    ):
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


def adopt(file: Path, into: Path) -> None:
    """Copy a shard or a part from another run's folder."""
    with file.open("rb") as source, atomic_file(into / file.name) as stream:
        shutil.copyfileobj(source, stream)
