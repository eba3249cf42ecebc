"""Any table, whatever it was saved as: text, ECSV, a journal's MRT, FITS or Parquet."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.arrays import mask_of, unit_of
from quasarfit.readers.cells import to_numbers
from quasarfit.readers.fitsfile import Hdu
from quasarfit.readers.limits import MAX_TEXT_TABLE_BYTES
from quasarfit.readers.names import parse_name
from quasarfit.readers.source import Source, cause_of
from quasarfit.readers.text import split_table

Wanted = Callable[[str], bool]
_FACT = re.compile(
    r"""(?:^|[,;])[#%!/\s"]*([A-Za-z][\w()-]*)\s*[=:]\s*([^\s;"]*[^\s,;"])(?=[\s,;"]*$|[,;]\s|\s+[/#(±+])"""
)


class Table(NamedTuple):
    columns: dict[str, np.ndarray]
    units: dict[str, str]
    header: Mapping[str, Any]  # FITS keywords, ECSV metadata or 'z = 0.3' comments, in upper case
    named: bool = True  # if not, the columns are called 1, 2, 3

    def unit(self, name: str) -> str | None:
        return self.units.get(name) or parse_name(name).unit


def _every(name: str) -> bool:
    return True


def read_table(path: str | os.PathLike[str], wanted: Wanted = _every) -> Table:
    """A table of objects, with the columns that `wanted` accepts. Ids and file names are text, blanks NaN."""
    try:
        with Source(path) as source:
            table = load_table(source, wanted=wanted)
        return table._replace(columns=dict(_one_per_object(table.columns)))
    except Exception as error:
        raise ReadError(f"{os.path.basename(path)}: {cause_of(error)}") from None


def _one_per_object(columns: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    for name, values in columns.items():
        if values.ndim == 1:
            yield name, _id_text(values) if _is_id(name) else values
        elif not _is_id(name):  # SDSS's OBJID, of five numbers, is passed over
            raise ReadError(f"Column {name!r} holds an array in each row, not one number.")


def load_table(source: Source, limit: int = MAX_TEXT_TABLE_BYTES, wanted: Wanted = _every) -> Table:
    if source.is_fits:
        hdu = next((hdu for hdu in source.fits.hdus if hdu.is_table), None)
        if hdu is None:
            raise ReadError("The FITS file holds no table.")
        return fits_table(hdu, wanted)
    if source.is_parquet:
        return _parquet_table(source.path, wanted)
    text = source.text(limit)
    if text.startswith("# %ECSV"):
        return astropy_table(_read_ascii(text, "ecsv"))
    if "Byte-by-byte Description" in text[:100_000]:
        return astropy_table(_read_ascii(text, "mrt"))
    return _text_table(text, wanted)


def column_names(source: Source) -> list[str]:
    """The names in every table of a file, without reading the rows."""
    if source.is_fits:
        return [name for hdu in source.fits.hdus for name in hdu.columns]
    if source.is_parquet:
        from pyarrow import parquet

        return list(parquet.read_schema(source.path).names)
    start = source.read(32_768).decode("utf-8-sig", errors="replace")
    return split_table("\n".join(start.splitlines()[:-1][:60] or [start]))[0]


def _is_id(name: str) -> bool:
    return parse_name(name).role in ("id", "file")


def _id_text(values: np.ndarray) -> np.ndarray:
    """Text of variable width, so that one long cell does not widen a million."""
    if values.dtype.kind == "f":  # whole numbers that a float holds exactly are still good ids
        cells = [
            "" if v != v else f"{v:.0f}" if abs(v) < 2**53 and v == int(v) else repr(v)
            for v in values.tolist()
        ]
        return np.array(cells, dtype="T")
    return np.strings.strip(values.astype("T"))


def _text_table(text: str, wanted: Wanted) -> Table:
    names, cells, decimal, above = split_table(text)
    columns: dict[str, np.ndarray] = {}
    for i, values in enumerate(cells):
        name = " ".join(names[i].split()) if names else ""
        if not name and not np.any(values != ""):
            continue
        name = name or str(len(columns) + 1)
        if name in columns and np.any(cells[names.index(names[i])] != values):
            raise ReadError(f"Two different columns are named {name!r}; rename one.")
        if wanted(name):
            columns[name] = values if _is_id(name) else to_numbers(values, decimal)
    return Table(columns, {}, _facts(above), named=bool(names))


def _facts(lines: list[str]) -> dict[str, str]:
    """What lines such as 'z = 0.3' state. A name that is given two values has none."""
    stated = {(key.upper(), v.replace(",", ".")) for line in lines for key, v in _FACT.findall(line[:500])}
    counts = Counter(key for key, _ in stated)
    return {key: value for key, value in stated if counts[key] == 1}


def fits_table(hdu: Hdu, wanted: Wanted = _every, rows: list[int] | None = None) -> Table:
    names = hdu.data.get_colnames()
    columns = hdu.read_columns(*filter(wanted, names), rows=rows)
    units = {name: str(hdu.header.get(f"TUNIT{i + 1}") or "") for i, name in enumerate(names)}
    return Table(columns, {name: unit for name, unit in units.items() if unit}, hdu.header)


def _parquet_table(path: str, wanted: Wanted) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            table = file.read([name for name in file.schema_arrow.names if wanted(name)])
    except pa.ArrowException:
        raise ReadError("The Parquet file is truncated or damaged.") from None
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _is_id(name) or pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            columns[name] = np.array(column.cast(pa.string()).fill_null("").to_pylist(), dtype="T")
        else:
            columns[name] = column.to_numpy()
    units = {f.name: f.metadata[b"unit"].decode() for f in table.schema if b"unit" in (f.metadata or {})}
    return Table(columns, units, {})


def _read_ascii(text: str, kind: str) -> Any:
    from astropy.io import ascii

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about units that it does not know; units.py decides on those
            return ascii.read(text.splitlines(), format=kind, guess=False)
    except (ValueError, IndexError, KeyError) as error:
        raise ReadError(f"The {kind.upper()} table is damaged: {str(error).splitlines()[0]}") from None


def astropy_table(table: Any) -> Table:
    return named_arrays({name: table[name] for name in table.colnames}, table.meta)


def named_arrays(arrays: Mapping[str, Any], header: Mapping[str, Any]) -> Table:
    """Arrays that may have a mask and a unit."""
    columns, units = {}, {}
    for name, column in arrays.items():
        values = np.atleast_1d(np.asarray(column))
        if (mask := mask_of(column)).any():
            as_text = values.dtype.kind in "US" or _is_id(name)
            values = np.where(mask, "", values.astype(str)) if as_text else np.where(mask, np.nan, values)
        columns[name] = values
        if unit := unit_of(column):
            units[name] = unit
    return Table(columns, units, {str(key).upper(): value for key, value in header.items()})
