"""Scores a run or a timed table in both views."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Floats, stop_probability
from stopline_host.evaluation.from_table_trace import limit_notes
from stopline_host.evaluation.options import Per
from stopline_host.evaluation.source import Findings, Kind, Pairs, Source
from stopline_host.evaluation.trace import Trace, is_for_obstacle
from stopline_host.evaluation.truth import labels
from stopline_host.evaluation.truth.judged import SMOOTHED, Truth, find_truth, judge
from stopline_host.evaluation.views.encounters import Scorer
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule

if TYPE_CHECKING:
    from stopline_host.tables import Table

_KINDS: dict[str, Kind] = {
    "guarded": "guarded run",
    "shadow": "shadow run",
    "recording": "recording",
}


def score(
    copies: Sequence[Path], trace: Trace, neuron: Neuron, rule: Rule, table: "Table | None" = None
) -> Source:
    given, true_m, true_mps = (
        (table.label, table.true_distance_m, table.true_speed_mps) if table else (None,) * 3
    )
    truth = find_truth(trace, labels.corrections(copies, trace), given, true_m, true_mps)
    examples, findings = _both_views(trace, truth, neuron, rule)
    used = {
        "your labels": bool(truth.corrections),
        "the table": given is not None,
        "the bumper": trace.has_bumper or "bump" in truth.impacts.values(),
        "the true distance": given is None and true_m is not None,
        SMOOTHED: given is None and (true_m is None or bool(np.isnan(true_m).any())),
    }
    label_sources = [name for name, is_used in used.items() if is_used]
    what_if = (neuron, rule) != (trace.neuron, trace.rule)
    return Source(
        name=trace.name,
        kind=_KINDS[trace.kind],
        neuron=neuron,
        rule=rule,
        values=trace.range_m[trace.status == codes.VALID],
        examples=examples,
        label_sources=label_sources,
        seen_only=label_sources == [SMOOTHED],
        recorded=_both_views(trace, truth, trace.neuron, trace.rule)[0] if what_if else None,
        trace=trace,
        findings=findings,
        pairs=_pairs(trace, table) if table else {},
        notes=limit_notes(trace, findings.true_mps) if table else [],
    )


def _both_views(
    trace: Trace, truth: Truth, neuron: Neuron, rule: Rule
) -> tuple[dict[Per, Examples], Findings]:
    judged = judge(trace, truth, rule)
    probability = _probability(trace, neuron, rule)
    guard = is_for_obstacle(trace.reason) & (trace.reason != codes.REASONS.index("neuron"))
    readings = Examples.of(
        judged.label,
        predicted=probability >= neuron.threshold,
        probability=probability,
        guard=guard & (trace.kind != "recording"),
        distance_m=trace.gap_m,
        closing_mps=trace.closing_mps,
        time_s=trace.time_s,
        row=trace.row,
        step=np.arange(probability.size, dtype=np.int32),
        group=judged.group,
        test=trace.test,
    )
    encounters = Scorer(trace, truth, judged, neuron, rule, probability).encounters()
    findings = Findings(
        true_m=judged.distance_m,
        true_mps=judged.closing_mps,
        impacts=encounters.impacts,
        unknown=sorted(judged.unknown + encounters.unknown, key=lambda each: each.start_s),
        stopped_at_m=encounters.stopped_at_m,
        left_out={"reading": judged.left_out, "encounter": encounters.left_out},
    )
    return {"reading": readings[judged.scored], "encounter": encounters.examples}, findings


def _probability(trace: Trace, neuron: Neuron, rule: Rule) -> Floats:
    """A what-if keeps the recorded tracking: that followed what the wheels really did."""
    probability = stop_probability(neuron, rule, trace.gap_m, trace.closing_mps)
    if (neuron, rule) != (trace.neuron, trace.rule):
        return probability
    # Within a millimetre of the line the core's integers may differ, and they are what counts.
    below = np.minimum(probability, np.nextafter(neuron.threshold, 0))
    return np.where(trace.says_stop, np.maximum(probability, neuron.threshold), below)


def _pairs(trace: Trace, table: "Table") -> Pairs:
    pairs: Pairs = {}
    if table.true_distance_m is not None:
        pairs["distance", "raw"] = table.true_distance_m, trace.range_m
        pairs["distance", "tracked"] = table.true_distance_m, trace.gap_m
    if table.true_speed_mps is not None:
        raw_mps = table.speed_mps if table.closing_mps is None else table.closing_mps
        if raw_mps is None:
            step_s = np.diff(trace.time_s, prepend=np.nan)
            raw_mps = -np.diff(trace.range_m, prepend=np.nan) / np.where(step_s, step_s, np.nan)
        pairs["speed", "raw"] = table.true_speed_mps, raw_mps
        pairs["speed", "tracked"] = table.true_speed_mps, trace.closing_mps
    return pairs
