"""Boards that cannot be used, on ports that these tests make."""

import os
import pty
import threading
import tty
from types import SimpleNamespace

import pytest
import serial

from stopline_host.board import choose_port, connect, ports, session
from stopline_host.commands.console import serve
from stopline_host.commands.ports import choose_ports
from stopline_host.errors import StoplineError

PICO, XRP, ARDUINO, PROBE = (0x2E8A, 0x0005), (0x1B4F, 0x0046), (0x2341, 0x0043), (0x2E8A, 0x000C)


@pytest.fixture
def plug_in(monkeypatch):
    def plug(*ids):
        found = [
            SimpleNamespace(device=f"COM{n}", vid=v, pid=p, interface=None)
            for n, (v, p) in enumerate(ids)
        ]
        monkeypatch.setattr(ports, "comports", lambda: found)

    return plug


@pytest.fixture
def cable():
    """The far end of a serial port, and the port's name."""
    far, near = pty.openpty()
    tty.setraw(near)
    with open(far, "r+b", buffering=0) as device:
        yield device, os.ttyname(near)
    os.close(near)


def test_the_only_micropython_board_is_chosen_among_other_devices(plug_in):
    plug_in(ARDUINO, (None, None), XRP, PROBE)
    assert choose_port(None) == "COM2"


def test_another_device_is_named_but_never_chosen(plug_in):
    plug_in((None, None), ARDUINO)
    with pytest.raises(StoplineError, match=r"no board found.*seen: COM1\).*--port sim"):
        choose_port(None)


@pytest.mark.parametrize(
    ("ids", "cause"),
    [((0x2E8A, 0x1000), "COM0 runs CircuitPython"), ((0x303A, 0x4001), "not support an ESP32")],
)
def test_a_board_that_cannot_serve_as_it_is_gets_its_cause(plug_in, ids, cause):
    plug_in(ids)
    with pytest.raises(StoplineError, match=cause):
        choose_port(None)


def test_windows_is_not_offered_the_simulated_port(plug_in, monkeypatch):
    plug_in()
    monkeypatch.setattr(ports, "sys", SimpleNamespace(platform="win32"))
    assert str(ports.no_board()).endswith("with `stopline demo`")


def test_circuitpython_on_a_named_port_is_told_by_its_answer(cable):
    device, name = cable

    def answer():
        device.write(b"raw REPL; CTRL-B to exit\r\n>" * bool(device.read(1)))
        while b"\x04" not in device.read(256):
            pass
        device.write(b"OKcircuitpython 42 up\r\n\x04\x04>")

    threading.Thread(target=answer, daemon=True).start()
    with pytest.raises(StoplineError, match="runs CircuitPython"), connect(name):
        pass


def test_a_main_py_that_swallows_ctrl_c_is_suspected(switch_on, monkeypatch):
    main = b"import time\nwhile True:\n try: time.sleep(1000)\n except: pass\n"
    with switch_on() as robot:
        with connect(robot.path) as board:
            board.write("/main.py", main)
        robot.world.power_cycle()
        robot.wait(1)
        monkeypatch.setattr(session, "find_ports", lambda: [robot.path])
        cause = pytest.raises(StoplineError, match=r"has MicroPython, but .* bare `except:`")
        with cause, connect(robot.path, 0.4):
            pass


def test_two_boards_need_a_choice_or_all(plug_in):
    plug_in(PICO, XRP)
    with pytest.raises(StoplineError, match=r"2 boards found \(COM0, COM1\).*--port"):
        choose_ports(None, every=False)
    assert choose_ports(None, every=True) == ["COM0", "COM1"]


def test_one_failing_board_does_not_hold_up_the_class(capsys):
    done = []

    def job(port):
        if port == "b":
            raise StoplineError("b is busy")
        done.append(port)

    with pytest.raises(StoplineError, match=r"1 of 3 boards failed \(b\)"):
        serve(["a", "b", "c"], job)
    assert done == ["a", "c"]
    assert "b is busy" in capsys.readouterr().err


def test_a_missing_port_is_one_line(stopline, tmp_path):
    error = stopline("pull", "--port", tmp_path / "ttyACM9", status=2).stderr
    assert error.count("\n") == 1
    assert "no board is there" in error


def test_a_busy_port_names_the_usual_culprit(cable):
    busy = pytest.raises(StoplineError, match="busy; close Thonny")
    with serial.Serial(cable[1], exclusive=True), busy, connect(cable[1]):
        pass


def test_a_silent_board_is_given_up_on_and_is_never_reset(cable, capsys):
    device, name = cable
    with pytest.raises(StoplineError, match="answers as MicroPython"), connect(name, 0.2):
        pass
    sent = device.read(4096)
    assert (sent.count(b"\x03"), sent.count(b"\x04")) == (2, 0)
    assert capsys.readouterr().out == ""


def test_a_device_that_never_stops_talking_is_given_up_on(cable):
    device, name = cable
    os.set_blocking(device.fileno(), False)
    quiet = threading.Event()

    def chatter():
        while not quiet.wait(0.001):
            device.write(b"$GPGGA,123519,4807.038,N\r\n")

    thread = threading.Thread(target=chatter)
    thread.start()
    try:
        with pytest.raises(StoplineError, match="answers as MicroPython"), connect(name, 0.2):
            pass
    finally:
        quiet.set()
        thread.join()


def test_a_cable_pulled_at_once_is_one_line(cable):
    device, name = cable
    threading.Thread(target=lambda: (device.read(1), device.close())).start()
    with pytest.raises(StoplineError, match="stopped answering"), connect(name):
        pass
