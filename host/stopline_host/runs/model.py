"""A run as the host holds it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stopline.core import state
from stopline.log import recorder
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
    """Steps `start` to `stop` follow each other without a gap, from a snapshot, `state`."""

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
    """What the core decided at each step, and what it fed the neuron."""

    reason: Ints  # indexes into `codes.REASONS`
    left_duty: Ints
    right_duty: Ints
    neuron_says_stop: NDArray[np.bool_]
    fed_sensor: Ints
    gap_mm: Ints  # -1 with nothing in sight
    closing_mm_s: Ints
    speed_mm_s: Ints

    @property
    def decision(self) -> Ints:
        """The reason, the neuron's verdict and both duties as one number, to compare runs by."""
        verdict = self.neuron_says_stop.astype(np.int32)
        duties = self.left_duty + 128 << 8 | self.right_duty + 128 << 16
        return self.reason | verdict << 5 | duties


def take_decisions(columns: dict[str, Ints]) -> dict[str, Any]:
    """Take the fields of `Decisions` out of columns that are named as in the core's state."""
    alike = "reason", "left_duty", "right_duty", "fed_sensor", "speed_mm_s"
    return {name: columns.pop(name) for name in alike} | {
        "neuron_says_stop": columns.pop("says_stop").astype(bool),
        "gap_mm": columns.pop("fed_gap_mm"),
        "closing_mm_s": columns.pop("fed_closing_mm_s"),
    }


@dataclass(frozen=True, eq=False)
class Run(Decisions):
    """A log's header, and one entry in each column for every step that it holds."""

    name: str
    format: int
    id: str
    board: str
    settings: dict[str, Any]
    profile: Profile
    rule: Rule
    neuron: Neuron
    time_s: NDArray[np.float64]
    step: Ints
    now_ms: Ints
    sensor: Ints  # whose reading this is: a place in `profile.sensors`
    status: Ints
    range_mm: Ints
    left_counts: Ints
    right_counts: Ints
    want_left: Ints
    want_right: Ints
    events: Ints
    close_up_mm: Ints  # -1 outside a close-up
    other_fields: dict[str, Ints]  # any more that the header names
    segments: list[Segment]
    gaps: list[Gap]
    damaged_bytes: int
    end_lost: bool

    def __len__(self) -> int:
        return len(self.step)

    @property
    def same_core(self) -> bool:
        """Whether this release's core is the one that made the run, so that replay is exact."""
        if self.settings.get("core_version") != state.VERSION:
            return False
        size = state.FIRST_SENSOR + len(self.profile.sensors) * state.SENSOR_SIZE
        words = sum(map(len, recorder.snapshot_spans(size)))
        return all(len(segment.state) == words for segment in self.segments)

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
        if self.format == 1:
            notes.append(
                f"Release {self.settings.get('release')} made this run with another core. Its "
                "readings, requests, decisions and marks are as recorded; its distances and "
                "speeds were tracked afresh."
            )
        elif not self.same_core:
            notes.append(
                f"Release {self.settings.get('release')} made this run with another core, so a "
                "replay may differ from the recorded decisions."
            )
        return notes
