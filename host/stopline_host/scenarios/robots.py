"""Draw a robot: a kit's settings, and a body and sensors that owe nothing to those settings."""

import random
from dataclasses import dataclass
from functools import cache
from typing import Any

from stopline_host.config import KITS, RobotConfig, kit_table, load_robot, parse_robot
from stopline_host.sim.world.physics import Wheel

SONAR = "hc-sr04"
Layout = tuple[tuple[str, int], ...]  # each sensor's kind, as noise.py names it, and facing
Span = tuple[float, float]

_SPANS: dict[str, Span] = {
    "top_speed_mps": (0.45, 0.9),
    "start_duty": (0.1, 0.33),
    "lag_s": (0.08, 0.25),
    "brake_lag_s": (0.06, 0.25),
    "grip_mps2": (2.5, 5.0),
    "rolling_mps2": (0.3, 0.6),
    "mismatch": (-0.015, 0.015),
}
_XRP: dict[str, Span] = {"top_speed_mps": (0.28, 0.6), "brake_lag_s": (0.04, 0.15)}
_MAY_COAST: dict[str, Span] = {"brake_lag_s": (0.06, 0.5)}  # its brake may be only a coast
_KIT_SPANS: dict[str, dict[str, Span]] = {
    "pico-l298n": {"start_duty": (0.2, 0.33)},  # its bridge drops about 2 V
    "maker-pi-rp2040": _MAY_COAST,
    "picogo": _MAY_COAST,
    "kitronik-arp": _MAY_COAST,
    "yahboom-pico": _MAY_COAST,
    "sunfounder-4wd": _MAY_COAST,
    "freenove-4wd": _MAY_COAST,
    "xrp-beta": _XRP,
    "xrp": _XRP,
    "demo": {"top_speed_mps": (1.5, 2.0), "lag_s": (0.1, 0.3), "brake_lag_s": (0.1, 0.3)},
}
_ON_CARPET = 0.3  # of the robots
_LIGHT_SENSORS = ("vl53l1x", "vl53l1x-daylight", "tf-luna", "tfmini-s")
_HOME_BUILT = ("pico-drv8833", "pico-l298n")  # kits whose owners choose the sensor


@dataclass(frozen=True)
class Build:
    """A kit, as sold or with other sensors."""

    kit: str
    layout: Layout = ()

    def __str__(self) -> str:
        return self.kit + "".join(f" +{kind}" for kind in dict(self.layout))

    @property
    def config(self) -> RobotConfig:
        return _config(self)

    @property
    def sensor_kinds(self) -> list[str]:
        return [kind for kind, _ in self.layout] or [each.sensor for each in self.config.ranges]


@cache
def sonar_kits(*facings_deg: int) -> tuple[Build, ...]:
    """Every kit that comes with a sonar: as it is, or with sonars that face those ways."""
    layout = tuple((SONAR, facing_deg) for facing_deg in facings_deg)
    return tuple(Build(kit, layout) for kit in KITS if load_robot(kit).front.sensor == SONAR)


def light_kits(*kinds: str) -> tuple[Build, ...]:
    return tuple(Build(kit, ((kind, 0),)) for kit in _HOME_BUILT for kind in kinds)


def every_light_kit() -> tuple[Build, ...]:
    return (*light_kits(*_LIGHT_SENSORS), Build("demo"))


def every_kit() -> tuple[Build, ...]:
    """Most robots have a sonar, so those come up twice as often."""
    return 2 * sonar_kits() + every_light_kit()


