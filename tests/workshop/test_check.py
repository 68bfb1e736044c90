"""`stopline check`, in a terminal, on real MicroPython."""

import itertools
import json
import re
from pathlib import Path

import pytest

from stopline import codes
from stopline_host.board.image import BOOT, BRAKE, MAIN, SETTINGS
from stopline_host.commands.ports import reach
from stopline_host.config import load_robot
from stopline_host.sim.port import SimRobot, configure
from stopline_host.workshop import diagnosis
from stopline_host.workshop.sensors import judge_readings
from support.simulated import in_process, robot_config
from support.terminal import Terminal
from support.workshop import ONE_BUS, RANGES, SONARS, robot

FULL = robot(bumper={"pin": 14})
L298N = robot("pico-l298n")
TOF = robot("pico-l298n", range=RANGES["vl53l1x, wired"])
_REAR = {"left_rear": [16, 17], "right_rear": [18, 19]}
FOUR = robot(motors=robot()["motors"] | _REAR)
EDGE = robot(switch={"name": "nose", "kind": "edge", "pin": 14})
SWAPPED = {"motors.left": [8, 9], "motors.right": [6, 7]}

# What the diagnosis must say, for a robot and how it is really wired.
MENDED_BY_A_SETTING = [
    ("left motor reversed", FULL, {"motors.left_reversed": True}),
    ("motor sides swapped", FULL, SWAPPED),
    ("right encoder reversed", FULL, {"encoders.right_reversed": True}),
    ("encoder sides swapped", FULL, {"encoders.left": [12, 13], "encoders.right": [10, 11]}),
    ("trigger and echo swapped", FULL, {"range.trigger": 3, "range.echo": 2}),
    ("wrong brake state", FULL, {"motors.brake_level": 0}),
    ("bumper inverted", FULL, {"bumper.pressed_level": 1}),
    ("right rear motor reversed", FOUR, {"motors.right_rear_reversed": True}),
    ('edge sensor "nose" inverted', EDGE, {"switch.pressed_level": 0}),
    ("servo reversed", robot(servo={"pin": 16}), {"servo.reversed": True}),
    ("right motor reversed", L298N, {"motors.right_reversed": True}),
    ("wrong brake state", robot(encoders=None), {"motors.brake_level": 0}),
]
MENDED_BY_HAND = [
    ("right motor does not turn", FULL, {"motors.right": [20, 21]}),
    ("a wheel turns in the brake state", FULL, {"motors.left": [20, 7]}),
    ("left encoder does not count", FULL, {"encoders.left": [10, 20]}),
    ("range sensor silent", FULL, {"range.trigger": 20, "range.echo": 21}),
    ("range sensor silent", robot(range=RANGES["parallax-ping"]), {"range.trigger": 20}),
    ("bumper does not switch", FULL, {"bumper.pin": 20}),
    (
        "motor inputs mixed",
        robot("maker-pi-rp2040"),
        {"motors.left": [20, 21], "motors.right": [8, 10]},
    ),
    ("left rear motor does not turn", FOUR, {"motors.left_rear": [20, 21]}),
    ("interrupt pin silent", TOF, {"range.interrupt": 20}),
    ("sda and scl swapped", TOF, {"range.sda": 5, "range.scl": 4}),
    ("left motor turns only one way", robot("maker-pi-rp2040"), {"motors.left": [8, 16]}),
]


def really_wired(config, changes):
    wiring = config.wiring()
    for dotted, value in changes.items():
        table, key = dotted.split(".")
        first_of = {"range": "ranges", "bumper": "switches", "switch": "switches"}.get(table)
        (wiring[first_of][0] if first_of else wiring[table])[key] = value
    return wiring


def check(write="n"):
    """Accept each answer that the simulator offers. Returns the status, faults and screen."""
    with Terminal("check", "--port", "sim") as terminal:
        while not (prompt := terminal.expect(r"Enter\. |\): |y/N\]: |faults? found"))[0].count(
            "found"
        ):
            terminal.type(write * ("y/N" in prompt[0]) + "\n")
        status = terminal.finish()
    return status, re.findall(r"^FAULT (.*)", terminal.screen, re.M), terminal.screen


