"""Run firmware on real MicroPython, compiled as deploy compiles it."""

import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from stopline.core import state
from stopline_host.board.image import library
from stopline_host.sim.install import find_micropython

TESTS = Path(__file__).parents[1]


@functools.cache
def _compiled():
    command = [find_micropython(), "-c", "import sys; print(sys.implementation._mpy)"]
    return library(int(subprocess.check_output(command)))


def run_micropython(*arguments, data):
    """It reads `data` as JSON, and what it prints is returned as JSON."""
    with tempfile.TemporaryDirectory() as folder:
        for name, code in _compiled().items():
            path = Path(folder + name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(code)
        # Compiling drops the slots' names, which tests use. A source file comes first.
        shutil.copy(state.__file__, f"{folder}/lib/stopline/core")
        done = subprocess.run(
            [find_micropython(), "-X", "heapsize=64M", *arguments],
            input=json.dumps(data),
            env={"MICROPYPATH": f"{folder}/lib:{TESTS}"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return json.loads(done.stdout)


def on_micropython(code, data):
    """Run `code` with `core` and `data` defined; return what it leaves in `result`."""
    opening = "import json, sys\nfrom stopline import core\ndata = json.load(sys.stdin)"
    return run_micropython("-c", f"{opening}\n{code}\nprint(json.dumps(result))", data=data)
