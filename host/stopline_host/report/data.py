"""What the page draws. Figures and sentences are made here, so the page and the tool agree."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import THRESHOLDS, Floats, Indices, Matrix, sweep
from stopline_host.evaluation.intervals import proportion_interval
from stopline_host.evaluation.options import Split
from stopline_host.evaluation.source import Findings
from stopline_host.evaluation.trace import Trace
from stopline_host.evaluation.training.threshold import as_tune_would
from stopline_host.evaluation.views.episodes import Episode
from stopline_host.evaluation.views.examples import Examples
from stopline_host.evaluation.views.verdict import counts_in_words
from stopline_host.evaluation.views.view import View
from stopline_host.report.text import episode_place, episode_words, interval_words

MARKS = 600  # examples drawn, besides the worst
WORST = 40  # of each class in each part
LISTED = 200  # episodes of each kind, at the threshold that was evaluated
LISTED_IF_TRIED = 20  # at each of the slider's other thresholds
TIMELINE_STEP_S = 0.05  # a sonar reads more slowly than this, so each of its readings is drawn


class _Tried(View):
    """A view under a threshold that the slider tries."""

    @property
    def is_what_if(self) -> bool:
        return True


def view_data(view: View, run_numbers: dict[str, int]) -> dict[str, Any]:
    """`run_numbers` says, by name, which timeline is an input's."""
    examples = view.everything
    is_split = bool(examples.test.any() and not examples.test.all())
    splits: list[Split] = ["train", "test", "all"] if is_split else [view.split]
    graded = view.threshold is not None or bool(np.any(examples.probability % 1))
    # The threshold that was evaluated has its own place, with the decisions really made.
    grid = sorted({*THRESHOLDS, view.threshold or THRESHOLDS[0]}) if graded else []
    thresholds: list[Any] = grid if view.threshold else [None, *grid]
    choice = as_tune_would(view)
    episodes: dict[Episode, int] = {}  # many thresholds share one, so each is stored once
    parts = {
        split: {
            "title": view.part(split).title,
            "scores": _scores(view.part(split), thresholds, episodes),
        }
        for split in splits
    }
    return {
        "thresholds": thresholds,
        "evaluated": thresholds.index(view.threshold),
        "split": view.split,
        "parts": parts,
        "safest": None if isinstance(choice, str) else choice.threshold,
        "whySafest": choice if isinstance(choice, str) else choice.why,
        "rule": view.rule and [view.rule.margin_m, view.rule.headway_s],
        "lines": [
            replace(view.neuron, threshold=threshold).stop_line(view.rule)
            for threshold in thresholds
            if view.neuron and view.rule and threshold
        ],
        "marks": _marks(examples),
        "episodes": [
            {
                "run": run_numbers.get(each.source),
                "span": [each.time_s, each.end_s],
                "place": f"{each.source}, " * (len(view.sources) > 1) + episode_place(each),
                "words": episode_words(each),
            }
            for each in episodes
        ],
    }


def _scores(
    view: View, thresholds: list[Any], episodes: dict[Episode, int]
) -> list[dict[str, Any]]:
    """All that follows the slider, for each of its places. Adds to `episodes`."""
    e = view.examples
    matrices = dict(zip(THRESHOLDS, sweep(e.label, e.probability), strict=True))
    interval = cache(lambda recall: proportion_interval(recall, view.needed_trials))

    def score(shown: View, most: int) -> dict[str, Any]:
        mistakes = {"miss": shown.misses, "false alarm": shown.false_alarms}
        return shown.matrix.with_measures() | {
            "headline": counts_in_words(shown),
            "baseline": shown.matrix.baseline,
            "interval": interval_words(interval(shown.matrix.recall)),
            "estimated": shown.estimated,
            "unlisted": sum(max(0, len(found) - most) for found in mistakes.values()),
            "mistakes": {
                kind: [episodes.setdefault(each, len(episodes)) for each in found.first(most)]
                for kind, found in mistakes.items()
            },
        }

    scores = []
    known: dict[tuple[Matrix, int], dict[str, Any]] = {}
    for threshold in thresholds:
        if threshold == view.threshold:
            scores.append(score(view, LISTED))
            continue
        beyond = e.extrapolated_above < threshold
        outcome = matrices[threshold], int(np.count_nonzero(beyond))
        if outcome not in known:
            tried = replace(e, predicted=e.probability >= threshold, extrapolated=beyond)
            under = _Tried(
                view.per, view.sources, view.neuron, threshold, view.rule, tried, view.everything
            )
            known[outcome] = score(under, LISTED_IF_TRIED)
        scores.append(known[outcome])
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
        "estimatedAbove": e.extrapolated_above[at].tolist(),
        "distance": _listed(e.distance_m[at]),
        "closing": _listed(e.closing_mps[at]),
    }
    return [dict(zip(columns, mark, strict=True)) for mark in zip(*columns.values(), strict=True)]


def _listed(values: Floats) -> list[float | None]:
    listed: list[float | None] = np.where(np.isfinite(values), values.round(2), None).tolist()  # type: ignore[call-overload]
    return listed


def timeline_data(trace: Trace, findings: Findings) -> dict[str, Any]:
    """Each point keeps the nearest reading of its moment, so that no ghost is smoothed away."""
    firsts = np.flatnonzero(np.diff(trace.time_s // TIMELINE_STEP_S, prepend=-np.inf))
    read_m = np.where(trace.status == codes.NEAR, 0, trace.range_m)
    series = {
        "time": trace.time_s[firsts],
        "believed": np.fmin.reduceat(trace.gap_m, firsts),
        "truth": np.fmin.reduceat(findings.true_m[: trace.time_s.size], firsts),
        "closing": np.fmax.reduceat(trace.closing_mps, firsts),
        "speed": np.fmax.reduceat(trace.speed_mps, firsts),
    }
    sensors = []
    for number in range(len(trace.profile.sensors)):
        own = trace.sensor == number
        nearest_m = np.fmin.reduceat(np.where(own, read_m, np.nan), firsts)
        silent = np.logical_or.reduceat(own & (trace.status == codes.CLEAR), firsts)
        sensors.append({"read": _listed(nearest_m), "silent": np.flatnonzero(silent).tolist()})
    return {name: _listed(values) for name, values in series.items()} | {
        "sensors": sensors,
        "stops": [[stop.time_s, stop.end_s] for stop in trace.stops],
        "gaps": trace.gaps_s,
        "hits": [each.time_s for each in findings.impacts],
        "unknown": [[each.start_s, each.end_s] for each in findings.unknown],
    }
