import zlib

from stopline.codes import CLEAR, FAULT, NEAR, VALID
from stopline.drivers.vl53l0x_tuning import TUNING

READY, STATUS, RANGE_HIGH, IDENTITY = 0x13, 0x14, 0x1E, 0xC0


def override(rig, values):
    """Make those registers of the simulated sensor read as that."""
    (device,) = rig.world.wires.buses[4, 5]

    def tampered(count):
        for register, value in values.items():
            device.registers[register] = value
        return type(device).read(device, count)

    device.read = tampered


def facing_a_wall(bench, **options):
    rig = bench("vl53l0x", **options)
    rig.world.face_wall(0.5)
    assert rig.statuses(0.4) == {VALID}
    return rig


def test_the_tuning_is_sts():
    assert (len(b"".join(TUNING)), zlib.crc32(b"".join(TUNING))) == (160, 0x3C8D20A1)


def test_each_of_the_16_raw_statuses(bench):
    meanings = {VALID: (6, 9, 11), CLEAR: (4,), NEAR: (8, 10), FAULT: (1, 2, 3)}
    rig = facing_a_wall(bench)
    for raw in range(16):
        override(rig, {STATUS: 0x87 | raw << 3})
        assert rig.statuses(0.07) == {key for key, raws in meanings.items() if raw in raws}, raw
        override(rig, {})
        assert rig.statuses(0.07) == {VALID}


def test_8190_is_no_distance_even_with_a_good_status(bench):
    rig = facing_a_wall(bench)
    override(rig, {RANGE_HIGH: 0x1F, RANGE_HIGH + 1: 0xFE})
    assert rig.statuses(0.1) == {CLEAR}


def test_a_result_that_cannot_be_cleared_is_never_repeated(bench):
    rig = facing_a_wall(bench)
    override(rig, {READY: 0x44})
    assert rig.listen(0.3) == [(FAULT, 0)]


def test_a_frozen_distance_and_signal_is_a_fault(bench):
    rig = facing_a_wall(bench)
    assert rig.statuses(1) == {VALID}
    rig.world.fault("sensor frozen")
    assert FAULT in rig.statuses(0.9)


def test_another_chip_at_the_same_address_is_a_fault(bench):
    rig = bench("vl53l0x")
    override(rig, {IDENTITY: 0xEA})
    assert rig.statuses(0.6) == {FAULT}


def test_a_start_that_is_cut_short_anywhere_can_be_made_again(bench):
    rig = facing_a_wall(bench)
    for stages in range(1, 26, 2):
        rig.sensor.start(rig.sensor.deliver)
        rig.listen(stages / 100)
        rig.sensor.start(rig.sensor.deliver)
        assert rig.statuses(0.35) == {VALID}, stages
