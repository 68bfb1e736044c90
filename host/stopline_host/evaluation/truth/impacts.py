"""Where the log shows that the robot hit something."""

import numpy as np

from stopline import codes
from stopline_host.evaluation.counts import Flags
from stopline_host.evaluation.spans import onsets, since_s
from stopline_host.evaluation.trace import MOVING_MPS, Trace, carried, toward
from stopline_host.evaluation.truth.ahead import SLIDE_S, Ahead

CONTACT_M = 0.04
MOMENT_S = 0.5  # the readings that a bump, or a single labelled time, stands for
_SAME_THING_M = 0.2


def find_impacts(trace: Trace, aheads: list[Ahead]) -> dict[int, str]:
    """The step of each "bump", "stall" or "contact" that was the robot's own doing."""
    if trace.kind == "recording" and not trace.events.any():
        return {}
    bump = onsets(trace.events & codes.BUMPER > 0)
    signs = {"bump": bump & _lately(trace, aheads, ~trace.backward & ~trace.braked, SLIDE_S)}
    if trace.kind != "recording":  # whose robot's blind zone and motors are unknown
        behind = onsets(trace.events & codes.BUMPER_BEHIND > 0)
        signs["bump"] |= behind & _lately(trace, aheads, ~trace.forward & ~trace.braked, SLIDE_S)
        contact = np.zeros(trace.time_s.size, bool)
        for ahead in aheads:
            touching = (ahead.distance_m < CONTACT_M) & (ahead.closing_mps > MOVING_MPS)
            contact |= onsets(touching) & trace.faces_the_way(ahead.sensor)
        stall = onsets(trace.reason == codes.REASONS.index("stall"))
        ours = _lately(trace, aheads, trace.forward | trace.backward, 0)
        # A program that asks for a gap has chosen to come that near.
        signs = {
            "contact": contact & ours & np.isnan(trace.close_up_m),
            "stall": stall & np.r_[False, ours[:-1]],
        } | signs
    allowed = trace.close_up_m == 0
    return {
        int(step): cause for cause, at in signs.items() for step in np.flatnonzero(at & ~allowed)
    }


def _lately(trace: Trace, aheads: list[Ahead], driven: Flags, rolls_s: float) -> Flags:
    """While driven in that way, and while the robot may still be rolling from it."""
    if trace.kind == "recording":
        driven = trace.forward
    closing = np.any([ahead.closing_mps > MOVING_MPS for ahead in aheads], axis=0)
    driven_s = since_s(driven, trace.time_s)
    # Without encoders, only the range shows that a robot on weak brakes has not come to rest.
    sliding = driven_s < since_s(~driven & ~closing, trace.time_s)
    lately = (driven_s <= rolls_s) | sliding
    lately &= driven_s < since_s(~driven & ~trace.braked, trace.time_s)
    return lately | carried(driven, ~trace.braked) & (np.abs(trace.speed_mps) > MOVING_MPS)


def place_what_was_hit(trace: Trace, aheads: list[Ahead], impacts: dict[int, str]) -> None:
    """How long it had stood there is unknown, so only the last moment is claimed."""
    for step in (step for step, cause in impacts.items() if cause != "contact"):
        facing = [each for each in aheads if toward(each.sensor) * trace.way[step] > 0]
        for ahead in sorted(facing, key=lambda each: -abs(toward(each.sensor)))[:1]:
            last = np.arange(trace.step_at(trace.time_s[step] - MOMENT_S), step + 1)
            ahead_m = np.maximum(ahead.travel_m[step] - ahead.travel_m[last], 0)
            glimpsed = ahead.range_m[last] < ahead_m + _SAME_THING_M
            unseen = ~(ahead.distance_m[last] < ahead_m + _SAME_THING_M)
            unseen[: glimpsed.argmax()] = False  # it may have stepped out only then
            ahead.distance_m[last[unseen]] = ahead_m[unseen]
            ahead.closing_mps[last[unseen]] = ahead.speed_mps[last[unseen]]
