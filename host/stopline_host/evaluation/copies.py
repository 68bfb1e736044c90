"""Knows the same data when they come twice, so that they count once."""

import hashlib
from collections.abc import Collection
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.tables import Table

if TYPE_CHECKING:
    from stopline_host.runs import Run

_FEW_CALLS = 30

Signature = bytes | int


def table_identity(table: Table) -> str:
    """Two people may make the same few calls, but two recordings are never the same."""
    if table.prediction is not None and len(table) <= _FEW_CALLS:
        return table.name
    time_ms = None if table.time_s is None else np.rint(table.time_s * 1000)
    measured = table.distance_m, table.speed_mps, table.closing_mps, table.true_distance_m
    digest = hashlib.sha256()
    for column in (time_ms, *measured, table.label, table.prediction):
        digest.update(b"" if column is None else column.tobytes())
    return digest.hexdigest()


def run_signature(run: "Run") -> Signature:
    return _signature(run.status, run.range_mm)


def _signature(status: NDArray[Any], range_mm: NDArray[Any]) -> Signature:
    """The distances read or, if there are none, the number of readings."""
    valid_mm = np.rint(range_mm[status == codes.VALID]).astype(float)
    return valid_mm.tobytes() or int(np.count_nonzero(status != codes.NO_READING))


def without_exports(table: Table, runs: dict[Signature, str]) -> tuple[Table, list[str]]:
    """The table less the rows that were exported from these runs, and the names of those."""
    if not runs or table.time_s is None or table.status is None or table.distance_m is None:
        return table, []
    group = np.zeros(len(table)) if table.group is None else table.group
    names, kept = [], np.ones(len(table), bool)
    for rows in np.split(np.arange(len(table)), np.flatnonzero(np.diff(group)) + 1):
        if name := runs.get(_signature(table.status[rows], table.distance_m[rows] * 1000)):
            names.append(name)
            kept[rows] = False
    if not names:
        return table, []
    return table.rows(kept), list(dict.fromkeys(names))


def named_in(table: Table, runs: Collection[str]) -> list[str]:
    """The runs whose file's name stands in the table's `run` column, after either slash."""
    if not runs or table.group is None:
        return []
    files = {PureWindowsPath(table.group_names[n]).name for n in np.unique(table.group).tolist()}
    return [run for run in runs if PureWindowsPath(run).name in files]
