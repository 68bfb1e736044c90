# The stop decision: one pure step, in integers that fit 31 bits, which allocates nothing.
# The same file runs on the board, in replay and in the scenario suite. docs/controller.md
# explains the rules. A call costs as much as fifty statements here, so functions are few.
from array import array

from .codes import (
    BUMPER,
    CLEAR,
    CRASHED,
    LATE,
    LINK_LOST,
    NEAR,
    NEURON_SAYS_STOP,
    PAUSED,
    RESUME,
    STOP,
    VALID,
    WAS_RESET,
)  # fmt: skip
from .emitters import const, micropython, ptr32
from .tracker import COUNT, DRIFT, PLACE, UNSEEN_MS, ZERO, advance, observe

VERSION = const(1)

# Reasons, as indexes into codes.REASONS.
R_CLEAR = const(0)
R_IDLE = const(1)
R_SPEED_LIMIT = const(2)
R_CREEPING = const(3)
R_NEURON = const(4)
R_STOPPING_DISTANCE = const(5)
R_TOO_CLOSE = const(6)
R_ECHO_LOST = const(7)
R_WAITING_FOR_SENSOR = const(8)
R_SAVING_LOG = const(9)
R_OVERDUE = const(10)
R_SENSOR_FAULT = const(11)
R_ENCODER_FAULT = const(12)
R_STALL = const(13)
R_WEAK_BRAKES = const(14)
R_BUMP = const(15)
R_STOP_BUTTON = const(16)
R_LINK_LOST = const(17)
R_WATCHDOG = const(18)
R_PROGRAM_ERROR = const(19)

# State, after the tracker's. First what others read.
GAP = const(9)  # mm plus 1; 0 when nothing is in sight
CLOSING = const(10)  # mm/s plus ZERO
SPEED = const(11)  # our own, in mm/s plus ZERO
_THEN_MS = const(12)
_STARTED = const(13)
# Wheels.
_DUTY = const(14)  # left, right: the last output, plus 128
_BACKWARD = const(16)  # left, right: 1 if last driven backward
_DOUBT_MS = const(18)  # left, right: time driven without a count that agrees
_GOAL = const(20)  # the speed that the last output leads to, in mm/s plus ZERO
_MODEL = const(21)  # the way there so far, in sixteenths of a mm/s plus ZERO
_ROLLING = const(22)  # 1 while the robot may still be moving forward
_BRAKE_ROOM = const(23)  # µm that this stop may still take; 0 outside a stop
# Sensor.
_SILENT_MS = const(24)
_HEARD = const(25)  # readings since the start or a pause, up to _ENOUGH
_CLEARS = const(26)  # CLEAR readings since the last that fitted the track, up to _ENOUGH
_STRAYS = const(27)  # distances since then that fitted nothing
_UNSURE = const(28)  # 1 until the readings tell one story
_LAST_MM = const(29)
_SAME_MS = const(30)  # for how long, and over how many µm, the reading has not changed
_SAME_UM = const(31)
_ALARMS = const(32)  # readings in a row inside the stopping distance, up to _ENOUGH
# An obstacle that is out of sight.
_SIGHT = const(33)
_FITS = const(34)  # readings that confirm the track, up to _CERTAIN
_BEYOND_UM = const(35)  # travel until its place is passed
_TURNED_UM = const(36)  # one wheel's lead over the other since it was seen, plus ZERO
_WAITED_MS = const(37)
# The brake.
_VERDICT = const(38)
_GUARD_MM = const(39)  # the stopping-distance guard's line
_HELD = const(40)  # the reason, while a stop for an obstacle holds
_SAFE_MS = const(41)
LATCHED = const(42)
BUMPED = const(43)
STATE_SIZE = const(44)

# Parameters, in the order of the host's fold().
_LINE_AT_REST = const(44)  # the neuron's line, in sixteenths of a mm plus ZERO
_LINE_SLOPE = const(45)  # in 1/65536 s
_SHADOW = const(46)
_PERIOD_MS = const(47)
_WARY_MS = const(48)  # silence that brakes
_DEAD_MS = const(49)
_COAST_MS = const(50)
_MAX_STRAYS = const(51)
_REACH_MM = const(52)
_BLIND_MM = const(53)
_NOISE_MM = const(54)
_ENCODERS = const(55)  # 0 none, 1 one channel, 2 quadrature
_UM_PER_COUNT = const(56)
_SMOOTH_MS = const(57)
_TOP_MM_S = const(58)
_START_DUTY = const(59)
_CREEP_DUTY = const(60)
_MAX_DUTY = const(61)
_MOTOR_LAG_MS = const(62)
_BRAKE_LAG_MS = const(63)
_DECEL_MM_S2 = const(64)
_KEEP_MM = const(65)
_REACT_MS = const(66)
_UNKNOWN_SPEED = const(67)

