"""Run logs: read them, and replay them through the firmware's core."""

from stopline.log.store import SUFFIX
from stopline_host.runs.model import Decisions, Gap, Run, Segment
from stopline_host.runs.reader import parse_run, read_run
from stopline_host.runs.replayer import replay

__all__ = ["SUFFIX", "Decisions", "Gap", "Run", "Segment", "parse_run", "read_run", "replay"]
