"""A sonar on a servo."""

import numpy as np
import pytest

from stopline_host.config import parse_robot
from stopline_host.errors import StoplineError
from stopline_host.runs import read_run, replay
from support.mishaps import kit, program, sonars
from support.simulated import BRAKED, in_process

SERVO = {"pin": 26, "travel_deg": 90}
ROBOT = kit(encoders=False, servo=SERVO)


def aims_while_driven(board):
    """Fills as the program runs."""
    world, aims_deg = board.world, []

    def note():
        if world.body.driven():
            aims_deg.append(abs(world.state()["aim_deg"]))

    world.clock.every(5000, note)
    return aims_deg


def test_a_servo_that_was_left_aside_is_straight_before_the_first_move(tmp_path):
    board = in_process(tmp_path, ROBOT, servo_deg=-90)
    board.world.face_wall(0.9)
    aims_deg = aims_while_driven(board)
    body = "first = robot.braking\ntime.sleep(3)\nlast = robot.braking"
    assert board.run(program(body)) is None, board.output
    assert (board.scope["first"], board.scope["last"]) == (False, True)
    assert max(aims_deg) < 1
    assert 0.2 < board.world.state()["gap_m"] < 0.7


def test_look_gives_the_distance_that_way_and_none_ahead(tmp_path):
    board = in_process(tmp_path, ROBOT, noise=False)
    board.world.place(2.0, 0.5, 0)
    body = """
seen, ahead = [], []
for degrees in 90, -90, 0:
    robot.look(degrees)
    seen.append(robot.distances_mm["front"])
    ahead.append(robot.distance_mm)
"""
    assert board.run(program(body, effort=0)) is None, board.output
    assert board.scope["seen"] == pytest.approx([2420, 420, 920], abs=5)
    assert board.scope["ahead"] == [None, None, pytest.approx(920, abs=5)]


def test_forward_is_refused_from_before_it_turns_until_it_is_back(tmp_path):
    board = in_process(tmp_path, ROBOT)
    aims_deg = aims_while_driven(board)
    body = """
time.sleep(0.3)
robot.look(90)
aside = robot.reason
robot.look(0)
back = robot.braking
time.sleep(0.3)
"""
    assert board.run(program(body, effort=0.5)) is None, board.output
    assert (board.scope["aside"], board.scope["back"]) == ("waiting for sensor", False)
    assert max(aims_deg) < 1
    (run,) = map(read_run, tmp_path.glob("runs/*.stoplog"))
    assert 90 in run.other_fields["aim_deg"]
    assert np.array_equal(replay(run).decision, run.decision)


def test_what_came_while_it_looked_aside_is_heard_before_it_sets_off(tmp_path):
    board = in_process(tmp_path, ROBOT)
    board.world.after(1.5, "drop_obstacle", 0.15)
    body = "robot.look(90)\ntime.sleep(1)\nrobot.drive(1, 1)\nrobot.look(0)\ntime.sleep(1)"
    assert board.run(program(body, effort=0)) is None
    assert board.world.state()["wheel_m"] == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize(("second_deg", "effort"), [(180, -0.4), (0, 0.4)])
def test_another_sensor_keeps_its_own_way_open(tmp_path, second_deg, effort):
    table = sonars(2, encoders=False, servo=SERVO | {"carries": "s0"})
    table["range"][1]["facing_deg"] = second_deg
    board = in_process(tmp_path, table)
    board.world.place(1.5, 1.5, 0)
    body = (
        f"robot.look(90)\nrobot.drive({effort}, {effort})\ntime.sleep(0.5)\nseen = robot.braking"
    )
    assert board.run(program(body, effort=0)) is None
    assert board.scope["seen"] is False
    assert board.world.state()["motors"] == BRAKED
    board.sleep(0.5)
    assert board.world.state()["aim_deg"] == pytest.approx(0, abs=1)


@pytest.mark.parametrize("degrees", ["91", "float('nan')", "'left'"])
def test_an_angle_that_it_cannot_reach_is_refused(tmp_path, degrees):
    failure = in_process(tmp_path, ROBOT).run(program(f"robot.look({degrees})", effort=0))
    assert "from -90 to 90" in str(failure)


@pytest.mark.parametrize(
    ("servo", "message"),
    [
        ({"pin": 22}, "share its PWM frequency with the motor on GPIO 6"),
        (SERVO | {"carries": "nose"}, "servo.carries is 'nose'"),
    ],
)
def test_a_servo_that_cannot_work_is_refused(servo, message):
    with pytest.raises(StoplineError, match=message):
        parse_robot(kit(servo=servo))
