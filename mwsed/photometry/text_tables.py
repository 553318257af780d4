"""Delimited text as people save it: finding the header, the delimiter and the decimal mark."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from astropy.table import Column, Table
from astropy.units import Unit, UnrecognizedUnit

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.photometry.cells import BLANKS, TEXT, parse_number
from mwsed.photometry.limits import check_table_size
from mwsed.photometry.units import named_unit

DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_SAMPLE_LINES = 100
_CELLS_A_CHUNK = 200_000
_UNIT_IN_NAME = re.compile(r"(.+?)\s*[\[(]([^\[\]]+)[\])]")
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    header_line: int  # counted from 0


def read_text(lines: Iterator[str]) -> Table:
    """Every column as text. `meta` holds `notes` for the user, and `ragged`: {row: what is off}."""
    head = _head(lines)
    layout = _find_layout(head)
    body = head[layout.header_line + 1 :]
    units, skipped = _units_below_header(body, layout)
    decimal_mark = _decimal_mark(_split(filter(_is_content, body), layout.delimiter))

    table = Table(
        meta={"ragged": {}, "notes": [f"text separated by {DELIMITERS[layout.delimiter]}"]}
    )
    if decimal_mark == ",":
        table.meta["notes"].append("decimal commas")
    if any(map(_is_content, head[: max(layout.header_line, 0)])):
        table.meta["notes"].append(f"header on line {layout.header_line + 1}")
    rows = _rows(chain(body[skipped:], lines), layout, layout.header_line + 1 + skipped, table.meta)
    for number, cells in enumerate(_transpose(rows, len(layout.names))):
        name, unit = layout.names[number] or f"col{number + 1}", units[number]
        if (match := _UNIT_IN_NAME.fullmatch(name)) and _is_unit(match[2]):
            name, unit = match[1], match[2]
        if name in table.colnames:
            raise MwsedError(f"two columns are called {name!r}. Rename or remove one.")
        column = Column(cells, name, meta={"decimal_mark": decimal_mark}, copy=False)
        column.unit = Unit(unit, parse_strict="silent") if unit else None
        table.add_column(column, copy=False)
    return table


def _is_comment(line: str) -> bool:
    return line.lstrip(' \t"').startswith("#")


def _is_content(line: str) -> bool:
    return bool(line.strip(' \t\r\n,;|"\x1a')) and not _is_comment(line)


def _head(lines: Iterator[str]) -> list[str]:
    head, content = [], 0
    for line in lines:
        head.append(line)
        content += _is_content(line)
        if content == _SAMPLE_LINES:
            break
    return head


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line, be it behind # or not."""
    cells = [cell.strip() for cell in next(_split([line.lstrip("# ")], delimiter), [])]
    return [cell.lstrip("# ") for cell in cells[:1]] + cells[1:]


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())


def _is_number(cell: str) -> bool:
    return cell.lower() not in BLANKS and parse_number(cell.replace(",", ".")) is not None


def _is_unit(cell: str) -> bool:
    known = named_unit(cell) or not isinstance(Unit(cell, parse_strict="silent"), UnrecognizedUnit)
    return bool(known) and not _is_number(cell)


def _is_units_row(cells: list[str]) -> bool:
    """Whether a row holds units, or the dashes that underline a header, and no data."""
    words = [cell for cell in cells if cell.strip("-=")]
    if any(map(_is_number, words)):
        return False
    return 2 * sum(_is_unit(_unbracketed(word)) for word in words) > len(words) or not words


def _unbracketed(cell: str) -> str:
    return cell[1:-1] if cell[:1] + cell[-1:] in ("[]", "()") else cell


