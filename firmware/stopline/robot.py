# Robot: what a program sees.
import os
import sys


def _refuse_sources(folder: str) -> None:
    # A board prefers a .py to the deployed .mpy, but only the host can compile one rightly.
    names = os.listdir(folder)
    for name in names:
        if name == "robot.py" or (name.endswith(".py") and name[:-2] + "mpy" in names):
            raise RuntimeError("stopline's " + name + " is a source file: run `stopline deploy`")
        if "." not in name and os.stat(folder + "/" + name)[0] & 0x4000:  # a folder
            _refuse_sources(folder + "/" + name)


if _folder := getattr(sys.modules["stopline"], "__path__", None):
    _refuse_sources(_folder)

# ruff: noqa: E402
from . import codes

# `decide` loads here, and not from deep within the session's imports, where it would leave a
# timer's callback too little stack.
from .core import decide, state  # noqa: F401
from .emitters import micropython
from .runtime.close_up import CloseUp
from .runtime.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


def _tasks() -> "Any":
    from .runtime import tasks  # only now, as it imports asyncio

    return tasks


class Robot:
    def __init__(
        self, sensor: "Any" = None, settings: "Any" = None, session: "Session | None" = None
    ) -> None:
        # Only `sensor` is for programs. `stopline calibrate` gives the settings, and
        # stopline.xrp the session.
        self._session = session or Session(sensor, settings)

    def __enter__(self) -> "Self":
        self._session.__enter__()
        return self

    @micropython.native
    def __exit__(self, kind: object, error: object, trace: object) -> None:
        # Native, so that a second Ctrl-C cannot come before the brake.
        self._session.__exit__(kind, error, trace)

    async def __aenter__(self) -> "Self":
        await _tasks().enter(self._session)
        return self

    async def __aexit__(self, kind: object, error: object, trace: object) -> None:
        await _tasks().leave(self._session, kind)

    def drive(self, left: float, right: float, timeout_s: "float | None" = None) -> None:
        # A request, from -1 to 1 a side. It stands until the next one, or until its time is up.
        self._inside().drive(left, right, timeout_s)

    def close_up(self, gap_mm: float) -> CloseUp:
        # Inside this `with` block, slow down so as to end at that gap. With 0 the robot may touch.
        session = self._inside()
        loop = session.loop
        return CloseUp(session.state, session.close_ups, gap_mm, lambda: loop.signal(0))

    def look(self, degrees: float) -> None:
        # Turn the sensor on the servo: positive is to the left, and 0 straight again.
        self._inside().look(degrees)

    def stop(self) -> None:
        # Brake at once, and latch, as the stop button does.
        if self._session.is_open:
            self._session.loop.signal(codes.STOP)

    def resume(self) -> None:
        self._inside().loop.signal(codes.RESUME)

    def wait_for_button(self) -> None:
        # Returns after a press that neither stopped nor resumed the robot.
        self._inside().wait_for_button()

    async def button_pressed(self) -> None:
        # The same, for an asyncio program.
        await _tasks().button_pressed(self._inside())

    async def ready(self) -> None:
        # Returns when a move would start at once: a save takes a moment to recover from.
        await _tasks().ready(self._inside())

    @property
    def braking(self) -> bool:
        return self._session.reason() >= codes.FIRST_BRAKING

    @property
    def latched(self) -> bool:
        return self._session.reason() >= codes.FIRST_LATCHED

    @property
    def reason(self) -> str:
        return codes.REASONS[self._session.reason()]

    @property
    def distance_mm(self) -> "int | None":
        gap_mm = self._ahead(state.DISTANCE_MM) if self._session.loop else -1
        return None if gap_mm < 0 else gap_mm

    @property
    def distances_mm(self) -> "dict[str, int | None]":
        session = self._session
        return {name: state.distance_mm(session.state, n) for n, name in enumerate(session.names)}

    @property
    def switches(self) -> "dict[str, bool]":
        switches = self._inside().switches
        return switches.pressed() if switches else {}

    @property
    def speed_mm_s(self) -> int:
        return self._session.state[state.SPEED_MM_S] if self._session.is_open else 0

    @property
    def closing_mm_s(self) -> int:
        return self._ahead(state.DISTANCE_CLOSING_MM_S) if self._session.is_open else 0

    @property
    def error(self) -> "BaseException | None":
        # The exception, in a driver or the controller, behind a "program error".
        return self._session.loop.error if self._session.loop else None

    def _ahead(self, slot: int) -> int:
        gaze = self._session.gaze
        s = gaze.without_side_view() if gaze else self._session.state
        return s[state.sensor_ahead(s) + slot]

    def _inside(self) -> Session:
        if not self._session.is_open:
            raise RuntimeError("the robot is not running: use it inside `with Robot() as robot:`")
        return self._session
