# The rules for a thing in our path. The neuron makes the stop. A guard can only add caution: none
# releases a brake, or adds to a request.
#
# `closing` is how fast the gap shrinks, and `own` how fast we move toward the thing, in mm/s.
# STOP_MM is stopping_distance_mm() for this step.
from ..emitters import const, micropython, ptr32
from .neuron import neuron_line_mm
from .reasons import R_NEURON, R_STOPPING_DISTANCE, R_TOO_CLOSE
from .state import *

_COMING_MS = const(300)  # a thing that comes at us keeps coming while we brake
_EARLY_MS = const(350)  # slowing begins this long before a stop would
_LIKELY_SCORE = const(220)  # three echoes, or two from a sensor that has given no recent ghost


@micropython.viper
def reason_to_stop(s: ptr32, sensor: int, gap_mm: int, closing: int, own: int) -> int:
    # For a thing that we are sure of. 0 means go.
    if gap_mm <= s[sensor + BLIND_MM]:
        return R_TOO_CLOSE
    if gap_mm <= int(neuron_line_mm(s, closing)) and not s[SHADOW]:
        return R_NEURON
    coming_mm = (closing - own) * _COMING_MS // 1000 if closing > own else 0
    if gap_mm <= s[STOP_MM] + coming_mm:
        return R_STOPPING_DISTANCE
    return 0


@micropython.viper
def stopping_distance_mm(s: ptr32, sensor: int, own: int) -> int:
    # The room that a stop needs, with half as much again for brakes weaker than we were told.
    own = 0 if own < 0 else own if own < FASTEST_MM_S else FASTEST_MM_S
    brake_ms = s[BRAKE_LAG_MS] + own * 500 // s[DECEL_MM_S2]
    stop_ms = s[sensor + REACT_MS] + brake_ms + (brake_ms >> 1)
    return s[sensor + KEEP_MM] + (own >> 2) * stop_ms // 250


@micropython.viper
def too_fast_for_the_neuron(s: ptr32, sensor: int, gap_mm: int, own: int, slowed: int) -> bool:
    # Above a calm speed, the stopping distance would brake before the neuron does. Slow down,
    # and stay slow.
    calm = s[sensor + CALM_MM_S]
    if own <= (calm >> 1 if slowed else calm):
        return False
    return gap_mm - own * _EARLY_MS // 1000 <= int(stopping_distance_mm(s, sensor, own))


@micropython.viper
def doubt_slows(s: ptr32, gap_mm: int, closing: int) -> bool:
    # Slow down for a thing that would soon stop us, if it were real. That buys more readings.
    soon_mm = gap_mm - closing * _EARLY_MS // 1000
    return soon_mm <= s[STOP_MM] or soon_mm <= int(neuron_line_mm(s, closing))


@micropython.viper
def no_time_to_make_sure(s: ptr32, sensor: int, score: int, gap_mm: int, own: int) -> bool:
    # Stop for a likely thing, if waiting for its next echo could mean touching it.
    return score >= _LIKELY_SCORE and gap_mm <= s[sensor + KEEP_MM] + 70 + own // 4
