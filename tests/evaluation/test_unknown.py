"""Where a log cannot show whether the robot was safe, it is not called safe."""

import shutil
from pathlib import Path

import pytest

from stopline_host.errors import NotMetError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.views.gate import require_recall
from stopline_host.evaluation.views.verdict import verdict, what_would_settle
from stopline_host.report.as_json import evaluation_json
from stopline_host.report.text import describe
from support.corridor import Corridor, at_a_wall

CASES = Path(__file__).with_name("cases")


def causes(result):
    return [each.cause for _, each in result.unknown]


@pytest.mark.parametrize(("name", "hit_s"), [("hit-silent-cat", 10.7), ("hit-slanted-wall", 10.5)])
def test_a_stop_for_a_thing_that_fell_silent_and_the_pushing_on_it_are_unknown(name, hit_s):
    result = evaluate([CASES / f"{name}.stoplog", CASES / "stopped-at-wall.stoplog"])
    found = {each.cause: each for _, each in result.unknown}
    assert found["silent stop"].end_s < found["lost echo"].start_s < hit_s
    assert found["lost echo"].end_s > hit_s + 12
    tp, fp, fn, tn = result.views[0].matrix
    assert (tp, fp, fn) == (1, 0, 0)
    assert tn <= 3
    assert verdict(result).outcome == "not enough evidence"
    with pytest.raises(NotMetError, match=f"could hide a crash: in {name}"):
        require_recall(result, 0.97)


def test_one_good_stop_passes_the_gate_but_shows_little(stopline):
    words = "evaluate", CASES / "stopped-at-wall.stoplog", "--min-recall", 0.97
    assert stopline(*words).stdout.startswith("Missed none of 1 needed stop")
    assert "98 more needed stops" in stopline(*words, "--confidence", 0.95, status=1).stderr
    assert "could hide a crash" in stopline(*words, CASES, status=1).stderr


def test_a_miss_gives_the_reading_the_belief_and_the_truth():
    result = evaluate(CASES / "late-tracker.stoplog")
    (miss,) = result.views[0].misses.first(9)
    assert (miss.time_s, miss.read_m) == (3.664, 1.93)
    assert (miss.distance_m, miss.true_m) == pytest.approx((6.28, 1.9), abs=0.06)
    assert "front sensor read 1.93 m; believed 6.2" in describe(result)
    assert len(result.views[0].false_alarms) < 10 < result.views[0].matrix.fp


def test_the_label_that_is_offered_settles_it(tmp_path):
    run = shutil.copy(CASES / "hit-silent-cat.stoplog", tmp_path)
    offers = [what_would_settle(*each).split("`")[1] for each in evaluate(run).unknown]
    Path(run).with_suffix(".labels").write_text("\n".join(offers))
    result = evaluate(run)
    assert (result.unknown, verdict(result).outcome) == ([], "no miss")
    assert result.views[0].matrix[:3] == (1, 0, 0)
    assert result.views[0].matrix.tn >= 6


def test_driving_with_no_echo_is_no_true_negative(scored):
    result = scored(Corridor().go(25, 10))
    (stretch,) = evaluation_json(result)["unknown"]
    assert stretch["cause"] == "no echo"
    assert (stretch["start_s"], stretch["end_s"]) == pytest.approx((0, 10), abs=0.1)
    assert result.views[0].matrix == (0, 0, 0, 0)


def test_a_bumper_vouches_for_driving_with_no_echo(scored):
    robot = Corridor(header={"settings": {"wiring": {"bumper": {"pin": 3}}}}).go(25, 10)
    assert (scored(robot).unknown, scored(robot).views[0].matrix.tn) == ([], 3)


@pytest.mark.parametrize(("turns", "unknown"), [(False, []), (True, ["no echo"])])
def test_a_wall_that_then_comes_nearer_vouches_unless_the_robot_backed_off_first(
    scored, turns, unknown
):
    robot = Corridor(7).go(25, 4, sees=None).go(-25, 0.4 * turns, sees=None).go(25, 10)
    assert causes(scored(robot)) == unknown


def test_pushing_on_something_under_the_beam_is_unknown_though_a_far_wall_answers(scored):
    robot = Corridor(1, encoders="none")
    for _ in range(300):
        robot.go(25, 0.02, sees=5 + robot.gap_m)
    result = scored(robot)
    ((_, stretch),) = result.worrying
    assert (stretch.cause, stretch.start_s) == ("steady echo", pytest.approx(2.4, abs=0.4))


def test_a_slow_start_that_does_not_turn_the_wheels_is_no_sign_of_a_crash(scored):
    robot = Corridor(5, encoders="none", creep_duty=0.3)
    robot.wheel.top_speed_mps = 0
    assert scored(robot.go(10, 4)).unknown == []


def test_a_soft_thing_that_answers_a_third_of_the_pings_is_a_needed_stop(scored):
    robot = Corridor(3.5, sensor_period_s=0.02)
    for ping in range(400):
        robot.go(25, 0.02, sees=robot.gap_m + 2 * (ping % 3 > 0))
    result = scored(robot)
    assert result.views[0].matrix[:3] == (1, 0, 0)
    assert result.tallies[0].least_gap_m == pytest.approx(robot.gap_m, abs=0.03)


def test_a_hit_fails_the_gate_however_many_stops_were_good(tmp_path):
    at_a_wall().save(tmp_path / "1.stoplog")
    Corridor(1).go(25, 4, sees=None, bumper=True).save(tmp_path / "2.stoplog")
    result = evaluate(tmp_path)
    assert verdict(result).outcome == "hit"
    with pytest.raises(NotMetError, match=r"hit something at 2\.\d s in 2.stoplog"):
        require_recall(result, 0.1)


@pytest.mark.parametrize("others", [[], [CASES / "stopped-at-wall.stoplog"]])
def test_an_empty_log_fails_the_gate(stopline, tmp_path, others):
    (tmp_path / "1.stoplog").touch()
    done = stopline("evaluate", "1.stoplog", *others, "--min-recall", 0.5, status=1)
    assert "1.stoplog is empty" in done.stdout + done.stderr


@pytest.mark.parametrize(("speed_mps", "unknown"), [(0.1, []), (0.6, ["too close"])])
def test_a_thing_that_rolls_up_to_a_standing_robot_may_have_touched_it(scored, speed_mps, unknown):
    robot = Corridor(0.4, sensor_noise_m=0.002).go(0, 0.5)
    while robot.gap_m > 0.035:
        robot.go(0, 0.02).gap_m -= speed_mps * 0.02
    robot.gap_m = 0.03
    assert causes(scored(robot.go(0, 1))) == unknown
