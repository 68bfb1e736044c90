"""Fold a robot's profile, neuron and rule into the integers that the core runs on."""

import math

from stopline.tracker import ZERO
from stopline_host.errors import StoplineError
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

STEP_S = 0.02  # the board steps this often between readings
_WEAK_BRAKES = 1.5  # the core's guard allows for a stop this many times as long as configured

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
}


def fold(profile: Profile, neuron: Neuron, rule: Rule) -> list[int]:
    """The core's parameters, in the order of its table."""
    _check(profile, neuron, rule)
    at_rest_m, slope_s = neuron.stop_line(rule)
    period_ms = _milli(profile.front.period_s)
    # A dead sensor brakes within three periods or 50 ms, though a step may be 20 ms away.
    dead_ms = max(50, 3 * period_ms) - _milli(STEP_S)
    start = profile.start_duty
    max_duty = start + (1 - start) * speed_cap_mps(profile) / profile.top_speed_mps
    max_percent = max(1, math.floor(max_duty * 100 + 1e-6))
    return [
        round(at_rest_m * 16000) + ZERO,
        round(slope_s * 65536),
        int(profile.shadow),
        period_ms,
        # A sonar whose echo sticks still reports "nothing in range" once, and a healthy clone may
        # hold its echo for 200 ms. So a slow sensor's silence brakes before it latches.
        min(dead_ms, max(100, 2 * period_ms)),
        dead_ms,
        max(300, 3 * period_ms),
        max(11, 300 // period_ms),  # more strays than the longest recorded burst of ghosts
        _milli(profile.front.reach_m),
        _milli(_blind_m(profile)),
        max(3, _milli(profile.front.noise_m)),
        ("none", "single", "quadrature").index(profile.encoders),
        round(profile.metres_per_count * 1e6),
        # Long enough that one count moves the speed by about 0.05 m/s.
        min(max(40, _milli(profile.metres_per_count / 2 / 0.05)), 200),
        _milli(profile.top_speed_mps),
        math.floor(start * 100),
        min(round(profile.creep_duty * 100), max_percent),
        max_percent,
        _milli(profile.motor_lag_s),
        max(1, _milli(profile.brake_lag_s)),
        _milli(profile.brake_decel_mps2),
        _milli(_keep_m(profile)),
        _milli(_reaction_s(profile)),
        round(16 * max(1.25, profile.top_speed_mps)),  # an obstacle walks, or keeps pace with us
    ]


def guard_line_m(profile: Profile, speed_mps: float) -> float:
    """The distance at which the stopping-distance guard brakes."""
    return (
        _keep_m(profile)
        + _reaction_s(profile) * speed_mps
        + _WEAK_BRAKES * profile.stopping_distance_m(speed_mps)
    )


def stop_gap_m(
    profile: Profile, neuron: Neuron, rule: Rule, speed_mps: float
) -> tuple[float, float]:
    """How far from a fixed obstacle the robot starts to brake, and comes to rest."""
    at_rest_m, slope_s = neuron.stop_line(rule)
    neuron_m = 0.0 if profile.shadow else at_rest_m + slope_s * speed_mps
    brakes_at_m = max(neuron_m, guard_line_m(profile, speed_mps))
    late_m = (profile.front.delay_s + STEP_S / 2) * speed_mps
    return brakes_at_m, brakes_at_m - late_m - profile.stopping_distance_m(speed_mps)


def speed_cap_mps(profile: Profile) -> float:
    """The speed from which an obstacle at the edge of the sensor's reach is still avoided."""
    square = _WEAK_BRAKES / (2 * profile.brake_decel_mps2)
    linear = _WEAK_BRAKES * profile.brake_lag_s + _reaction_s(profile) + 2 * profile.front.period_s
    room_m = profile.front.reach_m - _keep_m(profile)
    cap = (math.sqrt(linear**2 + 4 * square * room_m) - linear) / (2 * square)
    return min(cap, profile.top_speed_mps)


def worst_stop_s(profile: Profile) -> float:
    """Time to fall from the top speed to 2 cm/s, with brakes as weak as the guard allows for."""
    speed_mps = max(speed_cap_mps(profile), 0.02)
    fading_s = profile.brake_lag_s * math.log(speed_mps / 0.02)
    return _WEAK_BRAKES * (fading_s + speed_mps / profile.brake_decel_mps2)


def _blind_m(profile: Profile) -> float:
    """With a rim, since the track lags and the zone's edge is not sharp."""
    return profile.front.blind_m + min(profile.front.blind_m / 4, 0.03)


def _keep_m(profile: Profile) -> float:
    """What the stopping-distance guard leaves: enough for the sensor still to see."""
    return max(0.08, _blind_m(profile) + 0.04)


def _reaction_s(profile: Profile) -> float:
    return profile.front.delay_s + profile.front.period_s + STEP_S


def _milli(value: float) -> int:
    return round(value * 1000)


def _check(profile: Profile, neuron: Neuron, rule: Rule) -> None:
    for name, (low, high) in LIMITS.items():
        of_sensor = name.removeprefix("sensor_")
        value = getattr(profile if name == of_sensor else profile.front, of_sensor)
        if not low <= value <= high:
            raise StoplineError(f"{name} is {value:g}; give a value from {low:g} to {high:g}")
    if profile.front.reach_m < _keep_m(profile) + 0.1:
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
