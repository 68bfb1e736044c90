from functools import partial

import pytest

from support.mishaps import HOLDS, drive, fault, kit, logged_reasons, moments, program
from support.simulated import BRAKED, DRIVE, in_process

BUMPER = kit(bumper={"pin": 14}, brake_output={"pin": 15})
INSISTENT = program("for _ in range(100):\n    robot.drive(0.6, 0.6)\n    time.sleep(0.05)")
LATCHES = {
    "bump": (lambda world: world.press_bumper(0.002), 0.0002),
    "stop button": (lambda world: world.press_button(0.1), 0.035),
    "sensor fault": (fault("sensor unplugged", for_s=0.4), 0.2),
    "stall": (fault("wheels stalled", for_s=0.6), 0.5),
}


def resets(state):
    return [cause for _, cause in state["resets"]]


@pytest.mark.parametrize("reason", LATCHES)
def test_a_latched_robot_stays_put_when_the_cause_has_gone(reason):
    mishap, within_s = LATCHES[reason]
    for at_s in moments(5):
        # A ghost may slow the robot to the creep duty, at which a wheel may rightly stand still.
        outcome = drive(mishap, at_s, BUMPER, INSISTENT, noise=reason != "stall")
        assert outcome.brake_delay_s <= within_s
        assert outcome.last_reason == reason
        assert outcome.state["brake_output"]
        assert not outcome.set_off_again


@pytest.mark.parametrize("reason", LATCHES)
def test_a_press_resumes_once_the_hand_has_let_go(reason):
    def then_press(world):
        LATCHES[reason][0](world)
        world.after(1.0, "press_button", 0.4)

    outcome = drive(then_press, 0.2, BUMPER, INSISTENT)
    assert 1.4 < next(t for t, drives in outcome.changes if drives and t > 0.6) < 1.6
    assert outcome.last_reason in HOLDS


@pytest.mark.parametrize(
    ("pause", "goes_on"), [("time.sleep(1.5)", False), ("robot.wait_for_button()", True)]
)
def test_a_press_between_two_moves_is_a_stop_unless_the_program_waits_for_it(pause, goes_on):
    body = f"time.sleep(0.2)\nrobot.drive(0, 0)\n{pause}\nrobot.drive(0.5, 0.5)\ntime.sleep(1)"
    outcome = drive(lambda world: world.press_button(), 0.7, source=program(body))
    assert outcome.set_off_again == goes_on


@pytest.mark.parametrize("cause", ["robot.stop()", "1 / 0"])
def test_a_new_with_block_does_not_clear_a_latch(tmp_path, cause):
    board = in_process(tmp_path)
    board.run(program(f"time.sleep(0.3)\n{cause}"))
    before = board.world.state()["wheel_m"]
    board.run(program("time.sleep(1)"))
    assert board.world.state()["wheel_m"] == pytest.approx(before, abs=1e-4)
    board.run(program("robot.resume()\ntime.sleep(1)"))
    assert board.world.state()["wheel_m"][0] > before[0] + 0.1


def test_a_step_that_was_under_way_does_not_drive_over_a_bump():
    # Each tick has a new duty to apply.
    body = "for n in range(60):\n    robot.drive(0.5, 0.5 + n % 9 / 50)\n    time.sleep_ms(5)"

    looks = []

    def bump(world, into_us):
        looks.append(world.clock.now_us)
        if world.chip.in_irq:
            world.clock.after(into_us, lambda: world.press_bumper(0.002))
        else:
            world.clock.after(2, lambda: bump(world, into_us))

    for into_us in range(0, 100, 6):
        looks.clear()
        outcome = drive(partial(bump, into_us=into_us), 0.1, BUMPER, program(body))
        assert outcome.brake_delay_s * 1e6 - (looks[-1] - looks[0]) - into_us < 200
        assert outcome.last_reason == "bump"
        assert not outcome.set_off_again


def test_a_bump_that_comes_and_goes_while_interrupts_are_off_still_latches():
    def unheard(world):
        world.hang(0.06)
        world.after(0.0002, "press_bumper", 0.002)

    for at_s in moments(5):
        outcome = drive(unheard, at_s, BUMPER, INSISTENT)
        assert outcome.last_reason == "bump"
        assert not outcome.set_off_again


def test_after_a_bump_the_robot_can_back_away_through_the_switchs_bounce(tmp_path):
    board = in_process(tmp_path, BUMPER)
    board.world.when_moving(0.3, "press_bumper", 1.5)
    for bounce in range(4):
        board.world.when_moving(1.803 + 0.004 * bounce, "press_bumper", 0.002)
    body = """
time.sleep(1)
robot.resume()
time.sleep(0.2)
print(robot.braking)
robot.drive(-0.5, -0.5)
time.sleep(1.5)
print(robot.reason)
"""
    board.run(program(body))
    assert board.output.splitlines()[:2] == ["True", "clear"]


def test_the_watchdog_is_at_100_ms_whenever_the_wheels_turn_and_off_afterwards(tmp_path):
    board = in_process(tmp_path)
    states = []
    board.world.clock.every(7000, lambda: states.append(board.world.state()))
    board.run(DRIVE)
    turning = [state for state in states if "drive" in state["motors"] or state["speed_mps"]]
    assert {state["watchdog_ms"] for state in turning} == {100}
    assert not board.world.state()["watchdog_ms"]
    board.sleep(20)
    assert not board.world.state()["resets"]


def test_only_a_completed_step_feeds_the_watchdog():
    break_steps = "time.sleep(0.3)\nrobot._session.log._buffers = None\ntime.sleep(3)"
    outcome = drive(lambda world: None, 0, source=program(break_steps))
    assert outcome.brake_delay_s < 0.33
    assert resets(outcome.state) == ["watchdog"]


def test_with_interrupts_off_the_watchdog_cuts_the_motors_within_100_ms():
    for at_s in moments(8):
        outcome = drive(lambda world: world.hang(60), at_s)
        assert outcome.brake_delay_s <= 0.1
        assert resets(outcome.state) == ["watchdog"]
        assert outcome.ends_safely


def test_a_hang_in_native_code_brakes_and_then_resets_so_that_the_owner_gets_in():
    for at_s in moments(3):
        outcome = drive(lambda world: world.busy(600), at_s)
        assert outcome.brake_delay_s < 0.22
        assert resets(outcome.state) == ["watchdog"]
        assert outcome.state["time_s"] < 8
        assert outcome.ends_safely


def test_a_watchdog_reset_latches_through_a_soft_reset_until_resumed(tmp_path):
    board = in_process(tmp_path)
    board.world.when_moving(0.2, "hang", 1)
    board.run(DRIVE)
    board.sleep(2)
    board.soft_reset()
    before = board.world.state()["wheel_m"]
    board.run(program("time.sleep(1)"))
    assert logged_reasons(tmp_path)[-1] == "watchdog"
    assert board.world.state()["wheel_m"] == before

    board.run(program("robot.resume()"))
    board.soft_reset()
    board.run(program("time.sleep(0.5)\nprint(robot.reason)"))
    assert board.output.endswith("clear\n>>> ")


def test_machine_reset_is_not_taken_for_the_watchdog(tmp_path):
    board = in_process(tmp_path)
    board.run(program("time.sleep(0.2)\nmachine.reset()"))
    assert board.world.state()["motors"] == BRAKED
    for _ in range(2):  # the first run starts the watchdog, which leaves its mark
        board.run(program("time.sleep(0.3)\nprint(robot.reason)"))
        assert board.output.endswith("clear\n>>> ")
        board.run("from stopline import Robot\nRobot().__enter__()")
        board.soft_reset()
