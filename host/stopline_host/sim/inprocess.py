"""The simulated board on this Python: for quick tests, and where there is no pseudo-terminal.

The firmware's source runs unchanged, but CPython cannot lock its heap, and a loop that calls
nothing stops the clock. Files are a folder, with the flash's stalls but not its power cuts.
"""

import builtins
import errno
import importlib
import os
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

import stopline
from stopline_host.sim.board.chip import Chip, Reset
from stopline_host.sim.board.inprocess_tasks import asyncio_module
from stopline_host.sim.board.interpreter import Interpreter
from stopline_host.sim.board.modules import Namespace
from stopline_host.sim.world import World

_FIRMWARE = Path(stopline.__file__).parent.parent
_BLOCK = 4096
_ERASE = 6
_DIRECTORY, _FILE = 0x4000, 0x8000
_GRACE_S = 30  # for a program to end after its Ctrl-C


@cache
def _compiled(path: Path, source: bytes) -> CodeType:
    return compile(source, path, "exec")


class _Flash:
    """`rp2.Flash`, which only stalls the chip: the files themselves are in a folder."""

    readblocks = None

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def ioctl(self, request: int, block: int) -> None:
        if request == _ERASE:
            self._stall(0)

    def writeblocks(self, block: int, data: bytes, offset: int | None = None) -> None:
        if offset is None:
            self._stall(0)
        self._stall(len(data))

    def _stall(self, size: int) -> None:
        with self._chip:
            if not self._chip.write_flash(size):
                raise Reset


class _File:
    """A file whose writes stall the chip: an erase for each block that they touch."""

    def __init__(self, board: "Board", path: Path, mode: str) -> None:
        self._board, self._unsaved = board, 0
        text = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
        self._file: Any = open(path, mode, **text)  # type: ignore[call-overload]  # noqa: SIM115
        self._files = board.files

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def __iter__(self) -> Iterator[Any]:
        yield from self._file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def write(self, data: Any, start: int = 0, count: int | None = None) -> int:
        data = data[: start or None] if count is None else data[start : start + count]
        if not self._files.statvfs("/")[3]:
            raise OSError(errno.ENOSPC, "flash full")
        self._unsaved += len(data)
        return int(self._file.write(data))

    def flush(self) -> None:
        self._file.flush()
        while self._unsaved > 0:
            size, self._unsaved = min(self._unsaved, _BLOCK), max(0, self._unsaved - _BLOCK)
            self._board.mounted.ioctl(_ERASE, 0)
            self._board.mounted.writeblocks(0, bytes(size), 0)

    def close(self) -> None:
        with self._file:
            self.flush()


