"""Text tables as people and spreadsheets save them: where the header is, and which lines are data."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise, takewhile, zip_longest
from typing import NamedTuple

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.cells import decimal_mark, is_missing, is_number
from quasarfit.readers.lines import Line, filled, find_separator, line_blocks, split
from quasarfit.readers.names import parse_name, roles

_NAME_WITH_UNIT = re.compile(r"[^\s\[(]+(?:\s*(?:\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)))?")
_SAMPLE_ROWS = 200
_HEADER_LINES = 2000
_TITLE_LINES = 10


class TextTable(NamedTuple):
    names: list[str]  # empty without a header
    columns: list[np.ndarray]  # of text
    decimal: str | None
    preamble: list[str]


class _Layout(NamedTuple):
    separator: str | None
    width: int


def split_table(text: str) -> TextTable:
    blocks = line_blocks(text)
    lines = next(blocks, [])
    body = [line.text for line in lines if not line.is_comment]
    if not body:
        raise ReadError("The file holds no table: it has only comments or blank lines.")
    sample = body[:: max(len(body) // _SAMPLE_ROWS, 1)]
    separator = find_separator(sample, body[:_TITLE_LINES])
    rows = [split(line, separator) for line in sample]
    rows = [row for row in rows if any(map(is_number, row))] or rows
    width = Counter(map(filled, rows)).most_common(1)[0][0]
    names, start = _find_header(lines[:_HEADER_LINES], _Layout(separator, width))
    if separator:  # the last cells of a row may be empty
        width = max(map(filled, rows[1:-1] or rows))
    layout = _Layout(separator, len(names) or width)

    parts: list[list[np.ndarray]] = [[] for _ in range(layout.width)]
    for block, following in pairwise(chain([lines[start:]], blocks, [[]])):
        data = [line for line in block if not line.is_comment]
        while not following and data and _is_footer(split(data[-1].text, separator), names, layout):
            data.pop()
        cells = np.array(list(_rows(data, names, layout)), dtype="T").reshape(-1, layout.width)
        for i, part in enumerate(parts):
            part.append(cells[:, i].copy())
    columns = [np.concatenate(parts.pop(0)) for _ in range(layout.width)]
    decimal = decimal_mark([cell for row in rows for cell in row], separator)
    return TextTable(names, columns, decimal, [line.text for line in lines[:start]])


def _is_data(line: Line, layout: _Layout) -> bool:
    """Mostly numbers, so that one bad cell in the first row is reported and not taken for a title."""
    cells = split(line.text, layout.separator)
    numbers, words = sum(map(is_number, cells)), sum(not is_number(c) and not is_missing(c) for c in cells)
    if line.is_comment or len(cells) < layout.width or (words and filled(cells) != layout.width):
        return False
    return numbers > words or (not words and any(cells))


def _header_cells(line: Line, layout: _Layout) -> list[str]:
    """A header is often separated otherwise than its data: take the split that gives the data's width."""
    text = re.sub(r"^[#%!/\s]*(columns?\s*:)?", "", line.text, flags=re.I) if line.is_comment else line.text
    own = split(text, layout.separator)
    if layout.separator and len(own) >= layout.width and all(own[1 : filled(own)]):
        return own
    others = [split(text, separator) for separator in "\t;,"]
    others += [re.split(r"\s{2,}", text.strip()), _NAME_WITH_UNIT.findall(text)]
    return next((cells for cells in others if filled(cells) == layout.width), own)


def _names(line: Line, layout: _Layout, above_data: bool) -> list[str]:
    """The column names, if this line can be the header."""
    cells = _header_cells(line, layout)
    cells = cells[: filled(cells)]
    known = len(roles(cells))
    if any(map(is_number, cells)) or sum(map(bool, cells)) < min(2, layout.width):
        return []
    if known < 2 and re.match(r"[^\s=:]+\s*[=:]", " ".join(cells)):  # a fact, as in OBJECT = NGC4151
        return []
    if len(cells) == layout.width:
        return cells if known or not line.is_comment else []
    if layout.separator and len(cells) > layout.width:
        return cells if known > 1 or not line.is_comment else []
    leading = list(takewhile(lambda cell: parse_name(cell).role, cells))[: layout.width]
    if line.is_comment:  # names followed by a remark
        return leading + [""] * (layout.width - len(leading)) if len(leading) > 2 else []
    if known > 1 and above_data:
        raise ReadError(
            f"Line {line.number} names {len(cells)} columns, but the rows have {layout.width}. "
            "Quote names that hold spaces; if commas are decimal marks here, "
            "separate the columns with semicolons or tabs."
        )
    return cells if known > 1 and layout.separator else []


def _find_header(lines: list[Line], layout: _Layout) -> tuple[list[str], int]:
    """The column names, from the line that has the most known ones, and the index of the first data line."""
    first = next((i for i, line in enumerate(lines) if _is_data(line, layout)), None)
    candidates = [(i, _names(line, layout, i + 1 == first)) for i, line in enumerate(lines[:first])]
    candidates = [(i, names) for i, names in candidates if names]
    if not candidates:
        return [], first or 0
    if first is not None:
        candidates.reverse()  # of equally good lines, the nearest to the numbers
    at, names = max(candidates, key=lambda item: (len(roles(item[1])), not lines[item[0]].is_comment))
    if first is None or roles(names) & {"file", "id"}:
        return names, at + 1
    if at + 1 < first and _is_units(names, units := _header_cells(lines[at + 1], layout)):
        pairs = zip_longest(names, units[: len(names)], fillvalue="")
        names = [f"{name} [{unit.strip('[]')}]" if unit else name for name, unit in pairs]
        at += 1
    has_number = (
        i for i in range(at + 1, first) if any(map(is_number, split(lines[i].text, layout.separator)))
    )
    return names, next((i for i in has_number if not lines[i].is_comment), first)


def _is_units(names: list[str], cells: list[str]) -> bool:
    """A second header row, with a unit under the wavelength."""
    waves = [cell for name, cell in zip(names, cells, strict=False) if parse_name(name).role == "wave"]
    return filled(cells) <= len(names) and bool(waves and re.fullmatch(r"[\[(]?[^\W\d]+[\])]?", waves[0]))


def _is_footer(cells: list[str], names: list[str], layout: _Layout) -> bool:
    """A note or a total under the table."""
    if roles(names) & {"file", "id"}:
        return sum(map(bool, cells)) == 1 and 1 < layout.width != len(cells)
    first = next((cell for cell in cells if cell), "")
    starts_with_number = not names or bool(roles(names[:1]) & {"wave", "loglam"})
    return (
        not is_number(first)
        and not is_missing(first)
        and (starts_with_number or not any(map(is_number, cells)))
    )


def _rows(lines: list[Line], names: list[str], layout: _Layout) -> Iterator[list[str]]:
    separator, width = layout
    for line in lines:
        cells = split(line.text, separator)
        if len(cells) != width:
            if filled(cells) > width or separator is None:
                cut = " The file may be truncated." if line is lines[-1] and len(cells) < width else ""
                raise ReadError(
                    f"Line {line.number} has {filled(cells)} values where the table has {width} columns: "
                    f"{line.text.strip()[:60]!r}.{cut}"
                )
            cells = (cells + [""] * width)[:width]
        if cells != names:  # joined files repeat their header
            yield cells
