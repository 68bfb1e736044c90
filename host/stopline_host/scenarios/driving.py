"""Drive one controller through one case, and note what truly happened."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, Protocol

from stopline_host.scenarios.families import Case
from stopline_host.scenarios.senses import Counter, Walker
from stopline_host.scenarios.stage import IDLE, Request, Stage
from stopline_host.scenarios.wander import SECONDS
from stopline_host.sim.world.body import RADIUS_M
from stopline_host.sim.world.room import FAR_M

STEP_S = 0.02  # the longest time between steps
_SET_DOWN_S = 0.5  # the robot stands this long before its program starts
_AFTER_CONTACT_S = 2.0
_LONGEST_S = SECONDS + 5
_AT_REST_MPS = 0.05


class Answer(Protocol):
    """The part of a `Controller`'s decision that a run uses."""

    @property
    def left(self) -> float: ...
    @property
    def right(self) -> float: ...
    @property
    def reason(self) -> str: ...
    @property
    def braking(self) -> bool: ...
    @property
    def latched(self) -> bool: ...
    @property
    def distance_m(self) -> float | None: ...


class Driver(Protocol):
    def step(
        self,
        time_s: float,
        *,
        request: Request,
        readings: dict[str, float],
        counts: tuple[int, int],
        bumper: bool,
    ) -> Answer: ...


Maker = Callable[[Stage], Driver]


@dataclass(frozen=True)
class Contact:
    time_s: float
    name: str
    speed_mps: float  # the robot's own
    at_rest: bool  # the thing ran into a robot that had stopped
    met: bool  # some beam fell on it, whether or not it answered
    first_echo_s: float  # infinite if there was none


class Moment(NamedTuple):
    """One step: the truth, then what the controller was told and what it answered."""

    time_s: float
    driven_m: float
    heading_deg: float
    speed_mps: float
    gap_m: float  # to what lies straight ahead of the robot's width; infinite if nothing does
    nearest_m: float  # to anything, in any direction
    touching: bool
    echoes: dict[str, str]  # for each reading, the name of what answered
    readings: dict[str, float]
    request: Request
    answer: Answer


@dataclass
class Outcome:
    robot: str
    effort: float
    contact: Contact | None = None  # the first; the run ends soon after it
    pushed: bool = False  # the motors were still driving against it at the end
    first_stop: str = ""  # the reason of the first brake against a request
    latch: str = ""  # before any contact
    finished: bool = False  # the scene came to its end with no contact
    seconds: float = 0.0
    driven_m: float = 0.0
    driven_by_par_m: float = 0.0
    least_gap_m: float = math.inf  # to anything, in any direction
    final_gap_m: float = math.inf
    moments: list[Moment] = field(default_factory=list)


def drive(
    case: Case, make: Maker, *, par_s: float = math.inf, trace: bool = False, bumper: bool = False
) -> Outcome:
    """`trace` keeps every step. `bumper` gives one to a robot whose kit has none."""
    stage, scene = case.stage()
    body, rangers, counter = stage.body, stage.rangers, Counter(stage.robot)
    step, outcome = make(stage).step, Outcome(str(stage.robot.build), stage.effort)
    bumper = bumper or stage.robot.build.config.bumper is not None
    due_s, end_s = min(ranger.due_s for ranger in rangers), _LONGEST_S
    first = next(scene)  # a scene furnishes the room before its first request
    for request in chain(stage.hold(IDLE, _SET_DOWN_S), [first], scene):
        before_mps = body.speed_mps
        stage.advance(min(STEP_S, due_s - stage.time_s))
        time_s, readings = stage.time_s, {}
        if time_s >= due_s - 0.001:
            for ranger in rangers:
                if time_s >= ranger.due_s - 0.001:
                    readings[ranger.told.name] = ranger.read(stage.room, body, time_s)
            due_s = min([ranger.due_s for ranger in rangers])
        pressed = bumper and body.bumped(stage.room)
        answer = step(
            time_s, request=request, readings=readings, counts=counter.read(body), bumper=pressed
        )
        left, right = answer.left, answer.right
        body.efforts = [(left, 0.0 if left else 1.0), (right, 0.0 if right else 1.0)]
        stage.braking, stage.latched = answer.braking, answer.latched
        if not outcome.contact:
            if body.gap_m < outcome.least_gap_m:
                outcome.least_gap_m = body.gap_m
            if body.gap_m < 0:
                outcome.contact, end_s = _contact(stage, before_mps), time_s + _AFTER_CONTACT_S
            elif stage.braking:
                if request != IDLE:
                    outcome.first_stop = outcome.first_stop or answer.reason
                if stage.latched:
                    outcome.latch = outcome.latch or answer.reason
        if time_s <= par_s:
            outcome.driven_by_par_m = stage.driven_m
        if trace:
            outcome.moments.append(_moment(stage, readings, request, answer))
        if time_s > end_s or (stage.still_s > stage.patience_s and not outcome.contact):
            break
    else:
        outcome.finished = not outcome.contact
    outcome.pushed = body.touching and body.driven()
    outcome.seconds, outcome.driven_m = stage.time_s, stage.driven_m
    outcome.final_gap_m = 0.0 if outcome.contact else _nearest_m(stage)
    return outcome


def _contact(stage: Stage, speed_mps: float) -> Contact:
    what = stage.body.nearest
    assert what is not None
    came = isinstance(what, Walker) and bool(what.along_mps or what.aside_mps)
    if isinstance(what, Walker):
        what.along_mps = what.aside_mps = 0.0
    return Contact(
        stage.time_s,
        what.name,
        abs(speed_mps),
        at_rest=came and abs(speed_mps) < _AT_REST_MPS and not stage.body.driven(),
        met=any(what.name in ranger.beam.met for ranger in stage.rangers),
        first_echo_s=min(ranger.first_echo_s.get(what.name, math.inf) for ranger in stage.rangers),
    )


def _nearest_m(stage: Stage) -> float:
    return _or_infinite(stage.room.clearance_m(stage.body.x_m, stage.body.y_m) - RADIUS_M)


def _or_infinite(gap_m: float) -> float:
    return gap_m if gap_m < FAR_M / 2 else math.inf


def _moment(stage: Stage, readings: dict[str, float], request: Request, answer: Answer) -> Moment:
    body = stage.body
    return Moment(
        stage.time_s,
        stage.driven_m,
        math.degrees(body.heading),
        body.speed_mps,
        _or_infinite(stage.lane_gap_m(180 if sum(request) < 0 else 0)),
        _nearest_m(stage),
        body.touching,
        {
            ranger.told.name: ranger.beam.source.name
            for ranger in stage.rangers
            if ranger.told.name in readings and ranger.beam.source
        },
        readings,
        request,
        answer,
    )
