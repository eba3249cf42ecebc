"""Catalogue rows in bulk: two matrices, whose cost does not grow with the number of columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from quasarfit.result import Value
from quasarfit.schema import Column

Block = dict[str, NDArray[Any]]  # column name to its values in some rows; text has dtype object

PYTHON_TYPES = {"bool": bool, "int32": int, "float32": float, "float64": float}


class Catalog(Protocol):
    """What a writer needs: the columns, and any of them in blocks of rows, in catalogue order."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    def blocks(self, names: Sequence[str] | None = None) -> Iterator[Block]: ...


class Rows(NamedTuple):
    numbers: NDArray[np.float64]  # (rows, numeric columns)
    texts: NDArray[np.object_]  # (rows, text columns)


class Layout:
    """Where each column sits in `Rows`."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = {column.name: column for column in columns}
        numeric = [column for column in columns if column.dtype != "str"]
        self.number_index = {column.name: i for i, column in enumerate(numeric)}
        self.text_index = {c.name: i for i, c in enumerate(c for c in columns if c.dtype == "str")}
        self._missing = np.array([np.nan if c.dtype.startswith("float") else 0.0 for c in numeric])
        self._single = np.array([column.dtype == "float32" for column in numeric])
        self._types = [PYTHON_TYPES[column.dtype] for column in numeric]

    def pack(self, rows: Sequence[Mapping[str, Value]]) -> Rows:
        """Numbers are rounded to their column's type, so that every view of a row agrees."""
        numbers = np.tile(self._missing, (len(rows), 1))
        texts = np.empty((len(rows), len(self.text_index)), object)
        for i, values in enumerate(rows):
            given = [name for name in values if name in self.number_index]
            numbers[i, [self.number_index[name] for name in given]] = [values[name] for name in given]
            texts[i] = [storable(str(values.get(name, ""))) for name in self.text_index]
        with np.errstate(over="ignore"):
            numbers[:, self._single] = numbers[:, self._single].astype(np.float32)
        return Rows(numbers, texts)

    def values(self, numbers: NDArray[np.float64], texts: Sequence[str]) -> dict[str, Value]:
        """One row, less what was not measured."""
        cells = zip(self.number_index, self._types, numbers.tolist(), strict=True)
        measured = {name: kind(number) for name, kind, number in cells if number == number}
        return dict(zip(self.text_index, texts, strict=True)) | measured

    def block(self, rows: Rows, names: Sequence[str]) -> Block:
        return {
            name: rows.texts[:, self.text_index[name]]
            if name in self.text_index
            else rows.numbers[:, self.number_index[name]].astype(self.columns[name].dtype)
            for name in names
        }


def storable(text: str) -> str:
    """Text with the undecodable bytes of a file name spelt out."""
    return text.encode(errors="backslashreplace").decode()


def distinct_id(claimed: str, occurrence: int, is_claimed: Callable[[str], bool]) -> str:
    """The id of the n-th spectrum to claim one: `id`, `id~2`, `id~3`, but never another spectrum's own."""
    if occurrence == 1:
        return claimed
    candidate = f"{claimed}~{occurrence}"
    while is_claimed(candidate):
        candidate += "~"
    return candidate
