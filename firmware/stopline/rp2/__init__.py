# All that is particular to the RP2040 and RP2350.
import os

import rp2

from ..emitters import const

IS_RP2350 = "RP2350" in os.uname().machine
PLAIN_PIN = const(5)  # written to a pin's function_register(), this takes it from the PWM

bootsel_button = rp2.bootsel_button


def function_register(gpio: int) -> int:
    return (0x40028004 if IS_RP2350 else 0x40014004) + 8 * gpio
