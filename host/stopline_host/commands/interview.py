"""The questions that `stopline init` asks."""

from collections.abc import Iterable
from typing import Any

import typer

from stopline_host.commands.console import choose
from stopline_host.config import KITS, RobotConfig, kit_table, parse_robot
from stopline_host.config.chips import MODELS
from stopline_host.config.parts import BRIDGES, ENCODERS, SENSORS, SUGGESTED_BUMPER, unsupported
from stopline_host.config.ranges import MOST_SENSORS
from stopline_host.config.suggest import with_sensors
from stopline_host.errors import StoplineError

OWN = "own"
_SEVERAL = "several"
_NO_MORE = "no more"
_FACINGS_DEG = {"left": 40, "right": -40, "rear": 180, "left side": 90, "right side": -90}


def interview(kit: str | None) -> RobotConfig:
    try:
        kit = kit or _choose("Which kit? (own: your own parts)", [*KITS, OWN])
        return _own_parts() if kit == OWN else parse_robot(kit_table(kit))
    except typer.Abort:
        print()
        raise StoplineError(
            f"no answer, so nothing is written; name a kit with --robot ({', '.join(KITS)})"
        ) from None


def _own_parts() -> RobotConfig:
    board = _choose("Which board?", (name for name, model in MODELS.items() if model.is_bare))
    examples = "; ".join(f"{name}: {bridge.examples}" for name, bridge in BRIDGES.items())
    bridge = _choose(f"Which motor driver? ({examples})", BRIDGES, "motors")
    table: dict[str, Any] = {
        "board": board,
        "motors": {"bridge": bridge, **BRIDGES[bridge].suggested},
    }
    sensors = _sensors()
    with_sensors(table, sensors)  # refuses a mixture that cannot work, before more is asked
    kind = _choose("Wheel encoders?", ["none", *ENCODERS])
    if kind != "none":
        table["encoders"] = {
            "kind": kind,
            **ENCODERS[kind].suggested,
            "counts_per_turn": typer.prompt("Counts in one turn of a wheel", type=float),
            "wheel_diameter_mm": typer.prompt("Wheel diameter in mm", type=float),
        }
    if typer.confirm("A bumper switch?"):
        table["bumper"] = SUGGESTED_BUMPER
    return with_sensors(table, sensors)


def _sensors() -> list[dict[str, Any]]:
    kind = _choose("Which range sensor?", [*SENSORS, _SEVERAL])
    if kind != _SEVERAL:
        return [{"sensor": kind}]
    sensors: list[dict[str, Any]] = [{"sensor": _choose("Which one looks ahead?", SENSORS)}]
    free = dict(_FACINGS_DEG)
    while len(sensors) < MOST_SENSORS:
        question = f"Where does the next look? (left, right: by {_FACINGS_DEG['left']} degrees)"
        if (name := _choose(question, [*free, _NO_MORE])) == _NO_MORE:
            break
        kind = _choose(f"Which sensor is {name!r}?", SENSORS)
        sensors.append({"name": name, "sensor": kind, "facing_deg": free.pop(name)})
    return sensors


def _choose(question: str, choices: Iterable[str], about: str = "") -> str:
    def ask() -> str:
        reply: str = typer.prompt("Number or name")
        if refusal := unsupported(f"{about} {reply}"):
            raise StoplineError(refusal)
        return reply

    return choose(question, choices, ask)
