"""The confusion matrix, the threshold sweep and the regression measures."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stopline_host.neuron import Neuron, Rule

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]

THRESHOLDS = tuple(percent / 100 for percent in range(1, 100))
WANTED_RECALL = 0.97
_CHUNK = 1 << 15  # a chunk's temporaries stay in the processor's cache


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Matrix(NamedTuple):
    """Positive means stop. A measure whose denominator is 0 is 0.0."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def accuracy(self) -> float:
        return _share(self.tp + self.tn, sum(self))

    @property
    def precision(self) -> float:
        return _share(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return _share(self.tp, self.tp + self.fn)

    @property
    def baseline(self) -> float:
        """The accuracy of a robot that never stops."""
        return _share(self.fp + self.tn, sum(self))

    def with_measures(self) -> dict[str, float]:
        shares = {"accuracy": self.accuracy, "precision": self.precision, "recall": self.recall}
        return self._asdict() | shares


class Errors(NamedTuple):
    mse: float
    rmse: float
    mae: float
    r2: float
    readings: int


def sigmoid(logit: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        probability: Floats = 1 / (1 + np.exp(-np.asarray(logit, float)))
    return probability


def stop_probability(
    neuron: Neuron, rule: Rule, distance_m: Floats, closing_mps: Floats
) -> Floats:
    """0 where nothing is ahead (NaN), as the neuron has nothing to judge there."""
    probability: Floats = np.fmax(sigmoid(neuron.logit(distance_m, closing_mps, rule)), 0)
    return probability


def confusion(label: ArrayLike, predicted: ArrayLike) -> Matrix:
    needed, stopped = np.asarray(label, bool), np.asarray(predicted, bool)
    tp = int(np.count_nonzero(needed & stopped))
    fp = int(np.count_nonzero(stopped)) - tp
    fn = int(np.count_nonzero(needed)) - tp
    return Matrix(tp, fp, fn, needed.size - tp - fp - fn)


def thresholds_reached(probability: Floats) -> Indices:
    """How many of THRESHOLDS each probability is at or above."""
    # The product can round across a whole number, so compare with the nearest threshold itself.
    nearest = np.rint(probability * 100)
    nearest -= probability < nearest / 100
    return np.minimum(nearest, len(THRESHOLDS)).astype(np.intp)


def sweep(label: ArrayLike, probability: ArrayLike) -> list[Matrix]:
    """The matrix at each of THRESHOLDS, from one histogram and no sort."""
    needed, scores = np.asarray(label, bool), np.asarray(probability, float)
    bins = 2 * (len(THRESHOLDS) + 1)
    histogram = np.zeros(bins, np.intp)
    for start in range(0, scores.size, _CHUNK):
        chunk = slice(start, start + _CHUNK)
        cell = 2 * thresholds_reached(scores[chunk]) + needed[chunk]
        histogram += np.bincount(cell, minlength=bins)
    *below, (clear, stops) = histogram.reshape(-1, 2).cumsum(axis=0).tolist()
    return [Matrix(stops - fn, clear - tn, fn, tn) for tn, fn in below]


def highest_threshold(matrices: list[Matrix], min_recall: float = WANTED_RECALL) -> float | None:
    pairs = zip(THRESHOLDS, matrices, strict=True)
    return max((t for t, matrix in pairs if matrix.recall >= min_recall), default=None)


def regression(true: ArrayLike, estimate: ArrayLike) -> Errors | None:
    """Errors over the pairs in which both values exist; None if there is no such pair."""
    error = np.asarray(estimate, float) - np.asarray(true, float)
    known = np.isfinite(error)
    if not known.any():
        return None
    mse = float(np.mean(error[known] ** 2))
    variance = float(np.var(np.asarray(true, float)[known]))
    r2 = 1 - mse / variance if variance > 1e-20 else float(mse == 0)
    return Errors(mse, mse**0.5, float(np.mean(np.abs(error[known]))), r2, int(known.sum()))
