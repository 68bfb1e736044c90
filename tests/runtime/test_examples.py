"""Each example, deployed to `--port sim` and run as mpremote would."""

import math
from pathlib import Path

import pytest

from stopline_host.demo_room import Place
from stopline_host.errors import StoplineError
from support.mishaps import drives_s, kit, program
from support.simulated import BRAKED, on_micropython

EXAMPLES = Path(__file__).parents[2] / "examples"
SONAR = {"sensor": "hc-sr04", "trigger": 2, "echo": 3}
LEFT = {"name": "left", "sensor": "hc-sr04", "trigger": 4, "echo": 5, "facing_deg": 90}
WITH_A_SIDE_SONAR = kit() | {"range": [SONAR | {"name": "front"}, LEFT]}


def run(simulated, example, seconds=None):
    """What it printed, and the robot's path. It must touch nothing, and end braked."""
    robot, board = simulated
    board.run("import random\nrandom.seed(1)")
    robot.world.follow()
    text = (EXAMPLES / f"{example}.py").read_text()
    source = f"lines = []\nexec({text!r}, {{'print': lambda *values: lines.append(values)}})"
    if seconds:
        robot.world.after(seconds, "ctrl_c")
        with pytest.raises(StoplineError, match="KeyboardInterrupt"):
            board.run(source)
    else:
        board.run(source)
    path = [Place(*row) for row in robot.world.follow()]
    assert min(place.gap_m for place in path) > 0
    assert robot.world.state()["motors"] == BRAKED
    return board.run("print(lines)"), path


@pytest.fixture
def simulated(tmp_path, request):
    with on_micropython(tmp_path, getattr(request, "param", "pico-l298n")) as both:
        both[1].silence_s = 120  # a drive prints nothing, and the computer may be slow
        yield both


def test_the_close_approach_arrives_and_backs_away(simulated):
    simulated[0].world.face_wall(0.8)
    printed, path = run(simulated, "close_approach")
    assert int(printed.split(", ")[1]) == pytest.approx(60, abs=20)
    assert path[-1].gap_m > min(place.gap_m for place in path) + 0.05


def test_the_remote_control_stops_when_its_letters_do(simulated):
    world = simulated[0].world
    for after_s, letter in (2, "F"), (2.3, "F"), (2.6, "F"), (4, "x"), (6, "B"), (8, "Q"):
        world.after(after_s, "send_bytes", 1, [ord(letter)], 9600)
    printed, _ = run(simulated, "remote_control")
    assert drives_s(world) == pytest.approx([1.1, 0.5], abs=0.05)
    assert "clear" in printed


def test_the_wanderer_gets_out_of_a_corner(simulated):
    simulated[0].world.place(2.6, 2.6, 45)
    _, path = run(simulated, "wander", seconds=11)
    assert max(math.dist((3, 3), (place.x_m, place.y_m)) for place in path) > 1.3


def test_the_wanderer_gets_out_of_a_stop_that_a_memory_holds(simulated):
    world, board = simulated[0].world, simulated[1]
    world.face_wall(1.2)
    world.when_moving(1.5, "fault", "echo lost")
    assert board.run(program("time.sleep(5)\nprint(robot.reason)")).strip() == "echo lost"
    held_at = world.state()["x_m"], world.state()["y_m"]
    world.when_moving(2.0, "fault", "echo lost", False)  # the memory lasts into the next program
    _, path = run(simulated, "wander", seconds=10)
    assert math.dist(held_at, (path[-1].x_m, path[-1].y_m)) > 0.5


@pytest.mark.parametrize("simulated", [WITH_A_SIDE_SONAR], ids=["two sonars"], indirect=True)
def test_the_wall_follower_keeps_its_gap_round_two_corners(simulated):
    simulated[0].world.place(1.0, 2.4, 5)
    _, path = run(simulated, "wall_follower", seconds=20)
    assert min(place.heading_deg for place in path) < -150
    assert all(0.2 < place.gap_m < 0.65 for place in path)
