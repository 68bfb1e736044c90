"""The robot.toml that belongs to a connected board."""

from subprocess import list2cmdline

from stopline_host.board import Board
from stopline_host.config import KITS, load_robot, robot_path
from stopline_host.config.file import DEFAULT_PATH
from stopline_host.config.robot_file import RobotFile
from stopline_host.errors import StoplineError


def find_robot_file(board: Board, kit_or_file: str | None) -> RobotFile:
    """Results about other wiring than the board's would mislead, so the two must agree."""
    deployed = board.settings()
    if kit_or_file is None and not DEFAULT_PATH.exists() and deployed["kit"] in KITS:
        kit_or_file = deployed["kit"]
    config, path = load_robot(kit_or_file), robot_path(kit_or_file)
    if path is None and DEFAULT_PATH.exists():
        raise StoplineError(
            f"results for a kit go to a new {DEFAULT_PATH}, and this folder has one; "
            "leave out --robot to use it, or work in another folder"
        )
    if config.wiring() != deployed["wiring"]:
        robot = f" --robot {list2cmdline([kit_or_file])}" if kit_or_file else ""
        raise StoplineError(
            f"the board's wiring differs from {path or kit_or_file}; "
            f"run `stopline deploy{robot}` first"
        )
    return RobotFile(config, path or DEFAULT_PATH)
