# Applies the neuron and the guards to each thing in our path, and notes what they find.
from ..codes import BLOCKED_AHEAD, BLOCKED_BEHIND, BUMPER, BUMPER_BEHIND
from ..emitters import const, micropython, ptr32
from .close_up import has_arrived
from .guards import (
    doubt_slows,
    no_time_to_make_sure,
    reason_to_stop,
    stopping_distance_mm,
    too_fast_for_the_neuron,
)
from .neuron import neuron_line_mm
from .reasons import R_ECHO_LOST, R_STOPPING_DISTANCE, R_TOO_CLOSE
from .state import *

_DOUBT_SCORE = const(140)  # two echoes, or one from a sensor that has given no recent ghost
_SIDEWAYS = const(44)  # the cosine of 80 degrees: we get no nearer to a thing out there
_TURNED_TOWARD = const(20)
_SPARE_MM = const(50)
_GUESSED_MM = const(
    150
)  # a doubted thing that we only reckon to be this much nearer stops nothing


@micropython.viper
def begin_survey(s: ptr32, dt_ms: int) -> object:
    # Our own speed is the closing speed, within what the wheels allow: a thing that moves away
    # may stop at any moment.
    fastest = -s[SPEED_MM_S] if s[FED_WAY] else s[SPEED_MM_S]
    own = s[SPEED_MM_S]
    if s[FED_GAP_MM] != NOTHING and s[FED_CLOSING_MM_S] < fastest and fastest > 0:
        slowest = fastest * s[SLOWEST_SHARE] >> 8
        own = s[FED_CLOSING_MM_S] if s[FED_CLOSING_MM_S] > slowest else slowest
        own = -own if s[FED_WAY] else own
    s[OWN_MM_S] = own

    # Clear the last step's findings, and work out what the request asks for.
    s[THREAT + AHEAD] = s[THREAT + BEHIND] = 0
    s[VETO + AHEAD] = R_TOO_CLOSE if s[EVENTS] & (BUMPER | BLOCKED_AHEAD) else 0
    s[VETO + BEHIND] = R_TOO_CLOSE if s[EVENTS] & (BUMPER_BEHIND | BLOCKED_BEHIND) else 0
    s[FED_GAP_MM] = NOTHING
    s[SAYS_STOP] = s[FED_SENSOR] = s[FED_CLOSING_MM_S] = 0
    if s[SLOW_MS + AHEAD] > 0:
        s[SLOW_MS + AHEAD] -= dt_ms
    if s[SLOW_MS + BEHIND] > 0:
        s[SLOW_MS + BEHIND] -= dt_ms

    duty = s[WANT_LEFT] + s[WANT_RIGHT] >> 1
    duty = duty if duty < s[MOST_DUTY + AHEAD] else s[MOST_DUTY + AHEAD]
    start = s[START_DUTY]
    push = duty - start if duty > start else duty + start if duty < -start else 0
    s[WANTED_MM_S] = push * s[TOP_MM_S] // (100 - start)
    reversing = s[SPEED_MM_S] < (ROLLING_MM_S if duty < 0 else -ROLLING_MM_S)
    s[FED_WAY] = BEHIND if reversing and s[MOST_MM_S + BEHIND] else AHEAD


