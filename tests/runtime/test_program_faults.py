import json
import zlib
from collections import Counter

import pytest

from support.mishaps import HOLDS, RANGE_WIRES, drive, drives_begun, kit, moments, program
from support.simulated import BRAKED, DRIVE, in_process

WRAPPED_SENSOR = """
import time
from stopline import Robot, drivers

class Sensor:
    def __init__(self):
        real = drivers.open_range({{"sensor": "hc-sr04", "trigger": 2, "echo": 3}})
        for name in "start", "tick", "service", "flush", "stop":
            setattr(self, name, getattr(real, name))

def fail(*_):
    sensor.{method} = working
    raise {error}

sensor = Sensor()
working = sensor.{method}
with Robot(sensor) as robot:
    robot.drive(0.6, 0.6)
    time.sleep({at_s})
    sensor.{method} = fail
    time.sleep(3)
    print(robot.reason, repr(robot.error))
"""


def nothing(world):
    pass


@pytest.mark.parametrize(
    ("ending", "reason"),
    [("pass", "clear"), ("1 / 0", "program error"), ("sys.exit()", "clear")],
)
def test_however_the_program_ends_the_robot_brakes_at_once(ending, reason):
    for at_s in moments(6):
        outcome = drive(nothing, 0, source=program(f"time.sleep({at_s})\n{ending}"))
        assert outcome.brake_delay_s <= at_s + 0.001
        assert outcome.last_reason == reason
        assert outcome.ends_safely


def test_ctrl_c_brakes_at_once_and_a_second_one_loses_nothing():
    def twice(world):
        world.ctrl_c()
        world.after(0.2, "ctrl_c")

    for at_s in moments(12):
        outcome = drive(twice, at_s)
        assert isinstance(outcome.raised, KeyboardInterrupt)
        assert outcome.brake_delay_s < 0.002
        assert outcome.last_reason == "stop button"
        assert outcome.ends_safely
        assert not outcome.state["erases_while_moving"]


@pytest.mark.parametrize("method", ["tick", "service"])
def test_a_ctrl_c_that_lands_in_the_controller_still_ends_the_program(method):
    for at_s in moments(4):
        source = WRAPPED_SENSOR.format(method=method, error="KeyboardInterrupt", at_s=at_s)
        outcome = drive(nothing, 0, source=source)
        assert isinstance(outcome.raised, KeyboardInterrupt)
        assert outcome.brake_delay_s < at_s + 0.025
        assert outcome.ends_safely


@pytest.mark.parametrize("method", ["tick", "service"])
def test_an_exception_in_a_driver_latches_and_is_kept_for_the_program(method):
    for at_s in moments(4):
        source = WRAPPED_SENSOR.format(method=method, error="OSError(5)", at_s=at_s)
        outcome = drive(nothing, 0, source=source)
        assert "program error OSError(5)" in outcome.printed
        assert outcome.brake_delay_s < at_s + 0.012
        assert not outcome.set_off_again


def test_an_exception_at_any_point_of_a_hard_interrupt_latches_or_does_no_harm():
    endings = Counter()
    for skip in range(70):
        outcome = drive(
            lambda world, skip=skip: world.crash_handler(skip),
            0.3,
        )
        resets = [cause for _, cause in outcome.state["resets"]]
        endings["watchdog" if resets else outcome.last_reason] += 1
        assert outcome.ends_safely
        assert not outcome.set_off_again
    assert set(endings) <= {"program error", "sensor fault", "watchdog"} | HOLDS
    assert endings["program error"] > 35


@pytest.mark.parametrize("name", ["pico-drv8833", "pico-l298n", "maker-pi-rp2040", "xrp-beta"])
def test_a_soft_reset_that_skips_the_with_blocks_end_leaves_no_pin_driving(tmp_path, name):
    board = in_process(tmp_path, name)
    for at_s in moments(4):
        board.world.face_wall(2.0)
        board.run("from stopline import Robot\nRobot().__enter__().drive(0.9, 0.9)")
        board.sleep(at_s)
        assert board.world.state()["motors"] == ["drive", "drive"]
        board.soft_reset()
        board.sleep(10)
        assert board.world.state()["motors"] == BRAKED
    assert {cause for _, cause in board.world.state()["resets"]} == {"soft"}


