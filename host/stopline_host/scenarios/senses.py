"""What a controller is told in a scene: each sensor's readings when they are due, and counts."""

import math

from stopline_host.scenarios.robots import SONAR, Robot
from stopline_host.sim.world.beam import beam_of
from stopline_host.sim.world.body import Body
from stopline_host.sim.world.noise import SENSORS, OtherSonar, RangeNoise, Rng, Rug
from stopline_host.sim.world.room import Room, Thing

_QUIET_SONAR_STEP_M, _QUIET_LIGHT_STEP_M = 0.003, 0.01


class Walker(Thing):
    """A thing that a scene moves, along the robot's path and across it to the left."""

    along_m = aside_m = along_mps = aside_mps = 0.0


class Ranger:
    def __init__(self, robot: Robot, number: int, rng: Rng) -> None:
        sensors = robot.build.config.profile_for().sensors
        self.told, kind = sensors[number], robot.build.sensor_kinds[number]
        model = SENSORS[kind]
        if robot.quiet:
            model = model.quiet(_QUIET_SONAR_STEP_M if kind == SONAR else _QUIET_LIGHT_STEP_M)
        self.beam = beam_of(kind, rng, robot.beam_width, robot.beam_slant)
        self.ghosts: Rug | OtherSonar | None = None
        self.first_echo_s: dict[str, float] = {}  # by the name of what gave it
        self.due_s = self.told.period_s * (number + 1) / len(sensors)  # so sonars take turns
        self._noise, self._rng, self._flags = RangeNoise(model, rng), rng, robot.flags_blind_zone

    def read(self, room: Room, body: Body, time_s: float) -> float:
        """A reading as `Controller` takes it. It is `delay_s` old."""
        told, model = self.told, self._noise.sensor
        self.due_s += told.period_s
        x_m, y_m, heading = body.rim(told.facing_deg)
        if back_m := body.speed_mps * told.delay_s:
            x_m, y_m = x_m - back_m * math.cos(body.heading), y_m - back_m * math.sin(body.heading)
        true_m = self.beam.find(room, x_m, y_m, heading - body.turn_rad_s * told.delay_s)
        if true_m is not None and (source := self.beam.source):
            if true_m <= model.reach_m:
                self.first_echo_s.setdefault(source.name, time_s)
            if isinstance(source, Walker):
                true_m -= source.along_mps * told.delay_s
        if true_m is not None and true_m < model.blind_m:
            seen_m = 0.0 if self._flags else self._rng.random()
        else:
            measured_m = self._noise.measure(true_m)
            seen_m = math.inf if measured_m is None else measured_m
        if self.ghosts and (ghost_m := self.ghosts.echo_m(time_s)) < min(seen_m, model.reach_m):
            seen_m = ghost_m
        return seen_m if seen_m >= model.blind_m else 0.0


class Counter:
    """The wheels' encoders. One with a single channel counts up whichever way it turns."""

    def __init__(self, robot: Robot) -> None:
        encoders = robot.build.config.encoders
        self._single = encoders is not None and encoders.kind == "single"
        self._per_m = 1 / robot.metres_per_count if encoders else 0.0
        self._left = self._right = 0

    def read(self, body: Body) -> tuple[int, int]:
        left = math.floor(body.wheel_m[0] * self._per_m + 0.5) - self._left
        right = math.floor(body.wheel_m[1] * self._per_m + 0.5) - self._right
        self._left += left
        self._right += right
        return (abs(left), abs(right)) if self._single else (left, right)
