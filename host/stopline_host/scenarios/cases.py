"""Seeded cases: a robot, its sensor, and what happens ahead of it."""

import math
import random
from dataclasses import dataclass, replace
from typing import Literal

from stopline_host.config.parts import SENSORS
from stopline_host.fold import speed_cap_mps
from stopline_host.neuron import Rule
from stopline_host.profile import Profile
from stopline_host.sim import noise
from stopline_host.sim.physics import Wheel

MUST_BRAKE = ("wall", "slower leader", "braking leader", "crossing pet", "pet from cover")
MUST_NOT_BRAKE = ("far wall", "leader at the same speed", "crossing before a wall")
# These two give the same readings and ask for opposite things, so no controller can pass both.
ECHO_LOST, PET_LEFT = LOOK_ALIKES = ("wall whose echo is lost", "crossing before open space")

RUN_UP_S = 2.0  # in open space, before the scene begins
HALF_WIDTH_M = 0.1
PET_HALF_LENGTH_M = 0.15
# Noise model: (driver, half the beam's angle in degrees).
SENSOR_KINDS = {
    "hc-sr04": ("hc-sr04", 7.5),
    "vl53l1x": ("vl53l1x", 13.5),
    "vl53l1x-daylight": ("vl53l1x", 13.5),
    "tf-luna": ("tf-luna", 1.0),
    "tfmini-s": ("tfmini-s", 1.0),
}


@dataclass(frozen=True)
class Obstacle:
    """Something ahead. By default a wall; a pet also has a place and speed across the path."""

    gap_m: float
    speed_mps: float = 0.0
    brakes_at_s: float = math.inf
    decel_mps2: float = 1.0
    side_m: float = 0.0
    cross_mps: float = 0.0
    stops_in_path: bool = False
    cover_m: float = math.inf  # hidden while its nose is farther than this to the side
    vanishes_at_s: float = math.inf  # from then on it is there, but gives no echo

    def ahead_m(self, time_s: float) -> float:
        braking_s = min(max(time_s - self.brakes_at_s, 0.0), self.speed_mps / self.decel_mps2)
        moving_s = min(time_s, self.brakes_at_s) + braking_s
        return self.gap_m + self.speed_mps * moving_s - self.decel_mps2 * braking_s**2 / 2

    def aside_m(self, time_s: float) -> float:
        """From the path's centre line to the nearest part of it."""
        side_m = self.side_m - self.cross_mps * time_s
        return (max(side_m, 0.0) if self.stops_in_path else abs(side_m)) - PET_HALF_LENGTH_M


@dataclass(frozen=True)
class Case:
    family: str
    sensor: str
    speed_mps: float
    body: tuple[float, float, float, float, float, float]  # a Wheel's arguments: the truth
    profile: Profile  # what the robot was told
    obstacle: Obstacle
    backdrop_m: float | None  # a wall behind the obstacle
    seconds: float
    seed: int


def draw_cases(seed: int, count: int, rule: Rule, families: tuple[str, ...]) -> list[Case]:
    """The families take turns; all else is drawn."""
    rng = random.Random(f"{seed} {families}")
    return [_draw(rng, families[i % len(families)], rule) for i in range(count)]


def _draw(rng: random.Random, family: str, rule: Rule) -> Case:
    sensor = rng.choice(list(SENSOR_KINDS))
    speed = rng.uniform(0.2, 2.0)
    body = (
        speed / rng.uniform(0.5, 1.0),
        rng.uniform(0.05, 0.2),
        rng.uniform(0.1, 0.3),
        rng.uniform(0.1, 0.3),
        rng.uniform(2.5, 5.0),
        rng.uniform(0.2, 0.5),
    )
    profile = _configure(rng, sensor, body)
    if family not in MUST_BRAKE:
        speed = min(speed, speed_cap_mps(profile) * body[0] / profile.top_speed_mps)
        # Well clear of the rule's line, and of any need to brake.
        safe_m = max(
            1.6 * (rule.margin_m + rule.headway_s * speed),
            2 * _true_stop_m(body, speed) + 0.4,
        )
        obstacle, backdrop_m, seconds = _clear_scene(rng, family, sensor, speed, safe_m)
    else:
        obstacle, backdrop_m, seconds = _dangerous_scene(rng, family, speed)
    seed = rng.getrandbits(30)
    return Case(family, sensor, speed, body, profile, obstacle, backdrop_m, seconds, seed)


