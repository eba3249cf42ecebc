"""The --meta table: per-object values, looked up by file name or id."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.cells import is_missing, require_numbers
from quasarfit.readers.keys import Index, file_key, loose_id_key
from quasarfit.readers.names import having, parse_name, squash
from quasarfit.readers.raw import degrees
from quasarfit.readers.source import stem
from quasarfit.readers.tables import Table, read_table
from quasarfit.readers.units import degrees_per

_RANGES = {"z": (-0.01, 20.0), "ebv": (0.0, 20.0), "ra": (-360.0, 360.0), "dec": (-90.0, 90.0)}
_TAGS = ("survey", "program", "tileid", "spectype")
_PLATE_KEYS = ("plate", "mjd", "fiberid", "fiber", "fibre")


class Meta:
    def __init__(self, table: Table) -> None:
        columns = table.columns
        chosen = {role: name for role in ("file", "id", *_RANGES) if (name := _column_for(role, columns))}
        self._paths = columns[chosen["file"]] if "file" in chosen else None
        ids = _ids(columns, chosen.get("id"))
        self._values = {role: _numbers(role, chosen[role], table) for role in _RANGES if role in chosen}
        self._tags = {squash(name): values for name, values in columns.items() if squash(name) in _TAGS}
        if self._paths is None and ids is None:
            raise ReadError("it needs a header row with a column named file or id (or TARGETID).")
        if not self._values:
            raise ReadError("it needs a column named z, ebv, ra or dec.")
        if ("ra" in self._values) != ("dec" in self._values):
            raise ReadError("it has only one of the columns ra and dec.")
        if all(np.isnan(values).all() for values in self._values.values()):
            raise ReadError("it has no values.")
        self._by_file = Index(() if self._paths is None else map(file_key, self._paths.tolist()))
        self._by_id = Index(() if ids is None else map(loose_id_key, ids))
        self.has_ids, self.has_types = ids is not None, "spectype" in self._tags
        self._file_rows = lru_cache(maxsize=1)(self._find_file_rows)  # a file's spectra come in turn

    def _find_file_rows(self, path: str) -> frozenset[int]:
        """Rows with this file's name, narrowed to its folder where the table gives folders."""
        rows = self._by_file.rows(file_key(path)) or self._by_file.rows(stem(path))
        if len(rows) > 1 and self._paths is not None:
            listed = ("/" + str(self._paths[row]).replace("\\", "/").lstrip("./") for row in rows)
            rows = [row for row, end in zip(rows, listed, strict=True) if path.endswith(end)] or rows
        return frozenset(rows)

    def rows(self, path: str, id: str, alone: bool) -> list[int]:
        by_file, by_id = self._file_rows(os.path.abspath(path)), self._by_id.rows(loose_id_key(id))
        if both := [row for row in by_id if row in by_file]:
            return both
        if by_file and (alone or not self.has_ids):
            return sorted(by_file)
        if by_id or not alone:
            return by_id
        return self._by_id.rows(loose_id_key(stem(path))) or self._by_id.rows(os.path.basename(path))

    def values(self, path: str, id: str, alone: bool, tags: Mapping[str, str]) -> dict[str, float]:
        """What the table gives for one spectrum; blank cells give nothing."""
        rows = self.rows(path, id, alone)
        for tag in sorted(tags.keys() & self._tags.keys()):
            rows = [row for row in rows if self._tag(tag, row) == tags[tag].upper()] or rows
        found = {}
        for role, column in self._values.items():
            given = sorted({value for value in column[rows].tolist() if not np.isnan(value)})
            if len(given) > 1 and not np.allclose(
                given, given[0], rtol=0, atol=1e-4 if role in ("ra", "dec") else 1e-6
            ):
                raise ReadError(
                    f"The --meta table lists this object twice, with {role} = {given[0]:g} and {given[-1]:g}."
                )
            if given and not _RANGES[role][0] <= given[0] <= _RANGES[role][1]:
                raise ReadError(f"The --meta table gives this object an impossible {role} of {given[0]:g}.")
            if given:
                found[role] = given[0]
        if ("ra" in found) != ("dec" in found):
            raise ReadError("The --meta table gives this object only one of ra and dec.")
        return found

    def _tag(self, tag: str, row: int) -> str:
        return str(self._tags[tag][row]).strip().upper().removesuffix(".0")

    def spectral_type(self, id: str) -> str | None:
        rows = self._by_id.rows(id)
        return self._tag("spectype", rows[0]) if rows and "spectype" in self._tags else None

    def describe(self, path: str, ids: Iterable[str]) -> str:
        """Every value that could apply to a file, whatever the order of the rows."""
        rows = [(id, row) for id in ids for alone in (True, False) for row in self.rows(path, id, alone)]
        return repr(
            sorted({repr((id, [(k, float(v[row])) for k, v in self._values.items()])) for id, row in rows})
        )


