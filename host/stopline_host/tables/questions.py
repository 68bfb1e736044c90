"""What only the user can say about a table, worded so that no wrong answer can be pasted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.column import Column
from stopline_host.tables.evidence import believable_units
from stopline_host.tables.layout import Layout
from stopline_host.tables.names import UNITS_OF, split_header


@dataclass(frozen=True)
class Question:
    cause: str
    role: str  # or "rate"
    column: Column | None = None  # offered only on evidence
    name: str = "NUMBER"  # for that column, safe to paste into any shell
    units: Sequence[str] = ()  # those that are believable, if it states none

    @property
    def option(self) -> str:
        if self.role == "rate":
            return "--rate HZ"
        is_open = len(self.units) > 1 or (not self.column and self.role in UNITS_OF)
        unit = ":UNIT" if is_open else "".join(f":{unit}" for unit in self.units)
        return f"--column {self.role}={self.name}{unit}"

    @property
    def supposing(self) -> str:
        if not self.column:
            return ""
        unit = f" in {self.units[0]}" if len(self.units) == 1 else ""
        return f"{self.column.title} is the {self.role.replace('_', ' ')}{unit}"


class UnclearTableError(StoplineError):
    """A terminal can put these questions, and read the table again with the answers."""

    def __init__(self, questions: Sequence[Question], layout: Layout, verb: str = "add") -> None:
        self.questions, self.layout = questions, layout
        self.listing = "\n".join(_described(column, layout) for column in layout.columns)
        must_choose = any(not each.column and each.role != "rate" for each in questions)
        super().__init__(
            worded(*questions, verb=verb)
            + f"\nNUMBER is one of these columns:\n{self.listing}" * must_choose
        )


def offer(cause: str, role: str, column: Column, layout: Layout) -> Question:
    units = [] if column.fits(role) else believable_units(role, layout.numbers(column))
    units = ["s", "min"] if units and column.holds_short_clock else units
    return Question(cause, role, column, name_for(column, layout), units)


def name_for(column: Column, layout: Layout) -> str:
    is_plain = re.fullmatch(r"[A-Za-z]\w*", column.header)
    is_unique = is_plain and len(matching(column.header, layout.columns)) == 1
    return column.header if is_unique else str(column.index + 1)


def matching(name: str, columns: list[Column]) -> list[Column]:
    wanted, stem = cells.plain(name), split_header(name)
    if wanted.isdecimal():
        return [column for column in columns if column.index + 1 == int(wanted)]
    return [column for column in columns if cells.plain(column.header) == wanted] or [
        column
        for column in columns
        if stem[0] and stem in (split_header(column.header), (split_header(column.header)[0], ""))
    ]


def worded(*questions: Question, verb: str = "add") -> str:
    supposed = " and ".join(each.supposing for each in questions if each.column)
    blanks = [f"UNIT may be {' or '.join(q.units)}" for q in questions if len(q.units) > 1]
    blanks += ["HZ is the readings a second" for each in questions if each.role == "rate"]
    return (
        ", and ".join(each.cause for each in questions)
        + (f"; if {supposed}, {verb} " if supposed else f"; {verb} ")
        + " ".join(each.option for each in questions)
        + (f" ({'; '.join(blanks)})" if blanks else "")
    )


def _described(column: Column, layout: Layout) -> str:
    numbers = layout.numbers(column)
    span = f"{min(numbers):.10g} to {max(numbers):.10g}, " if numbers else ""
    first = repr(", ".join(cell.strip()[:24] for cell in column.samples[:4]))[1:-1]
    values = re.sub(r"(\.\d{3})\d+", r"\1", f"{span}begins {first}" if first else "empty")
    return f"  {column.index + 1}{f' {column.title}' * bool(column.header)}: {values}"
