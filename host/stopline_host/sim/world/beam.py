"""What a range sensor's beam finds in the room, before noise. Runs on MicroPython too.

These are assumptions about echoes, not recordings; docs/scenarios.md lists them.
"""

from __future__ import annotations

import math

from .noise import SONARS, Rng
from .room import FAR_M, Room, Thing, Wall, first_wall

SONAR_HALF_DEG = (7.5, 15.0)  # the cone, to each side
SONAR_SQUARE_DEG = (20.0, 30.0)  # a wall met further from square sends the ping elsewhere
_FADING_DEG = 2.0  # this near that angle, some pings come back and some do not
_EDGE_ANSWERS = 0.3  # the end of a wall, such as a door frame, is a thin thing
_EDGE_REACH_M = 2.0
_CLOSE_M = 1.0  # from here to contact, a soft thing wins back half of the pings that it lost
_LIGHT_HALF_DEG = {"vl53l0x": 12.5, "vl53l1x": 13.5, "vl53l1x-daylight": 13.5}  # a lidar: 1


def beam_of(sensor: str, rng: Rng, width: float = 0.5, slant: float = 0.5) -> Beam:
    """That kind of sensor's beam. `width` and `slant`, from 0 to 1, choose among sonars."""
    if sensor not in SONARS:
        return Beam(_LIGHT_HALF_DEG.get(sensor, 1.0), None, rng)
    return Beam(_between(SONAR_HALF_DEG, width), _between(SONAR_SQUARE_DEG, slant), rng)


def _between(span: tuple[float, float], share: float) -> float:
    return span[0] + (span[1] - span[0]) * share


