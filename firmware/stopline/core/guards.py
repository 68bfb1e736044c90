# The rules for one thing that a sensor has heard. The neuron makes the stop. A guard can only add
# caution: none releases a brake, or adds to a request.
from ..emitters import const, micropython, ptr32
from .neuron import neuron_line_mm
from .reasons import *
from .state import *

DOUBT_SCORE = const(140)  # two echoes, or one from a sensor that has given no recent ghost
_LIKELY_SCORE = const(220)  # one echo more than that
_SPARE_MM = const(50)
_CLOSE_UP_SPARE_MM = const(12)
_COMING_MS = const(300)
_EARLY_MS = const(350)  # slowing begins this long before a stop would


@micropython.viper
def stop_reason(s: ptr32, sensor: int, thing: int, gap_mm: int, closing: int, own: int) -> int:
    # For a thing that we are sure of: why to stop, or 0. Speeds are toward it, in mm/s.
    if gap_mm <= s[sensor + BLIND_MM]:
        return R_TOO_CLOSE
    if gap_mm <= int(neuron_line_mm(s, closing)) and not s[SHADOW]:
        return R_ECHO_LOST if s[thing + LOST] else R_NEURON
    # A thing that comes at us keeps coming while we brake.
    coming_mm = (closing - own) * _COMING_MS // 1000 if closing > own else 0
    if gap_mm - coming_mm <= int(stopping_distance_mm(s, sensor, own)):
        return R_ECHO_LOST if s[thing + LOST] else R_STOPPING_DISTANCE
    return 0


@micropython.viper
def stopping_distance_mm(s: ptr32, sensor: int, speed: int) -> int:
    # The room that a stop needs, with half as much again for brakes weaker than we were told.
    speed = 0 if speed < 0 else speed if speed < FASTEST_MM_S else FASTEST_MM_S
    brake_ms = s[BRAKE_LAG_MS] + speed * 500 // s[DECEL_MM_S2]
    stop_ms = s[sensor + REACT_MS] + brake_ms + (brake_ms >> 1)
    return s[sensor + KEEP_MM] + (speed >> 2) * stop_ms // 250


@micropython.viper
def _doubt_slows(s: ptr32, sensor: int, thing: int, gap_mm: int, speed: int) -> bool:
    # Slow down for a thing that would soon stop us, if it were real. That buys more readings.
    gap_mm -= speed * _EARLY_MS // 1000
    return gap_mm <= int(neuron_line_mm(s, speed)) or gap_mm <= int(
        stopping_distance_mm(s, sensor, speed)
    )


@micropython.viper
def _too_fast_for_the_neuron(s: ptr32, sensor: int, gap_mm: int, closing: int) -> bool:
    # Above a calm speed the guard would stop us first. Slow down, and let the neuron stop us.
    gap_mm -= closing * _EARLY_MS // 1000
    return gap_mm <= int(stopping_distance_mm(s, sensor, closing))


@micropython.viper
def _close_up_reason(s: ptr32, sensor: int, thing: int, gap_mm: int, closing: int) -> int:
    # The program has asked to end at a small gap. throttle.py slows the robot on the way there.
    if not s[CLOSE_UP_MM]:
        return 0  # it may touch
    stop_mm = int(stopping_distance_mm(s, sensor, closing)) - s[sensor + KEEP_MM]
    if s[thing + LOST]:
        return R_ECHO_LOST if gap_mm <= s[CLOSE_UP_MM] + stop_mm else 0
    return R_STOPPING_DISTANCE if gap_mm <= s[CLOSE_UP_MM] + stop_mm // 3 else 0


@micropython.viper
def judge(s: ptr32, sensor: int, thing: int, gap_mm: int, closing: int) -> object:
    # Apply the rules above to a thing in our path, and note what they find for throttle.py.
    cosine = s[thing + COSINE]
    way = AHEAD if cosine > 0 else BEHIND
    # Our own speed toward it is the closing speed, within what the wheels allow: a thing that
    # moves away may stop at any moment.
    fastest = s[SPEED_MM_S] * cosine >> 8
    slowest = fastest * s[SLOWEST_SHARE] >> 8
    own = slowest if closing < slowest else closing if closing < fastest else fastest
    faster = (s[WANTED_MM_S] - s[SPEED_MM_S]) * cosine >> 8  # what the request would add
    if faster < 0:
        faster = 0
    reason = 0
    if not s[thing + SURE]:
        if _doubt_slows(s, sensor, thing, gap_mm, closing + faster):
            s[SLOW_MS + way] = SLOW_FOR_MS
            # No time is left to make sure.
            if s[thing + SCORE] >= _LIKELY_SCORE and gap_mm <= s[sensor + KEEP_MM] + 70 + own // 4:
                reason = R_STOPPING_DISTANCE
    elif s[CLOSE_UP_MM] != NOTHING:
        spare_mm = _CLOSE_UP_SPARE_MM if s[HELD + way] else 0
        reason = int(_close_up_reason(s, sensor, thing, gap_mm - spare_mm, closing))
        if s[thing + LOST]:
            s[SLOW_MS + way] = SLOW_FOR_MS
    elif s[HELD + way]:
        # Braking lowers the speed, and so would silence the neuron. To end a stop, the speed that
        # is asked for must be safe, with some room to spare.
        spare_mm = _SPARE_MM + s[sensor + NOISE_MM]
        near_mm = gap_mm - spare_mm if gap_mm - spare_mm > s[sensor + BLIND_MM] else gap_mm
        reason = int(stop_reason(s, sensor, thing, near_mm, closing + faster, own + faster))
    else:
        reason = int(stop_reason(s, sensor, thing, gap_mm, closing, own))
        if own > s[sensor + CALM_MM_S] and _too_fast_for_the_neuron(s, sensor, gap_mm, own):
            s[SLOW_MS + way] = SLOW_FOR_MS
    if reason:
        _note_threat(s, sensor, thing, way, reason)


@micropython.viper
def _note_threat(s: ptr32, sensor: int, thing: int, way: int, reason: int) -> object:
    # Keep the gravest reason, and the least room for steering away.
    room_mm = s[thing + GAP_UM] // 1000 - s[sensor + KEEP_MM]
    if s[thing + DRIFT_MM_S] > 200 or not s[thing + SURE]:
        room_mm = 0  # it is coming at us, or we hardly know it
    bearing = s[sensor + FACING_DEG] - s[thing + TURNED_MDEG] // 1000
    turns_toward_it = bearing * (s[WANT_RIGHT] - s[WANT_LEFT]) > 0 or way == BEHIND
    if turns_toward_it and -240 < s[thing + COSINE] < 240:
        room_mm >>= 1  # the arc then reaches up to its diameter that way, not its radius
    if not s[THREAT + way] or room_mm < s[ROOM_MM + way]:
        s[ROOM_MM + way] = room_mm
    if reason > s[THREAT + way]:
        s[THREAT + way] = reason