# Values of _SIGHT.
_GLIMPSED = const(0)  # a new track, or only NEAR readings, as with a hand over the sensor
_FOLLOWED = const(1)
_IN_BLIND_ZONE = const(2)  # followed into it, so it is there whatever the sensor says

_ENOUGH = const(3)
_CERTAIN = const(6)
_START_UP_MS = const(1500)
_FROZEN_MS = const(400)
_FROZEN_UM = const(60000)
_STALL_MS = const(400)
_ROLLING_MM_S = const(100)
_RELEASE_MM = const(50)
_RELEASE_MS = const(500)
_LOST_HOLD_MS = const(1500)
_PAST_UM = const(100000)
_TURN_DUTY = const(20)
_TURN_UM = const(120000)  # 45 degrees at a track of 155 mm


def new_state(params: "list[int]") -> "array[int]":
    s = array("i", [0] * STATE_SIZE + params)
    s[CLOSING] = s[SPEED] = s[_GOAL] = s[_MODEL] = s[_TURNED_UM] = ZERO
    s[_DUTY] = s[_DUTY + 1] = 128
    s[_UNSURE] = 1
    return s


def gap_mm(s: ptr32) -> int:
    return int(s[GAP]) - 1


def closing_mm_s(s: ptr32) -> int:
    return int(s[CLOSING]) - ZERO


def speed_mm_s(s: ptr32) -> int:
    return int(s[SPEED]) - ZERO


@micropython.viper
def neuron_line_mm(s: ptr32, closing: int) -> int:
    # The neuron says stop at this distance or less. The slope is split to keep within 31 bits.
    slope = s[_LINE_SLOPE]
    line = s[_LINE_AT_REST] - ZERO + (closing * (slope >> 8) >> 4)
    return line + (closing * (slope & 255) >> 12) >> 4


@micropython.viper
def _move(s: ptr32, dt_ms: int, left: int, right: int) -> int:
    # Update our own speed, check the wheels, and return the travel in µm.
    model = s[_MODEL] - ZERO
    lag_ms = s[_MOTOR_LAG_MS]
    if s[_DUTY] == 128 and s[_DUTY + 1] == 128:
        lag_ms = s[_BRAKE_LAG_MS] + (model if model > 0 else 0 - model) * 62 // s[_DECEL_MM_S2]
    # Rounded away from the old value, so that the model arrives.
    change = ((s[_GOAL] - ZERO) * 16 - model) * dt_ms
    model += change // (lag_ms + dt_ms) + int(change > 0)
    s[_MODEL] = model + ZERO
    if not s[_ENCODERS]:
        s[SPEED] = (model >> 4) + ZERO
        return (model >> 4) * dt_ms

    # Doubt grows while a wheel is driven and does not turn that way.
    both = side = 0
    while side < 2:
        counts = right if side else left
        duty = s[_DUTY + side] - 128
        if duty:
            s[_BACKWARD + side] = int(duty < 0)
        if s[_BACKWARD + side] & s[_ENCODERS]:  # one channel gives no direction
            counts = 0 - counts
        if counts * duty > 0 or duty * duty < s[_CREEP_DUTY] * s[_CREEP_DUTY]:
            s[_DOUBT_MS + side] = 0
        else:
            # A wheel that still rolls the old way after a reversal gets four times as long.
            s[_DOUBT_MS + side] += dt_ms + 3 >> 2 if counts else dt_ms
        both += counts
        side += 1

    most_um = 15000 * (dt_ms + 10)
    travel_um = both * s[_UM_PER_COUNT] >> 1
    if travel_um > most_um:
        travel_um = most_um
    elif travel_um < 0 - most_um:
        travel_um = 0 - most_um
    speed = s[SPEED] - ZERO
    change = travel_um - speed * dt_ms
    speed += change // (s[_SMOOTH_MS] + dt_ms) + int(change > 0)
    speed = 15000 if speed > 15000 else -15000 if speed < -15000 else speed
    s[SPEED] = speed + ZERO

    if s[_DOUBT_MS] > _STALL_MS or s[_DOUBT_MS + 1] > _STALL_MS:
        s[LATCHED] = R_STALL
        if left or right or speed * speed > 20 * 20 or s[CLOSING] > ZERO + _ROLLING_MM_S:
            s[LATCHED] = R_ENCODER_FAULT  # something else shows that the robot moves
    if s[_BRAKE_ROOM]:
        if speed < _ROLLING_MM_S:
            s[_BRAKE_ROOM] = 0
        elif travel_um < s[_BRAKE_ROOM]:
            s[_BRAKE_ROOM] -= travel_um
        else:
            s[_BRAKE_ROOM] = 0
            s[LATCHED] = s[LATCHED] or R_WEAK_BRAKES
    return travel_um


