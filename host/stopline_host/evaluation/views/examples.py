"""The things that a matrix counts: readings or encounters, one array entry each."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats, Indices, Matrix, confusion
from stopline_host.evaluation.intervals import effective_trials


@dataclass(frozen=True)
class Examples:
    label: Flags  # a stop was needed
    predicted: Flags
    probability: Floats  # stop when at or above the threshold; a guard's stop is 1, a bump 0
    neuron_probability: Floats  # the neuron's alone
    neuron_said: Flags
    guard: Flags  # a guard was braking, in time
    extrapolated: Flags
    extrapolated_above: Floats  # at higher thresholds the outcome lies beyond a recorded brake
    distance_m: Floats  # what the neuron was given; NaN if nothing
    closing_mps: Floats
    time_s: Floats  # NaN if untimed
    row: Indices  # the line of a table, or the step of a run
    cause: Indices  # index into CAUSES
    source: Indices  # which input
    group: Indices  # examples of one encounter share a number
    test: Flags

    @classmethod
    def of(cls, label: Flags, **columns: Any) -> Self:
        """Columns left out are neutral. One value stands for a whole column, in no memory."""
        given = {
            "neuron_probability": columns["probability"],
            "neuron_said": columns["predicted"],
            "guard": False,
            "extrapolated": False,
            "extrapolated_above": 1.0,
            "distance_m": np.nan,
            "closing_mps": np.nan,
            "time_s": np.nan,
            "cause": 0,
            "source": 0,
            "test": False,
        } | columns
        return cls(label, **{name: np.broadcast_to(v, label.shape) for name, v in given.items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns = {f.name: np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)}
        offsets = np.cumsum([0] + [part.group.max(initial=-1) + 1 for part in parts[:-1]])
        columns["group"] = columns["group"] + np.repeat(offsets, [len(part) for part in parts])
        return cls(**columns)

    def __len__(self) -> int:
        return self.label.size

    def __getitem__(self, chosen: Flags) -> Self:
        if chosen.all():
            return self
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})

    @property
    def matrix(self) -> Matrix:
        return confusion(self.label, self.predicted)

    @property
    def needed_trials(self) -> float:
        """The independent needed stops that these examples are worth."""
        return effective_trials(self.group[self.label])


# What happened in an encounter, beyond its place in the matrix.
IMPACTS = ("bump", "stall", "contact")
CAUSES = ("", "no stop", "late stop", "ghost", "your label", *IMPACTS)
