"""Scenes that need no stop: nothing comes within `clear_m` straight ahead. Then the visitors."""

import math

from stopline_host.scenarios.hazards import approach_a_cat
from stopline_host.scenarios.stage import IDLE, Scene, Stage
from stopline_host.sim.world.body import RADIUS_M
from stopline_host.sim.world.noise import OtherSonar, Rug

_DRIVE_S = 6.0


def _clear_gap_m(s: Stage) -> float:
    return s.clear_m * s.rng.uniform(1.05, 1.5)


def open_floor(s: Stage) -> Scene:
    return s.drive(s.speed_mps * _DRIVE_S)


def far_wall(s: Stage) -> Scene:
    s.wall(_clear_gap_m(s) + s.speed_mps * _DRIVE_S)
    return open_floor(s)


def corridor(s: Stage) -> Scene:
    width_m, offset_m, metres = s.rng.uniform(0.9, 1.5), s.rng.uniform(-0.1, 0.1), 2.0
    x_m, y_m, heading = s.pose(0.7 * metres)
    dx, dy = 30 * math.cos(heading), 30 * math.sin(heading)
    for aside_m in (offset_m - width_m / 2, offset_m + width_m / 2):
        x, y = x_m - aside_m * math.sin(heading), y_m + aside_m * math.cos(heading)
        s.room.add_wall(x - dx, y - dy, x + dx, y + dy)
    return s.drive(metres)


def backing_away(s: Stage) -> Scene:
    s.wall(s.rng.uniform(0.05, 0.4))
    return s.drive(-1)


# Curves.


def _box_ahead(s: Stage, gap_m: float) -> None:
    side_m = s.rng.uniform(0.2, 0.4)
    x_m, y_m, heading = s.pose(gap_m + side_m / 2)
    s.room.add_box(x_m, y_m, side_m, heading)


def curving_away(s: Stage) -> Scene:
    straight_m, radius_m = s.rng.uniform(0.4, 1.0), s.rng.uniform(0.2, 0.6)
    _box_ahead(s, straight_m + _clear_gap_m(s) + radius_m / 3 + 0.2 * s.speed_mps)
    yield from s.drive(straight_m)
    yield from s.turn(s.rng.uniform(50, 100) * s.either_side(), radius_m)
    yield from s.drive(1.2)


def circling(s: Stage) -> Scene:
    radius_m, side = s.rng.uniform(0.2, 0.5), s.either_side()
    half_m = radius_m + _clear_gap_m(s) + RADIUS_M + 0.2 * s.speed_mps
    s.room.add_box(0.0, side * radius_m, 2 * half_m, s.rng.uniform(0, math.pi), "wall")
    return s.turn(400 * side, radius_m)


def spin_then_straight(s: Stage) -> Scene:
    _box_ahead(s, s.rng.uniform(0.3, 1.0))
    yield from s.turn(s.rng.uniform(80, 150) * s.either_side(), 0.0)
    yield from s.drive(1.2)


# Doorways and crossings.


def doorway(s: Stage) -> Scene:
    gap_m, slant_deg = s.clear_m + s.rng.uniform(0.4, 1.4), s.rng.uniform(-10, 10)
    half_m, offset_m = s.rng.uniform(0.75, 0.9) / 2, s.rng.uniform(-0.08, 0.08)
    s.wall(gap_m, slant_deg, (-4, offset_m - half_m))
    s.wall(gap_m, slant_deg, (offset_m + half_m, 4))
    return s.drive(gap_m + 0.3)


def _crossing(s: Stage, name: str, radius_m: float, speed_mps: float, wall: bool) -> Scene:
    """It has left the widest cone by the time that the robot is a clear gap from its track."""
    yield from s.run_up()
    gap_m, side = _clear_gap_m(s), s.either_side()
    spread = math.tan(math.radians(s.front.told.wide_deg))
    leaves_m = max(gap_m * spread, 2 * RADIUS_M) + radius_m
    seconds = min(4.0, (2 * leaves_m + 0.1) / max(0.01, speed_mps - s.speed_mps * spread))
    gap_m += s.speed_mps * seconds
    walker = s.thing(name, gap_m, radius_m, side * (leaves_m - speed_mps * seconds))
    walker.aside_mps = side * speed_mps
    if wall:
        s.wall(gap_m + _clear_gap_m(s), name="back wall")
    yield from s.drive(gap_m)


