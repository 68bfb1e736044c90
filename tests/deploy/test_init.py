import io
import itertools
import re
from importlib.metadata import version
from pathlib import Path

import pytest

from stopline_host.commands.interview import interview
from stopline_host.config import KITS, load_robot
from stopline_host.config.wiring import wiring_table
from support.terminal import Terminal


def test_init_writes_the_chosen_kit_and_never_overwrites_it(stopline):
    printed = stopline("init", typed="no such kit\n2\n").stdout
    assert load_robot() == load_robot("pico-l298n")
    assert re.search(r"left motor +ENA +GP10 +14\n", printed)
    assert "jumpers off ENA and ENB" in printed
    assert "ECHO --[1 kohm]--+-- GP3" in printed

    edited = Path("robot.toml").read_text().replace("echo = 3", "echo = 28")
    Path("robot.toml").write_text(edited)
    assert re.search(r"ECHO +GP28 +34\n", stopline("init").stdout)
    assert "exists already" in stopline("init", "--robot", "xrp", status=2).stderr
    assert Path("robot.toml").read_text() == edited


def test_init_with_nobody_to_answer_writes_nothing(stopline):
    assert "name a kit with --robot" in stopline("init", status=2).stderr
    assert not Path("robot.toml").exists()


@pytest.mark.usefixtures("stopline")
def test_own_parts_go_from_questions_to_a_deployed_robot_in_a_terminal():
    answers = ("own", "1", "three-pin", "vl53l1x", "none")
    with Terminal("init") as terminal:
        for answer in answers:
            terminal.expect("Number or name: ")
            terminal.type(answer + "\n")
        terminal.expect("bumper")
        terminal.type("y\n")
        terminal.expect(r"VL53L1X +SDA +GP4 +6")
        assert terminal.finish() == 0
    with Terminal("deploy", "--port", "sim") as terminal:
        terminal.expect("Copying")
        terminal.expect(r"custom, \d+ files copied and verified")
        assert terminal.finish() == 0


def test_every_choice_of_own_parts_gives_a_valid_robot(monkeypatch):
    for bridge, sensor, encoders in itertools.product(
        ["two-input", "phase-enable", "three-pin"],
        ["hc-sr04", "tf-luna", "tfmini-s", "vl53l1x", "custom", "parallax-ping", "vl53l0x"],
        ["none", "single\n20\n66", "quadrature\n585\n60"],
    ):
        typed = f"own\nPico-W\n{bridge}\n{sensor}\n{encoders}\ny\n"
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        config = interview(None)
        chosen = (config.motors.bridge, config.front.sensor, config.profile_for().encoders)
        assert chosen == (bridge, sensor, encoders.split()[0])
        assert all(f"GP{pin} " in wiring_table(config) for _, pin in config.pins())


@pytest.mark.parametrize(
    "kinds",
    [
        ("hc-sr04",) * 4,
        ("vl53l0x", "vl53l0x", "vl53l0x", "grove-ultrasonic"),
        ("hc-sr04", "hc-sr04", "tf-luna", "tfmini-s"),
        ("vl53l1x", "hc-sr04", "vl53l1x", "tf-luna"),
        ("tf-luna", "tf-luna", "vl53l1x", "vl53l1x"),
    ],
)
def test_several_sensors_get_free_pins_and_their_facings(monkeypatch, kinds):
    sensors = "{}\nleft\n{}\nright\n{}\nrear\n{}".format(*kinds)
    typed = f"own\npico-w\nthree-pin\nseveral\n{sensors}\nquadrature\n585\n60\ny\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    config = interview(None)
    chosen = [(sensor.sensor, sensor.facing_deg) for sensor in config.ranges]
    assert chosen == list(zip(kinds, (0, 40, -40, 180), strict=True))
    table = wiring_table(config)
    assert all(f"GP{pin} " in table for _, pin in config.pins())
    assert '"left" 40 degrees left, "right" 40 degrees right, "rear" behind' in table


def test_what_is_not_supported_gets_one_line(stopline):
    assert "not support an ESP32" in stopline("init", "--robot", "esp32", status=2).stderr
    assert "not support an ESC" in stopline("init", typed="own\n1\nesc\n", status=2).stderr


def test_the_version_is_shown(stopline):
    assert stopline("--version").stdout == f"stopline {version('stopline')}\n"


@pytest.mark.parametrize("kit", [kit for kit in KITS if kit != "demo"])
def test_the_manual_shows_each_kits_wiring(kit):
    page = (Path(__file__).parents[2] / "docs" / "wiring.md").read_text()
    assert wiring_table(load_robot(kit)) in page
