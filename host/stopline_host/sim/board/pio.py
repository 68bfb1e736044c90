"""`rp2`: an assembler and an interpreter for PIO programs that read pins and raise interrupts.

Programs that drive pins are refused. A state machine that is only polling, or only counting X
down, is put to sleep until one of its pins or queues changes, which is what keeps this quick.
"""

from __future__ import annotations

import errno
from collections.abc import Callable
from typing import Any

from .chip import CALL_US, Irq
from .pins import Peripheral

_JMP, _WAIT, _IN, _OUT, _PUSH_PULL, _MOV, _IRQ, _SET = range(8)
_PINS, _X, _Y, _NULL, _PINDIRS, _PC, _ISR, _OSR = range(8)
_BLOCK = 0x20
_WORD = 0xFFFFFFFF

_OPERANDS = {
    "pins": _PINS, "x": _X, "y": _Y, "null": _NULL, "pc": _PC, "isr": _ISR, "osr": _OSR,
    "not_x": 1, "x_dec": 2, "not_y": 3, "y_dec": 4, "x_not_y": 5, "pin": 6, "not_osre": 7,
    "gpio": 0, "noblock": 0, "block": _BLOCK,
    "invert": lambda source: source | 8, "rel": lambda index: index | 16,
}  # fmt: skip


class Program:
    """Assembled as its function runs: each instruction is a method."""

    def __init__(self, options: dict[str, Any]) -> None:
        if any(name.endswith("_init") for name in options):
            raise NotImplementedError("the simulator's PIO cannot drive pins")
        self.options = options
        self.words: list[int] = []
        self.labels: dict[str, int] = {}
        self.jumps: dict[int, str] = {}
        self.bottom, self.top = 0, -1

    def names(self) -> dict[str, Any]:
        names: dict[str, Any] = _OPERANDS.copy()
        names.update(
            label=lambda name: self.labels.update({name: len(self.words)}),
            wrap_target=lambda: setattr(self, "bottom", len(self.words)),
            wrap=lambda: setattr(self, "top", len(self.words) - 1),
            jmp=self._jump,
            wait=lambda level, source, index: self._emit(_WAIT, level << 2 | bool(source), index),
            in_=lambda source, bits: self._emit(_IN, source, bits & 31),
            out=lambda target, bits: self._emit(_OUT, target, bits & 31),
            push=lambda block=_BLOCK: self._emit(_PUSH_PULL, 0, block),
            pull=lambda block=_BLOCK: self._emit(_PUSH_PULL, 4, block),
            mov=lambda target, source: self._emit(_MOV, target, source),
            nop=lambda: self._emit(_MOV, _Y, _Y),
            irq=lambda index: self._emit(_IRQ, 0, index),
            set=lambda target, value: self._emit(_SET, target, value),
        )
        return names

    def _emit(self, operation: int, high: int, low: int) -> Program:
        self.words.append(operation << 13 | high << 5 | low)
        return self

    def _jump(self, condition: Any, label: Any = None) -> Program:
        self.jumps[len(self.words)] = condition if label is None else label
        return self._emit(_JMP, 0 if label is None else condition, 0)

    def delay(self, cycles: int) -> Program:
        self.words[-1] |= cycles << 8
        return self

    __getitem__ = delay


def asm_pio(**options: Any) -> Callable[[Any], Program]:
    def assemble(function: Any) -> Program:
        program, scope = Program(options), function.__globals__
        before = scope.copy()
        scope.update(program.names())
        try:
            function()
        finally:
            scope.clear()
            scope.update(before)
        return program

    return assemble


class PIO(Peripheral):
    """A block's 32 words of instruction memory."""

    kind = "pio"
    SHIFT_LEFT, SHIFT_RIGHT = 0, 1
    JOIN_NONE, JOIN_TX, JOIN_RX = 0, 1, 2

    def __init__(self, id: int) -> None:
        pass

    def reset(self, hard: bool) -> None:
        self.memory = [0] * 32
        self._offsets: dict[Program, int] = {}

    def add_program(self, program: Program) -> int:
        """Load it as high as it fits, as the SDK does."""
        if program not in self._offsets:
            size = len(program.words)
            for offset in range(32 - size, -1, -1):
                if all(
                    offset + size <= start or offset >= start + len(other.words)
                    for other, start in self._offsets.items()
                ):
                    break
            else:
                raise OSError(errno.ENOMEM)
            self._offsets[program] = offset
            self.memory[offset : offset + size] = program.words
            for index, label in program.jumps.items():
                self.memory[offset + index] |= offset + program.labels[label]
        return self._offsets[program]

    def remove_program(self, program: Program | None = None) -> None:
        self._offsets = {p: at for p, at in self._offsets.items() if program and p is not program}


