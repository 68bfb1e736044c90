"""A robot, with the file in which changes to it are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import list2cmdline
from typing import Any

from stopline_host.config.file import DEFAULT_PATH, edit_robot, write_robot
from stopline_host.config.schema import RobotConfig


@dataclass(frozen=True)
class RobotFile:
    config: RobotConfig
    path: Path  # for a kit, it does not exist until there is something to write

    @property
    def deploy_command(self) -> str:
        robot = "" if self.path == DEFAULT_PATH else f" --robot {list2cmdline([self.path])}"
        return f"`stopline deploy{robot}`"

    def change(self, changes: Mapping[str, Any]) -> RobotConfig:
        if not self.path.exists():
            write_robot(self.path, self.config)
        return edit_robot(self.path, changes)
