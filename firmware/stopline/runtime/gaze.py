# Where the sensor on the servo looks. The core hears that it is turned away before it starts to
# turn, and that it is straight only once it has surely come back.
from time import ticks_diff, ticks_ms

from ..core import state
from ..drivers.servo import Servo
from ..emitters import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any

_READINGS_ASIDE = const(2)  # periods to wait, once there, for a fresh distance
_READINGS_AHEAD = const(5)  # and for the core to trust the way ahead again


class Gaze:
    def __init__(self, wires: "dict[str, Any]", s: "array[int]") -> None:
        self._servo = Servo(wires)
        self._state = s
        self._sensors = [
            sensor
            for sensor in range(state.FIRST_SENSOR, len(s), state.SENSOR_SIZE)
            if s[sensor + state.ON_SERVO]
        ]
        self._period_ms = max([0] + [s[sensor + state.PERIOD_MS] for sensor in self._sensors])
        self._turning = False
        s[state.AIM_DEG] = self._servo.goal_deg
        self.look(0, int)

    def look(self, degrees: float, step: "Callable[[], object]") -> None:
        most = self._servo.travel_deg
        if isinstance(degrees, bool) or not (
            isinstance(degrees, (int, float)) and -most <= degrees <= most  # NaN fails too
        ):
            raise ValueError(
                "look() takes degrees, from %d to %d, not %r" % (-most, most, degrees)
            )
        whole = round(degrees)
        if whole == self._servo.goal_deg and not self._turning:
            return
        self._turning = True  # if a Ctrl-C cuts this short, forward stays refused
        if whole:
            self._state[state.AIM_DEG] = whole
            step()
        readings = _READINGS_ASIDE if whole else _READINGS_AHEAD
        self._wait_ms = self._servo.turn(whole) + readings * self._period_ms
        self._began_ms = ticks_ms()
        self._turning = False

    def service(self) -> None:
        # The scheduled callback, which may come in the middle of look().
        if not self._turning:
            if not self._servo.moving_ms():
                self._state[state.AIM_DEG] = self._servo.goal_deg
            if ticks_diff(ticks_ms(), self._began_ms) >= self._wait_ms:
                self._wait_ms = 0

    def is_settled(self) -> bool:
        return not self._wait_ms

    def without_side_view(self) -> "array[int]":
        # The core's state, in which a sensor that is turned away sees nothing.
        s = self._state
        if s[state.AIM_DEG]:
            s = s[:]
            for sensor in self._sensors:
                s[sensor + state.DISTANCE_MM] = state.NOTHING
                s[sensor + state.DISTANCE_CLOSING_MM_S] = 0
        return s

    def stop(self) -> None:
        self._servo.turn(0)  # the pulses go on, and hold it there
