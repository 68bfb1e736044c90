import json
import sys
from pathlib import Path

import numpy as np
import pytest

from stopline import codes
from stopline_host.cli import main
from stopline_host.errors import StoplineError
from stopline_host.evaluation import from_table, from_table_pieces
from stopline_host.evaluation import from_table_tracking as tracking
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.views.compare import compare
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.report.as_json import evaluation_json
from stopline_host.report.html import write_report
from stopline_host.report.text import describe


def table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def test_the_command_gives_the_lessons_test_matrix_and_its_one_miss(stopline, lesson_csv):
    result = json.loads(stopline("evaluate", lesson_csv, "--split", "test", "--json").stdout)
    assert [result[key] for key in ("tp", "fp", "fn", "tn")] == [36, 7, 1, 106]
    assert (result["threshold"], result["per"]) == (0.22, "reading")
    assert result["recall_interval"] == pytest.approx([0.858, 0.999], abs=5e-4)
    assert result["baseline_accuracy"] == 113 / 150
    (miss,) = result["misses"]
    inputs = [miss[key] for key in ("distance_m", "closing_mps", "probability")]
    assert inputs == pytest.approx([2.79, 1.38, 0.186], abs=5e-4)


@pytest.mark.parametrize(("level", "status"), [(0.97, 0), (0.98, 1), (97, 2)])
def test_min_recall_sets_the_exit_status(stopline, lesson_csv, level, status):
    done = stopline("evaluate", lesson_csv, "--split=test", "--min-recall", level, status=status)
    assert done.stdout.startswith("Missed 1 of 37") == (status < 2)
    assert len(done.stderr.splitlines()) == bool(status)


def test_rows_that_a_table_calls_train_are_no_test(lesson_csv):
    assert "no test" in verdict(evaluate([lesson_csv])).text
    assert "no test" not in verdict(evaluate([lesson_csv], Options(split="test"))).text


def test_plain_predictions_are_scored_and_two_rounds_compared(tmp_path):
    first = table(tmp_path / "a.csv", "prediction,label", [(1, 1), (1, 0), (0, 1), (0, 0), (1, 1)])
    second = table(tmp_path / "b.csv", "prediction,label", [(0, 1), (0, 1), (0, 0)])
    a, b = evaluate([first]), evaluate([second])
    assert (a.views[0].matrix, b.views[0].matrix) == ((2, 1, 1, 1), (0, 0, 2, 1))
    assert evaluation_json(a)["threshold"] is None
    assert "it never said stop" in describe(b)
    assert "could be chance" in describe(a, compare(a, b))


def test_a_clear_difference_between_two_sets_is_more_than_chance(lesson_csv):
    low, high = (evaluate([lesson_csv], Options(threshold=t)) for t in (0.1, 0.9))
    comparison = compare(low, high)
    assert 0 < comparison.interval[0] < comparison.recall_difference < comparison.interval[1]
    assert "more than chance" in comparison.verdict


def test_timed_rows_of_one_approach_are_one_trial(tmp_path):
    rows = [(i / 10, *[int(i % 100 < 30)] * 2) for i in range(400)]
    (view,) = evaluate([table(tmp_path / "a.csv", "time_s,prediction,label", rows)]).views
    assert (view.matrix.tp, view.needed_trials) == (120, 4)


def test_true_values_give_the_labels_and_the_errors_raw_and_tracked(tmp_path):
    time_s = np.arange(0, 10, 0.02)
    true_m, true_mps = 6 - 0.055 * time_s**2, 0.11 * time_s
    seen_m = np.random.default_rng(0).normal(true_m, 0.05)
    header = "time_s,distance_m,true_distance_m,true_speed_mps"
    result = evaluate([table(tmp_path / "a.csv", header, np.c_[time_s, seen_m, true_m, true_mps])])
    (view,) = result.views
    assert view.label_source == "the true distance"
    assert view.matrix.tp + view.matrix.fn == np.count_nonzero(true_m - true_mps < 1)
    distance, speed = result.regression["distance"], result.regression["speed"]
    assert distance["raw"].mse == pytest.approx(np.mean((seen_m - true_m) ** 2))
    assert distance["tracked"].mse < distance["raw"].mse / 2
    assert speed["tracked"].mse < speed["raw"].mse / 100


def test_an_obstacle_that_only_the_true_distance_shows_is_missed(tmp_path):
    rows = [(i / 10, 5 + i % 3 / 100, 3 - i / 20) for i in range(50)]
    result = evaluate([table(tmp_path / "a.csv", "time_s,distance_m,true_distance_m", rows)])
    assert result.views[0].matrix.fn > 15
    assert result.views[0].matrix.tp == 0


def test_a_file_name_cannot_write_to_the_terminal(tmp_path):
    path = table(tmp_path / "a\x1b[2J.csv", "prediction,label", [(1, 1), (0, 0)])
    assert "\x1b" not in describe(evaluate([path]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 22}, "--threshold"),
        ({"threshold": float("nan")}, "--threshold"),
        ({"margin_m": 0}, "--margin"),
        ({"headway_s": -1}, "--headway"),
        ({"per": "encounter"}, "--per reading"),
    ],
)
def test_a_bad_option_is_refused_by_name(lesson_csv, options, message):
    with pytest.raises(StoplineError, match=message):
        evaluate([lesson_csv], Options(**options))


