"""From what was seen of a part to the name of its fault, and the fix. Nothing here does I/O."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any, Literal

from stopline import codes
from stopline_host.config import RobotConfig

SIDES = ("left", "right")
Reading = tuple[int, int, int]  # ms, status, mm
Sharper = Literal["brake", "opposite", "same"]

_NEAR_WALL_M, _FAR_WALL_M = 0.25, 4.0  # for a wall asked to be at 1 m
_TURNED_COUNTS = 4  # a quadrature encoder with one dead channel stays within 2


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAULT"]
    text: str
    changes: dict[str, Any] = field(default_factory=dict)  # to robot.toml, by dotted key


@dataclass(frozen=True)
class Turn:
    """What happened when one side was driven forward."""

    wheel: str  # "left", "right", "neither" or "both"
    direction: int  # 1 forward, -1 backward
    counts: list[int]  # of the left and right encoder, if there are any


def turned(counts: int) -> bool:
    return abs(counts) >= _TURNED_COUNTS


def gpios(pins: list[int]) -> str:
    return "GPIO " + ", ".join(map(str, pins))


def too_near(readings: list[Reading]) -> bool:
    seen = (codes.VALID, codes.NEAR)
    near = sum(status in seen and mm < 1000 * _NEAR_WALL_M for _, status, mm in readings)
    return near > len(readings) / 2


def judge_readings(config: RobotConfig, readings: list[Reading], period_s: float) -> Finding:
    """A sensor that answers, while it faces a wall."""
    name = config.front.sensor
    statuses = Counter(status for _, status, _ in readings)
    if statuses[codes.FAULT] > len(readings) / 10:
        return Finding(
            "FAULT",
            f"range sensor unreliable: {statuses[codes.FAULT]} of {len(readings)} readings "
            f"failed. Reseat the {name}'s wires, check its supply, and keep it out of the sun.",
        )
    if statuses[codes.VALID] <= len(readings) / 2:
        covered = statuses[codes.NEAR] > statuses[codes.CLEAR]
        seen = "something too close to measure" if covered else "nothing"
        return Finding(
            "FAULT",
            f"range sensor does not see the wall: the {name} answers, but sees {seen}. "
            "Aim it squarely at the wall, and clear any film or wires from its face.",
        )
    times_ms = [ms for ms, status, _ in readings if status != codes.FAULT]
    gaps_s = [(later - earlier) / 1000 for earlier, later in pairwise(times_ms)] or [1.0]
    mean_s = sum(gaps_s) / len(gaps_s)
    if mean_s > 1.25 * period_s:
        slow_s = round(max(gaps_s), 3)
        return Finding(
            "FAULT",
            f"range sensor slow: {1 / mean_s:.0f} readings a second, where {1 / period_s:.0f} "
            "are expected. Reseat its wires; if that is its true rate, change the setting.",
            {"profile.sensor_period_s": slow_s},
        )
    range_m = median(mm for _, status, mm in readings if status == codes.VALID) / 1000
    if not _NEAR_WALL_M <= range_m <= _FAR_WALL_M:
        return Finding(
            "FAULT",
            f"range sensor reads too {'far' if range_m > _FAR_WALL_M else 'near'}: "
            f"{range_m:.2f} m. Aim it squarely at the wall, with nothing in between.",
        )
    return Finding(
        "ok", f"range sensor: {name}, {1 / mean_s:.0f} readings a second, wall at {range_m:.2f} m"
    )


def judge_silence(config: RobotConfig, crossed: bool) -> Finding:
    """A sensor that gave no good reading."""
    wires = config.front
    (first, first_gpio), (second, second_gpio) = list(wires.pins().items())[:2]
    names = {"tx": "RX", "rx": "TX"}  # as printed on the sensor
    route = (
        f"the {wires.sensor}'s {names.get(first, first.upper())} goes to GPIO {first_gpio}, "
        f"and its {names.get(second, second.upper())} to GPIO {second_gpio}"
    )
    if not crossed:
        return Finding(
            "FAULT", f"range sensor silent. Check its power and ground, and that {route}."
        )
    # Any GPIO serves a sonar, but a UART's or an I2C bus's pins are fixed.
    changes = {f"range.{first}": second_gpio, f"range.{second}": first_gpio}
    return Finding(
        "FAULT",
        f"{first} and {second} swapped. Exchange the two wires, so that {route}.",
        changes if wires.sensor == "hc-sr04" else {},
    )


def judge_motors(config: RobotConfig, turns: dict[str, Turn]) -> list[Finding]:
    motors = config.motors
    findings = [
        Finding(
            "FAULT",
            f"{side} motor does not turn. Check the motor battery, the motor's two wires, and "
            f"{gpios(getattr(motors, side))} to the bridge.",
        )
        for side, turn in turns.items()
        if turn.wheel == "neither"
    ]
    wheels = [turn.wheel for turn in turns.values()]
    if "both" in wheels or (wheels[0] == wheels[1] and not findings):
        text = (
            f"motor inputs mixed. The left motor's inputs go to {gpios(motors.left)}, and the "
            f"right's to {gpios(motors.right)}; check each wire."
        )
        findings.append(Finding("FAULT", text))
    if findings:
        return findings
    owner = {turn.wheel: side for side, turn in turns.items()}
    if owner["left"] == "right":
        findings.append(_swap("motors", motors, "motor sides swapped"))
    for wheel, side in owner.items():
        if turns[side].direction < 0:
            findings.append(_reverse("motor", motors, wheel, side, "two"))
    return findings or [Finding("ok", "motors: each wheel turns forward when asked")]


def judge_encoders(config: RobotConfig, turns: dict[str, Turn]) -> list[Finding]:
    """Judged against the wheel that really turned, so that a motor's fault is not blamed here."""
    encoders = config.encoders
    if not encoders or {turn.wheel for turn in turns.values()} != set(SIDES):
        return []
    findings, counted = [], {}
    for turn in turns.values():
        side, counts = max(zip(SIDES, turn.counts, strict=True), key=lambda pair: abs(pair[1]))
        if turned(counts):
            counted[turn.wheel] = side, counts * turn.direction
        else:
            text = (
                f"{turn.wheel} encoder does not count. Check its power and ground, and each wire "
                f"to {gpios(getattr(encoders, turn.wheel))}."
            )
            findings.append(Finding("FAULT", text))
    if findings:
        return findings
    if counted["left"][0] == counted["right"][0]:
        text = (
            f"encoder wires mixed. The left encoder goes to {gpios(encoders.left)}, and the "
            f"right to {gpios(encoders.right)}; check each wire."
        )
        return [Finding("FAULT", text)]
    if counted["left"][0] == "right":
        findings.append(_swap("encoders", encoders, "encoder sides swapped"))
    for wheel, (side, counts) in counted.items():
        if counts < 0 and encoders.kind == "quadrature":
            findings.append(_reverse("encoder", encoders, wheel, side, "A and B"))
    return findings or [Finding("ok", "encoders: each counts its own wheel")]


