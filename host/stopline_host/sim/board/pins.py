"""`machine.Pin`, `PWM` and `ADC`, as on rp2."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..world.wires import RADIO_LED
from .chip import CALL_US, Chip, Irq

_RADIO_TIMEOUT_US = 500_000


class Peripheral:
    """A piece of hardware. Constructing it again gives the same object, as in MicroPython."""

    chip: Chip  # set on a subclass for each chip
    kind: str

    def __new__(cls, id: Any = -1, *values: Any, **options: Any) -> Any:
        with cls.chip:
            key = cls.kind, cls.number(id)
            if key not in cls.chip.peripherals:
                made = cls.chip.peripherals[key] = object.__new__(cls)
                made.id = key[1]
                made.create()
            return cls.chip.peripherals[key]

    id: int

    @classmethod
    def number(cls, id: Any) -> int:
        return int(id)

    def create(self) -> None:
        self.reset(True)

    def reset(self, hard: bool) -> None:
        raise NotImplementedError


class Pin(Peripheral):
    kind = "pin"
    IN, OUT, OPEN_DRAIN, ALT = 0, 1, 2, 3
    PULL_UP, PULL_DOWN = 1, 2
    IRQ_FALLING, IRQ_RISING = 4, 8
    ALT_UART, ALT_I2C, ALT_PWM, ALT_SIO, ALT_PIO0, ALT_PIO1 = 2, 3, 4, 5, 6, 7

    @classmethod
    def number(cls, id: Any) -> int:
        if isinstance(id, Pin):
            return id.id
        _, count, named = cls.chip.world.board()
        if id in named:
            return named[id]
        if isinstance(id, str) and id.startswith("GP"):
            id = int(id.lstrip("GPIO"))
        if not (isinstance(id, int) and 0 <= id < count):
            raise ValueError("invalid pin")
        return id

    def __init__(self, id: Any, *values: Any, **options: Any) -> None:
        if values or options:
            self.init(*values, **options)

    def __repr__(self) -> str:
        return "Pin(EXT_GPIO0)" if self.id == RADIO_LED else f"Pin(GPIO{self.id})"

    def create(self) -> None:
        self.level = 0
        self.listeners: list[Callable[[], None]] = []
        self._irq = Irq(self.chip, self)
        self.reset(True)

    def reset(self, hard: bool) -> None:
        self._irq.set(None, 0, False)
        if hard:
            self.mode, self.function, self.pull, self.latch = self.IN, 0, self.PULL_DOWN, 0
            self._plain_mode = self.IN
            self.refresh()

    def refresh(self) -> None:
        """Work out what the pad drives and what it reads, and tell whoever cares."""
        chip = self.chip
        share: float | None = None
        if self.mode == self.OUT or (self.mode == self.OPEN_DRAIN and not self.latch):
            share = self.latch
        elif self.mode == self.ALT and self.function == self.ALT_PWM:
            channel = chip.peripherals.get(("pwm", PWM.channel_of(self.id)))
            share = channel.share if channel else 0
        chip.wires.output(self.id, share)
        if share is None:
            share = chip.wires.inputs.get(self.id, self.pull == self.PULL_UP)
        level = int(share >= 0.5)
        if level != self.level:
            self.level = level
            self._irq.fire(self.IRQ_RISING if level else self.IRQ_FALLING)
            for listener in self.listeners:
                listener()

    def init(
        self, mode: int | None = None, pull: int | None = None, *, value: Any = None, alt: int = 5
    ) -> None:
        with self.chip:
            if mode == self.ALT and self.id >= 30:  # unknown to MicroPython before 1.27
                raise ValueError(f"invalid pin af: {alt}")
            if mode in (self.OUT, self.OPEN_DRAIN) and (value is not None or mode != self.OUT):
                self.latch = int(value is None or bool(value))
            if mode is not None:
                self.mode, self.function = mode, alt
                self._plain_mode = self._plain_mode if mode == self.ALT else mode
            self.pull = pull or 0
            self.refresh()
            self.chip.spend(3 * CALL_US)

    def select(self, function: int) -> None:
        """A write to the pin's control register. Its direction and latch are kept elsewhere."""
        self.function = function
        self.mode = self._plain_mode if function == self.ALT_SIO else self.ALT
        self.refresh()

    def value(self, level: Any = None) -> int | None:
        with self.chip:
            if level is None:
                self.chip.spend(CALL_US, True)
                return self.level
            if self.mode != self.OPEN_DRAIN or self.id < 32:  # as on MicroPython 1.25
                self.latch = int(bool(level))
            if self.id == RADIO_LED and "radio stalled" in self.chip.world.faults:
                self.chip.block(_RADIO_TIMEOUT_US, False)
            self.refresh()
            self.chip.spend(CALL_US)
            return None

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)

    high, low = on, off

    def toggle(self) -> None:
        self.value(not self.latch)

    def irq(self, handler: Any = Irq, trigger: int = 12, hard: bool = False) -> Irq:
        if handler is not Irq:  # without arguments, this only returns the object
            self._irq.set(handler, trigger, hard)
        return self._irq


