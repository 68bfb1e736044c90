"""The stop rule, and the logistic neuron that predicts it."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from stopline.core import neuron

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Values = TypeVar("Values", float, "NDArray[np.float64]")


@dataclass(frozen=True)
class Rule:
    """A stop is needed when `distance - headway * closing speed < margin`."""

    margin_m: float = 1.0
    headway_s: float = 1.0

    def slack_m(self, distance_m: Values, closing_mps: Values) -> Values:
        """How far outside the rule's line; negative where a stop is needed."""
        return distance_m - self.headway_s * closing_mps - self.margin_m


@dataclass(frozen=True)
class Neuron:
    """Weights on `distance / margin` and `speed * headway / margin`; the lesson's by default."""

    distance_weight: float = neuron.DISTANCE_WEIGHT
    speed_weight: float = neuron.SPEED_WEIGHT
    bias: float = neuron.BIAS
    threshold: float = neuron.THRESHOLD

    def logit(self, distance_m: Values, closing_mps: Values, rule: Rule) -> Values:
        """The weighted sum, whose sigmoid is the probability that the robot must stop."""
        per_metre = self.distance_weight / rule.margin_m
        per_mps = self.speed_weight * rule.headway_s / rule.margin_m
        return per_metre * distance_m + per_mps * closing_mps + self.bias

    @property
    def threshold_logit(self) -> float:
        return math.log(self.threshold / (1 - self.threshold))

    def stop_line(self, rule: Rule) -> tuple[float, float]:
        """(metres, seconds): the neuron says stop when `distance <= metres + seconds * speed`."""
        return (
            (self.threshold_logit - self.bias) / self.distance_weight * rule.margin_m,
            -self.speed_weight / self.distance_weight * rule.headway_s,
        )