def test_input_that_cannot_be_scored_is_refused_with_the_fix(tmp_path):
    with pytest.raises(StoplineError, match="stopline pull"):
        evaluate([tmp_path])
    with pytest.raises(StoplineError, match="there is no"):
        evaluate([tmp_path / "absent.csv"])
    with pytest.raises(StoplineError, match="--column label=NAME or --rate HZ"):
        evaluate([table(tmp_path / "a.csv", "distance_m,closing_speed_mps", [(1, 1), (2, 1)])])


def recording(shared, name, *columns, **options):
    path = next((shared / "recordings").glob(name))
    return evaluation_json(evaluate([path], Options(columns=columns, **options)))


def test_the_firmwares_tracker_cleans_a_real_sonar(shared):
    columns = "time=time:s", "distance=sonar1:m", "true_distance=range:m"
    errors = recording(shared, "turtlebot*", *columns)["regression"]["distance"]
    assert (errors["raw"]["mse"], errors["raw"]["r2"]) == pytest.approx((0.616, 0.337), abs=5e-4)
    assert errors["tracked"]["mse"] <= 0.002
    assert errors["tracked"]["readings"] > 0.98 * errors["raw"]["readings"]


def test_a_real_lidars_false_readings_make_no_stop(shared):
    result = recording(shared, "lidarlite*", "time=1", "distance=2:mm")
    assert (result["stops"], result["fp"], result["fn"]) == ([], 0, 0)
    assert result["tn"] > 600


def test_a_real_car_that_hit_a_wall_would_have_been_stopped(shared):
    result = recording(shared, "*into_wall.csv", margin_m=0.2, headway_s=0.5)
    assert 0.5 < result["stops"][0]["distance_m"] < 1.0
    assert result["recall"] == 1


def test_a_real_car_is_tracked_from_rest_through_hard_braking_without_a_speed_column(shared):
    result = recording(shared, "*stale.csv", "time=time:ms", "distance=tof_distance:mm")
    assert result["recall"] > 0.9


def test_without_a_speed_only_the_first_second_at_rest_inside_the_line_counts(tmp_path):
    rows = [(i / 10, 0.5 + i % 2 / 1000) for i in range(300)]
    (view,) = evaluate([table(tmp_path / "a.csv", "time_s,distance_m", rows)]).views
    assert view.matrix == (8, 0, 0, 0)  # the core waits out the first two readings


def test_a_fast_leader_is_tracked_by_its_range_alone(tmp_path):
    rows = [(i / 10, 12 - i / 10, 8) for i in range(110)]
    (view,) = evaluate([table(tmp_path / "a.csv", "time_s,distance_m,speed_mps", rows)]).views
    assert (view.matrix.tp, view.matrix.fn) == (pytest.approx(9, abs=1), 0)


def approach(time_s, speed_mps=1.0, start_m=10.2):
    distance_m = np.random.default_rng(0).normal(start_m - speed_mps * time_s, 0.005)
    return np.c_[time_s, distance_m, np.full(time_s.size, speed_mps)].round(4)


def test_a_steady_wheel_speed_is_not_taken_for_the_change_in_distance(tmp_path):
    rows = approach(np.arange(0, 2.8, 0.05), 10, 29)
    (view,) = evaluate([table(tmp_path / "a.csv", "time_s,distance_m,speed_mps", rows)]).views
    assert view.matrix.recall > 0.8


def test_a_gap_in_a_recording_is_in_the_verdict(tmp_path):
    rows = approach(np.r_[0:6:0.05, 9.7:10:0.05])
    result = evaluate([table(tmp_path / "a.csv", "time_s,distance_m,speed_mps", rows)])
    assert "could hide a miss" in verdict(result).text
    assert "No rows from 6.0 s to 9.7 s" in describe(result)


@pytest.mark.parametrize(
    ("scale", "header", "note"),
    [
        ((1, 1000, 1), "speed_mps", "over 30 m"),
        ((1000, 1, 0.001), "speed_mps", "50 s apart"),
        ((1, 1, 100), "speed_mps", "over 15 m/s"),
        ((1, 1, 0), "speed_mps", "never shows the robot driving"),
        ((0.2, 1, 1), "pwm", "too fast to be tracked"),
    ],
)
def test_what_the_tracker_cannot_follow_is_said(tmp_path, scale, header, note):
    rows = approach(np.arange(0, 10, 0.25 if header == "pwm" else 0.05)) * scale
    path = table(tmp_path / "a.csv", f"time_s,distance_m,{header}", rows)
    assert note in describe(evaluate([path]))


