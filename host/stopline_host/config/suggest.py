"""Pins for a robot that is built from its owner's choice of parts."""

from contextlib import suppress
from itertools import product
from typing import Any

from stopline_host.config.file import parse_robot
from stopline_host.config.parts import SENSORS
from stopline_host.config.schema import RobotConfig
from stopline_host.errors import StoplineError


def with_sensors(table: dict[str, Any], sensors: list[dict[str, Any]]) -> RobotConfig:
    """That robot, with these sensors on the first of their suggested pins that go together."""
    choices = [[each | pins for pins in SENSORS[each["sensor"]].suggested] for each in sensors]
    *tries, last = (table | {"range": list(ranges)} for ranges in product(*choices))
    for keys in tries:
        with suppress(StoplineError):
            return parse_robot(keys)
    return parse_robot(last, "these parts")
