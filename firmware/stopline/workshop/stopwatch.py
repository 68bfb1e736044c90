# What `stopline check` measures of the board itself. No motor is driven.
import gc
import os
from array import array
from time import sleep_ms, ticks_diff, ticks_us

from machine import WDT

from .. import codes
from ..emitters import const
from ..robot import Robot
from ..rp2 import watchdog
from ..rp2.flash import flash
from ..rp2.tick import Tick
from ..runtime.settings import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_TICKS = const(250)
_PATIENCE_MS = const(5000)
_SCRATCH_FILE = "/.stopline-check"
_SAVES = const(3)
_BLOCKS = const(16)  # of 1 KiB in each save


class _TimedSensor:
    # Takes a sensor's place, so that the real tick calls it and its readings make real steps.
    # They are of four things in turn, which gives the tracker the most to do.

    def __init__(self) -> None:
        self.began_us = array("i", [0] * _TICKS)
        self.step_us = array("i", [0] * _TICKS)
        self.count = _TICKS

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        self._deliver = deliver
        self._turn = 0

    def tick(self, now_ms: int) -> None:
        self._turn = (self._turn + 1) % 60
        range_mm = 400 + 300 * (self._turn % 4) + self._turn % 5
        began_us = ticks_us()
        self._deliver(codes.VALID, range_mm)
        step_us = ticks_diff(ticks_us(), began_us)
        if self.count < _TICKS:
            self.began_us[self.count] = began_us
            self.step_us[self.count] = step_us
            self.count += 1

    def service(self) -> None:
        pass

    flush = stop = service


def time_steps() -> "dict[str, Any]":
    # Each step's time with its record, and each gap between ticks.
    sensor = _TimedSensor()
    settings, text = load()
    settings["wiring"]["switches"] = []  # one may still be held, and a bump is saved at once
    ranges = settings["wiring"]["ranges"]
    own = {wires["name"]: _TimedSensor() for wires in ranges if wires["sensor"] == "custom"}
    own[min(ranges, key=lambda wires: abs(wires["facing_deg"]))["name"]] = sensor
    with Robot(own, (settings, text)) as robot:
        sensor.count = 0
        for _ in range(_PATIENCE_MS // 100):
            if sensor.count < _TICKS:
                sleep_ms(100)
        gc.collect()
        free_bytes = gc.mem_free()
    began_us = sensor.began_us
    return {
        "step_us": list(sensor.step_us[: sensor.count]),
        "tick_us": [ticks_diff(began_us[at], began_us[at - 1]) for at in range(1, sensor.count)],
        "free_bytes": free_bytes,
        "error": robot.error and repr(robot.error),
    }


def time_saves() -> "dict[str, Any]":
    # A tick looks on, to see how long interrupts are held off, and that our layer is in use.
    seen = array("i", [ticks_us(), 0, 0])

    def look(_: object) -> None:
        now_us = ticks_us()
        seen[1] = max(seen[1], ticks_diff(now_us, seen[0]))
        seen[0] = now_us
        seen[2] |= flash.busy

    save_us = 0
    intact = True
    tick = Tick(look)
    try:
        for save in range(_SAVES):
            block = bytes((at * 7 + save) % 251 for at in range(1024))
            began_us = ticks_us()
            with open(_SCRATCH_FILE, "wb") as file:
                for _ in range(_BLOCKS):
                    file.write(block)
            save_us = max(save_us, ticks_diff(ticks_us(), began_us))
            with open(_SCRATCH_FILE, "rb") as saved:
                intact &= all(saved.read(len(block)) == block for _ in range(_BLOCKS))
    finally:
        tick.stop()
        if _SCRATCH_FILE[1:] in os.listdir("/"):
            os.remove(_SCRATCH_FILE)
    return {
        "save_kib": _BLOCKS,
        "save_ms": save_us // 1000,
        "held_off_ms": seen[1] // 1000,
        "through_layer": bool(seen[2]),
        "intact": intact,
    }


def starve_watchdog(timeout_ms: int, wait_ms: int) -> None:
    # Returns only if the watchdog has not reset the board by then.
    sleep_ms(200)  # the host closes the port, so that the board gets the same one again
    WDT(timeout=timeout_ms)
    sleep_ms(wait_ms)
    watchdog.stop()
