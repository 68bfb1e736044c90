"""Download a board's runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from stopline.log.store import QUIET_NEEDS_BYTES
from stopline_host.board.session import Board, fingerprint
from stopline_host.errors import StoplineError
from stopline_host.files import write_whole
from stopline_host.runs import read_run
from stopline_host.runs.dates import note_pull

_RUN = re.compile(r"/runs/([\w-]+)\.stoplog")


@dataclass(frozen=True)
class Pulled:
    path: Path
    new: bool  # False if it was here already


def pull_runs(
    board: Board,
    folder: Path = Path("runs"),
    delete: bool = False,
    progress: Callable[[int, int], None] = lambda more, total: None,
) -> list[Pulled]:
    """Copy each run to folder/<board id>/. A run leaves the board only once it is on disk."""
    folder /= board.id
    runs = {
        path: (match[1], size)
        for path, size in sorted(board.sizes("/runs").items())
        if size is not None and (match := _RUN.fullmatch(path))
    }
    total = sum(size for _, size in runs.values())
    pulled = []
    for path, (stem, size) in runs.items():
        # A board numbers its runs afresh once it is emptied, so a name alone proves nothing.
        for number in count(1):
            local = folder / f"{stem}{f'-{number}' if number > 1 else ''}.stoplog"
            if new := not local.exists():
                folder.mkdir(parents=True, exist_ok=True)
                write_whole(local, board.read(path, lambda more: progress(more, total)))
                note_pull(local)
                break
            if local.stat().st_size == size and (
                fingerprint(local.read_bytes()) == board.fingerprints([path])[path]
            ):
                progress(size, total)
                break
        if delete:
            board.run(f"os.remove({path!r})")
        pulled.append(Pulled(local, new))
    return pulled


def lacks_room(board: Board) -> bool:
    """Whether the recorder is leaving driving out. A run with no file cannot say so itself."""
    return board.free_bytes() < QUIET_NEEDS_BYTES


def describe_pull(pulled: list[Pulled], deleted: bool) -> str:
    """What arrived, and whatever is missing from each new run."""
    if not pulled:
        return "no runs; one is saved each time the robot drives and stops."
    new = [run.path for run in pulled if run.new]
    lines = [
        f"{len(new)} downloaded and verified, {len(pulled) - len(new)} here already"
        + (f", {len(pulled)} deleted from the board." if deleted else ".")
    ]
    for path in new:
        lines.append(f"  {path}")
        lines += [f"    {note}" for note in _notes(path)]
    return "\n".join(lines)


def _notes(path: Path) -> list[str]:
    try:
        return read_run(path).notes()
    except StoplineError as error:
        return [str(error)]
