import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import tomlkit

from stopline import codes
from stopline_host import Controller
from stopline_host.config import kit_table, load_robot, parse_robot, settings_document
from stopline_host.errors import StoplineError
from stopline_host.model import load_model
from stopline_host.neuron import Rule
from stopline_host.runs import read_run, replay

KIT = "pico-l298n"
FRONT = kit_table(KIT)["range"] | {"name": "front"}
REAR = {"name": "rear", "sensor": "hc-sr04", "trigger": 20, "echo": 21, "facing_deg": 180}


def approach(controller, seconds=6.0, start_s=0.0, gap_m=1.5):
    """A car with no inertia asks to go on toward a wall. Returns each decision."""
    decisions, duty = [], 0.0
    for number in range(round(seconds * 50)):
        gap_m -= controller.profile.speed_mps(duty) * 0.02
        readings = {} if number % 3 else {"front": gap_m + 0.001 * (number % 2)}
        decisions.append(controller.step(start_s + number / 50, (0.6, 0.6), readings))
        duty = decisions[-1].left
    return decisions


def test_it_waits_for_its_sensor_then_drives_and_the_neuron_stops_it():
    with Controller(KIT) as controller:
        assert controller.periods_s == {"front": 0.065}
        first, *_, last = decisions = approach(controller)
    assert (first.reason, first.left, first.distance_m) == ("waiting for sensor", 0, None)
    assert (0.6, 0.6, "clear") in [decision[:3] for decision in decisions]
    assert last[:5] == (0, 0, "neuron", True, False)
    assert 0.3 < last.distance_m < 0.8


@pytest.mark.parametrize(("range_m", "braking"), [(math.inf, False), (0, True), (math.nan, True)])
def test_a_reading_may_be_nothing_in_range_too_close_or_broken(range_m, braking):
    controller = Controller(KIT)
    for number in range(20):
        decision = controller.step(number * 0.06, (0.5, 0.5), {"front": range_m})
    assert decision.braking == braking == (decision.left == 0)


def test_a_bump_latches_until_resume():
    controller = Controller(KIT)

    def step(number, **more):
        return controller.step(number * 0.06, (0.5, 0.5), {"front": math.inf}, **more)

    assert step(0, bumper=True).reason == "bump"
    assert all(step(number).latched for number in range(1, 9))
    controller.resume()
    assert step(9).left > 0


@pytest.mark.parametrize("start_s", [0, -3, 1_800_000_000])
def test_its_log_holds_every_step_and_replays_exactly_whatever_the_clock(tmp_path, start_s):
    with Controller(KIT, log=tmp_path / "run.stoplog") as controller:
        decisions = approach(controller, start_s=start_s)
    run = read_run(tmp_path / "run.stoplog")
    assert run.notes() == []
    assert run.settings == settings_document(load_robot(KIT)) | {
        "profile": run.settings["profile"]
    }
    assert run.profile == controller.profile
    assert run.time_s == pytest.approx(np.arange(len(decisions)) / 50)
    assert [codes.REASONS[reason] for reason in run.reason] == [d.reason for d in decisions]
    assert (run.left_duty / 100).tolist() == [decision.left for decision in decisions]
    assert run.gap_mm[-1] / 1000 == decisions[-1].distance_m
    assert (replay(run).decision == run.decision).all()


def test_the_log_is_whole_after_a_long_wait_and_an_exception(tmp_path):
    path = tmp_path / "new folder" / "run.stoplog"
    with pytest.raises(ZeroDivisionError), Controller(KIT, log=path) as controller:  # noqa: PT012
        steps = len(approach(controller, seconds=300))
        assert len(read_run(path)) > 0.9 * steps  # what a program that is killed would leave
        raise ZeroDivisionError
    run = read_run(path)
    assert (len(run), run.gaps, run.notes()) == (steps, [], [])
    assert path.stat().st_size > 32 * 1024  # more than a board's buffer


def test_readings_that_come_together_are_a_step_each_and_the_counts_go_in_once(tmp_path):
    config = parse_robot(kit_table(KIT) | {"range": [FRONT, REAR]})
    with Controller(config, log=tmp_path / "run.stoplog") as controller, controller.close_up(60):
        for number in range(6):
            controller.step(number * 0.08, (0, 0), {"rear": 0.9, "front": 2}, counts=(3, -4))
        assert controller.distances_m == pytest.approx({"front": 2, "rear": 0.9}, abs=0.01)
    run = read_run(tmp_path / "run.stoplog")
    assert (run.sensor.tolist(), run.range_mm.tolist()) == ([1, 0] * 6, [900, 2000] * 6)
    assert (run.left_counts.sum(), run.right_counts.sum()) == (18, -24)
    assert set(run.close_up_mm) == {60}


def test_it_never_writes_over_another_run(tmp_path):
    path = tmp_path / "run.stoplog"
    with Controller(KIT, log=path), pytest.raises(StoplineError, match="already exists"):
        Controller(KIT, log=path)
    before = path.read_bytes()
    with pytest.raises(StoplineError, match="already exists"):
        Controller(KIT, log=path)
    assert path.read_bytes() == before


def test_it_uses_the_model_that_deploy_would_and_a_rule_that_it_is_given(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/0.1.0/model.json", tmp_path)
    robot = tmp_path / "robot.toml"
    robot.write_text(tomlkit.dumps({"model": "model.json"} | kit_table(KIT)))
    Controller(robot, log=tmp_path / "run.stoplog", rule=Rule(0.3, 0.4)).close()
    run = read_run(tmp_path / "run.stoplog")
    assert (run.neuron, run.rule) == (load_model(tmp_path / "model.json").neuron, Rule(0.3, 0.4))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"time_s": 0.5}, "time must go forward"),
        ({"time_s": math.nan}, "time_s is nan"),
        ({"request": (60, 60)}, "from -1 to 1"),
        ({"request": (math.nan, 0)}, "from -1 to 1"),
        ({"request": 0.6}, "two numbers"),
        ({"counts": (90_000, 90_000)}, "since the last step"),
        ({"counts": (1, None)}, "since the last step"),
        ({"readings": {"left": 1.0}}, "no sensor is named 'left'; there is front"),
        ({"readings": {"front": 820}}, "give metres"),
        ({"readings": {"front": None}}, "leave out a sensor"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_makes_no_step(tmp_path, given, cause):
    with Controller(KIT, log=tmp_path / "run.stoplog") as controller:
        controller.step(1, (0, 0))
        with pytest.raises(ValueError, match=cause):
            controller.step(**{"time_s": 2, "request": (0.5, 0.5)} | given)
        controller.step(1.02, (0, 0))
    assert len(read_run(tmp_path / "run.stoplog")) == 2


def test_a_closed_controller_and_an_impossible_gap_are_refused():
    with Controller(KIT) as controller, pytest.raises(ValueError, match="gap_mm is -1"):
        controller.close_up(-1).__enter__()
    with pytest.raises(ValueError, match="closed"):
        controller.step(0, (0, 0))