@micropython.viper
def _hear(s: ptr32, status: int, range_mm: int) -> object:
    # Take in a VALID, CLEAR or NEAR reading.
    s[_SILENT_MS] = 0
    if s[_HEARD] < _ENOUGH:
        s[_HEARD] += 1
    if status == CLEAR:
        s[_SAME_MS] = s[_SAME_UM] = s[_ALARMS] = 0
        if s[_CLEARS] < _ENOUGH:
            s[_CLEARS] += 1
        if s[_CLEARS] == _ENOUGH:
            s[_UNSURE] = s[_STRAYS] = 0
        return
    if status == NEAR:
        range_mm = 0
    if range_mm > s[_GUARD_MM]:
        s[_ALARMS] = 0
    elif s[_ALARMS] < _ENOUGH:
        s[_ALARMS] += 1

    if range_mm != s[_LAST_MM] or status == NEAR:
        s[_LAST_MM] = range_mm
        s[_SAME_MS] = s[_SAME_UM] = 0
    elif s[_SAME_MS] > _FROZEN_MS + s[_PERIOD_MS] and s[_SAME_UM] > _FROZEN_UM:
        s[LATCHED] = s[LATCHED] or R_SENSOR_FAULT
    elif s[_SAME_UM] and s[SPEED] > ZERO + _ROLLING_MM_S and not s[_STRAYS] | s[_CLEARS]:
        return  # a repeat may be a frozen sensor, which must not hold the track back

    # Noise grows as 1 + r + 2 r**4, where r is the share of the reach, here in 64ths.
    noise_mm = s[_NOISE_MM]
    far = range_mm * 64 // s[_REACH_MM]
    if far > 96:
        far = 96
    noise_mm += (noise_mm if noise_mm < 20 else 20) * (far + (far * far * far * far >> 17)) >> 6
    keep = int(s[_SIGHT] == _IN_BLIND_ZONE)
    fit = int(observe(s, range_mm, noise_mm, s[_PERIOD_MS], s[_UNKNOWN_SPEED], keep))
    if fit == 2 or (keep and not (fit and s[PLACE] >> 4 > s[_BLIND_MM])):
        s[_FITS] = 0
    elif fit and s[_FITS] < _CERTAIN:
        s[_FITS] += 1
    if fit:
        s[_CLEARS] = s[_STRAYS] = s[_WAITED_MS] = 0
        s[_TURNED_UM] = ZERO
        # Beyond the reach an echo comes and goes, so that is no place to remember.
        s[_BEYOND_UM] = range_mm * 1000 + _PAST_UM if far < 64 else 0
        if s[_HEARD] == _ENOUGH:
            s[_UNSURE] = 0
        # The blind zone holds until the robot backs away, so a few ghosts must not lead into it.
        at_its_edge = keep == 0 and range_mm * 2 < s[_BLIND_MM] * 3
        if status == VALID and (at_its_edge or s[_FITS] == _CERTAIN):
            s[_SIGHT] = _FOLLOWED
        elif not keep:
            s[_SIGHT] = _GLIMPSED
    elif far >= 64:
        s[_STRAYS] = 1  # a stray, but one that shows room ahead
    elif s[_STRAYS] < s[_MAX_STRAYS]:
        s[_STRAYS] += 1
    elif not keep:
        s[_UNSURE] = 1
        s[_CLEARS] = 0


