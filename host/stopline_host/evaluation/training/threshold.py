"""The one rule by which `tune`, `train` and the report choose a threshold."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stopline_host.errors import NotMetError
from stopline_host.evaluation.counts import (
    THRESHOLDS,
    WANTED_RECALL,
    Floats,
    highest_threshold,
    sweep,
)
from stopline_host.evaluation.intervals import more_trials_needed, shows_at_least
from stopline_host.evaluation.views.examples import Examples
from stopline_host.evaluation.views.view import View
from stopline_host.neuron import Neuron, Rule
from stopline_host.wording import count

# A recall over readings is reached by braking on the very line, where the tracker's least error
# makes a stop late. So a robot's line keeps this far outside it.
ROOM_M = 0.05
# A threshold chosen on a few stops fits those and misses fresh ones. An approach shows the whole
# way across the line, but an untimed row only one point, so it takes many more of those.
ENOUGH_APPROACHES = 10
ENOUGH_ROWS = 100


class Choice(NamedTuple):
    threshold: float
    why: str  # a true statement of what it is the highest for
    stops_wanted: int  # if TRAIN has too few to brake later on, how many it takes; else 0


def stops_wanted(train: View, level: float, confidence: float | None) -> int:
    """A guarantee has its own test of the data, and a lower level asks for later stops."""
    enough = ENOUGH_APPROACHES if _is_timed(train) else ENOUGH_ROWS
    too_few = round(train.needed_trials) < enough and not confidence and level >= WANTED_RECALL
    return enough * too_few


def choose(train: View, level: float = WANTED_RECALL, confidence: float | None = None) -> Choice:
    """For a per-reading view of TRAIN. Raises NotMetError if no threshold will do."""
    threshold = choose_threshold(train.examples, level, confidence)
    promise = f"reaches recall {level:g} on TRAIN"
    if confidence:
        promise = f"guarantees recall {level:g} at confidence {confidence:g}"
    if train.neuron and train.rule and _is_timed(train, any) and level >= WANTED_RECALL:
        room_m = min(ROOM_M, train.rule.margin_m / 4)
        if roomy := _highest_with_room(train.neuron, train.rule, train.examples, room_m):
            threshold = min(threshold, roomy)
            promise += f" and stops at least {100 * room_m:g} cm before the rule's line"
        else:
            raise NotMetError(
                f"even threshold {THRESHOLDS[0]} stops too near the rule's line, so none was "
                "chosen; record approaches at several speeds, and run `stopline train`"
            )
    why = f"Threshold {threshold:g} is the highest that {promise}."
    if wanted := stops_wanted(train, level, confidence):
        before = min(source.neuron.threshold for source in train.sources)
        why = (
            f"This rests on only {count(round(train.needed_trials), 'needed stop')} in TRAIN, and "
            f"it takes {wanted} to show that braking later is safe. "
            + (f"So the threshold stays at {before:g}." if before < threshold else why)
        )
        threshold = min(threshold, before)
    return Choice(threshold, why, wanted)


def as_tune_would(view: View) -> Choice | str:
    """What `tune` would choose on a view's inputs, or why it would not."""
    if view.per != "reading" or view.sources[0].setting.guarded:
        return "Braking hides the needed stops. To choose a threshold, record shadow runs."
    train = view.part("train")
    if not train.needed_trials:
        return "The TRAIN part holds no needed stop, so no threshold can be chosen."
    try:
        return choose(train)
    except NotMetError as refusal:
        return f"{str(refusal)[0].upper()}{str(refusal)[1:]}."


def choose_threshold(examples: Examples, level: float, confidence: float | None) -> float:
    """The highest threshold that reaches the recall, or that guarantees it at a confidence.

    Recall only falls as the threshold rises, so testing them in order needs no correction for
    the number of tests.
    """
    matrices = sweep(examples.label, examples.probability)
    best = matrices[0].recall
    threshold = highest_threshold(matrices, level)
    if threshold is None:
        raise NotMetError(
            f"no threshold reaches recall {level:g}: even {THRESHOLDS[0]} gives {best:.3f}, "
            "so none was chosen; see the misses with `stopline evaluate`, or lower --min-recall"
        )
    if confidence is None:
        return threshold
    trials = examples.needed_trials
    for threshold, matrix in zip(THRESHOLDS[::-1], matrices[::-1], strict=True):
        if shows_at_least(level, matrix.recall, trials, confidence):
            return threshold
    more = more_trials_needed(level, best, trials, confidence)
    raise NotMetError(
        f"these data cannot guarantee recall {level:g} at confidence {confidence:g}, so no "
        f"threshold was chosen: they hold {trials:.0f} separate needed stops to choose on, "
        f"and that takes at least {more} more; record more approaches, or lower --min-recall"
    )


def approach_speeds_mps(examples: Examples) -> Floats:
    """The closing speed at which each approach crossed the rule's line."""
    needed = examples[examples.label & np.isfinite(examples.closing_mps)]
    return needed.closing_mps[np.unique(needed.group, return_index=True)[1]]


def _is_timed(view: View, how_many: Callable[[Iterable[object]], bool] = all) -> bool:
    return how_many(source.trace for source in view.sources)


def _highest_with_room(neuron: Neuron, rule: Rule, train: Examples, room_m: float) -> float | None:
    """From rest up to the speeds that were driven."""
    speeds_mps = np.array([0, np.quantile(np.r_[0, approach_speeds_mps(train)], 0.9)])
    for threshold in reversed(THRESHOLDS):
        at_rest_m, slope_s = replace(neuron, threshold=threshold).stop_line(rule)
        if rule.slack_m(at_rest_m + slope_s * speeds_mps, speeds_mps).min() >= room_m:
            return threshold
    return None
