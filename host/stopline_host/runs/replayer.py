"""Feed a run's inputs to the firmware's own core."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stopline import core
from stopline.tracker import ZERO
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.runs.model import Decisions, Ints, Run, Segment


@dataclass(frozen=True, eq=False)
class Replay(Decisions):
    """What the core decided and believed at each step of a run."""

    gap_mm: Ints  # -1 while nothing is tracked
    closing_mm_s: Ints
    speed_mm_s: Ints


def replay(run: Run, neuron: Neuron | None = None, rule: Rule | None = None) -> Replay:
    """With no neuron or rule given, this reproduces the decisions that the board made."""
    neuron, rule = neuron or run.neuron, rule or run.rule
    same_core = run.same_core
    unchanged = same_core and (neuron, rule) == (run.neuron, run.rule)
    params = run.settings["params"] if unchanged else fold(run.profile, neuron, rule)
    inputs = (
        run.now_ms, run.status, run.range_mm, run.left_counts, run.right_counts,
        run.want_left, run.want_right, run.events,
    )  # fmt: skip
    # Another core's snapshot means nothing to this one.
    segments = run.segments if same_core else [replace(each, state=()) for each in run.segments]
    return through_core(params, inputs, segments)


def through_core(params: list[int], inputs: Sequence[Ints], segments: Iterable[Segment]) -> Replay:
    """`inputs` has a column for each input of `core.step`. A segment with no state starts anew."""
    results = array("i")
    step, keep = core.step, results.fromlist
    gap, closing, speed = core.GAP, core.CLOSING, core.SPEED
    fresh = list(core.new_state(params))
    for segment in segments:
        s = [*segment.state, *fresh[len(segment.state) :]]
        # A memoryview yields plain ints, several times as fast as an array does.
        columns = (column[segment.start : segment.stop].data for column in inputs)
        for now, status, mm, left, right, want_l, want_r, events in zip(*columns, strict=True):
            decision = step(s, now, status, mm, left, right, want_l, want_r, events)
            keep([decision, s[gap], s[closing], s[speed]])
    table = np.frombuffer(results, np.int32).reshape(-1, 4).T
    return Replay(table[0].copy(), table[1] - 1, table[2] - ZERO, table[3] - ZERO)
