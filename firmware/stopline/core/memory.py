# What to believe about a thing that has fallen silent. A cat's fur or a slanted wall can swallow
# every ping, so silence alone does not show that the way is clear.
from ..codes import VALID
from ..emitters import const, micropython, ptr32
from .state import *

_APPROACHED_MM = const(150)  # a rug's echo, or a leader, comes no nearer than this
_ECHOES_AT_REST = const(5)
_FOLLOWED_SCORE = const(500)  # more than a burst of ghosts gives
_PATIENCE = const(6)  # of a thing's own intervals between echoes
_LEAST_PATIENCE_MS = const(300)
_WAIT_AT_REST_MS = const(1000)
_DOUBTED_SCORE = const(80)  # this far short of sure, so that one more echo brings it back
_AWAY_MDEG = const(60000)  # a sonar loses a wall at about 30 degrees; this much more is along it
_BACKED_MM = const(150)
_MOST_MISSES = const(1000)
_GHOSTLY_MS = const(2000)


@micropython.viper
def after_echo(s: ptr32, sensor: int, thing: int) -> object:
    # Decide now whether the thing stays, should this echo be its last.
    range_mm = s[thing + HEARD_AT_MM]
    if range_mm > s[thing + FARTHEST_MM]:
        s[thing + FARTHEST_MM] = range_mm
    s[thing + LOST] = 0

    coming_mm = s[thing + DRIFT_MM_S] * s[sensor + PERIOD_MS] // 500
    enters_blind_zone = (
        s[thing + DRIFT_MM_S] > 100 and range_mm - coming_mm <= s[sensor + BLIND_MM]
    )
    if enters_blind_zone and s[STATUS] == VALID and s[thing + SCORE] >= _FOLLOWED_SCORE:
        s[thing + STAYS] = 1
        s[thing + STILL_ECHOES] = 0
    elif not s[STILL]:
        # Our own motion may hide it: a turn, or an approach too near for it to slide out of the
        # beam and past us. But a thing that came and went within moments was crossing.
        approached = s[thing + FARTHEST_MM] - range_mm > _APPROACHED_MM
        in_path = approached and range_mm < s[sensor + IN_LANE_MM] and s[thing + CROSSING_MS] <= 0
        s[thing + STAYS] = s[thing + SURE] & (s[TURNING] | int(in_path))
        s[thing + STILL_ECHOES] = 0
    elif s[thing + STILL_ECHOES] < _ECHOES_AT_REST:
        s[thing + STILL_ECHOES] += 1
    else:
        s[thing + STAYS] = 0  # it answers from here, so if it stops answering, it has left


@micropython.viper
def after_miss(s: ptr32, sensor: int, thing: int, cost: int) -> object:
    # A reading came, and it was not from this thing.
    if s[thing + MISSES] < _MOST_MISSES:
        s[thing + MISSES] += 1
    score = s[thing + SCORE] - cost
    if not s[thing + SURE]:
        if s[thing + MISSES] == 1:
            s[sensor + GHOSTLY_MS] = _GHOSTLY_MS
        s[thing + SCORE] = score if score > 0 and s[thing + GAP_UM] else 0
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
    if not -_AWAY_MDEG < s[thing + TURNED_MDEG] < _AWAY_MDEG:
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
