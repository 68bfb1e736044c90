# What to believe about a thing that has fallen silent. A cat's fur or a slanted wall can swallow
# every ping, so silence alone does not show that the way is clear.
from ..codes import VALID
from ..emitters import const, micropython, ptr32
from .state import *

_APPROACHED_MM = const(150)  # a rug's echo, or a leader, comes no nearer than this
_ECHOES_AT_REST = const(10)  # 2 for an echo, less 1 for a miss
_STEADY_INTERVAL = const(28)
_FOLLOWED_SCORE = const(500)  # more than a burst of ghosts gives
_PATIENCE = const(6)  # of a thing's own intervals between echoes
_LEAST_PATIENCE_MS = const(300)
_WAIT_AT_REST_MS = const(1000)
_DOUBTED_SCORE = const(80)  # this far short of sure, so that one more echo brings it back
_BACKED_MM = const(150)
_RIM_MM = const(20)
_MOST_MISSES = const(1000)
_GHOSTLY_MS = const(2000)


@micropython.viper
def after_echo(s: ptr32, sensor: int, thing: int) -> object:
    # Decide now whether the thing stays, should this echo be its last.
    range_mm = s[thing + HEARD_AT_MM]
    if range_mm > s[thing + FARTHEST_MM]:
        s[thing + FARTHEST_MM] = range_mm
    s[thing + LOST] = 0

    coming = s[thing + DRIFT_MM_S]
    closing = (s[SPEED_MM_S] * s[thing + TOWARD] >> 8) + coming
    next_mm = range_mm - closing * s[sensor + PERIOD_MS] // 1000
    followed = s[thing + SCORE] >= _FOLLOWED_SCORE and coming > 100 + 10 * s[sensor + NOISE_MM]
    if followed and s[STATUS] == VALID and next_mm <= s[sensor + BLIND_MM] + _RIM_MM:
        s[thing + STAYS] = 1
        s[thing + STILL_ECHOES] = 0
    elif not s[STILL]:
        # Our own motion may hide it: a turn, or an approach too near for it to slide out of the
        # beam and past us. But a thing that came and went within moments was crossing.
        approached = s[thing + FARTHEST_MM] - range_mm > _APPROACHED_MM
        crossing = s[thing + CROSSING_MS] > 0 and s[thing + INTERVAL] < _STEADY_INTERVAL
        in_path = approached and next_mm < s[sensor + IN_LANE_MM]
        if crossing:
            in_path = False
        s[thing + STAYS] = s[thing + SURE] & (s[TURNING] | int(in_path))
        s[thing + STILL_ECHOES] = 0
    elif s[thing + STILL_ECHOES] < _ECHOES_AT_REST:
        s[thing + STILL_ECHOES] += 2
    else:
        s[thing + STAYS] = 0  # it answers from here, so if it stops answering, it has left


@micropython.viper
def after_miss(s: ptr32, sensor: int, thing: int, cost: int) -> object:
    # A reading came, and it was not from this thing.
    if s[thing + MISSES] < _MOST_MISSES:
        s[thing + MISSES] += 1
    if s[thing + STILL_ECHOES]:
        s[thing + STILL_ECHOES] -= 1
    score = s[thing + SCORE] - cost
    if s[thing + DRIFT_MM_S] > 0:
        s[thing + DRIFT_MM_S] = s[thing + DRIFT_MM_S] * 3 >> 2  # a thing that rushes at us answers
    if not s[thing + SURE]:
        if s[thing + MISSES] == 1:
            s[sensor + GHOSTLY_MS] = _GHOSTLY_MS
        s[thing + SCORE] = score if score > 0 and s[thing + GAP_UM] else 0
        return
    in_blind_zone = s[thing + GAP_UM] // 1000 <= s[sensor + BLIND_MM] + _RIM_MM
    if in_blind_zone and s[STILL] and 100 * s[sensor + STRAYS] > s[sensor + SURE_SCORE]:
        # From this near, nonsense may be all that it can answer. When that ends, it has left.
        s[thing + SCORE] = _FOLLOWED_SCORE + s[sensor + SURE_SCORE]
        s[thing + MISSES] = s[thing + STAYS] = s[thing + LOST] = 0
        return
    doubted = s[sensor + SURE_SCORE] - _DOUBTED_SCORE
    s[thing + SCORE] = score if score > doubted else doubted

    period_ms = s[sensor + PERIOD_MS]
    patience_ms = (_PATIENCE * s[thing + INTERVAL] >> 4) * period_ms
    if patience_ms < _LEAST_PATIENCE_MS:
        patience_ms = _LEAST_PATIENCE_MS
    if s[STILL] and not s[thing + STAYS]:
        patience_ms += _WAIT_AT_REST_MS  # waiting costs little, and it may be right in front of us
    silent = s[thing + MISSES] * period_ms > patience_ms or s[thing + MISSES] == _MOST_MISSES
    backed_off = s[thing + GAP_UM] // 1000 > s[thing + HEARD_AT_MM] + _BACKED_MM
    turned = s[thing + TURNED_MDEG] if s[thing + TURNED_MDEG] > 0 else -s[thing + TURNED_MDEG]
    if turned > s[sensor + AWAY_MDEG]:
        s[thing + SCORE] = 0
    elif s[thing + STAYS] and not backed_off:
        s[thing + LOST] = int(silent)
    elif silent or score <= doubted:
        doubt(s, sensor, thing)


@micropython.viper
def doubt(s: ptr32, sensor: int, thing: int) -> object:
    # It has probably left. The robot sets off slowly, in case it has not.
    s[thing + SCORE] = s[sensor + SURE_SCORE] - _DOUBTED_SCORE
    s[thing + SURE] = s[thing + STAYS] = s[thing + LOST] = 0


@micropython.viper
def let_go(s: ptr32) -> object:
    # A person or the program has vouched for the way: end every memory.
    sensor = FIRST_SENSOR
    while sensor < s[END]:
        thing = sensor + FIRST_THING
        while thing < sensor + SENSOR_SIZE:
            if s[thing + SCORE] and s[thing + LOST]:
                doubt(s, sensor, thing)
            thing += THING_SIZE
        sensor += SENSOR_SIZE
