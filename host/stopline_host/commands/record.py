from pathlib import Path
from typing import Annotated

from typer import Option

from stopline_host.commands.shared import Baud, Port


def record(
    port: Port = None,
    out: Annotated[Path, Option(help="Recordings go to OUT/<board id>/.")] = Path("runs"),
    seconds: Annotated[
        float | None, Option(min=0, help="End after this long. Default: at Ctrl-C.")
    ] = None,
    baud: Baud = 115200,
) -> None:
    """Copy a robot's log as it runs, without stopping its program."""
    from stopline_host.board import Board, choose_port
    from stopline_host.commands.ports import open_link
    from stopline_host.live.recording import record_to

    def start() -> None:
        if sim:
            print("Pressing the simulated robot's button.")
            sim.world.press_button()

    name = choose_port(port)
    with open_link(name, baud) as (transport, line, sim):
        record_to(out, line, seconds, start)
        if sim:
            Board(transport, name)  # it is about to lose power, so let it stop and save first
