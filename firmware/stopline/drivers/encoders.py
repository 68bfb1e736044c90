# Wheel encoders, counted in the X register of a PIO state machine, so that no edge is lost while
# interrupts are off. The assembler supplies the names used in the two programs.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, untyped-decorator"
from array import array

import rp2
from machine import Pin

from ..emitters import const, micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PUSH_X = const(0x4030)  # in_(x, 16); as text, exec() would assemble it on the heap every time
_MAX_COUNTS = const(4095)  # the most that one step of the core takes
_DEBOUNCE_HZ = const(320_000)  # 32 cycles are 100 us


def _quadrature() -> None:
    # Counts both edges of the first pin; the second gives the direction. An edge that chatters
    # counts up and down in turn. PIO can only decrement, so x + 1 is ~(~x - 1), worked out in y
    # so that x may be read at any moment.
    label("low")
    wait(1, pin, 0)
    jmp(pin, "rose_backward")
    mov(y, invert(x))
    jmp(y_dec, "rose_forward")
    label("rose_forward")
    mov(x, invert(y))
    jmp("high")
    label("rose_backward")
    jmp(x_dec, "high")
    label("high")
    wait(0, pin, 0)
    jmp(pin, "fell_forward")
    jmp(x_dec, "low")
    jmp("low")
    label("fell_forward")
    mov(y, invert(x))
    jmp(y_dec, "done")
    label("done")
    mov(x, invert(y))


def _single() -> None:
    # Counts falling edges, downward. The pauses ride out the chatter of a slotted disc's
    # comparator, and allow 4,900 counts a second.
    label("low")
    wait(1, pin, 0).delay(31)
    wait(0, pin, 0)
    jmp(x_dec, "low").delay(31)


# Each program is assembled when first needed, and only once: PIO memory holds 32 instructions.
_programs: "dict[int, object]" = {}


@micropython.viper
def _count(parts: "Any") -> int:
    ask, get, scale, position = parts
    ask(_PUSH_X)
    last = ptr16(position)
    before = last[0]
    last[0] = int(get())
    counts = ((last[0] - before + 0x8000 & 0xFFFF) - 0x8000) * int(scale)
    if counts > _MAX_COUNTS:
        return _MAX_COUNTS
    return counts if counts > -_MAX_COUNTS else -_MAX_COUNTS


class Counter:
    # Counts from a position that wraps at 16 bits. `ask`, given _PUSH_X, comes before each `get`.

    def __init__(self, ask: "Any", get: "Any", scale: int) -> None:
        # A step calls count(parts) itself, which spares it the look-ups of delta().
        self.count = _count
        self.parts = ask, get, scale, array("H", (0,))
        self.delta()

    def delta(self) -> int:
        return _count(self.parts)


class Encoder(Counter):
    def __init__(self, machine_id: int, gpios: "list[int]", is_reversed: bool) -> None:
        pins = [Pin(gpio, Pin.IN, Pin.PULL_UP) for gpio in gpios]  # many are open collector
        quadrature = len(pins) == 2
        if quadrature not in _programs:
            assemble = rp2.asm_pio(autopush=True, push_thresh=16)
            _programs[quadrature] = assemble(_quadrature if quadrature else _single)
        program = _programs[quadrature]
        if quadrature:
            machine = rp2.StateMachine(machine_id, program, in_base=pins[0], jmp_pin=pins[1])
            scale = -2 if is_reversed else 2  # data sheets count the edges of both pins
        else:
            machine = rp2.StateMachine(machine_id, program, freq=_DEBOUNCE_HZ, in_base=pins[0])
            scale = -1
        self.machine = machine
        machine.active(1)
        super().__init__(machine.exec, machine.get, scale)

    def stop(self) -> None:
        self.machine.active(0)
