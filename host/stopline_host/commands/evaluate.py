import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from stopline_host.commands import scoring
from stopline_host.commands.asking import until_clear
from stopline_host.commands.shared import AsJson
from stopline_host.errors import NotMetError

if TYPE_CHECKING:
    from stopline_host.evaluation.options import Options
    from stopline_host.evaluation.views.compare import Comparison
    from stopline_host.evaluation.views.result import Evaluation


def evaluate(
    paths: scoring.Paths,
    threshold: Annotated[float | None, Option(help="Stop at this probability instead.")] = None,
    model: scoring.ModelFile = None,
    margin: scoring.Margin = None,
    headway: scoring.Headway = None,
    split: Annotated[
        Literal["train", "test", "all"] | None,
        Option(case_sensitive=False, help="Default: all that --model was not fitted on."),
    ] = None,
    per: Annotated[
        Literal["reading", "encounter"] | None,
        Option(help="Default: encounter for guarded runs, reading for the rest."),
    ] = None,
    against: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Earlier runs or tables to compare with.")
    ] = None,
    min_recall: Annotated[
        float | None,
        Option(help="Exit with status 1 on a hit, on a doubt, or if recall is under this."),
    ] = None,
    confidence: Annotated[
        float | None,
        Option(help="Exit with status 1 unless that recall is shown at this confidence."),
    ] = None,
    every_view: Annotated[
        bool, Option("--all", help="Print a matrix for each setting that the runs had.")
    ] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page.")] = None,
    column: scoring.Columns = None,
    rate: scoring.Rate = None,
    as_json: AsJson = False,
) -> None:
    """Score runs or tables: did it hit or miss anything, how sure is that, and what next."""
    from stopline_host.evaluation.counts import WANTED_RECALL
    from stopline_host.evaluation.evaluate import evaluate, evaluate_against
    from stopline_host.evaluation.inputs import LostLogError
    from stopline_host.evaluation.options import check_share
    from stopline_host.evaluation.views.gate import require_recall
    from stopline_host.report.as_json import evaluation_json
    from stopline_host.report.text import describe

    check_share("--min-recall", min_recall, may_be_one=confidence is None)
    check_share("--confidence", confidence)
    rule = {"margin_m": margin, "headway_s": headway}
    chosen = scoring.options(
        model, column, threshold=threshold, split=split, per=per, rate_hz=rate, **rule
    )

    def scored(chosen: "Options") -> "tuple[Evaluation, Comparison | None]":
        if against:
            return evaluate_against(paths, against, chosen)
        return evaluate(paths, chosen), None

    try:
        (result, comparison), _ = until_clear(scored, chosen)
    except LostLogError as error:
        raise NotMetError(error) if min_recall or confidence else error from None
    if report:
        from stopline_host.report.html import write_report

        write_report(report, result, comparison)
    if as_json:
        print(json.dumps(evaluation_json(result, comparison)))
    else:
        print(describe(result, comparison, every_view) + (f"\n\nWrote {report}" if report else ""))
    if min_recall or confidence:
        require_recall(result, min_recall or WANTED_RECALL, confidence, model is not None)
