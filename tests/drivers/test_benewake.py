import random
import struct
from itertools import pairwise

import pytest

from stopline.codes import CLEAR, FAULT, NEAR, VALID

TX, RX = 4, 5
CM, MM, SAVE = "5a05050165", "5a0505066a", "5a04116f"
MANUAL_FRAME = bytes.fromhex("59 59 7B 00 E8 03 C8 08 E8")  # 123 units


def frame(mm, amplitude=1000):
    body = b"YY" + struct.pack("<HHH", mm, amplitude, 2248)
    return body + bytes([sum(body) & 255])


def hear(rig, *bursts):
    """What is delivered for these bytes, with the line idle after each burst."""
    if not rig.heard:
        rig.listen(0.1)
        rig.pause()
    rig.world.fault("sensor unplugged")
    first = len(rig.heard)
    for burst in bursts:
        rig.world.wires.on_bytes(RX, burst)
        rig.board.sleep(0.0005)
    return [reading[1:] for reading in rig.heard[first:]]


@pytest.mark.parametrize(
    ("name", "mm", "amplitude", "status"),
    [
        ("tf-luna", 0, 99, CLEAR),
        ("tf-luna", 1230, 100, VALID),
        ("tf-luna", 0, 5000, NEAR),
        ("tf-luna", 1230, 32768, VALID),
        ("tf-luna", 1230, 32769, FAULT),
        ("tf-luna", 1230, 65535, NEAR),
        ("tfmini-s", 65535, 50, CLEAR),
        ("tfmini-s", 65534, 65535, NEAR),
        ("tfmini-s", 65532, 50, FAULT),
        ("tfmini-s", 1230, 40000, VALID),
        ("tfmini-s", 20_000, 1000, FAULT),
    ],
)
def test_each_status_in_the_manuals(bench, name, mm, amplitude, status):
    assert hear(bench(name), frame(mm, amplitude)) == [(status, 1230 * (status == VALID))]


def test_a_frame_is_delivered_once_wherever_it_is_split(bench):
    rig = bench("tfmini-s")
    for cut in range(1, 9):
        assert hear(rig, MANUAL_FRAME[:cut], MANUAL_FRAME[cut:], b"Y") == [(VALID, 123)]


def test_no_flipped_bit_passes(bench):
    number = int.from_bytes(MANUAL_FRAME)
    damaged = [(number ^ 1 << bit).to_bytes(9) + bytes(8) for bit in range(72)]
    assert hear(bench("tf-luna"), *damaged) == []


def test_garbage_and_half_frames_cost_only_themselves(bench):
    rig, rng = bench("tfmini-s"), random.Random(1)
    for _ in range(300):
        junk = bytes(rng.choice(b"YYY\x00\x5a\xb2") for _ in range(rng.randrange(150)))
        mm = rng.choice([0x159, 0x1059, 300])
        burst = junk + MANUAL_FRAME[: rng.randrange(9)] + frame(mm, 0x5959)
        assert hear(rig, burst) == [(VALID, mm)]


def test_two_half_frames_whose_checksum_happens_to_fit_are_not_a_frame(bench):
    halves = (frame(2000, amplitude)[:5] * 2 for amplitude in range(256, 512))
    joined = next(data for data in halves if sum(data[:8]) & 255 == data[8])
    assert hear(bench("tfmini-s"), joined) == []


def test_of_a_backlog_only_the_newest_frame_is_delivered(bench):
    backlog = b"".join(frame(mm) for mm in range(1000, 800, -10))
    assert hear(bench("tf-luna"), backlog) == [(VALID, 810)]


def saved(rig, *commands):
    """Leave these settings in the sensor, as an earlier project may have. Returns what it is
    sent from then on."""
    wires, sent = rig.world.wires, []
    for command in (*commands, SAVE):
        wires.transmit(TX, bytes.fromhex(command))
    receive = wires.receivers[TX]
    wires.receivers[TX] = lambda data: (sent.append(data.hex()), receive(data))
    return sent


@pytest.mark.parametrize("name", ["tf-luna", "tfmini-s"])
@pytest.mark.parametrize("unit", [CM, MM])
def test_a_saved_unit_rate_and_muting_are_set_right_at_each_restart(bench, name, unit):
    rig = bench(name)
    sent = saved(rig, unit, "5a06030a006d", "5a05070066")
    rig.world.face_wall(0.9)
    for _ in range(2):
        assert set(rig.listen(0.3)) == {(VALID, 900)}
        assert len(rig.listen(0.1)) == pytest.approx(10, abs=1)
        rig.world.fault("sensor unplugged")
        rig.listen(0.15)
        rig.world.fault("sensor unplugged", False)
    assert MM in sent
    assert SAVE not in sent


@pytest.mark.parametrize(("unit", "read_mm"), [(MM, 1200), (CM, 120)])
def test_a_sensor_that_obeys_only_after_a_save_never_reads_too_far(bench, unit, read_mm):
    rig = bench("tfmini-s", setup={"lidar_needs_save": True})
    saved(rig, unit)
    rig.world.face_wall(1.2)
    assert set(rig.listen(0.3)) == {(VALID, read_mm)}


@pytest.mark.parametrize("unit", [CM, MM])
def test_a_sensor_that_cannot_hear_the_board_is_not_believed(bench, unit):
    rig = bench("tf-luna")
    saved(rig, unit)
    rig.board.sleep(0.01)  # for its answers to those
    rig.world.wires.receivers[TX] = lambda data: None
    assert rig.listen(0.5) == []


@pytest.mark.parametrize("answers_s", [0.03, 0.1, 1.0])
def test_a_sensor_that_is_slow_to_answer_is_waited_for(bench, answers_s):
    rig = bench("tfmini-s", setup={"lidar_answers_s": answers_s})
    rig.world.face_wall(0.9)
    assert set(rig.listen(0.4 + answers_s)) == {(VALID, 900)}


def test_the_next_command_waits_100_ms_for_the_answer_to_the_last(bench):
    rig, sent_s = bench("tfmini-s"), []
    rig.world.wires.receivers[TX] = lambda data: sent_s.append(rig.now_s)
    rig.listen(0.5)
    assert len(sent_s) > 3
    assert min(later - earlier for earlier, later in pairwise(sent_s)) > 0.1
