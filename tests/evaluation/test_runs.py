import json

import numpy as np
import pytest

from stopline import codes
from stopline_host.errors import NotMetError, StoplineError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.truth.hindsight import too_close
from stopline_host.evaluation.views.gate import require_recall
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.neuron import Neuron, Rule
from stopline_host.report.as_json import evaluation_json
from stopline_host.report.text import describe
from support.corridor import Corridor, at_a_wall


def after_a_ghost(wall_m=None):
    return Corridor(wall_m).go(25, 2).go(25, 0.08, sees=0.2)


def outcome(result):
    return result.views[0].matrix[:3]


@pytest.mark.parametrize("encoders", ["none", "single", "quadrature"])
def test_a_stop_for_a_wall_is_one_true_positive_and_backing_away_adds_nothing(scored, encoders):
    result = evaluation_json(scored(at_a_wall(encoders=encoders).go(-25, 3)))
    assert [result[key] for key in ("per", "tp", "fp", "fn")] == ["encounter", 1, 0, 0]
    (stop,) = result["stops"]
    assert (stop["reason"], stop["distance_m"]) == ("neuron", pytest.approx(2.0, abs=0.05))
    assert result["recall_name"] == "recall on obstacles the sensor saw"
    assert result["more_stops_needed"] == 98


@pytest.mark.parametrize(("shadow", "per"), [(False, "encounter"), (True, "reading")])
def test_time_parked_at_a_wall_adds_nothing(scored, shadow, per):
    robot = Corridor(3, shadow=shadow).go(25, 8)
    (before,), (after,) = scored(robot).views, scored(robot.go(25, 20).go(0, 20)).views
    assert before.per == per
    assert after.matrix == before.matrix


def test_three_seconds_of_clear_driving_are_one_true_negative(scored):
    result = scored(Corridor(8).go(25, 10))
    assert result.views[0].matrix == (0, 0, 0, 3)
    assert "untested" in verdict(result).text
    with pytest.raises(NotMetError, match="no stop was needed"):
        require_recall(result, 0.5, own_model=False)


@pytest.mark.parametrize("wall_m", [None, 6])
def test_a_stop_for_a_ghost_is_a_false_alarm_even_with_a_wall_behind_it(scored, wall_m):
    result = scored(after_a_ghost(wall_m).go(25, 0.4).go(-25, 2))
    assert outcome(result) == (0, 1, 0)
    assert result.views[0].false_alarms.first(9)[0].cause == "ghost"


@pytest.mark.parametrize(("stays_s", "expected"), [(0.4, (0, 1, 0)), (2, (1, 0, 0))])
def test_a_pet_needs_a_stop_only_if_it_is_still_there_when_the_line_is_reached(
    scored, stays_s, expected
):
    robot = Corridor(8).go(25, 2)
    behind_m, robot.gap_m = robot.gap_m - 1.95, 1.95
    robot.go(25, stays_s).gap_m += behind_m
    assert outcome(scored(robot.go(25, 7))) == expected


def test_a_pet_that_steps_out_inside_the_line_is_stopped_for_in_time(scored):
    robot = Corridor().go(25, 2)
    robot.gap_m = 0.9
    assert outcome(scored(robot.go(25, 2))) == (1, 0, 0)


def test_a_stop_past_the_line_is_a_miss_whatever_the_neuron_thought(scored):
    result = scored(at_a_wall(neuron=Neuron(threshold=0.95)))
    assert outcome(result) == (0, 0, 1)
    assert result.views[0].misses.first(9)[0].cause == "late stop"


def test_a_guard_that_stops_in_time_does_not_hide_the_neurons_miss(scored):
    (view,) = scored(at_a_wall(neuron=Neuron(threshold=0.99), brake_lag_s=2.2)).views
    assert (view.matrix.tp, view.neuron_misses, view.saved_by_guard) == (1, 1, 1)


def test_a_guard_that_merely_comes_first_is_no_miss_of_the_neuron(scored):
    robot = Corridor(neuron=Neuron(threshold=0.5), brake_lag_s=5, creep_duty=0.25).go(25, 2)
    robot.gap_m = 1.9  # too near to slow down for, though outside the neuron's line
    result = scored(robot.go(25, 2))
    assert result.traces[0].stops[0].reason == "stopping distance"
    assert (result.views[0].matrix.tp, result.views[0].neuron_misses) == (1, 0)


