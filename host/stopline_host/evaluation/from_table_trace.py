"""A timed table, step by step, after it has been through the firmware's tracker."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Floats
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged
from stopline_host.evaluation.trace import MOVING_MPS, Trace, tracked
from stopline_host.evaluation.truth.hindsight import noise_m
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

if TYPE_CHECKING:
    from stopline_host.tables import Table

_USUAL_MPS2 = 3.0  # the hardest braking in the recordings
_UNKNOWN_TOP_MPS = 2.0  # allowing for more lets a sonar's ghosts line up like a thing
_HOLE_S = 1.0  # without rows for longer, an approach could have come and gone
_SLOWEST_LIGHT_S = 0.04  # a sensor that answers less often is tracked as a sonar is
_NIMBLE_NOISE_M = 0.045
_MAX_RANGE_M = LIMITS["sensor_reach_m"][1]
_MAX_SPEED_MPS = LIMITS["top_speed_mps"][1]


def trace_table(table: "Table", time_s: Floats, neuron: Neuron, rule: Rule) -> Trace:
    """Its robot's motors and brakes are unknown, so no guard has a say."""
    from stopline_host.evaluation.from_table_tracking import ANEW, Readings, track

    assert table.distance_m is not None
    assert table.status is not None

    def throughout(value: object) -> np.ndarray:
        return np.broadcast_to(np.array(value), time_s.shape)

    range_m, own_mps = table.distance_m, table.speed_mps
    status = np.where(range_m > _MAX_RANGE_M, codes.CLEAR, table.status).astype(np.int8)
    new_leg = np.diff(throughout(0) if table.group is None else table.group, prepend=-1) != 0
    step_s = np.where(new_leg, 0, np.diff(time_s, prepend=0))
    period_s = float(np.median(step_s[1:])) if time_s.size > 1 else 1.0
    is_hole = step_s > max(_HOLE_S, 5 * period_s)

    # A measured closing speed helps the tracker just as its own speed does.
    given_mps = own_mps if table.closing_mps is None else table.closing_mps
    speed_mps = np.clip(
        throughout(0.0) if given_mps is None else given_mps, -_MAX_SPEED_MPS, _MAX_SPEED_MPS
    )
    travel_m = np.cumsum(speed_mps * np.where(is_hole, _HOLE_S, step_s))
    profile = _profile(period_s, noise_m((range_m + travel_m)[status == codes.VALID]), given_mps)
    columns = (
        np.where(new_leg | is_hole, ANEW, np.diff(np.rint(time_s * 1000), prepend=0)),
        status,
        np.rint(np.fmin(range_m, _MAX_RANGE_M) * 1000),
        np.rint(speed_mps * 1000),
        throughout(False) if own_mps is None else np.abs(own_mps) < MOVING_MPS,
    )
    readings = Readings(*(column.astype(np.int32) for column in columns))
    gap_mm, closing_mm_s, says_stop = track(fold(profile, neuron, rule), readings)

    gap_m, closing_mps = tracked(gap_mm, closing_mm_s)
    braked = bridged(says_stop, time_s, SAME_APPROACH_S)
    clear, by_neuron = (np.int8(codes.REASONS.index(reason)) for reason in ("clear", "neuron"))
    return Trace(
        name=table.name,
        kind="recording",
        profile=profile,
        neuron=neuron,
        rule=rule,
        time_s=time_s,
        row=table.line,
        status=status,
        range_m=range_m,
        gap_m=gap_m,
        closing_mps=closing_mps,
        speed_mps=throughout(np.nan) if own_mps is None else own_mps,
        travel_m=travel_m,
        reason=np.where(braked, by_neuron, clear),
        says_stop=says_stop,
        events=throughout(0) if table.events is None else table.events,
        forward=throughout(True) if own_mps is None else own_mps > MOVING_MPS,
        braked=braked,
        leg=np.cumsum(new_leg, dtype=np.int32),
        test=throughout(False) if table.is_test is None else table.is_test,
        gaps_s=[(float(time_s[at - 1]), float(time_s[at])) for at in np.flatnonzero(is_hole)],
        incomplete=bool(is_hole.any()),
    )


def _profile(period_s: float, scatter_m: float, speed_mps: Floats | None) -> Profile:
    """What the table shows of its sensor and its robot."""
    if speed_mps is None:
        # The robot's own starts and stops reach the tracker as noise. But told of much noise, it
        # would average over so long that it lagged behind them.
        swing_m = min(_USUAL_MPS2 * period_s**2, 0.1)
        scatter_m = max(swing_m, min(scatter_m, _NIMBLE_NOISE_M), scatter_m / 2)
    top_mps = _UNKNOWN_TOP_MPS if speed_mps is None else np.abs(speed_mps).max()
    sensor = replace(
        Profile().front,
        period_s=float(np.clip(period_s, *LIMITS["sensor_period_s"])),
        delay_s=0,
        reach_m=_MAX_RANGE_M,
        blind_m=0,
        noise_m=min(max(scatter_m, 0.01), 1),
        is_sonar=period_s >= _SLOWEST_LIGHT_S,
    )
    return Profile(
        sensors=(sensor,),
        top_speed_mps=float(np.clip(top_mps, 1, _MAX_SPEED_MPS)),
        encoders="none" if speed_mps is None else "quadrature",
        metres_per_count=0.001,
    )


def limit_notes(trace: Trace, closing_mps: Floats) -> list[str]:
    """What in a recording the tracker could not be given. Often a unit is wrong."""
    notes = [
        f"No rows from {start_s:.1f} s to {end_s:.1f} s (gaps in all: {len(trace.gaps_s)})."
        for start_s, end_s in trace.gaps_s[:1]
    ]
    beyond = []
    if far := np.count_nonzero(trace.range_m > _MAX_RANGE_M):
        beyond.append(f"{far} distances over {_MAX_RANGE_M:g} m count as nothing in range")
    if fast := np.count_nonzero(np.abs(trace.speed_mps) > _MAX_SPEED_MPS):
        beyond.append(f"{fast} speeds are over {_MAX_SPEED_MPS:g} m/s")
    if trace.profile.front.period_s in LIMITS["sensor_period_s"]:
        beyond.append(f"readings are {np.median(np.diff(trace.time_s)):.3g} s apart")
    notes += [f"At or past the tracker's limits: {each}. Check the unit." for each in beyond]
    untracked = (closing_mps > _UNKNOWN_TOP_MPS) & np.isnan(trace.gap_m)
    if trace.profile.encoders == "none" and np.count_nonzero(untracked) > 4:
        notes.append("The range falls too fast to be tracked alone. Add the robot's own speed.")
    if not trace.forward.any():
        notes.append("Its speed never shows the robot driving forward. Check that column.")
    return notes
