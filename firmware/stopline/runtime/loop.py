# The part of the runtime that runs in hard interrupts: inputs -> core -> pins -> log -> watchdog.
# It is machine code, where Ctrl-C cannot land, and it allocates nothing. Hard handlers share one
# priority, so they never nest; a step from the program holds interrupts off.
from array import array
from time import ticks_ms

from machine import WDT, disable_irq, enable_irq
from micropython import schedule

from .. import codes
from ..codes import TICKS_MASK
from ..core import decide, state
from ..core.reasons import R_SAVING_LOG, R_WAITING_FOR_SENSOR
from ..emitters import const, micropython, ptr32
from ..rp2.keyboard import CTRL_C, press
from .link import DRIVING, EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_STEP_MS = const(19)  # between readings: every second tick, jitter allowed for
_TICK_LATE_MS = const(25)  # a longer gap between ticks means that interrupts were held off
_BOUNCE_MS = const(50)
_BUMPERS = const(codes.BUMPER | codes.BUMPER_BEHIND)
_ROLLING_MS = const(200)
_WATCHDOG_MOVING_MS = const(100)
_WATCHDOG_STILL_MS = const(8000)  # room for flash writes; the RP2040's limit is 8388
_HUNG_MS = const(5000)  # this long without callbacks, USB is dead too, and only a reset helps
_MAX_RANGE_MM = const(30000)
_AFTER_SAVE_MS = const(1000)  # longer than the sensors take to be heard again
FOR_EVER = const(-1)

# Indexes into Loop.v.
_REQUEST = const(0)  # the program's duties
_WANT = const(1)  # the duties for the next step: the program's, or a driving host's
_PULSES = const(2)  # events for the next step
_SWITCHES = const(3)  # the levels: each holds its events' bits, or 0
_PAUSED = const(4)  # PAUSED while the log is saved; LATE for any other erase
_LATE = const(5)
_STEPPED = const(6)  # _WANT | the levels << 16, as the last step saw them
_REASON = const(7)  # the last step's
MOVING = const(8)  # driving, or braked for less than the worst stopping time
_STEP_AT = const(9)
_TICK_AT = const(10)
_DRIVEN_AT = const(11)
_COUNTED_AT = const(12)
_SIFTED_AT = const(13)  # when switches that were no longer pressed were last let go
_SERVED_AT = const(14)
_QUEUED = const(15)  # the callback is in the scheduler's queue, or running
_HUNG = const(16)
HOST = const(17)  # 1: a host asks to drive; 3: and is obeyed
_PATIENCE_MS = const(18)
_WORST_STOP_MS = const(19)
_DRIVEN = const(20)  # the last step drove a motor
_TIME_LEFT_MS = const(21)  # of the program's request, or FOR_EVER
_SAVED_AT = const(22)
_LATELY_PRESSED = const(23)  # since _SIFTED_AT
_FRONT = const(24)  # that sensor's number
RANGE_MM = const(25)  # its last reading; 0: nothing in range


_caught: "BaseException | None" = None


