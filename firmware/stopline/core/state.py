# The controller's whole state is one array of signed integers, `s`. This file names its slots.
#
#   s[SPEED_MM_S]              a number about the robot
#   s[sensor + PERIOD_MS]      a number about one sensor; `sensor` is where its slots begin
#   s[thing + GAP_UM]          a number about one thing that a sensor has heard
#   s[HELD + way]              a pair: `way` is AHEAD or BEHIND, and `wheel` is LEFT or RIGHT
#
# Duties are in percent. A cosine is in 256ths.
from array import array

from ..emitters import const

VERSION = const(2)  # goes up whenever the same inputs could give another decision

AHEAD = const(0)
BEHIND = const(1)
LEFT = const(0)
RIGHT = const(1)
NOTHING = const(-1)  # in place of a distance
FAR_MM = const(30000)
FASTEST_MM_S = const(15000)
ROLLING_MM_S = const(100)
LONG_MS = const(60000)  # timers stop counting here
MEASURING = const(2)  # shadow mode in which doubt does not slow: `calibrate` needs steady runs
SLOW_FOR_MS = const(200)  # slowing outlasts its cause by this much

# The inputs of a step, which the caller writes.
NOW_MS = const(0)
SENSOR = const(1)  # whose reading this is, counting from 0
STATUS = const(2)
RANGE_MM = const(3)
LEFT_COUNTS = const(4)  # since the last step
RIGHT_COUNTS = const(5)
WANT_LEFT = const(6)
WANT_RIGHT = const(7)
EVENTS = const(8)
CLOSE_UP_MM = const(9)  # the gap to end at, or NOTHING for the usual rule
AIM_DEG = const(10)  # how far a servo has turned its sensor from its facing
INPUTS = const(11)

# Its outputs. A log keeps these too.
REASON = const(11)
LEFT_DUTY = const(12)  # two zero duties mean the brake
RIGHT_DUTY = const(13)
SAYS_STOP = const(14)  # the neuron's verdict on the most pressing thing in sight, which is:
FED_SENSOR = const(15)
FED_GAP_MM = const(16)  # NOTHING if there is none
FED_CLOSING_MM_S = const(17)
SPEED_MM_S = const(18)  # our own; without encoders, the most that it may be
FIELDS = const(19)

# The robot's parameters, which the host works out: see its fold.py.
LINE_AT_REST = const(19)  # the neuron's line, in 256ths of a mm
LINE_SLOPE = const(20)  # in 1/65536 s
SHADOW = const(21)  # 1: the neuron is only logged; or MEASURING
ENCODER_CHANNELS = const(22)  # 0, 1 or 2
UM_PER_COUNT = const(23)
SMOOTH_MS = const(24)
TRACK_MM = const(25)
TOP_MM_S = const(26)
SLOWEST_SHARE = const(27)  # the true speed is at least this many 256ths of SPEED_MM_S
START_DUTY = const(28)
CREEP_DUTY = const(29)
MOTOR_LAG_MS = const(30)
BRAKE_LAG_MS = const(31)
DECEL_MM_S2 = const(32)
MOST_DUTY = const(33)  # ahead, behind: what the sensors' reach allows
MOST_MM_S = const(35)  # ahead, behind: likewise; 0 if no sensor looks that way
END = const(37)  # where the last sensor's slots end; new_state() fills this in

# What the robot keeps from one step to the next. A snapshot runs from here to the end.
KEPT = const(38)
THEN_MS = const(38)  # NOTHING before the first step
DUTY = const(39)  # left, right: the last output
MODEL = const(41)  # left, right: the speed that the duties suggest, in 16ths of a mm/s
BACKWARD = const(43)  # left, right: 1 if last driven backward
UNCOUNTED_MS = const(45)  # left, right: driven for this long without a count
DOUBT_MS = const(47)  # left, right: the same, but driven hard enough that it must turn
TRAVEL_UM = const(49)  # in this step
TURN_MDEG = const(50)  # in this step, to the left, in thousandths of a degree
TURNING = const(51)
STILL = const(52)
WANTED_MM_S = const(53)  # the speed that the request would lead to
THREAT = const(54)  # ahead, behind: this step's reason to stop, or 0
HELD = const(56)  # ahead, behind: the reason of a stop that has not been released
SAFE_MS = const(58)  # ahead, behind: since the last threat
ROOM_MM = const(60)  # ahead, behind: how far an arc may reach
SLOW_MS = const(62)  # ahead, behind: how much longer to go slowly
NEAREST_THREAT = const(64)  # ahead, behind: which thing
FED_SLACK_MM = const(66)  # the less, the more pressing the thing that the neuron is fed
FED_WAY = const(67)  # the way that the robot is going, if a sensor looks there
TRIM = const(68)  # duty that a close-up has found it needs, in 65536ths of a percent
WAS_CLOSE_UP = const(69)
BRAKE_ROOM_UM = const(70)  # what this stop may still take; 0 outside a stop
LATCHED = const(71)  # the reason, or 0
BUMPED = const(72)  # the bumpers that were pressed at the last step
VETO = const(73)  # ahead, behind: a reason to refuse that way, which lasts only for this step
OWN_MM_S = const(75)  # our best guess at our speed
STOP_MM = const(76)  # the stopping distance along the beam of the sensor being surveyed
FIRST_SENSOR = const(77)

