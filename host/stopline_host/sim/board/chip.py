"""The processor's side of time: interrupts, scheduled callbacks, the watchdog and resets.

Time passes only when the program waits or calls into the hardware. Every such call runs inside
`with chip:`, where the simulator may allocate even though the program's heap is locked.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..world import World

TICKS_PERIOD = 1 << 30
CALL_US = 3  # what a call into the hardware costs on an RP2040, roughly
_QUEUE = 8
_ERASE_US, _PAGE_US, _PAGE = 45_000, 400, 256
_WATCHDOG_MARK = 0x6AB73121  # the SDK's note to itself in scratch register 4


class Reset(BaseException):
    """Unwinds the program after a hard reset. The hardware has already stopped obeying it."""


class Irq:
    """One source of interrupts, as `irq()` returns it."""

    def __init__(self, chip: Chip, parent: object) -> None:
        self.chip, self.parent = chip, parent
        self.set(None, 0, False)

    def set(self, handler: Callable[[Any], Any] | None, events: int, hard: bool) -> None:
        self.handler, self.events, self.hard = handler, events, hard
        self.raised = self.served = 0

    def fire(self, events: int) -> None:
        """Like the hardware, this remembers that an event happened but not how often."""
        if self.handler and events & self.events:
            if not self.raised:
                self.chip.pending.append(self)
            self.raised |= events & self.events

    def flags(self) -> int:
        return self.served


class Python:
    """What the chip asks of whichever Python runs the program."""

    def describe(self, error: BaseException) -> str:
        raise NotImplementedError

    def heap_lock(self) -> None:
        pass

    def heap_unlock(self) -> None:
        pass

    def make_room(self) -> None:
        """The program has been computing, and may have filled a heap that the world shares."""


class Chip:
    def __init__(self, world: World, interpreter: Python) -> None:
        self.world, self.clock, self.wires = world, world.clock, world.wires
        self.interpreter = interpreter
        self.console: Any = None  # the interpreter plugs one in
        self.peripherals: dict[tuple[str, int], Any] = {}
        self.classes: dict[str, Any] = {}  # Pin, PWM and the rest, joined to this chip
        self.pending: list[Irq] = []
        self.queue: list[tuple[Callable[[Any], Any], Any]] = []
        self.inside = self.heap_locks = 0
        self.masked = self.in_irq = self.in_callback = False
        self.waited = False  # since whoever pre-empts the program last looked
        self.interrupted = False  # a Ctrl-C has yet to reach the program
        self.stall: tuple[int, bool] | None = None
        self.calls_to_crash = self.flash_to_cut = 0
        self.halted = self.reset_was_soft = False
        self.reset_cause = "power"
        self.watchdog_us = self._bite_us = 0
        self.scratch = [0] * 8
        self._head_start_us: int = 1000 * world.setup.get("ticks_start_ms", 0)
        self._zero_us: int = -self._head_start_us
        world.chip = self

    def __enter__(self) -> None:
        self.inside += 1
        if self.heap_locks and self.inside == 1:
            self.interpreter.heap_unlock()
        if self.halted or (self.calls_to_crash and self.in_irq and self.inside == 1):
            self.calls_to_crash = max(0, self.calls_to_crash - 1)
            if not self.calls_to_crash or self.halted:
                error = Reset() if self.halted else RuntimeError("injected fault")
                self.__exit__(None, None, None)
                raise error

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if self.heap_locks and self.inside == 1:
            self.interpreter.heap_lock()
        self.inside -= 1

    def pin(self, id: Any) -> Any:
        return self.classes["Pin"](id)

    def clock_hz(self) -> int:
        return 150_000_000 if "RP2350" in self.world.board()[0] else 125_000_000

    def uptime_us(self) -> int:
        return self.clock.now_us - self._zero_us

    # Time.

    def spend(self, duration_us: float, callbacks: bool = False) -> None:
        """Let time pass. Scheduled callbacks run only where MicroPython would run them."""
        clock = self.clock
        until_us = clock.now_us + int(duration_us)
        while True:
            if self.pending or self.queue or self.stall or self.halted:
                self._serve(callbacks)
            if callbacks and self.interrupted and not (self.in_irq or self.in_callback):
                self.interrupted = False
                raise KeyboardInterrupt
            if not clock.step(until_us):
                return

    def wait(self, duration_us: float) -> None:
        if not self.waited:
            self.interpreter.make_room()
        self.spend(duration_us, True)
        self.waited = True

    def idle(self, at_most_us: int = 1000) -> None:
        """Wait for the next thing to happen."""
        self.wait(min(at_most_us, self.clock.next_us() - self.clock.now_us))

    def block(self, duration_us: float, masked: bool) -> None:
        was_masked, self.masked = self.masked, self.masked or masked
        self.spend(duration_us)
        self.masked = was_masked
        self.waited = True

    # Interrupts.

    def schedule(self, callback: Callable[[Any], Any], argument: Any) -> bool:
        room = len(self.queue) < _QUEUE
        if room:
            self.queue.append((callback, argument))
        return room

    def _serve(self, callbacks: bool) -> None:
        while not self.halted and not self.in_irq:
            if self.pending and not self.masked:
                self._interrupt(self.pending.pop(0))
            elif self.stall and not self.in_callback:
                stall, self.stall = self.stall, None
                self.block(*stall)
            elif self.queue and callbacks and not self.in_callback:
                self.in_callback = True
                self._call(*self.queue.pop(0))
                self.in_callback = False
                self.spend(CALL_US)
                if self.queue and self.interrupted:
                    return  # callbacks that never let up must not keep Ctrl-C out
            else:
                return
        if self.halted:
            raise Reset

    def _interrupt(self, irq: Irq) -> None:
        irq.served, irq.raised = irq.raised, 0
        if not (irq.handler and irq.served):
            return
        if not irq.hard:
            self.schedule(irq.handler, irq.parent)
            return
        self.in_irq = True
        self.heap_locks += 1
        survived = self._call(irq.handler, irq.parent)
        self.heap_locks -= 1
        self.in_irq = False
        if not survived:
            irq.set(None, 0, False)

    def _call(self, handler: Callable[[Any], Any], argument: Any) -> bool:
        """Run the program's code, and print what it raises as MicroPython would."""
        inside, self.inside = self.inside, 1
        self.__exit__(None, None, None)
        failure = None
        try:
            handler(argument)
        except BaseException as error:
            failure = error
        self.inside = inside
        if self.heap_locks:
            self.interpreter.heap_unlock()
        if failure and not self.halted:
            if self.in_irq:
                self.console.write_text("Uncaught exception in IRQ callback handler\n")
            self.console.write_text(self.interpreter.describe(failure))
        return failure is None

    # Flash.

    def write_flash(self, size: int) -> bool:
        """Stall for a write, or for an erase if `size` is 0. False if the power failed in it."""
        self.flash_to_cut -= 1
        if self.flash_to_cut == 0:
            self.reset("power")
            return False
        if not size:
            body = self.world.body
            moving = body.driven() or abs(body.speed_mps) > 0.005
            self.world.record("erases", moving, body.driven())
        erase_us = self.world.setup.get("erase_us", _ERASE_US)
        self.block(-(-size // _PAGE) * _PAGE_US if size else erase_us, True)
        self.spend(CALL_US)
        return True

    # The watchdog and resets.

    def start_watchdog(self, timeout_us: int) -> None:
        self.watchdog_us = timeout_us
        self.scratch[4] = _WATCHDOG_MARK
        self.feed_watchdog()
        self.clock.cancel(self.scratch)
        self.clock.after(timeout_us, self._watch, self.scratch)

    def feed_watchdog(self) -> None:
        self._bite_us = self.clock.now_us + self.watchdog_us

    def _watch(self) -> None:
        if self.watchdog_us and self.clock.now_us >= self._bite_us:
            self.reset("watchdog")
        elif self.watchdog_us:
            self.clock.after(self._bite_us - self.clock.now_us, self._watch, self.scratch)

    def reset(self, cause: str) -> None:
        """Reset the hardware. A soft reset leaves the watchdog, and the pins as they are."""
        self.world.record("resets", cause)
        hard = cause != "soft"
        self.reset_was_soft = not hard
        for peripheral in self.peripherals.values():
            peripheral.reset(hard)
        self.pending, self.queue = [], []
        if hard:
            self.halted, self.reset_cause = True, cause
            self.watchdog_us, self.stall = 0, None
            self._zero_us = self.clock.now_us
            if cause == "power":
                self.scratch[:] = [0] * 8
                self._zero_us -= self._head_start_us

    def restart(self) -> None:
        """Make ready for a fresh interpreter, once the old program has unwound."""
        self.program_ended()
        self.halted = self.masked = False

    def program_ended(self) -> None:
        if self.heap_locks and not self.inside:
            self.interpreter.heap_unlock()
        self.heap_locks = self.inside = 0
        self.in_irq = self.in_callback = self.interrupted = False
