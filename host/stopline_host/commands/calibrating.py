"""What `stopline calibrate` asks and says."""

from contextlib import ExitStack

from stopline_host.board import Board, choose_port
from stopline_host.commands.person import AtTheSimulator, AtTheTerminal
from stopline_host.commands.ports import plugged_in
from stopline_host.config import RobotConfig
from stopline_host.errors import StoplineError
from stopline_host.workshop.approaches import DUTIES, REST_MS
from stopline_host.workshop.calibrate import (
    PRESS_TO_READY_S,
    keep_figures,
    start_gap_m,
    start_runs,
)
from stopline_host.workshop.fit import Calibration
from stopline_host.workshop.robot_file import find_robot_file

_WHEN_DONE = "When the runs are done, plug the cable in again."


def calibrate_robot(port: str | None, kit_or_file: str | None) -> None:
    with ExitStack() as cable:
        name = choose_port(port)
        transport, sim = cable.enter_context(plugged_in(name))
        board = Board(transport, name)
        file, board_id = find_robot_file(board, kit_or_file), board.id
        old_runs = start_runs(board, file.config)
        print(_instructions(file.config))
        if sim:  # which has power only while its port is open
            _make_runs(AtTheSimulator(sim), start_gap_m(file.config))
            board = Board(transport, name)
        else:
            cable.close()
            board = _wait_for_the_cable(cable, port)
        if board.id != board_id:
            raise StoplineError(
                f"the runs were started on board {board_id}, and this is {board.id}; "
                "connect one robot at a time, and calibrate again"
            )
        try:
            _show(keep_figures(board, old_runs, file), file.config)
        finally:
            board.leave()
    print(f"Saved in {file.path} for board {board_id}. Run {file.deploy_command} to use it.")


def _instructions(config: RobotConfig) -> str:
    button = "BOOTSEL" if config.button == "bootsel" else "the button"
    only = f' Only the sensor "{config.front.name}" watches.' * (len(config.ranges) > 1)
    return (
        f"The robot is ready for {len(DUTIES)} runs at a wall, each faster than the last.{only}\n"
        "With its battery switched on, you may unplug the cable now. For each run:\n"
        f"  1. Put it on its usual floor, {start_gap_m(config):g} m from a flat wall, facing it "
        "squarely.\n"
        f"  2. Press {button} and stand clear. It sets off a second later, if it sees the wall "
        "and has at least 1 m.\n"
        f"  3. When it has stopped, leave it alone for {REST_MS / 1000:.0f} s.\n"
        "A run that is cut short is repeated at the next press. After the last, the LED stays off."
    )


def _make_runs(person: AtTheSimulator, gap_m: float) -> None:
    person.do(_WHEN_DONE)
    sim = person.sim
    for _ in range(3 * len(DUTIES)):
        person.face_wall(gap_m)
        sim.wait(1.0)
        sim.world.press_button()
        sim.wait(PRESS_TO_READY_S)
        if not sim.world.state()["watchdog_ms"]:  # the program has ended
            break


def _wait_for_the_cable(cable: ExitStack, port: str | None) -> Board:
    """An Enter that comes before the cable must not cost the runs."""
    instruction = _WHEN_DONE
    while True:
        try:
            AtTheTerminal().do(instruction)
        except (KeyboardInterrupt, StoplineError):
            print("\nIts button still starts a calibration run, until you reset the robot.")
            raise
        try:
            name = choose_port(port)  # plugged in again, it may have another name
            transport, _ = cable.enter_context(plugged_in(name))
        except StoplineError as error:
            instruction = f"Not yet: {str(error).partition(';')[0]}. Connect this robot."
        else:
            return Board(transport, name)


def _show(calibration: Calibration, config: RobotConfig) -> None:
    profile = config.profile_for().with_figures(**calibration.figures)
    print("\nDuty   Steady speed   Braked from   Stopped in        Curve")
    for stop in calibration.stops:
        print(
            f"{stop.duty:4.0%}   {stop.steady_mps:8.2f} m/s   {stop.speed_mps:7.2f} m/s   "
            f"{100 * stop.distance_m:4.1f} +/- {100 * stop.error_m:.1f} cm   "
            f"{100 * profile.stopping_distance_m(stop.speed_mps):4.1f} cm"
        )
    print(
        f"Delay {1000 * profile.front.delay_s:.0f} ms, sensor noise at most "
        f"{1000 * profile.front.noise_m:.0f} mm, moves above {profile.start_duty:.0%} duty."
    )
