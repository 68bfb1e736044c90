"""The lesson that the shipped neuron comes from, worked again from its recipe."""

import math
import random
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import (
    THRESHOLDS,
    WANTED_RECALL,
    Matrix,
    highest_threshold,
    sigmoid,
    sweep,
)
from stopline_host.evaluation.intervals import CONFIDENCE, more_trials_needed, proportion_interval
from stopline_host.neuron import Neuron, Rule
from stopline_host.report.text import matrix_lines

SEED = 2
EXAMPLES = 600
TEST_SHARE = 0.25
PASSES = 200
LEARNING_RATE = 0.05
SHOWN_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.1)
RULE = Rule()


class Example(NamedTuple):
    distance_m: float
    closing_mps: float
    label: bool


def make_examples() -> dict[str, list[Example]]:
    """TEST and TRAIN. The order of the draws is part of the recipe."""
    rng = random.Random(SEED)
    examples = []
    for _ in range(EXAMPLES):
        distance_m, closing_mps = rng.uniform(0, 8), rng.uniform(0, 2)
        seen_m = round(max(0.0, distance_m + rng.gauss(0, 0.4)), 2)
        seen_mps = round(max(0.0, closing_mps + rng.gauss(0, 0.25)), 2)
        examples.append(Example(seen_m, seen_mps, RULE.slack_m(distance_m, closing_mps) < 0))
    rng.shuffle(examples)
    cut = int(EXAMPLES * TEST_SHARE)
    return {"test": examples[:cut], "train": examples[cut:]}


def descend(examples: list[Example]) -> Neuron:
    """Gradient descent on the log loss, one example at a time, from zero weights."""
    per_metre = per_mps = bias = 0.0
    for distance_m, closing_mps, label in examples * PASSES:
        logit = per_metre * distance_m + per_mps * closing_mps + bias
        step = LEARNING_RATE * (1 / (1 + math.exp(-logit)) - label)
        per_metre -= step * distance_m
        per_mps -= step * closing_mps
        bias -= step
    return Neuron(per_metre, per_mps, bias)


def _probability(neuron: Neuron, example: Example) -> float:
    return float(sigmoid(neuron.logit(example.distance_m, example.closing_mps, RULE)))


@dataclass(frozen=True)
class Lesson:
    examples: dict[str, list[Example]]
    neuron: Neuron
    matrices: dict[str, dict[float, Matrix]]  # by part, then by threshold

    @property
    def is_shipped(self) -> bool:
        """The last bits of `exp` differ between maths libraries, hence the tolerance."""
        pairs = zip(asdict(self.neuron).values(), asdict(Neuron()).values(), strict=True)
        return all(math.isclose(ours, shipped, rel_tol=1e-9) for ours, shipped in pairs)

    @property
    def shown_thresholds(self) -> list[float]:
        return sorted({*SHOWN_THRESHOLDS, self.neuron.threshold}, reverse=True)

    def misses(self, threshold: float) -> list[dict[str, float]]:
        return [
            {"distance_m": e.distance_m, "closing_mps": e.closing_mps, "probability": probability}
            for e in self.examples["test"]
            if e.label and (probability := _probability(self.neuron, e)) < threshold
        ]

    def as_json(self) -> dict[str, Any]:
        test = self.matrices["test"][self.neuron.threshold]
        metres, seconds = self.neuron.stop_line(RULE)
        return {
            **asdict(self.neuron),
            "matches_shipped": self.is_shipped,
            "stop_line": {"metres": metres, "seconds": seconds},
            **test.with_measures(),
            "recall_interval": proportion_interval(test.recall, test.tp + test.fn),
            "baseline_accuracy": test.baseline,
            "stops_to_show_recall": more_trials_needed(WANTED_RECALL, 0, 0, CONFIDENCE),
            "misses": self.misses(self.neuron.threshold),
            "thresholds": [
                {"threshold": threshold, "test_misses": self.misses(threshold)}
                | {
                    part: matrices[threshold].with_measures()
                    for part, matrices in self.matrices.items()
                }
                for threshold in self.shown_thresholds
            ],
        }

    def write_csv(self, path: Path) -> None:
        text = "distance_m,closing_speed_mps,label,split\n" + "".join(
            f"{distance_m},{closing_mps},{label:d},{part}\n"
            for part, examples in self.examples.items()
            for distance_m, closing_mps, label in examples
        )
        if path.exists() and path.read_bytes() != text.encode():
            raise StoplineError(f"{path} exists and holds something else; choose another name")
        path.write_bytes(text.encode())


def work_lesson() -> Lesson:
    examples = make_examples()
    fitted = descend(examples["train"])
    sweeps = {
        part: sweep([e.label for e in chosen], [_probability(fitted, e) for e in chosen])
        for part, chosen in examples.items()
    }
    threshold = highest_threshold(sweeps["train"])
    assert threshold is not None
    matrices = {part: dict(zip(THRESHOLDS, sweeps[part], strict=True)) for part in sweeps}
    return Lesson(examples, replace(fitted, threshold=threshold), matrices)


def describe(lesson: Lesson) -> str:
    neuron, figures = lesson.neuron, lesson.as_json()
    sizes = {part: len(examples) for part, examples in lesson.examples.items()}
    lines = [
        f"Trained on {sizes['train']} examples, judged on {sizes['test']} others.",
        f"p = sigmoid({neuron.distance_weight:.4f} * distance + {neuron.speed_weight:.4f} * speed"
        f" + {neuron.bias:.4f})",
        f"The highest threshold with recall {WANTED_RECALL} on TRAIN is {neuron.threshold}:",
        "stop when distance <= {metres:.3f} m + {seconds:.3f} s * speed".format_map(
            figures["stop_line"]
        ),
    ]
    for part in ("train", "test"):
        lines += ["", f"{part.upper():<10}  TP   FP   FN   TN  accuracy  precision  recall"]
        for threshold in lesson.shown_thresholds:
            m = lesson.matrices[part][threshold]
            lines.append(
                f"{threshold:<9.2f}{''.join(f'{count:5}' for count in m)}"
                f"{m.accuracy:10.3f}{m.precision:11.3f}{m.recall:8.3f}"
                + "  <- chosen"
                * (threshold == neuron.threshold)
            )
    chosen = matrix_lines(lesson.matrices["test"][neuron.threshold])
    lines += ["", f"TEST at {neuron.threshold}", *chosen, ""]
    for threshold in (0.5, neuron.threshold):
        lines += [
            "TEST miss at {}: {distance_m} m, {closing_mps} m/s, p = {probability:.3f}".format(
                threshold, **miss
            )
            for miss in lesson.misses(threshold)
        ]
    low, high = figures["recall_interval"]
    return "\n".join([
        *lines,
        f"A robot that never stops has accuracy {figures['baseline_accuracy']:.3f} on TEST.",
        f"Recall on TEST lies between {low:.3f} and {high:.3f} (95% interval). Showing that it is",
        f"at least {WANTED_RECALL} takes {figures['stops_to_show_recall']} needed stops"
        " without a miss.",
        "These are" + " not" * (not lesson.is_shipped) + " the shipped weights and threshold.",
    ])  # fmt: skip
