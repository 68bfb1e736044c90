"""Other stop controllers. Each is told what Stopline is told, and the robot's true speed too."""

import math
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any

from stopline_host.fold import guard_line_m
from stopline_host.neuron import Neuron
from stopline_host.scenarios.controllers import BRAKE, Choice
from stopline_host.scenarios.stage import Request, Stage

_STOPPED_MPS = 0.02


class Peer:
    """A law behind a median filter, on the sensor that faces the way of travel.

    It has a perfect speed controller, even on a robot without encoders.
    """

    def __init__(
        self, stage: Stage, law: "Law", window: int, knob: float = 0.0, calibrated: bool = False
    ) -> None:
        self._robot, self._body, self._law, self.knob = stage.robot, stage.body, law, knob
        self.profile = stage.robot.build.config.profile_for()
        if calibrated:
            self.profile = self.profile.with_figures(**stage.robot.calibration)
        self.neuron_line = Neuron().stop_line(stage.rule)
        sensors = self.profile.sensors
        self._names = {each.facing_deg: each.name for each in sensors}
        self._readings = {each.name: deque([math.inf] * window, maxlen=window) for each in sensors}
        self._asked: tuple[Request, str | None] | None = None
        self._choice = BRAKE
        self.time_s = self.speed_mps = self.asked_mps = self.held_until_s = 0.0
        self.gap_m = math.inf
        self.before = (0.0, math.inf)  # the time and gap of the last reading
        self.obstacle_mps: deque[float] = deque(maxlen=round(1 / self.profile.front.period_s))
        self._allowed_mps = math.inf

    def step(
        self, time_s: float, *, request: Request, readings: dict[str, float], **_: Any
    ) -> Choice:
        for name, range_m in readings.items():
            self._readings[name].append(range_m)
        if changed := self._asked is None or request != self._asked[0]:
            self._wheels_mps = [self._robot.speed_mps(duty) for duty in request]
            forward_mps = sum(self._wheels_mps) / 2
            self.asked_mps = abs(forward_mps)
            facing = self._names.get(0 if forward_mps > 0 else 180) if forward_mps else None
            self._asked, self._choice = (request, facing), Choice(*request)
        sensor = self._asked[1] if self._asked else None
        if sensor is None:
            return self._choice
        speed_mps = abs(self._body.speed_mps)
        if changed or sensor in readings:
            window = self._readings[sensor]
            self.before = self.time_s, self.gap_m
            self.time_s, self.speed_mps = time_s, speed_mps
            self.gap_m = sorted(window)[len(window) // 2]
            self._allowed_mps = self._law(self)
        if self._allowed_mps >= self.asked_mps:
            return self._choice
        if self._allowed_mps < _STOPPED_MPS:
            return BRAKE
        share = 0 if speed_mps > self._allowed_mps + 0.05 else self._allowed_mps / self.asked_mps
        left, right = (self._robot.duty(share * wheel_mps) for wheel_mps in self._wheels_mps)
        return Choice(left, right, "speed limit")

    def hold(self, stop: bool, seconds: float) -> float:
        if stop:
            self.held_until_s = self.time_s + seconds
        return 0.0 if self.time_s < self.held_until_s else math.inf

    def closing_mps(self) -> float | None:
        """From the last two gaps, if both were of something."""
        then_s, then_m = self.before
        if self.gap_m + then_m == math.inf:
            return None
        return (then_m - self.gap_m) / (self.time_s - then_s)


Law = Callable[[Peer], float]  # the speed allowed; `knob` is what tuning moves


def informed(peer: Peer) -> float:
    """Stopline's two lines from the same profile, held for 0.5 s."""
    speed_mps = max(peer.speed_mps, peer.asked_mps)
    at_rest_m, slope_s = peer.neuron_line
    line_m = max(at_rest_m + slope_s * speed_mps, guard_line_m(peer.profile, speed_mps))
    return peer.hold(peer.gap_m <= line_m, 0.5)


def bare_neuron(peer: Peer) -> float:
    """The lesson's neuron, with no guard and no hold."""
    at_rest_m, slope_s = peer.neuron_line
    return 0.0 if peer.gap_m <= at_rest_m + slope_s * peer.speed_mps else math.inf


def fixed_distance(peer: Peer) -> float:
    return 0.0 if peer.gap_m <= peer.knob else math.inf


def time_to_collision(peer: Peer) -> float:
    """On the requested speed: on the measured one it would stutter into the wall."""
    return 0.0 if peer.gap_m <= peer.knob * peer.asked_mps else math.inf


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
    own, closing_mps = peer.speed_mps, peer.closing_mps()
    if closing_mps is None:
        peer.obstacle_mps.clear()
        return peer.hold(False, 3)
    peer.obstacle_mps.append(own - closing_mps)
    other = median(peer.obstacle_mps)
    return peer.hold(peer.gap_m <= peer.knob * (own + 1) + own**2 / 6 - other * abs(other) / 2, 3)


TUNED_LAWS: dict[str, Law] = {
    "fixed-distance": fixed_distance,
    "time-to-collision": time_to_collision,
    "nav2": nav2,
    "px4": px4,
    "ardupilot": ardupilot,
    "autoware": autoware,
}
