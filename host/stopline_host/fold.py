"""Fold a robot's profile, neuron and rule into the integers that the core runs on."""

import math

from stopline.core import state
from stopline_host.errors import StoplineError
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile

STEP_S = 0.02  # the board steps this often between readings
_WEAK_BRAKES = 1.5  # the core's guard allows for a stop this many times as long as configured
_LANE_M = 0.157  # half a small robot's width, and the gap to keep
_RUNNING_MPS = 2.2  # a ball, or a person

# What the core's integers can hold.
LIMITS = {
    "sensor_period_s": (0.002, 1.0),
    "sensor_delay_s": (0.0, 1.0),
    "sensor_reach_m": (0.2, 30.0),
    "sensor_blind_m": (0.0, 1.0),
    "sensor_noise_m": (0.0, 1.0),
    "top_speed_mps": (0.02, 15.0),
    "start_duty": (0.0, 0.9),
    "creep_duty": (0.01, 1.0),
    "motor_lag_s": (0.005, 5.0),
    "brake_lag_s": (0.0, 5.0),
    "brake_decel_mps2": (0.1, 100.0),
    "metres_per_count": (0.0, 0.1),
    "track_m": (0.03, 2.0),
}


def fold(profile: Profile, neuron: Neuron, rule: Rule) -> list[int]:
    """What `core.state.new_state` takes."""
    return list(named_parameters(profile, neuron, rule).values())


def named_parameters(profile: Profile, neuron: Neuron, rule: Rule) -> dict[str, int]:
    """The robot's parameters, then each sensor's, by the names and in the order of their slots."""
    _check(profile, neuron, rule)
    parameters = _in_order("", _of_robot(profile, neuron, rule))
    for sensor in profile.sensors:
        parameters |= _in_order(f"{sensor.name}.", _of_sensor(profile, sensor, neuron, rule))
    return parameters


def _in_order(prefix: str, values: dict[str, int]) -> dict[str, int]:
    def slot(name: str) -> int:
        return sum(getattr(state, part) for part in name.split("+"))

    return {prefix + name.lower(): values[name] for name in sorted(values, key=slot)}


def _of_robot(profile: Profile, neuron: Neuron, rule: Rule) -> dict[str, int]:
    at_rest_m, slope_s = neuron.stop_line(rule)
    # Without encoders the speed is only a guess from the duty, on the fast side.
    slowest = 1 if profile.encoders != "none" else 0.8 if profile.calibrated else 0.5
    values = {
        "LINE_AT_REST": round(at_rest_m * 256_000),
        "LINE_SLOPE": round(slope_s * 65536),
        "SHADOW": int(profile.shadow),
        "ENCODER_CHANNELS": ("none", "single", "quadrature").index(profile.encoders),
        "UM_PER_COUNT": round(profile.metres_per_count * 1e6),
        # Long enough that one count moves the speed by about 0.05 m/s.
        "SMOOTH_MS": min(max(40, _milli(profile.metres_per_count / 2 / 0.05)), 200),
        "TRACK_MM": _milli(profile.track_m),
        "TOP_MM_S": _milli(profile.top_speed_mps),
        "SLOWEST_SHARE": round(256 * slowest),
        "START_DUTY": math.floor(profile.start_duty * 100),
        "CREEP_DUTY": round(profile.creep_duty * 100),
        "MOTOR_LAG_MS": _milli(profile.motor_lag_s),
        "BRAKE_LAG_MS": max(1, _milli(profile.brake_lag_s)),
        "DECEL_MM_S2": _milli(profile.brake_decel_mps2),
    }
    for way, sign in ("AHEAD", 1), ("BEHIND", -1):
        leaders = [s for s in profile.sensors if _leads(profile, s) and sign * _cosine(s) > 0]
        safe_mps = min((_safe_speed_mps(profile, sensor) for sensor in leaders), default=math.inf)
        duty = profile.start_duty + (1 - profile.start_duty) * safe_mps / profile.top_speed_mps
        values[f"MOST_DUTY+{way}"] = max(1, math.floor(min(duty, 1) * 100 + 1e-6))
        values[f"MOST_MM_S+{way}"] = _milli(1.1 * safe_mps) if leaders else 0
    return values


