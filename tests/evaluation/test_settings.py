"""Robots and settings are kept apart, and can be set side by side."""

import csv
import json
import shutil

import pandas as pd
import pytest

from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import Options, evaluate, evaluate_against
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.neuron import Neuron, Rule
from stopline_host.report.text import describe
from support.corridor import at_a_wall
from support.exports import export_runs


@pytest.fixture
def runs(tmp_path):
    """One robot: in shadow mode, at the lesson's threshold, then at one that is too high."""
    at_a_wall(shadow=True).save(tmp_path / "runs/1.stoplog")
    at_a_wall().save(tmp_path / "runs/2.stoplog")
    at_a_wall(neuron=Neuron(threshold=0.95)).save(tmp_path / "runs/3.stoplog")
    return tmp_path / "runs"


def test_the_matrix_is_laid_out_as_the_lessons(lesson_csv):
    lines = describe(evaluate(lesson_csv, Options(split="test"))).splitlines()
    head, stop, go = (line.split() for line in lines if "said" in line or "truth:" in line)
    assert head == ["truth:", "stop", "truth:", "go"]
    assert [word for word in stop if word.isdigit()] + stop[:2] == ["36", "7", "said", "stop"]
    assert [word for word in go if word.isdigit()] + go[:2] == ["1", "106", "said", "go"]


def test_one_matrix_is_shown_for_the_newest_setting_and_a_line_for_each(runs):
    result = evaluate(runs)
    assert [view.names for view in result.views] == [[f"{n}.stoplog"] for n in (3, 2, 1)]
    assert [(each.setting, each.matrix.fn) for each in result.tallies] == [
        ("shadow, threshold 0.22", 0),
        ("threshold 0.22", 0),
        ("threshold 0.95", 1),
    ]
    assert describe(result).count("truth: stop") == 1
    assert "kept apart" in describe(result)
    assert describe(result, every_view=True).count("truth: stop") == 3


def test_a_miss_under_an_earlier_setting_is_still_in_the_verdict(runs):
    (runs / "3.stoplog").rename(runs / "0.stoplog")
    said = verdict(evaluate(runs))
    assert said.outcome == "missed"
    assert said.happened.endswith("Under other settings it missed 1 needed stop.")


@pytest.mark.parametrize("other", [{"rule": Rule(0.5, 1)}, {"neuron": Neuron(bias=5)}])
def test_runs_under_another_rule_or_model_are_not_pooled(tmp_path, other):
    at_a_wall().save(tmp_path / "1.stoplog")
    at_a_wall(**other).save(tmp_path / "2.stoplog")
    result = evaluate(tmp_path)
    assert [view.matrix.tp for view in result.views] == [1, 1]
    assert len({each.setting for each in result.tallies}) == 2


def test_a_what_if_says_so_first_and_says_when_it_pools(runs):
    result = evaluate(runs, Options(threshold=0.3))
    assert verdict(result).happened.startswith("What if")
    assert (len(result.views[0].names), result.views[0].recorded) == (2, None)
    assert "had different settings" in result.notes[0]


def test_before_and_after_share_no_run_and_show_how_far_off_the_robot_stopped(runs, tmp_path):
    (tmp_path / "before").mkdir()
    shutil.copy(runs / "2.stoplog", tmp_path / "before/mine.stoplog")
    (runs / "1.stoplog").unlink()
    result, comparison = evaluate_against(runs, tmp_path / "before")
    before, after = comparison.tallies
    assert (before.matrix[:3], after.matrix[:3]) == ((1, 0, 0), (0, 0, 1))
    assert before.usual_gap_m == pytest.approx(1.9, abs=0.1)
    assert after.usual_gap_m == pytest.approx(0.8, abs=0.15)
    assert "Both sets hold 1 run" in describe(result, comparison)
    with pytest.raises(StoplineError, match="very same runs"):
        evaluate_against(runs, runs)


def test_shadow_runs_are_compared_with_guarded_ones_per_encounter(stopline, runs):
    words = "evaluate", runs / "2.stoplog", "--against", runs / "1.stoplog", "--json"
    against = json.loads(stopline(*words).stdout)["against"]
    assert (against["per"], against["before"]["tp"], against["after"]["tp"]) == ("encounter", 1, 1)


def test_a_class_has_one_row_for_each_robot_by_its_name(tmp_path):
    for number, (board, name) in enumerate([("aa01", "Rover"), ("aa01", "Rover"), ("bb02", None)]):
        header = {"board": board, "settings": {"name": name, "kit": "xrp"}}
        at_a_wall(seed=number, header=header).save(tmp_path / board / f"{number}.stoplog")
    result = evaluate(tmp_path)
    assert [(t.robot, t.matrix.tp) for t in result.tallies] == [("Rover (aa01)", 2), ("bb02", 1)]
    assert "Robot Rover (aa01), kit xrp, 20" in describe(evaluate(tmp_path / "aa01"))


@pytest.mark.parametrize("name", ["1.stoplog.txt", "download", "1.csv"])
def test_a_run_is_known_by_its_content(runs, name):
    shutil.copy(runs / "1.stoplog", runs / name)
    assert evaluate(runs / name).views[0].matrix == evaluate(runs / "1.stoplog").views[0].matrix
    assert len(evaluate(runs).sources) == 3


@pytest.mark.parametrize(
    ("name", "said", "truth"),
    [
        ("1.stoplog", "neuron_says_stop", "stop_needed"),
        ("3.stoplog", "encounter_stopped", "encounter_needed"),
    ],
)
def test_the_matrix_can_be_counted_from_an_export(runs, tmp_path, name, said, truth):
    (runs / "1.labels").write_text("0.5-1 needed")
    with export_runs(runs / name, tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        pairs = [row[said] + row[truth] for row in csv.DictReader(file) if row[truth]]
    assert (
        tuple(map(pairs.count, ("11", "10", "01", "00"))) == evaluate(runs / name).views[0].matrix
    )


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.mcap"])
def test_csv_is_not_written_under_another_formats_name(stopline, runs, tmp_path, name):
    assert "ending in .csv" in stopline("export", runs, "--out", name, status=2).stderr
    assert not (tmp_path / name).exists()


def test_the_examples_make_a_data_frame_in_one_call(lesson_csv):
    frame = pd.DataFrame(evaluate(str(lesson_csv), Options(split="test")).views[0].examples)
    assert pd.crosstab(frame.predicted, frame.label).to_numpy().tolist() == [[106, 1], [7, 36]]
