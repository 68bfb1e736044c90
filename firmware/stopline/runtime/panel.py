# The button and the LED. Both belong to the scheduled callback: the Pico W's LED is behind the
# radio chip, and reading BOOTSEL holds interrupts off.
from time import ticks_diff, ticks_ms

from machine import Pin

from .. import codes
from ..emitters import const
from ..rp2 import bootsel_button

# A pattern is 16 slots of 128 ms, lowest bit first. READY is steady, so that driving costs no
# writes, and a program may use the LED meanwhile.
READY = const(0xFFFF)
BRAKING = const(0x0F0F)
REMEMBERING = const(0xFAFF)  # lit, with two short winks
FAULT = const(0x5555)
LOG_FULL = const(0x0005)
LOG_SAVED = const(0)

_HOLD_MS = const(1000)
_BOUNCE_MS = const(50)
_SLOW_LED_MS = const(20)


class Panel:
    def __init__(
        self, button: "int | str | None", led: "int | str | None", pressed_level: int
    ) -> None:
        self._bootsel = button == "bootsel"
        pull = Pin.PULL_DOWN if pressed_level else Pin.PULL_UP
        self._pressed_level = pressed_level
        self._button = Pin(button, Pin.IN, pull) if isinstance(button, int) else None
        self._led = None if led is None else Pin(led, Pin.OUT)
        if self._led:
            self._led.value(0)  # a Pico W loads its radio's firmware now, before anything moves
        self._lit = -1
        self.show(0, 0)  # and a radio that failed to start is found out
        self.starts = 0  # short presses that neither stopped nor resumed
        self._down = self._was_latched = False
        self._inherited = True  # until it is seen up, a press may be one that has done its work
        self._spent = self._marked = False
        self._down_ms = self._seen_ms = 0

    def show(self, pattern: int, now_ms: int) -> None:
        lit = pattern >> (now_ms >> 7 & 15) & 1
        if lit != self._lit and self._led:
            self._lit = lit
            began_ms = ticks_ms()
            self._led.value(lit)
            # A radio that is off, stuck or broken holds up each write, and the button with it.
            if ticks_diff(ticks_ms(), began_ms) > _SLOW_LED_MS:
                self._led = None

    def _is_down(self) -> bool:
        if self._button:
            return self._button.value() == self._pressed_level
        return self._bootsel and bool(bootsel_button())

    def poll(self, now_ms: int, stops: bool, latched: bool) -> int:
        # Returns events. A stop acts on the press; the rest wait until the hand has let go.
        if self._is_down():
            self._seen_ms = now_ms
            if not self._down:
                self._down = True
                self._down_ms = now_ms
                self._marked = self._inherited
                self._was_latched = latched
                stopping = stops and not latched
                self._spent = stopping or self._inherited
                return codes.STOP if stopping else 0
            if not self._marked and (now_ms - self._down_ms) & codes.TICKS_MASK >= _HOLD_MS:
                self._marked = self._spent = True
                return codes.MARK_MISS
        elif not self._down:
            self._inherited = False
        elif (now_ms - self._seen_ms) & codes.TICKS_MASK >= _BOUNCE_MS:
            self._down = self._inherited = False
            if not self._spent:
                if self._was_latched:
                    return codes.RESUME
                self.starts += 1
        return 0
