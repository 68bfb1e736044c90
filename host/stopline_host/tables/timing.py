"""Make one rising time axis from the stamps that loggers really write."""

import numpy as np
from numpy.typing import NDArray

from stopline_host.errors import StoplineError
from stopline_host.tables.rows import Floats, Rows

DAY_S = 86_400
JUMP_S = 1.0  # a stamp that is off by less is jitter, and its row is sorted into place


def past_midnight(clock_s: Floats) -> Floats:
    return np.unwrap(clock_s, period=DAY_S) if clock_s.max() < DAY_S else clock_s


def out_of_place(time_s: Floats) -> NDArray[np.bool_]:
    """Lone stamps far from neighbours that agree, as a half-received line leaves."""
    lone = np.zeros(len(time_s), bool)
    if np.all(time_s[1:] >= time_s[:-1]):
        return lone
    before, stamp, after = time_s[:-2], time_s[1:-1], time_s[2:]
    jump_s = max(JUMP_S, 3 * _tick_s(time_s))
    agree = (after >= before) & (after - before < jump_s)
    lone[1:-1] = agree & ((stamp < before - jump_s) | (stamp > after + jump_s))
    return lone & ~_is_shuffled(time_s)


def _tick_s(time_s: Floats) -> float:
    steps = np.diff(time_s)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _is_shuffled(time_s: Floats) -> np.bool_:
    return np.sum(np.diff(time_s) < 0) > max(2, len(time_s) / 4)


def put_in_order(rows: Rows, notes: list[str]) -> None:
    """Sort by run and time, start a run where the clock restarts, and lay the runs end to end."""
    time_s = rows.values["time"]
    if "run" not in rows.values and len(time_s) > 1 and np.all(time_s[1:] > time_s[:-1]):
        np.round(time_s - time_s[0], 9, out=time_s)
        return
    if "run" in rows.values:
        rows.keep(np.argsort(rows.values["run"], kind="stable"))
    steps = np.diff(rows.values["time"])
    if np.count_nonzero(steps < 0) > 3 * np.count_nonzero(steps > 0):  # newest first
        rows.keep(np.arange(len(rows.line))[::-1])
    time_s = rows.values["time"]
    named = rows.values.get("run", np.zeros(len(time_s)))
    starts = np.r_[True, np.diff(named) != 0]
    back_s, tick_s = np.r_[0, -np.diff(time_s)], _tick_s(time_s)
    restarts = ~starts & (back_s > min(JUMP_S, 5 * tick_s) + 1.5 * tick_s)
    restarts &= ~_is_shuffled(time_s)
    if restarts.any():
        notes.append(
            f"The clock starts again at line {rows.line[restarts][0]} "
            f"({restarts.sum()} in all); each part counts as a run."
        )
        starts |= restarts
    part = np.cumsum(starts) - 1
    if part[-1]:
        known = rows.run_names
        rows.run_names = [
            known[int(named[i])] if known and not restarts[i] else f"from line {rows.line[i]}"
            for i in np.flatnonzero(starts)
        ]
        rows.values["run"] = part.astype(np.float64)
    if (back_s[~starts] > 0).any():
        notes.append("Rows that were out of order were sorted by time.")
        rows.keep(np.lexsort((time_s, part)))
    steps = np.r_[0, np.diff(rows.values["time"])]
    forward = steps[~starts & (steps > 0)]
    if not len(forward):
        raise StoplineError("the time never advances; give the readings a second with --rate HZ")
    tick_s = float(np.median(forward))
    steps[starts] = tick_s
    rows.values["time"] = _spread(np.round(np.cumsum(steps) - tick_s, 9), tick_s, notes)


def _spread(time_s: Floats, tick_s: float, notes: list[str]) -> Floats:
    """Share each coarse stamp's interval among the rows that carry it."""
    stamps, firsts, counts = np.unique(time_s, return_index=True, return_counts=True)
    if len(stamps) == len(time_s):
        return time_s
    notes.append(f"Up to {counts.max()} rows share a time stamp; they were spaced evenly.")
    # Logging began and ended part of the way through a tick.
    slots = counts.copy()
    slots[[0, -1]] = np.maximum(counts[[0, -1]], np.median(counts))
    firsts[0] -= slots[0] - counts[0]
    period_s = np.minimum(np.r_[np.diff(stamps), tick_s], 1.5 * tick_s) / slots
    place = np.arange(len(time_s)) - np.repeat(firsts, counts)
    spread: Floats = time_s + place * np.repeat(period_s, counts)
    return spread - float(spread[0])