def _of_sensor(
    profile: Profile, sensor: SensorProfile, neuron: Neuron, rule: Rule
) -> dict[str, int]:
    period_ms = _milli(sensor.period_s)
    # A dead sensor brakes within three periods or 50 ms, though a step may be 20 ms away.
    dead_ms = max(50, 3 * period_ms) - _milli(STEP_S)
    stale_m = 0.7 * sensor.delay_s * profile.top_speed_mps  # how much too long a reading may be
    aside_deg = min(abs(sensor.facing_deg), 180 - abs(sensor.facing_deg))
    return {
        "FACING_DEG": sensor.facing_deg,
        "FACING_COSINE": round(256 * _cosine(sensor)),
        "LEADS": int(_leads(profile, sensor)),
        "PERIOD_MS": period_ms,
        # A sonar whose echo sticks still reports "nothing in range" once. So a slow sensor's
        # silence brakes before it latches.
        "WARY_MS": min(dead_ms, max(100, 2 * period_ms)),
        "DEAD_MS": dead_ms,
        "REACH_MM": _milli(sensor.reach_m),
        "BLIND_MM": _milli(_blind_m(sensor)),
        "NOISE_MM": max(3, _milli(sensor.noise_m)),
        "WALK_MM_S": _milli(max(_RUNNING_MPS, profile.top_speed_mps)),
        # Fur and cloth swallow most of a sonar's pings. Light comes back from nearly anything.
        "MISS_COST": 9 if sensor.is_sonar else 14,
        # Three echoes, and from a quick sensor as many as come in 0.1 s, up to seven.
        "SURE_SCORE": min(max(280, 100 * 100 // period_ms), 700),
        "IN_LANE_MM": _leaves_the_lane_mm(aside_deg + sensor.narrow_deg) + _milli(stale_m),
        "BESIDE_MM": _leaves_the_lane_mm(aside_deg - sensor.wide_deg),
        "KEEP_MM": _milli(_keep_m(sensor)),
        "REACT_MS": _milli(_reaction_s(sensor)),
        "CALM_MM_S": _milli(_calm_speed_mps(profile, sensor, neuron, rule)),
        # A sonar loses a wall at a slant of about 30 degrees, so it takes 60 more to face along
        # it. Light comes back from a slanted wall, so what it loses in a turn is seldom one.
        "AWAY_MDEG": 60_000 if sensor.is_sonar else 25_000,
        # The longest recorded burst of ghosts is 10, and then a thing takes three echoes.
        "MOST_STRAYS": max(13, 300 // period_ms),
        "ON_SERVO": int(sensor.on_servo),
        "LOOKS_ALONE": int(not any(_covers(other, sensor) for other in profile.sensors)),
    }


def guard_line_m(profile: Profile, speed_mps: float, sensor: SensorProfile | None = None) -> float:
    """The distance at which the stopping-distance guard brakes; the front sensor's by default."""
    sensor = sensor or profile.front
    braking_m = _WEAK_BRAKES * profile.stopping_distance_m(speed_mps)
    return _keep_m(sensor) + _reaction_s(sensor) * speed_mps + braking_m


def stop_gap_m(
    profile: Profile, neuron: Neuron, rule: Rule, speed_mps: float
) -> tuple[float, float]:
    """How far from a fixed obstacle the robot starts to brake, and comes to rest."""
    speed_mps = min(speed_mps, _calm_speed_mps(profile, profile.front, neuron, rule))
    at_rest_m, slope_s = neuron.stop_line(rule)
    neuron_m = 0.0 if profile.shadow else at_rest_m + slope_s * speed_mps
    brakes_at_m = max(neuron_m, guard_line_m(profile, speed_mps))
    late_m = (profile.front.delay_s + STEP_S / 2) * speed_mps
    return brakes_at_m, brakes_at_m - late_m - profile.stopping_distance_m(speed_mps)


def speed_cap_mps(profile: Profile) -> float:
    """The fastest that the robot is let go ahead."""
    return min(_safe_speed_mps(profile, profile.front), profile.top_speed_mps)


def worst_stop_s(profile: Profile) -> float:
    """Time to fall from the top speed to 2 cm/s, with brakes as weak as the guard allows for."""
    speed_mps = max(speed_cap_mps(profile), 0.02)
    fading_s = profile.brake_lag_s * math.log(speed_mps / 0.02)
    return _WEAK_BRAKES * (fading_s + speed_mps / profile.brake_decel_mps2)


def _safe_speed_mps(profile: Profile, sensor: SensorProfile) -> float:
    """The speed from which an obstacle at the edge of the sensor's reach is still avoided."""
    return _speed_that_needs(profile, sensor, sensor.reach_m, -2 * sensor.period_s)


def _calm_speed_mps(profile: Profile, sensor: SensorProfile, neuron: Neuron, rule: Rule) -> float:
    """A little under the speed at which the guard's line overtakes the neuron's."""
    at_rest_m, slope_s = neuron.stop_line(rule)
    calm_mps = 0.8 * _speed_that_needs(profile, sensor, at_rest_m, slope_s)
    # If the neuron is off, or is first only at a crawl, there is nothing to slow down for.
    most_mps = state.FASTEST_MM_S / 1000
    return most_mps if profile.shadow or calm_mps < 0.1 else min(calm_mps, most_mps)


def _speed_that_needs(
    profile: Profile, sensor: SensorProfile, at_rest_m: float, slope_s: float
) -> float:
    """The speed at which the guard's line reaches `at_rest_m + slope_s * speed`."""
    square = _WEAK_BRAKES / (2 * profile.brake_decel_mps2)
    linear = _WEAK_BRAKES * profile.brake_lag_s + _reaction_s(sensor) - slope_s
    room_m = at_rest_m - _keep_m(sensor)
    if room_m <= 0:
        return 0.0
    return (math.sqrt(linear**2 + 4 * square * room_m) - linear) / (2 * square)


def _cosine(sensor: SensorProfile) -> float:
    return math.cos(math.radians(sensor.facing_deg))


def _leads(profile: Profile, sensor: SensorProfile) -> bool:
    """Whether it looks ahead, or behind, about as squarely as any sensor does."""
    way = math.copysign(1, _cosine(sensor))
    best = max(way * _cosine(other) for other in profile.sensors)
    return abs(_cosine(sensor)) > max(best - 0.05, 0.45)


def _covers(other: SensorProfile, sensor: SensorProfile) -> bool:
    """Whether another sensor keeps watch while a servo turns this one away."""
    apart_deg = abs((other.facing_deg - sensor.facing_deg + 180) % 360 - 180)
    return other is not sensor and apart_deg <= other.wide_deg


def _leaves_the_lane_mm(angle_deg: float) -> int:
    """How far along a ray at this angle to our path a point is beside the path."""
    sine = math.sin(math.radians(min(angle_deg, 90)))
    return min(_milli(_LANE_M / sine), state.FAR_MM) if sine > 0 else state.FAR_MM


def _blind_m(sensor: SensorProfile) -> float:
    """With a rim, since the track lags and the zone's edge is not sharp."""
    return sensor.blind_m + min(sensor.blind_m / 4, 0.03)


def _keep_m(sensor: SensorProfile) -> float:
    """What the stopping-distance guard leaves: enough for the sensor still to see."""
    return max(0.08, _blind_m(sensor) + 0.04)


def _reaction_s(sensor: SensorProfile) -> float:
    return sensor.delay_s + sensor.period_s + STEP_S


def _milli(value: float) -> int:
    return round(value * 1000)


def _check(profile: Profile, neuron: Neuron, rule: Rule) -> None:
    for name, (low, high) in LIMITS.items():
        of_sensor = name.removeprefix("sensor_")
        for owner in (profile,) if name == of_sensor else profile.sensors:
            value = getattr(owner, of_sensor)
            if not low <= value <= high:
                raise StoplineError(f"{name} is {value:g}; give a value from {low:g} to {high:g}")
    if any(sensor.reach_m < _keep_m(sensor) + 0.1 for sensor in profile.sensors):
        raise StoplineError("sensor_reach_m leaves no room beyond sensor_blind_m; check both")
    if profile.encoders != "none" and profile.metres_per_count < 1e-5:
        raise StoplineError("an encoder count is under 0.01 mm; check the counts per wheel turn")
    if not (rule.margin_m > 0 and rule.headway_s >= 0):
        raise StoplineError("the margin must be above 0 m, and the headway at least 0 s")
    if not 0 < neuron.threshold < 1:
        raise StoplineError(f"the threshold is {neuron.threshold:g}; give one between 0 and 1")
    if not (neuron.distance_weight < 0 <= neuron.speed_weight):
        raise StoplineError(
            "this model is not more cautious when nearer and faster; train it on more runs"
        )
    at_rest_m, slope_s = neuron.stop_line(rule)
    if not (abs(at_rest_m) <= 30 and slope_s <= 30):
        raise StoplineError(
            f"the stop line ({at_rest_m:.3g} m + {slope_s:.3g} s x speed) is past the limit of "
            "30 m and 30 s; lower the margin or the headway"
        )
