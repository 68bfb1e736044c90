# How far the robot has moved and turned: from the encoders, or else from what the duties suggest.
from ..emitters import const, micropython, ptr32
from .state import *

_STILL_MM_S = const(50)
_TURNING_MM_S = const(25)  # one wheel's lead: 9 degrees a second, on a small robot
_UNCOUNTED_MS = const(500)
_MOST_LEAD_UM = const(1000000)


@micropython.viper
def move(s: ptr32, dt_ms: int) -> object:
    left_um = int(_roll(s, LEFT, dt_ms))
    right_um = int(_roll(s, RIGHT, dt_ms))
    travel_um = left_um + right_um >> 1
    left_mm_s = s[MODEL + LEFT] >> 4
    right_mm_s = s[MODEL + RIGHT] >> 4
    speed = left_mm_s + right_mm_s >> 1
    if s[ENCODER_CHANNELS]:
        # Rounded away from the old value, so that the speed arrives.
        change = travel_um - s[SPEED_MM_S] * dt_ms
        speed = s[SPEED_MM_S] + change // (s[SMOOTH_MS] + dt_ms) + int(change > 0)
        if not -FASTEST_MM_S < speed < FASTEST_MM_S:
            speed = FASTEST_MM_S if speed > 0 else -FASTEST_MM_S
    s[TRAVEL_UM] = travel_um
    s[SPEED_MM_S] = speed

    lead_um = right_um - left_um
    if not -_MOST_LEAD_UM < lead_um < _MOST_LEAD_UM:
        lead_um = _MOST_LEAD_UM if lead_um > 0 else -_MOST_LEAD_UM
    # To believe in a turn is to forget what was ahead, so without encoders believe in little.
    if left_mm_s * right_mm_s < 0:
        lead_um = lead_um * s[SLOWEST_SHARE] >> 8
        if -s[TOP_MM_S] < right_mm_s - left_mm_s < s[TOP_MM_S]:
            # Most of a low duty goes to friction.
            lead_um = lead_um * (5 * s[SLOWEST_SHARE] - 256 >> 2) >> 8
    elif not (s[ENCODER_CHANNELS] or s[DUTY + LEFT] or s[DUTY + RIGHT]):
        lead_um = 0
    turn = lead_um * 573 // (10 * s[TRACK_MM])  # 57.3 degrees to a radian
    s[TURN_MDEG] = 90000 if turn > 90000 else turn if turn > -90000 else -90000
    straight = -_TURNING_MM_S < right_mm_s - left_mm_s < _TURNING_MM_S
    slow = -_STILL_MM_S < speed < _STILL_MM_S and -_STILL_MM_S < left_mm_s < _STILL_MM_S
    s[TURNING] = 0 if straight else 1
    s[STILL] = int(slow and straight)


@micropython.viper
def _roll(s: ptr32, wheel: int, dt_ms: int) -> int:
    # One wheel's travel in this step, in µm.
    duty = s[DUTY + wheel]
    start = s[START_DUTY]
    model = s[MODEL + wheel]
    goal = 0
    lag_ms = s[MOTOR_LAG_MS]
    if duty:
        s[BACKWARD + wheel] = int(duty < 0)
        push = duty - start if duty > start else duty + start if duty < -start else 0
        goal = push * s[TOP_MM_S] * 16 // (100 - start)
    else:
        lag_ms = s[BRAKE_LAG_MS] + (model if model > 0 else -model) * 62 // s[DECEL_MM_S2]
        if s[FED_GAP_MM] != NOTHING and s[FED_CLOSING_MM_S] < _STILL_MM_S:
            lag_ms = (
                lag_ms // 3 + 1
            )  # the range shows that the brakes are better than we were told
    change = (goal - model) * dt_ms
    model += change // (lag_ms + dt_ms) + int(change > 0)
    s[MODEL + wheel] = model

    # A driven wheel that gives no counts may be standing, or its encoder may be unplugged.
    counts = s[LEFT_COUNTS + wheel]
    if counts or not duty:
        s[UNCOUNTED_MS + wheel] = 0
    elif s[UNCOUNTED_MS + wheel] <= _UNCOUNTED_MS:
        s[UNCOUNTED_MS + wheel] += dt_ms
    if not s[ENCODER_CHANNELS] or s[UNCOUNTED_MS + wheel] > _UNCOUNTED_MS:
        return (model >> 4) * dt_ms
    if s[ENCODER_CHANNELS] == 1 and s[BACKWARD + wheel]:
        counts = -counts  # one channel gives no direction
    travel_um = counts * s[UM_PER_COUNT]
    most_um = FASTEST_MM_S * (dt_ms + 10)
    return most_um if travel_um > most_um else -most_um if travel_um < -most_um else travel_um
