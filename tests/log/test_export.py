import csv
import io

import pytest

from stopline import codes
from support.corridor import Corridor


@pytest.fixture
def saved(flash):
    robot = flash.start()
    robot.meet_wall()
    robot.step(0, codes.MARK_FALSE_ALARM)
    robot.wait(60)
    robot.cruise(3)
    robot.log.close()
    return flash.path


def rows_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def test_export_gives_each_step_with_its_reason_label_and_gap(stopline, flash, saved):
    run = flash.read()
    rows = rows_of(stopline("export", "runs").stdout)
    assert [float(row["time_s"]) for row in rows] == run.time_s.tolist()
    assert [round(float(row["distance_m"]) * 1000) for row in rows] == run.range_mm.tolist()
    braked = next(row for row in rows if row["reason"] == "neuron")
    assert (braked["want_left_percent"], braked["left_percent"]) == ("40", "0")
    assert float(braked["stop_probability"]) >= 0.22
    assert float(rows[int(braked["step"]) - 1]["stop_probability"]) <= 0.22
    assert [row["events"] for row in rows if row["events"]] == ["false alarm"]
    assert [row["gap_before"] for row in rows if row["gap_before"]] == ["parked"]


def test_file_names_stay_text_in_a_spreadsheet(stopline, tmp_path):
    names = ["=1+1", "@x", '+é, "y"', "a;=2"]
    for number, name in enumerate(names):
        Corridor(3, seed=number).go(25, 0.1).save(tmp_path / f"{name}.stoplog")
    stopline("export", "--out", "all.csv", *(f"{name}.stoplog" for name in names))
    rows = rows_of((tmp_path / "all.csv").read_text("utf-8-sig"))
    expected = {"'=1+1.stoplog", "'@x.stoplog", '\'+é, "y".stoplog', "a;'=2.stoplog"}
    assert {row["run"] for row in rows} == expected


def test_a_copy_of_a_run_is_written_once(stopline, saved):
    saved.with_stem("copy").write_bytes(saved.read_bytes())
    done = stopline("export", "runs")
    assert done.stdout == stopline("export", saved.relative_to(saved.parents[1])).stdout
    assert "written once" in done.stderr


def test_what_is_missing_is_told_apart_from_the_table(stopline, saved):
    saved.write_bytes(saved.read_bytes()[:-5])
    done = stopline("export", saved)
    assert "end is missing" in done.stderr
    assert "end is missing" not in done.stdout


def test_bad_input_overwrites_nothing(stopline, saved, tmp_path):
    before = saved.read_bytes()
    (tmp_path / "old.csv").write_text("kept")
    (tmp_path / "empty").mkdir()
    assert "ending in .csv" in stopline("export", saved, "--out", saved, status=2).stderr
    assert "not a Stopline" in stopline("export", "old.csv", "--out", "old.csv", status=2).stderr
    assert "stopline pull" in stopline("export", "empty", "--out", "old.csv", status=2).stderr
    assert "stopline pull" in stopline("export", "runs-", status=2).stderr
    (tmp_path / "notes.txt").write_text("kept")
    assert "would replace" in stopline("export", saved, "--out", "notes.txt", status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "kept"
    assert (saved.read_bytes(), (tmp_path / "old.csv").read_text()) == (before, "kept")
