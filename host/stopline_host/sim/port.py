"""`--port sim`: a desktop MicroPython as the board, behind a pseudo-terminal."""

import hashlib
import json
import os
import re
import select
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

from platformdirs import user_data_path

from stopline_host.errors import StoplineError
from stopline_host.files import write_whole
from stopline_host.sim.world import World

_PACES = ("real", "fast", "stepped")
_FLASH_KIB = 1408  # a Pico's
_PATIENCE_S = 60
_UNPLUGGED_S = 4.0  # the robot runs on for this long when the host leaves, to stop and save


def known() -> list[str]:
    """The simulated robots that have been used."""
    return sorted(path.parent.name.replace("-", ":", 1) for path in _home().glob("*/flash.img"))


def configure(name: str = "sim", home: Path | None = None, **setup: Any) -> None:
    """Change how a robot is built, from its next power-on. None takes a change back."""
    path = _folder(name, home) / "setup.json"
    merged = _read(path) | setup
    _write(path, {key: value for key, value in merged.items() if value is not None})


def _home() -> Path:
    return Path(os.environ.get("STOPLINE_SIM_DIR") or user_data_path("stopline") / "sim")


def _folder(name: str, home: Path | None = None) -> Path:
    if not re.fullmatch(r"sim(:[\w-]{1,40})?", name):
        raise StoplineError(f"{name!r} is not a simulated robot; use sim, or a name like sim:2")
    folder = (home or _home()) / name.replace(":", "-")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise StoplineError(f"{path} is damaged; delete it") from None


def _write(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content).encode())


class _RemoteWorld:
    def __init__(self, robot: "SimRobot") -> None:
        self._robot = robot

    def __getattr__(self, name: str) -> Any:
        return partial(self._robot.ask, name)


class SimRobot:
    """A simulated robot that is switched on, at its starting place, for a `with` block."""

    def __init__(
        self,
        name: str = "sim",
        kit: str | None = None,
        pace: str | None = None,
        home: Path | None = None,
    ) -> None:
        if sys.platform == "win32":
            raise StoplineError(
                "--port sim needs a pseudo-terminal, which Windows lacks; "
                "use WSL, or try `stopline demo`"
            )
        self.name, self._kit, self._folder = name, kit, _folder(name, home)
        self._pace = pace or os.environ.get("STOPLINE_SIM_PACE", "real")
        if self._pace not in _PACES:
            raise StoplineError(f"unknown STOPLINE_SIM_PACE; use one of {', '.join(_PACES)}")
        self._asking = False
        self.world = cast(World, _RemoteWorld(self))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._power_on(stack)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        # A robot that has crashed or hung has nothing more to say.
        with self._cleanup, suppress(StoplineError):
            self.world.fault("cable pulled")
            self.wait(_UNPLUGGED_S)
            body = {"built": self.world.as_built(), "sessions": self._sessions}
            _write(self._folder / "body.json", body)

    @property
    def link_path(self) -> str:
        """Where the live link comes out: the serial radio if there is one, else the USB port."""
        link = self.world.as_built()["wiring"].get("link")
        return self._radio_path if isinstance(link, dict) else self.path

    def wait(self, seconds: float) -> None:
        """Let that much virtual time pass, as fast as it can."""
        self.ask("wait", seconds)

    def ask(self, name: str, *values: Any, **options: Any) -> Any:
        if self._asking:  # a Ctrl-C cut the last request short
            self._answer()
        with suppress(BrokenPipeError):
            os.write(self._requests, json.dumps([name, values, options]).encode() + b"\n")
        self._asking = True
        return self._answer()

    def _answer(self) -> Any:
        ready = select.select([self._replies], [], [], _PATIENCE_S)[0]
        line = self._replies.readline() if ready else b""
        self._asking = False
        if not line:
            self._process.kill()
            self._errors.seek(0)
            last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise StoplineError(
                f"the simulated robot stopped answering ({last or 'its program hangs'}); "
                f"try again, or delete {self._folder} for a new one"
            )
        answer = json.loads(line)
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer["value"]

    def _power_on(self, stack: ExitStack) -> None:
        import fcntl

        from stopline_host.sim.install import find_micropython

        program = find_micropython()
        flash = os.open(self._folder / "flash.img", os.O_RDWR | os.O_CREAT, 0o666)
        stack.callback(os.close, flash)
        try:
            fcntl.flock(flash, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoplineError(
                f"{self.name} is busy; end the other command that uses it"
            ) from None
        board_id = "51d0" + hashlib.sha256(self.name.encode()).hexdigest()[:12]
        body = _read(self._folder / "body.json")
        self._sessions = (
            body.get("sessions", 0) + 1
        )  # as the seed, so that no two drives are alike
        setup = {"id": board_id, "kit": self._kit or "", "seed": self._sessions}
        setup |= _read(self._folder / "setup.json")
        if not os.fstat(flash).st_size:
            os.ftruncate(flash, 1024 * int(setup.get("flash_kib", _FLASH_KIB)))
        with ExitStack() as lent:  # the process keeps its own copies of these
            usb, self.path = _terminal(stack)
            radio, self._radio_path = _terminal(stack)
            requests, self._requests = os.pipe()
            answers, replies = os.pipe()
            for descriptor in (usb, radio, requests, replies):
                lent.callback(os.close, descriptor)
            stack.callback(os.close, self._requests)
            self._replies = stack.enter_context(open(answers, "rb"))
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            files = dict(usb=usb, radio=radio, requests=requests, replies=replies, flash=flash)
            plan = {
                "setup": setup,
                "built": body.get("built", {}),
                "pace": self._pace,
                "files": files,
            }
            script = Path(__file__).with_name("unix_start.py")
            self._process = subprocess.Popen(
                [program, "-X", "heapsize=16M", script],
                stdin=subprocess.PIPE,
                text=True,
                stdout=self._errors,
                stderr=self._errors,
                pass_fds=list(files.values()),
                start_new_session=True,  # the user's Ctrl-C is for the host
            )
        stack.enter_context(self._process)
        stack.callback(self._process.kill)
        print(json.dumps(plan), file=self._process.stdin, flush=True)
        self.wait(0.5)  # a real board has booted by the time its port appears


def _terminal(stack: ExitStack) -> tuple[int, str]:
    """The board's end of a new pseudo-terminal, and the path of the host's end."""
    import tty

    board_end, host_end = os.openpty()
    stack.callback(os.close, host_end)  # held open, so that a host may come and go
    tty.setraw(host_end)
    os.set_blocking(board_end, False)
    return board_end, os.ttyname(host_end)
