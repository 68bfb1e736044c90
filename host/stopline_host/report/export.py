"""Runs as CSV, with the truth that `evaluate` finds for them."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import Flags, Indices, sigmoid
from stopline_host.evaluation.from_run import from_run
from stopline_host.evaluation.inputs import Paths, as_paths, distinct_runs, files_in, is_log
from stopline_host.evaluation.options import Options
from stopline_host.evaluation.source import Source
from stopline_host.files import replacing
from stopline_host.runs.model import Run
from stopline_host.tables.cells import EVENTS, STATUSES

COLUMNS = (
    "run", "step", "time_s", "status", "distance_m", "tracked_m", "closing_speed_mps", "speed_mps",
    "left_counts", "right_counts", "want_left_percent", "want_right_percent", "left_percent",
    "right_percent", "stop_probability", "neuron_says_stop", "reason", "events", "gap_before",
    "sensor", "stop_needed", "encounter_needed", "encounter_stopped", "robot", "mode", "threshold",
)  # fmt: skip
_STATUSES = {code: word for word, code in STATUSES.items()}
_BATCH_ROWS = 50_000

Column = tuple[NDArray[Any], Callable[[Any], str]]  # its values, and how one is written
Scored = tuple[Run, Source]


def check_name(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".txt", ""):
        raise StoplineError(
            f"--out {out} would hold CSV, whatever its name says; give a name ending in .csv"
        )
    if out.is_file() and out.suffix.lower() != ".csv":
        raise StoplineError(f"--out {out} would replace that file; give a name ending in .csv")


def read_runs(paths: Paths) -> tuple[list[Scored], list[str]]:
    """Each run once, scored as `evaluate` scores it, and the notes on what is missing."""
    files = list(dict.fromkeys(file for path in as_paths(paths) for file in _run_files(path)))
    runs, notes = [], []
    lost: list[str] = []
    for copies, run, _ in distinct_runs(files, lost):
        notes += [f"{run.name}: {note}" for note in run.notes()]
        notes += [
            f"{copy} holds the same run as {run.name}, so it is written once."
            for copy in copies[1:]
        ]
        if len(run):
            runs.append((run, from_run(copies, run, Options())))
    if lost:
        raise StoplineError(lost[0])
    return runs, notes


def _run_files(path: Path) -> list[Path]:
    files = [file for file in files_in(path) if is_log(file)] if path.is_dir() else [path]
    if not (files and path.exists()):
        raise StoplineError(f"there is no run at {path}; fetch some with stopline pull")
    return files


def save_csv(runs: list[Scored], out: Path) -> None:
    # The byte-order mark is what makes Excel read a file as UTF-8.
    with replacing(out) as draft, draft.open("w", encoding="utf-8-sig", errors="replace") as file:
        write_csv(runs, file)


def write_csv(runs: list[Scored], file: TextIO) -> None:
    file.write(",".join(COLUMNS) + "\n")
    for run, source in runs:
        assert source.origin
        mode = "shadow" if run.profile.shadow else "guarded"
        start = _text_cell(run.name)
        end = f"{_text_cell(source.origin.robot)},{mode},{run.neuron.threshold:g}"
        for rows in _batches(run, source):
            file.write("".join([f"{start},{row},{end}\n" for row in map(",".join, rows)]))


def _text_cell(text: str) -> str:
    # A spreadsheet runs a cell that starts with = + - or @, quoted or not, and may split at ";"
    # or a tab as well as at a comma.
    parts = re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", text)
    return '"' + parts.replace('"', '""') + '"'


def _batches(run: Run, source: Source) -> Iterator[Iterator[tuple[str, ...]]]:
    trace = source.trace
    readings, encounters = source.examples["reading"], source.examples["encounter"]
    assert trace
    probability = sigmoid(run.neuron.logit(trace.gap_m, trace.closing_mps, run.rule))
    sensors = [_text_cell(sensor.name) for sensor in run.profile.sensors]
    gap_before = np.full(len(run) + 1, -1)
    gap_before[[gap.index for gap in run.gaps]] = range(len(run.gaps))
    columns: list[Column] = [
        (run.step, str),
        (run.time_s, "{:.3f}".format),
        (run.status, _STATUSES.__getitem__),
        (trace.range_m, _decimals),
        (trace.gap_m, _decimals),
        (trace.closing_mps, _decimals),
        (trace.speed_mps, _decimals),
        (run.left_counts, str),
        (run.right_counts, str),
        (run.want_left, str),
        (run.want_right, str),
        (run.left_duty, str),
        (run.right_duty, str),
        (probability.round(3), _decimals),
        (run.neuron_says_stop, "{:d}".format),
        (run.reason, codes.REASONS.__getitem__),
        (run.events, lambda bits: " & ".join(name for name, bit in EVENTS.items() if bits & bit)),
        (gap_before[:-1], lambda index: run.gaps[index].cause if index >= 0 else ""),
        (np.where(run.status, trace.sensor, -1), [*sensors, ""].__getitem__),
        _on_their_steps(len(run), readings.step, readings.label),
        _on_their_steps(len(run), encounters.step, encounters.label),
        _on_their_steps(len(run), encounters.step, encounters.predicted),
    ]
    for start in range(0, len(run), _BATCH_ROWS):
        cells = (_cells(values[start : start + _BATCH_ROWS], text) for values, text in columns)
        yield zip(*cells, strict=True)


def _on_their_steps(size: int, steps: Indices, flags: Flags) -> Column:
    """1 or 0 where a matrix counts the step, and empty elsewhere."""
    values = np.full(size, -1, np.int8)
    values[steps] = flags
    return values, ("0", "1", "").__getitem__


def _cells(values: NDArray[Any], text: Callable[[Any], str]) -> list[str]:
    """Most columns hold few distinct values, so each is formatted once."""
    distinct, index = np.unique(values, return_inverse=True)
    return list(np.array([text(value) for value in distinct.tolist()], object)[index])


def _decimals(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"
