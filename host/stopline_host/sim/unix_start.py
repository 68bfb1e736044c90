"""The script that a desktop MicroPython runs to become the simulated board."""

import json
import sys


class _TypesOnly:
    """Stands in for the modules that annotations come from; MicroPython never evaluates those."""

    annotations = Any = Callable = TYPE_CHECKING = False


for name in ("__future__", "typing", "collections.abc"):
    sys.modules[name] = _TypesOnly  # type: ignore[assignment]
sys.path[0] = sys.path[0].rsplit("/", 2)[0]

from stopline_host.sim.board import unix  # noqa: E402

for name in ("__future__", "typing", "collections.abc"):
    del sys.modules[name]  # a board has none of them
unix.main(json.loads(sys.stdin.readline()))
