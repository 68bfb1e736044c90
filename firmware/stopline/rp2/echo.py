# Times a sonar's echo in a PIO state machine, so that no interrupt and no step can stretch it.
# The assembler supplies the names used in the program.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, untyped-decorator"
import rp2

from ..emitters import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_MM = const(4000)

# Beside the tick. With it and a Pico W's radio, block 1 then holds 16 of its 32 instructions.
_MACHINE = const(6)
_HZ = const(344_828)  # a lap is two cycles, and an echo lasts 5.8 us a millimetre


def _count_down() -> None:
    pull(block)
    mov(x, osr)
    wait(1, pin, 0)
    label("lap")
    jmp(pin, "high")
    jmp("done")
    label("high")
    jmp(x_dec, "lap")  # gives up past zero
    label("done")
    in_(x, 16)
    irq(rel(0))


class EchoTimer:
    # One serves every sonar, since they take turns. All but start() and stop() needs no heap.

    def __init__(self) -> None:
        self._machine: Any = None
        self._tell: Callable[[int], object] = int

    def start(self) -> None:
        if not self._machine:
            self._program = rp2.asm_pio(autopush=True, push_thresh=16)(_count_down)
            self._machine = rp2.StateMachine(_MACHINE, self._program, freq=_HZ)
            self._machine.irq(self._on_done, hard=True)
            # It is never seen halted outside a hard interrupt, so the radio's driver, which
            # reads and rewrites the whole block's enable bits, cannot put back an old one.
            self._machine.active(1)

    @micropython.native
    def time(self, echo: object, tell: "Callable[[int], object]") -> None:
        # Times the pin's next pulse. `tell` gets its millimetres, or -1 once it is past MAX_MM.
        machine = self._machine
        self._tell = tell
        machine.init(self._program, freq=_HZ, in_base=echo, jmp_pin=echo)
        machine.put(MAX_MM)
        machine.active(1)

    @micropython.native
    def _on_done(self, machine: "Any") -> None:
        if machine.rx_fifo():  # time() may have emptied it since
            left_mm = machine.get()
            self._tell(MAX_MM - left_mm if left_mm <= MAX_MM else -1)

    def stop(self) -> None:
        if self._machine:
            self._machine.active(0)
            self._machine.irq(None)
            self._machine = None
            rp2.PIO(_MACHINE // 4).remove_program(self._program)
