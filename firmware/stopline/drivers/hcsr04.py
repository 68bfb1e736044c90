# HC-SR04 and one-pin sonars. The tick sends a ping, and the chip times the echo. Nothing waits.
from array import array
from time import sleep_us

from machine import Pin

from ..codes import CLEAR, FAULT, NEAR, VALID
from ..emitters import const, micropython, ptr32
from ..rp2.echo import EchoTimer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The shortest and longest echo that is a distance, in mm. A PING))) gives a pulse that is worth
# 20 mm for anything nearer, and one worth 3190 mm when nothing answers.
SPANS_MM = {"hc-sr04": (20, 4000), "parallax-ping": (22, 3000), "grove-ultrasonic": (20, 3500)}

# In ticks of 10 ms.
_ALONE_TICKS = const(6)  # from ping to ping, as the data sheet asks
_TURN_TICKS = const(4)  # from one sonar's ping to the next one's, while sound travels 13 m
_QUIET_TICKS = const(2)  # of ECHO low: some clones need that rest, and some are that slow to rise
_NO_ECHO_TICKS = const(4)  # ECHO is held for 38 ms when nothing answers,
_LONGEST_TICKS = const(21)  # or for up to 200 ms by a clone

# Phases of a ping.
_IDLE = const(0)
_TIMING = const(1)
_HELD = const(2)  # reported as clear, and ECHO is still high
_DROPPED = const(3)  # a ping may be in flight, but its age is unknown

# Fields of the state.
_PHASE = const(0)
_AGE_TICKS = const(1)  # since the ping
_LOW_TICKS = const(2)  # in a row at which ECHO was low
_WAIT_TICKS = const(3)  # until its turn
_PERIOD_TICKS = const(4)
_HOLD_TICKS = const(5)  # the longest that this module has held ECHO for a lost ping; 0: not seen
_MIN_MM = const(6)
_MAX_MM = const(7)


class Turns:
    # What a robot's sonars share.

    def __init__(self, sonars: int) -> None:
        self.timer = EchoTimer()
        self.period_ticks = max(_ALONE_TICKS, sonars * _TURN_TICKS)
        self._taken = 0

    def take(self) -> int:
        # The tick of the next sonar's first ping.
        self._taken += 1
        return 1 + (self._taken - 1) * _TURN_TICKS


class HCSR04:
    def __init__(self, trigger: int, echo: int, turns: Turns, span_mm: "tuple[int, int]") -> None:
        # A one-pin sonar has the same GPIO for both.
        self.trigger = Pin(trigger, Pin.OUT, value=0)
        self.echo = Pin(echo, Pin.IN, Pin.PULL_DOWN)
        self._one_pin = trigger == echo
        self._timer = turns.timer
        self._start = _DROPPED, 0, _QUIET_TICKS, turns.take(), turns.period_ticks, 0
        self._span_mm = span_mm
        self._tell = self._on_echo  # binding it later would need the heap

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        self.deliver = deliver
        self.state = array("i", self._start + self._span_mm)
        self._timer.start()

    @micropython.viper
    def tick(self, now_ms: int) -> object:
        s = ptr32(self.state)
        if s[_AGE_TICKS] <= _LONGEST_TICKS:
            s[_AGE_TICKS] += 1
        if self.echo():
            s[_LOW_TICKS] = 0
        elif s[_LOW_TICKS] < _QUIET_TICKS:
            s[_LOW_TICKS] += 1

        if s[_PHASE] == _TIMING and s[_LOW_TICKS] == _QUIET_TICKS:
            s[_PHASE] = _IDLE
            self.deliver(FAULT, 0)  # ECHO never rose
        elif s[_PHASE] == _HELD:
            self._watch_hold(s)
        if s[_PHASE] > _TIMING and (s[_LOW_TICKS] or s[_AGE_TICKS] > _LONGEST_TICKS):
            s[_PHASE] = _IDLE

        if s[_WAIT_TICKS] > 1:
            s[_WAIT_TICKS] -= 1
            return
        s[_WAIT_TICKS] = s[_PERIOD_TICKS]
        if s[_PHASE] == _IDLE and s[_LOW_TICKS] == _QUIET_TICKS:
            s[_PHASE] = _TIMING
            s[_AGE_TICKS] = s[_LOW_TICKS] = 0
            self._ping()
        elif s[_PHASE] == _IDLE and not s[_LOW_TICKS]:
            self.deliver(FAULT, 0)  # ECHO never fell, or is high with no ping
        elif s[_PERIOD_TICKS] == _ALONE_TICKS:
            s[_WAIT_TICKS] = 1  # it is not ready, and need not wait for another's turn

    @micropython.viper
    def _watch_hold(self, s: ptr32) -> object:
        # The core brakes after two periods of silence, and a slow clone is silent for longer. So
        # its verdict is given again: when ECHO falls, and two periods before that is due at the
        # latest. A module that has shown itself to be prompt gets no such grace.
        age = s[_AGE_TICKS]
        period = s[_PERIOD_TICKS]
        if s[_LOW_TICKS]:
            if age >= _NO_ECHO_TICKS and age > s[_HOLD_TICKS]:
                s[_HOLD_TICKS] = age
            if age >= period:
                self.deliver(CLEAR, 0)
        elif age + 2 * period == _LONGEST_TICKS and not 0 < s[_HOLD_TICKS] < period:
            self.deliver(CLEAR, 0)

    @micropython.native
    def _ping(self) -> None:
        trigger = self.trigger
        trigger.init(Pin.OUT, value=1)
        sleep_us(12)
        trigger(0)
        if self._one_pin:
            trigger.init(Pin.IN, Pin.PULL_DOWN)
        self._timer.time(self.echo, self._tell)  # the burst comes first, and takes 200 us

    @micropython.viper
    def _on_echo(self, range_mm: int) -> object:
        s = ptr32(self.state)
        if s[_PHASE] != _TIMING:
            return
        s[_PHASE] = _IDLE
        s[_LOW_TICKS] = 0
        if range_mm < 0:
            s[_PHASE] = _HELD
            self.deliver(CLEAR, 0)
        elif range_mm > s[_MAX_MM]:
            self.deliver(CLEAR, 0)
        elif range_mm < s[_MIN_MM]:
            self.deliver(NEAR, 0)
        else:
            self.deliver(VALID, range_mm)

    def service(self) -> None:
        pass

    @micropython.native
    def flush(self) -> None:
        self.state[_PHASE] = _DROPPED

    def stop(self) -> None:
        self._timer.stop()
