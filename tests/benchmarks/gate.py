"""Whether `--min-recall` catches the room suite's contacts, on robots without a bumper."""

import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from support import truth

SEED = int(os.environ.get("GATE_SEED", "11"))  # not one on which the truth was developed
RUNS = int(os.environ.get("GATE_RUNS", "1000"))


def run():
    counts, wrong = defaultdict(Counter), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for case in truth.without_a_bumper(SEED, RUNS):
            happened, fails, called_safe = truth.gate_against_truth(case, Path(folder))
            counts[happened].update(runs=1, fail_the_gate=fails, called_safe=called_safe)
            if happened != "other" and fails == (happened == "wall in range"):
                wrong[happened].append(str(case))
    contact, clear = counts["contact"] + counts["hit at rest"], counts["wall in range"]
    met = (
        contact["fail_the_gate"] >= 0.95 * contact["runs"] > 0 == contact["called_safe"]
        and clear["fail_the_gate"] <= 0.1 * clear["runs"]
    )
    return {**counts, "wrong": wrong, "met": met}
