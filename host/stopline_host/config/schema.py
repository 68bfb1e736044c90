"""A whole robot.toml. Each description becomes that key's comment in a new file."""

import math
import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, Field, field_validator, model_validator

from stopline.drivers import pwm_pins
from stopline_host.config.chips import MODELS, Model, pwm_output, uart_of
from stopline_host.config.parts import sonar_period_s
from stopline_host.config.ranges import Range, work_together
from stopline_host.config.switches import MOST_SWITCHES, Switch
from stopline_host.config.tables import (
    BrakeOutput,
    Bumper,
    Encoders,
    Figures,
    Gpio,
    Level,
    Link,
    Motors,
    Servo,
    StopRule,
    Table,
    one_of,
)
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

FORMAT = 1


def _on_one_line(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]{1,40}", name.strip()):
        raise ValueError(f"{name!r:.50} is no name; use up to 40 characters, on one line")
    return name.strip()


RobotName = Annotated[str, AfterValidator(_on_one_line)]


class RobotConfig(Table):
    """A Stopline robot. After a change, run `stopline deploy`."""

    format: Literal[1] = Field(default=1, description="the version of this file's layout")
    name: RobotName | None = Field(default=None, description="what reports call this robot")
    kit: str = Field(
        default="custom", max_length=40, description="only a label, stored in each run"
    )
    board: Annotated[str, one_of(MODELS)] = Field(default="pico", description=", ".join(MODELS))
    button: Gpio | Literal["bootsel", "none"] = Field(
        default="bootsel",
        description='starts and stops: "bootsel", a GPIO switched to ground, or "none"',
    )
    button_level: Level = Field(default=0, description="1 for a button that is switched to 3.3 V")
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
    model: str | None = Field(default=None, description="a file from tune or train")
    app: str | None = Field(default=None, description="your program, which the button starts")
    rule: StopRule = StopRule()
    motors: Motors
    ranges: Annotated[list[Range], AfterValidator(work_together)] = Field(alias="range")
    servo: Servo | None = None
    encoders: Encoders | None = None
    bumper: Bumper | None = None
    switch: list[Switch] | None = None
    brake_output: BrakeOutput | None = None
    link: Link | None = None
    profile: Figures = Figures()
    names: dict[str, RobotName] = Field(default={})  # by board id, for a class
    calibration: dict[str, Figures] = Field(default={})

    @field_validator("ranges", "switch", mode="before")
    @classmethod
    def _one_table_is_one_part(cls, tables: object) -> object:
        return tables if tables is None or isinstance(tables, list) else [tables]

    def switches(self) -> dict[str, Switch]:
        """Every switch, by the dotted key of its table. [bumper] is one that faces ahead."""
        switches = {f"switch.{each.name}": each for each in self.switch or ()}
        if self.bumper:
            return {"bumper": Switch(name="bumper", kind="bumper", **dict(self.bumper))} | switches
        return switches

    @model_validator(mode="after")
    def _switches_can_be_told_apart(self) -> Self:
        names = ["bumper"] * bool(self.bumper) + [each.name for each in self.switch or ()]
        if len(names) > MOST_SWITCHES:
            raise ValueError(f"there are {len(names)} switches; give up to {MOST_SWITCHES}")
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two switches are named {name!r}; give each its own `name`")
        return self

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

    @model_validator(mode="after")
    def _servo_can_work(self) -> Self:
        if not self.servo:
            return self
        names = [sensor.name for sensor in self.ranges]
        if self.servo.carries not in (None, *names):
            raise ValueError(f"servo.carries is {self.servo.carries!r}; use one of {names}")
        for pin in pwm_pins(dict(self.motors)):
            if pwm_output(pin) // 2 == pwm_output(self.servo.pin) // 2:
                raise ValueError(
                    f"the servo on GPIO {self.servo.pin} would share its PWM frequency with the "
                    f"motor on GPIO {pin}; move one of them"
                )
        return self

    def check_pins(self, model: Model) -> None:
        if self.button_level and isinstance(self.button, int) and model.chip == "RP2350":
            raise ValueError(  # erratum E9
                "button_level: an RP2350's pull-down can leave a button pressed for good; "
                'set button = "bootsel", or switch the button to ground'
            )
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
        for name, pins in self.motors.pins().items():
            named += [(f"motors.{name}", pin) for pin in pins]
        if self.encoders:
            named += [("encoders.left", pin) for pin in self.encoders.left]
            named += [("encoders.right", pin) for pin in self.encoders.right]
        named.append(("motors.standby", self.motors.standby))
        for sensor in self.ranges:
            pins_of_its_own = sensor.pins()
            if self._sharing_with(sensor)[0] is not sensor:
                del pins_of_its_own["sda"], pins_of_its_own["scl"]
            named += [(self.key_of(sensor, key), pin) for key, pin in pins_of_its_own.items()]
        named += [(f"{key}.pin", switch.pin) for key, switch in self.switches().items()]
        named.append(("servo.pin", self.servo and self.servo.pin))
        named.append(("brake_output.pin", self.brake_output and self.brake_output.pin))
        if self.link:
            named += [("link.tx", self.link.tx), ("link.rx", self.link.rx)]
        return [(key, pin) for key, pin in named if isinstance(pin, int)]

    def _sharing_with(self, sensor: Range) -> list[Range]:
        """The sensors on its I2C bus, itself among them."""
        return [each for each in self.ranges if each.sda == sensor.sda is not None] or [sensor]

    def wiring_of(self, sensor: Range) -> dict[str, Any]:
        """On a shared bus, its driver must be able to shut the others down."""
        xshuts = [each.xshut for each in self._sharing_with(sensor)]
        return sensor.wiring() | ({"xshuts": xshuts} if len(xshuts) > 1 else {})

    def key_of(self, sensor: Range, key: str) -> str:
        """The dotted key of one sensor's setting, as messages and `edit_robot` spell it."""
        return f"range.{key}" if len(self.ranges) == 1 else f"range.{sensor.name}.{key}"

    def period_key(self, sensor: Range, board_id: str | None) -> str:
        """The key that has the last word on that sensor's period."""
        if sensor is self.front:
            if self.calibration.get(board_id or "", Figures()).sensor_period_s:
                return f"calibration.{board_id}.sensor_period_s"
            if self.profile.sensor_period_s:
                return "profile.sensor_period_s"
        return self.key_of(sensor, "period_s")

    def wiring(self) -> dict[str, Any]:
        """The pins, as the firmware reads them."""
        wiring = self.model_dump(include={"servo", "brake_output", "button_level"})
        wheel = {"counts_per_turn", "wheel_diameter_mm"}
        usb = "usb" if self.usb_link else None
        return wiring | {
            "motors": self.motors.wiring(),
            "ranges": [self.wiring_of(sensor) for sensor in self.ranges],
            "switches": [switch.wiring() for switch in self.switches().values()],
            "encoders": self.encoders and self.encoders.model_dump(exclude=wheel),
            "button": None if self.button == "none" else self.button,
            "led": None if self.led == "none" else self.led,
            "link": {"uart": uart_of(self.link.tx), **dict(self.link)} if self.link else usb,
        }

    def stop_rule(self) -> Rule:
        return Rule(self.rule.margin_m, self.rule.headway_s)

    def with_threshold(self, neuron: Neuron) -> Neuron:
        """That neuron, with [rule]'s threshold in place of its own if there is one."""
        return replace(neuron, threshold=self.rule.threshold or neuron.threshold)

    def profile_for(self, board_id: str | None = None, shadow: bool = False) -> Profile:
        """The defaults for these parts, then the file's figures, then this board's calibration."""
        profile = Profile(tuple(sensor.profile() for sensor in self.ranges), shadow=shadow)
        if self.servo:
            carried = self.servo.carries or profile.front.name
            mounted = (replace(s, on_servo=s.name == carried) for s in profile.sensors)
            profile = replace(profile, sensors=tuple(mounted))
        if self.encoders:
            turn_m = math.pi * self.encoders.wheel_diameter_mm / 1000
            per_count_m = turn_m / self.encoders.counts_per_turn
            kind = cast(Literal["single", "quadrature"], self.encoders.kind)
            profile = replace(profile, encoders=kind, metres_per_count=per_count_m)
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
