"""A round, two-wheeled robot in the room."""

from __future__ import annotations

import math

from .physics import Wheel
from .room import FAR_M, Room, Thing, Wall

RADIUS_M = 0.08  # the range sensors and the bumper sit on this circle

_SMALL = {
    "top_speed_mps": 0.7, "start_duty": 0.1, "lag_s": 0.12, "brake_lag_s": 0.1,
    "grip_mps2": 4.0, "rolling_mps2": 0.6, "track_m": 0.14,
    "mismatch": 0.0,  # the right wheel is faster than the left by this share
    "wheelspin": 0.0,  # 1 if the wheels spin against an obstacle, 0 if they stall
}  # fmt: skip
_XRP = {"top_speed_mps": 0.35, "brake_lag_s": 0.06, "track_m": 0.155}
_SKIDS = {"start_duty": 0.2, "track_m": 0.2}  # four wheels turn as two that are further apart
# How each kit differs from a small robot. These are plausible figures, not measurements, and
# they owe nothing to what robot.toml believes.
BODIES = {
    "pico-l298n": {"top_speed_mps": 0.6, "start_duty": 0.25, "brake_lag_s": 0.15},
    "xrp-beta": _XRP,
    "xrp": _XRP,
    "sunfounder-4wd": _SKIDS,
    "freenove-4wd": _SKIDS,
    "demo": {"top_speed_mps": 1.8, "lag_s": 0.2, "brake_lag_s": 0.15, "track_m": 0.3},
}
_WHEEL_FIGURES = (
    "top_speed_mps", "start_duty", "lag_s", "brake_lag_s", "grip_mps2", "rolling_mps2",
)  # fmt: skip
_WEAK_BRAKE = 0.15  # the share of its strength that a weak brake keeps
_SLIDING_MPS2 = 0.5
_BUMPER_TRAVEL_M = 0.003


class Body:
    def __init__(self, faults: set[str]) -> None:
        self._faults = faults
        self.x_m = self.y_m = self.heading = 0.0
        self.lifted = False
        self.efforts = [(0.0, 0.0), (0.0, 0.0)]  # (drive, brake) of each bridge
        self.wheel_m = [0.0, 0.0]
        self.speed_mps = self.turn_rad_s = 0.0
        self.touching = False
        self.gap_m = FAR_M  # from the rim to `nearest`, at the last move
        self.nearest: Wall | Thing | None = None
        self.fit("", {})

    def fit(self, kit: str, overrides: dict[str, float]) -> None:
        self.figures = _SMALL.copy()
        self.figures.update(BODIES.get(kit, {}))
        self.figures.update(overrides)
        self.wheels = [Wheel(*[self.figures[name] for name in _WHEEL_FIGURES]) for _ in range(2)]
        self.wheels[0].top_speed_mps *= 1 - self.figures["mismatch"] / 2
        self.wheels[1].top_speed_mps *= 1 + self.figures["mismatch"] / 2

    def place(self, x_m: float, y_m: float, heading: float) -> None:
        self.x_m, self.y_m, self.heading = x_m, y_m, heading
        self.touching = False
        self.speed_mps = self.turn_rad_s = 0.0
        for wheel in self.wheels:
            wheel.speed_mps = 0.0

    def ahead(self, distance_m: float) -> tuple[float, float]:
        """The point at that distance in front of the nose."""
        reach_m = RADIUS_M + distance_m
        return (
            self.x_m + reach_m * math.cos(self.heading),
            self.y_m + reach_m * math.sin(self.heading),
        )

    def rim(self, facing_deg: float) -> tuple[float, float, float]:
        """The place and heading of a sensor with that facing: 0 is ahead, and 90 to the left."""
        heading = self.heading + math.radians(facing_deg)
        x_m, y_m = self.x_m + RADIUS_M * math.cos(heading), self.y_m + RADIUS_M * math.sin(heading)
        return x_m, y_m, heading

    def driven(self) -> bool:
        return bool(self.efforts[0][0] or self.efforts[1][0])

    def active(self) -> bool:
        return self.driven() or bool(self.wheels[0].speed_mps or self.wheels[1].speed_mps)

    def advance(self, room: Room, dt_s: float) -> float:
        """Move on. Returns the speed of impact if the robot ran into something, else 0."""
        left_m, right_m = self._roll(0, dt_s), self._roll(1, dt_s)
        forward_m = 0.0 if self.lifted else (left_m + right_m) / 2
        turn = 0.0 if self.lifted else (right_m - left_m) / self.figures["track_m"]
        x_m = self.x_m + forward_m * math.cos(self.heading + turn / 2)
        y_m = self.y_m + forward_m * math.sin(self.heading + turn / 2)
        clearance_m, self.nearest = room.nearest(x_m, y_m)
        self.gap_m = clearance_m - RADIUS_M
        impact_mps = 0.0
        if clearance_m < RADIUS_M and clearance_m < room.clearance_m(self.x_m, self.y_m):
            if not self.touching:
                impact_mps = abs(forward_m) / dt_s
            self.touching = True
            if not self.figures["wheelspin"]:
                # The wheels stall, but a round robot can still turn on the spot.
                stopped_mps = (self.wheels[0].speed_mps + self.wheels[1].speed_mps) / 2
                for side in range(2):
                    self.wheels[side].speed_mps -= stopped_mps
                    self.wheel_m[side] -= forward_m
            forward_m = 0.0
        else:
            self.x_m, self.y_m = x_m, y_m
            self.touching = self.touching and clearance_m < RADIUS_M + 0.02
        self.heading += turn
        self.speed_mps = (
            (self.wheels[0].speed_mps + self.wheels[1].speed_mps) / 2 if forward_m else 0.0
        )
        self.turn_rad_s = turn / dt_s if self.active() else 0.0
        return impact_mps

    def bumped(self, room: Room, facing_deg: float = 0.0) -> bool:
        """Whether something presses on a bumper, which covers the half that it faces."""
        if not self.touching:
            return False
        heading = self.heading + math.radians(facing_deg)
        x_m, y_m = self.x_m + 0.01 * math.cos(heading), self.y_m + 0.01 * math.sin(heading)
        here_m, there_m = room.clearance_m(self.x_m, self.y_m), room.clearance_m(x_m, y_m)
        return there_m < here_m and there_m < RADIUS_M + _BUMPER_TRAVEL_M

    def _roll(self, side: int, dt_s: float) -> float:
        wheel = self.wheels[side]
        drive, brake = self.efforts[side]
        if "wheels stalled" in self._faults:
            wheel.speed_mps = 0.0
            return 0.0
        if "wheels sliding" in self._faults and brake == 1:
            slowed_mps = max(0.0, abs(wheel.speed_mps) - _SLIDING_MPS2 * dt_s)
            wheel.speed_mps = math.copysign(slowed_mps, wheel.speed_mps)
            return wheel.speed_mps * dt_s  # the wheel is locked, so its encoder sees nothing
        if "weak brakes" in self._faults and not drive:
            brake *= _WEAK_BRAKE
        rolled_m = wheel.advance(drive, brake, dt_s)
        self.wheel_m[side] += rolled_m
        return rolled_m
