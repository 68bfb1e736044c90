"""robot.toml, the built-in kits, and the settings that a board gets from them."""

from stopline_host.config.file import (
    KITS,
    change_robot,
    edit_robot,
    kit_table,
    load_robot,
    parse_robot,
    robot_path,
    write_robot,
)
from stopline_host.config.schema import RobotConfig
from stopline_host.config.settings import brake_file, settings_document, settings_file

__all__ = [
    "KITS",
    "RobotConfig",
    "brake_file",
    "change_robot",
    "edit_robot",
    "kit_table",
    "load_robot",
    "parse_robot",
    "robot_path",
    "settings_document",
    "settings_file",
    "write_robot",
]
