"""Where the log cannot show whether the robot was safe.

A robot that pushes on a silent wall logs just what one on an open floor does. Only a bumper, a
label, or an echo that keeps coming nearer shows that it was rolling freely.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats
from stopline_host.evaluation.spans import bridged, spans
from stopline_host.evaluation.trace import MOVING_MPS, Trace, carried, toward
from stopline_host.evaluation.truth.ahead import Ahead
from stopline_host.evaluation.truth.hindsight import slope
from stopline_host.evaluation.truth.labels import Correction

Cause = Literal["no echo", "lost echo", "steady echo", "too close", "too brief", "silent stop"]
Span = tuple[int, int]  # the first step, and the one after the last

LONG_S = 2.0  # of driving with no echo, in one run, could hide a crash
SHORTEST_S = 0.5  # setting off, or making a new thing out, takes this long
_HALT_S = 0.2
_SOON_S = 1.0
_ROLLED_M = 0.06
_STEADY_MPS = 0.025
_BRISK_MPS = 0.2
_GENTLE_ARC_M = 1.0
_STRAIGHT_ON = math.cos(math.radians(30))
_LANE_M = 0.16  # half a robot, and a little to spare
_SAME_THING_M = 0.25
_SLOWEST_SHARE = 0.3  # of the speed that an uncalibrated kit believes


class Unknown(NamedTuple):
    cause: Cause
    start_s: float
    end_s: float
    readings: int

    @classmethod
    def of(cls, cause: Cause, trace: Trace, first: int, after: int) -> "Unknown":
        start_s, end_s = trace.time_s[[first, after - 1]].tolist()
        return cls(cause, start_s, end_s, int(np.count_nonzero(trace.status[first:after])))

    @property
    def seconds(self) -> float:
        """Of driving. A stop that cannot be judged is no danger, however long it lasts."""
        return 0.0 if self.cause == "silent stop" else self.end_s - self.start_s


class Lost(NamedTuple):
    """A thing that fell silent as the robot came nearer, and was never shown to have left."""

    first: int  # the steps from its last echo until the robot turned, or the log ends
    after: int
    passed: int | None  # where the robot should have run into it


def could_hide_a_crash(unknown: list[Unknown]) -> bool:
    """For one run. A moment without an echo is usual; the other causes are signs of trouble."""
    causes = {each.cause for each in unknown} - {"no echo", "silent stop"}
    return bool(causes) or sum(each.seconds for each in unknown) >= LONG_S


def find_unknown(
    trace: Trace, aheads: list[Ahead], corrections: list[Correction], margin_m: float
) -> tuple[list[Unknown], list[Lost]]:
    echoes = _Echoes.of(trace, aheads)
    lost = [each for ahead in aheads for each in _lost_things(trace, ahead, echoes.shown_m)]
    unvouched = np.isnan(trace.close_up_m)
    for start_s, end_s, _ in corrections:
        if start_s < end_s:
            unvouched[trace.between(start_s, end_s)] = False
    driven = (trace.forward | trace.backward) & unvouched
    found: list[tuple[Cause, int, int]] = []
    for ahead in aheads:
        for first, after in _too_brief(trace, ahead, driven, margin_m):
            found.append(("too brief", first, after))
            driven[first:after] = False
    if trace.has_bumper:
        unvouched &= trace.way < 0
        driven &= unvouched
    found += _without_echo(trace, echoes, driven, lost)
    if trace.kind != "recording":  # its sensor and motors are unknown
        found += [("steady echo", *each) for each in _no_nearer(trace, echoes, driven)]
        found += [("too close", *each) for a in aheads for each in _too_close(trace, a, unvouched)]
    return [Unknown.of(cause, trace, first, after) for cause, first, after in found], lost


class _Echoes(NamedTuple):
    """What all the sensors together show of the robot's motion, at each step."""

    in_sight: Flags  # of a sensor that looks along the way
    changing: Flags
    onward_mps: Floats
    shown_m: Floats  # the travel that they vouch for, so far

    @classmethod
    def of(cls, trace: Trace, aheads: list[Ahead]) -> "_Echoes":
        onward_mps = np.zeros(trace.time_s.size)
        in_sight, changing = np.zeros((2, trace.time_s.size), bool)
        for ahead in aheads:
            way = trace.way if toward(ahead.sensor) > 0 else -trace.way
            np.fmax(onward_mps, ahead.falling_mps * way, out=onward_mps)
            changing |= np.abs(ahead.falling_mps) > _STEADY_MPS
            if abs(toward(ahead.sensor)) > _STRAIGHT_ON:
                in_sight |= np.isfinite(ahead.distance_m)
        shown_m = np.cumsum(onward_mps * np.diff(trace.time_s, prepend=trace.time_s[0]))
        return cls(in_sight, changing, onward_mps, shown_m)


def _stretches(trace: Trace, flags: Flags, driven: Flags, least_s: float) -> list[Span]:
    found = spans(bridged(flags & driven, trace.time_s, SHORTEST_S / 2) & driven)
    return [(a, b) for a, b in found if trace.time_s[b - 1] - trace.time_s[a] >= least_s]


def _without_echo(
    trace: Trace, echoes: _Echoes, driven: Flags, lost: list[Lost]
) -> Iterator[tuple[Cause, int, int]]:
    """A robot that is then seen rolling on cannot have been stuck. But it may have run over, or
    chased off, a thing that it had heard."""
    passed = np.sort([each.passed for each in lost if each.passed is not None])
    for first, after in _stretches(trace, ~echoes.in_sight & ~echoes.changing, driven, SHORTEST_S):
        last = after - 1
        soon = min(trace.step_at(trace.time_s[last] + _SOON_S), trace.leg_end(last) - 1)
        if np.searchsorted(passed, first) < np.searchsorted(passed, after):
            yield "lost echo", first, after
        elif echoes.shown_m[soon] - echoes.shown_m[last] < _ROLLED_M:
            yield "no echo", first, after


