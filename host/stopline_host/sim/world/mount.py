"""A range sensor's place on the robot: what it finds in the room, and what is wrong with it."""

from __future__ import annotations

from typing import Any

from .beam import beam_of
from .body import Body
from .noise import SENSORS, RangeNoise, Rng
from .room import Room

SENSOR_FAULTS = (
    "sensor unplugged", "echo latched", "sensor frozen", "garbage", "half frames", "bus stuck",
    "echo lost",
)  # fmt: skip


class Mount:
    def __init__(self, spec: dict[str, Any], setup: dict[str, Any], rng: Rng) -> None:
        self.spec, self.name, self.facing_deg = spec, spec["name"], spec["facing_deg"]
        self.faults: set[str] = set()
        self.ghosts: list[float] = []
        figures = SENSORS[spec["sensor"]]
        self._beam = beam_of(spec["sensor"], rng, **setup.get("beam", {}))
        self._noise = RangeNoise(figures, rng) if setup.get("noise", True) else None
        self._reach_m = figures.reach_m
        self._measured_m: float | None = None

    def measure(self, room: Room, body: Body) -> float | None:
        """What the sensor finds now; None if it finds nothing."""
        if "sensor frozen" in self.faults:
            return self._measured_m
        lost = "echo lost" in self.faults
        found_m = None if lost else self._beam.find(room, *body.rim(self.facing_deg))
        if self.ghosts:
            found_m = self.ghosts.pop(0)
        elif self._noise:
            found_m = self._noise.measure(found_m)
        elif found_m and found_m > self._reach_m:
            found_m = None
        self._measured_m = found_m
        return found_m