class PWM(Peripheral):
    """One channel. Two make a slice, which has one counter."""

    kind = "pwm"

    @staticmethod
    def channel_of(gpio: int) -> int:
        return gpio & 15 if gpio < 32 else 16 + (gpio & 7)

    @classmethod
    def number(cls, id: Any) -> int:
        return cls.channel_of(cls.chip.pin(id).id)

    def __init__(self, pin: Any, freq: int | None = None, **options: Any) -> None:
        with self.chip:
            pin = self.chip.pin(pin)
            if pin not in self._pins:
                self._pins.append(pin)
            self._inverted = False
            self.init(freq, **options)
            pin.mode, pin.function = Pin.ALT, Pin.ALT_PWM
            pin.refresh()

    def create(self) -> None:
        self._pins: list[Pin] = []
        self._hz = self._duty = 0
        self._running = self._inverted = False
        self.share = 0.0
        other = self.chip.peripherals.get(("pwm", self.id ^ 1))
        self._slice = [self]
        if other:
            self._hz, self._running, self._slice = other._hz, other._running, other._slice
            self._slice.append(self)

    def reset(self, hard: bool) -> None:
        self._freeze()
        self._hz = 0
        if hard:
            self._duty, self.share = 0, 0.0

    def init(
        self,
        freq: int | None = None,
        *,
        duty_u16: int | None = None,
        duty_ns: int | None = None,
        invert: bool | None = None,
    ) -> None:
        if invert is not None:
            self._inverted = bool(invert)
        if freq is not None:
            self.freq(freq)
        if duty_u16 is not None:
            self.duty_u16(duty_u16)
        if duty_ns is not None:
            self.duty_ns(duty_ns)

    def freq(self, hz: int | None = None) -> int | None:
        if hz is None:
            return self._hz
        if hz < 8:
            raise ValueError("freq too small")
        for channel in self._slice:
            channel._hz = hz
        return None

    def duty_u16(self, duty: int | None = None) -> int | None:
        if duty is None:
            return self._duty
        with self.chip:
            changed, self._duty = duty != self._duty, min(duty, 65535)
            if self._hz and not self._running:
                for channel in self._slice:
                    channel._running = True
                    channel._latch()
            elif self._hz >= 5000:  # the wait for the counter to wrap is too short to matter
                self._latch()
            elif self._hz and changed:
                self.chip.clock.after((1 - self._phase()) * 1e6 / self._hz, self._latch)
            self.chip.spend(2 * CALL_US)
            return None

    def duty_ns(self, width_ns: int) -> None:
        self.duty_u16(width_ns * self._hz * 65535 // 1_000_000_000)

    def deinit(self) -> None:
        with self.chip:
            self._freeze()

    def _phase(self) -> float:
        return self.chip.clock.now_us * self._hz % 1_000_000 / 1e6

    def _latch(self) -> None:
        if self._running:
            self._show(1 - self._duty / 65535 if self._inverted else self._duty / 65535)

    def _freeze(self) -> None:
        """The counter halts, and each pin of the slice stays wherever in its pulse it was."""
        for channel in self._slice:
            if channel._running:
                channel._running = False
                channel._show(float(channel._phase() < channel.share))

    def _show(self, share: float) -> None:
        if share != self.share:
            self.share = share
            for pin in self._pins:
                pin.refresh()


class ADC:
    """Reads mid-scale, which on an XRP means good batteries and a grey floor."""

    def __init__(self, pin: Any) -> None:
        pass

    def read_u16(self) -> int:
        return 32768
