"""Turn a table's rows into numbers, in the file's own units."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.layout import Layout
from stopline_host.tables.roles import UNITS_OF, Column

BLOCK_CHARACTERS = 1 << 16
_FARTHEST_M = 65.535  # a sensor's millimetres fit 16 bits

Floats = NDArray[np.float64]
Parser = Callable[[str], float]


@dataclass
class Rows:
    """One entry for each row that is not blank. A bad cell holds `cells.UNREADABLE`."""

    line: NDArray[np.int32]
    values: dict[str, Floats]
    run_names: list[str]

    def keep(self, which: NDArray[Any]) -> None:
        self.line = self.line[which]
        self.values = {role: column[which] for role, column in self.values.items()}


def parse_rows(layout: Layout, chosen: dict[str, Column]) -> Rows:
    chosen = {role: _doubting_points(column, layout) for role, column in chosen.items()}
    runs: dict[str, int] = {}
    parsers = {
        role: lru_cache(1 << 14)(_parser(role, column, runs)) for role, column in chosen.items()
    }
    size = layout.text.count("\n") + 1
    rows = Rows(np.empty(size, np.int32), {role: np.empty(size) for role in chosen}, [])
    filled = 0
    numeric = {role for role, column in chosen.items() if _is_numeric(role, column)}
    for first, lines in _blocks(layout):
        try:
            numbers, block = _regular_block(lines, layout, chosen, parsers, numeric)
        except (ValueError, cells.AmbiguousNumberError):
            numbers, block = _irregular_block(lines, first, layout, chosen, parsers)
        span = slice(filled, filled := filled + len(numbers))
        rows.line[span] = first + numbers
        for role, column in block.items():
            rows.values[role][span] = column
    values = {role: column[:filled] for role, column in rows.values.items()}
    return Rows(rows.line[:filled], values, list(runs))


def _doubting_points(column: Column, layout: Layout) -> Column:
    """A European spreadsheet, which does not part cells by commas, writes 2498 mm as 2.498."""
    is_fine = cells.UNITS.get(column.unit, 1) <= 1e-3
    if column.decimal_mark or not is_fine or layout.separator == "," or "." not in layout.text:
        return column
    too_far = any(number % 1 and number > _FARTHEST_M for number in column.numbers)
    if too_far and column.unit not in cells.SECONDS:
        return column
    return replace(column, decimal_mark=cells.EITHER)


def _parser(role: str, column: Column, runs: dict[str, int]) -> Parser:
    if role == "run":
        return lambda cell: runs.setdefault(cell.strip(), len(runs)) if cell.strip() else math.nan
    if role == "status":
        return lambda cell: cells.STATUSES.get(cells.word(cell), cells.UNREADABLE)
    if role == "events":
        return lambda cell: sum({cells.EVENTS.get(cells.word(w), 0) for w in cell.split("&")})
    if role == "time" and column.holds_clock:
        return cells.clock_s
    number = partial(
        cells.quantity,
        decimal_mark=column.decimal_mark,
        units=UNITS_OF.get(role, {}),
        unit=column.unit,
    )
    if role in UNITS_OF:
        return number
    if column.unit:
        return lambda cell: cells.plain(cell) == column.unit
    if role == "split":
        return lambda cell: cells.SPLITS.get(cells.word(cell), cells.UNREADABLE)
    return lambda cell: cells.CALLS.get(cells.word(cell), number(cell))


def _is_numeric(role: str, column: Column) -> bool:
    """Whether NumPy's own conversion gives what this column's parser would."""
    by_name = role in ("run", "split", "status", "events")
    by_name |= role not in UNITS_OF and bool(column.unit)
    digits = all(re.fullmatch(r"[-+\d.eE ]+", cell) for cell in column.samples)
    return digits and not by_name and column.decimal_mark in ("", ".")


def _blocks(layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """(number of the first line, lines) in pieces, so that one odd row slows only its piece."""
    text, start, number = layout.text, 0, layout.first_line + 1
    for _ in range(layout.first_line):
        start = text.find("\n", start) + 1
    last, quoted = len(text) - text.endswith("\n"), '"' in text
    while start < last:
        end = text.find("\n", start + BLOCK_CHARACTERS, last)
        if quoted and end >= 0 and text.count('"', start, end) % 2:  # a line break in a cell
            end = text.find("\n", max(end, text.find('"', end, end + BLOCK_CHARACTERS)), last)
        end = last if end < 0 else end
        lines = text[start:end].split("\n")
        yield number, lines
        start, number = end + 1, number + len(lines)


def _regular_block(
    lines: list[str],
    layout: Layout,
    chosen: dict[str, Column],
    parsers: dict[str, Any],
    numeric: set[str],
) -> tuple[NDArray[Any], dict[str, Floats]]:
    """Every line is one full row: NumPy reads these ten times as fast. ValueError if not."""
    role_at = {column.index: role for role, column in chosen.items()}
    if len(role_at) < len(chosen) or not lines[0]:
        raise ValueError
    kinds = [(str(c.index), "f8" if c.index in role_at else "U1") for c in layout.columns]
    block = np.loadtxt(
        lines,
        dtype=kinds,
        delimiter=layout.separator,
        quotechar='"',
        comments=None,
        converters={i: parsers[role] for i, role in role_at.items() if role not in numeric},
        ndmin=1,
    )
    values = {role: block[str(index)] for index, role in role_at.items()}
    bare = layout.separator * (len(kinds) - 1)  # a blank row, which no number converts from
    if len(block) < len(lines) or (not numeric and bare in lines):
        raise ValueError
    return np.arange(len(lines)), values


def _irregular_block(
    lines: list[str],
    first: int,
    layout: Layout,
    chosen: dict[str, Column],
    parsers: dict[str, Any],
) -> tuple[NDArray[Any], dict[str, Floats]]:
    width, needed = len(layout.columns), max(column.index for column in chosen.values()) + 1
    readers = [(parsers[role], column.index) for role, column in chosen.items()]
    unreadable = [cells.UNREADABLE] * len(readers)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    numbers, values = [], []
    begins = 0
    try:
        for row in reader:
            # A stray quote swallows the rows after it; a line break in a remark does not.
            spans = reader.line_num - begins
            swallowed = spans > 1 and any(c.count(layout.separator) >= width - 1 for c in row)
            if swallowed:
                raise csv.Error
            if "".join(row).strip(" `"):
                whole = len(row) >= needed and not "".join(row[width:]).strip()
                numbers.append(begins)
                values.append([read(row[at]) for read, at in readers] if whole else unreadable)
            begins = reader.line_num
    except csv.Error:
        raise StoplineError(
            f"line {first + begins} opens a quote that it does not close, or is far too long; "
            "mend or delete that line"
        ) from None
    except cells.AmbiguousNumberError as number:
        raise StoplineError(
            f"line {first + begins}: {number} could have decimals or thousands; "
            "save the numbers with a decimal point and no thousands separator"
        ) from None
    columns = np.array(values, dtype=np.float64).reshape(-1, len(readers)).T
    return np.array(numbers, dtype=np.int32), dict(zip(chosen, columns, strict=True))
