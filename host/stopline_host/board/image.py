"""The files that make up a deployed robot, compiled for its processor."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import stopline
from stopline_host.board.source import board_source
from stopline_host.config.chips import MODELS
from stopline_host.errors import StoplineError
from stopline_host.text import read_text

LIBRARY = "/lib/stopline"
SETTINGS = "/stopline.json"
BRAKE = "/stopline.brake"
BOOT = "/boot.py"
MAIN = "/main.py"
APP = "/stopline_app.py"

# sys.implementation._mpy holds the .mpy version (8 bits), its sub-version (2) and the processor.
_MPY_6_3 = 6 | 3 << 8
# A desktop gets bytecode: an ARM one (0) runs nothing else, and viper on an x64 one (2) would load
# the core's signed words as unsigned.
_ARCHES = {0: None, 2: None, 4: "armv6m", 7: "armv7emsp", 11: "rv32imc"}
RP2040_MPY = _MPY_6_3 | 4 << 10

_PACKAGE = Path(stopline.__file__).parent


def root_file(path: str) -> bytes:
    """boot.py or main.py: beside the package in a checkout, and in their own folder in a wheel."""
    folder = _PACKAGE.parent
    if folder.name != "firmware":
        folder /= "stopline_root"
    return (folder / path.lstrip("/")).read_text(encoding="utf-8").encode()


def root_files(document: dict[str, Any], app: bytes | None = None) -> dict[str, bytes]:
    """What a robot needs besides the package, by path on the board."""
    from stopline_host.config import brake_file, settings_file

    return {
        BRAKE: brake_file(document["wiring"]),
        BOOT: root_file(BOOT),
        MAIN: root_file(MAIN),
        **({} if app is None else {APP: app}),
        SETTINGS: settings_file(document),
    }


def board_files(
    document: dict[str, Any], mpy: int, app: bytes | None = None, board: str = "pico"
) -> dict[str, bytes]:
    """All that deploy puts on a board with this `sys.implementation._mpy`."""
    return library(mpy, MODELS[board].short_of_ram) | root_files(document, app)


@cache
def library(mpy: int, small_core: bool = False) -> dict[str, bytes]:
    """The board package, compiled for a board with this `sys.implementation._mpy`.

    A board never gets sources: its own compiler may turn viper code into wrong machine code, and
    the core would then decide wrongly with no sign of it. MicroPython 1.26 and 1.27 overwrite the
    index of a pointer access, and before 1.29, `-x` and `~x` can change x itself.

    A small core is bytecode. It takes 25 KB less RAM than machine code, and nine times as long.
    """
    arch = mpy >> 10 & 15
    if mpy & 1023 != _MPY_6_3 or arch not in _ARCHES:
        raise StoplineError(
            f"this board takes .mpy {mpy & 255}.{mpy >> 8 & 3} for processor {arch}, "
            "which Stopline cannot write; upgrade Stopline, or install MicroPython 1.25 to 1.29"
        )
    files = {}
    for path in sorted(_PACKAGE.rglob("*.py")):
        name = path.relative_to(_PACKAGE)
        is_bytecode = not _ARCHES[arch] or (small_core and name.parts[0] == "core")
        source = board_source(path, machine_code=not is_bytecode)
        code = _compile(source, f"stopline/{name.as_posix()}", _ARCHES[arch])
        files[f"{LIBRARY}/{name.with_suffix('.mpy').as_posix()}"] = code
    return files


def read_app(path: Path) -> bytes:
    """The user's program, as the UTF-8 that a board reads, and known to compile."""
    source = read_text(path).encode()
    _compile(source, str(path), "armv7emsp")
    if re.search(rb"(?m)^\s*(import|from) +stopline\.xrp\b", source):
        raise StoplineError(
            f"{path} is an XRPLib program, whose encoders need the PIO block that Stopline uses "
            "while it waits for the button; deploy without --app, and run it from XRPCode"
        )
    return source


def _compile(source: bytes, name: str, arch: str | None) -> bytes:
    import mpy_cross

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.py").write_bytes(source)
        words = [f"-march={arch}"] * bool(arch) + ["-s", name, "-o", "out.mpy", "in.py"]
        process = mpy_cross.run(*words, cwd=folder, stderr=subprocess.PIPE)
        complaint = process.communicate()[1].decode(errors="replace")
        if process.returncode:
            line = "".join(re.findall(r", line \d+", complaint)[-1:])
            cause = complaint.strip().rpartition("\n")[2]
            raise StoplineError(f"{name}{line}: {cause}; MicroPython cannot run it until fixed")
        return Path(folder, "out.mpy").read_bytes()
