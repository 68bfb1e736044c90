"""When a stop was needed: from the user's labels, the bumper, a true distance, then hindsight."""

from dataclasses import dataclass

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged, onsets, since_s
from stopline_host.evaluation.trace import MOVING_MPS, Trace
from stopline_host.evaluation.truth.hindsight import (
    GHOST_S,
    Hindsight,
    look_back,
    slope,
    too_close,
)
from stopline_host.evaluation.truth.labels import Correction
from stopline_host.neuron import Rule

CLEAR_SPAN_S = 3.0  # of clear driving is one true negative
CONTACT_M = 0.04
_SLIDE_S = 2.0  # a bump this soon after driving is the robot's doing, whatever the wheels say
_BLIND_EDGE_M = 0.03
_SAME_THING_M = 0.2
_MOMENT_S = 0.5  # the readings that a bump, or a single labelled time, stands for


@dataclass(frozen=True)
class Truth:
    """One entry a step."""

    seen: Hindsight
    distance_m: Floats  # NaN where nothing is known to be ahead
    closing_mps: Floats
    speed_mps: Floats  # the robot's own
    impacts: dict[int, str]  # step: "bump", "stall" or "contact"


@dataclass(frozen=True)
class Judged:
    """The truth under one rule. One entry a step."""

    needed: Flags  # before the user's corrections
    near: Flags  # on an approach: within one more margin of the rule's line
    group: Indices  # rises with each approach, and each span of clear driving
    label: Flags  # after the corrections
    scored: Flags  # the readings that count


def find_truth(
    trace: Trace, true_m: Floats | None = None, true_mps: Floats | None = None
) -> Truth:
    time_s = trace.time_s
    range_m = np.where(trace.status == codes.VALID, trace.range_m, np.nan)
    range_m[trace.status == codes.NEAR] = trace.profile.front.blind_m
    noise_m = trace.profile.front.noise_m
    blind = too_close(range_m, noise_m) & (trace.profile.front.blind_m > 0)
    seen = look_back(time_s, np.where(blind, np.nan, range_m), trace.travel_m, trace.leg, noise_m)
    closing_mps = seen.closing_mps.copy()
    distance_m = seen.distance_m - closing_mps * trace.profile.front.delay_s
    if true_m is not None:
        known = np.isfinite(true_m)
        smoothed = look_back(time_s, true_m, trace.travel_m, trace.leg, noise_m)
        distance_m[known] = true_m[known]
        closing_mps[known] = np.nan_to_num(smoothed.closing_mps[known])
    if true_mps is not None:
        np.copyto(closing_mps, true_mps, where=np.isfinite(true_mps))

    speed_mps = slope(time_s, trace.travel_m)
    impacts = _impacts(trace, distance_m, closing_mps)
    distance_m[blind], closing_mps[blind] = trace.profile.front.blind_m / 2, speed_mps[blind]
    _follow_into_blind_zone(trace, seen.believed, distance_m, closing_mps, speed_mps)
    for step in (step for step, cause in impacts.items() if cause != "contact"):
        # How long the thing had stood there is unknown, so only the last moment is claimed, and
        # if the sensor glimpsed it, only from then on.
        last = np.arange(np.searchsorted(time_s, time_s[step] - _MOMENT_S), step + 1)
        ahead_m = np.maximum(trace.travel_m[step] - trace.travel_m[last], 0)
        glimpsed = range_m[last] < ahead_m + _SAME_THING_M
        unseen = ~(distance_m[last] < ahead_m + _SAME_THING_M)
        unseen[: glimpsed.argmax()] = False
        distance_m[last[unseen]] = ahead_m[unseen]
        closing_mps[last[unseen]] = speed_mps[last[unseen]]
    return Truth(seen, distance_m, closing_mps, speed_mps, impacts)


