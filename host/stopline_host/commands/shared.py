"""Options that several verbs take."""

import sys
from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Baud = Annotated[int, Option(min=9600, help="Speed of a serial radio; USB ignores it.")]
Every = Annotated[bool, Option("--all", help="Every connected board.")]
OR_SIM = "" if sys.platform == "win32" else ", or sim"  # which needs a pseudo-terminal
Port = Annotated[str | None, Option(help=f"Serial port{OR_SIM}. Default: the only board.")]
Robot = Annotated[
    str | None,
    Option(metavar="KIT_OR_FILE", help="Default: robot.toml, or else the deployed kit."),
]
