"""Run logs: read them, replay them through the firmware's core, and write them in process."""

from stopline.log.store import SUFFIX
from stopline_host.runs.model import Gap, Run, Segment
from stopline_host.runs.reader import parse_run, read_run
from stopline_host.runs.replayer import Replay, replay
from stopline_host.runs.writer import RunWriter

__all__ = [
    "SUFFIX", "Gap", "Replay", "Run", "RunWriter", "Segment", "parse_run", "read_run", "replay",
]  # fmt: skip
