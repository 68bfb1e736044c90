"""Logs of the room suite's cases, beside what really happened."""

import math
import random
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from stopline_host.errors import NotMetError, StoplineError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.evaluation.views.gate import require_recall
from stopline_host.evaluation.views.verdict import doubts_about, verdict
from stopline_host.scenarios.controllers import Choice, record, stopline
from stopline_host.scenarios.driving import drive
from stopline_host.scenarios.families import FAMILIES, KITS_RULE, Case, draw_cases, families_named
from stopline_host.scenarios.stage import Stage
from stopline_host.sim.world.beam import Beam

REACH_M = 4
GHOSTS = 4  # readings in a row, which is enough to stop the robot


class Cone(Beam):
    """A beam in which whatever may answer a ping does."""

    def __init__(self, beam):
        super().__init__(beam.half_deg, beam.square_deg, SimpleNamespace(random=lambda: 1.0))

    def _answers(self, share, gap_m):
        return share > 0


class Witness:
    """Stands between a scene and Stopline, and notes at each step whether the rule was met.

    The rule is applied to the nearest thing in a sensor's cone that can answer at all, whether or
    not it does so now. A contact meets it too, and an arc that clears the thing does not.
    Ghosts can be added, and the brakes cut.
    """

    def __init__(self, stage, controller, ghost_at_s=math.inf, brakes_off_s=math.inf):
        self.stage, self.controller = stage, controller
        self.ghost_at_s, self.ghosts_left, self.brakes_off_s = ghost_at_s, GHOSTS, brakes_off_s
        self.cones = [Cone(ranger.beam) for ranger in stage.rangers]
        self.before = [(None, 0, 0)] * len(self.cones)
        self.time_s, self.needed, self.drove_inside = [], [], 0
        self.shares, self.way = deque(maxlen=60), 1  # of the request, in the last second or so

    def step(self, time_s, *, request, readings, **more):
        self.time_s.append(time_s)
        self.needed.append(
            min(self.stage.body.gap_m, *map(self._slack_m, range(len(self.cones)))) < 0
        )
        self.drove_inside += self.needed[-1] and self.stage.body.driven()
        if time_s >= self.brakes_off_s - 0.0005:
            share = max(self.shares, default=1)
            return Choice(request[0] * share, request[1] * share)
        name = self.stage.front.told.name
        if name in readings and time_s > self.ghost_at_s and self.ghosts_left:
            self.ghosts_left -= 1
            readings = readings | {name: 0.25 + 0.005 * self.ghosts_left}
        answer = self.controller.step(time_s, request=request, readings=readings, **more)
        if (duties := answer.left + answer.right) and sum(request):
            self.shares.append(duties / sum(request))
            self.way = math.copysign(1, duties)
        return answer

    def _slack_m(self, number):
        stage, cone = self.stage, self.cones[number]
        facing_deg = stage.rangers[number].told.facing_deg
        gap_m = cone.find(stage.room, *stage.body.rim(facing_deg))
        source, then_s, then_m = self.before[number]
        self.before[number] = cone.source, stage.time_s, gap_m
        toward = math.cos(math.radians(facing_deg))
        arc_m = abs(stage.body.speed_mps) / (abs(stage.body.turn_rad_s) or 1e-9) or math.inf
        if gap_m is None or toward * self.way < 0 or arc_m < gap_m:
            return math.inf
        closing_mps = stage.body.speed_mps * toward
        if source is cone.source and stage.time_s > then_s:
            closing_mps = (then_m - gap_m) / (stage.time_s - then_s)
        return stage.rule.slack_m(gap_m, closing_mps)


def witnessed(case, log=None, ghost_at_s=math.inf, brakes_off_s=math.inf, **options):
    witnesses = []
    with ExitStack() as stack:

        def make(stage):
            controller = stack.enter_context(stopline(stage, log=log, **options))
            witnesses.append(Witness(stage, controller, ghost_at_s, brakes_off_s))
            return witnesses[0]

        drive(case, make)
    return witnesses[0]


def cases(seed, count, rule=KITS_RULE):
    """Every family but the long wanders."""
    return draw_cases(seed, count, rule, families_named([]))


def _steps(witness, source, examples):
    """Where each example lies in the witness's notes."""
    late_s = witness.time_s[0] - source.trace.time_s[0] - 0.0011
    return np.searchsorted(witness.time_s, examples.time_s + late_s)


