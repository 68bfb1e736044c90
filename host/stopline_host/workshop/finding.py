"""One line of what `check` found."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAULT"]
    text: str
    changes: dict[str, Any] = field(default_factory=dict)  # to robot.toml, by dotted key
    figures: dict[str, Any] = field(default_factory=dict)  # for a bug report

    def __str__(self) -> str:
        return f"{self.verdict:<6}{self.text}"
