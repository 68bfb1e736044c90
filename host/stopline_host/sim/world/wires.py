"""The wires between a chip and the devices. Either side may be replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

RADIO_LED = 64  # stands for the LED of boards that have it behind their radio chip


class Wires:
    def __init__(self) -> None:
        self.outputs: dict[int, float | None] = {}  # the share of time that a pin is held high
        self.inputs: dict[int, int] = {}  # levels that devices drive
        self.on_input: Callable[[int, int | None], Any] = lambda gpio, level: None
        self.on_bytes: Callable[[int, bytes], Any] = lambda gpio, data: None
        self.watchers: dict[int, Callable[[], None]] = {}
        self.receivers: dict[int, Callable[[bytes], None]] = {}
        self.buses: dict[tuple[int, int, int], Any] = {}

    def remove_devices(self) -> None:
        self.watchers, self.receivers, self.buses = {}, {}, {}
        for gpio in list(self.inputs):
            self.input(gpio, None)

    def output(self, gpio: int, share: float | None) -> None:
        """None: the chip does not drive the pin."""
        if share != self.outputs.get(gpio):
            self.outputs[gpio] = share
            if gpio in self.watchers:
                self.watchers[gpio]()

    def share(self, gpio: int) -> float:
        """An undriven pin counts as low, since pads and bridges have pull-downs."""
        return self.outputs.get(gpio) or 0

    def input(self, gpio: int, level: int | None) -> None:
        if level != self.inputs.get(gpio):
            if level is None:
                del self.inputs[gpio]
            else:
                self.inputs[gpio] = level
            self.on_input(gpio, level)

    def transmit(self, gpio: int, data: bytes) -> None:
        if gpio in self.receivers:
            self.receivers[gpio](data)

    def i2c_device(self, sda: int, scl: int, address: int) -> Any:
        device = self.buses.get((sda, scl, address))
        return device if device and device.answers() else None
