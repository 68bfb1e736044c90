from typing import Annotated

from typer import Option

from stopline_host.commands import scoring
from stopline_host.commands.shared import AsJson


def train(
    paths: scoring.Paths,
    min_recall: Annotated[
        float | None,
        Option(help="The recall to reach. Default: 0.97; 0.99 without labels or true distances."),
    ] = None,
    confidence: scoring.Confidence = None,
    out: scoring.Out = scoring.DEFAULT_OUT,
    margin: scoring.Margin = None,
    headway: scoring.Headway = None,
    column: scoring.Columns = None,
    rate: scoring.Rate = None,
    as_json: AsJson = False,
) -> None:
    """Fit new weights and a threshold to shadow runs or tables, and write a model file."""
    chosen = scoring.options(None, column, margin_m=margin, headway_s=headway, rate_hz=rate)
    level = {"min_recall": min_recall, "confidence": confidence}
    scoring.fit_and_save(paths, chosen, out, as_json, new_weights=True, **level)
