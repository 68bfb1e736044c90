"""Whether a column's values behave as those of a role do, and in which units they could be."""

import math

import numpy as np
from numpy.typing import ArrayLike

from stopline_host.tables.names import UNITS_OF

NEGATIVE = "is mostly negative"
_FEW = 5  # fewer values show nothing
# The usual step of a clock, and the size of the longer distances, that each unit makes believable.
_BELIEVABLE: dict[str, dict[str, tuple[float, float]]] = {
    "time": {"s": (0, 5), "ms": (1, 1e4), "us": (1e3, 1e7), "ns": (1e6, math.inf)},
    "distance": {"m": (0, 100), "cm": (5, 1200), "mm": (50, math.inf)},
}
_SECONDS_SINCE_1970 = (1e9, 2.2e9)


def doubt(role: str, numbers: ArrayLike, is_timed: bool = True) -> str:
    """What speaks against a role, such as "never changes". Empty if nothing does."""
    values = np.asarray(numbers, float)
    values = values[np.isfinite(values)]
    if role in ("label", "prediction"):
        is_call = (values >= 0) & (values <= 1) & (role == "prediction" or values % 1 == 0)
        return "" if values.size and is_call.all() else "holds other values than 0 to 1"
    if role not in UNITS_OF or values.size < _FEW:
        return ""
    rises = np.count_nonzero(values[1:] > values[:-1])
    falls = np.count_nonzero(values[1:] < values[:-1])
    if not falls and values[0] in (0, 1) and np.all(np.diff(values) == 1):
        return "only counts the rows"
    if role not in ("time", "distance"):  # a speed or a reference may hold still
        return ""
    if not rises + falls:
        return f"is always {values[0]:.10g}"
    if role == "time":
        return "goes up and down" if 4 * min(rises, falls) > rises + falls else ""
    below = values[values < 0]
    if 2 * below.size > values.size and not are_markers(below):
        return NEGATIVE
    if np.all((values == 0) | (values == 1)):
        return "holds only 0 and 1"
    is_total = is_timed and not falls and rises > 4 * _FEW
    return "only ever rises, like a clock or a distance travelled" if is_total else ""


def are_markers(below_zero: ArrayLike) -> bool:
    """A logger has a few codes such as -1 and -999. A gap that really went below 0 varies."""
    codes = np.unique(below_zero)
    return codes.size <= 3 and bool(np.all(codes % 1 == 0))


def believable_units(role: str, numbers: list[float]) -> list[str]:
    """A speed's size says nothing: one without a unit is as often a PWM value."""
    if role.endswith("speed"):
        return ["m/s", "cm/s", "mm/s"]
    values = np.array(numbers)
    sizes = np.abs(np.diff(values)) if role == "time" else values[values < values.max(initial=0)]
    units = _BELIEVABLE[role.removeprefix("true_")]
    if not (sizes := sizes[sizes > 0]).size:
        return list(units)
    size = np.quantile(sizes, 0.5 if role == "time" else 0.9)
    if size < 1e3 and _SECONDS_SINCE_1970[0] < values[0] < _SECONDS_SINCE_1970[1]:
        return ["s"]
    return [unit for unit, (least, most) in units.items() if least <= size <= most]
