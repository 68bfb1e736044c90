"""Seeded repeats of an experiment whose true recall is known."""

import numpy as np
from scipy.special import expit, logit, ndtr

from stopline_host.errors import NotMetError
from stopline_host.evaluation.intervals import proportion_interval
from stopline_host.evaluation.training.threshold import choose_threshold
from stopline_host.evaluation.views.examples import Examples

MEAN, SIGMA = 2.5, 1.5  # of a needed reading's logit


def true_recall(threshold):
    return ndtr((MEAN - logit(threshold)) / SIGMA)


def needed_readings(rng, encounters, longest, threshold=0.5):
    """Each encounter has 1 to `longest` readings, which share 90% of their variance."""
    group = np.repeat(np.arange(encounters), rng.integers(1, longest + 1, encounters))
    noise = 0.9**0.5 * rng.normal(size=encounters)[group] + 0.1**0.5 * rng.normal(size=group.size)
    p = expit(MEAN + SIGMA * noise)
    label = np.ones(group.size, bool)
    return Examples.of(label, predicted=p >= threshold, probability=p, row=0, group=group)


def times_covered(repeats, encounters, longest, threshold, count_readings=False):
    rng = np.random.default_rng(encounters)
    covered = 0
    for _ in range(repeats):
        examples = needed_readings(rng, encounters, longest, threshold)
        trials = len(examples) if count_readings else examples.needed_trials
        low, high = proportion_interval(examples.matrix.recall, trials)
        covered += bool(low <= true_recall(threshold) <= high)
    return covered


def guarantees(repeats, encounters, longest, confidence=0.95):
    """How often a threshold was given, and how often its true recall was under 0.97."""
    rng = np.random.default_rng(encounters)
    given = broken = 0
    for _ in range(repeats):
        try:
            threshold = choose_threshold(
                needed_readings(rng, encounters, longest), 0.97, confidence
            )
        except NotMetError:
            continue
        given += 1
        broken += bool(true_recall(threshold) < 0.97)
    return given, broken
