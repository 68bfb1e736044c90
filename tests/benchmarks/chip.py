"""Delays, processor, RAM and download speed of the deployed firmware, on the emulated RP2040."""

import contextlib
import random
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

import mpremote.main

from benchmarks.core import TEXTBOOK
from stopline import codes
from stopline_host.live.client import Client
from stopline_host.live.recording import Recording
from stopline_host.profile import Profile
from support.bumping import bumper_delays_s
from support.chip import Chip, Serial
from support.chip_rig import SENSORS, Rig, at_repl
from support.logs import RunWriter

WORK_PIN = 20
LOG_BYTES = 64 * 1024
# What the program does while WORK_PIN is high: (set-up, the long call).
LOADS = {
    "idle": ("", "time.sleep_ms(5)"),
    "collecting": ("live = [(n, n) for n in range(2000)]", "gc.collect()"),
    "sorting": ("live = [n * 7919 % 2003 / 7 for n in range(2000)]", "sorted(live)"),
}


def busy_robot(sensor, load):
    set_up, call = LOADS[load]
    rig = at_repl(sensor, gap_m=25)
    body = f"""
        work = machine.Pin({WORK_PIN}, machine.Pin.IN)
        while True:
            while work():
                {call}
            time.sleep_ms(10)
            if robot.latched:
                robot.resume()
    """
    rig.drive_with(body, set_up)
    return rig


def summary(delays_s):
    return {
        "count": len(delays_s),
        "median_us": round(statistics.median(delays_s) * 1e6),
        "worst_us": round(max(delays_s) * 1e6),
    }


def reading_to_brake(sensor, load="idle", stops=7):
    """An obstacle drops in ahead, so that a reading decides and not the time between two."""
    rig = busy_robot(sensor, load)
    rng = random.Random(1)
    delays_s = []
    for _ in range(stops):
        rig.run_until(lambda: rig.driving, within_s=5)
        rig.run(rng.uniform(0.3, 0.4))
        since_s = rig.now_s
        rig.drive(WORK_PIN, 1)
        rig.world.drop_obstacle(rng.uniform(0.3, 0.4))
        rig.run_until(lambda: rig.braked, within_s=0.5)
        rig.drive(WORK_PIN, 0)
        rig.world.clear()
        braked_s = rig.braked_at_s(since_s)
        delays_s.append(braked_s - max(end_s for end_s in rig.readings_s if end_s < braked_s))
    return summary(delays_s)


def textbook_reading_to_brake():
    rig = at_repl(gap_m=2.0)
    rig.put("/textbook.py", TEXTBOOK.read_bytes())
    wires = rig.settings["wiring"]["ranges"][0]
    rig.start(
        "import textbook, time\n"
        f"for _ in textbook.drive({wires['trigger']}, {wires['echo']}, {rig.motor_pins}):\n"
        "    time.sleep_ms(50)"
    )
    rig.run_until(lambda: rig.driving, within_s=2)
    since_s = rig.now_s
    rig.run_until(lambda: rig.braked, within_s=5)
    return round((rig.braked_at_s(since_s) - rig.readings_s[-1]) * 1e6)


def record(rig, seconds, duties=None):
    client = Client(Serial(rig), print, lambda: rig.now_s)
    client.duties = duties
    with tempfile.TemporaryDirectory() as folder:
        Recording(client, Path(folder)).follow(seconds, lambda _answer: None)


def heap_and_ram(sensor):
    """Bytes allocated while a host drives to a stop and records; and the RAM in use."""
    in_use = "gc.collect(); in_use = gc.mem_alloc()"
    rig = at_repl(sensor, gap_m=1.2)
    body = f"""
        {in_use}
        gc.disable()
        before = gc.mem_alloc()
        while not robot.braking:
            robot.drive(1, 1)
            time.sleep_ms(50)
        time.sleep_ms(300)
        allocated = gc.mem_alloc() - before
        gc.enable()
        time.sleep(3)
        print("figures", allocated, in_use, ".")
    """
    rig.drive_with(body, "before = allocated = 0\ntype(Robot()._session).drivable = True")
    record(rig, 2, duties=(60, 60))
    rig.run_until(lambda: " ." in rig.printed, within_s=5)
    assert 0.1 < rig.world.state()["gap_m"] < 0.7
    allocated, used = map(int, rig.printed.split("figures")[1].split()[:2])
    bare = int(Chip().exec(f"import gc\n{in_use}\nprint(in_use)"))
    return allocated, used - bare - rig.settings["log_buffer_kib"] * 1024


