# The slow work that a scheduled callback does after each tick: sensors on a bus, the link, the
# button, the LED and saving the log.
from time import ticks_ms

from .. import codes
from ..core.reasons import R_ECHO_LOST
from ..core.state import SPEED_MM_S
from ..emitters import const
from ..rp2.flash import flash
from . import panel
from .loop import HOST, MOVING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..log.store import Log
    from .link import Link
    from .loop import Loop

_STILL_MM_S = const(50)
_CHORE_EVERY = const(3)  # ticks
_SAVED_CHORES = const(50)  # how long the LED tells of a save


class Chores:
    def __init__(
        self,
        loop: "Loop",
        log: "Log",
        link: "Link | None",
        buttons: panel.Panel,
        sensors: "list[Any]",
        while_still: "Callable[[Callable[[], None]], bool]",
    ) -> None:
        self._loop = loop
        self._log = log
        self._save = log.save  # binding it later would need the heap
        self._link = link
        self._panel = buttons
        self._sensors = sensors
        self._while_still = while_still
        self._turn = self._saved = 0
        self.begun = False  # the robot has been asked to move
        self.wrote = False  # so the sensors have yet to be heard again
        self.listening = False  # the program waits for the button
        self.ending = False  # the program has left its `with` block

    def begin(self) -> None:
        # The run's file is made before the first motion, so a power cut leaves a trace of it.
        if not self.begun:
            self.begun = True
            if not flash.busy:  # as when a timer's callback drives; the first save makes it
                self._write(self._log.begin)

    def service(self) -> None:
        for sensor in self._sensors:
            try:
                sensor.service()
            except Exception as error:
                self._loop.fail(error)  # the button, the LED and the log go on
        now_ms = ticks_ms()
        if self._link is not None and not self.ending:
            self._link.service(now_ms)
        self._turn = (self._turn + 1) % _CHORE_EVERY
        if self._turn:
            return
        reason = self._loop.reason()
        events = self._panel.poll(
            now_ms, not self._stands_waiting(), reason >= codes.FIRST_LATCHED
        )
        if events:
            self._loop.signal(events)  # while it comes to rest, a stop holds the next session
        if not self.ending:
            if not flash.busy:  # else the program is part way through using a file
                self._keep_log()
            self._panel.show(self._pattern(reason), now_ms)

    def _stands_waiting(self) -> bool:
        # Only then is a press no stop.
        if self.ending or not self.listening:
            return False
        v = self._loop.v
        rolls = v[MOVING] and (v[HOST] or abs(self._log.state[SPEED_MM_S]) > _STILL_MM_S)
        return not (rolls or self._loop.asked_to_move())

    def _keep_log(self) -> None:
        v = self._loop.v
        if v[HOST] == 1:
            self.begin()
            v[HOST] = 3
        if not v[MOVING] and self._log.due() and self._write(self._save):
            self._saved = _SAVED_CHORES if self._log.saved else 0

    def _write(self, write: "Callable[[], None]") -> bool:
        wrote = self._while_still(write)
        if wrote:
            self.wrote = True
        return wrote

    def _pattern(self, reason: int) -> int:
        if self._saved:
            self._saved -= 1
            return panel.LOG_SAVED
        if reason >= codes.FIRST_LATCHED:
            return panel.FAULT
        if reason == R_ECHO_LOST:
            return panel.REMEMBERING  # unlike other brakes, it may not end by itself
        if self._log.full:
            return panel.LOG_FULL
        return panel.BRAKING if reason >= codes.FIRST_BRAKING else panel.READY