@pytest.mark.parametrize("sensor", list(RANGE_WIRES))
@pytest.mark.parametrize("busy_s", [0.06, 0.5, 4.0])
def test_a_long_c_call_does_no_harm(sensor, busy_s):
    source = program(f"time.sleep({4 + busy_s})")
    for at_s in moments(3, 2.0):
        outcome = drive(lambda world: world.busy(busy_s), at_s, kit(sensor), source)
        assert outcome.last_reason in HOLDS
        assert outcome.ends_safely
        assert not outcome.state["resets"]


def test_a_program_that_starves_the_button_and_the_link_is_braked_meanwhile():
    for at_s in moments(6):
        outcome = drive(lambda world: world.busy(1.0), at_s)
        assert outcome.brake_delay_s < 0.22
        assert "overdue" in outcome.reasons
        assert outcome.set_off_again


@pytest.mark.parametrize("trouble", ["port unread", "cable pulled"])
def test_a_print_that_blocks_does_no_harm(trouble):
    source = program("for _ in range(12):\n    print('x' * 99)\n    time.sleep(0.6)")
    for at_s in moments(3):
        outcome = drive(lambda world: world.fault(trouble, True), at_s, source=source)
        assert outcome.last_reason in HOLDS | {"overdue"}
        assert outcome.ends_safely
        assert not outcome.state["resets"]


@pytest.mark.parametrize(
    "arguments",
    ["float('nan'), 0.5", "0.5, float('inf')", "60, 60", "-1.01, 0", "'1', 1", "None, 0"],
)
def test_a_nonsense_request_raises_and_latches_even_if_caught(arguments):
    body = (
        f"time.sleep(0.4)\ntry:\n    robot.drive({arguments})\n"
        "except (ValueError, TypeError):\n    print('refused')\n"
        "robot.drive(0.5, 0.5)\ntime.sleep(1)"
    )
    outcome = drive(nothing, 0, source=program(body))
    assert "refused" in outcome.printed
    assert outcome.brake_delay_s <= 0.401
    assert outcome.last_reason == "program error"
    assert not outcome.set_off_again


@pytest.mark.parametrize("sensor", list(RANGE_WIRES))
def test_the_tick_counters_wrapping_changes_nothing(sensor):
    usual = drive(nothing, 0, kit(sensor), program("time.sleep(5)"))
    for wrap_s in moments(5, 6.0):
        start_ms = 2**30 - int(wrap_s * 1000)
        outcome = drive(nothing, 0, kit(sensor), program("time.sleep(5)"), ticks_start_ms=start_ms)
        assert outcome.reasons == usual.reasons
        assert outcome.state["gap_m"] == pytest.approx(usual.state["gap_m"], abs=0.002)


def from_another_release(content):
    text = json.dumps(json.loads(content[9:]) | {"core_version": 999}).encode()
    return b"%08x\n" % zlib.crc32(text) + text


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("stopline.json", None),
        ("stopline.json", lambda content: b""),
        ("stopline.json", lambda content: content[: len(content) // 2]),
        ("stopline.json", lambda content: content.replace(b"20000", b"20001")),
        ("stopline.json", lambda content: b"\xff" * len(content)),
        ("stopline.json", from_another_release),
        ("stopline.brake", None),
        ("stopline.brake", lambda content: b""),
        ("stopline.brake", lambda content: content + b"\xff\xff\n"),
        ("boot.py", None),
    ],
)
def test_a_damaged_installation_refuses_to_drive_and_names_the_fix(tmp_path, name, damage):
    board = in_process(tmp_path)
    path = tmp_path / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    board.soft_reset()
    assert "Traceback" not in board.output
    error = board.run(DRIVE)
    assert isinstance(error, RuntimeError)
    assert "stopline deploy" in str(error)
    assert not drives_begun(board.world)
