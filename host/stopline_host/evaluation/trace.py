"""A run or a timed table, step by step: what was read, believed and done."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import onsets, spans
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile

T = TypeVar("T", bound=np.generic)

MOVING_MPS = 0.03
_STEPS_A_READING = 100  # at most, for the slowest of four sensors
_SIDEWAYS = math.cos(math.radians(80))


class Stop(NamedTuple):
    time_s: float
    end_s: float
    distance_m: float  # as tracked; NaN if nothing was
    speed_mps: float
    reason: str
    first: int  # its steps
    after: int


def is_for_obstacle(reason: Indices) -> Flags:
    return (reason >= codes.FIRST_BRAKING) & (reason < codes.FIRST_WAITING)


def toward(sensor: SensorProfile) -> float:
    """How much nearer a metre forward brings what it sees: 1 ahead, 0 beside, -1 behind."""
    share = math.cos(math.radians(sensor.facing_deg))
    return share if abs(share) > _SIDEWAYS else 0.0


def _all(value: float) -> Callable[[], Any]:
    return lambda: np.array(value)


@dataclass(frozen=True)
class Trace:
    name: str
    kind: Literal["guarded", "shadow", "recording"]  # a recording's robot did not obey the core
    profile: Profile
    neuron: Neuron
    rule: Rule
    # One entry a step.
    time_s: Floats
    row: Indices
    status: Indices
    range_m: Floats  # as read; NaN without a distance
    gap_m: Floats  # as the neuron was fed it; NaN when it was fed nothing
    closing_mps: Floats
    speed_mps: Floats
    travel_m: Floats
    reason: Indices
    says_stop: Flags
    events: Indices
    forward: Flags  # driven forward
    braked: Flags
    leg: Indices  # rises at each gap in the log, and where turning or reversing begins or ends
    test: Flags  # as a table's own split column has it
    gaps_s: list[tuple[float, float]] = field(default_factory=list)
    incomplete: bool = False
    # One entry a step again. A recording has none of these, so one value stands for them all.
    sensor: Indices = field(default_factory=_all(0))  # whose reading the step holds
    backward: Flags = field(default_factory=_all(False))
    effort: Floats = field(default_factory=_all(0.0))  # the two duties' mean, without its sign
    arc_m: Floats = field(default_factory=_all(np.inf))  # the radius that the duties steer
    close_up_m: Floats = field(default_factory=_all(np.nan))  # the gap that a program asked for
    has_bumper: bool = False

    def __post_init__(self) -> None:
        for name in ("sensor", "backward", "effort", "arc_m", "close_up_m"):
            object.__setattr__(self, name, np.broadcast_to(vars(self)[name], self.time_s.shape))

    @cached_property
    def way(self) -> Indices:
        """1 if the robot was last driven forward, and -1 if backward."""
        backward = carried(self.backward, self.forward | self.backward)
        return 1 - 2 * backward.astype(np.int8)

    def faces_the_way(self, sensor: SensorProfile) -> Flags:
        """Where the robot goes toward whatever that sensor sees."""
        facing: Flags = self.way == np.sign(toward(sensor))
        return facing

    @cached_property
    def watched(self) -> Flags:
        """Where some sensor faces the way that the robot goes."""
        return reduce(np.logical_or, map(self.faces_the_way, self.profile.sensors))

    @property
    def driven(self) -> Flags:
        """Driven the way that a sensor faces."""
        return (self.forward | self.backward) & self.watched

    @property
    def rolling(self) -> Flags:
        """Still moving that way, by its wheels or the model of them."""
        return (self.speed_mps * self.way > MOVING_MPS) & self.watched

    @property
    def is_reading(self) -> Flags:
        return (self.status >= codes.VALID) & (self.status <= codes.NEAR)

    def step_at(self, time_s: float) -> int:
        """The first step at or after that time, or else the last one."""
        return min(int(np.searchsorted(self.time_s, time_s)), self.time_s.size - 1)

    def between(self, start_s: float, end_s: float) -> slice:
        """The steps from one time to the other, both included."""
        first = np.searchsorted(self.time_s, start_s)
        return slice(int(first), int(np.searchsorted(self.time_s, end_s, "right")))

    def latest_reading(self, step: int, near_m: float) -> tuple[int, float]:
        """A sensor's number and its last distance: of several, the one most like `near_m`."""
        lately = slice(max(0, step - _STEPS_A_READING), step + 1)
        read = np.isin(self.status[lately], (codes.VALID, codes.CLEAR, codes.NEAR))
        metres = np.where(self.status[lately] == codes.NEAR, 0, self.range_m[lately])
        latest = dict(zip(self.sensor[lately][read].tolist(), metres[read].tolist(), strict=True))
        facing = [n for n in latest if toward(self.profile.sensors[n]) * self.way[step] > 0]
        number = min(
            facing,
            key=lambda n: np.nan_to_num(abs(latest[n] - near_m), nan=np.inf),
            default=self.profile.front_number,
        )
        return number, latest.get(number, math.nan)

    def leg_start(self, step: int) -> int:
        return int(np.searchsorted(self.leg, self.leg[step]))

    def leg_end(self, step: int) -> int:
        return int(np.searchsorted(self.leg, self.leg[step], "right"))

    @cached_property
    def stops(self) -> list[Stop]:
        """Each brake that the core chose, once however long it held."""
        was_moving = np.r_[False, self.driven[:-1]] | self.rolling
        was_moving |= self.kind == "recording"
        latched = self.reason >= codes.FIRST_LATCHED
        newly_latched = latched & (np.diff(self.reason, prepend=0) != 0)
        # A log may open on a latch that the run before it, or an earlier part, has counted.
        newly_latched[0] &= bool(self.events[0]) and not self.events[0] & codes.LATE
        # Ending a program presses the stop button, which stops nothing if the brake is on.
        pressed = self.reason == codes.REASONS.index("stop button")
        newly_latched &= ~(pressed & np.r_[True, self.braked[:-1]])
        for_obstacle = onsets(is_for_obstacle(self.reason)) & was_moving
        stops = []
        for first, after in spans(self.braked):
            held = slice(first, after)
            starts = {
                *np.flatnonzero(for_obstacle[held])[:1],
                *np.flatnonzero(newly_latched[held]),
            }
            stops += [self._stop(first + int(start), after) for start in sorted(starts)]
        return stops

    def _stop(self, first: int, after: int) -> Stop:
        values = self.time_s[first], self.time_s[after - 1], self.gap_m[first]
        time_s, end_s, distance_m = map(float, values)
        reason = codes.REASONS[self.reason[first]]
        return Stop(time_s, end_s, distance_m, float(self.speed_mps[first]), reason, first, after)


def tracked(gap_mm: Indices, closing_mm_s: Indices) -> tuple[Floats, Floats]:
    nothing = np.where(gap_mm < 0, np.nan, 0)
    return gap_mm / 1000 + nothing, closing_mm_s / 1000 + nothing


def carried(values: NDArray[T], known: Flags) -> NDArray[T]:
    """Each unknown value replaced by the last known one, or by the first value."""
    return values[np.maximum.accumulate(np.where(known, np.arange(values.size), 0))]
