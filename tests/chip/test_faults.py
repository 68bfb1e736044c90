"""The motor pins through each way in which a program, the chip or a sensor can fail."""

from pathlib import Path

import pytest

from stopline import codes
from support.bumping import bumper_delays_s
from support.chip import Chip
from support.chip_rig import BUMPER_PIN, SENSORS, Rig, at_repl, deploy
from support.mishaps import WRITES_AS_SAVES_FALL_DUE, dead_sensor_limit_s

# The program raises this pin just before it fails, with the robot under way.
MARK_PIN = 20
FAIL = f"time.sleep_ms(300)\nmachine.Pin({MARK_PIN}, machine.Pin.OUT, value=1)\n"


def fail_while_driving(rig, body, before=""):
    """Returns the time at which `body` began."""
    marks_s = []
    rig.watch([MARK_PIN], lambda pins: pins[0] and marks_s.append(rig.now_s))
    rig.drive_with(FAIL + body, before)
    rig.run_until(lambda: marks_s, within_s=1)
    return marks_s[0]


def assert_brakes(rig, since_s, within_s):
    rig.run_until(lambda: rig.braked, within_s + 0.002)
    assert rig.braked_at_s(since_s) - since_s <= within_s


def assert_stays_braked_and_lets_mpremote_in(rig, resets=0):
    changes = len(rig.motor_changes)
    rig.run(3)
    assert rig.exec("print(6 * 7)") == "42\n"
    rig.run(9)  # past the longest watchdog
    assert rig.braked
    assert len(rig.motor_changes) == changes
    assert len(rig.resets) == resets
    assert not rig.world.state()["collisions"]


def reasons(rig):
    return [codes.REASONS[reason] for reason in rig.pulled_run().reason]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        pytest.param("1 / 0", "program error", marks=pytest.mark.short),
        ("pass", "idle"),
        ("machine.soft_reset()", "idle"),
        ("machine.lightsleep(5000)", "program error"),
        ("machine.deepsleep()", "program error"),
    ],
)
def test_the_end_of_a_program_brakes(ending, reason):
    rig = at_repl()
    assert_brakes(rig, fail_while_driving(rig, ending), within_s=0.002)
    assert_stays_braked_and_lets_mpremote_in(rig)
    assert reasons(rig)[-1] == reason


def test_one_ctrl_c_brakes_and_ends_the_program_wherever_it_lands():
    rig = at_repl()
    rig.start("""
import time
from stopline import Robot
for _ in range(99):
    try:
        with Robot() as robot:
            robot.resume()
            robot.drive(0.5, 0.5)
            time.sleep(9)
    except KeyboardInterrupt:
        print("interrupted")
    del robot
""")
    # From just before a tick, through its handler and the scheduled callback that follows.
    for count, after_tick_us in enumerate(range(-60, 800, 90), 1):
        rig.run_until(lambda: rig.driving, within_s=3)
        rig.run(0.05 + count % 3 * 0.01)
        rig.run(rig.next_tick_s - rig.now_s + 0.01 + after_tick_us / 1e6)
        rig.usb.send(b"\x03")
        assert_brakes(rig, rig.now_s, within_s=0.012)
        rig.run_until(lambda count=count: rig.printed.count("interrupted") == count, within_s=4)
    assert not rig.resets


def test_mpremote_gets_in_while_the_robot_drives():
    rig = Rig(gap_m=3)
    rig.set_off()
    rig.run(0.3)
    since_s = rig.now_s
    assert rig.exec("print(6 * 7)") == "42\n"
    assert rig.braked_at_s(since_s) - since_s < 0.012
    assert_stays_braked_and_lets_mpremote_in(rig)


def test_boot_py_brakes_the_pins_that_a_soft_reset_froze():
    rig = at_repl()
    rig.start("from stopline import Robot\nrobot = Robot().__enter__()\nrobot.drive(1, 1)")
    rig.run_until(lambda: rig.driving, within_s=3)
    rig.run(0.3)
    rig.usb.send(b"\x04")
    assert_brakes(rig, rig.now_s, within_s=0.05)
    assert_stays_braked_and_lets_mpremote_in(rig)


def test_a_hang_with_interrupts_off_ends_in_the_watchdog_and_a_latch():
    rig = Rig(gap_m=3)
    hang = "@micropython.viper\ndef hang():\n machine.disable_irq()\n while True: pass"
    since_s = fail_while_driving(rig, "hang()", hang)
    rig.run_until(lambda: rig.resets, within_s=0.2)
    assert rig.resets[0] - since_s <= 0.1
    assert not rig.driving
    assert_brakes(rig, rig.resets[0], within_s=0.06)

    # The first press only clears the latch.
    rig.wait_until_protected()
    rig.run(0.3)
    rig.press_bootsel()
    rig.run(0.7)
    assert_stays_braked_and_lets_mpremote_in(rig, resets=1)
    assert "watchdog" in reasons(rig)


