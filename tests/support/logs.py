"""Making run logs, and checking them."""

import copy
import hashlib

import numpy as np

from stopline import codes
from stopline.core import decide, state
from stopline.log import recorder
from stopline_host import slots
from stopline_host.config.settings import core_settings
from stopline_host.neuron import Neuron, Rule
from stopline_host.runs import parse_run, replay
from stopline_host.runs.blocks import chunks
from stopline_host.runs.writer import LogWriter
from support.outing import feed

COLUMNS = {
    "says_stop": "neuron_says_stop",
    "fed_gap_mm": "gap_mm",
    "fed_closing_mm_s": "closing_mm_s",
}


class RunWriter:
    """The real core and recorder, for any profile and any inputs. The run starts at 0 ms."""

    def __init__(self, profile, neuron=Neuron(), rule=Rule(), board="test", settings=()):  # noqa: B008
        settings = core_settings(profile, neuron, rule) | dict(settings)
        self.state = list(state.new_state(settings["params"]))
        self._chunks = []
        self._log = LogWriter(self._chunks.append, self.state, settings, board, bytes(6))

    def step(self, *inputs, sensor=0, close_up_mm=state.NOTHING, **named):
        """Takes what `feed` takes, and returns both duties in percent."""
        s = self.state
        feed(s, *inputs, **named)
        s[state.SENSOR], s[state.CLOSE_UP_MM] = sensor, close_up_mm
        decide.step(s)
        self._log.record()
        return s[state.LEFT_DUTY], s[state.RIGHT_DUTY]

    def data(self):
        """The log's file, were the run to end here."""
        log, ending = copy.copy(self._log), []
        log._write, log._recorder = ending.append, copy.copy(log._recorder)
        log._recorder.control = copy.copy(log._recorder.control)
        log.end()
        first, _, *blocks = self._chunks + ending
        run_id = hashlib.sha256(b"".join(blocks)).hexdigest()[:12]  # a board's is random
        header = next(chunks(first)).payload.replace(b"0" * 12, run_id.encode(), 1)
        opening = bytearray()
        recorder.write_chunk(opening.extend, recorder.HEADER, header)
        return bytes(opening) + b"".join(blocks)

    def run(self, name="run"):
        return parse_run(self.data(), name)

    def save(self, path):
        path.write_bytes(self.data())


def turmoil(rng, sensors):
    """Inputs for `RunWriter.step` that wander through every status, event and kind of request."""
    now_ms = counts = 0
    ranges_mm, wants, close_up_mm = [0] * sensors, (0, 0), state.NOTHING
    while True:
        now_ms += rng.choice((0, 5, 10, 20))
        sensor = rng.randrange(sensors)
        if rng.random() < 0.05:
            ranges_mm[sensor] = rng.choice((30, 300, 600, 1500, 5000)) + rng.randint(0, 100)
        if rng.random() < 0.02:
            wants = rng.choice(((50, 50), (100, 100), (100, -60), (-40, -40), (0, 0)))
            counts = rng.choice((0, 10, 30, -10))
            close_up_mm = rng.choice((state.NOTHING, state.NOTHING, 0, 60))
        ranges_mm[sensor] = max(ranges_mm[sensor] - counts // 3 + rng.randint(-3, 3), 0)
        status = rng.choices(range(5), (2, 12, 1, 0.3, 0.2))[0]
        events = codes.RESUME * (rng.random() < 0.2) | (rng.random() < 0.02) << rng.randrange(10)
        left, right = (counts + rng.randint(-2, 2) for _ in range(2))
        reading = status, ranges_mm[sensor] * (status == codes.VALID)
        named = {"sensor": sensor, "close_up_mm": close_up_mm}
        yield (now_ms, *reading, left, right, *wants, events), named


def steps_of(run):
    """Each stored step, as the core's inputs and outputs."""
    held = run.other_fields | vars(run)
    columns = [held[COLUMNS.get(name, name)] for name in slots.INPUTS + slots.OUTPUTS]
    return list(map(tuple, np.column_stack(columns).tolist()))


def assert_faithful(run, steps):
    """What the run holds is what happened, and replaying it makes the same decisions."""
    assert len(run)
    assert steps_of(run) == [tuple(steps[number]) for number in run.step]
    for name, column in vars(replay(run)).items():
        assert np.array_equal(column, getattr(run, name)), name
    if not run.end_lost:
        assert len(run) + sum(gap.steps for gap in run.gaps) == len(steps)
