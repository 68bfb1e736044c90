from itertools import pairwise
from pathlib import Path

import pytest

from stopline import codes
from stopline_host.runs import read_run
from support.mishaps import HOLDS, RANGE_WIRES, drives_begun, kit, logged_reasons, program
from support.simulated import BRAKED, DRIVE, in_process

EXAMPLES = Path(__file__).parents[2] / "examples"
APP = program("time.sleep(0.5)\nprint(__name__)", effort=-0.5).encode()


def led_changes_s(world, start_s, end_s):
    return [time_s for time_s, _ in world.history()["led"] if start_s <= time_s < end_s]


@pytest.mark.parametrize(
    "table",
    ["pico-l298n", "maker-pi-rp2040", "xrp-beta", "xrp", *map(kit, RANGE_WIRES)],
    ids=lambda table: table if isinstance(table, str) else table["range"]["sensor"],
)
def test_an_approach_to_a_wall_is_one_stop_and_the_robot_can_then_back_away(tmp_path, table):
    board = in_process(tmp_path, table)
    board.world.face_wall(1.2)
    body = "time.sleep(12)\nprint(robot.reason)\nprint(robot.distance_mm)\n"
    board.run(program(body + "robot.drive(-0.6, -0.6)\ntime.sleep(1.5)"), seconds=20)
    reason, distance_mm = board.output.splitlines()[:2]
    state = board.world.state()
    assert reason in HOLDS
    assert int(distance_mm) / 1000 == pytest.approx(state["min_gap_m"], abs=0.05)
    assert drives_begun(board.world) == 2
    assert 0.2 < state["min_gap_m"] < state["gap_m"] - 0.1
    assert not state["erases_while_moving"]


