"""Files that earlier releases stored must keep their meaning. Never edit or regenerate them.

In 0.1.0, `init` and `calibrate` wrote robot.toml, a simulated XRP the run, and `train` the model.
contents.json is what that release read from the run and from robot.toml. In 0.2.0, a
simulated L298N kit wrote the run.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from stopline import codes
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


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_run_keeps_its_header_and_every_step(release):
    folder = FOLDER.with_name(release)
    run = read_run(folder / RUN.name)
    held = asdict(run) | {"profile": flat(run.profile), "decision": run.decision}
    stored = json.loads((folder / "contents.json").read_bytes())["run"]
    stored.pop("segments", None)  # snapshots of that release's core
    assert_holds(held, stored)


def test_a_run_of_format_1_is_tracked_afresh_and_says_so():
    run = read_run(FOLDER.with_name("0.2.0") / RUN.name)
    (note,) = run.notes()
    assert "tracked afresh" in note
    seen = (run.status == codes.VALID) & (run.gap_mm >= 0)
    assert seen.sum() > 0.8 * (run.status == codes.VALID).sum()
    assert np.median(np.abs(run.gap_mm - run.range_mm)[seen]) < 20
    # Its speed follows what the motors got then, not what today's core would have given them.
    braked = np.flatnonzero(run.reason == codes.REASONS.index("stopping distance"))[0]
    assert run.speed_mm_s[braked] == run.speed_mm_s.max() > 0
    assert run.speed_mm_s.min() < 0
    assert not run.sensor.any()
    assert set(run.close_up_mm) == {-1}


def test_a_calibrated_robot_file_keeps_every_setting():
    config = load_robot(FOLDER / "robot.toml")
    assert_holds(config.model_dump() | {"range": dict(config.front)}, CONTENTS["robot"])
    as_then = {"range": config.front.wiring(), "bumper": config.wiring()["switches"] or None}
    assert_holds(config.wiring() | as_then, CONTENTS["wiring"])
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
