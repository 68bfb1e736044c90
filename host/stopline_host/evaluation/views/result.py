"""What `evaluate` returns."""

from dataclasses import dataclass
from functools import cached_property

from stopline_host.evaluation.counts import Errors
from stopline_host.evaluation.source import Impact, Origin, Source
from stopline_host.evaluation.trace import Trace
from stopline_host.evaluation.truth.unknown import Unknown, could_hide_a_crash
from stopline_host.evaluation.views.tally import Tally, tallies
from stopline_host.evaluation.views.view import View


@dataclass(frozen=True)
class Evaluation:
    views: list[View]  # one for each setting; the first is the one to show
    sources: list[Source]
    regression: dict[str, dict[str, Errors]]  # "distance" or "speed", then "raw" or "tracked"
    notes: list[str]
    unreadable: int  # logs of which nothing is left

    @property
    def traces(self) -> list[Trace]:
        return [source.trace for source in self.sources if source.trace]

    @property
    def origins(self) -> list[Origin]:
        return [source.origin for source in self.sources if source.origin]

    @cached_property
    def hits(self) -> list[tuple[Source, Impact]]:
        """Bumps, stalls and contacts, whichever view is shown."""
        return [(s, each) for s in self.sources if s.findings for each in s.findings.impacts]

    @cached_property
    def unknown(self) -> list[tuple[Source, Unknown]]:
        """What the logs cannot show, whichever view is shown."""
        return [(s, each) for s in self.sources if s.findings for each in s.findings.unknown]

    @cached_property
    def worrying(self) -> list[tuple[Source, Unknown]]:
        """Those of them that could hide a crash."""
        return [
            (source, each)
            for source in self.sources
            if source.findings and could_hide_a_crash(source.findings.unknown)
            for each in source.findings.unknown
            if each.cause != "silent stop"
        ]

    @property
    def incomplete(self) -> int:
        """Logs of which a part, or all, is lost."""
        return self.unreadable + sum(trace.incomplete for trace in self.traces)

    @property
    def skipped(self) -> int:
        """Labelled rows that could not be read."""
        return sum(source.skipped for source in self.sources)

    @cached_property
    def tallies(self) -> list[Tally]:
        """A line for each robot under each of its settings."""
        return tallies(self.sources)
