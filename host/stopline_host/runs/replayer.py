"""Feed a run's inputs to the firmware's own core."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from stopline.core import state
from stopline.core.decide import step
from stopline.log.recorder import snapshot_spans
from stopline_host import slots
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.runs.model import Decisions, Ints, Run, Segment, take_decisions


def replay(run: Run, neuron: Neuron | None = None, rule: Rule | None = None) -> Decisions:
    """With no neuron or rule given, this reproduces the decisions that the board made."""
    neuron, rule = neuron or run.neuron, rule or run.rule
    same_core = run.same_core
    unchanged = same_core and (neuron, rule) == (run.neuron, run.rule)
    params = run.settings["params"] if unchanged else fold(run.profile, neuron, rule)
    # Another core's snapshot means nothing to this one.
    segments = run.segments if same_core else [replace(each, state=()) for each in run.segments]
    duties = None if unchanged else (run.left_duty, run.right_duty)
    return through_core(params, run.other_fields | vars(run), segments, duties)


def through_core(
    params: list[int],
    inputs: Mapping[str, Ints],
    segments: Iterable[Segment],
    duties: tuple[Ints, Ints] | None = None,
) -> Decisions:
    """Run the core over columns that are named as in `slots.INPUTS`.

    An input with no column stays as a new state has it, and a segment with no state starts anew.
    `duties` are what the motors really got, where that may not be what this core decides.
    """
    results = array("i")
    keep = results.fromlist
    fresh = list(state.new_state(params))
    given, decided = slice(state.INPUTS), slice(state.INPUTS, state.FIELDS)
    driven = slice(state.DUTY, state.DUTY + 2)
    for segment in segments:
        s, steps = fresh.copy(), slice(segment.start, segment.stop)
        for slot, value in zip(chain(*snapshot_spans(len(s))), segment.state, strict=False):
            s[slot] = value
        # A memoryview yields plain ints, several times as fast as an array does.
        columns = [
            inputs[name][steps].data if name in inputs else repeat(fresh[slot])
            for slot, name in enumerate(slots.INPUTS)
        ]
        got = zip(*(duty[steps].data for duty in duties), strict=True) if duties else repeat(None)
        for s[given], pair in zip(zip(*columns, strict=False), got, strict=False):
            step(s)
            keep(s[decided])
            if pair:
                s[driven] = pair
    table = np.frombuffer(results, np.int32).reshape(-1, len(slots.OUTPUTS)).T
    return Decisions(**take_decisions(dict(zip(slots.OUTPUTS, table, strict=True))))
