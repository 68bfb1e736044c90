# What is left of the request. Think in forward and turn: a sensor refuses motion toward itself,
# and a way with no sensor stays free.
from ..emitters import const, micropython, ptr32
from .close_up import close_up_duty
from .guards import stopping_distance_mm
from .reasons import R_CLEAR, R_IDLE, R_SPEED_LIMIT, R_TOO_CLOSE
from .state import *

_RELEASE_MS = const(500)
_COMES_AT_US_MM_S = const(200)
_STRAIGHT_ON = const(240)  # the cosine of 20 degrees


@micropython.viper
def throttle(s: ptr32, dt_ms: int) -> int:
    # Cut the duties down from the request to what is allowed, and return the reason.
    s[LEFT_DUTY] = s[WANT_LEFT]
    s[RIGHT_DUTY] = s[WANT_RIGHT]
    refusal = 0
    way = AHEAD
    while way <= BEHIND:
        if s[THREAT + way] or s[HELD + way]:
            _hold(s, way, dt_ms)
        if not refusal and (s[HELD + way] or s[VETO + way]):
            refusal = int(_refuse(s, way))
        way += 1
    if refusal:
        return refusal
    if not (s[LEFT_DUTY] or s[RIGHT_DUTY]):
        return R_IDLE
    reason = R_SPEED_LIMIT if _slow_down(s, dt_ms) else R_CLEAR
    against = s[LEFT_DUTY] * s[MODEL + LEFT] < 0 or s[RIGHT_DUTY] * s[MODEL + RIGHT] < 0
    if against and (_reverses_too_hard(s, LEFT) or _reverses_too_hard(s, RIGHT)):
        s[LEFT_DUTY] = s[RIGHT_DUTY] = 0
        return R_SPEED_LIMIT
    return reason


@micropython.viper
def _hold(s: ptr32, way: int, dt_ms: int) -> object:
    # Begin, keep or release a stop.
    threat = s[THREAT + way]
    forward = s[WANT_LEFT] + s[WANT_RIGHT]
    asked = forward < 0 if way else forward > 0
    if not threat:
        if s[SAFE_MS + way] < _RELEASE_MS:
            s[SAFE_MS + way] += dt_ms
        elif asked:
            s[HELD + way] = 0
        return
    s[SAFE_MS + way] = 0
    s[ROOM_MM + way] = int(_room_for_an_arc_mm(s, way))
    if s[HELD + way]:
        if threat >= R_TOO_CLOSE or s[HELD + way] >= R_TOO_CLOSE:
            s[HELD + way] = threat  # otherwise a stop keeps the reason that it began with
    elif asked or _rolls(s, way):
        s[HELD + way] = threat
        if s[ENCODER_CHANNELS]:
            speed = -s[SPEED_MM_S] if way else s[SPEED_MM_S]
            room_mm = int(stopping_distance_mm(s, FIRST_SENSOR, speed))
            s[BRAKE_ROOM_UM] = (room_mm if room_mm < FAR_MM else FAR_MM) * 1000


@micropython.viper
def _refuse(s: ptr32, way: int) -> int:
    # Take motion that way out of the duties. Return the reason if that means braking, else 0.
    left = s[LEFT_DUTY]
    right = s[RIGHT_DUTY]
    rolls = bool(_rolls(s, way))
    stopping = rolls and s[DUTY + LEFT] == 0 and s[DUTY + RIGHT] == 0
    if left != right and not (stopping or s[VETO + way]) and _arc_clears(s, way):
        return 0
    forward = -(left + right) if way else left + right
    if rolls or (forward > 0 and left * right >= 0):
        return s[VETO + way] or s[HELD + way]
    if forward > 0:  # a turn on the spot that leans that way loses only the lean
        if left * left < right * right:
            s[RIGHT_DUTY] = -left
        else:
            s[LEFT_DUTY] = -right
    return 0


