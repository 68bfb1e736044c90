import pytest

from stopline_host import Controller
from stopline_host.runs import read_run
from support.mishaps import kit, program
from support.simulated import BRAKED, in_process, on_micropython

APPROACH = "with robot.close_up(gap_mm=60):\n    time.sleep(12)\n    print(robot.distance_mm)"


def logged_gaps_mm(path):
    gaps = read_run(path).close_up_mm.tolist()
    return [gap for before, gap in zip([None, *gaps], gaps, strict=False) if gap != before]


def test_a_close_up_ends_at_its_gap_on_micropython(tmp_path):
    with on_micropython(tmp_path) as (robot, board):
        robot.world.face_wall(0.7)
        printed = board.run(program(APPROACH))
        state = robot.world.state()
    assert int(printed) == pytest.approx(60, abs=20)
    assert not state["collisions"]


def test_blocks_nest_and_the_usual_rule_is_back_after_an_exception(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(2.0)
    body = """
try:
    with robot.close_up(gap_mm=100):
        with robot.close_up(gap_mm=0):
            time.sleep(0.1)
        1 / 0
except ZeroDivisionError:
    time.sleep(10)
"""
    assert board.run(program(body), seconds=20) is None
    assert logged_gaps_mm(tmp_path / "runs/00001.stoplog") == [-1, 100, 0, 100, -1]
    assert board.world.state()["min_gap_m"] > 0.2


def test_blocks_may_end_in_any_order(tmp_path):
    with Controller("pico-l298n", log=tmp_path / "run.stoplog") as controller:
        first, second = controller.close_up(60), controller.close_up(100)
        changes = [first.__enter__, second.__enter__]
        changes += [lambda b=block: b.__exit__(None, None, None) for block in (first, second)]
        for count, change in enumerate(changes):
            change()
            controller.step(count / 50, (0.5, 0.5), {"front": 1.0})
    assert logged_gaps_mm(tmp_path / "run.stoplog") == [60, 100, -1]


def test_a_dead_sensor_still_brakes_a_push(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(2.0)
    board.world.when_moving(0.5, "fault", "sensor unplugged")
    board.run(program("with robot.close_up(0):\n    time.sleep(3)\n    print(robot.reason)"))
    assert board.output.startswith("sensor fault")
    assert board.world.state()["motors"] == BRAKED


def test_a_gap_in_the_blind_zone_is_refused_with_the_least_that_would_do(tmp_path):
    error = in_process(tmp_path, kit("tf-luna")).run(program("robot.close_up(gap_mm=60)"))
    assert isinstance(error, ValueError)
    assert "blind zone of the sensor" in str(error)
    assert "230 or more" in str(error)


@pytest.mark.parametrize("gap_mm", [0.06, 37, -1, float("nan"), 30001, "60", None, False])
def test_a_gap_that_cannot_be_kept_is_refused(gap_mm):
    with pytest.raises(ValueError, match="gap_mm is"):
        Controller("pico-l298n").close_up(gap_mm)


@pytest.mark.parametrize("gap_mm", [0, 38, 60.5, 30000])
def test_any_other_gap_is_taken(gap_mm):
    controller = Controller("pico-l298n")
    with controller.close_up(gap_mm):
        assert controller.step(0, (0, 0), {"front": 1.0}).left == 0
