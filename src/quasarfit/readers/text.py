"""Text tables as people and spreadsheets save them. The csv module splits; this finds the layout."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.cells import MISSING, decimal_mark, is_number
from quasarfit.readers.names import parse_name

_COMMENT = re.compile(r"""["']?(#(?!N/A)|%|//|!|\\(?![nN]\b))""")
_EMPTY = re.compile(r"""[\s,;|"'\x1a]*|[-=+|: \t]{5,}|"?sep=."?""")
_NAME_WITH_UNIT = re.compile(r"[^\s\[(]+(?:\s*(?:\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)))?")
_SAMPLE_ROWS = 200
_CHUNK_ROWS = 50_000
Line = tuple[int, str]  # its number in the file, and its text


def _split(lines: Iterable[str], delimiter: str | None) -> Iterator[list[str]]:
    """The cells of each line. None stands for any run of white space."""
    for line in lines:
        if '"' in line:
            text = line if delimiter else line.strip().replace("\t", " ")
            cells = next(csv.reader([text], delimiter=delimiter or " ", skipinitialspace=True))
        else:
            cells = (
                line.partition(" #")[0].partition("\t#")[0] if "#" in line and not delimiter else line
            ).split(delimiter)
        yield [cell.strip() for cell in cells] if delimiter else cells


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _delimiter(sample: list[str]) -> str | None:
    """The separator that splits most lines alike and, of several that do, leaves the most numbers whole."""
    best, best_score = None, -1.0
    for delimiter in ("\t", ";", "|", ",", None):
        rows = list(_split(sample, delimiter))
        if sum(len(row) > 1 for row in rows) * 2 < len(rows):
            continue
        cells = [cell for row in rows for cell in row if cell]
        if delimiter in (";", "|"):
            return delimiter
        joined = sum(not is_number(cell) and all(map(is_number, cell.split())) for cell in cells)
        if joined * 2 < len(rows):  # else white space separates numbers within its cells
            return delimiter
        if (score := sum(map(is_number, cells)) / len(cells)) > best_score:
            best, best_score = delimiter, score
    return best


def _header_cells(line: str, delimiter: str | None, width: int) -> list[str]:
    """A header is often separated otherwise than its data: take the split that gives the data's width."""
    line = re.sub(r"^[#%!/\s]*(columns?\s*:)?", "", line, flags=re.I) if _COMMENT.match(line) else line
    own = next(_split([line], delimiter))
    if delimiter and len(own) >= width:
        return own
    splits = [
        *(next(_split([line], other)) for other in "\t;,"),
        re.split(r"\s{2,}", line.strip()),
        _NAME_WITH_UNIT.findall(line),
        own,
    ]
    return next((cells for cells in splits if _filled(cells) == width), own)


def _known(cells: list[str]) -> int:
    return (
        0 if any(map(is_number, cells)) else len({parse_name(cell).role for cell in cells if cell} - {None})
    )


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in MISSING or cell.lower() == "nan"]
    return (
        bool(filled)
        and all(map(is_number, filled))
        and (len(filled) > 1 or len(filled) < sum(map(bool, cells)))
    )


def _find_header(lines: list[Line], delimiter: str | None, width: int) -> tuple[list[str], int]:
    """The column names ([] if there are none) and the index of the first line after them."""
    head = lines[:2000]
    first_data = next(
        (
            i
            for i, (_, line) in enumerate(head)
            if not _COMMENT.match(line.lstrip())
            and _is_data(cells := next(_split([line], delimiter)))
            and len(cells) >= width
        ),
        None,
    )
    best: tuple[tuple[int, bool, int], list[str], int] | None = None
    for i, (number, line) in enumerate(head[:first_data]):
        cells, comment = (
            _header_cells(line.lstrip(" "), delimiter, width),
            bool(_COMMENT.match(line.lstrip())),
        )
        if any(map(is_number, cells)) or sum(map(bool, cells)) < min(2, width):
            continue
        known = _known(cells)
        if _filled(cells) != width and not (
            delimiter and _filled(cells) > width and (known > 1 or not comment)
        ):
            if known > 1 and not comment and i + 1 == first_data:
                raise ReadError(
                    f"Line {number} names {_filled(cells)} columns, but the rows have {width}. "
                    "If commas are decimal marks here, separate the columns with semicolons or tabs."
                )
            if not (delimiter and known > 1 and not comment):
                continue
        if known or not comment:
            rank = (known, not comment, i if first_data is not None else -i)
            if best is None or rank > best[0]:
                best = (rank, cells[: _filled(cells)], i + 1)
    if best is None:
        return [], first_data or 0
    _, names, start = best
    following = _header_cells(lines[start][1], delimiter, width) if start < len(lines) else []
    if _is_units_row(names, following):
        return [
            f"{name} [{unit.strip('[]')}]" if unit else name
            for name, unit in zip(names, following + [""] * len(names), strict=False)
        ], start + 1
    roles = {parse_name(name).role for name in names}
    return names, first_data if first_data is not None and not roles & {"file", "id"} else start


