"""Turns a table into labelled examples."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stopline import codes
from stopline_host.errors import StoplineError
from stopline_host.evaluation.copies import (
    Signature,
    named_in,
    table_identity,
    without_exports,
)
from stopline_host.evaluation.counts import Flags, Floats, stop_probability
from stopline_host.evaluation.from_table_pieces import WHOLE_ROWS, score_in_pieces
from stopline_host.evaluation.from_table_trace import trace_table
from stopline_host.evaluation.options import Options, Per
from stopline_host.evaluation.source import Kind, Source
from stopline_host.evaluation.spans import SAME_APPROACH_S, bridged
from stopline_host.evaluation.timed import score
from stopline_host.evaluation.truth.labels import beside
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule
from stopline_host.tables import Table, read_table


def distinct_tables(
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


def from_table(copies: list[Path], table: Table, options: Options) -> Source:
    neuron, rule = options.neuron(), options.rule()
    inside = _all_inside(table, rule.margin_m)
    if table.prediction is not None and table.label is not None:
        source = _predictions(table, table.prediction, table.label, options)
    elif table.time_s is not None and len(table) > WHOLE_ROWS and not any(map(beside, copies)):
        source = score_in_pieces(table, neuron, rule)
    elif table.time_s is not None:
        source = score(copies, trace_table(table, table.time_s, neuron, rule), neuron, rule, table)
    else:
        source = _untimed(table, neuron, rule)
    used = ", ".join(f"{role} from {title}" for role, title in table.sources.items())
    notes = [f"Read {used}.", *table.notes, *inside, *source.notes]
    return replace(
        source,
        notes=notes,
        has_split=table.is_test is not None,
        skipped=table.skipped * (table.label is not None),
    )


def _all_inside(table: Table, margin_m: float) -> list[str]:
    """The default margin is a metre, and a robot on a desk may never see so far."""
    if table.distance_m is None or table.prediction is not None:
        return []
    seen = np.asarray(table.status == codes.VALID)
    farthest_m = table.distance_m.max(initial=0, where=seen)
    if not seen.any() or farthest_m >= margin_m:
        return []
    return [
        f"Every distance is inside the margin of {margin_m:g} m (the longest is "
        f"{farthest_m:.2f} m), so always stopping would score as well. Give this robot's own "
        "margin in metres with --margin, or check the unit."
    ]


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
                f"{table.name} has no labels, and no times from which to work them out; "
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
