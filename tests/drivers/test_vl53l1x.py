import zlib

import pytest

from stopline.codes import CLEAR, FAULT, NEAR, VALID
from stopline.drivers.vl53l1x_block import INIT_BLOCK

SDA, SCL, INTERRUPT = 4, 5, 3
STATUS, STREAM_COUNT, IDENTITY = 0x89, 0x8B, 0x10F


def override(rig, register, value):
    """Make one register of the simulated sensor read as that, until it is reset."""
    device = rig.world.wires.buses[SDA, SCL][0]
    registers, read = device.registers, type(device).read

    def tampered(count):
        registers[register] = value
        return read(device, count)

    device.read = tampered


def test_the_init_block_is_sts():
    assert (len(INIT_BLOCK), zlib.crc32(INIT_BLOCK), sum(INIT_BLOCK)) == (91, 0x8419FEB5, 2643)


def test_each_of_the_32_raw_statuses(bench):
    meanings = {
        VALID: (6, 7, 9, 19, 22, 23),
        CLEAR: (4, 5, 12),
        NEAR: (8, 13),
        FAULT: (1, 2, 3, 17),
    }
    rig = bench("vl53l1x", noise=True)
    rig.world.face_wall(1.0)
    rig.listen(0.3)
    for raw in range(32):
        override(rig, STATUS, 0xE0 | raw)
        assert rig.statuses(0.09) == {key for key, raws in meanings.items() if raw in raws}, raw
        override(rig, STATUS, 9)
        assert rig.statuses(0.09) == {VALID}


def test_a_stream_count_that_stands_still_is_a_fault_and_gets_a_reset(bench):
    rig = bench("vl53l1x")
    rig.listen(0.4)
    override(rig, STREAM_COUNT, 77)
    rig.listen(0.05)
    assert rig.listen(0.3) == [(FAULT, 0)]
    assert rig.statuses(0.4) == {VALID}


def test_a_frozen_distance_and_signal_is_a_fault(bench):
    rig = bench("vl53l1x")
    assert rig.statuses(2) == {VALID}
    rig.world.fault("sensor frozen")
    assert FAULT in rig.statuses(1.1)


def test_another_chip_at_the_same_address_is_a_fault(bench):
    rig = bench("vl53l1x")
    rig.listen(0.03)
    override(rig, IDENTITY, 0xEE)
    assert rig.listen(0.27) == [(FAULT, 0)]


@pytest.mark.parametrize(("clocks_needed", "sda", "scl"), [(1, SDA, SCL), (8, 38, 39)])
def test_a_stuck_bus_is_clocked_free_at_the_cost_of_one_fault(bench, clocks_needed, sda, scl):
    rig = bench("vl53l1x", setup={"board": "xrp"}, sda=sda, scl=scl)
    rig.listen(0.4)
    wires, lows = rig.world.wires, []

    def clocked():
        if wires.outputs[scl] == 0:
            lows.append(rig.now_s)
            rig.world.fault("bus stuck", len(lows) < clocks_needed)

    wires.watchers[scl] = clocked
    rig.world.fault("bus stuck")
    statuses = [status for status, _ in rig.listen(0.1)]
    assert statuses[:3] == [FAULT, VALID, VALID]
    assert len(lows) == 9


def test_a_restart_pulls_xshut_low_and_never_drives_it_high(bench):
    rig = bench("vl53l1x", setup={"board": "xrp"}, xshut=44)
    rig.listen(0.4)
    override(rig, STREAM_COUNT, 77)
    levels = set()
    for _ in range(40):
        rig.listen(0.01)
        levels.add(rig.world.wires.outputs.get(44))
    assert levels == {0, None}
    assert rig.statuses(0.4) == {VALID}


def delays_s(rig, seconds):
    """From each result being ready to its delivery."""
    first = len(rig.heard)
    rig.listen(seconds)
    ready_s = [entry[0] for entry in rig.world.history()["readings"]]
    return [at_s - max(s for s in ready_s if s <= at_s) for at_s, *_ in rig.heard[first:]]


def test_with_the_interrupt_pin_each_result_is_delivered_once_and_at_once(bench):
    rig = bench("vl53l1x, wired")
    rig.listen(0.4)
    delays = delays_s(rig, 1)
    assert len(delays) == pytest.approx(25, abs=1)
    assert max(delays) < 0.0006


@pytest.mark.parametrize("level", [0, 1, None])
def test_a_broken_interrupt_wire_costs_only_the_wait_for_the_next_poll(bench, level):
    rig = bench("vl53l1x, wired")
    rig.world.wires.buses[SDA, SCL][0]._interrupt = None
    rig.world.wires.input(INTERRUPT, level)
    rig.listen(0.4)
    delays = delays_s(rig, 1)
    assert len(delays) == pytest.approx(25, abs=1)
    assert 0.0006 < max(delays) < 0.011


def test_noise_on_the_interrupt_wire_repeats_and_invents_nothing(bench):
    rig = bench("vl53l1x, wired")
    rig.world.face_wall(1.0)
    wires = rig.world.wires
    rig.world.clock.every(730, lambda: wires.input(INTERRUPT, 1 - wires.inputs[INTERRUPT]))
    assert set(rig.listen(0.4)) == {(VALID, 1000)}
    readings = rig.listen(1)
    assert set(readings) == {(VALID, 1000)}
    assert len(readings) == pytest.approx(25, abs=1)


def test_after_stop_an_edge_leaves_the_bus_alone(bench):
    rig = bench("vl53l1x, wired")
    rig.listen(0.4)
    rig.pause()
    rig.sensor.stop()
    reads = []
    rig.world.wires.buses[SDA, SCL][0].read = reads.append
    for level in 0, 1:
        rig.world.wires.input(INTERRUPT, level)
        rig.board.sleep(0.01)
    assert reads == []


def test_a_reading_frozen_in_the_blind_zone_gets_a_reset_too(bench):
    rig = bench("vl53l1x")
    rig.world.face_wall(0.03)
    assert rig.statuses(2) == {NEAR}
    rig.world.fault("sensor frozen")
    assert FAULT in rig.statuses(1.1)


@pytest.mark.parametrize(("name", "faults"), [("vl53l1x", 1), ("vl53l1x, wired", 0)])
def test_one_failed_read_loses_no_result(bench, name, faults):
    rig = bench(name)
    rig.listen(0.4)
    device = rig.world.wires.buses[SDA, SCL][0]

    def fail_once(count):
        if count == 3:  # the status and the stream count
            del device.read
            raise OSError(5)
        return type(device).read(device, count)

    device.read = fail_once
    results = len(rig.world.history()["readings"])
    statuses = [status for status, _ in rig.listen(0.2)]
    assert statuses.count(FAULT) == faults
    assert statuses.count(VALID) == len(rig.world.history()["readings"]) - results == 5
