"""The simulated board inside a desktop MicroPython: its flash and its interpreter."""

# The type checker knows only CPython's modules.
# mypy: disable-error-code="import-not-found, attr-defined, assignment, method-assign"

from __future__ import annotations

import builtins
import gc
import io
import os
import sys
from typing import Any

import micropython
import vfs

from ..world import World
from . import unix_tasks
from .chip import Chip, Reset
from .interpreter import Interpreter
from .modules import Namespace

_BLOCK = 4096
_ERASED = b"\xff" * _BLOCK
_FILE_FUNCTIONS = (
    "chdir", "getcwd", "ilistdir", "listdir", "mkdir", "remove", "rename", "rmdir", "stat",
    "statvfs", "unlink", "urandom", "mount", "umount",
)  # fmt: skip


class Flash:
    """The block device under littlefs. Each mount has its own, so that a reset can disown it."""

    def __init__(self, chip: Chip, image: Any) -> None:
        self.chip, self.image = chip, image
        self.current = True

    def readblocks(self, block: int, buffer: Any, offset: int = 0) -> None:
        self.image.seek(block * _BLOCK + offset)
        self.image.readinto(buffer)
        self._run_callbacks()

    def writeblocks(self, block: int, data: Any, offset: int = 0) -> int:
        status = self._store(block * _BLOCK + offset, data, len(data))
        self._run_callbacks()
        return status

    def _run_callbacks(self) -> None:
        """As rp2 does after each read and write, with littlefs part way through its work."""
        if self.chip.interpreter.running and not self.chip.halted and can_allocate():
            with self.chip:
                self.chip.spend(0, callbacks=True)

    def ioctl(self, request: int, block: int) -> int:
        if request == 6:
            return self._store(block * _BLOCK, _ERASED, 0)
        if request == 4:
            return int(self.image.seek(0, 2)) // _BLOCK
        return _BLOCK if request == 5 else 0

    def _store(self, position: int, data: Any, size: int) -> int:
        if not self.current or self.chip.halted:
            return -5  # EIO
        if not can_allocate():  # the collector is closing a file, and nothing else may run
            survived = True
        else:
            with self.chip:
                survived = self.chip.write_flash(size)
        self.image.seek(position)
        self.image.write(data, len(data) if survived else len(data) // 2)
        if not survived:
            raise Reset
        return 0


def can_allocate(size: int = 1) -> bool:
    """Not even a byte can be had while the collector runs."""
    try:
        bytearray(size)
    except MemoryError:
        return False
    return True


class UnixBoard(Interpreter):
    version = sys.implementation.version[:3]
    mpy = sys.implementation._mpy

    def __init__(self, world: World, image: Any) -> None:
        super().__init__(world)
        self.heap_lock, self.heap_unlock = micropython.heap_lock, micropython.heap_unlock
        self.running = False
        self._reserve: bytearray | None = bytearray(2 << 20)
        gc.threshold(4 << 20)  # or the world's records would end up all over the heap
        self._flash = Flash(self.chip, image)
        self._own_modules = sys.modules.copy()
        self._own_folder = __file__.rsplit("/", 2)[0]
        builtins.print = self.console.print
        builtins.input = self._input
        builtins.__repl_print__ = lambda value: value is None or print(repr(value))

    def _input(self, prompt: str = "") -> str:
        print(prompt, end="")
        line: str = sys.modules["sys"].stdin.readline()[:-1]
        print(line)
        return line

    def make_room(self) -> None:
        if not can_allocate(16_384):
            self._reserve = None

    def clear_memory(self) -> None:
        self.scope = {"__name__": "__main__"}
        sys.modules.clear()
        sys.modules.update(self._own_modules)
        sys.path[:] = ["", ".frozen", "/lib"]
        files = Namespace(**{name: getattr(os, name) for name in _FILE_FUNCTIONS})
        simulated = self.system_modules(files, sys.modules, sys.path)
        # The world makes garbage too, so the program may not stop or tune the collector.
        simulated["gc"] = Namespace(
            collect=gc.collect, mem_alloc=gc.mem_alloc, mem_free=gc.mem_free,
            enable=gc.enable, disable=gc.enable, threshold=lambda amount=None: -1,
        )  # fmt: skip
        simulated["rp2"].Flash = lambda **area: self._flash
        unix_tasks.TaskQueue.time = simulated["time"]
        sys.modules["_asyncio"] = unix_tasks
        sys.modules.update(simulated)
        sys.modules.update({"u" + name: module for name, module in simulated.items()})

    def mount(self) -> None:
        if self.chip.reset_was_soft:
            self.clear_memory()
            gc.collect()  # closes the files that were left open, as a soft reset does
        self._flash.current = False
        self._flash = Flash(self.chip, self._flash.image)
        if vfs.mount():
            vfs.umount("/")
        try:
            littlefs = vfs.VfsLfs2(self._flash, progsize=256)
        except OSError:
            vfs.VfsLfs2.mkfs(self._flash, progsize=256)
            littlefs = vfs.VfsLfs2(self._flash, progsize=256)
        vfs.mount(littlefs, "/")
        os.chdir("/")

    def read_text(self, path: str) -> str:
        with open(path) as file:
            return file.read()

    def describe(self, error: BaseException) -> str:
        text = io.StringIO()
        sys.print_exception(error, text)
        lines = text.getvalue().split("\n")
        return "\n".join([line for line in lines if self._own_folder not in line])

    def run_code(self, code: Any) -> None:
        try:
            self.running = True
            exec(code, self.scope)
        finally:
            self.running = False
