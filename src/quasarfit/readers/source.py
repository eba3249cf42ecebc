"""An input file, opened once, and what kind of container it is."""

import gzip
import os
import re
import zlib
from functools import cached_property
from io import BufferedIOBase
from typing import Self

from quasarfit.errors import QuasarfitError, ReadError
from quasarfit.readers.fitsfile import TRUNCATED, FitsFile
from quasarfit.readers.limits import MAX_UNPACKED_FITS_BYTES, check_bytes

_SUFFIX = re.compile(r"(\.(fits?|fts|fz|txt|dat|[cte]c?sv|ascii|asc|flm|mrt|tab|parquet))*(\.gz)?$", re.I)


def stem(path: str) -> str:
    """The base name without its format suffixes; other dots, as in J0952.17+5152, stay."""
    name = os.path.basename(path)
    return _SUFFIX.sub("", name, count=1) or name


def cause_of(error: Exception) -> str:
    """A sentence for whatever went wrong while a file was read."""
    if isinstance(error, QuasarfitError):
        return str(error)
    if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
        return "The gzipped file is truncated or damaged; download or copy it again."
    if isinstance(error, OSError) and "FITSIO" in str(error):
        return TRUNCATED
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be opened: {error.strerror}."
    return f"The file is not laid out as its format requires ({type(error).__name__}: {error})."


class Source:
    """Use in a `with` block. Gzip is recognised by content and unpacked on the way."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        if not os.path.isfile(self.path):
            raise ReadError(
                f"{self.path} {'is not a file' if os.path.exists(self.path) else 'does not exist'}."
            )
        self._file = open(self.path, "rb")  # noqa: SIM115
        self.gzipped = self._file.peek(2)[:2] == b"\x1f\x8b"
        self._stream: BufferedIOBase = gzip.GzipFile(fileobj=self._file) if self.gzipped else self._file
        try:
            start = self.read(16)
            if not start:
                raise ReadError("The file is empty.")
        except Exception:
            self._file.close()
            raise
        self.is_fits = start.startswith(b"SIMPLE  =")
        self.is_parquet = start.startswith(b"PAR1")

    def read(self, count: int) -> bytes:
        """The first bytes."""
        self._stream.seek(0)
        return self._stream.read(count)

    def text(self, limit: int) -> str:
        size = os.path.getsize(self.path)
        check_bytes(size, limit, "text")
        content = self.read(limit + 1 if self.gzipped else size)
        check_bytes(len(content), limit, "text")
        if b"\0" in content:
            raise ReadError(
                "The file is not FITS, Parquet or UTF-8 text. "
                "Save a spreadsheet or UTF-16 text as CSV (UTF-8), and unpack an archive."
            )
        return content.decode("utf-8-sig", errors="replace")

    @cached_property
    def fits(self) -> FitsFile:
        if self.gzipped and os.path.getsize(self.path) > MAX_UNPACKED_FITS_BYTES / 1000:  # gzip's best ratio
            self._file.seek(-4, os.SEEK_END)
            size = max(int.from_bytes(self._file.read(4), "little"), self._file.tell())
            check_bytes(size, MAX_UNPACKED_FITS_BYTES, "gzipped FITS, or is truncated. Unpack it with gunzip")
            self._file.seek(0)
            self._stream = gzip.GzipFile(fileobj=self._file)
        return FitsFile(self.path, self._stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
        if "fits" in self.__dict__:
            self.fits.close()
