from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    paths: Annotated[list[Path], Argument(help="Runs, or folders of runs.")],
    out: Annotated[
        Path | None, Option(help="The CSV file to write. Default: standard output.")
    ] = None,
) -> None:
    """Write runs as CSV, one row for each step."""
    from stopline_host.report.export import export_runs

    export_runs(paths, out)
