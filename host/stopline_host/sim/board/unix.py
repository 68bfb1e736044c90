"""The desktop MicroPython process: its pace, its line to the host, and its signals."""

# The type checker knows only CPython's modules.
# mypy: disable-error-code="import-not-found, attr-defined"

from __future__ import annotations

import json
import select
import struct
import time
from typing import Any

import ffi
import micropython

from ..world import World
from .chip import Reset
from .repl import Repl
from .unix_board import UnixBoard, can_allocate

_PACE_US = 5000
_SIGINT, _SIGVTALRM, _SIGPROF = 2, 26, 27
_VIRTUAL_TIMER, _PROFILE_TIMER = 1, 2  # both count processor time, so load does not matter
_EVERY_4_MS, _IN_1_MS = struct.pack("4l", 0, 4000, 0, 4000), struct.pack("4l", 0, 0, 0, 1000)
_libc = ffi.open(None)
_exit = _libc.func("v", "_exit", "i")


class Preemption:
    """Lets time pass, and Ctrl-C arrive, while the program computes without calling anything."""

    def __init__(self, board: UnixBoard) -> None:
        self._board, self._chip = board, board.chip
        self._queued = self._spinning = False
        self._advance_later = self._advance
        self._parent = _libc.func("i", "getppid", "")
        self._host = self._parent()
        self._raise = _libc.func("i", "raise", "i")
        self._set_timer = _libc.func("i", "setitimer", "iPp")
        install = _libc.func("p", "signal", "iC")
        # Kept here, or the collector would free them.
        self._handlers = (
            ffi.callback("v", self._on_processor_time, "i", lock=True),
            ffi.callback("v", self._break_in, "i"),
        )
        install(_SIGVTALRM, self._handlers[0])
        install(_SIGPROF, self._handlers[1])
        self._set_timer(_VIRTUAL_TIMER, _EVERY_4_MS, None)

    def _in_program(self) -> bool:
        return self._board.running and not (self._chip.inside or self._chip.in_irq)

    def _on_processor_time(self, signal: int) -> None:
        if self._parent() != self._host:
            _exit(0)
        waited, self._chip.waited = self._chip.waited, False
        self._spinning = self._spinning and not waited
        if not waited and not self._queued and self._in_program():
            self._queued = True
            micropython.schedule(self._advance_later, None)

    def _advance(self, _: None) -> None:
        chip = self._chip
        try:
            if self._in_program():
                with chip:
                    # One pause of this process, as for a collection, is no loop in a callback.
                    chip.wait(20_000 if self._spinning or not chip.in_callback else 100)
                self._spinning = True
            self._queued = False
        except (KeyboardInterrupt, Reset):
            # An exception cannot leave a scheduled callback, so a signal brings it afterwards.
            chip.interrupted = True
            self._set_timer(_PROFILE_TIMER, _IN_1_MS, None)
        chip.waited = False

    def _break_in(self, signal: int) -> None:
        chip = self._chip
        free = self._in_program() and (chip.halted or not chip.in_callback)
        strike = free and chip.interrupted and (chip.heap_locks or can_allocate())
        self._queued = False
        if strike:
            chip.interrupted = False
            self._raise(_SIGINT)  # MicroPython's own handler raises KeyboardInterrupt at once


class Host:
    """Carries bytes and requests to and from the host, and holds virtual time to its pace."""

    def __init__(self, board: UnixBoard, repl: Repl, files: dict[str, Any], pace: str) -> None:
        self._world, self._chip, self._repl = board.world, board.chip, repl
        self._files, self._pace = files, pace
        self._inputs, self._room = select.poll(), select.poll()
        for name in ("usb", "radio", "requests"):
            self._inputs.register(files[name], select.POLLIN)
        self._room.register(files["usb"], select.POLLOUT)
        self._due_us = time.ticks_us()
        self._waiting_until_us = self._grace_until_us = 0
        self._unread = False
        board.console.to_host = self._write
        self._world.clock.every(_PACE_US, self._keep_pace)

    def _write(self, data: bytes) -> int:
        """Virtual time may run far ahead, so the host gets a real half second to make room."""
        sent = 0
        while sent < len(data) and self._room.poll(0 if self._unread else 500):
            sent += self._files["usb"].write(data[sent:]) or 0
        self._unread = sent < len(data)
        return sent

    def _hurrying(self) -> bool:
        if self._waiting_until_us or self._chip.masked:
            return True
        if self._repl.prompting:
            self._grace_until_us = 0
            return bool(self._chip.console.received)
        unwinding = self._chip.halted or self._world.clock.now_us < self._grace_until_us
        return self._pace != "real" and (self._repl.raw or unwinding)

    def _keep_pace(self) -> None:
        self._chip.console.drain()
        if self._world.radio:
            self._files["radio"].write(self._world.radio.take())
        if 0 < self._waiting_until_us <= self._world.clock.now_us:
            self._waiting_until_us = 0
            self._reply({"value": None})
        while True:
            # After a delay the robot goes on from where it was; it does not race to catch up.
            now_us = time.ticks_us()
            self._due_us = max(self._due_us, now_us - 4 * _PACE_US)
            if self._hurrying():
                self._due_us = now_us
                self._listen(0)
                return
            if self._pace == "stepped":
                self._listen(-1)
            elif (
                not self._listen(max(0, (self._due_us - now_us) // 1000)) or now_us > self._due_us
            ):
                self._due_us += _PACE_US
                return

    def _listen(self, timeout_ms: int) -> bool:
        ready: Any = self._inputs.poll(timeout_ms)
        for file, _ in ready:
            if file is self._files["requests"]:
                self._answer(file.readline())
            elif file is self._files["usb"]:
                data = file.read(4096) or b""
                if b"\x03" in data and self._grace_until_us <= self._world.clock.now_us:
                    self._grace_until_us = 0  # the last Ctrl-C was lost, so this one gets time too
                self._chip.console.receive(data)
            else:
                data = file.read(4096)
                if data and self._world.radio:
                    self._world.radio.send(data)
        if self._chip.interrupted and not self._grace_until_us:
            self._grace_until_us = self._world.clock.now_us + 10_000_000  # to brake, save and end
        return bool(ready)

    def _answer(self, line: bytes) -> None:
        if not line:
            _exit(0)  # the host has gone
        name, values, options = json.loads(line)
        if name == "wait":
            self._waiting_until_us = self._world.clock.now_us + int(values[0] * 1e6)
            return
        try:
            self._reply({"value": getattr(self._world, name)(*values, **options)})
        except (ValueError, TypeError, AttributeError) as error:
            self._reply({"error": str(error)})

    def _reply(self, answer: dict[str, Any]) -> None:
        self._files["replies"].write(json.dumps(answer) + "\n")


def main(plan: dict[str, Any]) -> None:
    files = {name: open(fd, "r+b") for name, fd in plan["files"].items()}  # noqa: SIM115
    world = World(plan["setup"])
    if plan["built"].get("wiring"):
        world.build(plan["built"])
    board = UnixBoard(world, files["flash"])
    repl = Repl(board)
    Host(board, repl, files, plan["pace"])
    board.preemption = Preemption(board)  # only C refers to it, which would not keep it alive
    repl.run_forever()
