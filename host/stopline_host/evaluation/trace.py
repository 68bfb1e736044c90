"""A run or a timed table, step by step, after it has been through the firmware's core."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.hindsight import noise_m
from stopline_host.evaluation.spans import onsets, spans
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

if TYPE_CHECKING:
    from stopline_host.runs import Run
    from stopline_host.tables import Table

MOVING_MPS = 0.03
_USUAL_MPS2 = 3.0  # the hardest braking in the recordings
_FASTEST_OBSTACLE_MPS = 2.0
_HOLE_S = 1.0  # without rows for longer, an approach could have come and gone
_MAX_RANGE_M = LIMITS["sensor_reach_m"][1]
_MAX_SPEED_MPS = LIMITS["top_speed_mps"][1]


class Stop(NamedTuple):
    time_s: float
    end_s: float
    distance_m: float  # as tracked; NaN if nothing was
    speed_mps: float
    reason: str
    first: int  # its steps
    after: int


def is_for_obstacle(reason: Indices) -> Flags:
    return (reason >= codes.FIRST_BRAKING) & (reason < codes.FIRST_WAITING)


@dataclass(frozen=True)
class Trace:
    name: str
    kind: Literal["guarded", "shadow", "recording"]  # a recording's robot did not obey the core
    profile: Profile
    neuron: Neuron
    rule: Rule
    # One entry a step.
    time_s: Floats
    row: Indices
    status: Indices
    range_m: Floats  # as read; NaN without a distance
    gap_m: Floats  # as tracked; NaN when nothing is
    closing_mps: Floats
    speed_mps: Floats
    travel_m: Floats
    reason: Indices
    says_stop: Flags
    events: Indices
    forward: Flags  # driven forward
    braked: Flags
    leg: Indices  # rises at each gap in the log, and where turning or reversing begins or ends
    test: Flags  # as a table's own split column has it
    gaps_s: list[tuple[float, float]] = field(default_factory=list)
    incomplete: bool = False

    @cached_property
    def stops(self) -> list[Stop]:
        """Each brake that the core chose, once however long it held."""
        was_moving = np.r_[False, self.forward[:-1]] | (self.speed_mps > MOVING_MPS)
        was_moving |= self.kind == "recording"
        latched = self.reason >= codes.FIRST_LATCHED
        newly_latched = latched & (np.diff(self.reason, prepend=0) != 0)
        # A log may open on a latch that the run before it, or an earlier part, has counted.
        newly_latched[0] &= bool(self.events[0]) and not self.events[0] & codes.LATE
        # Ending a program presses the stop button, which stops nothing if the brake is on.
        pressed = self.reason == codes.REASONS.index("stop button")
        newly_latched &= ~(pressed & np.r_[True, self.braked[:-1]])
        for_obstacle = onsets(is_for_obstacle(self.reason)) & was_moving
        stops = []
        for first, after in spans(self.braked):
            held = slice(first, after)
            starts = {
                *np.flatnonzero(for_obstacle[held])[:1],
                *np.flatnonzero(newly_latched[held]),
            }
            stops += [self._stop(first + int(start), after) for start in sorted(starts)]
        return stops

    def _stop(self, first: int, after: int) -> Stop:
        values = self.time_s[first], self.time_s[after - 1], self.gap_m[first]
        time_s, end_s, distance_m = map(float, values)
        reason = codes.REASONS[self.reason[first]]
        return Stop(time_s, end_s, distance_m, float(self.speed_mps[first]), reason, first, after)


def _tracked(gap_mm: Indices, closing_mm_s: Indices) -> tuple[Floats, Floats]:
    nothing = np.where(gap_mm < 0, np.nan, 0)
    return gap_mm / 1000 + nothing, closing_mm_s / 1000 + nothing


def trace_run(run: "Run") -> Trace:
    from stopline_host.runs import replay

    again = replay(run)
    speed_mps = again.speed_mm_s / 1000
    left, right = run.left_duty.astype(np.intp), run.right_duty.astype(np.intp)
    forward = (left + right > 0) & (left * right >= 0)
    braked = (left == 0) & (right == 0)
    new_leg = np.diff(~forward & ~braked, prepend=False)
    step_s = np.diff(run.time_s, prepend=run.time_s[0])
    starts = [segment.start for segment in run.segments]
    new_leg[starts], step_s[starts] = True, 0

    if run.profile.encoders == "none":
        moved_m = speed_mps * step_s
    else:
        counts = run.left_counts.astype(float), run.right_counts.astype(float)
        if run.profile.encoders == "single":
            counts = counts[0] * _direction(left), counts[1] * _direction(right)
        moved_m = (counts[0] + counts[1]) / 2 * run.profile.metres_per_count
    lost = [(gap.start_s, gap.end_s) for gap in run.gaps if gap.cause != "parked"]
    gap_m, closing_mps = _tracked(again.gap_mm, again.closing_mm_s)
    return Trace(
        name=run.name,
        kind="shadow" if run.profile.shadow else "guarded",
        profile=run.profile,
        neuron=run.neuron,
        rule=run.rule,
        time_s=run.time_s,
        row=run.step,
        status=np.where(run.events & (codes.PAUSED | codes.LATE), codes.NO_READING, run.status),
        range_m=np.where(run.status == codes.VALID, run.range_mm / 1000, np.nan),
        gap_m=gap_m,
        closing_mps=closing_mps,
        speed_mps=speed_mps,
        travel_m=np.cumsum(moved_m),
        reason=run.reason.astype(np.intp),
        says_stop=run.neuron_says_stop,
        events=run.events,
        forward=forward,
        braked=braked,
        leg=np.cumsum(new_leg),
        test=np.zeros(len(run), bool),
        gaps_s=lost,
        incomplete=bool(lost or run.end_lost or run.damaged_bytes),
    )


def _carried(values: Indices, known: Flags) -> Indices:
    """Each unknown value replaced by the last known one, or by the first value."""
    return values[np.maximum.accumulate(np.where(known, np.arange(values.size), 0))]


def _direction(duty: Indices) -> Indices:
    """The way a wheel was last driven before each step: one encoder channel cannot tell."""
    before = np.r_[1, np.sign(duty[:-1])]
    return _carried(before, before != 0)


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
    profile = Profile(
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
    inputs = *heard, wheel, wheel, want, want, events
    decided = through_core(fold(profile, neuron, rule), inputs, legs)

    # The robot drove on whatever the core said, which the core takes for faults.
    reason: Indices = decided.reason.astype(np.intp)
    reason = _carried(reason, reason < codes.FIRST_LATCHED)
    gap_m, closing_mps = _tracked(decided.gap_mm, decided.closing_mm_s)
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
    if trace.profile.sensor_period_s in LIMITS["sensor_period_s"]:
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
