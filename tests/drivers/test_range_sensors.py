"""What holds for every range driver."""

import re
from pathlib import Path

import pytest

from stopline.codes import CLEAR, FAULT, NEAR, VALID
from support.simulated import in_process, on_micropython
from support.workshop import RANGES, robot

each_sensor = pytest.mark.parametrize("name", RANGES)
FAULTS = [
    *((name, "sensor unplugged") for name in RANGES),
    ("hc-sr04", "echo latched"),
    ("parallax-ping", "echo latched"),
    ("grove-ultrasonic", "echo latched"),
    ("tf-luna", "garbage"),
    ("tfmini-s", "half frames"),
    ("vl53l0x", "bus stuck"),
    ("vl53l1x", "bus stuck"),
    ("vl53l1x, wired", "bus stuck"),
]


@pytest.mark.parametrize(
    ("name", "hz"),
    [
        ("hc-sr04", 1 / 0.06),
        ("parallax-ping", 1 / 0.06),
        ("grove-ultrasonic", 1 / 0.06),
        ("tf-luna", 100),
        ("tfmini-s", 100),
        ("vl53l0x", 32),
        ("vl53l1x", 25),
    ],
)
def test_a_wall_is_read_at_its_distance_and_at_the_sensors_rate(bench, name, hz):
    rig = bench(name)
    rig.world.face_wall(1.13)
    assert rig.statuses(0.4) == {VALID}
    readings = rig.listen(1.2)
    assert len(readings) == pytest.approx(1.2 * hz, abs=1.5)
    assert all(status == VALID and abs(mm - 1130) <= 3 for status, mm in readings)
    assert rig.longest_call_s < 0.005


@each_sensor
def test_nothing_in_range_is_clear_and_not_a_distance(bench, name):
    rig = bench(name)
    rig.world.fault("echo lost")
    assert set(rig.listen(0.8)) == {(CLEAR, 0)}


@pytest.mark.parametrize(
    ("name", "blind_m"),
    [
        ("hc-sr04", 0.02),
        ("parallax-ping", 0.022),
        ("grove-ultrasonic", 0.02),
        ("tf-luna", 0.2),
        ("tfmini-s", 0.1),
        ("vl53l0x", 0.04),
        ("vl53l1x", 0.04),
    ],
)
def test_the_blind_zone_is_near_and_just_outside_it_is_a_distance(bench, name, blind_m):
    rig = bench(name)
    for gap_m, status in (blind_m + 0.006, VALID), (blind_m - 0.008, NEAR), (0.001, NEAR):
        rig.world.face_wall(gap_m)
        rig.listen(0.3)
        assert rig.statuses(0.2) == {status}


@pytest.mark.parametrize("at_boot", [False, True])
@pytest.mark.parametrize(("name", "fault"), FAULTS)
def test_a_broken_sensor_says_nothing_good_and_works_again_once_mended(
    bench, name, fault, at_boot
):
    rig = bench(name)
    rig.world.face_wall(0.8)
    rig.listen(0 if at_boot else 0.43)
    rig.world.fault(fault)
    rig.listen(0.1)
    assert rig.statuses(0.8) <= {FAULT}
    rig.world.fault(fault, False)
    rig.listen(0.6)
    assert rig.statuses(0.2) == {VALID}


@each_sensor
def test_a_reading_from_before_a_stall_is_not_delivered_after_it(bench, name):
    rig = bench(name)
    rig.listen(0.4)
    machine = rig.board.load("machine")
    for offset_s in (0.001, 0.012, 0.023, 0.034):
        rig.world.face_wall(1.1 if name == "vl53l0x" else 2.5)
        rig.listen(0.2)
        rig.board.sleep(offset_s)
        state = machine.disable_irq()
        rig.board.sleep(0.1)
        rig.world.face_wall(0.5)
        rig.board.sleep(0.002)
        rig.sensor.flush()
        first = len(rig.heard)
        machine.enable_irq(state)
        rig.listen(0.2)
        assert {(status, round(mm, -1)) for _, status, mm in rig.heard[first:]} == {(VALID, 500)}


WITHOUT_A_HEAP = """
import micropython, time
from stopline import drivers
from stopline.rp2.tick import Tick
heard = [0] * 5
def deliver(status, range_mm):
    heard[status] += 1
def serve(ticks):
    for _ in range(ticks):
        sensor.service()
        time.sleep_ms(10)
sensor = drivers.open_range({wires})
sensor.start(deliver)
tick = Tick(lambda _: sensor.tick(0))
serve(40)
micropython.heap_lock()
heard[{valid}] = 0
serve(60)
sensor.flush()
micropython.heap_unlock()
tick.stop()
"""


@pytest.mark.parametrize(
    "name", ["hc-sr04", "parallax-ping", "tf-luna", "vl53l0x", "vl53l1x", "vl53l1x, wired"]
)
def test_on_micropython_a_running_driver_allocates_nothing(tmp_path, name):
    with on_micropython(tmp_path, robot(range=RANGES[name])) as (sim, board):
        sim.world.face_wall(0.8)
        wires = board.settings()["wiring"]["ranges"][0]
        assert board.run(WITHOUT_A_HEAP.format(wires=wires, valid=VALID)) == ""
        assert board.evaluate("heard")[VALID] >= 9


def test_the_manuals_own_sensor_stops_the_robot_at_a_wall(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/sensors.md").read_text(encoding="utf-8")
    board = in_process(tmp_path, robot(range={"sensor": "custom"}))
    board.world.face_wall(1.2)

    class Adc:
        def __init__(self, gpio):
            pass

        def read_u16(self):
            return round(board.world.state()["gap_m"] / 5 * 65535)

    board.load("machine").ADC = Adc
    assert board.run(re.search(r"```python\n(.*?)```", manual, re.S)[1]) is None
    assert 0.2 < board.world.state()["gap_m"] < 0.6
