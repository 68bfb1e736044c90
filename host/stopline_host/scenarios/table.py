"""The suite's results as Markdown tables, and one run step by step."""

import math
from collections.abc import Callable, Iterable

from stopline_host.scenarios.driving import Moment, Outcome
from stopline_host.scenarios.families import LOOK_ALIKES, Case
from stopline_host.scenarios.scores import Result, Score, best_peer, by_family, score

_EXAMPLES = 3  # troubled cases named for each family

_COLUMNS: dict[str, Callable[[Score], object]] = {
    "Runs": lambda s: s.runs,
    "Avoidable hits": lambda s: s.collisions,
    "Unavoidable hits": lambda s: s.unavoidable_contacts,
    "Never met": lambda s: s.never_met_contacts,
    "At rest": lambda s: s.at_rest_contacts,
    "False stops": lambda s: s.false_stops if s.clear_drives else "",
    "Stuck": lambda s: s.stuck,
    "Latches": lambda s: s.latches,
    "Progress": lambda s: _shown(s.progress, ".1%"),
}


def describe(results: dict[str, list[Result]]) -> str:
    """The first controller family by family, then all of them side by side."""
    first, ours = next(iter(results.items()))
    families = by_family(ours)
    parts = [f"Simulated: {first} in {len(ours):,} cases.", score_table("Family", families)]
    if (wall := families.get("wall")) and wall.neuron_share is not None:
        parts.append(
            f"At walls it left {wall.stopping_gap_m:.2f} m on average. At efforts up to 0.7, "
            f"the neuron made {wall.neuron_share:.0%} of those stops."
        )
    parts += [
        f"{name}: {each.contacts} contacts in {each.driven_m:,.0f} m."
        for name, each in families.items()
        if name.startswith("wander")
    ]
    if len(results) > 1:
        parts.append(compare(results))
    return "\n\n".join(parts)


def troubles(results: list[Result]) -> str:
    """A few cases of each family that went wrong, by the names that `--case` takes."""
    found: dict[str, list[str]] = {}
    for result in results:
        if result.troubles:
            example = f"{result.case} {', '.join(result.troubles)}"
            found.setdefault(result.case.family, []).append(example)
    return "\n".join("- " + "; ".join(examples[:_EXAMPLES]) for examples in found.values())


def compare(results: dict[str, list[Result]]) -> str:
    scores = {name: score(each) for name, each in results.items()}
    ours, peer = next(iter(scores.values())), best_peer(scores)
    parts = [
        f"Of the hazards, {ours.avoidable:,} were avoidable; {ours.clear_drives:,} drives needed "
        "no stop. Both halves of each look-alike count."
        + (f" Best peer: {peer}." if peer else ""),
        score_table("Controller", scores, {"Gap, m": lambda s: _shown(s.stopping_gap_m, ".2f")}),
    ]
    families = {name: by_family(each) for name, each in results.items()}
    if pairs := [pair for pair in LOOK_ALIKES if set(pair) <= set(next(iter(families.values())))]:
        rows = (
            [
                name,
                *(f"{of[hazard].contacts} / {of[clear].false_stops}" for hazard, clear in pairs),
            ]
            for name, of in families.items()
        )
        parts.append("Look-alikes: contacts in the first family / false stops in the second.")
        parts.append(markdown_table(["Controller", *(" / ".join(pair) for pair in pairs)], rows))
    return "\n\n".join(parts)


def score_table(
    title: str, scores: dict[str, Score], more: dict[str, Callable[[Score], object]] | None = None
) -> str:
    columns = _COLUMNS | (more or {})
    rows = ([name, *(cell(each) for cell in columns.values())] for name, each in scores.items())
    return markdown_table([title, *columns], rows)


def markdown_table(head: list[str], body: Iterable[Iterable[object]], words: int = 1) -> str:
    """The first columns hold `words`; the rest hold numbers, and line up on the right."""
    columns = []
    for number, cells in enumerate(zip(head, *(map(str, row) for row in body), strict=True)):
        width = max(map(len, cells))
        pad, rule = (str.ljust, "-") if number < words else (str.rjust, ":")
        title, *rest = (pad(cell, width) for cell in cells)
        columns.append([title, rule.rjust(width, "-"), *rest])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _shown(value: float | None, form: str) -> str:
    return "" if value is None or math.isinf(value) else format(value, form)


def describe_run(case: Case, outcome: Outcome) -> str:
    """The robot, then a row for each step with a reading or a new decision, then the ending."""
    stage, _ = case.stage()
    robot, beam = stage.robot, stage.front.beam
    figures = ", ".join(f"{name} {value:.3g}" for name, value in robot.figures.items())
    square = f", walls answer within {beam.square_deg:.0f}°" if beam.square_deg else ""
    lines = [
        f"{case} on {outcome.robot}, at effort {stage.effort} ({stage.speed_mps:.2f} m/s).",
        f"Body: {figures}.",
        f"Sensor: {'quiet' if robot.quiet else 'recorded noise'}, {beam.half_deg:.1f}° each side"
        f"{square}, {'flags' if robot.flags_blind_zone else 'reads anything in'} its blind zone.",
        "",
        "time s  driven  heading  speed  ahead  nearest      request       duties  "
        "distance  reason              reading (what the beam found)",
    ]
    before = None
    for moment in outcome.moments:
        decided = moment.answer.reason, moment.answer.left, moment.answer.right
        if moment.readings or decided != before:
            lines.append(_step(moment))
        before = decided
    if contact := outcome.contact:
        echo = _shown(contact.first_echo_s, ".2f")
        ending = (
            f"Touched the {contact.name} at {contact.time_s:.2f} s and {contact.speed_mps:.2f}"
        )
        ending += f" m/s. Its first echo came at {echo} s." if echo else " m/s. It gave no echo."
    else:
        ending = "Came to the end." if outcome.finished else "Stood still until the end."
    return "\n".join([*lines, "", ending])


def _step(moment: Moment) -> str:
    answer = moment.answer
    readings = "  ".join(
        f"{name} {range_m:.3f}" + (f" ({moment.echoes[name]})" if name in moment.echoes else "")
        for name, range_m in moment.readings.items()
    )
    return (
        f"{moment.time_s:6.3f}{moment.driven_m:8.3f}{moment.heading_deg:9.1f}"
        f"{moment.speed_mps:7.2f}{_shown(moment.gap_m, '.3f'):>7}"
        f"{_shown(moment.nearest_m, '.3f'):>9}{moment.request[0]:7.2f}{moment.request[1]:6.2f}"
        f"{answer.left:7.2f}{answer.right:6.2f}{_shown(answer.distance_m, '.3f'):>10}"
        f"  {answer.reason:20}{readings}"
    ).rstrip()
