"""The button and the latch, across the ends of `with` blocks and of a deployed app."""

import pytest

from stopline_host.evaluation.evaluate import evaluate
from support.mishaps import drives_begun, kit, logged_reasons, program
from support.simulated import BRAKED, in_process

IMPORTS = "import time\nfrom stopline import Robot\n"
LEGS = """
for leg in range(3):
    with Robot() as robot:
        robot.drive(-0.5, -0.5)
        time.sleep(1)
"""
LEFT_OPEN = """
def readings():
    with Robot() as robot:
        robot.drive(-0.5, -0.5)
        time.sleep(0.5)
        yield robot.distance_mm
kept = readings()
next(kept)
prnt(1)
"""
CRASHES = {
    "before any Robot": "prnt(1)",
    "while driving": program("time.sleep(0.5)\nprnt(1)", effort=-0.5),
    "with its Robot left open": IMPORTS + LEFT_OPEN,
}


def started(folder, app):
    board = in_process(folder, app=app.encode())
    board.world.lift()
    board.world.after(1, "press_button")
    return board


def drives_between(world, start_s, end_s):
    before = [motors for s, *motors in world.history()["motors"] if s <= start_s][-1:]
    during = [motors for s, *motors in world.history()["motors"] if start_s < s < end_s]
    return any("drive" in motors for motors in before + during)


@pytest.mark.parametrize("crash", CRASHES)
def test_an_app_that_raises_brakes_shows_a_fault_and_can_be_run_again(tmp_path, crash):
    board = started(tmp_path, CRASHES[crash])
    for at_s in (10, 12):  # resume, start
        board.world.after(at_s, "press_button")
    board.boot(seconds=18)
    assert board.output.count("NameError") == 2
    assert sum(7 <= time_s < 9.048 for time_s, _ in board.world.history()["led"]) == 16
    assert not drives_between(board.world, 3, 12)
    assert board.world.state()["motors"] == BRAKED


@pytest.mark.parametrize("hold_s", [0.2, 0.7, 3])
@pytest.mark.parametrize("after_s", [0.5, 1.1, 1.6, 2.1])
def test_a_stop_in_or_after_one_block_holds_the_next_however_long_the_press(
    tmp_path, after_s, hold_s
):
    board = started(tmp_path, IMPORTS + LEGS)
    board.world.when_moving(after_s, "press_button", hold_s)
    board.boot(seconds=14)
    assert drives_begun(board.world) == 1


@pytest.mark.parametrize("hold_s", [0.3, 2.5, 4])
def test_a_stop_that_makes_the_app_exit_neither_starts_it_again_nor_is_forgotten(tmp_path, hold_s):
    app = program("while not robot.latched:\n    time.sleep(0.05)\nsys.exit()", effort=-0.5)
    board = started(tmp_path, app)
    board.world.when_moving(0.5, "press_button", hold_s)
    board.world.after(9, "press_button")  # this only resumes
    board.boot(seconds=12)
    assert drives_begun(board.world) == 1


@pytest.mark.parametrize("resumed", [False, True])
def test_a_latch_that_outlives_its_run_counts_once(tmp_path, resumed):
    board = in_process(tmp_path)
    board.world.lift()
    board.run(program("time.sleep(0.5)\n1 / 0", effort=-0.5))
    body = "robot.resume()\nrobot.drive(-0.5, -0.5)\n" * resumed + "time.sleep(3)"
    board.run(program(body, effort=0))
    assert len(list(tmp_path.glob("runs/*"))) == drives_begun(board.world) == 1 + resumed
    traces = evaluate([tmp_path / "runs"]).traces
    assert [stop.reason for trace in traces for stop in trace.stops] == ["program error"]


def test_a_new_block_remembers_an_obstacle_that_has_fallen_silent(tmp_path):
    board = in_process(tmp_path, kit("tfmini-s"), seed=1)
    board.world.face_wall(2.5)
    board.world.when_moving(2, "fault", "echo lost")
    for seconds in (8, 3):
        board.run(program(f"time.sleep({seconds})\nprint(robot.reason)"))
        assert board.output.endswith("echo lost\n>>> ")
    assert not board.world.state()["collisions"]


def test_an_app_can_back_away_from_a_bumper_that_is_still_pressed(tmp_path):
    app = program("time.sleep(1)", effort=-0.5)
    board = in_process(tmp_path, kit(bumper={"pin": 14}), app=app.encode())
    board.world.after(0.5, "press_bumper", 100)
    for at_s in (2, 4):  # resume, start
        board.world.after(at_s, "press_button")
    board.boot(seconds=9)
    assert drives_begun(board.world) == 1


def test_a_press_while_the_robot_still_rolls_up_to_its_wait_is_a_stop(tmp_path):
    body = "time.sleep(1)\nrobot.drive(0, 0)\nrobot.wait_for_button()\nrobot.drive(-1, -1)"
    board = started(tmp_path, program(body + "\ntime.sleep(1)", effort=-1))
    board.world.when_moving(1.02, "press_button")
    board.boot(seconds=8)
    assert drives_begun(board.world) == 1
    assert logged_reasons(tmp_path)[-1] == "stop button"


def test_a_sensor_that_keeps_raising_stops_neither_the_led_nor_the_save(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(2.5)
    board.world.after(8, "power_cycle")
    board.run(
        program(
            "time.sleep(0.5)\nrobot._session.sensors[0].service = lambda: 1 / 0\ntime.sleep(20)"
        )
    )
    assert logged_reasons(tmp_path)[-1] == "program error"
    assert sum(5.5 <= time_s < 7.548 for time_s, _ in board.world.history()["led"]) == 16
