"""The host's client against the whole firmware, on the simulator's clock."""

import random
import struct
from binascii import crc_hqx

import numpy as np
import pytest
from serial import SerialException

from stopline import codes
from stopline.core import state
from stopline.runtime import link
from stopline_host.config import kit_table
from stopline_host.live.client import Client, NoAnswerError
from stopline_host.live.driving import POLL_S
from stopline_host.live.recording import Recording
from stopline_host.runs import read_run, replay
from support.logs import steps_of
from support.simulated import in_process

LINK_LOST = codes.REASONS.index("link lost")


class Bench:
    """A robot inside `with`, and the host's serial port to it."""

    def __init__(self, folder, session="standby.Standby()", radio=False):
        table = kit_table("pico-drv8833") | ({"link": {"tx": 0, "rx": 1}} if radio else {})
        self.folder = folder
        self.board = board = in_process(folder, table)
        self.world = board.world
        self.world.set_room(30, 3)
        self.world.face_wall(20)
        self._session = session
        self.start()
        self._send = self.world.radio.send if radio else board.type
        self._take = self.world.radio.take if radio else board.take_output
        self.to_board = self.to_host = bytes  # what the line does to the bytes on it
        self.shown = []
        self.client = Client(self, self.shown.append, self.clock)

    def start(self):
        program = "from stopline import Robot, standby\n"
        program += f"robot = Robot(session={self._session}).__enter__()"
        assert self.board.run(program) is None
        self.robot = self.board.scope["robot"]
        self.board.take_output()

    def end(self):
        assert self.board.run("robot.__exit__(None, None, None)") is None
        return read_run(max((self.folder / "runs").iterdir()))

    def clock(self):
        return self.world.clock.now_us / 1e6

    def write(self, data):
        self._send(self.to_board(data))

    def read(self, _size):
        self.board.sleep(0.004)
        self.board.console.drain()
        return self.to_host(self._take())

    def drive(self, duties, seconds):
        self.client.duties = duties
        until_s = self.clock() + seconds
        while (now_s := self.clock()) < until_s:
            self.client.exchange()
            self.client.listen(now_s + POLL_S)

    @property
    def motors(self):
        return set(self.world.state()["motors"])

    def braked_at_s(self):
        time_s, left, right, *_ = self.world.history()["motors"][-1]
        assert left == right == "brake"
        return time_s


@pytest.fixture
def driven(tmp_path, request):
    bench = Bench(tmp_path, radio=getattr(request, "param", False))
    bench.drive((50, 50), 1)
    assert bench.motors == {"drive"}
    return bench


def noise(seed, count):
    return random.Random(seed).randbytes(count).replace(b"\x03", b"#")


@pytest.mark.parametrize("phase_s", [0, 0.003, 0.012, 0.027])
@pytest.mark.parametrize("driven", [False, True], ids=["usb", "radio"], indirect=True)
def test_a_silent_host_brakes_the_robot_within_300_ms_and_latches(driven, phase_s):
    driven.board.sleep(phase_s)
    driven.client.exchange()
    silent_s = driven.clock() - 0.02  # the request left before the answer came
    driven.board.sleep(1)
    assert 0.15 < driven.braked_at_s() - silent_s <= 0.3
    assert driven.robot.reason == "link lost"
    driven.drive((50, 50), 1.5)
    assert driven.motors == {"brake"}
    driven.client.send(codes.RESUME)
    driven.drive((50, 50), 1)
    assert driven.motors == {"drive"}


@pytest.mark.parametrize("fault", ["cable pulled", "port unread"])
def test_a_host_that_cannot_hear_cannot_drive_and_never_stalls_the_robot(driven, fault):
    driven.world.fault(fault)
    failed_s = driven.clock()
    request = driven.client._request(0, 0)
    for _ in range(100):
        driven.write(request)
        driven.board.sleep(POLL_S)
    assert driven.braked_at_s() - failed_s <= 0.3
    assert driven.robot.reason == "link lost"
    driven.world.fault(fault, False)
    assert driven.client.fetch_header()[1].reason == LINK_LOST
    run = driven.end()
    moving = slice(np.argmax(run.left_duty != 0), np.argmax(run.reason == LINK_LOST) + 20)
    assert not (run.events[moving] & codes.LATE).any()
    assert driven.world.state()["resets"] == []


