"""Bridges, encoders, a servo, the radio and the XRP's gyroscope, as their pins see them."""

from __future__ import annotations

import math
import struct
from typing import Any

from .mount import Mount
from .surroundings import Surroundings

SIDES = ("left", "right")


class Bridge:
    """Turns the duty of its inputs into the shares of time that it drives and shorts a motor."""

    def __init__(self, world: Surroundings, motors: dict[str, Any]) -> None:
        self._world, self._motors = world, motors
        self._axles = ("", "_rear") if motors.get("left_rear") else ("",)
        inputs = [gpio for side in SIDES for axle in self._axles for gpio in motors[side + axle]]
        for gpio in inputs + [motors.get("standby")]:  # noqa: RUF005
            world.wires.watchers[gpio] = self.update
        self.update()

    def update(self) -> None:
        self._world.set_efforts([self._side_effort(side) for side in SIDES])

    def _side_effort(self, side: str) -> tuple[float, float]:
        """The floor joins the wheels of one side, so two motors count half each."""
        drive = brake = 0.0
        for axle in self._axles:
            effort = self._effort(side + axle)
            drive, brake = drive + effort[0], brake + effort[1]
        return drive / len(self._axles), brake / len(self._axles)

    def _effort(self, motor: str) -> tuple[float, float]:
        motors, share = self._motors, self._world.wires.share
        standby = motors.get("standby")
        if standby is not None and not share(standby):
            return 0.0, 0.0
        first, second = share(motors[motor][0]), share(motors[motor][1])
        # Pulses start together, so both inputs are high for the shorter of the two.
        drive, both_high, both_low = first - second, min(first, second), 1 - max(first, second)
        if motors["bridge"] == "two-input":
            brake = both_high if motors.get("brake_level", 1) else both_low
        elif motors["bridge"] == "phase-enable":
            drive, brake = second * (1 - 2 * first), 1 - second
        else:
            enable = share(motors[motor][2])
            if standby is None:  # an L298N lets go while it is not enabled
                brake = (both_high + both_low) * enable
            else:  # a TB6612 brakes then
                brake = both_high + abs(drive) * (1 - enable)
            drive *= enable
        return -drive if motors.get(motor + "_reversed") else drive, brake