def _find_layout(head: list[str]) -> _Layout:
    """The line of names, and the delimiter, that account for the most cells below."""
    best, best_score = None, (0, 0, False)
    for delimiter in DELIMITERS:
        rows = [_cells(line, delimiter) for line in head]
        data = [
            n for n, row in enumerate(rows) if _is_content(head[n]) and any(map(_is_number, row))
        ]
        for number in range(len(rows)):
            names = rows[number]
            while names and not names[-1]:
                names = names[:-1]
            distinct = len(set(names) - {""})
            if distinct < 2 or 2 * distinct <= len(names) or any(map(_is_number, names)):
                continue
            matches = sum(_fits(rows[n], len(names)) for n in data if n > number)
            score = (matches * len(names), distinct, not _is_comment(head[number]))
            if matches and score > best_score:
                best, best_score = _Layout(delimiter, names, number), score
    best = best or _bare_numbers(head)
    if best is None:
        raise MwsedError(
            "found no line of column names followed by rows with as many values. Give a header "
            "and at least one row; if spaces separate the columns, quote names with spaces."
        )
    return best


def _bare_numbers(head: list[str]) -> _Layout | None:
    """A table of numbers may go without a header."""
    for delimiter in DELIMITERS:
        rows = [_cells(line, delimiter) for line in head if _is_content(line)]
        if rows and all(len(row) > 1 and all(map(_is_number, row)) for row in rows):
            return _Layout(delimiter, [""] * len(rows[0]), header_line=-1)
    return None


def _units_below_header(body: list[str], layout: _Layout) -> tuple[list[str], int]:
    """The units given under the names, if any, and the number of lines before the data."""
    units = [""] * len(layout.names)
    for number, line in enumerate(body):
        cells = _cells(line, layout.delimiter)
        if _fits(cells, len(units)) and _is_units_row(cells):
            stated = [_unbracketed(cell) if cell.strip("-=") else "" for cell in cells]
            units = [old or new for old, new in zip(units, stated, strict=False)]
        elif _is_content(line):
            return units, number
    return units, len(body)


def _decimal_mark(rows: Iterable[list[str]]) -> str:
    """The mark that most numbers use. "1,234" has no vote, as it may be 1234."""
    votes = 0
    for cell in map(str.strip, chain.from_iterable(rows)):
        if _DECIMAL_COMMA.fullmatch(cell):
            votes += not _THOUSANDS.fullmatch(cell)
        elif "." in cell and _is_number(cell):
            votes -= 1
    return "," if votes > 0 else "."


def _rows(
    lines: Iterable[str], layout: _Layout, lines_read: int, meta: dict
) -> Iterator[list[str]]:
    """The data rows, each as wide as the header."""
    width, count, comments = len(layout.names), 0, 0

    def uncommented() -> Iterator[str]:
        nonlocal lines_read, comments
        for line in lines:
            lines_read += 1
            if line.lstrip().startswith("#"):
                comments += 1
            else:
                yield line

    ended_on = lines_read
    for cells in _split(uncommented(), layout.delimiter):
        if lines_read - ended_on > 1 and any(layout.delimiter in c and "\n" in c for c in cells):
            raise MwsedError(f"a quote after line {ended_on} runs over several rows. Close it.")
        ended_on = lines_read
        if cells == layout.names or not any(cell.strip(" \t\x1a") for cell in cells):
            continue
        if not _fits(cells, width):
            fault = f"line {lines_read} has {len(cells)} values for {width} columns."
            # Between spaces, a blank cell and a name with a space can cancel out unseen.
            if layout.delimiter == " ":
                raise MwsedError(f"{fault} Write nan in blank cells and quote names with spaces.")
            meta["ragged"][count] = f"{fault} Give every column a cell, if only an empty one."
        count += 1
        yield cells if len(cells) == width else (cells + [""] * width)[:width]
    if comments:
        meta["notes"].append(f"lines behind # skipped among the rows: {comments}")


def _transpose(rows: Iterator[list[str]], width: int) -> Iterator[Array]:
    """The columns; Python strings exist for one chunk of rows at a time."""
    pieces: list[list[Array]] = [[np.array([], TEXT)] for _ in range(width)]
    count = 0
    while chunk := list(islice(rows, _CELLS_A_CHUNK // width + 1)):
        count += len(chunk)
        check_table_size(count, width)
        for column, cells in zip(pieces, zip(*chunk, strict=True), strict=True):
            column.append(np.array(cells, TEXT))
    while pieces:
        yield np.concatenate(pieces.pop(0))