# A sensor's parameters.
FACING_DEG = const(0)  # 0 is ahead, positive to the left
FACING_COSINE = const(1)
LEADS = const(2)  # 1 if no other looks more nearly its way
PERIOD_MS = const(3)
WARY_MS = const(4)  # silence that brakes
DEAD_MS = const(5)  # silence that latches
REACH_MM = const(6)
BLIND_MM = const(7)
NOISE_MM = const(8)
WALK_MM_S = const(9)  # the fastest that a new thing may come nearer by itself
MISS_COST = const(10)
SURE_SCORE = const(11)
IN_LANE_MM = const(12)  # a thing that leaves the beam nearer than this is in our path
BESIDE_MM = const(13)  # a thing heard farther off than this is beside our path
KEEP_MM = const(14)
REACT_MS = const(15)
CALM_MM_S = const(16)  # up to this speed, the neuron stops the robot before the guard must
AWAY_MDEG = const(17)  # a turn that ends a memory
MOST_STRAYS = const(18)
ON_SERVO = const(19)
LOOKS_ALONE = const(20)  # 1 if no other sensor looks its way
SENSOR_PARAMETERS = const(21)

# What is kept about a sensor.
DISTANCE_MM = const(21)  # of its nearest thing in sight, or NOTHING
DISTANCE_CLOSING_MM_S = const(22)
SILENT_MS = const(23)
READINGS = const(24)  # since the start or a long pause, up to ENOUGH
STRAYS = const(25)  # echoes from no sure thing, less two for each that is from one
GHOSTLY_MS = const(26)  # above 0 while a ghost is recent
LAST_MM = const(27)
SAME_MS = const(28)  # for how long, and over how much travel, the reading has not changed
SAME_UM = const(29)
SAME_DUTY = const(30)  # the request when that count began
OPEN = const(31)  # above 0 if most of its last readings found nothing in range
EXCUSED = const(32)  # 1 from a pause until its next reading
FIRST_THING = const(33)
ENOUGH = const(3)

# A thing.
SCORE = const(0)  # 100 for each echo, less for each miss; 0 if this place is free
SURE = const(1)
GAP_UM = const(2)
DRIFT_MM_S = const(3)  # how much faster it comes nearer than our own motion explains
ECHOES = const(4)  # in the filter's memory
LEEWAY_UM = const(5)  # how wrong our own travel since its last echo may be
QUIET_MS = const(6)  # since its last echo
MISSES = const(7)  # readings since its last echo
INTERVAL = const(8)  # readings from one of its echoes to the next, in 16ths
TURNED_MDEG = const(9)  # our turn since its last echo
COSINE = const(10)  # of its bearing: 256 straight ahead, -256 behind
HEARD_AT_MM = const(11)
FARTHEST_MM = const(12)
AGE_MS = const(13)
ANSWERS_AT_REST = const(14)  # how well it answers while we stand still
STAYS = const(15)  # 1 if silence would not show that it has left
LOST = const(16)  # 1 if it is silent, and remembered
TOWARD = const(17)  # the share of our own speed that closes the gap, in 256ths
ARRIVAL = const(18)  # one of the three below
USUAL_DRIFT_MM_S = const(19)
IN_A_CURVE = const(20)  # 1 if we were curving at its last echo
GAP_MM = const(21)  # GAP_UM, rounded
NEARED = const(22)  # 1 if we were driving up to it at its last echo
REBOUND_MM = const(23)  # how much too near it is, if its last echo was a ghost
THING_SIZE = const(24)
WAS_THERE = const(0)  # first heard at rest or in a turn
FOUND = const(1)  # first heard while driving straight
STEPPED_IN = const(2)  # and just before, the sensor could hear past its place

SENSOR_SIZE = const(FIRST_THING + 4 * THING_SIZE)  # four things were enough in any room we tried


def new_state(parameters: "list[int]") -> "array[int]":
    # The robot's parameters come first, then each sensor's.
    robots = END - FIELDS
    sensors = (len(parameters) - robots) // SENSOR_PARAMETERS
    s = array("i", bytes(4 * (FIRST_SENSOR + sensors * SENSOR_SIZE)))
    for place in range(robots):
        s[FIELDS + place] = parameters[place]
    for place in range(sensors * SENSOR_PARAMETERS):
        sensor = FIRST_SENSOR + place // SENSOR_PARAMETERS * SENSOR_SIZE
        s[sensor + place % SENSOR_PARAMETERS] = parameters[robots + place]
        s[sensor + DISTANCE_MM] = NOTHING
    s[END] = len(s)
    s[THEN_MS] = s[CLOSE_UP_MM] = s[WAS_CLOSE_UP] = s[FED_GAP_MM] = NOTHING
    return s


def distance_mm(s: "array[int]", number: int) -> "int | None":
    # What the sensor with this number has in sight.
    gap_mm = s[FIRST_SENSOR + number * SENSOR_SIZE + DISTANCE_MM]
    return None if gap_mm == NOTHING else gap_mm


def sensor_ahead(s: "array[int]") -> int:
    # Where the slots begin of the sensor that gives the gap ahead: of those that look most nearly
    # ahead, the one with the nearest thing in sight.
    best, least_mm = FIRST_SENSOR, FAR_MM + 2
    sensor = FIRST_SENSOR
    while sensor < s[END]:
        gap_mm = FAR_MM + 1 if s[sensor + DISTANCE_MM] == NOTHING else s[sensor + DISTANCE_MM]
        if s[sensor + LEADS] and s[sensor + FACING_COSINE] > 0 and gap_mm < least_mm:
            best, least_mm = sensor, gap_mm
        sensor += SENSOR_SIZE
    return best
