"""Any table, whatever it was saved as: text, ECSV, a journal's MRT, FITS or Parquet."""

import os
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.cells import to_numbers
from quasarfit.readers.fitsfile import TRUNCATED, Hdu
from quasarfit.readers.limits import MAX_TEXT_TABLE_BYTES
from quasarfit.readers.names import parse_name
from quasarfit.readers.source import Source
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


def read_table(path: str | os.PathLike[str], wanted: Wanted | None = None) -> dict[str, np.ndarray]:
    """A table's columns, or those whose name `wanted` accepts. Ids and file names are text, blanks NaN."""
    try:
        with Source(path) as source:
            columns = load_table(source, wanted=wanted).columns
    except OSError as error:
        raise ReadError(f"{os.path.basename(path)}: {error.strerror or TRUNCATED}") from None
    except ReadError as error:
        raise ReadError(f"{os.path.basename(path)}: {error}") from None
    return {name: _id_text(values) if _is_id(name) else values for name, values in columns.items()}


def load_table(source: Source, limit: int = MAX_TEXT_TABLE_BYTES, wanted: Wanted | None = None) -> Table:
    wanted = wanted or (lambda name: True)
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
    return text_table(text, wanted)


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
    if values.dtype.kind == "f":  # whole numbers that a float holds exactly are still good ids
        cells = [
            "" if v != v else f"{v:.0f}" if abs(v) < 2**53 and v == int(v) else repr(v)
            for v in values.tolist()
        ]
        return np.array(cells, dtype=str)
    if values.dtype.kind == "T":
        return values.astype(f"U{np.strings.str_len(values).max(initial=1)}")
    return (
        values
        if values.dtype.kind == "U" and not np.strings.endswith(values, " ").any()
        else np.strings.strip(values.astype(str))
    )


def text_table(text: str, wanted: Wanted = lambda name: True) -> Table:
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
            values = values if _is_id(name) else to_numbers(values, decimal)
            columns[name] = _id_text(values) if values.dtype.kind == "T" else values
    header = {
        key.upper(): value.replace(",", ".") for line in above for key, value in _FACT.findall(line[:500])
    }
    return Table(columns, {}, header, named=bool(names))


def fits_table(hdu: Hdu, wanted: Wanted = lambda name: True, rows: list[int] | None = None) -> Table:
    names = hdu.data.get_colnames()
    chosen = [name for name in names if wanted(name)]
    data = hdu.data.read(columns=chosen, rows=rows, vstorage="object") if chosen else {}
    units = {name: str(hdu.header.get(f"TUNIT{i + 1}") or "") for i, name in enumerate(names)}
    columns = {name: data[name].astype(data[name].dtype.newbyteorder("=")) for name in chosen}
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
            columns[name] = np.array(column.cast(pa.string()).fill_null("").to_pylist(), dtype=str)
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
    columns, units = {}, {}
    for name in table.colnames:
        column = table[name]
        values, mask = np.asarray(column), np.asarray(getattr(column, "mask", False))
        if mask.any():
            as_text = values.dtype.kind in "US" or _is_id(name)
            values = np.where(mask, "", values.astype(str)) if as_text else np.where(mask, np.nan, values)
        columns[name] = values
        if unit := str(getattr(column, "unit", None) or ""):
            units[name] = unit
    return Table(columns, units, {str(key).upper(): value for key, value in table.meta.items()})
