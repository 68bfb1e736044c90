"""One offline page from an evaluation."""

from dataclasses import replace
from pathlib import Path

import jinja2

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import WANTED_RECALL
from stopline_host.evaluation.views.compare import Comparison
from stopline_host.evaluation.views.result import Evaluation
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.files import write_whole
from stopline_host.report.data import timeline_data, view_data
from stopline_host.report.text import compared
from stopline_host.wording import count


def write_report(
    path: Path | str, result: Evaluation, comparison: Comparison | None = None
) -> None:
    path = Path(path)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise StoplineError(f"{path} exists and is not a page; give the report a name in .html")
    views, more_notes = result.views, compared(comparison) if comparison else []
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("stopline_host.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = pages.get_template("report.html").render(
        result=replace(result, notes=[*result.notes, *more_notes]),
        verdict=verdict(result),
        views=[(view, view_data(view)) for view in views],
        timelines=[(trace, timeline_data(trace, views)) for trace in result.traces],
        wanted_recall=WANTED_RECALL,
        count=count,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode(errors="replace"))