class Loop:
    def __init__(
        self,
        log: "Any",
        link: "Any",
        sensors: "list[Any]",
        front: int,
        motors: "Any",
        encoders: "Any",
        switches: "Any",
        patience_ms: int,
        worst_stop_ms: int,
    ) -> None:
        self.v = v = array("i", [0] * (RANGE_MM + 1))
        v[_REQUEST] = v[_WANT] = codes.BRAKE
        v[_TICK_AT] = v[_SERVED_AT] = ticks_ms()
        v[_FRONT] = front
        v[_PATIENCE_MS] = patience_ms
        v[_WORST_STOP_MS] = worst_stop_ms
        self.error: BaseException | None = None
        self._interrupted = False
        self.service: Callable[[], object] = int  # what the scheduled callback does
        self._brake = brake = motors.brake

        # A look-up by name takes 2 to 15 us, so each handler unpacks one tuple instead.
        # int() stands in for a part that is absent: it counts nothing, and feels nothing.
        count, left, right = int, 0, 0
        if encoders:
            count, left, right = encoders[0].count, encoders[0].parts, encoders[1].parts
        pressed = switches.events if switches else int
        heed = self.heed_switches
        self._for_switches = v, pressed, brake
        self._for_tick: Any = v, link and link.tick, heed, self.step, self._serve, sensors
        self._for_step: Any = (
            v, disable_irq, ticks_ms, count, left, right, pressed, heed, decide.step,
            log.state, motors.drive, brake, log.record, WDT(timeout=_WATCHDOG_STILL_MS).feed,
        )  # fmt: skip

    def deliver_for(self, sensor: int) -> "Callable[[int, int], None]":
        # The `deliver` that the sensor with this number is given.
        step = self.step

        @micropython.native
        def deliver(status: int, range_mm: int) -> None:
            step(sensor, status, range_mm)

        return deliver

    @micropython.viper
    def step(self, sensor: int, status: int, range_mm: int) -> object:
        # One step of the controller, with a reading or with none.
        global _caught  # viper cannot keep a caught exception in a local
        parts = self._for_step
        if not parts:
            return  # closed
        (
            words, hold_off, clock, count, left_wheel, right_wheel, pressed, heed_switches,
            step_core, core_state, drive, brake, record, feed,
        ) = parts  # fmt: skip
        v = ptr32(words)
        if status != codes.VALID:
            range_mm = 0
        if not (0 <= status <= codes.FAULT and 0 <= range_mm <= _MAX_RANGE_MM):
            status = codes.FAULT
            range_mm = 0
        interrupts = hold_off()
        try:
            now = int(clock())
            if (now - v[_TICK_AT]) & TICKS_MASK > _TICK_LATE_MS:
                v[_LATE] = codes.LATE  # so a reading is stale, or wrongly timed
            elif sensor == v[_FRONT] and codes.VALID <= status <= codes.NEAR:
                v[RANGE_MM] = 1 if status == codes.NEAR else range_mm
            left = int(count(left_wheel))
            right = int(count(right_wheel))
            if pressed():
                heed_switches(0)
            levels = v[_SWITCHES] | v[_PAUSED] | v[_LATE]
            s = ptr32(core_state)
            s[state.NOW_MS] = now
            s[state.SENSOR] = sensor
            s[state.STATUS] = status
            s[state.RANGE_MM] = range_mm
            s[state.LEFT_COUNTS] = left
            s[state.RIGHT_COUNTS] = right
            s[state.WANT_LEFT] = (v[_WANT] & 255) - 128
            s[state.WANT_RIGHT] = (v[_WANT] >> 8) - 128
            s[state.EVENTS] = levels | v[_PULSES]
            step_core(core_state)
            v[_STEPPED] = v[_WANT] | levels << 16
            if left | right:
                v[_COUNTED_AT] = now

            driven = s[state.LEFT_DUTY] | s[state.RIGHT_DUTY]
            if driven:
                v[_DRIVEN_AT] = now
                if not v[MOVING]:
                    v[MOVING] = 1
                    WDT(timeout=_WATCHDOG_MOVING_MS)
                if not heed_switches(0):
                    drive(s[state.LEFT_DUTY], s[state.RIGHT_DUTY])
                    heed_switches(0)
            elif v[_DRIVEN]:
                brake()
                v[_DRIVEN_AT] = now
            elif v[MOVING]:
                # Wheels that still turn get twice as long; a slope must not keep the owner out.
                rolling = int((now - v[_COUNTED_AT]) & TICKS_MASK < _ROLLING_MS)
                if (now - v[_DRIVEN_AT]) & TICKS_MASK >= v[_WORST_STOP_MS] << rolling:
                    v[MOVING] = 0
                    WDT(timeout=_WATCHDOG_STILL_MS)
            v[_DRIVEN] = driven
            v[_REASON] = s[state.REASON]
            v[_PULSES] = 0
            v[_STEP_AT] = now
            record()
            heed_switches(0)
            if not v[_HUNG]:
                feed()
        except BaseException as _caught:
            self.fail(_caught)
        enable_irq(interrupts)

    @micropython.native
    def tick(self, _machine: object) -> None:
        try:
            _tick(self._for_tick)
        except BaseException as error:
            self.fail(error)

    @micropython.native
    def _serve(self, v: "array[int]") -> None:
        try:
            self.service()
        except BaseException as error:
            self.fail(error)
        v[_SERVED_AT] = ticks_ms()
        v[_QUEUED] = 0
        if self._interrupted:
            self._interrupted = False
            # MicroPython swallows a Ctrl-C that lands in a callback. This one stays pending
            # through machine code, and so reaches the program.
            press(CTRL_C)

    @micropython.native
    def fail(self, error: BaseException) -> None:
        # One exception that left a hard handler would disable it for good.
        if isinstance(error, KeyboardInterrupt):
            self._interrupted = True  # the callback passes it on to the program
        else:
            self.error = error
            self.v[_PULSES] = codes.CRASHED
            self._brake()  # ahead of the step that will latch

    @micropython.viper
    def heed_switches(self, edge: int) -> int:
        # A bumper's interrupt gives its event as `edge`. That has to wait for a step, so a step
        # also calls this as it goes. Brakes ahead of the step that will latch, and returns the
        # bumpers that such a step has yet to see.
        words, pressed, brake = self._for_switches
        v = ptr32(words)
        events = edge if edge else int(pressed())
        if events:
            if events & _BUMPERS & ~v[_SWITCHES]:
                brake()
            v[_SWITCHES] |= events
            v[_LATELY_PRESSED] |= events
        return v[_SWITCHES] & _BUMPERS & ~(v[_STEPPED] >> 16)

    def while_still(self, write: "Callable[[], None]") -> bool:
        # If the robot is still, refuses motion for as long as `write` takes.
        v = self.v
        if v[MOVING] or v[_PAUSED]:
            return False
        try:
            v[_PAUSED] = codes.PAUSED
            self.step(0, 0, 0)
            if v[MOVING]:  # it set off just before
                return False
            write()
            return True
        finally:
            v[_SERVED_AT] = v[_SAVED_AT] = ticks_ms()
            v[_PAUSED] = 0

    @micropython.native
    def hold_brakes(self, held: bool) -> None:
        # Around a flash erase that the program asks for, at any speed. The log's own saves wait
        # until the robot is still, and have paused it already.
        v = self.v
        interrupts = disable_irq()
        if v[_PAUSED] != codes.PAUSED:
            v[_PAUSED] = codes.LATE if held else 0
            v[_SERVED_AT] = ticks_ms()
            if held:
                self.step(0, 0, 0)
            if v[MOVING]:  # a reset would let a braking robot coast
                WDT(timeout=_WATCHDOG_STILL_MS if held else _WATCHDOG_MOVING_MS)
        enable_irq(interrupts)

    def halt(self, pulses: int) -> None:
        # Brakes now, and drops the program's request and the host's. Ctrl-C lands only on a jump.
        v = self.v
        v[HOST] = 0
        v[_REQUEST] = v[_WANT] = codes.BRAKE
        self.signal(pulses)

    def signal(self, pulses: int) -> None:
        interrupts = disable_irq()
        try:
            self.v[_PULSES] |= pulses
            self.step(0, 0, 0)
        finally:
            enable_irq(interrupts)

    def close(self) -> None:
        self._for_step = self._for_tick = ()  # they hold the log buffer

    def request(self, left_percent: int, right_percent: int, timeout_ms: int) -> None:
        self.v[_TIME_LEFT_MS] = timeout_ms  # first, or the last one's end could drop this request
        self.v[_REQUEST] = left_percent + 128 | right_percent + 128 << 8

    def reason(self) -> int:
        return self.v[_REASON]

    def asked_to_move(self) -> bool:
        return self.v[_WANT] != codes.BRAKE

    def has_seen_request(self) -> bool:
        return self.v[_STEPPED] & 0xFFFF == self.v[_REQUEST]