def _configure(
    rng: random.Random, sensor: str, body: tuple[float, float, float, float, float, float]
) -> Profile:
    """A calibration that has gone stale: the brakes are up to a third weaker than it says."""
    top, start_duty, lag_s = body[:3]
    error = rng.uniform(0.75, 1.25)
    slow, fast = (error * _true_stop_m(body, v) / v for v in (top / 2, top))
    square = max((fast - slow) / (top / 2), 0.005)
    encoders: Literal["none", "quadrature"] = "quadrature" if rng.random() < 0.5 else "none"
    return replace(
        Profile((SENSORS[SENSOR_KINDS[sensor][0]].profile,)),
        top_speed_mps=top * rng.uniform(0.95, 1.2),
        start_duty=start_duty,
        creep_duty=start_duty + (1 - start_duty) * min(0.12 / top, 0.5),
        motor_lag_s=lag_s,
        brake_lag_s=max(slow - square * top / 2, 0.0),
        brake_decel_mps2=1 / (2 * square),
        encoders=encoders,
        metres_per_count=0.0003 if encoders != "none" else 0.0,
    )


def _true_stop_m(body: tuple[float, ...], speed_mps: float) -> float:
    wheel = Wheel(*body)
    wheel.speed_mps = speed_mps
    travel_m = 0.0
    while wheel.speed_mps > 0:
        travel_m += wheel.advance(0.0, 1.0, 0.02)
    return travel_m


def _dangerous_scene(
    rng: random.Random, family: str, speed: float
) -> tuple[Obstacle, float | None, float]:
    """Left alone, the robot hits the obstacle; the scene runs on for 3 s after that moment."""
    if family == "wall":
        impact_s = rng.uniform(0.5, 3.0) + 1.0 / speed
        return Obstacle(speed * impact_s), None, impact_s + 3
    if family == "slower leader":
        ahead = speed * rng.uniform(0.2, 0.7)
        impact_s = rng.uniform(1.0, 4.0)
        return Obstacle((speed - ahead) * impact_s + 0.3, ahead), None, impact_s + 4
    if family == "braking leader":
        gap_m = 0.25 + speed * rng.uniform(0.1, 2.0)
        leader = Obstacle(gap_m, speed, rng.uniform(0.5, 1.5), rng.choice((0.24, 0.96, 2.9)))
        return leader, None, leader.ahead_m(60.0) / speed + 3
    impact_s = rng.uniform(1.0, 3.5)
    cross = rng.uniform(0.167, 0.8)
    pet = Obstacle(speed * impact_s, side_m=cross * impact_s, cross_mps=cross)
    if family == "crossing pet":
        pet = replace(pet, side_m=pet.side_m + rng.uniform(-0.15, 0.15))
    else:
        early_m = cross * rng.uniform(0.0, impact_s - 0.5)
        pet = replace(
            pet,
            side_m=pet.side_m - early_m + PET_HALF_LENGTH_M,
            stops_in_path=True,
            cover_m=HALF_WIDTH_M + 0.12,
        )
    seconds = impact_s + 3
    backdrop_m = pet.gap_m + speed * 3 + rng.uniform(0.5, 1.5) if rng.random() < 0.5 else None
    return pet, backdrop_m, seconds


def _clear_scene(
    rng: random.Random, family: str, sensor: str, speed: float, safe_m: float
) -> tuple[Obstacle, float | None, float]:
    """Nothing comes nearer than `safe_m` while the sensor can see it."""
    seconds = 6.0
    clear_m = safe_m * rng.uniform(1.0, 1.5)
    if family == "far wall":
        return Obstacle(clear_m + speed * seconds), None, seconds
    if family == "leader at the same speed":
        return Obstacle(clear_m, speed), None, seconds
    if family in LOOK_ALIKES:
        clear_m = min(clear_m, 0.8 * SENSORS[SENSOR_KINDS[sensor][0]].profile.reach_m)
    cross = rng.uniform(0.3, 0.8)
    leaves_s = 2.0
    gap_m = clear_m + speed * leaves_s
    if family == ECHO_LOST:
        return Obstacle(gap_m, vanishes_at_s=leaves_s), None, leaves_s + clear_m / speed + 1
    in_view_m = max(HALF_WIDTH_M, clear_m * math.tan(math.radians(SENSOR_KINDS[sensor][1])))
    pet = Obstacle(gap_m, side_m=cross * leaves_s - PET_HALF_LENGTH_M - in_view_m, cross_mps=cross)
    if family == PET_LEFT:
        return pet, None, leaves_s + clear_m / speed + 1
    behind_m = max(0.3, min(rng.uniform(0.5, 4.0), noise.SENSORS[sensor].reach_m - clear_m))
    return pet, gap_m + behind_m, min(seconds, leaves_s + behind_m / speed)
