"""A run or a timed table, step by step, after it has been through the firmware's core."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import onsets, spans
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

if TYPE_CHECKING:
    from stopline_host.runs import Run

MOVING_MPS = 0.03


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


def tracked(gap_mm: Indices, closing_mm_s: Indices) -> tuple[Floats, Floats]:
    nothing = np.where(gap_mm < 0, np.nan, 0)
    return gap_mm / 1000 + nothing, closing_mm_s / 1000 + nothing


def trace_run(run: "Run") -> Trace:
    speed_mps = run.speed_mm_s / 1000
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
    gap_m, closing_mps = tracked(run.gap_mm, run.closing_mm_s)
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


def carried(values: Indices, known: Flags) -> Indices:
    """Each unknown value replaced by the last known one, or by the first value."""
    return values[np.maximum.accumulate(np.where(known, np.arange(values.size), 0))]


def _direction(duty: Indices) -> Indices:
    """The way a wheel was last driven before each step: one encoder channel cannot tell."""
    before = np.r_[1, np.sign(duty[:-1])]
    return carried(before, before != 0)