@pytest.mark.parametrize("kit", [FULL, L298N, robot("xrp-beta"), robot("demo")])
def test_a_robot_that_is_wired_right_passes(workbench, kit):
    workbench(kit)
    status, faults, screen = check()
    assert (status, faults) == (0, [])
    assert re.search(r"readings a second, wall at (0\.9|1\.0)", screen)
    assert re.findall(r"^ok +(brake|step|tick|flash|watchdog):", screen, re.M) == [
        "brake", "step", "tick", "flash", "watchdog"
    ]  # fmt: skip
    (saved,) = Path().glob("check-*.json")
    report = json.loads(saved.read_text())
    assert report["board"]["settings"]["kit"] == kit["kit"]
    assert report["findings"][-1]["figures"]["brakes_back_ms"] < 250
    with reach("sim") as board:
        files = {path for path, size in board.sizes("/", deep=True).items() if size is not None}
    assert {path for path in files if not path.endswith(".mpy")} == {BOOT, MAIN, SETTINGS, BRAKE}


@pytest.mark.parametrize(("name", "kit", "changes"), MENDED_BY_A_SETTING + MENDED_BY_HAND)
def test_a_miswiring_is_named_and_nothing_else_is_blamed(workbench, name, kit, changes):
    wiring = really_wired(robot_config(kit), changes)
    as_written = workbench(kit, wiring=wiring).wiring()
    status, faults, screen = check(write="y")
    assert (status, [fault[: len(name)] for fault in faults]) == (1, [name]), screen
    by_setting = (name, kit, changes) in MENDED_BY_A_SETTING
    assert load_robot().wiring() == (wiring if by_setting else as_written)


@pytest.mark.parametrize("ranges", [RANGES["vl53l0x"], ONE_BUS[:2]], ids=["alone", "on one bus"])
def test_a_vl53l0x_passes(workbench, ranges):
    workbench(robot(range=ranges))
    status, faults, screen = check()
    assert (status, faults) == (0, []), screen


def test_each_of_several_sensors_is_tried_where_it_looks(workbench):
    wiring = workbench(robot(range=SONARS)).wiring()
    status, _, screen = check()
    assert status == 0, screen
    assert re.findall(r'ok +range sensor "(\w+)".* book at 0\.3', screen) == [
        "left",
        "front",
        "rear",
    ]

    left, front, rear = wiring["ranges"]
    left["facing_deg"], rear["facing_deg"] = 180, 40
    front["trigger"], front["echo"] = 3, 2
    configure(wiring=wiring)
    assert [fault.partition(".")[0] for fault in check(write="y")[1]] == [
        'sensors mixed up: the one that looks 40 degrees left is wired as "rear"',
        "trigger and echo swapped",
        'sensors mixed up: the one that looks behind is wired as "left"',
    ]
    assert load_robot().front.pins() == {"trigger": 3, "echo": 2}


def test_a_tfmini_that_needs_its_unit_saved_gets_that_only_with_consent(workbench):
    workbench(robot("demo"), lidar_needs_save=True)
    status, faults, _ = check(write="n")
    assert (status, len(faults)) == (1, 1)
    assert re.match("range sensor (reads too near|does not see the wall)", faults[0])
    assert check(write="y")[:2] == (0, [])


def test_a_declined_change_is_not_written(workbench):
    config = workbench(L298N)
    configure(wiring=really_wired(config, {"motors.left_reversed": True}))
    before = Path("robot.toml").read_bytes()
    assert "motors.left_reversed = true" in check(write="n")[2]
    assert Path("robot.toml").read_bytes() == before


def test_a_deployed_kit_gets_a_file_and_passes_once_that_is_deployed(workbench, stopline):
    config = workbench(robot())
    Path("robot.toml").unlink()
    configure(wiring=really_wired(config, SWAPPED | {"motors.left_reversed": True}))
    assert len(check(write="y")[1]) == 2
    assert "run `stopline deploy` first" in stopline("check", "--port", "sim", status=2).stderr
    stopline("deploy", "--port", "sim")
    assert check()[0] == 0


