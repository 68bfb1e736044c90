import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from stopline_host.errors import NotMetError, StoplineError
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.evaluation.training.threshold import as_tune_would
from stopline_host.evaluation.views.gate import require_recall
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.fold import fold
from stopline_host.model import load_model, save_model
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.report.text import describe_fit
from support.corridor import Corridor, noisy_approaches, trained_against_bare

GOLDEN = Path(__file__).with_name("model-format-1.json")


def noisy_table(path, count, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.uniform(0, (8, 2), (count, 2))
    rows = np.c_[np.abs(rng.normal(true, (0.4, 0.25))), true[:, 0] - true[:, 1] < 1]
    np.savetxt(
        path, rows, "%.3f,%.3f,%d", header="distance_m,closing_speed_mps,label", comments=""
    )
    return path


def there_and_back(times):
    robot = Corridor(3, shadow=True)
    for _ in range(times):
        robot.go(40, 5).go(-40, 3.3)
    return robot


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    noisy_approaches(folder, 1, 4)
    return folder


@pytest.fixture(scope="module")
def many_approaches(tmp_path_factory):
    return there_and_back(16).save(tmp_path_factory.mktemp("many") / "1.stoplog")


def test_tune_on_the_lessons_table_gives_its_threshold_and_a_model(stopline, lesson_csv):
    result = json.loads(stopline("tune", lesson_csv, "--json").stdout)
    assert result["threshold"] == 0.22
    assert (result["train"]["tp"], result["test"]["tp"]) == (107, 36)
    assert load_model(Path("model.json")).neuron == Neuron()


def test_train_writes_a_model_that_evaluate_and_the_core_take(stopline, runs):
    assert (
        "stopline deploy --model mine.json"
        in stopline("train", runs, "--out=mine.json", "--min-recall=0.95").stdout
    )
    model = load_model(Path("mine.json"))
    assert fold(Profile(), model.neuron, model.rule) != fold(Profile(), Neuron(), model.rule)
    printed = stopline("evaluate", runs, "--model", "mine.json").stdout
    assert "TEST part" in printed
    assert "as recorded" in printed


def test_data_that_cannot_support_a_guarantee_write_no_model(stopline, lesson_csv):
    done = stopline("tune", lesson_csv, "--confidence=0.95", "--min-recall=0.99", status=1)
    assert (
        "110 separate needed stops to choose on, and that takes at least 189 more" in done.stderr
    )
    assert not Path("model.json").exists()


def test_a_guarantee_costs_a_lower_threshold(tmp_path):
    paths = [noisy_table(tmp_path / "a.csv", 3000)]
    for new_weights in (False, True):
        plain, sure = (fit(paths, new_weights=new_weights, confidence=c) for c in (None, 0.95))
        assert sure.model.neuron.threshold < plain.model.neuron.threshold


def test_no_threshold_is_chosen_when_none_reaches_the_level(tmp_path):
    (tmp_path / "a.csv").write_text("distance_m,closing_speed_mps,label\n" + "7,0,1\n1,1,0\n" * 9)
    with pytest.raises(NotMetError, match="no threshold reaches recall"):
        fit([tmp_path], new_weights=False)
    with pytest.raises(StoplineError, match="not more dangerous"):
        fit([tmp_path], new_weights=True, min_recall=0.9)


@pytest.mark.parametrize(("wall_m", "shadow"), [(3, False), (8, True)])
def test_runs_without_needed_stops_are_refused_with_a_pointer(tmp_path, wall_m, shadow):
    Corridor(wall_m, shadow=shadow).go(25, 4).save(tmp_path / "1.stoplog")
    with pytest.raises(StoplineError, match="calibrate" if shadow else "deploy --shadow"):
        fit([tmp_path], new_weights=False)


def test_the_test_part_has_no_say_in_the_model(tmp_path, lesson_csv):
    text = lesson_csv.read_text()
    (tmp_path / "a.csv").write_text(text.replace("0,test", "1,test"))
    first, second = (fit([path], new_weights=True) for path in (lesson_csv, tmp_path))
    assert first.model.neuron == second.model.neuron
    assert first.test.matrix != second.test.matrix


def test_runs_are_split_whole_whatever_their_names(runs, tmp_path):
    result = fit([runs], new_weights=False)
    train, test = (set(view.examples.source) for view in (result.train, result.test))
    assert (len(train), len(test), len(train | test)) == (3, 1, 4)
    for path, name in zip(sorted(runs.iterdir()), "dcba", strict=True):
        shutil.copy(path, tmp_path / f"{name}.stoplog")
    renamed = fit(str(tmp_path), new_weights=False)
    assert (renamed.model.neuron, renamed.test.matrix) == (result.model.neuron, result.test.matrix)


def test_one_run_is_split_by_encounter(tmp_path):
    path = there_and_back(4).save(tmp_path / "1.stoplog")
    result = fit([path], new_weights=True)
    assert not set(result.train.examples.group) & set(result.test.examples.group)
    assert (round(result.train.needed_trials), round(result.test.needed_trials)) == (3, 1)
    assert evaluate([path], Options(model=result.model)).views[0].matrix == result.test.matrix


def test_the_weights_are_logistic_regressions(tmp_path):
    result = fit([noisy_table(tmp_path / "a.csv", 20_000)], new_weights=True)
    train, neuron = result.train.examples, result.model.neuron
    theirs = LogisticRegression(C=1e9, tol=1e-8)
    theirs.fit(np.c_[train.distance_m, train.closing_mps], train.label)
    ours = neuron.distance_weight, neuron.speed_weight, neuron.bias
    assert ours == pytest.approx([*theirs.coef_[0], *theirs.intercept_], rel=0.01)


def test_runs_at_one_speed_give_a_model_that_is_right_at_others(many_approaches):
    neuron = fit([many_approaches], new_weights=True).model.neuron
    assert neuron.stop_line(Rule()) == pytest.approx((1, 1), abs=0.1)


def test_a_trained_model_has_far_fewer_false_alarms_than_the_bare_neuron(tmp_path):
    trained, bare = trained_against_bare(tmp_path, 0, 40)
    assert trained.recall >= 0.97
    assert trained.fp <= bare.fp / 4


def test_training_runs_are_known_under_another_name_and_never_pass_as_a_test(runs, tmp_path):
    model = fit([runs], new_weights=True).model
    seen = [runs / each.name for each in model.fitted_on]
    (unseen,) = set(runs.iterdir()) - set(seen)
    shutil.copy(seen[0], tmp_path / "fresh.stoplog")
    result = evaluate([tmp_path], Options(model=model))
    assert "no test" in verdict(result).text
    with pytest.raises(NotMetError, match="training data"):
        require_recall(result, 0.1, own_model=True)
    with pytest.raises(StoplineError, match="TEST"):
        evaluate([tmp_path], Options(model=model, split="test"))
    mixed = evaluate([tmp_path, unseen], Options(model=model)).views[0]
    assert (mixed.includes_training, set(mixed.examples.source)) == (False, {1})


def test_a_cut_copy_of_a_training_table_is_known_and_another_table_is_not(tmp_path):
    path = noisy_table(tmp_path / "a.csv", 600)
    result = fit([path], new_weights=True)
    options = Options(model=result.model)
    assert evaluate([path], options).views[0].matrix == result.test.matrix
    path.write_text("\r\n".join(path.read_text().splitlines()[:300]))
    assert evaluate([path], options).views[0].includes_training
    assert not evaluate([noisy_table(path, 600, seed=1)], options).views[0].includes_training


def test_tuning_a_model_again_keeps_its_training_data_on_record(runs, tmp_path):
    trained = fit([runs], new_weights=True).model
    noisy_approaches(tmp_path, 2, 2)
    tuned = fit([tmp_path], Options(model=trained), new_weights=False, min_recall=0.9).model
    assert tuned.fitted_on[:-1] == trained.fitted_on


def test_a_model_of_format_1_is_still_read_and_still_knows_its_training_data(lesson_csv):
    model = load_model(GOLDEN)
    assert (model.neuron, model.rule, model.summary) == (Neuron(), Rule(), "lesson.csv")
    assert evaluate([lesson_csv], Options(model=model)).views[0].matrix == (36, 7, 1, 106)
    assert fit([lesson_csv], new_weights=False).model == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "upgrade"),
        ("0.22", "22", "threshold"),
        ("0.22", "NaN", "threshold"),
        ("-3.7", "3.7", "weights"),
        ('"bias"', '"bais"', "bias is missing"),
        ("]", "", "JSON"),
    ],
)
def test_a_spoilt_model_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(GOLDEN.read_text().replace(old, new))
    with pytest.raises(StoplineError, match=message):
        load_model(tmp_path / "m.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_model_that_windows_saved_again_is_the_same(tmp_path, encoding):
    (tmp_path / "m.json").write_text(GOLDEN.read_text(), encoding)
    assert load_model(tmp_path / "m.json") == load_model(GOLDEN)


def test_saving_a_model_loses_no_file(tmp_path, lesson_csv):
    old, path = load_model(GOLDEN), tmp_path / "model.json"
    new = old.model_copy(update={"neuron": Neuron(threshold=0.3)})
    assert save_model(old, path) is save_model(old, path) is None
    assert load_model(save_model(new, path)) == old
    assert load_model(path) == new
    with pytest.raises(StoplineError, match="is no model"):
        save_model(new, lesson_csv)


def test_a_trained_model_stops_in_time_once_it_is_deployed(many_approaches, scored):
    neuron = fit([many_approaches], new_weights=True).model.neuron
    for percent in (10, 40, 80):
        assert scored(Corridor(4, neuron=neuron).go(percent, 18)).views[0].matrix[:3] == (1, 0, 0)


@pytest.mark.parametrize("new_weights", [False, True])
def test_the_threshold_is_the_highest_that_does_what_is_said_of_it(many_approaches, new_weights):
    result = fit([many_approaches], new_weights=new_weights)
    neuron, train = result.model.neuron, result.train.examples

    def qualifies(threshold):
        at_rest_m, slope_s = replace(neuron, threshold=threshold).stop_line(Rule())
        room_m = min(Rule().slack_m(at_rest_m + slope_s * v, v) for v in (0, 0.79))
        recall = np.mean(train.probability[train.label] >= threshold)
        return room_m >= 0.05 and recall >= result.min_recall

    assert describe_fit(result).startswith(f"Threshold {neuron.threshold} is the highest that")
    assert "at least 5 cm before" in result.choice.why
    assert qualifies(neuron.threshold)
    assert not qualifies(neuron.threshold + 0.02)


def test_a_trained_models_threshold_still_moves_its_line(many_approaches):
    neuron = fit([many_approaches], new_weights=True).model.neuron
    low, high = (replace(neuron, threshold=t).stop_line(Rule())[0] for t in (0.1, 0.9))
    assert low - high > 0.5
    assert 0.1 < neuron.threshold < 0.9


def test_runs_at_one_speed_say_so_and_runs_at_several_do_not(many_approaches, tmp_path):
    assert "only one speed, about 0.7" in fit([many_approaches], new_weights=True).notes[-1]
    noisy_approaches(tmp_path, 1, 12)
    assert not any("one speed" in note for note in fit([tmp_path], new_weights=False).notes)


def test_the_report_offers_the_threshold_that_tune_chooses(many_approaches, runs):
    for path in (many_approaches, runs):
        offered = as_tune_would(evaluate([path]).views[0])
        assert offered == fit([path], new_weights=False).choice


def test_train_settles_for_the_usual_recall_when_a_few_misses_rule_out_more(
    many_approaches, tmp_path
):
    assert fit([many_approaches], new_weights=True).min_recall == 0.99
    shutil.copy(many_approaches, tmp_path)
    (tmp_path / "1.labels").write_text("0.04-0.2 needed\n8.4-8.8 needed")
    assert fit([tmp_path], new_weights=True).min_recall == 0.97


def test_a_long_run_after_a_short_try_is_trained_on_and_few_stops_are_said_first(tmp_path):
    for name, times in (("1.stoplog", 2), ("2.stoplog", 6)):
        there_and_back(times).save(tmp_path / name)
    result = fit([tmp_path], new_weights=True)
    assert result.model.summary == "2.stoplog"
    assert describe_fit(result).startswith("This rests on only 6 needed stops")


@pytest.mark.parametrize("new_weights", [False, True])
@pytest.mark.parametrize("rows", [40, 120, 380])
def test_a_small_table_gives_a_model_that_misses_no_fresh_stop_of_the_defaults(
    tmp_path, rows, new_weights
):
    fresh = [noisy_table(tmp_path / "fresh.csv", 5000, seed=99)]
    default = evaluate(fresh).views[0].examples.predicted
    for seed in range(5):
        model = fit([noisy_table(tmp_path / "a.csv", rows, seed)], new_weights=new_weights).model
        assert evaluate(fresh, Options(model=model)).views[0].examples.predicted[default].all()


@pytest.mark.parametrize("new_weights", [False, True])
def test_braking_later_than_the_default_takes_ten_approaches_in_train(tmp_path, new_weights):
    few, enough = (
        fit([there_and_back(times).save(tmp_path / "1.stoplog")], new_weights=new_weights)
        for times in (12, 13)
    )
    assert [round(each.train.needed_trials) for each in (few, enough)] == [9, 10]
    default_m = Neuron().stop_line(Rule())[0]
    assert few.model.neuron.stop_line(Rule())[0] == pytest.approx(default_m)
    assert enough.model.neuron.stop_line(Rule())[0] < default_m - 0.3
    assert "the threshold stays at 0.22" in describe_fit(few)
    assert (few.model.neuron, few.new_weights) == (Neuron(), False)
    assert "is the highest" not in describe_fit(few)
    assert "rests on" not in describe_fit(enough)


@pytest.mark.parametrize(
    ("stops", "level", "wanted"), [(99, 0.97, 100), (100, 0.97, 0), (99, 0.96, 0)]
)
def test_an_untimed_table_takes_a_hundred_stops_or_a_lower_level(stopline, stops, level, wanted):
    rows = "0.5,1,1,train\n6,1,0,train\n" * stops
    Path("a.csv").write_text("distance_m,closing_speed_mps,label,split\n" + rows)
    result = json.loads(stopline("tune", "a.csv", f"--min-recall={level}", "--json").stdout)
    assert (result["stops_wanted"], result["threshold"]) == (wanted, 0.22 if wanted else 0.99)


@pytest.mark.parametrize("new_weights", [False, True])
def test_a_few_stops_can_still_make_the_model_brake_earlier(tmp_path, new_weights):
    (tmp_path / "a.csv").write_text("distance_m,closing_speed_mps,label\n" + "3,1,1\n6,1,0\n" * 6)
    result = fit([tmp_path], new_weights=new_weights)
    assert (result.test.recorded.recall, result.test.matrix.recall) == (0, 1)
