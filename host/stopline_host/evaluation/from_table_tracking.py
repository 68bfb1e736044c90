"""Feeds a table's readings to the firmware's own tracker and neuron, and to nothing else."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline.core import follow, memory, neuron, state, tracker
from stopline.core.state import (
    DISTANCE_CLOSING_MM_S,
    DISTANCE_MM,
    FIRST_SENSOR,
    NOTHING,
    PERIOD_MS,
    RANGE_MM,
    SPEED_MM_S,
    STATUS,
    STILL,
    TRAVEL_UM,
)
from stopline_host.evaluation.counts import Flags

Ints = NDArray[np.int32]

COMPILED_FROM_ROWS = 100_000  # fewer are tracked in less time than Numba takes to load
ANEW = -1  # in place of the time since the last reading
_CORE = (follow, memory, neuron, tracker)


class Readings(NamedTuple):
    since_ms: Ints
    status: Ints
    range_mm: Ints
    speed_mm_s: Ints  # the robot's own; 0 if it is unknown
    still: Ints  # 1 where it is known to stand


def track(parameters: list[int], readings: Readings) -> tuple[Ints, Ints, Flags]:
    """The gap in mm (-1 for none), the closing speed in mm/s, and whether the neuron says stop."""
    fresh = state.new_state(parameters)
    results = np.empty((3, readings.status.size), np.int32)
    is_loaded = _compiled.cache_info().currsize > 0
    if (is_loaded or readings.status.size >= COMPILED_FROM_ROWS) and (compiled := _compiled()):
        compiled(np.array(fresh, np.int64), *readings, *results)
    else:  # a list and memoryviews give plain ints, several times as fast as arrays do
        _feed(list(fresh), *(column.data for column in (*readings, *results)))
    return results[0], results[1], results[2].astype(bool)


def _feed(
    fresh: Any, since_ms: Any, status: Any, range_mm: Any, speed_mm_s: Any, still: Any,
    gap_mm: Any, closing_mm_s: Any, says_stop: Any,
) -> None:  # fmt: skip
    s = fresh.copy()
    period_ms = fresh[FIRST_SENSOR + PERIOD_MS]
    for row in range(len(status)):
        dt_ms = since_ms[row]
        if dt_ms == ANEW:
            s, dt_ms = fresh.copy(), 0
        s[FIRST_SENSOR + PERIOD_MS] = max(period_ms, dt_ms)  # a computer logs unevenly
        s[STATUS], s[RANGE_MM], s[STILL] = status[row], range_mm[row], still[row]
        s[SPEED_MM_S], s[TRAVEL_UM] = speed_mm_s[row], speed_mm_s[row] * dt_ms
        follow.advance_all(s, FIRST_SENSOR, dt_ms)
        if codes.VALID <= status[row] <= codes.NEAR:
            tracker.hear(s, FIRST_SENSOR)
        memory.let_go(s)  # a table shows no turn, which is what ends the memory of a lost echo
        tracker.nearest_in_sight(s, FIRST_SENSOR)
        gap, closing = s[FIRST_SENSOR + DISTANCE_MM], s[FIRST_SENSOR + DISTANCE_CLOSING_MM_S]
        gap_mm[row], closing_mm_s[row] = gap, closing
        says_stop[row] = gap != NOTHING and gap <= neuron.neuron_line_mm(s, closing)


@cache
def _compiled() -> Callable[..., None] | None:
    """The same functions as machine code, which Numba keeps on disk for the next time."""
    try:
        import numba
    except (ImportError, OSError):  # it is not built for this computer, or memory is short
        return None

    for module in _CORE:
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                numba.extending.register_jitable(function)
    numba.extending.register_jitable(_feed)
    # Numba would not notice a change in another file, but it does compare what a closure holds.
    source = "".join(map(inspect.getsource, (*_CORE, state, codes)))
    version = hashlib.sha256(source.encode()).hexdigest()

    def run(*columns: Any) -> Any:
        _feed(*columns)
        return version

    return numba.njit(cache=True)(run)
