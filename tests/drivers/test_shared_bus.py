"""Several VL53 sensors on one I2C bus."""

import pytest

from stopline.codes import FAULT, VALID
from support.simulated import in_process
from support.workshop import ONE_BUS, robot

WALLS_MM = {"front": 500, "rear": 2340, "left": 1000}
ALL_WELL = {name: {(VALID, mm)} for name, mm in WALLS_MM.items()}


class Bus:
    def __init__(self, folder):
        self.board = in_process(folder, robot() | {"range": ONE_BUS}, noise=False)
        self.world = self.board.world
        self.world.set_room(3, 3)
        self.world.place(2.42, 1.92, 0)
        self.open(self.world.built["wiring"]["ranges"])

    def open(self, ranges):
        self.sensors = self.board.load("stopline.drivers").open_ranges(ranges, {})
        for sensor, wires in zip(self.sensors, ranges, strict=True):
            sensor.start(lambda *reading, name=wires["name"]: self.heard[name].add(reading))

    def listen(self, seconds):
        self.heard = {name: set() for name in WALLS_MM}
        for _ in range(round(seconds * 100)):
            for sensor in self.sensors:
                sensor.service()
            self.board.sleep(0.009)
        return self.heard


@pytest.fixture
def bus(tmp_path):
    bus = Bus(tmp_path)
    assert bus.listen(0.5) == ALL_WELL
    return bus


@pytest.mark.parametrize("names", [["front"], ["rear"], ["front", "left"], list(WALLS_MM)])
@pytest.mark.parametrize("off_s", [0, 0.4])
def test_those_that_lose_power_get_their_addresses_back_and_disturb_no_other(bus, names, off_s):
    for on, seconds in (True, off_s), (False, 0.8):
        for name in names:
            bus.world.fault("sensor unplugged", on, sensor=name)
        for name, heard in bus.listen(seconds).items():
            assert heard <= ALL_WELL[name] | ({(FAULT, 0)} if name in names else set())
    assert bus.listen(0.1) == ALL_WELL


def test_one_that_is_dead_from_the_start_holds_up_no_other(bus):
    bus.world.fault("sensor unplugged", sensor="front")
    bus.open(bus.world.built["wiring"]["ranges"])
    assert bus.listen(0.6) == ALL_WELL | {"front": {(FAULT, 0)}}


def test_a_stuck_bus_is_a_fault_of_all_and_all_recover(bus):
    bus.world.fault("bus stuck")
    assert bus.listen(0.4) == {name: {(FAULT, 0)} for name in WALLS_MM}
    bus.world.fault("bus stuck", False)
    bus.listen(0.6)
    assert bus.listen(0.1) == ALL_WELL


def test_one_can_be_opened_alone_as_check_does(bus):
    bus.open(bus.world.built["wiring"]["ranges"][2:])
    assert bus.listen(0.5) == {"front": set(), "rear": set(), "left": ALL_WELL["left"]}


def test_with_a_broken_xshut_wire_no_sensor_is_taken_for_another(bus):
    left = bus.world.wires.buses[4, 5][2]
    left._xshut = None
    left._reset()
    del bus.world.wires.watchers[ONE_BUS[2]["xshut"]]
    bus.open(bus.world.built["wiring"]["ranges"])
    assert bus.listen(0.6) == {name: {(FAULT, 0)} for name in WALLS_MM}