class Beam:
    """A cone that finds the nearest thing that answers. Light has no `square_deg`: all answers."""

    def __init__(self, half_deg: float, square_deg: float | None, rng: Rng) -> None:
        self.half_deg, self.square_deg, self._rng = half_deg, square_deg, rng
        self._cos, self._sin = math.cos(math.radians(half_deg)), math.sin(math.radians(half_deg))
        self.source: Wall | Thing | None = None  # what gave the last direct echo
        self.met: set[str] = set()  # the names of all that it has fallen on, answering or not

    def find(self, room: Room, x: float, y: float, heading: float) -> float | None:
        """One ping from that place: the range of its first echo, or None if it is lost."""
        dx, dy = math.cos(heading), math.sin(heading)
        lit = self._walls_in_cone(room, x, y, dx, dy) + self._things_in_cone(room, x, y, dx, dy)
        if len(lit) > 1:
            lit.sort(key=_distance)
        self.source, detour_m = None, FAR_M
        mirrors: list[Wall] = []  # walls that sent this ping elsewhere, and hide what is behind
        for gap_m, ux, uy, what, share in lit:
            if gap_m > detour_m:
                break
            if mirrors and first_wall(mirrors, x, y, ux, uy)[0] < gap_m - 0.005:
                continue
            self.met.add(what.name)
            if self.square_deg is None or self._answers(share, gap_m):
                self.source = what
                return gap_m
            if isinstance(what, Wall):
                if self._is_square(what, ux, uy):
                    self.source = what
                    return gap_m
                mirrors.append(what)
                onward_m = self._bounce(room, what, x + ux * gap_m, y + uy * gap_m, ux, uy)
                detour_m = min(detour_m, gap_m + onward_m)
        return detour_m if detour_m < FAR_M else None

    def _answers(self, share: float, gap_m: float) -> bool:
        if share <= 0 or share >= 1:
            return share >= 1
        if gap_m < _CLOSE_M:
            share += (1 - share) * (1 - gap_m / _CLOSE_M) / 2
        return self._rng.random() < share

    def _is_square(self, wall: Wall, ux: float, uy: float) -> bool:
        limit_deg = (self.square_deg or 0.0) + _FADING_DEG * (2 * self._rng.random() - 1)
        return abs(ux * wall.dy - uy * wall.dx) >= math.cos(math.radians(limit_deg))

    def _bounce(self, room: Room, wall: Wall, x: float, y: float, ux: float, uy: float) -> float:
        """How much further a ping goes from a slanted wall to one that sends it back."""
        along = 2 * (ux * wall.dx + uy * wall.dy)
        ux, uy = along * wall.dx - ux, along * wall.dy - uy
        gap_m, other = first_wall(room.walls, x + ux * 0.001, y + uy * 0.001, ux, uy)
        return gap_m if other and not other.silent and self._is_square(other, ux, uy) else FAR_M

    # Each of these lists (distance, direction x, direction y, what, the share of pings that it
    # answers from any angle), for the nearest point of each thing within the cone.

    def _walls_in_cone(
        self, room: Room, x: float, y: float, dx: float, dy: float
    ) -> list[tuple[float, float, float, Wall | Thing, float]]:
        cos, sin = self._cos, self._sin
        # Square to the cone's two edges, pointing into it.
        left_x, left_y = dx * sin + dy * cos, dy * sin - dx * cos
        right_x, right_y = dx * sin - dy * cos, dy * sin + dx * cos
        lit: list[tuple[float, float, float, Wall | Thing, float]] = []
        for wall in room.walls:
            to_x, to_y = wall.x_m - x, wall.y_m - y
            first_m, last_m = 0.0, wall.length_m
            for in_x, in_y in ((left_x, left_y), (right_x, right_y)):
                slope = wall.dx * in_x + wall.dy * in_y or 1e-12
                crossing_m = -(to_x * in_x + to_y * in_y) / slope
                if slope > 0 and crossing_m > first_m:
                    first_m = crossing_m
                elif slope < 0 and crossing_m < last_m:
                    last_m = crossing_m
            if first_m <= last_m and not wall.silent:
                along_m = min(max(-to_x * wall.dx - to_y * wall.dy, first_m), last_m)
                to_x, to_y = to_x + wall.dx * along_m, to_y + wall.dy * along_m
                gap_m = math.sqrt(to_x * to_x + to_y * to_y) or 1e-9
                edge = gap_m < _EDGE_REACH_M and not 0 < along_m < wall.length_m
                lit.append((gap_m, to_x / gap_m, to_y / gap_m, wall, _EDGE_ANSWERS * edge))
        if len(lit) > 1:
            # Seen from inside, a right angle sends a ping back the way that it came.
            for before, wall in room.corners:
                to_x, to_y = wall.x_m - x, wall.y_m - y
                if (
                    to_x * left_x + to_y * left_y >= 0
                    and to_x * right_x + to_y * right_y >= 0
                    and to_x * wall.dx + to_y * wall.dy < 0 < to_x * before.dx + to_y * before.dy
                    and not wall.silent
                ):
                    gap_m = math.sqrt(to_x * to_x + to_y * to_y)
                    lit.append((gap_m, to_x / gap_m, to_y / gap_m, wall, 1.0))
        return lit

    def _things_in_cone(
        self, room: Room, x: float, y: float, dx: float, dy: float
    ) -> list[tuple[float, float, float, Wall | Thing, float]]:
        lit: list[tuple[float, float, float, Wall | Thing, float]] = []
        for thing in room.round_things():
            to_x, to_y, radius_m = thing.x_m - x, thing.y_m - y, thing.radius_m
            ahead_m, aside_m = to_x * dx + to_y * dy, abs(to_y * dx - to_x * dy)
            outside_m = aside_m * self._cos - ahead_m * self._sin  # of the cone's nearer edge
            along_m = ahead_m * self._cos + aside_m * self._sin
            if outside_m < radius_m and along_m > 0 and not thing.silent:
                centre_m = math.sqrt(to_x * to_x + to_y * to_y)
                if outside_m <= 0:
                    gap_m = centre_m - radius_m
                else:
                    gap_m = along_m - math.sqrt(radius_m * radius_m - outside_m * outside_m)
                ux, uy = to_x / centre_m, to_y / centre_m
                lit.append((max(gap_m, 0.0), ux, uy, thing, thing.answers))
        return lit


def _distance(entry: tuple[float, float, float, Wall | Thing, float]) -> float:
    return entry[0]
