"""Time the core's step and its record beside the textbook step, on the emulated RP2040."""

import heapq
import json
import random
import secrets
import statistics
import sys
from array import array
from pathlib import Path

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline_host.board.image import LIBRARY, RP2040_MPY, library
from stopline_host.config import load_robot
from stopline_host.fold import fold
from stopline_host.neuron import Neuron
from support import chip_rig
from support.chip import Chip
from support.outing import feed
from support.rough_drives import rough_drive

NEEDED = tuple(f"{LIBRARY}/{part}" for part in ("__init__", "codes", "core/", "log/"))
TEXTBOOK = Path(chip_rig.__file__).with_name("textbook.py")
SEARCHED_DRIVES = 30  # of 1,000 steps
TIMED_STEPS = 50

# A case is a state that holds a step's inputs. A time includes the call; the cost of reading the
# clock, timed by reading it twice, is taken off.
TIMER = """
import gc, json, sys
from array import array
from time import ticks_us
from stopline.core.state import new_state
from stopline.core.decide import step
from stopline.log.recorder import Recorder
from textbook import Controller

state = new_state({params})
record = Recorder(state, 0, {buffer_kib}).record
times = array("i", bytes(12 * {count}))

@micropython.viper
def stopline(case: ptr32, marks: int):
    s = ptr32(state); out = ptr32(times); size = {size}
    for n in range({count}):
        for i in range(size):
            s[i] = case[n * size + i]
        t0 = ticks_us()
        t1 = ticks_us()
        step(state)
        s[{events}] |= marks
        t2 = ticks_us()
        record()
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


def approach(params, rng):
    """Inputs at 60 ms: a drive at half a metre a second towards a wall, and the stop."""
    s = list(state.new_state(params))
    for n in range(TIMED_STEPS):
        counts = 85 if n < TIMED_STEPS - 10 else 0
        range_mm = 400 + 30 * max(TIMED_STEPS - 10 - n, 0) + rng.randint(-3, 3)
        feed(s, 60 * n, codes.VALID, range_mm, counts, counts, 50, 50)
        yield s[: state.INPUTS]


def cases(params, inputs):
    """(weight, case) for each step. A line weighs 1, and a call what it costs on the chip."""
    s = list(state.new_state(params))
    weight = 0

    def trace(_frame, event, _argument):
        nonlocal weight
        weight += 20 if event == "call" else 1
        return trace

    outer = sys.gettrace()
    for s[: state.INPUTS] in inputs:
        case, weight = s.copy(), 0
        sys.settrace(trace)
        step(s)
        sys.settrace(outer)
        yield weight, case


def run() -> dict:
    seed = secrets.randbelow(10**6)
    config = load_robot("pico-drv8833")
    profile = config.profile_for()
    params = fold(profile, Neuron(), config.stop_rule())
    chip = Chip()
    for path, code in library(RP2040_MPY).items():
        if path.startswith(NEEDED):
            chip.put(path, code)
    chip.put("/textbook.py", TEXTBOOK.read_bytes())
    sizes = {"size": len(state.new_state(params)), "buffer_kib": config.log_buffer_kib}
    chip.exec(TIMER.format(params=params, count=TIMED_STEPS, events=state.EVENTS, **sizes))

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
    usual = cases(params, approach(params, random.Random(seed)))
    step_us, record_us, usual_bytes = stopline(usual)
    rough = (
        case
        for drive in range(SEARCHED_DRIVES)
        for case in cases(*rough_drive(seed + drive, 1000, settings=(profile, params)))
    )
    new_block = codes.MARK_MISS | codes.PAUSED  # the longest way through record()
    worst_step_us, worst_record_us, worst_bytes = stopline(
        heapq.nlargest(TIMED_STEPS, rough), new_block
    )

    # The slowest step and the slowest record need not coincide, so this is an upper bound.
    worst_us = max(step_us + worst_step_us) + max(record_us + worst_record_us)
    usual_us = statistics.median(map(sum, zip(step_us, record_us, strict=True)))
    speedup = statistics.median(textbook_us) / usual_us
    bytes_per_step = max(usual_bytes, worst_bytes)
    return {
        "seed": seed,
        "speedup": round(speedup, 2),
        "bytes_per_step": bytes_per_step,
        "median_us": usual_us,
        "median_record_us": statistics.median(record_us),
        "worst_us": worst_us,
        "worst_step_us": max(step_us + worst_step_us),
        "worst_record_us": max(record_us + worst_record_us),
        "textbook_us": statistics.median(textbook_us),
        "textbook_bytes_per_step": textbook_bytes,
        "met": speedup >= 2 and worst_us < 600 and bytes_per_step == 0,
    }
