# The vocabulary of a step. These numbers are stored in logs, so they never change meaning.
from .emitters import const

TICKS_MASK = const(0x3FFFFFFF)  # times wrap, as ticks_ms() does on a board

# Status of a reading.
NO_READING = const(0)  # nothing arrived since the last step
VALID = const(1)
CLEAR = const(2)  # the sensor is alive and sees nothing in range
NEAR = const(3)  # something is too close to measure
FAULT = const(4)  # the sensor, or its wire, says that it is broken

# Events, one bit each. A level stays set while it is true; a pulse is set for one step.
BUMPER = const(1)  # level
STOP = const(2)  # pulse: the stop button, the stop key or robot.stop()
RESUME = const(4)  # pulse
PAUSED = const(8)  # level: flash is being written, so readings are not to be trusted
LATE = const(16)  # level: the board or the program stalled
LINK_LOST = const(32)  # pulse: a host that was driving fell silent
WAS_RESET = const(64)  # pulse: the watchdog reset the board during the last run
CRASHED = const(128)  # pulse: an exception in the controller, or a nonsense request
MARK_MISS = const(256)  # pulse: a user's label; the core ignores it
MARK_FALSE_ALARM = const(512)  # likewise
BUMPER_BEHIND = const(1024)  # level
BLOCKED_AHEAD = const(2048)  # level: an infrared module sees something, or the table ends
BLOCKED_BEHIND = const(4096)  # likewise

# A reason is an index into this tuple.
REASONS = (
    # The motors follow the request, perhaps more slowly.
    "clear",
    "idle",
    "speed limit",
    "creeping",  # only in runs of format 1
    # Braking for an obstacle; releases by itself.
    "neuron",
    "stopping distance",
    "too close",
    "echo lost",
    # Braking until the controller can see again; releases by itself.
    "waiting for sensor",
    "saving log",
    "overdue",
    # Latched until RESUME.
    "sensor fault",
    "encoder fault",
    "stall",
    "weak brakes",
    "bump",
    "stop button",
    "link lost",
    "watchdog",
    "program error",
)
FIRST_BRAKING = const(4)
FIRST_WAITING = const(8)
FIRST_LATCHED = const(11)

BRAKE = const(0x8080)  # two zero duties, in a request packed as left + 128 | right + 128 << 8