@micropython.viper
def survey(s: ptr32, sensor: int) -> object:
    facing = s[sensor + FACING_COSINE]
    speed = s[OWN_MM_S] * facing >> 8
    if s[HELD + (AHEAD if facing >= 0 else BEHIND)]:
        faster = (s[WANTED_MM_S] - s[SPEED_MM_S]) * facing >> 8
        speed += faster if faster > 0 else 0
    s[STOP_MM] = int(stopping_distance_mm(s, sensor, speed))

    facing = facing if facing > 0 else -facing
    thing = sensor + SENSOR_SIZE
    while thing > sensor + FIRST_THING:
        thing -= THING_SIZE
        if s[thing + SCORE] < _DOUBT_SCORE:
            continue
        gap_mm = s[thing + GAP_MM]
        way = AHEAD if s[thing + COSINE] > 0 else BEHIND
        cosine = -s[thing + COSINE] if way else s[thing + COSINE]
        beside = gap_mm > s[sensor + BESIDE_MM] and cosine <= facing + _TURNED_TOWARD
        if beside or cosine < _SIDEWAYS:
            continue
        closing = (s[SPEED_MM_S] * s[thing + TOWARD] >> 8) + s[thing + DRIFT_MM_S]

        # The log keeps what the neuron was fed for the most pressing thing in sight.
        slack_mm = gap_mm - (closing * (s[LINE_SLOPE] >> 8) >> 8)
        pressing = s[FED_GAP_MM] == NOTHING or slack_mm < s[FED_SLACK_MM]
        if pressing and way == s[FED_WAY] and s[thing + SURE] and not s[thing + LOST]:
            s[FED_SENSOR] = (sensor - FIRST_SENSOR) // SENSOR_SIZE
            s[FED_GAP_MM] = gap_mm
            s[FED_CLOSING_MM_S] = closing
            s[FED_SLACK_MM] = slack_mm

        if cosine < facing:  # we have turned since, and would meet its surface at a slant
            gap_mm = gap_mm * facing // cosine
        reason = int(_judge(s, sensor, thing, gap_mm, closing))
        if reason:
            if reason < R_TOO_CLOSE and s[thing + LOST]:
                reason = R_ECHO_LOST
            if not s[THREAT + way] or s[thing + GAP_MM] < s[s[NEAREST_THREAT + way] + GAP_MM]:
                s[NEAREST_THREAT + way] = thing
            if reason > s[THREAT + way]:
                s[THREAT + way] = reason


@micropython.viper
def _judge(s: ptr32, sensor: int, thing: int, gap_mm: int, closing: int) -> int:
    # Return the reason to stop for this thing, or 0. It may also slow the robot.
    cosine = s[thing + COSINE]
    way = AHEAD if cosine > 0 else BEHIND
    own = s[OWN_MM_S] * cosine >> 8
    faster = (s[WANTED_MM_S] - s[SPEED_MM_S]) * cosine >> 8  # what the request would add
    faster = faster if faster > 0 else 0

    if not s[thing + SURE]:
        if not doubt_slows(s, gap_mm, closing + faster):
            return 0
        if s[SHADOW] != MEASURING:
            s[SLOW_MS + way] = SLOW_FOR_MS
        if s[thing + HEARD_AT_MM] > gap_mm + _GUESSED_MM:
            return 0
        stops = no_time_to_make_sure(s, sensor, s[thing + SCORE], gap_mm, own)
        return R_STOPPING_DISTANCE if stops else 0
    if s[CLOSE_UP_MM] != NOTHING:
        if s[thing + LOST]:
            s[SLOW_MS + way] = SLOW_FOR_MS
        return R_STOPPING_DISTANCE if has_arrived(s, sensor, thing, gap_mm, closing) else 0
    if s[HELD + way]:
        # Braking lowers the speed, and so would silence the neuron. To end a stop, the speed that
        # is asked for must be safe, with some room to spare.
        spare_mm = _SPARE_MM + s[sensor + NOISE_MM]
        if gap_mm - spare_mm > s[sensor + BLIND_MM]:
            gap_mm -= spare_mm
        return int(reason_to_stop(s, sensor, gap_mm, closing + faster, own + faster))
    return int(reason_to_stop(s, sensor, gap_mm, closing, own))


@micropython.viper
def end_survey(s: ptr32) -> object:
    # Give the neuron's verdict on the most pressing thing, and slow down for it if need be.
    s[SAYS_STOP] = int(s[FED_GAP_MM] <= int(neuron_line_mm(s, s[FED_CLOSING_MM_S])))
    sensor = FIRST_SENSOR + s[FED_SENSOR] * SENSOR_SIZE
    own = s[OWN_MM_S] * s[sensor + FACING_COSINE] >> 8
    slowed = int(s[SLOW_MS + s[FED_WAY]] > 0)
    if too_fast_for_the_neuron(s, sensor, s[FED_GAP_MM], own, slowed):
        s[SLOW_MS + s[FED_WAY]] = SLOW_FOR_MS
