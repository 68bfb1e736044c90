# The rule inside `with robot.close_up(gap_mm=...)`: slow down as the gap shrinks, and end at it.
from ..emitters import const, micropython, ptr32
from .guards import stopping_distance_mm
from .state import *

_SPARE_MM = const(12)
_ARRIVING_MM_S = const(50)
_UNSURE_MM = const(60)
_PUSH_MM_S = const(12)
_MOST_TRIM = const(60 << 16)


@micropython.viper
def has_arrived(s: ptr32, sensor: int, thing: int, gap_mm: int, closing: int) -> bool:
    if not s[CLOSE_UP_MM]:
        return False  # it may touch
    stop_mm = int(stopping_distance_mm(s, sensor, closing)) - s[sensor + KEEP_MM]
    if not s[thing + LOST]:
        stop_mm //= 3  # this stop is planned and slow, so it needs none of the usual allowance
    if s[HELD + (AHEAD if s[thing + COSINE] > 0 else BEHIND)]:
        stop_mm += _SPARE_MM
    return gap_mm <= s[CLOSE_UP_MM] + stop_mm


@micropython.viper
def close_up_duty(s: ptr32, dt_ms: int) -> int:
    # The most duty to allow. Which duty gives so low a speed depends on the floor and the battery,
    # so TRIM learns that from the range as it goes.
    room_mm = s[FED_GAP_MM] - s[CLOSE_UP_MM]
    allowed = _ARRIVING_MM_S + (room_mm // 2 if room_mm > 0 else 0)
    too_slow = allowed - s[FED_CLOSING_MM_S]
    blind_mm = s[FIRST_SENSOR + s[FED_SENSOR] * SENSOR_SIZE + BLIND_MM]
    touching = s[CLOSE_UP_MM] == 0 and s[FED_GAP_MM] <= blind_mm + _UNSURE_MM
    if touching:  # the range is no guide from here: go on gently, and push a little harder in time
        allowed = _ARRIVING_MM_S
        too_slow = _PUSH_MM_S
    duty = s[START_DUTY] + (allowed + too_slow // 2) * (100 - s[START_DUTY]) // s[TOP_MM_S]
    duty += s[TRIM] >> 16
    if touching and duty > s[CREEP_DUTY]:
        return s[CREEP_DUTY]
    asked = (s[WANT_LEFT] + s[WANT_RIGHT]) // 2
    if (-asked if s[FED_WAY] else asked) > duty and not s[HELD + s[FED_WAY]]:
        too_slow = 300 if too_slow > 300 else too_slow if too_slow > -300 else -300
        trim = s[TRIM] + 10 * too_slow * dt_ms
        if -_MOST_TRIM < trim < _MOST_TRIM:
            s[TRIM] = trim
    return duty if duty > 0 else 0
