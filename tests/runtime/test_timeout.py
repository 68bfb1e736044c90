import pytest

from support.mishaps import drives_s, program
from support.simulated import BRAKED, in_process


def lengths_s(tmp_path, body, *event, **setup):
    board = in_process(tmp_path, **setup)
    board.world.set_room(9, 3)
    if event:
        board.world.when_moving(*event)
    assert board.run(program(body, effort=0), seconds=20) is None
    return drives_s(board.world), board.output


@pytest.mark.parametrize("setup", [{}, {"ticks_start_ms": 2**30 - 800}], ids=["", "ticks wrap"])
def test_a_request_ends_when_its_time_is_up_and_the_next_is_obeyed(tmp_path, setup):
    move = "robot.drive(0.5, 0.5, timeout_s=0.5)\ntime.sleep(1)\nprint(robot.reason)\n"
    lengths, printed = lengths_s(tmp_path, 2 * move, **setup)
    assert lengths == pytest.approx([0.5, 0.5], abs=0.02)
    assert printed.startswith("idle\nidle\n")


def test_requests_that_come_in_time_make_one_drive(tmp_path):
    body = "for _ in range(8):\n    robot.drive(0.5, 0.5, timeout_s=0.3)\n    time.sleep(0.25)\n"
    assert lengths_s(tmp_path, body + "time.sleep(1)")[0] == pytest.approx([2.05], abs=0.02)


def test_a_request_without_a_timeout_has_none(tmp_path):
    body = "robot.drive(0.5, 0.5, timeout_s=0.2)\nrobot.drive(0.5, 0.5)\ntime.sleep(1)"
    assert lengths_s(tmp_path, body)[0] == pytest.approx([1], abs=0.02)


def test_the_time_runs_out_while_the_program_and_its_callbacks_hang(tmp_path):
    body = "robot.drive(0.5, 0.5, timeout_s=0.1)\ntime.sleep(3)"
    assert lengths_s(tmp_path, body, 0.02, "busy", 1.0)[0] == pytest.approx([0.1], abs=0.02)


def test_a_request_that_ran_out_behind_an_obstacle_does_not_set_off_later(tmp_path):
    board = in_process(tmp_path)
    board.world.drop_obstacle(0.2)
    board.world.after(3, "clear")
    board.run(program("robot.drive(0.5, 0.5, timeout_s=1)\ntime.sleep(8)", effort=0))
    assert not drives_s(board.world)


@pytest.mark.parametrize("timeout_s", ["0", "-1", "float('nan')", "1e9", "'1'"])
def test_a_bad_timeout_brakes_latches_and_raises(tmp_path, timeout_s):
    board = in_process(tmp_path)
    body = f"""
try:
    robot.drive(0.5, 0.5, timeout_s={timeout_s})
except (TypeError, ValueError):
    print(robot.reason)
"""
    board.run(program(body))
    assert board.output.startswith("program error")
    assert board.world.state()["motors"] == BRAKED
