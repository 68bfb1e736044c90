"""The XRP's own libraries and images, which are not part of this project, and its editors' Run."""

import json
import os
import struct
from pathlib import Path

import pytest

BOARD_FOLDERS = {"xrp-beta": "xrp-beta", "xrp": "xrp-2350"}
PROTECT = "import stopline.xrp; robot = stopline.xrp.protect()\n"
SET_OFF = """
from XRPLib.encoded_motor import EncodedMotor
for motor in map(EncodedMotor.get_default_encoded_motor, (1, 2)):
    motor.set_effort(0.9)
"""

# The editors do not reset the board for a Run. They clear out the last program, and then execute
# the new one inside a wrapper, which is also the main.py that they leave.
CLEAR_OUT = """
import sys
for _ in [name for name in sys.modules if not ("XRPLib" in name or name.split(".")[0] == "ble")]:
    del sys.modules[_]
for _ in [name for name in globals() if name[:2] != "__" and name not in ("_", "sys")]:
    del globals()[_]
import gc
gc.collect()
"""
WRAPPER = """
import os, sys, time
console = os.dupterm(None)
os.dupterm(console)
if not console:
    import ble.blerepl
try:
    with open("/program.py") as file:
        source = file.read()
    exec(compile(source, "program.py", "exec"))
except Exception as error:
    sys.print_exception(error)
finally:
    import gc
    gc.collect()
    sys.modules.pop("XRPLib.resetbot", None)
    import XRPLib.resetbot
"""


def shipped(kit):
    """The folder with that board's image and libraries."""
    if "STOPLINE_XRP_FIRMWARE" not in os.environ:
        pytest.skip("set STOPLINE_XRP_FIRMWARE to a checkout of Open-STEM/XRP_Firmware")
    return Path(os.environ["STOPLINE_XRP_FIRMWARE"], "boards", BOARD_FOLDERS[kit], "micropython")


def libraries(kit):
    """What the editors install besides main.py, by path on the board."""
    folder = shipped(kit)
    listed = json.loads((folder / "project.json").read_text())["urls"]
    return {path: (folder / name).read_bytes() for path, name in listed if path != "/main.py"}


def stick_packet(axis, value):
    """What an editor sends when a gamepad's stick moves."""
    update = struct.pack("<BBBf", 1, axis + 1, 2, value)
    return b"\xaa\x55\x02" + bytes([len(update)]) + update + b"\x55\xaa"
