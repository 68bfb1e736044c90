"""Turns each input, a run or a table, into labelled examples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stopline import codes
from stopline.store import SUFFIX
from stopline_host.errors import StoplineError
from stopline_host.evaluation import labels
from stopline_host.evaluation.copies import (
    Signature,
    named_in,
    run_signature,
    table_identity,
    without_exports,
)
from stopline_host.evaluation.counts import Flags, Floats, stop_probability
from stopline_host.evaluation.examples import Examples
from stopline_host.evaluation.options import Options, Per
from stopline_host.evaluation.source import Kind, Source
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged
from stopline_host.evaluation.timed import score
from stopline_host.evaluation.trace import trace_run, trace_table
from stopline_host.neuron import Neuron, Rule
from stopline_host.tables import SUFFIXES, Table, read_table

if TYPE_CHECKING:
    from stopline_host.runs import Run
    from stopline_host.runs.reader import Log


class Inputs(NamedTuple):
    sources: list[Source]
    notes: list[str]
    unreadable: int  # logs of which nothing is left


def load(paths: Sequence[Path], options: Options) -> Inputs:
    notes: list[str] = []
    files = {file.resolve(): file for path in paths for file in _files(Path(path), notes)}
    repeated = len({file.name for file in files.values()}) < len(files)
    names = {file: str(file) if repeated else file.name for file in files.values()}
    logs = [file for file in names if file.suffix.lower() == SUFFIX]
    tables = [file for file in names if file.suffix.lower() != SUFFIX]

    lost: list[str] = []
    exports: dict[Signature, str] = {}
    found: list[tuple[list[Path], Source]] = []  # with the files that hold its data
    for copies, run, parts in _runs(logs, set(map(Path, paths)), lost) if logs else ():
        name = names[copies[0]]
        if len(run):
            found.append((copies, _from_run(copies, replace(run, name=name), options)))
            if tables:
                exports |= {run_signature(part): name for part in parts}
        else:
            lost.append(f"{name} ends before its first step; record that drive again.")
    for copies, table in _tables({file: names[file] for file in tables}, exports, options, notes):
        found.append((copies, _from_table(copies, table, options)))
    if not found:
        raise StoplineError(lost[0] if lost else "there is no input; give a run or a table")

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


def _runs(
    files: list[Path], named: set[Path], lost: list[str]
) -> Iterator[tuple[list[Path], "Run", Iterator["Run"]]]:
    """Each run's files, all the steps in them, and what each file holds alone."""
    from stopline_host.runs.reader import join_logs, read_log

    @contextmanager
    def unless_ruined(file: Path) -> Iterator[None]:
        try:
            yield
        except StoplineError as error:
            if file in named:
                raise
            lost.append(str(error))  # one ruined log must not hide a folder's others

    by_header: dict[bytes, dict[Path, Log]] = {}
    for file in files:
        with unless_ruined(file):
            log = read_log(file)
            by_header.setdefault(log.header, {})[file] = log
    for logs in by_header.values():
        with unless_ruined(next(iter(logs))):
            run = join_logs(list(logs.values()))
            alone = (join_logs([log]) if len(logs) > 1 else run for log in logs.values())
            yield list(logs), run, alone


def _tables(
    names: dict[Path, str], exports: dict[Signature, str], options: Options, notes: list[str]
) -> list[tuple[list[Path], Table]]:
    alike: dict[str, tuple[list[Path], Table]] = {}
    for file, name in names.items():
        table = replace(read_table(file, options.columns, options.rate_hz), name=name)
        table, runs = without_exports(table, exports)
        if runs and table.label is not None:
            raise StoplineError(
                f"{name} is an export of {runs[0]} with labels of its own; give only one"
            )
        notes += [
            f"{name} names {run} but has other readings; if it is an edited export, that run "
            "counts twice, so give only one of them."
            for run in named_in(table, exports.values())[:1]
        ]
        if runs:
            part = f"Part of {name}" if len(table) else name
            notes.append(f"{part} is an export of {', '.join(runs)}, and is left out.")
        if len(table) or not runs:
            identity = table_identity(table) if len(names) > 1 else name
            alike.setdefault(identity, ([], table))[0].append(file)
    return list(alike.values())