def test_a_hang_in_native_code_brakes_and_then_resets_so_that_mpremote_gets_in():
    rig = at_repl()
    # idle() runs no callbacks either, and spares the emulator five seconds of spinning.
    hang = "@micropython.viper\ndef hang():\n while True: machine.idle()"
    assert_brakes(rig, fail_while_driving(rig, "hang()", hang), within_s=0.22)
    rig.run_until(lambda: rig.resets, within_s=6)
    assert_brakes(rig, rig.resets[0], within_s=0.06)
    assert_stays_braked_and_lets_mpremote_in(rig, resets=1)


@pytest.mark.parametrize(
    ("sensor", "fault"),
    [(sensor, "sensor unplugged") for sensor in SENSORS]
    + [("hc-sr04", "echo latched"), ("tf-luna", "half frames"), ("vl53l1x", "bus stuck")],
)
def test_a_dead_sensor_brakes_within_three_periods_and_works_again_without_a_reboot(sensor, fault):
    rig = at_repl(sensor)
    rig.drive_with("""
        while not robot.latched:
            time.sleep_ms(20)
        print(robot.reason)
        time.sleep(2)
        robot.resume()
        time.sleep(9)
    """)
    rig.run(0.304)
    rig.world.fault(fault)
    assert_brakes(rig, rig.now_s, within_s=dead_sensor_limit_s(sensor, fault))
    rig.run(0.5)
    assert "sensor fault" in rig.printed
    rig.world.fault(fault, False)
    rig.run(1)
    assert rig.braked
    rig.run_until(lambda: rig.driving, within_s=2)
    rig.usb.send(b"\x03")
    assert_brakes(rig, rig.now_s, within_s=0.012)
    assert_stays_braked_and_lets_mpremote_in(rig)


def test_the_bumper_brakes_from_its_interrupt_during_a_collection_and_latches():
    rig = at_repl()
    fail_while_driving(rig, "while True: gc.collect()", "live = [(n, n) for n in range(2000)]")
    rig.run(rig.next_tick_s - rig.now_s + 0.002)
    rig.drive(BUMPER_PIN, 0)
    assert_brakes(rig, rig.now_s, within_s=0.0002)
    rig.drive(BUMPER_PIN, 1)
    rig.run(0.2)
    assert rig.braked
    assert reasons(rig)[-1] == "bump"


def test_the_bumper_does_not_wait_for_the_end_of_a_step():
    delays_s = bumper_delays_s("tf-luna", span_s=0.01, every_s=20e-6)
    assert len(delays_s) > 20  # a step, a tick, and the time between
    assert max(delays_s) <= 0.0002


BAD_NEIGHBOURS = {
    "a full heap": """
hoard = None
for size in 4096, 256, 16, 0:
    try:
        while True:
            hoard = (hoard, bytes(size))
    except MemoryError:
        pass
time.sleep(9)
""",
    "a full stack": """
def dive():
    try:
        dive()
    except RuntimeError:
        time.sleep(9)
dive()
""",
    "a print that blocks": "while True: print('x' * 200)",
    "its own file writes": """
while True:
    with open('notes', 'a') as file:
        file.write('x' * 600)
    time.sleep_ms(150)
""",
}


@pytest.mark.parametrize("trouble", BAD_NEIGHBOURS)
def test_the_robot_stops_short_of_the_wall_despite_a_program_with(trouble):
    rig = at_repl(gap_m=0.8)
    fail_while_driving(rig, BAD_NEIGHBOURS[trouble])
    rig.usb.reading = False
    rig.run(2.5)
    assert rig.braked
    assert rig.world.state()["min_gap_m"] > 0.2
    # With no stack left MicroPython cannot run a handler at all, and the watchdog steps in.
    assert len(rig.resets) == (trouble == "a full stack")
    rig.usb.reading = True
    rig.run(0.6)
    assert rig.exec("print(6 * 7)") == "42\n"
    assert rig.braked


def test_a_program_that_dies_of_a_full_heap_keeps_its_whole_log():
    rig = at_repl()
    fail_while_driving(rig, BAD_NEIGHBOURS["a full heap"].replace("time.sleep(9)", "bytes(999)"))
    rig.run_until(lambda: "MemoryError" in rig.printed, within_s=9)
    assert rig.braked
    run = rig.pulled_run()
    assert codes.REASONS[run.reason[-1]] == "program error"
    assert not run.notes()