def _column_for(role: str, columns: dict[str, np.ndarray]) -> str | None:
    """The column with the role's own name, else the only one that can stand for it."""
    names = having(columns, role)
    if role == "z":
        names = [name for name in names if not _holds_magnitudes(columns[name])] or names
    for best in (role, f"target{role}"):
        names = [name for name in names if parse_name(name).key == best] or names
    if len(names) > 1 and role in _RANGES:
        raise ReadError(
            f"the columns {names[0]!r} and {names[1]!r} could both be {role}; name just one {role}."
        )
    return names[0] if names else None


def _holds_magnitudes(column: np.ndarray) -> bool:
    """In a table with ugriz photometry, z is not the redshift."""
    return column.dtype.kind == "f" and bool(np.sum(column > 10) > np.sum((column > 0) & (column < 10)))


def _ids(columns: dict[str, np.ndarray], name: str | None) -> list[str] | None:
    parts = [columns[column] for key in _PLATE_KEYS for column in columns if squash(column) == key][:3]
    if len(parts) == 3 and (name is None or squash(name) not in ("id", "targetid")):
        triples = zip(*(require_numbers(part, "plate, mjd or fiber").tolist() for part in parts), strict=True)
        return [f"{plate:.0f}-{mjd:.0f}-{fibre:.0f}" for plate, mjd, fibre in triples]
    if name is None:
        return None
    ids: list[str] = columns[name].tolist()
    long = [id for id in ids if len(id) > 16 and id.isdecimal()]
    rounded = next((id for id in ids if "+" in id and re.fullmatch(r"\d[.,]\d+[eE]\+\d\d", id)), None)
    if len(long) > 2 and all(len(id.rstrip("0")) <= 15 for id in long):  # a spreadsheet keeps 15 digits
        rounded = long[0]
    if rounded:
        raise ReadError(
            f"column {name!r} has ids such as {rounded}, which have lost digits. Save ids as text."
        )
    return ids


def _numbers(role: str, name: str, table: Table) -> np.ndarray:
    column = table.columns[name]
    if role not in ("ra", "dec"):
        return require_numbers(column, name)
    if column.dtype.kind in "UT":
        angles = [
            np.nan if is_missing(cell) else degrees(cell, hours=role == "ra") for cell in column.tolist()
        ]
        if None not in angles:
            return np.array(angles)
    return require_numbers(column, name) * degrees_per(table.unit(name))


def _is_used(name: str) -> bool:
    return parse_name(name).role in ("file", "id", *_RANGES) or squash(name) in _TAGS + _PLATE_KEYS


@lru_cache(maxsize=2)
def _load(path: str, version: tuple[int, ...]) -> Meta:
    try:
        table = read_table(path, _is_used)
    except ReadError as error:
        raise ReadError(f"The --meta table cannot be read. {error}") from None
    try:
        return Meta(table)
    except ReadError as error:
        raise ReadError(f"The --meta table {os.path.basename(path)} cannot be used: {error}") from None


def load_meta(path: str) -> Meta:
    """Read and indexed once per process, and again if the file changes."""
    if not os.path.exists(path):
        raise ReadError(f"The --meta table {path} does not exist.")
    status = os.stat(path)
    return _load(path, (status.st_size, status.st_mtime_ns))
