"""`tune` and `train`: choose on TRAIN, judge on TEST."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stopline_host.errors import NotMetError, StoplineError
from stopline_host.evaluation.counts import (
    THRESHOLDS,
    WANTED_RECALL,
    highest_threshold,
    sigmoid,
    stop_probability,
    sweep,
)
from stopline_host.evaluation.evaluate import view_of
from stopline_host.evaluation.inputs import Inputs, load
from stopline_host.evaluation.intervals import more_trials_needed, shows_at_least
from stopline_host.evaluation.options import Options, check_share
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.training.split import fitted_on, split, unseen_by
from stopline_host.evaluation.views.examples import Examples
from stopline_host.evaluation.views.results import View, measures
from stopline_host.model import Model
from stopline_host.neuron import Neuron, Rule
from stopline_host.wording import count

# Hindsight and the tracker err alike, on the same readings. New weights hug the line, where that
# flatters recall by about two points, so this level on TRAIN is what gives 0.97 in truth.
HINDSIGHT_RECALL = 0.99
# A recall over readings is reached by braking on the very line, where the tracker's least error
# makes a stop late. So a trained line keeps this far outside it.
ROOM_M = 0.05
_ROOM = f"{100 * ROOM_M:g} cm"
# A threshold chosen on a few stops fits those and misses fresh ones. An approach shows the whole
# way across the line, but an untimed row only one point, so it takes many more of those.
ENOUGH_APPROACHES = 10
ENOUGH_ROWS = 100
_SHADOW = "record some with `stopline deploy --shadow`, which lets the robot cross the line"


@dataclass(frozen=True)
class Fit:
    model: Model
    new_weights: bool
    min_recall: float
    confidence: float | None
    train: View
    test: View  # beside it, as `recorded`, the neuron that was there before
    notes: list[str]
    stops_wanted: int  # if TRAIN has too few to brake later on, how many it takes; else 0

    def as_json(self) -> dict[str, Any]:
        return {
            **asdict(self.model.neuron),
            "rule": asdict(self.model.rule),
            "min_recall": self.min_recall,
            "confidence": self.confidence,
            "train": measures(self.train.matrix),
            "test": self.test.as_json(),
            "stops_wanted": self.stops_wanted,
            "notes": self.notes,
        }


def fit(
    paths: Sequence[Path],
    options: Options = Options(),  # noqa: B008
    *,
    new_weights: bool,
    min_recall: float | None = None,
    confidence: float | None = None,
) -> Fit:
    """Choose a threshold, and with `new_weights` fit the weights first.

    On too few stops, the model brakes no later than the default neuron or the one being tuned.
    """
    check_share("--min-recall", min_recall, may_be_one=confidence is None)
    check_share("--confidence", confidence)
    sources, notes = _usable(load(paths, options))
    before = view_of(sources, "reading")
    if before.rule is None:
        raise StoplineError("these inputs have different rules; give --margin and --headway")
    if before.neuron is None and not new_weights:
        raise StoplineError("these runs were recorded with different models; give --model")
    rule, neuron = before.rule, before.neuron or Neuron()

    # Weights that are kept bring their training data with them, and that can be no test.
    inherited = options.model.fitted_on if options.model and not new_weights else []
    known = [unseen_by(inherited, source) for source in sources]
    sources = [seen or source for source, seen in zip(split(sources), known, strict=True)]
    before = view_of(sources, "reading")
    train = before.part("train").examples
    if not train.label.any():
        raise StoplineError(f"the TRAIN part holds no needed stop; {_SHADOW}")
    if confidence and any(known):
        raise StoplineError(
            "the model was fitted on these runs, so they can guarantee nothing; give new runs"
        )

    enough = ENOUGH_APPROACHES if all(source.trace for source in sources) else ENOUGH_ROWS
    too_few = round(train.needed_trials) < enough
    # A guarantee has its own test of the data, and a lower level asks for later stops.
    too_few &= not confidence and (min_recall or WANTED_RECALL) >= WANTED_RECALL

    choose_on = train
    if new_weights:
        if confidence:
            # The guarantee needs examples that the weights have not seen: every other encounter.
            stops = np.unique(train.group[train.label])
            held = np.isin(train.group, stops[::2])
            train, choose_on = train[~held], train[held]
        neuron = fit_weights(train, rule)
    choose_on = _under(neuron, rule, choose_on)
    if min_recall is None:
        flattered = new_weights and not confidence and "hindsight" in before.label_source
        reachable = sweep(choose_on.label, choose_on.probability)[0].recall >= HINDSIGHT_RECALL
        min_recall = HINDSIGHT_RECALL if flattered and reachable else WANTED_RECALL
    threshold = choose_threshold(choose_on, min_recall, confidence)
    if too_few and not new_weights:
        threshold = min(threshold, neuron.threshold)
    neuron = replace(neuron, threshold=threshold)
    if too_few and new_weights:
        neuron = _on_line(
            neuron, rule, *map(max, neuron.stop_line(rule), Neuron().stop_line(rule))
        )
    if any(source.trace for source in sources) and (safer := _with_room(neuron, rule, train)):
        if new_weights:
            neuron = safer
            notes.append(f"The line was then moved out, to stop {_ROOM} before the rule's.")
        else:
            notes.append(
                f"This stops less than {_ROOM} before the rule's line, so some stops may be late; "
                "`stopline train` leaves that room."
            )

    everything = _under(neuron, rule, before.everything)
    after = replace(before, neuron=neuron, threshold=threshold, everything=everything)
    used = [(source, ~source.examples["reading"].test) for source in sources]
    records = [fitted_on(source, part) for source, part in used if part.any()]
    records = inherited + [record for record in records if record not in inherited]
    return Fit(
        Model(format=1, neuron=neuron, rule=rule, fitted_on=records),
        new_weights,
        min_recall,
        confidence,
        replace(after.part("train"), includes_training=True),
        replace(after.part("test"), recorded=before.part("test").matrix),
        notes,
        enough * too_few,
    )


def _usable(inputs: Inputs) -> tuple[list[Source], list[str]]:
    sources, notes, _ = inputs
    for source in sources:
        if source.kind == "prediction table":
            raise StoplineError(
                f"{source.name} holds predictions, so no neuron can be fitted to it; "
                "score it with `stopline evaluate`"
            )
    usable = [source for source in sources if source.kind != "guarded run"]
    if not usable:
        raise StoplineError(f"guarded runs stop short of the readings that need a stop; {_SHADOW}")
    if not any(source.examples["reading"].label.any() for source in usable):
        fix = _SHADOW
        if any(source.kind == "shadow run" for source in usable):
            fix = "drive at a wall; if the guards brake before the line, run `stopline calibrate`"
        raise StoplineError(f"no reading here needed a stop; {fix}")
    if guarded := len(sources) - len(usable):
        notes.append(f"Left out {count(guarded, 'guarded run')}: braking hides the needed stops.")
    return usable, notes


def _under(neuron: Neuron, rule: Rule, examples: Examples) -> Examples:
    probability = stop_probability(neuron, rule, examples.distance_m, examples.closing_mps)
    said = probability >= neuron.threshold
    return replace(
        examples,
        probability=probability,
        neuron_probability=probability,
        predicted=said,
        neuron_said=said,
    )


def _with_room(neuron: Neuron, rule: Rule, train: Examples) -> Neuron | None:
    """The nearest line with ROOM_M to spare from rest to the speeds driven; None if it has it."""
    at_rest_m, slope_s = neuron.stop_line(rule)
    fast_mps = max(float(np.quantile(np.nan_to_num(train.closing_mps[train.label]), 0.9)), 0.1)
    new_m = max(at_rest_m, rule.margin_m + ROOM_M)
    new_s = max(slope_s, rule.headway_s - (new_m - rule.margin_m - ROOM_M) / fast_mps)
    return None if (new_m, new_s) == (at_rest_m, slope_s) else _on_line(neuron, rule, new_m, new_s)


def _on_line(neuron: Neuron, rule: Rule, at_rest_m: float, slope_s: float) -> Neuron:
    """The neuron with this stop line, at its own steepness and threshold."""
    steepness = -neuron.distance_weight
    return replace(
        neuron,
        speed_weight=steepness * slope_s / rule.headway_s
        if rule.headway_s
        else neuron.speed_weight,
        bias=neuron.threshold_logit + steepness * at_rest_m / rule.margin_m,
    )


def choose_threshold(examples: Examples, min_recall: float, confidence: float | None) -> float:
    """The highest threshold that reaches the recall, or that guarantees it at a confidence.

    Recall only falls as the threshold rises, so testing them in order needs no correction for
    the number of tests.
    """
    matrices = sweep(examples.label, examples.probability)
    best = matrices[0].recall
    threshold = highest_threshold(matrices, min_recall)
    if threshold is None:
        raise NotMetError(
            f"no threshold reaches recall {min_recall:g}: even {THRESHOLDS[0]} gives {best:.3f}, "
            "so no model was written; see the misses with `stopline evaluate`, "
            "or lower --min-recall"
        )
    if confidence is None:
        return threshold
    trials = examples.needed_trials
    for threshold, matrix in zip(THRESHOLDS[::-1], matrices[::-1], strict=True):
        if shows_at_least(min_recall, matrix.recall, trials, confidence):
            return threshold
    more = more_trials_needed(min_recall, best, trials, confidence)
    raise NotMetError(
        f"these data cannot guarantee recall {min_recall:g} at confidence {confidence:g}, so no "
        f"model was written: the threshold is chosen on {trials:.0f} independent needed stops, "
        f"and that takes at least {more} more; record more approaches, or lower --min-recall"
    )


def fit_weights(examples: Examples, rule: Rule) -> Neuron:
    """Logistic regression by Newton's method, drawn towards the rule's own line."""
    examples = examples[np.isfinite(examples.distance_m + examples.closing_mps)]
    if examples.label.all() or not examples.label.any():
        raise StoplineError(
            "TRAIN needs readings both with and without a needed stop; record more approaches"
        )
    depth = -rule.slack_m(examples.distance_m, examples.closing_mps) / rule.margin_m
    speed = examples.closing_mps * rule.headway_s / rule.margin_m
    inputs = np.stack([depth, speed - speed.mean(), np.ones(len(examples))], axis=1)
    # Runs at one speed say nothing about the others, so a tilt from the rule's line costs most.
    # The small cost of steepness keeps the weights finite when the classes do not overlap.
    penalty = np.diag([0.01, 1.0, 0.01])

    def loss(weights: Any) -> float:
        logit = inputs @ weights
        fitted = np.logaddexp(0, logit).sum() - logit[examples.label].sum()
        return float(fitted + weights @ penalty @ weights / 2)

    weights = np.zeros(3)
    for _ in range(100):
        p = sigmoid(inputs @ weights)
        curvature = (inputs.T * (p * (1 - p))) @ inputs + penalty
        step = np.linalg.solve(curvature, inputs.T @ (p - examples.label) + penalty @ weights)
        now = loss(weights)
        while loss(weights - step) > now:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-7:
            break
    steepness, tilt, offset = map(float, weights)
    if steepness <= 0 or steepness + tilt < 0:
        raise StoplineError(
            "in these data, nearer and faster is not more dangerous; check the labels and columns"
        )
    return Neuron(-steepness, steepness + tilt, steepness + offset - tilt * float(speed.mean()))
