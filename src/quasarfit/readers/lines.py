"""Lines of text to cells. The csv module and str.split do the splitting; this finds the separator."""

import csv
import re
from typing import NamedTuple

from quasarfit.readers.cells import is_number

_COMMENT = re.compile(r"""\s*["']?(#(?!N/A|[A-Z/0]+[!?])|%|//|!|\\(?![nN]\b))""")  # but not a cell's #DIV/0!
_BLANK = re.compile(r"""[\s,;|"'\x1a]*|[-=+|: \t]{5,}|"?sep=."?""")  # empty rows, rules, Excel's hint


class Line(NamedTuple):
    number: int
    text: str
    is_comment: bool


def read_lines(text: str) -> list[Line]:
    return [
        Line(number, line, bool(_COMMENT.match(line)))
        for number, line in enumerate(text.splitlines(), start=1)
        if not _BLANK.fullmatch(line)
    ]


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
