"""XRPLib programs on the XRP beta's own image, run and stopped as its editors do it."""

import json

import numpy as np
import pytest

from stopline import codes
from stopline_host.runs import replay
from support.js_chip import JsChip, xrp_flash
from support.mishaps import HOLDS
from support.xrplib import PROTECT, SET_OFF, stick_packet

KIT = "xrp-beta"
DEFAULTS = "from XRPLib.defaults import *\n"
GAMEPAD = "from XRPLib.gamepad import *\ngamepad = Gamepad.get_default_gamepad()\n"
FREE = "gc.collect()\nprint(gc.mem_free())\n"
UNTIL_HELD = """
drivetrain.set_effort(0.9, 0.9)
while not (robot.latched or robot.braking and drivetrain.get_left_encoder_position() > 2):
    time.sleep_ms(20)
print(robot.error or robot.reason)
"""
PLAIN = """
drivetrain.set_effort(0.9, 0.9)
time.sleep(1)
parts = left_motor._motor, right_motor._motor, left_motor._encoder, rangefinder
print([name for part in parts for name in part.__dict__ if callable(getattr(type(part), name, 0))])
print(rangefinder.distance() < 30, drivetrain.get_left_encoder_position() > 20)
"""
GUARDED = """
for sleep in machine.lightsleep, deepsleep:
    try:
        sleep(1)
    except RuntimeError:
        print("refused")
print(rp2.Flash.__name__)
"""
RUNS = [
    "raises",
    "plain",
    "stopped",
    "guards",
    "plain",
    "ends",
    "ends",
    "plain",
    "stopped",
    "ends",
]


def powered_up(over_usb=True, **setup):
    xrp = JsChip(KIT, xrp_flash(KIT), noise=False, **setup)
    xrp.connect_editor(over_usb)
    return xrp


def test_ten_mixed_runs_work_and_lose_no_heap():
    results = []
    with powered_up() as xrp:
        for kind in RUNS:
            xrp.world.face_wall(0.5 if kind == "plain" else 0.8)
            program = {
                "ends": PROTECT + DEFAULTS + UNTIL_HELD,
                "plain": DEFAULTS + PLAIN,
                "stopped": DEFAULTS + PROTECT + UNTIL_HELD + "time.sleep(99)",
                "raises": DEFAULTS + PROTECT + UNTIL_HELD + "1 / 0",
                "guards": "import machine, rp2\nfrom machine import deepsleep\n"
                + (DEFAULTS + PROTECT + UNTIL_HELD + GUARDED),
            }[kind]
            xrp.press_run(FREE + program)
            if kind == "stopped":
                xrp.run_until(lambda: any(hold in xrp.printed for hold in HOLDS), within_s=15)
                xrp.press_stop()
            printed = xrp.finish()
            results.append((kind, printed, xrp.driving, xrp.world.state()["gap_m"]))
            print(results[-1])
        assert not xrp.erases_while_driven
    free = []
    for kind, printed, driving, gap_m in results:
        free_bytes, first, *rest = printed.splitlines()
        free.append(int(free_bytes))
        assert not driving
        assert ("Traceback" in printed) == (kind in ("stopped", "raises"))
        if kind == "plain":
            assert [first, *rest] == ["[]", "True True"]
        else:
            assert first in HOLDS
            assert 0.2 < gap_m < 0.6
        if kind == "guards":
            assert rest == ["refused", "refused", "GuardedDevice"]
    # The first Run loads it all. Later programs differ a little in size, and add a few names.
    assert min(free[2:]) > free[1] - 2048
    assert free[9] >= free[6] - 256


@pytest.mark.parametrize(
    "imports",
    [PROTECT + DEFAULTS + GAMEPAD, DEFAULTS + GAMEPAD + PROTECT],
    ids=["protect first", "protect last"],
)
def test_the_gamepad_fits_in_the_heap_and_gets_every_byte(imports):
    program = """
print("ready")
while gamepad.get_value(gamepad.Y1) != 0.25:
    drivetrain.arcade(gamepad.get_value(gamepad.Y1), 0)
    time.sleep_ms(20)
gc.collect()
print("counts", [gamepad._puppet.packets_received, gc.mem_free()])
"""
    sticks = [-0.5 - step / 100 for step in range(19)] + [-0.25]
    with powered_up(gap_m=3) as xrp:
        xrp.press_run(imports + program)
        xrp.run_until(lambda: "ready" in xrp.printed or "Error" in xrp.printed, within_s=30)
        assert "ready" in xrp.printed, xrp.printed
        for value in sticks:
            xrp.usb.send(stick_packet(1, value))
            xrp.run(0.05)
        printed = xrp.finish(within_s=5)
        assert "Error" not in printed
        packets, free_bytes = json.loads(printed.partition("counts")[2].splitlines()[0])
        print(packets, free_bytes)
        assert packets == len(sticks)
        assert xrp.world.state()["gap_m"] < 2.95
        assert free_bytes >= 25_000


def test_a_stop_over_bluetooth_brakes_and_saves_the_whole_log_before_the_reset():
    program = """
import machine
def stop(_timer):
    radio = sys.modules["ble.blerepl"].uart._ble
    radio.received = b"##XRPSTOP##"
    radio.handler(1, (7, 0, 0))  # a browser connects
    radio.handler(3, (7, 1))  # and writes to the terminal
timer = machine.Timer(mode=machine.Timer.ONE_SHOT, period=700, callback=stop)
time.sleep(99)
"""
    with powered_up(over_usb=False, gap_m=3) as xrp:
        xrp.press_run(PROTECT + SET_OFF + program)
        xrp.run_until(lambda: xrp.was_reset, within_s=30)
        at_reset = xrp.world.state()
        assert (xrp.driving, xrp.erases_while_driven) == (False, 0)
        flash = xrp.snapshot()
    with JsChip(KIT, flash) as xrp:
        run = xrp.pulled_run()
    assert not run.end_lost
    assert run.events[np.flatnonzero(run.left_duty)[-1] :].max() & codes.STOP
    driven_m = run.left_counts.sum() * run.profile.metres_per_count
    assert 0.1 < driven_m == pytest.approx(at_reset["wheel_m"][0], abs=0.005)
    assert np.array_equal(replay(run).decision, run.decision)


def test_xrplibs_drive_till_close_finishes_close_up():
    protect = "import stopline.xrp; stopline.xrp.protect(gap_mm=50)\n"
    with powered_up(gap_m=0.5) as xrp:
        xrp.press_run(protect + "from XRPExamples.sensor_examples import *\ndrive_till_close(10)")
        assert xrp.finish() == ""
        print(xrp.world.state()["gap_m"])
        assert 0.05 < xrp.world.state()["gap_m"] < 0.11
