"""Results as the objects that `--json` prints."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stopline_host.evaluation.views.compare import Comparison
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.tally import Tally
from stopline_host.evaluation.views.verdict import verdict, what_would_settle
from stopline_host.evaluation.views.view import View

if TYPE_CHECKING:
    from stopline_host.evaluation.fit import Fit

LISTED = 1000  # episodes of each kind of mistake
Json = dict[str, Any]


def evaluation_json(result: Evaluation, comparison: Comparison | None = None) -> Json:
    """The first view's keys, with those of other settings under `other_views`."""
    said = verdict(result)
    first, *others = map(_view, result.views)
    found = {"verdict": said.text, **said._asdict(), **first, "other_views": others}
    if result.traces:
        found |= _harm(result) | {"stops": _stops(result)}
        found["robots"] = [_tally(tally) for tally in result.tallies]
    if result.regression:
        found["regression"] = {
            quantity: {kind: errors._asdict() for kind, errors in kinds.items()}
            for quantity, kinds in result.regression.items()
        }
    found["notes"] = result.notes
    return found | ({"against": _comparison(comparison)} if comparison else {})


def fit_json(fit: "Fit") -> Json:
    return {
        **asdict(fit.model.neuron),
        "rule": asdict(fit.model.rule),
        "why": fit.choice.why,
        "new_weights": fit.new_weights,
        "min_recall": fit.min_recall,
        "confidence": fit.confidence,
        "train": fit.train.matrix.with_measures(),
        "test": _view(fit.test),
        "stops_wanted": fit.choice.stops_wanted,
        "notes": fit.notes,
    }


def _view(view: View) -> Json:
    return {
        "threshold": view.threshold,
        "per": view.per,
        **view.matrix.with_measures(),
        "recall_interval": view.recall_interval,
        "precision_interval": view.precision_interval,
        "baseline_accuracy": view.matrix.baseline,
        "label_source": view.label_source,
        "recall_name": view.recall_name,
        "subject": view.subject,
        "split": view.split,
        "includes_training_data": view.includes_training,
        "rule": view.rule and asdict(view.rule),
        "independent_needed_stops": round(view.needed_trials, 2),
        "more_stops_needed": view.more_stops_needed(),
        "neuron_misses": view.neuron_misses,
        "saved_by_guard": view.saved_by_guard,
        "extrapolated": view.estimated,
        "recorded": view.recorded and view.recorded.with_measures(),
        "left_out": view.left_out,
        "miss_episodes": len(view.misses),
        "false_alarm_episodes": len(view.false_alarms),
        "misses": [each._asdict() for each in view.misses.first(LISTED)],
        "false_alarms": [each._asdict() for each in view.false_alarms.first(LISTED)],
    }


def _harm(result: Evaluation) -> Json:
    return {
        "impacts": len(result.hits),
        "hits": [{"source": source.name, **hit._asdict()} for source, hit in result.hits],
        "incomplete_logs": result.incomplete,
        "unknown_s": round(sum(each.seconds for _, each in result.unknown), 3),
        "unknown": [
            {"source": source.name, **each._asdict(), "settle": what_would_settle(source, each)}
            for source, each in result.unknown
        ],
    }


def _stops(result: Evaluation) -> list[Json]:
    return [
        {
            "source": trace.name,
            "time_s": round(stop.time_s, 4),
            "distance_m": None if math.isnan(stop.distance_m) else round(stop.distance_m, 4),
            "reason": stop.reason,
        }
        for trace in result.traces
        for stop in trace.stops
    ]


def _tally(tally: Tally) -> Json:
    return {
        "robot": tally.robot,
        "setting": tally.setting,
        "runs": tally.runs,
        **tally.matrix.with_measures(),
        "impacts": tally.hits,
        "unknown_s": round(tally.unknown_s, 3),
        "usual_gap_m": tally.usual_gap_m,
        "least_gap_m": tally.least_gap_m,
    }


def _comparison(comparison: Comparison) -> Json:
    before, after = map(_tally, comparison.tallies)
    return {
        "verdict": comparison.verdict,
        "its_verdict": verdict(comparison.whole).text,
        "recall_difference": comparison.recall_difference,
        "interval": comparison.interval,
        "before": before,
        "after": after,
        **_harm(comparison.whole),
        **_view(comparison.other),
        "notes": comparison.whole.notes,
    }
