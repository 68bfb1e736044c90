"""`stopline calibrate`: start the runs on the board, then fit their logs and keep the figures."""

from stopline.core import state
from stopline_host.board import Board
from stopline_host.config import RobotConfig, settings_document, settings_file
from stopline_host.config.ranges import AHEAD_DEG
from stopline_host.config.robot_file import RobotFile
from stopline_host.errors import NotMetError, StoplineError
from stopline_host.fold import LIMITS, fold
from stopline_host.neuron import Neuron
from stopline_host.runs import SUFFIX, Run, parse_run
from stopline_host.workshop.approaches import DUTIES, REST_MS
from stopline_host.workshop.fit import Calibration, fit_calibration

_PREPARE = """\
import json, stopline.robot, stopline.workshop.calibration
text = {text!r}
robot = stopline.robot.Robot(settings=(json.loads(text), text))
"""
START = f"stopline.workshop.calibration.run(robot, {DUTIES}, {REST_MS})"
_FAST_MPS = 1.2  # a faster robot needs a longer run-up
_LEAST_GAP_M = 1.0  # the board starts no run from nearer
_KIT = "calibration"  # names these runs in their logs
PRESS_TO_READY_S = 6.5 + REST_MS / 1000


def start_runs(board: Board, config: RobotConfig) -> set[str]:
    """From now on the button starts a run. Returns the files that were in /runs before."""
    old_runs = set(board.sizes("/runs"))
    board.run(preparation(config))
    board.transport.exec_raw_no_follow(START)
    return old_runs


def preparation(config: RobotConfig) -> str:
    """The code that goes before START. The settings stay in RAM, so a reset undoes it all."""
    front = config.front
    if not front.part.built_in or abs(front.facing_deg) > AHEAD_DEG or config.button == "none":
        raise StoplineError(
            "calibrate needs a button, and a built-in range sensor that looks straight ahead; "
            "measure this robot by hand, and set [profile] in robot.toml"
        )
    if start_gap_m(config) < _LEAST_GAP_M:
        raise StoplineError(
            f"calibrate needs a sensor that sees {_LEAST_GAP_M:g} m, and this {front.sensor} is "
            f"trusted to {start_gap_m(config):g} m; drive it uncalibrated, or measure it by hand "
            "and set [profile] in robot.toml"
        )
    # Only the guards brake, on the cautious uncalibrated figures: the neuron would leave no
    # run-up in a small room. The speed cap is for unseen obstacles, and the wall is in sight.
    figures = config.profile.model_copy(update={"sensor_reach_m": LIMITS["sensor_reach_m"][1]})
    # The other sensors rest. They would take turns from this one, and slow it for a side wall.
    changes = {"ranges": [front], "profile": figures, "kit": _KIT, "log_buffer_kib": 16}
    document = settings_document(config.model_copy(update=changes), shadow=True)
    document["wiring"]["ranges"] = [config.wiring_of(front)]  # it shuts down those on its bus
    document["params"][state.SHADOW - state.FIELDS] = state.MEASURING
    return _PREPARE.format(text=settings_file(document).partition(b"\n")[2])


def start_gap_m(config: RobotConfig) -> float:
    profile = config.profile_for()
    return min(2.5 if profile.top_speed_mps > _FAST_MPS else 2.0, profile.front.reach_m)


def keep_figures(board: Board, old_runs: set[str], file: RobotFile) -> Calibration:
    """Fit the new runs, and write the figures to robot.toml."""
    runs = _new_runs(board, old_runs)
    calibration = fit_calibration(list(runs.values()))
    profile = file.config.profile_for().with_figures(**calibration.figures)
    try:
        fold(profile, Neuron(), file.config.stop_rule())
    except StoplineError as error:
        cause = str(error).partition(";")[0]
        raise NotMetError(f"the runs make no sense ({cause}); calibrate again") from None
    earlier = file.config.calibration.get(board.id)
    figures = dict.fromkeys(dict(earlier or {})) | calibration.figures  # None drops an old one
    file.change({f"calibration.{board.id}.{name}": value for name, value in figures.items()})
    # Their stops were not the controller's, and would only blur its score.
    board.run(f"for path in {list(runs)!r}: os.remove(path)")
    return calibration


def _new_runs(board: Board, old_runs: set[str]) -> dict[str, Run]:
    paths = sorted(path for path in board.sizes("/runs") if path not in old_runs)
    runs = {path: parse_run(board.read(path), path) for path in paths if path.endswith(SUFFIX)}
    if runs := {path: run for path, run in runs.items() if run.settings["kit"] == _KIT}:
        return runs
    raise NotMetError(
        "the board holds no calibration runs; calibrate again, with its battery on before you "
        "unplug it, the wall in its sight, and room in its flash (`stopline pull --delete`)"
    )
