# The runs behind `stopline calibrate`: one a press of the button, each faster than the last.
# They need no host. Their logs hold the measurements, and the guards stand behind every run.
from time import sleep_ms, ticks_diff, ticks_ms

from ..emitters import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HAND_AWAY_MS = const(700)
_STAND_MS = const(400)  # for a few readings of the starting place
_MIN_START_MM = const(1000)
_SHORTEST_MS = const(600)
_LONGEST_MS = const(3000)
_UNSEEN_MS = const(80)  # noise can hide the wall for a reading or two
_KEEP_MM = const(350)
_WRONG_WAY_MM = const(150)
# Until a stop has been seen: 0.4 m from 0.5 m/s, which is worse than most robots coast.
_FIRST_STOP = (400, 500)


def run(robot: "Any", duties: "tuple[float, ...]", rest_ms: int) -> None:
    last_mm, last_mm_s = _FIRST_STOP
    mm_s_per_duty = 0.0
    for duty in duties:
        stop = None
        while not stop:
            with robot:
                robot.wait_for_button()
            sleep_ms(_HAND_AWAY_MS)
            with robot:  # afresh, or it would remember the hand that carried it as an obstacle
                sleep_ms(_STAND_MS)
                stop = _approach(robot, duty, rest_ms, last_mm, last_mm_s, duty * mm_s_per_duty)
        last_mm, last_mm_s = stop
        mm_s_per_duty = last_mm_s / duty


def _approach(
    robot: "Any", duty: float, rest_ms: int, last_mm: int, last_mm_s: int, expected_mm_s: float
) -> "tuple[int, int] | None":
    # Returns how far the stop took and from what speed, or None if the run must be repeated.
    start_mm = gap_mm = robot.distance_mm or 0
    if start_mm < _MIN_START_MM:
        return None
    robot.drive(duty, duty)
    began_ms = ticks_ms()
    driven_ms = seen_ms = closing_mm_s = 0
    # A run ends when the controller so much as slows it, as a speed must be measured at one duty.
    while driven_ms < _LONGEST_MS and robot.reason == "clear":
        seen_mm = robot.distance_mm
        if seen_mm is not None:
            gap_mm, seen_ms = seen_mm, driven_ms
            closing_mm_s += (max(robot.closing_mm_s, 0) - closing_mm_s) // 4  # it is noisy
        if driven_ms - seen_ms > _UNSEEN_MS or gap_mm > start_mm + _WRONG_WAY_MM:
            break
        # The guards trust brakes that are not measured yet. This does not: at worst, a stop
        # grows with the square of the speed. The measured speed lags as the robot sets off.
        if gap_mm < _KEEP_MM + last_mm * (max(closing_mm_s, expected_mm_s) / last_mm_s) ** 2:
            break
        sleep_ms(10)
        driven_ms = ticks_diff(ticks_ms(), began_ms)
    robot.drive(0, 0)
    sleep_ms(rest_ms // 2)
    rest_mm = robot.distance_mm
    sleep_ms(rest_ms // 2)
    if driven_ms < _SHORTEST_MS or rest_mm is None or robot.latched:
        return None
    mean_mm_s = (start_mm - gap_mm) * 1000 // driven_ms  # the tracker's last word may be noise
    stop_mm = gap_mm - min(rest_mm, robot.distance_mm or rest_mm)
    return max(stop_mm, 0) + 10, max(closing_mm_s, mean_mm_s, 100)
