"""The wiring table for a robot: which wire goes where, and what else it needs."""

from collections.abc import Iterator

from stopline_host.config.schema import BRIDGE_PINS, ENCODER_PINS, RobotConfig

# The GPIO at each of a Pico's header positions, from 1.
_HEADER = (
    0, 1, None, 2, 3, 4, 5, None, 6, 7, 8, 9, None, 10, 11, 12, 13, None, 14, 15,
    16, 17, None, 18, 19, 20, 21, None, 22, None, 26, 27, None, 28,
)  # fmt: skip
_SENSOR_LABELS = {"trigger": "TRIG", "tx": "RX", "rx": "TX", "interrupt": "GPIO1 or INT"}
_PRINTED_LABELS = {
    "pico-drv8833": ("two-input", "DRV8833", ("AIN1", "AIN2"), ("BIN1", "BIN2")),
    "pico-l298n": ("three-pin", "L298N", ("IN1", "IN2", "ENA"), ("IN3", "IN4", "ENB")),
}


def wiring_table(config: RobotConfig) -> str:
    rows = [("Part", "Its pin", "GPIO", "Pico pin")]
    for part, label, pin in _wires(config):
        place = str(_HEADER.index(pin) + 1) if pin in _HEADER else ""
        rows.append((part, label, f"GP{pin}", place))
    columns = 4 if config.board.startswith("pico") else 3
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(columns)]
    lines = ["".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, "", *(f"- {note}" for note in _notes(config))])


def _wires(config: RobotConfig) -> Iterator[tuple[str, str, int]]:
    motors, encoders = config.motors, config.encoders
    bridge, name, *labels = _PRINTED_LABELS.get(config.kit, ("", "", (), ()))
    if bridge != motors.bridge:
        name, labels = "Bridge", [BRIDGE_PINS[motors.bridge]] * 2
    for side, names in zip(("left", "right"), labels, strict=True):
        for label, pin in zip(names, getattr(motors, side), strict=True):
            yield f"{name}, {side} motor", label, pin
    if motors.standby is not None:
        yield name, "STBY or nSLEEP", motors.standby
    for key, gpio in config.front.pins().items():
        if gpio is not None:
            yield config.front.sensor.upper(), _SENSOR_LABELS.get(key, key.upper()), gpio
    if encoders:
        for side in ("left", "right"):
            names = ENCODER_PINS[encoders.kind]
            for label, pin in zip(names, getattr(encoders, side), strict=True):
                yield f"Encoder, {side}", label, pin
    if config.bumper:
        yield "Bumper", "one side", config.bumper.pin
    if config.brake_output:
        yield "Brake output", "signal", config.brake_output.pin
    if config.link:
        yield "Radio", "RX", config.link.tx
        yield "Radio", "TX", config.link.rx
    if isinstance(config.button, int):
        yield "Button", "one side", config.button
    if isinstance(config.led, int):
        yield "LED", "anode", config.led


def _notes(config: RobotConfig) -> Iterator[str]:
    if config.board.startswith("xrp"):
        yield "The XRP's own cables make these connections. Switch its battery on."
        return
    sensor, motors = config.front.sensor, config.motors
    if config.board == "maker-pi-rp2040":
        yield "The bridge, button and LED are on the board. M1 is the left motor, M2 the right."
        yield "Grove ports supply 3.3 V, which suits an HC-SR04P with no divider."
    else:
        yield "Power the motors from the battery, and join its minus and every GND to the Pico's."
        if config.bumper or isinstance(config.button, int):
            yield "The other side of a switch goes to GND."
        if isinstance(config.led, int):
            yield "The LED's cathode goes to GND through 330 ohm."
    if sensor == "hc-sr04":
        yield (
            "A 5 V HC-SR04 needs a voltage divider, since a GPIO takes only 3.3 V:\n"
            f"    ECHO --[1 kohm]--+-- GP{config.front.echo}\n"
            "                     +--[2 kohm]-- GND"
        )
    elif sensor in ("tf-luna", "tfmini-s"):
        yield "Give the lidar 5 V. Wire both its TX and its RX; they are 3.3 V, with no divider."
    elif sensor == "vl53l1x":
        yield "Power the VL53L1X from 3.3 V."
        if config.front.interrupt is not None:
            yield "If its board has no GPIO1 or INT pin, delete `interrupt` from robot.toml."
    if motors.bridge == "three-pin":
        yield "On an L298N, take the jumpers off ENA and ENB: they would put 5 V on the GPIOs."
        yield "Fit 10 kohm from each enable pin to GND, so that the motors are off in a reset."
        yield (
            "Leave the L298N's 5 V regulator jumper on, with a battery of 7 to 12 V. Its 5 V pin\n"
            "  can then feed the sensor and, through a Schottky diode, the Pico's VSYS (pin 39)."
        )
    if motors.standby is None and config.board.startswith("pico") and config.kit != "pico-l298n":
        yield "If the bridge has an nSLEEP or STBY pin, tie it to 3.3 V (pin 36)."
    if config.encoders:
        yield "Power the encoders from 3.3 V, and set counts_per_turn and wheel_diameter_mm."
