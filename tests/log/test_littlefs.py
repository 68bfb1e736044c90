"""The store under real MicroPython, on real littlefs."""

from pathlib import Path

import pytest

from stopline.log import store
from stopline_host.runs import parse_run
from support.boardlike import run_micropython
from support.logs import assert_faithful, steps_of


@pytest.fixture
def on_littlefs(settings):
    script = Path(__file__).with_name("on_littlefs.py")
    return lambda name: run_micropython(script, name, data=settings)


def runs_in(files):
    return [parse_run(bytes.fromhex(files[name]), name) for name in sorted(files) if files[name]]


def test_a_power_cut_at_any_flash_operation_loses_nothing_that_was_saved(on_littlefs):
    seen = on_littlefs("power_cuts")
    assert len(seen["cuts"]) > 100
    runs = [runs_in(files) for files in seen["states"]]
    for done, state, new_files, full in seen["cuts"]:
        assert seen["states"][state]["00001.stoplog"] == seen["states"][0]["00001.stoplog"]
        assert (new_files, full) == (1, False)  # the next run is logged as usual
        saved = max([steps for operations, steps in seen["saves"] if operations <= done] or [0])
        assert sum(map(len, runs[state][1:])) >= saved
        assert state == len(runs) - 1 or all(run.end_lost for run in runs[state])
    for run in (run for found in runs for run in found if len(run)):
        assert_faithful(run, seen["steps"])
        assert (run.gaps, run.damaged_bytes) == ([], 0)
    assert not runs[-1][1].end_lost


def test_flash_that_fills_keeps_stops_longest_and_leaves_a_reserve(on_littlefs):
    seen = on_littlefs("full_flash")
    runs = runs_in(seen["files"])
    kept = [braked in run.step for run, braked in zip(runs, seen["braked"], strict=False)]
    assert kept == sorted(kept, reverse=True)
    assert sum(kept) >= 10
    assert all(gap.cause == "flash full" for run in runs for gap in run.gaps)
    assert "with 0 stops missing" in runs[0].notes()[0]
    assert "with 1 stop missing" in runs[-1].notes()[0]
    assert seen["free_bytes"] >= store.RESERVE_BYTES - 8192


def test_running_out_of_space_inside_a_save_keeps_the_file_sound(on_littlefs):
    seen = on_littlefs("out_of_space")
    (run,) = runs_in(seen["files"])
    assert seen["full"]
    assert_faithful(run, seen["steps"])
    assert [gap.cause for gap in run.gaps] == ["flash full"]
    assert run.damaged_bytes == 0


def test_the_recorder_allocates_nothing_and_keeps_the_signs(on_littlefs):
    seen = on_littlefs("heap_locked")
    (run,) = runs_in(seen["files"])
    assert run.gaps[0].cause == "RAM full"
    assert steps_of(run) == [tuple(seen["steps"][number]) for number in run.step]
    assert run.left_duty[-1] < 0
