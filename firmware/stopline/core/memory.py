# What to believe about a thing, and above all about one that has fallen silent. A cat's fur or a
# slanted wall can swallow every ping, so silence alone does not show that the way is clear.
from ..codes import VALID
from ..emitters import const, micropython, ptr32
from .state import *

# Intervals between a thing's echoes, in 16ths of a reading.
_STEADY_INTERVAL = const(28)
_PATCHY_INTERVAL = const(36)

_NEARER_MM = const(110)
_APPROACHED_MM = const(150)  # a rug's echo, or a leader, comes no nearer than this
_FOLLOWED_SCORE = const(400)  # more than a burst of ghosts gives
_DOUBTED_SCORE = const(80)  # this far short of sure, so that one more echo brings it back
_CROSSING_MS = const(2000)  # longer than someone takes to cross the beam
_DRAWS_AWAY_MM_S = const(70)
_NEARING_MM_S = const(30)
_COMES_MM_S = const(120)
_RUSHING_MM_S = const(600)
_ANSWERS_AT_REST = const(10)  # 2 for each echo, less 1 for each miss
_PATIENCE = const(6)  # of a thing's own intervals
_LEAST_PATIENCE_MS = const(300)
_WAIT_AT_REST_MS = const(1000)
_GHOSTLY_MS = const(2000)
_BACKED_MM = const(150)
_RIM_MM = const(20)
_MOST_MISSES = const(1000)


@micropython.viper
def after_echo(s: ptr32, sensor: int, thing: int) -> object:
    # Decide now whether the thing stays, should this echo be its last.
    if s[thing + HEARD_AT_MM] > s[thing + FARTHEST_MM]:
        s[thing + FARTHEST_MM] = s[thing + HEARD_AT_MM]
    nearer_mm = s[thing + FARTHEST_MM] - s[thing + GAP_MM]
    in_rhythm = 16 * s[thing + MISSES] <= 2 * s[thing + INTERVAL]  # if not, it may be a ghost
    s[thing + INTERVAL] += 16 * (s[thing + MISSES] + 1) - s[thing + INTERVAL] >> 2
    s[thing + USUAL_DRIFT_MM_S] += s[thing + DRIFT_MM_S] - s[thing + USUAL_DRIFT_MM_S] + 4 >> 3
    s[thing + MISSES] = s[thing + LOST] = 0

    # A rug answers now and then, always from the same range. So a thing that answers only now
    # and then must also come nearer, before we are sure of it.
    no_rug = s[thing + INTERVAL] < _PATCHY_INTERVAL or nearer_mm > _NEARER_MM
    # Ghosts line up by chance most easily as a thing that rushes at us, so that takes one more.
    rushes = s[thing + DRIFT_MM_S] > _RUSHING_MM_S
    if s[thing + SCORE] >= s[sensor + SURE_SCORE] + (_DOUBTED_SCORE if rushes else 0) and no_rug:
        s[thing + SURE] = 1
    if not (s[thing + SURE] and in_rhythm):
        return

    closing = (s[SPEED_MM_S] * s[thing + TOWARD] >> 8) + s[thing + DRIFT_MM_S]
    next_mm = s[thing + HEARD_AT_MM] - closing * s[sensor + PERIOD_MS] // 1000
    followed = s[thing + SCORE] >= _FOLLOWED_SCORE
    approached = followed and nearer_mm > _APPROACHED_MM
    comes = s[thing + DRIFT_MM_S] > _COMES_MM_S and s[thing + USUAL_DRIFT_MM_S] > _COMES_MM_S
    if approached and comes and s[STATUS] == VALID and next_mm <= s[sensor + BLIND_MM] + _RIM_MM:
        s[thing + STAYS] = 1  # it is entering the blind zone, unless it goes on answering
        s[thing + ANSWERS_AT_REST] = _ANSWERS_AT_REST // 2
    elif not s[STILL]:
        # Our own motion may hide it: a turn, or an approach. A few ghosts prove neither.
        steady = s[thing + INTERVAL] < _STEADY_INTERVAL
        was_there = s[thing + ARRIVAL] == WAS_THERE or (followed and s[thing + ARRIVAL] == FOUND)
        neared = approached or (steady and was_there and closing > _NEARING_MM_S)
        if followed or steady:
            s[thing + STAYS] = s[TURNING]
            s[thing + NEARED] = 0
        if neared and not (rushes or _may_be_crossing(s, thing)):
            s[thing + NEARED] = 1
        s[thing + ANSWERS_AT_REST] = 0
        s[thing + IN_A_CURVE] = s[TURNING] & int(s[SPEED_MM_S] * s[SPEED_MM_S] > 100 * 100)
    elif s[thing + ANSWERS_AT_REST] < _ANSWERS_AT_REST:
        s[thing + ANSWERS_AT_REST] += 2
    else:
        # It answers from here, so if it stops answering, it has left.
        s[thing + STAYS] = s[thing + NEARED] = 0


