"""Results in plain words, for a terminal."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from stopline_host.evaluation.counts import WANTED_RECALL, Matrix
from stopline_host.evaluation.truth.ahead import CLEAR_SPAN_S
from stopline_host.evaluation.views.compare import Comparison
from stopline_host.evaluation.views.results import LISTED, Evaluation, View
from stopline_host.wording import count

if TYPE_CHECKING:
    from stopline_host.evaluation.fit import Fit

_SHOWN = {True: 10, False: 5}  # misses, false alarms


def describe(result: Evaluation, comparison: Comparison | None = None) -> str:
    blocks = [[result.verdict], *(_view(view, "as recorded") for view in result.views)]
    if comparison:
        sides = {"first": comparison.view.matrix, "against": comparison.other.matrix}
        title, *more = comparison.sentences
        blocks.append([title, *_sides(sides), *more])
    return _joined([*blocks, _stops(result), _regression(result), result.notes])


def describe_fit(fit: "Fit") -> str:
    from stopline_host.evaluation.fit import ENOUGH_APPROACHES, ENOUGH_ROWS

    neuron, train = fit.model.neuron, fit.train.matrix
    promise = f"guarantees recall {fit.min_recall:g} at confidence {fit.confidence}"
    promise = promise if fit.confidence else f"reaches recall {fit.min_recall:g} on TRAIN"
    at_rest_m, slope_s = neuron.stop_line(fit.model.rule)
    head = [
        f"Threshold {neuron.threshold:g} is the highest that {promise}.",
        f"On TEST: {fit.test.verdict}"
        if len(fit.test.examples)
        else "There is too little for a TEST.",
        f"It stops at {at_rest_m:.2f} m + {slope_s:.2f} s x closing speed. "
        f"TRAIN: recall {train.recall:.3f}, precision {train.precision:.3f}.",
    ]
    trials = round(fit.train.needed_trials)
    rests = f"This rests on only {count(trials, 'needed stop')}."
    more = f"Record about {2 * ENOUGH_APPROACHES} approaches in shadow mode"
    if fit.stops_wanted == ENOUGH_ROWS:
        more = f"Label about {ENOUGH_ROWS * 3 // 2} independent rows that need a stop"
    if fit.stops_wanted:
        start = "default" if fit.new_weights else "untuned"
        head[0] = (
            f"{rests} It takes {fit.stops_wanted} to show that braking later is safe, so the "
            f"model stops no later than the {start} neuron. {more}, and do this again."
        )
    elif trials < ENOUGH_APPROACHES:
        head.insert(0, f"{rests} {more}, and do this again before relying on it.")
    return _joined([head, _view(fit.test, "before") if len(fit.test.examples) else [], fit.notes])


def _joined(blocks: list[list[str]]) -> str:
    # Names come from files, and a control character in one could rewrite the terminal.
    def plain(line: str) -> str:
        return "".join(c if c.isprintable() else "?" for c in line)

    return "\n\n".join("\n".join(map(plain, block)) for block in blocks if block)


def _view(view: View, recorded_name: str) -> list[str]:
    matrix = view.matrix
    tp, fp, fn, tn = (
        f"{n:,} {name}" for n, name in zip(matrix, ("TP", "FP", "FN", "TN"), strict=True)
    )
    setting = [f"threshold {view.threshold:g}"] if view.threshold else []
    if view.rule:
        setting.append(f"margin {view.rule.margin_m:g} m, headway {view.rule.headway_s:g} s")
    lines = [
        view.title + (f" ({', '.join(setting)})" if setting else ""),
        f"  {'':12}{'stopped' if view.per == 'encounter' else 'said stop':>14}{'did not':>14}",
        f"  {'stop needed':12}{tp:>14}{fn:>14}",
        f"  {'not needed':12}{fp:>14}{tn:>14}",
        f"  accuracy   {matrix.accuracy:.3f}  (never stopping: {matrix.baseline:.3f})",
        f"  precision  {matrix.precision:.3f}  "
        + (
            _interval(view.precision_interval) if matrix.tp + matrix.fp else "(it never said stop)"
        ),
        f"  recall     {matrix.recall:.3f}  "
        + (_interval(view.recall_interval) if matrix.tp + matrix.fn else "(no stop was needed)"),
        f"  Labels: {view.label_source}." + f" This is {view.recall_name}." * view.seen_only,
    ]
    if view.per == "encounter":
        lines.append(f"  A true negative is {CLEAR_SPAN_S:g} s of clear driving.")
    if view.saved_by_guard:
        lines.append(
            f"  The neuron alone missed {view.neuron_misses:,}; "
            f"a guard braked for {view.saved_by_guard:,} of those."
        )
    # More data is the advice only while the wanted recall is neither shown nor ruled out.
    if view.recall_interval[1] >= WANTED_RECALL and (more := view.more_stops_needed()):
        lines.append(
            f"  Independent needed stops: {view.needed_trials:,.0f}. "
            f"Showing recall {WANTED_RECALL} takes {more:,} more without a miss."
        )
    if view.recorded:
        lines += _sides({recorded_name: view.recorded, "now": matrix})
    if extrapolated := int(view.examples.extrapolated.sum()):
        lines.append(
            f"  Extrapolated beyond a recorded brake: {count(extrapolated, 'encounter')}."
        )
    return lines + _mistakes(view, needed=True) + _mistakes(view, needed=False)


def _mistakes(view: View, needed: bool) -> list[str]:
    """Wrong readings that follow each other share a line, which describes the first."""
    rows: list[list[dict[str, Any]]] = []
    for each in view.mistakes(needed):
        last = rows[-1][-1] if rows and view.per == "reading" else None
        timed = last and last["source"] == each["source"] and each["time_s"] is not None
        if last and timed and each["time_s"] - last["time_s"] < 0.3:
            rows[-1].append(each)
        else:
            rows.append([each])
    title, total = ("Miss", view.matrix.fn) if needed else ("False alarm", view.matrix.fp)
    shown = rows[: _SHOWN[needed]]
    lines = [
        f"  {title}: {_mistake(first, len(view.names) > 1)}"
        + f" (and the next {count(len(rest), 'reading')})" * bool(rest)
        for first, *rest in shown
    ]
    if more := total - sum(map(len, shown)):
        lines.append(f"    and {more:,} more (--json lists up to {LISTED:,})")
    return lines


def _interval(bounds: tuple[float, float]) -> str:
    return f"(95% interval {bounds[0]:.3f} to {bounds[1]:.3f})"


def _sides(matrices: dict[str, Matrix]) -> list[str]:
    head = "".join(f"{name:>9}" for name in ("TP", "FP", "FN", "TN"))
    return [f"  {'':12}{head}  accuracy  precision  recall"] + [
        f"  {name:12}{''.join(f'{n:>9,}' for n in m)}"
        f"{m.accuracy:10.3f}{m.precision:11.3f}{m.recall:8.3f}"
        for name, m in matrices.items()
    ]


def _mistake(each: dict[str, Any], named: bool) -> str:
    where = f"line {each['row']}" if each["time_s"] is None else f"{each['time_s']:.2f} s"
    parts = [f"{each['source']}, {where}" if named else where]
    if each["distance_m"] is not None:
        parts.append(f"{each['distance_m']:.2f} m, {each['closing_mps']:.2f} m/s")
    elif each["time_s"] is not None:
        parts.append("nothing tracked")
    parts.append(f"p = {each['probability']:.3f}")
    parts += [each["cause"]] * bool(each["cause"])
    parts += ["a guard braked"] * each["guard_braked"] + ["extrapolated"] * each["extrapolated"]
    return ", ".join(parts)


def _stops(result: Evaluation) -> list[str]:
    if not result.traces:
        return []
    stops = [stop for trace in result.traces for stop in trace.stops]
    if not stops:
        return ["Stops: none."]
    reasons = Counter(stop.reason for stop in stops).most_common()
    first = stops[0]
    away = f", {first.distance_m:.2f} m away" * (first.distance_m >= 0)
    return [
        f"Stops: {', '.join(f'{n} {reason}' for reason, n in reasons)}."
        + f" The first is at {first.time_s:.2f} s{away}." * (len(result.traces) == 1)
    ]


def _regression(result: Evaluation) -> list[str]:
    rows = [
        f"  {f'{quantity}, {kind}':18}{e.mse:10.4g}"
        f"{e.rmse:10.4g}{e.mae:10.4g}{e.r2:8.3f}{e.readings:10,}"
        for quantity, kinds in result.regression.items()
        for kind, e in kinds.items()
    ]
    head = f"{'Errors (m, m/s)':20}{'MSE':>10}{'RMSE':>10}{'MAE':>10}{'R2':>8}{'readings':>10}"
    return [head, *rows] if rows else []
