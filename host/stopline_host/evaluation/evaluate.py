"""From runs and tables to an `Evaluation`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import Errors, regression
from stopline_host.evaluation.inputs import load
from stopline_host.evaluation.options import Options, Per, Split
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.training.split import split, unseen_by
from stopline_host.evaluation.views.examples import CAUSES, IMPACTS, Examples
from stopline_host.evaluation.views.results import Evaluation, View
from stopline_host.wording import count

__all__ = ["Options", "evaluate"]
T = TypeVar("T")


def evaluate(paths: Sequence[Path], options: Options = Options()) -> Evaluation:  # noqa: B008
    sources, notes, unreadable = load(paths, options)
    known = [unseen_by(options.model.fitted_on if options.model else [], s) for s in sources]
    if any(known):
        # For this model, TEST is exactly what it has not seen.
        marked = zip(sources, known, strict=True)
        sources = [seen or source.with_test(lambda _: True) for source, seen in marked]
    else:
        sources = split(sources)

    families: dict[tuple[Per, bool], list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.kind != "guarded run"):
        guarded = source.kind == "guarded run"
        per = options.per or source.per
        if per not in source.examples:
            raise StoplineError(
                f"{source.name} has no timed distances, so no encounters; use --per reading"
            )
        families.setdefault((per, guarded), []).append(source)

    views = []
    for (per, guarded), family in families.items():
        view = _view(family, per, options, any(known), notes)
        views += [view] * (len(view.examples) > 0 or view.split == "all")
        if guarded and per == "reading":
            notes.append(
                "A guarded robot stops before the rule's line, so per reading its good stops "
                "count as false alarms; use --per encounter, or `stopline deploy --shadow`."
            )
    if not views:
        raise StoplineError(
            f"nothing here falls in the {str(options.split).upper()} part; record more runs"
        )
    impact = [CAUSES.index(cause) for cause in IMPACTS]
    encounters = [source.examples["encounter"] for source in sources if source.trace]
    traces = [source.trace for source in sources if source.trace]
    return Evaluation(
        views=views,
        traces=traces,
        incomplete=unreadable + sum(trace.incomplete for trace in traces),
        skipped=sum(source.skipped for source in sources),
        regression=_regression(sources),
        notes=notes,
        impacts=sum(int((np.isin(e.cause, impact) & e.label).sum()) for e in encounters),
    )


def _view(
    sources: list[Source], per: Per, options: Options, known: bool, notes: list[str]
) -> View:
    whole = view_of(sources, per)
    test = whole.everything.test
    if not known:
        part = options.split or "all"
        # A table that names its own TRAIN rows is taken at its word, unless a model knows better.
        declared = any(s.has_split and not s.examples[per].test.all() for s in sources)
        tainted = not options.model and part != "test" and (declared or part == "train")
        if tainted and part == "all":
            notes.append("TRAIN rows are included; --split test leaves them out.")
    else:
        part = options.split or ("test" if test.any() and not test.all() else "all")
        tainted = part != "test" and not test.all()
        if part == "test" and not test.all():
            left_out = count(int((~test).sum()), per)
            notes.append(f"Left out {left_out} that the model was fitted on.")
    return _part(whole, sources, part, tainted)


def _part(whole: View, sources: list[Source], part: Split, tainted: bool) -> View:
    view = replace(whole.part(part), includes_training=tainted)
    if not any(source.recorded for source in sources):
        return view
    recorded = Examples.join([(s.recorded or s.examples)[view.per] for s in sources])
    return replace(view, recorded=replace(view, everything=recorded).part(part).matrix)


def view_of(sources: list[Source], per: Per) -> View:
    """All the examples of these sources."""
    examples = Examples.join(
        [
            replace(s.examples[per], source=np.broadcast_to(i, len(s.examples[per])))
            for i, s in enumerate(sources)
        ]
    )
    kinds = Counter(source.kind for source in sources)
    plain = "prediction table" in kinds
    yes_or_no = plain and np.isin(examples.probability, (0, 1)).all()
    subject = " and ".join(count(n, kind) for kind, n in kinds.items())
    return View(
        per=per,
        subject=sources[0].name if len(sources) == 1 and "run" not in subject else subject,
        names=[source.name for source in sources],
        neuron=None if plain else _shared(source.neuron for source in sources),
        threshold=None if yes_or_no else _shared(source.neuron.threshold for source in sources),
        rule=None if plain else _shared(source.rule for source in sources),
        label_source=", ".join(dict.fromkeys(n for s in sources for n in s.label_sources)),
        seen_only=any(source.seen_only for source in sources),
        split="all",
        includes_training=False,
        examples=examples,
        everything=examples,
        recorded=None,
    )


def _shared(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _regression(sources: list[Source]) -> dict[str, dict[str, Errors]]:
    result: dict[str, dict[str, Errors]] = {}
    for key in dict.fromkeys(key for source in sources for key in source.pairs):
        true, estimate = np.hstack(
            [source.pairs[key] for source in sources if key in source.pairs]
        )
        if errors := regression(true, estimate):
            result.setdefault(key[0], {})[key[1]] = errors
    return result
