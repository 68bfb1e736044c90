"""What CPython cannot show: the heap, loops that call nothing, and mpremote."""

from pathlib import Path

import pytest

from stopline import codes
from stopline_host.runs import parse_run
from support.mishaps import HOLDS, WRITES_AS_SAVES_FALL_DUE, moments, program
from support.simulated import BRAKED, on_micropython


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with on_micropython(tmp_path_factory.mktemp("robot")) as robot_and_board:
        yield robot_and_board


@pytest.fixture
def ready(deployed):
    robot, board = deployed
    board.transport.enter_raw_repl()
    robot.world.face_wall(1.0)
    yield robot, board
    state = robot.world.state()
    assert state["motors"] == BRAKED
    assert not state["collisions"]
    assert {cause for _, cause in state["resets"]} == {"soft"}


def test_protection_goes_on_while_the_program_spins(ready):
    robot, board = ready
    robot.world.after(4, "ctrl_c")
    spin = (
        "try:\n    while True:\n        pass\nexcept KeyboardInterrupt:\n    print(robot.reason)"
    )
    assert board.run(program(spin)).strip() in HOLDS


def test_protection_goes_on_with_no_heap_to_allocate_from(ready):
    _, board = ready
    body = """
import micropython
reason = None
micropython.heap_lock()
time.sleep_ms(6000)
reason = robot.reason
micropython.heap_unlock()
print(robot.error or reason)
"""
    assert board.run(program(body)).strip() in HOLDS


def test_a_program_that_dies_of_a_full_heap_is_braked(ready):
    robot, board = ready
    body = "import micropython\ntime.sleep(0.3)\nmicropython.heap_lock()\nhoard = [0] * 100"
    _, error = board.transport.exec_raw(program(body))
    assert b"MemoryError" in error
    assert not robot.world.state()["watchdog_ms"]


def test_mpremote_gets_in_at_any_moment_of_a_drive(ready):
    robot, board = ready
    for at_s in moments(4):
        robot.world.face_wall(2.0)
        robot.world.when_moving(at_s, "ctrl_c")
        _, error = board.transport.exec_raw(program("time.sleep(60)"))
        assert b"KeyboardInterrupt" in error
        robot.wait(9)
        board.transport.enter_raw_repl()
        assert board.evaluate("6 * 7") == 42


def test_mpremote_gets_in_at_the_first_try_though_the_program_is_slow_to_clean_up(ready):
    robot, board = ready
    body = "try:\n    time.sleep(60)\nfinally:\n    time.sleep(0.5)"
    board.transport.exec_raw_no_follow(program(body))
    robot.wait(1)
    board.transport.enter_raw_repl(timeout_overall=5)
    assert board.evaluate("6 * 7") == 42


def test_a_ctrl_c_that_lands_in_the_controller_needs_no_heap_to_reach_the_program(ready):
    _, board = ready
    body = """
import micropython
stop = KeyboardInterrupt()
def interrupted():
    robot._session.sensors[0].service = working
    raise stop
working = robot._session.sensors[0].service
robot._session.sensors[0].service = interrupted
micropython.heap_lock()
try:
    time.sleep_ms(300)
finally:
    micropython.heap_unlock()
"""
    assert b"KeyboardInterrupt" in board.transport.exec_raw(program(body))[1]


def test_a_save_never_breaks_the_programs_own_file_write(ready):
    _, board = ready
    board.soft_reset()
    before = board.sizes("/runs")
    assert board.run(WRITES_AS_SAVES_FALL_DUE).strip() == "None"
    board.soft_reset()
    (path,) = board.sizes("/runs").keys() - before.keys()
    run = parse_run(board.read(path), path)
    assert (run.events & codes.MARK_MISS > 0).sum() == 60
    assert not run.notes()


@pytest.mark.parametrize("after_ms", [1, 20, 50])
def test_a_first_move_from_a_timer_breaks_neither_a_file_write_nor_the_run(ready, after_ms):
    _, board = ready
    board.soft_reset()
    before = board.sizes("/runs")
    body = f"""
machine.Timer(mode=0, period={after_ms}, callback=lambda _: robot.drive(0.4, -0.4))
for n in range(6):
    with open("notes%d" % n, "wb") as file:
        file.write(b"x" * 40)
time.sleep(0.5)
"""
    board.run(program(body, effort=0))
    board.soft_reset()
    assert [board.read(f"/notes{n}") for n in range(6)] == [b"x" * 40] * 6
    (path,) = board.sizes("/runs").keys() - before.keys()
    assert parse_run(board.read(path), path).left_duty.any()


@pytest.mark.parametrize("line", ["from stopline import Robot", "import stopline.xrp"])
@pytest.mark.parametrize("folder", ["/stopline", "/lib/stopline"])
def test_a_copy_of_the_sources_is_refused_by_name(tmp_path, folder, line):
    package = Path(codes.__file__).parent
    with on_micropython(tmp_path) as (_, board):
        if folder == "/stopline":
            for path in sorted(path.parent for path in package.rglob("__init__.py")):
                board.run(f"import os; os.mkdir('{Path(folder, path.relative_to(package))}')")
        for path in package.rglob("*.py"):
            board.write(f"{folder}/{path.relative_to(package)}", path.read_bytes())
        board.soft_reset()
        _, error = board.transport.exec_raw(line)
    assert b".py is a source file: run `stopline deploy`" in error
