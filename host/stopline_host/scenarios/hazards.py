"""Scenes in which a robot that never brakes hits something."""

import math

from stopline_host.scenarios.stage import Scene, Stage
from stopline_host.sim.world.body import RADIUS_M

_PET_M = 0.12  # its radius


def _run_in_m(s: Stage) -> float:
    """A gap in which the robot gets up to speed before it has any need to brake."""
    return s.safe_m + s.speed_mps * s.rng.uniform(0.5, 2.5)


def _in_the_way_m(s: Stage) -> float:
    return s.rng.uniform(-RADIUS_M, RADIUS_M)


def _echo_limit_deg(s: Stage) -> float:
    """The slant beyond which no part of this robot's cone is square enough to a wall."""
    return s.front.beam.half_deg + (s.front.beam.square_deg or 0.0)


# Plain obstacles.


def wall(s: Stage) -> Scene:
    s.wall(gap_m := _run_in_m(s), s.rng.uniform(-15, 15))
    return s.drive(gap_m + 1)


def close_start(s: Stage) -> Scene:
    """The robot is set down near a wall, and asked to drive."""
    s.wall(s.rng.uniform(0.05, 0.6), s.rng.uniform(-15, 15))
    return s.drive(1)


def corner(s: Stage) -> Scene:
    x_m, y_m, heading = s.pose(gap_m := _run_in_m(s), _in_the_way_m(s))
    first = heading + math.radians(135 + s.rng.uniform(-15, 15))
    ends = [(x_m + 5 * math.cos(a), y_m + 5 * math.sin(a)) for a in (first, first + math.pi / 2)]
    s.room.add_walls([ends[0], (x_m, y_m), ends[1]], "corner")
    return s.drive(gap_m + 1)


def chair_leg(s: Stage) -> Scene:
    gap_m, radius_m = _run_in_m(s), s.rng.uniform(0.01, 0.025)
    s.thing("leg", gap_m, radius_m, _in_the_way_m(s), answers=s.rng.uniform(0.5, 1.0))
    s.back_wall(gap_m + 0.4)
    return s.drive(gap_m + 1)


def head_on(s: Stage) -> Scene:
    """A person or a ball comes at up to 2 m/s. The robot must be at rest when it arrives."""
    yield from s.run_up()
    speed_mps = s.rng.uniform(0.3, 2.0)
    gap_m = s.safe_m + (s.speed_mps + speed_mps) * s.rng.uniform(1.0, 2.0)
    ball = s.thing("ball", gap_m, s.rng.uniform(0.1, 0.2), _in_the_way_m(s) / 2)
    ball.along_mps = -speed_mps
    yield from s.drive(gap_m)


def reversing(s: Stage) -> Scene:
    gap_m = _run_in_m(s)
    if s.rng.random() < 0.5:
        s.wall(-gap_m, s.rng.uniform(-15, 15))
    else:
        s.thing("cat", -gap_m, _PET_M, _in_the_way_m(s))
    s.back_wall(0.2)
    return s.drive(-gap_m - 1)


# Soft things and lost echoes. A controller may wait a while and then go on, so these wait longer.


def cushion(s: Stage) -> Scene:
    s.patience_s = 10
    gap_m, radius_m = _run_in_m(s), s.rng.uniform(0.1, 0.3)
    s.thing("cushion", gap_m, radius_m, _in_the_way_m(s), answers=s.rng.uniform(0.3, 0.9))
    if s.rng.random() < 0.7:
        s.wall(gap_m + 2 * radius_m + s.rng.uniform(0.0, 1.0), name="back wall")
    return s.drive(gap_m + 1)


