# The measurements behind `stopline check`. They bypass the controller, so no call here drives
# the robot ahead: one wheel turns, or both in opposite ways, for under a second.
from array import array
from time import sleep_ms, ticks_diff, ticks_ms

from machine import Pin, SoftI2C, time_pulse_us

from .. import codes, drivers
from ..emitters import const
from ..rp2.tick import Tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LISTEN_MS = const(1500)
_MAX_READINGS = const(200)
_TURNS = const(50)
_SPIN_PERCENT = const(70)
_SPIN_MS = const(700)
_RUN_ON_MS = const(1500)


def listen(wires: "dict[str, Any]") -> "list[tuple[int, ...]]":
    # Each reading's time in ms, status and range.
    sensor = drivers.open_range(wires)
    heard = array("i", [0] * (3 * _MAX_READINGS))
    used = 0
    began_ms = ticks_ms()

    def deliver(status: int, range_mm: int) -> None:
        nonlocal used
        if used < len(heard):
            heard[used] = ticks_diff(ticks_ms(), began_ms)
            heard[used + 1] = status
            heard[used + 2] = range_mm
            used += 3

    sensor.start(deliver)
    tick = Tick(lambda _: sensor.tick(ticks_ms()))
    try:
        while ticks_diff(ticks_ms(), began_ms) < _LISTEN_MS:
            sensor.service()
            sleep_ms(10)
    finally:
        tick.stop()
        sensor.stop()
    return [tuple(heard[at : at + 3]) for at in range(0, used, 3)]


def interrupt_follows(wires: "dict[str, Any]") -> bool:
    # Whether a VL53L1X's interrupt pin is low between results, and high for each.
    sensor = drivers.open_range(wires)
    sensor.start(lambda status, range_mm: None)
    highs = 0
    try:
        for turn in range(2 * _TURNS):
            highs += sensor.interrupt() and turn >= _TURNS  # the first half is its start-up
            sensor.service()
            sleep_ms(10)
    finally:
        sensor.stop()
    return _TURNS // 8 < highs < _TURNS // 2  # a result comes every fourth turn


def save_lidar(wires: "dict[str, Any]") -> None:
    # Has the lidar keep, in its own flash, the settings that listen() has sent it.
    drivers.open_range(wires).uart.write(b"\x5a\x04\x11\x6f")
    sleep_ms(_LISTEN_MS)


def echo_is_high(wires: "dict[str, Any]") -> bool:
    return bool(Pin(wires["echo"])())


def answers_crossed(wires: "dict[str, Any]") -> bool:
    # Whether a silent sensor is there after all, with its two signal wires exchanged.
    if "uart" in wires:
        return time_pulse_us(Pin(wires["tx"], Pin.IN, Pin.PULL_UP), 0, 50_000) >= 0
    if "i2c" in wires:
        return 0x29 in SoftI2C(sda=Pin(wires["scl"]), scl=Pin(wires["sda"]), timeout=1000).scan()
    crossed = {"sensor": wires["sensor"], "trigger": wires["echo"], "echo": wires["trigger"]}
    try:
        return any(status != codes.FAULT for _, status, _ in listen(crossed))
    finally:
        Pin(wires["echo"], Pin.IN, Pin.PULL_DOWN)


def spin(
    wiring: "dict[str, Any]", left: int, right: int, opposite_stop: bool = False
) -> "tuple[list[int], list[int]]":
    # Drives each side forward (1), backward (-1) or not at all. Returns both encoders' counts
    # while driven, and afterwards. The opposite stop has every input at the other level.
    encoders = drivers.open_encoders(wiring["encoders"]) or ()
    bridge = wiring["motors"]
    motors = drivers.open_motors(wiring)
    try:
        motors.drive(left * _SPIN_PERCENT, right * _SPIN_PERCENT)
        driven = _count(encoders, _SPIN_MS)
        motors.drive(0, 0)
        if opposite_stop:
            for name in drivers.motor_names(bridge):
                for gpio in bridge[name]:
                    Pin(gpio, Pin.OUT, value=1 - bridge["brake_level"])
        return driven, _count(encoders, _RUN_ON_MS if left and right else _SPIN_MS)
    finally:
        motors.brake()
        for encoder in encoders:
            encoder.stop()


def _count(encoders: "Any", duration_ms: int) -> "list[int]":
    totals = [0] * len(encoders)
    for _ in range(duration_ms // 20):
        sleep_ms(20)
        for side, encoder in enumerate(encoders):
            totals[side] += encoder.delta()
    return totals


def is_pressed(wires: "dict[str, Any]") -> bool:
    switches: Any = drivers.open_switches([wires])
    sleep_ms(10)  # for the pull-up to charge the wire
    return bool(switches.events())


def aim(wires: "dict[str, Any]", degrees: int) -> None:
    from ..drivers.servo import Servo

    sleep_ms(Servo(wires).turn(degrees))