@pytest.mark.parametrize("shadow", [False, True])
@pytest.mark.parametrize(("bumper", "cause"), [(True, "bump"), (False, "stall")])
def test_a_crash_that_the_sensor_never_saw_is_a_miss(scored, shadow, bumper, cause):
    robot = Corridor(1, shadow=shadow).go(25, 4, sees=None, bumper=bumper)
    result = scored(robot)
    assert verdict(result).text.startswith("The robot hit something")
    assert result.views[0].matrix.fn > 0 == result.views[0].matrix.tp
    (miss,) = scored(robot, per="encounter").views[0].misses.first(9)
    assert miss.cause == cause


def test_a_bumper_pressed_by_hand_at_rest_is_no_miss(scored):
    result = scored(at_a_wall().go(25, 0.02, events=codes.BUMPER).go(0, 1))
    assert (outcome(result), len(result.hits)) == ((1, 0, 0), 0)


def test_a_wall_reached_on_weak_brakes_is_a_miss_without_a_bumper(scored):
    robot = Corridor(4, encoders="none").go(50, 1)
    robot.wheel.grip_mps2 = 0.15
    (miss,) = scored(robot.go(50, 6)).views[0].misses.first(9)
    assert miss.cause == "contact"


def test_labels_do_not_depend_on_the_neuron(scored):
    views = [
        scored(at_a_wall(shadow=True, neuron=Neuron(threshold=threshold))).views[0]
        for threshold in (0.01, 0.99)
    ]
    assert np.array_equal(views[0].examples.label, views[1].examples.label)
    assert views[0].matrix.fn == 0 < views[1].matrix.fn


def test_the_readings_of_one_approach_are_one_trial(scored):
    (view,) = scored(at_a_wall(shadow=True)).views
    assert view.matrix.tp > 100
    assert view.recall_interval == pytest.approx((0.025, 1))


def test_scoring_a_guarded_run_per_reading_says_why_that_misleads(scored):
    assert "--shadow" in scored(at_a_wall(), per="reading").notes[0]


@pytest.mark.parametrize(
    ("threshold", "expected", "extrapolated"),
    [(0.1, (1, 0, 0), 0), (0.5, (1, 0, 0), 1), (0.9, (0, 0, 1), 1)],
)
def test_a_what_if_agrees_with_a_real_run_and_marks_what_lies_beyond_the_brake(
    scored, threshold, expected, extrapolated
):
    assert outcome(scored(at_a_wall(neuron=Neuron(threshold=threshold)))) == expected
    result = scored(at_a_wall(), threshold=threshold)
    assert outcome(result) == expected
    assert result.views[0].recorded[:3] == (1, 0, 0)
    assert evaluation_json(result)["extrapolated"] == extrapolated
    assert ("is an estimate" in describe(result)) == bool(extrapolated)


def test_a_what_if_rule_relabels_the_run_as_if_it_had_been_deployed(scored):
    what_if = scored(at_a_wall(shadow=True), margin_m=0.5, headway_s=0.5).views[0]
    real = scored(at_a_wall(shadow=True, rule=Rule(0.5, 0.5))).views[0]
    assert what_if.matrix == pytest.approx(real.matrix, abs=1)
    assert what_if.recorded.tp > 1.5 * what_if.matrix.tp


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (b"4.3 false alarm\n", (0, 1, 0)),
        ("# Lauf f\xfcr Anna\r\n4,3 s;  Not-Needed\r\n".encode("utf-16"), (0, 1, 0)),
        (b"4.3 miss", (0, 0, 1)),
        (b"4.3 ignore", (0, 0, 0)),
        (b"1.0 miss  # the cat", (1, 0, 1)),
        (b"0.5 - 1.5 needed", (1, 0, 1)),
        (b"4.3 miss\n4.3 needed", (1, 0, 0)),
    ],
)
def test_a_labels_file_overrules_hindsight(scored, labels, expected):
    result = scored(at_a_wall(), labels)
    assert outcome(result) == expected
    assert result.views[0].label_source == "your labels, the smoothed readings"


def test_a_labelled_span_relabels_its_readings(scored):
    robot = at_a_wall(shadow=True)
    before, after = (scored(robot, text).views[0].matrix for text in (b"", b"1-2 needed"))
    assert (after.fn - before.fn, before.tn - after.tn) == (51, 51)


@pytest.mark.parametrize("line", [b"4.3 perhaps", b"miss", b"99 miss", b"5-3 miss"])
def test_a_bad_label_is_refused_with_its_line(scored, line):
    with pytest.raises(StoplineError, match=r"00001.labels, line 2"):
        scored(at_a_wall(), b"\n" + line)