class Encoder:
    """Edges for the distance that a wheel has rolled, spread over the next step of the world."""

    def __init__(
        self, world: Surroundings, side: int, spec: dict[str, Any], count_m: float
    ) -> None:
        self._world, self._side = world, side
        self._pins = spec[SIDES[side]]
        self._unplugged = SIDES[side] + " encoder unplugged"
        self._backwards = SIDES[side] + " encoder backwards"
        self._reversed = bool(spec.get(SIDES[side] + "_reversed"))
        self._quadrature = spec["kind"] == "quadrature"
        self._edge_m = count_m if self._quadrature else count_m / 2
        self._edges = self._rolled_edges()
        self._phase = self._owed = self._spacing_us = 0
        self.show()

    def _rolled_edges(self) -> int:
        return math.floor(self._world.body.wheel_m[self._side] / self._edge_m + 0.5)

    def follow(self, within_us: int) -> None:
        edges = self._rolled_edges()
        fresh, self._edges = edges - self._edges, edges
        if fresh:
            backwards = self._reversed != (self._backwards in self._world.faults)
            idle = not self._owed
            self._owed += -fresh if backwards else fresh
            self._spacing_us = max(20, within_us // max(1, abs(self._owed)))
            if idle:
                self._edge()

    def _edge(self) -> None:
        if self._owed:
            step = 1 if self._owed > 0 else -1
            self._owed -= step
            self._phase += step
            self.show()
        if self._owed:
            self._world.clock.after(self._spacing_us, self._edge, self._world.wires)

    def show(self) -> None:
        wires, phase = self._world.wires, self._phase
        if self._unplugged in self._world.faults:
            for gpio in self._pins:
                wires.input(gpio, None)
        elif self._quadrature:  # going forward the first channel leads
            wires.input(self._pins[0], (phase + 1) >> 1 & 1)
            wires.input(self._pins[1], phase >> 1 & 1)
        else:
            wires.input(self._pins[0], phase & 1)


class Servo:
    """An SG90, which turns a sensor. Without pulses it stays where it is."""

    _DEG_S = 400

    def __init__(self, world: Surroundings, spec: dict[str, Any], mounts: list[Mount]) -> None:
        self._world, self._spec = world, spec
        names = [mount.name for mount in sorted(mounts, key=lambda each: abs(each.facing_deg))]
        carried = [spec["carries"]] if spec["carries"] else names[:1]
        self._mounts = [mount for mount in mounts if mount.name in carried]
        self.aim_deg = world.setup.get("servo_deg", 0.0)
        world.wires.watchers[spec["pin"]] = lambda: None  # so that a chip reports the pin

    def follow(self, within_us: int) -> None:
        pulse_us = 20_000 * self._world.wires.share(self._spec["pin"])
        if 200 < pulse_us < 2900:
            goal_deg = (pulse_us - self._spec["centre_us"]) * 0.09
            goal_deg = -goal_deg if self._spec["reversed"] else goal_deg
            most_deg = self._DEG_S * within_us / 1e6
            self.aim_deg += min(max(goal_deg - self.aim_deg, -most_deg), most_deg)
        for mount in self._mounts:
            mount.facing_deg = mount.spec["facing_deg"] + self.aim_deg


class Radio:
    """The far end of a UART link."""

    def __init__(self, world: Surroundings, link: dict[str, int]) -> None:
        self._world, self._link = world, link
        self._heard = bytearray()
        world.wires.receivers[link["tx"]] = self._hear

    def _hear(self, data: bytes) -> None:
        if "cable pulled" not in self._world.faults:
            self._heard.extend(data)

    def take(self) -> bytes:
        heard, self._heard = self._heard, bytearray()
        return bytes(heard)

    def send(self, data: bytes) -> None:
        if "cable pulled" not in self._world.faults:
            self._world.send_bytes(self._link["rx"], data, self._link["baud"])


class Registers:
    """An I2C device: a write sets the register index, and bursts go on from there."""

    index_bytes = 1

    def __init__(self, size: int) -> None:
        self.registers = bytearray(size)
        self._index = 0

    def answers(self) -> bool:
        return True

    def write(self, data: bytes) -> None:
        if len(data) >= self.index_bytes:
            self._index = int.from_bytes(data[: self.index_bytes], "big")
            for value in data[self.index_bytes :]:
                self.store(self._next(), value)

    def read(self, count: int) -> bytes:
        return bytes([self.registers[self._next()] for _ in range(count)])

    def store(self, index: int, value: int) -> None:
        self.registers[index] = value

    def _next(self) -> int:
        self._index += 1
        return (self._index - 1) % len(self.registers)


class Imu(Registers):
    """As much of an LSM6DSO as it takes to hold a heading on a level floor."""

    address = 0x6B

    def __init__(self, world: Surroundings) -> None:
        super().__init__(128)
        self._world = world
        self.store(0x12, 1)

    def store(self, index: int, value: int) -> None:
        self.registers[index] = value
        if index == 0x12 and value & 1:  # software reset
            self.registers = bytearray(128)
            self.registers[0x0F], self.registers[0x12] = 0x6C, 0x04

    def read(self, count: int) -> bytes:
        gyro_scale, accelerometer_scale = self.registers[0x11], self.registers[0x10] >> 2 & 3
        mdps_per_unit = 4.375 if gyro_scale & 2 else 8.75 * (1 << (gyro_scale >> 2 & 3))
        yaw = round(math.degrees(self._world.body.turn_rad_s) * 1000 / mdps_per_unit)
        gravity = round(1000 / 0.061 / (1, 8, 2, 4)[accelerometer_scale])
        yaw = min(max(yaw, -32768), 32767)
        struct.pack_into("<6h", self.registers, 0x22, 0, 0, yaw, 0, 0, gravity)
        return super().read(count)
