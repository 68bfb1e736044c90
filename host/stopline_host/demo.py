"""The whole job without hardware: deploy, drive round a furnished room, and pull the logs."""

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
from stopline_host.demo_room import Tour, go_round
from stopline_host.errors import StoplineError
from stopline_host.sim.inprocess import Board
from stopline_host.sim.port import SimRobot

KIT = "pico-drv8833"
_EFFORTS = (0.5, 0.7)  # one tour at each
_PATIENCE_S = 60  # a drive prints little, and the computer may be slow

Told = Callable[[bool, list[Tour]], None]  # whether they were in shadow mode, and the tours


def drive_demo(runs: Path, tell: Told) -> list[Path]:
    """Tours guarded, then in shadow mode. Returns their logs, which it puts in `runs`."""
    runs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        drive = _drive_in_process if sys.platform == "win32" else _drive_on_micropython
        return drive(load_robot(KIT), Path(folder), runs, tell)


def _drive_on_micropython(config: RobotConfig, folder: Path, runs: Path, tell: Told) -> list[Path]:
    # A new robot each time, so that its runs never mix with an earlier demo's.
    name = f"sim:{secrets.token_hex(4)}"
    with (
        SimRobot(name, config.kit, "stepped", folder) as robot,
        connect(robot.path, _PATIENCE_S) as board,
    ):
        for shadow in (False, True):
            deploy_to(board, config, shadow=shadow)
            tell(shadow, [go_round(robot.world, board.run, effort) for effort in _EFFORTS])
        return [pulled.path for pulled in pull_runs(board, runs)]


def _drive_in_process(config: RobotConfig, folder: Path, runs: Path, tell: Told) -> list[Path]:
    board_id = secrets.token_hex(8)
    board = Board(folder, {"id": board_id})

    def run(program: str) -> str:
        board.take_output()
        if failure := board.run(program, seconds=300):
            raise StoplineError(f"the simulated robot reports {failure!r}")
        return board.output

    for shadow in (False, True):
        for path, content in root_files(settings_document(config, shadow=shadow)).items():
            board.files.host_path(path).write_bytes(content)
        board.soft_reset()
        tell(shadow, [go_round(board.world, run, effort) for effort in _EFFORTS])
    return sorted(shutil.copytree(folder / "runs", runs / board_id).iterdir())
