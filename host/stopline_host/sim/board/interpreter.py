"""What an rp2 board does around a program: boot.py, main.py and the errors that end them."""

from __future__ import annotations

import json
from collections import namedtuple
from typing import Any

from ..world import World
from .chip import Chip, Python, Reset
from .console import Console, TextConsole
from .modules import Namespace, hardware_modules

_Uname = namedtuple("_Uname", ("sysname", "nodename", "release", "version", "machine"))


class Interpreter(Python):
    """A subclass supplies the Python that runs the program, and the files."""

    version: tuple[int, ...]
    mpy: int

    def __init__(self, world: World) -> None:
        self.world = world
        self.chip = Chip(world, self)
        self.console = self.chip.console = Console(self.chip)
        self.hardware = hardware_modules(self.chip)
        self.scope: dict[str, Any] = {}

    def clear_memory(self) -> None:
        """Forget every module and variable."""
        raise NotImplementedError

    def mount(self) -> None:
        pass

    def read_text(self, path: str) -> str:
        raise NotImplementedError

    def system_modules(self, files: Any, modules: dict[str, Any], path: list[str]) -> Any:
        """All the simulated modules; `files` has the file functions of `os`."""
        name = self.world.board()[0]
        version = tuple(self.world.setup.get("version") or self.version)
        release = ".".join([str(part) for part in version])
        identity = _Uname("rp2", "rp2", release, "v" + release, name)
        os = Namespace(
            uname=lambda: identity,
            sync=lambda: None,
            dupterm=self.console.dupterm,
            dupterm_notify=self.console.dupterm_notify,
        )
        for function in dir(files):
            if not function.startswith("_"):
                setattr(os, function, getattr(files, function))
        text = TextConsole(self.console)
        implementation = Namespace(
            name="micropython",
            version=version + ("",),  # noqa: RUF005
            _machine=name,
            _mpy=self.mpy,
        )
        system = Namespace(
            platform="rp2", implementation=implementation, maxsize=2**31 - 1, byteorder="little",
            stdin=text, stdout=text, stderr=text, modules=modules, path=path, exit=_exit,
            print_exception=lambda error, file=text: file.write(self.describe(error)),
        )  # fmt: skip
        self.banner = f"MicroPython v{release}; {name}\n"
        simulated = self.hardware.copy()
        simulated.update(os=os, sys=system)
        return simulated

    def start(self, with_main: bool) -> None:
        """What follows every reset. It raises Reset or SystemExit if another one comes."""
        self.chip.restart()
        self.console.restart()
        self.mount()
        self._build_body()
        named = {name: self.chip.pin(name) for name in self.world.board()[2]}
        self.chip.classes["Pin"].board = Namespace(**named)
        self.clear_memory()
        if self._run_file("boot.py") and with_main:
            self._run_file("main.py")

    def execute(
        self, source: str | bytes, name: str = "<stdin>", mode: str = "exec"
    ) -> BaseException | None:
        """Run the program. Returns what it raised, for the caller to print."""
        self.console.interrupt_char = 3
        failure = None
        try:
            self.run_code(compile(source, name, mode))
        except BaseException as error:
            failure = error
        self.console.interrupt_char = -1
        self.chip.program_ended()
        self.make_room()
        if self.chip.halted:
            raise Reset
        if isinstance(failure, SystemExit):
            raise failure
        return failure

    def run_code(self, code: Any) -> None:
        exec(code, self.scope)

    def _run_file(self, name: str) -> bool:
        try:
            source = self.read_text("/" + name)
        except OSError:
            return True
        return self.report(self.execute(source, name))

    def report(self, failure: BaseException | None) -> bool:
        if failure:
            self.console.write_text(self.describe(failure))
        return failure is None

    def _build_body(self) -> None:
        try:
            settings = json.loads(self.read_text("/stopline.json").split("\n", 1)[1])
            self.world.build(settings)
        except (OSError, ValueError, LookupError):
            pass  # nothing is deployed, or the file is damaged: the robot stays as it was built


def _exit(status: Any = None) -> None:
    raise SystemExit(status)
