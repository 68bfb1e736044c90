# What is left of the request. Think in forward and turn: a sensor refuses motion toward itself,
# and a way with no sensor stays free.
from ..emitters import const, micropython, ptr32
from .guards import stopping_distance_mm
from .reasons import *
from .state import *

_ROLLING_MM_S = const(100)
_RELEASE_MS = const(500)
_ARRIVING_MM_S = const(50)
_MOST_TRIM = const(60 << 16)


@micropython.viper
def hold(s: ptr32, way: int, dt_ms: int) -> object:
    # Begin, keep or release a stop.
    threat = s[THREAT + way]
    held = s[HELD + way]
    forward = s[WANT_LEFT] + s[WANT_RIGHT]
    asked = forward < 0 if way else forward > 0
    if not threat:
        if s[SAFE_MS + way] < _RELEASE_MS:
            s[SAFE_MS + way] += dt_ms
        elif asked:
            s[HELD + way] = 0
        return
    s[SAFE_MS + way] = 0
    if held:
        if threat >= R_TOO_CLOSE or held >= R_TOO_CLOSE:
            s[HELD + way] = threat  # otherwise a stop keeps the reason that it began with
    elif asked or _rolls(s, way):
        s[HELD + way] = threat
        if s[ENCODER_CHANNELS]:
            speed = -s[SPEED_MM_S] if way else s[SPEED_MM_S]
            room_mm = int(stopping_distance_mm(s, FIRST_SENSOR, speed))
            s[BRAKE_ROOM_UM] = (room_mm if room_mm < FAR_MM else FAR_MM) * 1000


@micropython.viper
def _rolls(s: ptr32, way: int) -> bool:
    # Locked wheels may slide, so the motors' model counts too, unless the range shows otherwise.
    sign = -1 if way else 1
    if s[ENCODER_CHANNELS] and sign * s[SPEED_MM_S] > _ROLLING_MM_S:
        return True
    if s[FED_GAP_MM] != NOTHING and s[FED_CLOSING_MM_S] <= _ROLLING_MM_S:
        return False
    return sign * (s[MODEL + LEFT] + s[MODEL + RIGHT] >> 5) > _ROLLING_MM_S


@micropython.viper
def _arc_clears(s: ptr32, way: int) -> bool:
    # An arc goes no farther ahead than its radius. Add a fifth for wheels that slip, and a fifth
    # of a second for the motors to take it up.
    forward = s[WANT_LEFT] + s[WANT_RIGHT]
    turn = s[WANT_RIGHT] - s[WANT_LEFT]
    if not turn:
        return False
    radius_mm = forward * s[TRACK_MM] // (2 * turn)
    speed = (
        s[WANTED_MM_S]
        if s[WANTED_MM_S] * s[WANTED_MM_S] > s[SPEED_MM_S] * s[SPEED_MM_S]
        else s[SPEED_MM_S]
    )
    needed_mm = (
        6 * (radius_mm if radius_mm > 0 else -radius_mm) + (speed if speed > 0 else -speed)
    ) // 5
    return needed_mm < s[ROOM_MM + way]


@micropython.viper
def refuse(s: ptr32, way: int) -> int:
    # Take motion that way out of the duties. Return the reason if that means braking, else 0.
    left = s[LEFT_DUTY]
    right = s[RIGHT_DUTY]
    reason = s[VETO + way] or s[HELD + way]
    braking = s[DUTY + LEFT] == 0 and s[DUTY + RIGHT] == 0
    rolls = bool(_rolls(s, way))
    if not s[VETO + way] and not (braking and rolls) and _arc_clears(s, way):
        return 0
    if rolls:
        return reason
    forward = -(left + right) if way else left + right
    if forward <= 0:
        return 0
    if left * right >= 0:
        return reason
    if left * left < right * right:  # a turn on the spot that leans that way loses only the lean
        s[RIGHT_DUTY] = -left
    else:
        s[LEFT_DUTY] = -right
    return 0


@micropython.viper
def close_up_duty(s: ptr32, dt_ms: int) -> int:
    # The most duty for a close-up: the nearer, the slower. The duty that gives such a low speed
    # depends on the floor and the battery, so TRIM learns it from the range as it goes.
    sensor = FIRST_SENSOR + s[FED_SENSOR] * SENSOR_SIZE
    room_mm = s[FED_GAP_MM] - s[CLOSE_UP_MM]
    allowed = _ARRIVING_MM_S + (room_mm >> 1 if room_mm > 0 else 0)
    too_slow = allowed - s[FED_CLOSING_MM_S]
    duty = (s[TRIM] >> 16) + (allowed + (too_slow >> 1)) * (100 - s[START_DUTY]) // s[TOP_MM_S]
    duty += s[START_DUTY]
    if s[FED_GAP_MM] <= s[sensor + BLIND_MM] + 10 and duty > s[CREEP_DUTY]:
        return s[CREEP_DUTY]  # a gentle push
    asked = s[WANT_LEFT] + s[WANT_RIGHT] >> 1
    if (-asked if s[FED_WAY] else asked) > duty and not s[HELD + s[FED_WAY]]:
        too_slow = 300 if too_slow > 300 else too_slow if too_slow > -300 else -300
        trim = s[TRIM] + 10 * too_slow * dt_ms
        s[TRIM] = trim if -_MOST_TRIM < trim < _MOST_TRIM else s[TRIM]
    return duty if duty > 0 else 0


@micropython.viper
def limit(s: ptr32) -> bool:
    # Slow both wheels alike, so that a curve keeps its shape. Return whether they were slowed.
    left = s[LEFT_DUTY]
    right = s[RIGHT_DUTY]
    way = AHEAD if left + right > 0 else BEHIND
    both = -(left + right) if way else left + right
    most = 2 * s[LIMIT + way]
    speed = -s[SPEED_MM_S] if way else s[SPEED_MM_S]
    outruns_the_sensor = 0 < s[MOST_MM_S + way] < speed  # as downhill
    if s[SLOW_MS + way] > 0 or outruns_the_sensor:
        slow = 2 * s[CREEP_DUTY] if 8 * s[CREEP_DUTY] < 3 * both else 3 * both >> 2
        most = slow if slow < most else most
    if both <= most or left * right < 0:
        return False
    s[LEFT_DUTY] = left * most // both
    s[RIGHT_DUTY] = right * most // both
    return True


@micropython.viper
def reverses_too_hard(s: ptr32, wheel: int) -> bool:
    # A motor that is driven against its own motion draws more than it does when stalled, and that
    # can reset the board. So it is braked first. A speed loop that dithers about zero is not.
    duty = s[LEFT_DUTY + wheel]
    rolling = (s[MODEL + wheel] >> 4) * 100 // s[TOP_MM_S]
    if duty < 0:
        return rolling > 30 and rolling - duty > 100
    return rolling < -30 and duty - rolling > 100
