"""Finds the runs and tables among the paths given, and counts each of them once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from stopline.log.recorder import SYNC
from stopline.log.store import SUFFIX
from stopline_host.errors import StoplineError
from stopline_host.evaluation.copies import Signature, run_signature
from stopline_host.evaluation.from_table import distinct_tables, from_table
from stopline_host.evaluation.options import Options
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.truth import labels
from stopline_host.tables import SUFFIXES

if TYPE_CHECKING:
    from stopline_host.runs import Run
    from stopline_host.runs.reader import Log

Paths = str | Path | Sequence[str | Path]


class LostLogError(StoplineError):
    """Every log that was given is ruined or empty."""


class Inputs(NamedTuple):
    sources: list[Source]
    notes: list[str]
    unreadable: int  # logs of which nothing is left


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def load(paths: Paths, options: Options) -> Inputs:
    notes: list[str] = []
    files = {file.resolve(): file for path in as_paths(paths) for file in _files_at(path, notes)}
    repeated = len({file.name for file in files.values()}) < len(files)
    names = {file: str(file) if repeated else file.name for file in files.values()}
    tables = {file: name for file, name in names.items() if not is_log(file)}
    logs = [file for file in names if file not in tables]

    lost: list[str] = []
    exports: dict[Signature, str] = {}
    found: list[tuple[list[Path], Source]] = []  # with the files that hold its data
    for copies, run, parts in distinct_runs(logs, lost) if logs else ():
        from stopline_host.evaluation.from_run import from_run  # tables alone start faster

        name = names[copies[0]]
        if len(run):
            found.append((copies, from_run(copies, replace(run, name=name), options)))
            if tables:
                exports |= {run_signature(part): name for part in parts}
        else:
            lost.append(f"{name} ends before its first step; record that drive again.")
    for copies, table in distinct_tables(tables, exports, options, notes):
        found.append((copies, from_table(copies, table, options)))
    if not found:
        raise LostLogError(lost[0]) if lost else StoplineError("give a run or a table")

    place = {file: number for number, file in enumerate(names)}
    found.sort(key=lambda each: place[each[0][0]])
    for (_, *others), source in found:
        what = "run" if "run" in source.kind else "data"
        notes += [
            f"{names[f]} holds the same {what} as {source.name}, so it counts once."
            for f in others
        ]
    timed = [file for copies, source in found if source.trace for file in copies]
    notes += lost + labels.unread(list(names), timed)
    sources = [source for _, source in found]
    notes += [f"{s.name}: " * (len(files) > 1) + note for s in sources for note in s.notes]
    return Inputs(sources, notes, len(lost))


def distinct_runs(
    files: list[Path], lost: list[str]
) -> Iterator[tuple[list[Path], "Run", Iterator["Run"]]]:
    """Each run's files, all the steps in them, and what each file holds alone.

    What is wrong with a ruined log is added to `lost`.
    """
    from stopline_host.runs.reader import join_logs, read_log

    @contextmanager
    def unless_ruined() -> Iterator[None]:
        try:
            yield
        except StoplineError as error:
            lost.append(str(error))  # one ruined log must not hide the others

    by_header: dict[bytes, dict[Path, Log]] = {}
    for file in files:
        with unless_ruined():
            log = read_log(file)
            by_header.setdefault(log.header, {})[file] = log
    for logs in by_header.values():
        with unless_ruined():
            run = join_logs(list(logs.values()))
            alone = (join_logs([log]) if len(logs) > 1 else run for log in logs.values())
            yield list(logs), run, alone


def _files_at(path: Path, notes: list[str]) -> list[Path]:
    if not path.exists():
        raise StoplineError(
            f"there is no file or folder {str(path)!r}; "
            "check the name, or fetch runs with `stopline pull`"
        )
    if not path.is_dir():
        return [path]
    inside = files_in(path)
    runs = [file for file in inside if is_log(file)]
    tables = [
        file
        for file in inside
        if file.suffix.lower() in SUFFIXES
        and not (file.name.endswith(labels.SUFFIXES) or is_log(file))
    ]
    if not runs + tables:
        raise StoplineError(f"{path} holds no runs or tables; fetch runs with `stopline pull`")
    if runs and tables:  # most likely exports of those runs, which would count twice
        notes.append(f"Tables beside the runs in {path} were left out; name one to score it.")
    return runs or tables


def files_in(folder: Path) -> list[Path]:
    """At any depth, but not the hidden ones."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(folder).parts)
    )


def is_log(file: Path) -> bool:
    """By its name or, since mail and learning platforms rename files, by its first bytes."""
    if file.suffix.lower() == SUFFIX or not file.is_file():  # a pipe can be read only once
        return file.suffix.lower() == SUFFIX
    with file.open("rb") as opened:
        return opened.read(len(SYNC)) == SYNC
