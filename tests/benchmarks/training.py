"""Trained and tuned models on runs that they have not seen, against the simulator's truth."""

import os
import tempfile
from collections import Counter
from pathlib import Path

from support.corridor import trained_against_bare
from support.truth import trained_and_deployed

SEED = int(os.environ.get("TRAINING_SEED", "300"))


def run():
    rounds = []
    for seed in range(SEED, SEED + 10):
        with tempfile.TemporaryDirectory() as name:
            trained, bare = trained_against_bare(Path(name), seed, 40)
        rounds.append(
            {
                "recall": round(trained.recall, 4),
                "bare_recall": round(bare.recall, 4),
                "false_alarms_over_bare": round(trained.fp / bare.fp, 3),
            }
        )
    met = all(r["recall"] >= 0.97 and r["false_alarms_over_bare"] <= 0.25 for r in rounds)
    deployed = {"tune": Counter(), "train": Counter()}
    for verb, counts in deployed.items():
        for seed in range(SEED, SEED + 10):
            with tempfile.TemporaryDirectory() as name:
                counts += trained_and_deployed(Path(name), seed, 20, verb == "train")
        met &= counts["misses"] <= 0.03 * counts["needed_stops"]
    return {"rounds": rounds, "deployed": deployed, "met": met}
