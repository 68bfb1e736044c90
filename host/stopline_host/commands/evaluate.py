import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from stopline_host.commands import scoring
from stopline_host.commands.asking import until_clear
from stopline_host.commands.shared import AsJson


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
        list[Path] | None, Option(metavar="PATH", help="Other runs or tables to compare with.")
    ] = None,
    min_recall: Annotated[
        float | None, Option(help="Exit with status 1 unless recall is at least this.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page.")] = None,
    column: scoring.Columns = None,
    rate: scoring.Rate = None,
    as_json: AsJson = False,
) -> None:
    """Score runs or tables: the confusion matrix, how sure it is, and each mistake."""
    from stopline_host.evaluation import evaluate, options
    from stopline_host.evaluation.views import compare
    from stopline_host.report import text

    options.check_share("--min-recall", min_recall, may_be_one=True)
    rule = {"margin_m": margin, "headway_s": headway}
    chosen = scoring.options(
        model, column, threshold=threshold, split=split, per=per, rate_hz=rate, **rule
    )
    result, chosen = until_clear(lambda chosen: evaluate.evaluate(paths, chosen), chosen)
    other = compare.compare(result, evaluate.evaluate(against, chosen)) if against else None
    if report:
        from stopline_host.report.html import write_report

        write_report(report, result, other.sentences if other else [])
    if as_json:
        print(json.dumps(result.as_json() | ({"against": other.as_json()} if other else {})))
    else:
        print(text.describe(result, other) + (f"\n\nWrote {report}" if report else ""))
    if min_recall:
        compare.require_recall(result, min_recall, own_model=model is not None)
