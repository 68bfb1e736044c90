"""From a file to columns by role."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.errors import StoplineError
from stopline_host.tables import cells, evidence, readings, timing
from stopline_host.tables.column import Column
from stopline_host.tables.formats import text_of
from stopline_host.tables.layout import Layout, find_layout
from stopline_host.tables.names import ROLES, UNITS_OF, role_of, split_header
from stopline_host.tables.questions import Question, UnclearTableError, name_for
from stopline_host.tables.roles import assign, is_enough
from stopline_host.tables.rows import Floats, Rows, parse_rows

ABSURD = 1e19  # more than nanoseconds since 1970; `cells.UNREADABLE` is past it too
SPEEDS = ("speed", "closing_speed", "true_speed")


@dataclass(frozen=True)
class Table:
    """One entry a reading in every array; None for a role that the file lacks."""

    name: str
    line: NDArray[np.int32]
    time_s: Floats | None  # rises from 0, across runs too
    distance_m: Floats | None  # NaN for none; a logger's clamp stays as written, so see `status`
    status: NDArray[np.uint8] | None
    events: NDArray[np.int32] | None  # bits, as in `codes`
    speed_mps: Floats | None
    closing_mps: Floats | None
    true_distance_m: Floats | None
    true_speed_mps: Floats | None
    label: NDArray[np.bool_] | None
    prediction: Floats | None  # 0 or 1, or a probability
    is_test: NDArray[np.bool_] | None
    group: NDArray[np.int32] | None  # index into `group_names`
    group_names: tuple[str, ...]
    sources: dict[str, str]
    skipped: int
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.line)

    def rows(self, which: NDArray[Any]) -> "Table":
        """A copy of these rows, by their numbers or by a flag for each."""
        cut: dict[str, Any] = {k: v[which] for k, v in vars(self).items() if type(v) is np.ndarray}
        return replace(self, **cut)


def read_table(path: Path, columns: Sequence[str] = (), rate_hz: float | None = None) -> Table:
    """`columns` are `ROLE=NAME[:UNIT]`; `rate_hz` stands in for a time column."""
    try:
        return _read(path, columns, rate_hz)
    except StoplineError as error:
        error.args = (f"{path.name}: {error}",)
        raise


def _read(path: Path, options: Sequence[str], rate_hz: float | None) -> Table:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise StoplineError(f"--rate {rate_hz:g} is no rate; give the readings a second")
    notes: list[str] = []
    layout = find_layout(text_of(path, notes))
    chosen = assign(layout, options, rate_hz is not None, notes)
    rows = parse_rows(layout, chosen)
    for role in [role for role in chosen if np.isnan(rows.values[role]).all()]:
        rest = chosen.keys() - {role} | ({"time"} if rate_hz else set())
        if not is_enough(rest):
            raise StoplineError(
                f"{chosen[role].title} is empty; "
                f"fill it in, or choose another column with --column {role}=NAME"
            )
        notes.append(f"{chosen.pop(role).title} is empty, so it was not used.")
        del rows.values[role]
    if "label" in chosen and chosen["label"].unit and not (rows.values["label"] == 1).any():
        raise StoplineError(
            f"{chosen['label'].title} never holds {chosen['label'].unit!r}; "
            "after the colon, name the value that means stop"
        )
    if rate_hz:
        rows.values["time"] = np.arange(len(rows.line)) / rate_hz
    if chosen.keys().isdisjoint({"status", "reach"}):  # an export or a message is what it says
        _check_columns(rows, chosen, layout, notes)
    readings.apply_message_fields(rows, chosen, notes)
    chosen = {role: column for role, column in chosen.items() if role in ROLES}
    skipped = _skip_bad_rows(rows, chosen, layout, notes)
    del layout  # and with it the text, which is as large as all the numbers
    if "status" in chosen:
        _keep_readings(rows)
    if "time" in rows.values and "distance" in rows.values:
        timing.put_in_order(rows, notes)
        _interpret_recording(rows, chosen, notes)
    elif "time" in rows.values:
        rows.values["time"] -= rows.values["time"].min()

    values = rows.values
    status = None
    if "status" in values:
        status = values["status"].astype(np.uint8)
    elif "distance" in values:
        status = readings.statuses(values["distance"], "time" in values, notes)
    return Table(
        name=path.name,
        line=rows.line,
        time_s=values.get("time"),
        distance_m=values.get("distance"),
        status=status,
        events=values["events"].astype(np.int32) if "events" in values else None,
        speed_mps=values.get("speed"),
        closing_mps=values.get("closing_speed"),
        true_distance_m=values.get("true_distance"),
        true_speed_mps=values.get("true_speed"),
        label=values["label"] == 1 if "label" in values else None,
        prediction=values.get("prediction"),
        is_test=values["split"] == 1 if "split" in values else None,
        group=values["run"].astype(np.int32) if "run" in values else None,
        group_names=tuple(rows.run_names),
        sources={
            role: column.title + f" in {column.unit}" * _unit_was_given(role, column)
            for role, column in chosen.items()
            if role in values
        },
        skipped=skipped,
        notes=tuple(notes),
    )


def _keep_readings(rows: Rows) -> None:
    """An event at a step without a reading moves back to the last reading, or on to the first."""
    kept = np.flatnonzero(rows.values["status"] != codes.NO_READING)
    events = rows.values.get("events")
    rows.keep(kept)
    if events is not None and kept.size:
        merged = np.bitwise_or.reduceat(events.astype(np.int32), np.r_[0, kept[1:]])
        rows.values["events"] = merged.astype(np.float64)


def _unit_was_given(role: str, column: Column) -> bool:
    return role in UNITS_OF and column.unit != split_header(column.header)[1]


def _check_columns(
    rows: Rows, chosen: dict[str, Column], layout: Layout, notes: list[str]
) -> None:
    """Refuse a column that cannot be what it is called. Its own header may vouch for it."""
    for role in (role for role in chosen if role in UNITS_OF):
        values, written = rows.values[role], layout.columns[chosen[role].index]
        doubt = evidence.doubt(role, values[values > -ABSURD], "time" in rows.values)
        is_vouched = role == "time" or written.fits(role)
        is_vouched &= role_of(written.header) == role and doubt != evidence.NEGATIVE
        is_vouched |= written.holds_clock
        if doubt and not is_vouched:
            cause = f"{written.title} {doubt}, so it cannot be the {role.replace('_', ' ')}"
            raise UnclearTableError([Question(cause, role)], layout, "use")
        if doubt and role != "time":
            notes.append(f"{written.title} {doubt}. Check that it is the right column.")


def _skip_bad_rows(rows: Rows, chosen: dict[str, Column], layout: Layout, notes: list[str]) -> int:
    """Drop and count the rows that cannot be used, and bring the others to SI units."""
    timed = "time" in rows.values
    if "run" in rows.values:  # spreadsheets name a run on its first row only
        run = rows.values["run"]
        named = np.where(run >= 0, np.arange(len(run)), np.argmax(run >= 0))
        rows.values["run"] = run[np.maximum.accumulate(named)]
    bad = np.zeros(len(rows.line), bool)
    for role, column in chosen.items():
        wrong = _is_unusable(role, rows.values[role], timed)
        count = np.count_nonzero(wrong)
        # Skipping every row of one kind, such as an unknown word for stop, would bias the score.
        alone = np.count_nonzero(wrong & ~bad) if bad.any() else count
        share = 0.5 if role in UNITS_OF else 0.1
        if count == len(wrong) or alone > max(3, share * len(wrong)):
            raise StoplineError(_complaint(role, column, rows.line[wrong], layout))
        bad |= wrong
    if bad.all():
        raise StoplineError("no row has all the values needed; check the columns")
    if timed:
        usable = ~bad
        time_s = rows.values["time"][usable]
        if "time" in chosen and chosen["time"].holds_clock:
            time_s = timing.past_midnight(time_s)
        elif "time" in chosen:
            time_s = (time_s - time_s[0]) * cells.SECONDS[chosen["time"].unit]
        rows.values["time"][usable] = time_s
        bad[usable] = timing.out_of_place(time_s)
    skipped = rows.line[bad]
    if len(skipped):
        listed = ", ".join(map(str, skipped[:5])) + (", ..." if len(skipped) > 5 else "")
        notes.append(
            f"Skipped {len(skipped)} of {len(bad)} rows that could not be read (line {listed}); "
            f"the first is {layout.quoted(skipped[0])}."
        )
        rows.keep(~bad)
    for role in chosen.keys() & UNITS_OF.keys() - {"time"}:
        _to_si(role, rows.values[role], UNITS_OF[role][chosen[role].unit])
    return len(skipped)


def _is_unusable(role: str, values: Floats, timed: bool) -> NDArray[np.bool_]:
    if role in ("label", "split"):
        return (values != 0) & (values != 1)  # type: ignore[no-any-return]
    if role == "prediction":
        return ~((values >= 0) & (values <= 1))
    if role == "time" or (role in ("speed", "closing_speed") and not timed):
        return ~(np.abs(values) < ABSURD)
    return (np.abs(values) >= ABSURD) & np.isfinite(values)


def _to_si(role: str, values: Floats, factor: float) -> None:
    if role.endswith("distance"):
        below = (values < 0) & (values > -np.inf)
        if below.any() and evidence.are_markers(values[below]):
            values[below] = np.nan
    # For a distance, minus infinity is how ROS says "too close".
    values[values == np.inf if role == "distance" else np.isinf(values)] = np.nan
    if role == "true_distance":
        np.maximum(values, 0, out=values)
    values *= factor


def _complaint(role: str, column: Column, lines: NDArray[np.int32], layout: Layout) -> str:
    fix = f"choose another column with --column {role}=NAME"
    if role in ("label", "prediction", "split"):
        fix = "use train and test" if role == "split" else "use 1 and 0"
        fix += ", or a probability from 0 to 1" * (role == "prediction")
        words = ", ".join(map(repr, list(dict.fromkeys(map(cells.plain, column.samples)))[:6]))
        fix += (
            f"; if one WORD (such as {words}) means {'TEST' if role == 'split' else 'stop'}, add "
            f"--column {role}={name_for(column, layout)}:WORD, or to leave the column out, "
            f"--column {role}=none"
        )
    return (
        f"{column.title} holds no {role.replace('_', ' ')} in {len(lines)} rows, such as "
        f"line {lines[0]}, {layout.quoted(lines[0])}; {fix}"
    )


def _interpret_recording(rows: Rows, chosen: dict[str, Column], notes: list[str]) -> None:
    if not {"label", "prediction", "status"} & chosen.keys():  # these make each row count
        fresh = readings.fresh(rows.values["time"], rows.values["distance"])
        if not fresh.all():
            notes.append(
                f"{(~fresh).sum()} of {len(fresh)} rows only repeat a stale reading, "
                "and were left out."
            )
            rows.keep(fresh)
    time_s, distance_m = rows.values["time"], rows.values["distance"]
    for role in SPEEDS:
        if role not in rows.values:
            continue
        speed_mps, title = rows.values[role], chosen[role].title
        known = np.isfinite(speed_mps)
        if not known.any():
            del rows.values[role]
        elif role == "speed" and readings.is_range_rate(time_s, distance_m, speed_mps):
            notes.append(f"{title} is only the change in distance, not the robot's own speed.")
            del rows.values[role]
        else:
            if role != "true_speed":
                speed_mps[~known] = np.interp(time_s[~known], time_s[known], speed_mps[known])
            if readings.points_away(time_s, distance_m, speed_mps):
                notes.append(f"{title} is negative on an approach, so its sign was turned.")
                speed_mps *= -1