def _no_nearer(trace: Trace, echoes: _Echoes, driven: Flags) -> Iterator[Span]:
    """A range may level off for a moment on a curve, but only a crash ends its fall at once."""
    driven = driven & (trace.arc_m > _GENTLE_ARC_M)
    should_move = _should_move(trace, echoes)
    for steady, after in _stretches(trace, echoes.in_sight & ~echoes.changing, driven, _HALT_S):
        first = steady + int(should_move[steady:after].argmax())
        if not should_move[first]:
            continue
        before = trace.between(trace.time_s[first] - SHORTEST_S, trace.time_s[first])
        halted = echoes.onward_mps[before].max() > _BRISK_MPS and driven[before].all()
        if halted or trace.time_s[after - 1] - trace.time_s[first] >= _SOON_S:
            yield first, after


def _too_close(trace: Trace, ahead: Ahead, unvouched: Flags) -> Iterator[Span]:
    """A thing that came into the blind zone at speed may have gone on to touch."""
    inside = (ahead.distance_m < ahead.sensor.blind_m + 0.01) & unvouched
    for first, after in spans(bridged(inside, trace.time_s, SHORTEST_S)):
        before = trace.between(trace.time_s[first] - _HALT_S, trace.time_s[first])
        came_mps = np.nanmax(ahead.closing_mps[before], initial=0)
        if came_mps > max(_BRISK_MPS, ahead.sensor.blind_m / 2 / _HALT_S):
            yield first, after


def _too_brief(trace: Trace, ahead: Ahead, driven: Flags, margin_m: float) -> list[Span]:
    """Readings inside the margin that lasted too long for ghosts, but are too few to follow."""
    inside = (ahead.range_m < margin_m) & ~(ahead.distance_m < 2 * margin_m)
    inside &= driven & trace.faces_the_way(ahead.sensor)
    if not inside.any():
        return []
    its = trace.sensor == trace.profile.sensors.index(ahead.sensor)
    read = np.flatnonzero(trace.is_reading & its).tolist()
    return [
        (read[first], read[after - 1] + 1)
        for first, after in spans(inside[read])
        if (after - first) * ahead.sensor.period_s >= SHORTEST_S
    ]


def _should_move(trace: Trace, echoes: _Echoes) -> Flags:
    """A low duty may not be enough to turn the wheels."""
    rolls = (echoes.onward_mps > 2 * MOVING_MPS) & (trace.forward | trace.backward)
    moved_it: Flags = trace.effort >= carried(np.where(rolls, trace.effort, np.inf), rolls)
    if trace.profile.encoders == "none":
        return moved_it | (trace.effort >= trace.profile.creep_duty)
    return moved_it | (np.abs(slope(trace.time_s, trace.travel_m, _HALT_S)) > 2 * MOVING_MPS)


def _lost_things(trace: Trace, ahead: Ahead, shown_m: Floats) -> list[Lost]:
    """`shown_m` is the travel that echoes vouch for."""
    track, distance_m = ahead.track, ahead.distance_m
    edges = np.flatnonzero(np.diff(track, prepend=-1, append=-1))
    starts, ends = edges[:-1], edges[1:] - 1
    starts, ends = starts[track[starts] >= 0], ends[track[starts] >= 0]
    moving = trace.faces_the_way(ahead.sensor) & (trace.driven | (ahead.speed_mps > MOVING_MPS))
    aside = math.asin(math.sqrt(1 - toward(ahead.sensor) ** 2))
    lane_m = _LANE_M / math.sin(min(aside + math.radians(ahead.sensor.narrow_deg), math.pi / 2))
    found = []
    for last in ends[moving[ends] & (ahead.closing_mps[ends] > -MOVING_MPS)].tolist():
        gap_m, after = distance_m[last], trace.leg_end(last)
        if gap_m > ahead.sensor.reach_m or last + 1 == after:
            continue
        share = 1.0
        if trace.profile.encoders == "none":
            share = ahead.closing_mps[last] / max(ahead.speed_mps[last], MOVING_MPS)
        share = min(max(share, _SLOWEST_SHARE), 1)
        # Nothing is remembered beyond the reach of this much driving.
        goal_m = ahead.travel_m[last] + (gap_m + _SAME_THING_M) / share
        after = min(after, _first_beyond(ahead.travel_m, last, after, goal_m) + 1)
        left_m = gap_m - share * (ahead.travel_m[last:after] - ahead.travel_m[last])
        again = starts[np.searchsorted(starts, last, "right") : np.searchsorted(starts, after)]
        if np.any(distance_m[again] < left_m[again - last] + _SAME_THING_M):
            continue
        reached = np.flatnonzero(left_m <= 0)[:1] + last
        if reached.size and (trace.has_bumper or shown_m[after - 1] - shown_m[last] > gap_m):
            continue
        in_the_way = reached.size and gap_m < lane_m
        found.append(Lost(last + 1, after, int(reached[0]) if in_the_way else None))
    return found


def _first_beyond(travel_m: Floats, first: int, after: int, goal_m: float) -> int:
    """Within a leg the robot goes one way, so its travel is in order."""
    return first + int(np.searchsorted(travel_m[first:after], goal_m))
