"""Several sensors, reversing, close-up and curves, and the room suite's own truth."""

from collections import Counter
from pathlib import Path

import pytest

from stopline import codes
from stopline_host import Controller
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.neuron import Neuron
from stopline_host.report.text import describe
from stopline_host.scenarios.controllers import record
from stopline_host.scenarios.families import KITS_RULE, Case, draw_cases
from support import truth
from support.corridor import Corridor

TABLES = Path(__file__).parents[1] / "tables" / "cases"


@pytest.mark.parametrize(("threshold", "outcome"), [(0.22, (1, 0, 0)), (0.99, (0, 0, 1))])
def test_a_rear_sensor_is_scored_while_reversing(tmp_path, threshold, outcome):
    record(Case("reversing", 2), log := tmp_path / "1.stoplog", neuron=Neuron(threshold=threshold))
    result = evaluate(log)
    assert (result.views[0].matrix[:3], result.unknown) == (outcome, [])
    assert [each.sensor for each in result.views[0].misses.first(9)] == ["rear"] * outcome[2]


@pytest.mark.parametrize("family", ["close-up-wall", "close-up-from-near"])
def test_a_close_up_is_no_miss_and_is_counted_as_left_out(tmp_path, family):
    log = tmp_path / "1.stoplog"
    assert record(Case(family, 1), log).final_gap_m < 0.1
    result = evaluate(log, Options(per="reading"))
    assert (result.tallies[0].matrix.fn, result.hits, result.worrying) == (0, [], [])
    assert result.views[0].left_out["in close-up"] > 5


@pytest.mark.parametrize(("request_", "misses"), [((0.1, 0.5), 0), ((0.3, 0.3), 1)])
def test_an_arc_that_clears_what_is_ahead_is_no_miss(tmp_path, request_, misses):
    """In shadow mode, with a neuron that never says stop, inside the line."""
    log, neuron = tmp_path / "1.stoplog", Neuron(bias=-20)
    with Controller("demo", log, shadow=True, neuron=neuron) as controller:
        for step in range(60):
            controller.step(step / 100, request_, {"front": 0.9 - step / 500}, (3, 3))
    assert evaluate(log).tallies[0].matrix.fn == misses


@pytest.mark.parametrize(("percent", "hits"), [(-25, 1), (25, 0)])
def test_a_rear_bumper_is_a_hit_only_while_reversing(scored, percent, hits):
    robot = Corridor(6).go(percent, 1).go(percent, 0.02, events=codes.BUMPER_BEHIND).go(0, 1)
    assert len(scored(robot).hits) == hits


def test_crashes_that_no_sensor_saw_fail_the_gate_and_good_stops_do_not(tmp_path):
    families = ["unheard-wall", "low-obstacle", "wall", "cushion"]
    found = Counter(
        truth.gate_against_truth(case, tmp_path) for case in draw_cases(3, 24, KITS_RULE, families)
    )
    assert found["contact", True, False] >= 10
    assert found["wall in range", False, True] >= 4
    assert not found["contact", False, False] + found["contact", False, True]
    assert not found["wall in range", True, False]


def test_labels_from_the_log_agree_with_the_rooms_truth(tmp_path):
    families = ["wall", "cushion", "reversing", "far-wall"]
    cases = draw_cases(3, 20, KITS_RULE, families)
    readings = truth.shares(sum((truth.reading_agreement(c, tmp_path) for c in cases), Counter()))
    assert min(each["count"] for each in readings.values()) > 30
    assert min(each["agree"] for each in readings.values()) >= 0.95
    pairs = sum((truth.encounter_agreement(case, tmp_path) for case in cases), Counter())
    assert min(pairs[True, True], pairs[False, False]) >= 3
    assert pairs[True, False] + pairs[False, True] == 0


def test_a_slow_log_with_repeated_rows_has_no_false_alarm():
    assert evaluate(TABLES / "event_rows.csv").views[0].matrix == (7, 0, 0, 0)


def test_a_thing_seen_near_and_then_lost_is_no_false_alarm_and_every_row_is_accounted_for():
    result = evaluate(TABLES / "close_then_lost.txt", Options(columns=["distance=1"], rate_hz=2))
    (view,) = result.views
    assert (view.matrix.fp, sum(view.matrix) + view.left_out.total()) == (0, 12)
    assert "count as parked" in describe(result)


def test_two_near_readings_are_too_brief_to_judge():
    said = verdict(evaluate(TABLES / "front_8190.csv"))
    assert said.outcome == "not enough evidence"
    assert "too briefly to judge (2 readings)" in said.how_sure
