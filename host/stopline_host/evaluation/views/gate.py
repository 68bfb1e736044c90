"""`--min-recall` and `--confidence`: a pass must be shown, and is never the benefit of a doubt."""

from stopline_host.errors import NotMetError
from stopline_host.evaluation.intervals import more_trials_needed, shows_at_least
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.verdict import doubts_about
from stopline_host.wording import count


def require_recall(
    result: Evaluation, level: float, confidence: float | None = None, own_model: bool = False
) -> None:
    for source, hit in result.hits:
        raise NotMetError(f"the robot hit something at {hit.time_s:.1f} s in {source.name}")
    for doubt in doubts_about(result):
        raise NotMetError(doubt)
    for view in result.views:
        recall, trials = view.matrix.recall, view.needed_trials
        if own_model and view.includes_training:
            raise NotMetError("the model's training data cannot show its recall; give new runs")
        if not trials:
            raise NotMetError(f"{view.title}: no stop was needed, so recall is not shown")
        if recall < level:
            raise NotMetError(f"{view.title}: recall {recall:.3f} is below {level:g}")
        if confidence and not shows_at_least(level, recall, trials, confidence):
            more = count(more_trials_needed(level, recall, trials, confidence), "more needed stop")
            raise NotMetError(
                f"{view.title}: too few stops to show recall {level:g} at confidence "
                f"{confidence:g}; that takes {more} without a miss"
            )
