# Follows a few things for each sensor, through noise, ghosts and missed pings.
#
# An echo that agrees with a thing adds to its score. A reading that does not costs it a little:
# fur and cloth answer only some pings, and the others hear what is behind. So a farther echo
# erases nothing.
from ..codes import CLEAR, NEAR
from ..emitters import const, micropython, ptr32
from .follow import correct
from .memory import after_echo, after_miss
from .state import *

_ECHO = const(100)
_TRUSTED_ECHO = const(170)  # the first echo of a sensor that has given no recent ghost
_STRAY_COST = const(70)  # an echo from nothing that we know of puts its neighbours in doubt too
_MOST_SCORE = const(800)
_NEIGHBOUR_MM = const(300)
_ONE_THING_MM = const(60)  # a stop for one of two things this close is a stop for both
_SAME_MM = const(15)  # on top of the sensor's noise, echoes this close are one thing
_MOST_SURPRISE_MM = const(8000)


@micropython.viper
def nearest_in_sight(s: ptr32, sensor: int) -> object:
    # Note the distance that this sensor reports, and how fast it shrinks.
    nearest_mm = NOTHING
    closing = 0
    thing = sensor + FIRST_THING
    while thing < sensor + SENSOR_SIZE:
        if s[thing + SCORE] and s[thing + SURE] and not s[thing + LOST]:
            gap_mm = s[thing + GAP_MM]
            if nearest_mm == NOTHING or gap_mm < nearest_mm:
                nearest_mm = gap_mm
                closing = (s[SPEED_MM_S] * s[thing + TOWARD] >> 8) + s[thing + DRIFT_MM_S]
        thing += THING_SIZE
    s[sensor + DISTANCE_MM] = nearest_mm
    s[sensor + DISTANCE_CLOSING_MM_S] = closing


@micropython.viper
def hear(s: ptr32, sensor: int) -> object:
    # Take in this step's reading, which is VALID, CLEAR or NEAR.
    range_mm = s[sensor + BLIND_MM] if s[STATUS] == NEAR else s[RANGE_MM]
    # Noise grows as 1 + r + 2 r**4, where r is the share of the reach, here in 64ths.
    noise_mm = s[sensor + NOISE_MM]
    far = range_mm * 64 // s[sensor + REACH_MM]
    far = far if far < 96 else 96
    noise_mm += (noise_mm if noise_mm < 20 else 20) * (far + (far * far * far * far >> 17)) >> 6
    same_mm = _SAME_MM + 4 * noise_mm
    source = 0 if s[STATUS] == CLEAR else int(_source(s, sensor, range_mm, same_mm))
    stray = s[STATUS] != CLEAR and source == 0

    thing = sensor + FIRST_THING
    while thing < sensor + SENSOR_SIZE:
        if s[thing + SCORE] and thing != source:
            gap_mm = s[thing + GAP_MM]
            apart_mm = gap_mm - range_mm if gap_mm > range_mm else range_mm - gap_mm
            if source and apart_mm < same_mm + (_ONE_THING_MM if s[source + SURE] else 0):
                s[thing + SCORE] = 0  # the two have turned out to be one
                if s[thing + SURE] and s[thing + FARTHEST_MM] > s[source + FARTHEST_MM]:
                    s[source + FARTHEST_MM] = s[thing + FARTHEST_MM]
                    s[source + ARRIVAL] = s[thing + ARRIVAL]
            elif stray and range_mm < 2 * gap_mm + _NEIGHBOUR_MM:
                after_miss(s, sensor, thing, _STRAY_COST)
            else:
                after_miss(s, sensor, thing, s[sensor + MISS_COST])
        thing += THING_SIZE

    if stray:
        _begin(s, sensor, range_mm)
    elif source:
        correct(s, sensor, source, range_mm, noise_mm)
        if s[source + SCORE] < _MOST_SCORE:
            s[source + SCORE] += _ECHO
        after_echo(s, sensor, source)

    # Keep a tally of how open the view is, and of how little sense the readings make. A sweep
    # across far things makes little sense, and that is no fault.
    if s[STATUS] != CLEAR:
        s[sensor + OPEN] = s[sensor + OPEN] - 3 if s[sensor + OPEN] > 3 else 0
    elif s[sensor + OPEN] < 9:
        s[sensor + OPEN] += 1
    if s[STATUS] == CLEAR or far >= 64:
        s[sensor + STRAYS] = 0  # there is room ahead
    elif source and s[source + SURE]:
        s[sensor + STRAYS] = s[sensor + STRAYS] - 2 if s[sensor + STRAYS] > 2 else 0
    elif s[sensor + STRAYS] < s[sensor + MOST_STRAYS] + 8 and not (s[TURNING] and far > 24):
        s[sensor + STRAYS] += 1


