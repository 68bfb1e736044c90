"""`drive` and `record` in a real terminal, against real MicroPython running the deployed files."""

import re
import signal
import subprocess
import sys
import termios
import time
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stopline import codes
from stopline_host.board import Board, connect
from stopline_host.board.deploy import deploy_to
from stopline_host.commands.ports import plugged_in, reach
from stopline_host.config import kit_table
from stopline_host.live.client import Answer, Client
from stopline_host.live.driving import Controls
from stopline_host.live.keyboard import keyboard, keys_in
from stopline_host.live.view import View, summary_of
from stopline_host.profile import Profile, SensorProfile
from stopline_host.runs import read_run, replay
from stopline_host.sim.port import SimRobot
from support.logs import RunWriter
from support.simulated import BRAKED, robot_config
from support.terminal import Terminal

# A starved test machine is a silent host, so resume is held along with the direction.
FORWARD, BACKWARD = "r\x1b[A", "rs"
CHATTER = b"""
import time
from stopline import Robot
with Robot() as robot:
    robot.drive(0.4, -0.4)
    while True:
        print("[bold]spinning", robot.reason)
        time.sleep(0.05)
"""


@pytest.fixture
def deploy(stopline):
    def deploy(kit="pico-drv8833", app=None):
        with reach("sim") as board:
            deploy_to(board, robot_config(kit), app=app)

    return deploy


def only_run(pattern="*.stoplog"):
    (path,) = Path("runs").rglob(pattern)
    run = read_run(path)
    assert np.array_equal(replay(run).decision, run.decision)
    return run


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_drive_stops_at_a_wall_takes_labels_and_leaves_one_whole_run(stopline, deploy):
    deploy()
    with Terminal("drive", "--port", "sim") as terminal:
        terminal.expect(r"Distance +(1\.9|2\.0)\d m.*\n.*\n.*\|.* 0.00, threshold 0.22")
        terminal.expect(r"brake: neuron \(0\.[3-6]\d m\)", holding=FORWARD)
        terminal.type("f")
        terminal.expect("labelled a false alarm")
        terminal.expect(r"Speed +-0\.[1-9]", holding=BACKWARD)
        terminal.expect("STOPPED: stop button; press r", holding="r ")
        terminal.type("-")
        terminal.expect("at 40% power")
        terminal.type("mq")
        assert terminal.finish() == 0
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    stopline("pull", "--port", "sim")
    run = only_run()
    assert run.notes() == []
    for label in codes.MARK_FALSE_ALARM, codes.MARK_MISS:
        assert np.count_nonzero(run.events & label) == 1


def test_drive_starts_a_robot_from_the_repl_and_its_death_brakes_the_robot(deploy):
    deploy()
    with SimRobot() as robot:
        with connect(robot.path) as board:
            board.run("os.remove('/main.py')")
        with Terminal("drive", "--port", robot.path) as terminal:
            terminal.expect(r"Driving \w+")
            while robot.world.state()["motors"] == BRAKED:
                terminal.expect("State", holding="ra")
            terminal.process.send_signal(signal.SIGKILL)
        wait_until(lambda: robot.world.state()["motors"] == BRAKED)


def test_drive_works_over_a_radio_and_quits_on_ctrl_c(deploy):
    deploy(kit_table("pico-drv8833") | {"link": {"tx": 0, "rx": 1}})
    with Terminal("drive", "--port", "sim") as terminal:
        terminal.expect(r"Speed +\+0\.[1-9]", holding=FORWARD)
        terminal.type("\x03")
        assert terminal.finish() == 0


def test_record_shows_the_programs_text_and_leaves_it_and_mpremote_working(deploy):
    deploy(app=CHATTER)
    with SimRobot() as robot:
        robot.world.press_button()
        wait_until(lambda: "drive" in robot.world.state()["motors"])
        with Terminal("record", "--port", robot.path) as terminal:
            terminal.expect("Recording to runs")
            for _ in range(10):
                terminal.expect(r"\[bold\]spinning")
            terminal.type("\x03")
            terminal.expect(r"Ended: Ctrl-C.\nKept \d+ steps")
            assert terminal.finish() == 0
        assert robot.world.state()["motors"] == ["drive", "drive"]
        command = [sys.executable, "-m", "mpremote", "connect", robot.path, "ls", "/runs"]
        listing = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert "00001.stoplog" in listing.stdout, listing.stderr
        assert robot.world.state()["motors"] == BRAKED
    run = only_run("live-*.stoplog")
    assert (run.left_duty[-1], run.right_duty[-1], run.end_lost) == (40, -40, False)


def test_record_keeps_its_file_when_the_port_vanishes(deploy):
    deploy()
    with SimRobot() as robot:
        terminal = Terminal("record", "--port", robot.path)
        terminal.expect("idle")
    with terminal:
        terminal.expect("the cable was pulled")
        assert terminal.finish() == 0
    assert len(only_run()) > 10