def test_a_real_board_moves_only_for_a_person_who_answers(workbench, stopline):
    workbench(L298N)
    with SimRobot() as sim:
        assert "in a terminal" in stopline("check", "--port", sim.path, status=2).stderr
        assert sim.world.state()["wheel_m"] == pytest.approx([0, 0], abs=1e-4)

        sim.world.face_wall(1.0)
        sim.world.lift()
        typed = ["", "", "9", "Yes", "", "7", "", "1", "", " Right  forward ", "", "2", "", "4"]
        with Terminal("check", "--port", sim.path) as terminal:
            for line in [*typed, "", "alike"]:
                terminal.expect(r"Enter\. |to \d: ")
                terminal.type(line + "\n")
            assert terminal.finish() == 0
        assert "note  brake" in terminal.screen


def test_an_echo_that_is_stuck_high_is_named(workbench):
    workbench(L298N)
    with SimRobot() as sim, Terminal("check", "--port", sim.path) as terminal:
        sim.world.fault("echo latched")
        terminal.expect("press Enter")
        terminal.type("\n")
        assert terminal.expect(r"FAULT ([\w ]+)\.")[1] == "echo stuck high"


def test_a_lidar_that_talks_on_the_tx_pin_is_found_crossed(tmp_path):
    board = in_process(tmp_path, robot(range=RANGES["tf-luna"]))
    probe, wires = board.load("stopline.workshop.probe"), board.world.built["wiring"]["ranges"][0]
    assert not probe.answers_crossed(wires)
    for delay_s, level in (0.01, 0), (0.01001, 1):  # a start bit
        board.world.after(delay_s, board.world.wires.input, wires["tx"], level)
    assert probe.answers_crossed(wires)


def test_every_mix_of_swaps_and_reversals_gets_the_settings_that_undo_it():
    pins = {"motors": ([6, 7], [8, 9]), "encoders": ([10, 11], [12, 13])}
    flags = list(itertools.product((False, True), repeat=2))
    for written, swapped, motors, encoders in itertools.product(flags, repeat=4):
        table = robot()
        for part in pins:
            table[part] |= {"left_reversed": written[0], "right_reversed": written[1]}
        config, turns = robot_config(table), {}
        for side in (0, 1):
            wheel = side ^ swapped[0]
            direction = -1 if written[side] != motors[wheel] else 1
            counter, counts = wheel ^ swapped[1], [0, 0]
            counts[counter] = direction * (-100 if written[counter] != encoders[wheel] else 100)
            turns[diagnosis.SIDES[side]] = diagnosis.Turn(
                diagnosis.SIDES[wheel], direction, counts
            )
        findings = diagnosis.judge_motors(config, turns) + diagnosis.judge_encoders(config, turns)
        mended = really_wired(config, {k: v for f in findings for k, v in f.changes.items()})
        for part, swap, truth in zip(pins, swapped, (motors, encoders), strict=True):
            for wheel, side in enumerate(diagnosis.SIDES):
                assert mended[part][side] == pins[part][wheel ^ swap]
                assert mended[part][f"{side}_reversed"] == truth[wheel]


@pytest.mark.parametrize(
    ("name", "gap_ms", "readings"),
    [
        ("unreliable", 60, [(codes.VALID, 1000)] * 4 + [(codes.FAULT, 0)]),
        ("suspect the module", 60, [(codes.CLEAR, 0)]),
        ("too close", 60, [(codes.NEAR, 0)]),
        ("slow", 120, [(codes.VALID, 1000)]),
        ("too far", 60, [(codes.VALID, 10_000)]),
    ],
)
def test_a_sensor_that_answers_badly_is_a_fault(name, gap_ms, readings):
    heard = [(gap_ms * count, *reading) for count, reading in enumerate(readings * 10)]
    config = robot_config(FULL)
    finding = judge_readings(config, config.front, heard)
    assert finding.verdict == "FAULT"
    assert name in finding.text
