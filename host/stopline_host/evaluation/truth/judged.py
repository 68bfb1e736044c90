"""When a stop was needed: by the user's labels, the bumper, a true distance, then hindsight."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged, since_s
from stopline_host.evaluation.trace import MOVING_MPS, Trace, toward
from stopline_host.evaluation.truth.ahead import Ahead, find_ahead, follow_into_blind_zone
from stopline_host.evaluation.truth.impacts import MOMENT_S, find_impacts, place_what_was_hit
from stopline_host.evaluation.truth.labels import Correction
from stopline_host.evaluation.truth.unknown import Lost, Unknown, find_unknown
from stopline_host.neuron import Rule

CLEAR_SPAN_S = 3.0  # of clear driving is one true negative
SMOOTHED = "the smoothed readings"  # hindsight, as the user is told of it


@dataclass(frozen=True)
class Truth:
    """What happened, whatever the rule."""

    aheads: list[Ahead]
    impacts: dict[int, str]
    corrections: list[Correction]
    given: Flags | None  # a table's own column of labels
    is_measured: bool  # a table gives the labels or the true distance


@dataclass(frozen=True)
class Judged:
    """The truth under one rule, with one entry a step."""

    distance_m: Floats  # to the most pressing thing in the way; NaN if none is known
    closing_mps: Floats
    needed: Flags  # before the user's corrections
    near: Flags  # on an approach: within one more margin of the rule's line
    excused: Flags  # the rule does not hold: in close-up, or steering clear
    doubtful: Flags  # the log cannot show that the way was clear
    group: Indices  # rises with each approach, and each span of clear driving
    label: Flags  # after the corrections
    scored: Flags  # the readings that count
    left_out: Counter[str]  # the other readings, by why
    unknown: list[Unknown]
    lost: list[Lost]


def find_truth(
    trace: Trace,
    corrections: list[Correction],
    given: Flags | None = None,
    true_m: Floats | None = None,
    true_mps: Floats | None = None,
) -> Truth:
    aheads = find_ahead(trace, true_m, true_mps)
    is_measured = given is not None or true_m is not None
    impacts = find_impacts(trace, aheads)
    for ahead in aheads:
        follow_into_blind_zone(trace, ahead)
    place_what_was_hit(trace, aheads, impacts)
    return Truth(aheads, impacts, corrections, given, is_measured)


def judge(trace: Trace, truth: Truth, rule: Rule) -> Judged:
    time_s = trace.time_s
    distance_m, closing_mps = _most_pressing(trace, truth.aheads, rule)
    slack_m = rule.slack_m(distance_m, closing_mps)
    close_up = np.isfinite(trace.close_up_m)
    steering = (slack_m < rule.margin_m) & (trace.arc_m < distance_m)
    for step in truth.impacts:
        steering[trace.between(time_s[step] - MOMENT_S, time_s[step])] = False
    needed = (slack_m < 0) & ~close_up & ~steering if truth.given is None else truth.given
    near = bridged((slack_m < rule.margin_m) | needed, time_s, SAME_APPROACH_S)
    group = _groups(trace, near)

    moving = trace.driven | trace.rolling & trace.braked
    unknown: list[Unknown] = []
    lost: list[Lost] = []
    if not truth.is_measured:
        unknown, lost = find_unknown(trace, truth.aheads, truth.corrections, rule.margin_m)
    doubtful = np.zeros(time_s.size, bool)
    for each in unknown:
        doubtful[trace.between(each.start_s, each.end_s)] = True
    for thing in lost:
        doubtful[thing.first : thing.after] = True
    doubtful &= ~needed

    reasons = {
        "standing still, turning or backing away": ~moving,
        "of a sensor that faces away": _faces_away(trace),
        "in close-up": close_up,
        "steering clear": steering,
        "that cannot be judged": doubtful,
        "with nothing in sight": np.isnan(distance_m) & np.isnan(trace.gap_m),
        "inside the margin but moving away": (distance_m < rule.margin_m) & ~needed,
    } | _parked_or_starting(trace, truth, needed, closing_mps)
    if truth.is_measured:
        del reasons["inside the margin but moving away"]
    if truth.given is not None:
        reasons = {}
    label, vouched, ignored = _corrected(trace, truth.corrections, needed, group)
    scored, left_out = trace.is_reading, Counter[str]()
    for why, flags in (reasons | {"that your labels ignore": ignored}).items():
        flags = scored & flags & ~(vouched & moving & (label | np.isfinite(trace.gap_m)))
        if count := np.count_nonzero(flags):
            left_out[why] = int(count)
            scored &= ~flags
    excused = close_up | steering
    return Judged(
        distance_m, closing_mps, needed, near, excused, doubtful & ~vouched, group, label, scored,
        left_out, unknown, lost,
    )  # fmt: skip


def _most_pressing(trace: Trace, aheads: list[Ahead], rule: Rule) -> tuple[Floats, Floats]:
    """Of the things that the sensors see the way that the robot goes."""
    if len(aheads) == 1 and trace.watched.all():
        return aheads[0].distance_m, aheads[0].closing_mps
    distance_m, closing_mps = np.full((2, trace.time_s.size), np.nan)
    for ahead in aheads:
        slack_m = rule.slack_m(ahead.distance_m, ahead.closing_mps)
        worse = np.isfinite(slack_m) & ~(slack_m >= rule.slack_m(distance_m, closing_mps))
        worse &= trace.faces_the_way(ahead.sensor)
        distance_m[worse], closing_mps[worse] = ahead.distance_m[worse], ahead.closing_mps[worse]
    return distance_m, closing_mps


def _faces_away(trace: Trace) -> Flags:
    ways = np.sign([toward(sensor) for sensor in trace.profile.sensors]).astype(np.int8)
    away: Flags = ways[trace.sensor] != trace.way
    return away


def _groups(trace: Trace, near: Flags) -> Indices:
    began_s = since_s(np.diff(near, prepend=True), trace.time_s)
    clear_span = np.where(near, -1, np.minimum(began_s, trace.time_s) // CLEAR_SPAN_S)
    changes = (np.diff(clear_span) != 0) | (np.diff(trace.leg) != 0)
    return np.cumsum(np.r_[False, changes], dtype=np.int32)


def _parked_or_starting(
    trace: Trace, truth: Truth, needed: Flags, closing_mps: Floats
) -> dict[str, Flags]:
    """A recording does not say what its robot was asked to do, so that is inferred."""
    if trace.kind != "recording":
        return {}
    resting = np.isnan(trace.speed_mps) & needed & (np.abs(closing_mps) < MOVING_MPS)
    arriving = ~resting | (np.diff(truth.aheads[0].track, prepend=-2) != 0)
    readings = np.cumsum(trace.is_reading, dtype=np.int32)
    firsts = np.flatnonzero(np.diff(trace.leg, prepend=-1))
    earlier = np.repeat(
        (readings - trace.is_reading)[firsts], np.diff(firsts, append=readings.size)
    )
    return {
        "before the third one, when a robot would not have set off": readings - earlier <= 2,
        "that count as parked inside the line": since_s(arriving, trace.time_s) >= SAME_APPROACH_S,
    }


def _corrected(
    trace: Trace, corrections: list[Correction], needed: Flags, group: Indices
) -> tuple[Flags, Flags, Flags]:
    """The labels, the steps that the user has labelled, and those to ignore."""
    label = needed.copy()
    vouched, ignored = np.zeros((2, needed.size), bool)
    for start_s, end_s, word in corrections:
        is_needed = word in ("needed", "miss")
        if start_s < end_s:
            steps = trace.between(start_s, end_s)
        elif is_needed:
            start_s -= MOMENT_S * (word == "miss")
            steps = trace.between(start_s, start_s + MOMENT_S)
        else:
            at = group[trace.step_at(start_s)]
            steps = slice(np.searchsorted(group, at), np.searchsorted(group, at, "right"))
        label[steps] = is_needed
        ignored[steps] = word == "ignore"
        vouched[steps] = word != "ignore"
    return label, vouched, ignored
