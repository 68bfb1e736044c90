"""Read a run log, keeping all that is sound in it."""

import dataclasses
import json
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stopline import codes
from stopline.core import state
from stopline.log import recorder
from stopline_host import slots
from stopline_host.errors import StoplineError
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.runs import format_1
from stopline_host.runs.blocks import Position, chunks, decode_block
from stopline_host.runs.model import Cause, Gap, Ints, Run, Segment, take_decisions

MAX_BYTES = 100 * 2**20  # a day of driving, and seven times the largest board's flash

_CAUSES: dict[bytes, Cause] = {recorder.FLASH_FULL: "flash full", recorder.NOT_SENT: "link"}
_NOTHING_IF_ABSENT = "close_up_mm", "fed_gap_mm"  # any other field that a log lacks is 0
_Settings = TypeVar("_Settings", Rule, Neuron)


class Log(NamedTuple):
    """The sound parts of one file. A cause is that of a gap just before, if the file tells."""

    name: str
    format: int
    header: bytes
    blocks: list[tuple[bytes, Cause | None]]
    end: tuple[bytes, Cause | None] | None
    damaged_bytes: int


def read_run(path: Path | str) -> Run:
    return join_logs([read_log(path)])


def parse_run(data: bytes, name: str) -> Run:
    return join_logs([_parse_log(data, name)])


def read_log(path: Path | str) -> Log:
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise StoplineError(
            f"{path} is over the {MAX_BYTES >> 20} MiB limit for a run; record shorter runs."
        )
    return _parse_log(data, str(path))


def join_logs(copies: Sequence[Log]) -> Run:
    """One run with every step that any copy holds: a live one and a pulled one each lack some."""
    with _in_format(copies[0].name):
        return _assemble(copies)


@contextmanager
def _in_format(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, struct.error) as error:
        # The checksums are right, so some other program wrote this.
        raise StoplineError(
            f"{name} does not follow the log format ({error!r}); use the board's own file."
        ) from error


def _parse_log(data: bytes, name: str) -> Log:
    sound = list(chunks(data))
    if any(chunk.format > recorder.FORMAT for chunk in sound):
        raise StoplineError(f"{name} was written by a newer Stopline; upgrade to read it.")
    header = next((chunk for chunk in sound if chunk.kind == recorder.HEADER), None)
    if header is None:
        fault = "has lost its header" if recorder.SYNC in data else "is not a Stopline run log"
        raise StoplineError(
            f"{name} {fault if data else 'is empty'}; fetch the run again with stopline pull, "
            "and copy it only as a binary file."
        )
    blocks, end, read_to = [], None, 0
    cause: Cause | None = None
    for chunk in sound:
        if chunk.start > read_to:
            cause = "damage"
        read_to = chunk.stop
        if chunk.kind == recorder.HEADER and chunk.payload != header.payload:
            raise StoplineError(f"{name} holds more than one run; keep each in its own file.")
        if chunk.kind == recorder.BLOCK:
            blocks.append((chunk.payload, cause))
            cause = None
        elif chunk.kind == recorder.GAP:
            with _in_format(name):
                cause = cause or _CAUSES[chunk.payload]
        elif chunk.kind == recorder.END:
            end = chunk.payload, cause
    damaged_bytes = len(data) - sum(chunk.stop - chunk.start for chunk in sound)
    return Log(name, header.format, header.payload, blocks, end, damaged_bytes)