def test_the_link_allocates_nothing_while_it_drives_and_sends_the_log(deploy):
    deploy()
    program = """
import micropython, time
from stopline import Robot, standby
with Robot(session=standby.Standby()) as robot:
    robot.drive(0.5, 0.5)
    micropython.heap_lock()
    time.sleep_ms(600_000)
"""
    with plugged_in("sim") as (transport, sim):
        Board(transport, "sim")
        transport.exec_raw_no_follow(program)
        printed = []
        client = Client(transport.serial, printed.append)
        client.fetch_header()
        wait_until(lambda: "drive" in sim.world.state()["motors"])
        client.duties = 40, -40
        client.send(codes.MARK_MISS)
        answers = [client.exchange(1, offset) for offset in range(0, 200, 10)]
    assert printed == []
    assert all(answer.data for answer in answers if answer)
    assert any((answer.left_duty, answer.right_duty) == (40, -40) for answer in answers if answer)


def test_each_command_names_what_is_missing(stopline):
    assert "in a terminal" in stopline("drive", "--port", "sim", status=2).stderr
    assert "program is not running" in stopline("record", "--port", "sim", status=2).stderr
    assert not Path("runs").exists()
    with Terminal("drive", "--port", "sim") as terminal:
        terminal.expect("run `stopline deploy`")
        assert terminal.finish() == 2


def test_a_request_lasts_only_while_its_key_repeats():
    controls = Controls(50)
    controls.press("w", 0)
    assert controls.duties(0.66) == (50, 50)  # the longest usual wait for the first repeat
    controls.press("w", 0.66)
    assert (controls.duties(0.9), controls.duties(0.92)) == ((50, 50), (0, 0))
    controls.press("s", 1)
    assert (controls.duties(1.2), controls.duties(1.26)) == ((-50, -50), (0, 0))
    controls.press("a", 2)
    assert controls.duties(2) == (-50, 50)
    assert (controls.press(" ", 2), controls.duties(2)) == (codes.STOP, (0, 0))


def answer_with(reason, distances_mm):
    duty = 50 * (reason == "clear")
    decided = codes.REASONS.index(reason), duty, duty, distances_mm[0], 0, 0
    return Answer(0, 0, 0, 0, 0, 0, *decided, distances_mm, b"")


def test_the_screens_show_each_sensor_and_say_how_a_memory_ends():
    sensors = SensorProfile(), SensorProfile("[red]rear", 180)
    run, answer = RunWriter(Profile(sensors)).run(), answer_with("echo lost", (-1, 820, -1, -1))
    view = View(run, deque())
    view.update(answer, 1.0)
    for shown in view.render(50, heard=True).plain, summary_of(answer, run).plain:
        assert "front nothing, [red]rear 0.82 m" in shown
        assert re.search("echo lost.* turn.* reverse.*(press r|resume)", shown)


@pytest.mark.parametrize(
    ("reasons", "listed", "stops"),
    [
        ("neuron, saving log, waiting for sensor, idle, neuron", ["neuron"], 1),
        ("stopping distance, too close, idle, echo lost", ["stopping distance"], 1),
        ("neuron, clear, neuron", ["neuron", "neuron"], 2),
        ("neuron, stop button, neuron, stop button", ["neuron", "stop button", "stop button"], 1),
    ],
)
def test_a_stop_is_listed_once_until_the_wheels_turn_again(reasons, listed, stops):
    history = deque()
    view = View(RunWriter(Profile()).run(), history)
    for name in reasons.split(", "):
        view.update(answer_with(name, (500, -1, -1, -1)), 1.0)
    assert list(history) == [f"   1.0 s  brake: {name} (0.50 m)" for name in listed]
    assert view.stops == stops


def test_with_the_link_off_a_program_reads_its_input_and_drive_says_why_not(deploy):
    deploy(kit_table("pico-drv8833") | {"usb_link": False})
    program = """
import sys, time
from stopline import Robot
with Robot():
    print("ready")
    time.sleep(1)
    print(sys.stdin.read(5))
"""
    with reach("sim") as board:
        board.transport.exec_raw_no_follow(program)
        assert board.transport.serial.readline().strip() == b"ready"
        board.transport.serial.write(b"hello")
        assert board.transport.follow(60)[0].strip() == b"hello"
    with Terminal("drive", "--port", "sim") as terminal:
        terminal.expect("set usb_link = true")
        assert terminal.finish() == 2


def test_a_simulated_robot_that_is_still_driving_saves_its_run_after_record(stopline, deploy):
    deploy(app=CHATTER)
    with Terminal("record", "--port", "sim") as terminal:
        terminal.expect("spinning")
        terminal.type("\x03")
        assert terminal.finish() == 0
    stopline("pull", "--port", "sim")
    assert only_run("0*.stoplog").notes() == []


def test_special_keys_are_arrows_or_nothing():
    assert keys_in("W\x1b[A\x1bOB\x1b[1;5C\x1b[3~\x1b[F\x1b[H ") == ["w", "w", "s", "d", " "]


def test_the_windows_keyboard_reads_its_two_part_keys(monkeypatch):
    waiting = list("\xe0H\xe0M\x00K\xe0Sq")  # up, right, keypad left, Delete, q
    console = SimpleNamespace(kbhit=lambda: bool(waiting), getwch=lambda: waiting.pop(0))
    monkeypatch.setitem(sys.modules, "msvcrt", console)
    monkeypatch.setattr(sys, "platform", "win32")
    with keyboard() as pressed:
        assert (pressed(), pressed()) == (["w", "d", "a", "q"], [])
