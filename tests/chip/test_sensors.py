"""Range sensors on the emulated chip, alone and together."""

import json

import pytest

from stopline_host.sim.world.body import RADIUS_M
from support.chip_rig import at_repl

# Keeps each reading that a sensor delivers, and still passes it on.
EAVESDROP = """
from array import array
def eavesdrop(sensor):
    heard, deliver = array("H", [0] * 200), sensor.deliver
    def keep(status, range_mm):
        heard[0] += 1
        heard[heard[0]] = range_mm
        deliver(status, range_mm)
    sensor.deliver = keep
    return heard
"""


def heard_and_true_mm(rig, names, body):
    """For each sonar, what its driver delivered during `body`, and what its last echoes were."""
    rig.start(
        f"import machine, time\nfrom stopline import Robot\n{EAVESDROP}\n"
        "with Robot() as robot:\n"
        f"    heard = [eavesdrop(sensor) for sensor in robot._session.sensors[:{len(names)}]]\n"
        f"    {body}\n"
        "print('heard', [list(mm[1 : mm[0] + 1]) for mm in heard], robot.error)"
    )
    rig.run_until(lambda: "]] " in rig.printed, within_s=9)
    rig.run(0.01)
    heard, error = rig.printed.partition("heard ")[2].split("]] ")
    assert error.startswith("None")
    echoes = rig.world.history()["readings"]
    for name, heard_mm in zip(names, json.loads(heard + "]]"), strict=True):
        yield heard_mm, [1000 * metres for *_, metres, sensor in echoes if sensor == name]


def worst_error_mm(heard_mm, true_mm):
    """The last ping may have been in flight as the program ended."""
    return min(
        max(abs(heard - true) for heard, true in zip(heard_mm[::-1], echoes[::-1], strict=False))
        for echoes in (true_mm, true_mm[:-1])
    )


def test_no_step_stretches_or_shortens_an_echo():
    rig = at_repl("sonar and lidar", noise=False)
    for ping in range(60):  # so the echo ends at every moment between two ticks
        rig.world.ghost(0.1 + ping * 0.061, sensor="front")
    # Besides the lidar's steps, the longest step that there may be, again and again.
    hold_off = "i = machine.disable_irq(); time.sleep_us(600); machine.enable_irq(i)"
    body = f"for _ in range(400): {hold_off}; time.sleep_ms(1)"
    ((heard_mm, true_mm),) = heard_and_true_mm(rig, ["front"], body)
    assert len(heard_mm) >= 12
    assert worst_error_mm(heard_mm, true_mm) <= 2


def test_three_sonars_run_together_and_each_hears_its_own_wall():
    rig = at_repl("three sonars", noise=False)
    rig.world.set_room(3, 3)
    rig.world.place(2.42, 1.92, 0)
    walls_mm = {"front": 500, "left": 1000, "rear": 2340}
    results = heard_and_true_mm(rig, list(walls_mm), "time.sleep_ms(650)")
    for (heard_mm, _), wall_mm in zip(results, walls_mm.values(), strict=True):
        assert heard_mm[:5] == pytest.approx([wall_mm] * 5, abs=2)


def test_a_lone_ghost_makes_no_stop():
    rig = at_repl(gap_m=2.4, noise=False)
    rig.drive_with("time.sleep(9)")
    rig.run(0.4)
    since_s = rig.now_s
    rig.world.ghost(0.25)
    rig.run(0.8)
    assert 0.25 in [entry[3] for entry in rig.world.history()["readings"]]
    assert all(set(pins) != {1} for time_s, pins in rig.motor_changes if time_s > since_s)
    assert rig.world.state()["duty"] == pytest.approx([0.5, 0.5], abs=0.01)


def test_a_rear_sonar_stops_a_reversing_robot_and_leaves_it_free_to_go_forward():
    rig = at_repl("three sonars")
    rig.world.place(0.88, 1.5, 0)
    rig.start("""
import time
from stopline import Robot
with Robot() as robot:
    robot.drive(-0.6, -0.6)
    while not robot.braking:
        time.sleep_ms(50)
    print("stopped:", robot.reason)
    time.sleep_ms(400)
    robot.drive(0.5, 0.5)
    time.sleep(9)
""")
    rig.run_until(lambda: "stopped: neuron" in rig.printed, within_s=6)
    rig.run(0.39)
    assert rig.braked
    assert 0.2 < rig.world.state()["x_m"] - RADIUS_M < 0.6
    rig.run_until(lambda: min(rig.world.state()["duty"]) > 0, within_s=0.5)


@pytest.mark.parametrize("robot", ["parallax-ping", "vl53l0x and vl53l1x"])
def test_a_stop_for_a_wall(robot):
    rig = at_repl(robot, gap_m=0.75)
    rig.drive_with("""
        while not robot.braking:
            time.sleep_ms(50)
        print("stopped:", robot.reason, robot.error, "!")
        time.sleep(9)
    """)
    rig.run_until(lambda: " !" in rig.printed, within_s=4)
    rig.run(0.4)
    assert "stopped: neuron None" in rig.printed
    assert rig.braked
    assert 0.2 < rig.world.state()["min_gap_m"] < 0.6
