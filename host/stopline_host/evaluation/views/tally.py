"""One line of figures for a set of runs, so that robots or settings can stand side by side."""

from statistics import median
from typing import NamedTuple

from stopline_host.evaluation.counts import Matrix
from stopline_host.evaluation.source import Setting, Source
from stopline_host.evaluation.views.view import View, shared
from stopline_host.neuron import Neuron


class Tally(NamedTuple):
    robot: str | None  # None for tables, or the runs of several robots
    setting: str
    runs: int
    matrix: Matrix
    hits: int
    unknown_s: float
    stopped_at_m: list[float]

    @classmethod
    def of(cls, view: View, among: list[Setting]) -> "Tally":
        """Its setting is told apart from the others `among` which it is shown."""
        findings = [source.findings for source in view.sources if source.findings]
        newest = view.sources[-1].origin  # a robot may have been given its name since
        one_robot = shared(source.origin and source.origin.board for source in view.sources)
        return cls(
            newest.robot if newest and one_robot else None,
            setting_words(view.sources[0], among),
            len(view.sources),
            view.matrix,
            sum(len(each.impacts) for each in findings),
            sum(unknown.seconds for each in findings for unknown in each.unknown),
            [gap_m for each in findings for gap_m in each.stopped_at_m],
        )

    @property
    def usual_gap_m(self) -> float | None:
        return median(self.stopped_at_m) if self.stopped_at_m else None

    @property
    def least_gap_m(self) -> float | None:
        return min(self.stopped_at_m, default=None)


def tallies(sources: list[Source]) -> list[Tally]:
    """Per encounter, for each robot under each of its settings, in the order of its runs."""
    runs = [source for source in sources if source.origin]
    robots: dict[str, dict[Setting, list[Source]]] = {}
    for run in runs:
        assert run.origin
        robots.setdefault(run.origin.board, {}).setdefault(run.setting, []).append(run)
    among = [run.setting for run in runs]
    sets = (each for settings in robots.values() for each in settings.values())
    return [Tally.of(View.of(each, "encounter"), among) for each in sets]


def setting_words(source: Source, among: list[Setting]) -> str:
    """Such as "shadow, threshold 0.22". The rule is named if the others' differ."""
    if source.kind == "prediction table":
        return source.name
    neuron, rule = source.neuron, source.rule
    words = ["shadow"] * (source.kind == "shadow run") + [f"threshold {neuron.threshold:g}"]
    if neuron != Neuron(threshold=neuron.threshold):
        words.append("trained line {:.2f} m + {:.2f} s".format(*neuron.stop_line(rule)))
    if any(other.rule != rule for other in among):
        words.append(f"margin {rule.margin_m:g} m, headway {rule.headway_s:g} s")
    return ", ".join(words)
