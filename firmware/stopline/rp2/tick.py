# The controller's heartbeat, from a PIO state machine.
import rp2

from ..emitters import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# XRPLib fills PIO block 0, and the Pico W's radio takes the first machine of block 1.
_TICK_MACHINE = const(7)


class Tick:
    # A hard interrupt every 10 ms. Timer(hard=True) would need MicroPython 1.26.

    def __init__(self, handler: "Callable[[object], None]") -> None:
        @rp2.asm_pio()
        def every_32_cycles() -> None:
            irq(rel(0))[31]  # type: ignore[name-defined]  # noqa: F821

        self._program = every_32_cycles
        # The divider ends at 65536, so an RP2350 at 150 MHz cannot go below 2289 Hz.
        self._machine = rp2.StateMachine(_TICK_MACHINE, every_32_cycles, freq=3200)
        self._machine.irq(handler, hard=True)
        self._machine.active(1)

    def stop(self) -> None:
        self._machine.active(0)
        self._machine.irq(None)
        rp2.PIO(_TICK_MACHINE // 4).remove_program(self._program)
