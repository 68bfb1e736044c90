"""The demo's furnished room, the robot's tour of it, and what truly happened on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from stopline_host.sim.world import World

ROOM_M = (5.0, 3.0)
START = (0.4, 0.6, 0.0)
BOXES = ((4.5, 0.6, 0.5, 0.0), (0.6, 2.62, 0.4, 15.0))  # centre, side, degrees
CUSHION = (3.3, 2.66, 0.28)  # centre, radius
LEGS = ((0.7, 1.15), (1.7, 1.15), (1.7, 1.9), (0.7, 1.9))
LEG_RADIUS_M = 0.025
_CUSHION_ANSWERS, _LEG_ANSWERS = 0.4, 0.7  # of a sonar's pings
_GHOSTS = ((1.0, 0.35), (1.6, 0.3))  # seconds after setting off, and the range of the false echo
_PET = (2.6, 1.2, 0.6, 2.5)  # seconds after setting off, metres ahead, its speed, its pause

# The program knows nothing of the room. It drives until it is held, then turns left.
_PROGRAM = """
import time
from stopline import Robot

with Robot() as robot:
    for side in range(3):
        if side:
            robot.drive(-0.3, 0.3)
            time.sleep(0.865)
            robot.drive(0, 0)
            time.sleep(0.5)
        robot.drive({effort}, {effort})
        held = 0
        for _ in range(300):
            time.sleep(0.1)
            held = held + 1 if robot.braking else 0
            if held == 1:
                print(time.ticks_ms(), robot.reason)
            if held == 35:  # a pet moves on; furniture does not
                break
"""


class Place(NamedTuple):
    """One row of `World.follow`."""

    uptime_ms: int
    x_m: float
    y_m: float
    heading_deg: float
    gap_m: float
    nearest: str
    pets: list[list[float]]


class Stop(NamedTuple):
    place: Place  # where the robot came to rest
    reason: str


@dataclass(frozen=True)
class Tour:
    path: list[Place]
    stops: list[Stop]
    ghosts: list[tuple[Place, float]]  # where the robot was, and the range that it heard

    @property
    def seconds(self) -> float:
        return (self.path[-1].uptime_ms - self.path[0].uptime_ms) / 1000

    @property
    def nearest(self) -> Place:
        return min(self.path, key=lambda place: place.gap_m)

    @property
    def touched(self) -> set[str]:
        return {place.nearest for place in self.path if place.gap_m <= 0}


def furnish(world: World) -> None:
    world.set_room(*ROOM_M)
    for box in BOXES:
        world.add_box(*box)
    world.add_thing(*CUSHION, _CUSHION_ANSWERS, "cushion")
    for leg in LEGS:
        world.add_thing(*leg, LEG_RADIUS_M, _LEG_ANSWERS, "table leg")
    world.place(*START)


def go_round(world: World, run: Callable[[str], str], effort: float) -> Tour:
    """`run` runs a program on the board, and returns what it printed."""
    furnish(world)
    for after_s, range_m in _GHOSTS:
        world.when_moving(after_s, "ghost", range_m)
    world.when_moving(_PET[0], "cross_pet", *_PET[1:])
    world.follow()
    printed = run(_PROGRAM.format(effort=effort))
    path = [Place(*row) for row in world.follow()]

    def place_at(uptime_ms: float) -> Place:
        return min(path, key=lambda place: abs(place.uptime_ms - uptime_ms))

    brakes = [line.split(" ", 1) for line in printed.splitlines() if line[:1].isdigit()]
    set_off_ms = next((place for place in path if place.x_m != START[0]), path[0]).uptime_ms
    return Tour(
        path,
        [Stop(place_at(int(uptime_ms) + 400), reason) for uptime_ms, reason in brakes],
        [(place_at(set_off_ms + 1000 * after_s), range_m) for after_s, range_m in _GHOSTS],
    )
