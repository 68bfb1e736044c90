# A spell of running, from opening the robot's parts to closing them: one `with Robot()` block.
import sys
from binascii import hexlify
from time import sleep_ms, ticks_ms

from machine import unique_id

from .. import codes, drivers
from ..core import reasons
from ..core.state import (
    AHEAD,
    AIM_DEG,
    BEHIND,
    BUMPED,
    END,
    FIELDS,
    HELD,
    LATCHED,
    WANT_LEFT,
    WANT_RIGHT,
    new_state,
)
from ..emitters import const, micropython
from ..log.recorder import snapshot_spans
from ..log.store import Log
from ..rp2 import watchdog
from ..rp2.flash import flash
from ..rp2.keyboard import CTRL_A, press
from ..rp2.sleep import refuse_sleep
from ..rp2.tick import Tick
from . import panel
from .chores import Chores
from .loop import FOR_EVER, MOVING, Loop
from .settings import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any, Self

_PATIENCE_MS = const(200)  # without callbacks, the button and the link go unheard
_SETTLE_MS = const(2000)  # longer than the core waits for a first reading
_LONGEST_TIMEOUT_S = const(86400)
_SPARE_BYTES = const(2048)  # let go at the end, so that a full heap cannot cost the log
_CALM_ENDS = "SystemExit", "CancelledError"  # exceptions that are no fault


