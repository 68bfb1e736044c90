"""The keys of robot.toml. Each description becomes that key's comment in a new file."""

import math
import re
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from stopline.drivers import pwm_pins
from stopline_host.config.chips import MODELS, Model, i2c_of, pwm_output, uart_of
from stopline_host.config.parts import SENSORS, sonar_period_s
from stopline_host.neuron import Rule
from stopline_host.profile import Profile, SensorProfile

FORMAT = 1
MOST_SENSORS = 4

Gpio = Annotated[int, Field(ge=0)]
Level = Annotated[int, Field(ge=0, le=1)]

_SENSOR_PINS = {key for part in SENSORS.values() for key in part.pins | part.optional_pins}
BRIDGE_PINS = {
    "two-input": ("IN1", "IN2"),
    "phase-enable": ("PHASE", "ENABLE"),
    "three-pin": ("IN1", "IN2", "ENABLE"),
}
ENCODER_PINS = {"quadrature": ("A", "B"), "single": ("OUT",)}


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @field_validator("board", "bridge", "sensor", "kind", mode="before", check_fields=False)
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        return name.lower() if isinstance(name, str) else name


class StopRule(Table):
    """A stop is needed when distance - headway * closing speed < margin."""

    margin_m: float = Field(default=0.2, gt=0, description="the gap to keep when standing still")
    headway_s: float = Field(
        default=0.5, gt=0, description="keep this much travel time on top of it"
    )


class Motors(Table):
    """The H-bridge. Every pin in this file is a GPIO number, not a position on the header."""

    bridge: Literal["two-input", "phase-enable", "three-pin"] = Field(
        description="two-input, phase-enable or three-pin"
    )
    left: list[Gpio] = Field(description="[IN1, IN2], [PHASE, ENABLE] or [IN1, IN2, ENABLE]")
    right: list[Gpio]
    left_reversed: bool = Field(
        default=False, description="true if this wheel turns the wrong way"
    )
    right_reversed: bool = False
    brake_level: Level = Field(default=1, description="both inputs at this level brake the motor")
    pwm_hz: int = Field(default=20000, ge=50, le=100_000)
    standby: Gpio | None = Field(
        default=None, description="the bridge's STBY or nSLEEP, if on a GPIO"
    )

    @model_validator(mode="after")
    def _has_the_pins_of_its_bridge(self) -> Self:
        _count_pins(self.bridge, BRIDGE_PINS[self.bridge], self.left, self.right)
        outputs: dict[int, int] = {}
        for pin in pwm_pins(dict(self)):
            other = outputs.setdefault(pwm_output(pin), pin)
            if other != pin:
                raise ValueError(f"GPIO {other} and {pin} share one PWM output; move one of them")
        return self


class Range(Table):
    """A range sensor. For several, write [[range]] above each one, and give each a name."""

    name: str = Field(default="front", description="for robot.distances_mm and the logs")
    sensor: Literal["hc-sr04", "tf-luna", "tfmini-s", "vl53l1x", "custom"] = Field(
        description="hc-sr04, tf-luna, tfmini-s, vl53l1x or custom"
    )
    trigger: Gpio | None = Field(default=None, description="hc-sr04")
    echo: Gpio | None = Field(default=None, description="hc-sr04")
    tx: Gpio | None = Field(default=None, description="tf-luna, tfmini-s: goes to the sensor's RX")
    rx: Gpio | None = Field(default=None, description="tf-luna, tfmini-s: goes to the sensor's TX")
    sda: Gpio | None = Field(default=None, description="vl53l1x")
    scl: Gpio | None = Field(default=None, description="vl53l1x")
    xshut: Gpio | None = Field(default=None, description="vl53l1x, optional")
    interrupt: Gpio | None = Field(
        default=None, description="vl53l1x, optional: its GPIO1 or INT, for a quicker stop"
    )
    facing_deg: int = Field(
        default=0, ge=-180, le=180, description="0 is ahead, positive to the left, 180 behind"
    )
    period_s: float | None = Field(default=None, gt=0, description="time between readings")
    delay_s: float | None = Field(default=None, ge=0, description="age of a reading on arrival")
    reach_m: float | None = Field(default=None, gt=0, description="how far it reliably sees")
    blind_m: float | None = Field(default=None, ge=0, description="it cannot measure nearer")
    noise_m: float | None = Field(default=None, gt=0, description="one sigma, at about 1 m")

    @field_validator("name")
    @classmethod
    def _is_a_plain_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w -]{0,18}\w)?", name):
            raise ValueError(f'{name!r:.40} is no name; use up to 20 letters, like "front left"')
        return name

    @model_validator(mode="after")
    def _has_the_pins_of_its_sensor(self) -> Self:
        for key in SENSORS[self.sensor].pins:
            if getattr(self, key) is None:
                raise ValueError(f"the {self.sensor} needs `{key}`; add its GPIO number")
        for key in self.model_dump(exclude_none=True, include=_SENSOR_PINS - self.pins().keys()):
            raise ValueError(f"the {self.sensor} has no `{key}` pin; remove that line")
        self.bus()
        return self

    def pins(self) -> dict[str, int | None]:
        part = SENSORS[self.sensor]
        return {key: getattr(self, key) for key in part.pins | part.optional_pins}

    def wiring(self) -> dict[str, Any]:
        return self.model_dump(include={"name", "sensor", "facing_deg"}) | self.bus() | self.pins()

    def profile(self) -> SensorProfile:
        usual = SENSORS[self.sensor].profile
        return replace(usual, **self.model_dump(include=set(vars(usual)), exclude_none=True))

    def bus(self) -> dict[str, int]:
        if self.tx is not None and self.rx is not None:
            return {"uart": _uart(self.tx, self.rx)}
        if self.sda is None or self.scl is None:
            return {}
        if (self.sda % 2, self.scl % 2) != (0, 1) or i2c_of(self.sda) != i2c_of(self.scl):
            raise ValueError(
                f"no I2C bus has sda on GPIO {self.sda} and scl on {self.scl}; "
                "use an even GPIO and the next one, such as sda = 4 and scl = 5"
            )
        return {"i2c": i2c_of(self.sda)}


