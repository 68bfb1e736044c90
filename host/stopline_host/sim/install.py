"""Find a desktop MicroPython that can be the simulated board, or install conda-forge's."""

import asyncio
import fcntl
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from stopline_host.errors import StoplineError

_PACKAGE = "micropython >=1.29,<1.30"
_PROBE = """
import ffi, sys, vfs
assert sys.implementation.version >= (1, 27) and sys.maxsize > 2**32 and vfs.VfsLfs2
"""


def _suitable(program: Path) -> bool:
    command = [str(program), "-c", _PROBE]
    return program.is_file() and subprocess.run(command, capture_output=True).returncode == 0


@cache
def find_micropython() -> Path:
    on_path = shutil.which("micropython")
    if on_path and _suitable(Path(on_path)):
        return Path(on_path)
    folder = user_cache_path("stopline", ensure_exists=True)
    program = folder / "micropython" / "bin" / "micropython"
    with (folder / "micropython.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _suitable(program):
            shutil.rmtree(folder / "micropython", ignore_errors=True)  # an interrupted install
            _install(folder / "micropython")
    return program


def _install(prefix: Path) -> None:
    import rattler

    async def fetch() -> None:
        machine = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], [_PACKAGE], virtual_packages=machine)
        await rattler.install(packages, prefix, show_progress=False)

    print("Installing MicroPython for the simulator (once)...", file=sys.stderr)
    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors have no narrower common class
        cause = " ".join(str(error).split())
        raise StoplineError(
            f"could not install MicroPython from conda-forge ({cause}); check the network, "
            "or put `micropython` 1.27 or later on PATH"
        ) from error
