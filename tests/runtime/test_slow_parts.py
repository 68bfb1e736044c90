"""Parts that hold the chip up: the flash, and an LED behind a radio."""

import pytest

from support.mishaps import HOLDS, RANGE_WIRES, drive, drives_begun, kit, moments, program
from support.simulated import in_process

ERASES = {
    "a file": "with open('/mine', 'w') as file:\n    file.write('x' * 9000)",
    "one block": "import rp2; rp2.Flash().ioctl(6, 300)",
    "a raw write": "import rp2; rp2.Flash(start=4096, len=4096).writeblocks(0, bytes(4096))",
}


def erase_on_the_way(sensor, erase, at_s, **setup):
    source = program(f"time.sleep({at_s})\n{ERASES[erase]}\ntime.sleep(4)")
    outcome = drive(lambda world: None, 0, kit(sensor), source, **setup)
    assert outcome.raised is None
    assert "overdue" in outcome.reasons
    assert outcome.last_reason in HOLDS
    assert outcome.ends_safely
    assert not outcome.state["resets"]
    assert not outcome.state["erases_while_driven"]
    return outcome


@pytest.mark.parametrize("sensor", list(RANGE_WIRES))
@pytest.mark.parametrize("erase_us", [45_000, 400_000])
def test_the_programs_own_file_writes_brake_first_and_do_no_harm(sensor, erase_us):
    for at_s in moments(2, 1.0):
        outcome = erase_on_the_way(sensor, "a file", at_s + 0.1, erase_us=erase_us)
        assert outcome.state["erases_while_moving"]


@pytest.mark.parametrize("erase", ["one block", "a raw write"])
def test_an_erase_that_goes_round_the_file_system_brakes_first_too(erase):
    assert erase_on_the_way("hc-sr04", erase, 0.5).state["erases_while_moving"]


def test_the_watchdog_is_short_again_after_an_erase(tmp_path):
    board, seen = in_process(tmp_path), []
    board.world.when_moving(1, lambda: seen.append(board.world.state()["watchdog_ms"]))
    board.run(program(f"time.sleep(0.3)\n{ERASES['a file']}\ntime.sleep(1)"))
    assert seen == [100]


def travel_m(folder, table, body):
    board = in_process(folder, table)
    board.world.set_room(30, 30)
    board.world.face_wall(20)
    lap = f"    {body}\n    time.sleep(0.25)"
    board.run(program(f"while True:\n{lap}"), seconds=5)
    return 20 - board.world.state()["gap_m"]


@pytest.mark.parametrize("sensor", ["hc-sr04", "vl53l1x"])
def test_a_program_that_appends_to_its_own_file_four_times_a_second_gets_on(tmp_path, sensor):
    append = "with open('/mine.csv', 'a') as file: file.write('1,2\\n')"
    logging_m = travel_m(tmp_path / "logging", kit(sensor), append)
    share = logging_m / travel_m(tmp_path / "plain", kit(sensor), "pass")
    assert share > 0.65


def test_an_led_whose_radio_never_started_holds_nothing_up(tmp_path):
    board = in_process(tmp_path, board="pico-w")
    board.world.fault("radio stalled")
    assert board.run(program("time.sleep(1)\nprint(robot.reason)")) is None
    assert board.output.startswith("clear")
    assert drives_begun(board.world) == 1


def test_a_radio_that_stalls_later_is_given_up_after_one_write(tmp_path):
    board = in_process(tmp_path, board="pico-w")
    board.world.when_moving(0.1, "fault", "radio stalled")
    board.world.when_moving(1.5, "press_button")
    body = "time.sleep(0.3)\nrobot.stop()\ntime.sleep(2)\nprint(robot.reason)"
    assert board.run(program(body)) is None
    assert board.output.startswith("clear")  # the press that resumes it was heard
    assert drives_begun(board.world) == 2
