"""The modules that a program on an rp2 board imports: machine, rp2, time and the like."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .buses import I2C, UART, SoftI2C
from .chip import CALL_US, TICKS_PERIOD, Chip, Irq, Reset
from .console import POLLIN, POLLOUT
from .pins import ADC, PWM, Peripheral, Pin
from .pio import PIO, StateMachine, asm_pio

_ENABLED = 1 << 30
_EPOCH_S = 1_609_459_200  # an rp2's clock starts on 1 January 2021


class Namespace:
    def __init__(self, **members: Any) -> None:
        for name, member in members.items():
            setattr(self, name, member)


class Time:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def _uptime_us(self, cost_us: int) -> int:
        chip = self._chip
        with chip:
            chip.spend(CALL_US if chip.in_irq or chip.in_callback else cost_us, True)
            return chip.uptime_us()

    def ticks_us(self) -> int:
        return self._uptime_us(CALL_US) % TICKS_PERIOD

    def ticks_ms(self) -> int:
        # Charged with a turn of the loop around it, or polling would take for ever to simulate.
        return self._uptime_us(50) // 1000 % TICKS_PERIOD

    def time(self) -> int:
        return _EPOCH_S + self._uptime_us(50) // 1_000_000

    def ticks_add(self, ticks: int, delta: int) -> int:
        return (ticks + delta) % TICKS_PERIOD

    def ticks_diff(self, end: int, start: int) -> int:
        return (end - start + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2

    def sleep(self, seconds: float) -> None:
        with self._chip:
            self.sleep_ms(int(seconds * 1000))

    def sleep_ms(self, duration_ms: int) -> None:
        with self._chip:
            self._chip.wait(max(CALL_US, duration_ms * 1000))

    def sleep_us(self, duration_us: int) -> None:
        with self._chip:
            self._chip.block(max(CALL_US, duration_us), False)


class Timer(Peripheral):
    kind = "timer"
    ONE_SHOT, PERIODIC = 0, 1

    @classmethod
    def number(cls, id: Any) -> int:
        return len(cls.chip.peripherals)  # each is a new one

    def __init__(self, id: int = -1, **options: Any) -> None:
        self._irq = Irq(self.chip, self)
        if options:
            self.init(**options)

    def init(
        self,
        *,
        mode: int = 1,
        period: int = 1000,
        freq: float = 0,
        callback: Any = None,
        hard: bool = False,
    ) -> None:
        with self.chip:
            self.deinit()
            self._irq.set(callback, 1, hard)
            start = self.chip.clock.every if mode == self.PERIODIC else self.chip.clock.after
            start(int(1e6 / freq if freq else period * 1000), lambda: self._irq.fire(1), self)

    def reset(self, hard: bool) -> None:
        self.chip.clock.cancel(self)

    def deinit(self) -> None:
        with self.chip:
            self.reset(False)


class Watchdog:
    """`machine.WDT`."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def __call__(self, id: int = 0, timeout: int = 5000) -> Watchdog:
        if timeout > 8388:
            raise ValueError("timeout exceeds 8388")
        with self._chip:
            self._chip.start_watchdog(max(1, timeout * 1000))
        return self

    def feed(self) -> None:
        with self._chip:
            self._chip.feed_watchdog()


