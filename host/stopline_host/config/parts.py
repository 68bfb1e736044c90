"""One record for each sensor, bridge and encoder. To support another, add its record here."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from stopline_host.profile import SensorProfile


@dataclass(frozen=True)
class Sensor:
    # Reach is for poor conditions: a black target for the Benewakes, daylight for the VL53L1X,
    # a grey one for the VL53L0X, and for the sonar, under one wrong reading in five.
    profile: SensorProfile
    pins: dict[str, str]  # each key of robot.toml, and what that pin is called on the sensor
    optional_pins: dict[str, str] = field(default_factory=dict)
    suggested: tuple[dict[str, int], ...] = ({},)  # `init` takes the first of these that is free
    notes: tuple[str, ...] = ()  # for the wiring table; one that names a {pin} needs that pin
    interrupting: tuple[str, ...] = ()  # the pins that raise interrupts
    must_save_unit: bool = False  # some take a new unit only once it is saved in their flash

    @property
    def built_in(self) -> bool:
        """Whether Stopline has a driver for it."""
        return bool(self.pins)


@dataclass(frozen=True)
class Bridge:
    pins: tuple[str, ...]  # of one motor
    examples: str
    suggested: dict[str, Any]
    can_coast: bool = True
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Encoder:
    pins: tuple[str, ...]  # of one wheel
    suggested: dict[str, Any]


@dataclass(frozen=True)
class Switch:
    title: str
    pin: str  # what that is called on the part
    pressed_level: int  # of the usual sort, when there is something to stop for
    trial: str  # what `check` asks a person to do to the {switch}
    trial_presses: bool = True
    notes: tuple[str, ...] = ()


def _light(narrow_deg: float, wide_deg: float, **figures: Any) -> SensorProfile:
    return SensorProfile(narrow_deg=narrow_deg, wide_deg=wide_deg, is_sonar=False, **figures)


_TF_LUNA = Sensor(
    _light(1, 2, period_s=0.01, delay_s=0.01, reach_m=2.5, blind_m=0.2, noise_m=0.015),
    pins={"tx": "RX", "rx": "TX"},
    suggested=({"tx": 4, "rx": 5}, {"tx": 0, "rx": 1}, {"tx": 12, "rx": 13}),
    notes=("Give the lidar 5 V. Wire both its TX and its RX; they are 3.3 V, with no divider.",),
)
_SONAR = SensorProfile(period_s=0.065, delay_s=0.01, reach_m=2.5, blind_m=0.03, noise_m=0.006)
_ONE_PIN_SONAR = Sensor(
    _SONAR, pins={"signal": "SIG"}, suggested=tuple({"signal": pin} for pin in (2, 4, 12, 16, 0))
)
_ON_A_SHARED_BUS = tuple({"sda": 4, "scl": 5, "xshut": pin} for pin in (2, 3, 12, 13))
SENSORS = {
    "hc-sr04": Sensor(
        _SONAR,
        pins={"trigger": "TRIG", "echo": "ECHO"},
        suggested=tuple({"trigger": pin, "echo": pin + 1} for pin in (2, 4, 12, 16, 0)),
        notes=(
            "A 5 V HC-SR04 needs a voltage divider, since a GPIO takes only 3.3 V:\n"
            "    ECHO --[1 kohm]--+-- GP{echo}\n"
            "                     +--[2 kohm]-- GND",
        ),
    ),
    "parallax-ping": replace(
        _ONE_PIN_SONAR,
        notes=(
            "Give the PING))) 5 V. It needs a voltage divider, since a GPIO takes only 3.3 V:\n"
            "    SIG --[1 kohm]--+-- GP{signal}\n"
            "                    +--[2 kohm]-- GND",
        ),
    ),
    "grove-ultrasonic": replace(
        _ONE_PIN_SONAR,
        notes=("Power the Grove ranger from 3.3 V, which needs its version 2.0 or later.",),
    ),
    "tf-luna": _TF_LUNA,
    "tfmini-s": replace(
        _TF_LUNA, profile=replace(_TF_LUNA.profile, reach_m=5.0, blind_m=0.1), must_save_unit=True
    ),
    "vl53l0x": Sensor(
        _light(7.5, 12.5, period_s=0.035, delay_s=0.03, reach_m=0.7, blind_m=0.04, noise_m=0.03),
        pins={"sda": "SDA", "scl": "SCL"},
        optional_pins={"xshut": "XSHUT"},
        suggested=({"sda": 4, "scl": 5}, {"sda": 26, "scl": 27}, *_ON_A_SHARED_BUS),
        notes=("Power the VL53L0X from 3.3 V, and peel any film off its face.",),
    ),
    "vl53l1x": Sensor(
        _light(7.5, 13.5, period_s=0.04, delay_s=0.03, reach_m=2.0, blind_m=0.04, noise_m=0.011),
        pins={"sda": "SDA", "scl": "SCL"},
        optional_pins={"xshut": "XSHUT", "interrupt": "GPIO1 or INT"},
        suggested=(
            {"sda": 4, "scl": 5, "interrupt": 3},
            {"sda": 26, "scl": 27, "interrupt": 22},
            {"sda": 16, "scl": 17, "interrupt": 15},
            *_ON_A_SHARED_BUS,
        ),
        notes=(
            "Power the VL53L1X from 3.3 V.",
            "If it has no GPIO1 or INT pin, delete `interrupt = {interrupt}` from robot.toml.",
        ),
        interrupting=("interrupt",),
    ),
    "custom": Sensor(
        _light(1, 15, period_s=0.1, delay_s=0.05, reach_m=1.0, blind_m=0.05, noise_m=0.03), pins={}
    ),
}

# No suggested pins clash, whatever the choice of parts.
BRIDGES = {
    "two-input": Bridge(
        ("IN1", "IN2"), "DRV8833, MX1508, DRV8871", {"left": [6, 7], "right": [8, 9]}
    ),
    "phase-enable": Bridge(
        ("PHASE", "ENABLE"), "DRV8835, DRV8838", {"left": [6, 7], "right": [8, 9]}, can_coast=False
    ),
    "three-pin": Bridge(
        ("IN1", "IN2", "ENABLE"),
        "L298N, TB6612FNG",
        {"left": [6, 7, 10], "right": [8, 9, 11], "pwm_hz": 1000},
        notes=(
            "On an L298N, take the jumpers off ENA and ENB: they would put 5 V on the GPIOs.",
            "Fit 10 kohm from each enable pin to GND, so that the motors are off in a reset.",
            "Leave the L298N's 5 V regulator jumper on, with a battery of 7 to 12 V. Its 5 V pin\n"
            "  can then feed the sensor and, through a Schottky diode, the Pico's VSYS (pin 39).",
        ),
    ),
}
ENCODERS = {
    "quadrature": Encoder(("A", "B"), {"left": [18, 19], "right": [20, 21]}),
    "single": Encoder(("OUT",), {"left": [18], "right": [20]}),
}
_MODULE_NOTES = ("Power each infrared module from 3.3 V, and set its range with its screw.",)
SWITCHES = {
    "bumper": Switch("bumper", "one side", 0, "Hold the {switch} in."),
    "infrared": Switch(
        "infrared module",
        "OUT",
        0,
        "Hold white paper 3 cm from the {switch}.",
        True,
        _MODULE_NOTES,
    ),
    # On its box the robot has no floor to see, so the paper lets this one go.
    "edge": Switch(
        "edge sensor", "OUT", 1, "Hold white paper 1 cm under the {switch}.", False, _MODULE_NOTES
    ),
}
SUGGESTED_BUMPER = {"pin": 14}

# The words that give away a part which Stopline cannot work with, and why it cannot.
_UNSUPPORTED = {
    r"\bescs?\b|brushless|throttle|steering": "an ESC or a steering servo, since it brakes "
    "through an H-bridge's pins; use an H-bridge with a motor on each side",
    r"motors.*\b(sda|scl|i2c|address|pca9685)\b": "an I2C motor board, since it must be able to "
    "brake at any moment; use an H-bridge whose inputs are on GPIOs",
    r"mecanum|\bomni": "mecanum or omni wheels, since it cannot guard a move sideways; "
    "use plain wheels",
    r"esp\W?(32|8266)": "an ESP32 or ESP8266; use an RP2040 or RP2350 board, such as a Pico",
    r"nano\W?xrp": "the NanoXRP; use an XRP, an XRP beta or a Pico",
}


def unsupported(words: str) -> str | None:
    """The refusal, if these words name such a part."""
    for pattern, why in _UNSUPPORTED.items():
        if re.search(pattern, words.lower().replace("_", " ")):
            return f"Stopline does not support {why}"
    return None


def sonar_period_s(sonars: int) -> float:
    """Several sonars take turns of 40 ms, so that none hears another's ping."""
    return round(0.04 * sonars + 0.005, 3)
