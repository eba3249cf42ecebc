"""Stream a catalogue into a FITS binary table (FITS standard 4.0, sections 4 and 7.3).

The libraries do not serve here: astropy needs the whole table in memory, and CFITSIO takes brackets in a
path for commands and needs longer for a header of this width than a fit takes.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from quasarfit.catalog.rows import Block, Catalog
from quasarfit.schema import Column

CARD = 80
RECORD = 2880
MAX_COLUMNS = 999
FORMS = {"bool": ("L", "S1"), "int32": ("J", ">i4"), "float32": ("E", ">f4"), "float64": ("D", ">f8")}
USERS_TEXT = ("id", "file")  # kept as UTF-8, which astropy reads back unchanged; all other text is ASCII
SPELT_OUT = str.maketrans(
    {"Å": "Angstrom", "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "λ": "lambda", "σ": "sigma"}
    | {"χ": "chi", "²": "2", "µ": "u", "μ": "u", "×": "x", "–": "-", "±": "+/-", "\n": " ", "\t": " "}
)


def write_fits(catalog: Catalog, stream: BinaryIO, keywords: Mapping[str, Any]) -> None:
    """Columns past the format's limit go on in further extensions, each of which repeats `id`."""
    stream.write(_header([("SIMPLE", True), ("BITPIX", 8), ("NAXIS", 0), ("EXTEND", True)]))
    first, *others = map(_without_log_unit, catalog.columns)
    for number, start in enumerate(range(0, len(others), MAX_COLUMNS - 1), 1):
        name = "CATALOG" if number == 1 else f"CATALOG{number}"
        columns = [first, *others[start : start + MAX_COLUMNS - 1]]
        _write_table(catalog, columns, stream, {"EXTNAME": name, **keywords})


def _write_table(
    catalog: Catalog, columns: Sequence[Column], stream: BinaryIO, keywords: Mapping[str, Any]
) -> None:
    n_rows, widths = _measure_text(catalog, [column.name for column in columns if column.dtype == "str"])
    forms = [(f"{widths[c.name]}A", f"S{widths[c.name]}") if c.name in widths else _form(c) for c in columns]
    dtype = np.dtype([(column.name, form[1]) for column, form in zip(columns, forms, strict=True)])
    cards: list[tuple[str, Any]] = [("XTENSION", "BINTABLE"), ("BITPIX", 8), ("NAXIS", 2)]
    cards += [("NAXIS1", dtype.itemsize), ("NAXIS2", n_rows), ("PCOUNT", 0), ("GCOUNT", 1)]
    cards += [("TFIELDS", len(columns)), ("LONGSTRN", "OGIP 1.0"), *keywords.items()]
    for number, (column, form) in enumerate(zip(columns, forms, strict=True), 1):
        texts = {"TTYPE": column.name, "TFORM": form[0], "TUNIT": column.unit, "TCOMM": column.description}
        cards += [(f"{key}{number}", text) for key, text in texts.items() if text]
    stream.write(_header(cards + [("COMMENT", line) for line in _astropy_descriptions(columns)]))
    for block in catalog.blocks([column.name for column in columns]):
        stream.write(_records(block, dtype).data)
    stream.write(bytes(-n_rows * dtype.itemsize % RECORD))


def _form(column: Column) -> tuple[str, str]:
    """TFORM and the NumPy type; a dtype such as "6f8" is a vector of doubles."""
    if column.dtype in FORMS:
        return FORMS[column.dtype]
    (length,) = np.dtype(column.dtype).shape
    return f"{length}D", f"({length},)>f8"


def _measure_text(catalog: Catalog, names: list[str]) -> tuple[int, dict[str, int]]:
    n_rows, widths = 0, dict.fromkeys(names, 1)
    for block in catalog.blocks(names):
        n_rows += len(block[names[0]])
        widths = {name: max(widths[name], *map(len, _encode(name, block[name]))) for name in names}
    return n_rows, widths


def _records(block: Block, dtype: np.dtype[Any]) -> np.ndarray:
    records = np.empty(len(next(iter(block.values()))), dtype)
    for name, values in block.items():
        if values.dtype == object:
            records[name] = _encode(name, values)
        else:
            records[name] = np.where(values, b"T", b"F") if values.dtype == bool else values
    return records.view(np.uint8)


def _encode(name: str, texts: np.ndarray) -> list[bytes]:
    return [(text if name in USERS_TEXT else _ascii(text)).encode() for text in texts]


def _ascii(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text.translate(SPELT_OUT))


def _without_log_unit(column: Column) -> Column:
    """astropy warns of each logarithmic TUNITn that it reads, so such a unit joins the description."""
    if not column.unit.startswith(("log", "dex")):
        return column
    return column._replace(unit="", description=f"{column.description} [{column.unit}]")


def _astropy_descriptions(columns: Sequence[Column]) -> Iterator[str]:
    """TOPCAT shows TCOMMn, but astropy takes descriptions only from this block of YAML."""
    yield "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"
    yield "datatype:"
    for column in columns:
        line = "- " + json.dumps({"name": column.name, "description": column.description})
        *continued, last = (line[start : start + 70] for start in range(0, len(line), 70))
        yield from (piece + "\\" for piece in continued)
        yield last
    yield "meta: {__serialized_columns__: {}}"
    yield "--END-ASTROPY-SERIALIZED-COLUMNS--"


def _header(cards: Sequence[tuple[str, Any]]) -> bytes:
    lines = [line for key, value in cards for line in _card(key, value)]
    text = "".join(line.ljust(CARD) for line in [*lines, "END"])
    return (text + " " * (-len(text) % RECORD)).encode("ascii")


def _card(key: str, value: str | bool | float) -> list[str]:
    if key == "COMMENT":
        return [f"COMMENT {value}"]
    if isinstance(value, bool):
        return [f"{key:8}= {'T' if value else 'F':>20}"]
    if not isinstance(value, str):
        return [f"{key:8}= {repr(value).upper():>20}"]
    text = _ascii(value)
    size = 33 if "'" in text else 67  # a quote is written twice
    pieces = [text[start : start + size].replace("'", "''") for start in range(0, len(text) or 1, size)]
    quoted = [f"'{piece}&'" for piece in pieces[:-1]] + [f"'{pieces[-1]:8}'"]
    return [f"{key:8}= {quoted[0]}", *(f"CONTINUE  {piece}" for piece in quoted[1:])]
