# What is broken. A latched fault holds the brake until the button, or resume().
from ..codes import (
    BUMPER,
    BUMPER_BEHIND,
    CRASHED,
    LINK_LOST,
    PAUSED,
    RESUME,
    STOP,
    VALID,
    WAS_RESET,
)
from ..emitters import const, micropython, ptr32
from .reasons import *
from .state import *

_STALL_MS = const(400)
_START_UP_MS = const(1500)
_SHORT_PAUSE_MS = const(250)
_REPEAT_UM = const(12000)
_SUSPECT_MS = const(400)
_SUSPECT_UM = const(60000)
_FROZEN_MS = const(1000)
_FROZEN_UM = const(120000)
_HARDER_DUTY = const(10)  # both wheels' together


@micropython.viper
def latch_events(s: ptr32, events: int) -> object:
    if events & RESUME:
        s[LATCHED] = 0
    if events & (BUMPER | BUMPER_BEHIND) & ~s[BUMPED]:
        s[LATCHED] = R_BUMP
    elif not s[LATCHED]:
        if events & WAS_RESET:
            s[LATCHED] = R_WATCHDOG
        elif events & CRASHED:
            s[LATCHED] = R_PROGRAM_ERROR
        elif events & STOP:
            s[LATCHED] = R_STOP_BUTTON
        elif events & LINK_LOST:
            s[LATCHED] = R_LINK_LOST


@micropython.viper
def check_wheels(s: ptr32, dt_ms: int) -> object:
    # Doubt grows while a wheel must be turning, and its encoder does not agree.
    wheel = LEFT
    while wheel <= RIGHT:
        duty = s[DUTY + wheel]
        counts = s[LEFT_COUNTS + wheel]
        if counts and duty * counts < 0 and s[ENCODER_CHANNELS] == 2:
            s[DOUBT_MS + wheel] += dt_ms + 3 >> 2  # it may still be rolling, after a reversal
        elif counts or not duty:
            s[DOUBT_MS + wheel] = 0
        elif not -s[CREEP_DUTY] <= duty <= s[CREEP_DUTY]:
            s[DOUBT_MS + wheel] += dt_ms
        if s[DOUBT_MS + wheel] > _STALL_MS and not s[LATCHED]:
            s[LATCHED] = R_STALL
            left = s[DUTY + LEFT] != 0 and s[UNCOUNTED_MS + LEFT] < _STALL_MS // 2
            right = s[DUTY + RIGHT] != 0 and s[UNCOUNTED_MS + RIGHT] < _STALL_MS // 2
            if left or right or s[FED_CLOSING_MM_S] > ROLLING_MM_S:
                s[LATCHED] = R_ENCODER_FAULT  # something else shows that the robot moves
        wheel += 1


@micropython.viper
def check_brakes(s: ptr32) -> object:
    # A stop must be over within the room that the stopping-distance guard allows for it.
    travel_um = s[TRAVEL_UM] if s[TRAVEL_UM] > 0 else -s[TRAVEL_UM]
    s[BRAKE_ROOM_UM] -= travel_um
    if s[DUTY + LEFT] or s[DUTY + RIGHT] or -ROLLING_MM_S < s[SPEED_MM_S] < ROLLING_MM_S:
        s[BRAKE_ROOM_UM] = 0
    elif s[BRAKE_ROOM_UM] <= 0:
        s[BRAKE_ROOM_UM] = 0
        s[LATCHED] = s[LATCHED] or R_WEAK_BRAKES


@micropython.viper
def excuse(s: ptr32, sensor: int, dt_ms: int) -> object:
    # While the board is held up, silence is not the sensor's fault. A short spell, such as one
    # flash erase, is like a few lost pings. After a long one, or a save, we must look afresh.
    s[sensor + EXCUSED] = 1
    s[sensor + SILENT_MS] += dt_ms
    long = s[sensor + SILENT_MS] > _SHORT_PAUSE_MS or s[EVENTS] & PAUSED != 0
    if long or s[sensor + READINGS] < ENOUGH:
        s[sensor + READINGS] = s[sensor + SILENT_MS] = 0


@micropython.viper
def is_repeat(s: ptr32, sensor: int) -> bool:
    # The same distance again, though we are moving, is no news: the sensor may have frozen.
    if s[STATUS] == VALID and s[RANGE_MM] == s[sensor + LAST_MM]:
        return s[sensor + SAME_UM] > _REPEAT_UM and s[STILL] == 0
    s[sensor + LAST_MM] = s[RANGE_MM] if s[STATUS] == VALID else NOTHING
    s[sensor + SAME_MS] = s[sensor + SAME_UM] = 0
    s[sensor + SAME_DUTY] = s[WANT_LEFT] + s[WANT_RIGHT]
    return False


@micropython.viper
def check_sensor(s: ptr32, sensor: int, dt_ms: int) -> bool:
    # Return whether the sensor is answering. If its readings never change, or never agree, they
    # are no guide to what lies that way.
    #
    # A frozen sensor reads like a leader at a steady gap, or like a duty too low to move us. So
    # it latches nothing. Slowing changes the gap to a leader, and a brake follows if it does not.
    way = AHEAD if s[sensor + FACING_COSINE] >= 0 else BEHIND
    driven = s[DUTY + LEFT] | s[DUTY + RIGHT]
    if driven and s[sensor + LAST_MM] != NOTHING and s[sensor + SAME_MS] < LONG_MS:
        # A sensor that looks to one side may read the same all along a wall, but not in a turn.
        moved = s[TRAVEL_UM] if s[sensor + LEADS] else s[TURN_MDEG]
        if s[sensor + SAME_UM] <= _FROZEN_UM:
            s[sensor + SAME_UM] += ((moved if moved > 0 else -moved) >> 4) * s[SLOWEST_SHARE] >> 4
        s[sensor + SAME_MS] += dt_ms
    if s[sensor + SAME_MS] >= _SUSPECT_MS and s[sensor + SAME_UM] > _SUSPECT_UM:
        s[SLOW_MS + way] = SLOW_FOR_MS
        harder = s[WANT_LEFT] + s[WANT_RIGHT] - s[sensor + SAME_DUTY]
        if (-harder if way else harder) >= _HARDER_DUTY:
            s[sensor + SAME_DUTY] += harder  # the last request may have been too weak: try again
            s[sensor + SAME_MS] = 0
        elif s[sensor + SAME_MS] >= _FROZEN_MS and s[sensor + SAME_UM] > _FROZEN_UM:
            s[VETO + way] = R_WAITING_FOR_SENSOR
    if s[sensor + STRAYS] > s[sensor + MOST_STRAYS]:
        s[VETO + way] = R_WAITING_FOR_SENSOR
    # A sensor that stays silent is dead.
    silent_ms = s[sensor + SILENT_MS]
    starting = s[sensor + READINGS] == 0 or s[sensor + EXCUSED] != 0
    if silent_ms > s[sensor + DEAD_MS] + (_START_UP_MS if starting else 0):
        s[LATCHED] = s[LATCHED] or R_SENSOR_FAULT
    return s[sensor + READINGS] >= ENOUGH and silent_ms <= s[sensor + WARY_MS]
