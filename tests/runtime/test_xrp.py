"""The real XRPLib and its own examples, on real MicroPython."""

import pytest

from support.mishaps import HOLDS
from support.simulated import BRAKED, on_micropython
from support.xrplib import PROTECT, libraries

EXAMPLES = "from XRPExamples.drive_examples import *\n"
MOTORS = """
import time
from XRPLib.encoded_motor import EncodedMotor
from XRPLib.differential_drive import DifferentialDrive
from XRPLib.rangefinder import Rangefinder
left, right = map(EncodedMotor.get_default_encoded_motor, (1, 2))
drivetrain = DifferentialDrive(left, right)
rangefinder = Rangefinder.get_default_rangefinder()
"""
# As an editor's Run does, but the simulated hardware has to stay in sys.modules.
NEXT_RUN = """
import sys
for name in [name for name in sys.modules if name.partition(".")[0] == "stopline"]:
    del sys.modules[name]
"""
# XRPLib.defaults also imports the radio, a web server and an RGB LED, which are not simulated.
ABSENT = ("network", "neopixel", "phew/__init__", "phew/server", "phew/template")
ANYTHING = b"""
class Anything:
    def __getattr__(self, name):
        return self
    def __call__(self, *values, **options):
        return self
def __getattr__(name):
    return Anything()
"""


@pytest.fixture(scope="module", params=["xrp-beta", "xrp"])
def deployed(request, tmp_path_factory):
    kit, _, quiet = request.param.partition(", ")
    files = {path: data for path, data in libraries(kit).items() if "XRP" in path}
    with on_micropython(tmp_path_factory.mktemp("xrp"), kit, noise=not quiet) as (robot, board):
        board.run("import os\nfor n in 'lib/XRPLib', 'XRPExamples', 'lib/phew': os.mkdir('/' + n)")
        for path, data in files.items():
            board.write(path, data)
        for name in ABSENT:
            board.write(f"/lib/{name}.py", ANYTHING)
        yield robot, board


@pytest.fixture
def xrp(deployed):
    robot, board = deployed
    board.transport.enter_raw_repl()
    robot.world.set_room(3, 3)
    robot.world.face_wall(0.7)
    collisions = robot.world.state()["collisions"]
    yield robot, board
    state = robot.world.state()
    assert state["collisions"] == collisions
    assert state["motors"] == BRAKED
    assert not state["watchdog_ms"]
    assert not state["erases_while_moving"]


def test_without_the_line_an_example_hits_the_wall(deployed):
    robot, board = deployed
    board.transport.enter_raw_repl()
    robot.world.face_wall(0.3)
    board.run(EXAMPLES + "drive_straight(2.5)")
    assert robot.world.state()["collisions"]


@pytest.mark.parametrize("call", ["drive_straight(4)", "square(200)", "circle()"])
def test_xrplibs_examples_stop_for_a_wall(xrp, call):
    robot, board = xrp
    robot.world.face_wall(0.55)
    robot.world.when_moving(3.5, "ctrl_c")
    source = f"try:\n    {call}\nexcept KeyboardInterrupt:\n    print(robot.reason)"
    assert board.run(PROTECT + EXAMPLES + source).strip() in HOLDS
    assert 0.2 < robot.world.state()["min_gap_m"] < 0.5


def test_a_blocked_straight_goes_on_to_its_distance_when_the_pet_has_left(xrp):
    robot, board = xrp
    robot.world.face_wall(2.0)
    robot.world.drop_obstacle(0.3)
    robot.world.after(2.5, "set_room", 3, 3)
    source = "print(drivetrain.straight(40, 0.8, 1), drivetrain.straight(40, 0.8, 20))"
    assert board.run(MOTORS + PROTECT + source).split() == ["False", "True"]
    assert robot.world.state()["gap_m"] == pytest.approx(1.6, abs=0.03)


def test_the_speed_loop_cannot_push_through_and_the_robot_can_back_away(xrp):
    robot, board = xrp
    source = """
drivetrain.set_speed(20, 20)
time.sleep(4)
print(robot.reason)
drivetrain.stop()
print(drivetrain.straight(-15, 0.8, 10))
"""
    reason, arrived = board.run(MOTORS + PROTECT + source).splitlines()
    state = robot.world.state()
    assert (reason in HOLDS, arrived) == (True, "True")
    assert state["gap_m"] - state["min_gap_m"] == pytest.approx(0.15, abs=0.03)