class _Files:
    """The file functions of the board's `os`."""

    urandom = staticmethod(os.urandom)

    def __init__(self, folder: Path, flash_kib: int) -> None:
        self._folder, self._blocks = folder, flash_kib * 1024 // _BLOCK

    def host_path(self, path: str) -> Path:
        return self._folder / path.lstrip("/")

    def listdir(self, path: str = "/") -> list[str]:
        return sorted(os.listdir(self.host_path(path)))

    def ilistdir(self, path: str = "/") -> Iterator[tuple[str, int, int, int]]:
        for name in self.listdir(path):
            facts = self.stat(f"{path}/{name}")
            yield name, facts[0], 0, facts[6]

    def stat(self, path: str) -> tuple[int, ...]:
        there = self.host_path(path)
        return (
            _DIRECTORY if there.is_dir() else _FILE,
            0,
            0,
            0,
            0,
            0,
            there.stat().st_size,
            0,
            0,
            0,
        )

    def statvfs(self, path: str) -> tuple[int, ...]:
        self.stat(path)
        used = sum(-(-entry.stat().st_size // _BLOCK) for entry in self._folder.rglob("*"))
        free = max(0, self._blocks - 2 - used)
        return _BLOCK, _BLOCK, self._blocks, free, free, 0, 0, 0, 0, 255

    def mkdir(self, path: str) -> None:
        self.host_path(path).mkdir()

    def remove(self, path: str) -> None:
        self.host_path(path).unlink()

    def rename(self, old: str, new: str) -> None:
        self.host_path(old).replace(self.host_path(new))


class Board(Interpreter):
    """`folder` is the flash. Making one runs boot.py, but not main.py."""

    version, mpy = (1, 25, 0), 0

    def __init__(self, folder: Path, setup: dict[str, Any] | None = None) -> None:
        super().__init__(World(setup))
        self.files = _Files(folder, self.world.setup.get("flash_kib", 1408))
        self._printed, self._overdue = bytearray(), False
        self.console.to_host = self._hear
        self._restart(with_main=False)

    @property
    def output(self) -> str:
        return self._printed.decode(errors="replace").replace("\r\n", "\n")

    def take_output(self) -> bytes:
        printed, self._printed = self._printed, bytearray()
        return bytes(printed)

    def type(self, keys: bytes) -> None:
        self.console.receive(keys)

    def load(self, name: str) -> Any:
        """A module as the board would import it."""
        if name not in self._modules:
            self._modules[name] = self._simulated.get(name) or self._load_source(name)
        return self._modules[name]

    def sleep(self, seconds: float) -> None:
        until_us = self.world.clock.now_us + seconds * 1e6
        try:
            with self.chip:
                self.chip.wait(seconds * 1e6)
        except Reset:
            self._restart(with_main=False)
            self.sleep(max(0.0, until_us - self.world.clock.now_us) / 1e6)

    def run(self, program: Any, seconds: float = 10) -> BaseException | None:
        """Run source text or a function as the REPL would, with a Ctrl-C when the time is up.

        Returns what it raised. After a reset, boot.py has run again.
        """
        self._end_after(seconds)
        try:
            self.scope["_program"] = program
            failure = self.execute(program if isinstance(program, str) else "_program()")
            self.report(failure)
            self.console.write_text(">>> ")
            return failure
        except (Reset, SystemExit) as reset:
            self._restart(with_main=False)
            return reset
        finally:
            self.world.clock.cancel(self)

    def boot(self, seconds: float = 10) -> None:
        """Switch on, and let main.py run until a Ctrl-C when the time is up."""
        self.chip.reset("power")
        self._end_after(seconds)
        self._restart(with_main=True)
        self.world.clock.cancel(self)

    def soft_reset(self) -> None:
        self._restart(with_main=False)

    def _end_after(self, seconds: float) -> None:
        def give_up() -> None:
            self._overdue = True
            self.chip.reset("power")

        self._overdue = False
        self.world.clock.after(seconds * 1e6, self.world.ctrl_c, self)
        self.world.clock.after((seconds + _GRACE_S) * 1e6, give_up, self)

    def _restart(self, with_main: bool) -> None:
        while True:
            if self.scope and not self.chip.halted:
                self.chip.reset("soft")
            try:
                self.start(with_main and not self._overdue)
                return
            except (Reset, SystemExit):
                continue

    def _hear(self, data: bytes) -> int:
        self._printed += data
        return len(data)

    def clear_memory(self) -> None:
        self._modules: dict[str, Any] = {}
        self._simulated = self.system_modules(self.files, self._modules, ["", "/lib"])
        self._simulated["asyncio"] = asyncio_module(self.chip)
        self.mounted: Any = _Flash(self.chip)
        self._simulated["rp2"].Flash = lambda **area: _Flash(self.chip)
        self._simulated["vfs"] = Namespace(
            VfsLfs2=lambda device, **sizes: device,
            mount=lambda device, path: setattr(self, "mounted", device),
            umount=lambda path: None,
        )
        self._builtins = vars(builtins) | {
            "__import__": self._import,
            "open": lambda path, mode="r": _File(self, self.files.host_path(path), mode),
            "print": self.console.print,
        }
        self.scope = {"__name__": "__main__", "__builtins__": self._builtins}

    def read_text(self, path: str) -> str:
        return self.files.host_path(path).read_text(encoding="utf-8")

    def describe(self, error: BaseException) -> str:
        return "".join(traceback.format_exception(error))

    def _source(self, name: str) -> Path | None:
        roots = [self.files.host_path("/"), self.files.host_path("/lib")]
        if name.partition(".")[0] == "stopline":
            roots = [_FIRMWARE]
        stems = [root.joinpath(*name.split(".")) for root in roots]
        paths = [
            path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))
        ]
        return next((path for path in paths if path.is_file()), None)

    def _load_source(self, name: str) -> ModuleType:
        path = self._source(name)
        if path is None:
            return importlib.import_module(name)  # json, struct, array and their like
        parent, _, child = name.rpartition(".")
        package = self.load(parent) if parent else None
        module = self._modules[name] = ModuleType(name)
        module.__package__ = name if path.stem == "__init__" else parent
        vars(module)["__builtins__"] = self._builtins
        try:
            exec(_compiled(path, path.read_bytes()), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        if package:
            setattr(package, child, module)
        return module

    def _import(
        self, name: str, scope: Any = None, _: Any = None, members: Any = (), level: int = 0
    ) -> Any:
        if level:
            name = ".".join(filter(None, [scope["__package__"].rsplit(".", level - 1)[0], name]))
        module = self.load(name)
        for member in members or ():
            if not hasattr(module, member) and self._source(f"{name}.{member}"):
                self.load(f"{name}.{member}")
        return module if members else self.load(name.partition(".")[0])
