"""`stopline check` fails a board that does not keep a promise."""

import pytest

from stopline_host.board import Board
from stopline_host.workshop import promises
from support.simulated import on_micropython
from support.workshop import robot as robot_with

CUSTOM = [{"sensor": "custom"}, {"sensor": "custom", "name": "rear", "facing_deg": 180}]
STEPS = {"step_us": [300, 500], "tick_us": [9900, 10100], "free_bytes": 1, "error": None}
SAVES = {"save_kib": 16, "save_ms": 300, "held_off_ms": 50, "through_layer": True, "intact": True}


def faults(findings):
    return [finding.text for finding in findings if finding.verdict == "FAULT"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"step_us": [300, 5000]}, "it must take under 5 ms"),
        ({"tick_us": [10000] * 99 + [15000]}, "it must be under 5 ms out"),
        ({"tick_us": [10400, 10400]}, "it must come every 10 ms"),
        ({"tick_us": []}, "no tick came"),
        ({"error": "MemoryError()"}, "MemoryError"),
    ],
)
def test_a_slow_step_or_an_uneven_tick_is_a_fault(change, words):
    assert not faults(promises.judge_steps(STEPS))
    (fault,) = faults(promises.judge_steps(STEPS | change))
    assert words in fault


@pytest.mark.parametrize("change", [{"intact": False}, {"held_off_ms": 8000}])
def test_a_save_that_is_wrong_or_too_slow_is_a_fault(change):
    assert promises.judge_saves(SAVES).verdict == "ok"
    assert promises.judge_saves(SAVES | change).verdict == "FAULT"


@pytest.mark.parametrize("noted", [(False, 30, True), (True, 250, True), (True, 30, False)])
def test_late_brakes_or_an_unrecognised_reset_are_a_fault(noted):
    assert promises.judge_reset(False, (True, 249, True)).verdict == "ok"
    assert promises.judge_reset(False, noted).verdict == "FAULT"


def test_a_bypassed_flash_layer_and_a_dead_watchdog_are_found_on_the_board(tmp_path):
    with on_micropython(tmp_path, robot_with(range=CUSTOM)) as (robot, board):
        bypass = (
            b"import vfs, rp2\nvfs.umount('/')\n"
            b"vfs.mount(vfs.VfsLfs2(rp2.Flash(), progsize=256), '/')\n"
        )
        board.write("/boot.py", board.read("/boot.py") + bypass)
        (fault,) = faults(promises.time_board(board))
        assert "do not go through Stopline's layer" in fault

        board.run("stopwatch.WDT = lambda timeout: None")
        promises.starve_watchdog(board)
        robot.wait(1)
        again = Board(board.transport, board.port, reset=False)
        assert "did not reset" in faults([promises.after_the_reset(again)])[0]
