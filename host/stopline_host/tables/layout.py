"""Find the table in a text: its separator, header, units and first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from statistics import median, mode

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.roles import Column, role_of, split_header

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 100_000

_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\0\ufeff\u200b]")
_MONITOR_STAMP = re.compile(rf"^\[?({cells.CLOCK})(?:\]| ->| >) ", re.MULTILINE)
_PASTED_LIST = re.compile(r"[:=] *\[( *[-\d.]+,){10}")
# Spaces part columns, except in "Time (ms)" and "12 cm".
_GAP = re.compile(rf"(?<=\d) +(?![ (]|(?:{'|'.join(cells.UNITS)})\b)|(?<![\d ]) +(?![ (\[])")
_EDGES = re.compile(r"^[# ]+|(?<! ) +$", re.MULTILINE)
_FIELD = rf"({cells.CLOCK.replace('[.,]', '[.]')}|(?<![A-Za-z\d])-?\d+(?:\.\d+)?|nan|inf|None)"


@dataclass(frozen=True)
class Layout:
    text: str  # line for line the file's, with `separator` between cells
    separator: str
    first_line: int  # of data, from 0
    columns: list[Column]
    merit: tuple[bool, int]  # a role is named in the header; cells that hold a value


def find_layout(text: str) -> Layout:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if any(code in text for code in "\x1b\0\ufeff\u200b"):
        text = _TERMINAL_CODES.sub("", text)
    lines = text[:SAMPLE_CHARACTERS].split("\n")
    sample = "\n".join(lines[: min(SAMPLE_LINES, len(lines) - (len(text) > SAMPLE_CHARACTERS))])
    if not text.strip():
        raise StoplineError("the file is empty; save or export it again")
    if '"distance_weight":' in sample:
        raise StoplineError("this is a model, not a table; give it after --model")
    if _PASTED_LIST.search(sample):
        raise StoplineError(
            "this is prose with pasted lists, not a table; "
            "save one reading a line, under a header such as time_ms,distance_mm"
        )
    found = {
        mark: layout
        for mark in "\t;|, "
        if mark in sample or mark == ";"  # a lone column may have decimal commas
        if (layout := _survey(_separated(sample, mark), mark.replace(" ", "\t")))
    }
    best = max(found, key=lambda mark: found[mark].merit, default="")
    delimited, printed = found.get(best), _printed(sample, sample)
    if printed and (not delimited or printed.merit[0] or printed.merit > delimited.merit):
        return _printed(sample, text) or printed
    if not delimited:
        raise StoplineError(
            f"no rows of readings were found in the first {SAMPLE_LINES} lines; "
            "a table has one reading a line, under a header such as time_ms,distance_mm"
        )
    if best == " " or _MONITOR_STAMP.search(sample):
        text = _separated(text, best)
    return replace(delimited, text=text)


def _separated(text: str, mark: str) -> str:
    """The text with a serial monitor's time stamps as a column, and tabs for runs of spaces."""
    text = _MONITOR_STAMP.sub(rf"\1{mark}", text)
    return _GAP.sub("\t", _EDGES.sub("", text.replace("\t", " "))) if mark == " " else text


