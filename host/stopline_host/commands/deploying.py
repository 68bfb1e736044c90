"""What `stopline deploy` asks and says."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import list2cmdline
from typing import Any

from stopline_host.board import Board, flash
from stopline_host.board.deploy import (
    Deployed,
    TooOldError,
    install_micropython,
    upgrade_micropython,
)
from stopline_host.board.job import APP, MODEL, THRESHOLD, Job
from stopline_host.board.ports import find_ports, no_board
from stopline_host.board.stopping import describe_stopping
from stopline_host.commands.console import ask, progress_bar, serve
from stopline_host.commands.ports import choose_ports, is_sim, reach
from stopline_host.config import KITS, change_robot
from stopline_host.config.file import DEFAULT_PATH
from stopline_host.errors import StoplineError
from stopline_host.wording import count

_NONE = "none"


def default_robot(port: str | None, needs_board: bool) -> str:
    """robot.toml. Pins are never guessed for a real board."""
    if not DEFAULT_PATH.exists():
        if port and is_sim(port):
            return KITS[0]
        if needs_board and not (port or find_ports() or flash.find_drives()):
            raise no_board()
    return str(DEFAULT_PATH)


def asked_for(threshold: str | None, model: str | None, app: str | None) -> dict[str, Any]:
    options: dict[str, tuple[str | None, Callable[[str], object]]] = {
        THRESHOLD: (threshold, _probability),
        MODEL: (model, Path),
        APP: (app, Path),
    }
    return {
        key: None if typed.lower() == _NONE else read(typed)
        for key, (typed, read) in options.items()
        if typed is not None
    }


def _probability(typed: str) -> float:
    with suppress(ValueError):
        if 0 < (number := float(typed.replace(",", "."))) < 1:
            return number
    raise StoplineError(f"the threshold is {typed!r:.40}; give one between 0 and 1, such as 0.3")


class Deployer:
    def __init__(self, robot: str, asked: dict[str, Any], name: str | None, shadow: bool) -> None:
        self.job = job = Job.load(robot, asked, shadow)
        self.name = name
        self.served = False
        if name is not None:
            change_robot(job.config, {"name": name}, "--name")  # refuses a bad one
        if job.model and (rule := job.model.rule) != job.config.stop_rule():
            print(
                f"{job.config.model} was fitted for a margin of {rule.margin_m:g} m and a headway "
                f"of {rule.headway_s:g} s; it is scaled to this robot's "
                f"{job.config.rule.margin_m:g} m and {job.config.rule.headway_s:g} s."
            )

    def deploy(self, port: str | None, every: bool, uf2: Path | None) -> None:
        if every and self.name is not None:
            raise StoplineError("--name is for one robot; choose that with --port, not --all")
        try:
            serve(choose_ports(port, every, flash.find_drives), lambda at: self._serve(at, uf2))
        finally:
            if self.served:
                self._remember()

    def export(self, folder: Path, port: str | None) -> None:
        """A port names the board that the files are meant for."""
        with self._reach(port) if port else nullcontext() as board:
            self._name(board)
            document = self.job.export(folder, board)
        quoted = list2cmdline([(folder / "package.json").as_posix()])
        print(
            f"Upload everything in {folder} to the top folder of the board, then reset it.",
            f"`mpremote mip install {quoted}` installs the lib part.",
            *describe_stopping(self.job.config, board.id if board else None, document),
            sep="\n",
        )
        self._remember()

    def _serve(self, port: str, uf2: Path | None) -> None:
        if flash.boot_chip(port):
            port = install_micropython(port, self.job.config, uf2, ask)
        try:
            deployed = self._copy(port)
        except TooOldError as old:
            port = upgrade_micropython(port, old, uf2, ask)
            deployed = self._copy(port)
        self.served = True
        print(*self._describe(deployed, port), sep="\n")

    def _reach(self, port: str) -> AbstractContextManager[Board]:
        config = self.job.config  # a simulated robot is built to match, even if `kit` was changed
        return reach(port, kit=config.board if config.board in KITS else config.kit)

    def _copy(self, port: str) -> Deployed:
        with self._reach(port) as board, progress_bar("Copying") as progress:
            self._name(board)
            return self.job.deploy(board, progress)

    def _name(self, board: Board | None) -> None:
        """A name belongs to one board, since one file may serve a class."""
        if self.name is not None:
            key = f"names.{board.id}" if board else "name"
            change = {key: None if self.name.lower() == _NONE else self.name}
            config = change_robot(self.job.config, change, "--name")
            self.job = replace(self.job, config=config, changes=self.job.changes | change)

    def _remember(self) -> None:
        file, changes, config = self.job.file, self.job.changes, self.job.config
        to_keep = any(value is not None for value in changes.values())
        if file is None:
            if to_keep:
                print(f"That is not remembered, since --robot names a kit and not {DEFAULT_PATH}.")
            return
        if to_keep and not file.path.exists():
            file.change(changes)
            print(f"Wrote {file.path}; to use it, deploy without --robot from now on.")
        elif changes and file.path.exists() and config != file.config:
            file.change(changes)
        kept = {"threshold": config.rule.threshold, "model": config.model, "app": config.app}
        if kept := {key: value for key, value in kept.items() if value}:
            listed = " and ".join(f"the {key} {value}" for key, value in kept.items())
            drops = " ".join(f"--{key} {_NONE}" for key in kept)
            print(f"{file.path} remembers {listed}; to go back, deploy with {drops}.")

    def _describe(self, deployed: Deployed, port: str) -> list[str]:
        config, installed = self.job.config, deployed.installed
        copied = len(installed.copied)
        done = f"{count(copied, 'file')} copied and verified" if copied else "up to date"
        robot = ", ".join(filter(None, (deployed.document["name"], config.kit)))
        lines = [f"Board {deployed.board_id} on {port}: {robot}, {done}."]
        lines += [f"Your {old} is kept as {new}." for old, new in installed.kept.items()]
        lines += describe_stopping(config, deployed.board_id, deployed.document, deployed.replaced)
        starts = "your program" if self.job.app is not None else "a drive straight ahead"
        if installed.left_main:
            lines.append(
                "The board's main.py is left alone, and was not started.\n"
                "To protect an XRPLib program, add: import stopline.xrp; stopline.xrp.protect()\n"
                f"For the button to start {starts}, run: "
                "from stopline import standby; standby.run()"
            )
        elif config.button == "none":
            lines.append("It has no button, so start it with `stopline drive`.")
        else:
            button = "BOOTSEL" if config.button == "bootsel" else "the button"
            lines.append(f"Press {button} to start {starts}, or run `stopline drive`.")
        return lines
