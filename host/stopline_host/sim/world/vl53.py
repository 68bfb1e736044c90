"""ST's VL53 range sensors at their registers, after ST's data sheets and source."""

from __future__ import annotations

import struct
from typing import Any

from .devices import Registers
from .mount import Mount
from .surroundings import Surroundings


class _Vl53(Registers):
    """It boots for 1.2 ms once it has power and XSHUT is high, and then answers at 0x29."""

    def __init__(self, world: Surroundings, mount: Mount) -> None:
        self._world, self._mount, spec = world, mount, mount.spec
        self._xshut: Any = spec.get("xshut")
        self._interrupt = spec.get("interrupt")
        self._run = 0
        self._reset()
        world.wires.join_bus(spec["sda"], spec["scl"], self)
        if self._xshut is not None:
            world.wires.watchers[self._xshut] = self._reset

    def _reset(self) -> None:
        super().__init__(0x800)
        self.address = 0x29
        self._booted_us = self._world.clock.now_us + 1200
        self._run += 1
        self._signal = 0

    def _powered(self) -> bool:
        held = self._world.wires.outputs.get(self._xshut) == 0  # the breakout board pulls it up
        return not held and "sensor unplugged" not in self._mount.faults

    def answers(self) -> bool:
        return self._powered() and self._world.clock.now_us >= self._booted_us

    def show(self) -> None:
        if not self._powered():
            self._reset()

    def _signal_from(self, range_m: float) -> int:
        if "sensor frozen" not in self._mount.faults:
            self._signal = int(500 / (0.1 + range_m * range_m) + self._world.rng.random() * 12)
        return self._signal


# Timing budgets in ms by the value at 0x005E, in short and in long mode.
_BUDGETS_MS = {
    True: {0x1D: 15, 0x51: 20, 0xD6: 33, 0x1AE: 50, 0x2E1: 100, 0x3E1: 200, 0x591: 500},
    False: {0x1E: 20, 0x60: 33, 0xAD: 50, 0x1CC: 100, 0x2D9: 200, 0x48F: 500},
}
_OSCILLATOR = 37  # clock counts per ms, at 0x00DE
_VALID, _NO_TARGET, _VERY_CLOSE, _FIRST_SAMPLE = 9, 4, 8, 18


class Vl53l1x(_Vl53):
    """Continuous ranging behind 16-bit register indexes."""

    index_bytes = 2

    def _reset(self) -> None:
        super()._reset()
        self._ready = False
        self.registers[0x30] = 0x11
        self.registers[0xE5] = 3
        struct.pack_into(">H", self.registers, 0xDE, _OSCILLATOR)
        self.registers[0x10F:0x112] = b"\xea\xcc\x10"
        self._show_ready()

    def _show_ready(self) -> None:
        level = int(self._ready != bool(self.registers[0x30] & 0x10))
        self.registers[0x31] = 2 | level
        if self._interrupt is not None:  # open drain, with a pull-up on the breakout board
            self._world.wires.input(self._interrupt, level if self._powered() else None)

    def store(self, index: int, value: int) -> None:
        self.registers[index] = value
        if index == 0x00 and value & 1:
            self._reset()
        elif index == 0x01:
            self.address = value & 0x7F
        elif index == 0x86 and value & 1:
            self._ready = False
        elif index == 0x87:
            self._run += 1
            if value == 0x40:
                self._range(self._run, True)
        self._show_ready()

    def _short_mode(self) -> bool:
        return self.registers[0x60] == 0x07

    def _range(self, run: int, first: bool) -> None:
        def finish() -> None:
            if run == self._run:
                self._publish(first)
                self._range(run, False)

        timeout, period = struct.unpack_from(">H12xI", self.registers, 0x5E)
        budget_ms = _BUDGETS_MS[self._short_mode()].get(timeout, 100)
        wait_ms = budget_ms if first else max(budget_ms, period / _OSCILLATOR / 1.075)
        self._world.clock.after(wait_ms * 1000, finish, self._world.wires)

    def _publish(self, first: bool) -> None:
        world = self._world
        range_m = world.measure(self._mount)
        if range_m is None or range_m > (1.36 if self._short_mode() else 3.6):
            status, range_m = _NO_TARGET, world.rng.random() * 3  # still a plausible number
        else:
            status = _VERY_CLOSE if range_m < 0.01 else _VALID
        if "garbage" in self._mount.faults:
            status, range_m = int(world.rng.random() * 32), world.rng.random() * 60
        signal = self._signal_from(range_m)
        count = self.registers[0x8B]
        self.registers[0x89] = _FIRST_SAMPLE if first else status
        self.registers[0x8B] = 0 if first else 128 if count == 255 else count + 1
        struct.pack_into(">HH", self.registers, 0x96, round(range_m * 1000), signal)
        self._ready = True
        self._show_ready()


