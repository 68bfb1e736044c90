"""examples/wander.py for its two minutes in the demo's furnished room, with one sonar.

EXAMPLE_RUNS=20    the kits take turns, and each run starts at a fresh place
"""

import math
import os
import random
import tempfile
from itertools import pairwise
from pathlib import Path

from stopline_host.demo_room import ROOM_M, Place, furnish
from support.simulated import in_process

KITS = "pico-drv8833", "pico-l298n", "xrp"
WANDER = Path(__file__).parents[2] / "examples/wander.py"


def wander(kit, seed):
    """How far it went, and what it touched."""
    random.seed(seed)  # the example's own choices too
    with tempfile.TemporaryDirectory() as folder:
        board = in_process(Path(folder), kit, seed=seed)
        furnish(board.world)
        x_m = y_m = 0
        while board.world.room.clearance_m(x_m, y_m) < 0.45:
            x_m, y_m = (random.uniform(0, side_m) for side_m in ROOM_M)
        board.world.place(x_m, y_m, random.uniform(0, 360))
        board.world.follow()
        assert board.run(WANDER.read_text(), seconds=150) is None
    path = [Place(*row) for row in board.world.follow()]
    metres = sum(math.dist((a.x_m, a.y_m), (b.x_m, b.y_m)) for a, b in pairwise(path))
    return metres, sorted({place.nearest for place in path if place.gap_m <= 0})


def run():
    first = random.randrange(10**6)
    seeds = range(first, first + int(os.environ.get("EXAMPLE_RUNS", 20)))
    runs = {f"{KITS[seed % 3]}:{seed}": wander(KITS[seed % 3], seed) for seed in seeds}
    return {
        "seeds": f"{seeds[0]} to {seeds[-1]}",
        "driven_m": round(sum(metres for metres, _ in runs.values())),
        "touched": {name: touched for name, (_, touched) in runs.items() if touched},
    }
