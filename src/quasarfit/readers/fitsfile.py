"""A FITS file through fitsio, with each HDU parsed only when it is asked for.

`fitsio.FITS` describes every column of every HDU on first use, which is four fifths of the cost of an
SDSS spectrum. This module therefore builds fitsio's HDU objects itself, on the library's file handle.
"""

import os
import re
import tempfile
from functools import cached_property
from typing import Any

import fitsio
import numpy as np
from fitsio.hdu import AsciiTableHDU, ImageHDU, TableHDU

from quasarfit.errors import ReadError

TRUNCATED = "The FITS file is truncated or damaged; download or copy it again."
_SCALARS = {"B": "u1", "I": "i2", "J": "i4", "K": "i8", "E": "f4", "D": "f8"}


def _open(path: str) -> fitsio.FITS:
    path = os.path.abspath(path)
    if re.fullmatch(r"[\w/.-]{1,900}", path, re.ASCII) and not re.search(r"\.Z|\.bz2", path):
        return fitsio.FITS(path)
    with tempfile.TemporaryDirectory() as folder:  # CFITSIO would take [ ] ( ) + $ in a name as commands
        os.symlink(path, link := os.path.join(folder, "input"))
        return fitsio.FITS(link)


class Hdu:
    """Header keywords and column names are upper case."""

    def __init__(self, file: "FitsFile", index: int, kind: int) -> None:
        self._handle, self._path, self.index, self._kind = file.handle, file.path, index, kind
        self.is_table = kind != fitsio.IMAGE_HDU

    @cached_property
    def data(self) -> Any:
        """The fitsio HDU, to read from."""
        if not self.is_table:
            return ImageHDU(self._handle, self.index)
        table = TableHDU if self._kind == fitsio.BINARY_TBL else AsciiTableHDU
        return table(self._handle, self.index, trim_strings=True)

    @cached_property
    def header(self) -> dict[str, Any]:
        try:
            cards = self._handle.read_header(self.index + 1)
        except OSError:  # CFITSIO gives up on some legal long-string cards, as in SDSS-V primary headers
            from astropy.io import fits

            return dict(fits.getheader(self._path, self.index))
        return {card["name"].upper(): card["value"] for card in cards if card["name"]}

    @property
    def name(self) -> str:
        return str(self.data.get_extname()).upper()

    @cached_property
    def columns(self) -> list[str]:
        return [name.upper() for name in self.data.get_colnames()] if self.is_table else []

    @property
    def shape(self) -> tuple[int, ...]:
        """An image's shape; () for a table or an empty HDU."""
        return () if self.is_table else tuple(int(n) for n in self.data.get_dims())

    def read_columns(self, *names: str) -> dict[str, np.ndarray]:
        """Those of the named columns that exist."""
        present = [name for name in names if name in self.columns]
        rows = self.data.read(columns=present, upper=True) if present else {}
        return {name: rows[name] for name in present}

    def first_row(self, *names: str) -> dict[str, Any]:
        """Those of the named scalar numbers that exist, without the cost of describing a wide table."""
        row: dict[str, Any] = {}
        if self._kind != fitsio.BINARY_TBL or not self.header["NAXIS2"]:
            return row
        for position in range(1, self.header["TFIELDS"] + 1):
            name = str(self.header.get(f"TTYPE{position}")).upper()
            if name in names and (dtype := _SCALARS.get(self.header[f"TFORM{position}"].removeprefix("1"))):
                value, first = np.zeros(1, ">" + dtype), np.zeros(1, np.int64)
                self._handle.read_column(self.index + 1, position, value, first, first)
                row[name] = value.item()
        return row


class FitsFile:
    """The HDUs by position (`get`), by name (`find`), or in order."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._fits = _open(path)
        except OSError:
            raise ReadError(TRUNCATED) from None
        self.handle = self._fits._FITS
        self._hdus: list[Hdu] = []
        self._complete = False

    def get(self, index: int) -> Hdu | None:
        while len(self._hdus) <= index and not self._complete:
            try:
                self._hdus.append(Hdu(self, len(self._hdus), self._fits.movabs_ext(len(self._hdus))))
            except OSError:
                self._complete = True
        return self._hdus[index] if index < len(self._hdus) else None

    @cached_property
    def hdus(self) -> list[Hdu]:
        self.get(10**9)
        return self._hdus

    @property
    def primary(self) -> Hdu:
        hdu = self.get(0)
        if hdu is None:
            raise ReadError(TRUNCATED)
        return hdu

    def find(self, name: str) -> Hdu | None:
        return next((hdu for hdu in self.hdus if hdu.name == name), None)

    def close(self) -> None:
        self._fits.close()