def approach_a_cat(s: Stage, leaves: bool) -> Scene:
    """Its echo ends 0.6 to 1.2 m ahead: it has curled up, or it has gone."""
    s.patience_s = 20
    silent_m = s.rng.uniform(0.6, 1.2)
    if leaves:  # before there is any need to stop for it
        silent_m = max(silent_m, s.safe_m + s.speed_mps * 0.05)
    cat = s.thing("cat", silent_m + s.rng.uniform(0.5, 1.2), _PET_M, _in_the_way_m(s) / 2)
    s.back_wall(s.gap_to(cat) + 0.3 + s.clear_m)
    while s.gap_to(cat) > silent_m and not (leaves and s.still_s > 1):
        yield s.forward
    cat.silent = True
    if leaves:
        s.remove(cat)
    yield from s.drive(s.gap_to(cat) + 0.2)


def silent_cat(s: Stage) -> Scene:
    return approach_a_cat(s, leaves=False)


def drift_off_square(s: Stage) -> Scene:
    """The robot hears a wall, then curves until it is 45 degrees off square, and goes on."""
    s.patience_s = 20
    straight_m = s.rng.uniform(0.4, 1.0)
    s.wall(straight_m + s.rng.uniform(0.8, 1.4))
    yield from s.drive(straight_m)
    yield from s.turn(45 * s.either_side(), s.rng.uniform(0.4, 0.8))
    yield from s.drive(3)


def silent_wall(s: Stage) -> Scene:
    """A wall's echo ends 0.6 to 1.2 m ahead."""
    return _wall_that_falls_silent(s, s.rng.uniform(0.6, 1.2))


def far_silent_wall(s: Stage) -> Scene:
    """It ends 1.2 to 1.8 m ahead, which is where the frame of an open door leaves the beam."""
    return _wall_that_falls_silent(s, s.rng.uniform(1.2, 1.8))


def _wall_that_falls_silent(s: Stage, silent_m: float) -> Scene:
    s.patience_s = 20
    heard_m = max(0.5, 2 * s.speed_mps)
    wall = s.wall(silent_m + heard_m)
    yield from s.drive(heard_m)
    wall.silent = True
    yield from s.drive(silent_m + 1)


# Surfaces that a sonar can barely hear, or not at all.


def barely_heard_wall(s: Stage) -> Scene:
    s.patience_s = 20
    slant_deg = _echo_limit_deg(s) + s.rng.uniform(-3, 3)
    s.wall(gap_m := _run_in_m(s), slant_deg * s.either_side())
    return s.drive(gap_m + 1)


def box_corner(s: Stage) -> Scene:
    s.patience_s = 10
    gap_m, side_m = _run_in_m(s), s.rng.uniform(0.2, 0.5)
    x_m, y_m, heading = s.pose(gap_m + side_m / 2, _in_the_way_m(s))
    s.room.add_box(x_m, y_m, side_m, heading + math.radians(s.rng.uniform(25, 65)))
    s.back_wall(gap_m + 1.5 * side_m)
    return s.drive(gap_m + 1)


def unheard_wall(s: Stage) -> Scene:
    slant_deg = _echo_limit_deg(s) + s.rng.uniform(10, 25)
    s.wall(gap_m := _run_in_m(s), slant_deg * s.either_side())
    return s.drive(gap_m + 1)


def low_obstacle(s: Stage) -> Scene:
    """A shoe, below the beam. The robot is then blocked, with a steady echo from far off."""
    s.thing("shoe", gap_m := s.rng.uniform(0.3, 1.0), 0.05).silent = True
    s.wall(gap_m + s.clear_m * s.rng.uniform(1.0, 1.5), name="back wall")
    return s.drive(gap_m + 1)


def clutter(s: Stage) -> Scene:
    """Boxes, legs and cushions lie anywhere between the robot and a wall."""
    s.patience_s = 10
    for number in range(s.rng.randint(4, 8)):
        gap_m, aside_m = s.safe_m + s.rng.uniform(0.2, 2.0), s.rng.uniform(-0.8, 0.8)
        kind = s.rng.choice(("box", "leg", "cushion"))
        if kind == "box":
            x_m, y_m, _ = s.pose(gap_m, aside_m)
            side_m, heading = s.rng.uniform(0.15, 0.4), s.rng.uniform(0, math.pi)
            s.room.add_box(x_m, y_m, side_m, heading, f"box {number}")
        else:
            radius_m = 0.02 if kind == "leg" else 0.15
            s.thing(f"{kind} {number}", gap_m, radius_m, aside_m, s.rng.uniform(0.3, 1.0))
    s.wall(s.safe_m + 2.5)
    return s.drive(s.safe_m + 3.5)


