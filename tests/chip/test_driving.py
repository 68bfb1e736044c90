"""The whole job on the emulated chip: deploy, drive at a wall, stop, pull, replay."""

import itertools
import json
import random
import sys
import zlib
from array import array

import numpy as np
import pytest

from stopline import codes
from stopline.core import state
from stopline.log import recorder
from stopline_host.profile import Profile, SensorProfile
from stopline_host.runs import read_run, replay
from stopline_host.runs.blocks import chunks
from support.chip_rig import ROBOTS, SENSORS, Rig, at_repl
from support.logs import RunWriter, turmoil
from support.simulated import BRAKED, DRIVE, in_process

MARGIN_M = 0.2  # the kit's rule; noise moves the stop by a decimetre beyond it


def stops(run):
    driven = (run.left_duty != 0) | (run.right_duty != 0)
    return [codes.REASONS[reason] for reason in run.reason[1:][driven[:-1] & ~driven[1:]]]


@pytest.mark.parametrize(
    "sensor", [pytest.param(SENSORS[0], marks=pytest.mark.short), *SENSORS[1:], "vl53l1x, polled"]
)
def test_a_drive_at_a_wall_is_one_stop_and_its_log_replays_exactly(sensor):
    rig = Rig(sensor, gap_m=1.0)
    rig.set_off()
    set_off_s = rig.now_s
    rig.run_until(lambda: rig.braked, within_s=4)
    braked_s = rig.now_s
    rig.run(3)
    truth = rig.world.state()
    assert rig.braked
    assert rig.motor_changes[-1][0] <= braked_s
    assert MARGIN_M < truth["min_gap_m"] < 0.7
    saves_s = [time_s for time_s in rig.flash_timing.erases if time_s > set_off_s]
    assert min(saves_s) >= braked_s + rig.settings["worst_stop_ms"] / 1000 - 0.002
    assert not rig.resets

    run = rig.pulled_run()
    assert stops(run) == ["neuron"]
    assert np.array_equal(replay(run).decision, run.decision)
    assert not run.end_lost
    counted_m = np.array([run.left_counts.sum(), run.right_counts.sum()])
    assert counted_m * run.profile.metres_per_count == pytest.approx(truth["wheel_m"], abs=0.002)
    last_mm = np.median(run.range_mm[run.status == codes.VALID][-9:])
    assert last_mm / 1000 == pytest.approx(truth["gap_m"], abs=0.02)


def test_four_motors_all_drive_and_all_brake_for_a_wall():
    rig = Rig("four motors", gap_m=0.7)
    rig.set_off()
    rig.run(0.05)
    # Each motor has one input pulsed and the other held high.
    assert [rig.output(pin) == 1 for pin in rig.motor_pins] == [True, False] * 4
    rig.run_until(lambda: rig.braked, within_s=3)
    rig.run(0.4)
    assert rig.braked
    assert MARGIN_M < rig.world.state()["min_gap_m"] < 0.6


def test_a_drive_across_the_wrap_of_every_tick_counter_stops_as_usual():
    rig = Rig(gap_m=1.0)
    wrap_s = 1.9
    rig.set_uptime(2**30 / 1000 - wrap_s)  # ticks_us and the timer's low word wrap then too
    rig.set_off()
    set_off_s = rig.now_s
    rig.run_until(lambda: rig.braked, within_s=4)
    assert set_off_s < wrap_s < rig.now_s
    rig.run(0.5)
    assert MARGIN_M < rig.world.state()["min_gap_m"] < 0.7
    run = rig.pulled_run()
    assert run.now_ms[-1] < run.now_ms[0]
    assert stops(run) == ["neuron"]
    assert np.array_equal(replay(run).decision, run.decision)


def test_power_up_sets_the_brakes_and_moves_nothing_and_real_mpremote_gets_in():
    rig = Rig()
    rig.run(0.1)
    assert rig.braked
    changes = len(rig.motor_changes)
    rig.wait_until_protected()
    assert rig.now_s <= 0.5
    rig.run(1)
    assert "42" in rig.serve(sys.executable, "-m", "mpremote", "connect", "{port}", "eval", "6*7")
    rig.run(9)  # past the longest watchdog
    assert len(rig.motor_changes) == changes
    assert not rig.resets


