"""Find the table in a text: its separator, header, units and first row."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from statistics import median, mode

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.column import Column, column_of, decimal_mark
from stopline_host.tables.names import role_of, split_header

SAMPLE_LINES = 200
EVIDENCE_ROWS = 5000
SAMPLE_CHARACTERS = 100_000

_MONITOR_STAMP = re.compile(rf"^\[?({cells.CLOCK})(?:\]| ->| >) ", re.MULTILINE)
_PASTED_LIST = re.compile(r"[:=] *\[( *[-\d.]+,){10}")
# Spaces part columns, except in "Time (ms)" and "12 cm".
_GAP = re.compile(rf"(?<=\d) +(?![ (]|(?:{'|'.join(cells.UNITS)})\b)|(?<![\d ]) +(?![ (\[])")
_EDGES = re.compile(r"^(?:[# ]|% )+|(?<! ) +$", re.MULTILINE)
_COMMENT_WITH_NUMBER = re.compile(r"^ *+[#%](?:.*[ #%])?-?\d.*", re.MULTILINE)
_NAMING = re.compile(r"^\s*[(\[]-?\d|[^\W\d][)\]\"']?(\s*[:=]\s*|\s+)-?\d")
_FIELD = re.compile(
    rf"({cells.STAMP}|(?<![A-Za-z\d])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|-?\b(?:nan|inf|None|null)\b)"
)


@dataclass(frozen=True)
class Layout:
    text: str  # line for line the file's, with `separator` between cells
    separator: str
    first_line: int  # of data, from 0
    columns: list[Column]
    merit: tuple[bool, int]  # a role is named in the header; cells that hold a value

    def split(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])

    def line_at(self, place: int) -> int:
        return self.text.count("\n", 0, place) + 1

    def quoted(self, line: int) -> str:
        return repr(self.text.split("\n", line)[line - 1].lstrip("?")[:60])

    def blank_lines(self) -> list[int]:
        ends = [found.end() for found in re.finditer(r'\n[\t ,;|`"]*+(?![^\n])', self.text)]
        counts = (self.text.count("\n", *span) for span in pairwise([0, *ends]))
        return [*accumulate(counts, initial=1)][self.text[0] != "\n" :]

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        lines = self.text[: 20 * SAMPLE_CHARACTERS].split("\n")
        return [self.split(line) for line in lines[self.first_line :][:EVIDENCE_ROWS]]

    def numbers(self, column: Column) -> list[float]:
        """Those of a column's first rows, as evidence of what it holds."""
        written = (row[column.index] for row in self._first_rows if column.index < len(row))
        read = (cells.rough_number(cell, column.decimal_mark) for cell in written)
        return [number for number in read if abs(number) < -cells.UNREADABLE]