@pytest.mark.parametrize(
    ("mark", "expected"), [(codes.MARK_MISS, (0, 0, 1)), (codes.MARK_FALSE_ALARM, (0, 1, 0))]
)
def test_a_mark_made_while_driving_labels_the_last_event(scored, mark, expected):
    assert outcome(scored(at_a_wall().go(0, 1, events=mark))) == expected


def test_a_folder_gives_both_views_and_counts_a_copied_run_once(tmp_path):
    at_a_wall(shadow=True).save(tmp_path / "1.stoplog")
    for name in ("2.stoplog", "copy.stoplog"):
        at_a_wall().save(tmp_path / name)
    result = evaluate([tmp_path])
    titles = [view.title for view in result.views]
    assert titles == ["1 guarded run, per encounter", "1 shadow run, per reading"]
    assert "counts once" in result.notes[0]


@pytest.mark.parametrize("harm", ["cut", "flipped", "emptied"])
def test_a_lost_part_of_a_log_is_in_the_verdict(tmp_path, harm):
    whole = at_a_wall().save(tmp_path / "1.stoplog")
    assert "lost" not in verdict(evaluate([tmp_path])).text
    data = bytearray(Corridor(8).go(25, 15).writer.data())
    data[len(data) // 2] ^= harm == "flipped"
    size = {"cut": len(data) * 2 // 3, "flipped": len(data), "emptied": 0}[harm]
    whole.with_stem("2").write_bytes(data[:size])
    result = evaluate([tmp_path])
    assert verdict(result).outcome == "not enough evidence"
    with pytest.raises(NotMetError, match="part of 1 log is lost, and could hide a miss"):
        require_recall(result, 0.5)
    assert any("2.stoplog" in note for note in result.notes)


def test_a_run_of_a_few_steps_is_scored_as_untested(scored):
    assert "untested" in verdict(scored(Corridor(3).go(25, 0.04))).text
    assert "untested" in verdict(scored(Corridor(3, shadow=True).go(0, 0.02))).text


def test_a_stop_for_a_pet_inside_the_blind_zone_is_no_false_alarm(scored):
    robot = Corridor(7, sensor_blind_m=0.2).go(25, 2)
    for _ in range(40):
        robot.go(25, 0.02, sees=robot.rng.random())
    assert scored(robot.go(25, 0.5)).views[0].examples.label.any()
    assert scored(robot).views[0].matrix.fp == 0


def test_the_stop_button_is_a_stop_only_if_the_brake_was_off(scored):
    moving, held = (
        robot.go(25, 1, events=codes.STOP) for robot in (Corridor().go(25, 1), at_a_wall())
    )
    assert [stop.reason for stop in scored(moving).traces[0].stops] == ["stop button"]
    assert [stop.reason for stop in scored(held).traces[0].stops] == ["neuron"]


def test_a_crowd_of_sonar_ghosts_is_not_the_blind_zone():
    range_m = np.linspace(0.95, 0.5, 60)
    range_m[20:34:2] *= 0.4
    assert not too_close(range_m, 0.006, 0.2).any()
    range_m[30:] = np.random.default_rng(0).uniform(0, 1, 30)
    assert too_close(range_m, 0.006, 0.2)[35:].all()


def test_a_labels_file_that_matches_no_run_is_not_passed_over_in_silence(tmp_path):
    for name in ("00001", "00002"):
        path = at_a_wall().save(tmp_path / f"{name}.stoplog")
        path.with_suffix(".labels").write_text("1 miss")
    (tmp_path / "2.labels").write_text("1 miss")
    (note,) = [note for note in evaluate([path]).notes if "not read" in note]
    assert note.startswith(str(tmp_path / "2.labels"))


def test_the_verdict_says_when_it_rests_on_extrapolation(scored):
    assert (
        "For 1 encounter this is an estimate" in verdict(scored(at_a_wall(), threshold=0.5)).text
    )


def test_a_collision_in_the_other_set_shows_whichever_view_is_compared(stopline, tmp_path):
    at_a_wall().save(tmp_path / "first/1.stoplog")
    at_a_wall().save(tmp_path / "other/1.stoplog")
    Corridor(1, shadow=True).go(25, 4, sees=None, bumper=True).save(tmp_path / "other/2.stoplog")
    words = "evaluate", "first", "--against", "other"
    assert "The robot hit something" in stopline(*words, "--report", "r.html").stdout
    assert "The robot hit something" in (tmp_path / "r.html").read_text("utf-8")
    assert json.loads(stopline(*words, "--json").stdout)["against"]["impacts"] == 1
