"""Roles, units, markers, stale readings, clocks and signs."""

import io

import numpy as np
import pytest

from stopline.codes import BUMPER, CLEAR, MARK_MISS, NEAR, NO_READING, VALID
from stopline_host.errors import StoplineError
from stopline_host.profile import Profile
from stopline_host.report.export import read_runs, write_csv
from support.logs import RunWriter


def csv(header, *columns):
    return (
        header + "\n" + "".join(",".join(map(str, r)) + "\n" for r in zip(*columns, strict=True))
    )


def statuses(read, readings_cm):
    return read(
        csv("n,distance_cm", range(len(readings_cm)), readings_cm), rate=10
    ).status.tolist()


def test_a_speed_without_a_unit_may_be_pwm_and_is_not_used(read):
    table = read(csv("time_s,distance_m,speed", [0, 1], [2, 1], [91, 96]))
    assert table.speed_mps is None
    assert "PWM" in table.notes[0]
    assert "--column speed=speed:UNIT" in table.notes[0]


def test_a_header_never_reaches_the_option_to_paste_unless_it_is_one_plain_word(read):
    with pytest.raises(StoplineError, match=r"--column distance=2$"):
        read(csv("time_s,$(date) sonar (cm)", [0, 1], [2, 1]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "could each be the distance"),
        (["range"], "not ROLE=NAME"),
        (["height=2"], "the roles are"),
        (["distance=9:m"], "no column is called '9'"),
        (["distance=nope:m"], "no column is called 'nope'"),
        (["distance=2:ms"], "not a unit of distance"),
        (["distance=2", "distance=3"], "twice"),
    ],
)
def test_a_doubtful_mapping_is_refused(read, options, cause):
    with pytest.raises(StoplineError, match=cause):
        read(csv("time_s,sonar_m,lidar_m", [0, 1], [2, 1], [2, 1]), *options)


def test_distances_alone_need_a_rate(read):
    with pytest.raises(StoplineError, match="--rate"):
        read("distance_m\n2\n1\n")
    with pytest.raises(StoplineError, match="no rate"):
        read("distance_m\n2\n1\n", rate=0)


def test_a_persons_calls_need_no_distance(read):
    table = read(csv("round,call,truth", "aabb", ["Yes", "no", "STOP", "go"], "1001"), "run=round")
    assert table.prediction.tolist() == [1, 0, 1, 0]
    assert table.label.tolist() == [True, False, False, True]
    assert (table.group.tolist(), table.group_names) == ([0, 0, 1, 1], ("a", "b"))


def test_an_unknown_word_for_stop_is_asked_for_and_not_skipped(read):
    text = csv("prediction,label", [1] * 20, [0, 0, 0, "halt"] * 5)
    with pytest.raises(StoplineError, match=r"'0', 'halt'.* --column label=label:WORD"):
        read(text)
    assert read(text, "label=label:halt").label.sum() == 5
    with pytest.raises(StoplineError, match="never holds 'hlat'"):
        read(text, "label=label:hlat")


def test_in_unrelated_examples_zero_is_a_distance_and_blank_is_none(read):
    table = read("distance_m,closing_mps,label,split\n0,1,1,test\n,1,1,Train\n8,1,0,train\n")
    assert table.status.tolist() == [VALID, CLEAR, VALID]
    assert table.is_test.tolist() == [True, False, False]


@pytest.mark.parametrize("marker", ["", "nan", "inf", "None", "Out of range", -1, 0, 1, 400, 819])
def test_a_marker_among_far_readings_is_nothing_in_range(read, marker):
    expected = [VALID, CLEAR, VALID, CLEAR, CLEAR, VALID]
    assert statuses(read, [100, marker, 99, marker, marker, 98]) == expected


@pytest.mark.parametrize("approach", [[30, 20, 12], [90, 60, 30]])
def test_a_zero_that_ends_an_approach_is_contact(read, approach):
    assert statuses(read, [*approach, 0, 0]) == [VALID] * 3 + [NEAR] * 2


def test_a_recording_may_begin_with_minutes_of_nothing_in_range(read):
    assert statuses(read, [""] * 500 + [100, 99]) == [CLEAR] * 500 + [VALID] * 2


def test_a_far_wall_that_is_left_smoothly_is_no_cap(read):
    assert statuses(read, [400, 400, 400, 395, 390]) == [VALID] * 5


def test_a_printed_out_of_range_is_a_reading(read):
    table = read("Distance: 90 cm\nOut of range\nDistance: 80 cm\n", rate=10)
    assert table.status.tolist() == [VALID, CLEAR, VALID]


