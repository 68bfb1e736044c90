"""Big CSV files to a printed result, beside the scripts that a person would write instead.

`TEN_MILLION=1` also measures the memory for ten million timed rows, which takes a minute or two.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from stopline_host.neuron import Neuron

ROWS = 1_000_000
REPEATS = 3
NOTEBOOK = """
import json, sys
import numpy as np, pandas as pd
from sklearn import metrics
table = pd.read_csv(sys.argv[1])
logit = {distance_weight} * table.distance_m + {speed_weight} * table.closing_speed_mps + {bias}
stop = 1 / (1 + np.exp(-logit)) >= {threshold}
tn, fp, fn, tp = metrics.confusion_matrix(table.label, stop).ravel().tolist()
print(json.dumps(dict(
    tp=tp, fp=fp, fn=fn, tn=tn, accuracy=metrics.accuracy_score(table.label, stop),
    precision=metrics.precision_score(table.label, stop),
    recall=metrics.recall_score(table.label, stop),
)))
"""
# It only reads and smooths, and keeps nothing.
PLAIN_LOOP = """
import csv, sys
def smooth(rows):
    then, gap = map(float, next(rows))
    speed = 0.0
    for now, reading in rows:
        now = float(now)
        step, then = now - then, now
        gap += speed * step
        surprise = float(reading) - gap
        gap += 0.5 * surprise
        speed += 0.1 * surprise / step
    return gap
rows = csv.reader(open(sys.argv[1]))
next(rows)
print(smooth(rows))
"""
# A child inherits its parent's peak memory, so a small process starts and times the command.
STOPWATCH = """
import os, subprocess, sys, time
started = time.perf_counter()
usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2]
per_mb = 1e6 if sys.platform == "darwin" else 1e6 / 1024
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mb)
"""


def write_labelled(path):
    rng = np.random.default_rng(1)
    true = rng.uniform(0, (8, 2), (ROWS, 2))
    seen = np.maximum(0, true + rng.normal(0, (0.4, 0.25), true.shape))
    rows = np.c_[seen, true[:, 0] - true[:, 1] < 1]
    np.savetxt(
        path, rows, "%.2f,%.2f,%d", header="distance_m,closing_speed_mps,label", comments=""
    )


def write_timed(path, size):
    """To a wall and back every 16 s, at 20 readings a second, with noise, ghosts and dropouts."""
    import pandas

    rng = np.random.default_rng(1)
    time_ms = 50 * np.arange(size)
    distance_mm = rng.normal(2000 + 1700 * np.sin(time_ms / 2500), 5)
    wrong = np.flatnonzero(rng.random(size) < 0.02)
    distance_mm[wrong] = np.maximum(-1, rng.uniform(-1, 1, wrong.size) * distance_mm[wrong])
    columns = {"time_ms": time_ms, "distance_mm": distance_mm.astype(int)}
    pandas.DataFrame(columns).to_csv(path, index=False)


def timed(*words):
    """What the command printed, and its cost."""
    command = [sys.executable, "-c", STOPWATCH, sys.executable, *map(str, words)]
    # Both sides run from cached bytecode, as installed packages do.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output(command, text=True, env=environment)
    printed, _, cost = output.strip().rpartition("\n")
    return json.loads(printed), list(map(float, cost.split()))


def evaluated(path):
    return timed("-m", "stopline_host", "evaluate", path, "--json")


def best(rounds):
    least = np.min([cost for _, cost in rounds], axis=0).round(2).tolist()
    return dict(zip(("wall_s", "cpu_s", "peak_mb"), least, strict=True))


def side_by_side(path, script):
    pairs = [(evaluated(path), timed("-c", script, path)) for _ in range(REPEATS)]
    return zip(*pairs, strict=True)


def labelled(path):
    write_labelled(path)
    ours, theirs = side_by_side(path, NOTEBOOK.format_map(vars(Neuron())))
    same = all(ours[0][0][count] == theirs[0][0][count] for count in ("tp", "fp", "fn", "tn"))
    speedup = round(best(theirs)["wall_s"] / best(ours)["wall_s"], 1)
    return {
        "stopline": best(ours),
        "pandas_and_scikit_learn": best(theirs),
        "same_counts": same,
        "speedup": speedup,
        "met": same and speedup >= 3 and best(ours)["peak_mb"] < best(theirs)["peak_mb"],
    }


def recording(path):
    write_timed(path, ROWS)
    ours, theirs = side_by_side(path, PLAIN_LOOP)
    ratio = round(best(ours)["wall_s"] / best(theirs)["wall_s"], 1)
    return {
        "stopline": best(ours),
        "plain_loop": best(theirs),
        "times_the_loop": ratio,
        "met": ratio <= 5,
    }


def ten_million(path):
    write_timed(path, 10 * ROWS)
    cost = best([evaluated(path)])
    return {"stopline": cost, "met": cost["peak_mb"] < 1000}


def run() -> dict:
    parts = [labelled, recording] + [ten_million] * bool(os.environ.get("TEN_MILLION"))
    with tempfile.TemporaryDirectory() as folder:
        results = {part.__name__: part(Path(folder, "rows.csv")) for part in parts}
    return results | {"met": all(each["met"] for each in results.values())}
