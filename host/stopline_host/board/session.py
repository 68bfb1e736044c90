"""A raw REPL session: run code on the board, and move files with a checksum."""

import ast
import base64
import json
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mpremote.transport import TransportError

from stopline_host.board.image import MAIN, SETTINGS, root_file
from stopline_host.board.ports import (
    SILENCE_S,
    Transport,
    find_ports,
    lost,
    open_port,
    runs_circuitpython,
)
from stopline_host.errors import StoplineError

Fingerprint = tuple[int, int]  # size and CRC-32
Progress = Callable[[int], None]  # told of each further count of bytes

PATIENCE_S = 6.0  # for a running program to brake, save its log and end

_BANNER = b"raw REPL; CTRL-B to exit\r\n"
_UP = b"42 up\r\n\x04\x04"
_CHUNK_BYTES = 3072

_IDENTIFY = """\
import os, sys, machine, binascii
print((tuple(os.uname()), tuple(sys.implementation.version),
 getattr(sys.implementation, '_mpy', 0), binascii.hexlify(machine.unique_id()).decode()))
def _scan(path, out=None):
 size = crc = 0
 view = memoryview(bytearray(4096))
 with open(path, 'rb') as f:
  while n := f.readinto(view):
   size += n
   crc = binascii.crc32(view[:n], crc)
   if out: out.write(view[:n])
 return size, crc
def _walk(folder, deep):
 found = {}
 try: names = os.listdir(folder or '/')
 except OSError: return found
 for name in names:
  path = folder + '/' + name
  stat = os.stat(path)
  found[path] = None if stat[0] & 0x4000 else stat[6]
  if deep and found[path] is None: found.update(_walk(path, deep))
 return found
"""


class BoardCodeError(StoplineError):
    """Code raised an exception on the board."""


def fingerprint(data: bytes) -> Fingerprint:
    return len(data), zlib.crc32(data)


