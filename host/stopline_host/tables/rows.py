"""Turn a table's rows into numbers, in the file's own units."""

import csv
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.column import Column
from stopline_host.tables.layout import Layout
from stopline_host.tables.names import UNITS_OF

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
    import pyarrow

    chosen = {role: _doubting_points(column, layout) for role, column in chosen.items()}
    runs: dict[str, int] = {}
    parsers = {role: lru_cache(1 << 14)(_parser(role, c, runs)) for role, c in chosen.items()}
    by_cell = {column.index for role, column in chosen.items() if not _is_numeric(role, column)}
    try:
        try:
            line, values = _parse(layout, chosen, parsers, by_cell)
        except pyarrow.ArrowInvalid:  # some cell is not a plain number after all
            line, values = _parse(layout, chosen, parsers, {c.index for c in chosen.values()})
    except (pyarrow.ArrowInvalid, csv.Error):
        raise StoplineError("a line is far too long for a row; mend or delete it") from None
    except cells.AmbiguousNumberError as number:
        found = re.search(rf"(?<![\d.]){re.escape(str(number))}(?!\d)", layout.text)
        raise StoplineError(
            f"line {layout.line_at(found.start() if found else 0)}: {number} could have decimals "
            "or thousands; save the numbers with a decimal point and no thousands separator"
        ) from None
    return Rows(line, values, list(runs))


def _parse(
    layout: Layout, chosen: dict[str, Column], parsers: dict[str, Any], by_cell: set[int]
) -> tuple[NDArray[np.int32], dict[str, Floats]]:
    """Arrow splits the rows, and converts all columns but those `by_cell`."""
    import pyarrow
    import pyarrow.csv

    words = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())  # each is parsed only once
    kinds = {
        str(c.index): words if c.index in by_cell else pyarrow.float64() for c in chosen.values()
    }
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1 - layout.first_line] = layout.split(row.text)
        return "skip"

    data = layout.text.encode(errors="replace")
    batches = pyarrow.csv.open_csv(
        pyarrow.py_buffer(data),
        pyarrow.csv.ReadOptions(
            use_threads=False,  # or the rows that are set aside have no numbers
            skip_rows=layout.first_line,
            column_names=[str(column.index) for column in layout.columns],
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=kinds, null_values=[]),
    )
    size = data.count(b"\n") + 1
    values = {role: np.empty(size) for role in chosen}
    filled = 0
    for batch in batches:
        span = slice(filled, filled := filled + len(batch))
        for role, column in chosen.items():
            cell = batch[str(column.index)]
            if column.index in by_cell:
                meanings = np.array([*map(parsers[role], cell.dictionary.to_pylist())], float)
                values[role][span] = meanings[np.from_dlpack(cell.indices).astype(int)]
            else:
                values[role][span] = np.from_dlpack(cell)
    del data, batches
    pyarrow.default_memory_pool().release_unused()

    width, needed = len(layout.columns), max(column.index for column in chosen.values()) + 1
    places = np.array([*ragged], int) - np.arange(len(ragged))
    for role, column in chosen.items():
        odd = [
            parsers[role](row[column.index])
            if len(row) >= needed and not "".join(row[width:]).strip()
            else cells.UNREADABLE
            for row in ragged.values()
        ]
        values[role] = (
            np.insert(values[role][:filled], places, odd) if odd else values[role][:filled]
        )
    line = np.arange(filled + len(ragged), dtype=np.int32) + layout.first_line + 1
    if by_cell or ragged:  # a blank row converts to no number
        kept = ~np.isin(line, layout.blank_lines())
        return line[kept], {role: column[kept] for role, column in values.items()}
    return line, values


def _doubting_points(column: Column, layout: Layout) -> Column:
    """A European spreadsheet, which does not part cells by commas, writes 2498 mm as 2.498."""
    is_fine = cells.UNITS.get(column.unit, 1) <= 1e-3
    if column.decimal_mark or not is_fine or layout.separator == "," or "." not in layout.text:
        return column
    too_far = any(number % 1 and number > _FARTHEST_M for number in layout.numbers(column))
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
        step_s = cells.SECONDS[column.unit] if column.holds_short_clock else 1
        return lambda cell: max(cells.UNREADABLE, step_s * cells.clock_s(cell))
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
    """Whether Arrow's own conversion gives what this column's parser would."""
    by_name = role in ("run", "split", "status", "events")
    by_name |= role not in UNITS_OF and bool(column.unit)
    digits = all(re.fullmatch(r"[-+\d.eE ]+", cell) for cell in column.samples)
    return digits and not by_name and column.decimal_mark in ("", ".")
