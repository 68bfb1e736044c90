"""`tune` and `train`: choose on TRAIN, judge on TEST."""

from dataclasses import dataclass, replace

import numpy as np

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import WANTED_RECALL, stop_probability, sweep
from stopline_host.evaluation.inputs import Inputs, Paths, load
from stopline_host.evaluation.options import Options, check_share
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.training.split import fitted_on, split, unseen_by
from stopline_host.evaluation.training.threshold import (
    Choice,
    approach_speeds_mps,
    choose,
    stops_wanted,
)
from stopline_host.evaluation.training.weights import fit_weights
from stopline_host.evaluation.truth.judged import SMOOTHED
from stopline_host.evaluation.views.examples import Examples
from stopline_host.evaluation.views.view import View, shared
from stopline_host.model import Model
from stopline_host.neuron import Neuron, Rule
from stopline_host.wording import count

# Hindsight and the tracker err alike, on the same readings. New weights hug the line, where that
# flatters recall by about two points, so this level on TRAIN is what gives 0.97 in truth.
HINDSIGHT_RECALL = 0.99
_SAME_SPEED = 0.7  # the slow approaches have at least this share of the fast ones' speed
_SHADOW = "record some with `stopline deploy --shadow`, which lets the robot cross the line"


@dataclass(frozen=True)
class Fit:
    model: Model
    choice: Choice
    new_weights: bool  # not if TRAIN had too few stops for that
    min_recall: float
    confidence: float | None
    train: View
    test: View  # beside it, as `recorded`, the neuron that was there before
    notes: list[str]


def fit(
    paths: Paths,
    options: Options = Options(),  # noqa: B008
    *,
    new_weights: bool,
    min_recall: float | None = None,
    confidence: float | None = None,
) -> Fit:
    """Choose a threshold, and with `new_weights` fit the weights first.

    On too few stops the weights are kept, and the threshold can only fall.
    """
    check_share("--min-recall", min_recall, may_be_one=confidence is None)
    check_share("--confidence", confidence)
    sources, notes = _usable(load(paths, options))
    if not (rule := shared(source.rule for source in sources)):
        raise StoplineError("these inputs have different rules; give --margin and --headway")

    # Weights that are kept bring their training data with them, and that can be no test.
    inherited = options.model.fitted_on if options.model and not new_weights else []
    known = [unseen_by(inherited, source) for source in sources]
    if confidence and any(known):
        raise StoplineError(
            "the model was fitted on these runs, so they can guarantee nothing; give new runs"
        )
    sources = [seen or source for source, seen in zip(split(sources), known, strict=True)]
    before = View.of(sources, "reading")
    train = before.part("train")
    if not train.examples.label.any():
        raise StoplineError(f"the TRAIN part holds no needed stop; {_SHADOW}")

    if new_weights and stops_wanted(train, min_recall or WANTED_RECALL, confidence):
        new_weights = False
        notes.append("No new weights were fitted: that takes more needed stops too.")
    one_speed_mps = _one_speed_mps(train.examples)
    if one_speed_mps is not None:
        notes.append(
            f"These runs cover only one speed, about {one_speed_mps:.2f} m/s. Drive at a slow "
            "and a fast one too, to show that the model suits them."
        )
    if new_weights:
        learn_on = train.examples
        if confidence:
            # The guarantee needs examples that the weights have not seen: every other encounter.
            held = np.isin(learn_on.group, np.unique(learn_on.group[learn_on.label])[::2])
            learn_on, train = learn_on[~held], replace(train, examples=learn_on[held])
        neuron = fit_weights(learn_on, rule, one_speed_mps is not None)
    else:
        neuron = _recorded_weights(sources)
    train = _under(neuron, rule, train)
    if min_recall is None:
        flattered = new_weights and not confidence and SMOOTHED in before.label_source
        best = sweep(train.examples.label, train.examples.probability)[0].recall
        min_recall = HINDSIGHT_RECALL if flattered and best >= HINDSIGHT_RECALL else WANTED_RECALL
    choice = choose(train, min_recall, confidence)
    neuron = replace(neuron, threshold=choice.threshold)

    used = [(source, ~source.examples["reading"].test) for source in sources]
    records = [fitted_on(source, part) for source, part in used if part.any()]
    records = inherited + [record for record in records if record not in inherited]
    test = before.part("test")
    return Fit(
        Model(format=1, neuron=neuron, rule=rule, fitted_on=records),
        choice,
        new_weights,
        min_recall,
        confidence,
        replace(_under(neuron, rule, before.part("train")), includes_training=True),
        replace(_under(neuron, rule, test), recorded=test.matrix),
        notes,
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
    if len(thresholds := {source.neuron.threshold for source in usable}) > 1:
        notes.append(
            f"These runs had {len(thresholds)} different thresholds. In shadow mode that does not "
            "change the driving, so they are used together."
        )
    return usable, notes


def _recorded_weights(sources: list[Source]) -> Neuron:
    if not (neuron := shared(replace(source.neuron, threshold=0.5) for source in sources)):
        raise StoplineError("these runs were recorded with different models; give --model")
    return neuron


def _one_speed_mps(train: Examples) -> float | None:
    speeds_mps = approach_speeds_mps(train)
    if not speeds_mps.size:
        return None
    slow, usual, fast = np.quantile(speeds_mps, (0.15, 0.5, 0.85))
    return float(usual) if slow >= _SAME_SPEED * fast else None


def _under(neuron: Neuron, rule: Rule, view: View) -> View:
    """The view as that neuron would have judged it."""
    examples = view.examples
    probability = stop_probability(neuron, rule, examples.distance_m, examples.closing_mps)
    said = probability >= neuron.threshold
    examples = replace(examples, probability=probability, predicted=said)
    examples = replace(examples, neuron_probability=probability, neuron_said=said)
    return replace(
        view, neuron=neuron, threshold=neuron.threshold, examples=examples, everything=examples
    )
