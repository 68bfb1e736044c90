"""From the calibration runs to a robot's speed, stopping curve, delay and noise.

A stop is the range at the brake command less the range at rest, so it includes any slide that
encoders would miss.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog, nnls

from stopline_host.fold import LIMITS
from stopline_host.runs import Run
from stopline_host.workshop.approaches import Floats, find_approaches, spread
from stopline_host.workshop.motion import COUNT_SCALE, DEAD_S, DELAY_S, LAG_S, Motion

# The curve clears the best fit to the stops by that fit's uncertainty, and by a share for what
# two terms cannot follow.
_SIGMAS = 3.0
_SPARE_SHARE = 0.05
_SPARE_M = 0.008
_SPARE_BELOW_M = 0.013
_CREEP_ABOVE_START = 0.15  # it takes more to start a wheel than to keep it turning


@dataclass(frozen=True)
class Stop:
    duty: float
    steady_mps: float  # the speed that this duty leads to
    speed_mps: float  # at the brake command
    distance_m: float
    error_m: float  # one sigma


@dataclass(frozen=True)
class Calibration:
    stops: list[Stop]
    figures: dict[str, float]  # by the keys of robot.toml's [profile]


def fit_calibration(runs: list[Run]) -> Calibration:
    approaches, assumed = find_approaches(runs), runs[0].profile
    motion = Motion(approaches, assumed)
    stops, p = _stops(motion), motion.p
    start_duty, top_speed_mps = _speed_line(stops)
    brake_lag_s, brake_decel_mps2 = _stopping_curve(stops, top_speed_mps)
    rest_noise_m = spread(np.concatenate([a.rest_m - a.rest_m.mean() for a in approaches]))
    figures = {
        "top_speed_mps": top_speed_mps,
        "start_duty": start_duty,
        "creep_duty": min(start_duty + _CREEP_ABOVE_START, stops[0].duty),
        "motor_lag_s": p[LAG_S],
        "brake_lag_s": brake_lag_s,
        "brake_decel_mps2": brake_decel_mps2,
    }
    # The defaults allow for worse than one flat wall shows, such as a lost echo or a soft thing.
    # So a figure is kept only where this sensor did worse still.
    sensor = assumed.front
    for name, measured, usual in (
        ("sensor_period_s", approaches[0].period_s, sensor.period_s),
        ("sensor_delay_s", p[DELAY_S] + p[DEAD_S], sensor.delay_s),
        ("sensor_noise_m", rest_noise_m, sensor.noise_m),
    ):
        if measured > usual:
            figures[name] = measured
    if motion.counted:
        figures["metres_per_count"] = p[COUNT_SCALE] * assumed.metres_per_count
    return Calibration(stops, {name: float(f"{value:.4g}") for name, value in figures.items()})


def _stops(motion: Motion) -> list[Stop]:
    at_brake = motion.at_brake(motion.p)
    nudged = [motion.at_brake(motion.p + step) for step in 1e-5 * np.eye(len(motion.p))]
    slopes = (np.array(nudged) - at_brake) / 1e-5
    stops = []
    for index, approach in enumerate(motion.approaches):
        speed_mps, range_m = at_brake[:, index]
        distance_m = max(range_m - approach.rest_m.mean(), 0)
        # An error in the speed moves the stop along the curve, which at worst is a square.
        slope = slopes[:, :, index] @ (-2 * distance_m / speed_mps, 1)
        variance = slope @ motion.covariance @ slope + approach.rest_m.var() / len(approach.rest_m)
        error_m = max(variance**0.5, 0.001)
        stops.append(Stop(approach.duty, motion.steady_mps[index], speed_mps, distance_m, error_m))
    return stops


def _speed_line(stops: list[Stop]) -> tuple[float, float]:
    """The start duty and the top speed of a line that no measured speed is above."""
    duty, speed = np.array([(stop.duty, stop.steady_mps) for stop in stops]).T
    slope, intercept = np.polyfit(duty, speed, 1)
    start = float(np.clip(-intercept / slope, 0, duty.min() - 0.05)) if slope > 0 else 0.0
    return start, float(np.max(speed * (1 - start) / (duty - start)))


def _stopping_curve(stops: list[Stop], top_speed_mps: float) -> tuple[float, float]:
    """The lag and deceleration of the lowest curve that is safely above the stops."""
    speed, distance, error = np.array([(s.speed_mps, s.distance_m, s.error_m) for s in stops]).T
    terms = _terms(speed)
    weighted = terms / error[:, None]
    best = nnls(weighted, distance / error)[0]
    fitted = terms @ best
    variance = np.diag(terms @ np.linalg.pinv(weighted.T @ weighted) @ terms.T)
    least = np.maximum(fitted + _SIGMAS * np.sqrt(variance), distance)
    least = np.maximum(least, np.maximum(fitted * (1 + _SPARE_SHARE), fitted + _SPARE_M))
    # Above the speeds seen, the worst is a slide. Below them, it is a brake that fades.
    slowest, fastest = speed.argmin(), speed.argmax()
    terms = _terms(np.append(speed, [speed[slowest] / 2, top_speed_mps]))
    fading_m = min(least[slowest] / 2, terms[-2] @ best + _SPARE_BELOW_M)
    sliding_m = fitted[fastest] * (top_speed_mps / speed[fastest]) ** 2
    least = np.append(least, [fading_m, sliding_m])
    bounds = (0, None), (1 / (2 * LIMITS["brake_decel_mps2"][1]), None)
    lag_s, square = linprog(terms.sum(axis=0), -terms, -least, bounds=bounds).x
    return lag_s, 1 / (2 * square)


def _terms(speed_mps: Floats) -> Floats:
    return np.column_stack([speed_mps, speed_mps**2])
