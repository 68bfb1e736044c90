"""The robot in its room, wired as its settings say.

The methods from `lift` on are what a hand or a test can do. They take and return plain values, so
that they can also be called from outside the MicroPython process.
"""

from __future__ import annotations

import math
from typing import Any

from .boards import BOARDS
from .body import RADIUS_M
from .devices import Bridge, Encoder, Imu, Radio, Servo
from .mount import SENSOR_FAULTS, Mount
from .rangers import RANGERS
from .room import Pet, Room, Thing
from .surroundings import Surroundings
from .wires import RADIO_LED

FAULTS = SENSOR_FAULTS + (  # noqa: RUF005
    "left encoder unplugged", "right encoder unplugged", "left encoder backwards",
    "right encoder backwards", "wheels stalled", "wheels sliding", "weak brakes", "cable pulled",
    "port unread", "radio stalled",
)  # fmt: skip
_STEP_US = 5000
_FOLLOW_US = 100_000


class World(Surroundings):
    def __init__(self, setup: dict[str, Any] | None = None) -> None:
        super().__init__(setup)
        self.chip: Any = None
        self.radio: Radio | None = None
        self._servo: Servo | None = None
        self._parts: list[Any] = []  # devices with a show(), to be told of faults
        self._encoders: list[Encoder] = []
        self._mounts: list[Mount] = []
        self._path: list[list[Any]] = []
        self._on_motion: list[tuple[Any, ...]] = []
        self._led = False
        self.face_wall(2.0)
        self.clock.every(_STEP_US, self._step)

    def board(self) -> tuple[str, int, dict[str, int]]:
        name = self.setup.get("board") or self.setup.get("kit") or self.built["kit"]
        return BOARDS.get(name, BOARDS["pico"])

    def build(self, settings: dict[str, Any]) -> None:
        """Wire the devices as the deployed settings say, unless the setup fixes the wiring."""
        overrides = self.setup.get("body", {})
        wiring = self.setup.get("wiring") or settings["wiring"]
        count_m = overrides.get("metres_per_count") or settings["profile"]["metres_per_count"]
        built = {
            "kit": settings["kit"],
            "wiring": wiring,
            "profile": {"metres_per_count": count_m},
        }
        if built == self.built:
            return
        self.built = built
        self.clock.cancel(self.wires)
        self.wires.remove_devices()
        self.body.fit(settings["kit"], overrides)
        Bridge(self, wiring["motors"])
        spec = wiring.get("encoders")
        self._encoders = [Encoder(self, side, spec, count_m) for side in (0, 1)] if spec else []
        self._parts = list(self._encoders)
        self._mounts = [
            Mount(spec, self.setup, self.rng)
            for spec in wiring["ranges"]
            if spec["sensor"] in RANGERS
        ]
        for mount in self._mounts:
            mount.faults |= self.faults
            self._parts.append(RANGERS[mount.spec["sensor"]](self, mount))
        self._servo = Servo(self, wiring["servo"], self._mounts) if wiring.get("servo") else None
        link = wiring.get("link")
        self.radio = Radio(self, link) if isinstance(link, dict) else None
        named = self.board()[2]
        if "I2C_SDA_1" in named:
            self.wires.join_bus(named["I2C_SDA_1"], named["I2C_SCL_1"], Imu(self))
        led = wiring.get("led")
        self._led_pin = named["LED"] if led == "LED" else RADIO_LED if led is None else led
        self.wires.watchers[self._led_pin] = self._show_led
        self._show_switches()

    def bus_is_stuck(self, sda: int) -> bool:
        return any(["bus stuck" in m.faults for m in self._mounts if m.spec.get("sda") == sda])

    def _named(self, sensor: str | None) -> list[Mount]:
        """The sensor of that name, or all of them."""
        mounts = [mount for mount in self._mounts if sensor in (None, mount.name)]
        if sensor and not mounts:
            raise ValueError("no such sensor: " + sensor)
        return mounts

    def _step(self) -> None:
        self._move()
        for encoder in self._encoders:
            encoder.follow(_STEP_US)
        if self._servo:
            self._servo.follow(_STEP_US)
        if self._on_motion and self.body.driven():
            while self._on_motion:
                self.after(*self._on_motion.pop(0))

    def _show_led(self) -> None:
        self._led = self.wires.share(self._led_pin) > 0
        self.record("led", int(self._led))

    def _hold(self, move: Any, seconds: float) -> None:
        """`move` is told when a hand comes, and when it goes."""

        def show(down: bool) -> None:
            move(down)
            self._show_switches()

        show(True)
        self.after(seconds, show, False)

    # Hands.

    def lift(self, lifted: bool = True) -> None:
        self.place(self.body.x_m, self.body.y_m, math.degrees(self.body.heading))
        self.body.lifted = lifted
        self._show_switches()

    def place(self, x_m: float, y_m: float, heading_deg: float) -> None:
        """Put the robot's centre there, on the floor and at rest."""
        self._move()
        self.body.place(x_m, y_m, math.radians(heading_deg))
        self.body.lifted = False
        self._min_gap_m = self._gap_m()
        self._show_switches()

    def face_wall(self, gap_m: float, slant_deg: float = 0.0) -> None:
        room, reach_m, slant = self.room, gap_m + RADIUS_M, math.radians(slant_deg)
        x_m = room.length_m - reach_m * math.cos(slant)
        if x_m < RADIUS_M:
            raise ValueError("the room is too short for that gap; call set_room first")
        self.place(x_m, (room.width_m - reach_m * math.sin(slant)) / 2, slant_deg)

    def press_button(self, seconds: float = 0.2) -> None:
        self._hold(lambda down: setattr(self, "button_down", down), seconds)

    def press_bumper(self, seconds: float = 0.3) -> None:
        self.work_switch("bumper", seconds)

    def work_switch(self, name: str, seconds: float = 0.3) -> None:
        """Press that bumper, or hold paper to that infrared module or edge sensor."""
        self._hold(
            lambda down: (self._worked.add if down else self._worked.discard)(name), seconds
        )

    def turn_wheels(self, left_m: float, right_m: float) -> None:
        self.body.wheel_m[0] += left_m
        self.body.wheel_m[1] += right_m

    # The scene.

    def set_room(self, length_m: float, width_m: float) -> None:
        """A new, empty room."""
        self.room = Room(length_m, width_m)

    def clear(self) -> None:
        self.set_room(self.room.length_m, self.room.width_m)

    def set_table(self, x1: float, y1: float, x2: float, y2: float) -> None:
        """Edge sensors find a floor only between these corners. The robot does not fall."""
        self._table = (x1, y1, x2, y2)
        self._show_switches()

    def add_wall(self, x1: float, y1: float, x2: float, y2: float) -> None:
        self.room.add_wall(x1, y1, x2, y2)

    def add_box(self, x_m: float, y_m: float, side_m: float, heading_deg: float = 0.0) -> None:
        self.room.add_box(x_m, y_m, side_m, math.radians(heading_deg))

    def add_thing(
        self, x_m: float, y_m: float, radius_m: float, answers: float = 1.0, name: str = "thing"
    ) -> None:
        """Something round, which answers that share of a sonar's pings."""
        self.room.things.append(Thing(x_m, y_m, radius_m, answers, name))

    def cross_pet(self, ahead_m: float, speed_mps: float = 0.5, pause_s: float = 0.0) -> None:
        """A pet walks across from half a metre to the right, and pauses in the robot's path."""
        x_m, y_m = self.body.ahead(ahead_m + Pet.radius_m)
        across = self.body.heading + math.pi / 2
        legs = [(speed_mps, 0.5 / speed_mps), (0.0, pause_s), (speed_mps, 1.0 / speed_mps)]
        x_m, y_m = x_m - 0.5 * math.cos(across), y_m - 0.5 * math.sin(across)
        self.room.pets.append(Pet(x_m, y_m, across, legs))

    def drop_obstacle(self, ahead_m: float, facing_deg: float = 0.0) -> None:
        self._move()
        x_m, y_m, heading = self.body.rim(facing_deg)
        x_m += (ahead_m + Pet.radius_m) * math.cos(heading)
        y_m += (ahead_m + Pet.radius_m) * math.sin(heading)
        self.room.pets.append(Pet(x_m, y_m, 0.0, [(0.0, 1e9)]))

    def ghost(self, range_m: float, readings: int = 1, sensor: str | None = None) -> None:
        for mount in self._named(sensor):
            mount.ghosts.extend([range_m] * readings)

    # Faults, and when they strike.

    def fault(self, name: str, on: bool = True, sensor: str | None = None) -> None:
        if name not in FAULTS:
            raise ValueError("no such fault: " + name)
        struck = [mount.faults for mount in self._named(sensor)]
        for faults in struck if sensor else struck + [self.faults]:  # noqa: RUF005
            (faults.add if on else faults.discard)(name)
        for part in self._parts:
            part.show()

    def after(self, seconds: float, action: Any, *values: Any) -> None:
        """Call a method of the world by its name, or any function, that much later."""
        call = getattr(self, action) if isinstance(action, str) else action
        self.clock.after(seconds * 1e6, lambda: call(*values))

    def when_moving(self, *later: Any) -> None:
        """Like `after`, counting from when a motor next drives."""
        self._on_motion.append(later)

    def ctrl_c(self) -> None:
        self.chip.console.receive(b"\x03")

    def busy(self, seconds: float) -> None:
        """As in a long C call: hard interrupts run, the program and its callbacks do not."""
        self.chip.stall = (int(seconds * 1e6), False)

    def hang(self, seconds: float) -> None:
        """Nothing runs, not even interrupts."""
        self.chip.stall = (int(seconds * 1e6), True)

    def crash_handler(self, skip: int = 0) -> None:
        """After `skip` good ones, a call into the hardware raises in a hard interrupt."""
        self.chip.calls_to_crash = skip + 1

    def power_cycle(self) -> None:
        self.chip.reset("power")

    def cut_power_at_flash(self, operation: int) -> None:
        """Cut the power half way through that erase or write, counting from 1."""
        self.chip.flash_to_cut = operation

    # The truth.

    def state(self) -> dict[str, Any]:
        self._move()
        body, history = self.body, self._history
        output = self.built["wiring"].get("brake_output")
        return {
            "time_s": self.clock.now_us / 1e6,
            "x_m": body.x_m,
            "y_m": body.y_m,
            "heading_deg": math.degrees(body.heading),
            "speed_mps": body.speed_mps,
            "gap_m": self._gap_m(),
            "min_gap_m": self._min_gap_m,
            "wheel_m": list(body.wheel_m),
            "aim_deg": self._servo.aim_deg if self._servo else 0.0,
            "lifted": body.lifted,
            "motors": self._motor_states(),
            "duty": [drive for drive, _ in body.efforts],
            "led": self._led,
            "brake_output": output and self.wires.share(output["pin"]) == output["active_level"],
            "collisions": list(history["collisions"]),
            "erases": len(history["erases"]),
            "erases_while_moving": sum([moving for _, moving, _ in history["erases"]]),
            "erases_while_driven": sum([driven for _, _, driven in history["erases"]]),
            "resets": list(history["resets"]),
            "watchdog_ms": self.chip and self.chip.watchdog_us // 1000,
        }

    def follow(self) -> list[list[Any]]:
        """Note the robot's path from now on, and return what was noted since the last call.

        A row has the board's uptime in ms, x, y, the heading in degrees, the gap to the nearest
        thing in any direction (0 or less for a touch), that thing's name, and where the pets are.
        """
        path, self._path = self._path, []
        self.clock.cancel(path)
        self.clock.every(_FOLLOW_US, self._note_place, self._path)
        return path

    def _note_place(self) -> None:
        body = self.body
        clearance_m, thing = self.room.nearest(body.x_m, body.y_m)
        self._path.append([
            self.chip.uptime_us() // 1000, body.x_m, body.y_m, math.degrees(body.heading),
            0.0 if body.touching else clearance_m - RADIUS_M, thing.name if thing else "",
            [[pet.x_m, pet.y_m] for pet in self.room.pets],
        ])  # fmt: skip

    def as_built(self) -> dict[str, Any]:
        """The part of the settings that the body follows; `build` takes it back."""
        return self.built

    def history(self) -> dict[str, list[list[Any]]]:
        return self._history
