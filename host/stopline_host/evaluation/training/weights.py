"""Fits a neuron's weights by logistic regression."""

import numpy as np

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import Floats, sigmoid
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule

# A clean sensor parts the two classes so well that the best fit says only 0 or 1, and then every
# threshold gives the same line. At this weight, 0.01 to 0.99 moves it by about a margin.
STEEPEST = 8.0


def fit_weights(examples: Examples, rule: Rule, one_speed: bool) -> Neuron:
    """Drawn toward the rule's own slope, and held to it if the data have only one speed."""
    from scipy.optimize import minimize

    examples = examples[np.isfinite(examples.distance_m + examples.closing_mps)]
    if examples.label.all() or not examples.label.any():
        raise StoplineError(
            "TRAIN needs readings both with and without a needed stop; record more approaches"
        )
    depth = -rule.slack_m(examples.distance_m, examples.closing_mps) / rule.margin_m
    speed = examples.closing_mps * rule.headway_s / rule.margin_m * (not one_speed)
    inputs = np.stack([depth, speed - speed.mean(), np.ones(len(examples))], axis=1)
    # The small cost of steepness keeps the weights finite when the classes do not overlap.
    penalty = np.diag([0.01, 1.0, 0.01])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logit = inputs @ weights
        fitted = np.logaddexp(0, logit).sum() - logit[examples.label].sum()
        gradient = inputs.T @ (sigmoid(logit) - examples.label) + penalty @ weights
        return float(fitted + weights @ penalty @ weights / 2), gradient

    def curvature(weights: Floats) -> Floats:
        p = sigmoid(inputs @ weights)
        return (inputs.T * (p * (1 - p))) @ inputs + penalty

    weights = minimize(loss, np.zeros(3), jac=True, hess=curvature, method="trust-exact").x
    # Scaling all three alike keeps the line on which the probability is a half.
    steepness, tilt, offset = map(float, weights * STEEPEST / max(weights[0], STEEPEST))
    if steepness <= 0 or steepness + tilt < 0:
        raise StoplineError(
            "in these data, nearer and faster is not more dangerous; check the labels and columns"
        )
    return Neuron(-steepness, steepness + tilt, steepness + offset - tilt * float(speed.mean()))
