"""What the page draws. Every figure is computed here, so the page and the tool agree."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from stopline_host.evaluation.counts import (
    THRESHOLDS,
    Floats,
    Indices,
    sweep,
)
from stopline_host.evaluation.intervals import proportion_interval
from stopline_host.evaluation.options import Split
from stopline_host.evaluation.trace import Trace
from stopline_host.evaluation.training.threshold import as_tune_would
from stopline_host.evaluation.views.examples import CAUSES, Examples
from stopline_host.evaluation.views.view import View

MARKS = 600  # examples drawn, besides the worst
WORST = 40  # of each class in each part
TIMELINE_STEP_S = 0.1


def view_data(view: View) -> dict[str, Any]:
    examples = view.everything
    is_split = bool(examples.test.any() and not examples.test.all())
    splits: list[Split] = ["train", "test", "all"] if is_split else [view.split]
    graded = view.threshold is not None or bool(np.any(examples.probability % 1))
    # The threshold that was evaluated has its own place, with the decisions really made.
    grid = sorted({*THRESHOLDS, view.threshold or THRESHOLDS[0]}) if graded else []
    thresholds: list[Any] = grid if view.threshold else [None, *grid]
    choice = as_tune_would(view)
    return {
        "thresholds": thresholds,
        "evaluated": thresholds.index(view.threshold),
        "split": view.split,
        "parts": {split: _scores(view.part(split), thresholds) for split in splits},
        "safest": None if isinstance(choice, str) else choice.threshold,
        "whySafest": choice if isinstance(choice, str) else choice.why,
        "rule": view.rule and [view.rule.margin_m, view.rule.headway_s],
        "lines": [
            replace(view.neuron, threshold=threshold).stop_line(view.rule)
            for threshold in thresholds
            if view.neuron and view.rule and threshold
        ],
        "names": view.names,
        "marks": _marks(examples),
    }


def _scores(view: View, thresholds: list[Any]) -> list[dict[str, Any]]:
    examples = view.examples
    matrices = dict(zip(THRESHOLDS, sweep(examples.label, examples.probability), strict=True))
    interval = cache(lambda recall: proportion_interval(recall, view.needed_trials))
    scores = []
    for threshold in thresholds:
        matrix = view.matrix if threshold == view.threshold else matrices[threshold]
        beyond = int(np.count_nonzero(examples.extrapolated_above < (threshold or 0)))
        scores.append(
            matrix.with_measures()
            | {"baseline": matrix.baseline, "extrapolated": beyond}
            | {"interval": interval(matrix.recall)}
        )
    return scores


def _evenly(indices: Indices, most: int) -> Indices:
    return indices[:: -(-len(indices) // most) or 1]


def _marks(e: Examples) -> list[dict[str, Any]]:
    """An even sample, and the examples that go wrong first as the threshold moves."""
    wrongness = np.where(e.label, 1 - e.probability, e.probability) + (e.label != e.predicted)
    picks = [_evenly(np.arange(len(e)), MARKS)]
    for label in (True, False):
        for test in (True, False):
            kind = np.flatnonzero((e.label == label) & (e.test == test))
            picks.append(kind[np.argsort(-wrongness[kind], kind="stable")[:WORST]])
    at = np.unique(np.concatenate(picks))
    columns = {
        "needed": e.label[at].tolist(),
        "stopped": e.predicted[at].tolist(),
        "test": e.test[at].tolist(),
        "score": e.probability[at].tolist(),
        "probability": _listed(e.neuron_probability[at], 3),
        "extrapolatedAbove": e.extrapolated_above[at].tolist(),
        "distance": _listed(e.distance_m[at], 2),
        "closing": _listed(e.closing_mps[at], 2),
        "time": _listed(e.time_s[at], 2),
        "row": e.row[at].tolist(),
        "source": e.source[at].tolist(),
        "cause": [CAUSES[cause] for cause in e.cause[at]],
    }
    return [dict(zip(columns, mark, strict=True)) for mark in zip(*columns.values(), strict=True)]


def _listed(values: Floats, places: int) -> list[float | None]:
    listed: list[float | None] = np.where(np.isfinite(values), values.round(places), None).tolist()  # type: ignore[call-overload]
    return listed


def timeline_data(trace: Trace, views: list[View]) -> dict[str, Any]:
    """Ten points a second. Each keeps the nearest reading, so that no ghost is smoothed away."""
    firsts = np.flatnonzero(np.diff(trace.time_s // TIMELINE_STEP_S, prepend=-np.inf))
    series = {
        "time": trace.time_s[firsts],
        "raw": np.fmin.reduceat(trace.range_m, firsts),
        "tracked": np.fmin.reduceat(trace.gap_m, firsts),
        "closing": np.fmax.reduceat(trace.closing_mps, firsts),
        "speed": np.fmax.reduceat(trace.speed_mps, firsts),
    }
    missed_s = [
        e.time_s[e.label & ~e.predicted & (e.source == view.names.index(trace.name))]
        for view in views
        if trace.name in view.names
        for e in [view.everything]
    ]
    return {name: _listed(values, 2) for name, values in series.items()} | {
        "stops": [[stop.time_s, stop.end_s] for stop in trace.stops],
        "gaps": trace.gaps_s,
        "misses": _listed(np.unique(np.concatenate([[], *missed_s]).round(1)), 1),
    }
