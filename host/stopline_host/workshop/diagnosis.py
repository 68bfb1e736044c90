"""From what was seen of the wheels or a switch to the name of a fault, and its fix."""

from dataclasses import dataclass
from typing import Any, Literal

from stopline_host.config import RobotConfig
from stopline_host.config.switches import Switch
from stopline_host.workshop.finding import Finding

SIDES = ("left", "right")
Sharper = Literal["brake", "opposite", "same"]

_TURNED_COUNTS = 4  # a quadrature encoder with one dead channel stays within 2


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


def judge_motors(config: RobotConfig, turns: dict[str, Turn], axle: str = "") -> list[Finding]:
    """One pair of motors. `axle` ends their keys: nothing, or "_rear"."""
    motors = config.motors
    words = {side: motors.in_words(side + axle) for side in SIDES}
    pins = {side: gpios(motors.pins()[side + axle]) for side in SIDES}
    findings = [
        Finding(
            "FAULT",
            f"{words[side]} motor does not turn. Check the motor battery, the motor's two wires, "
            f"and {pins[side]} to the bridge.",
        )
        for side, turn in turns.items()
        if turn.wheel == "neither"
    ]
    wheels = [turn.wheel for turn in turns.values()]
    if "both" in wheels or (wheels[0] == wheels[1] and not findings):
        text = (
            f"motor inputs mixed. The {words['left']} motor's inputs go to {pins['left']}, and "
            f"the {words['right']}'s to {pins['right']}; check each wire."
        )
        findings.append(Finding("FAULT", text))
    if findings:
        return findings
    which = words["left"].removeprefix("left")  # " front", " rear" or nothing
    owner = {turn.wheel: side for side, turn in turns.items()}
    if owner["left"] == "right":
        findings.append(_swap("motors", motors, f"{which} motor sides swapped".strip(), axle))
    for wheel, side in owner.items():
        if turns[side].direction < 0:
            text = f"{words[wheel]} motor reversed. Exchange its two wires."
            findings.append(_reverse("motors", motors, text, wheel + axle, side + axle))
    return findings or [Finding("ok", f"motors: each{which} wheel turns forward when asked")]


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
            text = f"{wheel} encoder reversed. Exchange its A and B wires."
            findings.append(_reverse("encoders", encoders, text, wheel, side))
    return findings or [Finding("ok", "encoders: each counts its own wheel")]


def _reverse(table: str, part: Any, text: str, wheel: str, side: str) -> Finding:
    """`side` is where robot.toml has that wheel's pins now."""
    changes = {f"{table}.{wheel}_reversed": not getattr(part, f"{side}_reversed")}
    return Finding("FAULT", text, changes)


def _swap(table: str, part: Any, name: str, axle: str = "") -> Finding:
    changes = {}
    keys = [side + axle for side in SIDES]
    backward = {key: bool(getattr(part, f"{key}_reversed")) for key in keys}
    for key, other in (keys, keys[::-1]):
        changes[f"{table}.{key}"] = getattr(part, other)
        if backward[key] != backward[other]:
            changes[f"{table}.{key}_reversed"] = backward[other]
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


def judge_switch(key: str, switch: Switch, at_rest: bool, when_tried: bool) -> Finding:
    """The two flags say whether the firmware took it for pressed."""
    title, is_bumper = switch.title, switch.kind == "bumper"
    if at_rest == when_tried:
        cure = f"Check its power, and that OUT goes to GPIO {switch.pin}; then turn its screw."
        if is_bumper:
            cure = f"Wire the switch between GPIO {switch.pin} and ground."
        return Finding("FAULT", f"{title} does not switch. {cure}")
    if when_tried != switch.part.trial_presses:
        return Finding(
            "FAULT",
            f"{title} inverted: it would stop the robot only while the way is free."
            + " Use its other contact." * is_bumper,
            {f"{key}.pressed_level": 1 - switch.wiring()["pressed_level"]},
        )
    return Finding("ok", f"{title}: switches the right way")