class Session:
    running: "Session | None" = None  # there is one set of motors
    last_state: "array[int] | None" = None  # a new session must forget no fault or obstacle

    drivable = False  # whether a host may drive
    always_listens = False  # for the button, so that a press while still is no stop

    def __init__(self, sensor: "Any" = None, settings: "Any" = None) -> None:
        # `settings` stands in for what settings.load() gives.
        if not getattr(sys.modules.get("stopline.boot"), "braked", False):
            raise RuntimeError("boot.py has not set the brakes: run `stopline deploy`, then reset")
        self._own_sensor = sensor
        self._settings = settings
        self.loop: Any = None
        self.names: list[str] = []  # of the range sensors
        self.is_open = False
        self.gaze: Any = None

    def __enter__(self) -> "Self":
        self.open(wait=True)
        return self

    def open(self, wait: bool) -> None:
        if Session.running:
            raise RuntimeError("another Robot is running: leave its `with` block first")
        config, text = self._settings or load()
        wiring = config["wiring"]
        ranges = wiring["ranges"]
        front = min(range(len(ranges)), key=lambda number: abs(ranges[number]["facing_deg"]))
        own = _by_name(self._own_sensor, ranges, front)
        motors = drivers.open_motors(wiring)
        self._panel = panel.Panel(wiring["button"], wiring["led"], wiring["button_level"])
        self.cruise_effort = config["cruise_percent"] / 100

        self.state = state = new_state(config["params"])
        self.close_ups: list[Any] = []  # the blocks that are open
        self.names = [wires["name"] for wires in ranges]
        pulses = codes.WAS_RESET if watchdog.caused_reset() else 0
        if Session.last_state:
            for span in snapshot_spans(min(len(state), len(Session.last_state))):
                state[span.start : span.stop] = Session.last_state[span.start : span.stop]
            pulses = codes.LATE  # the time since then is not a sensor's silence
        self.sensors = sensors = drivers.open_ranges(ranges, own)
        encoders = self.open_encoders(wiring)
        self.switches = switches = drivers.open_switches(wiring["switches"])
        served = sensors[:]  # by the scheduled callback
        if wiring["servo"]:
            from .gaze import Gaze

            self.gaze = Gaze(wiring["servo"], state)
            served.append(self.gaze)
        if wiring["link"]:
            from .link import Link
        log = Log(state, text, hexlify(unique_id()).decode(), ticks_ms(), config["log_buffer_kib"])
        self.log: Any = log
        self._spare: Any = bytearray(_SPARE_BYTES)
        self.link = link = Link(wiring["link"], log, self.drivable) if wiring["link"] else None
        patience_ms = _PATIENCE_MS
        for wires, profile in zip(ranges, config["profile"]["sensors"]):
            if wires["name"] in own or "i2c" in wires:
                # Read in the callback: a busy program must not be taken for a dead sensor.
                patience_ms = max(25, min(int(profile["period_s"] * 1000), patience_ms))
        stop_ms = config["worst_stop_ms"]
        loop = Loop(log, link, sensors, front, motors, encoders, switches, patience_ms, stop_ms)
        self.loop = loop
        self.chores: Any = Chores(loop, log, link, self._panel, served, self.while_still)
        self.chores.listening = self.always_listens
        self._parts = served + list(encoders or ())  # to be stopped at the end
        try:
            Session.running = self
            self.is_open = True
            refuse_sleep(True)
            flash.hold_brakes = loop.hold_brakes
            loop.service = self.chores.service
            loop.signal(pulses)
            for number, sensor in enumerate(sensors):
                sensor.start(loop.deliver_for(number))
            if switches:
                self._parts.append(switches)
                switches.start(loop.heed_switches)
            self._parts.insert(0, Tick(loop.tick))
            if _in_task():
                from .tasks import prompt

                prompt.watch()
            if wait:
                self.await_readings()
        except BaseException:
            self.__exit__(None, None, None)
            raise

    @micropython.native
    def halt(self, kind: "Any") -> None:
        # Brakes for good. `kind` is the class of the exception that ended the block, if one did.
        self.is_open = False
        pulses = 0
        if self.log:
            self.chores.ending = True
            if kind and self.chores.begun and kind.__name__ not in _CALM_ENDS:
                pulses = codes.STOP if kind is KeyboardInterrupt else codes.CRASHED
        self.loop.halt(pulses)

    @micropython.native
    def __exit__(self, kind: object, error: object, trace: object) -> None:
        # Native, so that a second Ctrl-C cannot come before the brake.
        loop = self.loop
        self.halt(kind)
        interrupted = None
        while self.log:
            try:
                if loop.v[MOVING]:
                    sleep_ms(10)
                else:
                    self._close()
            except KeyboardInterrupt as interrupt:
                interrupted = interrupt
        if interrupted:
            raise interrupted

    def open_encoders(self, wiring: "Any") -> "Any":
        return drivers.open_encoders(wiring["encoders"])

    def while_still(self, write: "Callable[[], None]") -> bool:
        return self.loop.while_still(write)

    def drive(self, left: float, right: float, timeout_s: "float | None" = None) -> None:
        loop = self.loop
        try:
            if not (-1 <= left <= 1 and -1 <= right <= 1):  # NaN fails too
                raise ValueError("drive() takes two numbers from -1 to 1")
            if not (timeout_s is None or 0 < timeout_s <= _LONGEST_TIMEOUT_S):
                raise ValueError(
                    "timeout_s is %s; give seconds, above 0 and up to a day" % timeout_s
                )
            timeout_ms = FOR_EVER if timeout_s is None else round(timeout_s * 1000)
            left_percent = round(left * 100)
            right_percent = round(right * 100)
        except Exception:
            # The last request must not run on, even if the program catches this.
            loop.request(0, 0, FOR_EVER)
            loop.signal(codes.CRASHED)
            raise
        moves = left_percent or right_percent
        if moves:
            self.chores.begin()
        loop.request(left_percent, right_percent, timeout_ms)
        if moves and self.chores.wrote and not _in_task():
            self.await_readings()

    def look(self, degrees: float) -> None:
        if not self.gaze:
            raise RuntimeError("look() needs a [servo] in robot.toml")
        self.gaze.look(degrees, lambda: self.loop.signal(0))
        if not _in_task():
            self.await_readings()

    def wait_for_button(self) -> None:
        chores, starts = self.chores, self._panel.starts
        chores.listening = True
        try:
            while starts == self._panel.starts:
                sleep_ms(20)
        finally:
            chores.listening = self.always_listens

    def starts(self) -> int:
        return self._panel.starts

    def reason(self) -> int:
        # The reason for the newest request, which the next tick takes up.
        if self.is_open and self.chores.wrote and not _in_task():
            self.await_readings()
        for _ in range(11):
            if not self.is_open or self.loop.has_seen_request():
                break
            sleep_ms(1)
        if self.is_open and self.chores.wrote and self._waits_for_sensors():
            return self._reason_but_for_the_save()
        return self.loop.reason() if self.loop else reasons.R_IDLE

    def _reason_but_for_the_save(self) -> int:
        # A task cannot wait a save out, and must not take one for an obstacle.
        left, right = self.state[WANT_LEFT], self.state[WANT_RIGHT]
        held = self.state[HELD + (AHEAD if left + right > 0 else BEHIND)] if left + right else 0
        if left + right > 0 and self.state[AIM_DEG]:
            return reasons.R_WAITING_FOR_SENSOR
        return held or (reasons.R_SPEED_LIMIT if left or right else reasons.R_IDLE)

    def _waits_for_sensors(self) -> bool:
        waits: bool = reasons.R_WAITING_FOR_SENSOR <= self.loop.reason() <= reasons.R_SAVING_LOG
        if not waits:
            self.chores.wrote = False
        return waits

    def lacks_readings(self) -> bool:
        gaze = self.gaze
        if gaze and not gaze.is_settled():
            return True
        # While the program looks aside, no wait would free the way ahead.
        s = self.state
        refused = s[AIM_DEG] and s[WANT_LEFT] + s[WANT_RIGHT] > 0
        return self._waits_for_sensors() and not refused

    def await_readings(self) -> None:
        # Once at the start and once after each save, so that a timed move is not cut short
        # and the program need not know of saves.
        self.chores.wrote = False
        for _ in range(_SETTLE_MS // 10):
            if not self.lacks_readings():
                break
            sleep_ms(10)

    def _close(self) -> None:
        # Called again if a Ctrl-C cuts the save short.
        flash.hold_brakes = int
        watchdog.stop()
        refuse_sleep(False)
        self.loop.service = int
        self._spare = None
        running, Session.running = Session.running, None
        try:
            for part in self._parts if running else ():
                part.stop()
        finally:
            # A robot that only waited for its button forgets the hand that set it down.
            latched = self.loop.reason() >= codes.FIRST_LATCHED
            in_use = self.chores.begun or latched or self.state[BUMPED]
            Session.last_state = self.state if in_use or not self._panel.starts else None
            self._panel.show(panel.READY, 0)  # dark would say that the power may be cut
            self.log.close()
            if self.log.saved:
                self._panel.show(panel.LOG_SAVED, 0)
            if self.link and self.link.last_key() == CTRL_A:
                # mpremote's, for the REPL. It came while the program cleaned up after a Ctrl-C.
                press(CTRL_A)
            self.loop.close()
            self.log = self.link = self.chores = None  # the next session needs the buffer's RAM


def _in_task() -> bool:
    # Whether an asyncio task is running, so that a wait would hold up all the others.
    asyncio = sys.modules.get("asyncio")
    try:
        return bool(asyncio and asyncio.current_task())
    except RuntimeError:
        return False


def _by_name(own: "Any", ranges: "list[dict[str, Any]]", front: int) -> "dict[str, Any]":
    # The program's own sensors. A lone one is robot.toml's custom sensor, or else its front one.
    names = [wires["name"] for wires in ranges]
    customs = [wires["name"] for wires in ranges if wires["sensor"] == "custom"]
    if not isinstance(own, dict):
        own = {customs[0] if customs else names[front]: own} if own else {}
    for name in own:
        if name not in names:
            raise RuntimeError("robot.toml has no sensor '%s', only %s" % (name, names))
    for name in customs:
        if name not in own:
            form = "{'%s': ...}" % name if len(customs) > 1 else "..."
            raise RuntimeError(
                "robot.toml names a custom sensor: pass it as Robot(sensor=%s)" % form
            )
    return own


def latch_program_error() -> None:
    # For a program that failed between sessions.
    Session.last_state = state = Session.last_state or new_state([0] * (END - FIELDS))
    state[LATCHED] = state[LATCHED] or reasons.R_PROGRAM_ERROR
