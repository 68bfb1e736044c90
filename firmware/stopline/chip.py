# What the runtime needs that is particular to the RP2040 and RP2350.
import io
import os

import machine
import rp2
import vfs

from .emitters import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Worked out here, since these are past 31 bits and would allocate when the heap may be full.
_RP2350 = "RP2350" in os.uname().machine
_CONTROL = 0x400D8000 if _RP2350 else 0x40058000  # the watchdog's
_CONTROL_CLEAR = _CONTROL + 0x3000  # the alias that clears the bits written to it
_SCRATCH4 = _CONTROL + 0x1C
_ENABLE = 1 << 30
# The SDK leaves this in SCRATCH4 when it starts the watchdog, and 0 on machine.reset().
_STARTED = 0x6AB73121

# XRPLib fills PIO block 0, and the Pico W's radio takes the first machine of block 1.
_TICK_MACHINE = const(7)

CTRL_A = const(1)
CTRL_C = const(3)
PLAIN_PIN = const(5)  # written to a pin's function_register(), this takes it from the PWM

bootsel_button = rp2.bootsel_button


def function_register(gpio: int) -> int:
    return (0x40028004 if _RP2350 else 0x40014004) + 8 * gpio


def watchdog_runs() -> bool:
    return bool(machine.mem32[_CONTROL] & _ENABLE)


def was_reset_by_watchdog() -> bool:
    # reset_cause() alone also says WDT_RESET after machine.reset(). The answer outlasts soft
    # resets, until stop_watchdog().
    return machine.reset_cause() == machine.WDT_RESET and machine.mem32[_SCRATCH4] == _STARTED


def stop_watchdog() -> None:
    machine.mem32[_CONTROL_CLEAR] = _ENABLE
    machine.mem32[_SCRATCH4] = 0


class Flash:
    # MicroPython runs scheduled callbacks from inside each read and write of the flash, and a
    # callback that then used a file would break littlefs's work in hand. So would the Ctrl-C that
    # it raises there. This stands between the two, to tell of the one and put off the other.

    def __init__(self) -> None:
        self.busy = False
        self._device: Any = rp2.Flash()
        self.ioctl = self._device.ioctl

    def mount(self) -> None:
        # As MicroPython's own _boot.py does, but with larger reads, since each now costs a call.
        # No file may be open.
        files = vfs.VfsLfs2(self, readsize=256, progsize=256)  # type: ignore[arg-type]
        vfs.umount("/")
        vfs.mount(files, "/")

    @micropython.viper
    def readblocks(self, block: object, buffer: object, offset: object) -> object:
        # Viper, since an import makes hundreds of reads.
        self.busy = True
        try:
            self._device.readblocks(block, buffer, offset)
        except KeyboardInterrupt:
            keyboard.press(CTRL_C)  # the read was done by then
        self.busy = False

    def writeblocks(self, block: int, buffer: bytearray, offset: int) -> object:
        self.busy = True
        try:
            return self._device.writeblocks(block, buffer, offset)
        except KeyboardInterrupt:
            # A write from PSRAM may be only part done, and the same bits can be written twice.
            status = self.writeblocks(block, buffer, offset)
            keyboard.press(CTRL_C)  # it lands on the next jump, so none may follow here
            return status
        finally:
            self.busy = False


flash = Flash()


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


class Keyboard(io.IOBase):
    # Types again, on a second console, a key that the controller took from the program or the
    # REPL. It needs no heap, and has no jump for a Ctrl-C to land on.

    def __init__(self) -> None:
        self._key = 0
        self._waiting: int | None = None

    def press(self, key: int) -> None:
        self._key = key
        self._waiting = 1
        console = os.dupterm(self)
        os.dupterm_notify(None)
        os.dupterm(console)

    def readinto(self, buffer: bytearray) -> "int | None":
        buffer[0] = self._key
        count, self._waiting = self._waiting, None
        return count


keyboard = Keyboard()
