"""Logs of the scenario suite's cases, beside what was really ahead."""

import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np

from stopline import codes
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.evaluation.inputs import load
from stopline_host.evaluation.options import Options
from stopline_host.neuron import Neuron, Rule
from stopline_host.scenarios import cases
from stopline_host.scenarios.controllers import requested_percent
from stopline_host.scenarios.loop import Scene
from support.logs import RunWriter

FAMILIES = (*cases.MUST_BRAKE, *cases.MUST_NOT_BRAKE, cases.PET_LEFT)
SHIPPED = Neuron()


class Logged:
    """The real core and recorder as a scene's controller. Its brakes can be turned off."""

    def __init__(
        self, scene, rule, shadow, ghost_at_s=math.inf, brakes_off_at=math.inf, neuron=SHIPPED
    ):
        self.scene, self.rule, self.brakes_off_at = scene, rule, brakes_off_at
        self.ghost_at_s, self.ghosts_left = ghost_at_s, 3
        self.writer = RunWriter(replace(scene.case.profile, shadow=shadow), neuron, rule)
        self.want = requested_percent(scene.case)
        self.counts = self.origin_m = self.duty = 0
        self.needed = []
        outcome = scene.drive(self)
        if outcome.impact_mps is not None:
            self.writer.step(
                round(outcome.seconds * 1000), codes.NO_READING, 0, events=codes.BUMPER
            )
            self.needed.append(True)

    def step(self, time_s, status, range_m, odometer_m, speed_mps):
        self.needed.append(self._slack_m(time_s, odometer_m, speed_mps) < 0)
        if len(self.needed) > self.brakes_off_at:
            return self.duty
        if status and time_s > self.ghost_at_s and self.ghosts_left:
            self.ghosts_left -= 1
            status, range_m = codes.VALID, 0.3
        per_count = self.scene.case.profile.metres_per_count
        new = int(odometer_m / per_count) - self.counts if per_count else 0
        self.counts += new
        inputs = round(time_s * 1000), status, round(range_m * 1000), new, new
        self.duty = self.writer.step(*inputs, self.want, self.want)[0] / 100
        return self.duty

    def _slack_m(self, time_s, odometer_m, speed_mps):
        """Under the rule, for whatever is in the sensor's beam."""
        case, scene_s = self.scene.case, time_s - cases.RUN_UP_S
        if scene_s < 0:
            self.origin_m = odometer_m
            return math.inf
        thing, gone_m = case.obstacle, odometer_m - self.origin_m
        gap_m = thing.ahead_m(scene_s) - gone_m
        beam_m = gap_m * math.tan(math.radians(cases.SENSOR_KINDS[case.sensor][1]))
        if gap_m > 0 and thing.aside_m(scene_s) < min(beam_m, thing.cover_m):
            away_mps = (thing.ahead_m(scene_s) - thing.ahead_m(scene_s - 0.001)) * 1000
            return self.rule.slack_m(gap_m, speed_mps - away_mps)
        return self.rule.slack_m((case.backdrop_m or math.inf) - gone_m, speed_mps)

    def examples(self, folder, per):
        self.writer.save(folder / "run.stoplog")
        (source,) = load([folder / "run.stoplog"], Options()).sources
        return source.examples[per], source.trace


def scenes(seed, count, rule):
    return map(Scene, cases.draw_cases(seed, count, rule, FAMILIES))


def reading_agreement(scenes, rule, folder):
    """Counts of (true label, the log's label) over the scored readings of shadow runs."""
    pairs = Counter()
    for scene in scenes:
        logged = Logged(scene, rule, shadow=True)
        readings, _ = logged.examples(folder, "reading")
        true = np.array(logged.needed)[readings.row]
        pairs.update(zip(true.tolist(), readings.label.tolist(), strict=True))
    return pairs


def encounter_agreement(scenes, rule, folder):
    """The same for guarded runs, where each stop is run again with the brakes off.

    Clear driving is left out, as it would flatter the class of stops that were not needed.
    """
    pairs = Counter()
    for scene in scenes:
        rng = random.Random(scene.case.seed)
        quiet = scene.case.family in cases.MUST_NOT_BRAKE
        ghost_at_s = cases.RUN_UP_S + rng.uniform(0.3, 1.5) if quiet else math.inf
        logged = Logged(scene, rule, False, ghost_at_s)
        encounters, _ = logged.examples(folder, "encounter")
        found = encounters[encounters.label | encounters.predicted]
        # The rerun must last until a leader, or the wall behind a pet, is reached.
        more_s = 10 * (scene.case.family in cases.MUST_BRAKE)
        longer = Scene(replace(scene.case, seconds=scene.case.seconds + more_s))
        for step, label in zip(found.row.tolist(), found.label.tolist(), strict=True):
            again = Logged(longer, rule, False, ghost_at_s, brakes_off_at=step)
            pairs[any(again.needed[step:]), label] += 1
        if not len(found) and sum(logged.needed) > 10:
            pairs[True, False] += 1  # a needed stop of which the log shows nothing
    return pairs


def trained_and_deployed(folder, seed, speed_mps, count):
    """A sonar robot without encoders: `train` on 16 shadow runs, then `count` guarded ones."""
    rule = Rule(0.2, 0.5)
    case = next(
        case
        for case in cases.draw_cases(seed, 1000, rule, ("wall",))
        if (case.sensor, case.profile.encoders) == ("hc-sr04", "none")
        and abs(case.speed_mps - speed_mps) < 0.08
    )

    def drive(seeds, shadow, neuron):
        paths = [folder / f"{each}.stoplog" for each in seeds]
        for each, path in zip(seeds, paths, strict=True):
            scene = Scene(replace(case, seed=7 * each))
            Logged(scene, rule, shadow, neuron=neuron).writer.save(path)
        return paths

    model = fit(drive(range(16), True, SHIPPED), new_weights=True).model
    return evaluate(drive(range(16, 16 + count), False, model.neuron)).views[0]


def shares(pairs):
    result = {}
    for name, true in (("needed", True), ("not_needed", False)):
        total = pairs[true, True] + pairs[true, False]
        result[name] = {"count": total, "agree": round(pairs[true, true] / max(total, 1), 4)}
    return result
