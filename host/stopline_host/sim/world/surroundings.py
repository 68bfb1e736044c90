"""What a device on the robot can feel and move, with the truth on record."""

from __future__ import annotations

from typing import Any

from .body import Body
from .clock import Clock
from .mount import Mount
from .noise import Rng
from .room import FAR_M, Room
from .wires import Wires

_HISTORY = 10_000  # entries of each kind that are kept, at most
_INFRARED_M = 0.08  # how far an obstacle module is set to see


class Surroundings:
    def __init__(self, setup: dict[str, Any] | None = None) -> None:
        self.setup = setup or {}
        self.clock, self.wires = Clock(), Wires()
        self.faults: set[str] = set()
        self.rng = Rng(self.setup.get("seed", 1))
        self.room, self.body = Room(3.0, 3.0), Body(self.faults)
        self.built: dict[str, Any] = {"kit": self.setup.get("kit", ""), "wiring": {}}
        self.button_down = False
        self._worked: set[str] = set()  # the switches that a hand is at
        self._table: tuple[float, float, float, float] | None = None
        self.last_ping: tuple[object, int, float | None] = (None, 0, None)  # who, when, echo
        self._moved_us = 0
        self._min_gap_m = FAR_M
        self._history: dict[str, list[list[Any]]] = {
            name: [] for name in ("motors", "led", "readings", "collisions", "resets", "erases")
        }

    def record(self, kind: str, *values: Any) -> None:
        entries = self._history[kind]
        if len(entries) >= _HISTORY:
            del entries[: _HISTORY // 2]
        entries.append([self.clock.now_us / 1e6] + list(values))  # noqa: RUF005

    def set_efforts(self, efforts: list[tuple[float, float]]) -> None:
        if efforts == self.body.efforts:
            return
        self._move()
        self.body.efforts = efforts
        changes = self._history["motors"]
        if changes and self.clock.now_us / 1e6 - changes[-1][0] < 1e-4:
            changes.pop()  # pins change one after another; the motors never feel the steps between
        state = self._motor_states() + [drive for drive, _ in efforts]
        if not changes or changes[-1][1:] != state:
            self.record("motors", *state)

    def measure(self, mount: Mount) -> float | None:
        """What that range sensor finds now; None if it finds nothing."""
        self._move()
        measured_m = mount.measure(self.room, self.body)
        gap_m = self._gap_m(mount.facing_deg)
        self.record("readings", gap_m, self.body.speed_mps, measured_m, mount.name)
        return measured_m

    def send_bytes(self, gpio: int, data: bytes, baud: int) -> None:
        self.clock.after(len(data) * 1e7 / baud, lambda: self.wires.on_bytes(gpio, bytes(data)))

    def _gap_m(self, facing_deg: float = 0.0) -> float:
        return self.room.look(*self.body.rim(facing_deg))[0]

    def _move(self) -> None:
        dt_s, self._moved_us = (self.clock.now_us - self._moved_us) / 1e6, self.clock.now_us
        if dt_s and self.room.pets:
            self.room.advance(dt_s)
            self._show_switches()
        if dt_s and self.body.active():
            impact_mps = self.body.advance(self.room, dt_s)
            if impact_mps:
                self.record("collisions", impact_mps)
            if self.body.speed_mps > 0:
                self._min_gap_m = min(self._min_gap_m, self._gap_m())
            if self.body.touching:
                self._min_gap_m = 0.0
            self._show_switches()

    def _show_switches(self) -> None:
        wiring = self.built["wiring"]
        if isinstance(wiring.get("button"), int):
            self.wires.input(
                wiring["button"], wiring["button_level"] if self.button_down else None
            )
        for switch in wiring.get("switches", ()):
            pressed = self._is_pressed(switch)
            self.wires.input(switch["pin"], int(pressed == bool(switch["pressed_level"])))

    def _is_pressed(self, switch: dict[str, Any]) -> bool:
        worked, facing_deg = switch["name"] in self._worked, switch["facing_deg"]
        if switch["kind"] == "bumper":
            return worked or self.body.bumped(self.room, facing_deg)
        if switch["kind"] == "infrared":
            return worked or self._gap_m(facing_deg) < _INFRARED_M
        x_m, y_m, _ = self.body.rim(facing_deg)
        x1, y1, x2, y2 = self._table or (x_m, y_m, x_m, y_m)
        return not worked and (self.body.lifted or not (x1 <= x_m <= x2 and y1 <= y_m <= y2))

    def _motor_states(self) -> list[Any]:
        return [
            "drive" if drive else "brake" if brake > 0.5 else "coast"
            for drive, brake in self.body.efforts
        ]
