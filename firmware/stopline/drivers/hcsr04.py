# HC-SR04 sonar. The tick sends a ping, and a hard interrupt times the echo. Nothing waits.
from array import array
from time import sleep_us, ticks_us

from machine import Pin

from ..codes import CLEAR, FAULT, NEAR, TICKS_MASK, VALID
from ..emitters import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# In ticks of 10 ms since the ping.
_RISE_TICKS = const(2)  # slow clones take a few ms to raise ECHO
_PERIOD_TICKS = const(6)  # sooner, and the last ping's echo could still be about
_STUCK_TICKS = const(22)  # clones that hear nothing hold ECHO for up to 200 ms

_MIN_US = const(116)  # 2 cm
_MAX_US = const(23_200)  # 4 m
_MM_PER_US_X65536 = const(11_299)  # 58 us a centimetre

# Phases of a ping.
_IDLE = const(0)
_SENT = const(1)
_TIMING = const(2)
_OVERDUE = const(3)  # reported as clear, and ECHO is still high
_DROPPED = const(4)  # a ping may be in flight, but its timing is unknown

# Fields of the state.
_PHASE = const(0)
_AGE_TICKS = const(1)
_ROSE_US = const(2)
_HIGH = const(3)  # ECHO, as the interrupt last saw it


class HCSR04:
    def __init__(self, trigger: int, echo: int) -> None:
        self.trigger = Pin(trigger, Pin.OUT, value=0)
        self.echo = Pin(echo, Pin.IN, Pin.PULL_DOWN)

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        self.deliver = deliver
        self.state = array("i", (_DROPPED, _PERIOD_TICKS, 0, 0))
        self.echo.irq(self._on_edge, Pin.IRQ_RISING | Pin.IRQ_FALLING, hard=True)  # type: ignore[arg-type]

    @micropython.viper
    def _on_edge(self, echo: object) -> object:
        now_us = int(ticks_us()) & TICKS_MASK
        s = ptr32(self.state)
        phase = s[_PHASE]
        s[_HIGH] = int(echo())  # type: ignore[operator]
        if s[_HIGH]:
            if phase == _SENT:
                s[_ROSE_US] = now_us
                s[_PHASE] = _TIMING
            return
        s[_PHASE] = _IDLE
        width_us = now_us - s[_ROSE_US] & TICKS_MASK
        range_mm = 0
        if phase == _SENT:  # both edges came before this interrupt could run
            status = NEAR
        elif phase == _TIMING:
            if width_us < _MIN_US:
                status = NEAR
            elif width_us > _MAX_US:
                status = CLEAR
            else:
                status = VALID
                range_mm = width_us * _MM_PER_US_X65536 >> 16
        elif phase == _OVERDUE and s[_AGE_TICKS] >= _PERIOD_TICKS:
            status = CLEAR  # a slow clone has missed a ping, and now shows that it is not stuck
        else:
            return
        self.deliver(status, range_mm)

    @micropython.viper
    def tick(self, now_ms: int) -> object:
        s = ptr32(self.state)
        phase = s[_PHASE]
        age = s[_AGE_TICKS] + 1
        s[_AGE_TICKS] = age
        if phase == _TIMING:
            if int(ticks_us()) - s[_ROSE_US] & TICKS_MASK > _MAX_US:
                s[_PHASE] = _OVERDUE
                self.deliver(CLEAR, 0)
            return
        if phase == _SENT:
            if age < _RISE_TICKS:
                return
        elif age < _PERIOD_TICKS:
            return
        elif s[_HIGH] | int(self.echo()) == 0:
            s[_PHASE] = _SENT
            s[_AGE_TICKS] = 0
            self.trigger(1)
            sleep_us(12)
            self.trigger(0)
            return
        elif phase != _IDLE and age < _STUCK_TICKS:
            return
        else:
            s[_AGE_TICKS] = 0
        # ECHO never rose, never fell, or is high with no ping.
        s[_PHASE] = _IDLE
        self.deliver(FAULT, 0)

    def service(self) -> None:
        pass

    @micropython.native
    def flush(self) -> None:
        self.state[_PHASE] = _DROPPED

    def stop(self) -> None:
        self.echo.irq(None)