def ram_of_the_step():
    """The share of the RAM that is the code of the timed step alone."""
    used = "gc.collect(); print(gc.mem_alloc())"
    source = f"import gc\n{used}\nimport stopline.core.decide, stopline.log.recorder\n{used}"
    before, after = map(int, at_repl().exec(source).split())
    return after - before


def processor_left(recorded):
    """A counting loop's speed while driving with a 100 Hz lidar, over its speed with no Robot."""
    counter = """
        def count():
            n, end = 0, time.ticks_ms() + 400
            while time.ticks_ms() < end:
                n += 1
            return n
        alone = count()
    """
    body = "time.sleep(1)\nshare = count() / alone\ntime.sleep(1)\nprint('share', share, '.')"
    rig = at_repl("tf-luna", gap_m=6)
    rig.drive_with(body, counter)
    if recorded:
        record(rig, 1.6)
    rig.run_until(lambda: " ." in rig.printed, within_s=5)
    return round(float(rig.printed.split("share")[1].split()[0]), 3)


def power_up(sensor):
    rig = Rig(sensor)
    rig.wait_until_protected()
    return {"brakes_s": round(rig.braked_at_s(0), 3), "protected_s": round(rig.now_s, 3)}


def download():
    """Each whole command, from a robot at rest in main.py."""
    writer = RunWriter(Profile())
    rng, now_ms = random.Random(1), 0
    while len(writer.data()) < LOG_BYTES:
        for range_mm in range(3000, 400, -30):
            now_ms += 60
            writer.step(now_ms, codes.VALID, range_mm + rng.randint(-3, 3), 0, 0, 50, 50)
    chip = Rig()
    chip.put("/runs/00001.stoplog", writer.data())

    def seconds(command):
        rig = Rig(flash=chip.snapshot())
        rig.run(1)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            command(rig)
            assert next(Path().rglob("*.stoplog")).read_bytes() == writer.data()
        return rig.now_s - 1

    def copy(rig):
        words = ["mpremote", "connect", "chip", "cp", ":/runs/00001.stoplog", "."]
        with rig.host_clock(), mock.patch.object(sys, "argv", words):
            mpremote.main.main()

    pull_s, copy_s = seconds(lambda rig: rig.stopline("pull")), seconds(copy)
    return {
        "pull_s": round(pull_s, 2),
        "mpremote_cp_s": round(copy_s, 2),
        "speedup": round(copy_s / pull_s, 1),
    }


def run() -> dict:
    delays = {sensor: reading_to_brake(sensor) for sensor in (*SENSORS, "vl53l1x, polled")}
    loaded = {load: reading_to_brake("hc-sr04", load) for load in ("collecting", "sorting")}
    memory = {sensor: heap_and_ram(sensor) for sensor in SENSORS}
    starts = {sensor: power_up(sensor) for sensor in SENSORS}
    bumper = {sensor: summary(bumper_delays_s(sensor, 0.13, 5e-6)) for sensor in SENSORS}
    left, pulled = processor_left(False), download()
    targets = {
        "heap": not any(allocated for allocated, _ in memory.values()),
        "delay under load": all(delay["worst_us"] <= 2000 for delay in loaded.values()),
        "pull": pulled["speedup"] >= 4,
    }
    return {
        "heap_bytes_while_driving": {sensor: memory[sensor][0] for sensor in SENSORS},
        "reading_to_brake": delays | loaded | {"textbook_us": textbook_reading_to_brake()},
        "bumper_to_brake": bumper,
        "processor_left": left,
        "processor_left_while_recording": processor_left(True),
        "ram_bytes": {sensor: memory[sensor][1] for sensor in SENSORS},
        "ram_of_the_step_bytes": ram_of_the_step(),
        "power_up": starts,
        "download": pulled,
        "missed": [name for name, met in targets.items() if not met],
        "met": all(targets.values()),
    }
