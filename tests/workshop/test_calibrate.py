from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from stopline import codes
from stopline_host.commands.ports import reach
from stopline_host.config import load_robot
from stopline_host.errors import NotMetError, StoplineError
from stopline_host.sim.port import SimRobot
from stopline_host.sim.world.body import Body
from stopline_host.workshop.calibrate import PRESS_TO_READY_S, preparation
from stopline_host.workshop.fit import fit_calibration
from support.simulated import robot_config
from support.terminal import Terminal
from support.workshop import (
    ONE_BUS,
    RANGES,
    ROBOTS,
    calibrated,
    curve_errors,
    make_runs,
    robot,
    true_stop_m,
)

L298N = robot("pico-l298n")


@pytest.mark.parametrize(
    "name", ["xrp", "demo", "slotted discs", "vl53l1x, no encoders", "three sonars", "weak brakes"]
)
def test_the_curve_is_never_short_nor_far_over_and_the_wall_is_not_touched(tmp_path, name):
    kit, body = ROBOTS[name]
    world, profile = calibrated(tmp_path, kit, body=body, seed=3)
    truth = world.body.figures
    least_over_m, share_of_allowance = curve_errors(profile, truth)
    assert least_over_m >= 0
    assert share_of_allowance <= 1
    assert world.state()["collisions"] == []
    assert profile.top_speed_mps == pytest.approx(truth["top_speed_mps"], rel=0.05)
    assert profile.start_duty == pytest.approx(truth["start_duty"], abs=0.04)


def test_a_fast_robot_with_next_to_no_brakes_does_not_touch_the_wall(tmp_path):
    body = {"top_speed_mps": 1.3, "brake_lag_s": 2.0, "rolling_mps2": 0.15}
    world, runs = make_runs(tmp_path, L298N, body=body)
    assert max(run.left_duty.max() for run in runs) >= 75
    assert world.state()["collisions"] == []


def test_a_wrong_wheel_size_is_measured(tmp_path):
    _, profile = calibrated(tmp_path, robot(), body={"metres_per_count": 0.0009})
    assert profile.metres_per_count == pytest.approx(0.0009, rel=0.02)


def test_one_stop_that_is_longer_than_the_others_is_not_averaged_away(tmp_path):
    _, runs = make_runs(tmp_path, L298N, noise=False)
    usual = fit_calibration(runs).stops
    first = next(run for run in runs if run.left_duty.any())
    braked_s = first.time_s - first.time_s[np.flatnonzero(first.left_duty)[-1]]
    first.range_mm[:] -= (40 * np.clip(braked_s / 0.4, 0, 1)).astype(first.range_mm.dtype)
    longer = fit_calibration(runs).stops
    extra_m = [now.distance_m - was.distance_m for now, was in zip(longer, usual, strict=True)]
    assert extra_m == pytest.approx([0.04, 0, 0], abs=0.005)


def test_a_run_that_is_cut_short_is_repeated(tmp_path):
    def interrupt(world):
        world.when_moving(0.1, "drop_obstacle", 0.25)
        world.when_moving(5, "clear")

    world, runs = make_runs(tmp_path, L298N, prepare=interrupt)
    assert [run.want_left.max() for run in runs] == [50, 50, 75, 100]
    assert fit_calibration(runs).stops[0].steady_mps == pytest.approx(0.2, rel=0.05)
    assert world.state()["collisions"] == []


def test_a_lone_ghost_neither_slows_nor_ends_a_run(tmp_path):
    def ghost(world):
        world.when_moving(1.5, "ghost", 0.15, 1)

    world, runs = make_runs(tmp_path, L298N, prepare=ghost, noise=False)
    assert runs[0].range_mm[runs[0].status == codes.VALID].min() == pytest.approx(150, abs=5)
    steady = np.flatnonzero(runs[0].left_duty == 50)
    assert (np.diff(steady) == 1).all()
    assert np.ptp(runs[0].time_s[steady]) > 2.9
    first = fit_calibration(runs).stops[0]
    assert (first.duty, first.steady_mps) == (0.5, pytest.approx(0.2, rel=0.05))
    assert 0 <= first.distance_m - true_stop_m(world.body.figures, first.speed_mps) < 0.02


def test_it_does_not_set_off_near_a_wall(tmp_path):
    world, _ = make_runs(tmp_path, L298N, 1, lambda world: world.after(0.2, "face_wall", 0.95))
    assert world.state()["gap_m"] == pytest.approx(0.95, abs=0.001)