@micropython.viper
def _source(s: ptr32, sensor: int, range_mm: int, same_mm: int) -> int:
    # The thing that this echo agrees with best, or 0. One that we are sure of comes first.
    best = 0
    least = 3 * FAR_MM
    thing = sensor + FIRST_THING
    while thing < sensor + SENSOR_SIZE:
        if s[thing + SCORE]:
            nearer_mm = s[thing + GAP_MM] - range_mm
            if nearer_mm < 0 and s[STATUS] == NEAR:
                nearer_mm = 0  # anywhere in the blind zone reads the same
            allowed_mm = same_mm
            if nearer_mm > 0 or not s[thing + LOST]:  # a farther echo does not move a memory
                allowed_mm += s[thing + LEEWAY_UM] >> 10
            if nearer_mm < 0 and not s[thing + LOST]:
                allowed_mm += s[thing + REBOUND_MM]
            if not s[thing + MISSES]:
                # Its speed may have changed since the last ping. A new thing's may be anything.
                speed = 400
                if s[thing + ECHOES] == 1:
                    speed = s[sensor + WALK_MM_S] if nearer_mm > 0 else s[TOP_MM_S]
                allowed_mm += speed * s[sensor + PERIOD_MS] // 1000
            off_mm = nearer_mm if nearer_mm > 0 else -nearer_mm
            # After repeated readings, which were no news, it may truly have kept its distance.
            if not s[thing + MISSES] and -same_mm < s[thing + HEARD_AT_MM] - range_mm < same_mm:
                allowed_mm = off_mm
            rank = off_mm if s[thing + SURE] else off_mm + FAR_MM
            if off_mm <= allowed_mm and off_mm < _MOST_SURPRISE_MM and rank < least:
                best = thing
                least = rank
        thing += THING_SIZE
    return best


@micropython.viper
def _begin(s: ptr32, sensor: int, range_mm: int) -> object:
    # A new thing takes the place of the one with the lowest score; if we are sure of them all,
    # of the farthest.
    place = 0
    least = 3 * FAR_MM
    came_into_view = s[sensor + OPEN] > 0
    thing = sensor + FIRST_THING
    while thing < sensor + SENSOR_SIZE:
        rank = s[thing + SCORE]
        if rank and s[thing + SURE]:
            gap_mm = s[thing + GAP_MM]
            rank = 2 * FAR_MM - gap_mm
            if gap_mm > range_mm + _NEIGHBOUR_MM:
                came_into_view = True
        if rank < least:
            place = thing
            least = rank
        thing += THING_SIZE
    slot = THING_SIZE
    while slot:
        slot -= 1
        s[place + slot] = 0
    s[place + SCORE] = _ECHO if s[sensor + GHOSTLY_MS] > 0 else _TRUSTED_ECHO
    s[place + GAP_UM] = range_mm * 1000
    s[place + GAP_MM] = s[place + HEARD_AT_MM] = s[place + FARTHEST_MM] = range_mm
    s[place + COSINE] = s[sensor + FACING_COSINE]
    s[place + TOWARD] = s[sensor + FACING_COSINE] * (s[SLOWEST_SHARE] + 256) >> 9
    s[place + ECHOES] = 1
    s[place + INTERVAL] = 32
    if not (s[STILL] or s[TURNING]):
        s[place + ARRIVAL] = STEPPED_IN if came_into_view else FOUND
