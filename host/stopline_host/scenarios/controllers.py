"""Stopline as the suite drives it, and the yardsticks that it is measured by."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from stopline_host import Controller
from stopline_host.config.tables import Figures
from stopline_host.neuron import Neuron
from stopline_host.scenarios.driving import Outcome, drive
from stopline_host.scenarios.families import Case
from stopline_host.scenarios.stage import Request, Stage

_BOARD = "suite"
# Told that it stops at once, the guards find no need to brake.
NO_GUARDS = {"brake_lag_s": 0.0, "brake_decel_mps2": 100.0}


class Choice(NamedTuple):
    """The decision of a controller other than Stopline."""

    left: float
    right: float
    reason: str = "clear"
    braking: bool = False
    latched: bool = False
    distance_m: float | None = None


BRAKE = Choice(0.0, 0.0, "brake", braking=True)


def stopline(
    stage: Stage, calibrated: bool = False, figures: dict[str, float] | None = None, **options: Any
) -> Controller:
    """The kit's own settings under the case's rule. `options` go to `Controller`."""
    config = stage.robot.build.config
    if figures := stage.robot.calibration if calibrated else figures:
        stored = Figures.model_validate(figures)
        config = config.model_copy(update={"calibration": {_BOARD: stored}})
    controller = Controller(config, rule=stage.rule, board_id=_BOARD, **options)
    if stage.close_up_mm is not None:
        controller.close_up(stage.close_up_mm).__enter__()
    return controller


def record(case: Case, log: Path, *, bumper: bool = False, **options: Any) -> Outcome:
    """Write Stopline's run of a case as a .stoplog, and return the truth at each of its steps."""
    with ExitStack() as stack:
        return drive(
            case,
            lambda stage: stack.enter_context(stopline(stage, log=log, **options)),
            trace=True,
            bumper=bumper,
        )


class Unguarded:
    """Does as it is asked, until a given time; from then on it brakes."""

    def __init__(self, stage: Stage, brakes_at_s: float = math.inf) -> None:
        self._brakes_at_s = brakes_at_s

    def step(self, time_s: float, *, request: Request, **_: Any) -> Choice:
        return Choice(*request) if time_s < self._brakes_at_s else BRAKE


class AllSeeing:
    """Knows the true gap and speed, and brakes exactly on the neuron's line."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._line = stage, Neuron().stop_line(stage.rule)

    def step(self, time_s: float, *, request: Request, **_: Any) -> Choice:
        stage, (at_rest_m, slope_s) = self._stage, self._line
        speed_mps = stage.robot.speed_mps(sum(request) / 2)
        if speed_mps > 0 and stage.lane_gap_m() <= at_rest_m + slope_s * speed_mps:
            return BRAKE
        return Choice(*request)