def test_an_exception_in_a_hard_handler_latches_and_leaves_the_handler_alive():
    rig = at_repl()
    body = """
sensor = robot._session.sensors[0]
trigger, sensor.trigger = sensor.trigger, None
time.sleep_ms(100)
sensor.trigger = trigger
print(robot.reason)
time.sleep_ms(500)
robot.resume()
time.sleep(9)
"""
    assert_brakes(rig, fail_while_driving(rig, body), within_s=0.061)
    rig.run_until(lambda: rig.driving, within_s=2)
    assert "program error" in rig.printed
    assert not rig.resets


def test_the_slowest_flash_neither_trips_the_watchdog_nor_loses_the_stop():
    rig = Rig(gap_m=0.7)
    rig.flash_timing.erase_s, rig.flash_timing.program_s = 0.4, 0.003
    rig.set_off()
    rig.run(6)
    assert not rig.resets

    after_a_power_cut = Rig(flash=rig.snapshot())
    run = after_a_power_cut.pulled_run()
    assert codes.REASONS.index("neuron") in run.reason
    assert run.reason.max() < codes.FIRST_LATCHED
    assert run.end_lost


@pytest.mark.parametrize("erase_s", [0.045, 0.4])
def test_the_programs_own_erases_come_after_the_brake_and_trip_no_watchdog(erase_s):
    rig = at_repl()
    rig.flash_timing.erase_s = erase_s
    body = """
with open('notes', 'w') as file: file.write('x' * 5000)
time.sleep_ms(400)
import rp2
rp2.Flash().ioctl(6, 300)
print('written')
time.sleep(9)
"""
    since_s = fail_while_driving(rig, body)
    rig.run_until(lambda: "written" in rig.printed, within_s=4)
    rig.run_until(lambda: rig.driving, within_s=0.4)
    erases_s = [time_s for time_s in rig.flash_timing.erases if time_s > since_s]
    assert len(erases_s) >= 3
    for erased_s in erases_s:
        assert set([pins for at_s, pins in rig.motor_changes if at_s <= erased_s][-1]) == {1}
    assert not rig.resets


def test_a_save_never_breaks_the_programs_own_file_write():
    rig = at_repl()
    assert rig.exec(WRITES_AS_SAVES_FALL_DUE) == "None\n"
    assert not rig.pulled_run().notes()


def test_ctrl_c_during_the_last_save_loses_none_of_the_log():
    """Thonny's Stop sends one after another, and MicroPython raises them from inside littlefs."""
    rig = at_repl()
    rig.drive_with("time.sleep(1)")
    erases = len(rig.flash_timing.erases)
    rig.run_until(lambda: len(rig.flash_timing.erases) > erases, within_s=4)
    for _ in range(8):
        rig.usb.send(b"\x03")
        rig.run(0.003)
    rig.run_until(lambda: "KeyboardInterrupt" in rig.printed, within_s=2)
    run = rig.pulled_run()
    assert "clear" in [codes.REASONS[reason] for reason in run.reason]
    assert not run.notes()


def test_sources_copied_over_a_deploy_are_refused_until_the_next_deploy():
    rig = at_repl()
    name = "drivers/hcsr04.py"  # it is imported late
    rig.put(f"/lib/stopline/{name}", Path(codes.__file__).parent.joinpath(name).read_bytes())
    rig.start("from stopline import Robot\nwith Robot() as robot:\n    robot.drive(1, 1)")
    rig.run_until(lambda: "Error" in rig.printed or rig.driving, within_s=20)
    rig.run(0.1)
    assert ".py is a source file: run `stopline deploy`" in rig.printed
    assert rig.braked
    deploy(rig, "hc-sr04")
    Rig(flash=rig.snapshot()).set_off()


def test_a_deploy_to_a_board_with_only_micropython_makes_a_robot_that_drives():
    chip = Chip()
    deploy(chip, "hc-sr04")
    Rig(flash=chip.snapshot()).set_off()


def test_one_ctrl_c_is_heard_while_the_program_reads_files():
    rig = at_repl()
    rig.start("while True:\n    with open('/lib/stopline/core/decide.mpy', 'rb') as f: f.read()")
    rig.run(0.05)
    rig.usb.send(b"\x03")
    rig.run_until(lambda: "KeyboardInterrupt" in rig.printed, within_s=0.1)
    assert rig.exec("print(6 * 7)") == "42\n"
