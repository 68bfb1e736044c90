# Tells when a program has ended. MicroPython has no atexit, but the REPL announces itself on a
# second console. The XRP's Bluetooth terminal may be that console already, so all is passed on.
import io
import os

from ..emitters import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class PromptWatch(io.IOBase):
    def __init__(self, on_prompt: "Callable[[], None]") -> None:
        self._on_prompt = on_prompt
        self._console: Any = None

    @micropython.native
    def watch(self) -> None:
        # Until the next prompt. Call it again in case another console has taken its place.
        console = os.dupterm(self)
        if console is not self:
            self._console = console

    @micropython.native
    def write(self, data: bytes) -> int:
        if data == b">>> " or data == b"\x04":  # the friendly REPL, or the raw one
            os.dupterm(self._console)
            self._on_prompt()
        if self._console:
            self._console.write(data)
        return len(data)

    @micropython.native
    def readinto(self, buffer: bytearray) -> "int | None":
        return self._console.readinto(buffer) if self._console else None

    @micropython.native
    def ioctl(self, request: int, argument: int) -> int:
        return self._console.ioctl(request, argument) if self._console else 0
