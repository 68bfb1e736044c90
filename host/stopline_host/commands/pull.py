from pathlib import Path
from typing import Annotated

from typer import Option

from stopline_host.commands.shared import Every, Port


def pull(
    port: Port = None,
    out: Annotated[Path, Option(help="Runs go to OUT/<board id>/.")] = Path("runs"),
    delete: Annotated[
        bool, Option("--delete", help="Remove each run from the board once it is verified here.")
    ] = False,
    every: Every = False,
) -> None:
    """Download the board's runs."""
    from stopline_host.board.pull import describe_pull, lacks_room, pull_runs
    from stopline_host.commands.console import progress_bar, serve
    from stopline_host.commands.ports import choose_ports, reach

    def pull_from(name: str) -> None:
        with reach(name) as board, progress_bar("Downloading") as progress:
            pulled = pull_runs(board, out, delete, progress)
            full = lacks_room(board)
        print(f"Board {board.id} on {name}: {describe_pull(pulled, delete)}")
        if full:
            fix = "remove files of your own" if delete else "run `stopline pull --delete`"
            print(f"Its flash is so full that some or all driving goes unrecorded; {fix}.")

    serve(choose_ports(port, every), pull_from)
