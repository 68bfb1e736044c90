"""Runs of format 1, which named no fields and did not store what the neuron was fed."""

from dataclasses import replace

from stopline_host.runs.model import Ints, Run
from stopline_host.runs.replayer import replay

FIELDS = (
    "dt_ms", "status", "last_range_mm", "left_counts", "right_counts", "want_left", "want_right",
    "events", "outcome", "left_trim", "right_trim", "stops", "spell",
)  # fmt: skip


def split_outcome(columns: dict[str, Ints]) -> None:
    outcome = columns.pop("outcome")
    columns["reason"], columns["says_stop"] = outcome & 31, outcome >> 5 & 1


def tracked_afresh(run: Run) -> Run:
    """With today's tracker's distances and speeds beside the decisions that were recorded."""
    if not len(run):
        return run
    seen = replay(run)
    return replace(
        run, gap_mm=seen.gap_mm, closing_mm_s=seen.closing_mm_s, speed_mm_s=seen.speed_mm_s
    )
