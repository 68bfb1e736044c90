# A switch between a pin and ground. The pull-up also avoids RP2350 erratum E9.
from machine import Pin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Bumper:
    def __init__(self, gpio: int, pressed_level: int) -> None:
        self.pin = Pin(gpio, Pin.IN, Pin.PULL_UP)
        self.pressed_level = pressed_level

    def start(self, on_press: "Callable[[Pin], Any]") -> None:
        edge = Pin.IRQ_RISING if self.pressed_level else Pin.IRQ_FALLING
        self.pin.irq(on_press, edge, hard=True)

    def pressed(self) -> bool:
        return self.pin() == self.pressed_level

    def stop(self) -> None:
        self.pin.irq(None)