@micropython.viper
def _rolls(s: ptr32, way: int) -> bool:
    # Locked wheels may slide, so the motors' model counts too, unless the range shows otherwise.
    sign = -1 if way else 1
    if s[ENCODER_CHANNELS] and sign * s[SPEED_MM_S] > ROLLING_MM_S:
        return True
    if s[FED_GAP_MM] != NOTHING and s[FED_CLOSING_MM_S] <= ROLLING_MM_S:
        return False
    return sign * (s[MODEL + LEFT] + s[MODEL + RIGHT] >> 5) > ROLLING_MM_S


@micropython.viper
def _room_for_an_arc_mm(s: ptr32, way: int) -> int:
    thing = s[NEAREST_THREAT + way]
    if s[thing + DRIFT_MM_S] > _COMES_AT_US_MM_S or not s[thing + SURE]:
        return 0
    sensor = thing - (thing - FIRST_SENSOR) % SENSOR_SIZE
    room_mm = s[thing + GAP_MM] - s[sensor + KEEP_MM]
    bearing = s[sensor + FACING_DEG] - s[thing + TURNED_MDEG] // 1000
    away = way == AHEAD and bearing * (s[WANT_RIGHT] - s[WANT_LEFT]) <= 0
    if away or not -_STRAIGHT_ON < s[thing + COSINE] < _STRAIGHT_ON:
        return room_mm
    return room_mm // 2  # toward a thing at one side, an arc reaches up to its diameter


@micropython.viper
def _arc_clears(s: ptr32, way: int) -> bool:
    # An arc goes no farther ahead than its radius. Add a fifth for wheels that slip, and a fifth
    # of a second for the motors to take it up.
    turn = s[WANT_RIGHT] - s[WANT_LEFT]
    radius_mm = (s[WANT_LEFT] + s[WANT_RIGHT]) * s[TRACK_MM] // (2 * turn)
    radius_mm = radius_mm if radius_mm > 0 else -radius_mm
    speed = -s[SPEED_MM_S] if way else s[SPEED_MM_S]
    wanted = -s[WANTED_MM_S] if way else s[WANTED_MM_S]
    return (6 * radius_mm + (speed if speed > wanted else wanted)) // 5 < s[ROOM_MM + way]


@micropython.viper
def _slow_down(s: ptr32, dt_ms: int) -> bool:
    # Slow both wheels alike, so that a curve keeps its shape. Return whether they were slowed.
    left = s[LEFT_DUTY]
    right = s[RIGHT_DUTY]
    way = AHEAD if left + right > 0 else BEHIND
    both = -(left + right) if way else left + right
    most = 2 * s[MOST_DUTY + way]
    if s[CLOSE_UP_MM] != NOTHING and s[FED_GAP_MM] != NOTHING and way == s[FED_WAY]:
        close = 2 * int(close_up_duty(s, dt_ms))
        most = close if close < most else most
    speed = -s[SPEED_MM_S] if way else s[SPEED_MM_S]
    outruns_the_sensor = 0 < s[MOST_MM_S + way] < speed  # as downhill
    if s[SLOW_MS + way] > 0 or outruns_the_sensor:
        # The creep duty, or three quarters of the request if that is less.
        slow = 2 * s[CREEP_DUTY] if 8 * s[CREEP_DUTY] < 3 * both else 3 * both // 4
        most = slow if slow < most else most
    if both <= most or left * right < 0:
        return False
    s[LEFT_DUTY] = left * most // both
    s[RIGHT_DUTY] = right * most // both
    return True


@micropython.viper
def _reverses_too_hard(s: ptr32, wheel: int) -> bool:
    # A motor that is driven against its own motion draws more than it does when stalled, and that
    # can reset the board. So it is braked first. A speed loop that dithers about zero is not.
    duty = s[LEFT_DUTY + wheel]
    rolling = (s[MODEL + wheel] >> 4) * 100 // s[TOP_MM_S]
    if duty < 0:
        return rolling > 30 and rolling - duty > 100
    return rolling < -30 and duty - rolling > 100
