"""Two evaluations side by side: before and after."""

import math
from typing import NamedTuple

from stopline_host.errors import StoplineError
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.tally import Tally
from stopline_host.evaluation.views.view import View


class Comparison(NamedTuple):
    view: View
    other: View
    whole: Evaluation  # of the other set, which may have more views than the one compared

    @property
    def tallies(self) -> tuple[Tally, Tally]:
        """The other set's, then the first's."""
        among = [view.sources[0].setting for view in (self.other, self.view)]
        return Tally.of(self.other, among), Tally.of(self.view, among)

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


def compare(result: Evaluation, other: Evaluation) -> Comparison:
    """Their first views. Shadow runs and guarded ones are compared per encounter."""
    views = result.views[0], other.views[0]
    if views[0].per != views[1].per:
        if not all(source.trace for view in views for source in view.sources):
            raise StoplineError(
                "one set has no timed distances, so no encounters; add --per reading"
            )
        first, second = (View.of(each.sources, "encounter").part(each.split) for each in views)
        views = first, second
    return Comparison(*views, other)
