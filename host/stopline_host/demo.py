"""The whole job without hardware: deploy, drive, pull, evaluate."""

import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from stopline_host.board import connect
from stopline_host.board.deploy import deploy_to
from stopline_host.board.image import root_files
from stopline_host.board.pull import pull_runs
from stopline_host.config import RobotConfig, load_robot, settings_document
from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.options import Options
from stopline_host.report.html import write_report
from stopline_host.report.text import describe
from stopline_host.sim.inprocess import Board
from stopline_host.sim.port import SimRobot
from stopline_host.sim.world import World

_HALL_M = (10.0, 7.0)
_PATIENCE_S = 60  # a drive prints nothing, and the computer may be slow
_PROGRAM = """
import time
from stopline import Robot

with Robot() as robot:
    for speed in {speeds}:
        robot.drive(speed, speed)
        held = 0
        while held < 25 and not robot.latched:  # a pet moves on; a wall does not
            time.sleep(0.1)
            held = held + 1 if robot.braking else 0
        robot.drive(-0.25, 0.25)
        time.sleep(0.8)
        robot.drive(0, 0)
        time.sleep(0.5)
"""
# Each outing: the duties of its three legs, then (seconds after setting off, event, its values).
_OUTINGS = (
    ((0.5, 0.7, 0.4), [(1.5, "ghost", 0.9, 2), (3.0, "cross_pet", 2.2, 0.8, 1.0)]),
    ((0.7, 0.4, 0.6), [(1.0, "cross_pet", 3.0, 0.6, 1.5), (6.0, "ghost", 0.6, 1)]),
    ((0.4, 0.6, 0.8), [(2.0, "ghost", 1.2, 12), (6.0, "cross_pet", 1.6, 1.0, 0.5)]),
)


def run_demo(out: Path) -> None:
    (out / "runs").mkdir(parents=True, exist_ok=True)
    config = load_robot("demo")
    with tempfile.TemporaryDirectory() as folder:
        drive = _drive_in_process if sys.platform == "win32" else _drive_on_micropython
        runs = drive(config, Path(folder), out / "runs")
    print(f"Pulled {len(runs)} runs to {runs[0].parent}\n")
    result = evaluate(runs, Options())
    write_report(out / "report.html", result)
    print(f"{describe(result)}\n\nOpen {out / 'report.html'} in a browser.")


def _drive_on_micropython(config: RobotConfig, folder: Path, runs: Path) -> list[Path]:
    # A new robot each time, so that its runs never mix with an earlier demo's.
    name = f"sim:{secrets.token_hex(4)}"
    with (
        SimRobot(name, config.kit, "stepped", folder) as robot,
        connect(robot.path, _PATIENCE_S) as board,
    ):
        for shadow in (False, True):
            deploy_to(board, config, shadow=shadow)
            _go_out(robot.world, board.run, shadow)
        return [pulled.path for pulled in pull_runs(board, runs)]


def _drive_in_process(config: RobotConfig, folder: Path, runs: Path) -> list[Path]:
    board_id = secrets.token_hex(8)
    board = Board(folder, {"id": board_id})

    def run(program: str) -> None:
        if failure := board.run(program, seconds=300):
            raise StoplineError(f"the simulated robot reports {failure!r}")

    for shadow in (False, True):
        for path, content in root_files(settings_document(config, shadow=shadow)).items():
            board.files.host_path(path).write_bytes(content)
        board.soft_reset()
        _go_out(board.world, run, shadow)
    return sorted(shutil.copytree(folder / "runs", runs / board_id).iterdir())


def _go_out(world: World, run: Callable[[str], object], shadow: bool) -> None:
    mode = "in shadow mode (only the guards brake)" if shadow else "guarded (the neuron brakes)"
    print(f"Deployed to a simulated robot, {mode}.")
    before = world.state()
    nearest_m = []
    for speeds, events in _OUTINGS:
        world.set_room(*_HALL_M)
        world.place(1.0, 1.5, 0)
        for event in events:
            world.when_moving(*event)
        run(_PROGRAM.format(speeds=speeds))
        nearest_m.append(world.state()["min_gap_m"])
    after = world.state()
    print(
        f"  {len(_OUTINGS)} drives among walls, a crossing pet and sensor ghosts, "
        f"{after['time_s'] - before['time_s']:.0f} simulated seconds: "
        f"{len(after['collisions']) - len(before['collisions'])} collisions, "
        f"never nearer than {min(nearest_m):.2f} m to anything ahead."
    )
