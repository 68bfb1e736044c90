"""From runs and tables to an `Evaluation`."""

from collections import Counter
from dataclasses import replace

import numpy as np

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import Errors, Matrix, regression
from stopline_host.evaluation.inputs import Inputs, Paths, load
from stopline_host.evaluation.options import Options, Per, Split
from stopline_host.evaluation.source import Setting, Source
from stopline_host.evaluation.training.split import split, unseen_by
from stopline_host.evaluation.views.compare import Comparison, compare
from stopline_host.evaluation.views.examples import Examples
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.view import View, shared
from stopline_host.wording import count

__all__ = ["Options", "evaluate", "evaluate_against"]


def evaluate(paths: Paths, options: Options = Options()) -> Evaluation:  # noqa: B008
    return _evaluated(load(paths, options), options)


def evaluate_against(
    paths: Paths,
    against: Paths,
    options: Options = Options(),  # noqa: B008
) -> tuple[Evaluation, Comparison]:
    """A later `pull` fetches the earlier runs again, so a run in both sets counts in one."""
    first, other = load(paths, options), load(against, options)
    if newer := _without(first, other, "the --against set"):
        first = newer
    elif older := _without(other, first, "the first set"):
        other = older
    else:
        raise StoplineError("--against has the very same runs; give it those of another drive")
    result = _evaluated(first, options)
    return result, compare(result, _evaluated(other, options))


def _without(inputs: Inputs, others: Inputs, where: str) -> Inputs | None:
    theirs = {source.origin.run_id for source in others.sources if source.origin}
    kept = [s for s in inputs.sources if not (s.origin and s.origin.run_id in theirs)]
    notes = inputs.notes
    if both := len(inputs.sources) - len(kept):
        notes = [*notes, f"Both sets hold {count(both, 'run')}, counted in {where} only."]
    return inputs._replace(sources=kept, notes=notes) if kept else None


def _evaluated(inputs: Inputs, options: Options) -> Evaluation:
    sources, notes, unreadable = inputs
    known = [unseen_by(options.model.fitted_on if options.model else [], s) for s in sources]
    if any(known):
        # For this model, TEST is exactly what it has not seen.
        marked = zip(sources, known, strict=True)
        sources = [seen or source.with_test(lambda _: True) for source, seen in marked]
    else:
        sources = split(sources)

    views = []
    for family in _families(sources, options.per):
        view = _view(family, options.per or family[0].per, options, any(known), notes)
        views += [view] * (len(view.examples) > 0 or view.split == "all")
    if not views:
        raise StoplineError(
            f"nothing here falls in the {str(options.split).upper()} part; record more runs"
        )
    if views[0].sources[0].setting.guarded and views[0].per == "reading":
        notes.append(
            "A guarded robot stops before the rule's line, so per reading its good stops "
            "count as false alarms; use --per encounter, or `stopline deploy --shadow`."
        )
    return Evaluation(views, sources, _regression(sources), notes, unreadable)


def _families(sources: list[Source], per: Per | None) -> list[list[Source]]:
    """The sources that share a setting. The one that the robots have now comes first."""
    families: dict[Setting, list[Source]] = {}
    for source in sources:
        if per and per not in source.examples:
            raise StoplineError(
                f"{source.name} has no timed distances, so no encounters; use --per reading"
            )
        families.setdefault(source.setting, []).append(source)
    robots = Counter({s.origin.board: s.setting for s in sources if s.origin}.values())
    last = {source.setting: number for number, source in enumerate(sources)}
    # Guarded runs show what the robot really did, but say little per reading.
    order = sorted(families, key=lambda s: (s.guarded != (per == "reading"), robots[s], last[s]))
    return [families[setting] for setting in reversed(order)]


def _view(
    sources: list[Source], per: Per, options: Options, known: bool, notes: list[str]
) -> View:
    whole = View.of(sources, per)
    test = whole.everything.test
    if not known:
        part = options.split or "all"
        # A table that names its own TRAIN rows is taken at its word, unless a model knows better.
        declared = any(s.has_split and not s.examples[per].test.all() for s in sources)
        tainted = not options.model and part != "test" and (declared or part == "train")
    else:
        part = options.split or ("test" if test.any() and not test.all() else "all")
        tainted = part != "test" and not test.all()
        if part == "test" and not test.all():
            left_out = count(int((~test).sum()), per)
            notes.append(f"Left out {left_out} that the model was fitted on.")
    view = replace(whole.part(part), includes_training=tainted)
    if not any(source.recorded for source in sources):
        return view
    if not shared(s.trace and (s.trace.neuron, s.trace.rule) for s in sources):
        notes.append("These inputs had different settings. The what-if gives them all the same.")
        return view
    return replace(view, recorded=_as_recorded(view, part))


def _as_recorded(view: View, part: Split) -> Matrix:
    recorded = Examples.join([(s.recorded or s.examples)[view.per] for s in view.sources])
    return replace(view, everything=recorded).part(part).matrix


def _regression(sources: list[Source]) -> dict[str, dict[str, Errors]]:
    result: dict[str, dict[str, Errors]] = {}
    for key in dict.fromkeys(key for source in sources for key in source.pairs):
        true, estimate = np.hstack(
            [source.pairs[key] for source in sources if key in source.pairs]
        )
        if errors := regression(true, estimate):
            result.setdefault(key[0], {})[key[1]] = errors
    return result
