"""close_up(gap_mm=60) on each sonar kit as sold, and close_up(gap_mm=0) once calibrated.

CLOSE_UP_RUNS=200    runs of each sort, on each kit
CLOSE_UP_SEED=7      by default a fresh one
"""

import os
import secrets
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from statistics import median

from stopline_host.scenarios.close_up import GAP_MM
from stopline_host.scenarios.controllers import stopline
from stopline_host.scenarios.driving import drive
from stopline_host.scenarios.families import Case
from stopline_host.scenarios.robots import sonar_kits

WITHIN_MM, GENTLE_MPS = 20, 0.15
WALLS = "close-up-wall", "close-up-from-near"


def cases_on(build, first):
    cases = (Case(WALLS[number % 2], number) for number in count(first))
    return (case for case in cases if case.stage()[0].robot.build == build)


def approach(case):
    """How far from the gap the sensor's last readings are, and whether the robot touched."""
    outcome = drive(case, stopline, trace=True)
    readings_m = [m.readings["front"] for m in outcome.moments if "front" in m.readings]
    error_mm = min(median(readings_m[-31:]), 9) * 1000 - GAP_MM
    return round(error_mm), bool(outcome.contact), outcome.latch


def touch(case):
    """The speed at contact; None if the robot never got there."""

    def touching(stage):
        stage.close_up_mm = 0
        return stopline(stage, calibrated=True)

    contact = drive(case, touching).contact
    return contact and contact.speed_mps


def figures(pool, cases):
    ends = dict(zip(map(str, cases), pool.map(approach, cases), strict=True))
    speeds = dict(zip(map(str, cases), pool.map(touch, cases), strict=True))
    errors_mm = [error_mm for error_mm, _, _ in ends.values()]
    failures = {
        "off_the_gap": [name for name, end in ends.items() if abs(end[0]) > WITHIN_MM],
        "touched": [name for name, end in ends.items() if end[1]],
        "latched": [name for name, end in ends.items() if end[2]],
        "pushed_too_fast": [name for name, mps in speeds.items() if (mps or 0) >= GENTLE_MPS],
        "never_pushed": [name for name, mps in speeds.items() if mps is None],
    }
    return {
        "error_mm": f"{min(errors_mm)} to {max(errors_mm)}, median {median(errors_mm)}",
        "fastest_touch_mps": round(max(mps or 0 for mps in speeds.values()), 3),
        "failures": {
            what: f"{len(names)}, such as {' '.join(names[:3])}"
            for what, names in failures.items()
            if names
        },
    }


def run():
    runs = int(os.environ.get("CLOSE_UP_RUNS", 200))
    seed = int(os.environ.get("CLOSE_UP_SEED", secrets.randbelow(10_000)))
    with ProcessPoolExecutor() as pool:
        kits = {
            str(build): figures(pool, list(islice(cases_on(build, seed * 1_000_000), runs)))
            for build in sonar_kits()
        }
    met = not any(kit["failures"] for kit in kits.values())
    return {"seed": seed, "runs_a_kit": runs, "kits": kits, "met": met}
