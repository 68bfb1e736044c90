"""The time and size of `evaluate --report` for a run of one hour and of ten."""

import tempfile
from pathlib import Path

from benchmarks.log import drive
from benchmarks.million_rows import timed


def measure(sensor_name, hours):
    with tempfile.TemporaryDirectory() as folder:
        log, page = Path(folder, "run.stoplog"), Path(folder, "report.html")
        log.write_bytes(drive(sensor_name, hours))
        command = "-m", "stopline_host", "evaluate", log, "--json", "--report", page
        result, (wall_s, cpu_s, peak_mb) = timed(*command)
        return {
            "encounters": sum(result[count] for count in ("tp", "fp", "fn", "tn")),
            "wall_s": round(wall_s, 1),
            "cpu_s": round(cpu_s, 1),
            "peak_mb": round(peak_mb),
            "page_mb": round(page.stat().st_size / 1e6, 2),
        }


def run() -> dict:
    hour, fast, ten = measure("hc-sr04", 1), measure("tf-luna", 1), measure("hc-sr04", 10)
    quick = all(case["wall_s"] < 5 and case["page_mb"] < 10 for case in (hour, fast))
    linear = all(ten[cost] <= 10 * hour[cost] for cost in ("wall_s", "peak_mb", "page_mb"))
    cases = {"hc-sr04, 1 h": hour, "tf-luna, 1 h": fast, "hc-sr04, 10 h": ten}
    return cases | {"met": quick and linear}
