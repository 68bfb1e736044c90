"""Results in plain words, for a terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stopline_host.evaluation.counts import Matrix
from stopline_host.evaluation.truth.judged import CLEAR_SPAN_S
from stopline_host.evaluation.views.compare import Comparison
from stopline_host.evaluation.views.episodes import Episode, Episodes
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.tally import Tally
from stopline_host.evaluation.views.verdict import (
    counts_in_words,
    doubts_about,
    unknown_in_words,
    verdict,
    what_would_settle,
)
from stopline_host.evaluation.views.view import View
from stopline_host.wording import count

if TYPE_CHECKING:
    from stopline_host.evaluation.fit import Fit

_SHOWN = 8  # of each list


def describe(
    result: Evaluation, comparison: Comparison | None = None, every_view: bool = False
) -> str:
    said = verdict(result)
    blocks = [[said.happened, f"How sure: {said.how_sure}", f"Next: {said.next_step}"]]
    blocks.append([whose(result)] if result.origins else [])
    shown = result.views if every_view else result.views[:1]
    blocks += [_view(view, "as recorded") for view in shown]
    if hidden := result.views[len(shown) :]:
        blocks.append([kept_apart(hidden)])
    if len(result.tallies) > 1:
        rows = tally_rows(result.tallies, [tally.robot or "" for tally in result.tallies])
        blocks.append(["Each robot and setting, per encounter:", *_table(rows, left=2)])
    if comparison:
        rows = tally_rows(comparison.tallies, ["against", "first"])
        title = f"Before and after, per {comparison.view.per}:"
        blocks.append([title, *_table(rows, left=2), *compared(comparison)])
    return _joined([*blocks, _harm(result), _stops(result), _regression(result), result.notes])


def describe_fit(fit: "Fit") -> str:
    neuron, train = fit.model.neuron, fit.train.matrix
    at_rest_m, slope_s = neuron.stop_line(fit.model.rule)
    head = [fit.choice.why]
    if wanted := fit.choice.stops_wanted:
        more = f"Label about {wanted * 3 // 2} rows that need a stop"
        if all(source.trace for source in fit.train.sources):
            more = f"Record about {2 * wanted} approaches in shadow mode"
        head.append(f"{more}, and do this again.")
    head.append(
        f"It stops at {at_rest_m:.2f} m + {slope_s:.2f} s x closing speed. "
        f"TRAIN: recall {train.recall:.3f}, precision {train.precision:.3f}."
    )
    if not len(fit.test.examples):
        return _joined([[*head, "There is too little for a TEST."], fit.notes])
    head.append(f"On TEST: {counts_in_words(fit.test)}")
    return _joined([head, _view(fit.test, "before"), fit.notes])


def matrix_lines(matrix: Matrix) -> list[str]:
    """As the lesson draws it: a row for what was said, and a column for the truth."""
    tp, fp, fn, tn = matrix
    misses = f"{fn:,} miss{'es' * (fn != 1)}"
    rows = [
        ["", "truth: stop", "truth: go"],
        ["said stop", f"{count(tp, 'right stop')} (TP)", f"{count(fp, 'false alarm')} (FP)"],
        ["said go", f"{misses} (FN)", f"{tn:,} right pass{'es' * (tn != 1)} (TN)"],
    ]
    return _table(rows, left=1)


def whose(result: Evaluation) -> str:
    """The robot, its kit and the date. The result must hold a run."""
    robots = list(dict.fromkeys(origin.robot for origin in result.origins))
    kits = dict.fromkeys(origin.kit for origin in result.origins if origin.kit)
    days = sorted({origin.date for origin in result.origins})
    parts = [f"Robot {robots[0]}" if len(robots) == 1 else count(len(robots), "robot")]
    parts += [f"kit {' and '.join(kits)}"] * bool(kits)
    return ", ".join([*parts, " to ".join(dict.fromkeys((days[0], days[-1])))])


def kept_apart(views: list[View]) -> str:
    subjects = "; ".join(
        view.subject + (f" at threshold {view.threshold:g}" if view.threshold else "")
        for view in views[:_SHOWN]
    )
    return (
        f"Other settings are kept apart from this matrix: {subjects}"
        f"{' and more' * (len(views) > _SHOWN)}. --all shows a matrix for each."
    )


def tally_rows(tallies: Sequence[Tally], names: Sequence[str]) -> list[list[str]]:
    """With the headings first."""
    rows = [
        ["", "setting", "needed stops", "misses", "false alarms", "hits", "unknown", "stopped at"]
    ]
    for name, tally in zip(names, tallies, strict=True):
        tp, fp, fn, _ = tally.matrix
        gap = (
            f"{tally.usual_gap_m:.2f} m (least {tally.least_gap_m:.2f})"
            if tally.stopped_at_m
            else "-"
        )
        counts = (f"{number:,}" for number in (tp + fn, fn, fp, tally.hits))
        rows.append([name, tally.setting, *counts, f"{tally.unknown_s:.0f} s", gap])
    return rows


def compared(comparison: Comparison) -> list[str]:
    other = comparison.whole
    apart = [f"In the other set: {kept_apart(other.views[1:])}"] * (len(other.views) > 1)
    said = verdict(other)
    harm = [f"The other set: {said.happened} {said.how_sure}"] * (
        bool(other.hits) or bool(doubts_about(other))
    )
    return [comparison.verdict, *harm, *apart, *other.notes]


def small_print(view: View) -> list[str]:
    """What a matrix counts, and what it does not."""
    lines = [f"The truth comes from {view.label_source}."]
    if view.per == "encounter":
        lines.append(f"A right pass is {CLEAR_SPAN_S:g} s of clear driving.")
    if left_out := view.left_out:
        causes = (f"{count(number, view.per)} {why}" for why, number in left_out.items())
        lines.append(f"Left out: {'; '.join(causes)}.")
    if view.saved_by_guard:
        lines.append(
            f"The neuron alone missed {view.neuron_misses:,}; "
            f"a guard braked for {view.saved_by_guard:,} of those."
        )
    return lines


def episode_place(each: Episode) -> str:
    where = f"line {each.row}" if each.time_s is None else f"{each.time_s:.2f} s"
    return where + f", for {count(each.examples, 'reading')}" * (each.examples > 1)


def episode_words(each: Episode) -> str:
    """What the sensor read, what the controller believed, and what was true."""
    believed, chance = _thing(each.distance_m, each.closing_mps), f"p = {each.probability:.3f}"
    if each.sensor is None:
        return chance if each.distance_m is None else f"{believed}, {chance}"
    read = "nothing" if each.read_m is None else f"{each.read_m:.2f} m"
    parts = [
        f"{each.sensor} sensor read {read}",
        f"believed {believed}, {chance}",
        f"truth {_thing(each.true_m, each.true_mps)}",
    ]
    remarks = [each.cause] if each.cause else []
    remarks += ["a guard braked"] * each.guard_braked + ["an estimate"] * each.extrapolated
    return "; ".join(parts + remarks)


def _thing(distance_m: float | None, closing_mps: float | None) -> str:
    if distance_m is None or closing_mps is None:
        return "nothing there"
    return f"{distance_m:.2f} m at {closing_mps:.2f} m/s"


def _joined(blocks: list[list[str]]) -> str:
    # Names come from files, and a control character in one could rewrite the terminal.
    def plain(line: str) -> str:
        return "".join(c if c.isprintable() else "?" for c in line)

    return "\n\n".join("\n".join(map(plain, block)) for block in blocks if block)


def _table(rows: list[list[str]], left: int) -> list[str]:
    """The first `left` columns are set to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(
            "  " + (cell.ljust(width) if number < left else cell.rjust(width))
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _view(view: View, recorded_name: str) -> list[str]:
    matrix = view.matrix
    setting = [f"threshold {view.threshold:g}"] if view.threshold else []
    if view.rule:
        setting.append(f"margin {view.rule.margin_m:g} m, headway {view.rule.headway_s:g} s")
    precision = (
        interval_words(view.precision_interval) if matrix.tp + matrix.fp else "it never said stop"
    )
    recall = (
        interval_words(view.recall_interval) if matrix.tp + matrix.fn else "no stop was needed"
    )
    lines = [
        view.title + (f" ({', '.join(setting)})" if setting else ""),
        *matrix_lines(matrix),
        f"  accuracy   {matrix.accuracy:.3f}  (never stopping: {matrix.baseline:.3f})",
        f"  precision  {matrix.precision:.3f}  ({precision})",
        f"  recall     {matrix.recall:.3f}  ({recall})",
        *(f"  {line}" for line in small_print(view)),
    ]
    if view.recorded:
        lines += _side_by_side({recorded_name: view.recorded, "now": matrix})
    named = len(view.sources) > 1
    lines += _episodes("Miss", view.misses, named)
    return lines + _episodes("False alarm", view.false_alarms, named)


def interval_words(bounds: tuple[float, float]) -> str:
    return f"95% sure: {bounds[0]:.3f} to {bounds[1]:.3f}"


def _side_by_side(matrices: dict[str, Matrix]) -> list[str]:
    rows = [["", "right stops", "false alarms", "misses", "right passes", "precision", "recall"]]
    for name, m in matrices.items():
        rows.append([name, *(f"{n:,}" for n in m), f"{m.precision:.3f}", f"{m.recall:.3f}"])
    return _table(rows, left=1)


def _episodes(title: str, episodes: Episodes, named: bool) -> list[str]:
    lines = []
    for each in episodes.first(_SHOWN):
        where = episode_place(each)
        lines.append(f"  {title}: {f'{each.source}, ' * named}{where}: {episode_words(each)}")
    return lines + _more(len(episodes))


def _more(total: int) -> list[str]:
    return [f"    and {total - _SHOWN:,} more (--json lists them)"] * (total > _SHOWN)


def _harm(result: Evaluation) -> list[str]:
    """Each hit, and the longest stretches that cannot be judged."""
    named = len(result.sources) > 1
    lines = [
        f"Hit: {f'{source.name}, ' * named}{hit.time_s:.1f} s, {hit.cause}."
        for source, hit in result.hits[:_SHOWN]
    ]
    lines += _more(len(result.hits))
    told = set()
    for source, each in sorted(result.unknown, key=lambda each: -each[1].seconds)[:_SHOWN]:
        lines.append(f"Unknown: {unknown_in_words(source, each, named)}.")
        if each.cause not in told:
            lines.append(f"  {what_would_settle(source, each)}")
            told.add(each.cause)
    return lines + _more(len(result.unknown))


def _stops(result: Evaluation) -> list[str]:
    traces = [source.trace for source in result.views[0].sources if source.trace]
    stops = [stop for trace in traces for stop in trace.stops]
    title = "Stops that Stopline would have made" if result.views[0].is_recording else "Stops"
    if not stops:
        return [f"{title}: none."] * bool(traces)
    reasons = Counter(stop.reason for stop in stops).most_common()
    first = stops[0]
    away = f", {first.distance_m:.2f} m away" * (first.distance_m >= 0)
    return [
        f"{title}: {', '.join(f'{n} {reason}' for reason, n in reasons)}."
        + f" The first is at {first.time_s:.2f} s{away}." * (len(traces) == 1)
    ]


def _regression(result: Evaluation) -> list[str]:
    rows = [
        [f"{quantity}, {kind}", *(f"{n:.4g}" for n in e[:3]), f"{e.r2:.3f}", f"{e.readings:,}"]
        for quantity, kinds in result.regression.items()
        for kind, e in kinds.items()
    ]
    head = ["Errors (m, m/s)", "MSE", "RMSE", "MAE", "R2", "readings"]
    return _table([head, *rows], left=1) if rows else []
