"""File names and ids as tables spell them, in the form in which they are matched.

That form has no outer apostrophes: a CSV cell gets one to stay text in a spreadsheet.
"""

import re
from collections.abc import Iterable

import numpy as np


def file_key(path: str) -> str:
    """A spectrum is the same one in any folder, gzipped or not."""
    return path.strip("'").replace("\\", "/").rpartition("/")[2].removesuffix(".gz")


def id_key(id: str) -> str:
    """Catalogues pad the plate and the fibre of an SDSS id with zeros in different ways."""
    id = id.strip("'")
    return re.sub(r"\b0+(?=\d)", "", id) if re.fullmatch(r"\d+-\d+-\d+", id) else id


def loose_id_key(text: str) -> str:
    """Also without what spreadsheets add to or drop from numbers: padding zeros, grouping, a final .0."""
    if text.isalnum():
        return text.lstrip("0") if text.isdecimal() and text.strip("0") else text
    if parts := re.fullmatch(r"(\d{1,3}(?:[,.'\s]\d{3}){2,}|\d+)([.,]0)?", text):
        return re.sub(r"\D", "", parts[1])
    return id_key(text)


class Index:
    """Rows by key, as sorted hashes: 16 bytes a row where a dict takes ten times that."""

    def __init__(self, keys: Iterable[str]) -> None:
        hashes = np.fromiter(map(hash, keys), dtype=np.int64)
        self._rows = np.argsort(hashes, kind="stable")
        self._hashes = hashes[self._rows]

    def rows(self, key: str) -> list[int]:
        low, high = self._hashes.searchsorted(hash(key)), self._hashes.searchsorted(hash(key), "right")
        return self._rows[low:high].tolist() if key else []
