"""What `evaluate` returns."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stopline_host.evaluation.counts import WANTED_RECALL, Errors, Matrix
from stopline_host.evaluation.intervals import (
    CONFIDENCE,
    effective_trials,
    more_trials_needed,
    proportion_interval,
)
from stopline_host.evaluation.options import Per, Split
from stopline_host.evaluation.trace import Trace
from stopline_host.evaluation.views.examples import CAUSES, Examples
from stopline_host.neuron import Neuron, Rule
from stopline_host.wording import count

LISTED = 1000  # of each kind of mistake


def _numbers(values: ArrayLike) -> list[float | None]:
    return [None if math.isnan(v) else v for v in np.round(np.asarray(values), 4).tolist()]


@dataclass(frozen=True)
class View:
    """One confusion matrix, and all that is needed to read it."""

    per: Per
    subject: str  # such as "3 guarded runs"
    names: list[str]
    neuron: Neuron | None  # None for plain predictions, or runs recorded with different ones
    threshold: float | None  # None for yes-or-no predictions, or if the runs' differ
    rule: Rule | None
    label_source: str
    seen_only: bool  # some labels cannot know of an obstacle that the sensor missed
    split: Split
    includes_training: bool
    examples: Examples
    everything: Examples  # before the split
    recorded: Matrix | None  # beside a what-if

    @cached_property
    def matrix(self) -> Matrix:
        return self.examples.matrix

    @cached_property
    def needed_trials(self) -> float:
        return self.examples.needed_trials

    @cached_property
    def recall_interval(self) -> tuple[float, float]:
        return proportion_interval(self.matrix.recall, self.needed_trials)

    @cached_property
    def precision_interval(self) -> tuple[float, float]:
        trials = effective_trials(self.examples.group[self.examples.predicted])
        return proportion_interval(self.matrix.precision, trials)

    @property
    def title(self) -> str:
        part = "" if self.split == "all" else f", {self.split.upper()} part"
        return f"{self.subject}{part}, per {self.per}"

    @property
    def recall_name(self) -> str:
        return "recall on obstacles the sensor saw" if self.seen_only else "recall"

    @property
    def saved_by_guard(self) -> int:
        """Needed stops at which the neuron was silent and a guard braked."""
        e = self.examples
        return int(np.count_nonzero(e.label & e.guard & ~e.neuron_said))

    @property
    def neuron_misses(self) -> int:
        """Per reading the matrix is the neuron's own; per encounter it includes the guards."""
        return self.matrix.fn + (self.saved_by_guard if self.per == "encounter" else 0)

    def more_stops_needed(self, level: float = WANTED_RECALL) -> int:
        return more_trials_needed(level, self.matrix.recall, self.needed_trials, CONFIDENCE)

    @property
    def verdict(self) -> str:
        tp, fp, fn, _ = self.matrix
        alarms = count(fp, "false alarm")
        if not tp + fn:
            seen = " that the sensor saw" * self.seen_only
            return f"No stop was needed for anything{seen}, so safety is untested; {alarms}."
        needed = count(tp + fn, "needed stop" if self.per == "encounter" else "reading")
        needed += " that needed a stop" * (self.per == "reading")
        seen = " (of obstacles the sensor saw)" * self.seen_only
        caveat = " This includes training data, so it is no test." * self.includes_training
        if beyond := int(self.examples.extrapolated.sum()):
            caveat += f" {count(beyond, 'outcome')} had to be extrapolated."
        return f"Missed {fn or 'none'} of {needed}{seen}, with {alarms}.{caveat}"

    def mistakes(self, needed: bool, limit: int = LISTED) -> list[dict[str, Any]]:
        """The first misses (needed=True) or false alarms."""
        e = self.examples
        wrong = np.flatnonzero((e.label == needed) & (e.predicted != needed))[:limit]
        columns = {
            "source": [self.names[source] for source in e.source[wrong].tolist()],
            "row": e.row[wrong].tolist(),
            "time_s": _numbers(e.time_s[wrong]),
            "distance_m": _numbers(e.distance_m[wrong]),
            "closing_mps": _numbers(e.closing_mps[wrong]),
            "probability": _numbers(e.neuron_probability[wrong]),
            "cause": [CAUSES[cause] or None for cause in e.cause[wrong].tolist()],
            "guard_braked": e.guard[wrong].tolist(),
            "extrapolated": e.extrapolated[wrong].tolist(),
        }
        return [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]

    def part(self, split: Split) -> "View":
        chosen = self.everything.test == (split == "test")
        examples = self.everything if split == "all" else self.everything[chosen]
        return replace(self, split=split, examples=examples)

    def as_json(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "per": self.per,
            **measures(self.matrix),
            "recall_interval": self.recall_interval,
            "precision_interval": self.precision_interval,
            "baseline_accuracy": self.matrix.baseline,
            "label_source": self.label_source,
            "recall_name": self.recall_name,
            "subject": self.subject,
            "split": self.split,
            "includes_training_data": self.includes_training,
            "rule": self.rule and asdict(self.rule),
            "independent_needed_stops": round(self.needed_trials, 2),
            "more_stops_needed": self.more_stops_needed(),
            "neuron_misses": self.neuron_misses,
            "saved_by_guard": self.saved_by_guard,
            "extrapolated": int(np.count_nonzero(self.examples.extrapolated)),
            "recorded": self.recorded and measures(self.recorded),
            "misses": self.mistakes(needed=True),
            "false_alarms": self.mistakes(needed=False),
        }


@dataclass(frozen=True)
class Evaluation:
    views: list[View]
    traces: list[Trace]
    regression: dict[str, dict[str, Errors]]  # "distance" or "speed", then "raw" or "tracked"
    notes: list[str]
    impacts: int  # bumps, stalls and contacts, whichever view is shown
    incomplete: int  # logs of which a part, or all, is lost
    skipped: int  # labelled rows that could not be read

    @property
    def verdict(self) -> str:
        sentences = [
            f"{view.title}: " * (len(self.views) > 1) + view.verdict for view in self.views
        ]
        if self.impacts:
            sentences.insert(
                0, f"The robot hit something, or stalled, {count(self.impacts, 'time')}."
            )
        if self.incomplete:
            sentences.append(
                f"Part of {count(self.incomplete, 'log')} is lost, and could hide a miss."
            )
        if self.skipped:
            sentences.append(f"{count(self.skipped, 'unreadable row')} could hide a miss.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, Any]:
        """The first view's keys, with any second view under `other_views`."""
        first, *others = (view.as_json() for view in self.views)
        result = {"verdict": self.verdict, **first, "other_views": others}
        if self.traces:
            result |= {"impacts": self.impacts, "incomplete_logs": self.incomplete}
            result["stops"] = [
                {"source": trace.name, "time_s": at, "distance_m": gap, "reason": stop.reason}
                for trace in self.traces
                for stop in trace.stops
                for at, gap in [_numbers([stop.time_s, stop.distance_m])]
            ]
        if self.regression:
            result["regression"] = {
                quantity: {kind: errors._asdict() for kind, errors in kinds.items()}
                for quantity, kinds in self.regression.items()
            }
        return result | {"notes": self.notes}


def measures(matrix: Matrix) -> dict[str, float]:
    shares = {name: getattr(matrix, name) for name in ("accuracy", "precision", "recall")}
    return matrix._asdict() | shares
