"""The suite itself: that its scenes are what they claim, and that its verdicts can fail."""

import json
import math
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest

from stopline_host.config import KITS
from stopline_host.runs import read_run
from stopline_host.scenarios.controllers import AllSeeing, Choice, Unguarded, record, stopline
from stopline_host.scenarios.driving import drive
from stopline_host.scenarios.families import FAMILIES, Case, Family
from stopline_host.scenarios.peers import TUNED_LAWS, Peer, informed
from stopline_host.scenarios.robots import light_kits, sonar_kits
from stopline_host.scenarios.scores import best_peer, score
from stopline_host.scenarios.suite import run_case

NEVER_MOVES = partial(Unguarded, brakes_at_s=0)


def of_kind(kind):
    return [name for name, family in FAMILIES.items() if family.kind == kind]


@pytest.fixture
def case_of(monkeypatch):
    def make(scene, kind="hazard"):
        family = Family("own", kind, scene, partial(light_kits, "vl53l1x"), quiet=True)
        monkeypatch.setitem(FAMILIES, "own", family)
        return Case("own", 1)

    return make


@pytest.mark.parametrize("family", of_kind("hazard"))
def test_a_robot_that_never_brakes_hits_in_every_hazard(family):
    assert all(drive(Case(family, seed), Unguarded).contact for seed in range(4))


@pytest.mark.parametrize("family", of_kind("clear"))
def test_nothing_comes_near_the_rules_line_on_a_clear_drive(family):
    for case in (Case(family, seed) for seed in range(2)):
        outcome, (stage, _) = drive(case, Unguarded, trace=True), case.stage()
        least_m = min(moment.gap_m for moment in outcome.moments if sum(moment.request))
        assert outcome.finished
        assert least_m > (stage.safe_m if family == "cat-leaves" else stage.clear_m)


def test_every_sonar_kit_is_drawn_with_its_own_settings_and_a_body_that_it_could_have():
    stages = [Case("cushion", seed).stage()[0] for seed in range(150)]
    assert {stage.robot.build.kit for stage in stages} == set(KITS) - {"demo"}
    for stage in stages[:30]:
        assert not stopline(stage).profile.calibrated
        assert stopline(stage, calibrated=True).profile.calibrated
        assert "xrp" not in stage.robot.build.kit or stage.robot.speed_mps(1) <= 0.6


def test_three_sonars_fit_every_kit_and_take_turns():
    assert all(len(build.config.ranges) == 3 for build in sonar_kits(0, 40, -40))
    moments = drive(Case("wander-three-sonars", 1), Unguarded, trace=True).moments
    assert [list(m.readings) for m in moments if m.readings][:6] == 2 * [
        ["front"], ["left"], ["right"]
    ]  # fmt: skip
    assert max(b.time_s - a.time_s for a, b in pairwise(moments)) < 0.0201


def test_avoidable_means_that_a_brake_at_the_first_echo_leaves_one_centimetre(case_of):
    def dropped(gap_m):
        def scene(s):
            yield from s.run_up()
            s.wall(gap_m)
            yield from s.drive(2)

        return case_of(scene)

    first_echo_s = drive(dropped(1.0), Unguarded).contact.first_echo_s
    used_m = 1.0 - drive(dropped(1.0), partial(Unguarded, brakes_at_s=first_echo_s)).final_gap_m
    assert run_case([Unguarded], dropped(used_m + 0.011))[0].contact == "avoidable"
    assert run_case([Unguarded], dropped(used_m + 0.009))[0].contact == "unavoidable"


@pytest.mark.parametrize(
    ("family", "make", "kind"),
    [
        ("wall", Unguarded, "avoidable"),
        ("wall", NEVER_MOVES, ""),
        ("unheard-wall", Unguarded, "unavoidable"),
        ("low-obstacle", Unguarded, "never met"),
        ("head-on", Unguarded, "avoidable"),
        ("head-on", partial(Unguarded, brakes_at_s=2.2), "at rest"),
    ],
)
def test_every_contact_is_counted_under_its_own_kind(family, make, kind):
    (result,) = run_case([make], Case(family, 1))
    assert result.contact == kind
    assert score([result]).contacts == bool(kind)


def test_a_controller_that_waits_and_then_creeps_on_is_caught():
    class Creeper:
        def __init__(self, stage):
            self.duty = stage.robot.duty(0.04)

        def step(self, time_s, request, **_):
            return Choice(0, 0) if time_s < 18 else Choice(self.duty, self.duty)

    outcome = drive(Case("silent-cat", 1), Creeper)
    assert outcome.contact.name == "cat"
    assert not outcome.contact.at_rest
    assert outcome.pushed


