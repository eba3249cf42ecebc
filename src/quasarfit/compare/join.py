"""Which rows and columns of another catalogue belong to which of a run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from quasarfit.errors import ReadError
from quasarfit.readers.cells import require_numbers
from quasarfit.readers.keys import file_key, id_key
from quasarfit.readers.names import having, parse_name, squash
from quasarfit.readers.tables import read_table
from quasarfit.spectrum import Array

if TYPE_CHECKING:
    from quasarfit.schema import Column

Rows = NDArray[np.intp]
KEYS = ("id", "file")


def _is_measured(column: "Column") -> bool:
    is_number = column.dtype.startswith("float")
    return is_number and not column.name.endswith("_err") and column.name not in ("ra", "dec")


def read_theirs(
    path: Path, columns: Iterable["Column"]
) -> tuple[dict[str, np.ndarray], dict["Column", Array]]:
    """A table's ids and file names, and its values for each measured column that it names.

    Case and punctuation do not matter. Its other columns are not kept: a survey's table has hundreds.
    """
    measured, source = [column for column in columns if _is_measured(column)], path.name
    named = {key: column for column in measured for key in (squash(column.name), column.name)}

    def column_named(name: str) -> "Column | None":
        return named.get(name) or named.get(parse_name(name).key)

    table = read_table(path, lambda name: bool(column_named(name)) or parse_name(name).role in KEYS).columns
    shared: dict[Column, Array] = {}
    for name, values in table.items():
        if (column := column_named(name)) is None:
            continue
        if column in shared:
            raise ReadError(f"{source} has two columns that stand for {column.name}; rename one.")
        try:
            shared[column] = require_numbers(values, name)
        except ReadError as error:
            raise ReadError(f"{source}: {error}") from None
    if not shared:
        raise ReadError(
            f"{source} shares no measured column with the catalogue. Name its columns as the catalogue does, "
            "such as log_mbh or hbeta_broad_fwhm."
        )
    keys = {name: table[name] for name in having(table, *KEYS)}
    return keys, {column: shared[column] for column in measured if column in shared}


def _names(key: str, values: np.ndarray) -> list[str]:
    matched_as = file_key if key == "file" else id_key
    return [matched_as(str(value).strip()) for value in values.tolist()]


def join_rows(
    ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray], source: str
) -> tuple[Rows, Rows]:
    """Matching row numbers in the run and in the table, by id or by file, whichever names more objects."""
    candidates = [
        (key, _names(key, ours[key]), _names(key, theirs[name]))
        for key in KEYS
        for name in having(theirs, key)
    ]
    if not candidates:
        raise ReadError(f"{source} needs a column named id or file, to say which object each row is.")
    key, here, there = max(candidates, key=lambda names: len(_common(*names[1:])))
    common = _common(here, there)
    if not common:
        examples = (
            f": it has {there[0]!r}, and the run {here[0]!r}"
            if here and there
            else ": one of them has no rows"
        )
        raise ReadError(f"No {key} in {source} is in the run{examples}.")
    if repeated := _first_repeat(there, common):
        raise ReadError(f"{source} has several rows with the {key} {repeated!r}; keep one for each object.")
    if repeated := _first_repeat(here, common):
        raise ReadError(
            f"The run has several spectra from {repeated!r}; give {source} a column of their ids."
        )
    row_there = {name: row for row, name in enumerate(there)}
    rows = np.array([(row, row_there[name]) for row, name in enumerate(here) if name in common])
    return rows[:, 0], rows[:, 1]


def _common(here: list[str], there: list[str]) -> set[str]:
    return set(here).intersection(there) - {""}


def _first_repeat(names: list[str], among: set[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1 and name in among), None)