# What the factory has stored in this one: to use five shaded reference detectors, and which
# detectors are good. So 12, 14, 15, 16 and 18 are the ones to turn on.
_FACTORY_WORDS = {0x6B: b"\x00\x00\x85\x00", 0x24: b"\xff\xdf\xfd\xff", 0x25: b"\xff\x0f\x00\x00"}
_REFERENCES = b"\x00\xd0\x05\x00\x00\x00"
_STOP_VARIABLE = 0x3C


class Vl53l0x(_Vl53):
    """Pages of registers behind 8-bit indexes. ST documents only the way to set it up, so one
    that was set up in another way reports a hardware failure."""

    def _reset(self) -> None:
        super()._reset()
        self._page = 0
        self._calibrated: set[int] = set()
        self.registers[0xC0:0xC3] = b"\xee\xaa\x10"
        self.registers[0x01], self.registers[0xBF] = 0xFF, 1
        self.registers[0x191] = _STOP_VARIABLE

    def _next(self) -> int:
        return self._page << 8 | super()._next() & 255

    def store(self, index: int, value: int) -> None:
        registers = self.registers
        was, registers[index] = registers[index], value
        if index & 255 == 0xFF:
            self._page = value & 7
        elif index == 0xBF and not value:
            self._run += 1
            registers[0xC0] = 0
        elif index == 0xBF and not was:
            self._reset()
        elif index == 0x8A:
            self.address = value & 0x7F
        elif index == 0x0B and value & 1:
            registers[0x13] = 0
        elif index == 0x783 and not value and registers[0x683] & 4 and registers[0x781]:
            registers[0x790:0x794] = _FACTORY_WORDS.get(registers[0x794], bytes(4))
            registers[0x783] = 0x10
        elif index == 0x00:
            self._run += 1
            if value & 3:
                self._range(self._run, value)

    def _range(self, run: int, mode: int) -> None:
        def finish() -> None:
            if run != self._run:
                return
            if steps & 0x80:
                self._publish()
            elif (steps, mode) in ((1, 0x41), (2, 0x01)):
                self._calibrated.add(steps)
            self.registers[0x13] = 0x40 | self.registers[0x0A] & 7
            if mode & 2:
                self._range(run, mode)

        steps = self.registers[0x01]
        self._world.clock.after(self._budget_us(steps), finish, self._world.wires)

    def _budget_us(self, steps: int) -> float:
        """The sum that ST's API makes, of the steps that are on."""
        registers = self.registers
        early_us, final_us = [2304 * 1.655e-3 * 2 * (registers[at] + 1) for at in (0x50, 0x70)]
        early, final = [(registers[at + 1] << registers[at]) + 1 for at in (0x51, 0x71)]
        check_us = (registers[0x46] + 1) * early_us
        times_us = {
            0x10: check_us + 590,
            0x08: 2 * (check_us + 690),
            0x40: early * early_us + 660,
            0x80: (final - early) * final_us + 550,
        }
        return 1910 + 960 + sum([time_us for step, time_us in times_us.items() if steps & step])

    def _publish(self) -> None:
        registers, rng = self.registers, self._world.rng
        range_m = self._world.measure(self._mount)
        status, range_mm = (4, 8190) if range_m is None else (11, round(range_m * 1000))
        if "garbage" in self._mount.faults:
            status, range_mm = int(rng.random() * 16), int(rng.random() * 60_000)
        if (
            len(self._calibrated) < 2
            or registers[0xB0:0xB6] != _REFERENCES
            or registers[0x191] != _STOP_VARIABLE
        ):
            status = 3
        registers[0x14] = status << 3 | 1
        struct.pack_into(">HHH", registers, 0x1A, self._signal_from(range_mm / 1000), 9, range_mm)