def backward():
    wiring = robot_config(L298N).wiring()
    wiring["motors"] |= {"left_reversed": True, "right_reversed": True}
    return wiring


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("run 3 of 3 was not made", {"presses": 2}),
        ("led away from the wall", {"presses": 1, "wiring": backward()}),
        ("did not get nearer", {"body": {"start_duty": 0.6}}),
        (
            "ended with 'sensor fault'",
            {"presses": 1, "prepare": lambda w: w.when_moving(1, "fault", "sensor unplugged")},
        ),
    ],
)
def test_runs_that_cannot_be_used_are_refused_with_their_cause(tmp_path, cause, options):
    world, runs = make_runs(tmp_path, L298N, **options)
    with pytest.raises(NotMetError, match=cause):
        fit_calibration(runs)
    assert world.state()["collisions"] == []


def test_runs_made_with_the_cable_out_are_kept_for_that_board_and_deployed(workbench, stopline):
    # Virtual time runs on between these calls, so noise would differ from one run to the next.
    workbench(L298N, noise=False)
    port = Path("port").absolute()
    with SimRobot() as sim, ExitStack() as stack:
        port.symlink_to(sim.path)
        terminal = stack.enter_context(Terminal("calibrate", "--port", port))
        terminal.expect("plug the cable in again")
        sim.world.fault("cable pulled")
        port.unlink()
        for _ in range(3):
            sim.world.face_wall(2.0)
            sim.wait(1.0)
            sim.world.press_button()
            sim.wait(PRESS_TO_READY_S)
        assert (sim.world.state()["led"], sim.world.state()["collisions"]) == (False, [])
        terminal.type("\n")
        terminal.expect("Not yet: cannot open .* Connect this robot")
        port.symlink_to(sim.path)
        sim.world.fault("cable pulled", False)
        terminal.type("\n")
        assert terminal.finish() == 0, terminal.screen
    assert "weak brakes" not in stopline("deploy", "--port", "sim").stdout
    with reach("sim") as board:
        deployed, config = board.settings()["profile"], load_robot()
        assert list(config.calibration) == [board.id]
        assert board.sizes("/runs") == {}
    assert deployed["brake_lag_s"] == config.calibration[board.id].brake_lag_s
    body = Body(set())
    body.fit("pico-l298n", {})
    least_over_m, share_of_allowance = curve_errors(config.profile_for(board.id), body.figures)
    assert least_over_m >= 0
    assert share_of_allowance <= 1


def test_the_simulator_makes_the_runs_itself_and_a_second_calibration_replaces_the_first(
    workbench, stopline
):
    workbench(robot(), noise=False)
    for _ in range(2):
        with Terminal("calibrate", "--port", "sim") as terminal:
            terminal.expect("press Enter")
            terminal.type("\n")
            assert terminal.finish() == 0, terminal.screen
    (figures,) = load_robot().calibration.values()
    assert figures.top_speed_mps == pytest.approx(0.7, rel=0.03)


def test_giving_up_says_that_the_button_still_starts_a_run(workbench, stopline):
    workbench(L298N)
    with SimRobot() as sim:
        assert "until you reset" in stopline("calibrate", "--port", sim.path, status=2).stdout


def test_without_runs_nothing_is_written(workbench, stopline):
    workbench(L298N)
    before = Path("robot.toml").read_bytes()
    with SimRobot() as sim:
        done = stopline("calibrate", "--port", sim.path, typed="\n", status=1)
    assert "no calibration runs" in done.stderr
    assert Path("robot.toml").read_bytes() == before


def test_a_sensor_that_sees_too_short_a_way_is_refused():
    with pytest.raises(StoplineError, match="needs a sensor that sees 1 m"):
        preparation(robot_config(robot(range=RANGES["vl53l0x"])))


def test_the_other_sensors_on_its_bus_are_kept_out_of_a_run(tmp_path):
    front, rear = (
        ONE_BUS[1] | {"name": "front", "facing_deg": 0},
        ONE_BUS[0] | {"name": "rear", "facing_deg": 180},
    )
    _, (run,) = make_runs(tmp_path, robot(range=[front, rear]), presses=1)
    assert run.range_mm.max() == pytest.approx(2000, abs=150)
    assert run.left_duty.any()