class StateMachine(Peripheral):
    kind = "state machine"

    def __init__(self, id: int, *values: Any, **options: Any) -> None:
        if values:
            self.init(*values, **options)

    def create(self) -> None:
        self._irq = Irq(self.chip, self)
        self._pins: dict[int, Any] = {}
        self.registers = [0] * 8
        self.reset(True)

    def reset(self, hard: bool) -> None:
        self._irq.set(None, 0, False)
        self._stop()

    def _stop(self) -> None:
        self._active = self._delaying = False
        self._lead_us = 0.0
        self._lap_us = 0.0  # since the last jump backward
        self._counting: tuple[float, float] | None = None  # since when, and how long a lap is
        self._seen: list[list[int]] = []
        self.chip.clock.cancel(self)

    def init(
        self,
        program: Program,
        freq: int = -1,
        *,
        in_base: Any = 0,
        jmp_pin: Any = 0,
        in_shiftdir: int | None = None,
        out_shiftdir: int | None = None,
        push_thresh: int | None = None,
    ) -> None:
        with self.chip:
            clock_hz = self.chip.clock_hz()
            freq = clock_hz if freq < 0 else freq
            if not freq <= clock_hz <= 65536 * freq:
                raise ValueError("freq out of range")
            self._stop()
            block = self.chip.classes["PIO"](self.id // 4)
            self._pc = offset = block.add_program(program)
            self._memory = block.memory
            self._bottom = offset + program.bottom
            self._top = offset + program.top % len(program.words)
            self._cycle_us = 1e6 / freq
            self._in_base, self._jmp_pin = self.chip.pin(in_base).id, self.chip.pin(jmp_pin).id
            option = program.options.get
            self._in_right = option("in_shiftdir") if in_shiftdir is None else in_shiftdir
            self._out_right = option("out_shiftdir") if out_shiftdir is None else out_shiftdir
            self._push_at = push_thresh or option("push_thresh", 32) if option("autopush") else 99
            self._depth = 8 if option("fifo_join") else 4
            self._rx: list[int] = []
            self._tx: list[int] = []
            self._bits_in, self._bits_out = 0, 32
            self.registers[_ISR] = 0

    def active(self, on: Any = None) -> bool:
        with self.chip:
            if on:
                self._active = True
                self._wake()
            elif on is not None:
                self._stop()
            return self._active

    def irq(self, handler: Any = None, trigger: int = 1, hard: bool = False) -> Irq:
        self._irq.set(handler, trigger, hard)
        return self._irq

    def exec(self, instruction: int | str) -> None:
        with self.chip:
            if isinstance(instruction, str):
                instruction = int(eval(instruction, Program({}).names()).words[0])
            self._catch_up()
            target = self._execute(instruction, self._pc)
            self._pc = self._pc if target is None else target
            self._wake()

    def rx_fifo(self) -> int:
        return len(self._rx)

    def put(self, value: int) -> None:
        with self.chip:
            while len(self._tx) >= self._depth:
                self.chip.idle()
            self._tx.append(value & _WORD)
            self._wake()

    def get(self, buffer: Any = None, shift: int = 0) -> Any:
        with self.chip:
            for index in range(len(buffer) if buffer else 1):
                while not self._rx:
                    self.chip.idle()
                value = self._rx.pop(0) >> shift
                self._wake()
                if buffer:
                    _store(buffer, index, value)
            self.chip.spend(CALL_US)
            return buffer or value

    def _level(self, gpio: int) -> int:
        if gpio not in self._pins:
            self._pins[gpio] = self.chip.pin(gpio)
            self._pins[gpio].listeners.append(self._wake)
        return int(self._pins[gpio].level)

    def _catch_up(self) -> None:
        """Count the laps that were slept through."""
        if self._counting:
            (since_us, lap_us), self._counting = self._counting, None
            laps = round((self.chip.clock.now_us - since_us) / lap_us)
            self.registers[_X] -= max(0, min(laps, self.registers[_X]))
            self.chip.clock.cancel(self)

    def _wake(self) -> None:
        self._catch_up()
        self._seen = []
        if self._active and not self._delaying:
            self._run()

    def _run(self) -> None:
        self._delaying = False
        while self._lead_us < 2:
            pc = self._pc
            word = self._memory[pc]
            target = self._execute(word, self._bottom if pc == self._top else pc + 1 & 31)
            if target is None:  # stalled
                self._lead_us = 0.0
                return
            self._pc = target
            took_us = (1 + (word >> 8 & 31)) * self._cycle_us
            self._lead_us += took_us
            self._lap_us += took_us
            if target <= pc:
                state = self.registers + [target, self._bits_in, len(self._rx)]  # noqa: RUF005
                if state in self._seen:  # going round in a circle
                    self._lead_us = 0.0
                    return
                lap_us, self._lap_us = self._lap_us, 0.0
                before = state[:_X] + [state[_X] + 1] + state[_X + 1 :]  # noqa: RUF005
                if state[_X] > 2 and self._seen[-1:] == [before]:
                    clock = self.chip.clock
                    self._counting = clock.now_us + self._lead_us, lap_us
                    clock.after(self._lead_us + (state[_X] - 1) * lap_us, self._wake, self)
                    self._lead_us = 0.0
                    return
                self._seen = self._seen[-3:] + [state]  # noqa: RUF005
        self._delaying = True
        self.chip.clock.after(self._lead_us, self._run, self)
        self._lead_us %= 1

    def _execute(self, word: int, next_pc: int) -> int | None:
        """Returns where to go on, or None to stall."""
        operation, high, low = word >> 13, word >> 5 & 7, word & 31
        registers = self.registers
        if operation == _JMP:
            return low if self._holds(high) else next_pc
        if operation == _WAIT:
            level = self._level(low + (self._in_base if high & 1 else 0))
            return next_pc if level == high >> 2 else None
        if operation == _IN:
            return next_pc if self._shift_in(self._read(high, low or 32), low or 32) else None
        if operation == _PUSH_PULL:
            done = self._pull() if high & 4 else self._push()
            if not done and word & _BLOCK:
                return None
            if not high & 4:
                registers[_ISR] = self._bits_in = 0
            elif not done:
                registers[_OSR], self._bits_out = registers[_X], 0
            return next_pc
        if operation == _IRQ:
            self._seen = []
            if (low + (self.id if low & 16 else 0)) & 3 == self.id & 3:
                self._irq.fire(1)
            return next_pc
        if operation == _OUT:
            value = self._shift_out(low or 32)
        elif operation == _MOV:
            value = self._read(low & 7, 30 - self._in_base) ^ (_WORD if low & 8 else 0)
        else:
            value = low
        if high == _PC:
            return value & 31
        if high != _NULL:
            registers[high] = value
        if high == _ISR:
            self._bits_in = low if operation == _OUT else 0
        elif high == _OSR:
            self._bits_out = 0
        return next_pc

    def _holds(self, condition: int) -> bool:
        registers = self.registers
        if condition == 0:
            return True
        if condition <= 4:
            index = _X if condition <= 2 else _Y
            value = registers[index]
            if condition & 1:
                return not value
            registers[index] = value - 1 & _WORD
            return value != 0
        if condition == 5:
            return registers[_X] != registers[_Y]
        return bool(self._level(self._jmp_pin)) if condition == 6 else self._bits_out < 32

    def _read(self, source: int, pin_count: int) -> int:
        if source != _PINS:
            return self.registers[source]
        value = 0
        for bit in range(pin_count):
            value |= self._level(self._in_base + bit) << bit
        return value

    def _shift_in(self, value: int, bits: int) -> bool:
        pushes = self._bits_in + bits >= self._push_at
        if pushes and len(self._rx) >= self._depth:
            return False
        value, held = value & (1 << bits) - 1, self.registers[_ISR]
        shifted = held >> bits | value << 32 - bits if self._in_right else held << bits | value
        self.registers[_ISR] = shifted & _WORD
        self._bits_in = min(32, self._bits_in + bits)
        if pushes:
            self._push()
            self.registers[_ISR] = self._bits_in = 0
        return True

    def _shift_out(self, bits: int) -> int:
        held = self.registers[_OSR]
        self.registers[_OSR] = held >> bits if self._out_right else held << bits & _WORD
        self._bits_out = min(32, self._bits_out + bits)
        return held & (1 << bits) - 1 if self._out_right else held >> 32 - bits

    def _push(self) -> bool:
        room = len(self._rx) < self._depth
        if room:
            self._rx.append(self.registers[_ISR])
        return room

    def _pull(self) -> bool:
        if not self._tx:
            return False
        self.registers[_OSR], self._bits_out = self._tx.pop(0), 0
        return True


def _store(buffer: Any, index: int, value: int) -> None:
    """Keep the low bits that fit, as MicroPython does; CPython would raise instead."""
    bits = 8 * len(bytes(buffer)) // len(buffer)
    value &= (1 << bits) - 1
    try:
        buffer[index] = value
    except OverflowError:
        buffer[index] = value - (1 << bits)
