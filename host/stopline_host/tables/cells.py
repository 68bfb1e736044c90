"""What one cell says: a quantity, a clock time, a yes or a no."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from stopline import codes

# NaN stands for a cell that says "nothing here", so one that cannot be read needs another mark.
UNREADABLE = -1e308


def _spellings(factors: dict[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split()}


SECONDS = _spellings({
    "s sec secs seconds": 1, "ms msec millis milliseconds": 1e-3,
    "us μs micros microseconds": 1e-6, "ns nanoseconds": 1e-9, "min minutes": 60,
})  # fmt: skip
METRES = _spellings({
    "m metres meters": 1, "cm centimetres centimeters": 0.01, "mm millimetres millimeters": 1e-3,
    "in inch inches": 0.0254, "ft feet": 0.3048,
})  # fmt: skip
METRES_PER_SECOND = _spellings({
    "m/s mps": 1, "cm/s cmps": 0.01, "mm/s mmps": 1e-3, "km/h kmh kph": 1 / 3.6,
    "in/s": 0.0254, "ft/s": 0.3048, "mph": 0.44704,
})  # fmt: skip
UNITS = SECONDS | METRES | METRES_PER_SECOND

CALLS = _spellings({"yes y true t stop brake": 1, "no n false f go clear": 0})
SPLITS = _spellings({"test testing": 1, "train training": 0}) | {"": math.nan}

# As `stopline export` writes them. A blank marks a step at which no reading arrived.
STATUSES = {
    "valid": codes.VALID, "clear": codes.CLEAR, "too close": codes.NEAR, "fault": codes.FAULT,
    "": codes.NO_READING,
}  # fmt: skip
EVENTS = {
    "bumper": codes.BUMPER, "stop": codes.STOP, "resume": codes.RESUME, "paused": codes.PAUSED,
    "late": codes.LATE, "link lost": codes.LINK_LOST, "was reset": codes.WAS_RESET,
    "crashed": codes.CRASHED, "miss": codes.MARK_MISS, "false alarm": codes.MARK_FALSE_ALARM,
    "bumper behind": codes.BUMPER_BEHIND, "blocked ahead": codes.BLOCKED_AHEAD,
    "blocked behind": codes.BLOCKED_BEHIND,
}  # fmt: skip

NO_ECHO = re.compile(r"out of range|no echo|no reading|time ?out", re.IGNORECASE)
NOTHING = {"", "-", "--", "nan", "na", "n/a", "none", "null"}
CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?"
STAMP = r"(?:\d{4}-\d\d-\d\d[ T])?\d{1,2}:\d\d(?::\d\d)?(?:\.\d+)?"  # inside a line of words
_CLOCK = re.compile(rf"(?:[\d/.-]{{6,10}},?[ t/_])?({CLOCK}) ?([ap]m)?")
_QUANTITY = re.compile(r"([-+]?(?:[\d.,]*\d\.?(?:e[-+]?\d+)?|inf(?:inity)?)) ?([a-zμ/]*)")
_LEDGER_MINUS = re.compile(r"^(?:\((.+)\)|(.+)-)$")  # spreadsheets' (0.5) and 0.5-
_GROUPING_SPACE = re.compile(r"(?<=\d)[\xa0\u202f'](?=\d{3})")
GROUPED = {  # by the decimal mark
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a thousand, or three decimals
EITHER = "?"  # as a decimal mark: even a point may stand for thousands


class AmbiguousNumberError(Exception):
    pass


@lru_cache(1 << 12)
def plain(cell: str) -> str:
    cell = _GROUPING_SPACE.sub("", cell).replace("\N{MINUS SIGN}", "-")
    return unicodedata.normalize("NFKC", cell).strip().strip('"').lower()


def word(cell: str) -> str:
    return plain(cell).rstrip(".")


def unit_of(cell: str) -> str:
    found = _QUANTITY.fullmatch(plain(cell))
    return found[2] if found and found[2] in UNITS else ""


def is_clock(cell: str) -> bool:
    return clock_s(cell) != UNREADABLE


@lru_cache(1 << 12)
def is_number(cell: str) -> bool:
    found = _QUANTITY.fullmatch(plain(cell))
    return bool(found and (not found[2] or found[2] in UNITS)) or is_clock(cell)


def is_value(cell: str) -> bool:
    """Whether a cell could be data, as opposed to a name or a remark."""
    text = plain(cell)
    is_word = text in CALLS or text in ("nan", "none") or bool(NO_ECHO.fullmatch(text))
    return is_word or is_number(text)


def quantity(cell: str, decimal_mark: str, units: dict[str, float], unit: str) -> float:
    """The cell's number in `unit`. `decimal_mark` is empty if the file shows none, or EITHER."""
    if decimal_mark in ("", "."):
        try:
            return float(cell)
        except ValueError:
            pass
    text = plain(cell)
    found = _QUANTITY.fullmatch(text) or _QUANTITY.fullmatch(_LEDGER_MINUS.sub(r"-\1\2", text))
    if not found or (found[2] and found[2] not in units):
        return math.nan if text in NOTHING or NO_ECHO.search(text) else UNREADABLE
    digits = found[1]
    doubtful_marks = {"": ",", ",": ".", EITHER: ",."}.get(decimal_mark, "")
    if TWO_READINGS.fullmatch(digits) and digits[-4] in doubtful_marks:
        raise AmbiguousNumberError(cell.strip())
    if GROUPED["," if decimal_mark == "," else "."].fullmatch(digits):
        digits = digits.replace("." if decimal_mark == "," else ",", "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        return UNREADABLE
    return number * (units[found[2]] / units[unit]) if found[2] else number


def rough_number(cell: str, decimal_mark: str) -> float:
    """A cell's number or call, whatever its unit: good enough to see how a column behaves."""
    text = plain(cell).removesuffix(unit_of(cell))
    if decimal_mark == ",":
        text = text.replace(".", "").replace(",", ".")
    return CALLS.get(text, quantity(text, ".", {}, ""))


def clock_s(cell: str) -> float:
    """Seconds of an ISO date and time, or else of the time of day (or minutes:seconds)."""
    text = plain(cell)
    if ":" in text and text[4:5] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    found = _CLOCK.fullmatch(text)
    if not found:
        return UNREADABLE
    parts = [float(part) for part in found[1].replace(",", ".").split(":")]
    if found[2]:
        parts[0] = parts[0] % 12 + (12 if found[2] == "pm" else 0)
    return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))
