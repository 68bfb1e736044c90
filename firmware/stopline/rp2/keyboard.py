# Types again, on a second console, a key that the controller took from the program or the REPL.
import io
import os

from ..emitters import const

CTRL_A = const(1)
CTRL_C = const(3)


class _Keyboard(io.IOBase):
    # It needs no heap, and has no jump for a Ctrl-C to land on.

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


press = _Keyboard().press
