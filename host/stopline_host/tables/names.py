"""What a header says about its column."""

import re
from functools import lru_cache

from stopline_host.tables import cells

# A column with one of these names, and a unit if it needs one, is read without asking.
_NAMES = {
    "time": "time, t, timestamp, timestamps, time stamp, elapsed, elapsed time, clock, uptime, "
    "ticks, datetime, date time",
    "distance": "distance, dist, d, range, gap, tof, sonar, lidar, ultrasonic, tof distance, "
    "sonar distance, lidar distance, obstacle distance",
    "speed": "speed, velocity, vel, v, own speed, wheel speed, robot speed",
    "closing_speed": "closing speed, closing, closing velocity, approach speed",
    "label": "label, labels, truth, actual, y true, true y, y test, y actual, true label, "
    "actual label, ground truth, should stop, must stop, stop needed",
    "prediction": "prediction, predictions, predicted, pred, y pred, y predicted, predicted y, "
    "predicted label, y hat, call, probability, prob, proba, y prob, y proba, y score",
    "true_distance": "true distance, true range, actual distance, distance true",
    "true_speed": "true speed, true closing speed, true closing, actual speed, speed true",
    "status": "status",
    "events": "events",
    "split": "split",
    "run": "run, run id, trial, group, session, episode, sensor id",
}
ROLES = tuple(_NAMES)
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split(", ")}
_FILLER = {"raw", "measured", "seen", "front", "in"}
UNITS_OF = {
    "time": cells.SECONDS,
    **dict.fromkeys(("distance", "true_distance"), cells.METRES),
    **dict.fromkeys(("speed", "closing_speed", "true_speed"), cells.METRES_PER_SECOND),
}

# A column whose name has one of these words may be offered, unless it has one of the last too.
_CUES = {
    "time": r"time|stamp|\b(t|ts|tiempo|temps|tempo|zeit)\b",
    "distance": r"\bdist|distance|range|\btof|sonar|lidar|ultras|abstand|entfernung|jarak"
    r"|\b(d|gap|spacing|front|ahead)\b",
    "label": r"label|truth|\b(true|actual|target|y)\b",
    "prediction": r"\bpred|\bprob|score|\bcall\b",
}
_SOMETHING_ELSE = re.compile(
    r"left|right|rear|back|side|down|travel|odom|kalman|filter|estim|thresh|setpoint|error|status"
    r"|\b(l|r|min|max|total|goal|desired|delta|std|var|id|kf|est|rate|count|echo|pulse|volts?)\b"
)

# Messages whose specifications fix their units, known by a set of fields. Each field has a role
# and a unit; where a role recurs, the first field that the table has takes it.
SHAPES = {
    # PX4's distance_sensor
    ("timestamp", "current_distance", "max_distance"): "time=timestamp:us quality=signal_quality "
    "distance=current_distance:m reach=max_distance blind=min_distance facing=orientation",
    # MAVLink's DISTANCE_SENSOR, which has PX4's names but not its units
    ("time_boot_ms", "current_distance", "max_distance"): "time=time_boot_ms:ms run=id "
    "distance=current_distance:cm reach=max_distance blind=min_distance facing=orientation",
    # ROS's sensor_msgs/Range, as rostopic, PlotJuggler and the usual bag readers write it
    ("range", "min_range", "max_range"): "distance=range:m reach=max_range blind=min_range "
    "run=frame_id time=%time:ns time=rosbagtimestamp:ns time=__time:s time=sec:s time=secs:s "
    "nanoseconds=nanosec nanoseconds=nsecs time=stamp:ns",
}


def field_of(header: str) -> str:
    """The last part of a name such as field.header.stamp or /sonar/range."""
    return re.split(r"[./]", cells.plain(header))[-1]


@lru_cache(1 << 12)
def split_header(header: str) -> tuple[str, str]:
    """('distance', 'mm') from Distance (mm), distance_mm, distanceMm and the like."""
    header = header.replace("ToF", "Tof").replace("LiDAR", "Lidar")
    words = re.findall(r"[^\W_]+|%", cells.plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))
    if words[-2:-1] == ["per"]:
        del words[-2]
    for length in (2, 1):
        unit = "/".join(words[-length:])
        if unit in cells.UNITS:
            return " ".join(words[:-length]), unit
    return " ".join(words), ""


def role_of(header: str) -> str | None:
    name, unit = split_header(header)
    if not name and unit in cells.SECONDS:
        return "time"
    return _ROLE_OF.get(" ".join(word for word in name.split() if word not in _FILLER))


def suggests(header: str, unit: str, role: str) -> bool:
    """Whether a name is evidence for a role. For a distance with no name at all, a unit is."""
    name = re.sub(r"\d+", " ", split_header(header)[0])
    if unit and unit not in UNITS_OF.get(role, ()):
        return False
    if known := role_of(header):
        return known == role
    is_cued = role in _CUES and re.search(_CUES[role], name) and not _SOMETHING_ELSE.search(name)
    return bool(is_cued or (unit and not name and role == "distance"))
