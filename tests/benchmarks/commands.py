"""Wall time of every command, on a small input and a large one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.log import drive
from stopline_host.commands.ports import reach
from support.corridor import noisy_approaches


def timed_table(path, rows):
    """To and fro before a wall at 50 Hz, as a logger would write it."""
    time_s = np.arange(rows) / 50
    distance_m = 2.5 + 2 * np.cos(time_s / 3) + np.random.default_rng(rows).normal(0, 0.01, rows)
    columns = np.c_[time_s, distance_m]
    np.savetxt(path, columns, "%.3f", ",", header="time_s,distance_m", comments="")


def store_runs(logs):
    with reach("sim") as board:
        board.run("import os\nif 'runs' not in os.listdir('/'): os.mkdir('/runs')")
        for number, log in enumerate(logs, 1):
            board.write(f"/runs/{number:05}.stoplog", log)


def run():
    seconds = {}

    def command(line, repeats=1, name=None):
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            words = [sys.executable, "-m", "stopline_host", *line.split()]
            subprocess.run(words, cwd=folder, input=b"\n" * 50, capture_output=True, check=True)
            times.append(time.perf_counter() - started)
        seconds[name or line] = round(float(np.median(times)), 2)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["STOPLINE_SIM_DIR"] = str(folder / ".sim")
        minute, hour = drive("vl53l1x", 1 / 60), drive("vl53l1x", 1)
        (folder / "minute.stoplog").write_bytes(minute)
        (folder / "hour.stoplog").write_bytes(hour)
        for rows in (1000, 1_000_000):
            timed_table(folder / f"{rows}-rows.csv", rows)
        for count in (12, 300):
            noisy_approaches(folder / f"{count}-runs", 77, count)

        command("--help", 5)
        command("init --robot pico-drv8833")
        command("deploy --port sim")
        command("deploy --port sim", 3, "deploy --port sim, unchanged")
        command("check --port sim")
        command("calibrate --port sim")
        store_runs([minute])
        command("pull --port sim --delete", name="pull, a minute's run")
        store_runs([hour])
        command("pull --port sim --delete", name="pull, an hour's run")
        command("record --port sim --seconds 2")
        for source in ("minute.stoplog", "hour.stoplog", "1000-rows.csv", "1000000-rows.csv"):
            command(f"evaluate {source}")
        for source in ("12-runs", "300-runs"):
            for verb in ("evaluate", "tune", "train"):
                command(f"{verb} {source}")
        for source in ("minute", "hour"):
            command(f"export {source}.stoplog --out {source}.csv")
        for line in ("lesson", "scenarios --cases 10", "scenarios --cases 400", "demo"):
            command(line)
    return {"seconds": seconds, "met": seconds["--help"] < 0.3 and seconds["demo"] < 30}