def _is_units_row(names: list[str], cells: list[str]) -> bool:
    if not cells or _filled(cells) > len(names) or _is_data(cells):
        return False
    waves = [cell for name, cell in zip(names, cells, strict=False) if parse_name(name).role == "wave"]
    return bool(waves) and bool(re.fullmatch(r"[\[(]?[^\W\d]+[\])]?", waves[0]))


def _rows(lines: list[Line], delimiter: str | None, names: list[str], width: int) -> Iterator[list[str]]:
    for (number, line), cells in zip(lines, _split((line for _, line in lines), delimiter), strict=True):
        if len(cells) != width:
            if _filled(cells) > width or (delimiter is None and len(cells) < width):
                cut = " The file may be truncated." if number == lines[-1][0] and len(cells) < width else ""
                raise ReadError(
                    f"Line {number} has {_filled(cells)} values where the table has {width} columns: {line.strip()[:60]!r}.{cut}"
                )
            cells = (cells + [""] * width)[:width]
        if cells != names:  # joined files repeat their header
            yield cells


def split_table(text: str) -> tuple[list[str], list[np.ndarray], str | None, list[str]]:
    """Column names ([] without a header), columns of text, the decimal mark, and the lines above the data."""
    lines = [(i + 1, line) for i, line in enumerate(text.splitlines()) if not _EMPTY.fullmatch(line)]
    body = [line for _, line in lines if not _COMMENT.match(line.lstrip())]
    if not body:
        raise ReadError("The file holds no table: it has only comments or blank lines.")
    sample = body[:: max(len(body) // _SAMPLE_ROWS, 1)]
    delimiter = _delimiter(sample)
    rows = list(_split(sample, delimiter))
    typical = [row for row in rows if any(map(is_number, row))] or rows
    width = Counter(map(_filled, typical)).most_common(1)[0][0]
    names, start = _find_header(lines, delimiter, width)
    width = len(names) or (max(map(_filled, typical[1:-1] or typical)) if delimiter else width)
    data = [line for line in lines[start:] if not _COMMENT.match(line[1].lstrip())]
    while data and _is_footer(next(_split([data[-1][1]], delimiter)), names, width):
        data.pop()
    stream = _rows(data, delimiter, names, width)
    chunks = [np.empty((0, width), dtype=np.dtypes.StringDType())]
    while chunk := list(islice(stream, _CHUNK_ROWS)):
        chunks.append(np.array(chunk, dtype=np.dtypes.StringDType()))
    columns = [np.concatenate([chunk[:, i] for chunk in chunks]) for i in range(width)]
    decimal = decimal_mark([cell for row in typical for cell in row], delimiter)
    return names, columns, decimal, [line for _, line in lines[:start]]


def _is_footer(cells: list[str], names: list[str], width: int) -> bool:
    """A note or a total under the table."""
    if any(parse_name(name).role in ("file", "id") for name in names):
        return sum(map(bool, cells)) == 1 and width > 1 and len(cells) != width
    first = next((cell for cell in cells if cell), "")
    return (
        not is_number(first)
        and first.lower() not in MISSING
        and (not any(map(is_number, cells)) or not names or parse_name(names[0]).role in ("wave", "loglam"))
    )
