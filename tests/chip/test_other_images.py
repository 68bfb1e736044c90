"""The production XRP's own image, for the RP2350, and MicroPython 1.28 on an RP2040."""

import os
from pathlib import Path

import numpy as np
import pytest

from stopline import codes
from stopline_host.runs import replay
from support.js_chip import JsChip, flash_with, xrp_flash
from support.mishaps import HOLDS
from support.simulated import BRAKED
from support.xrplib import PROTECT, SET_OFF

KIT = "xrp"


def assert_stops_brakes_after_an_exception_and_replays(chip):
    chip.start("""
import time
from stopline import Robot
with Robot() as robot:
    robot.drive(0.9, 0.9)
    while not robot.braking:
        time.sleep_ms(20)
    print(robot.reason)
    robot.drive(-0.6, -0.6)
    time.sleep(0.6)
    print("raising")
    1 / 0
""")
    chip.run_until(lambda: "raising" in chip.printed, within_s=9)
    assert chip.printed.splitlines()[-2] in HOLDS
    assert chip.world.state()["speed_mps"] < -0.05
    chip.run(0.004)
    assert chip.world.state()["motors"] == BRAKED
    chip.run_until(lambda: "ZeroDivisionError" in chip.printed, within_s=5)
    truth = chip.world.state()
    assert 0.2 < truth["min_gap_m"] < 0.5
    assert not chip.erases_while_driven
    run = chip.pulled_run()
    reasons = [codes.REASONS[reason] for reason in run.reason]
    print(truth["min_gap_m"], len(reasons), list(dict.fromkeys(reasons)))
    assert reasons[-1] == "program error"
    assert "overdue" not in reasons[np.flatnonzero(run.left_duty)[0] :]
    assert not run.end_lost
    assert np.array_equal(replay(run).decision, run.decision)


def test_the_production_xrp_is_deployed_to_and_does_the_whole_job():
    with JsChip(KIT, xrp_flash(KIT, deployed=False), gap_m=0.7) as xrp:
        xrp.stopline("deploy", "--robot", KIT)
        assert_stops_brakes_after_an_exception_and_replays(xrp)


def test_an_rp2040_with_micropython_1_28_does_the_whole_job():
    if "STOPLINE_UF2_1_28" not in os.environ:
        pytest.skip("set STOPLINE_UF2_1_28 to an RP2040 image of MicroPython 1.28")
    kit, uf2 = "pico-drv8833", Path(os.environ["STOPLINE_UF2_1_28"])
    with JsChip(kit, flash_with(kit, uf2, {"/main.py": b""}), gap_m=0.7) as chip:
        assert chip.exec("import os; print(os.uname().release)").startswith("1.28")
        assert_stops_brakes_after_an_exception_and_replays(chip)


def test_xrplib_on_the_rp2350_is_protected_in_one_run_and_plain_in_the_next():
    # XRPLib.defaults would start the IMU's Timer(freq=), which hangs this emulator.
    with JsChip(KIT, xrp_flash(KIT), gap_m=0.5, noise=False) as xrp:
        xrp.connect_editor()
        xrp.press_run(PROTECT + SET_OFF + "time.sleep(1.5)\nprint(robot.reason)")
        assert xrp.finish().strip() in HOLDS
        assert xrp.world.state()["motors"] == BRAKED
        held_m = xrp.world.state()["gap_m"]
        assert 0.2 < held_m < 0.45
        xrp.press_run(SET_OFF + "time.sleep(0.5)")
        assert xrp.finish() == ""
        assert 0 < xrp.world.state()["gap_m"] < held_m - 0.1
        assert not xrp.driving
