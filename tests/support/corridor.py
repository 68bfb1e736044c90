"""A robot in a corridor, scripted step by step, whose real core and recorder write a log."""

import random

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import confusion, stop_probability
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.sim.world.physics import Wheel
from support.logs import RunWriter

PROFILE = Profile().with_figures(
    sensor_period_s=0.02,
    sensor_delay_s=0,
    sensor_reach_m=8,
    top_speed_mps=2,
    creep_duty=0.05,
    brake_lag_s=0.1,
    brake_decel_mps2=4,
    encoders="quadrature",
    metres_per_count=0.0005,
)


class Corridor:
    def __init__(self, wall_m=None, seed=0, neuron=Neuron(), rule=Rule(), header=(), **profile):  # noqa: B008
        """`header` has the writer's `board`, or more `settings`."""
        self.profile = PROFILE.with_figures(**profile)
        self.writer = RunWriter(self.profile, neuron, rule, **dict(header))
        self.wheel = Wheel(2, 0, 0.2, 0.1, 4, 0.3)
        self.rng = random.Random(seed)
        self.gap_m = wall_m
        self.now_ms = self.duty = self.counts = self.odometer_m = 0
        self.truth = []  # each step's true gap and speed, and the reading

    def go(self, percent, seconds, sees=..., events=0, bumper=False):
        """`sees` replaces the true range; None is no echo."""
        for _ in range(round(seconds * 50)):
            moved_m = self.wheel.advance(self.duty, 0 if self.duty else 1, 0.02)
            if self.gap_m is not None:
                if moved_m > self.gap_m:
                    moved_m, self.wheel.speed_mps = self.gap_m, 0.0
                self.gap_m -= moved_m
            self.odometer_m += moved_m
            counts = int(self.odometer_m / 0.0005) - self.counts
            self.counts += counts
            counts = {"none": 0, "single": abs(counts)}.get(self.profile.encoders, counts)
            seen_m = self.gap_m if sees is ... else sees
            status = codes.CLEAR if seen_m is None else codes.VALID
            read_m = max(0, self.rng.gauss(seen_m or 0, self.profile.front.noise_m))
            pressed = codes.BUMPER if bumper and self.gap_m == 0 else 0
            inputs = status, round(read_m * 1000), counts, counts, percent, percent
            duties = self.writer.step(self.now_ms, *inputs, events | pressed)
            self.duty = duties[0] / 100
            self.truth.append((self.gap_m, self.wheel.speed_mps, read_m))
            self.now_ms += 20
            events = 0
        return self

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        self.writer.save(path)
        return path


def at_a_wall(wall_m=4, **settings):
    """At 0.5 m/s: the neuron's line is at 2.0 m, and the rule's at 1.5 m."""
    return Corridor(wall_m, **settings).go(25, 8)


def noisy_approaches(folder, seed, count):
    """Shadow runs at a wall with the lesson's noise, at 0.2 to 2 m/s. Returns {name: truth}."""
    rng = random.Random(seed)
    truths = {}
    for number in range(count):
        wall_m, percent = rng.uniform(5, 8), rng.randint(10, 100)
        robot = Corridor(wall_m, rng.random(), shadow=True, sensor_noise_m=0.4)
        robot.go(percent, wall_m / (percent / 50) + 0.5)
        truths[robot.save(folder / f"{number:03}.stoplog").name] = np.array(robot.truth)
    return truths


def trained_against_bare(folder, seed, count):
    """The two matrices on runs that `train` has not seen, both against the simulator's truth."""
    noisy_approaches(folder / "seen", seed, count)
    model = fit([folder / "seen"], new_weights=True).model
    truths = noisy_approaches(folder / "fresh", seed + 1000, count)
    (view,) = evaluate([folder / "fresh"], Options(model=model)).views
    rows = view.examples
    pairs = zip(rows.source, rows.row, strict=True)
    gap_m, speed_mps, read_m = np.array([truths[view.names[i]][row] for i, row in pairs]).T
    needed = Rule().slack_m(gap_m, speed_mps) < 0
    read_mps = np.maximum(0, np.random.default_rng(seed).normal(speed_mps, 0.25))
    bare = stop_probability(Neuron(), Rule(), read_m, read_mps) >= Neuron().threshold
    return confusion(needed, rows.predicted), confusion(needed, bare)