def _files(path: Path, notes: list[str]) -> list[Path]:
    if not path.exists():
        raise StoplineError(
            f"there is no file or folder {str(path)!r}; "
            "check the name, or fetch runs with `stopline pull`"
        )
    if not path.is_dir():
        return [path]
    inside = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    )
    runs = [file for file in inside if file.suffix.lower() == SUFFIX]
    tables = [
        file
        for file in inside
        if file.suffix.lower() in SUFFIXES and not file.name.endswith(labels.SUFFIXES)
    ]
    if not runs + tables:
        raise StoplineError(f"{path} holds no runs or tables; fetch runs with `stopline pull`")
    if runs and tables:  # most likely exports of those runs, which would count twice
        notes.append(f"Tables beside the runs in {path} were left out; name one to score it.")
    return runs or tables


def _from_run(copies: list[Path], run: "Run", options: Options) -> Source:
    neuron, rule = options.neuron(run.neuron), options.rule(run.rule)
    has_bumper = bool(run.settings.get("wiring", {}).get("bumper"))
    source = score(copies, trace_run(run), neuron, rule, has_bumper=has_bumper)
    return replace(source, notes=run.notes() + source.notes)


def _from_table(copies: list[Path], table: Table, options: Options) -> Source:
    neuron, rule = options.neuron(), options.rule()
    if table.prediction is not None and table.label is not None:
        source = _predictions(table, table.prediction, table.label, options)
    elif table.time_s is not None:
        source = score(copies, trace_table(table, table.time_s, neuron, rule), neuron, rule, table)
    else:
        source = _untimed(table, neuron, rule)
    used = ", ".join(f"{role} from {title}" for role, title in table.sources.items())
    notes = [f"Read {used}.", *table.notes, *source.notes]
    return replace(
        source,
        notes=notes,
        has_split=table.is_test is not None,
        skipped=table.skipped * (table.label is not None),
    )


def _rows(table: Table, label: Flags, probability: Floats, threshold: float) -> Examples:
    group = np.arange(len(table)) if table.group is None else table.group
    if table.time_s is not None and table.group is None:
        # Rows of one approach are not independent.
        approach = bridged(label, table.time_s, SAME_APPROACH_S)
        group = np.cumsum(np.diff(approach, prepend=approach[0]))
    return Examples.of(
        label,
        predicted=probability >= threshold,
        probability=probability,
        time_s=np.nan if table.time_s is None else table.time_s,
        row=table.line,
        group=group,
        test=False if table.is_test is None else table.is_test,
    )


def _predictions(table: Table, prediction: Floats, label: Flags, options: Options) -> Source:
    if options.model:
        raise StoplineError(f"{table.name} holds predictions already; leave out --model")
    neuron = options.neuron()
    rows = _rows(table, label, prediction, neuron.threshold)
    kind: Kind = "prediction table"
    return Source(table.name, kind, neuron, Rule(), prediction, {"reading": rows}, ["the table"])


def _untimed(table: Table, neuron: Neuron, rule: Rule) -> Source:
    """Without time there is nothing to track, so each row goes to the float neuron."""
    closing_mps = table.speed_mps if table.closing_mps is None else table.closing_mps
    assert table.distance_m is not None
    assert closing_mps is not None
    notes = ["Its speed is taken as the closing speed."] * (table.closing_mps is None)
    pairs = {
        (quantity, "raw"): (true, raw)
        for quantity, true, raw in (
            ("distance", table.true_distance_m, table.distance_m),
            ("speed", table.true_speed_mps, closing_mps),
        )
        if true is not None
    }
    label, label_source, known = table.label, "the table", np.ones(len(table), bool)
    if label is None:
        if table.true_distance_m is None:
            raise StoplineError(
                f"{table.name} has no labels, and no time for hindsight to work with; "
                "add --column label=NAME or --rate HZ"
            )
        true_mps = closing_mps if table.true_speed_mps is None else table.true_speed_mps
        slack_m = rule.slack_m(table.true_distance_m, true_mps)
        label, label_source, known = slack_m < 0, "the true distance", np.isfinite(slack_m)
        notes += [f"{(~known).sum()} rows have no true value, and were left out."] * (
            not known.all()
        )

    distance_m = table.distance_m
    if np.any(nothing := table.status == codes.CLEAR):
        distance_m = np.where(nothing, np.nan, distance_m)
    probability = stop_probability(neuron, rule, distance_m, closing_mps)
    rows = _rows(table, label, probability, neuron.threshold)
    rows = replace(rows, distance_m=distance_m, closing_mps=closing_mps)[known]
    views: dict[Per, Examples] = {"reading": rows}
    return Source(
        table.name,
        "table",
        neuron,
        rule,
        distance_m,
        views,
        [label_source],
        pairs=pairs,
        notes=notes,
    )
