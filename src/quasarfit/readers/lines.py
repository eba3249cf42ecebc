"""Lines of text to cells. The csv module and str.split do the splitting; this finds the separator."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from quasarfit.readers.cells import is_number

_COMMENT = re.compile(r"""\s*["']?(#(?!N/A|[A-Z/0]+[!?])|%|//|!|\\(?![nN]\b))""")  # but not a cell's #DIV/0!
_BLANK = re.compile(r"""[\s,;|"'\x1a]*|[-=+|: \t]{5,}|"?sep=."?""")  # empty rows, rules, Excel's hint
_BLOCK_CHARACTERS = 1_000_000


class Line(NamedTuple):
    number: int
    text: str
    is_comment: bool


def line_blocks(text: str) -> Iterator[list[Line]]:
    """The lines that are not blank, about a megabyte at a time, to keep the memory of a large table down."""
    start, number = 0, 1
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        lines = text[start:end].splitlines()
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
        cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
    elif separator is None:
        return (re.split(r"\s#(?!N/A)", line)[0] if "#" in line else line).split()
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def find_separator(sample: list[str]) -> str | None:
    """The first separator that splits most lines without leaving several numbers in one cell."""
    for separator in (";", "\t", "|", ","):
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
