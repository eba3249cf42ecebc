"""Lines of text to cells. The csv module and str.split do the splitting; this finds the separator."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from quasarfit.errors import ReadError
from quasarfit.readers.cells import is_number
from quasarfit.readers.names import roles

_COMMENT = re.compile(r"""\s*["']?(#(?!N/A|[A-Z/0]+[!?])|%|//|!|\\(?![nN]\b))""")  # but not a cell's #DIV/0!
_BLANK = re.compile(r"""[\s,;|"'\x1a]*|[-=+|: \t]{5,}|"?sep=."?""")  # empty rows, rules, Excel's hint
_QUOTED_CELL = re.compile(r'"(?<![^,;\t\r\n]")(?:[^"]++|"")*+"(?![^,;\t\r\n])')
_SEPARATORS = (";", "\t", "|", ",")
_BLOCK_CHARACTERS = 1_000_000


class Line(NamedTuple):
    number: int
    text: str
    is_comment: bool


def line_blocks(text: str) -> Iterator[list[Line]]:
    """The lines that are not blank, about a megabyte at a time, to keep the memory of a large table down.

    A line break inside a quoted cell, as spreadsheets write it, does not end the line.
    """
    text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\r", "").replace("\n", " "), text)
    start, number = 0, 1
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        lines = [line.rstrip("\n") for line in io.StringIO(text[start:end], newline=None)]
        block = [
            Line(number + i, line, bool(_COMMENT.match(line)))
            for i, line in enumerate(lines)
            if not _BLANK.fullmatch(line)
        ]
        if block:
            yield block
        start, number = end, number + len(lines)


def split(line: str, separator: str | None) -> list[str]:
    """The cells of a line. None stands for any run of white space."""
    if '"' in line:
        text = line if separator else line.strip().replace("\t", " ")
        try:
            cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
        except csv.Error as error:
            raise ReadError(f"The line that begins {line[:40]!r} cannot be split: {error}.") from None
    elif separator is None:
        return (re.split(r"\s#(?!N/A)", line)[0] if "#" in line else line).split()
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def find_separator(sample: list[str], top: list[str]) -> str | None:
    """The separator of the rows in `sample`. The header, if there is one, is among the lines in `top`."""

    def count_numbers(separator: str | None) -> int:
        return sum(is_number(cell) for line in sample for cell in split(line, separator))

    def splits_header(separator: str | None) -> bool:
        return any(len(roles(split(line, separator))) > 1 for line in top)

    likely = _likely_separator(sample)
    if splits_header(likely):
        return likely
    # A column of notes may hold another separator in every row.
    others = filter(splits_header, (*_SEPARATORS, None))
    return next((other for other in others if count_numbers(other) > count_numbers(likely)), likely)


def _likely_separator(sample: list[str]) -> str | None:
    """The first separator that splits most lines without leaving several numbers in one cell."""
    for separator in _SEPARATORS:
        rows = [split(line, separator) for line in sample]
        joined = sum(any(map(_holds_several_numbers, row)) for row in rows)
        aligned_by_tabs = separator == "\t" and len({len(row) for row in rows[len(rows) // 2 :]}) > 1
        if aligned_by_tabs and len({len(line.split()) for line in sample[len(rows) // 2 :]}) == 1:
            continue
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows) and (
            separator in ";|" or 2 * joined < len(rows)
        ):
            return separator
    return None


def _holds_several_numbers(cell: str) -> bool:
    parts = cell.split()
    is_sexagesimal = re.fullmatch(r"[-+]?\d{1,2} \d\d \d\d(\.\d*)?", cell)
    return len(parts) > 1 and not is_sexagesimal and not is_number(cell) and all(map(is_number, parts))