def find_layout(text: str) -> Layout:
    lines = text[:SAMPLE_CHARACTERS].split("\n")
    sample = "\n".join(lines[: min(SAMPLE_LINES, len(lines) - (len(text) > SAMPLE_CHARACTERS))])
    if not text or text.isspace():
        raise StoplineError("the file is empty; save or export it again")
    if _PASTED_LIST.search(sample):
        raise StoplineError(
            "this is prose with pasted lists, not a table; "
            "save one reading a line, under a header such as time_ms,distance_mm"
        )
    found = {
        mark: layout
        for mark in "\t;|, "
        if mark in sample or mark == ";"  # a lone column may have decimal commas
        if (layout := _survey(_separated(sample, mark), mark))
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
    return _one_row_a_line(replace(delimited, text=text.rstrip("\n")))


def _one_row_a_line(layout: Layout) -> Layout:
    """A remark in quotes may hold line breaks, but a stray quote would swallow whole rows."""

    def joined(cell: re.Match[str]) -> str:
        if "\n" in cell[0] and cell[0].count(layout.separator) >= len(layout.columns) - 1:
            raise StoplineError(
                f"line {layout.line_at(cell.start())} opens a quote that it does not close; "
                "mend or delete that line"
            )
        return cell[0].replace("\n", " ")

    if '"' not in layout.text:
        return layout
    *above, rows = layout.text.split("\n", layout.first_line)
    text = "".join(line.replace('"', "'") + "\n" for line in above) + rows
    quoted = rf'"(?<![^\n{layout.separator}]")(?:[^"]++|"")*+"?'
    return replace(layout, text=re.sub(quoted, joined, text))


def _separated(text: str, mark: str) -> str:
    """The text with a serial monitor's time stamps as a column, and tabs for runs of spaces."""
    text = _MONITOR_STAMP.sub(rf"\1{mark}", text)
    if mark != " ":
        return text
    # A comment may be the header, but its numbers are never readings.
    text = _COMMENT_WITH_NUMBER.sub("(comment)", text.replace("\t", " "))
    return _GAP.sub("\t", _EDGES.sub("", text))


def _survey(sample: str, parted_by: str) -> Layout | None:
    """The layout that this separator gives, if enough lines then are rows of one width."""
    separator = parted_by.replace(" ", "\t")
    split = map(Layout(sample, separator, 0, [], (False, 0)).split, sample.split("\n"))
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
    at = _header_line(rows, first, data[len(data) // 2])
    if at is not None and not (parted_by == " " and _may_be_prose(rows, at, first)):
        header = ["" if cells.is_clock(cell) else cell.strip() for cell in rows[at]]
        if _only_units(rows[following[at]]):
            at = following[at]
            units = rows[at]
        start = min(at + 1, first)
    body = [row for line, row in rows.items() if line >= start and values[line]]
    mark = decimal_mark(chain(*body))
    columns = [column_of(i, header, units, body, mark) for i in range(max(width, len(header)))]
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


def _may_be_prose(rows: dict[int, list[str]], header: int, first: int) -> bool:
    """Spaces part the words of a title or a long name too, which then stand over any column."""
    width = len(rows[first])
    roles = sum(role_of(cell) is not None for cell in rows[header][:width])
    between = (row for line, row in rows.items() if header < line < first and not _only_units(row))
    is_apart = any(re.search(r"[^\W\d_]", "".join(row)) for row in between)
    return roles < width and (len(rows[header]) != width or (is_apart and roles < 2))


def _only_units(row: list[str]) -> bool:
    units = [split_header(cell) for cell in row]
    named = any(role_of(cell) and name for cell, (name, _) in zip(row, units, strict=True))
    bare = [unit for name, unit in units if unit and not name]
    return not named and any(len(unit) < 5 for unit in bare) and not any(map(cells.is_number, row))


def _printed(sample: str, text: str) -> Layout | None:
    """Lines that name their values, such as `Distance: 23 cm` or `t=100ms dist=230mm`."""
    lines = [line for line in sample.split("\n") if line.strip()]
    forms = Counter(tuple(_named_values(line)) for line in lines if _NAMING.search(line))
    most = max(forms.values(), default=0)
    if most < 2 or 10 * most < len(lines):
        return None
    # The lines of one record come equally often.
    roles = {
        form: {role_of(name) for name, _, _ in form} - {None}
        for form, count in forms.items()
        if count == most or count == most - 1 > 2
    }
    form = max(roles, key=lambda form: len(roles[form]))
    if len(roles) > 1 and (not roles[form] or any(each - roles[form] for each in roles.values())):
        raise StoplineError(
            "one record spans several lines here; print all the values of a reading on one line"
        )

    def row(line: str) -> str:
        values = _named_values(line)
        if all(key in values for key in form):
            return "\t".join(values[key] for key in form)
        if cells.NO_ECHO.search(line):  # it may still give its time
            return "\t".join(values.get(key, "nan") for key in form)
        return f"?{' '.join(line.split())}" if line.strip() and tuple(values) not in roles else ""

    rows = [row(line) for line in text.split("\n")]
    body = [line.split("\t") for line in rows[:SAMPLE_LINES] if line[:1] not in "?"]
    names, units, _ = map(list, zip(*form, strict=True))
    columns = [column_of(i, names, units, body, ".") for i in range(len(form))]
    return Layout("\n".join(rows), "\t", 0, columns, (bool(roles[form]), len(body) * len(form)))


def _named_values(line: str) -> dict[tuple[str, str, int], str]:
    parts = _FIELD.split(line)
    return dict(zip(_keys(tuple(parts[::2])), parts[1::2], strict=True))


@lru_cache(1 << 8)
def _keys(between: tuple[str, ...]) -> list[tuple[str, str, int]]:
    """Each value's name, its unit, and how many before it have the same name."""
    # The words between two numbers are the unit of the first, then the name of the second.
    leading = [re.split(r"[^a-zμ/]|$", words.lstrip().lower())[0] for words in between[1:]]
    units = [word if word in cells.UNITS else "" for word in leading]
    phrases = (
        words.lstrip()[len(unit) :].strip(" \t,;|:=->[]{}'\"")
        for words, unit in zip(between[:-1], ["", *units], strict=False)
    )
    names = [re.split(r"[.!,;|>\]]\s", phrase)[-1].strip() for phrase in phrases]
    return [(name, units[i], names[:i].count(name)) for i, name in enumerate(names)]