# A burst of ghost echoes would rightly stop the drive that this measures.
@pytest.mark.parametrize("deployed", ["xrp-beta, no noise", "xrp, no noise"], indirect=True)
def test_the_sonar_and_the_encoders_are_shared(xrp):
    robot, board = xrp
    robot.world.face_wall(1.0)
    source = """
print(sorted(time.sleep(0.07) or rangefinder.distance() for _ in range(5))[2])
drivetrain.set_effort(0.8, 0.8)
for _ in range(10):
    time.sleep(0.1)
    before_cm = drivetrain.get_left_encoder_position()
    drivetrain.reset_encoder_position()
print(before_cm, robot.speed_mm_s, robot.reason == "clear")
"""
    distance_cm, step_cm, speed_mm_s, clear = board.run(MOTORS + PROTECT + source).split()
    assert float(distance_cm) == pytest.approx(100, abs=4)
    assert float(step_cm) * 100 == pytest.approx(int(speed_mm_s), rel=0.15)
    assert (int(speed_mm_s) > 100, clear) == (True, "True")


def test_the_programs_own_wait_for_the_button_is_no_stop(xrp):
    robot, board = xrp
    robot.world.after(2, "press_button")
    source = """
from XRPLib.board import Board
Board.get_default_board().wait_for_button()
print(drivetrain.straight(-5, 0.8, 5))
"""
    assert board.run(MOTORS + PROTECT + source).strip() == "True"


@pytest.mark.parametrize("method", ["brake", "coast"])
def test_brake_and_coast_both_brake(xrp, method):
    _, board = xrp
    source = f"""
drivetrain.set_effort(0.8, 0.8)
time.sleep(0.3)
left.{method}()
right.{method}()
time.sleep(0.7)
print(abs(robot.speed_mm_s) < 10)
"""
    assert board.run(MOTORS + PROTECT + source).strip() == "True"


@pytest.mark.parametrize("ending", ["", "1 / 0"])
def test_the_motors_brake_when_the_program_ends(xrp, ending):
    robot, board = xrp
    robot.world.face_wall(2.0)
    source = "drivetrain.set_speed(20, 20)\ntime.sleep(0.5)\n" + ending
    _, error = board.transport.exec_raw(MOTORS + PROTECT + source)
    assert error.count(b"Traceback") == bool(ending)
    robot.wait(1)
    assert 1.85 < robot.world.state()["gap_m"] < 1.99
    _, error = board.transport.exec_raw("drivetrain.set_effort(1, 1)")
    assert b"call stopline.xrp.protect()" in error
    board.run(PROTECT + "drivetrain.straight(20, 0.8)")
    assert robot.world.state()["gap_m"] < 1.8


def test_a_later_plain_run_has_xrplib_as_it_was_and_the_next_is_protected_again(xrp):
    robot, board = xrp
    robot.world.face_wall(2.0)
    patched = """
parts = left._motor, right._motor, left._encoder, right._encoder, rangefinder
print([name for part in parts for name in part.__dict__ if callable(getattr(type(part), name, 0))])
"""
    drive = "drivetrain.straight(20, 0.8, 5)\n"
    first = board.run(MOTORS + PROTECT + drive + "print(id(stopline.xrp))")
    plain = board.run(NEXT_RUN + drive + "print(round(rangefinder.distance(), -1))" + patched)
    assert plain.split() == ["160.0", "[]"]
    robot.world.face_wall(0.55)
    source = "print(id(stopline.xrp), drivetrain.straight(99, 0.8, 3))"
    assert board.run(NEXT_RUN + PROTECT + source).split() == [first.strip(), "False"]
    assert 0.2 < robot.world.state()["gap_m"] < 0.5


def test_xrplibs_drive_till_close_finishes_close_up(xrp):
    robot, board = xrp
    source = "import stopline.xrp; stopline.xrp.protect(gap_mm=50)\n"
    source += "from XRPExamples.sensor_examples import *\n"
    robot.world.after(15, "ctrl_c")  # rather than wait for ever
    board.run(source + "drive_till_close(10)")
    assert 0.05 < robot.world.state()["gap_m"] < 0.11