class Board:
    """A board waiting at the raw REPL, with no program running."""

    def __init__(
        self, transport: Transport, port: str, patience_s: float = PATIENCE_S, reset: bool = True
    ) -> None:
        """Without `reset`, only run() and evaluate() work until soft_reset() is called."""
        self.transport = transport
        self.port = port
        self.silence_s = transport.serial.timeout = max(SILENCE_S, patience_s)
        self._interrupt(patience_s)
        if reset:
            self.soft_reset()

    def soft_reset(self) -> None:
        """Forget all imports. From the raw REPL this runs boot.py, but not main.py."""
        self.transport.serial.write(b"\x04")
        printed = self._listen(_BANNER, self.silence_s)
        if not printed.endswith(_BANNER):
            raise StoplineError(
                f"the board on {self.port} did not come back from a reset; "
                "if its boot.py waits or loops, move that code to main.py"
            )
        failed = re.search(rb"Traceback .*\n(?:  .*\n)*(.*)", printed)
        self.boot_error = failed[1].decode(errors="replace").strip() if failed else None
        try:
            uname, version, mpy, board_id = self._parse(self.run(_IDENTIFY))
        except BoardCodeError as error:
            raise StoplineError(
                f"{error}, so it is unsupported; use MicroPython on an RP2040 or RP2350"
            ) from None
        self.platform: str = uname[0]
        self.machine: str = uname[4]
        self.version: tuple[int, ...] = version[:3]
        self.mpy: int = mpy
        self.id: str = board_id

    def _interrupt(self, patience_s: float) -> None:
        # mpremote's own entry sends one Ctrl-A, which a program that reads its input swallows.
        # A second Ctrl-C could cut short the saving of the log, so that comes late.
        port = self.transport.serial
        port.timeout = 0.05
        heard = b""
        for _ in range(2):
            port.write(b"\x03")
            deadline = time.monotonic() + patience_s / 2
            while _BANNER not in heard and time.monotonic() < deadline:
                port.write(b"\r\x01")
                heard = heard[-len(_BANNER) :] + self._listen(_BANNER, 0.05)
            if _BANNER in heard:
                # Every Ctrl-A gets a banner, so skip to the answer to something new.
                port.timeout = self.silence_s
                port.write(b"\x01import sys;print(sys.implementation.name,6*7,'up')\x04")
                heard = self._listen(_UP, self.silence_s)
                if heard.endswith(b"circuitpython " + _UP):
                    raise runs_circuitpython(self.port)
                if heard.endswith(_UP):
                    return
                break
        raise self._deaf()

    def _deaf(self) -> StoplineError:
        # Installing MicroPython again would not help here: it keeps the board's files.
        locked = (
            "its program does not stop at Ctrl-C, as when main.py has a bare `except:`; replug it "
            "and try again at once, or erase all its files with Raspberry Pi's flash_nuke.uf2"
        )
        if self.port in find_ports():
            return StoplineError(f"the board on {self.port} has MicroPython, but {locked}")
        return StoplineError(
            f"nothing on {self.port} answers as MicroPython. To install that, hold BOOTSEL while "
            f"plugging the board in, and run `stopline deploy`. If it has it already, {locked}"
        )

    def _listen(self, ending: bytes, seconds: float) -> bytes:
        # mpremote's read_until never times out while bytes keep coming.
        heard, deadline = bytearray(), time.monotonic() + seconds
        while not heard.endswith(ending) and time.monotonic() < deadline:
            heard += self.transport.serial.read(1)
        return bytes(heard)

    def _hears(self, ending: bytes) -> bool:
        return self._listen(ending, self.silence_s).endswith(ending)

    def run(self, code: str) -> str:
        """Run code on the board, and return what it printed."""
        with self._talking():
            self.transport.exec_raw_no_follow(code)
            return self._finish()

    def _finish(self) -> str:
        printed, raised = self.transport.follow(self.silence_s)
        if raised:
            cause = raised.decode(errors="replace").strip().splitlines()[-1]
            raise BoardCodeError(f"the board on {self.port} reports {cause}")
        return str(printed.decode(errors="replace"))

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (TransportError, OSError) as error:
            raise lost(self.port) from error

    def evaluate(self, expression: str) -> Any:
        return self._parse(self.run(f"print(repr({expression}))"))

    def _parse(self, printed: str) -> Any:
        try:
            return ast.literal_eval(printed)
        except (SyntaxError, ValueError):
            raise StoplineError(
                f"the board on {self.port} prints by itself; "
                "stop whatever its boot.py starts from printing"
            ) from None

    def sizes(self, folder: str, deep: bool = False) -> dict[str, int | None]:
        """The size of each entry in a folder, by path; None for a folder."""
        return dict(self.evaluate(f"_walk({folder.rstrip('/')!r}, {deep})"))

    def free_bytes(self) -> int:
        block_bytes, _, _, free_blocks, *_ = self.evaluate("tuple(os.statvfs('/'))")
        return int(block_bytes * free_blocks)

    def fingerprints(self, paths: list[str]) -> dict[str, Fingerprint]:
        return dict(zip(paths, self.evaluate(f"[_scan(p) for p in {paths!r}]"), strict=True))

    def read(self, path: str, progress: Progress = lambda count: None) -> bytes:
        """A file's verified bytes. They come raw, in one stream, with no reply to wait for."""
        port = self.transport.serial
        data = bytearray()
        with self._talking():
            self.transport.exec_raw_no_follow(
                f"try: print(os.stat({path!r})[6])\nexcept OSError: print(0)\n"
                f"print(_scan({path!r}, sys.stdout.buffer))"
            )
            size = self._listen(b"\n", self.silence_s).strip()
            while size.isdigit() and len(data) < int(size):
                chunk = port.read(min(_CHUNK_BYTES, int(size) - len(data)))
                if not chunk:
                    raise lost(self.port)
                data += chunk
                progress(len(chunk))
            if self._finish().strip() != str(fingerprint(bytes(data))):
                raise self._garbled(path)
        return bytes(data)

    def write(self, path: str, data: bytes, progress: Progress = lambda count: None) -> None:
        """Write a file in place, then read it back on the board to verify it."""
        code = f"_f = open({path!r}, 'wb')\n"
        chunks = [data[at : at + _CHUNK_BYTES] for at in range(0, len(data) or 1, _CHUNK_BYTES)]
        for number, chunk in enumerate(chunks, 1):
            code += f"_f.write(binascii.a2b_base64({base64.b64encode(chunk)!r}))\n"
            if number == len(chunks):
                code += f"_f.close()\nprint(_scan({path!r}))"
            printed, code = self.run(code), ""
            progress(len(chunk))
        if printed.strip() != str(fingerprint(data)):
            raise self._garbled(path)

    def _garbled(self, path: str) -> StoplineError:
        return StoplineError(f"{path} was damaged on its way; try again, or with another cable")

    def settings(self) -> dict[str, Any]:
        """The deployed settings document."""
        with suppress(BoardCodeError, ValueError):
            return dict(json.loads(self.read(SETTINGS).partition(b"\n")[2]))
        raise StoplineError(f"Stopline is not on the board on {self.port}; run `stopline deploy`")

    def enter_boot_mode(self) -> None:
        with suppress(TransportError, OSError):  # the port may vanish before it acknowledges
            self.transport.exec_raw_no_follow("machine.bootloader()")

    def leave(self) -> None:
        """Start main.py if it is Stopline's, which waits for the button. Any other might drive."""
        ours = False
        with suppress(BoardCodeError):
            ours = self.fingerprints([MAIN])[MAIN] == fingerprint(root_file(MAIN))
        with self._talking():
            self.transport.exit_raw_repl()
            self._hears(b">>> ")
            if ours:
                self.transport.serial.write(b"\x04")
                self._hears(b"soft reboot\r\n")


@contextmanager
def connect(port: str, patience_s: float = PATIENCE_S) -> Iterator[Board]:
    with open_port(port) as transport, taken_over(transport, port, patience_s) as board:
        yield board


@contextmanager
def taken_over(transport: Transport, port: str, patience_s: float = PATIENCE_S) -> Iterator[Board]:
    """Stop the board's program, giving it time to save its log, and take over the board."""
    board = Board(transport, port, patience_s)
    try:
        yield board
    except StoplineError as error:
        if not isinstance(error.__cause__, TransportError | OSError):
            with suppress(StoplineError):
                board.leave()
        raise
    board.leave()
