"""Which column plays which role, from its name or from `--column`. A unit is never guessed."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from stopline_host.errors import StoplineError
from stopline_host.tables import cells

_NAMES = {
    "time": "time, t, timestamp, time stamp, elapsed, elapsed time, clock, uptime, ticks, "
    "datetime, date time",
    "distance": "distance, dist, d, range, gap, tof, sonar, lidar, ultrasonic, tof distance, "
    "sonar distance, lidar distance, obstacle distance",
    "speed": "speed, velocity, vel, v, own speed, wheel speed, robot speed",
    "closing_speed": "closing speed, closing, closing velocity, approach speed",
    "label": "label, labels, truth, actual, y true, true label, ground truth, should stop, "
    "must stop, stop needed",
    "prediction": "prediction, predictions, predicted, pred, y pred, call, probability, prob",
    "true_distance": "true distance, true range, actual distance, distance true",
    "true_speed": "true speed, true closing speed, true closing, actual speed, speed true",
    "status": "status",
    "events": "events",
    "split": "split",
    "run": "run, run id, trial, group, session, episode",
}
ROLES = tuple(_NAMES)
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split(", ")}
_FILLER = {"raw", "measured", "seen", "front", "in"}
UNITS_OF = {
    "time": cells.SECONDS,
    **dict.fromkeys(("distance", "true_distance"), cells.METRES),
    **dict.fromkeys(("speed", "closing_speed", "true_speed"), cells.METRES_PER_SECOND),
}
# The unit to offer, by the highest value (or for time, the usual step) that it is likely to have.
_LIKELY = {
    "time": {"s": 2, "ms": 2e3, "us": 2e6, "ns": math.inf},
    "distance": {"m": 20, "cm": 520, "mm": math.inf},
    "speed": {"m/s": 15, "cm/s": 260, "mm/s": math.inf},
}


class Ask(NamedTuple):
    cause: str
    supposing: str  # what the user must confirm
    option: str


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    unit: str  # for a label or a prediction: the value that means stop, if the user named one
    samples: tuple[str, ...]
    decimal_mark: str  # empty if no cell shows it

    @property
    def title(self) -> str:
        return repr(self.header) if self.header else f"column {self.index + 1}"

    @property
    def holds_clock(self) -> bool:
        return 2 * sum(map(cells.is_clock, self.samples)) > len(self.samples)

    @property
    def numbers(self) -> list[float]:
        read = (cells.quantity(cell.replace(",", "."), ".", {}, "") for cell in self.samples)
        return [number for number in read if abs(number) < -cells.UNREADABLE]

    @property
    def counts_up(self) -> bool:
        numbers = self.numbers
        return len(set(numbers)) > 1 and numbers == sorted(numbers)

    def fits(self, role: str) -> bool:
        """Whether the column states a unit that this role can have, if it needs one."""
        if role == "time" and self.holds_clock:
            return True
        if role == "status":  # a sensor's own status codes mean something else
            return bool(self.samples) and {*map(cells.word, self.samples)} <= cells.STATUSES.keys()
        return role not in UNITS_OF or self.unit in UNITS_OF[role]


def split_header(header: str) -> tuple[str, str]:
    """('distance', 'mm') from Distance (mm), distance_mm, distanceMm and the like."""
    words = re.findall(r"[^\W_]+|%", cells.plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))
    if words[-2:-1] == ["per"]:
        del words[-2]
    for length in (2, 1):
        unit = "/".join(words[-length:])
        if unit in cells.UNITS:
            return " ".join(words[:-length]), unit
    return " ".join(words), ""


def role_of(header: str) -> str | None:
    name, unit = split_header(header)
    if not name and unit in cells.SECONDS:
        return "time"
    return _ROLE_OF.get(" ".join(word for word in name.split() if word not in _FILLER))


def is_enough(roles: set[str]) -> bool:
    """Calls to score, or distances with some way to tell how fast they shrink."""
    moves = bool({"time", "speed", "closing_speed"} & roles)
    return {"label", "prediction"} <= roles or ("distance" in roles and moves)


def assign(
    columns: list[Column], options: Sequence[str], has_rate: bool
) -> tuple[dict[str, Column], list[str]]:
    """The column of each role, and notes on columns that had to be left out."""
    chosen: dict[str, Column] = {}
    for option in options:
        role, column = _parse_option(option, columns)
        if role in chosen:
            raise StoplineError(f"--column gives the role {role} twice; keep one")
        chosen[role] = column
    if has_rate and "time" in chosen:
        raise StoplineError("--rate stands in for a time column; give only one of the two")
    taken = {column.index for column in chosen.values()}
    free = [column for column in columns if column.index not in taken]
    notes: list[str] = []
    asks: dict[str, Ask] = {}
    for role in ROLES:
        if role in chosen or (role == "time" and has_rate):
            continue
        if role == "events" and "status" not in chosen:  # another logger's mean something else
            continue
        named = [column for column in free if role_of(column.header) == role]
        if role == "time" and not any(column.fits(role) for column in named):
            named = [column for column in free if column.holds_clock][:1] or named
        fitting = [column for column in named if column.fits(role)]
        if role == "time":  # a board's own counter is finer than the computer's clock beside it
            fitting = [column for column in fitting if not column.holds_clock] or fitting
        if len(fitting) == 1:
            chosen[role] = fitting[0]
        elif fitting:
            titles = " and ".join(column.title for column in fitting)
            asks[role] = ask(f"{titles} could each be the {role}", role, fitting[0], columns)
        elif named and role in ("time", "distance"):
            asks[role] = ask(f"{named[0].title} has no unit", role, named[0], columns)
        elif named and role in UNITS_OF:
            pwm = " and may be a PWM value" * (role == "speed")
            cause = f"{named[0].title} was not used, as it has no unit{pwm}"
            notes.append(worded(ask(cause, role, named[0], columns)) + ".")
    if {"label", "prediction"} <= chosen.keys():
        return chosen, []
    roles = {*chosen, *asks, *["time"] * has_rate}
    if not is_enough(roles):
        spare = [c for c in free if role_of(c.header) not in roles and c not in chosen.values()]
        asks |= _lacking(roles, spare, columns)
    if asks:
        raise StoplineError(worded(*asks.values()))
    return chosen, notes


def ask(cause: str, role: str, column: Column, columns: list[Column], value: str = "") -> Ask:
    """An option that works as pasted into any shell. Its unit is an offer, never applied."""
    is_plain = re.fullmatch(r"[A-Za-z]\w*", column.header)
    unique = is_plain and len(_matching(column.header, columns)) == 1
    option = f"--column {role}={column.header if unique else column.index + 1}"
    supposing = f"{column.title} is the {role.replace('_', ' ')}"
    if value:
        return Ask(
            cause, f"{value!r} means {'TEST' if role == 'split' else 'stop'}", f"{option}:{value}"
        )
    if role not in UNITS_OF or column.fits(role):
        return Ask(cause, supposing, option)
    steps = [b - a for a, b in pairwise(column.numbers) if b > a]
    size = median(steps or [0]) if role == "time" else max(map(abs, column.numbers), default=0)
    units = _LIKELY[role.split("_")[-1]]
    unit = next(unit for unit, most in units.items() if size < most)
    others = " or ".join([other for other in units if other != unit][:2])
    return Ask(cause, f"{supposing} in {unit} (not {others})", f"{option}:{unit}")


def worded(*asks: Ask, verb: str = "add") -> str:
    causes, supposed, options = zip(*asks, strict=True)
    return f"{', and '.join(causes)}; if {' and '.join(supposed)}, {verb} {' '.join(options)}"


def _lacking(roles: set[str], spare: list[Column], columns: list[Column]) -> dict[str, Ask]:
    calls = [column for column in spare if _holds_calls(column)]
    missing = {"label", "prediction"} - roles
    if "distance" not in roles and 0 < len(missing) <= len(calls):
        return {
            role: ask(f"no column is named as the {role}", role, column, columns)
            for role, column in zip(sorted(missing), calls, strict=False)
        }
    spare = [column for column in spare if any(map(cells.is_number, column.samples))]
    asks = {}
    if not {"time", "speed", "closing_speed"} & roles:
        speeds = [c for c in spare if role_of(c.header) in ("speed", "closing_speed")]
        clocks = [c for c in spare if c.counts_up][: len(spare) - ("distance" not in roles)]
        if speeds or clocks:
            role, column = ("closing_speed", speeds[0]) if speeds else ("time", clocks[0])
            asks[role] = ask("there is no time, or speed with a unit", role, column, columns)
            spare.remove(column)
        else:
            asks["time"] = Ask(
                "there is no time or speed", "there are 10 rows a second", "--rate 10"
            )
    if "distance" in roles:
        return asks
    if not spare:
        raise StoplineError(
            "no column holds distances; give a table with a header such as time_ms,distance_mm "
            "or prediction,label"
        )
    spare.sort(key=lambda c: (not c.fits("distance"), "speed" in c.header.lower(), c.counts_up))
    titles = ", ".join(column.title for column in spare[:12])
    cause = f"no column is named as the distance (unused: {titles})"
    return {"distance": ask(cause, "distance", spare[0], columns)} | asks


def _holds_calls(column: Column) -> bool:
    words = set(map(cells.plain, column.samples))
    return len(words) > 1 and words <= {"0", "1", *cells.CALLS}


def _parse_option(option: str, columns: list[Column]) -> tuple[str, Column]:
    role, _, name = option.partition("=")
    role = role.strip().lower().replace("-", "_")
    if role not in ROLES or not name:
        raise StoplineError(
            f"--column {option!r} is not ROLE=NAME[:UNIT]; the roles are {', '.join(ROLES)}"
        )
    unit = ""
    if ":" in name and not _matching(name, columns):
        name, _, unit = name.rpartition(":")
    found = _matching(name, columns)
    if len(found) != 1:
        titles = ", ".join(column.title for column in columns[:20])
        raise StoplineError(
            f"{'several columns are' if found else 'no column is'} called {name!r}; "
            f"give a number from 1 to {len(columns)}, or one of {titles}"
        )
    stated = found[0].unit if role in UNITS_OF else ""
    column = replace(found[0], unit=cells.plain(unit) or stated)
    if role in UNITS_OF and not column.fits(role):
        cause = f"{unit!r} is not a unit of {role}" if unit else f"{column.title} has no unit"
        raise StoplineError(worded(ask(cause, role, column, columns), verb="write"))
    return role, column


def _matching(name: str, columns: list[Column]) -> list[Column]:
    wanted = cells.plain(name)
    if wanted.isdecimal():
        return [column for column in columns if column.index + 1 == int(wanted)]
    exact = [column for column in columns if cells.plain(column.header) == wanted]
    stem = split_header(name)
    return exact or [
        column
        for column in columns
        if stem[0] and stem in (split_header(column.header), (split_header(column.header)[0], ""))
    ]