def reading_agreement(case, folder):
    """Counts of (true label, the log's label) over the scored readings of a shadow run."""
    witness = witnessed(case, log := folder / f"{case.family}-{case.seed}-s.stoplog", shadow=True)
    (source,) = evaluate(log).sources
    log.unlink()
    readings = source.examples["reading"]
    true = np.array(witness.needed)[_steps(witness, source, readings)]
    return Counter(zip(true.tolist(), readings.label.tolist(), strict=True))


def encounter_agreement(case, folder):
    """The same for a guarded run, where each stop is run again with the brakes off.

    Ghosts are added to the drives that need no stop. Clear driving is left out, as it would
    flatter the class of stops that were not needed.
    """
    quiet = case.kind == "clear" and not any(witnessed(case, brakes_off_s=0).needed)
    ghost_at_s = random.Random(str(case)).uniform(1, 2.5) if quiet else math.inf
    witness = witnessed(case, log := folder / f"{case.family}-{case.seed}-g.stoplog", ghost_at_s)
    result = evaluate(log)
    log.unlink()
    (source,) = result.sources
    encounters = source.examples["encounter"]
    found = encounters[encounters.label | encounters.predicted]
    pairs = Counter(unknown=sum(each.cause == "silent stop" for _, each in result.unknown))
    for step, label in zip(_steps(witness, source, found), found.label.tolist(), strict=True):
        again = witnessed(case, None, ghost_at_s, witness.time_s[step])
        pairs[any(again.needed[step:]), label] += 1
    if not (len(found) or result.unknown) and witness.drove_inside > 10:
        pairs[True, False] += 1  # a needed stop of which the log shows nothing
    return pairs


def shares(pairs):
    result = {}
    for name, true in (("needed", True), ("not_needed", False)):
        total = pairs[true, True] + pairs[true, False]
        result[name] = {"count": total, "agree": round(pairs[true, true] / max(total, 1), 4)}
    return result


def without_a_bumper(seed, count):
    """The families take turns, the wanders too."""
    drawn = draw_cases(seed, 2 * count, KITS_RULE, list(FAMILIES))
    return [case for case in drawn if not case.stage()[0].robot.build.config.bumper][:count]


def what_happened(case, outcome):
    """A wall is in range if something ahead answered every ping. A leader is no wall."""
    if outcome.contact:
        return "hit at rest" if outcome.contact.at_rest else "contact"
    pings = [m for m in outcome.moments if m.readings and (m.answer.left or m.answer.right)]
    answered = all(m.echoes and m.gap_m <= REACH_M for m in pings)
    return "wall in range" if answered and case.family != "following" else "other"


def gated(log):
    """Whether the run fails the gate on its own account, and whether it is called safe.

    A run with no needed stop would fail in any case, so that is not counted as failing.
    """
    result = evaluate(log)
    try:
        require_recall(result, 0.97)
        fails = False
    except NotMetError:
        fails = bool(result.hits or doubts_about(result) or result.views[0].needed_trials)
    return fails, verdict(result).outcome == "no miss"


def gate_against_truth(case, folder):
    outcome = record(case, log := folder / f"{case.family}-{case.seed}.stoplog")
    fails, called_safe = gated(log)
    log.unlink()
    return what_happened(case, outcome), fails, called_safe


def trained_and_deployed(folder, seed, count, new_weights):
    """One robot of the suite: 20 shadow runs at a wall, then `count` guarded ones."""

    def runs(numbers, **options):
        paths = [folder / f"{number}.stoplog" for number in numbers]
        for number, path in zip(numbers, paths, strict=True):
            record(OneRobot("wall", seed, KITS_RULE, number), path, calibrated=True, **options)
        return paths

    try:
        model = fit(runs(range(20), shadow=True), new_weights=new_weights).model
    except StoplineError:
        return Counter(refused=1)
    (view,) = evaluate(runs(range(20, 20 + count), neuron=model.neuron)).views
    tp, _, fn, _ = view.matrix
    return Counter(robots=1, needed_stops=tp + fn, misses=fn, neuron_misses=view.neuron_misses)


@dataclass(frozen=True)
class OneRobot(Case):
    """The case's robot, at another speed and distance on each outing."""

    outing: int = 0

    def stage(self):
        rng = random.Random(f"{self}:{self.outing}")
        stage = Stage(super().stage()[0].robot, self.rule, rng)
        return stage, FAMILIES[self.family].scene(stage)
