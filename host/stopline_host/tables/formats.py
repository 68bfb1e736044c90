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
from stopline_host.text import decoded

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".log", ".jsonl", ".xlsx", ".xls", ".ods")
LIMIT_MB = 250
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\0\ufeff\u200b]")


def text_of(path: Path, notes: list[str]) -> str:
    if path.stat().st_size > LIMIT_MB * 1e6:
        raise StoplineError(f"the file is over the limit of {LIMIT_MB} MB; split it into parts")
    data = path.read_bytes()
    if data.startswith(_WORKBOOK_SIGNATURES):
        rows = _longest_sheet(data, notes)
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


def _longest_sheet(data: bytes, notes: list[str]) -> list[list[Any]]:
    from python_calamine import CalamineError, load_workbook

    try:
        book = load_workbook(io.BytesIO(data))
        sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
    except CalamineError:
        raise StoplineError("this workbook cannot be opened; save the sheet as CSV") from None
    sheets = sorted((sheet for sheet in sheets if sheet.height), key=lambda sheet: -sheet.height)
    if len(sheets) > 1:
        notes.append(f"Of {len(sheets)} sheets, only the longest was read: {sheets[0].name!r}.")
    return sheets[0].to_python(skip_empty_area=False) if sheets else []


def _json_rows(value: Any, notes: list[str]) -> list[Any]:
    """From a list of records or of rows, alone or under a key, or from a list for each column."""
    if isinstance(value, dict):
        if "distance_weight" in (fields := _flat(value)):
            raise StoplineError("this is a model, not a table; give it after --model")
        lists = {name: each for name, each in fields.items() if each and isinstance(each, list)}
        name = max(lists, key=lambda name: len(lists[name]), default="")
        if not lists or not isinstance(lists[name][0], dict | list):
            return [list(lists), *zip_longest(*lists.values())]
        notes += [f"Of {len(lists)} lists, only the longest was read: {name!r}."] * (
            len(lists) > 1
        )
        value = lists[name]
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
