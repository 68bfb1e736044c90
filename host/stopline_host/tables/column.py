"""One column, as its header and first rows show it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mode

from stopline_host.tables import cells
from stopline_host.tables.names import UNITS_OF, split_header


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    unit: str  # for a label or a prediction: the value that means stop, if the user named one
    samples: tuple[str, ...]
    decimal_mark: str  # empty if no cell shows it

    @property
    def title(self) -> str:
        return repr(self.header) if self.header else f"column {self.index + 1}"

    @property
    def holds_clock(self) -> bool:
        return 2 * sum(map(cells.is_clock, self.samples)) > len(self.samples)

    @property
    def holds_short_clock(self) -> bool:
        """08:15 may be minutes and seconds, or hours and minutes."""
        is_long = any(re.search(r":\d\d[:.,]", cell) for cell in self.samples)
        return self.holds_clock and not is_long

    def fits(self, role: str) -> bool:
        """Whether the column states a unit that this role can have, if it needs one."""
        if role == "time" and self.holds_clock:
            return not self.holds_short_clock or self.unit in ("s", "min")
        if role == "status":  # a sensor's own status codes mean something else
            return bool(self.samples) and {*map(cells.word, self.samples)} <= cells.STATUSES.keys()
        return role not in UNITS_OF or self.unit in UNITS_OF[role]


def column_of(
    index: int, header: list[str], units: list[str], body: list[list[str]], files_mark: str
) -> Column:
    name, unit_cell = (row[index] if index < len(row) else "" for row in (header, units))
    samples = tuple(row[index] for row in body if index < len(row) and row[index].strip())
    in_cells = mode(map(cells.unit_of, samples)) if samples else ""
    unit = split_header(name)[1] or split_header(unit_cell)[1] or in_cells
    return Column(index, name, unit, samples, decimal_mark(samples) or files_mark)


def decimal_mark(samples: Iterable[str]) -> str:
    marks = Counter(filter(None, map(_mark_shown, samples)))
    return max(marks, key=marks.__getitem__, default="")


def _mark_shown(cell: str) -> str:
    found = re.fullmatch(r"(-?[\d.,]*([.,])\d+)(?:e[-+]?\d+)?\D*", cells.plain(cell))
    if not found or cells.TWO_READINGS.fullmatch(found[1]):
        return ""
    if found[1].count(found[2]) == 1:
        return found[2]
    # A mark that recurs parts thousands, or a date.
    return next((mark for mark, form in cells.GROUPED.items() if form.fullmatch(found[1])), "")
