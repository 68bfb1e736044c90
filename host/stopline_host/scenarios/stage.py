"""One run's room and robot, and the words in which a scene is written.

A scene is a generator. It furnishes the room, then yields the program's request for each step.
Places are measured along the path that the robot takes when asked to go straight, which unequal
wheels bend, so that a thing "in the way" is in the way.
"""

import math
import random
from collections.abc import Iterator

from stopline_host.neuron import Rule
from stopline_host.scenarios.robots import Robot
from stopline_host.scenarios.senses import Ranger, Walker
from stopline_host.sim.world.body import RADIUS_M, Body
from stopline_host.sim.world.noise import Rng
from stopline_host.sim.world.room import Room, Wall

Request = tuple[float, float]
Scene = Iterator[Request]

IDLE = (0.0, 0.0)
_LEAST_CLEAR_M = 0.9
_STILL_M = 0.005  # a robot whose rim has moved less than this is standing still


class Stage:
    def __init__(self, robot: Robot, rule: Rule, rng: random.Random) -> None:
        self.robot, self.rule, self.rng = robot, rule, rng
        self.room, self.body = Room(), Body(set())
        self.body.fit("", robot.figures)
        self.noise = Rng(rng.getrandbits(30))
        count = len(robot.build.sensor_kinds)
        self.rangers = [Ranger(robot, number, self.noise) for number in range(count)]
        self.front = self.rangers[robot.build.config.profile_for().front_number]
        self.effort = round(rng.uniform(max(0.45, robot.figures["start_duty"] + 0.2), 1.0), 2)
        self.forward, self.backward = (self.effort, self.effort), (-self.effort, -self.effort)
        self.speed_mps = robot.speed_mps(self.effort)
        # Well clear of the rule's line, and of any need to brake.
        self.safe_m = max(
            1.6 * (rule.margin_m + rule.headway_s * self.speed_mps),
            2 * robot.stop_m(self.speed_mps) + 0.4,
        )
        self.clear_m = max(_LEAST_CLEAR_M, self.safe_m)
        self.patience_s = 5.0  # the run ends when the robot has stood this long against its will
        self.time_s = self.along_m = self.driven_m = self.still_s = 0.0
        self.braking = self.latched = False  # what a program can ask of its Robot
        self.close_up_mm: int | None = None  # the whole program is inside `close_up`
        self.walkers: list[Walker] = []
        self._stirred_m = 0.0
        self._bend = (
            robot.figures["mismatch"] / robot.figures["track_m"] or 1e-9
        )  # radians a metre

    def advance(self, dt_s: float) -> float:
        """Let time pass. Returns the robot's speed if it ran into something, else 0."""
        self.time_s += dt_s
        self.still_s += dt_s
        body, walked, impact_mps = self.body, False, 0.0
        for walker in self.walkers:
            if walker.along_mps or walker.aside_mps:
                walker.along_m += walker.along_mps * dt_s
                walker.aside_m += walker.aside_mps * dt_s
                walker.x_m, walker.y_m = self.point(walker.along_m, walker.aside_m)
                walked = True
        if walked or body.active():
            before_mps = body.speed_mps
            impact_mps = body.advance(self.room, dt_s)
            moved_m = (before_mps + body.speed_mps) / 2 * dt_s
            self.along_m += moved_m
            self.driven_m += abs(moved_m)
            self._stirred_m += abs(moved_m) + abs(body.turn_rad_s) * RADIUS_M * dt_s
            if self._stirred_m > _STILL_M:
                self._stirred_m = self.still_s = 0.0
        return impact_mps

    def lane_gap_m(self, facing_deg: int = 0) -> float:
        """The true gap to what lies straight ahead of the robot's middle or of either side."""
        x_m, y_m, heading = self.body.rim(facing_deg)
        dx, dy = -RADIUS_M * math.sin(heading), RADIUS_M * math.cos(heading)
        return min(
            self.room.look(x_m + side * dx, y_m + side * dy, heading)[0]
            for side in (-1, -0.5, 0, 0.5, 1)
        )

    # Furnishing. A gap is from the robot's rim where it is now; a negative one is behind it.

    def point(self, along_m: float, aside_m: float = 0.0) -> tuple[float, float]:
        turned, radius_m = self._bend * along_m, 1 / self._bend
        sin, cos = math.sin(turned), math.cos(turned)
        return (radius_m - aside_m) * sin, radius_m * (1 - cos) + aside_m * cos

    def pose(self, gap_m: float, aside_m: float = 0.0) -> tuple[float, float, float]:
        along_m = self._along(gap_m)
        return *self.point(along_m, aside_m), self._bend * along_m

    def wall(
        self,
        gap_m: float,
        slant_deg: float = 0.0,
        span_m: tuple[float, float] = (-8.0, 8.0),
        name: str = "wall",
    ) -> Wall:
        """A wall across the path, over that span from right to left."""
        x_m, y_m, heading = self.pose(gap_m)
        across = heading + math.radians(90 + slant_deg)
        (x1, y1), (x2, y2) = (
            (x_m + end_m * math.cos(across), y_m + end_m * math.sin(across)) for end_m in span_m
        )
        return self.room.add_wall(x1, y1, x2, y2, name)

    def back_wall(self, gap_m: float) -> None:
        """Half of the time, a wall somewhere beyond that gap."""
        if self.rng.random() < 0.5:
            self.wall(gap_m + self.rng.uniform(0.0, 1.5), name="back wall")

    def thing(
        self, name: str, gap_m: float, radius_m: float, aside_m: float = 0.0, answers: float = 1.0
    ) -> Walker:
        along_m = self._along(gap_m) + math.copysign(radius_m, gap_m)
        walker = Walker(*self.point(along_m, aside_m), radius_m, answers, name)
        walker.along_m, walker.aside_m = along_m, aside_m
        self.room.things.append(walker)
        self.walkers.append(walker)
        return walker

    def remove(self, walker: Walker) -> None:
        self.room.things.remove(walker)
        self.walkers.remove(walker)

    def gap_to(self, walker: Walker) -> float:
        return walker.along_m - walker.radius_m - self.along_m - RADIUS_M

    def either_side(self) -> int:
        return self.rng.choice((-1, 1))

    def _along(self, gap_m: float) -> float:
        return self.along_m + gap_m + math.copysign(RADIUS_M, gap_m)

    # Driving. Legs end by the robot's true place, so a controller that slows keeps to the route.

    def hold(self, request: Request, seconds: float) -> Scene:
        end_s = self.time_s + seconds
        while self.time_s < end_s:
            yield request

    def drive(self, metres: float) -> Scene:
        """Go straight for that distance; backward if it is negative."""
        end_m = self.driven_m + abs(metres)
        while self.driven_m < end_m:
            yield self.forward if metres > 0 else self.backward

    def turn(self, degrees: float, radius_m: float) -> Scene:
        """Turn to the left, or if negative to the right. With no radius, on the spot."""
        half_m = self.robot.figures["track_m"] / 2
        inner_mps = self.speed_mps * (radius_m - half_m) / (radius_m + half_m)
        inner = round(self.robot.duty(inner_mps), 2)
        request = (inner, self.effort) if degrees > 0 else (self.effort, inner)
        start = self.body.heading
        while abs(self.body.heading - start) < math.radians(abs(degrees)):
            yield request

    def run_up(self) -> Scene:
        return self.hold(self.forward, 1.5)
