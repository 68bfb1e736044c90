"""Robots with more than one range sensor."""

import pytest

from support.mishaps import drive, drives_begun, fault, kit, moments, program, sonars
from support.simulated import BRAKED, in_process

CUSTOM = {"sensor": "custom", "period_s": 0.02}
OWN_SENSOR = """
import time
from stopline import Robot, codes
class Steady:
    def __init__(self, mm): self.mm = mm
    def start(self, deliver): self.deliver = deliver
    def service(self): self.deliver(codes.VALID, self.mm)
    def tick(self, now_ms): pass
    def flush(self): pass
    def stop(self): pass
with Robot(sensor={}) as robot:
    time.sleep(0.5)
    seen = robot.distances_mm
"""


def with_ranges(**ranges):
    tables = [{"name": name} | table for name, table in ranges.items()]
    return kit() | {"range": tables}


def test_four_kinds_of_sensor_each_give_their_own_distance(tmp_path):
    table = with_ranges(
        rear={"sensor": "hc-sr04", "facing_deg": 180, "trigger": 2, "echo": 3},
        left={"sensor": "tf-luna", "facing_deg": 90, "tx": 4, "rx": 5},
        front={"sensor": "vl53l1x", "sda": 16, "scl": 17},
        right={"sensor": "tfmini-s", "facing_deg": -90, "tx": 0, "rx": 1},
    )
    board = in_process(tmp_path, table, noise=False)
    board.world.place(2.42, 1.08, 0)
    body = "time.sleep(0.5)\nseen, ahead = robot.distances_mm, robot.distance_mm"
    assert board.run(program(body, effort=0)) is None
    walls_mm = {"rear": 2340, "left": 1840, "front": 500, "right": 1000}
    assert board.scope["seen"] == pytest.approx(walls_mm, abs=3)
    assert board.scope["ahead"] == pytest.approx(500, abs=3)


def test_a_sensor_with_nothing_in_sight_gives_none(tmp_path):
    board = in_process(tmp_path, sonars(2), noise=False)
    board.world.fault("echo lost", sensor="s1")
    board.run(program("time.sleep(0.5)\nseen = robot.distances_mm", effort=0))
    assert board.scope["seen"] == {"s0": pytest.approx(2000, abs=3), "s1": None}


def test_a_rear_sonar_stops_a_reversing_robot(tmp_path):
    board = in_process(tmp_path, sonars(2))
    board.world.place(1.2, 1.5, 0)
    board.run(program("time.sleep(3)\nprint(robot.reason)", effort=-0.6))
    assert board.output.startswith("neuron")
    assert 0.28 < board.world.state()["x_m"] < 0.7


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("death", ["sensor unplugged", "echo latched"])
def test_any_sonar_that_dies_brakes_within_three_of_its_periods(count, death):
    for at_s in moments(3):
        outcome = drive(
            lambda world: world.fault(death, sensor="s1"),
            at_s,
            sonars(count),
            program("time.sleep(2)"),
            wall_m=2.5,
        )
        assert outcome.brake_delay_s <= max(3 * 0.04 * count, 0.25)
        assert outcome.last_reason == "sensor fault"


def test_one_dead_sensor_latches_though_the_other_works():
    table = with_ranges(
        front={"sensor": "hc-sr04", "trigger": 2, "echo": 3},
        rear={"sensor": "vl53l1x", "facing_deg": 180, "sda": 4, "scl": 5},
    )
    outcome = drive(fault("bus stuck"), 0.3, table, program("time.sleep(1)"))
    assert outcome.last_reason == "sensor fault"


def test_a_lone_sensor_of_your_own_takes_the_custom_place(tmp_path):
    front = {"sensor": "hc-sr04", "trigger": 2, "echo": 3}
    table = with_ranges(front=front, rear=CUSTOM | {"facing_deg": 180})
    board = in_process(tmp_path, table, noise=False)
    assert board.run(OWN_SENSOR.format("Steady(700)")) is None
    assert board.scope["seen"] == pytest.approx({"front": 2000, "rear": 700}, abs=3)


@pytest.mark.parametrize(
    ("sensors", "complaint"),
    [
        ("{'a': Steady(600), 'b': Steady(700)}", None),
        ("Steady(600)", "pass it as Robot(sensor={'b': ...})"),
        ("{'a': Steady(600), 'c': Steady(700)}", "no sensor 'c', only ['a', 'b']"),
    ],
)
def test_several_sensors_of_your_own_are_passed_by_name(tmp_path, sensors, complaint):
    board = in_process(tmp_path, with_ranges(a=CUSTOM, b=CUSTOM | {"facing_deg": 180}))
    error = board.run(OWN_SENSOR.format(sensors))
    if complaint:
        assert complaint in str(error)
        assert (drives_begun(board.world), board.world.state()["motors"]) == (0, BRAKED)
    else:
        assert board.scope["seen"] == {"a": 600, "b": 700}
