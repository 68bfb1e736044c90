# Robot: what a program sees, and the slow work that a scheduled callback does for it.
import os
import sys
from binascii import hexlify
from time import sleep_ms, ticks_ms

from machine import unique_id

# A board prefers a .py to the deployed .mpy, but only the host can compile one rightly.
if _folder := getattr(sys.modules["stopline"], "__path__", None):
    _names = os.listdir(_folder) + os.listdir(_folder + "/drivers")
    for _name in _names:
        if _name == "core.py" or (_name.endswith(".py") and _name[:-2] + "mpy" in _names):
            raise RuntimeError("stopline's " + _name + " is a source file: run `stopline deploy`")
    del _names

from . import chip, codes, core, drivers, panel
from .emitters import const, micropython
from .loop import DECISION, HOST, MOVING, Loop
from .settings import load
from .store import Log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any, Self

_PATIENCE_MS = const(200)  # without callbacks, the button and the link go unheard
_SETTLE_MS = const(2000)  # longer than the core waits for a first reading
_SPARE_BYTES = const(2048)  # let go at the end, so that a full heap cannot cost the log
_STILL_MM_S = const(50)
_CHORE_EVERY = const(3)  # ticks
_SAVED_CHORES = const(50)  # how long the LED tells of a save


class Robot:
    _DRIVABLE = False  # whether a host may drive
    _listening = False  # the program waits for the button, so a press while still is no stop
    _running: "Robot | None" = None  # there is one set of motors
    _last_state: "array[int] | None" = None  # a new `with` must forget no fault or obstacle

    def __init__(self, sensor: "Any" = None, settings: "Any" = None) -> None:
        # `settings` stands in for what settings.load() gives; `stopline calibrate` uses it.
        if not getattr(sys.modules.get("stopline.boot"), "braked", False):
            raise RuntimeError("boot.py has not set the brakes: run `stopline deploy`, then reset")
        self._sensor = sensor
        self._settings = settings
        self._loop: Any = None
        self._open = False

    def __enter__(self) -> "Self":
        if Robot._running:
            raise RuntimeError("another Robot is running: leave its `with` block first")
        config, text = self._settings or load()
        wiring = config["wiring"]
        kind = wiring["ranges"][0]["sensor"]
        if kind == "custom" and not self._sensor:
            raise RuntimeError("robot.toml names a custom sensor: pass it as Robot(sensor=...)")
        motors = drivers.open_motors(wiring)
        self._panel = panel.Panel(wiring["button"], wiring["led"])
        self._cruise = config["cruise_percent"] / 100
        self._begun = self._wrote = False
        self._chore = self._saved = 0
        self._link = None

        self._state = state = core.new_state(config["params"])
        pulses = codes.WAS_RESET if chip.was_reset_by_watchdog() else 0
        if Robot._last_state:
            state[: core.STATE_SIZE] = Robot._last_state[: core.STATE_SIZE]
            pulses = codes.LATE  # the time since then is not a sensor's silence
        sensor = self._sensor or drivers.open_range(wiring["ranges"][0])
        encoders = self._encoders(wiring)
        bumper = drivers.open_bumper(wiring["bumper"])
        if wiring["link"]:
            from .link import Link
        log = Log(state, text, hexlify(unique_id()).decode(), ticks_ms(), config["log_buffer_kib"])
        self._log: Any = log
        self._spare: Any = bytearray(_SPARE_BYTES)
        self._save: Any = log.save  # binding it later would need the heap
        if wiring["link"]:
            self._link = Link(wiring["link"], log, drivable=self._DRIVABLE)
        patience_ms = _PATIENCE_MS
        if self._sensor or kind == "vl53l1x":
            # Read in the callback: a busy program must not be taken for a dead sensor.
            period_ms = int(config["profile"]["sensors"][0]["period_s"] * 1000)
            patience_ms = max(25, min(period_ms, _PATIENCE_MS))
        self._loop = loop = Loop(
            log,
            self._link,
            sensor,
            motors,
            encoders,
            bumper,
            self._service,
            patience_ms,
            config["worst_stop_ms"],
        )
        self._range = sensor
        self._parts = [sensor] + list(encoders or ())  # to be stopped at the end
        try:
            Robot._running = self
            self._open = True
            loop.signal(pulses)
            sensor.start(loop.step)
            if bumper:
                self._parts.append(bumper)
                bumper.start(loop.heed_bumper)
            self._parts.insert(0, chip.Tick(loop.tick))
            self._await_readings()
        except BaseException:
            self.__exit__(None, None, None)
            raise
        return self

    @micropython.native
    def __exit__(self, kind: object, error: object, trace: object) -> None:
        # Native, so that a second Ctrl-C cannot come before the brake.
        loop = self._loop
        self._open = False
        pulses = 0
        if kind and self._begun and kind is not SystemExit:
            pulses = codes.STOP if kind is KeyboardInterrupt else codes.CRASHED
        loop.halt(pulses)
        interrupted = None
        while self._log:
            try:
                if loop.v[MOVING]:
                    sleep_ms(10)
                else:
                    self._close()
            except KeyboardInterrupt as interrupt:
                interrupted = interrupt
        if interrupted:
            raise interrupted

    def drive(self, left: float, right: float) -> None:
        # A request, from -1 to 1 a side. It stands until the next one.
        loop = self._inside()
        try:
            if not (-1 <= left <= 1 and -1 <= right <= 1):  # NaN fails too
                raise ValueError("drive() takes two numbers from -1 to 1")
            left_percent = round(left * 100)
            right_percent = round(right * 100)
        except Exception:
            # The last request must not run on, even if the program catches this.
            loop.request(0, 0)
            loop.signal(codes.CRASHED)
            raise
        moves = left_percent or right_percent
        if moves:
            self._begin()
        loop.request(left_percent, right_percent)
        if moves and self._wrote:
            self._await_readings()

    def stop(self) -> None:
        # Brake at once, and latch, as the stop button does.
        if self._open:
            self._loop.signal(codes.STOP)

    def resume(self) -> None:
        self._inside().signal(codes.RESUME)

    def wait_for_button(self) -> None:
        # Returns after a press that neither stopped nor resumed the robot.
        self._inside()
        starts = self._panel.starts
        listening, self._listening = self._listening, True
        try:
            while starts == self._panel.starts:
                sleep_ms(20)
        finally:
            self._listening = listening

    @property
    def braking(self) -> bool:
        return self._answer() >= codes.FIRST_BRAKING

    @property
    def latched(self) -> bool:
        return self._answer() >= codes.FIRST_LATCHED

    @property
    def reason(self) -> str:
        return codes.REASONS[self._answer()]

    @property
    def distance_mm(self) -> "int | None":
        gap_mm = core.gap_mm(self._state) if self._loop else -1
        return None if gap_mm < 0 else gap_mm

    @property
    def speed_mm_s(self) -> int:
        return core.speed_mm_s(self._state) if self._open else 0

    @property
    def closing_mm_s(self) -> int:
        return core.closing_mm_s(self._state) if self._open else 0

    @property
    def error(self) -> "BaseException | None":
        # The exception, in a driver or the controller, behind a "program error".
        return self._loop.error if self._loop else None

    def _encoders(self, wiring: "Any") -> "Any":
        return drivers.open_encoders(wiring["encoders"])

    def _inside(self) -> Loop:
        if not self._open:
            raise RuntimeError("the robot is not running: use it inside `with Robot() as robot:`")
        loop: Loop = self._loop
        return loop

    def _reason(self) -> int:
        return self._loop.v[DECISION] & codes.REASON_MASK if self._loop else core.R_IDLE

    def _answer(self) -> int:
        # The reason for the newest request, which the next tick takes up.
        if self._open and self._wrote:
            self._await_readings()
        for _ in range(11):
            if not self._open or self._loop.has_seen_request():
                break
            sleep_ms(1)
        return self._reason()

    def _await_readings(self) -> None:
        # Once at the start and once after each save, so that a timed move is not cut short
        # and the program need not know of saves.
        self._wrote = False
        for _ in range(_SETTLE_MS // 10):
            if not core.R_WAITING_FOR_SENSOR <= self._reason() <= core.R_SAVING_LOG:
                break
            sleep_ms(10)

    def _begin(self) -> None:
        # The run's file is made before the first motion, so a power cut leaves a trace of it.
        if not self._begun:
            self._begun = True
            if not chip.flash.busy:  # as when a timer's callback drives; the first save makes it
                self._write(self._log.begin)

    def _write(self, write: "Callable[[], None]") -> bool:
        wrote = self._loop.while_still(write)
        if wrote:
            self._wrote = True
        return wrote

    def _service(self) -> None:
        if Robot._running is not self:
            return
        try:
            self._range.service()
        except Exception as error:
            self._loop.fail(error)  # the button, the LED and the log go on
        now_ms = ticks_ms()
        if self._open and self._link is not None:
            self._link.service(now_ms)
        self._chore = (self._chore + 1) % _CHORE_EVERY
        if not self._chore:
            self._do_chores(now_ms)

    def _stands_waiting(self) -> bool:
        # Only then is a press no stop.
        if not (self._open and self._listening):
            return False
        v = self._loop.v
        rolls = v[MOVING] and (v[HOST] or abs(core.speed_mm_s(self._state)) > _STILL_MM_S)
        return not (rolls or self._loop.asked_to_move())

    def _do_chores(self, now_ms: int) -> None:
        loop = self._loop
        reason = self._reason()
        events = self._panel.poll(
            now_ms, not self._stands_waiting(), reason >= codes.FIRST_LATCHED
        )
        if events:
            loop.signal(events)
        if not self._open:
            return  # it is coming to rest, and a stop now holds the next `with` block
        may_write = not chip.flash.busy  # else the program is part way through using a file
        if may_write and loop.v[HOST] == 1:
            self._begin()
            loop.v[HOST] = 3
        if may_write and not loop.v[MOVING] and self._log.due() and self._write(self._save):
            self._saved = _SAVED_CHORES if self._log.saved else 0

        if self._saved:
            self._saved -= 1
            pattern = panel.LOG_SAVED
        elif reason >= codes.FIRST_LATCHED:
            pattern = panel.FAULT
        elif self._log.full:
            pattern = panel.LOG_FULL
        else:
            pattern = panel.BRAKING if reason >= codes.FIRST_BRAKING else panel.READY
        self._panel.show(pattern, now_ms)

    def _close(self) -> None:
        # Called again if a Ctrl-C cuts the save short.
        chip.stop_watchdog()
        self._spare = None
        running, Robot._running = Robot._running, None
        try:
            for part in self._parts if running else ():
                part.stop()
        finally:
            # A robot that only waited for its button forgets the hand that set it down.
            in_use = self._begun or self.latched or self._state[core.BUMPED]
            Robot._last_state = self._state if in_use or not self._panel.starts else None
            self._panel.show(panel.READY, 0)  # dark would say that the power may be cut
            self._log.close()
            if self._log.saved:
                self._panel.show(panel.LOG_SAVED, 0)
            if self._link and self._link.last_key() == chip.CTRL_A:
                # mpremote's, for the REPL. It came while the program cleaned up after a Ctrl-C.
                chip.keyboard.press(chip.CTRL_A)
            self._loop.close()
            self._log = self._save = self._link = None  # the next Robot needs the buffer's RAM
