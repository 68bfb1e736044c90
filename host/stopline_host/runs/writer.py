"""Make a real log without a board."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from stopline import core
from stopline.log import recorder
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.runs.model import Run
from stopline_host.runs.reader import parse_run


class RunWriter:
    """The firmware's core and recorder, with room for every step. The run starts at 0 ms."""

    def __init__(
        self,
        profile: Profile,
        neuron: Neuron = Neuron(),  # noqa: B008 (frozen)
        rule: Rule = Rule(),  # noqa: B008
        board: str = "test",
    ) -> None:
        params = fold(profile, neuron, rule)
        settings = {
            "release": version("stopline"),
            "core_version": core.VERSION,
            "params": params,
            "profile": asdict(profile),
            "rule": asdict(rule),
            "neuron": asdict(neuron),
            "fitted_on": None,
        }
        self.state = list(core.new_state(params))
        self._recorder = recorder.Recorder(self.state, core.STATE_SIZE, 0, 0)
        self._board = board
        self._settings = json.dumps(settings).encode()
        self._newest = 1
        self._data = bytearray()

    def step(
        self,
        now_ms: int,
        status: int,
        range_mm: int,
        left_counts: int = 0,
        right_counts: int = 0,
        want_left: int = 0,
        want_right: int = 0,
        events: int = 0,
    ) -> int:
        inputs = now_ms, status, range_mm, left_counts, right_counts, want_left, want_right, events
        decision = core.step(self.state, *inputs)
        self._recorder.record(*inputs, decision)
        if self._recorder.control[recorder.NEWEST] != self._newest:
            self._newest += 1
            self._recorder.drain(
                lambda block, _: recorder.write_chunk(self._data.extend, recorder.BLOCK, block)
            )
        return decision

    def data(self) -> bytes:
        """The log's file, were the run to end here."""
        blocks = self._data.copy()
        recorder.write_chunk(blocks.extend, recorder.BLOCK, self._recorder.unfinished_block())
        recorder.write_chunk(blocks.extend, recorder.END, self._recorder.ending())
        run_id = hashlib.sha256(blocks).digest()[:6]  # a board's is random; this one repeats
        header = recorder.make_header(self._board, run_id, 0, self._settings)
        opening = bytearray()
        recorder.write_chunk(opening.extend, recorder.HEADER, header)
        return bytes(opening + blocks)

    def run(self, name: str = "run") -> Run:
        return parse_run(self.data(), name)

    def save(self, path: Path) -> None:
        path.write_bytes(self.data())
