"""Tune the peers, and run every controller on the same cases."""

import math
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean

from stopline_host.errors import StoplineError
from stopline_host.neuron import Rule
from stopline_host.scenarios.controllers import NO_GUARDS, AllSeeing, Unguarded, stopline
from stopline_host.scenarios.driving import Driver, Maker, drive
from stopline_host.scenarios.families import Case
from stopline_host.scenarios.peers import TUNED_LAWS, Peer, bare_neuron, informed
from stopline_host.scenarios.scores import Result
from stopline_host.scenarios.stage import Stage

AVOIDABLE_GAP_M = 0.01
_TUNING_WALLS = 24

_READY: dict[str, Maker] = {
    "stopline": stopline,
    "stopline-calibrated": partial(stopline, calibrated=True),
    "stopline-no-neuron": partial(stopline, shadow=True),
    "stopline-no-guards": partial(stopline, figures=NO_GUARDS),
    "informed": partial(Peer, law=informed, window=5),
    "informed-calibrated": partial(Peer, law=informed, window=5, calibrated=True),
    "bare-neuron": partial(Peer, law=bare_neuron, window=1),
}
_TUNED = {
    name + suffix: partial(Peer, law=law, window=window)
    for name, law in TUNED_LAWS.items()
    for suffix, window in (("", 3), ("-median5", 5))
}
CONTROLLERS = (*_READY, *_TUNED)


def run_suite(cases: list[Case], names: Iterable[str] = CONTROLLERS) -> dict[str, list[Result]]:
    """Each named controller's result in each case. The cases share one rule."""
    makers = makers_named(names, cases[0].rule)
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(run_case, list(makers.values())), cases, chunksize=4))
    return {name: [row[column] for row in rows] for column, name in enumerate(makers)}


def makers_named(names: Iterable[str], rule: Rule) -> dict[str, Maker]:
    names = list(names)
    if unknown := set(names) - set(CONTROLLERS):
        raise StoplineError(
            f"there is no controller named {min(unknown)!r}; choose from {', '.join(CONTROLLERS)}"
        )
    makers = dict(_READY)
    if untuned := [name for name in names if name in _TUNED]:
        walls = [Case("wall", -1 - number, rule) for number in range(_TUNING_WALLS)]  # not scored
        tune = partial(_tune, walls, _mean_gap_m(walls, stopline))
        with ProcessPoolExecutor() as pool:
            makers |= zip(untuned, pool.map(tune, untuned), strict=True)
    return {name: makers[name] for name in names}


def run_case(makers: list[Maker], case: Case) -> list[Result]:
    """Settle whether the case is avoidable and how far a robot could get; then try each."""
    par = drive(case, AllSeeing if case.kind == "wander" else Unguarded)
    avoidable = True
    if par.contact:
        braked = drive(case, partial(Unguarded, brakes_at_s=par.contact.first_echo_s))
        at_rest = braked.contact is not None and braked.contact.at_rest
        avoidable = at_rest or braked.least_gap_m >= AVOIDABLE_GAP_M
    par_s = math.inf if case.kind == "wander" else par.seconds
    return [
        Result(case, avoidable, par.driven_m, drive(case, make, par_s=par_s)) for make in makers
    ]


def _tune(walls: list[Case], target_m: float, name: str) -> Maker:
    """Find the knob that leaves the target's mean gap, by the secant method."""
    make = _TUNED[name]
    knob, slope = target_m, 1.0
    error = _mean_gap_m(walls, partial(make, knob=knob)) - target_m
    for _ in range(6):
        if abs(error) < 0.01:
            break
        change = -error / slope
        knob, before = knob + change, error
        error = _mean_gap_m(walls, partial(make, knob=knob)) - target_m
        slope = max((error - before) / change, 0.3)
    return partial(make, knob=knob)


def _mean_gap_m(walls: list[Case], make: Maker) -> float:
    def impatient(stage: Stage) -> Driver:
        stage.patience_s = 1.5  # the gap is settled by then
        return make(stage)

    return fmean(drive(case, impatient).final_gap_m for case in walls)
