"""The host's end of the firmware's workshop/probe.py."""

from typing import Any

from stopline_host.board import Board


class Probe:
    def __init__(self, board: Board) -> None:
        self.board = board
        board.run("import stopline.workshop.probe as probe")

    def __call__(self, function: str, *arguments: object) -> Any:
        return self.board.evaluate(f"probe.{function}(*{arguments!r})")
