"""What `deploy` says of how a robot will stop, and of any way in which that has got worse."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from stopline_host.config import RobotConfig
from stopline_host.config.ranges import FORWARD_DEG
from stopline_host.fold import speed_cap_mps, stop_gap_m
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

Settings = dict[str, Any]

_NOTICEABLE_M = 0.015


@dataclass(frozen=True)
class _Controller:
    profile: Profile
    neuron: Neuron
    rule: Rule

    @classmethod
    def of(cls, settings: Settings) -> Self:
        profile, neuron, rule = settings["profile"], settings["neuron"], settings["rule"]
        return cls(Profile.from_stored(profile), Neuron(**neuron), Rule(**rule))

    def brakes_at_m(self, speed_mps: float) -> float:
        return stop_gap_m(self.profile, self.neuron, self.rule, speed_mps)[0]

    def speeds_mps(self) -> list[float]:
        return [speed_cap_mps(self.profile) * tenth / 10 for tenth in range(1, 11)]


def describe_stopping(
    config: RobotConfig, board_id: str | None, settings: Settings, replaced: Settings | None = None
) -> list[str]:
    now = _Controller.of(settings)
    profile = now.profile
    speed_mps = min(profile.speed_mps(config.cruise_percent / 100), speed_cap_mps(profile))
    brakes_m, rests_m = stop_gap_m(profile, now.neuron, now.rule, speed_mps)
    lines = [
        f"At {config.cruise_percent}% duty ({speed_mps:.2f} m/s) it brakes about "
        f"{brakes_m:.2f} m from an obstacle, and stops about {rests_m:.2f} m from it."
    ]
    calibrated = board_id in config.calibration
    if not calibrated and config.profile.brake_lag_s is config.profile.brake_decel_mps2 is None:
        lines.append("That assumes weak brakes; `stopline calibrate` measures them.")
    elif not calibrated:
        lines.append("That trusts the brakes in [profile]; `stopline calibrate` measures them.")
    lines += _unheard(profile)
    if profile.shadow:
        lines.append("Shadow mode: the neuron is only logged, and the guards do the braking.")
    elif now.neuron != Neuron():
        lines += _inside_the_rule(now)
    if replaced:
        with suppress(KeyError, TypeError):  # settings of another release cannot be compared
            lines += _worse_than(_Controller.of(replaced), now)
            if replaced["fitted_on"] and not settings["fitted_on"]:
                lines.append("Its model is back to the lesson's.")
            if (before := replaced["neuron"]["threshold"]) != now.neuron.threshold:
                lines.append(f"Its threshold is now {now.neuron.threshold:g}, not {before:g}.")
            if calibrated and _parts(replaced) != _parts(settings):
                lines.append(
                    "Its parts have changed; if it was calibrated before that, do it again."
                )
    return lines


def _unheard(profile: Profile) -> list[str]:
    forward = [sensor for sensor in profile.sensors if abs(sensor.facing_deg) <= FORWARD_DEG]
    if len(forward) == 1 and forward[0].is_sonar:
        return [
            "One sonar cannot hear a wall that it meets at a slant; two more, at 40 degrees left "
            "and right, or a VL53L1X in its place, cure that."
        ]
    if abs(profile.front.facing_deg) > profile.front.wide_deg:
        return ["No sensor looks straight ahead, so a thin thing there goes unseen; add one."]
    return []


def _inside_the_rule(now: _Controller) -> list[str]:
    speed_mps = min(now.speeds_mps(), key=lambda v: now.rule.slack_m(now.brakes_at_m(v), v))
    late_m = -now.rule.slack_m(now.brakes_at_m(speed_mps), speed_mps)
    if late_m < _NOTICEABLE_M:
        return []
    return [
        f"Warning: at {speed_mps:.2f} m/s this model brakes {late_m:.2f} m later than [rule] "
        "asks. Lower its threshold, train it on more approaches, or deploy with --model none."
    ]


def _worse_than(before: _Controller, now: _Controller) -> list[str]:
    speed_mps = max(now.speeds_mps(), key=lambda v: before.brakes_at_m(v) - now.brakes_at_m(v))
    before_m, now_m = before.brakes_at_m(speed_mps), now.brakes_at_m(speed_mps)
    changes = {
        "shadow mode": now.profile.shadow and not before.profile.shadow,
        "threshold": now.neuron.threshold != before.neuron.threshold,
        "model": now.neuron != replace(before.neuron, threshold=now.neuron.threshold),
        "rule": now.rule != before.rule,
        "calibration or profile": now.profile
        != replace(before.profile, shadow=now.profile.shadow),
    }
    lines = []
    if before_m - now_m >= _NOTICEABLE_M:
        lines.append(
            f"It brakes later than before: at {speed_mps:.2f} m/s, {now_m:.2f} m from an obstacle "
            f"instead of {before_m:.2f} m (changed: {', '.join(filter(changes.get, changes))})."
        )
    # A lost calibration, or another robot's, can leave the neuron's line where it was.
    before_m, now_m = (c.profile.stopping_distance_m(now.speeds_mps()[-1]) for c in (before, now))
    if before_m - now_m >= _NOTICEABLE_M:
        lines.append(
            f"It counts on better brakes than before: {now_m:.2f} m to stop from its top speed, "
            f"instead of {before_m:.2f} m."
        )
    return lines


def _parts(settings: Settings) -> tuple[str, str, str]:
    """Those that a calibration measures."""
    wiring, profile = settings["wiring"], Profile.from_stored(settings["profile"])
    front = wiring["ranges"][profile.front_number]
    return wiring["motors"]["bridge"], front["sensor"], profile.encoders
