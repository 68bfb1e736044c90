"""Bumpers, infrared modules and table-edge sensors, each with a facing."""

import csv

import pytest

from stopline import codes
from stopline_host.config import load_robot, parse_robot, write_robot
from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.runs import read_run
from support.mishaps import kit, logged_reasons, program
from support.simulated import BRAKED, in_process

SWITCHES = [
    {"name": "tail", "kind": "bumper", "pin": 14, "facing_deg": 180},
    {"name": "eye", "kind": "infrared", "pin": 15, "facing_deg": 30},
    {"name": "rear eye", "kind": "infrared", "pin": 16, "facing_deg": -150},
    {"name": "nose", "kind": "edge", "pin": 17},
]
ROBOT = kit(switch=SWITCHES)


def events_of(folder):
    (path,) = folder.glob("runs/*.stoplog")
    return set(read_run(path).events.tolist())


@pytest.mark.parametrize(("name", "toward"), [("eye", 0.5), ("rear eye", -0.5)])
def test_an_infrared_module_refuses_its_own_way_only_and_only_while_it_sees(
    tmp_path, name, toward
):
    board = in_process(tmp_path, ROBOT)
    board.world.when_moving(0.2, "work_switch", name, 1.0)
    body = f"""
time.sleep(0.25)
seen, reasons = robot.switches, [robot.reason]
for effort, seconds in ({-toward}, 0.6), (0, 1.2), ({toward}, 0.1):
    robot.drive(effort, effort)
    time.sleep(seconds)
    reasons.append(robot.braking)
"""
    assert board.run(program(body, effort=toward)) is None, board.output
    assert board.scope["reasons"] == ["too close", False, False, False]
    assert board.scope["seen"] == {each["name"]: each["name"] == name for each in SWITCHES}


def test_a_slow_robot_stops_at_a_tables_edge_and_can_back_away(tmp_path):
    board = in_process(tmp_path, ROBOT)
    edge_m = board.world.body.ahead(0.2)[0]
    board.world.set_table(0, 0, edge_m, 3)
    board.world.after(3, lambda: noses_m.append(board.world.body.ahead(0)[0]))
    noses_m = []
    body = "time.sleep(3)\nrobot.drive(-0.3, -0.3)\ntime.sleep(1)"
    assert board.run(program(body, effort=0.3)) is None
    assert edge_m < noses_m[0] < edge_m + 0.02
    assert board.world.body.ahead(0)[0] < edge_m - 0.05
    assert codes.BLOCKED_AHEAD in events_of(tmp_path)


def test_one_switch_that_stays_pressed_does_not_hold_another(tmp_path):
    board = in_process(tmp_path, ROBOT)
    board.world.work_switch("eye", 100)
    board.world.when_moving(0.1, "work_switch", "rear eye", 0.05)
    assert board.run(program("time.sleep(1.2)\nbraking = robot.braking", effort=-0.4)) is None
    assert "too close" in logged_reasons(tmp_path)
    assert not board.scope["braking"]


def test_a_rear_bump_latches_and_counts_as_a_contact(tmp_path, stopline):
    board = in_process(tmp_path, kit(switch=SWITCHES[0]))
    board.world.place(0.4, 1.5, 0)
    assert board.run(program("time.sleep(2.5)\nreason = robot.reason", effort=-0.5)) is None
    assert (board.scope["reason"], board.world.state()["motors"]) == ("bump", BRAKED)
    (path,) = tmp_path.glob("runs/*.stoplog")
    (source,) = evaluate([path]).sources
    assert [impact.cause for impact in source.findings.impacts] == ["bump"]
    assert not source.trace.has_bumper  # so it vouches for nothing ahead
    stopline("export", path, "--out", tmp_path / "steps.csv")
    with open(tmp_path / "steps.csv", encoding="utf-8-sig") as file:
        assert "bumper behind" in {row["events"] for row in csv.DictReader(file)}


@pytest.mark.parametrize("count", [1, 4])
def test_switches_are_written_and_read_back(tmp_path, count):
    config = parse_robot(kit(switch=SWITCHES[:count], bumper={"pin": 20}))
    write_robot(tmp_path / "robot.toml", config)
    assert load_robot(tmp_path / "robot.toml") == config


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "eye"}, "two switches are named 'eye'"),
        ({"pin": 6}, "GPIO 6 is used by both motors.left and switch.tail.pin"),
        ({"kind": "whisker"}, "'whisker' is an unknown kind"),
        ({"facing": 0}, "did you mean 'facing_deg'"),
    ],
)
def test_a_mistake_in_a_switch_is_named(change, message):
    with pytest.raises(StoplineError, match=message):
        parse_robot(kit(switch=[SWITCHES[0] | change, SWITCHES[1]]))
