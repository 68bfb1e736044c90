"""A deployed robot on the emulated chip, with the simulator's world on its pins."""

import contextlib
import functools
import tempfile
import textwrap
from pathlib import Path

import tomlkit

from stopline_host.board.image import MAIN, RP2040_MPY, board_files
from stopline_host.config import kit_table, parse_robot, settings_document
from stopline_host.runs import read_run
from stopline_host.sim.world import World
from support import silicon
from support.chip import Chip
from support.littlefs import littlefs_image
from support.workshop import ONE_BUS

BUMPER_PIN = 14
PICO_FILES_BYTES = 1408 * 1024  # at the end of the flash
_KIT = kit_table("pico-drv8833") | {"bumper": {"pin": BUMPER_PIN}}
SENSORS = ("hc-sr04", "tf-luna", "vl53l1x")


def _sonar(name, facing_deg, trigger, echo):
    pins = {"trigger": trigger, "echo": echo}
    return {"name": name, "sensor": "hc-sr04", "facing_deg": facing_deg, **pins}


_FRONT = _sonar("front", 0, 2, 3)
_LIDAR = {"name": "rear", "sensor": "tf-luna", "facing_deg": 180, "tx": 4, "rx": 5}
# Each robot.toml, named for what sets it apart.
ROBOTS = {
    "hc-sr04": _KIT,
    "parallax-ping": _KIT | {"range": {"sensor": "parallax-ping", "signal": 2}},
    "tf-luna": _KIT | {"range": {"sensor": "tf-luna", "tx": 4, "rx": 5}},
    "vl53l1x": _KIT | {"range": {"sensor": "vl53l1x", "sda": 4, "scl": 5, "interrupt": 3}},
    "vl53l1x, polled": _KIT | {"range": {"sensor": "vl53l1x", "sda": 4, "scl": 5}},
    "vl53l0x and vl53l1x": _KIT | {"range": ONE_BUS[:2]},
    "sonar and lidar": _KIT
    | {
        "range": [
            _FRONT,
            {"name": "rear", "sensor": "tf-luna", "facing_deg": 180, "tx": 4, "rx": 5},
        ]
    },
    "three sonars": _KIT
    | {"range": [_FRONT, _sonar("left", 90, 16, 17), _sonar("rear", 180, 18, 19)]},
    "radio": _KIT | {"link": {"tx": 0, "rx": 1}},
    "phase-enable": _KIT | {"motors": _KIT["motors"] | {"bridge": "phase-enable"}},
    "four motors": _KIT
    | {"motors": _KIT["motors"] | {"left_rear": [16, 17], "right_rear": [18, 19]}},
    "three-pin": kit_table("pico-l298n")
    | {
        "encoders": _KIT["encoders"]
        | {"kind": "single", "left": [12], "right": [13], "counts_per_turn": 20}
    },
}


def settings(robot):
    return settings_document(parse_robot(ROBOTS[robot]))


def deploy(chip, robot):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "robot.toml")
        path.write_text(tomlkit.dumps(ROBOTS[robot]))
        return chip.stopline("deploy", "--robot", path)


@functools.cache
def deployed_flash(robot, leave_out=None):
    """The flash with what deploy puts there. A real deploy takes the emulator a minute or more."""
    files = board_files(settings(robot), RP2040_MPY)
    files.pop(leave_out, None)
    return Chip().snapshot()[:-PICO_FILES_BYTES] + littlefs_image(files, PICO_FILES_BYTES)


