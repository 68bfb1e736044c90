"""calibrate's stopping curve against the simulated truth, over many robots and seeds."""

import os
import tempfile
from pathlib import Path

from stopline_host.errors import NotMetError
from support.workshop import ROBOTS, calibrated, curve_errors

SEEDS = range(201, 201 + int(os.environ.get("CALIBRATION_RUNS", 20)))


def run() -> dict:
    robots = {name: _trials(*robot) for name, robot in ROBOTS.items()}
    failures = ("refused", "touched", "short", "too_far_over")
    totals = {key: sum(figures[key] for figures in robots.values()) for key in failures}
    return {
        "calibrations": len(robots) * len(SEEDS),
        **totals,
        "robots": robots,
        "met": not any(totals.values()),
    }


def _trials(kit, body):
    errors, touched = [], 0
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                world, profile = calibrated(Path(folder), kit, body=body, seed=seed)
            except NotMetError:
                continue
        touched += bool(world.state()["collisions"])
        errors.append(curve_errors(profile, world.body.figures))
    return {
        "refused": len(SEEDS) - len(errors),
        "touched": touched,
        "short": sum(over_m < 0 for over_m, _ in errors),
        "too_far_over": sum(share > 1 for _, share in errors),
        "least_over_mm": round(1000 * min(over_m for over_m, _ in errors), 1),
        "most_of_allowance": round(max(share for _, share in errors), 2),
    }
