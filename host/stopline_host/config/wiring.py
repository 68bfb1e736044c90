"""The wiring table for a robot: which wire goes where, and what else it needs."""

from collections.abc import Iterator
from contextlib import suppress

from stopline_host.config.chips import MODELS
from stopline_host.config.file import kit_labels, kit_table, load_robot
from stopline_host.config.parts import BRIDGES, ENCODERS
from stopline_host.config.ranges import Range
from stopline_host.config.schema import RobotConfig

# The GPIO at each of a Pico's header positions, from 1.
_HEADER = (
    0, 1, None, 2, 3, 4, 5, None, 6, 7, 8, 9, None, 10, 11, 12, 13, None, 14, 15,
    16, 17, None, 18, 19, 20, 21, None, 22, None, 26, 27, None, 28,
)  # fmt: skip


def wiring_table(config: RobotConfig) -> str:
    rows = [("Part", "Its pin", "GPIO", "Pico pin")]
    for part, label, pin in _wires(config):
        place = str(_HEADER.index(pin) + 1) if pin in _HEADER else ""
        rows.append((part, label, f"GP{pin}", place))
    columns = 4 if MODELS[config.board].is_bare else 3
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(columns)]
    lines = ["".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, "", *(f"- {note}" for note in dict.fromkeys(_notes(config)))])


def _wires(config: RobotConfig) -> Iterator[tuple[str, str, int]]:
    motors, encoders = config.motors, config.encoders
    printed = kit_labels(config)
    name = printed.get("name", "Bridge")
    for key, pins in motors.pins().items():
        labels = printed.get(key, BRIDGES[motors.bridge].pins)
        for label, pin in zip(labels, pins, strict=True):
            yield f"{name}, {motors.in_words(key)} motor", label, pin
    if motors.standby is not None:
        yield name, "STBY or nSLEEP", motors.standby
    for sensor in config.ranges:
        which = f', "{sensor.name}"' if len(config.ranges) > 1 else ""
        for key, label in (sensor.part.pins | sensor.part.optional_pins).items():
            if (gpio := getattr(sensor, key)) is not None:
                yield sensor.sensor.upper() + which, label, gpio
    if config.servo:
        yield "Servo", "signal", config.servo.pin
    if encoders:
        for side in ("left", "right"):
            names = ENCODERS[encoders.kind].pins
            for label, pin in zip(names, getattr(encoders, side), strict=True):
                yield f"Encoder, {side}", label, pin
    for switch in config.switches().values():
        yield switch.title[0].upper() + switch.title[1:], switch.part.pin, switch.pin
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
    board, motors, switches = MODELS[config.board], config.motors, config.switches().values()
    if len(config.ranges) > 1:
        aims = (f'"{sensor.name}" {sensor.direction}' for sensor in config.ranges)
        yield f"Aim {', '.join(aims)}."
    yield from board.notes
    if ready_made := kit_labels(config).get("ready_made"):
        yield "The kit's own board makes these connections. Switch its battery on."
        yield from ready_made["notes"]
        kit = load_robot(config.kit)
        for sensor in config.ranges:  # those that its owner has added
            if sensor.pins() not in [own.pins() for own in kit.ranges]:
                yield from _sensor_notes(sensor)
        added = (each for each in switches if each.pin not in dict(kit.pins()).values())
        yield from (note for switch in added for note in switch.part.notes)
        return
    if board.is_bare:
        yield "Power the motors from the battery, and join its minus and every GND to the Pico's."
        has_button = isinstance(config.button, int)
        if has_button and config.button_level:
            yield "The other side of the button goes to 3.3 V."
        if any(each.kind == "bumper" for each in switches) or (
            has_button and not config.button_level
        ):
            yield "The other side of a switch goes to GND."
        if isinstance(config.led, int):
            yield "The LED's cathode goes to GND through 330 ohm."
    own = kit_table(config.board)["range"] if board.is_xrp else {}  # it comes with its cable
    for sensor in config.ranges:
        if not (own and own.items() <= sensor.wiring().items()):
            yield from _sensor_notes(sensor)
    yield from (note for switch in switches for note in switch.part.notes)
    if board.is_xrp:
        return
    yield from BRIDGES[motors.bridge].notes
    if motors.standby is None and board.is_bare and kit_labels(config).get("standby", True):
        yield "If the bridge has an nSLEEP or STBY pin, tie it to 3.3 V (pin 36)."
    if config.servo:
        yield "Give the servo 5 V from the battery's regulator, and not from the Pico."
    if config.encoders:
        yield "Power the encoders from 3.3 V, and set counts_per_turn and wheel_diameter_mm."


def _sensor_notes(sensor: Range) -> Iterator[str]:
    pins = {key: pin for key, pin in sensor.pins().items() if pin is not None}
    for note in sensor.part.notes:
        with suppress(KeyError):  # the note is about an optional pin that is not used
            yield note.format_map(pins)