def _reverse(name: str, part: Any, wheel: str, side: str, wires: str) -> Finding:
    """`side` is where robot.toml has that wheel's pins now."""
    changes = {f"{name}s.{wheel}_reversed": not getattr(part, f"{side}_reversed")}
    return Finding("FAULT", f"{wheel} {name} reversed. Exchange its {wires} wires.", changes)


def _swap(table: str, part: Any, name: str) -> Finding:
    changes = {}
    for side, other in (SIDES, SIDES[::-1]):
        changes[f"{table}.{side}"] = getattr(part, other)
        if part.left_reversed != part.right_reversed:
            changes[f"{table}.{side}_reversed"] = getattr(part, f"{other}_reversed")
    return Finding("FAULT", f"{name}. Exchange the left and right connectors.", changes)


def sharper_stop(brake_travel: float, opposite_travel: float) -> Sharper:
    """Which state stopped the wheels clearly sooner."""
    if brake_travel < 0.75 * opposite_travel:
        return "brake"
    return "opposite" if opposite_travel < 0.75 * brake_travel else "same"


def judge_brake(config: RobotConfig, sharper: Sharper) -> Finding:
    level = config.motors.brake_level
    if sharper == "brake":
        return Finding("ok", "brake: stops the wheels sooner than coasting")
    if sharper == "same":
        return Finding(
            "note",
            f"brake: inputs at {level} and at {1 - level} stop the wheels alike, so this bridge "
            "brakes in both states or in neither; `stopline calibrate` measures the stop.",
        )
    return Finding(
        "FAULT",
        f"wrong brake state: this bridge coasts with its inputs at {level}, and brakes at "
        f"{1 - level}.",
        {"motors.brake_level": 1 - level},
    )


def judge_bumper(pin: int, pressed_level: int, at_rest: bool, when_held: bool) -> Finding:
    """The two flags say whether the firmware took the bumper for pressed."""
    if at_rest == when_held:
        return Finding(
            "FAULT", f"bumper does not switch. Wire the switch between GPIO {pin} and ground."
        )
    if at_rest:
        return Finding(
            "FAULT",
            "bumper inverted: it reads pressed until it is pressed. Use its other contact.",
            {"bumper.pressed_level": 1 - pressed_level},
        )
    return Finding("ok", "bumper: reads pressed only when pressed")