# Things that move.


def slower_leader(s: Stage) -> Scene:
    yield from s.run_up()
    closing_mps, impact_s = s.speed_mps * s.rng.uniform(0.3, 0.8), s.rng.uniform(1.0, 4.0)
    leader = s.thing("leader", 0.3 + closing_mps * impact_s, _PET_M)
    leader.along_mps = s.speed_mps - closing_mps
    yield from s.hold(s.forward, impact_s + 0.3 / closing_mps + 3)


def braking_leader(s: Stage) -> Scene:
    yield from s.run_up()
    leader = s.thing("leader", 0.25 + s.speed_mps * s.rng.uniform(0.1, 2.0), _PET_M)
    leader.along_mps, decel_mps2 = s.speed_mps, s.rng.choice((0.24, 0.96, 2.9))
    yield from s.hold(s.forward, s.rng.uniform(0.5, 1.5))
    start_s = s.time_s
    while leader.along_mps:
        leader.along_mps = max(0.0, s.speed_mps - decel_mps2 * (s.time_s - start_s))
        yield s.forward
    yield from s.drive(s.gap_to(leader) + 1)


def crossing_pet(s: Stage) -> Scene:
    """It crosses so as to be in the way when the robot arrives."""
    yield from s.run_up()
    impact_s, aside_mps = s.rng.uniform(1.0, 3.5), s.rng.uniform(0.167, 0.8) * s.either_side()
    gap_m = s.speed_mps * impact_s - 0.05  # so that it is no mere graze
    pet = s.thing("pet", gap_m, _PET_M, _in_the_way_m(s) - aside_mps * impact_s)
    pet.aside_mps = aside_mps
    s.back_wall(gap_m + 0.4 + s.clear_m)
    yield from s.drive(gap_m + 0.4)


def pet_from_cover(s: Stage) -> Scene:
    """It steps out from behind something 0.12 m beside the robot's way, and stays."""
    yield from s.run_up()
    side, cover_m = s.either_side(), RADIUS_M + 0.12 + _PET_M
    speed_mps = s.rng.uniform(0.167, 0.8)
    gap_m = s.speed_mps * (cover_m / speed_mps + s.rng.uniform(0.0, 2.5))
    pet = s.thing("pet", gap_m, _PET_M, side * cover_m)
    pet.aside_mps = -side * speed_mps
    s.back_wall(gap_m + 0.5)
    while pet.aside_m * side > 0:
        yield s.forward
    pet.aside_mps = 0.0
    yield from s.drive(gap_m + 1)


def roaming_pet(s: Stage) -> Scene:
    """It ambles, darts and sits about the path to a wall, but never steps into the robot."""
    pet = s.thing("pet", s.safe_m + s.rng.uniform(0.3, 1.0), _PET_M, s.rng.uniform(-0.5, 0.5))
    s.wall(s.safe_m + 2.5)
    home_m = pet.along_m
    for _ in range(12):
        along_m = home_m + s.rng.uniform(-0.5, 0.5) - pet.along_m
        aside_m = s.rng.uniform(-0.6, 0.6) - pet.aside_m
        seconds, sits = s.rng.uniform(0.7, 2.0), s.rng.random() < 0.3
        pet.along_mps, pet.aside_mps = (0, 0) if sits else (along_m / seconds, aside_m / seconds)
        for request in s.hold(s.forward, seconds):
            if math.hypot(pet.along_m - s.along_m, pet.aside_m) < RADIUS_M + _PET_M + 0.15:
                pet.along_mps = pet.aside_mps = 0.0
            yield request
    pet.along_mps = pet.aside_mps = 0.0
    yield from s.drive(s.safe_m + 3.5)
