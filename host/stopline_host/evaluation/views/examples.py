"""The things that a matrix counts: readings or encounters, one array entry each."""

from collections.abc import Iterator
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
    step: Indices  # where in its source's trace, if that has one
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
            "step": 0,
            "cause": 0,
            "source": 0,
            "test": False,
        } | columns
        whole = {n: v if np.ndim(v) else np.broadcast_to(v, label.shape) for n, v in given.items()}
        return cls(label, **whole)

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
        size = int(np.count_nonzero(chosen))
        cut: dict[int, Any] = {}  # two columns may be one array
        for column in vars(self).values():
            if id(column) not in cut:
                varies = column.strides[0]
                cut[id(column)] = column[chosen] if varies else column[:size]
        return type(self)(**{name: cut[id(column)] for name, column in vars(self).items()})

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """One record an example, so that `pandas.DataFrame(examples)` works."""
        columns = {name: vars(self)[name].tolist() for name in _FOR_NOTEBOOKS}
        columns["cause"] = [CAUSES[cause] for cause in self.cause.tolist()]
        return (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )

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
_FOR_NOTEBOOKS = (
    "source", "row", "time_s", "distance_m", "closing_mps", "probability", "predicted", "label",
    "guard", "group", "test",
)  # fmt: skip
