"""Seeded closed-loop drives in which everything goes wrong by turns, for property tests."""

import random

from stopline import codes, core
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

SENSOR_MOODS = ["honest"] * 8 + ["ghosts", "clear", "frozen", "silent", "garbage", "near", "noisy"]
WHEEL_MOODS = ["honest"] * 14 + ["stalled", "one dead", "backwards", "no brakes"]
REQUESTS = [(50, 50)] * 4 + [(100, 100), (20, 20), (0, 0), (-40, -40), (40, -40), (-30, 45), None]


def plain_params(rng):
    profile = Profile().with_figures(
        sensor_period_s=rng.choice((0.01, 0.02, 0.065)),
        sensor_reach_m=rng.choice((1.0, 2.5)),
        sensor_blind_m=rng.choice((0.03, 0.2)),
        sensor_noise_m=rng.choice((0.006, 0.015, 0.04, 0.4)),
        start_duty=rng.choice((0.0, 0.15)),
        encoders=rng.choice(("none", "single", "quadrature")),
        metres_per_count=0.001,
        shadow=rng.random() < 0.4,
    )
    return profile, fold(profile, Neuron(), rng.choice((Rule(0.2, 0.5), Rule(0.05, 0.1), Rule())))


def extreme_params(rng):
    """Each setting at one end of what fold() accepts."""
    ends = {name: rng.choice(limits) for name, limits in LIMITS.items()}
    ends["metres_per_count"] = ends["metres_per_count"] or 1e-5
    ends["sensor_reach_m"] = max(ends["sensor_reach_m"], ends["sensor_blind_m"] + 0.2)
    profile = Profile().with_figures(**ends, encoders=rng.choice(("none", "single", "quadrature")))
    rule = Rule(rng.choice((0.001, 19.0)), rng.choice((0.0, 35.0)))
    return profile, fold(profile, Neuron(), rule)


def rough_drive(seed, steps, wild=False):
    """(params, inputs of each step). With `wild`, settings and inputs go to their limits."""
    rng = random.Random(seed)
    profile, params = (extreme_params if wild else plain_params)(rng)
    state = list(core.new_state(params))
    now_ms, duties, speeds, drive = 2**30 - 3000, (0, 0), [0, 0], []
    gap_mm = range_mm = 2000
    for index in range(steps):
        if not index or rng.random() < 0.012:
            sensor, wheels = rng.choice(SENSOR_MOODS), rng.choice(WHEEL_MOODS)
            level = rng.choice([0] * 20 + [codes.BUMPER, codes.PAUSED, codes.LATE])
        if not index or rng.random() < 0.008:
            want = rng.choice(REQUESTS) or (rng.randint(-100, 100), rng.randint(-100, 100))
        if not index or rng.random() < 0.006:
            gap_mm = rng.choice((30, 250, 600, 1200, 2400, 3900, 29000 * wild + 900))
            drift = rng.choice((0, 0, 0, 400, -400, -14000 * wild))
        dt_ms = rng.choice((0, 1, 20, 300, 1000, 5000) if wild else (10, 20, 20, 25))
        now_ms = (now_ms + dt_ms) % 2**30
        for side in (0, 1):
            if duties[side] or wheels != "no brakes":
                speeds[side] += (duties[side] * 10 - speeds[side]) // 6
            if wheels == "stalled" or abs(speeds[side]) < 8:
                speeds[side] = 0
        counts = [speed * dt_ms // 1000 for speed in speeds]
        gap_mm = min(max(gap_mm + drift * dt_ms // 1000 - sum(counts) // 2, 0), 29000)
        if wild:
            counts = [rng.choice((-4095, 0, 4095, 4095, 1)) for _ in counts]
        counts[0] *= {"one dead": 0, "backwards": -1}.get(wheels, 1)
        if profile.encoders == "single":
            counts = [abs(count) for count in counts]
        status = {"clear": codes.CLEAR, "silent": codes.NO_READING, "near": codes.NEAR}.get(
            sensor, codes.VALID if rng.random() < 0.9 else rng.choice((0, 0, 2, 4))
        )
        if sensor == "garbage" or (sensor == "ghosts" and rng.random() < 0.4):
            range_mm = rng.randint(0, 30000 if wild else 1500)
        elif sensor != "frozen":
            range_mm = max(0, gap_mm + rng.randint(-4, 4) * (25 if sensor == "noisy" else 1))
        events = level | (codes.RESUME if rng.random() < 0.04 else 0)
        if rng.random() < 0.004:
            events |= 1 << rng.randrange(10)
        drive.append((now_ms, status, range_mm, *counts, *want, events))
        duties = codes.duties(core.step(state, *drive[-1]))
    return params, drive
