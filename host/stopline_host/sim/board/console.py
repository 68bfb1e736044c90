"""The USB serial port, as `sys.stdin`, `sys.stdout`, `print` and `os.dupterm` see it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .chip import Chip

POLLIN, POLLOUT = 1, 4
_FIFO, _RING = 256, 512
_WRITE_TIMEOUT_US = 500_000


class Stream:
    """MicroPython's stream methods, over `received`, `wait_for` and `send`."""

    chip: Chip
    received: bytearray

    def wait_for(self, count: int) -> None:
        raise NotImplementedError

    def send(self, data: bytes) -> None:
        raise NotImplementedError

    def ready(self) -> int:
        return POLLOUT | (POLLIN if self.received else 0)

    def readinto(self, buffer: Any, count: int = -1) -> int | None:
        with self.chip:
            count = len(buffer) if count < 0 else min(count, len(buffer))
            self.wait_for(count)
            data, self.received = self.received[:count], self.received[count:]
            buffer[: len(data)] = data
            return len(data) or (None if count else 0)

    def read(self, count: int = -1) -> bytes | None:
        buffer = bytearray(count if count >= 0 else len(self.received) or 1)
        got = self.readinto(buffer)
        return None if got is None else bytes(buffer[:got])

    def readline(self) -> bytes | None:
        line = b""
        while not line.endswith(b"\n"):
            byte = self.read(1)
            if not byte:
                break
            line += byte
        return line or None

    def write(self, data: Any, start: int = -1, count: int = -1) -> int:
        """The forms are write(data), write(data, count) and write(data, start, count)."""
        with self.chip:
            data = data.encode() if isinstance(data, str) else bytes(data)
            if count >= 0:
                data = data[start : start + count]
            elif start >= 0:
                data = data[:start]
            self.send(data)
            return len(data)


class Console(Stream):
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.received = bytearray()
        self.backlog = b""  # sent by the host, and waiting for room
        self.interrupt_char = -1
        self.to_host: Callable[[bytes], int] = len  # returns how much the host took
        self._unsent = b""
        self._duplicate: Any = None

    def restart(self) -> None:
        self._duplicate = None

    def receive(self, data: bytes) -> None:
        if "cable pulled" not in self.chip.world.faults:
            self.backlog += data
            self._admit(_RING)

    def _admit(self, capacity: int) -> None:
        """A Ctrl-C is seen only as it enters the ring, so unread input can keep it out."""
        while self.backlog and len(self.received) < capacity:
            room = capacity - len(self.received)
            data, self.backlog = self.backlog[:room], self.backlog[room:]
            self._take(data)

    def _take(self, data: bytes) -> None:
        if self.interrupt_char >= 0 and bytes([self.interrupt_char]) in data:
            self.chip.interrupted = True
            self.received, data = bytearray(), data.rsplit(bytes([self.interrupt_char]), 1)[1]
        self.received.extend(data)

    def wait_for(self, count: int) -> None:
        while True:
            self._admit(max(count, _RING))
            if len(self.received) >= count:
                return
            self.chip.idle()

    def ready(self) -> int:
        self._admit(_RING)
        # With the cable out, rp2 wrongly goes on saying that there is room.
        full = len(self._unsent) >= _FIFO and "cable pulled" not in self.chip.world.faults
        return (0 if full else POLLOUT) | (POLLIN if self.received else 0)

    def drain(self) -> None:
        faults = self.chip.world.faults
        if self._unsent and "cable pulled" not in faults and "port unread" not in faults:
            self._unsent = self._unsent[self.to_host(self._unsent) :]

    def send(self, data: bytes) -> None:
        self._unsent += data
        self.drain()
        if len(self._unsent) > _FIFO:
            self._unsent = self._unsent[:_FIFO]
            if "cable pulled" in self.chip.world.faults:
                self.chip.block(_WRITE_TIMEOUT_US, False)
            else:
                self.chip.wait(_WRITE_TIMEOUT_US)
        if self._duplicate:
            try:
                self._duplicate.write(data)
            except Exception:  # MicroPython drops a second console that fails
                self._duplicate = None

    def write_text(self, text: Any) -> int:
        with self.chip:
            data = text.encode() if isinstance(text, str) else bytes(text)
            self.send(data.replace(b"\n", b"\r\n"))
            return len(data)

    def print(self, *values: Any, sep: str = " ", end: str = "\n", file: Any = None) -> None:
        write = file.write if file else self.write_text
        write(sep.join([str(value) for value in values]))
        write(end)

    def dupterm(self, stream: Any, index: int = 0) -> Any:
        previous, self._duplicate = self._duplicate, stream
        return previous

    def dupterm_notify(self, _: object) -> None:
        with self.chip:
            byte = bytearray(1)
            while self._duplicate and self._duplicate.readinto(byte):
                if byte[0] == self.interrupt_char:
                    self.chip.interrupted = True  # unlike USB's, this leaves the ring as it is
                else:
                    self.received.extend(byte)


class TextConsole:
    """`sys.stdin` and `sys.stdout`, which translate line ends; `buffer` does not."""

    def __init__(self, console: Console) -> None:
        self.buffer = console
        self.write, self.ready = console.write_text, console.ready

    def read(self, count: int = 1) -> str:
        return (self.buffer.read(count) or b"").decode().replace("\r", "\n")

    def readline(self) -> str:
        line = ""
        while not line.endswith("\n"):
            line += self.read(1)
        return line
