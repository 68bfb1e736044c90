"""A run as the host holds it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stopline import codes, core
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.wording import count

Ints = NDArray[np.int32]
Cause = Literal["parked", "RAM full", "flash full", "damage", "link"]

_EXPLANATIONS: dict[Cause, str] = {
    "RAM full": "the log buffer filled before the robot stood still; raise log_buffer_kib",
    "flash full": "the board's flash was full; make room with stopline pull --delete",
    "damage": "that part of the file is damaged; pull the run again if the board still has it",
    "link": "the host was not receiving; stopline pull fetches the board's own copy",
}


@dataclass(frozen=True)
class Segment:
    """Steps `start` to `stop` follow each other without a gap, from the core's `state`."""

    start: int
    stop: int
    state: tuple[int, ...]


@dataclass(frozen=True)
class Gap:
    """Steps that the board made and the file lacks, just before step `index` of the columns."""

    index: int
    start_s: float
    end_s: float
    steps: int
    stops: int
    cause: Cause


@dataclass(frozen=True, eq=False)
class Decisions:
    decision: Ints

    @property
    def reason(self) -> Ints:
        """Indexes into `codes.REASONS`."""
        return self.decision & codes.REASON_MASK

    @property
    def neuron_says_stop(self) -> NDArray[np.bool_]:
        return (self.decision & codes.NEURON_SAYS_STOP).astype(bool)

    @property
    def left_duty(self) -> Ints:
        return (self.decision >> 8 & 255) - 128

    @property
    def right_duty(self) -> Ints:
        return (self.decision >> 16 & 255) - 128


@dataclass(frozen=True, eq=False)
class Run(Decisions):
    """A log's header, and one entry in each column for every step that it holds."""

    name: str
    id: str
    board: str
    settings: dict[str, Any]
    profile: Profile
    rule: Rule
    neuron: Neuron
    time_s: NDArray[np.float64]
    step: Ints
    now_ms: Ints
    status: Ints
    range_mm: Ints
    left_counts: Ints
    right_counts: Ints
    want_left: Ints
    want_right: Ints
    events: Ints
    segments: list[Segment]
    gaps: list[Gap]
    damaged_bytes: int
    end_lost: bool

    def __len__(self) -> int:
        return len(self.decision)

    @property
    def same_core(self) -> bool:
        """Whether this release's core is the one that made the run, so that replay is exact."""
        return self.settings.get("core_version") == core.VERSION and all(
            len(segment.state) == core.STATE_SIZE for segment in self.segments
        )

    def notes(self) -> list[str]:
        """What the user should know is missing from the run, one sentence for each cause."""
        notes = []
        for cause, explanation in _EXPLANATIONS.items():
            gaps = [gap for gap in self.gaps if gap.cause == cause]
            if gaps:
                seconds = sum(gap.end_s - gap.start_s for gap in gaps)
                notes.append(
                    f"{seconds:.1f} s with {count(sum(gap.stops for gap in gaps), 'stop')} "
                    f"missing, in {count(len(gaps), 'gap')} from {gaps[0].start_s:.1f} s: "
                    f"{explanation}."
                )
        if self.damaged_bytes:
            notes.append(f"Skipped {count(self.damaged_bytes, 'damaged byte')}.")
        if self.end_lost:
            kept = f"after {self.time_s[-1]:.1f} s" if len(self) else "and no step was saved"
            notes.append(
                f"The run's end is missing {kept}: the robot was switched off, reset or "
                "unplugged, or the file was cut short."
            )
        if not self.same_core:
            notes.append(
                f"Release {self.settings.get('release')} made this run with another core, so a "
                "replay may differ from the recorded decisions."
            )
        return notes
