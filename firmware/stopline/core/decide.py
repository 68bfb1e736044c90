# One step of the controller. The caller writes the inputs into `s`, and reads the outputs from it.
from ..codes import BUMPER, BUMPER_BEHIND, CLEAR, LATE, NEAR, PAUSED, RESUME, TICKS_MASK, VALID
from ..emitters import micropython, ptr32
from .faults import check_brakes, check_sensor, check_wheels, excuse, is_repeat, latch_events
from .follow import advance_all
from .memory import let_go
from .motion import move
from .reasons import *
from .state import *
from .survey import begin_survey, end_survey, survey
from .throttle import throttle
from .tracker import hear, nearest_in_sight


@micropython.viper
def step(s: ptr32) -> object:
    dt_ms = 0 if s[THEN_MS] == NOTHING else s[NOW_MS] - s[THEN_MS] & TICKS_MASK
    dt_ms = dt_ms if dt_ms < 1000 else 1000
    s[THEN_MS] = s[NOW_MS]
    if s[EVENTS] or s[WAS_CLOSE_UP] != s[CLOSE_UP_MM]:
        _heed_events(s)
    s[BUMPED] = s[EVENTS] & (BUMPER | BUMPER_BEHIND)

    # Where we are.
    move(s, dt_ms)
    if s[ENCODER_CHANNELS]:
        check_wheels(s, dt_ms)
    if s[BRAKE_ROOM_UM]:
        check_brakes(s)

    # What is around us, and what the neuron and the guards make of it.
    begin_survey(s, dt_ms)
    waiting = False
    sensor = FIRST_SENSOR
    while sensor < s[END]:
        advance_all(s, sensor, dt_ms)
        turned_away = s[AIM_DEG] != 0 and s[sensor + ON_SERVO] != 0
        if s[EVENTS] & (PAUSED | LATE):  # a reading would be stale
            excuse(s, sensor, dt_ms)
        elif VALID <= s[STATUS] <= NEAR and sensor == FIRST_SENSOR + s[SENSOR] * SENSOR_SIZE:
            s[sensor + SILENT_MS] = 0
            s[sensor + READINGS] += int(s[sensor + READINGS] < ENOUGH)
            s[sensor + EXCUSED] = 0
            if turned_away:  # that is for the program, and says nothing of the things in our path
                s[sensor + DISTANCE_MM] = NOTHING if s[STATUS] == CLEAR else s[RANGE_MM]
            elif not is_repeat(s, sensor):
                hear(s, sensor)
        elif s[sensor + SILENT_MS] < LONG_MS:
            s[sensor + SILENT_MS] += dt_ms
        if not turned_away:
            nearest_in_sight(s, sensor)
        elif s[sensor + LOOKS_ALONE]:  # refuse its way, until it is back and makes sense again
            s[sensor + STRAYS] = s[sensor + MOST_STRAYS] + ENOUGH
        survey(s, sensor)
        if not check_sensor(s, sensor, dt_ms):
            waiting = True
        sensor += SENSOR_SIZE
    if s[FED_GAP_MM] != NOTHING:
        end_survey(s)

    # Who has the last word.
    reason = int(throttle(s, dt_ms))
    if s[LATCHED]:
        reason = s[LATCHED]
    elif s[EVENTS] & PAUSED:
        reason = R_SAVING_LOG
    elif s[EVENTS] & LATE:
        reason = R_OVERDUE
    elif waiting:
        reason = R_WAITING_FOR_SENSOR
    if reason >= R_NEURON:
        s[LEFT_DUTY] = s[RIGHT_DUTY] = 0
    s[REASON] = reason
    s[DUTY + LEFT] = s[LEFT_DUTY]
    s[DUTY + RIGHT] = s[RIGHT_DUTY]


@micropython.viper
def _heed_events(s: ptr32) -> object:
    # A resume after a fault answers only the fault. Any other means that the way was looked at.
    if s[EVENTS] & RESUME and (s[LATCHED] == 0 or s[LATCHED] == R_STOP_BUTTON):
        let_go(s)
    if s[WAS_CLOSE_UP] != s[CLOSE_UP_MM]:
        s[WAS_CLOSE_UP] = s[CLOSE_UP_MM]
        s[TRIM] = 0
        s[SAFE_MS + AHEAD] = s[SAFE_MS + BEHIND] = LONG_MS  # the new rule judges a stop afresh
        if s[CLOSE_UP_MM] != NOTHING:
            let_go(s)
    latch_events(s, s[EVENTS])
