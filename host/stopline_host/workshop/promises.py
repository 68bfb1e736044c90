"""The part of `check` that holds the board itself to the promises of docs/safety.md."""

import json
import platform
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, median
from typing import Any

from stopline_host.board import Board
from stopline_host.board.session import BoardCodeError
from stopline_host.files import write_whole
from stopline_host.workshop.finding import Finding

TICK_MS = 10
LONGEST_STEP_MS = TICK_MS / 2
MOST_JITTER_MS = TICK_MS / 2
WATCHDOG_MS = 100
BRAKES_BACK_MS = 250
LONGEST_HELD_OFF_MS = 8000  # the watchdog's timeout while the robot is still

_STOPWATCH = "import stopline.workshop.stopwatch as stopwatch"
_RATE_SHARE = 0.03
_ROOM_BYTES = 48 * 1024  # for the scratch file, twice, and the folder's own blocks
_SURVIVED = "the_watchdog_failed"


def time_board(board: Board) -> Iterator[Finding]:
    board.soft_reset()  # so that the heap is as a program finds it
    board.run(_STOPWATCH)
    try:
        yield from judge_steps(board.evaluate("stopwatch.time_steps()"))
        if board.free_bytes() < _ROOM_BYTES:
            yield Finding("note", "flash: too full to try; run `stopline pull --delete`")
        else:
            yield judge_saves(board.evaluate("stopwatch.time_saves()"))
    except BoardCodeError as error:
        yield Finding("FAULT", f"the controller does not run: {error}.")


def starve_watchdog(board: Board) -> None:
    """The board resets within half a second, and its USB port goes for a moment."""
    starve = f"stopwatch.starve_watchdog({WATCHDOG_MS}, {WATCHDOG_MS * 11 // 10})"
    board.transport.exec_raw_no_follow(f"{_STOPWATCH}\n{starve}\n{_SURVIVED} = True")


def after_the_reset(board: Board) -> Finding:
    """For a board that has had no soft reset since starve_watchdog(). This gives it one."""
    board.run("import sys\nboot = sys.modules.get('stopline.boot')")
    survived = board.evaluate(f"{_SURVIVED!r} in globals()")
    noted = board.evaluate("boot and (boot.braked, boot.braked_at_ms, boot.after_watchdog)")
    # Else the next program would start with a latched `watchdog`.
    board.run("import stopline.rp2.watchdog as watchdog\nwatchdog.stop()")
    board.soft_reset()
    return judge_reset(survived, noted)


def forget_runs(board: Board, keep: set[str]) -> None:
    """The reset leaves a run with a `watchdog` fault, which would spoil the robot's score."""
    board.run(f"for path in {sorted(board.sizes('/runs').keys() - keep)!r}: os.remove(path)")


def judge_steps(timed: dict[str, Any]) -> Iterator[Finding]:
    step_us, tick_us = timed["step_us"], timed["tick_us"]
    if timed["error"] or not tick_us:
        yield Finding("FAULT", f"the controller does not run: {timed['error'] or 'no tick came'}.")
        return
    usual_ms, worst_ms = median(step_us) / 1000, max(step_us) / 1000
    yield _held(
        f"step: {usual_ms:.2f} ms as a rule, {worst_ms:.2f} ms at worst",
        {f"it must take under {LONGEST_STEP_MS:g} ms": worst_ms < LONGEST_STEP_MS},
        usual_step_ms=usual_ms,
        worst_step_ms=worst_ms,
        free_heap_bytes=timed["free_bytes"],
    )
    mean_ms = fmean(tick_us) / 1000
    jitter_ms = max(abs(gap_us / 1000 - TICK_MS) for gap_us in tick_us)
    yield _held(
        f"tick: every {mean_ms:.2f} ms, and never more than {jitter_ms:.2f} ms out",
        {
            f"it must come every {TICK_MS} ms": abs(mean_ms / TICK_MS - 1) < _RATE_SHARE,
            f"it must be under {MOST_JITTER_MS:g} ms out": jitter_ms < MOST_JITTER_MS,
        },
        tick_ms=round(mean_ms, 3),
        jitter_ms=round(jitter_ms, 3),
    )


def judge_saves(saved: dict[str, Any]) -> Finding:
    return _held(
        f"flash: {saved['save_kib']} KiB saved in {saved['save_ms']} ms, "
        f"with at most {saved['held_off_ms']} ms between ticks",
        {
            "it read back wrongly": saved["intact"],
            "the files do not go through Stopline's layer": saved["through_layer"],
            "that would trip the watchdog": saved["held_off_ms"] < LONGEST_HELD_OFF_MS,
        },
        **saved,
    )


def judge_reset(survived: bool, noted: tuple[bool, int, bool] | None) -> Finding:
    """`noted` is from boot.py: whether it braked, when, and whether it blamed the watchdog."""
    if survived:
        return _held("watchdog", {f"it did not reset the board in {WATCHDOG_MS} ms": False})
    if noted is None:
        return Finding("note", "watchdog: it reset the board, but main.py cleared the timing")
    braked, braked_at_ms, recognised = noted
    return _held(
        f"watchdog: it reset the board, and the brakes were back {braked_at_ms} ms after that",
        {
            "boot.py could not set them": braked,
            f"they must be back in {BRAKES_BACK_MS} ms": braked_at_ms < BRAKES_BACK_MS,
            "the cause was not recognised, so the robot would not latch": recognised,
        },
        brakes_back_ms=braked_at_ms,
    )


def _held(text: str, promises: dict[str, bool], **figures: Any) -> Finding:
    """Each promise comes under the words for its being broken."""
    if broken := [words for words, kept in promises.items() if not kept]:
        return Finding("FAULT", f"{text}; {', and '.join(broken)}.", figures=figures)
    return Finding("ok", text, figures=figures)


def describe_board(board: Board) -> dict[str, Any]:
    return {
        "id": board.id,
        "machine": board.machine,
        "micropython": board.evaluate("os.uname()[3]"),
        "settings": board.settings(),
    }


def save_findings(board: dict[str, Any], findings: list[Finding]) -> Path:
    """All that a bug report needs. `board` is from describe_board()."""
    report = {
        "stopline": version("stopline"),
        "day": date.today().isoformat(),
        "computer": f"{platform.platform()}, Python {platform.python_version()}",
        "findings": [{k: v for k, v in asdict(each).items() if v} for each in findings],
        "board": board,
    }
    path = Path(f"check-{board['id']}.json")
    write_whole(path, f"{json.dumps(report, indent=1)}\n".encode())
    return path
