"""Turns a run into labelled examples."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.options import Options
from stopline_host.evaluation.source import Origin, Source
from stopline_host.evaluation.timed import score
from stopline_host.evaluation.trace import Trace, carried, tracked
from stopline_host.runs import Run
from stopline_host.runs.dates import pulled_on


def from_run(copies: list[Path], run: Run, options: Options) -> Source:
    source = score(copies, trace_run(run), options.neuron(run.neuron), options.rule(run.rule))
    # A board has no calendar, so a run has the date on which it reached the computer.
    saved = min(
        pulled_on(copy) or str(date.fromtimestamp(copy.stat().st_mtime)) for copy in copies
    )
    name, kit = (run.settings.get(key) for key in ("name", "kit"))
    origin = Origin(run.id, run.board, name and str(name), kit and str(kit), saved)
    return replace(source, origin=origin, notes=run.notes() + source.notes)


def trace_run(run: Run) -> Trace:
    left, right = run.left_duty.astype(np.int16), run.right_duty.astype(np.int16)
    onward = left * right >= 0  # and not turning on the spot
    forward, backward = onward & (left + right > 0), onward & (left + right < 0)
    braked = (left == 0) & (right == 0)
    new_leg = np.diff(~onward, prepend=False)
    new_leg |= np.diff(carried(backward, forward | backward), prepend=False)
    new_leg[[segment.start for segment in run.segments]] = True
    lost = [(gap.start_s, gap.end_s) for gap in run.gaps if gap.cause != "parked"]
    gap_m, closing_mps = tracked(run.gap_mm, run.closing_mm_s)
    speed_mps = run.speed_mm_s / 1000
    with np.errstate(divide="ignore", invalid="ignore"):
        arc_m = np.abs((left + right) / (right - left)) * run.profile.track_m / 2
    return Trace(
        name=run.name,
        kind="shadow" if run.profile.shadow else "guarded",
        profile=run.profile,
        neuron=run.neuron,
        rule=run.rule,
        time_s=run.time_s,
        row=run.step,
        status=np.where(_is_no_use(run), codes.NO_READING, run.status),
        range_m=np.where(run.status == codes.VALID, run.range_mm / 1000, np.nan),
        gap_m=gap_m,
        closing_mps=closing_mps,
        speed_mps=speed_mps,
        travel_m=np.cumsum(_moved_m(run, speed_mps)),
        reason=run.reason,
        says_stop=run.neuron_says_stop,
        events=run.events,
        forward=forward,
        braked=braked,
        leg=np.cumsum(new_leg),
        test=np.zeros(len(run), bool),
        gaps_s=lost,
        incomplete=bool(lost or run.end_lost or run.damaged_bytes),
        sensor=run.sensor,
        backward=backward,
        effort=np.abs(left + right) / 200,
        arc_m=np.where(braked, np.inf, arc_m),
        close_up_m=np.where(run.close_up_mm < 0, np.nan, run.close_up_mm / 1000),
        has_bumper=_has_bumper_ahead(run),
    )


def _has_bumper_ahead(run: Run) -> bool:
    wiring = run.settings.get("wiring", {})
    facings = [
        each["facing_deg"] for each in wiring.get("switches", ()) if each["kind"] == "bumper"
    ]
    # Format 1 has one bumper at most, under its own key.
    return bool(wiring.get("bumper")) or any(abs(facing) <= 45 for facing in facings)


def _is_no_use(run: Run) -> Flags:
    """Readings made during a pause, or while a servo had the sensor looking elsewhere."""
    on_servo = np.array([sensor.on_servo for sensor in run.profile.sensors])
    aimed_away = on_servo[run.sensor] & (run.other_fields.get("aim_deg", 0) != 0)
    no_use: Flags = aimed_away | (run.events & (codes.PAUSED | codes.LATE) != 0)
    return no_use


def _moved_m(run: Run, speed_mps: Floats) -> Floats:
    if run.profile.encoders == "none":
        step_s = np.diff(run.time_s, prepend=run.time_s[0])
        step_s[[segment.start for segment in run.segments]] = 0
        modelled_m: Floats = speed_mps * step_s
        return modelled_m
    left, right = run.left_counts.astype(float), run.right_counts.astype(float)
    if run.profile.encoders == "single":
        left, right = left * _direction(run.left_duty), right * _direction(run.right_duty)
    counted_m: Floats = (left + right) / 2 * run.profile.metres_per_count
    return counted_m


def _direction(duty: Indices) -> Indices:
    """The way a wheel was last driven before each step: one encoder channel cannot tell."""
    before = np.r_[1, np.sign(duty[:-1])]
    return carried(before, before != 0)