def _survey(sample: str, separator: str) -> Layout | None:
    """The layout that this separator gives, if enough lines then are rows of one width."""
    split = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        for line in sample.split("\n")
    )
    rows = {line: row for line, row in enumerate(split) if "".join(row).strip()}
    values = {line: _count_values(row) for line, row in rows.items()}
    if not any(values.values()):
        return None
    width = mode(len(rows[line]) for line in reversed(rows) if values[line])
    data = [line for line, row in rows.items() if len(row) == width and values[line]]
    # Export details can look like data, but seldom two lines in a row that are both well filled.
    usual = median(values[line] for line in data)
    filled = {line for line in data if 2 * values[line] > usual}
    following = dict(pairwise(rows))
    first = min((line for line in filled if following.get(line) in filled), default=min(filled))
    if 3 * len(data) < sum(line >= first for line in rows):
        return None

    header: list[str] = []
    units: list[str] = []
    start = data[0]
    if (at := _header_line(rows, first, data[len(data) // 2])) is not None:
        header = ["" if cells.is_clock(cell) else cell.strip() for cell in rows[at]]
        if _only_units(rows[following[at]]):
            at = following[at]
            units = rows[at]
        start = min(at + 1, first)
    body = [row for line, row in rows.items() if line >= start and values[line]]
    mark = _decimal_mark(chain(*body))
    columns = [_column(i, header, units, body, mark) for i in range(max(width, len(header)))]
    merit = any(map(role_of, header)), sum(values[line] for line in data)
    return Layout(sample, separator, start, columns, merit)


def _count_values(row: list[str]) -> int:
    # Headers such as `n` and `stop` are also ways to write a call.
    is_header = not any(map(cells.is_number, row)) and any(
        role_of(cell) and not cells.is_value(cell) for cell in row
    )
    return 0 if is_header else sum(map(cells.is_value, row))


def _header_line(rows: dict[int, list[str]], first: int, middle: int) -> int | None:
    """The line that names most roles, or else the last line of words above the first row."""
    used = max(place for place, cell in enumerate(rows[first], 1) if cell.strip())
    stamps = int(cells.is_clock(rows[first][0]))  # a serial monitor stamps the header too
    roles = {
        line: sum(role_of(cell) is not None for cell in row)
        for line, row in rows.items()
        if line < max(first, middle)
        and len(row) >= used
        and 2 * sum(bool(cell.strip()) for cell in row) >= used
        and not any(map(cells.is_number, row[stamps:]))
        and not _only_units(row)
    }
    # A capture that began in mid-run shows its header only after the next reset.
    above = [line for line in roles if line < first] or [line for line in roles if roles[line] > 1]
    return max(above, key=lambda line: (roles[line], line), default=None)


def _only_units(row: list[str]) -> bool:
    units = [split_header(cell) for cell in row]
    named = any(role_of(cell) and name for cell, (name, _) in zip(row, units, strict=True))
    bare = [unit for name, unit in units if unit and not name]
    return not named and any(len(unit) < 5 for unit in bare) and not any(map(cells.is_number, row))


def _column(
    index: int, header: list[str], units: list[str], body: list[list[str]], files_mark: str
) -> Column:
    name, unit_cell = (row[index] if index < len(row) else "" for row in (header, units))
    samples = tuple(row[index] for row in body if index < len(row) and row[index].strip())
    in_cells = mode(map(cells.unit_of, samples)) if samples else ""
    unit = split_header(name)[1] or split_header(unit_cell)[1] or in_cells
    return Column(index, name, unit, samples, _decimal_mark(samples) or files_mark)


def _decimal_mark(samples: Iterable[str]) -> str:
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


def _printed(sample: str, text: str) -> Layout | None:
    """Lines that a program printed from one template, such as `Distance: 23 cm`."""
    lines = [line.strip() for line in sample.split("\n") if line.strip()]
    shapes = Counter(tuple(re.split(_FIELD, " ".join(line.split()))[::2]) for line in lines)
    shape = max((words for words in shapes if len(words) > 1), key=shapes.__getitem__, default=())
    labelled = any(
        words in ("(", "[") or (words.endswith((":", "=", " ")) and words.upper() != words.lower())
        for words in shape[:-1]
    )
    if not labelled or shapes[shape] < 2 or 4 * shapes[shape] < len(lines):
        return None
    template = re.compile(_FIELD.join(re.escape(words) for words in shape))

    def row(line: str) -> str:
        line = " ".join(line.split())
        if found := template.fullmatch(line):
            return "\t".join(found.groups())
        if cells.NO_ECHO.search(line):
            stamp = _MONITOR_STAMP.match(line)
            return "\t".join([stamp[1] if stamp else "nan", *["nan"] * (len(shape) - 2)])
        return line and f"?{line}"

    rows = [row(line) for line in text.split("\n")]
    body = [line.split("\t") for line in rows[:SAMPLE_LINES] if line[:1] not in "?"]
    # The words between two numbers are the unit of the first, then the name of the second.
    leading = [re.split(r"[^a-zμ/]", words.lstrip().lower())[0] for words in shape]
    units = ["", *(word if word in cells.UNITS else "" for word in leading[1:])]
    names = [
        words.lstrip()[len(unit) :].strip(" ,;|:=->[]{}'\"")
        for words, unit in zip(shape, units, strict=True)
    ]
    columns = [_column(i, names, units[1:], body, ".") for i in range(len(shape) - 1)]
    merit = any(role_of(name) for name in names[:-1]), len(body) * len(columns)
    return Layout("\n".join(rows), "\t", 0, columns, merit)
