"""The options that `evaluate`, `tune` and `train` share, and the body of the last two."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stopline_host.commands.asking import until_clear

if TYPE_CHECKING:
    from stopline_host.evaluation.options import Options

Paths = Annotated[list[Path], Argument(help="Runs, tables, or folders of them.")]
ModelFile = Annotated[Path | None, Option(help="A model file to use instead.", metavar="FILE")]
Margin = Annotated[
    float | None, Option(help="The rule's margin in metres. Default: the run's own, else 1.")
]
Headway = Annotated[
    float | None, Option(help="The rule's headway in seconds. Default: the run's own, else 1.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME[:UNIT]",
        help="Map a table's column, by its header or its number from 1. Roles: time, distance, "
        "speed, closing_speed, label, prediction, true_distance, true_speed, split, run.",
    ),
]
Rate = Annotated[float | None, Option(metavar="HZ", help="Readings a second, in place of time.")]
Out = Annotated[Path, Option(metavar="FILE", help="The model file to write.")]
Confidence = Annotated[
    float | None, Option(help="Guarantee that recall at this confidence, such as 0.95.")
]
DEFAULT_OUT = Path("model.json")


def options(model: Path | None, columns: list[str] | None, **others: Any) -> "Options":
    from stopline_host.evaluation.options import Options

    if model is None:
        return Options(columns=columns or (), **others)
    from stopline_host.model import load_model

    return Options(model=load_model(model), columns=columns or (), **others)


def fit_and_save(
    paths: list[Path], chosen: "Options", out: Path, as_json: bool, **how: Any
) -> None:
    from stopline_host.evaluation.fit import fit
    from stopline_host.model import save_model
    from stopline_host.report.as_json import fit_json
    from stopline_host.report.text import describe_fit

    result, _ = until_clear(lambda chosen: fit(paths, chosen, **how), chosen)
    kept = save_model(result.model, out)
    if as_json:
        files = {"model": str(out), "earlier_model": kept and str(kept)}
        print(json.dumps(fit_json(result) | files))
    else:
        earlier = f" (the earlier one is now {kept})" if kept else ""
        print(describe_fit(result))
        print(f"\nWrote {out}{earlier}. Next: stopline deploy --model {out}")
