"""One offline page from an evaluation."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jinja2

from stopline_host.errors import StoplineError
from stopline_host.evaluation.views import verdict
from stopline_host.evaluation.views.compare import Comparison
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.view import View
from stopline_host.files import write_whole
from stopline_host.neuron import Neuron
from stopline_host.report import data, text
from stopline_host.wording import count


def write_report(
    path: Path | str, result: Evaluation, comparison: Comparison | None = None
) -> None:
    path = Path(path)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise StoplineError(f"{path} exists and is not a page; give the report a name in .html")
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("stopline_host.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    drawn = [source for view in result.views for source in view.sources if source.trace]
    pages.globals |= {
        "count": count,
        "data": data,
        "text": text,
        "verdict": verdict,
        "model_to_deploy": partial(_model_to_deploy, result),
        "drove_by_its_rule": _drove_by_its_rule,
        "run_numbers": {source.name: number for number, source in enumerate(drawn)},
    }
    page = pages.get_template("report.html").render(result=result, comparison=comparison)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode(errors="replace"))


def _model_to_deploy(result: Evaluation, view: View) -> str | None:
    """`deploy` keeps the robot's model, so name this view's unless the robots drove with it."""
    driven = [source.trace.neuron for source in result.sources if source.trace and source.origin]

    def has_same_weights(neuron: Neuron) -> bool:
        return replace(neuron, threshold=view.sources[0].neuron.threshold) == view.neuron

    if all(map(has_same_weights, driven or [Neuron()])):
        return None
    return "none" if has_same_weights(Neuron()) else "FILE"


def _drove_by_its_rule(view: View) -> bool:
    return all(
        each.origin and each.trace and each.trace.rule == view.rule for each in view.sources
    )
