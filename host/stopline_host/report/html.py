"""One offline page from an evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from stopline_host.errors import StoplineError
from stopline_host.evaluation.counts import WANTED_RECALL
from stopline_host.evaluation.views.results import Evaluation
from stopline_host.files import write_whole
from stopline_host.report.data import timeline_data, view_data
from stopline_host.wording import count


def write_report(path: Path, result: Evaluation, more_notes: Sequence[str] = ()) -> None:
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise StoplineError(f"{path} exists and is not a page; give the report a name in .html")
    # Only readings can be judged at any threshold, so their slider comes first.
    views = sorted(result.views, key=lambda view: view.per != "reading")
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
        views=[(view, view_data(view)) for view in views],
        timelines=[(trace, timeline_data(trace, views)) for trace in result.traces],
        wanted_recall=WANTED_RECALL,
        count=count,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode(errors="replace"))