@micropython.viper
def _tick(parts: "Any") -> object:
    words, hear_link, heed_switches, step, serve, sensors = parts
    v = ptr32(words)
    now = int(ticks_ms())
    passed_ms = (now - v[_TICK_AT]) & TICKS_MASK
    held_off = int(passed_ms > _TICK_LATE_MS)
    v[_TICK_AT] = now
    v[_LATE] = 0
    if not v[_PAUSED]:
        starved_ms = (now - v[_SERVED_AT]) & TICKS_MASK
        if held_off or starved_ms > v[_PATIENCE_MS]:
            v[_LATE] = codes.LATE
        if starved_ms > _HUNG_MS and not v[_HUNG]:
            v[_HUNG] = 1
            WDT(timeout=_WATCHDOG_MOVING_MS)

    # A save, and the wait for readings that follows it, take nothing from a request's time.
    saving = int(v[_REASON] == R_SAVING_LOG)
    if v[_REASON] == R_WAITING_FOR_SENSOR and not v[MOVING]:
        saving = int((now - v[_SAVED_AT]) & TICKS_MASK < _AFTER_SAVE_MS)
    if v[_TIME_LEFT_MS] != FOR_EVER and not saving:
        v[_TIME_LEFT_MS] -= passed_ms
        if v[_TIME_LEFT_MS] <= 0:
            v[_TIME_LEFT_MS] = 0
            v[_REQUEST] = codes.BRAKE

    want = v[_REQUEST]
    word = int(hear_link(now)) if hear_link else 0
    if word & DRIVING:
        v[HOST] |= 1
        want = word >> 10 & 0xFFFF if v[HOST] & 2 else codes.BRAKE
    v[_WANT] = want
    heed_switches(0)
    if (now - v[_SIFTED_AT]) & TICKS_MASK >= _BOUNCE_MS:
        # A switch is let go once it has been open for a whole spell, and a step has seen it.
        v[_SWITCHES] &= v[_LATELY_PRESSED] | ~(v[_STEPPED] >> 16)
        v[_LATELY_PRESSED] = 0
        v[_SIFTED_AT] = now

    changes = v[_STEPPED] ^ (want | (v[_SWITCHES] | v[_PAUSED] | v[_LATE]) << 16)
    v[_PULSES] |= word & EVENTS
    if changes | v[_PULSES] or (now - v[_STEP_AT]) & TICKS_MASK >= _STEP_MS:
        step(0, 0, 0)
    if not v[_QUEUED]:
        try:
            schedule(serve, words)
            v[_QUEUED] = 1
        except Exception:
            pass  # the queue is full of the program's callbacks; the next tick retries
    for sensor in sensors:
        if held_off:
            sensor.flush()
        sensor.tick(now)
