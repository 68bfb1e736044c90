"""Did it hit or miss anything? How sure is that? What should be done next?"""

import math
from pathlib import PurePath
from typing import Literal, NamedTuple

from stopline_host.evaluation.counts import WANTED_RECALL
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.truth.unknown import Cause, Unknown
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.view import View
from stopline_host.wording import count

Outcome = Literal["hit", "missed", "not enough evidence", "no miss"]

_WHY_UNKNOWN: dict[Cause, str] = {
    "no echo": "it drove with no echo",
    "lost echo": "it drove with no echo, through a place where it had heard something",
    "steady echo": "it was driven but came no nearer, so it was blocked or was following",
    "too close": "something came too near for the sensor to measure, and may have touched",
    "too brief": "the sensor read inside the margin, but too briefly to judge ({readings})",
    "silent stop": "it stopped for something that fell silent, and may have left",
}


class Verdict(NamedTuple):
    outcome: Outcome
    happened: str
    how_sure: str
    next_step: str

    @property
    def text(self) -> str:
        return " ".join(self[1:])


def verdict(result: Evaluation) -> Verdict:
    """The counts are the first view's. A hit, or a doubt, in any input is told as well."""
    view, doubts = result.views[0], doubts_about(result)
    others = _other_misses(result)
    sentences = [counts_in_words(view)] + [others] * bool(others)
    outcome: Outcome = "no miss"
    if result.hits:
        outcome = "hit"
        times = count(len(result.hits), "time")
        sentences.insert(0, f"The robot hit something, or stalled, {times}.")
    elif view.matrix.fn or others:
        outcome = "missed"
    elif doubts or not view.needed_trials or view.includes_training:
        outcome = "not enough evidence"
        sentences.insert(0, "Not enough evidence.")
    return Verdict(
        outcome,
        " ".join(sentences),
        " ".join([*(f"{doubt[0].upper()}{doubt[1:]}." for doubt in doubts), *_how_sure(view)]),
        _next_step(result),
    )


def counts_in_words(view: View) -> str:
    tp, fp, fn, _ = view.matrix
    alarms = count(fp, "false alarm")
    if len(view.false_alarms) < fp:
        alarms += f" in {count(len(view.false_alarms), 'episode')}"
    setting = "What if, with these settings: " * view.is_what_if
    if not tp + fn:
        unknown = any(source.findings and source.findings.unknown for source in view.sources)
        found = "No needed stop was found" if unknown or view.seen_only else "No stop was needed"
        return f"{setting}{found}, so safety is untested; {alarms}."
    needed = count(tp + fn, "needed stop" if view.per == "encounter" else "reading")
    needed += " that needed a stop" * (view.per == "reading")
    missed = "Missed"
    if view.is_what_if or view.is_recording:
        missed = f"{setting or 'On this recording, '}Stopline would have missed"
    return f"{missed} {fn or 'none'} of {needed}, with {alarms}."


def doubts_about(result: Evaluation) -> list[str]:
    """Whatever could hide a crash or a miss."""
    doubts = []
    if result.worrying:
        source, worst = _worst(result.worrying)
        seconds = sum(each.seconds for _, each in result.worrying)
        doubts.append(
            f"{seconds:.1f} s cannot be judged, and could hide a crash: "
            f"{unknown_in_words(source, worst, len(result.sources) > 1)}"
        )
    if result.incomplete:
        doubts.append(f"part of {count(result.incomplete, 'log')} is lost, and could hide a miss")
    if result.skipped:
        doubts.append(f"{count(result.skipped, 'unreadable row')} could hide a miss")
    return doubts


def unknown_in_words(source: Source, unknown: Unknown, named: bool) -> str:
    why = _WHY_UNKNOWN[unknown.cause].format(readings=count(unknown.readings, "reading"))
    return (
        f"in {source.name} " * named + f"from {unknown.start_s:.1f} to {unknown.end_s:.1f} s {why}"
    )


def what_would_settle(source: Source, unknown: Unknown) -> str:
    labels = PurePath(source.name).with_suffix(".labels")
    file = f"{labels}, beside the {'run' if source.origin else 'table'}"
    if unknown.cause == "silent stop":
        return (
            f"If you saw it, write `{unknown.start_s:.1f} needed` or "
            f"`{unknown.start_s:.1f} false alarm` in {file}."
        )
    # Rounded inward, so that the label does not reach a stop just before or after.
    span = f"{math.ceil(unknown.start_s * 10) / 10}-{math.floor(unknown.end_s * 10) / 10}"
    if unknown.cause == "too brief":
        span = f"{unknown.start_s:g}-{unknown.end_s:g}"
        return f"If something was there, write `{span} needed` in {file}; or log more often."
    cure = "fit a bumper, or drive where the sensor always hears a wall"
    return f"If you saw that it touched nothing, write `{span} clear` in {file}" + (
        f"; or else {cure}." if source.origin else "."
    )


def _worst(unknown: list[tuple[Source, Unknown]]) -> tuple[Source, Unknown]:
    return max(unknown, key=lambda each: (each[1].cause != "no echo", each[1].seconds))


def _other_misses(result: Evaluation) -> str:
    """Counted in encounters wherever there are any, so that runs are alike."""
    missed = 0
    for view in result.views[1:]:
        timed = all(source.trace for source in view.sources)
        missed += (View.of(view.sources, "encounter") if timed else view).matrix.fn
    return f"Under other settings it missed {count(missed, 'needed stop')}." if missed else ""


def _how_sure(view: View) -> list[str]:
    sentences = []
    if view.needed_trials:
        low, high = view.recall_interval
        stops = count(round(view.needed_trials), "separate needed stop")
        sentences.append(f"From {stops}, its true recall is {low:.2f} to {high:.2f} (95% sure).")
    if view.seen_only:
        sentences.append("Only things that the sensor saw are counted.")
    if view.includes_training:
        sentences.append("This includes training data, so it is no test.")
    if view.estimated:
        sentences.append(
            f"For {count(view.estimated, 'encounter')} this is an estimate: the robot had braked."
        )
    return sentences or ["Recall cannot be measured without a needed stop."]


def _next_step(result: Evaluation) -> str:
    view = result.views[0]
    is_robot = any(source.origin for source in view.sources)
    is_guarded = view.sources[0].setting.guarded
    if result.hits:
        source, first = result.hits[0]
        return (
            f"Find out what it hit at {first.time_s:.1f} s in {source.name}. If the sensor saw "
            "it, drive more slowly or run `stopline calibrate`; if not, add a sensor."
        )
    if result.worrying:
        return what_would_settle(*_worst(result.worrying))
    if result.incomplete or result.skipped:
        return "See the notes for what is missing, and fetch or record it again."
    if not view.needed_trials:
        return "Drive at a wall a few times." if is_robot else "Add data that needs a stop."
    if view.includes_training:
        return "Score new runs, or TEST alone with `--split test`."
    if is_robot and not is_guarded:
        return "Choose a threshold with `stopline tune`, deploy it, and drive again."
    if view.matrix.recall < WANTED_RECALL:
        if view.threshold is None:
            return "Look at each miss, and try again."
        return "Look at each miss, and try a lower `--threshold`, which stops earlier."
    if more := view.more_stops_needed():
        stops = count(more, "more needed stop")
        return f"To show a recall of {WANTED_RECALL}, record {stops} without a miss."
    return f"Nothing: recall is at least {WANTED_RECALL} for driving like this."
