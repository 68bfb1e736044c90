"""A text file, a workbook or JSON, as lines of text."""

import csv
import io
import json
import re
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from stopline_host.errors import StoplineError
from stopline_host.tables.layout import SAMPLE_LINES
from stopline_host.text import decoded

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".log", ".jsonl", ".xlsx", ".xls", ".ods")
LIMIT_MB = 250
_SUMMARY_ROWS = 10  # beside a longer table, fewer rows of numbers are settings or a summary
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\0\ufeff\u200b]")


def text_of(path: Path, notes: list[str]) -> str:
    if path.stat().st_size > LIMIT_MB * 1e6:
        raise StoplineError(f"the file is over the limit of {LIMIT_MB} MB; split it into parts")
    data = path.read_bytes()
    if data.startswith(_WORKBOOK_SIGNATURES):
        rows = _only_table(_sheets(data), "sheets", notes)
        is_pasted = all(len(row) == 1 for row in rows)  # whole lines, all in the first column
        return "\n".join(str(row[0]) for row in rows) if is_pasted else _as_csv(rows)
    text = decoded(data)
    if any(code in text for code in "\x1b\0\ufeff\u200b"):
        text = _TERMINAL_CODES.sub("", text)
    if opening := re.match(r"\s*[\[{](\s*\n)?", text):
        try:
            return _as_csv(_json_rows(json.loads(text), notes))
        except (ValueError, RecursionError) as error:
            if opening[1]:  # with more on its line, a bracket may just begin a printed reading
                raise StoplineError(f"this JSON is broken: {error}") from None
    return text


def _as_csv(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _sheets(data: bytes) -> dict[str, list[Any]]:
    from python_calamine import CalamineError, load_workbook

    try:
        book = load_workbook(io.BytesIO(data))
        sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
    except CalamineError:
        raise StoplineError("this workbook cannot be opened; save the sheet as CSV") from None
    return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets if sheet.height}


def _only_table(parts: dict[str, list[Any]], kind: str, notes: list[str]) -> list[Any]:
    """The one sheet or list with rows of numbers. Which of several is meant cannot be known."""
    if len(parts) < 2:
        return next(iter(parts.values()), [])
    sizes = {
        name: sum(bool(re.search(r"\d", str(row))) for row in rows[:SAMPLE_LINES])
        for name, rows in parts.items()
    }
    tables = [name for name in parts if sizes[name] >= min(_SUMMARY_ROWS, max(sizes.values()))]
    if len(tables) > 1:
        raise StoplineError(
            f"the {kind} {' and '.join(map(repr, tables[:6]))} could each be the table; "
            "save the one that you mean as a file of its own"
        )
    notes.append(f"Of {len(parts)} {kind}, only the longest table was read: {tables[0]!r}.")
    return parts[tables[0]]


def _json_rows(value: Any, notes: list[str]) -> list[Any]:
    """From a list of records or of rows, alone or under a key, or from a list for each column."""
    if isinstance(value, dict):
        if "distance_weight" in (fields := _flat(value)):
            raise StoplineError("this is a model, not a table; give it after --model")
        lists = {name: each for name, each in fields.items() if each and isinstance(each, list)}
        if not lists or not isinstance(max(lists.values(), key=len)[0], dict | list):
            return [list(lists), *zip_longest(*lists.values())]
        value = _only_table(lists, "lists", notes)
    if not all(isinstance(row, dict) for row in value):
        return [row if isinstance(row, list) else [row] for row in value]
    records = list(map(_flat, value))
    names = list({name: None for record in records for name in record})
    return [names, *([record.get(name, "?") for name in names] for record in records)]


def _flat(record: dict[str, Any], within: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, each in record.items():
        flat |= _flat(each, f"{within}{key}.") if isinstance(each, dict) else {within + key: each}
    return flat
