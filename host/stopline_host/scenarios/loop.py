"""Drive one controller through one case."""

import math
from dataclasses import dataclass

from stopline import codes
from stopline_host.fold import STEP_S
from stopline_host.scenarios.cases import HALF_WIDTH_M, RUN_UP_S, SENSOR_KINDS, Case
from stopline_host.scenarios.controllers import Controller, Reference
from stopline_host.sim.noise import SENSORS, RangeNoise, Rng
from stopline_host.sim.physics import Wheel

AVOIDABLE_GAP_M = 0.05


@dataclass(frozen=True)
class Outcome:
    impact_mps: float | None
    least_gap_m: float  # while the obstacle was in the path
    final_gap_m: float
    slowest_mps: float
    travel_m: float
    seconds: float  # simulated, with the run-up


class Scene:
    """A case laid out in time. Every controller gets the same moments and the same noise."""

    def __init__(self, case: Case) -> None:
        self.case = case
        period_s = case.profile.front.period_s
        parts = max(1, round(period_s / STEP_S))
        jitter = Rng(case.seed + 1)
        # (time, time since the last moment, whether a reading arrives, obstacle ahead, aside)
        self.moments: list[tuple[float, float, bool, float, float]] = []
        time_s = 0.0
        while time_s < RUN_UP_S + case.seconds:
            dt_s = period_s * jitter.uniform(0.9, 1.1) / parts
            for part in range(parts):
                time_s += dt_s
                scene_s = time_s - RUN_UP_S
                place = case.obstacle.ahead_m(scene_s), case.obstacle.aside_m(scene_s)
                self.moments.append((time_s, dt_s, part == parts - 1, *place))

    def is_avoidable(self) -> bool:
        return self.drive(Reference(self.case)).least_gap_m >= AVOIDABLE_GAP_M

    def drive(self, controller: Controller) -> Outcome:
        case = self.case
        wheel = Wheel(*case.body)
        sensor = SENSORS[case.sensor]
        rng = Rng(case.seed)
        noise = RangeNoise(sensor, rng)
        spread = math.tan(math.radians(SENSOR_KINDS[case.sensor][1]))
        delay_s, cover_m = case.profile.front.delay_s, case.obstacle.cover_m
        vanishes_at_s = RUN_UP_S + case.obstacle.vanishes_at_s
        reference = controller if isinstance(controller, Reference) else None
        step, advance = controller.step, wheel.advance
        odometer_m = origin_m = duty = before_m = 0.0
        gap_m = least_m = slowest_mps = math.inf
        correct = 0
        impact_mps = None
        for time_s, dt_s, reads, ahead_m, aside_m in self.moments:
            odometer_m += advance(duty, 0.0 if duty else 1.0, dt_s)
            speed_mps = wheel.speed_mps
            status, range_m = codes.CLEAR if reads else codes.NO_READING, 0.0
            if time_s < RUN_UP_S:
                origin_m, before_m = odometer_m, ahead_m
                duty = step(time_s, status, range_m, odometer_m, speed_mps)
                continue
            gap_m = ahead_m + origin_m - odometer_m
            closing_mps = (before_m - gap_m) / dt_s
            if speed_mps < slowest_mps:
                slowest_mps = speed_mps
            if aside_m < HALF_WIDTH_M and before_m > 0:
                if gap_m < least_m:
                    least_m = gap_m
                if gap_m <= 0:
                    impact_mps = closing_mps
                    break
            before_m = gap_m
            if reads:
                in_view = gap_m > 0 and aside_m < spread * gap_m and aside_m < cover_m
                in_view = in_view and time_s < vanishes_at_s
                true_m = None
                if in_view:
                    true_m = gap_m + closing_mps * delay_s
                elif case.backdrop_m is not None:
                    true_m = case.backdrop_m + origin_m - odometer_m + speed_mps * delay_s
                seen_m = noise.measure(true_m)
                blind = true_m is not None and true_m < sensor.blind_m
                if blind:  # a sensor does not flag its blind zone
                    seen_m = rng.uniform(0.0, 1.0)
                if seen_m is not None:
                    status, range_m = codes.VALID, seen_m
                if reference and reference.brakes_at_s == math.inf:
                    correct = correct + 1 if in_view and noise.correct and not blind else 0
                    if correct == 3:
                        reference.brakes_at_s = time_s + 0.9 * case.profile.front.period_s
            duty = step(time_s, status, range_m, odometer_m, speed_mps)
        return Outcome(impact_mps, least_m, gap_m, slowest_mps, odometer_m - origin_m, time_s)
