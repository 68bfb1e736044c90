"""The range sensors of robot.toml, and which of them can work together."""

from dataclasses import replace
from itertools import combinations
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from stopline_host.config.chips import i2c_between, uart_between
from stopline_host.config.parts import SENSORS, Sensor
from stopline_host.config.tables import FacingDeg, Gpio, PartName, Table, one_of
from stopline_host.profile import SensorProfile

MOST_SENSORS = 4
AHEAD_DEG = 15  # a sensor turned by no more than this looks ahead
FORWARD_DEG = 45  # and so do two, one to each side, that are turned by no more than this

_PIN_KEYS = {key for part in SENSORS.values() for key in part.pins | part.optional_pins}


def _pin(key: str) -> Any:
    users = {name: (part.pins | part.optional_pins).get(key) for name, part in SENSORS.items()}
    users = {name: label for name, label in users.items() if label}
    needed = any(key in part.pins for part in SENSORS.values())
    about = f"{', '.join(users)}: goes to the sensor's {next(iter(users.values()))}"
    return Field(default=None, description=about if needed else f"{about}; optional")


class Range(Table):
    """A range sensor. For several, write [[range]] above each one, and give each a name."""

    name: PartName = Field(default="front", description="for robot.distances_mm and the logs")
    sensor: Annotated[str, one_of(SENSORS)] = Field(description=", ".join(SENSORS))
    facing_deg: FacingDeg = Field(
        default=0, description="0 is ahead, positive to the left, 180 behind"
    )
    trigger: Gpio | None = _pin("trigger")
    echo: Gpio | None = _pin("echo")
    signal: Gpio | None = _pin("signal")
    tx: Gpio | None = _pin("tx")
    rx: Gpio | None = _pin("rx")
    sda: Gpio | None = _pin("sda")
    scl: Gpio | None = _pin("scl")
    xshut: Gpio | None = _pin("xshut")
    interrupt: Gpio | None = _pin("interrupt")
    period_s: float | None = Field(default=None, gt=0, description="time between readings")
    delay_s: float | None = Field(default=None, ge=0, description="age of a reading on arrival")
    reach_m: float | None = Field(default=None, gt=0, description="how far it reliably sees")
    blind_m: float | None = Field(default=None, ge=0, description="it cannot measure nearer")
    noise_m: float | None = Field(default=None, gt=0, description="one sigma, at about 1 m")

    @model_validator(mode="after")
    def _has_the_pins_of_its_sensor(self) -> Self:
        for key in self.part.pins:
            if getattr(self, key) is None:
                raise ValueError(f"the {self.sensor} needs `{key}`; add its GPIO number")
        for key in self.model_dump(exclude_none=True, include=_PIN_KEYS - self.pins().keys()):
            raise ValueError(f"the {self.sensor} has no `{key}` pin; remove that line")
        if (echo := self.wiring().get("echo", 0)) >= 32:
            raise ValueError(f"GPIO {echo} cannot time an echo; use one below 32")
        return self

    @property
    def part(self) -> Sensor:
        return SENSORS[self.sensor]

    @property
    def direction(self) -> str:
        """Its facing, in words."""
        turned = f"{abs(self.facing_deg)} degrees {'left' if self.facing_deg > 0 else 'right'}"
        return {0: "ahead", 180: "behind"}.get(abs(self.facing_deg), turned)

    def pins(self) -> dict[str, int | None]:
        return {key: getattr(self, key) for key in self.part.pins | self.part.optional_pins}

    def bus(self) -> dict[str, int]:
        if self.tx is not None and self.rx is not None:
            return {"uart": uart_between(self.tx, self.rx)}
        if self.sda is not None and self.scl is not None:
            return {"i2c": i2c_between(self.sda, self.scl)}
        return {}

    def wiring(self) -> dict[str, Any]:
        pins = (
            self.pins() if self.signal is None else dict.fromkeys(("trigger", "echo"), self.signal)
        )
        return self.model_dump(include={"name", "sensor", "facing_deg"}) | self.bus() | pins

    def profile(self) -> SensorProfile:
        usual = self.part.profile
        return replace(usual, **self.model_dump(include=set(vars(usual)), exclude_none=True))


def work_together(ranges: list[Range]) -> list[Range]:
    """Refuses sensors that cannot."""
    if not 1 <= len(ranges) <= MOST_SENSORS:
        raise ValueError(f"there are {len(ranges)} sensors; give from 1 to {MOST_SENSORS}")
    for one, other in combinations(ranges, 2):
        if one.name.casefold() == other.name.casefold():
            raise ValueError(f"two sensors are named {one.name!r}; give each its own `name`")
        if clash := _clash(one, other):
            raise ValueError(f"{one.name!r} and {other.name!r} are both {clash}")
    facings = [sensor.facing_deg for sensor in ranges if abs(sensor.facing_deg) <= FORWARD_DEG]
    if not (facings and min(facings) <= AHEAD_DEG and max(facings) >= -AHEAD_DEG):
        raise ValueError(
            "no sensor looks ahead, so nothing would stop the robot going forward; "
            "mount one with facing_deg = 0"
        )
    return ranges


def _clash(one: Range, other: Range) -> str | None:
    bus = one.bus() if one.bus() == other.bus() else {}
    if "uart" in bus:
        return f"on UART {bus['uart']}; the board has two, as on GPIO 0 and 1, and on 4 and 5"
    if "i2c" in bus and (
        (one.sda, one.scl) != (other.sda, other.scl) or None in (one.xshut, other.xshut)
    ):
        return (
            f"on I2C bus {bus['i2c']}; to share it, give them the same `sda` and `scl`, and each "
            "its own `xshut`. The board has two buses, as on GPIO 4 and 5, and on 26 and 27"
        )
    return None
