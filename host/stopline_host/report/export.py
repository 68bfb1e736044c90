"""Runs as CSV."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline.log.store import SUFFIX
from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import sigmoid
from stopline_host.files import replacing
from stopline_host.runs.model import Run
from stopline_host.runs.reader import read_run
from stopline_host.tables.cells import EVENTS, STATUSES

COLUMNS = (
    "run", "step", "time_s", "status", "distance_m", "tracked_m", "closing_speed_mps", "speed_mps",
    "left_counts", "right_counts", "want_left_percent", "want_right_percent", "left_percent",
    "right_percent", "stop_probability", "neuron_says_stop", "reason", "events", "gap_before",
)  # fmt: skip
_STATUSES = {code: word for word, code in STATUSES.items()}
_BATCH_ROWS = 50_000


def export_runs(paths: list[Path], out: Path | None) -> None:
    """Every run is read before anything is written, so bad input leaves `out` as it was."""
    if out and out.suffix.lower() == SUFFIX:
        raise StoplineError(f"--out {out} would be a run's name; give it a name ending in .csv")
    if out and out.is_file() and out.suffix.lower() != ".csv":
        raise StoplineError(f"--out {out} would replace that file; give a name ending in .csv")
    runs = [read_run(file) for path in paths for file in _run_files(path)]
    firsts: dict[str, Run] = {}
    for run in runs:
        first = firsts.setdefault(run.id, run)
        twice = f"The same run as {first.name}, so the steps that both hold are written twice."
        for note in run.notes() + [twice] * (first is not run):
            print(f"{run.name}: {note}", file=sys.stderr)
    if out is None:
        write_csv(runs, sys.stdout)
        return
    # The byte-order mark is what makes Excel read a file as UTF-8.
    with replacing(out) as draft, draft.open("w", encoding="utf-8-sig", errors="replace") as file:
        write_csv(runs, file)
    print(f"Wrote {sum(map(len, runs))} steps to {out}")


def _run_files(path: Path) -> list[Path]:
    files = sorted(path.rglob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
    if not (files and path.exists()):
        raise StoplineError(f"there is no {SUFFIX} file at {path}; fetch some with stopline pull")
    return files


def write_csv(runs: list[Run], file: TextIO) -> None:
    file.write(",".join(COLUMNS) + "\n")
    for run in runs:
        start = _text_cell(run.name) + ","
        for rows in _batches(run):
            file.write("".join([f"{start}{row}\n" for row in map(",".join, rows)]))


def _text_cell(text: str) -> str:
    # A spreadsheet runs a cell that starts with = + - or @, quoted or not, and may split at ";"
    # or a tab as well as at a comma.
    parts = re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", text)
    return '"' + parts.replace('"', '""') + '"'


def _batches(run: Run) -> Iterator[Iterator[tuple[str, ...]]]:
    tracked = run.gap_mm >= 0
    logit = run.neuron.logit(run.gap_mm / 1000, run.closing_mm_s / 1000, run.rule)
    gap_before = np.full(len(run) + 1, -1)
    gap_before[[gap.index for gap in run.gaps]] = range(len(run.gaps))
    columns: list[tuple[NDArray[Any], Callable[[Any], str]]] = [
        (run.step, str),
        (run.time_s, "{:.3f}".format),
        (run.status, _STATUSES.__getitem__),
        (np.where(run.status == codes.VALID, run.range_mm / 1000, np.nan), _decimals),
        (np.where(tracked, run.gap_mm / 1000, np.nan), _decimals),
        (np.where(tracked, run.closing_mm_s / 1000, np.nan), _decimals),
        (run.speed_mm_s / 1000, _decimals),
        (run.left_counts, str),
        (run.right_counts, str),
        (run.want_left, str),
        (run.want_right, str),
        (run.left_duty, str),
        (run.right_duty, str),
        (np.where(tracked, sigmoid(logit).round(3), np.nan), _decimals),
        (run.neuron_says_stop, "{:d}".format),
        (run.reason, codes.REASONS.__getitem__),
        (run.events, lambda bits: " & ".join(name for name, bit in EVENTS.items() if bits & bit)),
        (gap_before[:-1], lambda index: run.gaps[index].cause if index >= 0 else ""),
    ]
    for start in range(0, len(run), _BATCH_ROWS):
        cells = (_cells(values[start : start + _BATCH_ROWS], text) for values, text in columns)
        yield zip(*cells, strict=True)


def _cells(values: NDArray[Any], text: Callable[[Any], str]) -> list[str]:
    """Most columns hold few distinct values, so each is formatted once."""
    distinct, index = np.unique(values, return_inverse=True)
    return list(np.array([text(value) for value in distinct.tolist()], object)[index])


def _decimals(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"
