"""The closed-loop suite: its cases, its noise, and its verdicts."""

import json
import math
from dataclasses import replace
from itertools import groupby

import pytest

from stopline_host.neuron import Rule
from stopline_host.scenarios.cases import MUST_BRAKE, MUST_NOT_BRAKE, Obstacle, draw_cases
from stopline_host.scenarios.controllers import LAWS, Peer, Reference, Stopline
from stopline_host.scenarios.loop import Scene
from stopline_host.scenarios.suite import Score, best_peer
from stopline_host.sim.noise import SENSORS, RangeNoise, Rng
from stopline_host.sim.physics import Wheel

KIT_RULE = Rule(0.2, 0.5)


@pytest.mark.parametrize("rule", [KIT_RULE, Rule()])
def test_no_avoidable_case_ends_in_a_collision(rule):
    scenes = [Scene(case) for case in draw_cases(11, 100, rule, MUST_BRAKE)]
    avoidable = [scene for scene in scenes if scene.is_avoidable()]
    assert 70 < len(avoidable) < 100
    assert [s.case for s in avoidable if s.drive(Stopline(s.case, rule)).impact_mps] == []


def test_a_robot_that_never_brakes_hits_in_every_must_brake_case():
    for case in draw_cases(12, 50, KIT_RULE, MUST_BRAKE):
        assert Scene(case).drive(Peer(case, lambda _: math.inf, 0, 3)).impact_mps > 0


def test_a_robot_that_never_brakes_stays_clear_on_every_must_not_brake_drive():
    for case in draw_cases(13, 30, KIT_RULE, MUST_NOT_BRAKE):
        outcome = Scene(case).drive(Peer(case, lambda _: math.inf, 0, 3))
        assert outcome.least_gap_m > KIT_RULE.margin_m + KIT_RULE.headway_s * case.speed_mps
        assert outcome.travel_m == pytest.approx(case.speed_mps * case.seconds, rel=0.05)


def test_avoidable_means_five_cm_left_after_the_references_brake():
    case = next(c for c in draw_cases(14, 50, KIT_RULE, ("wall",)) if c.sensor == "vl53l1x")
    case = replace(case, obstacle=Obstacle(1.4))
    used_m = 1.4 - Scene(case).drive(Reference(case)).least_gap_m
    assert used_m > 3 * case.profile.front.period_s * case.speed_mps * 0.9
    assert Scene(replace(case, obstacle=Obstacle(used_m + 0.051))).is_avoidable()
    assert not Scene(replace(case, obstacle=Obstacle(used_m + 0.049))).is_avoidable()


@pytest.mark.parametrize(
    ("law", "allowed_mps"),
    [("nav2", 1.25), ("ardupilot", 1.0), ("px4", 0.693), ("fixed-distance", math.inf)],
)
def test_the_peers_laws_give_the_speeds_worked_out_by_hand(law, allowed_mps):
    peer = Peer(draw_cases(1, 1, KIT_RULE, ("wall",))[0], LAWS[law], knob=0.5, window=3)
    peer.gap_m, peer.speed_mps = 1.5, 1.0
    assert LAWS[law](peer) == pytest.approx(allowed_mps, abs=0.001)


def test_the_best_peer_is_the_calmest_of_the_equally_safe_or_else_the_safest():
    scores = {
        "stopline": Score(collisions=1),
        "calm": Score(collisions=9, false_stops=0),
        "safe": Score(collisions=0, false_stops=50),
        "safe enough": Score(collisions=1, false_stops=20),
    }
    assert best_peer(scores) == "safe enough"
    scores["safe"].collisions, scores["safe enough"].collisions = 2, 3
    assert best_peer(scores) == "safe"


@pytest.mark.parametrize(("true_m", "share"), [(0.8, 0.05), (2.2, 0.17), (3.5, 0.46)])
def test_the_sonars_ghosts_come_as_often_as_recorded(true_m, share):
    noise = RangeNoise(SENSORS["hc-sr04"], Rng(1))
    short = [(noise.measure(true_m) or 9) < true_m * 0.951 for _ in range(20000)]
    bursts = [len(list(run)) for is_short, run in groupby(short) if is_short]
    assert sum(short) / len(short) == pytest.approx(share, rel=0.1)
    assert bursts.count(1) / len(bursts) == pytest.approx(392 / 501, abs=0.04)


def test_a_shorted_motor_stops_in_speed_times_lag_and_a_coasting_one_much_later():
    def roll(brake):
        wheel = Wheel(1.0, 0.0, 0.2, 0.2, 50.0, 0.001)
        wheel.speed_mps = 1.0
        return sum(wheel.advance(0.0, brake, 0.005) for _ in range(600))

    assert roll(1.0) == pytest.approx(0.2, abs=0.003)
    assert roll(0.0) > 2.9


def test_the_command_scores_every_controller_on_the_same_cases(stopline):
    controllers = json.loads(stopline("scenarios", "--cases", 20, "--json").stdout)["controllers"]
    assert {"stopline-no-neuron", "stopline-no-guards", "bare-neuron", *LAWS} < set(controllers)
    assert len({score["avoidable"] for score in controllers.values()}) == 1
    assert controllers["stopline"]["collisions"] == 0
    assert controllers["stopline"]["progress"] > 0.9


def test_a_bad_rule_is_refused(stopline):
    assert "margin" in stopline("scenarios", "--margin", 0, status=2).stderr