def test_an_export_gives_back_the_runs_readings_and_no_others(read, tmp_path):
    writer = RunWriter(Profile())
    for step, status in enumerate([VALID, NO_READING, NO_READING, CLEAR, NO_READING, NEAR, VALID]):
        writer.step(20 * step, status, 900)
    writer.save(tmp_path / "1.stoplog")
    write_csv(read_runs(tmp_path / "1.stoplog")[0], text := io.StringIO())
    assert read(text.getvalue()).status.tolist() == [VALID, CLEAR, NEAR, VALID]


def test_a_sensors_own_status_codes_are_not_taken_for_ours(read):
    assert read("time_s,distance_m,status\n0,2,0\n1,1,4\n").status.tolist() == [VALID, VALID]


def test_stale_repeats_go_and_a_value_measured_again_stays(read):
    readings_mm = [2000, 1900, 1810, 1700, 1590, 1500, 1400, 1400, 1400]
    table = read(csv("time_ms,distance_mm", range(0, 900, 10), np.repeat(readings_mm, 10)))
    assert (table.distance_m * 1000).round().tolist()[:7] == readings_mm[:7]
    assert len(table) == 9


def test_a_slow_sensor_may_measure_the_same_value_twice(read):
    readings_cm = [190, 170, 155, 155, 130, 118, 90, 90, 71, 50]
    assert len(read(csv("time_s,distance_cm", range(10), readings_cm))) == 10


def test_a_slow_approach_in_whole_centimetres_is_not_stale(read):
    text = csv("time_ms,distance_cm", range(0, 1500, 50), np.repeat(range(30, 20, -1), 3))
    assert len(read(text)) == 30


def test_rows_that_share_a_coarse_stamp_are_spaced_evenly(read):
    clock = ["23:59:58"] * 2 + ["23:59:59"] * 4 + ["00:00:00"] * 4 + ["00:00:01"] * 4
    table = read(csv("time,distance_m", clock, range(1, 15)))
    assert table.time_s == pytest.approx(np.arange(14) / 4)


def test_a_clock_that_starts_again_starts_a_run(read):
    table = read(csv("time_s,distance_m", [*range(5, 11), *range(6)], range(1, 13)))
    assert table.group.tolist() == [0] * 6 + [1] * 6
    assert table.time_s.tolist() == list(range(12))


def test_a_half_received_stamp_costs_only_its_row(read):
    table = read(csv("time_ms,distance_m", [9100, 9200, 300, 9400, 9500], [5, 4, 3, 2, 1]))
    assert (table.skipped, table.group) == (1, None)
    assert table.time_s == pytest.approx([0, 0.1, 0.3, 0.4])


@pytest.mark.parametrize("written", [0.5, -0.5])
def test_speed_is_positive_on_an_approach_however_it_was_written(read, written):
    time_s = np.arange(20) / 10
    table = read(csv("time_s,distance_m,velocity_mps", time_s, 3 - time_s / 2, [written] * 20))
    assert table.speed_mps.tolist() == [0.5] * 20


def test_jitter_at_rest_does_not_turn_the_sign_of_an_approach(read):
    jitter_m = np.random.default_rng(1).normal(0, 0.01, 3000)
    distance_m = np.r_[3 + jitter_m, 3 - np.arange(30) / 20]
    closing_mps = np.r_[-3 * jitter_m, [0.5] * 30]  # a filter takes a long reading for motion away
    time_s = np.arange(distance_m.size) / 10
    table = read(csv("time_s,distance_m,closing_mps", time_s, distance_m, closing_mps))
    assert table.closing_mps[-1] == 0.5


def test_an_exports_words_are_known_however_they_are_retyped(read):
    statuses, events = ["Valid", "", " TOO CLOSE", "clear."], ["", "Bumper & miss", "", ""]
    table = read(
        csv("time_s,status,distance_m,events", range(4), statuses, [1, "", "", ""], events)
    )
    assert table.status.tolist() == [VALID, NEAR, CLEAR]
    assert table.events.tolist() == [BUMPER | MARK_MISS, 0, 0]


@pytest.mark.parametrize("written", ["-0.5", "(0.5)", "0.5-"])
def test_reversing_keeps_its_sign(read, written):
    time_s = np.arange(20) / 10
    table = read(csv("time_s,distance_m,speed_mps", time_s, 1 + time_s / 2, [written] * 20))
    assert table.speed_mps.tolist() == [-0.5] * 20


def test_a_speed_made_from_the_distances_is_not_the_robots_own(read):
    distance_m = 3 - np.random.default_rng(1).uniform(0.01, 0.1, 20).cumsum()
    rate = np.diff(distance_m, prepend=3) * 10
    assert read(csv("distance_m,velocity_mps", distance_m, rate), rate=10).speed_mps is None
