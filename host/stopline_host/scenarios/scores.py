"""Judge each run, and add the runs up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from stopline_host.scenarios.driving import Outcome
from stopline_host.scenarios.families import FAMILIES, Case

_NEURON_EFFORT = 0.7  # above this, a guard may rightly brake before the neuron does


@dataclass(frozen=True)
class Result:
    case: Case
    avoidable: bool  # a full brake at the obstacle's first echo would have left 1 cm
    par_m: float  # how far the yardstick drove
    outcome: Outcome

    @property
    def contact(self) -> str:
        """Which kind of contact the run had, if any."""
        if not (contact := self.outcome.contact):
            return ""
        if contact.at_rest:
            return "at rest"
        if not contact.met:
            return "never met"
        return "avoidable" if self.avoidable else "unavoidable"

    @property
    def false_stop(self) -> bool:
        return self.case.kind == "clear" and bool(self.outcome.first_stop)

    @property
    def stuck(self) -> bool:
        ended = self.outcome.finished or self.outcome.contact
        return self.case.kind in ("clear", "visit") and not ended

    @property
    def troubles(self) -> list[str]:
        contact, latch = self.contact, self.outcome.latch
        found = (
            contact in ("avoidable", "unavoidable") and f"{contact} contact",
            self.false_stop and f"false stop ({self.outcome.first_stop})",
            self.stuck and "stuck",
            latch and f"latch ({latch})",
        )
        return [trouble for trouble in found if trouble]


@dataclass(frozen=True)
class Score:
    runs: int
    avoidable: int  # hazards that a brake at the first echo avoids
    contacts: int  # all of them: the sum of the next four
    collisions: int  # in avoidable cases
    unavoidable_contacts: int
    never_met_contacts: int
    at_rest_contacts: int
    pushes: int
    impact_mps: float | None  # the mean speed of a moving robot at contact
    clear_drives: int
    false_stops: int
    stuck: int
    latches: int
    progress: float | None  # mean share of the yardstick's distance, clear drives and wandering
    driven_m: float
    stopping_gap_m: float | None  # mean, at walls
    neuron_share: float | None  # of the stops for a wall, at efforts up to 0.7


def score(results: list[Result]) -> Score:
    kinds = [result.contact for result in results]
    contacts = [contact for result in results if (contact := result.outcome.contact)]
    walls = [result.outcome for result in results if result.case.family == "wall"]
    return Score(
        runs=len(results),
        avoidable=sum(r.avoidable and r.case.kind == "hazard" for r in results),
        contacts=len(contacts),
        collisions=kinds.count("avoidable"),
        unavoidable_contacts=kinds.count("unavoidable"),
        never_met_contacts=kinds.count("never met"),
        at_rest_contacts=kinds.count("at rest"),
        pushes=sum(r.outcome.pushed for r in results),
        impact_mps=_mean(contact.speed_mps for contact in contacts if not contact.at_rest),
        clear_drives=sum(r.case.kind == "clear" for r in results),
        false_stops=sum(r.false_stop for r in results),
        stuck=sum(r.stuck for r in results),
        latches=sum(bool(r.outcome.latch) for r in results),
        progress=_mean(
            min(1.0, r.outcome.driven_by_par_m / r.par_m)
            for r in results
            if r.case.kind in ("clear", "wander")
        ),
        driven_m=sum(r.outcome.driven_m for r in results),
        stopping_gap_m=_mean(wall.final_gap_m for wall in walls),
        neuron_share=_mean(w.first_stop == "neuron" for w in walls if w.effort <= _NEURON_EFFORT),
    )


def scores_by(results: list[Result], key: Callable[[Result], str]) -> dict[str, Score]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return {name: score(group) for name, group in groups.items()}


def by_family(results: list[Result]) -> dict[str, Score]:
    return scores_by(results, lambda result: result.case.family)


def by_group(results: list[Result]) -> dict[str, Score]:
    return scores_by(results, lambda result: FAMILIES[result.case.family].group)


def best_peer(scores: dict[str, Score]) -> str | None:
    """The one with the fewest avoidable collisions, and then the fewest false stops."""
    peers = [name for name in scores if not name.startswith("stopline")]
    return min(peers, key=lambda n: (scores[n].collisions, scores[n].false_stops), default=None)


def _mean(values: Iterable[float]) -> float | None:
    return fmean(found) if (found := list(values)) else None
