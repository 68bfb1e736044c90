"""Scores a run per encounter: had the robot kept going, would the rule have been met?"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats, stop_probability
from stopline_host.evaluation.source import Impact
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged, spans
from stopline_host.evaluation.trace import Stop, Trace, is_for_obstacle
from stopline_host.evaluation.truth.judged import CLEAR_SPAN_S, Judged, Truth
from stopline_host.evaluation.truth.kept_going import GRACE_S, judge_stop
from stopline_host.evaluation.truth.labels import SLOP_S, Correction
from stopline_host.evaluation.truth.unknown import Unknown
from stopline_host.evaluation.views.examples import CAUSES, IMPACTS, Examples
from stopline_host.neuron import Neuron, Rule

_AT_REST_S = 1.5  # after the brake goes on


@dataclass
class _Encounter:
    at: int  # the step that is shown: the stop, the deadline or the impact
    first: int  # the steps in which an alarm counts
    last: int
    after: int  # where it is over
    needed: bool
    cause: str = ""
    stop: Stop | None = None
    guard: bool = False
    failed: bool = False  # a miss, whatever was decided
    unknown: bool = False
    left_out: str = ""  # why it does not count
    beyond: float | None = None  # the highest probability past a recorded brake


class Encounters(NamedTuple):
    examples: Examples
    impacts: list[Impact]
    unknown: list[Unknown]  # the stops that cannot be judged
    stopped_at_m: list[float]
    left_out: Counter[str]


@dataclass(frozen=True)
class Scorer:
    trace: Trace
    truth: Truth
    judged: Judged
    neuron: Neuron
    rule: Rule
    probability: Floats  # one a step

    def encounters(self) -> Encounters:
        found, time_s = self._approaches(), self.trace.time_s
        hit_s: dict[int, float] = {}
        for step, cause in sorted(self.truth.impacts.items()):
            each = self._nearest(found, time_s[step]) or self._add(found, step)
            each.needed, each.failed, each.cause = True, True, cause
            each.unknown, each.left_out = False, ""
            hit_s.setdefault(id(each), float(time_s[step]))
        for correction in self.truth.corrections:
            self._correct(found, correction)
        found += self._clear_spans(found)
        found.sort(key=lambda each: each.at)
        counted = [each for each in found if not (each.left_out or each.unknown)]
        return Encounters(
            self._table(counted),
            [Impact(hit_s[id(e)], e.cause) for e in counted if e.cause in IMPACTS],
            [Unknown.of("silent stop", self.trace, e.at, e.after) for e in found if e.unknown],
            [gap_m for e in counted if e.needed and e.stop for gap_m in self._at_rest_m(e.stop)],
            Counter(each.left_out for each in found if each.left_out),
        )

    def _approaches(self) -> list[_Encounter]:
        """One encounter for each stop for an obstacle, and each crossing of the line."""
        trace = self.trace
        obeyed = trace.stops if trace.kind != "recording" else []
        stops = {s.first: s for s in obeyed if is_for_obstacle(trace.reason[s.first])}
        driving = trace.driven
        driving[list(stops)] = True
        inside = bridged(self.judged.needed & driving, trace.time_s, SAME_APPROACH_S)
        if trace.kind != "recording":
            inside &= driving & ~self.judged.excused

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
        """A stop is in time until the third reading inside the line, or GRACE_S if later."""
        trace, crossed_s = self.trace, self.trace.time_s[crossing]
        ahead = min(
            self.truth.aheads,
            key=lambda each: each.distance_m[crossing] != self.judged.distance_m[crossing],
        )
        soon = slice(crossing, trace.step_at(crossed_s + ahead.patience_s))
        readings = np.flatnonzero(ahead.believed[soon])
        third = crossing + int(readings[2]) if readings.size > 2 else 0
        return max(third, trace.between(crossed_s, crossed_s + GRACE_S).stop - 1)

    def _crossed_then_stopped(self, crossing: int, deadline: int, stop: Stop) -> _Encounter:
        encounter = _Encounter(stop.first, crossing, deadline, stop.after, True, stop=stop)
        if stop.first > deadline:
            encounter.cause = "late stop"
        else:
            encounter.guard = stop.reason != "neuron"
        return encounter

    def _stopped(self, stop: Stop) -> _Encounter:
        """A stop before the line, judged by where the robot would have got to without it."""
        at = stop.first
        ending = judge_stop(self.trace, self.truth, self.judged.lost, self.rule, stop)
        inputs = ending.distance_m, ending.closing_mps
        beyond = float(stop_probability(self.neuron, self.rule, *inputs).max(initial=0))
        encounter = _Encounter(at, at, at, stop.after, ending.needed, stop=stop, beyond=beyond)
        encounter.guard = stop.reason != "neuron"
        if np.isfinite(self.trace.close_up_m[at]):
            encounter.left_out = "in close-up"
        elif not ending.needed:
            encounter.beyond = max(beyond, float(self.probability[at : stop.after].max()))
            encounter.cause = "" if ending.real else "ghost"
            encounter.unknown = ending.fell_silent
        return encounter

    def _at_rest_m(self, stop: Stop) -> list[float]:
        steps = self.trace.between(stop.time_s, min(stop.end_s, stop.time_s + _AT_REST_S))
        gaps_m = self.judged.distance_m[steps]
        return np.sort(gaps_m[np.isfinite(gaps_m)])[:1].tolist()  # type: ignore[no-any-return]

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
        if not meant and word != "false alarm":
            meant = [self._add(found, self.trace.step_at(start_s), self.trace.step_at(end_s))]
        for encounter in meant:
            encounter.needed = word in ("needed", "miss")
            hit = encounter.needed and encounter.cause in IMPACTS
            encounter.failed = word == "miss" or hit
            encounter.unknown = False
            encounter.left_out = "that your labels ignore" * (word == "ignore")
            encounter.cause = encounter.cause if hit else "your label"

    def _clear_spans(self, found: list[_Encounter]) -> list[_Encounter]:
        """The driving that is left, in spans that each count once, at their highest alarm."""
        trace, judged = self.trace, self.judged
        clear: Flags = trace.driven & ~judged.needed & ~judged.excused & ~judged.doubtful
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
            step=at,
            cause=np.array([CAUSES.index(e.cause) for e in found], np.intp),
            group=self.judged.group[at],
            test=self.trace.test[at],
        )
