import sys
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
    from stopline_host.report.export import check_name, read_runs, save_csv, write_csv

    if out:
        check_name(out)
    runs, notes = read_runs(paths)  # all of them first, so that bad input leaves `out` as it was
    for note in notes:
        print(note, file=sys.stderr)
    if out:
        save_csv(runs, out)
        print(f"Wrote {sum(len(run) for run, _ in runs)} steps to {out}")
    else:
        write_csv(runs, sys.stdout)
