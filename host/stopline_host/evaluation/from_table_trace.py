"""A timed table, step by step, after it has been through the firmware's tracker."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Floats, Indices
from stopline_host.evaluation.trace import MOVING_MPS, Trace, carried, is_for_obstacle, tracked
from stopline_host.evaluation.truth.hindsight import noise_m
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

if TYPE_CHECKING:
    from stopline_host.tables import Table

_USUAL_MPS2 = 3.0  # the hardest braking in the recordings
_FASTEST_OBSTACLE_MPS = 2.0
_HOLE_S = 1.0  # without rows for longer, an approach could have come and gone
_MAX_RANGE_M = LIMITS["sensor_reach_m"][1]
_MAX_SPEED_MPS = LIMITS["top_speed_mps"][1]


def trace_table(table: "Table", time_s: Floats, neuron: Neuron, rule: Rule) -> Trace:
    """Feed a recording to the core, as if its robot asked to go on throughout."""
    from stopline_host.runs.model import Segment
    from stopline_host.runs.replayer import through_core

    assert table.distance_m is not None
    assert table.status is not None
    range_m = table.distance_m
    status = np.where(range_m > _MAX_RANGE_M, codes.CLEAR, table.status).astype(np.intp)
    leg = np.zeros(time_s.size, np.intp) if table.group is None else table.group.astype(np.intp)
    new_leg = np.diff(leg, prepend=-1) != 0
    step_s = np.where(new_leg, 0, np.diff(time_s, prepend=0))

    # A measured closing speed helps the tracker just as its own speed does.
    speed_mps = table.speed_mps if table.closing_mps is None else table.closing_mps
    moved_m = np.zeros(time_s.size)
    if speed_mps is not None:
        moved_m = np.clip(speed_mps, -_MAX_SPEED_MPS, _MAX_SPEED_MPS) * np.minimum(step_s, 1)
        if _is_following(np.diff(range_m), moved_m[1:], step_s[1:]):
            speed_mps, moved_m = None, np.zeros(time_s.size)
    travel_m = np.cumsum(moved_m)
    period_s = float(np.median(step_s[1:])) if time_s.size > 1 else 1.0
    # Without a speed, the robot's own starts and stops reach the tracker as noise.
    swing_m = min(_USUAL_MPS2 * period_s**2, 0.1) if speed_mps is None else 0
    scatter_m = noise_m((range_m + travel_m)[status == codes.VALID])
    profile = Profile().with_figures(
        sensor_period_s=float(np.clip(period_s, *LIMITS["sensor_period_s"])),
        sensor_delay_s=0,
        sensor_reach_m=_MAX_RANGE_M,
        sensor_blind_m=0,
        sensor_noise_m=min(1, max(0.01, swing_m, scatter_m)),
        # Its brakes are unknown, so the stopping-distance guard is given nothing to add.
        brake_lag_s=0,
        brake_decel_mps2=LIMITS["brake_decel_mps2"][1],
        start_duty=0.5,  # above the request, so that the core presumes no speed from it
        encoders="none" if speed_mps is None else "quadrature",
        metres_per_count=max(1e-4, round(float(np.abs(moved_m).max()) / 4000, 6)),
    )
    counts = np.diff(np.rint(travel_m / profile.metres_per_count), prepend=0)
    columns = (np.rint(time_s * 1000) % 2**30, status, np.nan_to_num(range_m * 1000) + 0.5, counts)
    *heard, wheel = (np.minimum(column, 2**30).astype(np.int32) for column in columns)
    want, events = (np.broadcast_to(np.int32(each), wheel.size) for each in (1, codes.RESUME))
    edges = [*np.flatnonzero(new_leg).tolist(), wheel.size]
    legs = (Segment(start, stop, ()) for start, stop in pairwise(edges))
    inputs = dict(zip(("now_ms", "status", "range_mm"), heard, strict=True))
    inputs |= {"left_counts": wheel, "right_counts": wheel, "events": events}
    inputs |= {"want_left": want, "want_right": want}
    decided = through_core(fold(profile, neuron, rule), inputs, legs)

    # The robot drove on whatever the core said, which the core takes for faults.
    reason: Indices = decided.reason.astype(np.intp)
    reason = carried(reason, reason < codes.FIRST_LATCHED)
    gap_m, closing_mps = tracked(decided.gap_mm, decided.closing_mm_s)
    own_mps = table.speed_mps
    holes = np.flatnonzero(step_s > max(_HOLE_S, 5 * period_s))
    return Trace(
        name=table.name,
        kind="recording",
        profile=profile,
        neuron=neuron,
        rule=rule,
        time_s=time_s,
        row=table.line.astype(np.intp),
        status=status,
        range_m=range_m,
        gap_m=gap_m,
        closing_mps=closing_mps,
        speed_mps=np.full(time_s.size, np.nan) if own_mps is None else own_mps,
        travel_m=travel_m,
        reason=reason,
        says_stop=decided.neuron_says_stop,
        events=np.zeros(time_s.size, np.intp) if table.events is None else table.events,
        forward=np.ones(time_s.size, bool) if own_mps is None else own_mps > MOVING_MPS,
        braked=is_for_obstacle(reason),
        leg=np.cumsum(new_leg),
        test=np.zeros(time_s.size, bool) if table.is_test is None else table.is_test,
        gaps_s=[(float(time_s[hole - 1]), float(time_s[hole])) for hole in holes],
        incomplete=bool(holes.size),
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
    untracked = (closing_mps > _FASTEST_OBSTACLE_MPS) & np.isnan(trace.gap_m)
    if trace.profile.encoders == "none" and np.count_nonzero(untracked) > 4:
        notes.append("The range falls too fast to be tracked alone. Add the robot's own speed.")
    if not trace.forward.any():
        notes.append("Its speed never shows the robot driving forward. Check that column.")
    return notes


def _is_following(change_m: Floats, moved_m: Floats, step_s: Floats) -> bool:
    """Whether what is ahead mostly moves away faster than the tracker allows an obstacle to."""
    fast = change_m + moved_m > _FASTEST_OBSTACLE_MPS * step_s
    return bool(np.count_nonzero(fast) > 0.75 * np.count_nonzero(np.isfinite(change_m)))