@pytest.mark.parametrize("robot", ["hc-sr04", "phase-enable", "three-pin"])
def test_each_bridge_drives_brakes_for_a_wall_and_backs_away(robot):
    rig = at_repl(robot, gap_m=0.9)
    rig.drive_with("""
        robot.drive(0.6, 0.55)
        while robot.reason != "neuron":
            time.sleep_ms(20)
        time.sleep_ms(800)
        robot.drive(-0.7, -0.6)
        time.sleep(9)
    """)
    rig.run(0.1)
    assert rig.world.state()["duty"] == pytest.approx([0.6, 0.55], abs=0.002)
    rig.run_until(lambda: not rig.driving, within_s=4)
    rig.run(0.7)
    at_rest = rig.world.state()
    assert at_rest["motors"] == BRAKED
    rig.run(1.4)
    truth = rig.world.state()
    assert truth["duty"] == pytest.approx([-0.7, -0.6], abs=0.002)
    assert truth["gap_m"] > at_rest["gap_m"] + 0.1 > 0.3

    run = rig.pulled_run()
    forward = np.flatnonzero(run.left_duty < 0)[0]
    counted_m = run.left_counts[:forward].sum() * run.profile.metres_per_count
    assert counted_m == pytest.approx(at_rest["wheel_m"][0], abs=0.02)


@pytest.mark.parametrize("sensor", SENSORS)
def test_the_desktop_simulator_agrees_with_the_chip(sensor, tmp_path):
    rig = at_repl(sensor, gap_m=1.0, noise=False)
    rig.start(DRIVE)
    rig.run(4)
    board = in_process(tmp_path, ROBOTS[sensor], noise=False)
    board.world.face_wall(1.0)
    board.run(DRIVE)

    def story(run):
        return [codes.REASONS[reason] for reason, _ in itertools.groupby(run.reason)]

    run = rig.pulled_run()
    on_chip, on_desktop = story(run), story(read_run(tmp_path / "runs/00001.stoplog"))
    first_stop = on_chip.index(stops(run)[0]) + 1
    assert on_chip[:first_stop] == on_desktop[:first_stop]
    assert rig.world.state()["gap_m"] == pytest.approx(board.world.state()["gap_m"], abs=0.015)


def test_a_users_own_module_cannot_stand_in_for_a_built_in_one():
    rig = at_repl()
    for name in "select", "struct", "json":
        rig.put(f"/{name}.py", b"raise OSError")
    rig.drive_with("time.sleep(9)")
    assert rig.driving


def test_the_compiled_core_and_recorder_give_the_bits_that_cpython_gives_in_any_turmoil():
    sensors = tuple(SensorProfile(f"s{facing}", facing) for facing in (0, 40, 180))
    writer = RunWriter(Profile(sensors, encoders="quadrature", metres_per_count=3e-4))
    inputs = array("i")
    for given, named in itertools.islice(turmoil(random.Random(3), len(sensors)), 700):
        writer.step(*given, **named)
        inputs.extend(writer.state[: state.INPUTS])
    rig = at_repl()
    rig.load("inputs", inputs.tobytes())
    printed = rig.exec(f"""
import array, binascii, micropython
from stopline.core import decide, state
from stopline.log.recorder import Recorder
def drive(s, inputs):
    log, sums = Recorder(s, 0, 32), []
    for start in range(0, len(inputs), {state.INPUTS}):
        s[:{state.INPUTS}] = inputs[start : start + {state.INPUTS}]
        micropython.heap_lock()
        decide.step(s)
        log.record()
        micropython.heap_unlock()
        if start % 250 == 0:
            log.drain(lambda block, _: sums.append(binascii.crc32(block)))
    log.drain(lambda block, _: sums.append(binascii.crc32(block)), True)
    print([list(s), sums])
drive(state.new_state({writer.run().settings["params"]}), array.array("i", inputs))
""")
    blocks = (chunk.payload for chunk in chunks(writer.data()) if chunk.kind == recorder.BLOCK)
    assert json.loads(printed) == [writer.state, list(map(zlib.crc32, blocks))]
