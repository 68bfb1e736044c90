"""The model file: a neuron, its threshold, and what they were fitted on."""

import itertools
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from stopline_host.errors import StoplineError
from stopline_host.files import write_whole
from stopline_host.neuron import Neuron, Rule

MAX_BYTES = 16 << 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Fitted(_Strict):
    """One file whose data shaped the model."""

    name: str
    digest: str  # of its values, so that it survives renaming and saving again
    marks: list[int]  # of short stretches, so that a cut or extended copy is known too
    held_out: list[tuple[float, float]] | Literal["test rows"]  # spans in seconds, kept for TEST


class Model(_Strict):
    format: Literal[1]
    neuron: Neuron
    rule: Rule
    fitted_on: list[Fitted]

    @field_validator("neuron", "rule", mode="before")
    @classmethod
    def _has_every_value(cls, values: object, info: ValidationInfo) -> object:
        # A lost line must not quietly become a default.
        names = vars(Neuron() if info.field_name == "neuron" else Rule()).keys()
        if isinstance(values, dict) and (missing := names - values.keys()):
            raise ValueError(f"{min(missing)} is missing")
        return values

    @model_validator(mode="after")
    def _can_stop_a_robot(self) -> Self:
        if not 0 < self.neuron.threshold < 1:
            raise ValueError("the threshold must lie between 0 and 1")
        if self.neuron.distance_weight >= 0 or self.neuron.speed_weight < 0:
            raise ValueError("its weights do not make nearer and faster more dangerous")
        if self.rule.margin_m <= 0 or self.rule.headway_s < 0:
            raise ValueError("the margin must be above 0, and the headway 0 or more")
        return self

    @property
    def summary(self) -> str:
        names = [fitted.name for fitted in self.fitted_on]
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def load_model(path: Path | str) -> Model:
    path = Path(path)
    fix = "write one with `stopline tune` or `stopline train`"
    if not path.is_file():
        raise StoplineError(f"there is no model file {path}; {fix}")
    if path.stat().st_size > MAX_BYTES:
        raise StoplineError(f"{path} is over {MAX_BYTES >> 20} MiB, so it is no model; {fix}")
    data = path.read_bytes()
    try:
        return Model.model_validate_json(data.decode(json.detect_encoding(data), "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            raise StoplineError(
                f"{path} has model format {first['input']!r}, and this Stopline reads 1; "
                "upgrade Stopline"
            ) from None
        where = ".".join(map(str, first["loc"][:3]))
        cause = f"{where}: " * bool(where) + first["msg"].removeprefix("Value error, ")
        raise StoplineError(f"{path} is not a usable model ({cause}); {fix}") from None


def save_model(model: Model, path: Path | str) -> Path | None:
    """Write the model. A different model of that name is kept; returns where."""
    path, kept = Path(path), None
    if path.exists():
        try:
            earlier = load_model(path)
        except StoplineError:
            raise StoplineError(f"{path} exists and is no model; choose another --out") from None
        if earlier != model:
            names = (path.with_stem(f"{path.stem}.{n}") for n in itertools.count(1))
            kept = next(name for name in names if not name.exists())
            write_whole(kept, path.read_bytes())
    write_whole(path, f"{model.model_dump_json(indent=1)}\n".encode())
    return kept
