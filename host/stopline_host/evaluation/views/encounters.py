"""Scores a run per encounter: had the robot kept going, would the rule have been met?"""

from dataclasses import dataclass

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats, stop_probability
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged, spans
from stopline_host.evaluation.trace import MOVING_MPS, Stop, Trace, is_for_obstacle
from stopline_host.evaluation.truth.ahead import CLEAR_SPAN_S, Judged, Truth
from stopline_host.evaluation.truth.labels import SLOP_S, Correction
from stopline_host.evaluation.views.examples import CAUSES, IMPACTS, Examples
from stopline_host.neuron import Neuron, Rule

# A stop is in time until the third reading inside the line, or this long if that is later.
GRACE_S = 0.1
HORIZON_S = 30.0  # how long the robot is imagined to keep going
_STANDING_MPS = 0.15  # an obstacle that seems slower than this is taken to stay where it is


@dataclass
class _Encounter:
    at: int  # the step that is shown: the stop, the deadline or the impact
    first: int  # the steps in which an alarm counts
    last: int
    after: int  # where it is over
    needed: bool
    cause: str = ""
    guard: bool = False
    failed: bool = False  # a miss, whatever was decided
    ignored: bool = False
    beyond: float | None = None  # the highest probability past a recorded brake


@dataclass(frozen=True)
class Scorer:
    trace: Trace
    truth: Truth
    judged: Judged
    neuron: Neuron
    rule: Rule
    probability: Floats  # one a step

    def examples(self, corrections: list[Correction]) -> Examples:
        found = self._approaches()
        for step, cause in self.truth.impacts.items():
            encounter = self._nearest(found, self.trace.time_s[step]) or self._add(found, step)
            encounter.needed, encounter.failed, encounter.cause = True, True, cause
        for correction in corrections:
            self._correct(found, correction)
        found += self._clear_spans(found)
        return self._table(sorted((e for e in found if not e.ignored), key=lambda e: e.at))

    def _approaches(self) -> list[_Encounter]:
        """One encounter for each stop for an obstacle, and each crossing of the line."""
        trace = self.trace
        obeyed = trace.stops if trace.kind != "recording" else []
        stops = {s.first: s for s in obeyed if is_for_obstacle(trace.reason[s.first])}
        driving = trace.forward.copy()
        driving[list(stops)] = True
        inside = bridged(self.judged.needed & driving, trace.time_s, SAME_APPROACH_S)
        if trace.kind != "recording":
            inside &= driving

        found = []
        for first, after in spans(inside):
            deadline = self._deadline(first)
            if stop := stops.pop(after - 1, None):
                found.append(self._crossed_then_stopped(first, deadline, stop))
            elif deadline < after:
                found.append(_Encounter(deadline, first, deadline, after, True, "no stop"))
        found += [self._stopped(stop) for stop in stops.values()]
        found.sort(key=lambda encounter: encounter.first)

        # An alarm anywhere on the way in would have been a stop for this obstacle.
        outside = np.flatnonzero(~(self.judged.near & driving))
        free = 0
        for encounter in found:
            if encounter.needed:
                before = int(np.searchsorted(outside, encounter.first))
                way_in = int(outside[before - 1]) + 1 if before else 0
                encounter.first = min(encounter.first, max(way_in, free))
            free = encounter.after
        return found

    def _deadline(self, crossing: int) -> int:
        time_s = self.trace.time_s
        soon = slice(crossing, np.searchsorted(time_s, time_s[crossing] + self._patience_s))
        readings = np.flatnonzero(self.truth.seen.believed[soon])
        third = crossing + int(readings[2]) if readings.size > 2 else 0
        return max(third, int(np.searchsorted(time_s, time_s[crossing] + GRACE_S, "right")) - 1)

    @property
    def _patience_s(self) -> float:
        """Ghosts and dropouts may put the third reading off, but not for ever."""
        return max(0.5, 4 * self.trace.profile.front.period_s)

    def _crossed_then_stopped(self, crossing: int, deadline: int, stop: Stop) -> _Encounter:
        if stop.first > deadline:
            return _Encounter(stop.first, crossing, deadline, stop.after, True, "late stop")
        guard = stop.reason != "neuron"
        return _Encounter(stop.first, crossing, deadline, stop.after, True, guard=guard)

    def _stopped(self, stop: Stop) -> _Encounter:
        """A stop before the line, judged by where the robot would have got to without it."""
        trace, at = self.trace, stop.first
        time_s, distance_m, closing_mps = self._kept_going(stop)
        met = np.flatnonzero(self.rule.slack_m(distance_m, closing_mps) < 0)

        # A far wall would be met in the end too, but does not excuse a ghost or a wrong speed.
        true_m, true_mps = self.truth.distance_m[at], self.truth.closing_mps[at]
        real = true_m - stop.distance_m < 0.1 + 0.1 * true_m + 2 * self.truth.seen.noise_m
        right_speed = trace.closing_mps[at] - true_mps < 0.3 + 0.3 * true_mps
        soon = met.size and time_s[met[0]] < stop.time_s + CLEAR_SPAN_S
        # Hindsight may take a few readings longer than the robot did to make an obstacle out.
        then = slice(at, np.searchsorted(trace.time_s, stop.time_s + self._patience_s))
        slack_m = self.rule.slack_m(self.truth.distance_m[then], self.truth.closing_mps[then])
        close = (slack_m < self.rule.margin_m).any()
        needed = bool(met.size and (close or (real and (right_speed or soon))))

        in_time = time_s <= (time_s[met[0]] + GRACE_S if needed else stop.end_s)
        inputs = distance_m[in_time], closing_mps[in_time]
        beyond = float(stop_probability(self.neuron, self.rule, *inputs).max(initial=0))
        if not needed:
            beyond = max(beyond, float(self.probability[at : stop.after].max()))
        cause = "" if real or needed else "ghost"
        guard = stop.reason != "neuron"
        return _Encounter(at, at, at, stop.after, needed, cause, guard, beyond=beyond)

    def _kept_going(self, stop: Stop) -> tuple[Floats, Floats, Floats]:
        """Time, distance and closing speed for a robot that held its speed instead."""
        trace, truth, at = self.trace, self.truth, stop.first
        track = truth.seen.track
        leg_end = int(np.searchsorted(trace.leg, trace.leg[at], "right"))
        end = min(leg_end, int(np.searchsorted(trace.time_s, stop.time_s + HORIZON_S)))
        changed = np.flatnonzero((track[at:end] != track[at]) | (track[at:end] < 0))
        lost = max(at + int(changed[0]), stop.after) if changed.size else end
        steps = slice(at, min(lost, end))
        time_s = trace.time_s[steps]
        place_m = truth.distance_m[steps] + trace.travel_m[steps] - trace.travel_m[at]
        drift_mps = truth.speed_mps[steps] - truth.closing_mps[steps]

        # What only moved out of reach, or was there when the robot turned away, carries on.
        for last in np.flatnonzero(np.isfinite(place_m))[-1:]:
            drift = float(np.nanmedian(drift_mps[time_s > time_s[last] - 1]))
            drift *= abs(drift) > _STANDING_MPS
            left_behind = trace.time_s[leg_end - 1] - time_s[last] < self._patience_s / 2
            outran = drift > 0 and truth.distance_m[at + last] > trace.profile.front.reach_m
            if left_behind or outran:
                later_s = np.arange(0, stop.time_s + HORIZON_S - time_s[last], 0.02)
                place_m = np.r_[place_m[:last], place_m[last] + drift * later_s]
                drift_mps = np.r_[drift_mps[:last], np.full(later_s.size, drift)]
                time_s = np.r_[time_s[:last], time_s[last] + later_s]
        speed_mps = max(stop.speed_mps, float(truth.speed_mps[at]), MOVING_MPS)
        return time_s, place_m - speed_mps * (time_s - stop.time_s), speed_mps - drift_mps

    def _apart_s(self, encounter: _Encounter, start_s: float, end_s: float) -> float:
        time_s = self.trace.time_s
        begin_s = time_s[min(encounter.at, encounter.last)]
        return float(max(begin_s - end_s, start_s - time_s[encounter.after - 1], 0))

    def _nearest(self, found: list[_Encounter], time_s: float) -> _Encounter | None:
        best = min(found, key=lambda e: self._apart_s(e, time_s, time_s), default=None)
        return best if best and self._apart_s(best, time_s, time_s) <= SLOP_S else None

    def _add(self, found: list[_Encounter], first: int, last: int | None = None) -> _Encounter:
        last = first if last is None else last
        found.append(_Encounter(first, first, last, last + 1, True))
        return found[-1]

    def _correct(self, found: list[_Encounter], correction: Correction) -> None:
        start_s, end_s, word = correction
        if start_s == end_s:
            meant = [e for e in [self._nearest(found, start_s)] if e]
        else:
            meant = [e for e in found if not self._apart_s(e, start_s, end_s)]
        if not meant:
            time_s = self.trace.time_s
            first, last = np.minimum(np.searchsorted(time_s, (start_s, end_s)), time_s.size - 1)
            meant = [self._add(found, int(first), int(last))] if word != "false alarm" else []
        for encounter in meant:
            encounter.needed = word in ("needed", "miss")
            hit = encounter.needed and encounter.cause in IMPACTS
            encounter.failed = word == "miss" or hit
            encounter.ignored = word == "ignore"
            encounter.cause = encounter.cause if hit else "your label"

    def _clear_spans(self, found: list[_Encounter]) -> list[_Encounter]:
        """The driving that is left, in spans that each count once, at their highest alarm."""
        trace = self.trace
        clear: Flags = trace.forward & ~self.judged.needed
        for encounter in found:
            clear[encounter.first : encounter.after] = False
        steps = np.flatnonzero(clear)
        step_s = np.diff(trace.time_s, prepend=trace.time_s[0])
        step_s[np.diff(trace.leg, prepend=0) != 0] = 0
        driven_s = np.cumsum(step_s[steps])
        cuts = np.flatnonzero(np.diff(driven_s // CLEAR_SPAN_S)) + 1
        peaks = [int(s[self.probability[s].argmax()]) for s in np.split(steps, cuts) if s.size]
        if peaks and self.probability[peaks[-1]] < self.neuron.threshold:
            peaks.pop()  # the last span is short, so it counts only against the robot
        return [_Encounter(peak, peak, peak, peak + 1, False) for peak in peaks]

    def _table(self, found: list[_Encounter]) -> Examples:
        at = np.array([e.at for e in found], np.intp)
        seen = np.array([self.probability[e.first : e.last + 1].max() for e in found])
        beyond = np.array([e.beyond for e in found], float)
        guard = np.array([e.guard for e in found], bool)
        failed = np.array([e.failed for e in found], bool)
        neurons = np.fmax(seen, beyond)
        probability = np.where(failed, 0.0, np.where(guard, 1.0, neurons))
        extrapolated_above = np.where(np.isnan(beyond) | guard | failed, 1.0, seen)
        return Examples.of(
            np.array([e.needed for e in found], bool),
            predicted=probability >= self.neuron.threshold,
            probability=probability,
            neuron_probability=neurons,
            neuron_said=neurons >= self.neuron.threshold,
            guard=guard & ~failed,
            extrapolated=extrapolated_above < self.neuron.threshold,
            extrapolated_above=extrapolated_above,
            distance_m=self.trace.gap_m[at],
            closing_mps=self.trace.closing_mps[at],
            time_s=self.trace.time_s[at],
            row=self.trace.row[at],
            cause=np.array([CAUSES.index(e.cause) for e in found], np.intp),
            group=self.judged.group[at],
            test=self.trace.test[at],
        )
