"""The questions that `stopline init` asks."""

from collections.abc import Iterable
from typing import Any

import typer

from stopline_host.config.chips import MODELS
from stopline_host.config.file import KITS, kit_table
from stopline_host.errors import StoplineError
from stopline_host.wording import choose

OWN = "own"

# Suggested pins, which never clash whatever the choice of parts.
_BRIDGES: dict[str, tuple[str, dict[str, Any]]] = {
    "two-input": ("DRV8833, MX1508, DRV8871", {"left": [6, 7], "right": [8, 9]}),
    "phase-enable": ("DRV8835, DRV8838", {"left": [6, 7], "right": [8, 9]}),
    "three-pin": ("L298N, TB6612FNG", {"left": [6, 7, 10], "right": [8, 9, 11], "pwm_hz": 1000}),
}
_SENSORS = {
    "hc-sr04": {"trigger": 2, "echo": 3},
    "tf-luna": {"tx": 4, "rx": 5},
    "tfmini-s": {"tx": 4, "rx": 5},
    "vl53l1x": {"sda": 4, "scl": 5, "interrupt": 3},
    "custom": {},
}
_ENCODERS = {
    "quadrature": {"left": [18, 19], "right": [20, 21]},
    "single": {"left": [18], "right": [20]},
}


def interview(kit: str | None) -> dict[str, Any]:
    """The keys of a new robot.toml."""
    try:
        kit = kit or _choose("Which kit? (own: your own parts)", [*KITS, OWN])
        return _own_parts() if kit == OWN else kit_table(kit)
    except typer.Abort:
        print()
        raise StoplineError(
            f"no answer, so nothing is written; name a kit with --robot ({', '.join(KITS)})"
        ) from None


def _own_parts() -> dict[str, Any]:
    board = _choose("Which board?", (name for name in MODELS if name not in KITS))
    examples = "; ".join(f"{bridge}: {parts}" for bridge, (parts, _) in _BRIDGES.items())
    bridge = _choose(f"Which motor driver? ({examples})", _BRIDGES)
    sensor = _choose("Which range sensor?", _SENSORS)
    table: dict[str, Any] = {
        "board": board,
        "motors": {"bridge": bridge, **_BRIDGES[bridge][1]},
        "range": {"sensor": sensor, **_SENSORS[sensor]},
    }
    kind = _choose("Wheel encoders?", ["none", *_ENCODERS])
    if kind != "none":
        table["encoders"] = {
            "kind": kind,
            **_ENCODERS[kind],
            "counts_per_turn": typer.prompt("Counts in one turn of a wheel", type=float),
            "wheel_diameter_mm": typer.prompt("Wheel diameter in mm", type=float),
        }
    if typer.confirm("A bumper switch?"):
        table["bumper"] = {"pin": 14}
    return table


def _choose(question: str, choices: Iterable[str]) -> str:
    return choose(question, choices, lambda: typer.prompt("Number or name"))
