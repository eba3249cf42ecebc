"""Columns of text cells to numbers, with decimal commas, grouped digits and the usual marks for 'missing'."""

import re

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.spectrum import Array

_MISSING = frozenset(
    ["", "-", "--", "---", "—", "–", "...", "?", "na", "n/a", "#n/a", "nan", "null", "none", "indef", "\\n"]
)
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "d": "e", "D": "e", "\xa0": " ", "\u202f": " ", "'": " ", "’": " "}
)
_NUMBER = re.compile(
    r"[-+]?((\d{1,3}([ ,.]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|[-+]?(?i:nan|inf(inity)?)"
)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([ {mark}]\d{{3}})+") for mark in ",."}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.translate(_PLAIN)))


def decimal_mark(cells: list[str], separator: str | None) -> str | None:
    """'.' or ',', whichever these cells leave no doubt about; None if they do, as 1,234 alone does."""
    numbers = [cell for cell in cells if is_number(cell)]
    if not any("," in cell for cell in numbers):
        return "."
    for mark, other in (",.", ".,"):
        if any(
            cell.rfind(mark) > cell.rfind(other) and not _GROUPED[mark].fullmatch(cell) for cell in numbers
        ):
            return mark
    return "," if separator == ";" else None


def _to_number(cell: str, decimal: str | None) -> float:
    if is_missing(cell):
        return np.nan
    if not is_number(cell):
        raise ValueError(cell)
    cell = cell.translate(_PLAIN)
    group = "." if decimal == "," else ","
    whole, mark, fraction = cell.partition(decimal or ".")
    if group in cell:
        if decimal is None or not _GROUPED[group].fullmatch(whole) or (decimal == "," and not mark):
            raise ValueError(cell)
        whole = whole.replace(group, "")
    return float(whole.replace(" ", "") + ("." if mark else "") + fraction)


def to_numbers(cells: np.ndarray, decimal: str | None) -> np.ndarray:
    """float64 with NaN for missing cells. A column with anything else in it stays text."""
    try:
        if decimal == ".":
            try:
                return np.where(cells == "", "nan", cells).astype(np.float64)
            except ValueError:
                pass
        return np.array([_to_number(cell, decimal) for cell in cells.tolist()], dtype=np.float64)
    except ValueError:
        return cells


def require_numbers(column: np.ndarray, name: str) -> Array:
    """The column as float64, or an error that names the cell in the way."""
    if column.dtype.kind in "fiub":
        return column.astype(np.float64)
    if column.dtype.kind == "O" and column.size and isinstance(column[0], np.ndarray):
        raise ReadError(f"Column {name!r} holds arrays of different lengths.")
    cells = [str(cell).strip() for cell in column.tolist()]
    for row, cell in enumerate(cells):
        if not is_missing(cell) and not is_number(cell):
            raise ReadError(
                f"Column {name!r} has {cell[:40]!r} in data row {row + 1}, which is not a number."
            )
    if example := next((cell for cell in cells if "," in cell or _GROUPED["."].fullmatch(cell)), None):
        raise ReadError(
            f"Column {name!r} has numbers such as {example}, whose mark could be a decimal one or group "
            "thousands. Save the table with one decimal mark and no grouping."
        )
    return np.array([_to_number(cell, ".") for cell in cells])
