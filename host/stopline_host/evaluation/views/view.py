"""One confusion matrix, and all that is needed to read it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from stopline_host.evaluation.counts import WANTED_RECALL, Matrix
from stopline_host.evaluation.intervals import (
    CONFIDENCE,
    effective_trials,
    more_trials_needed,
    proportion_interval,
)
from stopline_host.evaluation.options import Per, Split
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.views.episodes import Episodes
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule
from stopline_host.wording import count

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    per: Per
    sources: list[Source]  # `examples.source` is a place in this list
    neuron: Neuron | None  # None for plain predictions, or if the sources' differ
    threshold: float | None  # None for yes-or-no predictions, or if the sources' differ
    rule: Rule | None
    examples: Examples
    everything: Examples  # before the split
    split: Split = "all"
    includes_training: bool = False
    recorded: Matrix | None = None  # beside a what-if: the same data as they were set

    @classmethod
    def of(cls, sources: list[Source], per: Per) -> "View":
        """All the examples of these sources."""
        examples = Examples.join(
            [
                replace(s.examples[per], source=np.broadcast_to(i, len(s.examples[per])))
                for i, s in enumerate(sources)
            ]
        )
        plain = any(source.kind == "prediction table" for source in sources)
        yes_or_no = plain and np.isin(examples.probability, (0, 1)).all()
        return cls(
            per=per,
            sources=sources,
            neuron=None if plain else shared(source.neuron for source in sources),
            threshold=None if yes_or_no else shared(s.neuron.threshold for s in sources),
            rule=None if plain else shared(source.rule for source in sources),
            examples=examples,
            everything=examples,
        )

    def part(self, split: Split) -> "View":
        chosen = self.everything.test == (split == "test")
        examples = self.everything if split == "all" else self.everything[chosen]
        return replace(self, split=split, examples=examples)

    @cached_property
    def matrix(self) -> Matrix:
        return self.examples.matrix

    @cached_property
    def needed_trials(self) -> float:
        return self.examples.needed_trials

    @cached_property
    def recall_interval(self) -> tuple[float, float]:
        return proportion_interval(self.matrix.recall, self.needed_trials)

    @cached_property
    def precision_interval(self) -> tuple[float, float]:
        trials = effective_trials(self.examples.group[self.examples.predicted])
        return proportion_interval(self.matrix.precision, trials)

    def more_stops_needed(self, level: float = WANTED_RECALL) -> int:
        return more_trials_needed(level, self.matrix.recall, self.needed_trials, CONFIDENCE)

    @cached_property
    def misses(self) -> Episodes:
        return Episodes(self.examples, self.sources, self.per, needed=True)

    @cached_property
    def false_alarms(self) -> Episodes:
        return Episodes(self.examples, self.sources, self.per, needed=False)

    @property
    def names(self) -> list[str]:
        return [source.name for source in self.sources]

    @property
    def subject(self) -> str:
        """Such as "3 guarded runs"."""
        if len(self.sources) == 1 and not self.sources[0].origin:
            return self.sources[0].name
        kinds = Counter(source.kind for source in self.sources)
        return " and ".join(count(number, kind) for kind, number in kinds.items())

    @property
    def title(self) -> str:
        part = "" if self.split == "all" else f", {self.split.upper()} part"
        return f"{self.subject}{part}, per {self.per}"

    @property
    def label_source(self) -> str:
        return ", ".join(dict.fromkeys(name for s in self.sources for name in s.label_sources))

    @property
    def seen_only(self) -> bool:
        """Whether some labels cannot know of an obstacle that the sensor missed."""
        return any(source.seen_only for source in self.sources)

    @property
    def recall_name(self) -> str:
        return "recall on obstacles the sensor saw" if self.seen_only else "recall"

    @property
    def is_what_if(self) -> bool:
        """Whether a robot's runs are judged under other settings than it drove with."""
        return any(source.recorded and source.origin for source in self.sources)

    @property
    def is_recording(self) -> bool:
        """Whether it shows what Stopline would have done on another robot's drive."""
        return any(source.kind == "recording" for source in self.sources)

    @property
    def left_out(self) -> Counter[str]:
        """The readings or encounters that are not in the matrix, by why."""
        return sum((s.findings.left_out[self.per] for s in self.sources if s.findings), Counter())

    @property
    def estimated(self) -> int:
        """Outcomes that lie beyond a recorded brake."""
        return int(np.count_nonzero(self.examples.extrapolated))

    @property
    def saved_by_guard(self) -> int:
        """Needed stops at which the neuron was silent and a guard braked."""
        e = self.examples
        return int(np.count_nonzero(e.label & e.guard & ~e.neuron_said))

    @property
    def neuron_misses(self) -> int:
        """Per reading the matrix is the neuron's own; per encounter it includes the guards."""
        return self.matrix.fn + (self.saved_by_guard if self.per == "encounter" else 0)


def shared(values: Iterable[T]) -> T | None:
    """The one value that they all have, if there is one."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
