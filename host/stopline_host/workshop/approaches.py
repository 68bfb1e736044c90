"""Find the approaches to a wall in the calibration runs, and where each came to rest."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.errors import NotMetError
from stopline_host.runs import Run

Floats = NDArray[np.float64]

DUTIES = (0.5, 0.75, 1.0)
REST_MS = 3500  # for which the robot stands after each stop
WILD_SIGMAS = 4.0

_REST_WINDOW_S = 0.7
_LEAST_READINGS = 5
_SHORTEST_S = 0.5
_LEAST_TRAVEL_M = 0.1
_WRONG_WAY_M = 0.03


@dataclass(frozen=True)
class Approach:
    """One drive at the wall. Times count from the moment that the motors were switched on."""

    duty: float
    brake_s: float
    time_s: Floats  # of the readings, until it has stood for a while
    range_m: Floats
    step_s: Floats  # of the encoder counts while driven
    counts: Floats  # so far, as the mean of both wheels
    period_s: float  # between readings
    rest_m: Floats  # good readings after it had come to rest


def spread(errors: Floats) -> float:
    """One sigma of errors that have wild ones among them."""
    # The floor keeps a lidar's whole centimetres from passing for no noise and some outliers.
    near = np.abs(errors) <= max(6 * np.median(np.abs(errors)), 0.015)
    return max(float(np.sqrt(np.mean(errors[near] ** 2))), 0.002)


def find_approaches(runs: list[Run]) -> list[Approach]:
    """The last try at each duty. The board repeats a run until one is good."""
    last = {int(run.want_left.max()) / 100: run for run in runs if run.left_duty.any()}
    for number, duty in enumerate(DUTIES, 1):
        if duty not in last:
            if last:
                _approach(last[max(last)])  # raises, if it knows what was wrong with that one
            raise NotMetError(
                f"run {number} of {len(DUTIES)} was not made; calibrate again, and repeat the "
                "runs until the LED stays off"
            )
    return [_approach(last[duty]) for duty in DUTIES]


def _approach(run: Run) -> Approach:
    # If the controller slowed it, the board braked a moment later. To count the stop from the
    # slowing errs on the long side.
    driving = run.left_duty == run.want_left.max()
    start = int(driving.argmax())
    brake = start + int(driving[start:].argmin())
    duty = int(run.want_left.max()) / 100
    time_s = run.time_s - run.time_s[start]
    brake_s = float(time_s[brake])
    range_m = run.range_mm / 1000
    valid = (run.status == codes.VALID) & (run.events & (codes.PAUSED | codes.LATE) == 0)
    driven = valid & (time_s <= brake_s)
    name = f"the run at {duty:.0%} duty"
    if len(latched := run.reason[run.reason >= codes.FIRST_LATCHED]):
        raise NotMetError(
            f"{name} ended with '{codes.REASONS[latched[0]]}'; "
            "run `stopline check`, and calibrate again"
        )
    rest_m, rested_s = _rest(time_s[valid] - brake_s, range_m[valid])
    # Ghosts are short readings, so a high quantile is where it set out.
    nearer_m = 0.0 if rest_m is None else np.quantile(range_m[valid][:9], 0.7) - rest_m.mean()
    if nearer_m < -_WRONG_WAY_M:
        raise NotMetError(f"{name} led away from the wall; run `stopline check`")
    if brake_s < _SHORTEST_S or np.count_nonzero(driven & (time_s > 0)) < _LEAST_READINGS:
        raise NotMetError(
            f"{name} was cut short ({codes.REASONS[run.reason[brake]]}); start farther from the "
            "wall, facing it squarely with nothing near the path, and calibrate again"
        )
    if rest_m is None:
        raise NotMetError(
            f"{name} was not seen at rest; calibrate again, and leave the robot alone for "
            f"{REST_MS / 1000:.0f} s after each stop"
        )
    if nearer_m < _LEAST_TRAVEL_M:
        raise NotMetError(
            f"{name} did not get nearer to the wall; see to the motor battery, run "
            "`stopline check`, and calibrate again"
        )
    steps = slice(start + 1, brake + 1)
    counts = np.cumsum(run.left_counts[steps] + run.right_counts[steps]) / 2
    period_s = float(np.median(np.diff(time_s[valid])))
    undisturbed = valid & (time_s <= brake_s + rested_s)
    readings = time_s[undisturbed], range_m[undisturbed]
    return Approach(duty, brake_s, *readings, time_s[steps], counts, period_s, rest_m)


def _rest(after_s: Floats, range_m: Floats) -> tuple[Floats | None, float]:
    """The readings from when the range has settled until the robot is picked up, and that time."""
    windows = [
        np.flatnonzero((after_s > begin_s) & (after_s <= begin_s + _REST_WINDOW_S))
        for begin_s in np.arange(0, REST_MS / 1000, _REST_WINDOW_S)
    ]
    settled: list[int] = []
    for first, second in pairwise(window for window in windows if len(window) >= _LEAST_READINGS):
        earlier, later = range_m[first], range_m[second]
        # The earlier of the first two that agree may still have crept, and is left out.
        sigma_m = spread(later - np.median(later))
        if abs(np.median(earlier) - np.median(later)) <= 0.004 + sigma_m and sigma_m < 0.1:
            settled.extend(second)
        elif settled:
            break
    if not settled:
        return None, 0.0
    rest_m = range_m[settled]
    errors = rest_m - np.median(rest_m)
    return rest_m[np.abs(errors) <= WILD_SIGMAS * spread(errors)], after_s[settled[-1]]
