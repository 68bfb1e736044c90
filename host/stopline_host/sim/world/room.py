"""The geometry of the room: hard walls, and round things that may walk. Runs on MicroPython."""

from __future__ import annotations

import math

FAR_M = 1000.0


class Wall:
    """A hard, flat surface. Walls that share a name, such as a box's sides, are one obstacle."""

    def __init__(self, x1: float, y1: float, x2: float, y2: float, name: str) -> None:
        self.x_m, self.y_m, self.name = x1, y1, name
        self.length_m = math.sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2)
        self.dx, self.dy = (x2 - x1) / self.length_m, (y2 - y1) / self.length_m
        self.silent = False  # still there to be hit, but no sensor finds it


class Thing:
    """A round obstacle. A soft or thin one answers only a share of a sonar's pings."""

    radius_m = 0.1

    def __init__(
        self, x_m: float, y_m: float, radius_m: float, answers: float = 1.0, name: str = "thing"
    ) -> None:
        self.x_m, self.y_m, self.radius_m = x_m, y_m, radius_m
        self.answers, self.name = answers, name
        self.silent = False


class Pet(Thing):
    """A thing that walks in a straight line, and may pause on its way."""

    def __init__(
        self, x_m: float, y_m: float, heading: float, legs: list[tuple[float, float]]
    ) -> None:
        """`legs` lists (speed in m/s, seconds); after the last one the pet has left the room."""
        super().__init__(x_m, y_m, Pet.radius_m, name="pet")
        self.dx, self.dy = math.cos(heading), math.sin(heading)
        self.legs = legs

    def walk(self, dt_s: float) -> None:
        speed_mps, left_s = self.legs[0]
        self.x_m += self.dx * speed_mps * dt_s
        self.y_m += self.dy * speed_mps * dt_s
        if left_s > dt_s:
            self.legs[0] = (speed_mps, left_s - dt_s)
        else:
            self.legs.pop(0)


class Room:
    """Four walls from (0, 0) to (length, width). With no size, it is open floor."""

    def __init__(self, length_m: float = 0.0, width_m: float = 0.0) -> None:
        self.length_m, self.width_m = length_m, width_m
        self.walls: list[Wall] = []
        self.things: list[Thing] = []
        self.pets: list[Pet] = []
        self.corners: list[tuple[Wall, Wall]] = []  # the second starts where the first ends
        if length_m:
            self.add_walls([(0, 0), (length_m, 0), (length_m, width_m), (0, width_m), (0, 0)])

    def add_wall(self, x1: float, y1: float, x2: float, y2: float, name: str = "wall") -> Wall:
        self.walls.append(Wall(x1, y1, x2, y2, name))
        return self.walls[-1]

    def add_walls(self, points: list[tuple[float, float]], name: str = "wall") -> None:
        """Walls from each point to the next, which meet at right angles."""
        walls = [
            self.add_wall(points[i][0], points[i][1], x_m, y_m, name)
            for i, (x_m, y_m) in enumerate(points[1:])
        ]
        for i in range(0 if points[0] == points[-1] else 1, len(walls)):
            self.corners.append((walls[i - 1], walls[i]))

    def add_box(
        self, x_m: float, y_m: float, side_m: float, heading: float = 0.0, name: str = "box"
    ) -> None:
        """A square box with its centre there."""
        reach_m = side_m / math.sqrt(2)
        angles = [heading + (i % 4 + 0.5) * math.pi / 2 for i in range(5)]
        self.add_walls(
            [(x_m + reach_m * math.cos(a), y_m + reach_m * math.sin(a)) for a in angles], name
        )

    def advance(self, dt_s: float) -> None:
        for pet in self.pets:
            pet.walk(dt_s)
        self.pets = [pet for pet in self.pets if pet.legs]

    def round_things(self) -> list[Thing]:
        return self.things + self.pets if self.pets else self.things

    def look(self, x: float, y: float, heading: float, spread: float = 0.0) -> tuple[float, float]:
        """The true distance to the first thing ahead, and the cosine of the angle of meeting it.

        `spread` widens round things, by that much for each metre ahead.
        """
        dx, dy = math.cos(heading), math.sin(heading)
        gap_m, wall = first_wall(self.walls, x, y, dx, dy)
        facing = abs(dx * wall.dy - dy * wall.dx) if wall else 1.0
        for thing in self.round_things():
            ahead_m = (thing.x_m - x) * dx + (thing.y_m - y) * dy
            aside_m = max(0.0, abs((thing.x_m - x) * dy - (thing.y_m - y) * dx) - spread * ahead_m)
            if ahead_m > 0 and aside_m < thing.radius_m:
                surface_m = max(0.0, ahead_m - math.sqrt(thing.radius_m**2 - aside_m**2))
                if surface_m < gap_m:
                    gap_m, facing = surface_m, 1.0
        return gap_m, facing

    def nearest(self, x: float, y: float) -> tuple[float, Wall | Thing | None]:
        """From a point to the nearest surface in any direction, and whose surface that is."""
        nearest_m = FAR_M
        found: Wall | Thing | None = None
        for wall in self.walls:
            dx, dy = x - wall.x_m, y - wall.y_m
            along_m = dx * wall.dx + dy * wall.dy
            if along_m > 0:
                if along_m > wall.length_m:
                    along_m = wall.length_m
                dx, dy = dx - wall.dx * along_m, dy - wall.dy * along_m
            gap_m = math.sqrt(dx * dx + dy * dy)
            if gap_m < nearest_m:
                nearest_m, found = gap_m, wall
        for thing in self.round_things():
            dx, dy = x - thing.x_m, y - thing.y_m
            gap_m = math.sqrt(dx * dx + dy * dy) - thing.radius_m
            if gap_m < nearest_m:
                nearest_m, found = gap_m, thing
        return nearest_m, found

    def clearance_m(self, x: float, y: float) -> float:
        return self.nearest(x, y)[0]


def first_wall(
    walls: list[Wall], x: float, y: float, dx: float, dy: float
) -> tuple[float, Wall | None]:
    """How far a ray goes before it meets one of these walls, and which."""
    gap_m, found = FAR_M, None
    for wall in walls:
        cross = dx * wall.dy - dy * wall.dx
        if cross > 1e-9 or cross < -1e-9:
            to_x, to_y = wall.x_m - x, wall.y_m - y
            ahead_m = (to_x * wall.dy - to_y * wall.dx) / cross
            if -1e-6 <= ahead_m < gap_m and 0 <= (to_x * dy - to_y * dx) / cross <= wall.length_m:
                gap_m, found = max(ahead_m, 0.0), wall
    return gap_m, found
