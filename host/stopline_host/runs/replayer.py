"""Feed a run's inputs to the firmware's own core."""

from array import array
from itertools import chain, repeat

import numpy as np

from stopline.core import state
from stopline.core.decide import step
from stopline.log.recorder import snapshot_spans
from stopline_host import slots
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.runs.model import Decisions, Run, take_decisions


def replay(run: Run, neuron: Neuron | None = None, rule: Rule | None = None) -> Decisions:
    """With no neuron or rule given, this reproduces the decisions that the board made."""
    neuron, rule = neuron or run.neuron, rule or run.rule
    same_core = run.same_core
    unchanged = same_core and (neuron, rule) == (run.neuron, run.rule)
    params = run.settings["params"] if unchanged else fold(run.profile, neuron, rule)
    fresh = list(state.new_state(params))
    held = run.other_fields | vars(run)
    results = array("i")
    keep = results.fromlist
    given, decided = slice(state.INPUTS), slice(state.INPUTS, state.FIELDS)
    for segment in run.segments:
        s, steps = fresh.copy(), slice(segment.start, segment.stop)
        if same_core:  # another core's snapshot means nothing to this one
            for slot, value in zip(chain(*snapshot_spans(len(s))), segment.state, strict=True):
                s[slot] = value
        # An input that the log lacks stays as a new state has it. A memoryview yields plain ints,
        # several times as fast as an array does.
        inputs = [
            held[name][steps].data if name in held else repeat(fresh[slot])
            for slot, name in enumerate(slots.INPUTS)
        ]
        rows = zip(*inputs, strict=False)
        duties = run.left_duty[steps].data, run.right_duty[steps].data
        for s[given], left, right in zip(rows, *duties, strict=True):
            step(s)
            keep(s[decided])
            if not unchanged:  # the robot moved by what its motors really got
                s[state.DUTY + state.LEFT], s[state.DUTY + state.RIGHT] = left, right
    table = np.frombuffer(results, np.int32).reshape(-1, len(slots.OUTPUTS)).T
    return Decisions(**take_decisions(dict(zip(slots.OUTPUTS, table, strict=True))))