def test_requests_that_waited_in_a_buffer_do_not_put_off_the_brake(driven):
    driven.client.exchange()
    driven.write(driven.client._request(0, 0))
    silent_s = driven.clock()
    driven.world.busy(0.15)
    driven.board.sleep(1)
    assert driven.braked_at_s() - silent_s <= 0.3


def test_garbage_and_requests_with_one_wrong_bit_move_nothing(tmp_path):
    bench = Bench(tmp_path)
    bench.client.fetch_header()
    bench.client.duties = 100, 100
    good = bytes.fromhex(bench.client._request(0, 0)[1:-1].decode())
    for bit in range(8 * len(good)):
        bad = (int.from_bytes(good) ^ 1 << bit).to_bytes(len(good))
        bench.write(noise(bit, 20) + b"#%s\r" % bad.hex().encode())
        bench.board.sleep(0.03)
    assert bench.world.state()["wheel_m"] == pytest.approx([0, 0], abs=1e-6)
    assert bench.robot.reason == "idle"
    bench.write(b"#%s\r" % good.hex().encode())
    bench.drive((100, 100), 0.5)
    assert bench.motors == {"drive"}


def test_garbage_alone_does_not_keep_a_drive_alive(driven):
    silent_s = driven.clock()
    for seed in range(50):
        driven.write(noise(seed, 25) + b"#\r")
        driven.board.sleep(0.01)
    assert driven.braked_at_s() - silent_s <= 0.3


def test_a_host_cannot_raise_the_controllers_own_events(driven):
    body = struct.pack(link.REQUEST, 0, 9, codes.BUMPER | codes.PAUSED, 128, 128, 0, 0)
    driven.write(b"#%s%04x\r" % (body.hex().encode(), crc_hqx(body, 0)))
    driven.drive((50, 50), 0.2)
    assert driven.robot.reason == "clear"


@pytest.mark.parametrize("lost", ["to_board", "to_host"])
def test_a_lost_frame_neither_stops_the_drive_nor_loses_or_repeats_a_label(driven, lost):
    def drop_one(data):
        if data:
            setattr(driven, lost, bytes)
        return b""

    setattr(driven, lost, drop_one)
    driven.client.send(codes.MARK_MISS)
    driven.drive((50, 50), 1)
    assert driven.robot.reason == "clear"
    assert np.count_nonzero(driven.end().events & codes.MARK_MISS) == 1


def test_saving_a_stop_with_the_key_still_held_is_no_lost_link(driven):
    driven.world.face_wall(1.0)
    erases = driven.world.state()["erases"]
    driven.drive((50, 50), 6)
    assert driven.world.state()["erases"] > erases
    driven.drive((-50, -50), 0.5)
    assert driven.world.state()["speed_mps"] < 0


def test_a_cruise_that_the_host_took_over_does_not_come_back(tmp_path):
    bench = Bench(tmp_path)
    bench.robot._session.cruise()
    bench.drive((0, 0), 0.5)
    bench.board.sleep(3)
    assert (bench.motors, bench.robot.reason) == ({"brake"}, "idle")


def test_a_users_program_can_be_stopped_but_not_driven(tmp_path):
    bench = Bench(tmp_path, "None")
    bench.robot.drive(0.4, 0.4)
    bench.drive((-100, -100), 0.5)
    assert bench.world.state()["speed_mps"] > 0
    bench.client.send(codes.STOP)
    bench.drive(None, 0.1)
    assert (bench.motors, bench.robot.reason) == ({"brake"}, "stop button")