def test_a_stop_on_a_clear_drive_is_false_and_costs_progress():
    makers = [Unguarded, partial(Unguarded, brakes_at_s=3.5)]
    free, stopped = (score([each]) for each in run_case(makers, Case("open-floor", 1)))
    assert (free.false_stops, free.stuck, free.progress) == (0, 0, 1)
    assert (stopped.false_stops, stopped.stuck) == (1, 1)
    assert stopped.progress == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("family", of_kind("visit"))
def test_a_visitor_comes_close_and_then_leaves_the_way_free(family):
    for seed in range(3):
        free, held = run_case([AllSeeing, NEVER_MOVES], Case(family, seed))
        assert free.outcome.finished
        assert free.outcome.least_gap_m < 0.16
        assert held.stuck


def test_the_wander_runs_yardstick_touches_nothing():
    outcome = drive(Case("wander-one-sonar", 1), AllSeeing)
    assert outcome.finished
    assert outcome.driven_m > 3


@pytest.mark.parametrize(
    ("law", "allowed_mps"),
    [("nav2", 1.25), ("ardupilot", 1.0), ("px4", 0.693), ("fixed-distance", math.inf)],
)
def test_the_peers_laws_give_the_speeds_worked_out_by_hand(law, allowed_mps):
    peer = Peer(Case("wall", 1).stage()[0], TUNED_LAWS[law], window=3, knob=0.5)
    peer.gap_m, peer.speed_mps = 1.5, 1.0
    assert TUNED_LAWS[law](peer) == pytest.approx(allowed_mps, abs=0.001)


def test_the_informed_peer_needs_three_of_five_readings_and_holds_for_half_a_second():
    peer = Peer(Case("cushion", 1).stage()[0], informed, window=5)
    readings = [0.2] * 3 + [math.inf] * 10
    braking = [
        peer.step(0.11 * n, request=(0.6, 0.6), readings={"front": range_m}).braking
        for n, range_m in enumerate(readings)
    ]
    assert braking == [False] * 2 + [True] * 7 + [False] * 4


def test_a_peer_uses_a_rear_sonar_as_stopline_does():
    make = partial(Peer, law=informed, window=5)
    assert not any(drive(Case("reversing", seed), make).contact for seed in range(4))


def test_the_best_peer_is_the_safest_and_then_the_calmest():
    none = score([])
    scores = {
        "stopline": none,
        "calm": replace(none, collisions=9),
        "safe": replace(none, collisions=1, false_stops=50),
        "safe and calmer": replace(none, collisions=1, false_stops=20),
    }
    assert best_peer(scores) == "safe and calmer"


def test_a_recorded_case_is_a_log_with_the_truth_beside_it(tmp_path):
    outcome = record(Case("wall", 1), tmp_path / "wall.stoplog")
    assert len(read_run(tmp_path / "wall.stoplog")) == len(outcome.moments)
    assert outcome.moments[0].gap_m > 0.8 > outcome.moments[-1].gap_m > 0.05


class TestTheCommand:
    @pytest.fixture
    def scenarios(self, request):
        return partial(request.getfixturevalue("stopline"), "scenarios")

    def test_it_scores_every_controller_on_the_same_cases(self, scenarios):
        names = ["stopline", "stopline-no-guards", "informed", "bare-neuron", "nav2-median5"]
        chosen = [f"--controller={name}" for name in names]
        printed = scenarios("--cases=4", "--family=wall", "--family=corridor", *chosen, "--json")
        controllers = json.loads(printed.stdout)["controllers"]
        assert list(controllers) == names
        assert {each["avoidable"] for each in controllers.values()} == {2}
        assert controllers["stopline"]["families"]["wall"]["contacts"] == 0

    def test_it_names_a_case_that_went_wrong_and_shows_it_again(self, scenarios):
        printed = scenarios("--cases", 1, "--family", "unheard", "--controller", "stopline").stdout
        assert "- unheard-wall:1000000 unavoidable contact" in printed
        assert "It gave no echo." in scenarios("--case", "unheard-wall:1000000").stdout

    @pytest.mark.parametrize(
        ("option", "value", "said"),
        [
            ("--margin", 0, "margin"),
            ("--family", "sofa", "cushion"),
            ("--controller", "ros", "nav2"),
            ("--case", "wall", "wall:7"),
        ],
    )
    def test_a_bad_option_is_refused_with_the_way_out(self, scenarios, option, value, said):
        assert said in scenarios(option, value, status=2).stderr
