"""A column is offered only on evidence, and one that cannot be what it is called is refused."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stopline.codes import CLEAR, NEAR, VALID
from stopline_host.errors import StoplineError
from stopline_host.tables import read_table

CASES = Path(__file__).parent / "cases"


def refusal(name, *columns, rate=None):
    with pytest.raises(StoplineError) as error:
        read_table(CASES / name, columns, rate)
    return str(error.value)


def offers(message):
    return " ".join(re.findall(r"--column \S+|--rate \w+", message.partition(";")[2]))


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("timestamps_pwm.csv", "--column time=Timestamps:ms --column distance=Distance:mm"),
        ("left_front_mm.csv", "--rate HZ --column distance=front:UNIT"),
        ("encoders_first.txt", "--rate HZ --column distance=NUMBER:UNIT"),
        ("desk_robot.txt", "--column time=NUMBER:UNIT --column distance=NUMBER:UNIT"),
        ("named_in_line.txt", "--rate HZ"),
        ("array.json", "--column distance=front_dist:UNIT"),
        ("gap_below_zero.csv", "--column distance=spacing_m"),
    ],
)
def test_only_what_name_and_values_both_show_can_be_pasted(name, offered):
    assert offers(refusal(name)) == offered


def test_with_no_offer_each_column_is_shown_with_its_range_and_first_values():
    lines = refusal("encoders_first.txt").splitlines()
    assert lines[-3:-1] == [
        "  3: -33 to -27, begins -30, -32, -33, -31",
        "  4: 17 to 260, begins 260, 260, 260, 260",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "time_s,range_max,target_distance_min\n0,4,1\n1,3,2\n",
        "time_s,left_distance_cm\n0,40\n1,30\n",
        "time_s,sonar1,sonar2\n0,40,50\n1,30,20\n",
        "time_s,sonar1\n" + "".join(f"{n},57\n" for n in range(9)),
        "time_s,distance1\n" + "".join(f"{n},{3 * n}\n" for n in range(30)),
        "17h 02m 22s --> 53 cm, 41 cm\n17h 02m 23s --> 52 cm, 41 cm\n",
        "a,b\n1,0\n0,1\n1,1\n",
    ],
)
def test_a_doubtful_column_is_not_offered(read, text):
    with pytest.raises(StoplineError) as error:
        read(text)
    assert set(re.findall(r"--column \w+=(\w+)", str(error.value))) == {"NUMBER"}


@pytest.mark.parametrize(
    ("name", "columns", "cause"),
    [
        ("encoders_first.txt", "distance=5:cm", "is always 60"),
        ("encoders_first.txt", "distance=3:cm", "is mostly negative"),
        ("left_front_mm.csv", "distance=1:cm", "only counts the rows"),
        ("timestamps_pwm.csv", "distance=1:mm", "only ever rises"),
        ("px4_distance_sensor.csv", "distance=device_id:mm", "is always 6120457"),
    ],
)
def test_a_column_that_cannot_be_the_distance_is_refused(name, columns, cause):
    assert f"{cause}" in refusal(name, columns, rate=10)


def test_a_column_that_goes_up_and_down_cannot_be_the_time():
    assert "cannot be the time" in refusal("encoders_first.txt", "time=1:ms", "distance=4:cm")


def test_a_header_with_its_unit_vouches_for_a_robot_that_stood_still(read):
    table = read("time_s,distance_cm\n" + "".join(f"{n / 2},57\n" for n in range(9)))
    assert "is always 57" in table.notes[0]


def test_a_record_of_several_lines_is_refused_as_that():
    assert "one record spans several lines" in refusal("blocks.txt")


@pytest.mark.parametrize(
    ("name", "columns", "rate", "first_m", "seconds"),
    [
        ("px4_distance_sensor.csv", [], None, 2.595, 3.5),
        ("sheet.xlsx", [], None, 2.5, 2.9),
        ("array.json", ["distance=front_dist:cm"], None, 2.595, 3.0),
        ("named_in_line.txt", [], 10, 2.595, 3.5),
    ],
)
def test_other_peoples_shapes_are_read(name, columns, rate, first_m, seconds):
    table = read_table(CASES / name, columns, rate)
    assert table.distance_m[0] == pytest.approx(first_m)
    assert table.time_s[-1] == pytest.approx(seconds, abs=0.01)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("%time,field.min_range,field.max_range,field.range", "{ns},.02,4,{m}"),
        ("__time,/sonar/min_range,/sonar/max_range,/sonar/range", "{s},.02,4,{m}"),
        ("Time,stamp.secs,stamp.nsecs,min_range,max_range,range", "{s},17,{part},.02,4,{m}"),
        ("header.stamp.sec,header.stamp.nanosec,min_range,max_range,range", "17,{part},.02,4,{m}"),
        ("time_boot_ms,min_distance,max_distance,current_distance", "{ms},2,400,{cm}"),
    ],
)  # fmt: skip
def test_a_message_has_the_units_and_limits_of_its_specification(read, header, row):
    lines = [
        row.format(
            s=1.7e9 + n / 10,
            ns=17 * 10**17 + n * 10**8,
            part=n * 10**8,
            ms=n * 100,
            m=m,
            cm=m * 100,
        )
        for n, m in enumerate([2.0, 1.9, 5.0, np.inf, 1.6, -np.inf])
    ]
    table = read("\n".join([header, *lines]))
    assert table.time_s == pytest.approx(np.arange(6) / 10, abs=1e-5)
    assert table.status.tolist() == [VALID, VALID, CLEAR, CLEAR, VALID, NEAR]
    assert table.distance_m[:2] == pytest.approx([2.0, 1.9])


def test_two_sensors_on_one_topic_are_not_taken_for_one(read):
    rows = [f"{n / 20},{'ab'[n % 2]},0.02,4,{1 + n % 2 + n / 99}" for n in range(8)]
    table = read("\n".join(["__time,header/frame_id,min_range,max_range,range", *rows]))
    assert table.group.tolist() == [0] * 4 + [1] * 4


def test_px4_says_which_readings_are_invalid_and_where_the_sensor_looks(read):
    header = "timestamp,max_distance,current_distance,signal_quality,orientation\n"
    table = read(header + "0,12,2.0,90,25\n100000,12,0.3,0,25\n")
    assert table.status.tolist() == [VALID, CLEAR]
    assert "does not face forward" in table.notes[0]


@pytest.mark.parametrize("header", ["y_true,y_score", "label,score", "target,y_pred"])
def test_a_notebooks_names_are_known(read, header):
    table = read(f"{header}\n1,0.9\n0,0.2\n")
    assert (table.label.tolist(), table.prediction.tolist()) == ([True, False], [0.9, 0.2])


def test_the_calls_that_were_made_come_before_their_scores(read):
    assert read("y_true,y_prob,y_pred\n1,0.4,0\n0,0.3,0\n").prediction.tolist() == [0, 0]


def test_names_of_things_are_no_labels_and_none_is_offered_as_stop(read):
    text = "time_s,distance_m,label\n0,2,door\n1,1,wall\n"
    with pytest.raises(StoplineError, match=r"label=label:WORD, .* --column label=none$"):
        read(text)
    assert read(text, "label=none").label is None


def test_a_clock_of_two_parts_may_end_in_seconds_or_in_minutes(read):
    text = "Time,distance_m\n08:00,2\n08:01,1\n"
    with pytest.raises(StoplineError, match=r"time=Time:UNIT \(UNIT may be s or min"):
        read(text)
    assert [read(text, f"time=Time:{unit}").time_s[1] for unit in ("s", "min")] == [1, 60]


def test_negative_gaps_and_unused_speeds_are_named():
    notes = " ".join(read_table(CASES / "gap_below_zero.csv", ["distance=spacing_m"]).notes)
    assert "13 negative distances" in notes
    assert "'rel_speed_mps' or 'ego_speed_mps'" in notes
    assert "readings of 0" not in notes


def test_both_of_a_sensors_codes_for_nothing_in_range_are_known():
    assert read_table(CASES / "front_8190.csv").status.tolist() == [VALID] * 2 + [CLEAR] * 8


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_and_asked_again_after_a_wrong_answer():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"10\n5\ncm\n4\ncm\n")
    command = [sys.executable, "-m", "stopline_host", "evaluate", CASES / "encoders_first.txt"]
    done = subprocess.run(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True, timeout=60
    )
    os.close(terminal)
    shown = ""
    with open(keyboard) as screen:
        while "next time" not in shown:
            shown += screen.readline()
    assert "column 5 is always 60" in shown
    assert "use --column distance=4:cm --rate 10" in shown
    assert "distance from column 4 in cm" in " ".join(done.stdout.split())