@micropython.viper
def _may_be_crossing(s: ptr32, thing: int) -> bool:
    # It has only just stepped into view, or it is drawing away, as a round thing does at the edge
    # of the beam. One that answers only now and then may have been there all along.
    if s[thing + ARRIVAL] == WAS_THERE or s[thing + INTERVAL] >= _STEADY_INTERVAL:
        return False
    if s[thing + ARRIVAL] == STEPPED_IN and s[thing + AGE_MS] < _CROSSING_MS:
        return True
    drawing_away = s[thing + USUAL_DRIFT_MM_S] - s[thing + DRIFT_MM_S]
    return drawing_away > (_DRAWS_AWAY_MM_S if s[ENCODER_CHANNELS] else 2 * _DRAWS_AWAY_MM_S)


@micropython.viper
def after_miss(s: ptr32, sensor: int, thing: int, cost: int) -> object:
    # A reading came, and it was not from this thing.
    if s[thing + MISSES] < _MOST_MISSES:
        s[thing + MISSES] += 1
    if s[thing + ANSWERS_AT_REST]:
        s[thing + ANSWERS_AT_REST] -= 1
    if s[thing + DRIFT_MM_S] > 0:
        s[thing + DRIFT_MM_S] = s[thing + DRIFT_MM_S] * 3 >> 2  # a thing that rushes at us answers
    ours = s[SPEED_MM_S] * s[thing + TOWARD] >> 8
    if ours > 80 and 5 * (ours + s[thing + DRIFT_MM_S]) < (
        2 * ours if s[ENCODER_CHANNELS] else ours
    ):
        cost *= 3  # it keeps pace with us, and misses pings: it may be the floor
    score = s[thing + SCORE] - cost
    if not s[thing + SURE]:
        if s[thing + MISSES] == 1:
            s[sensor + GHOSTLY_MS] = _GHOSTLY_MS
        s[thing + SCORE] = score if score > 0 and s[thing + GAP_MM] else 0
        return

    gap_mm = s[thing + GAP_MM]
    very_near = s[thing + HEARD_AT_MM] <= s[sensor + KEEP_MM] + 2 * _RIM_MM
    if very_near and s[STILL] and s[sensor + STRAYS] > ENOUGH:
        # From this near, nonsense may be all that it can answer. When that ends, it has left.
        s[thing + SCORE] = _FOLLOWED_SCORE + s[sensor + SURE_SCORE]
        s[thing + MISSES] = s[thing + STAYS] = s[thing + NEARED] = s[thing + LOST] = 0
        return
    doubted = s[sensor + SURE_SCORE] - _DOUBTED_SCORE
    s[thing + SCORE] = score if score > doubted else doubted

    patience_ms = (_PATIENCE * s[thing + INTERVAL] >> 4) * s[sensor + PERIOD_MS]
    if patience_ms < _LEAST_PATIENCE_MS:
        patience_ms = _LEAST_PATIENCE_MS
    if s[STILL] and not s[thing + STAYS]:
        patience_ms += _WAIT_AT_REST_MS  # that costs little, and it may be right in front of us
    silent = s[thing + MISSES] * s[sensor + PERIOD_MS] > patience_ms
    turned = s[thing + TURNED_MDEG] if s[thing + TURNED_MDEG] > 0 else -s[thing + TURNED_MDEG]
    if s[thing + IN_A_CURVE]:  # a curve also carries us past it, so less turn will do
        turned += turned >> 1 if s[ENCODER_CHANNELS] else turned >> 2
    backed_off = gap_mm > s[thing + HEARD_AT_MM] + _BACKED_MM  # to where it used to answer

    # A silence that began only as we set off toward it did not begin while we stood still.
    setting_off = (s[DUTY + LEFT] + s[DUTY + RIGHT]) * s[thing + COSINE] > 0
    if setting_off and s[thing + MISSES] == 1 and s[thing + ANSWERS_AT_REST]:
        s[thing + NEARED] = 1
    # It fell silent as we neared it. From far off it may have slid out of the beam, and we will
    # pass it; from near, it is in our path. A nearer echo only hides it, and is no silence.
    if s[thing + NEARED] and not (s[STATUS] == VALID and s[RANGE_MM] < gap_mm):
        s[thing + NEARED] = 0
        if gap_mm < s[sensor + IN_LANE_MM]:
            s[thing + STAYS] = 1

    if turned > s[sensor + AWAY_MDEG]:
        s[thing + SCORE] = 0
    elif (s[thing + STAYS] or s[thing + NEARED]) and not backed_off:
        s[thing + LOST] = int(silent)
    elif silent or score <= doubted:
        _doubt(s, sensor, thing)


@micropython.viper
def _doubt(s: ptr32, sensor: int, thing: int) -> object:
    # It has probably left. The robot sets off slowly, in case it has not.
    s[thing + SCORE] = s[sensor + SURE_SCORE] - _DOUBTED_SCORE
    s[thing + SURE] = s[thing + STAYS] = s[thing + NEARED] = s[thing + LOST] = 0


@micropython.viper
def let_go(s: ptr32) -> object:
    # A person or the program has vouched for the way: end every memory.
    sensor = FIRST_SENSOR
    while sensor < s[END]:
        thing = sensor + FIRST_THING
        while thing < sensor + SENSOR_SIZE:
            if s[thing + SCORE] and s[thing + LOST]:
                _doubt(s, sensor, thing)
            thing += THING_SIZE
        sensor += SENSOR_SIZE
