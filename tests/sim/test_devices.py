"""Each device against its maker's figures, driven pin by pin."""

import struct

import pytest

from stopline_host.config import kit_table
from support.mishaps import sonars

LIDAR = {"tx": 4, "rx": 5}


def with_range(**sensor):
    return kit_table("pico-drv8833") | {"range": sensor}


def ping(board, machine, trigger_us=10, pins=(2, 3)):
    trigger = machine.Pin(pins[0], machine.Pin.OUT, value=0)
    trigger(1)
    board.load("time").sleep_us(trigger_us)
    trigger(0)
    return machine.time_pulse_us(machine.Pin(pins[1], machine.Pin.IN), 1, 50_000)


def test_a_sonar_echo_lasts_58_us_a_centimetre(bench):
    board, machine = bench()
    board.world.face_wall(1.0)
    assert ping(board, machine) == pytest.approx(5800, abs=1)


def test_a_sonar_ignores_a_trigger_under_10_us(bench):
    assert ping(*bench(), trigger_us=4) == -2


@pytest.mark.parametrize(("slant_deg", "width_us"), [(10, 5712), (45, 38_000)])
def test_a_sonar_loses_a_slanted_wall(bench, slant_deg, width_us):
    board, machine = bench()
    board.world.face_wall(1.0, slant_deg)
    assert ping(board, machine) == pytest.approx(width_us, abs=1)


@pytest.mark.parametrize(("fault", "result"), [("sensor unplugged", -2), ("echo latched", -1)])
def test_a_broken_sonar_times_out_and_recovers(bench, fault, result):
    board, machine = bench()
    board.world.fault(fault)
    assert ping(board, machine) == result
    board.world.fault(fault, False)
    assert ping(board, machine) == pytest.approx(11_600, abs=1)


def test_a_ghost_replaces_just_the_readings_asked_for(bench):
    board, machine = bench()
    board.world.ghost(0.5, 2)
    assert [round(ping(board, machine) / 58) for _ in range(3)] == [50, 50, 200]


@pytest.mark.parametrize(("pause_s", "width_us"), [(0, 2440), (0.035, 13_572)])
def test_a_sonar_hears_another_ones_ping_while_that_is_about(bench, pause_s, width_us):
    board, machine = bench(sonars(2))
    board.world.face_wall(0.5)
    assert ping(board, machine) == pytest.approx(2900, abs=1)
    board.sleep(pause_s)
    assert ping(board, machine, pins=(16, 17)) == pytest.approx(width_us, abs=50)


def test_a_fault_or_a_ghost_can_strike_one_sensor(bench):
    board, machine = bench(sonars(2))
    board.world.fault("sensor unplugged", sensor="s0")
    board.world.ghost(0.3, sensor="s1")
    assert ping(board, machine) == -2
    board.sleep(0.04)
    assert ping(board, machine, pins=(16, 17)) == pytest.approx(1740, abs=1)
    with pytest.raises(ValueError, match="no such sensor: rear"):
        board.world.ghost(0.3, sensor="rear")


def test_a_pet_is_seen_only_while_it_crosses(bench):
    board, machine = bench()
    board.world.cross_pet(0.6, speed_mps=0.5, pause_s=1)
    seen_cm = []
    for _ in range(3):
        seen_cm.append(round(ping(board, machine) / 58))
        board.sleep(1.5)
    assert seen_cm == [200, 60, 200]


def next_frame(board, uart):
    uart.read(uart.any())
    board.sleep(0.01)
    return uart.read(uart.any())


@pytest.mark.parametrize(("sensor", "nothing"), [("tf-luna", 0), ("tfmini-s", 65535)])
def test_a_lidar_streams_checksummed_frames(bench, sensor, nothing):
    board, machine = bench(with_range(sensor=sensor, **LIDAR))
    uart = machine.UART(1, 115_200, **LIDAR)
    board.world.face_wall(1.23)
    frame = next_frame(board, uart)
    assert frame[:4] == b"\x59\x59\x7b\x00"
    assert frame[8:] == bytes([sum(frame[:8]) & 255])
    board.world.fault("echo lost")
    distance, amplitude = struct.unpack_from("<HH", next_frame(board, uart), 2)
    assert distance == nothing
    assert amplitude < 100


@pytest.mark.parametrize(("needs_save", "before_saving"), [(False, 2000), (True, 200)])
def test_a_lidar_changes_units_at_once_or_when_saved(bench, needs_save, before_saving):
    board, machine = bench(with_range(sensor="tfmini-s", **LIDAR), lidar_needs_save=needs_save)
    uart = machine.UART(1, 115_200, **LIDAR)
    for command, reply, distance in (
        ("5a0505066a", "5a0505066a", before_saving),
        ("5a04116f", "5a05110070", 2000),
    ):
        uart.write(bytes.fromhex(command))
        assert bytes.fromhex(reply) in next_frame(board, uart)
        assert struct.unpack_from("<H", next_frame(board, uart), 2) == (distance,)