class Memory:
    """`machine.mem32`, for the watchdog's registers and for choosing a pin's function."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def _base(self, rp2040: int, rp2350: int) -> int:
        return rp2350 if "RP2350" in self._chip.world.board()[0] else rp2040

    def _offset(self, address: int) -> int:
        offset = (address - self._base(0x40058000, 0x400D8000)) & ~0x3000
        if not (offset == 0 or 0x0C <= offset < 0x2C):
            raise NotImplementedError("the simulator has no such register")
        return offset

    def __getitem__(self, address: int) -> int:
        offset = self._offset(address)
        if offset:
            return self._chip.scratch[(offset - 0x0C) // 4]
        return _ENABLED if self._chip.watchdog_us else 0

    def __setitem__(self, address: int, bits: int) -> None:
        with self._chip:
            gpio, register = divmod(address - self._base(0x40014000, 0x40028000), 8)
            if 0 <= gpio < 48 and register == 4 and bits < 32:
                self._chip.pin(gpio).select(bits)
                self._chip.spend(CALL_US)
                return
            offset, old = self._offset(address), self[address]
            # Address bits 12 and 13 choose an alias that toggles, sets or clears.
            value = (bits, old ^ bits, old | bits, old & ~bits)[address >> 12 & 3]
            if offset:
                self._chip.scratch[(offset - 0x0C) // 4] = value
            elif not value & _ENABLED:
                self._chip.watchdog_us = 0


class Machine:
    PWRON_RESET, WDT_RESET = 1, 3

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.WDT, self.mem32 = Watchdog(chip), Memory(chip)
        self.ADC = ADC
        for name in ("Pin", "UART", "I2C", "SoftI2C", "Timer"):
            setattr(self, name, chip.classes[name])

    def PWM(
        self,
        pin: Any,
        freq: int | None = None,
        *,
        duty_u16: int | None = None,
        duty_ns: int | None = None,
        invert: bool | None = None,
    ) -> Any:
        """On rp2 this constructor needs no heap, so it works in a hard interrupt."""
        with self._chip:
            make = self._chip.classes["PWM"]
            return make(pin, freq, duty_u16=duty_u16, duty_ns=duty_ns, invert=invert)

    def unique_id(self) -> bytes:
        return bytes.fromhex(self._chip.world.setup.get("id", "51d0000000000001"))

    def freq(self) -> int:
        return self._chip.clock_hz()

    def reset_cause(self) -> int:
        return self.PWRON_RESET if self._chip.reset_cause == "power" else self.WDT_RESET

    def reset(self) -> None:
        with self._chip:
            self._chip.scratch[4] = 0
            self._chip.reset("machine.reset")
            raise Reset

    def soft_reset(self) -> None:
        raise SystemExit

    def idle(self) -> None:
        with self._chip:
            self._chip.idle()

    def disable_irq(self) -> int:
        with self._chip:
            was_masked, self._chip.masked = self._chip.masked, True
            return int(was_masked)

    def enable_irq(self, state: int) -> None:
        with self._chip:
            self._chip.masked = bool(state)
            self._chip.spend(CALL_US)

    def time_pulse_us(self, pin: Any, level: int, timeout_us: int = 1_000_000) -> int:
        chip, clock = self._chip, self._chip.clock
        with chip:
            for wanted, failure in ((level, -2), (1 - level, -1)):
                start_us = clock.now_us
                while pin.level != wanted:
                    left_us = start_us + timeout_us - clock.now_us
                    if left_us <= 0:
                        return failure
                    chip.block(min(left_us, clock.next_us() - clock.now_us), False)
            return clock.now_us - start_us


class MicroPython:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def const(self, value: Any) -> Any:
        return value

    native = viper = alloc_emergency_exception_buf = const

    def schedule(self, callback: Callable[[Any], Any], argument: Any) -> None:
        with self._chip:
            if not self._chip.schedule(callback, argument):
                raise RuntimeError("schedule queue full")

    def kbd_intr(self, character: int) -> None:
        self._chip.console.interrupt_char = character

    def heap_lock(self) -> None:
        with self._chip:
            self._chip.heap_locks += 1

    def heap_unlock(self) -> int:
        with self._chip:
            self._chip.heap_locks = max(0, self._chip.heap_locks - 1)
            return self._chip.heap_locks


class Poll:
    chip: Chip

    def __init__(self) -> None:
        self._watched: dict[Any, int] = {}

    def register(self, stream: Any, events: int = POLLIN | POLLOUT) -> None:
        self._watched[stream] = events

    modify = register

    def unregister(self, stream: Any) -> None:
        self._watched.pop(stream, None)

    def ipoll(self, timeout_ms: int = -1) -> list[tuple[Any, int]]:
        chip = self.chip
        with chip:
            until_us = chip.clock.now_us + timeout_ms * 1000
            while True:
                events = [(s, _ready(s) & wanted) for s, wanted in self._watched.items()]
                events = [event for event in events if event[1]]
                if events or (timeout_ms >= 0 and chip.clock.now_us >= until_us):
                    return events
                chip.idle()

    def poll(self, timeout_ms: int = -1) -> list[tuple[Any, int]]:
        return list(self.ipoll(timeout_ms))


def _ready(stream: Any) -> int:
    """A stream that is written in Python, such as asyncio's ThreadSafeFlag, is asked by ioctl."""
    ready: int = stream.ready() if hasattr(stream, "ready") else stream.ioctl(3, POLLIN | POLLOUT)
    return ready


class NeoPixel:
    """XRPLib makes one on import, and a WLAN too. Neither is joined to anything."""

    def __init__(self, pin: Any, count: int) -> None:
        self.colours = [(0, 0, 0)] * count

    def __setitem__(self, index: int, colour: tuple[int, int, int]) -> None:
        self.colours[index] = colour

    def write(self) -> None:
        pass


def hardware_modules(chip: Chip) -> dict[str, Any]:
    """Join the classes to this chip, and the chip to its wires."""
    for base in (Pin, PWM, UART, I2C, SoftI2C, Timer, PIO, StateMachine, Poll):
        chip.classes[base.__name__] = type(base.__name__, (base,), {"chip": chip})

    def on_input(gpio: int, level: int | None) -> None:
        if ("pin", gpio) in chip.peripherals:
            chip.peripherals["pin", gpio].refresh()

    def on_bytes(gpio: int, data: bytes) -> None:
        for number in (0, 1):
            uart = chip.peripherals.get(("uart", number))
            if uart and uart.rx == gpio:
                uart.arrive(data)

    chip.wires.on_input, chip.wires.on_bytes = on_input, on_bytes
    return {
        "machine": Machine(chip),
        "time": Time(chip),
        "micropython": MicroPython(chip),
        "select": Namespace(poll=chip.classes["Poll"], POLLIN=POLLIN, POLLOUT=POLLOUT),
        "neopixel": Namespace(NeoPixel=NeoPixel),
        "network": Namespace(STA_IF=0, AP_IF=1, WLAN=lambda interface: Namespace()),
        "rp2": Namespace(
            asm_pio=asm_pio,
            PIO=chip.classes["PIO"],
            StateMachine=chip.classes["StateMachine"],
            bootsel_button=lambda: int(chip.world.button_down),
        ),
    }