def test_a_board_that_does_not_read_is_sent_too_little_to_shut_out_ctrl_c(driven):
    driven.end()
    driven.board.take_output()
    with pytest.raises(NoAnswerError, match="has not answered for 10 s"):
        driven.drive((50, 50), 11)
    assert len(driven.board.console.received) < 512 / 2


def assert_is_a_copy(path, own, at_least_s):
    live = read_run(path)
    assert live.id == own.id
    assert live.time_s[-1] - live.time_s[0] >= at_least_s
    assert (len(live.segments), live.damaged_bytes) == (1, 0)
    theirs = dict(zip(own.step.tolist(), steps_of(own), strict=True))
    assert steps_of(live) == [theirs[number] for number in live.step.tolist()]
    assert np.array_equal(replay(live).decision, live.decision)
    return live


@pytest.mark.parametrize("radio", [False, True], ids=["usb", "radio"])
def test_a_recording_equals_the_boards_log_through_noise_and_printing(tmp_path, radio):
    bench = Bench(tmp_path, "None", radio)
    bench.world.face_wall(3.5)
    bench.robot.drive(0.5, 0.5)
    rng = random.Random(2)
    bench.to_host = bench.to_board = lambda data: data[: -3 if rng.random() < 0.1 else None]
    recording = Recording(bench.client, tmp_path / "host")
    recording.follow(12, lambda _: bench.board.console.write_text("half a line, @ "))
    assert bench.robot.reason == "neuron"
    live = assert_is_a_copy(recording.paths[0], bench.end(), 12)
    assert not live.end_lost


def test_the_programs_printing_is_shown_whole_and_without_control_codes(tmp_path):
    bench = Bench(tmp_path, "None")
    for text in "gap: @1", "2 mm\x1b[2J", "\n":
        bench.board.console.write_text(text)
        bench.client.fetch_header()
    assert bench.shown == ["gap: @12 mm[2J"]


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SerialException])
def test_ctrl_c_or_a_pulled_cable_keeps_all_that_was_recorded(tmp_path, ending):
    bench = Bench(tmp_path, "None")
    bench.robot.drive(0.5, 0.5)
    end_s = bench.clock() + 3

    def line(data):
        if bench.clock() >= end_s:
            bench.to_host = bytes
            raise ending
        return data

    bench.to_host = line
    recording = Recording(bench.client, tmp_path / "host")
    recording.follow(None, lambda _: None)
    bench.board.sleep(1)
    assert bench.motors == {"drive"}
    live = assert_is_a_copy(recording.paths[0], bench.end(), 2.9)
    assert live.end_lost == (ending is SerialException)


def test_a_second_run_gets_a_second_file_and_the_repl_ends_the_recording(tmp_path):
    bench = Bench(tmp_path, "None")
    recording = Recording(bench.client, tmp_path / "host")
    recording.catch_up()
    bench.robot.__exit__(None, None, None)
    bench.start()
    recording.catch_up()
    bench.board.run("robot.__exit__(None, None, None); 1 / 0")
    assert "ZeroDivisionError" in recording.follow(None, lambda _: None)
    first, second = map(read_run, recording.paths)
    assert first.id != second.id
    assert min(len(first), len(second)) > 0


def test_a_host_that_fell_behind_the_buffer_records_a_gap(tmp_path):
    bench = Bench(tmp_path, "None")
    bench.robot.drive(0.3, 0.3)
    recording = Recording(bench.client, tmp_path / "host")
    recording.catch_up()
    log = bench.robot._session.log
    for i in range(20_000):
        log.state[state.LEFT_COUNTS] = i % 2
        log.record()
    recording.catch_up()
    (gap,) = read_run(recording.paths[0]).gaps
    assert (gap.cause, gap.steps > 15_000) == ("link", True)


def test_a_press_just_after_the_host_let_go_is_a_stop(tmp_path):
    bench = Bench(tmp_path)
    bench.drive((60, 60), 1.5)
    bench.world.after(0.8, "press_button")
    bench.drive((0, 0), 1.3)
    assert bench.robot.reason == "stop button"