def test_a_uart_keeps_only_its_fifo_while_interrupts_are_off(bench):
    board, machine = bench(with_range(sensor="tf-luna", **LIDAR))
    uart = machine.UART(1, 115_200, **LIDAR)
    board.world.hang(0.1)
    board.sleep(0.001)
    assert uart.any() == 32


def test_a_vl53l1x_ranges_through_its_registers(bench):
    board, machine = bench(with_range(sensor="vl53l1x", sda=4, scl=5))
    i2c = machine.I2C(0, sda=4, scl=5)

    def read(index, count):
        return int.from_bytes(i2c.readfrom_mem(0x29, index, count, addrsize=16))

    board.sleep(0.002)
    assert read(0x010F, 2) == 0xEACC
    i2c.writeto(0x29, b"\x00\x30\x01")  # ready is active high
    i2c.writeto(0x29, b"\x00\x5e\x00\x60")  # 33 ms
    i2c.writeto(0x29, b"\x00\x87\x40")
    assert read(0x0031, 1) & 1 == 0
    board.sleep(0.07)
    assert (read(0x0031, 1) & 1, read(0x0089, 1), read(0x0096, 2)) == (1, 9, 2000)
    i2c.writeto(0x29, b"\x00\x86\x01")
    assert read(0x0031, 1) & 1 == 0
    for fault, code in (("sensor unplugged", 5), ("bus stuck", 110)):
        board.world.fault(fault)
        with pytest.raises(OSError, match=str(code)):
            read(0x0031, 1)


@pytest.mark.parametrize(
    ("kit", "levels", "state", "duty"),
    [
        ("pico-drv8833", {6: 1, 7: 0}, "drive", 1),
        ("pico-drv8833", {6: 0, 7: 1}, "drive", -1),
        ("pico-drv8833", {6: 1, 7: 1}, "brake", 0),
        ("pico-drv8833", {6: 0, 7: 0}, "coast", 0),
        ("maker-pi-rp2040", {8: 0, 9: 0}, "brake", 0),
        ("maker-pi-rp2040", {8: 1, 9: 1}, "coast", 0),
        ("xrp-beta", {6: 1, 7: 1}, "drive", 1),
        ("xrp-beta", {6: 1, 7: 0}, "brake", 0),
        ("pico-l298n", {6: 1, 7: 0, 10: 1}, "drive", 1),
        ("pico-l298n", {6: 0, 7: 0, 10: 1}, "brake", 0),
        ("pico-l298n", {6: 1, 7: 1, 10: 0}, "coast", 0),
    ],
)
def test_each_bridge_follows_its_truth_table(bench, kit, levels, state, duty):
    board, machine = bench(kit)
    for gpio, level in levels.items():
        machine.Pin(gpio, machine.Pin.OUT, value=level)
    truth = board.world.state()
    assert (truth["motors"][0], truth["duty"][0]) == (state, duty)


def set_motors(machine, first, second):
    for gpio, level in ((6, first), (7, second), (8, first), (9, second)):
        machine.Pin(gpio, machine.Pin.OUT, value=level)


def test_a_brake_stops_shorter_than_a_weak_one_and_that_than_a_coast(bench):
    rolls_m = []
    for weak, level in ((False, 1), (True, 1), (False, 0)):
        board, machine = bench()
        board.world.fault("weak brakes", weak)
        set_motors(machine, 1, 0)
        board.sleep(1)
        set_motors(machine, level, level)
        gap_m = board.world.state()["gap_m"]
        board.sleep(2)
        rolls_m.append(gap_m - board.world.state()["gap_m"])
    assert 0 < 2 * rolls_m[0] < rolls_m[1] < rolls_m[2]


def test_a_crash_is_recorded_once_and_presses_the_bumper(bench):
    board, machine = bench("demo")
    bumper = machine.Pin(14, machine.Pin.IN, machine.Pin.PULL_UP)
    set_motors(machine, 1, 0)
    assert bumper() == 1
    board.sleep(3)
    [(_, impact_mps)] = board.world.state()["collisions"]
    assert impact_mps == pytest.approx(1.8, abs=0.02)
    assert bumper() == 0
    set_motors(machine, 0, 1)
    board.sleep(0.2)
    assert bumper() == 1


def test_lifted_wheels_turn_and_give_one_edge_a_count(bench):
    board, machine = bench(body={"metres_per_count": 0.001})
    first, second = machine.Pin(10, machine.Pin.IN), machine.Pin(11, machine.Pin.IN)
    edges = []
    for pin in (first, second):
        pin.irq(lambda _: edges.append((first(), second())), hard=True)
    board.world.lift()
    set_motors(machine, 1, 0)
    board.sleep(0.5)
    set_motors(machine, 1, 1)
    board.sleep(1)
    truth = board.world.state()
    assert truth["gap_m"] == pytest.approx(2.0)
    assert len(edges) == round(truth["wheel_m"][0] * 1000) > 200
    assert edges[:4] == [(1, 0), (1, 1), (0, 1), (0, 0)]
