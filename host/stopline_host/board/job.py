"""What one `stopline deploy` puts on boards, checked before any of them is touched."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from stopline_host.board.deploy import Deployed, check_board, dated, deploy_to
from stopline_host.board.image import RP2040_MPY, board_files, library, read_app
from stopline_host.board.session import Board
from stopline_host.config import (
    RobotConfig,
    change_robot,
    load_robot,
    robot_path,
    settings_document,
)
from stopline_host.config.file import DEFAULT_PATH
from stopline_host.config.robot_file import RobotFile
from stopline_host.errors import StoplineError
from stopline_host.model import Model, load_model
from stopline_host.neuron import Neuron

THRESHOLD, MODEL, APP = "rule.threshold", "model", "app"


@dataclass(frozen=True)
class Job:
    config: RobotConfig  # with the changes
    changes: dict[str, Any]  # to robot.toml, by dotted key
    file: RobotFile | None  # where they go; a kit has none if the folder has another robot.toml
    model: Model | None
    app: bytes | None
    shadow: bool

    @classmethod
    def load(cls, robot: str, asked: Mapping[str, Any], shadow: bool = False) -> Self:
        """`asked` may give a THRESHOLD, and the paths of a MODEL and an APP. None drops one."""
        written, path = load_robot(robot), robot_path(robot)
        file = RobotFile(written, path or DEFAULT_PATH)
        folder = file.path.resolve().parent
        changes = {
            k: _seen_from(folder, v) if isinstance(v, Path) else v for k, v in asked.items()
        }
        if MODEL in changes and written.rule.threshold:
            changes.setdefault(THRESHOLD, None)  # it was chosen for other weights
        config = change_robot(written, changes, "deploy") if changes else written

        def find(key: str) -> Path | None:
            name: str | None = getattr(config, key)
            if key in asked or name is None:
                return asked.get(key)
            if not (folder / name).is_file():
                raise StoplineError(
                    f"{file.path} names the {key} {name}, which is not there; "
                    f"put it back, or deploy with --{key} none"
                )
            return folder / name

        model, app = find(MODEL), find(APP)
        job = cls(
            config,
            changes,
            file if path or not DEFAULT_PATH.exists() else None,
            load_model(model) if model else None,
            read_app(app) if app else None,
            shadow,
        )
        settings_document(config, **job._rule())  # refuses what the core cannot hold
        return job

    def _rule(self) -> dict[str, Any]:
        return {
            "neuron": self.model.neuron if self.model else Neuron(),
            "fitted_on": self.model and self.model.summary,
            "shadow": self.shadow,
        }

    def deploy(self, board: Board, progress: Callable[[int, int], None]) -> Deployed:
        return deploy_to(board, self.config, app=self.app, progress=progress, **self._rule())

    def export(self, folder: Path, board: Board | None) -> dict[str, Any]:
        """Write a board's files to a folder, for Thonny or mip. Returns its settings."""
        if folder.exists() and any(folder.iterdir()):
            raise StoplineError(f"{folder} is not empty; give --export a new folder")
        if board:
            check_board(board, self.config)
        board_id, mpy = (board.id, board.mpy) if board else (None, RP2040_MPY)  # an RP2350's too
        document = dated(settings_document(self.config, board_id=board_id, **self._rule()))
        files = board_files(document, mpy, self.app, self.config.board)
        urls = [(path.removeprefix("/lib/"), path.lstrip("/")) for path in library(mpy)]
        package = {"version": document["release"], "urls": urls}
        files["/package.json"] = json.dumps(package, indent=1).encode()
        for path, data in files.items():
            target = folder / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
        return document


def _seen_from(folder: Path, path: Path) -> str:
    """A name that stays right when the folder is copied, or opened on another system."""
    path = path.resolve()
    same_drive = path.drive == folder.drive
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()
