"""What the core believes about one robot, in SI units. Logs store it, field by field."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

_OF_THE_SENSOR = "sensor_"  # starts the front sensor's keys in robot.toml's [profile]


@dataclass(frozen=True)
class SensorProfile:
    name: str = "front"
    facing_deg: int = 0  # 0 is ahead, positive to the left, 180 behind
    period_s: float = 0.065
    delay_s: float = 0.01  # age of a reading when it arrives
    reach_m: float = 2.5  # how far an obstacle is reliably seen
    blind_m: float = 0.03  # nearer than this, readings mean nothing
    noise_m: float = 0.01  # one sigma, at about 1 m
    narrow_deg: float = 7.5  # half the narrowest beam that such a sensor may have
    wide_deg: float = 15.0  # and half the widest
    is_sonar: bool = True
    on_servo: bool = False


@dataclass(frozen=True)
class Profile:
    sensors: tuple[SensorProfile, ...] = (SensorProfile(),)  # in robot.toml's order
    top_speed_mps: float = 1.0  # at full duty; an overestimate is the safe side
    start_duty: float = 0.0  # speed is linear in duty, from 0 here to the top speed at 1
    creep_duty: float = 0.4  # the lowest duty at which the robot surely moves
    motor_lag_s: float = 0.2  # time constant of speed after a change of duty
    brake_lag_s: float = 0.25  # see stopping_distance_m
    brake_decel_mps2: float = 2.0
    encoders: Literal["none", "single", "quadrature"] = "none"
    metres_per_count: float = 0.0
    track_m: float = 0.155  # from one wheel to the other
    calibrated: bool = False  # its speed was measured on this board
    shadow: bool = False  # log the neuron, and let only the guards brake

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """From a run's or a board's settings. Version 1 has `sensor_*` keys, and no `sensors`."""
        sensors = [SensorProfile(**_known(SensorProfile, s)) for s in stored.get("sensors", [{}])]
        profile = replace(cls(**_known(cls, stored)), sensors=tuple(sensors))
        return profile._with_front(_known(SensorProfile, _of_the_sensor(stored)))

    @property
    def front_number(self) -> int:
        """The place of the sensor that looks most nearly ahead."""
        return min(range(len(self.sensors)), key=lambda n: abs(self.sensors[n].facing_deg))

    @property
    def front(self) -> SensorProfile:
        return self.sensors[self.front_number]

    def with_figures(self, **figures: Any) -> Self:
        """Changed by keys of robot.toml's [profile], where `sensor_*` is the front sensor."""
        own = {key: v for key, v in figures.items() if not key.startswith(_OF_THE_SENSOR)}
        return replace(self, **own)._with_front(_of_the_sensor(figures))

    def _with_front(self, figures: Mapping[str, Any]) -> Self:
        sensors = list(self.sensors)
        sensors[self.front_number] = replace(self.front, **figures)
        return replace(self, sensors=tuple(sensors))

    def speed_mps(self, duty: float) -> float:
        return self.top_speed_mps * max(0.0, duty - self.start_duty) / (1 - self.start_duty)

    def stopping_distance_m(self, speed_mps: float) -> float:
        """Travel from the brake command to rest.

        An electrical brake fades with speed, which gives the linear term; grip gives the square.
        """
        return self.brake_lag_s * speed_mps + speed_mps**2 / (2 * self.brake_decel_mps2)


def _of_the_sensor(figures: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.removeprefix(_OF_THE_SENSOR): value
        for key, value in figures.items()
        if key.startswith(_OF_THE_SENSOR)
    }


def _known(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """A later release may store more."""
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