class _Timeline:
    """Joins blocks end to end, and accounts for the steps that are missing between them."""

    def __init__(self, start_ms: int, fields: Sequence[str]) -> None:
        self._fields = {name: place for place, name in enumerate(fields)}
        self._rows = [np.zeros((0, len(fields)), np.int32)]
        self.steps = [np.zeros(0, np.int32)]
        self.elapsed_ms = [np.zeros(0, np.int64)]
        self.segments: list[Segment] = []
        self.gaps: list[Gap] = []
        self.cause: Cause | None = None  # of the next gap, if the file tells
        self._at = Position(0, start_ms, 0, 0)
        self._elapsed_ms = 0
        self._count = 0

    def skip_to(self, there: Position) -> None:
        here, start_ms = self._at, self._elapsed_ms
        if there.step > here.step:
            self._elapsed_ms += (there.now_ms - here.now_ms) & recorder.MASK
            cause = self.cause or "RAM full"
            if here.spell == there.spell and here.spell % 2 and cause != "damage":
                cause = "parked"
            span_s = start_ms / 1000, self._elapsed_ms / 1000
            lost = there.step - here.step, there.stops - here.stops
            self.gaps.append(Gap(self._count, *span_s, *lost, cause))
            self._at = there
        self.cause = None

    def add(self, payload: bytes) -> None:
        first = Position.of(payload)
        snapshot, rows = decode_block(payload, len(self._fields))
        if first.step < self._at.step or not len(rows):
            return
        start, stop = self._count, self._count + len(rows)
        if self.segments and first.step == self._at.step:
            self.segments[-1] = dataclasses.replace(self.segments[-1], stop=stop)
        else:
            self.segments.append(Segment(start, stop, snapshot))
        self.skip_to(first)
        since_ms = (rows[:, self._fields["dt_ms"]] & recorder.MASK).cumsum(dtype=np.int64)
        self._rows.append(rows)
        self.steps.append(np.arange(first.step, first.step + len(rows), dtype=np.int32))
        self.elapsed_ms.append(self._elapsed_ms + since_ms)
        self._count = stop
        self._elapsed_ms += int(since_ms[-1])
        self._at = Position(
            first.step + len(rows),
            first.now_ms + int(since_ms[-1]),
            int(rows[-1, self._fields["stops"]]),
            int(rows[-1, self._fields["spell"]]),
        )

    def columns(self) -> dict[str, Ints]:
        return {
            name: np.concatenate([rows[:, place] for rows in self._rows])
            for name, place in self._fields.items()
            if name not in ("dt_ms", "stops", "spell")
        }


def _assemble(copies: Sequence[Log]) -> Run:
    header = json.loads(copies[0].header)
    settings, is_format_1 = header["settings"], copies[0].format == 1
    fields = format_1.FIELDS if is_format_1 else settings["fields"]
    timeline = _Timeline(header["start_ms"], fields)
    # A live copy's block may be cut short. A save that Ctrl-C cut short can write one again.
    blocks = [block for copy in copies for block in copy.blocks]
    blocks.sort(key=lambda block: (-len(block[0]), block[1] == "link"))
    best: dict[int, tuple[bytes, Cause | None]] = {}
    for block in blocks:
        best.setdefault(Position.of(block[0]).step, block)
    for _, (payload, cause) in sorted(best.items()):
        timeline.cause = cause or timeline.cause
        timeline.add(payload)
    # Only the board's own end has a position. A live copy's says that the recording ended well.
    end = next((copy.end for copy in copies if copy.end and copy.end[0]), None)
    if end:
        timeline.cause = end[1] or timeline.cause
        timeline.skip_to(Position.of(end[0]))

    columns = timeline.columns()
    if is_format_1:
        format_1.split_outcome(columns)
    elapsed_ms = np.concatenate(timeline.elapsed_ms)
    columns["now_ms"] = ((elapsed_ms + header["start_ms"]) & recorder.MASK).astype(np.int32)
    run = Run(
        name=copies[0].name,
        format=copies[0].format,
        id=header["run"],
        board=header["board"],
        settings=settings,
        profile=Profile.from_stored(settings["profile"]),
        rule=_known(Rule, settings["rule"]),
        neuron=_known(Neuron, settings["neuron"]),
        time_s=elapsed_ms / 1000,
        step=np.concatenate(timeline.steps),
        **_run_columns(columns),
        segments=timeline.segments,
        gaps=timeline.gaps,
        damaged_bytes=min(copy.damaged_bytes for copy in copies),
        end_lost=not end and not all(copy.end for copy in copies),
    )
    return format_1.tracked_afresh(run) if is_format_1 else run


def _run_columns(columns: dict[str, Ints]) -> dict[str, Any]:
    """A run's columns, from the fields as they are stored."""
    columns["range_mm"] = columns.pop("last_range_mm") * (columns["status"] == codes.VALID)
    for side in "left", "right":
        columns[f"{side}_duty"] = columns[f"want_{side}"] + columns.pop(f"{side}_trim")
    named = {field.name for field in dataclasses.fields(Run)}.intersection(slots.INPUTS)
    for name in named.union(slots.OUTPUTS).difference(columns):
        absent = state.NOTHING if name in _NOTHING_IF_ABSENT else 0
        columns[name] = np.full_like(columns["status"], absent)
    inputs = {name: columns.pop(name) for name in named}
    return inputs | take_decisions(columns) | {"other_fields": columns}


def _known(kind: type[_Settings], stored: dict[str, Any]) -> _Settings:
    """Another release may have had other fields: missing ones take their defaults."""
    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: stored[name] for name in names.intersection(stored)})