class Rig(Chip):
    """The robot at power-up, facing a wall."""

    def __init__(self, robot="hc-sr04", gap_m=1.0, flash=None, **setup):
        super().__init__(flash or deployed_flash(robot))
        self.settings = settings(robot)
        wiring = self.settings["wiring"]
        self._range = wiring["ranges"][0]
        self.motor_pins = [
            p for pins in parse_robot(ROBOTS[robot]).motors.pins().values() for p in pins
        ]
        self.motor_changes = []  # (time, the pins' outputs)
        self._ends_s = []
        self.watch(self.motor_pins, lambda pins: self.motor_changes.append((self.now_s, pins)))

        self._tick = self.mcu.pio[1].machines[3]
        self.world = world = World(setup)
        self._alarm = self.mcu.clock.create_alarm(self._catch_up)
        world.wires.on_input = self._input
        world.wires.on_bytes = self._bytes
        world.build(self.settings)
        world.set_room(30, 3)
        world.face_wall(gap_m)
        for pin in world.wires.watchers:
            if pin in range(len(self.mcu.gpio)):
                self.watch([pin], functools.partial(self._output, pin))
        self._uarts = {}  # by their RX pins
        for part in *wiring["ranges"], wiring["link"]:
            if "uart" in part:
                self._uarts[part["rx"]] = uart = self.mcu.uart[part["uart"]]
                uart.on_byte = functools.partial(self._transmit, part["tx"])
            if "i2c" in part:
                silicon.I2cBus(
                    self.mcu,
                    part["i2c"],
                    functools.partial(self._i2c_device, part),
                    functools.partial(world.bus_is_stuck, part["sda"]),
                )
        self._catch_up()

    def _catch_up(self):
        clock = self.world.clock
        now_ns = self.mcu.clock.nanos
        clock.run_until(int(now_ns / 1000 + 1e-3))
        self._alarm.schedule(clock.next_us() * 1000 - now_ns)

    def _output(self, pin, outputs):
        self._catch_up()
        self.world.wires.output(pin, outputs[0])
        self._catch_up()

    def _input(self, pin, level):
        if self.now_s and pin == self._range.get("echo") and not level:
            self._ends_s.append(self.now_s)
        self.drive(pin, level)

    def _bytes(self, pin, data):
        if pin == self._range.get("rx"):
            self._ends_s.append(self.now_s)
        for value in data:
            self._uarts[pin].feed_byte(value)

    def _transmit(self, pin, value):
        self._catch_up()
        self.world.wires.transmit(pin, bytes([value]))
        self._catch_up()

    def _i2c_device(self, wires, address):
        self._catch_up()
        return self.world.wires.i2c_device(wires["sda"], wires["scl"], address)

    @property
    def braked(self):
        """For the two-input bridge, as is `braked_at_s`."""
        return all(self.output(pin) == 1 for pin in self.motor_pins)

    @property
    def driving(self):
        return self.world.body.driven()

    def braked_at_s(self, after_s):
        """When all the motor pins first said "brake" after that time."""
        return next(s for s, pins in self.motor_changes if s >= after_s and set(pins) == {1})

    @property
    def readings_s(self):
        """When each echo or frame ended, or an I2C sensor had its result ready."""
        return self._ends_s or [entry[0] for entry in self.world.history()["readings"]]

    @property
    def next_tick_s(self):
        return self._tick.next_due_fp / 256 * silicon.CYCLE_NS / 1e9

    def wait_until_protected(self):
        """Until the tick and the watchdog run."""
        self.run_until(lambda: self._tick.enabled and self.mcu.watchdog.timer.enable, within_s=3)

    def press_bootsel(self):
        self.bootsel.press()
        self.run(0.15)
        self.bootsel.release()

    def set_off(self):
        """Start main.py's drive, as a user does."""
        self.wait_until_protected()
        self.run(0.3)
        self.press_bootsel()
        self.run_until(lambda: self.driving, within_s=2)

    def drive_with(self, body, before=""):
        """Run `body` inside `with Robot()`, from the REPL, and return once the robot drives."""
        indented = textwrap.indent(textwrap.dedent(body), "    ")
        self.start(
            f"import gc, machine, micropython, time\nfrom stopline import Robot\n"
            f"{textwrap.dedent(before)}\n"
            f"with Robot() as robot:\n    robot.drive(0.5, 0.5)\n{indented}\n"
        )
        self.run_until(lambda: self.driving, within_s=5)

    def pulled_run(self):
        """The newest run, by way of the real `stopline pull`."""
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            self.stopline("pull")
            return read_run(max(Path("runs").rglob("*.stoplog")))


def at_repl(robot="hc-sr04", gap_m=3.0, **setup):
    """A deployed robot without main.py, for tests that bring their own program."""
    return Rig(robot, gap_m, deployed_flash(robot, MAIN), **setup)
