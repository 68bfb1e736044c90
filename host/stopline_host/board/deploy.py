"""Take a board from whatever state it is in to a robot that is ready."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from stopline_host.board import flash
from stopline_host.board.image import board_files
from stopline_host.board.install import Installed, install
from stopline_host.board.ports import find_ports, open_port
from stopline_host.board.session import Board, BoardCodeError
from stopline_host.config import RobotConfig, settings_document
from stopline_host.config.chips import MODELS, Model, fits, identify
from stopline_host.config.parts import unsupported
from stopline_host.errors import StoplineError
from stopline_host.neuron import Neuron

_SELF_TEST = "import stopline.robot\nstopline.runtime.settings.load()"


class TooOldError(StoplineError):
    """The board's MicroPython predates what the firmware needs."""

    def __init__(self, board: Board) -> None:
        self.model = MODELS.get(identify(board.machine) or "")
        self.version = ".".join(map(str, board.version))
        super().__init__(
            f"the board on {board.port} has MicroPython {self.version}; "
            "install 1.25 or later for it from micropython.org"
        )


@dataclass(frozen=True)
class Deployed:
    board_id: str
    document: dict[str, Any]
    installed: Installed
    replaced: dict[str, Any] | None  # the settings that the board had


def deploy_to(
    board: Board,
    config: RobotConfig,
    *,
    neuron: Neuron = Neuron(),  # noqa: B008 (frozen)
    fitted_on: str | None = None,
    shadow: bool = False,
    app: bytes | None = None,
    progress: Callable[[int, int], None] = lambda more, total: None,
) -> Deployed:
    """Check that the robot fits the board, then compile, copy and verify."""
    check_board(board, config)
    document = settings_document(
        config, board_id=board.id, neuron=neuron, fitted_on=fitted_on, shadow=shadow
    )
    replaced = None
    with suppress(StoplineError):
        replaced = board.settings()
    document = dated(document, replaced)
    files = board_files(document, board.mpy, app, config.board)
    installed = install(board, files, MODELS[config.board].is_xrp, progress)
    if installed.copied:
        board.soft_reset()
        try:
            board.run(_SELF_TEST)
        except BoardCodeError as error:
            raise StoplineError(
                f"{error} on loading Stopline, so it will not drive; "
                "use an official MicroPython image, and keep boot.py small"
            ) from None
    if board.boot_error:
        raise StoplineError(
            f"Stopline is copied, but the boot.py on {board.port} fails with {board.boot_error}, "
            "so the robot will not start; fix your part of that file"
        )
    return Deployed(board.id, document, installed, replaced)


def dated(document: dict[str, Any], replaced: dict[str, Any] | None = None) -> dict[str, Any]:
    """With today's date, unless the board has these very settings: then nothing need be copied."""
    before = document | {"deployed": (replaced or {}).get("deployed")}
    unchanged = json.loads(json.dumps(before)) == replaced
    return before if unchanged else document | {"deployed": date.today().isoformat()}


def check_board(board: Board, config: RobotConfig) -> None:
    if refusal := unsupported(board.machine):
        raise StoplineError(f"{board.port} has the {board.machine}, and {refusal}")
    if board.platform != "rp2":
        raise StoplineError(
            f"the board on {board.port} is an unsupported {board.machine}; "
            "use one with an RP2040 or RP2350, such as a Pico or an XRP"
        )
    found = identify(board.machine)
    if not fits(config.board, board.machine):
        raise StoplineError(
            f"{config.kit} is wired for the board {config.board!r}, but {board.port} is a "
            f"{board.machine}; choose its kit with --robot, or change `board` in robot.toml"
        )
    if found:
        try:
            config.check_pins(MODELS[found])
        except ValueError as error:
            raise StoplineError(str(error)) from None
    if board.version < flash.VERSION:
        raise TooOldError(board)
    interrupting = [
        f"{key}.pin" for key, each in config.switches().items() if each.kind == "bumper"
    ]
    for sensor in config.ranges:
        interrupting += [config.key_of(sensor, key) for key in sensor.part.interrupting]
    for key, pin in config.pins():
        if key in interrupting and pin >= 30 and board.version < (1, 29):
            raise StoplineError(
                f"{key}: before 1.29, MicroPython corrupts its memory for an interrupt on GPIO "
                f"{pin}; use a GPIO below 30, or install MicroPython 1.29"
            )


def install_micropython(
    drive: str, config: RobotConfig, uf2: Path | None, ask: Callable[[str], bool]
) -> str:
    """Flash a board that is in boot mode, after asking. Returns its new port."""
    model, chip = MODELS[config.board], flash.boot_chip(drive)
    if chip != model.chip:
        raise StoplineError(
            f"the board at {drive} is an {chip}, but {config.board!r} has an {model.chip}; "
            "choose its kit with --robot, or change `board` in robot.toml"
        )
    if not ask(
        f"{drive} is an {chip} in boot mode. Boards look alike there (a Pico and a Pico W, say), "
        "and another board's image can erase its files.\n"
        f"Install MicroPython for the {model.name}?"
    ):
        raise StoplineError(
            "the board needs MicroPython, and nothing was installed; set `board` in robot.toml "
            f"to the one you have ({', '.join(MODELS)}), and answer yes"
        )
    return _flash(drive, _image(model, uf2))


def upgrade_micropython(
    port: str, old: TooOldError, uf2: Path | None, ask: Callable[[str], bool]
) -> str:
    """Replace a MicroPython that is too old with the same board's newer one, which keeps files."""
    question = f"The board on {port} has MicroPython {old.version}, and needs 1.25. Upgrade it?"
    if old.model is None or not ask(question):
        raise old
    image, drives = _image(old.model, uf2), flash.find_drives()
    with open_port(port) as transport:
        Board(transport, port).enter_boot_mode()
    otherwise = "the board is in boot mode, but its drive is not mounted; mount it, and try again"
    return _flash(flash.wait_for_new(flash.find_drives, drives, otherwise), image)


def _image(model: Model, uf2: Path | None) -> bytes:
    return flash.read_image(uf2 or flash.official_image(model), model)


def _flash(drive: str, image: bytes) -> str:
    ports = find_ports()
    error = flash.write_image(drive, image)
    copy = f"copying MicroPython failed ({error.strerror})" if error else "MicroPython was copied"
    otherwise = f"{copy}, and the board did not return; replug it, and try again"
    return flash.wait_for_new(find_ports, ports, otherwise)
