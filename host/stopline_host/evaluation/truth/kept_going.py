"""Whether a stop before the line was needed: where would the robot have got to without it?"""

from typing import NamedTuple

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Floats
from stopline_host.evaluation.trace import MOVING_MPS, Stop, Trace, toward
from stopline_host.evaluation.truth.ahead import Ahead
from stopline_host.evaluation.truth.judged import CLEAR_SPAN_S, Truth
from stopline_host.evaluation.truth.unknown import Lost
from stopline_host.fold import guard_line_m
from stopline_host.neuron import Rule

GRACE_S = 0.1  # a stop that begins this soon after the line is in time
HORIZON_S = 30.0  # how long the robot is imagined to keep going
_SLOWING_S = 1.0
_STANDING_MPS = 0.15  # a thing that seems slower than this is taken to stay where it is


class Ending(NamedTuple):
    needed: bool
    real: bool  # the thing that it stopped for was there
    fell_silent: bool  # and nothing shows whether it left
    # What the neuron would have been fed, for as long as a stop would still have been in time.
    distance_m: Floats
    closing_mps: Floats


def judge_stop(trace: Trace, truth: Truth, lost: list[Lost], rule: Rule, stop: Stop) -> Ending:
    """Any sensor that faces the way that the robot went can show that it was needed."""
    facing = [each for each in truth.aheads if toward(each.sensor) * trace.way[stop.first] > 0]
    endings = [_along(trace, ahead, rule, stop) for ahead in facing]
    nothing = Ending(False, False, False, np.zeros(0), np.zeros(0))
    ending = max(endings, key=lambda each: (each.needed, each.real), default=nothing)
    silent = any(each.first < stop.after and stop.first < each.after for each in lost)
    return ending._replace(fell_silent=stop.reason == "echo lost" or silent)


def _along(trace: Trace, ahead: Ahead, rule: Rule, stop: Stop) -> Ending:
    at = stop.first
    time_s, distance_m, closing_mps = _kept_going(trace, ahead, stop)
    met = np.flatnonzero(rule.slack_m(distance_m, closing_mps) < 0)

    # A far wall would be met in the end too, but does not excuse a ghost or a wrong speed.
    true_m, true_mps = ahead.distance_m[at], ahead.closing_mps[at]
    stopped_for_m = stop.distance_m
    if not trace.says_stop[at]:  # a guard may brake for a thing that the neuron was not fed
        stopped_for_m = guard_line_m(
            trace.profile, np.fmax(abs(stop.speed_mps), true_mps), ahead.sensor
        )
    real = true_m - stopped_for_m < 0.1 + 0.1 * true_m + 2 * ahead.noise_m
    right_speed = trace.closing_mps[at] - true_mps < 0.3 + 0.3 * true_mps
    soon = met.size and time_s[met[0]] < stop.time_s + CLEAR_SPAN_S
    # Hindsight may take a few readings longer than the robot did to make a thing out.
    then = slice(at, trace.step_at(stop.time_s + ahead.patience_s) + 1)
    close = (rule.slack_m(ahead.distance_m[then], ahead.closing_mps[then]) < rule.margin_m).any()
    needed = bool(met.size and (close or (real and (right_speed or soon))))
    in_time = time_s <= (time_s[met[0]] + GRACE_S if needed else stop.end_s)
    return Ending(needed, bool(real), False, distance_m[in_time], closing_mps[in_time])


def _kept_going(trace: Trace, ahead: Ahead, stop: Stop) -> tuple[Floats, Floats, Floats]:
    """Time, distance and closing speed for a robot that held its speed instead."""
    at, track, leg_end = stop.first, ahead.track, trace.leg_end(stop.first)
    end = min(leg_end, trace.between(stop.time_s, stop.time_s + HORIZON_S).stop)
    changed = np.flatnonzero((track[at:end] != track[at]) | (track[at:end] < 0))
    lost = max(at + int(changed[0]), stop.after) if changed.size else end
    steps = slice(at, min(lost, end))
    time_s = trace.time_s[steps]
    place_m = ahead.distance_m[steps] + ahead.travel_m[steps] - ahead.travel_m[at]
    drift_mps = ahead.speed_mps[steps] - ahead.closing_mps[steps]

    # What only moved out of reach, or was there when the robot turned away, carries on.
    for last in np.flatnonzero(np.isfinite(place_m))[-1:]:
        drift = float(np.nanmedian(drift_mps[time_s > time_s[last] - 1]))
        drift *= abs(drift) > _STANDING_MPS
        left_behind = trace.time_s[leg_end - 1] - time_s[last] < ahead.patience_s / 2
        outran = drift > 0 and ahead.distance_m[at + last] > ahead.sensor.reach_m
        if left_behind or outran:
            later_s = np.arange(0, stop.time_s + HORIZON_S - time_s[last], 0.02)
            place_m = np.r_[place_m[:last], place_m[last] + drift * later_s]
            drift_mps = np.r_[drift_mps[:last], np.full(later_s.size, drift)]
            time_s = np.r_[time_s[:last], time_s[last] + later_s]
    # Slowing in doubt is the start of the stop, so the speed to hold is that from before it.
    before = slice(max(trace.step_at(stop.time_s - _SLOWING_S), trace.leg_start(at)), at + 1)
    slowed = trace.reason[before] == codes.REASONS.index("speed limit")
    since = before.start + int(slowed.argmax()) if slowed.any() else at
    own_mps = trace.speed_mps[[since, at]] * toward(ahead.sensor)
    speed_mps = float(max(*own_mps, *ahead.speed_mps[[since, at]], MOVING_MPS))
    return time_s, place_m - speed_mps * (time_s - stop.time_s), speed_mps - drift_mps
