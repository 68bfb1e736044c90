"""Labels from the log alone against the room's truth, per reading and per encounter."""

import os
import tempfile
from collections import Counter
from pathlib import Path

from stopline_host.neuron import Rule
from stopline_host.scenarios.families import KITS_RULE
from support import truth

SEED = int(os.environ.get("LABELS_SEED", "11"))  # not one on which the truth was developed
CASES = int(os.environ.get("LABELS_CASES", "900"))
VIEWS = {
    "readings": (truth.reading_agreement, 0.98),
    "encounters": (truth.encounter_agreement, 0.97),
}


def run():
    figures, met = {per: {} for per in VIEWS}, True
    with tempfile.TemporaryDirectory() as folder:
        for title, rule in (("lesson", Rule()), ("kit", KITS_RULE)):
            for per, (agreement, target) in VIEWS.items():
                cases = truth.cases(SEED, CASES, rule)
                pairs = sum((agreement(case, Path(folder)) for case in cases), Counter())
                shares = truth.shares(pairs)
                met &= all(each["agree"] >= target for each in shares.values())
                figures[per][title] = shares | {"unknown": pairs["unknown"]}
    return figures | {"met": met}
