"""The friendly and the raw REPL.

The desktop MicroPython has its own, but they stop the world while they wait for a key, and end
the process on a soft reset. On a board, interrupts and motors carry on at the prompt.
"""

from __future__ import annotations

from .chip import Reset
from .interpreter import Interpreter

_RAW_BANNER = "raw REPL; CTRL-B to exit\n"
_PASTE_WINDOW = 2048
_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D, _CTRL_E = b"\x01", b"\x02", b"\x03", b"\x04", b"\x05"


class Repl:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._chip, self._console = interpreter.chip, interpreter.console
        self._say = self._console.write_text
        self.raw = self.prompting = False

    def run_forever(self) -> None:
        while True:
            try:
                self._run_until_soft_reset()
            except Reset:
                self.raw = False
                self._console.received, self._console.backlog = bytearray(), b""

    def _run_until_soft_reset(self) -> None:
        try:
            self._interpreter.start(with_main=not self.raw)
            while True:
                self._raw() if self.raw else self._friendly()
        except SystemExit:
            self._console.restart()
            self._say("MPY: soft reboot\n")
            self._chip.reset("soft")

    def _wait(self) -> None:
        self.prompting = True
        try:
            with self._chip:
                self._console.wait_for(1)
        finally:
            self.prompting = False

    def _key(self) -> bytes:
        self._wait()
        return self._console.read(1) or b""

    def _raw(self) -> None:
        self._say(_RAW_BANNER + ">")
        code = b""
        while True:
            key = self._key()
            if key == _CTRL_A and code == _CTRL_E + b"A":
                self._run_raw(self._paste())
            elif key in (_CTRL_A, _CTRL_B):
                self.raw = key == _CTRL_A
                self._say("" if self.raw else "\n")
                return
            elif key == _CTRL_D:
                self._say("OK" if code else "OK\n")
                if not code:
                    raise SystemExit
                self._run_raw(code)
            elif key != _CTRL_C:
                code += key
                continue
            code = b""

    def _paste(self) -> bytes:
        console = self._console
        console.write(b"R\x01" + _PASTE_WINDOW.to_bytes(2, "little") + b"\x01")
        code, granted = b"", 0
        while not code.endswith(_CTRL_D) and _CTRL_C not in code:
            self._wait()
            code += console.read(len(console.received)) or b""
            while len(code) - granted > _PASTE_WINDOW:
                granted += _PASTE_WINDOW
                console.write(b"\x01")
        console.write(_CTRL_D)
        return b"raise KeyboardInterrupt" if _CTRL_C in code else code[:-1]

    def _run_raw(self, code: bytes) -> None:
        try:
            failure = self._interpreter.execute(code)
        except SystemExit:
            self._say("\x04\x04")
            raise
        self._say("\x04")
        self._interpreter.report(failure)
        self._say("\x04")
        self._say(">")

    def _friendly(self) -> None:
        self._say(self._interpreter.banner)
        self._say(">>> ")
        code = b""
        while True:
            key = self._key()
            if key in (_CTRL_A, _CTRL_B):
                self.raw = key == _CTRL_A
                self._say("\n")
                return
            if key == _CTRL_D and not code:
                self._say("\n")
                raise SystemExit
            if key == b"\r" and b":\n" in code + b"\n" and not code.endswith(b"\n"):
                code += b"\n"  # a block, which an empty line ends
                self._say("\n... ")
            elif key in (b"\r", _CTRL_C):
                self._say("\n")
                if key == b"\r" and code:
                    self._interpreter.report(self._interpreter.execute(code, mode="single"))
                code = b""
                self._say(">>> ")
            elif key in (b"\x08", b"\x7f") and code[-1:] not in (b"", b"\n"):
                code = code[:-1]
                self._say("\x08 \x08")
            elif b" " <= key != b"\x7f":
                code += key
                self._say(key)