def test_a_stop_for_a_pet_releases_by_itself(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(2.7)
    board.world.when_moving(0, "cross_pet", 0.9, 1.0, 2.0)
    board.run(program("time.sleep(16)"), seconds=20)
    assert drives_begun(board.world) >= 2
    assert board.world.state()["gap_m"] < 0.7
    assert not board.world.state()["collisions"]


def test_a_stop_is_saved_before_the_program_ends(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(1.0)
    board.world.after(6, "power_cycle")
    board.run(DRIVE)
    assert set(logged_reasons(tmp_path)) & HOLDS
    assert read_run(tmp_path / "runs/00001.stoplog").end_lost


def test_the_properties_answer_for_the_newest_request(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(0.25)
    body = "print(robot.braking)\nrobot.drive(-0.5, -0.5)\nprint(robot.braking)"
    board.run(program(body))
    assert board.output.splitlines()[:2] == ["True", "False"]


def test_a_timed_move_is_not_cut_short_by_a_save(tmp_path):
    board = in_process(tmp_path)
    step = "robot.drive(-0.5, -0.5)\ntime.sleep(0.5)\nrobot.drive(0, 0)\ntime.sleep({})\n"
    pauses_s = [2.1 + 0.04 * index for index in range(10)]  # around the moment of saving
    board.world.lift()
    board.run(program("".join(map(step.format, pauses_s)), effort=0), seconds=60)
    changes = board.world.history()["motors"]
    spans_s = [end[0] - start[0] for start, end in pairwise(changes) if start[1] == "drive"]
    assert spans_s == pytest.approx([0.5] * 10, abs=0.02)


@pytest.mark.parametrize(
    "misuse",
    [
        "Robot().drive(0.5, 0.5)",
        "with Robot() as robot: pass\nrobot.drive(0.5, 0.5)",
        "with Robot(), Robot() as second: second.drive(0.5, 0.5)",
    ],
)
def test_drive_works_only_inside_one_with_block(tmp_path, misuse):
    board = in_process(tmp_path)
    error = board.run("from stopline import Robot\n" + misuse)
    assert isinstance(error, RuntimeError)
    assert "with" in str(error)
    board.sleep(1)
    assert not drives_begun(board.world)


@pytest.mark.parametrize("app", [None, APP], ids=["simple drive", "app"])
def test_power_up_moves_nothing_and_writes_nothing(tmp_path, app):
    board = in_process(tmp_path, app=app)
    board.boot(seconds=5)
    state = board.world.state()
    assert (drives_begun(board.world), state["erases"], state["motors"]) == (0, 0, BRAKED)


@pytest.mark.parametrize("name", ["pico-drv8833", "maker-pi-rp2040"])
def test_the_button_starts_stops_and_resumes_the_simple_drive(tmp_path, name):
    board = in_process(tmp_path, name)
    for at_s in (1, 2.5, 4):
        board.world.after(at_s, "press_button")
    board.boot(seconds=14)
    reasons = logged_reasons(tmp_path)
    assert drives_begun(board.world) == 2
    assert set(reasons[reasons.index("stop button") :]) & HOLDS
    assert not board.world.state()["collisions"]


def test_each_press_runs_the_app_once(tmp_path):
    board = in_process(tmp_path, app=APP)
    for at_s in (1, 8):
        board.world.after(at_s, "press_button")
    board.boot(seconds=15)
    assert board.output.splitlines()[:2] == ["__main__"] * 2
    assert drives_begun(board.world) == 2


def test_a_long_press_marks_a_miss_and_neither_starts_nor_resumes(tmp_path):
    board = in_process(tmp_path)
    for at_s, seconds in (1, 1.3), (4, 0.2), (5, 1.3), (7, 1.3):
        board.world.after(at_s, "press_button", seconds)
    board.boot(seconds=11)
    run = read_run(tmp_path / "runs/00001.stoplog")
    assert (run.events & codes.MARK_MISS > 0).sum() == 3
    assert drives_begun(board.world) == 1


def test_the_led_tells_ready_braking_saved_and_fault_apart(tmp_path):
    board = in_process(tmp_path)
    world = board.world
    world.face_wall(1.6)
    world.after(14, "fault", "sensor unplugged")
    board.run(program("time.sleep(22)"), seconds=30)
    saved_s = next(time_s for time_s, *_ in world.history()["erases"] if time_s > 2)
    assert not led_changes_s(world, 0.2, 2.5)
    assert not led_changes_s(world, saved_s + 0.3, saved_s + 1.5)
    assert len(led_changes_s(world, 9.9, 13.996)) == 8
    assert len(led_changes_s(world, 17.9, 21.996)) == 32
    assert not world.state()["led"]


def test_a_full_flash_shows_on_the_led_and_protection_goes_on(tmp_path):
    board = in_process(tmp_path, flash_kib=64)
    board.world.face_wall(1.0)
    board.run(program("time.sleep(6)\nprint(robot.reason)"))
    changes_s = led_changes_s(board.world, 2, 6.096)
    gaps_s = sorted(later - earlier for earlier, later in pairwise(changes_s))
    assert (len(changes_s), round(gaps_s[0], 1), round(gaps_s[-1])) == (8, 0.1, 2)
    assert board.output.splitlines()[0] in HOLDS
    assert board.world.state()["led"]


@pytest.mark.parametrize("error", ["MemoryError", "OSError"])
def test_the_led_never_says_saved_after_a_save_that_failed(tmp_path, error):
    board = in_process(tmp_path)
    board.world.face_wall(2.0)
    body = f"""
def fail(*_):
    raise {error}
robot._session.log.drain = fail
time.sleep(1)
robot.drive(0, 0)
time.sleep(3)
"""
    board.run(program(body))
    assert board.world.state()["led"]
    if error == "MemoryError":  # the other shows as a full log
        changes_s = led_changes_s(board.world, 0.5, 9)
        assert all(later - earlier < 1 for earlier, later in pairwise(changes_s))


@pytest.mark.parametrize("name", ["pico-drv8833", "pico-l298n"])
@pytest.mark.parametrize(
    ("example", "printed", "least_m"),
    [("approach", "Stopped: ", 1.0), ("follow", "", 1.2)],
)
def test_the_examples_run_and_hit_nothing(tmp_path, name, example, printed, least_m):
    board = in_process(tmp_path, name)
    assert board.run((EXAMPLES / f"{example}.py").read_text(), seconds=40) is None
    state = board.world.state()
    assert printed in board.output
    assert max(state["wheel_m"]) > least_m
    assert not state["collisions"]
    assert state["motors"] == BRAKED


def test_a_reading_or_a_second_exit_after_the_end_does_nothing(tmp_path):
    board = in_process(tmp_path)
    source = """
from stopline import Robot, codes

class Sensor:
    def start(self, deliver):
        self.deliver = deliver
    def service(self):
        self.deliver(codes.CLEAR, 0)
    tick = flush = stop = lambda *_: None

sensor = Sensor()
with Robot(sensor) as robot:
    pass
sensor.deliver(codes.VALID, 500)
robot.__exit__(None, None, None)
print(robot.reason, robot.error)
"""
    assert board.run(source) is None
    assert board.output.startswith("idle None")
    assert not board.chip.masked