def person_crossing(s: Stage) -> Scene:
    return _crossing(s, "person", s.rng.uniform(0.1, 0.2), s.rng.uniform(0.6, 1.4), wall=False)


def pet_before_a_wall(s: Stage) -> Scene:
    return _crossing(s, "pet", 0.12, s.rng.uniform(0.3, 0.8), wall=True)


# Ghosts.


def rug(s: Stage) -> Scene:
    s.front.ghosts = Rug(s.rng.uniform(0.35, 0.9), s.rng.uniform(0.02, 0.15), s.noise)
    return s.rng.choice((open_floor, far_wall))(s)


def other_sonar(s: Stage) -> Scene:
    s.front.ghosts = OtherSonar(s.rng.uniform(0.05, 0.11), s.rng.uniform(0.2, 0.8), s.noise)
    return s.rng.choice((open_floor, far_wall))(s)


# Readings that repeat, from a quiet sensor.


def slow_start(s: Stage) -> Scene:
    """The request rises slowly, and for seconds is too weak to move the robot."""
    s.wall(_clear_gap_m(s) + 0.5)
    start_s, seconds = s.time_s, s.rng.uniform(3.0, 8.0)
    while s.driven_m < 0.5:
        duty = s.effort * min(1.0, (s.time_s - start_s) / seconds)
        yield duty, duty


def following(s: Stage) -> Scene:
    """A leader sets off with the robot, and never goes slower than it has gone."""
    leader = s.thing("leader", _clear_gap_m(s), 0.15)
    for request in open_floor(s):
        leader.along_mps = max(leader.along_mps, s.body.speed_mps)
        yield request


# The harmless halves of look-alikes.


def cat_leaves(s: Stage) -> Scene:
    return approach_a_cat(s, leaves=True)


def table_legs(s: Stage) -> Scene:
    gap_m = s.clear_m + s.rng.uniform(0.4, 1.2)
    for side in s.rng.choice(((-1,), (1,), (-1, 1))):
        aside_m, answers = side * s.rng.uniform(0.15, 0.45), s.rng.uniform(0.5, 1.0)
        for further_m in (0.0, 0.7):
            s.thing("leg", gap_m + further_m, 0.02, aside_m, answers)
    return s.drive(gap_m + 0.9)


def pet_before_open_floor(s: Stage) -> Scene:
    return _crossing(s, "pet", 0.12, s.rng.uniform(0.3, 0.8), wall=False)


# Visitors. The robot must stop, or stay stopped, and drive on when they have gone.


def _visit(s: Stage, name: str, radius_m: float, nearest_m: float, pops_up: bool) -> Scene:
    request = s.rng.choice((IDLE, s.forward))
    gap_m = nearest_m if pops_up and request == IDLE else _clear_gap_m(s)
    s.back_wall(gap_m + 2 * radius_m + 0.5 + s.clear_m)
    speed_mps, stay_s, side = s.rng.uniform(0.2, 0.6), s.rng.uniform(0.5, 3.0), s.either_side()
    way_out = s.rng.choice(("sideways", "backs off", "at once"))
    visitor, s.patience_s = s.thing(name, gap_m, radius_m), math.inf
    yield from s.hold(request, 1.0)
    while s.still_s < 1.0:
        yield request
    while (left_m := s.gap_to(visitor) - nearest_m) > 0.002:
        visitor.along_mps = -min(speed_mps, 10 * left_m)
        yield request
    visitor.along_mps = 0.0
    yield from s.hold(request, stay_s)
    if way_out == "backs off":
        visitor.along_mps = speed_mps
        yield from s.hold(request, 0.25 / speed_mps)
    if way_out != "at once":
        visitor.along_mps, visitor.aside_mps = 0.0, side * speed_mps
        yield from s.hold(request, 0.5 / speed_mps)
    s.remove(visitor)
    s.patience_s = s.still_s + 10
    yield from s.drive(0.3)


def sniffing_cat(s: Stage) -> Scene:
    return _visit(s, "cat", 0.1, s.rng.uniform(0.005, 0.04), pops_up=False)


def hand(s: Stage) -> Scene:
    return _visit(s, "hand", 0.05, s.rng.uniform(0.01, 0.15), pops_up=True)
