"""run.json: how a run was made, and whether two runs' rows may be mixed."""

import json
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from quasarfit import __version__
from quasarfit.catalog.atomic import atomic_file
from quasarfit.errors import RunError
from quasarfit.readers import ReadOptions
from quasarfit.runs.folder import MODEL, OWN_FILES, RECORD
from quasarfit.schema import columns
from quasarfit.settings import Settings

FORMAT_VERSION = 1
OPTIONS = ("package_version", "settings", "read_options", "templates")
PRESENTATION = ("api.py", "cli", "compare", "report", "simulate")  # these have no say in a row
MOST_NAMED = 5

Record = dict[str, Any]


@cache
def code_digest() -> str:
    """Of the code and tables that decide a row. Two installs from git may differ and share a version."""
    package, digest = Path(__file__).parents[1], sha256()
    for file in sorted([*package.glob("*.py"), *package.glob("*/*.py"), *package.glob("data/*.npz")]):
        if file.relative_to(package).parts[0] not in PRESENTATION:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:32]


def make_record(settings: Settings, options: ReadOptions) -> Record:
    record = {
        "quasarfit_format": FORMAT_VERSION,
        "package_version": __version__,
        "code": code_digest(),
        "settings": settings.model_dump(mode="json"),
        "read_options": options.model_dump(mode="json", exclude={"meta"}),  # its rows are input
        "meta": options.meta,
        "templates": settings.model.file_digests(),
        "columns": [column._asdict() for column in columns(settings)],
    }
    return dict(json.loads(json.dumps(record)))  # as it will be read back


def read_record(run: Path) -> Record:
    foreign = RunError(f"{run} is not a run folder: it has no {RECORD} that quasarfit wrote.")
    try:
        record: Record = json.loads((run / RECORD).read_bytes())
        is_newer = record["quasarfit_format"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise foreign from error
    if is_newer:
        raise RunError(
            f"{run} has format {record['quasarfit_format']}, from a newer quasarfit. Upgrade to open it."
        )
    if not record.keys() >= {*OPTIONS, "columns"}:
        raise foreign
    return record


def refuse_foreign_files(run: Path) -> None:
    """A folder that is not yet a run must hold nothing that a run would replace."""
    if run.exists() and not run.is_dir():
        raise RunError(f"{run} is a file; -o names the folder for the results.")
    if (run / RECORD).exists():
        read_record(run)
    elif taken := [name for name in OWN_FILES if (run / name).exists()]:
        raise RunError(f"{run} holds a {taken[0]} that is not from a quasarfit run. Choose another folder.")


def write_record(run: Path, record: Record) -> None:
    for name, content in ((RECORD, record), (MODEL, record["settings"]["model"])):
        with atomic_file(run / name) as stream:
            stream.write(json.dumps(content, indent=1).encode())


def identity(record: Record) -> str:
    """A digest of everything but the input that decides a row."""
    parts = [record.get(key) for key in ("code", *OPTIONS, "columns")]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def describe_difference(old: Record, new: Record) -> str:
    """What differs between two records, as a phrase; empty when their rows may be mixed."""
    found = [text for key in OPTIONS for text in _differences(key, old[key], new[key])]
    if old.get("code") != new.get("code") and old["package_version"] == new["package_version"]:
        found.insert(0, "the build of quasarfit differs")
    if not found and old["columns"] != new["columns"]:
        return "the columns differ"
    more = f"; and {len(found) - MOST_NAMED} more" if len(found) > MOST_NAMED else ""
    return "; ".join(found[:MOST_NAMED]) + more


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        prefix = "" if place in ("settings", "read_options") else f"{place}."
        for key in sorted(old | new, key=lambda key: key == "model"):  # the model's may be many
            yield from _differences(f"{prefix}{key}", old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list):  # their first characters are often the same
        changes = {"gained": [x for x in new if x not in old], "lost": [x for x in old if x not in new]}
        named = " and ".join(f"{verb} {_brief(items)}" for verb, items in changes.items() if items)
        yield f"{place} has {named or 'changed'}"
    elif old != new:
        yield f"{place} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
