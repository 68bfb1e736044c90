from pathlib import Path
from typing import Annotated

from typer import Option

from stopline_host.commands.shared import OR_SIM, Every

_KEPT = "Remembered in robot.toml; `none` drops it."


def deploy(
    robot: Annotated[
        str | None, Option(metavar="KIT_OR_FILE", help="A kit or a file. Default: robot.toml.")
    ] = None,
    port: Annotated[
        str | None, Option(help=f"Serial port, boot drive{OR_SIM}. Default: the only board.")
    ] = None,
    threshold: Annotated[
        str | None,
        Option(metavar="NUMBER", help=f"The neuron says stop from this probability up. {_KEPT}"),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FILE", help=f"A model from tune or train. {_KEPT}")
    ] = None,
    app: Annotated[
        str | None, Option(metavar="FILE", help=f"Your program; the button starts it. {_KEPT}")
    ] = None,
    name: Annotated[str | None, Option(help=f"What reports call this robot. {_KEPT}")] = None,
    shadow: Annotated[
        bool, Option("--shadow", help="Log the neuron, and let only the guards brake, this once.")
    ] = False,
    every: Every = False,
    uf2: Annotated[
        Path | None, Option(help="The MicroPython image to install, if one is needed.")
    ] = None,
    export: Annotated[
        Path | None, Option(help="Write the files to this folder instead, for Thonny or mip.")
    ] = None,
) -> None:
    """Put Stopline and your settings on a board."""
    from stopline_host.commands.deploying import Deployer, asked_for, default_robot

    robot = robot or default_robot(port, needs_board=not export)
    deployer = Deployer(robot, asked_for(threshold, model, app), name, shadow)
    if export:
        deployer.export(export, port)
    else:
        deployer.deploy(port, every, uf2)
