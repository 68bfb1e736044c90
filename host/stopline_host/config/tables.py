"""The small tables of robot.toml. Each description becomes that key's comment in a new file."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from stopline.drivers import motor_names, pwm_pins
from stopline_host.config.chips import pwm_output, uart_between
from stopline_host.config.parts import BRIDGES, ENCODERS


def _in_whole_degrees(degrees: object) -> object:
    return round(degrees) if isinstance(degrees, float) and abs(degrees) <= 180 else degrees


def _is_a_plain_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not re.fullmatch(r"\w([\w -]{0,18}\w)?", name):
        raise ValueError(f'{name!r:.40} is no name; use up to 20 letters, like "front left"')
    return name


FacingDeg = Annotated[int, Field(ge=-180, le=180), BeforeValidator(_in_whole_degrees)]
PartName = Annotated[str, AfterValidator(_is_a_plain_name)]
Gpio = Annotated[int, Field(ge=0)]
Level = Annotated[int, Field(ge=0, le=1)]


def one_of(records: Mapping[str, Any]) -> AfterValidator:
    """Accepts the name of one of these records, in any case."""

    def known(name: str, info: ValidationInfo) -> str:
        if name.lower() not in records:
            choices = ", ".join(map(repr, records))
            raise ValueError(f"{name!r:.40} is an unknown {info.field_name}; use {choices}")
        return name.lower()

    return AfterValidator(known)


def _pin_lists(records: Mapping[str, Any]) -> str:
    return " or ".join(f"[{', '.join(record.pins)}]" for record in records.values())


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def table_in(annotation: Any) -> type[Table] | None:
    """The kind of table that a key holds, if it holds any."""
    if inner := get_args(annotation):
        return next(filter(None, map(table_in, inner)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, Table) else None


class StopRule(Table):
    """A stop is needed when distance - headway * closing speed < margin."""

    margin_m: float = Field(default=0.2, gt=0, description="the gap to keep when standing still")
    headway_s: float = Field(
        default=0.5, gt=0, description="keep this much travel time on top of it"
    )
    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="the neuron says stop from this probability up"
    )


class Motors(Table):
    """The H-bridge. Every pin in this file is a GPIO number, not a position on the header."""

    bridge: Annotated[str, one_of(BRIDGES)] = Field(description=", ".join(BRIDGES))
    left: list[Gpio] = Field(description=_pin_lists(BRIDGES))
    right: list[Gpio]
    left_reversed: bool = Field(
        default=False, description="true if this wheel turns the wrong way"
    )
    right_reversed: bool = False
    left_rear: list[Gpio] | None = Field(
        default=None, description="with two motors a side; left and right are then the front ones"
    )
    right_rear: list[Gpio] | None = None
    left_rear_reversed: bool | None = None
    right_rear_reversed: bool | None = None
    brake_level: Level = Field(default=1, description="both inputs at this level brake the motor")
    pwm_hz: int = Field(default=20000, ge=50, le=100_000)
    standby: Gpio | None = Field(
        default=None, description="the bridge's STBY or nSLEEP, if on a GPIO"
    )

    @model_validator(mode="after")
    def _has_the_pins_of_its_bridge(self) -> Self:
        _count_pins(self.bridge, BRIDGES[self.bridge].pins, self.left, self.right)
        if self.left_rear is not None or self.right_rear is not None:
            rear = self.left_rear or [], self.right_rear or []
            _count_pins(self.bridge, BRIDGES[self.bridge].pins, *rear, axle="_rear")
        outputs: dict[int, int] = {}
        for pin in pwm_pins(dict(self)):
            other = outputs.setdefault(pwm_output(pin), pin)
            if other != pin:
                raise ValueError(f"GPIO {other} and {pin} share one PWM output; move one of them")
        return self

    def pins(self) -> dict[str, list[int]]:
        """Of each motor, by its key."""
        return {name: getattr(self, name) for name in motor_names(dict(self))}

    def in_words(self, key: str) -> str:
        """Such as "left", or with four motors "left front"."""
        return f"{key} front" if self.left_rear and "_" not in key else key.replace("_", " ")

    def wiring(self) -> dict[str, Any]:
        rear = {"left_rear", "right_rear", "left_rear_reversed", "right_rear_reversed"}
        ways = {
            f"{name}_reversed": bool(getattr(self, f"{name}_reversed")) for name in self.pins()
        }
        return self.model_dump(exclude=rear) | self.pins() | ways


class Encoders(Table):
    """Wheel encoders. Without this table, speed is estimated from the duty."""

    kind: Annotated[str, one_of(ENCODERS)] = Field(description=", ".join(ENCODERS))
    left: list[Gpio] = Field(description=_pin_lists(ENCODERS))
    right: list[Gpio]
    left_reversed: bool = Field(
        default=False, description="true if it counts down when driving forward"
    )
    right_reversed: bool = False
    counts_per_turn: float = Field(gt=0, description="edges in one turn of the wheel")
    wheel_diameter_mm: float = Field(ge=10, le=1000)

    @model_validator(mode="after")
    def _has_the_pins_of_its_kind(self) -> Self:
        _count_pins(self.kind, ENCODERS[self.kind].pins, self.left, self.right)
        if (pin := max(self.left + self.right)) >= 32:
            raise ValueError(f"GPIO {pin} cannot count an encoder; use one below 32")
        return self


class Bumper(Table):
    """A switch between this pin and ground, pressed on contact."""

    pin: Gpio
    pressed_level: Level = Field(default=0, description="0 if normally open, 1 if normally closed")


class Servo(Table):
    """A servo that carries a range sensor. It is held straight, until `robot.look` turns it."""

    pin: Gpio
    carries: PartName | None = Field(
        default=None, description="the sensor's name, if it is not the front one"
    )
    centre_us: int = Field(default=1500, ge=1200, le=1800, description="the pulse for straight")
    travel_deg: int = Field(default=60, ge=10, le=90, description="how far it may turn each way")
    reversed: bool = Field(default=False, description="true if look(45) turns it to the right")


class BrakeOutput(Table):
    """A pin that is active while the robot brakes, for a lamp or a mechanical brake."""

    pin: Gpio
    active_level: Level = 1


class Link(Table):
    """A serial radio for `stopline drive` and `record`, in place of the USB cable."""

    tx: Gpio = Field(description="goes to the radio's RX")
    rx: Gpio = Field(description="goes to the radio's TX")
    baud: int = Field(default=115200, ge=9600, le=1_000_000)

    @model_validator(mode="after")
    def _is_on_oneuart_between(self) -> Self:
        uart_between(self.tx, self.rx)
        return self


class Figures(Table):
    """What is known of this robot. The defaults assume a fast robot with weak brakes."""

    top_speed_mps: float | None = Field(
        default=None, gt=0, description="at full duty; too high is safe"
    )
    start_duty: float | None = Field(
        default=None, ge=0, lt=1, description="speed is 0 up to this duty"
    )
    creep_duty: float | None = Field(
        default=None, gt=0, le=1, description="it surely moves at this duty"
    )
    motor_lag_s: float | None = Field(
        default=None, gt=0, description="time constant of the motors"
    )
    brake_lag_s: float | None = Field(
        default=None, ge=0, description="a stop from speed v takes lag * v + v * v / (2 * decel)"
    )
    brake_decel_mps2: float | None = Field(default=None, gt=0)
    sensor_period_s: float | None = Field(default=None, gt=0, description="time between readings")
    sensor_delay_s: float | None = Field(
        default=None, ge=0, description="age of a reading on arrival"
    )
    sensor_reach_m: float | None = Field(
        default=None, gt=0, description="how far it reliably sees"
    )
    sensor_blind_m: float | None = Field(
        default=None, ge=0, description="it cannot measure nearer"
    )
    sensor_noise_m: float | None = Field(default=None, gt=0, description="one sigma, at about 1 m")
    track_m: float | None = Field(default=None, gt=0, description="from one wheel to the other")
    metres_per_count: float | None = Field(
        default=None, gt=0, description="in place of the wheel's size"
    )


def _count_pins(kind: str, names: tuple[str, ...], *sides: list[int], axle: str = "") -> None:
    if any(len(pins) != len(names) for pins in sides):
        raise ValueError(
            f"{kind} takes [{', '.join(names)}]; list those for left{axle} and for right{axle}"
        )
