"""The settings files that the firmware reads."""

import json
import zlib
from dataclasses import asdict
from importlib.metadata import version
from math import ceil
from typing import Any

from stopline.core import state
from stopline.drivers import brake_levels
from stopline_host.config.schema import RobotConfig
from stopline_host.fold import named_parameters, worst_stop_s
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.slots import LOG_FIELDS


def settings_document(
    config: RobotConfig,
    *,
    board_id: str | None = None,
    neuron: Neuron = Neuron(),  # noqa: B008 (frozen)
    fitted_on: str | None = None,
    shadow: bool = False,
    rule: Rule | None = None,
) -> dict[str, Any]:
    """Everything that one board needs to know. Each run's header embeds it."""
    neuron = config.with_threshold(neuron)
    profile, rule = config.profile_for(board_id, shadow), rule or config.stop_rule()
    return {
        "format": 1,
        "name": config.names.get(board_id or "", config.name),
        "kit": config.kit,
        "deployed": None,  # the day, once these are on a board
        **core_settings(profile, neuron, rule),
        "fitted_on": fitted_on,
        "worst_stop_ms": ceil(1000 * worst_stop_s(profile)),
        "cruise_percent": config.cruise_percent,
        "log_buffer_kib": config.log_buffer_kib,
        "wiring": config.wiring(),
    }


def core_settings(profile: Profile, neuron: Neuron, rule: Rule) -> dict[str, Any]:
    """The part of the settings that the core runs on, and that a log needs to explain itself."""
    parameters = named_parameters(profile, neuron, rule)
    return {
        "release": version("stopline"),
        "core_version": state.VERSION,
        "fields": list(LOG_FIELDS),
        "param_names": list(parameters),
        "params": list(parameters.values()),
        "profile": asdict(profile),
        "rule": asdict(rule),
        "neuron": asdict(neuron),
    }


def settings_file(document: dict[str, Any]) -> bytes:
    """The document under a line with its CRC-32, so that the board can tell damage."""
    body = json.dumps(document, separators=(",", ":")).encode()
    return b"%08x\n%s" % (zlib.crc32(body), body)


def brake_file(wiring: dict[str, Any]) -> bytes:
    """The "pin level" lines that boot.py applies."""
    return "".join(f"{pin} {level}\n" for pin, level in brake_levels(wiring)).encode()
