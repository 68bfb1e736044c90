"""The user's own labels: a plain file beside a run, and marks made while driving."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from stopline import codes
from stopline_host.errors import StoplineError
from stopline_host.evaluation.trace import Trace, is_for_obstacle
from stopline_host.text import read_text

Word = Literal["needed", "miss", "false alarm", "ignore"]
SUFFIXES = (".labels", ".labels.txt")  # Notepad adds the second ending unasked
SLOP_S = 1.0  # how far a typed time may be from what it means

_WORDS: dict[str, Word] = {
    "needed": "needed",
    "miss": "miss",
    "missed": "miss",
    "falsealarm": "false alarm",
    "notneeded": "false alarm",
    "clear": "false alarm",
    "ignore": "ignore",
}
_LIKE_LABELS = re.compile(r"(^|[._ -])labels?(\.txt)?$", re.IGNORECASE)
_TIME = r"(\d+(?:[.,]\d+)?) ?s?"
_LINE = re.compile(rf"{_TIME}(?: ?(?:-|\N{{EN DASH}}|to) ?{_TIME})?[ ,;:]+([a-z _-]+)[,;]*")


class Correction(NamedTuple):
    start_s: float
    end_s: float  # the same, for a moment
    word: Word


def corrections(copies: Sequence[Path], trace: Trace) -> list[Correction]:
    """From beside every copy of the data. Later ones win, so a file overrules the marks."""
    files = [file for path in copies for file in beside(path)]
    return _marks(trace) + [each for file in files for each in _read(file, trace)]


def beside(path: Path) -> list[Path]:
    named = [path.with_name(stem + end) for stem in (path.stem, path.name) for end in SUFFIXES]
    return [file for file in dict.fromkeys(named) if file.is_file()]


def unread(inputs: list[Path], timed: list[Path]) -> list[str]:
    """A note for each file that looks like labels, but which no run or timed table would read."""
    given = set(inputs)
    nearby = {file for folder in {path.parent for path in inputs} for file in folder.iterdir()}
    alike = {file for file in nearby - given if _LIKE_LABELS.search(file.name)}
    # Those of a neighbour that was not asked for are in order.
    for path in [*timed, *(nearby - alike - given)] if alike else []:
        alike -= {*beside(path)}
    return [
        f"{file} was not read: labels go in NAME.labels, beside a run or timed table NAME."
        for file in sorted(alike)[:5]
    ]


def _read(path: Path, trace: Trace) -> list[Correction]:
    found = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (line := " ".join(line.partition("#")[0].lower().split())):
            continue
        match = _LINE.fullmatch(line)
        if not (word := match and _WORDS.get(re.sub("[ _-]", "", match[3]))) or not match:
            raise StoplineError(
                f"{path}, line {number}: cannot read {line[:40]!r}; write seconds, as 12.5 or "
                "12-14, then needed, miss, false alarm, clear or ignore"
            )
        start_s, end_s = (float(t.replace(",", ".")) for t in (match[1], match[2] or match[1]))
        if not start_s <= min(end_s, trace.time_s[-1] + SLOP_S):
            raise StoplineError(
                f"{path}, line {number}: {line!r} is not within the run's "
                f"{trace.time_s[-1]:.1f} s; give seconds from its start, the earlier time first"
            )
        found.append(Correction(start_s, end_s, word))
    return found


def _marks(trace: Trace) -> list[Correction]:
    """A mark is made afterwards, so it is moved back to the last motion or the last alarm."""
    alarm = is_for_obstacle(trace.reason) | trace.says_stop
    moving = trace.driven | trace.rolling
    kinds: list[tuple[int, Word]] = [
        (codes.MARK_MISS, "miss"),
        (codes.MARK_FALSE_ALARM, "false alarm"),
    ]
    found = []
    for bit, word in kinds:
        meant = np.flatnonzero(moving if word == "miss" else alarm & moving)
        for step in np.flatnonzero(trace.events & bit):
            earlier = meant[: np.searchsorted(meant, step, side="right")]
            time_s = float(trace.time_s[earlier[-1] if earlier.size else step])
            found.append((step, Correction(time_s, time_s, word)))
    return [correction for _, correction in sorted(found)]
