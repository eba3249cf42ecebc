"""An input file, opened once, and what kind of container it is."""

import gzip
import os
import re
import zlib
from functools import cached_property
from typing import Self

from quasarfit.errors import ReadError
from quasarfit.readers.fitsfile import FitsFile
from quasarfit.readers.limits import MAX_UNPACKED_FITS_BYTES, check_bytes

_SUFFIX = re.compile(
    r"(\.(fits?|fts|fz|txt|dat|csv|tsv|ecsv|ascii|asc|flm|mrt|tab|parquet|npy))*(\.gz)?$", re.I
)


def stem(path: str) -> str:
    """The base name without its format suffixes; other dots, as in J0952.17+5152, stay."""
    name = os.path.basename(path)
    return _SUFFIX.sub("", name, count=1) or name


class Source:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.name = os.path.basename(self.path)
        if not os.path.isfile(self.path):
            raise ReadError(
                f"{self.path} {'is not a file' if os.path.exists(self.path) else 'does not exist'}."
            )
        with open(self.path, "rb") as stream:
            self.size = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            self.gzipped = stream.read(2) == b"\x1f\x8b"
            if self.gzipped and self.size > 4:
                stream.seek(-4, os.SEEK_END)
                self.size = max(self.size, int.from_bytes(stream.read(4), "little"))
        self.start = self.read(512)
        if not self.start:
            raise ReadError("The file is empty.")
        self.is_fits = self.start.startswith(b"SIMPLE  =")
        self.is_parquet = self.start.startswith(b"PAR1")

    def read(self, count: int) -> bytes:
        """The first bytes, unpacked if the file is gzipped."""
        try:
            with (gzip.open if self.gzipped else open)(self.path, "rb") as stream:
                return bytes(stream.read(count))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ReadError("The gzipped file is truncated or damaged; download or copy it again.") from None

    def text(self, limit: int, what: str) -> str:
        if not self.gzipped:
            check_bytes(self.size, limit, what)
        content = self.read(limit + 1 if self.gzipped else self.size)
        check_bytes(len(content), limit, what)
        if b"\0" in content:
            raise ReadError(
                "The file is not FITS, Parquet or UTF-8 text. Save a spreadsheet or UTF-16 text as CSV (UTF-8)."
            )
        return content.decode("utf-8-sig", errors="replace")

    @cached_property
    def fits(self) -> FitsFile:
        if self.gzipped:
            check_bytes(
                self.size, MAX_UNPACKED_FITS_BYTES, "gzipped FITS, once unpacked (or it is truncated)"
            )
        return FitsFile(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if "fits" in self.__dict__:
            self.fits.close()
