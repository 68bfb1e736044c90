"""Deploy says so whenever a robot will stop less safely than it did, or than its rule asks."""

import pytest

from stopline_host.board.stopping import describe_stopping
from stopline_host.config import kit_table, parse_robot, settings_document
from stopline_host.neuron import Neuron

GOOD_BRAKES = {"calibration": {"b1": {"brake_lag_s": 0.05, "top_speed_mps": 0.6}}}
BAD_BRAKES = {"calibration": {"b1": {"brake_lag_s": 0.9}}}
LIDAR = {"range": {"sensor": "tf-luna", "tx": 4, "rx": 5}}
ON_THE_RULE = Neuron(-10, 10, 10, 0.5)
INSIDE_THE_RULE = Neuron(-10, 10, 7, 0.5)


def deployed(tables, **options):
    config = parse_robot(kit_table("pico-l298n") | tables)
    return config, settings_document(config, board_id="b1", **options)


def said(before, now):
    config, settings = now
    lines = describe_stopping(config, "b1", settings, before[1])[1:]
    return "\n".join(line for line in lines if not line.startswith("One sonar"))


@pytest.mark.parametrize(
    ("before", "now", "words"),
    [
        (deployed({}), deployed({}, shadow=True), "(changed: shadow mode)"),
        (deployed({}), deployed({}, neuron=ON_THE_RULE), "(changed: threshold, model)"),
        (deployed({}), deployed({"rule": {"margin_m": 0.1}}), "(changed: rule)"),
        (
            deployed(BAD_BRAKES, shadow=True),
            deployed({}, shadow=True),
            "(changed: calibration or profile)",
        ),
        (deployed({}), deployed(GOOD_BRAKES), "counts on better brakes than before"),
        (deployed({}, fitted_on="1.stoplog"), deployed({}), "back to the lesson's"),
        (deployed(GOOD_BRAKES), deployed(GOOD_BRAKES | LIDAR), "parts have changed"),
        (deployed({}), deployed({"profile": {"brake_lag_s": 0.3}}), "trusts the brakes in"),
    ],
)
def test_a_step_toward_less_safety_is_named(before, now, words):
    assert words in said(before, now)


@pytest.mark.parametrize(
    ("facings", "words"),
    [((0,), "One sonar"), ((0, 180), "One sonar"), ((30, -30), "No sensor"), ((0, 40, -40), "")],
)
def test_what_the_sonars_cannot_hear_is_said(facings, words):
    sonars = [
        {
            "name": f"s{n}",
            "sensor": "hc-sr04",
            "trigger": 2 * n,
            "echo": 2 * n + 1,
            "facing_deg": f,
        }
        for n, f in enumerate(facings)
    ]
    config, settings = deployed(GOOD_BRAKES | {"range": sonars})
    assert "".join(describe_stopping(config, "b1", settings)[1:])[:9] == words


def test_a_model_that_brakes_inside_the_rule_is_warned_of_at_every_deploy():
    robot = deployed(GOOD_BRAKES, neuron=INSIDE_THE_RULE)
    assert "0.06 m later than [rule]" in said(robot, robot)  # 0.3 of the 0.2 m margin


@pytest.mark.parametrize(
    "before",
    [
        deployed(GOOD_BRAKES, neuron=ON_THE_RULE),
        deployed(GOOD_BRAKES, neuron=ON_THE_RULE, shadow=True),
        (None, {"format": 2}),
        (None, None),
    ],
)
def test_a_robot_that_is_no_less_safe_gets_no_warning(before):
    assert said(before, deployed(GOOD_BRAKES, neuron=ON_THE_RULE)) == ""