class Encoders(Table):
    """Wheel encoders. Without this table, speed is estimated from the duty."""

    kind: Literal["quadrature", "single"] = Field(description="quadrature [A, B] or single [OUT]")
    left: list[Gpio]
    right: list[Gpio]
    left_reversed: bool = Field(
        default=False, description="true if it counts down when driving forward"
    )
    right_reversed: bool = False
    counts_per_turn: float = Field(gt=0, description="edges in one turn of the wheel")
    wheel_diameter_mm: float = Field(ge=10, le=1000)

    @model_validator(mode="after")
    def _has_the_pins_of_its_kind(self) -> Self:
        _count_pins(self.kind, ENCODER_PINS[self.kind], self.left, self.right)
        if (pin := max(self.left + self.right)) >= 32:
            raise ValueError(f"GPIO {pin} cannot count an encoder; use one below 32")
        return self


class Bumper(Table):
    """A switch between this pin and ground, pressed on contact."""

    pin: Gpio
    pressed_level: Level = Field(default=0, description="0 if normally open, 1 if normally closed")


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
    def _is_on_one_uart(self) -> Self:
        _uart(self.tx, self.rx)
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


class RobotConfig(Table):
    """A Stopline robot. After a change, run `stopline deploy`."""

    format: Literal[1] = Field(default=1, description="the version of this file's layout")
    kit: str = Field(
        default="custom", max_length=40, description="only a name, stored in each run"
    )
    board: Literal["pico", "pico-w", "pico2", "pico2-w", "maker-pi-rp2040", "xrp-beta", "xrp"] = (
        Field(default="pico", description=", ".join(MODELS))
    )
    button: Gpio | Literal["bootsel", "none"] = Field(
        default="bootsel",
        description='starts and stops: "bootsel", a GPIO switched to ground, or "none"',
    )
    led: Gpio | Literal["LED", "none"] = Field(
        default="LED", description='shows the state: "LED" (on the board), a GPIO, or "none"'
    )
    cruise_percent: int = Field(default=50, ge=1, le=100, description="duty of the built-in drive")
    log_buffer_kib: int = Field(
        default=32, ge=4, le=128, description="RAM for the log between stops"
    )
    usb_link: bool = Field(
        default=True, description="for drive and record; false if your program calls input()"
    )
    rule: StopRule = StopRule()
    motors: Motors
    ranges: list[Range] = Field(alias="range")
    encoders: Encoders | None = None
    bumper: Bumper | None = None
    brake_output: BrakeOutput | None = None
    link: Link | None = None
    profile: Figures = Figures()
    calibration: dict[str, Figures] = {}

    @field_validator("ranges", mode="before")
    @classmethod
    def _one_table_is_one_sensor(cls, tables: object) -> object:
        return tables if isinstance(tables, list) else [tables]

    @field_validator("ranges")
    @classmethod
    def _sensors_work_together(cls, ranges: list[Range]) -> list[Range]:
        if not 1 <= len(ranges) <= MOST_SENSORS:
            raise ValueError(f"there are {len(ranges)} sensors; give from 1 to {MOST_SENSORS}")
        for one, other in combinations(ranges, 2):
            if one.name == other.name:
                raise ValueError(f"two sensors are named {one.name!r}; give each its own `name`")
        return ranges

    @property
    def front(self) -> Range:
        """The sensor that looks most nearly ahead."""
        return self.ranges[self.profile_for().front_number]

    @model_validator(mode="after")
    def _pins_are_usable(self) -> Self:
        self.check_pins(MODELS[self.board])
        if self.link and uart_of(self.link.tx) in [s.bus().get("uart") for s in self.ranges]:
            raise ValueError(
                f"link and range are both on UART {uart_of(self.link.tx)}; "
                "put one on GPIO 0 and 1, and the other on 4 and 5"
            )
        return self

    def check_pins(self, model: Model) -> None:
        # Boards with a radio have their LED on that chip.
        users = {25: "led"} if self.led == "LED" and not model.reserved else {}
        for key, pin in self.pins():
            if pin in users:
                raise ValueError(f"GPIO {pin} is used by both {users[pin]} and {key}; move one")
            if pin >= model.gpios or pin in model.reserved:
                raise ValueError(
                    f"{key}: the {model.name} has no free GPIO {pin}; "
                    "use another, by its GPIO number and not its place on the header"
                )
            users[pin] = key

    def pins(self) -> list[tuple[str, int]]:
        """Every GPIO in use, with the key that names it."""
        named: list[tuple[str, object]] = [("button", self.button), ("led", self.led)]
        for name, table in (("motors", self.motors), ("encoders", self.encoders)):
            if table:
                named += [(f"{name}.left", pin) for pin in table.left]
                named += [(f"{name}.right", pin) for pin in table.right]
        named.append(("motors.standby", self.motors.standby))
        for sensor in self.ranges:
            table_name = "range" if len(self.ranges) == 1 else f"range.{sensor.name}"
            named += [(f"{table_name}.{key}", pin) for key, pin in sensor.pins().items()]
        for name, switch in (("bumper", self.bumper), ("brake_output", self.brake_output)):
            named.append((f"{name}.pin", switch and switch.pin))
        if self.link:
            named += [("link.tx", self.link.tx), ("link.rx", self.link.rx)]
        return [(key, pin) for key, pin in named if isinstance(pin, int)]

    def wiring(self) -> dict[str, Any]:
        """The pins, as the firmware reads them."""
        wiring = self.model_dump(include={"motors", "bumper", "brake_output"})
        wheel = {"counts_per_turn", "wheel_diameter_mm"}
        usb = "usb" if self.usb_link else None
        return wiring | {
            "ranges": [sensor.wiring() for sensor in self.ranges],
            "encoders": self.encoders and self.encoders.model_dump(exclude=wheel),
            "button": None if self.button == "none" else self.button,
            "led": None if self.led == "none" else self.led,
            "link": {"uart": uart_of(self.link.tx), **dict(self.link)} if self.link else usb,
        }

    def stop_rule(self) -> Rule:
        return Rule(**dict(self.rule))

    def profile_for(self, board_id: str | None = None, shadow: bool = False) -> Profile:
        """The defaults for these parts, then the file's figures, then this board's calibration."""
        profile = Profile(tuple(sensor.profile() for sensor in self.ranges), shadow=shadow)
        if self.encoders:
            turn_m = math.pi * self.encoders.wheel_diameter_mm / 1000
            per_count_m = turn_m / self.encoders.counts_per_turn
            profile = replace(profile, encoders=self.encoders.kind, metres_per_count=per_count_m)
        measured = self.calibration.get(board_id or "", Figures())
        for figures in (self.profile, measured):
            profile = profile.with_figures(**figures.model_dump(exclude_none=True))
        sensors = profile.sensors
        if (sonars := sum(sensor.is_sonar for sensor in sensors)) > 1:
            # No figure makes a sonar's turn come sooner, such as one from when it was alone.
            sensors = tuple(
                replace(s, period_s=max(s.period_s, sonar_period_s(sonars))) if s.is_sonar else s
                for s in sensors
            )
        return replace(profile, sensors=sensors, calibrated=measured.top_speed_mps is not None)


def _count_pins(kind: str, names: tuple[str, ...], *sides: list[int]) -> None:
    if any(len(pins) != len(names) for pins in sides):
        raise ValueError(f"{kind} takes [{', '.join(names)}]; list those for left and for right")


def _uart(tx: int, rx: int) -> int:
    if (tx % 4, rx % 4) != (0, 1) or uart_of(tx) != uart_of(rx):
        raise ValueError(
            f"no UART has tx on GPIO {tx} and rx on {rx}; "
            "use a multiple of 4 and the next one, such as tx = 4 and rx = 5"
        )
    return uart_of(tx)
