"""What was really in front of each sensor."""

from dataclasses import dataclass

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import onsets
from stopline_host.evaluation.trace import MOVING_MPS, Trace, toward
from stopline_host.evaluation.truth.hindsight import (
    GHOST_S,
    falling_mps,
    look_back,
    slope,
    too_close,
)
from stopline_host.evaluation.truth.soft import behind_soft_things
from stopline_host.profile import SensorProfile

SLIDE_S = 2.0  # a robot may roll on for this long, whatever its wheels say
_BLIND_EDGE_M = 0.03


@dataclass(frozen=True)
class Ahead:
    """Along one sensor's beam, with one entry a step."""

    sensor: SensorProfile
    noise_m: float
    travel_m: Floats  # the robot's own, toward what the sensor sees
    speed_mps: Floats
    range_m: Floats  # this sensor's readings; NaN at the other steps
    believed: Flags  # a reading of a real thing, and no ghost
    track: Indices  # the same while one thing stays in sight; -1 for none
    distance_m: Floats  # NaN where nothing is known to be there
    closing_mps: Floats
    falling_mps: Floats  # the same by the readings alone, without the wheels

    @property
    def patience_s(self) -> float:
        """Ghosts and dropouts may put the third reading of a thing off, but not for ever."""
        return max(0.5, 4 * self.sensor.period_s)


def find_ahead(trace: Trace, true_m: Floats | None, true_mps: Floats | None) -> list[Ahead]:
    """For each sensor that the robot can drive toward. A table may give the true values."""
    sensors = enumerate(trace.profile.sensors)
    return [_ahead(trace, number, true_m, true_mps) for number, each in sensors if toward(each)]


def _ahead(trace: Trace, number: int, true_m: Floats | None, true_mps: Floats | None) -> Ahead:
    time_s, sensor = trace.time_s, trace.profile.sensors[number]
    its = trace.sensor == number
    travel_m = trace.travel_m * toward(sensor) if sensor.facing_deg else trace.travel_m
    range_m = np.where(its & (trace.status == codes.VALID), trace.range_m, np.nan)
    range_m[its & (trace.status == codes.NEAR)] = sensor.blind_m
    if sensor.is_sonar:
        read = np.flatnonzero(np.isfinite(range_m))
        heard = time_s[read], range_m[read] + travel_m[read], trace.leg[read]
        range_m[read[behind_soft_things(*heard, sensor.noise_m)]] = np.nan
    blind = np.flatnonzero(
        too_close(range_m, sensor.noise_m, sensor.blind_m) if sensor.blind_m else []
    )
    range_m[blind] = np.nan
    is_recording = trace.kind == "recording"
    pings = np.cumsum(its & trace.is_reading) if sensor.is_sonar and not is_recording else None
    seen = look_back(time_s, range_m, travel_m, trace.leg, sensor.noise_m, pings)
    distance_m, closing_mps = seen.distance_m, seen.closing_mps
    distance_m -= closing_mps * sensor.delay_s
    if true_m is not None:
        known = np.isfinite(true_m)
        smoothed = look_back(time_s, true_m, travel_m, trace.leg, sensor.noise_m)
        distance_m[known] = true_m[known]
        closing_mps[known] = np.nan_to_num(smoothed.closing_mps[known])
    if true_mps is not None:
        np.copyto(closing_mps, true_mps, where=np.isfinite(true_mps))

    speed_mps = slope(time_s, travel_m)
    distance_m[blind], closing_mps[blind] = sensor.blind_m / 2, speed_mps[blind]
    return Ahead(
        sensor=sensor,
        noise_m=seen.noise_m,
        travel_m=travel_m,
        speed_mps=speed_mps,
        range_m=range_m,
        believed=seen.believed,
        track=seen.track,
        distance_m=distance_m,
        closing_mps=closing_mps,
        falling_mps=closing_mps if is_recording else falling_mps(time_s, range_m, seen),
    )


def follow_into_blind_zone(trace: Trace, ahead: Ahead) -> None:
    """Readings there mean nothing, so the thing is kept in place until the robot is still."""
    if trace.kind == "recording":
        return
    time_s, distance_m, closing_mps = trace.time_s, ahead.distance_m, ahead.closing_mps
    rolling = ahead.speed_mps > MOVING_MPS
    edge_m = ahead.sensor.blind_m + _BLIND_EDGE_M + closing_mps * GHOST_S / 2
    within_s = max(2 * GHOST_S, 3 * ahead.sensor.period_s)
    soon = np.searchsorted(time_s, time_s + within_s).clip(max=rolling.size - 1)
    good = np.cumsum(ahead.believed & (distance_m < edge_m + 0.1))
    fading = (good[soon] - good) * ahead.sensor.period_s < within_s / 2
    blind = rolling & fading & (distance_m < edge_m)
    ends = np.r_[np.flatnonzero(~rolling | (np.diff(trace.leg, prepend=0) != 0)), rolling.size]
    done = 0
    for step in np.flatnonzero(onsets(blind)):
        if step >= done:
            limit = np.searchsorted(time_s, time_s[step] + SLIDE_S)
            done = min(ends[np.searchsorted(ends, step, "right")], limit)
            gone_m = ahead.travel_m[step:done] - ahead.travel_m[step]
            distance_m[step:done] = np.maximum(distance_m[step] - gone_m, 0)
            closing_mps[step:done] = ahead.speed_mps[step:done]
