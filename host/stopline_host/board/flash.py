"""Install MicroPython itself, on a board in boot mode."""

import glob
import hashlib
import os
import string
import struct
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import platformdirs

from stopline_host.config.chips import Model
from stopline_host.errors import StoplineError
from stopline_host.files import write_whole

VERSION = (1, 25, 0)
IMAGES_URL = "https://micropython.org/resources/firmware/"
WAIT_S = 30.0

_SHA256 = {"RPI_PICO": "e0c40eacf1afc550a6add74888c48bb981b28788a6d75a62a0e2444e997b9864"}
_MOUNTS = ("/media/*", "/media/*/*", "/run/media/*/*", "/Volumes/*")
_BOARD_IDS = {"RPI-RP2": "RP2040", "RP2350": "RP2350"}
_BLOCK = struct.Struct("<8s12xII4x256s220xI")  # magic, number, count, payload, magic
_LIMIT_BYTES = 32 << 20


def boot_chip(drive: str) -> str | None:
    """The chip, if `drive` is the disk that a board shows in boot mode."""
    with suppress(OSError):
        info = Path(drive, "INFO_UF2.TXT").read_text(encoding="latin-1")
        return _BOARD_IDS.get(info.partition("Board-ID:")[2].strip())
    return None


def find_drives() -> list[str]:
    if os.name == "nt":
        drives = [f"{letter}:\\" for letter in string.ascii_uppercase[3:]]
    else:
        drives = [drive for pattern in _MOUNTS for drive in sorted(glob.glob(pattern))]
    return [drive for drive in drives if boot_chip(drive)]


def official_image(model: Model) -> Path:
    """MicroPython's own build for this board, downloaded once."""
    name = f"{model.image}-20250415-v1.25.0.uf2"
    path = platformdirs.user_cache_path("stopline", ensure_exists=True) / name
    if path.exists():
        return path
    try:
        with urllib.request.urlopen(IMAGES_URL + name, timeout=15) as reply:
            data = reply.read()
    except (OSError, HTTPException) as error:
        raise StoplineError(
            f"cannot download {IMAGES_URL}{name} ({getattr(error, 'reason', error)}); "
            "fetch it on another computer and give it with --uf2"
        ) from None
    digest = hashlib.sha256(data).hexdigest()
    if _SHA256.get(model.image, digest) != digest:
        raise StoplineError(f"the download of {name} is not the official file; try again")
    _check_image(data, name, model)
    write_whole(path, data)
    return path


def read_image(path: Path, model: Model) -> bytes:
    """A whole MicroPython image for exactly this board: another one may reformat its files."""
    with path.open("rb") as file:
        data = file.read(_LIMIT_BYTES)
    _check_image(data, str(path), model)
    return data


def _check_image(data: bytes, name: str, model: Model) -> None:
    blocks = [] if len(data) % _BLOCK.size else list(_BLOCK.iter_unpack(data))
    framed = all((block[0], block[4]) == (b"UF2\nWQ]\x9e", 0x0AB16F30) for block in blocks)
    if not (blocks and framed and blocks[-1][1] + 1 == blocks[-1][2] <= len(blocks)):
        raise StoplineError(f"{name} is not a whole UF2 file; download it again")
    if model.machine.encode() not in b"".join(block[3] for block in blocks):
        raise StoplineError(
            f"{name} is not MicroPython for the {model.name}; use an {model.image} image, "
            "or set `board` in robot.toml to the board that you have"
        )


def write_image(drive: str, image: bytes) -> OSError | None:
    """Copy it. The board restarts at the last block and takes the drive with it, so on macOS a
    good copy can end in an error too. That is returned: it counts only if the board stays away.
    """
    file = Path(drive, "micropython.uf2").open("wb")  # noqa: SIM115 (an error here is real)
    try:
        with file:
            file.write(image)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        return error
    return None


def wait_for_new(find: Callable[[], list[str]], before: list[str], otherwise: str) -> str:
    deadline = time.monotonic() + WAIT_S
    while time.monotonic() < deadline:
        time.sleep(0.25)
        if new := [name for name in find() if name not in before]:
            time.sleep(0.5)  # a new device gets its permissions a moment after its name
            return new[0]
    raise StoplineError(otherwise)
