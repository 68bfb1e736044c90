"""Range sensors at their pins, bytes and registers, after the makers' documents."""

from __future__ import annotations

import struct
from typing import Any

from .mount import Mount
from .surroundings import Surroundings
from .vl53 import Vl53l0x, Vl53l1x

_US_PER_M = 5800
_RINGS_US = 35_000  # how long a ping stays loud enough for another sonar to hear
# The shortest trigger, the wait until ECHO rises, and ECHO's shortest and longest pulse. Seeed
# gives only the first for the Grove ranger; the others are taken to be an HC-SR04's.
_SONARS_US = {
    "hc-sr04": (10, 460, 60, 38_000),
    "parallax-ping": (2, 750, 115, 18_500),
    "grove-ultrasonic": (10, 460, 60, 38_000),
}


class Sonar:
    """A trigger starts a ping, and ECHO is high while the sound travels. They may be one pin."""

    def __init__(self, world: Surroundings, mount: Mount) -> None:
        self._mount, spec = mount, mount.spec
        self._trigger_us, rise_us, self._least_us, most_us = _SONARS_US[spec["sensor"]]
        self._rise_us, self._no_echo_us = world.setup.get("sonar_us", (rise_us, most_us))
        self._world, self._trigger, self._echo = world, spec["trigger"], spec["echo"]
        self._raised_us: int | None = None
        self._pinging = self._listening = False
        world.wires.watchers[self._trigger] = self._triggered
        self.show()

    def show(self) -> None:
        faults = self._mount.faults
        level = "sensor unplugged" not in faults and (self._listening or "echo latched" in faults)
        self._world.wires.input(self._echo, int(level))  # the divider holds a loose wire low

    def _triggered(self) -> None:
        world = self._world
        if world.wires.share(self._trigger):
            self._raised_us = world.clock.now_us
        elif self._raised_us is not None:
            if world.clock.now_us - self._raised_us >= self._trigger_us and not self._pinging:
                self._pinging = True
                world.clock.after(self._rise_us, self._listen, world.wires)
            self._raised_us = None

    def _listen(self) -> None:
        range_m = self._world.measure(self._mount)
        self._listening = True
        self.show()
        echo_us = None if range_m is None else max(range_m * _US_PER_M, self._least_us)
        width_us = min(echo_us or self._no_echo_us, self._stray_us() or self._no_echo_us)
        self._world.last_ping = self, self._world.clock.now_us, echo_us
        self._world.clock.after(width_us, self._heard, self._world.wires)

    def _stray_us(self) -> float | None:
        """When another sonar's ping next comes by, bouncing between the robot and what it met."""
        sender, sent_us, echo_us = self._world.last_ping
        age_us = self._world.clock.now_us - sent_us
        if sender is self or not echo_us:
            return None
        wait_us = echo_us - age_us % echo_us
        return wait_us if age_us + wait_us < _RINGS_US else None

    def _heard(self) -> None:
        self._pinging = self._listening = False
        self.show()


def _with_sum(data: bytes) -> bytes:
    return data + bytes([sum(data) & 255])


class Benewake:
    """TF-Luna and TFmini-S: nine-byte frames at 115200 baud, and the commands that shape them."""

    def __init__(self, world: Surroundings, mount: Mount) -> None:
        self._mount, spec = mount, mount.spec
        self._world, self._pin = world, spec["rx"]
        self._luna = spec["sensor"] == "tf-luna"
        self._saved = {"hz": 100, "per_m": 100, "on": 1}
        self._restart()
        self._frame = self._command = b""
        world.wires.receivers[spec["tx"]] = self._receive
        world.clock.after(3700, self._stream, world.wires)  # out of step with the chip

    def _restart(self) -> None:
        self._active = self._saved.copy()
        # The TFmini-S manual has settings wait for a save; that of the TFmini Plus does not.
        waits = self._world.setup.get("lidar_needs_save")
        self._wanted = self._saved.copy() if waits else self._active

    def show(self) -> None:
        if "sensor unplugged" in self._mount.faults:
            self._restart()

    def _stream(self) -> None:
        hz = self._active["hz"]
        self._world.clock.after(1_000_000 // (hz or 100), self._stream, self._world.wires)
        if hz and self._active["on"]:
            self._send_frame()

    def _send_frame(self) -> None:
        world = self._world
        range_m = world.measure(self._mount)
        if not (self._frame and "sensor frozen" in self._mount.faults):
            if range_m is None:
                distance, amplitude = 0 if self._luna else 65535, 20
            else:
                distance = round(range_m * self._active["per_m"])
                amplitude = 150 + int(4000 / (0.25 + range_m * range_m))
            amplitude += int(world.rng.random() * 12)
            fields = struct.pack("<HHH", distance, amplitude, (256 + 35) * 8)
            self._frame = _with_sum(b"\x59\x59" + fields)
        if "garbage" in self._mount.faults:
            self._send(bytes([int(world.rng.random() * 256) for _ in range(9)]))
        else:
            self._send(self._frame[:5] if "half frames" in self._mount.faults else self._frame)

    def _send(self, data: bytes) -> None:
        if "sensor unplugged" not in self._mount.faults:
            self._world.send_bytes(self._pin, data, 115_200)

    def _receive(self, data: bytes) -> None:
        rest = b"" if "sensor unplugged" in self._mount.faults else self._command + data
        while len(rest) >= 2:
            if rest[0] != 0x5A or not 4 <= rest[1] <= 8:
                rest = rest[1:]
            elif len(rest) < rest[1]:
                break
            else:
                command, rest = rest[: rest[1]], rest[rest[1] :]
                if self._luna or command == _with_sum(command[:-1]):
                    self._obey_later(command)
        self._command = rest

    def _obey_later(self, command: bytes) -> None:
        delay_s = self._world.setup.get("lidar_answers_s")
        if delay_s:
            self._world.clock.after(delay_s * 1e6, lambda: self._obey(command))
        else:
            self._obey(command)

    def _obey(self, command: bytes) -> None:
        code, value = command[2], int.from_bytes(command[3:-1], "little")
        if code == 0x04:
            self._send_frame()
        elif code == 0x01:
            self._send(_with_sum(b"\x5a\x07\x01\x00\x03\x03"))
        elif code in (0x03, 0x05, 0x07):
            name = {0x03: "hz", 0x05: "per_m", 0x07: "on"}[code]
            self._wanted[name] = value if code != 0x05 else 1000 if value == 6 else 100
            self._send(command)
        elif code in (0x02, 0x10, 0x11):
            if code != 0x02:
                self._saved = self._wanted if code == 0x11 else {"hz": 100, "per_m": 100, "on": 1}
            self._restart()
            self._send(_with_sum(bytes([0x5A, 5, code, 0])))


RANGERS: dict[str, Any] = {
    "hc-sr04": Sonar,
    "parallax-ping": Sonar,
    "grove-ultrasonic": Sonar,
    "tf-luna": Benewake,
    "tfmini-s": Benewake,
    "vl53l0x": Vl53l0x,
    "vl53l1x": Vl53l1x,
}
