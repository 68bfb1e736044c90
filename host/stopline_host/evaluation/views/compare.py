"""Two evaluations side by side, and the required recall."""

import math
from typing import Any, NamedTuple

from stopline_host.errors import NotMetError, StoplineError
from stopline_host.evaluation.views.results import Evaluation, View


class Comparison(NamedTuple):
    view: View
    other: View
    whole: Evaluation  # of the other set, which may have more views than the one compared

    @property
    def recall_difference(self) -> float:
        return self.view.matrix.recall - self.other.matrix.recall

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's interval for a difference, from the two views' own intervals."""
        (low, high), (other_low, other_high) = (
            view.recall_interval for view in (self.view, self.other)
        )
        recall, other = (view.matrix.recall for view in (self.view, self.other))
        return (
            self.recall_difference - math.hypot(recall - low, other_high - other),
            self.recall_difference + math.hypot(high - recall, other - other_low),
        )

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if not (self.view.needed_trials and self.other.needed_trials):
            return "Recall cannot be compared: one side needed no stop."
        chance = "which could be chance" if low <= 0 <= high else "more than chance explains"
        interval = f"95% interval {low:+.3f} to {high:+.3f}"
        return f"Recall differs by {self.recall_difference:+.3f} ({interval}), {chance}."

    @property
    def sentences(self) -> list[str]:
        against = f"Against {self.other.title}: {self.verdict}"
        return [against, f"The other set: {self.whole.verdict}", *self.whole.notes]

    def as_json(self) -> dict[str, Any]:
        difference = {"recall_difference": self.recall_difference, "interval": self.interval}
        words = {"verdict": self.verdict, "its_verdict": self.whole.verdict}
        harm = {"impacts": self.whole.impacts, "incomplete_logs": self.whole.incomplete}
        return words | harm | difference | self.other.as_json() | {"notes": self.whole.notes}


def compare(result: Evaluation, other: Evaluation) -> Comparison:
    for view in result.views:
        for other_view in other.views:
            if view.per == other_view.per:
                return Comparison(view, other_view, other)
    raise StoplineError("one set is scored per reading and one per encounter; choose with --per")


def require_recall(result: Evaluation, min_recall: float, own_model: bool) -> None:
    for view in result.views:
        if own_model and view.includes_training:
            raise NotMetError("the model's training data cannot show its recall; give new runs")
        if not view.needed_trials:
            raise NotMetError(f"{view.title}: no stop was needed, so recall is not shown")
        if view.matrix.recall < min_recall:
            raise NotMetError(
                f"{view.title}: recall {view.matrix.recall:.3f} is below {min_recall:g}"
            )
