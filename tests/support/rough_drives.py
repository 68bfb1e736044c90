"""Seeded closed-loop drives in which everything goes wrong by turns, for property tests."""

import random

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile

SENSOR_MOODS = ["honest"] * 6 + [
    "ghosts", "clear", "frozen", "silent", "garbage", "near", "noisy", "soft", "several"
]  # fmt: skip
WHEEL_MOODS = ["honest"] * 14 + ["stalled", "one dead", "backwards", "no brakes"]
REQUESTS = [(50, 50)] * 4 + [(100, 100), (20, 20), (0, 0), (-40, -40), (40, -40), (60, 30), None]
LEVELS = codes.BUMPER, codes.PAUSED, codes.LATE, codes.BUMPER_BEHIND, codes.BLOCKED_AHEAD
FACINGS = (0,), (0,), (0, 180), (0, 40, -40), (-30, 30, 90, 180)


def _sensors(rng, figures):
    return tuple(
        SensorProfile(f"at {deg}", deg, is_sonar=rng.random() < 0.7, on_servo=not deg, **figures())
        for deg in rng.choice(FACINGS)
    )


def plain_params(rng):
    def figures():
        return {
            "period_s": rng.choice((0.04, 0.065, 0.125)),
            "reach_m": rng.choice((1.0, 2.5)),
            "blind_m": rng.choice((0.03, 0.2)),
            "noise_m": rng.choice((0.006, 0.015, 0.04, 0.4)),
        }

    profile = Profile(
        _sensors(rng, figures),
        start_duty=rng.choice((0.0, 0.15)),
        encoders=rng.choice(("none", "single", "quadrature")),
        metres_per_count=0.001,
        shadow=rng.random() < 0.4,
    )
    return profile, fold(profile, Neuron(), rng.choice((Rule(0.2, 0.5), Rule(0.05, 0.1), Rule())))


def extreme_params(rng):
    """Each setting at one end of what fold() accepts."""

    def ends(of_sensor):
        names = [name for name in LIMITS if name.startswith("sensor_") == of_sensor]
        return {name.removeprefix("sensor_"): rng.choice(LIMITS[name]) for name in names}

    def figures():
        chosen = ends(of_sensor=True)
        return chosen | {"reach_m": max(chosen["reach_m"], chosen["blind_m"] + 0.2)}

    own = ends(of_sensor=False)
    own["metres_per_count"] = own["metres_per_count"] or 1e-5
    encoders = rng.choice(("none", "single", "quadrature"))
    profile = Profile(_sensors(rng, figures), **own, encoders=encoders)
    rule = Rule(rng.choice((0.001, 19.0)), rng.choice((0.0, 35.0)))
    return profile, fold(profile, Neuron(), rule)


def rough_drive(seed, steps, wild=False, settings=None):
    """(params, inputs of each step). With `wild`, settings and inputs go to their limits."""
    rng = random.Random(seed)
    profile, params = settings or (extreme_params if wild else plain_params)(rng)
    s = list(state.new_state(params))
    now_ms, speeds, drive = 2**30 - 3000, [0, 0], []
    gap_mm = range_mm = 2000
    for index in range(steps):
        if not index or rng.random() < 0.012:
            sensor, wheels = rng.choice(SENSOR_MOODS), rng.choice(WHEEL_MOODS)
            level = rng.choice([0] * 30 + list(LEVELS))
            s[state.CLOSE_UP_MM] = rng.choice([state.NOTHING] * 8 + [0, 60, 30000 * wild])
            s[state.AIM_DEG] = rng.choice([0] * 12 + [90])
        if not index or rng.random() < 0.008:
            want = rng.choice(REQUESTS) or (rng.randint(-100, 100), rng.randint(-100, 100))
        if not index or rng.random() < 0.006:
            gap_mm = rng.choice((30, 250, 600, 1200, 2400, 3900, 29000 * wild + 900))
            drift = rng.choice((0, 0, 0, 400, -400, -14000 * wild))
        dt_ms = rng.choice((0, 1, 20, 300, 1000, 5000) if wild else (10, 20, 20, 25))
        now_ms = (now_ms + dt_ms) % 2**30
        for side in (0, 1):
            duty = s[state.LEFT_DUTY + side]
            if duty or wheels != "no brakes":
                speeds[side] += (duty * 10 - speeds[side]) // 6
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
        if sensor == "soft" and rng.random() < 0.6:
            status = codes.CLEAR
        if sensor == "garbage" or (sensor == "ghosts" and rng.random() < 0.4):
            range_mm = rng.randint(0, 30000 if wild else 1500)
        elif sensor == "several":
            range_mm = gap_mm + 200 * (index // 4 % 4)
        elif sensor != "frozen":
            range_mm = max(0, gap_mm + rng.randint(-4, 4) * (25 if sensor == "noisy" else 1))
        events = level | (codes.RESUME if rng.random() < 0.04 else 0)
        if rng.random() < 0.004:
            events |= 1 << rng.randrange(10)
        s[state.NOW_MS], s[state.EVENTS] = now_ms, events
        s[state.SENSOR] = index % len(profile.sensors)
        s[state.STATUS], s[state.RANGE_MM] = status, range_mm * (status == codes.VALID)
        s[state.LEFT_COUNTS], s[state.RIGHT_COUNTS] = counts
        s[state.WANT_LEFT], s[state.WANT_RIGHT] = want
        drive.append(s[: state.INPUTS])
        step(s)
    return params, drive


def states(params, drive, step=step):
    """The state after each step: one list, which the next step changes."""
    s = list(state.new_state(params))
    for s[: state.INPUTS] in drive:
        step(s)
        yield s
