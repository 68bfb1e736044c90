"""One input after scoring."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from stopline_host.evaluation.counts import Flags, Floats
from stopline_host.evaluation.options import Per
from stopline_host.evaluation.trace import Trace
from stopline_host.evaluation.truth.unknown import Unknown
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule

Kind = Literal["guarded run", "shadow run", "recording", "table", "prediction table"]
Pairs = dict[tuple[str, str], tuple[Floats, Floats]]  # (quantity, raw or tracked): true, estimate


class Origin(NamedTuple):
    """Whose run it is."""

    run_id: str
    board: str
    name: str | None
    kit: str | None
    date: str  # as 2027-01-31

    @property
    def robot(self) -> str:
        return f"{self.name} ({self.board[-4:]})" if self.name else self.board


class Setting(NamedTuple):
    """How a robot was set up to stop. Only inputs that share one are counted together."""

    guarded: bool  # the neuron was allowed to brake
    neuron: Neuron
    rule: Rule


class Impact(NamedTuple):
    time_s: float
    cause: str  # "bump", "stall" or "contact"


@dataclass(frozen=True)
class Findings:
    """What the truth says of a run or a timed table, apart from any matrix."""

    true_m: Floats  # one a step; NaN where nothing is known to be in the way
    true_mps: Floats
    impacts: list[Impact]
    unknown: list[Unknown]
    stopped_at_m: list[float]  # from the thing, at rest after each needed stop
    left_out: dict[Per, Counter[str]]


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    neuron: Neuron
    rule: Rule
    values: Floats  # its distances or predictions, by which a model knows it again
    examples: dict[Per, Examples]
    label_sources: list[str]
    seen_only: bool = False
    has_split: bool = False
    skipped: int = 0  # rows of a labelled table that could not be read
    recorded: dict[Per, Examples] | None = None  # under a what-if, the run as it was set
    trace: Trace | None = None
    findings: Findings | None = None  # whenever there is a trace
    origin: Origin | None = None  # of a run
    pairs: Pairs = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def per(self) -> Per:
        """The view that suits it: braking hides the readings that would have needed a stop."""
        return "encounter" if self.kind == "guarded run" else "reading"

    @property
    def setting(self) -> Setting:
        return Setting(self.kind == "guarded run", self.neuron, self.rule)

    def with_test(self, is_test: Callable[[Examples], Flags | bool]) -> "Source":
        def marked(views: dict[Per, Examples]) -> dict[Per, Examples]:
            return {
                per: replace(e, test=np.broadcast_to(is_test(e), len(e)))
                for per, e in views.items()
            }

        recorded = self.recorded and marked(self.recorded)
        return replace(self, examples=marked(self.examples), recorded=recorded)
