# Bumpers, infrared obstacle modules and table-edge sensors: each is one pin, high or low.
# The pull-up suits a switch to ground and an open collector, and avoids RP2350 erratum E9.
from machine import Pin

from .. import codes
from ..emitters import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _event_of(wires: "dict[str, Any]") -> int:
    behind = abs(wires["facing_deg"]) > 90
    if wires["kind"] == "bumper":
        return codes.BUMPER_BEHIND if behind else codes.BUMPER
    return codes.BLOCKED_BEHIND if behind else codes.BLOCKED_AHEAD


class Switches:
    def __init__(self, switches: "list[dict[str, Any]]") -> None:
        self._names = [wires["name"] for wires in switches]
        self._all = [
            (Pin(wires["pin"], Pin.IN, Pin.PULL_UP), wires["pressed_level"], _event_of(wires))
            for wires in switches
        ]
        # Only these interrupt. A light sensor's output chatters at the edge of its range.
        self._bumpers = [
            each for each in self._all if each[2] & (codes.BUMPER | codes.BUMPER_BEHIND)
        ]

    def start(self, heed: "Callable[[int], Any]") -> None:
        for pin, level, event in self._bumpers:
            pin.irq(_handler(heed, event), Pin.IRQ_RISING if level else Pin.IRQ_FALLING, hard=True)

    @micropython.native
    def events(self) -> int:
        events = 0
        for pin, level, event in self._all:
            if pin() == level:
                events |= event
        return events

    def pressed(self) -> "dict[str, bool]":
        return {name: pin() == level for name, (pin, level, _) in zip(self._names, self._all)}

    def stop(self) -> None:
        for pin, _, _ in self._bumpers:
            pin.irq(None)


def _handler(heed: "Callable[[int], Any]", event: int) -> "Callable[[Pin], None]":
    @micropython.native
    def on_press(_pin: Pin) -> None:
        heed(event)

    return on_press
