"""`stopline calibrate`: start the runs on the board, then fit their logs and keep the figures."""

from contextlib import ExitStack
from typing import Any

from stopline_host.board import Board, choose_port, open_port
from stopline_host.board.ports import Transport
from stopline_host.config import RobotConfig, settings_document, settings_file
from stopline_host.errors import NotMetError, StoplineError
from stopline_host.fold import fold
from stopline_host.neuron import Neuron
from stopline_host.runs import SUFFIX, Run, parse_run
from stopline_host.workshop.approaches import DUTIES, REST_MS
from stopline_host.workshop.fit import Calibration, fit_calibration
from stopline_host.workshop.person import Person
from stopline_host.workshop.robot_file import RobotFile, find_robot_file

_PREPARE = """\
import json, stopline.workshop.calibration, stopline.robot
text = {text!r}
robot = stopline.robot.Robot(settings=(json.loads(text), text))
"""
START = f"stopline.workshop.calibration.run(robot, {DUTIES}, {REST_MS})"
_FAST_MPS = 1.2  # a faster robot needs a longer run-up
_KIT = "calibration"  # names these runs in their logs
PRESS_TO_READY_S = 6.5 + REST_MS / 1000


def calibrate_robot(port: str | None, kit_or_file: str | None) -> None:
    with ExitStack() as cable:
        name = choose_port(port)
        transport = cable.enter_context(open_port(name))
        board = Board(transport, name)
        file = find_robot_file(board, kit_or_file)
        board_id, old_runs = board.id, board.sizes("/runs")
        board.run(preparation(file.config))
        transport.exec_raw_no_follow(START)
        if not transport.sim:
            cable.close()  # the simulated robot has power only while its port is open
        person = Person(transport.sim)
        try:
            _instruct(person, file.config)
            if not transport.sim:
                name, transport = _plug_in(cable, port, person)
        except (KeyboardInterrupt, StoplineError):
            if not transport.sim:
                print("\nIts button still starts a calibration run, until you reset the robot.")
            raise
        board = Board(transport, name)
        if board.id != board_id:
            raise StoplineError(
                f"the runs were started on board {board_id}, and this is {board.id}; "
                "connect one robot at a time, and calibrate again"
            )
        try:
            runs = _new_runs(board, old_runs)
            _keep(fit_calibration(list(runs.values())), file, board_id)
            # Their stops were not the controller's, and would only blur its score.
            board.run(f"for path in {list(runs)!r}: os.remove(path)")
        finally:
            board.leave()


def _plug_in(cable: ExitStack, port: str | None, person: Person) -> tuple[str, Transport]:
    """An Enter that comes before the cable must not cost the runs."""
    while True:
        try:
            name = choose_port(port)  # plugged in again, it may have another name
            return name, cable.enter_context(open_port(name))
        except StoplineError as error:
            person.do(f"Not yet: {str(error).partition(';')[0]}. Connect this robot.")


def preparation(config: RobotConfig) -> str:
    """The code that goes before START. The settings stay in RAM, so a reset undoes it all."""
    if config.front.sensor == "custom" or config.button == "none":
        raise StoplineError(
            "calibrate needs a built-in range sensor and a button; "
            "measure this robot by hand, and set [profile] in robot.toml"
        )
    # Only the guards brake, on the cautious uncalibrated figures: the neuron would leave no
    # run-up in a small room. The speed cap is for unseen obstacles, and the wall is in sight.
    figures = config.profile.model_copy(update={"sensor_reach_m": 30.0})
    for_runs = config.model_copy(update={"profile": figures, "kit": _KIT, "log_buffer_kib": 16})
    text = settings_file(settings_document(for_runs, shadow=True)).partition(b"\n")[2]
    return _PREPARE.format(text=text)


def start_gap_m(config: RobotConfig) -> float:
    profile = config.profile_for()
    return min(2.5 if profile.top_speed_mps > _FAST_MPS else 2.0, profile.front.reach_m)


def _instruct(person: Person, config: RobotConfig) -> None:
    gap_m = start_gap_m(config)

    def make_runs(sim: Any) -> None:
        sim.world.lift(False)
        for _ in range(3 * len(DUTIES)):
            sim.world.face_wall(gap_m)
            sim.wait(1.0)
            sim.world.press_button()
            sim.wait(PRESS_TO_READY_S)
            if not sim.world.state()["watchdog_ms"]:  # the program has ended
                break

    button = "BOOTSEL" if config.button == "bootsel" else "the button"
    print(
        f"The robot is ready for {len(DUTIES)} runs at a wall, each faster than the last.\n"
        "With its battery switched on, you may unplug the cable now. For each run:\n"
        f"  1. Put it on its usual floor, {gap_m:g} m from a flat wall, facing it squarely.\n"
        f"  2. Press {button} and stand clear. It sets off a second later, if it sees the wall "
        "and has at least 1 m.\n"
        f"  3. When it has stopped, leave it alone for {REST_MS / 1000:.0f} s.\n"
        "A run that is cut short is repeated at the next press. After the last, the LED stays off."
    )
    person.do("When the runs are done, plug the cable in again.", make_runs)


def _new_runs(board: Board, old_runs: dict[str, int | None]) -> dict[str, Run]:
    paths = sorted(path for path in board.sizes("/runs") if path not in old_runs)
    runs = {path: parse_run(board.read(path), path) for path in paths if path.endswith(SUFFIX)}
    if runs := {path: run for path, run in runs.items() if run.settings["kit"] == _KIT}:
        return runs
    raise NotMetError(
        "the board holds no calibration runs; calibrate again, with its battery on before you "
        "unplug it, the wall in its sight, and room in its flash (`stopline pull --delete`)"
    )


def _keep(calibration: Calibration, file: RobotFile, board_id: str) -> None:
    figures = calibration.figures
    profile = file.config.profile_for().with_figures(**figures)
    try:
        fold(profile, Neuron(), file.config.stop_rule())
    except StoplineError as error:
        cause = str(error).partition(";")[0]
        raise NotMetError(f"the runs make no sense ({cause}); calibrate again") from None
    print("\nDuty   Steady speed   Braked from   Stopped in        Curve")
    for stop in calibration.stops:
        print(
            f"{stop.duty:4.0%}   {stop.steady_mps:8.2f} m/s   {stop.speed_mps:7.2f} m/s   "
            f"{100 * stop.distance_m:4.1f} +/- {100 * stop.error_m:.1f} cm   "
            f"{100 * profile.stopping_distance_m(stop.speed_mps):4.1f} cm"
        )
    print(
        f"Delay {1000 * profile.front.delay_s:.0f} ms, sensor noise "
        f"{1000 * profile.front.noise_m:.0f} mm, moves above {profile.start_duty:.0%} duty."
    )
    file.change({f"calibration.{board_id}.{name}": value for name, value in figures.items()})
    print(f"Saved in {file.path} for board {board_id}. Run {file.deploy_command} to use it.")
