"""Files that release 0.1.0 stored must keep their meaning. Never edit or regenerate them.

Its `init` and `calibrate` wrote robot.toml, a simulated XRP the run, and `train` the model.
contents.json is what that release read from the run and from robot.toml.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from stopline_host.config import load_robot
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.from_run import trace_run
from stopline_host.evaluation.truth.labels import corrections
from stopline_host.model import load_model
from stopline_host.runs import read_run

FOLDER = Path(__file__).with_name("0.1.0")
RUN = FOLDER / "00001.stoplog"
CONTENTS = json.loads((FOLDER / "contents.json").read_bytes())


def assert_holds(found, stored):
    """Every stored value is there. A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    else:
        assert json.loads(json.dumps(found, default=np.ndarray.tolist)) == stored


def flat(profile):
    (sensor,) = profile.sensors
    return asdict(profile) | {f"sensor_{key}": value for key, value in asdict(sensor).items()}


def test_a_run_keeps_its_header_and_every_step():
    run = read_run(RUN)
    assert_holds(
        asdict(run) | {"profile": flat(run.profile), "decision": run.decision}, CONTENTS["run"]
    )


def test_a_calibrated_robot_file_keeps_every_setting():
    config = load_robot(FOLDER / "robot.toml")
    assert_holds(config.model_dump() | {"range": dict(config.front)}, CONTENTS["robot"])
    assert_holds(config.wiring() | {"range": config.front.wiring()}, CONTENTS["wiring"])
    assert_holds(
        flat(config.profile_for(CONTENTS["run"]["board"])),
        CONTENTS["run"]["profile"] | {"shadow": False},
    )


def test_a_labels_file_keeps_every_line():
    assert corrections([RUN], trace_run(read_run(RUN))) == [
        (2.1, 2.1, "needed"),
        (2.2, 2.3, "false alarm"),
        (14.2, 14.2, "miss"),
        (14.0, 14.1, "false alarm"),
        (19.9, 19.9, "miss"),
        (19.0, 19.5, "ignore"),
    ]


def test_a_model_keeps_every_value_and_knows_which_part_of_its_run_it_saw():
    path = FOLDER / "model.json"
    model, stored = load_model(path), json.loads(path.read_bytes())
    assert_holds(model.model_dump(), stored)
    (view,) = evaluate([RUN], Options(model=model)).views
    ((start_s, end_s),) = stored["fitted_on"][0]["held_out"]
    assert (view.split, view.includes_training) == ("test", False)
    assert view.examples.time_s[[0, -1]].tolist() == [start_s, end_s]
