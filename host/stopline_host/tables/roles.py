"""Which column plays which role: by `--column`, a known shape or its name. Nothing is guessed."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from stopline_host.errors import StoplineError
from stopline_host.tables import cells
from stopline_host.tables.column import Column
from stopline_host.tables.evidence import doubt
from stopline_host.tables.layout import Layout
from stopline_host.tables.names import ROLES, SHAPES, UNITS_OF, field_of, role_of, suggests
from stopline_host.tables.questions import (
    Question,
    UnclearTableError,
    matching,
    offer,
    worded,
)

_MOTION = {"time", "speed", "closing_speed"}
_CALLS = {"label", "prediction"}


def is_enough(roles: Collection[str]) -> bool:
    """Calls to score, or distances with some way to tell how fast they shrink."""
    return _CALLS.issubset(roles) or ("distance" in roles and not _MOTION.isdisjoint(roles))


def assign(
    layout: Layout, options: Sequence[str], has_rate: bool, notes: list[str]
) -> dict[str, Column]:
    chosen: dict[str, Column] = {}
    shaped = _shaped(layout)
    left_out = {role for role in ROLES if f"{role}=none" in options}
    for option in (option for option in options if option not in {f"{r}=none" for r in left_out}):
        role, column = _parse_option(option, layout, shaped)
        if role in chosen:
            raise StoplineError(f"--column gives the role {role} twice; keep one")
        chosen[role] = column
    if has_rate and "time" in chosen:
        raise StoplineError("--rate stands in for a time column; give only one of the two")
    rate = {"time"} if has_rate else set()
    if "distance" in shaped and chosen.get("distance") in (None, shaped["distance"]):
        chosen = {role: column for role, column in shaped.items() if role not in rate} | chosen

    def spare() -> list[Column]:
        taken = {column.index for column in chosen.values()}
        return [column for column in layout.columns if column.index not in taken]

    questions: dict[str, Question] = {}
    for role in (role for role in ROLES if role not in {*chosen, *rate, *left_out}):
        if role == "events" and "status" not in chosen:  # another logger's mean something else
            continue
        if len(named := _named(role, spare())) == 1:
            chosen[role] = named[0]
        elif named:
            titles = " and ".join(column.title for column in named)
            questions[role] = Question(f"{titles} could each be the {role}", role)
    if not any(suggests(c.header, c.unit, "distance") for c in layout.columns):
        # A notebook's labels with predictions or scores, where one name vouches for the other.
        for role in _CALLS - chosen.keys() if _CALLS & chosen.keys() - questions.keys() else ():
            if "distance" not in chosen and len(found := _evident(role, spare(), layout)) == 1:
                chosen[role] = found[0]
    if chosen.keys() >= _CALLS:
        return chosen
    for role in _lacking({*chosen, *questions, *rate}, spare(), layout):
        questions[role] = _question(role, spare(), layout)
    if questions:
        raise UnclearTableError(list(questions.values()), layout)
    notes += _unused(chosen, spare(), layout)
    return chosen


def _shaped(layout: Layout) -> dict[str, Column]:
    fields = {field_of(column.header): column for column in layout.columns if column.samples}
    shaped: dict[str, Column] = {}
    for mapping in (mapping for needed, mapping in SHAPES.items() if fields.keys() >= {*needed}):
        for role, name, *unit in (each.replace("=", ":").split(":") for each in mapping.split()):
            if name in fields and (role != "time" or any(layout.numbers(fields[name]))):
                shaped.setdefault(role, replace(fields[name], unit="".join(unit)))
    return shaped


def _named(role: str, columns: list[Column]) -> list[Column]:
    named = [column for column in columns if role_of(column.header) == role and column.fits(role)]
    if any(column.header == "encounter_needed" for column in columns):
        named = [c for c in named if c.header != "stop_needed"]  # our export's, not the user's
    if role == "time":  # a board's own counter is finer than the computer's clock beside it
        counters = [column for column in named if not column.holds_clock]
        return counters or named or [c for c in columns if c.holds_clock and c.fits(role)][:1]
    if role == "prediction":  # the calls that were made, rather than the scores behind them
        calls = [c for c in named if {cells.rough_number(s, ".") for s in c.samples} <= {0, 1}]
        return calls or named
    return named


def _evident(role: str, columns: list[Column], layout: Layout) -> list[Column]:
    """The columns that both their names and their values speak for."""
    named = [column for column in columns if suggests(column.header, column.unit, role)]
    found = [c for c in named if layout.numbers(c) and not doubt(role, layout.numbers(c))]
    return [column for column in found if "front" in column.header.lower()] or found


def _lacking(roles: set[str], spare: list[Column], layout: Layout) -> list[str]:
    if "distance" not in roles and not _evident("distance", spare, layout):
        calls = [column for column in spare if not doubt("prediction", layout.numbers(column))]
        if len(calls) >= len(_CALLS - roles) and (roles & _CALLS or len(spare) <= len(calls) + 1):
            return sorted(_CALLS - roles)
    lacking = [] if "distance" in roles else ["distance"]
    if "time" not in roles and any(role_of(column.header) == "time" for column in spare):
        return ["time", *lacking]
    if roles & _MOTION:
        return lacking
    are_examples = roles & {"label", "true_distance"} and not _evident("time", spare, layout)
    for role in ("closing_speed", "speed") if are_examples else ():
        if any(role_of(column.header) == role for column in spare):
            return [*lacking, role]
    return ["time", *lacking]


def _question(role: str, spare: list[Column], layout: Layout) -> Question:
    found = _evident(role, spare, layout)
    if role == "time" and not found and (short := [c for c in spare if c.holds_short_clock]):
        return offer(f"{short[0].title} may end in seconds or minutes", role, short[0], layout)
    if len(found) == 1:
        is_named = role_of(found[0].header) == role
        cause = f"{found[0].title} has no unit" if is_named else f"no column is named {role}"
        return offer(cause, role, found[0], layout)
    if found:
        return Question(f"{' and '.join(c.title for c in found[:6])} could be the {role}", role)
    doubts = {column: doubt(role, layout.numbers(column)) for column in spare}
    named = [column for column in spare if role_of(column.header) == role and doubts[column]]
    cause = f"{named[0].title} {doubts[named[0]]}" if named else f"no column is named {role}"
    if role == "time":
        clocks = [c for c in spare if not doubts[c] and (n := layout.numbers(c)) and n[-1] > n[0]]
        if not clocks or len(layout.columns) == 1:
            return Question(cause if named else "there is no time", "rate")
        cause += " (if none holds it, use --rate HZ)"
    return Question(cause, role)


def _unused(chosen: dict[str, Column], spare: list[Column], layout: Layout) -> list[str]:
    notes = []
    for column in spare:
        role = role_of(column.header)
        if role in UNITS_OF.keys() - chosen.keys() - {"time"} and not column.fits(str(role)):
            pwm = " and may be a PWM value" * (role == "speed")
            cause = f"{column.title} was not used, as it has no unit{pwm}"
            notes.append(worded(offer(cause, str(role), column, layout)) + ".")
    speeds = [column.title for column in spare if column.unit in cells.METRES_PER_SECOND]
    if speeds and chosen.keys().isdisjoint({"speed", "closing_speed"}):
        notes.append(
            f"No speed was used. To use {' or '.join(speeds[:6])}, add --column speed=NAME for "
            "the robot's own, or --column closing_speed=NAME for how fast the gap shrinks."
        )
    return notes


def _parse_option(option: str, layout: Layout, shaped: dict[str, Column]) -> tuple[str, Column]:
    role, _, name = option.partition("=")
    role = role.strip().lower().replace("-", "_")
    if role not in ROLES or not name:
        raise StoplineError(
            f"--column {option!r} is not ROLE=NAME[:UNIT]; the roles are {', '.join(ROLES)}"
        )
    unit = ""
    if ":" in name and not matching(name, layout.columns):
        name, _, unit = name.rpartition(":")
    if len(found := matching(name, layout.columns)) != 1:
        cause = f"{'several columns are' if found else 'no column is'} called {name!r}"
        raise UnclearTableError([Question(cause, role)], layout, "write")
    known = shaped[role] if role in shaped and shaped[role].index == found[0].index else found[0]
    column = replace(known, unit=cells.plain(unit) or known.unit * (role in UNITS_OF))
    if role in UNITS_OF and not column.fits(role):
        cause = f"{unit!r} is not a unit of {role}" if unit else f"{column.title} has no unit"
        raise UnclearTableError([offer(cause, role, column, layout)], layout, "write")
    return role, column