def _follow_into_blind_zone(
    trace: Trace, believed: Flags, distance_m: Floats, closing_mps: Floats, speed_mps: Floats
) -> None:
    """Readings there mean nothing, so the obstacle is kept in place until the robot is still."""
    if trace.kind == "recording":
        return
    rolling = speed_mps > MOVING_MPS
    edge_m = trace.profile.front.blind_m + _BLIND_EDGE_M + closing_mps * GHOST_S / 2
    soon = np.searchsorted(trace.time_s, trace.time_s + 2 * GHOST_S).clip(max=rolling.size - 1)
    good = np.cumsum(believed & (distance_m < edge_m + 0.1))
    fading = (good[soon] - good) * trace.profile.front.period_s < GHOST_S
    blind = rolling & fading & (distance_m < edge_m)
    ends = np.r_[np.flatnonzero(~rolling | (np.diff(trace.leg, prepend=0) != 0)), rolling.size]
    done = 0
    for step in np.flatnonzero(onsets(blind)):
        if step >= done:
            limit = np.searchsorted(trace.time_s, trace.time_s[step] + _SLIDE_S)
            done = min(ends[np.searchsorted(ends, step, "right")], limit)
            gone_m = trace.travel_m[step:done] - trace.travel_m[step]
            distance_m[step:done] = np.maximum(distance_m[step] - gone_m, 0)
            closing_mps[step:done] = speed_mps[step:done]


def _impacts(trace: Trace, distance_m: Floats, closing_mps: Floats) -> dict[int, str]:
    if trace.kind == "recording" and not trace.events.any():
        return {}
    reversing = ~trace.forward & ~trace.braked
    driven_s = since_s(trace.forward, trace.time_s)
    # Without encoders, only the range shows that a robot on weak brakes has not come to rest.
    sliding = driven_s < since_s(~trace.forward & ~(closing_mps > 0), trace.time_s)
    lately = ((driven_s < _SLIDE_S) | sliding) & (driven_s < since_s(reversing, trace.time_s))
    signs = {
        "contact": onsets((distance_m < CONTACT_M) & (closing_mps > MOVING_MPS)),
        "stall": onsets(trace.reason == codes.REASONS.index("stall")),
        "bump": onsets(trace.events & codes.BUMPER > 0),
    }
    if trace.kind == "recording":  # its robot's blind zone and motors are unknown
        signs = {"bump": signs["bump"]}
    ours = lately | (trace.speed_mps > MOVING_MPS)
    return {int(step): cause for cause, at in signs.items() for step in np.flatnonzero(at & ours)}


def judge(
    trace: Trace, truth: Truth, rule: Rule, corrections: list[Correction], given: Flags | None
) -> Judged:
    """`given` is a table's own column of labels."""
    time_s = trace.time_s
    slack_m = rule.slack_m(truth.distance_m, truth.closing_mps)
    needed = slack_m < 0 if given is None else given
    near = bridged((slack_m < rule.margin_m) | needed, time_s, SAME_APPROACH_S)
    began_s = since_s(np.diff(near, prepend=True), time_s)
    clear_span = np.where(near, -1, np.minimum(began_s, time_s) // CLEAR_SPAN_S)
    changes = (np.diff(clear_span) != 0) | (np.diff(trace.leg) != 0)
    group = np.r_[0, np.cumsum(changes)]

    is_reading = np.isin(trace.status, (codes.VALID, codes.CLEAR, codes.NEAR))
    moving = trace.forward | (trace.speed_mps > MOVING_MPS) & trace.braked
    # With no speed of its own on record, a robot is parked once it has rested inside the line.
    resting = np.isnan(trace.speed_mps) & needed & (np.abs(truth.closing_mps) < MOVING_MPS)
    arriving = ~resting | (np.diff(truth.seen.track, prepend=-2) != 0)
    moving &= since_s(arriving, time_s) < SAME_APPROACH_S
    if trace.kind == "recording":  # a robot would not have set off before its third reading
        moving &= np.arange(time_s.size) - np.searchsorted(trace.leg, trace.leg) >= 2
    something = np.isfinite(truth.distance_m) | np.isfinite(trace.gap_m)
    scored = is_reading & (moving & something if given is None else True)

    label = needed.copy()
    for start_s, end_s, word in corrections:
        is_needed = word in ("needed", "miss")
        if start_s == end_s and not is_needed:
            at = group[min(int(np.searchsorted(time_s, start_s)), time_s.size - 1)]
            steps = slice(np.searchsorted(group, at), np.searchsorted(group, at, "right"))
        else:
            if start_s == end_s:
                start_s -= _MOMENT_S * (word == "miss")
                end_s = start_s + _MOMENT_S
            steps = slice(
                np.searchsorted(time_s, start_s), np.searchsorted(time_s, end_s, "right")
            )
        label[steps] = is_needed
        if word == "ignore":
            scored[steps] = False
        elif is_needed:
            scored[steps] |= is_reading[steps] & moving[steps]
    return Judged(needed, near, group, label, scored)
