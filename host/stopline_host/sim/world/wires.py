"""The wires between a chip and the devices. Either side may be replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

RADIO_LED = 64  # stands for the LED of boards that have it behind their radio chip


class _Chorus:
    """I2C devices at one address. All obey, and a low bit from any of them wins."""

    def __init__(self, devices: list[Any]) -> None:
        self._devices = devices

    def write(self, data: bytes) -> None:
        for device in self._devices:
            device.write(data)

    def read(self, count: int) -> bytes:
        bits = -1
        for device in self._devices:
            bits &= int.from_bytes(device.read(count), "big")
        return bits.to_bytes(count, "big")


class Wires:
    def __init__(self) -> None:
        self.outputs: dict[int, float | None] = {}  # the share of time that a pin is held high
        self.inputs: dict[int, int] = {}  # levels that devices drive
        self.on_input: Callable[[int, int | None], Any] = lambda gpio, level: None
        self.on_bytes: Callable[[int, bytes], Any] = lambda gpio, data: None
        self.watchers: dict[int, Callable[[], None]] = {}
        self.receivers: dict[int, Callable[[bytes], None]] = {}
        self.buses: dict[tuple[int, int], list[Any]] = {}  # by SDA and SCL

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

    def join_bus(self, sda: int, scl: int, device: Any) -> None:
        self.buses.setdefault((sda, scl), []).append(device)

    def i2c_device(self, sda: int, scl: int, address: int) -> Any:
        on_bus = self.buses.get((sda, scl), ())
        found = [device for device in on_bus if device.address == address and device.answers()]
        return _Chorus(found) if found else None
