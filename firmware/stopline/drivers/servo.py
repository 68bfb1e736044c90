# A hobby servo that carries a range sensor. It cannot say where it is, so this goes by the clock.
from time import ticks_add, ticks_diff, ticks_ms

from machine import PWM, Pin

from ..emitters import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HZ = const(50)
_NS_PER_DEG = const(11111)  # 0.5 to 2.5 ms is half a turn, and a longer pulse turns it left
_MS_PER_DEG = const(4)  # an SG90 with no load takes 1.7 to 2
_SETTLE_MS = const(100)  # for the next pulse, the wobble, and a ping that was under way
_FURTHEST_DEG = const(90)


class Servo:
    def __init__(self, wires: "dict[str, Any]") -> None:
        self.travel_deg = wires["travel_deg"]
        self._centre_ns = 1000 * wires["centre_us"]
        self._ns_per_deg = -_NS_PER_DEG if wires["reversed"] else _NS_PER_DEG
        self._pwm = PWM(Pin(wires["pin"]), freq=_HZ, duty_ns=self._centre_ns)
        self.goal_deg = _FURTHEST_DEG  # it may have been left anywhere
        self._arrives_ms: int | None = None

    def turn(self, degrees: int) -> int:
        # Returns how long it may take. A move that is cut short counts in full.
        most_deg = _FURTHEST_DEG + abs(degrees)
        takes_ms = self.moving_ms() + _MS_PER_DEG * abs(degrees - self.goal_deg)
        takes_ms = _SETTLE_MS + min(takes_ms, _MS_PER_DEG * most_deg)
        self._pwm.duty_ns(self._centre_ns + degrees * self._ns_per_deg)
        self._arrives_ms = ticks_add(ticks_ms(), takes_ms)
        self.goal_deg = degrees
        return takes_ms

    def moving_ms(self) -> int:
        # How much longer it may be on its way.
        if self._arrives_ms is not None:
            left_ms = ticks_diff(self._arrives_ms, ticks_ms())
            if left_ms > 0:
                return left_ms
            self._arrives_ms = None  # before the clock wraps
        return 0