@micropython.viper
def _remember(s: ptr32, dt_ms: int, travel_um: int) -> object:
    # Keep an obstacle that is out of sight, until the robot has passed its place or turned away.
    gap = s[PLACE] >> 4
    lost = s[UNSEEN_MS] >= s[_COAST_MS]
    if gap > s[_BLIND_MM]:
        if travel_um < 0 and s[_SIGHT]:
            s[_SIGHT] = _FOLLOWED
    elif s[_SIGHT] == _FOLLOWED and not lost:
        s[_SIGHT] = _IN_BLIND_ZONE
        s[_FITS] = 0

    # Without encoders the travel is an overestimate, and passing too soon is the unsafe side.
    beyond_um = s[_BEYOND_UM] - (travel_um if s[_ENCODERS] else travel_um >> 1)
    turn = s[_DUTY] - s[_DUTY + 1]
    turned_um = s[_TURNED_UM] - ZERO
    if turn * turn >= _TURN_DUTY * _TURN_DUTY:
        turned_um += turn * s[_TOP_MM_S] // 100 * dt_ms
    passed = beyond_um <= 0 and s[_SIGHT] != _IN_BLIND_ZONE
    if lost and (passed or not -_TURN_UM < turned_um < _TURN_UM):
        s[COUNT] = 0
        s[_SIGHT] = _GLIMPSED
    s[_BEYOND_UM] = 0 if beyond_um < 0 else beyond_um if beyond_um < 31000000 else 31000000
    turned_um = _TURN_UM if turned_um > _TURN_UM else turned_um
    s[_TURNED_UM] = (turned_um if turned_um > -_TURN_UM else -_TURN_UM) + ZERO
    if lost and s[_WAITED_MS] < _LOST_HOLD_MS and s[SPEED] < ZERO + _ROLLING_MM_S:
        s[_WAITED_MS] += dt_ms


@micropython.viper
def _judge(s: ptr32, dt_ms: int, wanted: int, forward: int) -> int:
    # Brake, hold or release, given the requested speed. Return the reason to refuse, or 0.
    speed = s[SPEED] - ZERO
    closing = s[CLOSING] - ZERO
    model = s[_MODEL] - ZERO >> 4
    held = s[_HELD]
    rolling = int(speed > _ROLLING_MM_S) if s[_ENCODERS] else 0
    if model > _ROLLING_MM_S and (closing > _ROLLING_MM_S or not s[GAP]):
        rolling = 1
    s[_ROLLING] = rolling

    # The speed that a stop would start from: the highest that there is evidence for.
    fastest = speed
    gap = s[PLACE] + 8 >> 4
    if held:
        # Braking lowers the speed and so silences the neuron: judge the requested speed too.
        gap -= _RELEASE_MM + s[_NOISE_MM]
        if wanted > speed:
            fastest = wanted
    if closing > speed:
        fastest += closing - speed
    if model > fastest and s[_DOUBT_MS] + s[_DOUBT_MS + 1] > 200:
        fastest = model
    fastest = 15000 if fastest > 15000 else fastest if fastest > 0 else 0

    # The room that a stop needs, with half as much again for brakes weaker than configured.
    brake_ms = s[_BRAKE_LAG_MS] + fastest * 500 // s[_DECEL_MM_S2]
    guard_mm = s[_KEEP_MM] + (fastest >> 2) * (s[_REACT_MS] + brake_ms + (brake_ms >> 1)) // 250
    s[_GUARD_MM] = guard_mm

    threat = R_STOPPING_DISTANCE if s[_ALARMS] == _ENOUGH else 0
    if s[_SIGHT] == _IN_BLIND_ZONE:
        threat = R_TOO_CLOSE
    elif s[GAP]:
        if gap <= guard_mm:
            threat = R_STOPPING_DISTANCE
        if not s[_SHADOW] and (s[_VERDICT] or (held and gap <= int(neuron_line_mm(s, fastest)))):
            threat = R_NEURON
    elif s[COUNT] and s[_WAITED_MS] < _LOST_HOLD_MS and (gap <= guard_mm or held):
        threat = R_ECHO_LOST

    if threat:
        s[_SAFE_MS] = 0
        if held:
            if threat >= R_TOO_CLOSE or held >= R_TOO_CLOSE:
                held = threat  # otherwise a stop keeps the reason that it began with
        elif forward > 0 or rolling:
            held = threat
            s[_BRAKE_ROOM] = (guard_mm if guard_mm < 30000 else 30000) * 1000
    elif s[_SAFE_MS] < _RELEASE_MS:
        s[_SAFE_MS] += dt_ms
    elif forward > 0:
        held = s[_BRAKE_ROOM] = 0
    s[_HELD] = held
    return held


