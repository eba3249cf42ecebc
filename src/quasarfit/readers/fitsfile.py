"""A FITS file through fitsio, with each HDU and each header card parsed only when it is asked for.

fitsio's own file object describes every column of every HDU on first use, and both that and its header
reader take time quadratic in the number of cards: five times the rest of the work for an SDSS spectrum.
This module therefore builds fitsio's HDU and card objects itself, on the library's file handle.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from io import BufferedIOBase
from typing import Any

import fitsio
import numpy as np
from fitsio.hdu import AsciiTableHDU, ImageHDU, TableHDU

from quasarfit.errors import ReadError

TRUNCATED = "The FITS file is truncated or damaged; download or copy it again."
_BLOCK, _CARD = 2880, 80
_SCALARS = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}


def _open(path: str) -> fitsio.FITS:
    path = os.path.abspath(path)
    if re.fullmatch(r"[\w/.-]{1,900}", path, re.ASCII) and not re.search(r"\.Z|\.bz2", path):
        return fitsio.FITS(path)
    with tempfile.TemporaryDirectory() as folder:  # CFITSIO would take [ ] + $ in a name as commands
        os.symlink(path, link := os.path.join(folder, "input"))
        return fitsio.FITS(link)


class Header(Mapping[str, Any]):
    """Values by upper-case keyword; None for a card that is blank or malformed."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self.cards: dict[str, str] = {}
        while "END" not in self.cards and (block := stream.read(_BLOCK).decode("ascii", "replace")):
            self.cards |= {block[i : i + 8].rstrip(): block[i : i + _CARD] for i in range(0, _BLOCK, _CARD)}

    def __getitem__(self, key: str) -> Any:
        card = self.cards[key].replace("\ufffd", "?")
        try:
            value = fitsio.FITSCard(card)["value"]
        except (OSError, ValueError):
            return None
        if isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+[dD][-+]?\d+", value) and card[10] != "'":
            return float(value.upper().replace("D", "E"))  # fitsio leaves Fortran's exponents as text
        return value.strip() if isinstance(value, str) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self.cards)

    def __len__(self) -> int:
        return len(self.cards)


class _BinaryTable(TableHDU):
    def _maybe_decode_fits_ascii_strings_to_unicode_py3(self, array: np.ndarray) -> np.ndarray:
        """Text stays bytes: fitsio refuses all but ASCII, and names in catalogues are often UTF-8."""
        return array


def _native(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "S":
        return np.strings.rstrip(np.strings.decode(column, "utf-8", "replace"))
    return column.astype(column.dtype.newbyteorder("="))


class Hdu:
    """One HDU. Its name and its column names are upper case."""

    def __init__(self, file: "FitsFile", index: int, kind: int) -> None:
        self._file, self.index, self._kind = file, index, kind
        self.is_table = kind != fitsio.IMAGE_HDU

    @cached_property
    def data(self) -> Any:
        """The fitsio HDU, to read from."""
        if not self.is_table:
            return ImageHDU(self._file.handle, self.index)
        table = _BinaryTable if self._kind == fitsio.BINARY_TBL else AsciiTableHDU
        return table(self._file.handle, self.index, trim_strings=True)

    @cached_property
    def header(self) -> Header:
        before = self._file.get(self.index - 1) if self.index else None
        self._file.stream.seek(before.end if before else 0)
        return Header(self._file.stream)

    @property
    def end(self) -> int:
        return int(self.data.get_offsets()["data_end"])

    @cached_property
    def name(self) -> str:
        return str(self.data.get_extname()).upper()

    @cached_property
    def columns(self) -> list[str]:
        return [name.upper() for name in self.data.get_colnames()] if self.is_table else []

    @property
    def shape(self) -> tuple[int, ...]:
        """An image's shape; () for a table or an empty HDU."""
        return () if self.is_table else tuple(int(n) for n in self.data.get_dims())

    def read_columns(self, *names: str, rows: list[int] | None = None) -> dict[str, np.ndarray]:
        """Those of the named columns that exist."""
        present = [name for name in names if name.upper() in self.columns]
        data = self.data.read(columns=present, rows=rows, vstorage="object", upper=True) if present else {}
        return {name: _native(data[name.upper()]) for name in present}

    def first_row(self, *names: str) -> dict[str, Any]:
        """Those of the named scalar numbers that exist, without the cost of describing a wide table."""
        header, row = self.header, dict[str, Any]()
        if self._kind != fitsio.BINARY_TBL or not header["NAXIS2"]:
            return row
        wanted = re.compile(rf"TTYPE(\d+) *= *'({'|'.join(names)}) *'", re.I)
        for position, name in wanted.findall("".join(header.cards.values())):
            if dtype := _SCALARS.get(header[f"TFORM{position}"].removeprefix("1")):
                value, first = np.zeros(1, dtype), np.zeros(1, np.int64)
                self._file.handle.read_column(self.index + 1, int(position), value, first, first)
                scale, zero = header.get(f"TSCAL{position}", 1), header.get(f"TZERO{position}", 0)
                row[name.upper()] = value.item() * scale + zero
        return row


class FitsFile:
    """The HDUs by position (`get`), by name (`find`), or in order. `stream` gives the unpacked bytes."""

    def __init__(self, path: str, stream: BufferedIOBase) -> None:
        try:
            self._fits = _open(path)
        except OSError:
            raise ReadError(TRUNCATED) from None
        self.handle, self.stream = self._fits._FITS, stream
        self._hdus: list[Hdu] = []
        self._complete = False

    def get(self, index: int) -> Hdu | None:
        while len(self._hdus) <= index and not self._complete:
            try:
                self._hdus.append(Hdu(self, len(self._hdus), self._fits.movabs_ext(len(self._hdus))))
            except OSError:
                self._check_end()
                self._complete = True
        return self._hdus[index] if index < len(self._hdus) else None

    def _check_end(self) -> None:
        """CFITSIO takes a cut for the end of the file, which could silently lose an arm or the errors."""
        if self._hdus:
            self.stream.seek(self._hdus[-1].end - _BLOCK)
            tail = self.stream.read(_BLOCK + 1)
            if tail and tail[_BLOCK:] != b"X":  # the start of XTENSION
                return
        raise ReadError(TRUNCATED)

    @cached_property
    def hdus(self) -> list[Hdu]:
        self.get(10**9)
        return self._hdus

    @property
    def primary(self) -> Hdu:
        self.get(0)
        return self._hdus[0]

    def find(self, name: str) -> Hdu | None:
        return next((hdu for hdu in self.hdus if hdu.name == name), None)

    def close(self) -> None:
        self._fits.close()
