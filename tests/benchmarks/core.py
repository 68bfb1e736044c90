"""Time the core step and its record beside the textbook step, on the emulated RP2040."""

import heapq
import json
import random
import statistics
import sys
from array import array
from pathlib import Path

from stopline import codes, core
from stopline_host.board.image import RP2040_MPY, board_files
from support import chip_rig
from support.chip import Chip

MODULES = ("__init__", "tracker", "core", "log/__init__", "log/recorder")
TEXTBOOK = Path(chip_rig.__file__).with_name("textbook.py")
SEARCHED_STEPS = 30_000
TIMED_STEPS = 200

# A case is a state and then a step's eight inputs. A time includes the call and its arguments;
# the cost of reading the clock, timed by reading it twice, is taken off.
TIMER = """
import gc, json, sys
from array import array
from time import ticks_us
from stopline.core import new_state, step
from stopline.log.recorder import Recorder
from textbook import Controller

state = new_state({params})
log, record = Recorder(state, {size}, 0, {buffer_kib}), Recorder.record
times = array("i", bytes(12 * {count}))

@micropython.viper
def stopline(case: ptr32, marks: int):
    s = ptr32(state); out = ptr32(times); size = {size}; at = 0
    for n in range({count}):
        for i in range(size):
            s[i] = case[at + i]
        at += size + 8
        a = case[at - 8]; b = case[at - 7]; c = case[at - 6]; d = case[at - 5]
        e = case[at - 4]; f = case[at - 3]; g = case[at - 2]; h = case[at - 1]
        t0 = ticks_us()
        t1 = ticks_us()
        decision = step(state, a, b, c, d, e, f, g, h)
        t2 = ticks_us()
        record(log, a, b, c, d, e, f, g, h | marks, decision)
        t3 = ticks_us()
        out[3 * n] = int(t1) - int(t0)
        out[3 * n + 1] = int(t2) - int(t1)
        out[3 * n + 2] = int(t3) - int(t2)

def textbook(controller):
    for n in range({count}):
        measured_m = 3 - n / 100
        t0 = ticks_us()
        t1 = ticks_us()
        controller.step(60 * n, measured_m, 0.06)
        t2 = ticks_us()
        times[3 * n] = t1 - t0
        times[3 * n + 1] = t2 - t1

def report(function, *arguments):
    gc.collect()
    gc.disable()
    before = gc.mem_alloc()
    function(*arguments)
    used = gc.mem_alloc() - before
    gc.enable()
    print(json.dumps([list(times), used / {count}]))
"""


def approach(rng):
    """Inputs at 60 ms: a drive at half a metre a second towards a wall, and the stop."""
    for n in range(TIMED_STEPS):
        counts = 90 if n < TIMED_STEPS - 10 else 0
        range_mm = 400 + 30 * max(TIMED_STEPS - 10 - n, 0) + rng.randint(-3, 3)
        yield 60 * n, codes.VALID, range_mm, counts, counts, 50, 50, 0


def turmoil(rng):
    """Inputs that wander through every status, event and kind of request."""
    now_ms = range_mm = counts = 0
    wants = 0, 0
    for _ in range(SEARCHED_STEPS):
        now_ms += rng.choice((10, 20, 60))
        if rng.random() < 0.1:
            range_mm = rng.choice((30, 300, 600, 1500, 5000)) + rng.randint(0, 100)
        if rng.random() < 0.05:
            wants = rng.choice(((50, 50), (100, 100), (100, -60), (-40, -40), (0, 0)))
            counts = rng.choice((0, 30, 90, -30))
        range_mm = max(range_mm - counts // 5 + rng.randint(-3, 3), 0)
        status = rng.choices(range(5), (2, 12, 1, 1, 0.2))[0]
        events = codes.RESUME * (rng.random() < 0.2) | (rng.random() < 0.02) << rng.randrange(10)
        left, right = (counts + rng.randint(-2, 2) for _ in range(2))
        yield now_ms, status, range_mm, left, right, *wants, events


def cases(params, inputs):
    """(weight, case) for each step. A line weighs 1, and a call what it costs on the chip."""
    state = core.new_state(params)
    weight = 0

    def trace(_frame, event, _argument):
        nonlocal weight
        weight += 25 if event == "call" else 1
        return trace

    outer = sys.gettrace()
    for given in inputs:
        case, weight = [*state[: core.STATE_SIZE], *given], 0
        sys.settrace(trace)
        core.step(state, *given)
        sys.settrace(outer)
        yield weight, case


def run() -> dict:
    settings = chip_rig.settings("hc-sr04")
    params = settings["params"]
    chip = Chip()
    files = board_files(settings, RP2040_MPY)
    for name in MODULES:
        chip.put(f"/lib/stopline/{name}.mpy", files[f"/lib/stopline/{name}.mpy"])
    chip.put("/textbook.py", TEXTBOOK.read_bytes())
    sizes = {"size": core.STATE_SIZE, "buffer_kib": settings["log_buffer_kib"]}
    chip.exec(TIMER.format(params=params, count=TIMED_STEPS, **sizes))

    def timed(call):
        times_us, heap_bytes = json.loads(chip.exec(f"report({call})"))
        clock_us = round(statistics.mean(times_us[::3]))
        step_us, record_us = ([us - clock_us for us in times_us[n::3]] for n in (1, 2))
        return step_us, record_us, heap_bytes

    def stopline(weighed, marks=0):
        chip.exec("cases = None")
        chip.load("cases", array("i", [word for _, case in weighed for word in case]).tobytes())
        return timed(f"stopline, cases, {marks}")

    textbook_us, _, textbook_bytes = timed("textbook, Controller(3.0)")
    step_us, record_us, usual_bytes = stopline(cases(params, approach(random.Random(1))))
    heaviest = heapq.nlargest(TIMED_STEPS, cases(params, turmoil(random.Random(2))))
    new_block = codes.MARK_MISS | codes.PAUSED  # the longest way through record()
    worst_step_us, worst_record_us, worst_bytes = stopline(heaviest, new_block)

    # The slowest step and the slowest record need not coincide, so this is an upper bound.
    worst_us = max(step_us + worst_step_us) + max(record_us + worst_record_us)
    usual_us = statistics.median(map(sum, zip(step_us, record_us, strict=True)))
    textbook_median_us = statistics.median(textbook_us)
    speedup = textbook_median_us / worst_us
    bytes_per_step = max(usual_bytes, worst_bytes)
    return {
        "speedup": round(speedup, 2),
        "bytes_per_step": bytes_per_step,
        "worst_us": worst_us,
        "worst_step_us": max(step_us + worst_step_us),
        "worst_record_us": max(record_us + worst_record_us),
        "median_us": usual_us,
        "textbook_us": textbook_median_us,
        "textbook_bytes_per_step": textbook_bytes,
        "met": speedup >= 3 and bytes_per_step == 0,
    }
