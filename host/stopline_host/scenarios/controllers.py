"""The controllers under test. Each turns readings into a duty, where 0 is the brake."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Protocol

from stopline import codes
from stopline.core import decide, state
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.scenarios.cases import Case


class Controller(Protocol):
    def step(
        self, time_s: float, status: int, range_m: float, odometer_m: float, speed_mps: float
    ) -> float: ...


def duty_for(case: Case, speed_mps: float) -> float:
    """The duty at which this robot truly reaches that speed."""
    top, start = case.body[:2]
    return start + (1 - start) * speed_mps / top


def requested_percent(case: Case) -> int:
    return round(100 * duty_for(case, case.speed_mps))


class Stopline:
    """The firmware's core. It knows only the readings, the counts and its configuration."""

    def __init__(
        self, case: Case, rule: Rule, *, neuron: bool = True, guards: bool = True
    ) -> None:
        profile = replace(case.profile, shadow=not neuron)
        if not guards:  # told that it stops at once, the guards find no need to brake
            profile = replace(profile, brake_lag_s=0, brake_decel_mps2=100)
        self.state = list(state.new_state(fold(profile, Neuron(), rule)))
        self.per_metre = 1 / profile.metres_per_count if profile.metres_per_count else 0.0
        self.counts = 0
        self.want = requested_percent(case)

    def step(
        self, time_s: float, status: int, range_m: float, odometer_m: float, speed_mps: float
    ) -> float:
        new = int(odometer_m * self.per_metre) - self.counts
        self.counts += new
        now_ms, range_mm, want = round(time_s * 1000), round(range_m * 1000), self.want
        s = self.state
        s[state.NOW_MS], s[state.STATUS], s[state.RANGE_MM] = now_ms, status, range_mm
        s[state.LEFT_COUNTS] = s[state.RIGHT_COUNTS] = new
        s[state.WANT_LEFT] = s[state.WANT_RIGHT] = want
        decide.step(s)
        return s[state.LEFT_DUTY] / 100


class BareNeuron:
    """The lesson's neuron on raw readings: no filter, no guard, no hold."""

    def __init__(self, case: Case, rule: Rule) -> None:
        self.at_rest_m, self.slope_s = Neuron().stop_line(rule)
        self.encoders = case.profile.encoders != "none"
        self.go = self.duty = requested_percent(case) / 100
        self.last: tuple[float, float] | None = None

    def step(
        self, time_s: float, status: int, range_m: float, odometer_m: float, speed_mps: float
    ) -> float:
        if status == codes.CLEAR:
            self.duty, self.last = self.go, None
        elif status:
            closing = speed_mps if self.encoders else 0.0
            if self.last and not self.encoders:
                closing = (self.last[1] - range_m) / (time_s - self.last[0])
            self.last = time_s, range_m
            self.duty = 0.0 if range_m <= self.at_rest_m + self.slope_s * closing else self.go
        return self.duty


class Peer:
    """Another project's law behind a median filter, acting on every reading.

    Peers are given the robot's true speed and a perfect speed controller, even without encoders.
    """

    def __init__(self, case: Case, law: "Law", knob: float, window: int) -> None:
        self.case, self.law, self.knob = case, law, knob
        self.go = self.duty = requested_percent(case) / 100
        self.allowed_mps = math.inf
        self.readings: deque[float] = deque([math.inf] * window, maxlen=window)
        self.time_s = self.speed_mps = self.held_until_s = 0.0
        self.gap_m = math.inf
        self.obstacle_mps: deque[float] = deque(maxlen=round(1 / case.profile.front.period_s))
        self.before = (0.0, math.inf)

    def step(
        self, time_s: float, status: int, range_m: float, odometer_m: float, speed_mps: float
    ) -> float:
        if status:
            self.readings.append(math.inf if status == codes.CLEAR else range_m)
            self.before = self.time_s, self.gap_m
            self.time_s, self.speed_mps = time_s, speed_mps
            self.gap_m = sorted(self.readings)[len(self.readings) // 2]
            self.allowed_mps = self.law(self)
        if self.allowed_mps >= self.case.speed_mps:
            return self.go
        if self.allowed_mps < 0.02 or speed_mps > self.allowed_mps + 0.05:
            return 0.0
        return duty_for(self.case, self.allowed_mps)


Law = Callable[[Peer], float]  # the speed allowed; `knob` is what tuning moves


def fixed_distance(peer: Peer) -> float:
    return 0.0 if peer.gap_m <= peer.knob else math.inf


def time_to_collision(peer: Peer) -> float:
    """On the requested speed: on the measured one it would stutter into the wall."""
    return 0.0 if peer.gap_m <= peer.knob * peer.case.speed_mps else math.inf


def nav2(peer: Peer) -> float:
    """The collision monitor's stop zone, and its approach law at the bring-up's 1.2 s."""
    return 0.0 if peer.gap_m <= peer.knob else peer.gap_m / 1.2


def px4(peer: Peer) -> float:
    """Collision prevention's jerk-limited cap: 3 m/s², 8 m/s³, a delay of 0.4 s."""
    room_m = max(0.0, peer.gap_m - peer.knob - 0.4 * peer.speed_mps)
    jerk_mps = 2 * 3.0**2 / 8.0
    return math.sqrt(jerk_mps**2 + 2 * 3.0 * room_m) - jerk_mps


def ardupilot(peer: Peer) -> float:
    """Rover's avoidance, which plans on 0.5 m/s²."""
    return math.sqrt(2 * 0.5 * max(0.0, peer.gap_m - peer.knob))


def autoware(peer: Peer) -> float:
    """Emergency braking, held for 3 s. The knob scales its response time and margin alike."""
    then_s, then_m = peer.before
    own = peer.speed_mps
    if peer.gap_m + then_m == math.inf:
        peer.obstacle_mps.clear()
    else:
        peer.obstacle_mps.append((peer.gap_m - then_m) / (peer.time_s - then_s) + own)
        other = median(peer.obstacle_mps)
        if peer.gap_m <= peer.knob * (own + 1) + own**2 / 6 - other * abs(other) / 2:
            peer.held_until_s = peer.time_s + 3
    return 0.0 if peer.time_s < peer.held_until_s else math.inf


LAWS: dict[str, Law] = {
    "fixed-distance": fixed_distance,
    "time-to-collision": time_to_collision,
    "nav2": nav2,
    "px4": px4,
    "ardupilot": ardupilot,
    "autoware": autoware,
}


class Reference:
    """Defines "avoidable": brakes one period after the third correct reading in a row."""

    def __init__(self, case: Case) -> None:
        self.go = requested_percent(case) / 100
        self.brakes_at_s = math.inf

    def step(
        self, time_s: float, status: int, range_m: float, odometer_m: float, speed_mps: float
    ) -> float:
        return self.go if time_s < self.brakes_at_s - 1e-6 else 0.0
