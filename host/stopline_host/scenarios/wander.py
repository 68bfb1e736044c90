"""A first wanderer, which goes straight and turns when braked: two minutes, an empty room."""

import math

from stopline_host.scenarios.stage import Scene, Stage
from stopline_host.sim.world.room import Room

SECONDS = 120.0
_ROOM_M = 3.0
FORWARD, SPIN = (0.5, 0.5), (0.4, -0.4)
LOOK_S, WAIT_S, SPIN_S = 0.1, 1.0, 0.7


def wander(s: Stage) -> Scene:
    s.room, s.patience_s = Room(_ROOM_M, _ROOM_M), math.inf
    x_m, y_m = (s.rng.uniform(0.6, _ROOM_M - 0.6) for _ in range(2))
    s.body.place(x_m, y_m, s.rng.uniform(0, 2 * math.pi))
    return _program(s)


def _program(s: Stage) -> Scene:
    while s.time_s < SECONDS:
        yield from s.hold(FORWARD, LOOK_S)
        if s.braking and not s.latched:
            yield from s.hold(FORWARD, WAIT_S)
            yield from s.hold(SPIN, SPIN_S)
