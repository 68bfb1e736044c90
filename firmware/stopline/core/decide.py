# One step of the controller. The caller writes the inputs into `s`, and reads the outputs from it.
from ..codes import BUMPER, LATE, NEAR, PAUSED, RESUME, TICKS_MASK, VALID
from ..emitters import const, micropython, ptr32
from .faults import check_brakes, check_readings, check_wheels, is_awaited, is_repeat, latch_events
from .guards import DOUBT_SCORE, judge
from .memory import let_go
from .motion import move
from .neuron import neuron_line_mm
from .reasons import *
from .state import *
from .throttle import close_up_duty, hold, limit, refuse, reverses_too_hard
from .tracker import advance_all, hear, nearest_in_sight

_LONG_MS = const(60000)
_SIDEWAYS = const(44)  # the cosine of 80 degrees: we get no nearer to a thing out there


@micropython.viper
def step(s: ptr32) -> object:
    dt_ms = 0 if s[THEN_MS] == NOTHING else s[NOW_MS] - s[THEN_MS] & TICKS_MASK
    dt_ms = dt_ms if dt_ms < 1000 else 1000
    s[THEN_MS] = s[NOW_MS]
    if s[EVENTS] or s[WAS_CLOSE_UP] != s[CLOSE_UP_MM]:
        _heed_events(s)
    s[BUMPED] = s[EVENTS] & BUMPER

    # Where we are.
    move(s, dt_ms)
    if s[ENCODER_CHANNELS]:
        check_wheels(s, dt_ms)
    if s[BRAKE_ROOM_UM]:
        check_brakes(s)

    # What is around us.
    duty = s[WANT_LEFT] + s[WANT_RIGHT] >> 1
    way = AHEAD
    while way <= BEHIND:
        s[THREAT + way] = s[VETO + way] = 0
        s[LIMIT + way] = s[MOST_DUTY + way]
        if s[SLOW_MS + way] > 0:
            s[SLOW_MS + way] -= dt_ms
        way += 1
    duty = duty if duty < s[MOST_DUTY + AHEAD] else s[MOST_DUTY + AHEAD]
    start = s[START_DUTY]
    push = duty - start if duty > start else duty + start if duty < -start else 0
    s[WANTED_MM_S] = push * s[TOP_MM_S] // (100 - start)
    reversing = s[SPEED_MM_S] < -100 or (duty < 0 and s[SPEED_MM_S] < 100)
    s[FED_WAY] = BEHIND if reversing and s[MOST_MM_S + BEHIND] else AHEAD
    s[FED_GAP_MM] = NOTHING
    s[SAYS_STOP] = s[FED_SENSOR] = s[FED_CLOSING_MM_S] = 0
    waiting = False
    sensor = FIRST_SENSOR
    while sensor < s[END]:
        _listen(s, sensor, dt_ms)
        nearest_in_sight(s, sensor)
        _survey(s, sensor)
        check_readings(s, sensor, dt_ms)
        if is_awaited(s, sensor):
            waiting = True
        sensor += SENSOR_SIZE

    # Who has the last word.
    s[LEFT_DUTY] = s[WANT_LEFT]
    s[RIGHT_DUTY] = s[WANT_RIGHT]
    reason = int(_throttle(s, dt_ms))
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
        if s[CLOSE_UP_MM] != NOTHING:
            let_go(s)
    latch_events(s, s[EVENTS])


@micropython.viper
def _listen(s: ptr32, sensor: int, dt_ms: int) -> object:
    # Move this sensor's things on, and take in the reading if it is this sensor's.
    advance_all(s, sensor, dt_ms)
    if s[EVENTS] & (PAUSED | LATE):
        s[sensor + READINGS] = s[sensor + SILENT_MS] = 0
    elif VALID <= s[STATUS] <= NEAR and sensor == FIRST_SENSOR + s[SENSOR] * SENSOR_SIZE:
        s[sensor + SILENT_MS] = 0
        if s[sensor + READINGS] < ENOUGH:
            s[sensor + READINGS] += 1
        if not is_repeat(s, sensor):
            hear(s, sensor)
    elif s[sensor + SILENT_MS] < _LONG_MS:
        s[sensor + SILENT_MS] += dt_ms


@micropython.viper
def _survey(s: ptr32, sensor: int) -> object:
    # Judge each of this sensor's things that is in our path, and note what is in sight.
    facing = s[sensor + FACING_COSINE]
    facing = facing if facing > 0 else -facing
    thing = sensor + FIRST_THING - THING_SIZE
    while thing < sensor + SENSOR_SIZE - THING_SIZE:
        thing += THING_SIZE
        if s[thing + SCORE] < DOUBT_SCORE:
            continue
        gap_mm = (s[thing + GAP_UM] + 500) // 1000
        closing = (s[SPEED_MM_S] * s[thing + TOWARD] >> 8) + s[thing + DRIFT_MM_S]
        in_sight = s[thing + SURE] & ~s[thing + LOST]
        cosine = s[thing + COSINE] if s[thing + COSINE] > 0 else -s[thing + COSINE]
        turned_toward = cosine > facing + 20
        if cosine < _SIDEWAYS or (gap_mm > s[sensor + BESIDE_MM] and not turned_toward):
            continue
        if in_sight and int(s[thing + COSINE] < 0) == s[FED_WAY]:
            slack_mm = gap_mm - int(neuron_line_mm(s, closing))
            if s[FED_GAP_MM] == NOTHING or slack_mm < s[FED_SLACK_MM]:
                s[FED_SENSOR] = (sensor - FIRST_SENSOR) // SENSOR_SIZE
                s[FED_GAP_MM] = gap_mm
                s[FED_CLOSING_MM_S] = closing
                s[FED_SLACK_MM] = slack_mm
                s[SAYS_STOP] = int(slack_mm <= 0)
        if cosine < facing:  # we have turned since, and would meet its surface at a slant
            gap_mm = gap_mm * facing // cosine
        judge(s, sensor, thing, gap_mm, closing)


@micropython.viper
def _throttle(s: ptr32, dt_ms: int) -> int:
    # Cut the duties down to what the things around us allow, and return the reason.
    if s[BUMPED]:
        s[VETO + AHEAD] = R_TOO_CLOSE
    refusal = 0
    way = AHEAD
    while way <= BEHIND:
        if s[THREAT + way] or s[HELD + way]:
            hold(s, way, dt_ms)
        if not refusal and (s[HELD + way] or s[VETO + way]):
            refusal = int(refuse(s, way))
        way += 1
    if refusal:
        return refusal
    if not (s[LEFT_DUTY] or s[RIGHT_DUTY]):
        return R_IDLE
    if s[CLOSE_UP_MM] != NOTHING and s[FED_GAP_MM] != NOTHING:
        duty = int(close_up_duty(s, dt_ms))
        if duty < s[LIMIT + s[FED_WAY]]:
            s[LIMIT + s[FED_WAY]] = duty
    slowed = bool(limit(s))
    against = s[LEFT_DUTY] * s[MODEL + LEFT] < 0 or s[RIGHT_DUTY] * s[MODEL + RIGHT] < 0
    if against and (reverses_too_hard(s, LEFT) or reverses_too_hard(s, RIGHT)):
        s[LEFT_DUTY] = s[RIGHT_DUTY] = 0
        slowed = True
    return R_SPEED_LIMIT if slowed else R_CLEAR