def test_labelled_rows_that_were_skipped_are_in_the_verdict(tmp_path):
    rows = [(1, 1), (0, 0)] * 9 + [("obstacle", 0)]
    said = verdict(evaluate([table(tmp_path / "a.csv", "label,prediction", rows)]))
    assert said.outcome == "not enough evidence"
    assert said.how_sure.startswith("1 unreadable row could hide a miss.")


def test_a_copy_of_a_long_table_of_calls_counts_once(tmp_path):
    for name in ("a.csv", "a (1).csv"):
        table(tmp_path / name, "label,prediction", [(1, 1), (0, 0)] * 20)
    assert evaluate([tmp_path]).views[0].matrix == (20, 0, 0, 20)


CASES = Path(__file__).parent.parent / "tables/cases"


def case(name, *columns, **options):
    return evaluate([CASES / name], Options(columns=columns, **options))


@pytest.mark.parametrize("name", ["noisy_start.csv", "sudden_halt.csv"])
def test_a_noisy_start_and_a_dead_stop_are_tracked_without_a_miss(name):
    matrix = case(name).views[0].matrix
    assert (matrix.fn, matrix.tp > 10) == (0, True)


def test_a_notebooks_scores_are_judged_as_calls():
    assert case("scores.csv").views[0].matrix == (6, 1, 1, 4)


def test_a_file_that_lies_wholly_inside_the_margin_says_so():
    columns = "time=1:s", "distance=2:cm"
    assert "--margin" in " ".join(case("desk_robot.txt", *columns).notes)
    assert "--margin" not in " ".join(case("desk_robot.txt", *columns, margin_m=0.25).notes)


def test_rows_that_repeat_a_slow_sensors_reading_change_nothing():
    matrix = case("event_rows.csv").views[0].matrix
    assert (matrix.tp, matrix.fp, matrix.fn) == (7, 0, 0)


def test_what_was_steadily_near_is_no_false_alarm_and_what_is_left_out_is_counted():
    (view,) = case("close_then_lost.txt", "distance=1", rate_hz=2).views
    assert view.matrix.fp == 0
    assert sum(view.matrix) + view.left_out.total() == 12
    assert any("parked" in why for why in view.left_out)


def test_near_readings_that_were_too_brief_to_judge_are_named():
    assert "too briefly to judge (2 readings)" in describe(case("front_8190.csv"))


def test_a_long_recording_scores_the_same_in_pieces(tmp_path, monkeypatch):
    time_s = np.delete(np.arange(9000) / 20, np.s_[8000:8100])
    distance_m = np.random.default_rng(2).normal(2 + 1.7 * np.sin(time_s / 2.5), 0.005)
    path = table(tmp_path / "a.csv", "time_s,distance_m", np.c_[time_s, distance_m].round(3))
    whole = evaluate([path], Options(threshold=0.7))
    monkeypatch.setattr(from_table, "WHOLE_ROWS", 0)
    monkeypatch.setattr(from_table_pieces, "PIECE_ROWS", 3200)
    cut = evaluate([path], Options(threshold=0.7))
    assert "in 3 pieces" in describe(cut)
    (a,), (b,) = whole.views, cut.views
    assert b.matrix == pytest.approx(a.matrix, abs=4)  # a piece's first two readings do not count
    assert sum(b.matrix) + b.left_out.total() == time_s.size
    assert b.needed_trials == pytest.approx(a.needed_trials, abs=0.1)
    assert (len(cut.traces[0].stops), cut.incomplete) == (len(whole.traces[0].stops), 1)
    assert b.misses.first(99)[-1].row == a.misses.first(99)[-1].row
    write_report(tmp_path / "a.html", cut, None)


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(from_table, "read_table", lambda *_: np.empty(2**50))
    monkeypatch.setattr(sys, "argv", ["stopline", "evaluate", str(CASES / "scores.csv")])
    with pytest.raises(SystemExit, match="2"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert "out of memory" in line


def test_the_compiled_tracker_gives_what_the_plain_one_does(monkeypatch):
    pytest.importorskip("numba")
    rng = np.random.default_rng(3)
    range_mm = 1500 + 1200 * np.sin(np.arange(3000) / 40) + rng.normal(0, 10, 3000)
    range_mm = np.where(rng.random(3000) < 0.1, rng.uniform(0, 3000, 3000), range_mm)
    since_ms = rng.choice([tracking.ANEW, 50, 80], 3000, p=[0.01, 0.9, 0.09])
    status = rng.choice([codes.VALID, codes.CLEAR, codes.NEAR], 3000, p=[0.9, 0.08, 0.02])
    columns = since_ms, status, range_mm, rng.normal(0, 300, 3000), rng.random(3000) < 0.1
    readings = tracking.Readings(*(column.astype(np.int32) for column in columns))
    parameters = fold(Profile(), Neuron(), Rule())
    tracking._compiled.cache_clear()
    plain = tracking.track(parameters, readings)
    monkeypatch.setattr(tracking, "COMPILED_FROM_ROWS", 0)
    assert tracking._compiled()
    assert np.array_equal(tracking.track(parameters, readings), plain)
    assert 500 < plain[2].sum() < 2900