@cache
def _config(build: Build) -> RobotConfig:
    stock = load_robot(build.kit)
    if not build.layout:
        return stock
    used = {pin for _, pin in stock.pins()}
    free = (pin for pin in (*range(23), *range(26, 29)) if pin not in used)
    old = [pin for each in stock.ranges for pin in (each.trigger, each.echo)]
    sensors = []
    for kind, facing_deg in build.layout:
        pins: dict[str, Any] = {"sda": 4, "scl": 5} if "vl53" in kind else {"tx": 4, "rx": 5}
        if kind == SONAR:
            pins = {key: old.pop(0) if old else next(free) for key in ("trigger", "echo")}
        name = {0: "front", 180: "rear"}.get(facing_deg, "left" if facing_deg > 0 else "right")
        sensor = kind.removesuffix("-daylight")
        sensors.append({"name": name, "sensor": sensor, "facing_deg": facing_deg, **pins})
    return parse_robot(kit_table(build.kit) | {"range": sensors})


@dataclass(frozen=True)
class Robot:
    """The truth about one robot."""

    build: Build
    figures: dict[str, float]  # of its Body
    metres_per_count: float
    quiet: bool  # its sensors have 1 mm of noise, rather than the recordings'
    flags_blind_zone: bool  # or else it reads anything there
    beam_width: float  # as beam_of takes them
    beam_slant: float
    calibration: dict[str, float]  # what `calibrate` would have stored, some time ago

    def speed_mps(self, duty: float) -> float:
        start = self.figures["start_duty"]
        speed_mps = self.figures["top_speed_mps"] * max(0.0, abs(duty) - start) / (1 - start)
        return speed_mps if duty > 0 else -speed_mps

    def duty(self, speed_mps: float) -> float:
        """The duty at which a wheel truly reaches that speed."""
        start = self.figures["start_duty"]
        duty = start + (1 - start) * abs(speed_mps) / self.figures["top_speed_mps"]
        return duty if speed_mps > 0 else -duty if speed_mps else 0.0

    def stop_m(self, speed_mps: float) -> float:
        return _stop_m(self.figures, speed_mps)


def draw_robot(rng: random.Random, builds: tuple[Build, ...], quiet: bool) -> Robot:
    build = rng.choice(builds)
    told = build.config.profile_for()
    spans = _SPANS | _KIT_SPANS.get(build.kit, {})
    figures = {name: rng.uniform(*span) for name, span in spans.items()}
    if rng.random() < _ON_CARPET:
        figures["start_duty"] += rng.uniform(0.02, 0.05)
        figures["rolling_mps2"] *= 2
    figures["track_m"] = told.track_m * rng.uniform(0.9, 1.1)
    figures["wheelspin"] = rng.choice((0.0, 1.0))
    return Robot(
        build,
        figures,
        metres_per_count=told.metres_per_count * rng.uniform(0.98, 1.02),
        quiet=rng.random() < 0.4 or quiet,
        flags_blind_zone=rng.random() < 0.75,
        beam_width=rng.random(),
        beam_slant=rng.random(),
        calibration=_stale_calibration(rng, figures),
    )


def _stale_calibration(rng: random.Random, figures: dict[str, float]) -> dict[str, float]:
    """The battery and the floor have changed: a stop is up to a third longer than this says."""
    top_mps, error = figures["top_speed_mps"], rng.uniform(0.75, 1.25)
    slow_s, fast_s = (error * _stop_m(figures, speed) / speed for speed in (top_mps / 2, top_mps))
    square = max((fast_s - slow_s) / (top_mps / 2), 0.005)
    return {
        "top_speed_mps": top_mps * rng.uniform(0.95, 1.2),
        "start_duty": figures["start_duty"],
        "creep_duty": figures["start_duty"] + 0.15,
        "motor_lag_s": figures["lag_s"],
        "brake_lag_s": max(slow_s - square * top_mps / 2, 0.0),
        "brake_decel_mps2": 1 / (2 * square),
    }


def _stop_m(figures: dict[str, float], speed_mps: float) -> float:
    brakes = (figures[name] for name in ("brake_lag_s", "grip_mps2", "rolling_mps2"))
    wheel = Wheel(speed_mps, 0.0, 1.0, *brakes)
    wheel.speed_mps = speed_mps
    travel_m = 0.0
    while wheel.speed_mps > 0:
        travel_m += wheel.advance(0.0, 1.0, 0.02)
    return travel_m