@micropython.viper
def _latch(s: ptr32, events: int) -> object:
    if events & RESUME and s[LATCHED]:
        if s[LATCHED] == R_STOP_BUTTON and s[_SIGHT] == _IN_BLIND_ZONE:
            s[_SIGHT] = _GLIMPSED  # a person has had a look
        s[LATCHED] = 0
    if events & BUMPER and not s[BUMPED]:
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
def step(
    s: ptr32,
    now_ms: int,
    status: int,
    range_mm: int,
    left_counts: int,
    right_counts: int,
    left: int,
    right: int,
    events: int,
) -> int:
    # Take the inputs, with the request in percent, and return a decision as in codes.py.
    dt_ms = now_ms - s[_THEN_MS] & 0x3FFFFFFF if s[_STARTED] else 0
    if dt_ms > 1000:
        dt_ms = 1000
    s[_THEN_MS] = now_ms
    s[_STARTED] = 1
    if events:
        _latch(s, events)
    s[BUMPED] = events & BUMPER

    # Where we are.
    travel_um = int(_move(s, dt_ms, left_counts, right_counts))
    advance(s, dt_ms, travel_um, s[_COAST_MS])
    if s[_SILENT_MS] <= 60000:
        s[_SILENT_MS] += dt_ms
    # While braking, the model runs on after the robot has stopped: that is no sign of motion.
    if travel_um > 0 and s[_SAME_UM] <= _FROZEN_UM and (s[_ENCODERS] or s[_DUTY] != 128):
        s[_SAME_UM] += travel_um
    if s[_SAME_UM] and s[_SAME_MS] <= 60000:
        s[_SAME_MS] += dt_ms

    # What is ahead.
    if events & (PAUSED | LATE):
        s[_HEARD] = s[_SILENT_MS] = s[_CLEARS] = 0
        s[_UNSURE] = 1
    elif VALID <= status <= NEAR:
        _hear(s, status, range_mm)
    elif s[_SILENT_MS] > s[_DEAD_MS] + (0 if s[_HEARD] else _START_UP_MS):
        s[LATCHED] = s[LATCHED] or R_SENSOR_FAULT
    if s[COUNT] and (s[UNSEEN_MS] or s[PLACE] >> 4 <= s[_BLIND_MM]):
        _remember(s, dt_ms, travel_um)
    verdict = gap = closing = 0
    if s[COUNT] and s[UNSEEN_MS] < s[_COAST_MS]:
        gap = (s[PLACE] + 8 >> 4) + 1
        closing = s[SPEED] - ZERO - (s[DRIFT] - ZERO >> 4)
        if gap - 1 <= int(neuron_line_mm(s, closing)):
            verdict = NEURON_SAYS_STOP
    s[GAP] = gap
    s[CLOSING] = closing + ZERO
    s[_VERDICT] = verdict

    # The request, within what the sensor's reach, or a remembered obstacle, allows.
    limit = R_SPEED_LIMIT
    most = s[_MAX_DUTY]
    if not gap:
        if s[COUNT] and s[_WAITED_MS] >= _LOST_HOLD_MS:
            limit = R_CREEPING
            most = s[_CREEP_DUTY]
        elif s[_GUARD_MM] > s[_REACH_MM]:  # faster than the duty suggests, as downhill
            most = s[_CREEP_DUTY]
    reason = R_CLEAR if left or right else R_IDLE
    forward = left + right
    if forward > 2 * most:
        reason = limit
        left = left * 2 * most // forward
        right = right * 2 * most // forward
    duty = left + right >> 1
    start = s[_START_DUTY]
    duty = duty - start if duty > start else duty + start if duty + start < 0 else 0
    wanted = duty * s[_TOP_MM_S] // (100 - start)

    # Who has the last word.
    refusal = int(_judge(s, dt_ms, wanted, forward))
    if events & BUMPER:
        refusal = R_TOO_CLOSE
    elif s[_UNSURE] and not refusal:
        refusal = R_WAITING_FOR_SENSOR
    if s[LATCHED]:
        reason = s[LATCHED]
    elif events & PAUSED:
        reason = R_SAVING_LOG
    elif events & LATE:
        reason = R_OVERDUE
    elif s[_HEARD] < _ENOUGH or s[_SILENT_MS] > s[_WARY_MS]:
        reason = R_WAITING_FOR_SENSOR
    elif refusal and (s[_ROLLING] or forward > 0):
        if s[_ROLLING] or left * right >= 0:
            reason = refusal
        elif left < 0:  # a turn on the spot that leans forward keeps the turn
            right = 0 - left
        else:
            left = 0 - right
        wanted = 0
    if reason >= R_NEURON:
        left = right = wanted = 0
    s[_DUTY] = left + 128
    s[_DUTY + 1] = right + 128
    s[_GOAL] = wanted + ZERO
    return reason | verdict | left + 128 << 8 | right + 128 << 16
