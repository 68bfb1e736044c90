"""Mistakes as a person would count them: wrong readings that follow each other are one."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stopline_host.evaluation.options import Per
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.spans import SAME_APPROACH_S
from stopline_host.evaluation.views.examples import CAUSES, Examples


class Episode(NamedTuple):
    """The values are those at its first example. None stands for one that there is not."""

    source: str
    row: int  # the line of a table, or the step of a run
    time_s: float | None
    end_s: float | None
    examples: int  # how many of the matrix's mistakes it holds
    sensor: str | None  # None for a table that was not tracked
    read_m: float | None  # the sensor's latest reading
    distance_m: float | None  # what the controller believed
    closing_mps: float | None
    probability: float
    true_m: float | None
    true_mps: float | None
    cause: str | None
    guard_braked: bool
    extrapolated: bool


class Episodes:
    """A view's misses (needed=True) or its false alarms, in order."""

    def __init__(self, examples: Examples, sources: list[Source], per: Per, needed: bool) -> None:
        self._examples, self._sources = examples, sources
        self._wrong = np.flatnonzero((examples.label == needed) & (examples.predicted != needed))
        goes_on = np.diff(examples.time_s[self._wrong]) < SAME_APPROACH_S
        goes_on &= (np.diff(examples.source[self._wrong]) == 0) & (per == "reading")
        self._edges = np.flatnonzero(np.r_[True, ~goes_on, True][: self._wrong.size + 1])

    def __len__(self) -> int:
        return self._edges.size - 1

    def first(self, most: int) -> list[Episode]:
        edges = self._edges[: most + 1].tolist()
        return [self._episode(first, after) for first, after in pairwise(edges)]

    def _episode(self, first: int, after: int) -> Episode:
        e, at = self._examples, self._wrong[first]
        source = self._sources[e.source[at]]
        sensor, read_m, true_m, true_mps = None, e.distance_m[at], math.nan, math.nan
        step = int(e.step[at])
        # Of a very long recording, only the beginning is kept step by step.
        if (trace := source.trace) and (findings := source.findings) and step < trace.time_s.size:
            true_m, true_mps = findings.true_m[step], findings.true_mps[step]
            number, read_m = trace.latest_reading(step, np.fmin(true_m, e.distance_m[at]))
            sensor = trace.profile.sensors[number].name
        return Episode(
            source.name,
            int(e.row[at]),
            _known(e.time_s[at]),
            _known(e.time_s[self._wrong[after - 1]]),
            after - first,
            sensor,
            _known(read_m),
            _known(e.distance_m[at]),
            _known(e.closing_mps[at]),
            round(float(e.neuron_probability[at]), 4),
            _known(true_m),
            _known(true_mps),
            CAUSES[e.cause[at]] or None,
            bool(e.guard[at]),
            bool(e.extrapolated[at]),
        )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 4)
