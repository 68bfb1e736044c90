"""Robots with other images than the Pico's, such as the XRP's two, on rp2350js.

That emulator has the RP2350, and is several times quicker at compiling XRPLib than rp2040py. It
runs in another process, in slices, so all that the world does reaches the pins one slice late.
"""

import functools
import json
import os
import struct
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from stopline_host.board.image import board_files
from stopline_host.config import kit_table, parse_robot, settings_document
from stopline_host.config.chips import MODELS
from stopline_host.sim.world import World
from support import xrplib
from support.chip import Console
from support.chip_rig import Rig
from support.littlefs import littlefs_image

SLICE_NS = 2_000_000
QUIET_SLICE_NS = 100_000_000  # while the world is still; an output or a print cuts it short
# The emulator has no radio. The stand-in keeps its handler, so that a test can play the editor.
NO_RADIO = "[CYW43] Failed to start CYW43\n"
BLUETOOTH = b"""
UUID = str
class BLE:
    def irq(self, handler):
        self.handler = handler
    def gatts_register_services(self, services):
        return [range(4)]
    def gatts_read(self, handle):
        return self.received
    def __getattr__(self, name):
        return lambda *values, **options: None
"""


class JsChip(Console):
    """The robot at power-up, facing a wall. Use it in a `with` block."""

    def __init__(self, kit, flash, gap_m=1.0, **setup):
        if "STOPLINE_RP2350JS" not in os.environ:
            pytest.skip("set STOPLINE_RP2350JS to the folder of npm's rp2350js 2.0.1")
        self._folder = tempfile.TemporaryDirectory()
        self._dump = Path(self._folder.name, "flash")
        self._dump.write_bytes(flash)
        self.now_s = 0.0
        self.was_reset = False  # and then it runs no more
        self.erases_while_driven = 0
        self._has_acted = False
        self._inputs, self._keys = [], bytearray()
        self.usb = SimpleNamespace(connected=False, from_chip=bytearray(), send=self._keys.extend)

        self.world = world = World(setup)
        world.wires.on_input = self._input
        config = parse_robot(kit_table(kit))
        world.build(settings_document(config))
        world.set_room(30, 3)
        world.face_wall(gap_m)
        model = MODELS[config.board]
        pins = [str(pin) for pin in world.wires.watchers if pin in range(model.gpios)]
        script = Path(__file__).with_name("rp2350js") / "chip.cjs"
        self._process = subprocess.Popen(
            ["node", script, model.chip, self._dump, *pins],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        self._folder.cleanup()

    def _ask(self, do, **request):
        print(json.dumps({"do": do, **request}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def _input(self, pin, level):
        self._inputs.append((self.world.clock.now_us * 1000 + SLICE_NS, pin, level))

    def run(self, seconds):
        end_s = self.now_s + seconds
        while self.now_s < end_s:
            assert not self.was_reset, f"reset at {self.now_s:.1f} s; printed:\n{self.printed}"
            inputs, self._inputs = self._inputs, []
            length_ns = QUIET_SLICE_NS if self._is_quiet() and not inputs else SLICE_NS
            keys = list(self._keys)
            news = self._ask("run", lengthNs=length_ns, sliceNs=SLICE_NS, inputs=inputs, keys=keys)
            self._keys.clear()
            self.now_s, self.was_reset = news["nowNs"] / 1e9, news["reset"]
            self.usb.connected = news["connected"]
            self.usb.from_chip += bytes(news["printed"])
            self._has_acted = bool(news["outputs"])
            for at_ns, pin, output in news["outputs"]:
                self.world.clock.run_until(int(at_ns / 1000))
                self.world.wires.output(pin, output)
            self.erases_while_driven += len(news["erases"]) * self.driving
            self.world.clock.run_until(int(news["nowNs"] / 1000))

    def _is_quiet(self):
        echo = self.world.built["wiring"]["ranges"][0]["echo"]
        moves = self.driving or abs(self.world.body.speed_mps) > 1e-4
        return not (self._has_acted or moves or self.world.wires.inputs.get(echo))

    def snapshot(self):
        self._ask("dump", path=str(self._dump))
        return self._dump.read_bytes()

    driving = Rig.driving
    pulled_run = Rig.pulled_run

    # An editor on the console.

    def type(self, keys, until):
        self.usb.from_chip.clear()
        self.usb.send(keys.encode())
        self.run_until(lambda: until in self.printed, within_s=5)

    def connect_editor(self, over_usb=True):
        self.run_until(lambda: self.printed.endswith(">>> "), within_s=5)
        if over_usb:  # then it lets the Bluetooth terminal go
            self.type("import os; os.dupterm(None)\r", until=">>> ")

    def press_run(self, program):
        """Returns while the program runs."""
        self.type("\r\x01", until="CTRL-B to exit\r\n>")
        self.type(f"with open('/program.py', 'w') as _: _.write({program!r})\x04", until="\x04>")
        self.type(xrplib.CLEAR_OUT + xrplib.WRAPPER + "\x04", until="OK")

    def press_stop(self):
        """Again and again, as the editors do, since XRPLib's timers may swallow a Ctrl-C."""
        for _ in range(20):
            if '"program.py"' not in self.printed:
                self.usb.send(b"\x03")
                self.run(1)

    def finish(self, within_s=30):
        """What the program printed, once it has ended and the editor's prompt is back."""
        self.run_until(lambda: self.usb.from_chip.endswith(b"\x04>"), within_s)
        printed = self.printed[len("OK") : -len("\x04>")].replace("\r\n", "\n")
        self.type("\r\x02", until=">>> ")
        return printed.rstrip("\x04").replace(NO_RADIO, "")


def flash_with(kit, uf2, files, deployed=True):
    """That image's flash, with these files and, unless told not, those that deploy would copy."""
    data, flash = uf2.read_bytes(), bytearray(b"\xff" * (16 << 20))
    for at in range(0, len(data), 512):
        address, size = struct.unpack_from("<2I", data, at + 12)
        start = address - 0x10000000
        flash[start : start + size] = data[at + 32 : at + 32 + size]
    with JsChip(kit, flash) as chip:  # its first start shows where its files go
        asked = "import rp2, sys; print(rp2.Flash().ioctl(4, 0) * 4096, sys.implementation._mpy)"
        size, mpy = map(int, chip.exec(asked).split())
        start = chip.snapshot().rindex(b"littlefs") // 8192 * 8192
    if deployed:
        config = parse_robot(kit_table(kit))
        files = board_files(settings_document(config), mpy, board=config.board) | files
    flash[start : start + size] = littlefs_image(files, size)
    return bytes(flash)


@functools.cache
def xrp_flash(kit, deployed=True):
    """With what the XRP's editor installs."""
    editors = {"/lib/bluetooth.py": BLUETOOTH, "/main.py": b"import ble.blerepl"}
    uf2 = xrplib.shipped(kit) / "firmware.uf2"
    return flash_with(kit, uf2, xrplib.libraries(kit) | editors, deployed)
